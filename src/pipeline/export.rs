//! Showing the commands of a build without running them.

use std::path::Path;

use super::environments::Environments;
use super::kernels::Kernels;
use super::unit::Unit;
use crate::Result;
use crate::engine::{Graph, Session, Step, export};
use crate::env::{Overrides, is_never_passed};
use crate::util::{fs, text};

impl Kernels {
    /// The shell commands that a clean build amounts to. None is run; the compilers are only asked what they support.
    pub fn dry_run(&self) -> Result<Vec<String>> {
        self.setup.run(self.any_out_dir(), |session| {
            Ok(export::shell_script(&self.staged_graph(session)?, session))
        })
    }

    /// Writes `compile_commands.json` and `build.ninja` into a directory, in which Ninja then builds. Compiles nothing.
    ///
    /// The commands in `build.ninja` need a POSIX shell.
    pub fn export(&self, dir: impl AsRef<Path>) -> Result<()> {
        self.setup.env()?.run(|env| {
            let dir = env.absolute(dir);
            self.setup.run_in(env, &dir, |session| {
                let graph = self.staged_graph(session)?;
                let commands = export::compile_commands(&graph, &session.roots);
                fs::write(&dir.join("compile_commands.json"), commands)?;
                fs::write(
                    &dir.join("build.ninja"),
                    export::ninja_file(&graph, session)?,
                )
            })
        })
    }

    fn staged_graph(&self, session: &Session<'_>) -> Result<Graph> {
        self.check_names()?;
        let mut graph = Graph::default();
        let environments = Environments::new(session.env, &self.builders);
        let sessions = environments.sessions(session.roots.build_dir(), &self.setup.options)?;
        for (builder, &index) in self.builders.iter().zip(&environments.of_builder) {
            // A prebuilt folder is passed over, since it has no commands.
            let mut unit = Unit::new(&sessions[index], &*builder.0)?;
            unit.plan(None)?;
            for step in &mut unit.steps.graph.steps {
                spell_out_variables(step, &builder.0.request().env);
            }
            graph.extend(unit.steps.graph);
        }
        graph.write_staged()?;
        Ok(graph)
    }
}

/// Puts a builder's own variables in a step's command, since the shell that runs it will not have them.
fn spell_out_variables(step: &mut Step, variables: &Overrides) {
    // From the last, which wins if a name was set twice.
    for (name, value) in variables.iter().rev() {
        let name = name.to_string_lossy();
        // A shell can set no other name.
        if !text::is_identifier(&name) || is_never_passed(&name) || sets_variable(step, &name) {
            continue;
        }
        if value.is_empty() {
            step.remove_env(&[&name]);
        } else {
            step.env(&name, value.to_string_lossy().into_owned());
        }
    }
}

fn sets_variable(step: &Step, name: &str) -> bool {
    let action = &step.action;
    action.env.iter().any(|(own, _)| own == name)
        || action.unkeyed_env.iter().any(|(own, _)| own == name)
}
