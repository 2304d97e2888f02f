//! The result of one run of a step, and the conditions under which it still holds.

use std::path::Path;

use crate::inputs::{InputSet, PathRoots};
use crate::util::record::{self, Writer};

/// Pairs of a name for people and a digest. An input's name is its portable path.
pub(in crate::engine) type KeyParts = Vec<(String, String)>;

/// A result holds while its `inputs` do, and either its `search` or its preprocessed text is the same.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::engine) struct Entry {
    /// What the key was made of.
    pub key_parts: KeyParts,
    /// What only the run showed the result to depend on, such as the headers in its depfile.
    pub inputs: InputSet,
    /// The directories that the tool searched. While they hold, it would find the same files.
    pub search: InputSet,
    /// Set if `search` cannot prove that, so that the preprocessor must run before each hit.
    pub why_preprocess: Option<String>,
    /// The digest of all that the preprocessor read and wrote.
    pub preprocessed_digest: Option<String>,
    /// The digest of each output that was made, by file name.
    pub outputs: Vec<(String, String)>,
    /// What the tool printed.
    pub messages: String,
}

impl Entry {
    pub fn to_text(&self, roots: &PathRoots) -> String {
        let mut writer = Writer::default();
        for (name, value) in &self.key_parts {
            writer.line(&["fact", name, value]);
        }
        self.inputs.write(&mut writer, roots);
        writer.line(&["search"]);
        self.search.write(&mut writer, roots);
        if let Some(reason) = &self.why_preprocess {
            writer.line(&["doubt", reason]);
        }
        if let Some(digest) = &self.preprocessed_digest {
            writer.line(&["text", digest]);
        }
        for (name, digest) in &self.outputs {
            writer.line(&["output", name, digest]);
        }
        writer.line(&["messages", &self.messages]);
        writer.seal()
    }

    /// `None` for a text that is damaged, or of another layout.
    pub fn parse(text: &str, roots: &PathRoots) -> Option<Self> {
        let mut entry = Self::default();
        // The line `search` ends the observations of `inputs`, and starts those of `search`.
        let mut is_in_search = false;
        record::read(text, |fields| {
            match *fields {
                ["fact", name, value] => entry.key_parts.push((name.into(), value.into())),
                ["search"] => is_in_search = true,
                ["doubt", reason] => entry.why_preprocess = Some(reason.into()),
                ["text", digest] => entry.preprocessed_digest = Some(digest.into()),
                ["output", name, digest] => entry.outputs.push((name.into(), digest.into())),
                ["messages", text] => entry.messages = text.into(),
                _ if is_in_search => entry.search.read_line(fields, roots)?,
                _ => entry.inputs.read_line(fields, roots)?,
            }
            Some(())
        })?;
        // An entry of an earlier layout has no such line, and proved less.
        if !is_in_search {
            return None;
        }
        Some(entry)
    }

    pub fn output_digests(&self) -> impl Iterator<Item = &str> {
        self.outputs.iter().map(|(_, digest)| digest.as_str())
    }

    /// `None` for an output that the run did not make.
    pub fn output_digest(&self, output: &Path) -> Option<&str> {
        let name = output.file_name()?;
        let (_, digest) = self
            .outputs
            .iter()
            .find(|(made, _)| name == made.as_str())?;
        Some(digest)
    }
}
