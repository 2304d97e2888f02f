//! Asking git about the sources.

use std::path::{Path, PathBuf};

use crate::env::BuildEnv;
use crate::inputs::{InputSet, Observation, Observer};
use crate::util::{fs, process};

/// What git prints. `None` if it is not installed, or fails.
pub(super) fn ask(env: &BuildEnv, dir: &Path, args: &[&str]) -> Option<String> {
    let mut command = env.command(env.program_on_path("git")?);
    // In a git hook, these name the repository that is being committed to.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_TRACE"] {
        command.env_remove(name);
    }
    let text = process::output_of(command.current_dir(dir).args(args)).ok()?;
    Some(text.trim_end().to_owned())
}

/// Where the repository of `dir` keeps a file such as `HEAD`.
fn path_of(env: &BuildEnv, dir: &Path, name: &str) -> Option<PathBuf> {
    Some(dir.join(ask(env, dir, &["rev-parse", "--git-path", name])?))
}

/// The files that say which commit is checked out. `None` outside a repository.
pub(super) fn head_files(env: &BuildEnv, dir: &Path) -> Option<Vec<PathBuf>> {
    let branch = ask(env, dir, &["symbolic-ref", "-q", "HEAD"]);
    let mut files = Vec::new();
    for name in ["HEAD", "packed-refs", "reftable"]
        .into_iter()
        .chain(branch.as_deref())
    {
        let file = path_of(env, dir, name)?;
        // A packed branch gets a file of its own with the next commit, and watching the missing file shows that.
        if file.exists() || name.starts_with("refs/") {
            files.push(file);
        }
    }
    Some(files)
}

/// The commit and the tags, which Cargo is told to watch.
pub(super) fn observe_revision(observer: Observer<'_>, dir: &Path) -> InputSet {
    let env = observer.env;
    let mut paths = head_files(env, dir).unwrap_or_default();
    paths.extend(path_of(env, dir, "refs/tags").filter(|tags| tags.is_dir()));
    let mut inputs = InputSet::default();
    let mut files = Vec::new();
    for path in paths {
        env.watch(&path);
        if path.is_dir() {
            inputs.push(Observation::listing(&path));
            files.extend(fs::files_below(&path));
        } else {
            files.push(path);
        }
    }
    inputs.extend(InputSet::of_files(
        observer,
        files.iter().map(PathBuf::as_path),
    ));
    inputs
}
