//! One build's result, as the cache holds it.

use std::path::{Path, PathBuf};

use super::outputs::Output;
use crate::inputs::{InputSet, PathRoots};
use crate::util::fs;
use crate::util::record::{self, Writer};

#[derive(Debug, Default)]
pub(super) struct Entry {
    /// What the compilers and linkers read and looked for, of all that was there before the build.
    pub inputs: InputSet,
    /// What they read of the files that custom commands made.
    pub made: InputSet,
    pub outputs: Vec<(PathBuf, Output)>,
    /// The installed files, from the prefix.
    pub installed: Vec<String>,
}

impl Entry {
    /// The digest and the path of each output that is no link.
    pub fn blobs(&self) -> Vec<(&str, &Path)> {
        let mut blobs = Vec::new();
        for (path, output) in &self.outputs {
            if let Output::File { digest, .. } = output {
                blobs.push((digest.as_str(), path.as_path()));
            }
        }
        blobs
    }

    pub fn to_text(&self, roots: &PathRoots) -> String {
        let mut writer = Writer::default();
        writer.with_label("input", |writer| self.inputs.write(writer, roots));
        writer.with_label("made", |writer| self.made.write(writer, roots));
        for (path, output) in &self.outputs {
            let path = roots.portable(path);
            match output {
                Output::File {
                    digest,
                    is_executable,
                } => writer.line(&["file", &path, digest, &is_executable.to_string()]),
                Output::Link(target) => writer.line(&["link", &path, &fs::with_slashes(target)]),
            }
        }
        writer.list(&["installed"], &self.installed);
        writer.seal()
    }

    pub fn parse(text: &str, roots: &PathRoots) -> Option<Self> {
        let mut entry = Self::default();
        record::read(text, |fields| {
            match fields {
                ["input", rest @ ..] => entry.inputs.read_line(rest, roots)?,
                ["made", rest @ ..] => entry.made.read_line(rest, roots)?,
                ["file", path, digest, is_executable] => {
                    let file = Output::File {
                        digest: digest.to_string(),
                        is_executable: is_executable.parse().ok()?,
                    };
                    entry.outputs.push((roots.resolve(path), file));
                }
                ["link", path, target] => {
                    let link = Output::Link(Path::new(target).into());
                    entry.outputs.push((roots.resolve(path), link));
                }
                ["installed", names @ ..] => {
                    entry.installed = names.iter().map(|name| name.to_string()).collect();
                }
                _ => return None,
            }
            Some(())
        })?;
        Some(entry)
    }
}
