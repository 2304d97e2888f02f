//! What a compile needs so that its source can be CUDA.

use super::planner::Planner;
use crate::Result;
use crate::amdgpu::cuda_headers;
use crate::engine::{Arg, Step};

const INLINE_PTX: &str = "inline PTX cannot be compiled for AMD: put it behind `#ifndef __HIP__`, and write that code in C++ too";
const MISSING: &str = "`cuda_sources` has only the common parts of CUDA: put what it lacks behind `#ifndef __HIP__`, with another way for AMD";

impl Planner<'_> {
    /// Writes our headers. They build on HIP's, and call into the device libraries.
    pub(super) fn provide_cuda_headers(&self) -> Result<()> {
        if !self.build.cuda_sources {
            return Ok(());
        }
        self.require_all_of_hip()?;
        cuda_headers::write(&self.cx.own_headers_dir())
    }

    /// For any file that may include one of CUDA's headers.
    pub(super) fn add_cuda_include_dir(&self, step: &mut Step) {
        if self.build.cuda_sources {
            step.search_dir_arg("-isystem", &self.cx.own_headers_dir());
        }
    }

    /// For a file that nvcc would compile.
    pub(super) fn add_cuda_dialect(&self, step: &mut Step) {
        if !self.build.cuda_sources {
            return;
        }
        let first = self.cx.own_headers_dir().join(cuda_headers::FIRST);
        step.arg("-include").arg(Arg::path(first));
        // nvcc only warns of this.
        step.arg("-Wno-c++11-narrowing");
        // HIP's status is `nodiscard`, and CUDA's is not.
        step.args(["-Wno-unused-result", "-Wno-unused-value"]);
        for sign in ["in asm", "<inline asm>", "inline assembly"] {
            step.help_on(sign, INLINE_PTX);
        }
        for sign in [
            "undeclared identifier",
            "unknown type name",
            "file not found",
        ] {
            step.help_on(sign, MISSING);
        }
    }
}
