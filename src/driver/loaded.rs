//! A module on a device, behind the methods that are generated for it.

use std::ffi::c_void;
use std::fmt;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock, PoisonError};

use super::api::{Handle, Vendor};
use super::cuda::Cuda;
use super::device::Device;
use super::error::{DriverError, Error};
use super::launch::{Launch, Stream};
use crate::embedded::launch::{__Kernel, __check_block, __check_cluster};
use crate::embedded::{CodeObject, Kernel, Module};

/// The most blocks in a cluster that the CUDA driver allows unasked.
const PORTABLE_CLUSTER_SIZE: u64 = 8;

#[doc(hidden)]
pub struct __Loaded {
    pub(super) device: Device,
    pub(super) module: Handle,
    code: &'static CodeObject,
    kernels: &'static [__Kernel],
    /// One for each kernel. Each is looked up at its first launch.
    functions: Vec<OnceLock<Function>>,
}

// SAFETY: both drivers let any thread use a handle, and each call makes the module's device current.
unsafe impl Send for __Loaded {}
// SAFETY: as above.
unsafe impl Sync for __Loaded {}

struct Function {
    kernel: &'static Kernel,
    handle: Handle,
    /// The most dynamic shared memory that it is known to allow.
    shared_limit: Mutex<u32>,
}

#[doc(hidden)]
pub fn __argument<T>(value: &T) -> *mut c_void {
    // The driver only reads through it.
    std::ptr::from_ref(value).cast_mut().cast()
}

impl __Loaded {
    /// `modules` has the code for each vendor that was built.
    pub fn new(
        modules: &[(Vendor, &'static Module)],
        kernels: &'static [__Kernel],
    ) -> Result<Self, Error> {
        // A builder that was skipped comes last.
        let mut modules = modules.to_vec();
        modules.sort_by_key(|(_, module)| module.objects().is_empty());
        let built: Vec<_> = modules.iter().map(|(vendor, _)| *vendor).collect();
        let device = Device::current(&built)?;
        let Some((_, embedded)) = modules
            .iter()
            .find(|(vendor, _)| *vendor == device.vendor())
        else {
            return Err(DriverError::new("no code was built for this GPU's vendor").into());
        };
        let (name, release) = device.name_and_release()?;
        let code = embedded.select_for(&name, release).map_err(Error::Select)?;

        let image = code
            .ptx_cstr()
            .map_or(code.bytes(), |text| text.to_bytes_with_nul());
        let mut module = null_mut();
        // SAFETY: the image is a whole object that lives as long as the program.
        unsafe {
            device
                .api()
                .load_module
                .call(|f| f(&mut module, image.as_ptr()))
        }?;
        Ok(Self {
            device,
            module,
            code,
            kernels,
            functions: kernels.iter().map(|_| OnceLock::new()).collect(),
        })
    }

    pub fn code(&self) -> &'static CodeObject {
        self.code
    }

    pub fn vendor(&self) -> Vendor {
        self.device.vendor()
    }

    pub fn module(&self) -> *mut c_void {
        self.module
    }

    /// # Safety
    ///
    /// `args` point to the arguments of the kernel with this index, with which it must be safe to run.
    pub unsafe fn launch(
        &self,
        index: usize,
        stream: Stream,
        mut launch: Launch,
        args: &mut [*mut c_void],
    ) -> Result<(), Error> {
        self.device.with(|| {
            let function = self.function(index)?;
            __check_block::<DriverError>(function.kernel, launch.block)?;
            let cluster_size =
                __check_cluster::<DriverError>(function.kernel, launch.grid, launch.cluster)?;
            launch.is_cooperative |= function.kernel.needs_cooperative_launch();
            match &self.device {
                Device::Nvidia(context) => {
                    function.raise_limits(context.cuda, launch.shared_bytes, cluster_size)?;
                    // SAFETY: the caller vouches for the arguments.
                    unsafe { context.cuda.launch(function.handle, stream, &launch, args) }?;
                }
                Device::Amd(..) if cluster_size > 1 => {
                    return Err(DriverError::new("AMD's GPUs have no clusters").into());
                }
                Device::Amd(hip, _) => {
                    // SAFETY: as above.
                    unsafe { hip.api.launch(function.handle, stream, &launch, args) }?;
                }
            }
            Ok(())
        })
    }

    fn function(&self, index: usize) -> Result<&Function, Error> {
        if let Some(known) = self.functions[index].get() {
            return Ok(known);
        }
        let (kernel, symbol) = self.kernels[index].find::<DriverError>(self.code)?;
        let mut handle = null_mut();
        let get_function = &self.device.api().get_function;
        // SAFETY: the module is alive, and the driver writes one handle.
        get_function.call(|f| unsafe { f(&mut handle, self.module, symbol.as_ptr()) })?;
        Ok(self.functions[index].get_or_init(|| Function {
            kernel,
            handle,
            shared_limit: Mutex::new(0),
        }))
    }
}

impl Function {
    fn raise_limits(
        &self,
        cuda: &Cuda,
        shared_bytes: u32,
        cluster_size: u64,
    ) -> Result<(), DriverError> {
        if shared_bytes > 0 {
            // The lock keeps one thread from lowering the limit that another has just raised.
            let mut limit = self
                .shared_limit
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            if shared_bytes > *limit {
                // SAFETY: a function lives as long as its module, which holds it.
                *limit = unsafe { cuda.allow_shared_memory(self.handle, shared_bytes) }?;
            }
        }
        if cluster_size > PORTABLE_CLUSTER_SIZE {
            // SAFETY: as above.
            unsafe { cuda.allow_large_clusters(self.handle) }?;
        }
        Ok(())
    }
}

impl Drop for __Loaded {
    fn drop(&mut self) {
        let unload = &self.device.api().unload_module;
        // SAFETY: the module is ours, and nothing borrows it any more.
        let _ = self
            .device
            .with(|| unload.call(|f| unsafe { f(self.module) }));
    }
}

impl fmt::Debug for __Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Loaded({})", self.code.arch())
    }
}
