//! What each of nvcc's stages reads and writes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::command::{is_for_lto, value_of};
use crate::cuda::scanners::path_hash;
use crate::engine::{Reuse, Stage, Stages};
use crate::util::fs;

/// Orders the stages, and has the costly ones cached. `None` if one of them is unknown.
pub(super) fn connect(stages: &mut Stages, scratch: &str, host_compiler: &Path) -> Option<()> {
    let count = stages.compile.len();
    let mut files = Files {
        scratch,
        texts: &stages.texts,
        has_host_code: stages.compile.last()?.program == host_compiler,
        makers: HashMap::new(),
    };
    for (index, stage) in stages.compile.iter_mut().enumerate() {
        let mut reuse = files.of_stage(stage, index)?;
        if reuse.texts.is_empty() && reuse.files.is_empty() {
            return None;
        }
        reuse.place_id = replaceable_hash(stage, &reuse);
        match fs::file_name(&stage.program).as_str() {
            "cicc" | "ptxas" => stage.reuse = Some(reuse),
            // These are quick.
            "cudafe++" | "fatbinary" => {}
            // Its source includes what the other stages wrote.
            _ if stage.program == host_compiler && index + 1 == count => {
                stage.needs = (0..index).collect()
            }
            _ => return None,
        }
    }
    Some(())
}

/// The hash of the source's path can be replaced in PTX, but not in LTO's binary files. A stage that
/// is handed its module ID is left alone too, since the rest of that ID comes from the host code.
fn replaceable_hash(stage: &Stage, reuse: &Reuse) -> Option<String> {
    let writes_only_text =
        !reuse.listings.is_empty() && !stage.args.iter().any(|arg| is_for_lto(arg));
    if !writes_only_text || !reuse.place_files.is_empty() {
        return None;
    }
    value_of(stage, "--orig_src_path_name").map(path_hash)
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
    fn of_stage(&mut self, stage: &mut Stage, index: usize) -> Option<Reuse> {
        let mut reuse = Reuse {
            key: vec![stage.name.clone()],
            ..Reuse::default()
        };
        for arg in &stage.args {
            let Some(start) = arg.find(self.scratch) else {
                reuse.key.push(arg.clone());
                continue;
            };
            let file = PathBuf::from(&arg[start..]);
            let extension = file.extension().unwrap_or_default().to_str()?;
            // The rest of the name changes with the number of architectures.
            reuse.key.push(format!("{}*.{extension}", &arg[..start]));
            if self.texts.contains(&file) {
                reuse.texts.push(file);
            } else if let Some(&maker) = self.makers.get(&file) {
                stage.needs.push(maker);
                // It holds a hash of the source's path, and is used only in names with a marker.
                if extension == "module_id" {
                    reuse.place_files.push(file)
                } else {
                    reuse.files.push(file)
                }
            } else {
                self.makers.insert(file.clone(), index);
                self.add_output(&mut reuse, file);
            }
        }
        Some(reuse)
    }

    fn add_output(&self, reuse: &mut Reuse, file: PathBuf) {
        let name = fs::file_name(&file);
        // Another `cicc` may put the ID in its names.
        reuse.is_tied_to_place |= name.ends_with(".module_id") && self.texts.len() > 1;
        if name.ends_with(".ptx") {
            reuse.listings.push(file.clone());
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
