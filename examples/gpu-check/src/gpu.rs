//! The GPU that is checked.

use std::error::Error;
use std::sync::Arc;

use cudarc::driver::{CudaContext, sys};
use kernelsmith::{CodeObject, Module};

use crate::report::Problem;

pub struct Gpu {
    pub context: Arc<CudaContext>,
    pub name: String,
    /// As in `sm_86`.
    pub arch: String,
    /// The newest release of CUDA that the driver supports.
    pub driver: (u32, u32),
}

impl Gpu {
    /// `CUDA_VISIBLE_DEVICES` says which is the first.
    pub fn first() -> Result<Self, Box<dyn Error>> {
        // SAFETY: this only loads NVIDIA's driver library. Without it, every other call of cudarc's would panic.
        if !unsafe { sys::is_culib_present() } {
            return Err("the NVIDIA driver is not installed".into());
        }
        let context = CudaContext::new(0)?;
        let (major, minor) = context.compute_capability()?;
        let mut version = 0;
        // SAFETY: it writes one integer.
        unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
        let version = u32::try_from(version)?;
        Ok(Self {
            name: context.name()?,
            arch: format!("sm_{major}{minor}"),
            driver: (version / 1000, version % 1000 / 10),
            context,
        })
    }

    /// Whether the driver is that of `tests/rigs/nvidia`, which interprets PTX on the CPU.
    pub fn is_stand_in(&self) -> bool {
        self.name == "kernelsmith stand-in"
    }

    /// The module's code for this GPU and its driver.
    pub fn code_in(&self, module: &Module) -> Result<&'static CodeObject, Problem> {
        module
            .select_for(&self.arch, self.driver)
            .map_err(Problem::not_run)
    }
}
