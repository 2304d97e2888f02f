//! The files that a configure generated: the build's commands, and whatever the project wrote.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::portable::Portable;
use crate::cmake::configure::compiler_wrapper;
use crate::cmake::configure::tree::Tree;
use crate::cmake::sources::written_at;
use crate::cmake::state::Times;
use crate::env::Script;
use crate::inputs::PathRoots;
use crate::util::text::replace_bytes;
use crate::util::{digest, fs, text};

/// CMake's logs and bookkeeping, which differ from run to run or repeat what the commands say.
const BOOKKEEPING: [&str; 7] = [
    "CMakeCache.txt",
    "CMakeConfigureLog.yaml",
    "CMakeOutput.log",
    "CMakeError.log",
    "CMakeRuleHashes.txt",
    "Makefile.cmake",
    "compile_commands.json",
];

/// The cache variables that say where CMake and the build tool lie.
const CMAKES_OWN: [&str; 5] = [
    "CMAKE_COMMAND",
    "CMAKE_CTEST_COMMAND",
    "CMAKE_CPACK_COMMAND",
    "CMAKE_ROOT",
    "CMAKE_MAKE_PROGRAM",
];

/// Every file of the build directory, and of the tree's own copy of the sources.
pub(super) fn list(tree: &Tree<'_>) -> Times {
    let mut files = fs::files_below(&tree.build_dir());
    if tree.owns(tree.source) {
        files.extend(fs::files_below(tree.source));
    }
    let mut times = Times::new();
    for file in files {
        let time = written_at(&file);
        times.insert(file, time);
    }
    times
}

/// The name and the digest of each of `files` that says what is built.
///
/// A file that is left out still counts if a compiler or a linker reads it.
pub(super) fn digests(tree: &Tree<'_>, roots: &PathRoots, files: &Times) -> Vec<(String, String)> {
    let mut portable = Portable::new(roots);
    // These only start the programs that make the outputs, so it does not matter where they lie.
    for (name, path) in tree.cache_variable_paths(&CMAKES_OWN) {
        portable.add(&name, &path);
    }
    for program in compiler_wrapper::programs(tree) {
        portable.add("WRAPPER", &program);
    }

    let build_dir = tree.build_dir();
    let mut digests = Vec::new();
    let mut copied_names = String::new();
    for file in files.keys() {
        let Ok(relative) = file.strip_prefix(&build_dir) else {
            // A compiler's search in the copy of the sources is observed nowhere else.
            copied_names += &format!("{}\0", roots.portable(file));
            continue;
        };
        if is_left_out(relative) {
            continue;
        }
        let contents = contents_or_link(file);
        let text = without_wrapper(&portable.apply(&contents));
        digests.push((fs::with_slashes(relative), digest(&text)));
    }
    digests.push((
        "list of copied sources".into(),
        digest(copied_names.as_bytes()),
    ));
    digests
}

/// The scripts that the project has put in its compile and link commands, as with `CMAKE_C_COMPILER_LAUNCHER`.
pub(super) fn scripts_in_commands(tree: &Tree<'_>, files: &Times) -> BTreeSet<PathBuf> {
    let mut words = BTreeSet::new();
    for line in command_lines(files) {
        // A variable of Ninja's, as in `${LAUNCHER}`, may stand right before a program.
        let line = line.replace('}', "} ");
        words.extend(text::split_words(&line, cfg!(windows)).unwrap_or_default());
    }
    let mut left_out = compiler_wrapper::programs(tree);
    for (_, path) in tree.cache_variable_paths(&CMAKES_OWN) {
        left_out.push(path);
    }
    let mut scripts: BTreeSet<_> = words.into_iter().map(PathBuf::from).collect();
    scripts.retain(|path| {
        path.is_absolute() && !left_out.contains(path) && Script::read(path).is_some()
    });
    scripts
}

/// The lines of Ninja's and make's files that start a program.
fn command_lines(files: &Times) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for file in files.keys() {
        let start = match fs::file_name(file).as_str() {
            "build.ninja" => "  LAUNCHER = ",
            "rules.ninja" => "  command = ",
            "build.make" => "\t",
            "link.txt" => "",
            _ => continue,
        };
        let bytes = fs::read(file).unwrap_or_default();
        for line in String::from_utf8_lossy(&bytes).lines() {
            if let Some(command) = line.strip_prefix(start) {
                lines.insert(command.to_owned());
            }
        }
    }
    lines
}

/// A file's bytes, or for a symlink the path that it points to.
pub(super) fn contents_or_link(file: &Path) -> Vec<u8> {
    match std::fs::read_link(file) {
        Ok(target) => fs::with_slashes(&target).into_bytes(),
        Err(_) => fs::read(file).unwrap_or_default(),
    }
}

/// Takes the compiler wrapper out of the commands, so that builds with and without sccache share a key.
fn without_wrapper(text: &[u8]) -> Vec<u8> {
    let text = replace_bytes(text, b"\"\0WRAPPER\0\" ", b"");
    let text = replace_bytes(&text, b"\0WRAPPER\0 ", b"");
    replace_bytes(&text, b"  LAUNCHER = \n", b"").into_owned()
}

fn is_left_out(relative: &Path) -> bool {
    let name = fs::file_name(relative);
    let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
    // The File API's replies, and the ways in which FetchContent got its sources.
    let is_bookkeeping =
        |part: &str| part == ".cmake" || part == ".git" || part.ends_with("-subbuild");
    // What CMake's checks built. A target's own files are in `NAME.dir`.
    let is_of_check = match &parts[..] {
        [top, dir, _, ..] => top == "CMakeFiles" && !dir.ends_with(".dir"),
        [top, file] => top == "CMakeFiles" && file.ends_with(".bin"),
        _ => false,
    };
    BOOKKEEPING.contains(&name.as_str())
        || is_of_check
        || parts.iter().any(|part| is_bookkeeping(part))
}

/// The files that have come since `earlier` was listed, and whether all the earlier files are untouched.
pub(super) fn added_since(tree: &Tree<'_>, earlier: &Times) -> (Vec<PathBuf>, bool) {
    let mut now = list(tree);
    let mut is_untouched = true;
    for (file, time) in earlier {
        is_untouched &= now.remove(file) == Some(*time);
    }
    (now.into_keys().collect(), is_untouched)
}
