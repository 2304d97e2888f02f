//! What the outputs of nvcc's stages show of lines, paths and local names.

use std::path::{Path, PathBuf};

use crate::engine::Inspector;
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
pub(super) struct Outputs {
    /// PTX that holds all the device code of the outputs, which may be compressed. It may be unknown.
    pub ptx: Vec<PathBuf>,
    /// Whether an output is the ID itself, for another stage to put in its names.
    pub has_id_file: bool,
}

impl Outputs {
    fn shows(&self, outputs: &[Vec<u8>], texts: &[&str]) -> bool {
        let has_one = |bytes: &Vec<u8>| {
            let mut texts = texts.iter();
            texts.any(|text| find_bytes(bytes, text.as_bytes()).is_some())
        };
        let mut ptx = self.ptx.iter().filter_map(|file| std::fs::read(file).ok());
        outputs.iter().any(has_one) || ptx.any(|bytes| has_one(&bytes))
    }
}

impl Inspector for Outputs {
    fn depends_on_lines(&self, outputs: &[Vec<u8>]) -> bool {
        self.shows(outputs, &[LOCAL_VARIABLE])
    }

    fn depends_on_stable_path(&self, outputs: &[Vec<u8>]) -> bool {
        self.has_id_file || self.shows(outputs, &NAMES_WITH_ID)
    }

    fn rules_out(&self, path: &Path) -> bool {
        // PTX has a string as a list of numbers.
        let bytes = path.as_os_str().as_encoded_bytes();
        let numbers: Vec<_> = bytes.iter().map(u8::to_string).collect();
        let numbers = numbers.join(", ");
        let lacks_path = |file: &PathBuf| {
            std::fs::read(file).is_ok_and(|ptx| find_bytes(&ptx, numbers.as_bytes()).is_none())
        };
        !self.ptx.is_empty() && self.ptx.iter().all(lacks_path)
    }
}
