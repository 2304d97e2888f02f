//! Turns a build's inputs into the changes of a whole run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::inputs::{Input, existing_part, file_name};
use crate::package::{NUMBER, Package};
use crate::trace::Call;

pub enum Content {
    /// A file of the package, with another number in it.
    Renumbered(Vec<u8>),
    /// A text that fails as a program, and is an error as a header, a library or a list of options.
    Poison,
    /// A directory with a poisoned file of each name.
    Directory(BTreeSet<String>),
    /// gcc passes over a precompiled header that is not a real one.
    PrecompiledHeader,
}

pub struct Change {
    pub path: PathBuf,
    pub content: Content,
    /// Whether it concerns a file of the package, or a name that the package mentions.
    pub is_own: bool,
    /// Whether the corpus promises that it alters the output.
    pub must_show: bool,
    pub description: String,
}

/// The inputs of one group test the same thing.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Group<'a> {
    Alone(&'a Path),
    Alike {
        directory: &'a Path,
        tool: &'a str,
        call: Call,
        found: bool,
    },
}

pub fn whole_run(
    package: &Package,
    checkout: &Path,
    inputs: &[Input],
    random: &mut fastrand::Rng,
) -> Vec<Change> {
    let mut used = BTreeMap::new();
    for input in inputs {
        if input.access.found && input.access.call != Call::Load {
            used.insert(file_name(&input.access.path), input.path.as_path());
        }
    }
    let planner = Planner {
        package,
        checkout,
        used,
    };

    let mut groups: BTreeMap<Group, Vec<&Input>> = BTreeMap::new();
    for input in inputs {
        groups.entry(planner.group(input)).or_default().push(input);
    }
    // Two groups may pick the same path.
    let mut chosen = BTreeMap::new();
    for members in groups.values() {
        let input = members[random.usize(..members.len())];
        chosen.insert(&input.path, input);
    }

    let mut changes = Vec::new();
    for input in chosen.into_values() {
        changes.push(planner.change(input, planner.file_for(input)));
        // A compiler drops a missing directory from its search path, and looks for nothing in it.
        if planner.may_be_directory(input) {
            let names = planner.used.keys().cloned().collect();
            changes.push(planner.change(input, Content::Directory(names)));
        }
    }
    changes
}

struct Planner<'a> {
    package: &'a Package,
    checkout: &'a Path,
    /// The files that the build used, by the names under which it found them.
    used: BTreeMap<String, &'a Path>,
}

impl Planner<'_> {
    fn group<'a>(&self, input: &'a Input) -> Group<'a> {
        let access = &input.access;
        if self.is_own(input) || (access.found && access.call == Call::Run) {
            return Group::Alone(&input.path);
        }
        Group::Alike {
            directory: existing_part(input.path.parent().unwrap()),
            tool: &access.tool,
            call: access.call,
            found: access.found,
        }
    }

    fn is_own(&self, input: &Input) -> bool {
        if self.may_be_directory(input) {
            return input.path.starts_with(self.checkout);
        }
        let name = file_name(&input.path);
        self.package.mentions(name.trim_end_matches(".gch")) || self.own_namesake(input).is_some()
    }

    /// The file of the package that this input is, or would stand in for.
    fn own_namesake<'a>(&'a self, input: &'a Input) -> Option<&'a Path> {
        let file = if input.access.found {
            &input.path
        } else {
            *self.used.get(&file_name(&input.path))?
        };
        Some(file).filter(|file| file.starts_with(self.checkout))
    }

    /// `stat` does not say what it hoped to find, so such a path is tried as both.
    fn may_be_directory(&self, input: &Input) -> bool {
        let name = file_name(&input.path);
        let has_extension = input.path.extension().is_some_and(|extension| {
            extension
                .as_encoded_bytes()
                .iter()
                .all(u8::is_ascii_alphabetic)
        });
        let is_a_files_name = has_extension || self.used.contains_key(&name);
        input.access.call == Call::Ask && !input.access.found && !is_a_files_name
    }

    fn file_for(&self, input: &Input) -> Content {
        if let Some(bytes) = self.own_namesake(input).and_then(renumber) {
            return Content::Renumbered(bytes);
        }
        if file_name(&input.path).ends_with(".gch") && input.access.tool == "cc1" {
            return Content::PrecompiledHeader;
        }
        Content::Poison
    }

    fn change(&self, input: &Input, content: Content) -> Change {
        let Input { path, access } = input;
        let verb = match content {
            Content::Directory(_) => "create the directory",
            _ if access.found => "change",
            _ => "create",
        };
        Change {
            path: path.clone(),
            is_own: self.is_own(input),
            must_show: access.found && matches!(content, Content::Renumbered(_)),
            content,
            description: format!(
                "{verb} {} ({:?} by {})",
                path.display(),
                access.call,
                access.tool
            ),
        }
    }
}

/// The file's bytes with another number, if it holds [`NUMBER`].
pub fn renumber(file: &Path) -> Option<Vec<u8>> {
    let mut bytes = fs::read(file).unwrap();
    let mut windows = bytes.windows(NUMBER.len());
    let start = windows.position(|window| window == NUMBER.as_bytes())?;
    bytes[start..start + NUMBER.len()].reverse();
    Some(bytes)
}
