//! What each of nvcc's stages reads and writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::command::is_for_lto;
use super::driver::seen_by_stage;
use super::outputs::Outputs;
use crate::engine::{Reason, Reuse, Stage, Stages};
use crate::util::fs;

/// Orders the stages, and has the costly ones cached. It fails if one of them is unknown.
pub(super) fn connect(
    stages: &mut Stages,
    texts: &[PathBuf],
    scratch: &Path,
    host_compiler: &Path,
) -> Result<(), Reason> {
    let count = stages.compile.len();
    let last = stages.compile.last();
    let mut files = Files {
        scratch: &scratch.to_string_lossy(),
        texts,
        has_host_code: last.is_some_and(|last| last.program == host_compiler),
        makers: HashMap::new(),
    };
    // What is kept for link-time optimisation, for the device or the host, is in no PTX.
    let mut args = stages.compile.iter().flat_map(|stage| &stage.args);
    let has_lto = args.any(|arg| is_for_lto(arg));
    let mut whole = Outputs::default();
    for (index, stage) in stages.compile.iter_mut().enumerate() {
        let (mut reuse, mut outputs) = files.of_stage(stage, index);
        if reuse.texts.is_empty() && reuse.files.is_empty() {
            return Err(format!(
                "{} reads nothing that an earlier stage wrote",
                stage.name
            ));
        }
        if has_lto {
            outputs.ptx.clear();
        }
        whole.ptx.extend_from_slice(&outputs.ptx);
        reuse.inspector = Some(Arc::new(outputs));
        match fs::file_name(&stage.program).as_str() {
            "cicc" | "ptxas" => stage.reuse = Some(reuse),
            // These are quick.
            "cudafe++" | "fatbinary" => {}
            // Its source includes what the other stages wrote.
            _ if stage.program == host_compiler && index + 1 == count => {
                stage.needs = (0..index).collect()
            }
            other => return Err(format!("nvcc runs {other}, which we do not know")),
        }
    }
    stages.inspector = Some(Arc::new(whole));
    Ok(())
}

/// The files in the scratch directory. Each is written by the first stage that names it.
struct Files<'a> {
    scratch: &'a str,
    texts: &'a [PathBuf],
    has_host_code: bool,
    makers: HashMap<PathBuf, usize>,
}

impl Files<'_> {
    /// Sorts the files that a stage names into inputs and outputs, and has it wait for its inputs.
    fn of_stage(&mut self, stage: &mut Stage, index: usize) -> (Reuse, Outputs) {
        let mut reuse = Reuse {
            key: vec![stage.name.clone()],
            sees: seen_by_stage(&stage.args),
            ..Reuse::default()
        };
        let mut outputs = Outputs::default();
        let is_stable_path = |arg: &String| arg.starts_with("--orig_src_path_name=");
        let has_stable_path = stage.args.iter().any(is_stable_path);
        let mut args = stage.args.iter();
        while let Some(arg) = args.next() {
            // The source's real path, which a stable one further on overrules.
            if arg == "--orig_src_path_name" && has_stable_path {
                args.next();
                continue;
            }
            let Some(start) = arg.find(self.scratch) else {
                reuse.key.push(arg.clone());
                continue;
            };
            let file = PathBuf::from(&arg[start..]);
            let extension = file.extension().unwrap_or_default().to_string_lossy();
            // The rest of the name changes with the number of architectures.
            reuse.key.push(format!("{}*.{extension}", &arg[..start]));
            if self.texts.contains(&file) {
                reuse.texts.push(file);
            } else if let Some(&maker) = self.makers.get(&file) {
                stage.needs.push(maker);
                // It holds the file's ID, which only some names use.
                if extension == "module_id" {
                    reuse.id_files.push(file)
                } else {
                    reuse.files.push(file)
                }
            } else {
                self.makers.insert(file.clone(), index);
                self.add_output(&mut reuse, &mut outputs, file);
            }
        }
        (reuse, outputs)
    }

    fn add_output(&self, reuse: &mut Reuse, outputs: &mut Outputs, file: PathBuf) {
        let name = fs::file_name(&file);
        // Another `cicc` may put the ID in its names.
        outputs.has_id_file |= name.ends_with(".module_id") && self.texts.len() > 1;
        if name.ends_with(".ptx") {
            outputs.ptx.push(file.clone());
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
