//! Memory that the host and the GPU share. In a real program this is the job of a binding for HIP.

use std::ffi::{c_int, c_uint};

use libloading::Library;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Hip(Library);

impl Hip {
    pub fn open() -> Result<Self> {
        let names = ["libamdhip64.so.7", "libamdhip64.so.6"];
        // SAFETY: the launchers have loaded this library already.
        let library = names
            .iter()
            .find_map(|name| unsafe { Library::new(name) }.ok());
        Ok(Self(library.ok_or("HIP is not installed")?))
    }

    /// A copy of the values, which is never freed.
    pub fn share(&self, values: &[f32]) -> Result<*mut f32> {
        type Allocate = unsafe extern "C" fn(*mut *mut f32, usize, c_uint) -> c_int;
        let mut copy = std::ptr::null_mut();
        // SAFETY: that is the function's type, and it gives room for all the values.
        unsafe {
            if self.0.get::<Allocate>(b"hipHostMalloc")?(&mut copy, size_of_val(values), 0) != 0 {
                return Err("HIP has no memory left".into());
            }
            copy.copy_from(values.as_ptr(), values.len());
        }
        Ok(copy)
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: that is the function's type.
        match unsafe {
            self.0
                .get::<extern "C" fn() -> c_int>(b"hipDeviceSynchronize")
        }?() {
            0 => Ok(()),
            status => Err(format!("a kernel failed with the status {status}").into()),
        }
    }
}
