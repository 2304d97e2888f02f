//! The lines in which the user's files test the architecture.

use std::path::Path;

use crate::pipeline::compile::prose::{read_source, without_prose};

/// How CUDA and HIP, C and OpenCL C declare a kernel.
const KERNEL_WORDS: [&str; 3] = ["__global__", "amdgpu_kernel", "kernel void"];

/// One test on each line.
#[derive(Default)]
pub(crate) struct ArchTests {
    pub all: String,
    /// Those in a source, and in headers that have kernels.
    pub beside_kernels: String,
}

impl ArchTests {
    /// `macros` are the starts of the names that tell architectures apart.
    pub(super) fn read(file: &Path, macros: &[&str]) -> Self {
        let text = read_source(file);
        let is_test = |text: &str| macros.iter().any(|name| text.contains(name));
        let mut tests = Self::default();
        if !is_test(&text) {
            return tests;
        }
        let code = without_prose(&text.replace("\\\r\n", " ").replace("\\\n", " "));
        for line in code.lines().filter(|line| is_test(line)) {
            tests.all.extend([line, "\n"]);
        }
        if KERNEL_WORDS.iter().any(|word| code.contains(word)) {
            tests.beside_kernels.clone_from(&tests.all);
        }
        tests
    }
}
