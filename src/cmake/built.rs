//! What one configuration made.

use std::path::{Path, PathBuf};

use super::build::targets;
use super::configure::tree::Tree;
use super::file_api::{Model, PROBE};
use super::link::usage::Usages;
use super::link::{line, shared};
use crate::Result;
use crate::library::link::item::Item;

#[derive(Clone, Debug, Default)]
pub(super) struct Built {
    /// The program or library of each target, also under the aliases that the user named.
    pub target_files: Vec<(String, PathBuf)>,
    pub usages: Usages,
    pub link_line: Vec<Item>,
    /// The shared libraries that a program needs at run time, under each of their names.
    pub loaded_files: Vec<PathBuf>,
}

impl Built {
    pub fn of(tree: &Tree<'_>, model: &Model, targets: &[String]) -> Result<Self> {
        let mut built = Self {
            target_files: model.built_files(targets)?,
            ..Self::default()
        };
        for (alias, target) in targets::named(tree) {
            if alias == target.real {
                continue;
            }
            let real = built
                .target_files
                .iter()
                .find(|(name, _)| *name == target.real);
            if let Some((_, file)) = real {
                built.target_files.push((alias, file.clone()));
            }
        }
        // There is a probe only if the user links a target.
        if let Some(probe) = model.target(PROBE)? {
            built.usages = Usages::of(model, probe)?;
            built.link_line = line::read(tree.session.env, model, probe, targets)?;
            built.loaded_files = shared::loaded_files(model, &built.link_line, &tree.home)?;
        }
        Ok(built)
    }

    pub fn libraries(&self) -> impl Iterator<Item = &Path> {
        self.link_line.iter().filter_map(Item::file)
    }
}
