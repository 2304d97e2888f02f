//! From the names that the user gave to the targets that are built.

use std::collections::BTreeMap;

use crate::cmake::configure::run::NAMED_TARGETS;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{CXX_PROBE, Model, OBJECTS, PROBE};
use crate::util::text;
use crate::{Error, Result};

const NOT_LINKABLE: [(&str, &str); 3] = [
    ("EXECUTABLE", "an executable"),
    ("MODULE_LIBRARY", "a module library"),
    ("UTILITY", "a custom target"),
];

/// What `probe.cmake` says of a target that the user named.
pub(in crate::cmake) struct Named {
    /// Differs from the given name for an alias.
    pub real: String,
    /// Its `TYPE` property.
    kind: String,
}

/// Those of the user's targets that the project has.
pub(in crate::cmake) fn named(tree: &Tree<'_>) -> BTreeMap<String, Named> {
    let text = std::fs::read_to_string(tree.home.join(NAMED_TARGETS)).unwrap_or_default();
    let mut targets = BTreeMap::new();
    for line in text.lines() {
        let fields: Vec<_> = line.split(' ').collect();
        if let [name, real, kind] = fields[..] {
            let target = Named {
                real: real.into(),
                kind: kind.into(),
            };
            targets.insert(name.into(), target);
        }
    }
    targets
}

/// The targets to pass to the build tool. Fails for a name that the project lacks, or that cannot be used so.
pub(in crate::cmake) fn wanted(
    tree: &Tree<'_>,
    model: &Model,
    to_link: &[String],
    to_build: &[String],
) -> Result<Vec<String>> {
    let named = named(tree);
    let mut wanted = model.needed_to_link()?;
    // `probe.cmake` makes this file if it has put the device link of separable CUDA code in that archive.
    if tree.home.join("links-device-code").exists() && model.has(OBJECTS) {
        wanted.insert(0, OBJECTS.into());
    }
    for name in to_link {
        let target = named.get(name).ok_or_else(|| unknown(tree, model, name))?;
        if let Some((_, what)) = NOT_LINKABLE.iter().find(|(kind, _)| *kind == target.kind) {
            return Err(Error::input(format!(
                "link_target(): `{name}` is {what}, which cannot be linked"
            ))
            .help("call `build_target` to build it, and `target_file` for its path"));
        }
    }
    for name in to_build {
        let real = named.get(name).map_or(name, |target| &target.real);
        if name == "all" || model.has(real) {
            wanted.push(real.clone());
        } else if named.contains_key(name) {
            return Err(
                Error::input(format!("build_target(): `{name}` has nothing to build"))
                    .help("call `link_target` for an interface or imported library"),
            );
        } else {
            return Err(unknown(tree, model, name));
        }
    }
    Ok(text::unique(wanted))
}

fn unknown(tree: &Tree<'_>, model: &Model, name: &str) -> Error {
    let listed = std::fs::read_to_string(tree.home.join("known-targets")).unwrap_or_default();
    let known = model.target_names().chain(text::split_list(&listed));
    let known = known.filter(|name| ![PROBE, CXX_PROBE, OBJECTS].contains(name));
    let nearest = text::nearest(name, known).join(", ");
    let advice = if name == "install" {
        "call `install_all` to install".into()
    } else if nearest.is_empty() {
        "it has no targets at all with these defines".into()
    } else {
        format!("the nearest are {nearest}; a define may also have turned it off")
    };
    Error::input(format!(
        "the CMake project `{}` has no target `{name}`",
        tree.name
    ))
    .help(advice)
}
