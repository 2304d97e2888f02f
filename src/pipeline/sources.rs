//! From the paths and globs that a user lists to files.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern, PatternError};

use super::Listed;
use crate::env::BuildEnv;
use crate::util::{fs, globs, text};
use crate::{Error, Result};

const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: false,
};

/// Absolute paths, in the order given and each once. `what` names them in errors.
pub(super) fn expand(env: &BuildEnv, listed: &[Listed], what: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for item in listed {
        let (Listed::Path(written) | Listed::PathOrGlob(written)) = item;
        let path = env.absolute(written);
        if matches!(item, Listed::PathOrGlob(_)) && has_wildcard(written) && !path.is_file() {
            files.extend(matches_of(env, written)?);
            continue;
        }
        env.watch(&path);
        if !path.is_file() {
            return Err(not_a_file(env, written, what));
        }
        files.push(path);
    }
    for file in &files {
        fs::utf8(file)?;
    }
    Ok(text::unique(files))
}

fn not_a_file(env: &BuildEnv, written: &Path, what: &str) -> Error {
    let is_dir = env.absolute(written).is_dir();
    let problem = if is_dir {
        "is a directory"
    } else {
        "does not exist"
    };
    let error = Error::input(format!("the {what} {} {problem}", written.display()));
    if is_dir || has_wildcard(written) {
        error.help("give a glob, such as `kernels/*.c`, to `files`")
    } else {
        error.help(env.root_hint())
    }
}

fn has_wildcard(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?', '['])
}

fn matches_of(env: &BuildEnv, written: &Path) -> Result<Vec<PathBuf>> {
    let shown = written.display();
    let (dir, wild) = split_glob(env, written);
    env.watch(&dir);
    if !env.can_watch(&dir) {
        env.warn(format!(
            "new files that match `{shown}` go unnoticed, since Cargo cannot watch a directory that holds `target`: \
             move the sources into a directory of their own"
        ));
    }
    let patterns =
        patterns_of(wild).map_err(|cause| globs::bad_glob(&shown.to_string(), &cause))?;
    // A glob that starts in `OUT_DIR` is meant for generated files.
    let skips_target_dir = env.cargo_out_dir().is_some_and(|out| !dir.starts_with(out));
    let mut files = Vec::new();
    for path in globs::find(&dir, &patterns, OPTIONS)? {
        if !path.is_file() || (skips_target_dir && is_in_target(&dir, &path)) {
            continue;
        }
        // As in a shell, hidden files are found only by a glob that asks for some.
        let below = path.strip_prefix(&dir).unwrap_or(Path::new(""));
        if has_hidden_part(below) && !has_hidden_part(wild) {
            continue;
        }
        files.push(fs::tidy(&path));
    }
    if files.is_empty() {
        let help = format!("relative globs start from {}", env.root().display());
        return Err(Error::input(format!("the glob `{shown}` matches no file")).help(help));
    }
    files.sort();
    Ok(files)
}

/// The absolute directory in which a glob starts, and the rest of the glob.
fn split_glob<'g>(env: &BuildEnv, glob: &'g Path) -> (PathBuf, &'g Path) {
    for above in glob.ancestors().skip(1) {
        let dir = env.absolute(above);
        // A directory that exists is meant as written, even with a bracket in its name.
        if !has_wildcard(above) || dir.is_dir() {
            return (dir, glob.strip_prefix(above).unwrap_or(glob));
        }
    }
    (env.root().to_owned(), glob)
}

/// One pattern for each part of a glob.
fn patterns_of(glob: &Path) -> Result<Vec<Pattern>, PatternError> {
    let mut patterns = Vec::new();
    for part in glob {
        patterns.push(Pattern::new(&part.to_string_lossy())?);
    }
    // A final `**` stands for all files below.
    if glob.ends_with("**") {
        patterns.push(Pattern::new("*")?);
    }
    Ok(patterns)
}

fn has_hidden_part(path: &Path) -> bool {
    path.iter()
        .any(|part| part.as_encoded_bytes().starts_with(b"."))
}

/// Whether `**` has wandered from `dir` into Cargo's build directory.
fn is_in_target(dir: &Path, file: &Path) -> bool {
    file.ancestors()
        .skip(1)
        .take_while(|above| *above != dir)
        .any(|above| above.join("CACHEDIR.TAG").exists())
}

/// Whether a glob names this file: by its name if the glob has no `/`, and else by its path or a directory above it.
pub(super) fn selects(env: &BuildEnv, glob: &str, file: &Path) -> Result<bool> {
    if !glob.contains(std::path::is_separator) {
        let name = fs::file_name(file);
        return Ok(name == glob || globs::pattern(glob)?.matches_with(&name, OPTIONS));
    }
    let written = fs::tidy(Path::new(glob));
    let written = written.strip_prefix(".").unwrap_or(&written);
    let pattern = globs::pattern(&written.to_string_lossy())?;
    let file = if written.is_absolute() {
        file
    } else {
        file.strip_prefix(env.root()).unwrap_or(file)
    };
    Ok(file
        .ancestors()
        .any(|path| path == written || pattern.matches_path_with(path, OPTIONS)))
}

pub(super) fn without_excluded(
    env: &BuildEnv,
    mut files: Vec<PathBuf>,
    globs: &[String],
) -> Result<Vec<PathBuf>> {
    for glob in globs {
        let mut kept = Vec::new();
        for file in files {
            if !selects(env, glob, &file)? {
                kept.push(file);
            }
        }
        files = kept;
    }
    Ok(files)
}
