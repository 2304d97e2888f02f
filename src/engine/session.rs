//! What all the work of one build shares: its environment, its directories and what it has read.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::cache::Cache;
use super::driver::{Expansion, Reason};
use crate::env::{BuildEnv, Options, Variables, is_wrapper};
use crate::inputs::{FileCache, FileState, Observer, PathRoots};
use crate::util::fs::RealPath;
use crate::util::{digest, lock, process};
use crate::{Error, Result};

/// What a driver said, or will say to the thread that is asking it.
type Answer = Arc<OnceLock<Result<Arc<Expansion>, Reason>>>;

#[derive(Debug)]
pub(crate) struct Session<'a> {
    pub env: &'a BuildEnv,
    pub roots: PathRoots,
    pub options: Options,
    files: FileCache,
    /// Fixed when the first step is keyed, by which time we have read all our own variables.
    for_tools: OnceLock<Variables>,
    /// By the digest of the question.
    pub(super) expansions: Mutex<HashMap<String, Answer>>,
    /// The digests of the programs that drivers run.
    programs: Mutex<HashMap<PathBuf, String>>,
    /// The user's cache, unless it is off.
    pub cache: Option<Cache>,
    /// Keeps tools' answers and timings in the build directory when there is no cache.
    fallback: Cache,
}

impl<'a> Session<'a> {
    pub fn new(env: &'a BuildEnv, build_dir: &Path, options: &Options) -> Result<Self> {
        Ok(Self {
            env,
            roots: PathRoots::new(env, build_dir),
            options: options.with_variables(env)?,
            files: FileCache::default(),
            for_tools: OnceLock::new(),
            expansions: Mutex::default(),
            programs: Mutex::default(),
            cache: Cache::open(env)?,
            fallback: Cache::new(&build_dir.join(".state/cache"), u64::MAX),
        })
    }

    pub fn observer(&self) -> Observer<'_> {
        Observer {
            env: self.env,
            roots: &self.roots,
            files: &self.files,
        }
    }

    /// Shows a text under `KERNELSMITH_VERBOSE`.
    pub fn verbose(&self, text: impl Display) {
        if self.options.verbose {
            self.env.warn(text.to_string());
        }
    }

    /// See [`BuildEnv::variables_for_tools`].
    pub(super) fn variables_for_tools(&self) -> &Variables {
        self.for_tools
            .get_or_init(|| self.env.variables_for_tools())
    }

    /// The digest of one of a tool's files. These are hundreds of megabytes, so each is read once
    /// for as long as its path, size, times and inode stay the same.
    pub(super) fn tool_digest(&self, file: &Path) -> Option<String> {
        let real = file.real_path().ok()?;
        let state = FileState::of(&real).ok()?;
        let compute = || self.files.digest(&real).map_err(Error::io("read", file));
        let key = format!("{real:?} {state:?}");
        let digest = if state.is_settled() {
            self.memoize(&["digest", &key], compute)
        } else {
            compute()
        };
        // A program may be executable and yet not readable. Its path and state then stand for it.
        Some(digest.unwrap_or(key))
    }

    /// The digest of a program that a driver runs, which Cargo then watches.
    pub(super) fn program_digest(&self, program: &Path) -> String {
        let mut programs = lock(&self.programs);
        let known = programs.entry(program.to_owned()).or_insert_with(|| {
            self.env.watch_list().add_tool(program);
            self.tool_digest(program).unwrap_or_default()
        });
        known.clone()
    }

    /// The text that `compute` gives, computed once for each `key` and release of this crate.
    pub fn memoize(
        &self,
        key: &[&str],
        compute: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let key = digest(format!("{} {key:?}", env!("CARGO_PKG_VERSION")).as_bytes());
        if let Some(text) = self.notes().note(&key) {
            return Ok(text);
        }
        let text = compute()?;
        self.notes().set_note(&key, &text);
        Ok(text)
    }

    /// What a program prints on both streams when it succeeds. See [`Self::query_with`].
    pub fn query(&self, program: &Path, args: &[&str]) -> Result<String> {
        self.query_with(program, args, &[], "")
    }

    /// Asks a program that also `reads` some environment variables.
    ///
    /// The answer must depend only on the program's file, the arguments, those and `key`. It is then
    /// memoized, unless the program is a wrapper.
    pub fn query_with(
        &self,
        program: &Path,
        args: &[&str],
        reads: &[&str],
        key: &str,
    ) -> Result<String> {
        let variables = self.env.variables_for(program);
        let ask = || {
            let mut command = self.env.tool_command(program);
            command.envs(variables.clone());
            for name in reads {
                if let Some(value) = self.env.var_os(name) {
                    command.env(name, value);
                }
            }
            process::output_of(command.args(args))
        };
        // What a wrapper runs can change while it does not. So can a file that was only just written.
        let state = FileState::of(program).ok();
        if is_wrapper(program) || !state.as_ref().is_some_and(FileState::is_settled) {
            return ask();
        }
        let real = program.real_path().unwrap_or_default();
        let values: Vec<_> = reads.iter().map(|name| self.env.var_os(name)).collect();
        let identity = format!("{program:?} {real:?} {state:?} {variables:?} {values:?}");
        self.memoize(&[&["query", &identity, key], args].concat(), ask)
    }

    /// Where tools' answers and timings are kept.
    pub(super) fn notes(&self) -> &Cache {
        self.cache.as_ref().unwrap_or(&self.fallback)
    }

    pub(super) fn scratch_root(&self) -> PathBuf {
        self.roots.build_dir().join(".state/scratch")
    }
}
