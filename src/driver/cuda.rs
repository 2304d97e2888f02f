//! What only the CUDA driver has: contexts, a function's limits, and the newer launch modes.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::OnceLock;

use super::api::{self, Api, Function, Handle, Result, Vendor};
use super::launch::{Launch, Stream};

const LIBRARY_NAMES: &[&str] = if cfg!(windows) {
    &["nvcuda.dll"]
} else {
    &["libcuda.so.1", "libcuda.so"]
};

// From `CUdevice_attribute`.
const CAPABILITY_MAJOR: c_int = 75;
const CAPABILITY_MINOR: c_int = 76;
// From `CUfunction_attribute`.
const MAX_DYNAMIC_SHARED_SIZE: c_int = 8;
const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: c_int = 14;
// From `CUlaunchAttributeID`.
const COOPERATIVE: u32 = 2;
const CLUSTER_DIMENSION: u32 = 4;
const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;

/// `CUlaunchAttribute`.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// `CUlaunchConfig`.
#[repr(C)]
struct LaunchConfig {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    attributes: *const LaunchAttribute,
    attribute_count: u32,
}

pub(super) struct Cuda {
    pub api: Api,
    driver_version: Function<unsafe extern "C" fn(*mut c_int) -> c_int>,
    get_device: Function<unsafe extern "C" fn(*mut c_int, c_int) -> c_int>,
    device_attribute: Function<unsafe extern "C" fn(*mut c_int, c_int, c_int) -> c_int>,
    get_context: Function<unsafe extern "C" fn(*mut Handle) -> c_int>,
    set_context: Function<unsafe extern "C" fn(Handle) -> c_int>,
    context_device: Function<unsafe extern "C" fn(*mut c_int) -> c_int>,
    retain_primary: Function<unsafe extern "C" fn(*mut Handle, c_int) -> c_int>,
    release_primary: Function<unsafe extern "C" fn(c_int) -> c_int>,
    function_attribute: Function<unsafe extern "C" fn(*mut c_int, c_int, Handle) -> c_int>,
    set_function_attribute: Function<unsafe extern "C" fn(Handle, c_int, c_int) -> c_int>,
    launch_with_attributes: Function<
        unsafe extern "C" fn(*const LaunchConfig, Handle, *mut Handle, *mut Handle) -> c_int,
    >,
}

impl Cuda {
    /// Fails if there is no driver or no GPU.
    pub fn get() -> Result<&'static Self> {
        static CUDA: OnceLock<Result<Cuda>> = OnceLock::new();
        CUDA.get_or_init(Self::open).as_ref().map_err(Clone::clone)
    }

    fn open() -> Result<Self> {
        let library = api::open("NVIDIA's driver", LIBRARY_NAMES)?;
        let init: Function<unsafe extern "C" fn(u32) -> c_int> = Function::find(library, "cuInit");
        // SAFETY: here and below, the types are those in `cuda.h`. This call takes no pointer.
        init.call(|f| unsafe { f(0) })?;
        Ok(Self {
            api: Api::new(library, Vendor::Nvidia),
            driver_version: Function::find(library, "cuDriverGetVersion"),
            get_device: Function::find(library, "cuDeviceGet"),
            device_attribute: Function::find(library, "cuDeviceGetAttribute"),
            get_context: Function::find(library, "cuCtxGetCurrent"),
            set_context: Function::find(library, "cuCtxSetCurrent"),
            context_device: Function::find(library, "cuCtxGetDevice"),
            retain_primary: Function::find(library, "cuDevicePrimaryCtxRetain"),
            release_primary: Function::find(library, "cuDevicePrimaryCtxRelease_v2"),
            function_attribute: Function::find(library, "cuFuncGetAttribute"),
            set_function_attribute: Function::find(library, "cuFuncSetAttribute"),
            launch_with_attributes: Function::find(library, "cuLaunchKernelEx"),
        })
    }

    /// The thread's, or null.
    pub fn current_context(&self) -> Result<Handle> {
        let mut context = null_mut();
        // SAFETY: the driver writes one handle.
        self.get_context.call(|f| unsafe { f(&mut context) })?;
        Ok(context)
    }

    /// # Safety
    ///
    /// The context is alive, or null.
    pub unsafe fn make_current(&self, context: Handle) -> Result<()> {
        // SAFETY: the caller vouches for it.
        self.set_context.call(|f| unsafe { f(context) })
    }

    /// The major and the minor version of CUDA that the driver supports.
    pub fn release(&self) -> Result<(u32, u32)> {
        let mut version = 0;
        // SAFETY: the driver writes one integer.
        self.driver_version.call(|f| unsafe { f(&mut version) })?;
        let version = version.unsigned_abs();
        Ok((version / 1000, version % 1000 / 10))
    }

    /// The driver refuses more than 48 KiB of dynamic shared memory until it is told. Returns the new limit.
    ///
    /// # Safety
    ///
    /// The function is alive.
    pub unsafe fn allow_shared_memory(&self, function: Handle, bytes: u32) -> Result<u32> {
        let wanted = c_int::try_from(bytes).unwrap_or(c_int::MAX);
        let mut limit = 0;
        // SAFETY: the caller vouches for the function, and the driver writes one integer.
        unsafe {
            self.function_attribute
                .call(|f| f(&mut limit, MAX_DYNAMIC_SHARED_SIZE, function))?;
            if wanted > limit {
                self.set_function_attribute
                    .call(|f| f(function, MAX_DYNAMIC_SHARED_SIZE, wanted))?;
            }
        }
        Ok(wanted.max(limit).unsigned_abs())
    }

    /// Likewise for more than 8 blocks in a cluster.
    ///
    /// # Safety
    ///
    /// The function is alive.
    pub unsafe fn allow_large_clusters(&self, function: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the function.
        unsafe {
            self.set_function_attribute
                .call(|f| f(function, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1))
        }
    }

    /// # Safety
    ///
    /// As for [`Api::launch`].
    pub unsafe fn launch(
        &self,
        function: Handle,
        stream: Stream,
        launch: &Launch,
        args: &mut [Handle],
    ) -> Result<()> {
        // A driver before 11.8 has only these launches.
        if launch.cluster.is_none() && !launch.is_programmatic {
            // SAFETY: the caller vouches for the arguments.
            return unsafe { self.api.launch(function, stream, launch, args) };
        }
        let mut attributes = [LaunchAttribute::default(); 3];
        let mut count = 0;
        let mut add = |id, value: &[u32]| {
            attributes[count].id = id;
            attributes[count].value[..value.len()].copy_from_slice(value);
            count += 1;
        };
        if launch.is_cooperative {
            add(COOPERATIVE, &[1]);
        }
        if let Some(cluster) = &launch.cluster {
            add(CLUSTER_DIMENSION, cluster);
        }
        if launch.is_programmatic {
            add(PROGRAMMATIC_STREAM_SERIALIZATION, &[1]);
        }
        let config = LaunchConfig {
            grid: launch.grid,
            block: launch.block,
            shared_bytes: launch.shared_bytes,
            stream: stream.0,
            attributes: attributes.as_ptr(),
            attribute_count: count as u32,
        };
        // SAFETY: both structs have the layouts of `cuda.h`, and the caller vouches for the arguments.
        unsafe {
            self.launch_with_attributes
                .call(|f| f(&config, function, args.as_mut_ptr(), null_mut()))
        }
    }
}

/// A context that a module is loaded into.
pub(super) struct Context {
    pub cuda: &'static Cuda,
    pub handle: Handle,
    device: c_int,
    /// Whether we hold a share of the device's primary context, and so keep it alive.
    is_retained: bool,
}

impl Context {
    /// The thread's own. With none, the first device's primary context becomes current, as with CUDA's runtime.
    pub fn current(cuda: &'static Cuda) -> Result<Self> {
        let current = cuda.current_context()?;
        let mut device = 0;
        let mut primary = null_mut();
        // SAFETY: each call writes one integer or one handle, and the primary context is retained before it is used.
        unsafe {
            if current.is_null() {
                cuda.get_device.call(|f| f(&mut device, 0))?;
                cuda.retain_primary.call(|f| f(&mut primary, device))?;
                cuda.make_current(primary)?;
                // This share is never released, since the thread's other calls now rely on the context.
                return Self::current(cuda);
            }
            cuda.context_device.call(|f| f(&mut device))?;
            // Most bindings use the primary context, and may let go of it before the module is dropped.
            let has_primary = cuda
                .retain_primary
                .call(|f| f(&mut primary, device))
                .is_ok();
            if has_primary && primary != current {
                cuda.release_primary.call(|f| f(device))?;
            }
            Ok(Self {
                cuda,
                handle: current,
                device,
                is_retained: has_primary && primary == current,
            })
        }
    }

    /// As in `sm_86`.
    pub fn device_name(&self) -> Result<String> {
        let mut name = String::from("sm_");
        for attribute in [CAPABILITY_MAJOR, CAPABILITY_MINOR] {
            let mut number = 0;
            // SAFETY: the driver writes one integer.
            unsafe {
                self.cuda
                    .device_attribute
                    .call(|f| f(&mut number, attribute, self.device))
            }?;
            name += &number.to_string();
        }
        Ok(name)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.is_retained {
            // SAFETY: this gives back our own share.
            let _ = unsafe { self.cuda.release_primary.call(|f| f(self.device)) };
        }
    }
}
