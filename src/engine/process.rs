//! The directory and the environment in which a step's programs run.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use super::arg::Arg;
use super::compiler_wrapper::{COMPILER_WRAPPER_OFF, COMPILER_WRAPPER_SAFETY};
use super::driver::Reason;
use super::render::Renderer;
use super::session::Session;
use super::step::Step;
use crate::env::resolves_to_compiler_wrapper;
use crate::util::{fs, os, process};

/// The environment variables that are part of a step's key. The step's own override the user's.
pub(super) fn keyed_variables(session: &Session<'_>, step: &Step) -> BTreeMap<String, Arg> {
    let mut variables = BTreeMap::new();
    let for_tools = session.variables_for_tools();
    for (name, value) in for_tools.iter().chain(&step.action.tool.variables) {
        variables.insert(name.clone(), value.into());
    }
    for (name, _) in &step.action.unkeyed_env {
        variables.remove(name);
    }
    for (name, value) in &step.action.env {
        match value {
            Some(value) => variables.insert(name.clone(), value.clone()),
            None => variables.remove(name),
        };
    }
    variables
}

/// A command with the step's directory and environment, and no arguments yet.
pub(super) fn command(session: &Session<'_>, renderer: Renderer<'_>, program: &Path) -> Command {
    let action = &renderer.step.action;
    let mut command = if action.inherits_env {
        session.env.command(program)
    } else {
        session.env.tool_command(program)
    };
    // Those that have a value come back with the keyed variables.
    for (name, _) in &action.env {
        command.env_remove(name);
    }
    command
        .current_dir(renderer.working_dir())
        .envs(COMPILER_WRAPPER_SAFETY);
    for (name, value) in &action.unkeyed_env {
        command.env(name, renderer.arg(value));
    }
    for (name, value) in keyed_variables(session, renderer.step) {
        command.env(name, renderer.arg(&value));
    }
    if resolves_to_compiler_wrapper(program) {
        keep_users_temp_dir(session, &mut command);
    }
    os::end_with_us(&mut command);
    command
}

/// A compiler wrapper may start a server, which keeps its environment after the scratch directory is gone.
pub(super) fn keep_users_temp_dir(session: &Session<'_>, command: &mut Command) {
    match session.env.untracked("TMPDIR") {
        Some(dir) => command.env("TMPDIR", dir),
        None => command.env_remove("TMPDIR"),
    };
}

/// A command whose output we read, so that it must not be translated or come from a compiler wrapper's cache.
pub(super) fn query_command(
    session: &Session<'_>,
    renderer: Renderer<'_>,
    program: &Path,
) -> Command {
    let mut command = command(session, renderer, program);
    command.env("LANGUAGE", "C").envs(COMPILER_WRAPPER_OFF);
    command
}

/// What a program prints, if it succeeds.
pub(super) fn ask(
    session: &Session<'_>,
    renderer: Renderer<'_>,
    program: &Path,
    args: &[String],
) -> Result<String, Reason> {
    let mut command = query_command(session, renderer, program);
    let finished = process::run(command.args(args)).map_err(|error| error.to_string())?;
    if !finished.status.success() {
        let last_line = finished.output.lines().last().unwrap_or_default();
        let name = fs::file_name(program);
        return Err(format!("{name} did not say what it would run: {last_line}"));
    }
    Ok(finished.output)
}
