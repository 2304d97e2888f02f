//! The result of one run of a step, and the conditions under which it still holds.

use std::path::Path;

use crate::inputs::{InputSet, PathRoots};
use crate::util::record::{self, Writer};

/// Pairs of a name for people and a digest. An input's name is its portable path.
pub(in crate::engine) type Facts = Vec<(String, String)>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::engine) struct Entry {
    /// What the key was made of.
    pub facts: Facts,
    /// What the run showed the result to depend on besides.
    pub inputs: InputSet,
    /// The digest of each output that was made, by file name.
    pub outputs: Vec<(String, String)>,
    /// What the tool printed.
    pub messages: String,
    /// What stands for the source's place in a stage's outputs, and is replaced for another place.
    pub place_id: Option<String>,
}

impl Entry {
    pub fn to_text(&self, roots: &PathRoots) -> String {
        let mut writer = Writer::default();
        for (name, value) in &self.facts {
            writer.line(&["fact", name, value]);
        }
        self.inputs.write(&mut writer, roots);
        for (name, digest) in &self.outputs {
            writer.line(&["output", name, digest]);
        }
        if let Some(id) = &self.place_id {
            writer.line(&["place id", id]);
        }
        writer.line(&["messages", &self.messages]);
        writer.seal()
    }

    pub fn parse(text: &str, roots: &PathRoots) -> Option<Self> {
        let mut entry = Self::default();
        record::read(text, |fields| {
            match *fields {
                ["fact", name, value] => entry.facts.push((name.into(), value.into())),
                ["output", name, digest] => entry.outputs.push((name.into(), digest.into())),
                ["place id", id] => entry.place_id = Some(id.into()),
                ["messages", text] => entry.messages = text.into(),
                _ => entry.inputs.read_line(fields, roots)?,
            }
            Some(())
        })?;
        Some(entry)
    }

    pub fn output_digest(&self, output: &Path) -> Option<&str> {
        let name = output.file_name()?;
        let (_, digest) = self
            .outputs
            .iter()
            .find(|(made, _)| name == made.as_str())?;
        Some(digest)
    }
}
