//! What a manifest says of a runtime's outputs: its lines that start with `cmake`.
//!
//! The paths in them start with a name such as `$TREE`, which each build replaces by a directory of its own.

use std::path::{Path, PathBuf};

use crate::cmake::built::Built;
use crate::cmake::link::usage::Usage;
use crate::library::link::item::Item;
use crate::product::encoding::inner_path;
use crate::util::fs;

/// The directory that the files are unpacked into.
pub(super) const TREE: &str = "$TREE";
/// The project's source directory.
pub(super) const SOURCE: &str = "$SOURCE";

pub(super) type Lines = Vec<Vec<String>>;

#[derive(Default)]
pub(super) struct Contents {
    pub built: Built,
    /// The files in the pack, in its order.
    pub packed: Vec<Packed>,
    /// A file, and the one whose bytes it has.
    pub copies: Vec<(PathBuf, PathBuf)>,
    pub executables: Vec<PathBuf>,
    /// The libraries that are looked for in the user's toolkit, by the names that the loader asks for.
    pub toolkit_libraries: Vec<String>,
}

pub(super) struct Packed {
    pub path: PathBuf,
    pub size: usize,
    /// Whether its directories were replaced by their names.
    pub is_text: bool,
}

/// What the names stand for in this build.
pub(super) struct Dirs<'a> {
    pub tree: &'a Path,
    pub source: &'a Path,
}

impl Dirs<'_> {
    /// `None` for a path that leads out of both directories.
    fn path(&self, text: &str) -> Option<PathBuf> {
        let (name, rest) = text.split_once('/').unwrap_or((text, ""));
        let dir = match name {
            TREE => self.tree,
            SOURCE => self.source,
            _ => return None,
        };
        if rest.is_empty() {
            return Some(dir.to_owned());
        }
        Some(dir.join(inner_path(rest)?))
    }

    /// Nothing is ever written among the sources.
    fn output(&self, text: &str) -> Option<PathBuf> {
        let rest = text.strip_prefix(TREE)?.strip_prefix('/')?;
        Some(self.tree.join(inner_path(rest)?))
    }

    /// A flag or a define, in which paths may stand anywhere. `None` if one climbs out of its directory.
    fn text(&self, text: &str) -> Option<String> {
        if climbs_out(text) {
            return None;
        }
        let text = replace_name(text, TREE, self.tree);
        Some(replace_name(&text, SOURCE, self.source))
    }
}

/// A longer word, such as `$SOURCES`, is the project's own.
fn replace_name(text: &str, name: &str, dir: &Path) -> String {
    let mut pieces = text.split(name);
    let mut replaced = pieces.next().unwrap_or_default().to_owned();
    for rest in pieces {
        if rest.starts_with(|c: char| c.is_alphanumeric() || c == '_') {
            replaced += name;
        } else {
            replaced += &dir.to_string_lossy();
        }
        replaced += rest;
    }
    replaced
}

/// Whether a path in this text leaves the directory whose name it starts with.
pub(super) fn climbs_out(text: &str) -> bool {
    for name in [TREE, SOURCE] {
        for rest in text.split(name).skip(1) {
            let path = rest.split([',', ':', '"']).next().unwrap_or(rest);
            if fs::without_climbs(Path::new(path.trim_start_matches('/'))).is_none() {
                return true;
            }
        }
    }
    false
}

impl Contents {
    /// `None` if a line is not one of ours, or has a path that leads elsewhere.
    pub fn read(lines: &[Vec<&str>], dirs: &Dirs<'_>) -> Option<Self> {
        let mut contents = Self::default();
        for fields in lines {
            contents.read_line(fields, dirs)?;
        }
        Some(contents)
    }

    fn read_line(&mut self, fields: &[&str], dirs: &Dirs<'_>) -> Option<()> {
        let built = &mut self.built;
        match *fields {
            ["packed", path, size, kind] => self.packed.push(Packed {
                path: dirs.output(path)?,
                size: size.parse().ok()?,
                is_text: kind == "text",
            }),
            ["copy", path, of] => self.copies.push((dirs.output(path)?, dirs.output(of)?)),
            ["executable", path] => self.executables.push(dirs.output(path)?),
            ["target", name, path] => built.target_files.push((name.into(), dirs.path(path)?)),
            ["loaded", path] => built.loaded_files.push(dirs.path(path)?),
            ["toolkit-library", name] if !name.contains(['/', '\\', ':']) => {
                self.toolkit_libraries.push(name.into());
            }
            ["links-as-c"] => built.usages.links_as_c = true,
            ["c", kind, value] => read_usage(&mut built.usages.c, kind, value, dirs)?,
            ["c++", kind, value] => read_usage(&mut built.usages.cxx, kind, value, dirs)?,
            ["link", "group"] => built.link_line.push(Item::Group(Vec::new())),
            ["link", kind, value] => built.link_line.push(read_item(kind, value, dirs)?),
            ["member", kind, value] => {
                let Item::Group(members) = built.link_line.last_mut()? else {
                    return None;
                };
                members.push(read_item(kind, value, dirs)?);
            }
            _ => return None,
        }
        Some(())
    }

    /// The paths must already have their names.
    pub fn write(&self, lines: &mut Lines) {
        for file in &self.packed {
            let kind = if file.is_text { "text" } else { "binary" };
            let size = file.size.to_string();
            push(lines, &["packed", &shown(&file.path), &size, kind]);
        }
        for (path, of) in &self.copies {
            push(lines, &["copy", &shown(path), &shown(of)]);
        }
        for path in &self.executables {
            push(lines, &["executable", &shown(path)]);
        }
        for name in &self.toolkit_libraries {
            push(lines, &["toolkit-library", name]);
        }

        let built = &self.built;
        for (name, path) in &built.target_files {
            push(lines, &["target", name, &shown(path)]);
        }
        for path in &built.loaded_files {
            push(lines, &["loaded", &shown(path)]);
        }
        if built.usages.links_as_c {
            push(lines, &["links-as-c"]);
        }
        write_usage(lines, "c", &built.usages.c);
        write_usage(lines, "c++", &built.usages.cxx);
        for item in &built.link_line {
            write_item(lines, "link", item);
        }
    }
}

pub(super) fn push(lines: &mut Lines, fields: &[&str]) {
    lines.push(fields.iter().map(|field| field.to_string()).collect());
}

fn shown(path: &Path) -> String {
    fs::with_slashes(path)
}

fn read_usage(usage: &mut Usage, kind: &str, value: &str, dirs: &Dirs<'_>) -> Option<()> {
    match kind {
        "include" => usage.includes.push(dirs.path(value)?),
        "define" => usage.defines.push(dirs.text(value)?),
        "flag" => usage.layout_flags.push(dirs.text(value)?),
        _ => return None,
    }
    Some(())
}

fn write_usage(lines: &mut Lines, language: &str, usage: &Usage) {
    for dir in &usage.includes {
        push(lines, &[language, "include", &shown(dir)]);
    }
    for define in &usage.defines {
        push(lines, &[language, "define", define]);
    }
    for flag in &usage.layout_flags {
        push(lines, &[language, "flag", flag]);
    }
}

fn read_item(kind: &str, value: &str, dirs: &Dirs<'_>) -> Option<Item> {
    Some(match kind {
        "archive" | "whole-archive" => Item::Archive {
            file: dirs.path(value)?,
            whole: kind == "whole-archive",
        },
        "shared" => Item::Shared(dirs.path(value)?),
        "object" => Item::Object(dirs.path(value)?),
        "named" if !value.contains(['/', '\\']) => Item::Named(value.into()),
        "search" => {
            let (kind, dir) = value.split_once('=')?;
            Item::Search(format!("{kind}={}", dirs.path(dir)?.display()))
        }
        "argument" => Item::Argument(dirs.text(value)?),
        _ => return None,
    })
}

fn write_item(lines: &mut Lines, label: &str, item: &Item) {
    match item {
        Item::Archive { file, whole: true } => push(lines, &[label, "whole-archive", &shown(file)]),
        Item::Archive { file, .. } => push(lines, &[label, "archive", &shown(file)]),
        Item::Shared(file) => push(lines, &[label, "shared", &shown(file)]),
        Item::Object(file) => push(lines, &[label, "object", &shown(file)]),
        Item::Named(library) => push(lines, &[label, "named", library]),
        Item::Search(dir) => push(lines, &[label, "search", dir]),
        Item::Argument(word) => push(lines, &[label, "argument", word]),
        Item::Group(members) => {
            push(lines, &[label, "group"]);
            for member in members {
                write_item(lines, "member", member);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_input_does_no_harm() {
        let sample = "packed $TREE/i/a.h 3 text\ncopy $TREE/b $TREE/i/a.h\nlink group\nmember archive $SOURCE/a.a\nc define A=$TREE/b";
        let dirs = Dirs {
            tree: Path::new("tree"),
            source: Path::new("source"),
        };
        crate::util::fuzz::text(&[sample.into()], |text| {
            let lines: Vec<Vec<_>> = text.lines().map(|line| line.split(' ').collect()).collect();
            let Some(contents) = Contents::read(&lines, &dirs) else {
                return false;
            };
            for file in &contents.packed {
                assert!(fs::without_climbs(&file.path).unwrap().starts_with("tree"));
            }
            true
        });
    }
}
