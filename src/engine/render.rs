//! A step's arguments as text: for a run, or for a command that works without us.

use std::path::{Path, PathBuf};

use super::arg::{Arg, ArgPart};
use super::step::Step;
use crate::env::BuildEnv;
use crate::inputs::PathRoots;
use crate::util::{fs, text};

#[derive(Clone, Copy)]
pub(super) struct Renderer<'a> {
    pub step: &'a Step,
    pub roots: &'a PathRoots,
    /// Where the tool writes. With `None` it writes straight to its outputs, as a pasted or
    /// exported command does.
    pub scratch: Option<&'a Path>,
}

impl<'a> Renderer<'a> {
    /// For a command that writes straight to the step's outputs.
    pub fn in_place(step: &'a Step, roots: &'a PathRoots) -> Self {
        Self {
            step,
            roots,
            scratch: None,
        }
    }

    pub fn arg(&self, arg: &Arg) -> String {
        let in_package = !self.step.action.runs_in_scratch;
        let mut text = String::new();
        for part in &arg.0 {
            text += &match part {
                ArgPart::Text(text) => text.clone(),
                ArgPart::Path(path) if in_package => self.roots.for_tool(path),
                ArgPart::Path(path) | ArgPart::Absolute(path) => path.display().to_string(),
                ArgPart::Scratch(name) => fs::tidy(&self.scratch_file(name)).display().to_string(),
                ArgPart::Depfile(index) => self.depfile(*index).display().to_string(),
            };
        }
        text
    }

    /// The program and its arguments.
    pub fn command(&self) -> Vec<String> {
        let action = &self.step.action;
        let mut words = vec![action.tool.program.display().to_string()];
        words.extend(action.args.iter().map(|arg| self.arg(arg)));
        words
    }

    /// The environment variables to set, or with `None` to remove.
    pub fn env(&self) -> Vec<(&'a str, Option<String>)> {
        let mut vars = Vec::new();
        for (name, value) in &self.step.action.unkeyed_env {
            vars.push((name.as_str(), Some(self.arg(value))));
        }
        for (name, value) in &self.step.action.env {
            vars.push((name.as_str(), value.as_ref().map(|value| self.arg(value))));
        }
        vars
    }

    pub fn working_dir(&self) -> PathBuf {
        if self.step.action.runs_in_scratch {
            return self.scratch_file("");
        }
        self.roots.package().to_owned()
    }

    /// The depfile of the step's scanner of this index.
    pub fn depfile(&self, index: usize) -> PathBuf {
        // In place, several steps share a directory, so the name starts with that of an output.
        let output = match self.step.outputs.first() {
            Some(output) => fs::file_name(&output.path),
            None => String::new(),
        };
        self.scratch_file(&format!("{output}.{index}.d"))
    }

    /// One line for a POSIX shell, with the directory and the environment variables.
    pub fn shell_line(&self, env: &BuildEnv) -> String {
        let mut removals = String::new();
        let mut assignments = String::new();
        for (name, value) in self.env() {
            match value {
                Some(value) => assignments += &format!("{name}={} ", text::quote(value)),
                None if env.passes_on(name) => removals += &format!("-u {name} "),
                None => {}
            }
        }
        if !removals.is_empty() {
            removals.insert_str(0, "env ");
        }
        let dir = text::quote(self.working_dir());
        let command = text::command_line(self.command());
        format!("cd {dir} && {removals}{assignments}{command}")
    }

    fn scratch_file(&self, name: &str) -> PathBuf {
        match self.scratch {
            Some(scratch) => scratch.join(name),
            None => self.file_in_place(name),
        }
    }

    /// Where a file of the scratch directory lies for a command that has none.
    fn file_in_place(&self, name: &str) -> PathBuf {
        let outputs: Vec<_> = self
            .step
            .outputs
            .iter()
            .map(|output| &output.path)
            .collect();
        if let Some(output) = outputs.iter().find(|path| fs::file_name(path) == name) {
            return output.to_path_buf();
        }
        // The tool leaves an output that no argument names in the scratch directory, so the
        // directory of that output must play this part.
        let unnamed = outputs.iter().find(|path| !self.is_named_by_an_arg(path));
        let dir = unnamed.or(outputs.first()).and_then(|path| path.parent());
        dir.unwrap_or(self.roots.build_dir()).join(name)
    }

    fn is_named_by_an_arg(&self, output: &Path) -> bool {
        let part = ArgPart::Scratch(fs::file_name(output));
        let args = &self.step.action.args;
        args.iter().any(|arg| arg.0.contains(&part))
    }
}
