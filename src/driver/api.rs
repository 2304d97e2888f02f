//! Opening a vendor's library, and the calls that both have in the same form.

use std::ffi::{CStr, c_char, c_int, c_void};

use libloading::Library;

use super::error::DriverError;
use super::launch::{Launch, Stream};

pub(super) type Handle = *mut c_void;
pub(super) type Result<T> = std::result::Result<T, DriverError>;

/// The maker of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Vendor {
    /// It is reached through the CUDA driver.
    Nvidia,
    /// It is reached through HIP.
    Amd,
}

/// The first of these libraries that loads. It is never closed, since a driver has threads of its own.
pub(super) fn open(what: &str, names: &[&str]) -> Result<&'static Library> {
    let mut cause = String::new();
    for name in names {
        // SAFETY: this runs only the vendor's own initializers.
        match unsafe { Library::new(name) } {
            Ok(library) => return Ok(Box::leak(Box::new(library))),
            // A library that is there but lacks another says more than one that is not there.
            Err(error) if cause.is_empty() || !error.to_string().starts_with(name) => {
                cause = error.to_string()
            }
            Err(_) => {}
        }
    }
    Err(DriverError::new(format!(
        "{what} could not be loaded ({cause})"
    )))
}

/// A function of a driver's, which an older release may lack.
pub(super) struct Function<F> {
    name: &'static str,
    pointer: Option<F>,
    library: &'static Library,
}

impl<F: Copy> Function<F> {
    /// `F` must be the function's type. Calling the function is unsafe, and so it is the caller who vouches for that.
    pub fn find(library: &'static Library, name: &'static str) -> Self {
        // SAFETY: the library stays loaded for ever.
        let pointer = unsafe { library.get::<F>(name.as_bytes()) }.ok();
        Self {
            name,
            pointer: pointer.map(|symbol| *symbol),
            library,
        }
    }

    /// `call` gets the function, and returns its status.
    pub fn call(&self, call: impl FnOnce(F) -> c_int) -> Result<()> {
        let name = self.name;
        let Some(pointer) = self.pointer else {
            return Err(DriverError::new(format!(
                "the driver is too old to have {name}"
            )));
        };
        let status = call(pointer);
        if status == 0 {
            return Ok(());
        }
        let status_name = status_name(self.library, status).unwrap_or(c"an unknown error");
        Err(DriverError {
            message: format!(
                "{name} failed with {} ({status})",
                status_name.to_string_lossy()
            ),
            status: Some(status),
        })
    }
}

fn status_name(library: &Library, status: c_int) -> Option<&'static CStr> {
    type OfHip = unsafe extern "C" fn(c_int) -> *const c_char;
    type OfCuda = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
    let mut name = std::ptr::null();
    // SAFETY: these are the functions' types, and each gives a static string or null.
    unsafe {
        if let Ok(function) = library.get::<OfHip>(b"hipGetErrorName") {
            name = function(status);
        } else if let Ok(function) = library.get::<OfCuda>(b"cuGetErrorName") {
            function(status, &mut name);
        }
        if name.is_null() {
            return None;
        }
        Some(CStr::from_ptr(name))
    }
}

/// The function, the grid, the block, the shared memory, the stream and the arguments.
type LaunchCooperative =
    unsafe extern "C" fn(Handle, u32, u32, u32, u32, u32, u32, u32, Handle, *mut Handle) -> c_int;
/// The same, and then the arguments in another form, which we leave null.
type LaunchPlain = unsafe extern "C" fn(
    Handle,
    u32,
    u32,
    u32,
    u32,
    u32,
    u32,
    u32,
    Handle,
    *mut Handle,
    *mut Handle,
) -> c_int;

/// HIP copied these from CUDA's driver API.
pub(super) struct Api {
    pub load_module: Function<unsafe extern "C" fn(*mut Handle, *const u8) -> c_int>,
    pub unload_module: Function<unsafe extern "C" fn(Handle) -> c_int>,
    pub get_function: Function<unsafe extern "C" fn(*mut Handle, Handle, *const c_char) -> c_int>,
    pub get_global:
        Function<unsafe extern "C" fn(*mut u64, *mut usize, Handle, *const c_char) -> c_int>,
    pub upload: Function<unsafe extern "C" fn(u64, *const c_void, usize, Handle) -> c_int>,
    pub download: Function<unsafe extern "C" fn(*mut c_void, u64, usize, Handle) -> c_int>,
    pub synchronize: Function<unsafe extern "C" fn(Handle) -> c_int>,
    launch_plain: Function<LaunchPlain>,
    launch_cooperative: Function<LaunchCooperative>,
}

impl Api {
    pub fn new(library: &'static Library, vendor: Vendor) -> Self {
        let name = |of_cuda, of_hip| match vendor {
            Vendor::Nvidia => of_cuda,
            Vendor::Amd => of_hip,
        };
        Self {
            load_module: Function::find(library, name("cuModuleLoadData", "hipModuleLoadData")),
            unload_module: Function::find(library, name("cuModuleUnload", "hipModuleUnload")),
            get_function: Function::find(
                library,
                name("cuModuleGetFunction", "hipModuleGetFunction"),
            ),
            get_global: Function::find(library, name("cuModuleGetGlobal_v2", "hipModuleGetGlobal")),
            upload: Function::find(library, name("cuMemcpyHtoDAsync_v2", "hipMemcpyHtoDAsync")),
            download: Function::find(library, name("cuMemcpyDtoHAsync_v2", "hipMemcpyDtoHAsync")),
            synchronize: Function::find(
                library,
                name("cuStreamSynchronize", "hipStreamSynchronize"),
            ),
            launch_plain: Function::find(library, name("cuLaunchKernel", "hipModuleLaunchKernel")),
            launch_cooperative: Function::find(
                library,
                name(
                    "cuLaunchCooperativeKernel",
                    "hipModuleLaunchCooperativeKernel",
                ),
            ),
        }
    }

    /// A plain or a cooperative launch.
    ///
    /// # Safety
    ///
    /// `args` point to the function's arguments, with which it must be safe to run.
    pub unsafe fn launch(
        &self,
        function: Handle,
        stream: Stream,
        launch: &Launch,
        args: &mut [Handle],
    ) -> Result<()> {
        let [columns, rows, layers] = launch.grid;
        let [x, y, z] = launch.block;
        let shared = launch.shared_bytes;
        let args = args.as_mut_ptr();
        // SAFETY: the caller vouches for the arguments, and a `Stream` is alive.
        unsafe {
            if launch.is_cooperative {
                self.launch_cooperative.call(|f| {
                    f(
                        function, columns, rows, layers, x, y, z, shared, stream.0, args,
                    )
                })
            } else {
                let none = std::ptr::null_mut();
                self.launch_plain.call(|f| {
                    f(
                        function, columns, rows, layers, x, y, z, shared, stream.0, args, none,
                    )
                })
            }
        }
    }
}
