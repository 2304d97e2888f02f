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
            let (kind, path, values): (_, _, &[String]) = match observation {
                Observation::Contents(path, digest) => ("read", path, std::slice::from_ref(digest)),
                Observation::Missing(path) => ("missing", path, &[]),
                Observation::File(path) => ("file", path, &[]),
                Observation::Directory(path) => ("directory", path, &[]),
                Observation::Listing(dir, names) => ("listing", dir, names),
                Observation::Root { name, path } => {
                    writer.line(&["root", name, &path.to_string_lossy()]);
                    continue;
                }
                Observation::Env { name, digest } => {
                    writer.line(&["env", name, digest]);
                    continue;
                }
                Observation::Tree { dir, names, files } => {
                    writer.list(
                        &["tree", &roots.portable(dir)],
                        &Vec::from_iter(names.clone()),
                    );
                    writer.list(&["tree-files"], &Vec::from_iter(files.clone()));
                    continue;
                }
                Observation::Names(dir, digest) => ("names", dir, std::slice::from_ref(digest)),
                Observation::Alias { path, real } => {
                    writer.line(&["alias", &roots.portable(path), &roots.portable(real)]);
                    continue;
                }
            };
            writer.list(&[kind, &roots.portable(path)], values);
        }
    }

    /// Adds what one line says. `None` when it is not one of ours, or is out of place.
    pub fn read_line(&mut self, fields: &[&str], roots: &PathRoots) -> Option<()> {
        let observation = match (fields, self.observations.last_mut()) {
            (&["read", path, digest], _) => {
                Observation::Contents(roots.resolve(path), digest.into())
            }
            (&["missing", path], _) => Observation::Missing(roots.resolve(path)),
            (&["file", path], _) => Observation::File(roots.resolve(path)),
            (&["directory", path], _) => Observation::Directory(roots.resolve(path)),
            (["listing", dir, names @ ..], _) => {
                Observation::Listing(roots.resolve(dir), owned(names))
            }
            (&["root", name, path], _) => Observation::root((name, path.as_ref())),
            (&["env", name, digest], _) => Observation::Env {
                name: name.into(),
                digest: digest.into(),
            },
            (["tree", dir, names @ ..], _) => Observation::Tree {
                dir: roots.resolve(dir),
                names: BTreeSet::from_iter(owned(names)),
                files: BTreeSet::new(),
            },
            (["tree-files", paths @ ..], Some(Observation::Tree { files, .. })) => {
                files.extend(owned(paths));
                return Some(());
            }
            (&["names", dir, digest], _) => Observation::Names(roots.resolve(dir), digest.into()),
            (&["alias", path, real], _) => Observation::Alias {
                path: roots.resolve(path),
                real: roots.resolve(real),
            },
            _ => return None,
        };
        self.push(observation);
        Some(())
    }
}

fn owned(fields: &[&str]) -> Vec<String> {
    fields.iter().map(|field| field.to_string()).collect()
}
