//! What the outputs of nvcc's stages show of lines, paths and local names.

use std::path::{Path, PathBuf};

use crate::engine::stage::Inspector;
use crate::util::os::find_bytes;

/// The front end names some local variables by their line and column.
const LOCAL_VARIABLE: &str = "__cuda_local_var_";

/// The names that hold the file's ID, which starts with a hash of its stable path.
const NAMES_WITH_ID: [&str; 4] = [
    "_GLOBAL__N_",
    "_INTERNAL_",
    "__nv_static_",
    "__cudaRegisterLinkedBinary",
];

#[derive(Default)]
pub(super) struct OutputInspector {
    /// PTX that holds all the device code of the outputs, which may be compressed. Empty if there is no such PTX.
    pub ptx: Vec<PathBuf>,
    /// Whether an output is the ID itself, for another stage to put in its names.
    pub has_id_file: bool,
}

impl OutputInspector {
    /// Whether one of `names` is in the outputs, or in the PTX that they were made from.
    fn mentions_any(&self, outputs: &[Vec<u8>], names: &[&str]) -> bool {
        if outputs.iter().any(|output| contains_any(output, names)) {
            return true;
        }
        let mut ptx_texts = self.ptx.iter().filter_map(|file| std::fs::read(file).ok());
        ptx_texts.any(|ptx| contains_any(&ptx, names))
    }
}

fn contains_any(bytes: &[u8], texts: &[&str]) -> bool {
    let mut texts = texts.iter();
    texts.any(|text| find_bytes(bytes, text.as_bytes()).is_some())
}

impl Inspector for OutputInspector {
    fn depends_on_lines(&self, outputs: &[Vec<u8>]) -> bool {
        self.mentions_any(outputs, &[LOCAL_VARIABLE])
    }

    fn depends_on_stable_path(&self, outputs: &[Vec<u8>]) -> bool {
        self.has_id_file || self.mentions_any(outputs, &NAMES_WITH_ID)
    }

    fn rules_out(&self, path: &Path) -> bool {
        // The outputs may be compressed, so only the PTX can show that a string is absent.
        if self.ptx.is_empty() {
            return false;
        }
        // PTX has a string as a list of numbers.
        let bytes = path.as_os_str().as_encoded_bytes();
        let numbers: Vec<_> = bytes.iter().map(u8::to_string).collect();
        let path_in_ptx = numbers.join(", ");
        self.ptx
            .iter()
            .all(|file| std::fs::read(file).is_ok_and(|ptx| !contains_any(&ptx, &[&path_in_ptx])))
    }
}
