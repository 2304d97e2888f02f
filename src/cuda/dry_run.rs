//! Asking nvcc what it would do, and which environment variables change that.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use super::variables;
use crate::Result;
use crate::engine::Session;
use crate::env::{BuildEnv, Variables, is_wrapper};
use crate::toolchain::flag_inputs;
use crate::util::process;

#[derive(Clone, Debug)]
pub(super) struct DryRun {
    nvcc: PathBuf,
    release: String,
    /// The host compiler, unless nvcc chooses it. nvcc asks it questions even in a dry run.
    ccbin: Option<PathBuf>,
    /// What nvcc gets beyond the variables that every tool does.
    pub variables: Variables,
}

impl DryRun {
    pub fn new(
        session: &Session<'_>,
        nvcc: PathBuf,
        release: &str,
        ccbin: Option<PathBuf>,
    ) -> Self {
        let mut dry_run = Self {
            nvcc,
            release: release.to_owned(),
            ccbin,
            variables: variables::values(session.env, variables::KNOWN),
        };
        // nvcc fails without a host compiler. So does the first compile, which then says why.
        let others = dry_run.other_names_that_matter(session).unwrap_or_default();
        dry_run
            .variables
            .extend(variables::values(session.env, others.lines()));
        dry_run
    }

    /// nvcc with its host compiler and its variables.
    pub fn command(&self, env: &BuildEnv) -> Command {
        let mut command = env.tool_command(&self.nvcc);
        command.envs(env.variables_for(&self.nvcc));
        // A wrapper script may name these, and must not get the architectures that were taken out of them.
        command.env_remove(variables::PREPEND_FLAGS);
        command.env_remove(variables::APPEND_FLAGS);
        command.envs(&self.variables);
        if let Some(compiler) = &self.ccbin {
            command.envs(env.variables_for(compiler));
            command.arg("-ccbin").arg(compiler);
        }
        command
    }

    /// The settings and the stages that nvcc prints. It reads no source for that.
    pub fn stages(&self, session: &Session<'_>, flags: &[&str]) -> Result<String> {
        let words: Vec<_> = flags.iter().map(|flag| flag.to_string()).collect();
        let question = format!("stages {:?}", flag_inputs::expand(session.env, &words));
        self.memoize(session, &question, || {
            self.run(session.env, flags, &Variables::new())
        })
    }

    fn run(&self, env: &BuildEnv, flags: &[&str], more: &Variables) -> Result<String> {
        let mut command = self.command(env);
        command.envs(more).args(flags);
        process::output_of(command.args(["--dryrun", "-x", "cu", "probe"]))
    }

    /// Only a digest of the question is stored, so it may hold the values of variables.
    fn memoize(
        &self,
        session: &Session<'_>,
        question: &str,
        ask: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        // What a wrapper runs can change while it does not.
        if is_wrapper(&self.nvcc) {
            return ask();
        }
        let profile = self.nvcc.with_file_name("nvcc.profile");
        let profile = std::fs::read_to_string(profile).unwrap_or_default();
        let command = format!("{:?} {:?} {:?}", self.nvcc, self.ccbin, self.variables);
        session.memoize(&["nvcc", &self.release, &profile, &command, question], ask)
    }

    /// The variables that nvcc does not get yet, and without which its stages differ from those that
    /// it runs in the user's whole environment. One name is on each line.
    fn other_names_that_matter(&self, session: &Session<'_>) -> Result<String> {
        let env = session.env;
        let withheld = self.withheld(env);
        // With no phase named, nvcc lists every stage up to the link.
        let stages_with = |more: &Variables| -> Result<String> {
            Ok(without_process_ids(&self.run(env, &[], more)?))
        };
        self.memoize(session, &format!("variables {withheld:?}"), || {
            let wanted = stages_with(&withheld)?;
            let is_enough = |more: &Variables| stages_with(more).is_ok_and(|text| text == wanted);
            if is_enough(&Variables::new()) {
                return Ok(String::new());
            }
            // A wrapper script that prints something new on each run would make every variable seem needed.
            if !is_enough(&withheld) {
                return Ok(String::new());
            }
            let names: Vec<_> = withheld.keys().cloned().collect();
            let mut needed = withheld.clone();
            drop_needless(&mut needed, &names, &is_enough);
            Ok(needed.into_keys().collect::<Vec<_>>().join("\n"))
        })
    }

    /// The user's variables that [`Self::command`] keeps from nvcc, and that might matter to it.
    fn withheld(&self, env: &BuildEnv) -> Variables {
        let ours = self.command(env);
        let passed: BTreeSet<_> = ours.get_envs().map(|(name, _)| name).collect();
        let mut withheld = Variables::new();
        for (name, value) in env.command(&self.nvcc).get_envs() {
            if passed.contains(name) {
                continue;
            }
            let Some(name) = name.to_str() else {
                continue;
            };
            // A known one is missing only where it held nothing but architectures.
            if variables::KNOWN.contains(&name) || !variables::may_be_for_nvcc(name) {
                continue;
            }
            let value = value.unwrap_or_default();
            if !value.is_empty() {
                withheld.insert(name.to_owned(), value.to_string_lossy().into_owned());
            }
        }
        withheld
    }
}

/// Removes from `kept` those of `names` without which it is still enough. Leaving out, as opposed to
/// trying one at a time, also finds two variables that act only together.
fn drop_needless(kept: &mut Variables, names: &[String], is_enough: &dyn Fn(&Variables) -> bool) {
    let mut fewer = kept.clone();
    fewer.retain(|name, _| !names.contains(name));
    if is_enough(&fewer) {
        *kept = fewer;
    } else if names.len() > 1 {
        let (first, second) = names.split_at(names.len() / 2);
        drop_needless(kept, first, is_enough);
        drop_needless(kept, second, is_enough);
    }
}

/// nvcc names its temporary files `tmpxft_PID_…`.
fn without_process_ids(stages: &str) -> String {
    let mut pieces = stages.split("tmpxft_");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        text += piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
    }
    text
}
