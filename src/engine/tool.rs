//! A program, and what tells it from every other build of that program.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::driver::Reason;
use super::session::Session;
use crate::env::{Script, Variables};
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
    /// Why its identity leaves something out, if it does.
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
        let mut variables = Variables::new();
        let mut started = Vec::new();
        let mut sourced = Vec::new();
        let mut why_uncacheable = None;
        for file in &files {
            variables.extend(session.env.variables_for(file));
            let Some(script) = Script::read(file) else {
                continue;
            };
            started.extend(script.programs());
            match session.env.sourced_by(file, &script) {
                Some(found) => sourced.extend(found),
                None => {
                    why_uncacheable = Some(format!(
                        "{} sources a file that we cannot find",
                        file.display()
                    ))
                }
            }
        }
        let mut sourced_texts = String::new();
        for file in &sourced {
            session.env.watch(file);
            // One that is missing may be optional.
            let script = Script::sourced(file).unwrap_or_default();
            variables.extend(session.env.variables_in(Some(&script)));
            started.extend(script.programs());
            sourced_texts += &format!("{}\n", script.text);
        }
        files.extend(started);

        let mut description = format!("{}\n{version}\n{sourced_texts}", fs::file_name(program));
        for (file, digest) in files.iter().zip(digests(session, &files)) {
            session.env.watch_list().add_tool(file);
            description += &Script::read(file).map_or(digest, |script| script.text);
            description.push('\n');
        }
        let mut names = RootNames::default();
        for root in roots {
            names.add("ROOT", root);
        }
        Arc::new(Self {
            program: program.to_owned(),
            roots: roots.to_vec(),
            variables,
            sources_other_files: !sourced.is_empty(),
            why_uncacheable,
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
            let digest = thread.ok().and_then(|thread| thread.join().ok());
            digests.push(
                digest
                    .unwrap_or_else(|| session.tool_digest(file))
                    .unwrap_or_default(),
            );
        }
        digests
    })
}
