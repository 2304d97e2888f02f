//! An [`InputSet`] as lines of a [record](crate::util::record), with portable paths.
//!
//! This is the form for the cache and the build directory. It may change with the cache's layout.

use std::collections::BTreeSet;

use super::observation::Observation;
use super::set::InputSet;
use crate::inputs::roots::PathRoots;
use crate::util::record::Writer;

impl InputSet {
    pub fn write(&self, writer: &mut Writer, roots: &PathRoots) {
        for observation in &self.observations {
            observation.write(writer, roots);
        }
    }

    /// Adds what one line says. `None` when it is not one of ours, or is out of place.
    pub fn read_line(&mut self, fields: &[&str], roots: &PathRoots) -> Option<()> {
        // This line goes on with the `tree` before it.
        if let ["tree-files", paths @ ..] = fields {
            let Some(Observation::Tree { files, .. }) = self.observations.last_mut() else {
                return None;
            };
            files.extend(owned(paths));
            return Some(());
        }
        let observation = Observation::read(fields, roots)?;
        self.push(observation);
        Some(())
    }
}

impl Observation {
    fn write(&self, writer: &mut Writer, roots: &PathRoots) {
        match self {
            Self::Contents(path, digest) => writer.line(&["read", &roots.portable(path), digest]),
            Self::Missing(path) => writer.line(&["missing", &roots.portable(path)]),
            Self::File(path) => writer.line(&["file", &roots.portable(path)]),
            Self::Directory(path) => writer.line(&["directory", &roots.portable(path)]),
            Self::Listing(dir, names) => writer.list(&["listing", &roots.portable(dir)], names),
            Self::Names(dir, digest) => writer.line(&["names", &roots.portable(dir), digest]),
            Self::Alias { path, real } => {
                writer.line(&["alias", &roots.portable(path), &roots.portable(real)]);
            }
            Self::Tree { dir, names, files } => {
                let names = Vec::from_iter(names.clone());
                writer.list(&["tree", &roots.portable(dir)], &names);
                writer.list(&["tree-files"], &Vec::from_iter(files.clone()));
            }
            Self::Env { name, digest } => writer.line(&["env", name, digest]),
            // The path stays absolute, since it is what must not change.
            Self::Root { name, path } => writer.line(&["root", name, &path.to_string_lossy()]),
        }
    }

    fn read(fields: &[&str], roots: &PathRoots) -> Option<Self> {
        Some(match *fields {
            ["read", path, digest] => Self::Contents(roots.resolve(path), digest.into()),
            ["missing", path] => Self::Missing(roots.resolve(path)),
            ["file", path] => Self::File(roots.resolve(path)),
            ["directory", path] => Self::Directory(roots.resolve(path)),
            ["listing", dir, ref names @ ..] => Self::Listing(roots.resolve(dir), owned(names)),
            ["names", dir, digest] => Self::Names(roots.resolve(dir), digest.into()),
            ["alias", path, real] => Self::Alias {
                path: roots.resolve(path),
                real: roots.resolve(real),
            },
            ["tree", dir, ref names @ ..] => Self::Tree {
                dir: roots.resolve(dir),
                names: BTreeSet::from_iter(owned(names)),
                files: BTreeSet::new(),
            },
            // Cargo could not be told to watch a name with a line break.
            ["env", name, digest] if !name.contains(char::is_control) => Self::Env {
                name: name.into(),
                digest: digest.into(),
            },
            ["root", name, path] => Self::root((name, path.as_ref())),
            _ => return None,
        })
    }
}

fn owned(fields: &[&str]) -> Vec<String> {
    fields.iter().map(|field| field.to_string()).collect()
}
