//! The steps of a build, and which of them needs which.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::step::Step;
use crate::util::fs;
use crate::{Error, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    /// A step comes after those that it needs, so there is no cycle.
    pub steps: Vec<Step>,
    /// Generated files, which are written before any step runs. A step that reads one lists it as an input.
    pub staged: Vec<(PathBuf, Vec<u8>)>,
    /// Installed libraries of headers. Like a toolkit, they are not needed beside a prebuilt folder.
    pub header_libraries: Vec<PathBuf>,
    /// Steps that a later graph will probably have. They may run with these, on cores that would be idle.
    pub ahead: Vec<Step>,
}

impl Graph {
    pub fn extend(&mut self, other: Graph) {
        self.steps.extend(other.steps);
        self.staged.extend(other.staged);
    }

    pub fn write_staged(&self) -> Result<()> {
        for (path, bytes) in &self.staged {
            fs::write(path, bytes)?;
        }
        Ok(())
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Path> {
        let outputs = self.steps.iter().flat_map(|step| &step.outputs);
        outputs.map(|output| output.path.as_path())
    }

    /// For each step, the indices of the steps that read one of its outputs.
    pub(super) fn dependants(&self) -> Result<Vec<Vec<usize>>> {
        let producers = self.producers()?;
        let mut dependants = vec![Vec::new(); self.steps.len()];
        for (index, step) in self.steps.iter().enumerate() {
            for input in &step.inputs.files {
                let Some(&producer) = producers.get(input.as_os_str()) else {
                    continue;
                };
                if producer >= index {
                    let label = &step.label;
                    let headline = format!("could not {label}: {} is made later", input.display());
                    return Err(Error::input(headline));
                }
                dependants[producer].push(index);
            }
        }
        Ok(dependants)
    }

    /// For each output, the index of the one step that writes it.
    fn producers(&self) -> Result<HashMap<&OsStr, usize>> {
        let mut producers = HashMap::new();
        for (index, step) in self.steps.iter().enumerate() {
            for output in &step.outputs {
                if let Some(earlier) = producers.insert(output.path.as_os_str(), index) {
                    let path = output.path.display();
                    let first = &self.steps[earlier].label;
                    let second = &step.label;
                    let headline = format!("two steps would write {path}: {first}, and {second}");
                    return Err(Error::input(headline));
                }
            }
        }
        Ok(producers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::tool::Tool;

    /// Each step as `INPUTS > OUTPUT`.
    fn dependants(steps: &[&str]) -> Result<Vec<Vec<usize>>> {
        let mut graph = Graph::default();
        for text in steps {
            let (inputs, output) = text.split_once(" > ").unwrap();
            let mut step = Step::new(*text, &Tool::unused("cc"));
            step.inputs.files = inputs.split(' ').map(PathBuf::from).collect();
            step.output(output.as_ref());
            graph.steps.push(step);
        }
        graph.dependants()
    }

    #[test]
    fn a_step_needs_the_makers_of_its_inputs() {
        let found = dependants(&["a.c > a.o", "b.c > b.o", "a.o b.o > lib"]).unwrap();
        assert_eq!(found, [vec![2], vec![2], vec![]]);
    }

    #[test]
    fn a_shared_output_and_an_input_that_is_made_later_are_errors() {
        let error = dependants(&["a.c > a.o", "b.c > a.o"]).unwrap_err();
        assert!(error.headline().starts_with("two steps would write a.o"));
        let error = dependants(&["a.o > lib", "a.c > a.o"]).unwrap_err();
        assert!(error.headline().ends_with("a.o is made later"));
    }
}
