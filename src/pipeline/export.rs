//! Showing the commands of a build without running them.

use std::path::Path;

use super::kernels::Kernels;
use super::unit::Unit;
use crate::Result;
use crate::engine::{Graph, Session, export};
use crate::util::fs;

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
        for builder in &self.builders {
            // A prebuilt folder is passed over, since it has no commands.
            let mut unit = Unit::new(session, &*builder.0)?;
            unit.plan(None)?;
            graph.extend(unit.steps.graph);
        }
        graph.write_staged()?;
        Ok(graph)
    }
}
