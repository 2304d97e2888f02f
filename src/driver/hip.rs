//! What only HIP has: a current device in place of contexts, and the device's name.

use std::ffi::{CStr, c_int};
use std::sync::OnceLock;

use super::api::{self, Api, Function, Result, Vendor};
use super::error::DriverError;

const LIBRARY_NAMES: &[&str] = if cfg!(windows) {
    &["amdhip64_7.dll", "amdhip64_6.dll"]
} else {
    &[
        "libamdhip64.so.7",
        "libamdhip64.so.6",
        "/opt/rocm/lib/libamdhip64.so",
    ]
};

/// `hipDeviceProp_tR0600`, of which only `gcnArchName` is needed.
#[repr(C, align(8))]
struct DeviceProperties {
    before: [u8; 1160],
    arch_name: [u8; 256],
    after: [u8; 56],
}

pub(super) struct Hip {
    pub api: Api,
    runtime_version: Function<unsafe extern "C" fn(*mut c_int) -> c_int>,
    get_device: Function<unsafe extern "C" fn(*mut c_int) -> c_int>,
    set_device: Function<unsafe extern "C" fn(c_int) -> c_int>,
    device_properties: Function<unsafe extern "C" fn(*mut DeviceProperties, c_int) -> c_int>,
}

impl Hip {
    pub fn get() -> Result<&'static Self> {
        static HIP: OnceLock<Result<Hip>> = OnceLock::new();
        HIP.get_or_init(Self::open).as_ref().map_err(Clone::clone)
    }

    /// Whether the program has linked or loaded HIP.
    pub fn is_in_process() -> bool {
        LIBRARY_NAMES.iter().any(|name| is_loaded(name))
    }

    fn open() -> Result<Self> {
        // With two releases installed, addresses and streams come from the one that the user's binding has.
        let mut names = LIBRARY_NAMES.to_vec();
        names.sort_by_key(|name| !is_loaded(name));
        let library = api::open("HIP 6 or later", &names)?;
        Ok(Self {
            api: Api::new(library, Vendor::Amd),
            runtime_version: Function::find(library, "hipRuntimeGetVersion"),
            get_device: Function::find(library, "hipGetDevice"),
            set_device: Function::find(library, "hipSetDevice"),
            device_properties: Function::find(library, "hipGetDevicePropertiesR0600"),
        })
    }

    /// The thread's. It fails if there is no GPU.
    pub fn current_device(&self) -> Result<c_int> {
        let mut device = 0;
        // SAFETY: here and below, the types are those in `hip_runtime_api.h`. HIP writes one integer.
        self.get_device.call(|f| unsafe { f(&mut device) })?;
        Ok(device)
    }

    pub fn make_current(&self, device: c_int) -> Result<()> {
        // SAFETY: this call takes no pointer.
        self.set_device.call(|f| unsafe { f(device) })
    }

    /// ROCm's major and minor version.
    pub fn release(&self) -> Result<(u32, u32)> {
        let mut version = 0;
        // SAFETY: HIP writes one integer.
        self.runtime_version.call(|f| unsafe { f(&mut version) })?;
        let version = version.unsigned_abs();
        Ok((version / 10_000_000, version / 100_000 % 100))
    }

    /// The chip with its features, such as `gfx942:sramecc+:xnack-`.
    pub fn device_name(&self, device: c_int) -> Result<String> {
        let mut properties = DeviceProperties {
            before: [0; _],
            arch_name: [0; _],
            after: [0; _],
        };
        // SAFETY: the struct has the size and alignment of HIP's, whose layout the function's name fixes.
        unsafe { self.device_properties.call(|f| f(&mut properties, device)) }?;
        match CStr::from_bytes_until_nul(&properties.arch_name) {
            Ok(name) => Ok(name.to_string_lossy().into_owned()),
            Err(_) => Err(DriverError::new("HIP gave no name for the device")),
        }
    }
}

#[cfg(unix)]
fn is_loaded(name: &str) -> bool {
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
    // SAFETY: with these flags, nothing is loaded and so no initializer runs.
    unsafe { libloading::os::unix::Library::open(Some(name), flags) }.is_ok()
}

#[cfg(windows)]
fn is_loaded(name: &str) -> bool {
    libloading::os::windows::Library::open_already_loaded(name).is_ok()
}
