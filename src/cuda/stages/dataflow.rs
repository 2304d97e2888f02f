//! What each of nvcc's stages reads and writes, which gives their order and their cache keys.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::driver::seen_by_stage;
use super::inspector::OutputInspector;
use crate::engine::Reason;
use crate::engine::stage::{Reuse, Stage, Stages};
use crate::util::fs;

/// Orders the stages, and has the costly ones cached. It fails if one of them is unknown.
///
/// `texts` are the files that the preprocessor writes.
pub(super) fn connect(
    stages: &mut Stages,
    texts: &[PathBuf],
    scratch: &Path,
    host_compiler: &Path,
) -> Result<(), Reason> {
    let count = stages.compile.len();
    let last = stages.compile.last();
    let mut files = ScratchFiles {
        dir: &scratch.to_string_lossy(),
        texts,
        has_host_code: last.is_some_and(|last| last.program == host_compiler),
        writers: HashMap::new(),
    };
    let has_lto = stages.compile.iter().any(uses_lto);
    let mut step_inspector = OutputInspector::default();
    for (index, stage) in stages.compile.iter_mut().enumerate() {
        let (mut reuse, mut inspector) = files.connect_stage(stage, index);
        if reuse.texts.is_empty() && reuse.files.is_empty() {
            return Err(format!(
                "{} reads nothing that an earlier stage wrote",
                stage.name
            ));
        }
        // What is kept for link-time optimisation is in no PTX, so the PTX cannot stand for the outputs.
        if has_lto {
            inspector.ptx.clear();
        }
        step_inspector.ptx.extend_from_slice(&inspector.ptx);
        reuse.inspector = Some(Arc::new(inspector));

        let is_host_compile = stage.program == host_compiler && index + 1 == count;
        match fs::file_name(&stage.program).as_str() {
            "cicc" | "ptxas" => stage.reuse = Some(reuse),
            // These are too quick to be worth caching.
            "cudafe++" | "fatbinary" => {}
            // Its source includes what the other stages wrote, which its command does not show.
            _ if is_host_compile => stage.needs = (0..index).collect(),
            other => return Err(format!("nvcc runs {other}, which we do not know")),
        }
    }
    stages.inspector = Some(Arc::new(step_inspector));
    Ok(())
}

/// Link-time optimisation, for the device or for the host.
fn uses_lto(stage: &Stage) -> bool {
    let mut args = stage.args.iter();
    args.any(|arg| arg == "-olto" || arg.starts_with("-flto"))
}

/// The files in the scratch directory. Each is written by the first stage that names it.
struct ScratchFiles<'a> {
    dir: &'a str,
    texts: &'a [PathBuf],
    has_host_code: bool,
    /// The index of the stage that writes each file.
    writers: HashMap<PathBuf, usize>,
}

impl ScratchFiles<'_> {
    /// Sorts the files that a stage names into inputs and outputs, and has it wait for its inputs.
    fn connect_stage(&mut self, stage: &mut Stage, index: usize) -> (Reuse, OutputInspector) {
        let mut reuse = Reuse {
            key: vec![stage.name.clone()],
            sees: seen_by_stage(&stage.args),
            ..Reuse::default()
        };
        let mut inspector = OutputInspector::default();
        for arg in without_real_source_path(&stage.args) {
            let Some(path_start) = arg.find(self.dir) else {
                reuse.key.push(arg.clone());
                continue;
            };
            let (option, file) = arg.split_at(path_start);
            let file = PathBuf::from(file);
            let extension = file.extension().unwrap_or_default().to_string_lossy();
            // The rest of the name changes with the number of architectures, so the key leaves it out.
            reuse.key.push(format!("{option}*.{extension}"));

            if self.texts.contains(&file) {
                reuse.texts.push(file);
            } else if let Some(&writer) = self.writers.get(&file) {
                stage.needs.push(writer);
                // It holds the source's ID, which matters only to code that has it in a name.
                if extension == "module_id" {
                    reuse.stable_path_files.push(file);
                } else {
                    reuse.files.push(file);
                }
            } else {
                self.writers.insert(file.clone(), index);
                self.add_output(&mut reuse, &mut inspector, file);
            }
        }
        (reuse, inspector)
    }

    /// Has the file cached with the stage's other outputs, if anything needs it.
    fn add_output(&self, reuse: &mut Reuse, inspector: &mut OutputInspector, file: PathBuf) {
        let name = fs::file_name(&file);
        // With more than one text there is another stage that may put the ID in its names.
        if name.ends_with(".module_id") && self.texts.len() > 1 {
            inspector.has_id_file = true;
        }
        if name.ends_with(".ptx") {
            inspector.ptx.push(file.clone());
        }
        // No stage reads these large files.
        if name.ends_with(".gpu") || name.ends_with(".cudafe1.c") {
            return;
        }
        // Only host code needs the stub, which names the scratch directory.
        if name.ends_with(".stub.c") && !self.has_host_code {
            reuse.key.push("without the stub".into());
            return;
        }
        reuse.outputs.push(file);
    }
}

/// nvcc passes `--orig_src_path_name PATH`. The stable path that we pass with `=` overrules it, and
/// the real one would then only tie the key to this checkout.
fn without_real_source_path(args: &[String]) -> Vec<&String> {
    let has_stable_path = args
        .iter()
        .any(|arg| arg.starts_with("--orig_src_path_name="));
    let mut kept = Vec::new();
    let mut args = args.iter();
    while let Some(arg) = args.next() {
        if has_stable_path && arg == "--orig_src_path_name" {
            args.next();
        } else {
            kept.push(arg);
        }
    }
    kept
}
