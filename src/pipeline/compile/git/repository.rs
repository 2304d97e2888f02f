//! A bare git repository of our own, and reading files from it.
//!
//! Nothing is checked out by git, so no hook, filter or setting for line ends can change a file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::archive::take_line;
use crate::env::{BuildEnv, Search};
use crate::pipeline::git_headers::{GitHeaders, is_plain_path};
use crate::util::{fs, process, text};
use crate::{Error, ErrorKind, Result};

/// How many links to directories are followed within each other. A link to a directory above has no end.
const MAX_LINK_DEPTH: usize = 3;

pub(super) struct Repository<'a> {
    env: &'a BuildEnv,
    program: PathBuf,
    dir: PathBuf,
    /// The variables, such as `GIT_DIR`, by which a hook that runs Cargo would lead git to another repository.
    withheld: Vec<String>,
}

/// What a path in a commit stands for, once links are followed.
enum Object {
    File(Vec<u8>),
    /// With the hash of its tree.
    Dir(String),
    /// Also a submodule, and a link that leads nowhere or out of the repository.
    Missing,
}

impl<'a> Repository<'a> {
    /// An empty repository for hashes of the same kind as `commit`.
    pub fn create(env: &'a BuildEnv, dir: &Path, commit: &str) -> Result<Self> {
        let Some(program) = env.program_on_path("git") else {
            let mut search = Search::default();
            search.looked("PATH");
            return Err(search.not_found("git, which git_headers() needs", "install git"));
        };
        let mut question = env.command(&program);
        let names = process::output_of(question.args(["rev-parse", "--local-env-vars"]))?;
        let mut withheld: Vec<_> = names.lines().map(String::from).collect();
        // The user's settings may hold credentials.
        withheld.retain(|name| !name.starts_with("GIT_CONFIG_"));

        let repository = Self {
            env,
            program,
            dir: dir.to_owned(),
            withheld,
        };
        let mut init = repository.git();
        init.args(["init", "--quiet", "--bare", "--template="]);
        // An older git has no such option, but ignores the variable.
        let hash = if commit.len() == 64 { "sha256" } else { "sha1" };
        process::output_of(init.env("GIT_DEFAULT_HASH", hash))?;
        Ok(repository)
    }

    /// git with the user's own settings, for proxies and credentials.
    pub fn git(&self) -> Command {
        let mut git = self.env.command(&self.program);
        for name in &self.withheld {
            git.env_remove(name);
        }
        git.env("GIT_DIR", &self.dir);
        // Cargo would hide the question, and the build would hang.
        git.env("GIT_TERMINAL_PROMPT", "0");
        git.args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
        git
    }

    pub fn has(&self, commit: &str) -> bool {
        let tree = format!("{commit}^{{tree}}");
        process::output_of(self.git().args(["cat-file", "-e", &tree])).is_ok()
    }

    /// The files below the directories, by their paths. A link becomes a copy, which works on every system.
    pub fn files(&self, headers: &GitHeaders) -> Result<BTreeMap<String, Vec<u8>>> {
        let commit = &headers.commit;
        let mut files = BTreeMap::new();
        let mut paths = headers.dirs.clone();
        // The first round lists the directories, and the second reads what is in them.
        for _ in 0..MAX_LINK_DEPTH + 2 {
            let objects = self.read(commit, &paths)?;
            let mut below = Vec::new();
            for (path, object) in paths.into_iter().zip(objects) {
                match object {
                    Object::File(contents) => _ = files.insert(path, contents),
                    Object::Dir(tree) => below.extend(self.list(&tree, &path)?),
                    Object::Missing => {}
                }
            }
            paths = below;
            if paths.is_empty() {
                break;
            }
        }
        for dir in &headers.dirs {
            let start = format!("{dir}/");
            if !dir.is_empty() && !files.keys().any(|path| path.starts_with(&start)) {
                let headline =
                    format!("git_headers(): the commit {commit} has no directory `{dir}`");
                return Err(Error::input(headline).help(
                    "name it from the repository's top. A submodule needs a call of its own",
                ));
            }
        }
        Ok(files)
    }

    /// The paths of all in a tree, at any depth, if the tree lies at `dir`.
    fn list(&self, tree: &str, dir: &str) -> Result<Vec<String>> {
        let names = bytes_of(
            self.git()
                .args(["ls-tree", "-r", "-z", "--name-only", tree]),
        )?;
        let mut paths = Vec::new();
        for name in names.split(|byte| *byte == 0) {
            if let Ok(name) = str::from_utf8(name)
                && is_plain_path(name)
            {
                let path = format!("{dir}/{name}");
                paths.push(path.trim_start_matches('/').to_owned());
            }
        }
        Ok(paths)
    }

    /// One object for each path.
    fn read(&self, commit: &str, paths: &[String]) -> Result<Vec<Object>> {
        let mut questions = String::new();
        for path in paths {
            // Following links, git does not take an empty path for the top.
            if path.is_empty() {
                questions += &format!("{commit}^{{tree}}\n");
            } else {
                questions += &format!("{commit}:{path}\n");
            }
        }
        let file = self.dir.join("questions");
        fs::write(&file, questions)?;
        let mut git = self.git();
        git.args(["cat-file", "--batch", "--follow-symlinks"]);
        git.stdin(std::fs::File::open(&file).map_err(Error::io("read", &file))?);
        let answers = bytes_of(&mut git)?;

        let mut rest = answers.as_slice();
        let mut objects = Vec::new();
        for path in paths {
            let Some(object) = take_object(&mut rest) else {
                let headline = format!("could not read git's answer about `{path}`");
                return Err(Error::new(ErrorKind::ToolFailed, headline));
            };
            objects.push(object);
        }
        Ok(objects)
    }
}

/// An answer is the line `QUESTION missing`, or else a line that ends with a size, that many bytes, and a line end.
fn take_object(answers: &mut &[u8]) -> Option<Object> {
    let line = take_line(answers)?;
    let words: Vec<_> = line.split(' ').collect();
    let Ok(size) = words.last()?.parse::<usize>() else {
        return Some(Object::Missing);
    };
    let contents = answers.split_off(..size)?;
    take_line(answers)?;
    Some(match words[..] {
        [_, "blob", _] => Object::File(contents.to_vec()),
        [hash, "tree", _] => Object::Dir(hash.to_owned()),
        _ => Object::Missing,
    })
}

/// The exact bytes that git prints.
fn bytes_of(git: &mut Command) -> Result<Vec<u8>> {
    let program = PathBuf::from(git.get_program());
    let output = git.output().map_err(Error::io("run", &program))?;
    if !output.status.success() {
        let error = Error::new(ErrorKind::ToolFailed, "git could not read what it fetched");
        return Err(error.with_run(&text::decode(&output.stderr), &process::shell_line(git)));
    }
    Ok(output.stdout)
}
