//! A program, and what tells it from every other build of that program.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::driver::Reason;
use super::session::Session;
use crate::env::{BuildEnv, Script, Variables};
use crate::util::text::RootNames;
use crate::util::{digest, fs};

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Tool {
    pub program: PathBuf,
    /// The directories of its installation. Paths below them are keyed relative to them.
    pub(super) roots: Vec<PathBuf>,
    /// The environment variables that it reads whatever the step.
    pub variables: Variables,
    /// Whether it is a script that sources other files.
    pub(super) sources_other_files: bool,
    /// Set if its identity leaves something out.
    pub why_uncacheable: Option<Reason>,
    identity: String,
}

impl Tool {
    /// `parts` are the other files that make up the tool, such as its libraries and the programs
    /// that it starts. All are watched.
    pub fn new(
        session: &Session<'_>,
        program: &Path,
        version: &str,
        parts: &[PathBuf],
    ) -> Arc<Self> {
        Self::installed_in(session, program, version, parts, &[])
    }

    /// A tool is its bytes, so it stays the same when `roots` are moved or installed again.
    pub fn installed_in(
        session: &Session<'_>,
        program: &Path,
        version: &str,
        parts: &[PathBuf],
        roots: &[PathBuf],
    ) -> Arc<Self> {
        let mut files = vec![program.to_owned()];
        files.extend(parts.iter().filter(|part| part.exists()).cloned());
        let mut scripts = WrapperScripts::read(session.env, &files);
        files.append(&mut scripts.programs);

        let name = fs::file_name(program);
        let mut description = format!("{name}\n{version}\n{}", scripts.sourced_texts);
        for (file, digest) in files.iter().zip(digests(session, &files)) {
            session.env.watch_list().add_tool(file);
            match Script::read(file) {
                // A script may name its installation, and only in its text can that path be replaced.
                Some(script) => description += &script.text,
                None => description += &digest,
            }
            description.push('\n');
        }
        let mut names = RootNames::default();
        for root in roots {
            names.add("ROOT", root);
        }
        Arc::new(Self {
            program: program.to_owned(),
            roots: roots.to_vec(),
            variables: scripts.variables,
            sources_other_files: !scripts.sourced_files.is_empty(),
            why_uncacheable: scripts.why_uncacheable,
            identity: digest(&names.apply(description.as_bytes())),
        })
    }

    /// A program that only dry runs and exports name, since a builtin does its work.
    #[cfg(any(feature = "amdgpu", test))]
    pub fn unused(program: impl Into<PathBuf>) -> Arc<Self> {
        Arc::new(Self {
            program: program.into(),
            identity: env!("CARGO_PKG_VERSION").to_owned(),
            ..Self::default()
        })
    }

    /// Changes whenever the tool does.
    pub fn identity(&self) -> &str {
        &self.identity
    }
}

/// What the scripts among a tool's files add to it.
#[derive(Default)]
struct WrapperScripts {
    /// The variables that they read, and those that any tool does.
    variables: Variables,
    /// The programs that they start.
    programs: Vec<PathBuf>,
    sourced_files: Vec<PathBuf>,
    sourced_texts: String,
    why_uncacheable: Option<Reason>,
}

impl WrapperScripts {
    fn read(env: &BuildEnv, files: &[PathBuf]) -> Self {
        let mut scripts = Self::default();
        for file in files {
            let script = Script::read(file);
            scripts.variables.extend(env.variables_in(script.as_ref()));
            let Some(script) = script else {
                continue;
            };
            scripts.programs.extend(script.programs());
            if let Some(sourced) = env.sourced_by(file, &script) {
                scripts.sourced_files.extend(sourced);
            } else {
                let reason = format!("{} sources a file that we cannot find", file.display());
                scripts.why_uncacheable = Some(reason);
            }
        }
        for file in &scripts.sourced_files {
            env.watch(file);
            // One that is missing may be optional.
            let script = Script::sourced(file).unwrap_or_default();
            scripts.variables.extend(env.variables_in(Some(&script)));
            scripts.programs.extend(script.programs());
            scripts.sourced_texts += &format!("{}\n", script.text);
        }
        scripts
    }
}

/// The first build on a machine reads every file, so each gets a thread.
fn digests(session: &Session<'_>, files: &[PathBuf]) -> Vec<String> {
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for file in files {
            threads.push(
                std::thread::Builder::new().spawn_scoped(scope, || session.tool_digest(file)),
            );
        }
        let mut digests = Vec::new();
        for (file, thread) in files.iter().zip(threads) {
            let digest = match thread.map(|thread| thread.join()) {
                Ok(Ok(digest)) => digest,
                // The system may refuse to start a thread.
                _ => session.tool_digest(file),
            };
            digests.push(digest.unwrap_or_default());
        }
        digests
    })
}
