//! The thread's current device, of either vendor.

use std::ffi::c_int;

use super::api::{Api, Result, Vendor};
use super::cuda::{Context, Cuda};
use super::error::DriverError;
use super::hip::Hip;

pub(super) enum Device {
    Nvidia(Context),
    Amd(&'static Hip, c_int),
}

impl Device {
    /// Only the vendors in `built` are looked for.
    pub fn current(built: &[Vendor]) -> Result<Self> {
        let mut failures = Vec::new();
        for vendor in likeliest_first(built) {
            let device = match vendor {
                Vendor::Nvidia => Cuda::get().and_then(Context::current).map(Self::Nvidia),
                Vendor::Amd => Hip::get().and_then(|hip| Ok(Self::Amd(hip, hip.current_device()?))),
            };
            match device {
                Ok(device) => return Ok(device),
                Err(error) => failures.push(error.message),
            }
        }
        Err(DriverError::new(format!(
            "no GPU can be used: {}",
            failures.join(", and ")
        )))
    }

    pub fn vendor(&self) -> Vendor {
        match self {
            Self::Nvidia(_) => Vendor::Nvidia,
            Self::Amd(..) => Vendor::Amd,
        }
    }

    pub fn api(&self) -> &'static Api {
        match self {
            Self::Nvidia(context) => &context.cuda.api,
            Self::Amd(hip, _) => &hip.api,
        }
    }

    /// What `Module::select_for` takes.
    pub fn name_and_release(&self) -> Result<(String, (u32, u32))> {
        Ok(match self {
            Self::Nvidia(context) => (context.device_name()?, context.cuda.release()?),
            Self::Amd(hip, device) => (hip.device_name(*device)?, hip.release()?),
        })
    }

    /// Does some work with this device current, and then gives the thread its own back.
    pub fn with<T, E: From<DriverError>>(
        &self,
        work: impl FnOnce() -> std::result::Result<T, E>,
    ) -> std::result::Result<T, E> {
        match self {
            Self::Nvidia(Context { cuda, handle, .. }) => {
                let previous = cuda.current_context()?;
                if previous == *handle {
                    return work();
                }
                // SAFETY: a module's context outlives it.
                unsafe { cuda.make_current(*handle) }?;
                let result = work();
                // SAFETY: it was current a moment ago.
                unsafe { cuda.make_current(previous) }?;
                result
            }
            Self::Amd(hip, device) => {
                let previous = hip.current_device()?;
                if previous == *device {
                    return work();
                }
                hip.make_current(*device)?;
                let result = work();
                hip.make_current(previous)?;
                result
            }
        }
    }
}

/// A machine may have both vendors' GPUs. The program means the one whose library it has begun to use.
fn likeliest_first(built: &[Vendor]) -> Vec<Vendor> {
    let mut vendors = built.to_vec();
    if vendors.len() > 1 {
        let context = Cuda::get().and_then(Cuda::current_context);
        if context.is_ok_and(|handle| !handle.is_null()) {
            vendors.sort_by_key(|vendor| *vendor != Vendor::Nvidia);
        } else if Hip::is_in_process() {
            vendors.sort_by_key(|vendor| *vendor != Vendor::Amd);
        }
    }
    vendors
}
