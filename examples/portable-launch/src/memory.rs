//! The device's memory. In a real program this is the job of a binding, such as `cudarc`. Nothing here is freed.

use std::ffi::c_int;

use kernelsmith::driver::{DevicePointer, Vendor};
use libloading::Library;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Both vendors' functions have these types.
pub struct Memory {
    allocate: unsafe extern "C" fn(*mut u64, usize) -> c_int,
    to_device: unsafe extern "C" fn(u64, *const f32, usize) -> c_int,
    to_host: unsafe extern "C" fn(*mut f32, u64, usize) -> c_int,
    _library: Library,
}

impl Memory {
    pub fn open(vendor: Vendor) -> Result<Self> {
        let (files, [allocate, to_device, to_host]) = match vendor {
            Vendor::Amd => (
                ["libamdhip64.so.7", "libamdhip64.so.6"],
                ["hipMalloc", "hipMemcpyHtoD", "hipMemcpyDtoH"],
            ),
            _ => (
                ["libcuda.so.1", "libcuda.so"],
                ["cuMemAlloc_v2", "cuMemcpyHtoD_v2", "cuMemcpyDtoH_v2"],
            ),
        };
        // SAFETY: the launchers have loaded this library already, and the types are those of its header.
        unsafe {
            let library = Library::new(files[0]).or_else(|_| Library::new(files[1]))?;
            Ok(Self {
                allocate: *library.get(allocate.as_bytes())?,
                to_device: *library.get(to_device.as_bytes())?,
                to_host: *library.get(to_host.as_bytes())?,
                _library: library,
            })
        }
    }

    pub fn upload(&self, values: &[f32]) -> Result<DevicePointer<f32>> {
        let size = size_of_val(values);
        let mut address = 0;
        // SAFETY: both sides of the copy have `size` bytes.
        unsafe {
            check((self.allocate)(&mut address, size))?;
            check((self.to_device)(address, values.as_ptr(), size))?;
        }
        Ok(DevicePointer::new(address))
    }

    /// Waits for the default stream, and reads one value.
    pub fn download(&self, pointer: DevicePointer<f32>) -> Result<f32> {
        let mut value = 0.0;
        // SAFETY: the driver writes one float, or refuses the address.
        check(unsafe { (self.to_host)(&mut value, pointer.address(), size_of::<f32>()) })?;
        Ok(value)
    }
}

fn check(status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(format!("the driver refused with the status {status}").into()),
    }
}
