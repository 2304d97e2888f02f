//! Copying to and from a module's variables.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::api::Vendor;
use super::error::{DriverError, Error};
use super::launch::Stream;
use super::loaded::__Loaded;
use crate::embedded::launch::__Variable;

/// A `__constant__` or `__device__` variable of a loaded module. A `const` one has no `set`.
///
/// Its copies take their turn on the stream that they are given. Kernels on other streams do not wait for them.
#[derive(Debug)]
pub struct Variable<'a, T, const IS_MUTABLE: bool = true> {
    loaded: &'a __Loaded,
    entry: __Variable,
    value: PhantomData<T>,
}

impl<'a, T: Copy, const IS_MUTABLE: bool> Variable<'a, T, IS_MUTABLE> {
    /// # Safety
    ///
    /// `T` is the variable's type.
    #[doc(hidden)]
    pub unsafe fn __new(loaded: &'a __Loaded, entry: __Variable) -> Self {
        Self {
            loaded,
            entry,
            value: PhantomData,
        }
    }

    /// Waits for the stream's work, and returns the value.
    pub fn get(&self, stream: Stream) -> Result<T, Error> {
        let mut value = MaybeUninit::uninit();
        self.copy_to(stream, value.as_mut_ptr())?;
        // SAFETY: all its bytes were written, and `T` is the device's type.
        Ok(unsafe { value.assume_init() })
    }

    /// As [`Self::get`], for a value that is too large for the stack.
    pub fn get_into(&self, stream: Stream, value: &mut T) -> Result<(), Error> {
        self.copy_to(stream, value)
    }

    fn copy_to(&self, stream: Stream, value: *mut T) -> Result<(), Error> {
        let api = self.loaded.device.api();
        self.loaded.device.with(|| {
            let address = self.address()?;
            // SAFETY: both places hold a `T`, and the copy has ended when this returns.
            unsafe {
                api.download
                    .call(|f| f(value.cast(), address, size_of::<T>(), stream.0))?;
                api.synchronize.call(|f| f(stream.0))?;
            }
            Ok(())
        })
    }

    fn address(&self) -> Result<u64, Error> {
        let symbol = self
            .entry
            .find::<T, DriverError>(self.loaded.code())?
            .symbol();
        let mut address = 0;
        let mut size = 0;
        let get_global = &self.loaded.device.api().get_global;
        // SAFETY: the module is alive, and the driver writes one address and one size.
        unsafe {
            get_global.call(|f| f(&mut address, &mut size, self.loaded.module, symbol.as_ptr()))
        }?;
        // A copy of another size would write over the variables beside it.
        if size != size_of::<T>() {
            let name = self.entry.name;
            return Err(DriverError::new(format!(
                "`{name}` has {size} bytes on the device, and not those of its type"
            ))
            .into());
        }
        Ok(address)
    }
}

impl<T: Copy> Variable<'_, T> {
    /// Gives it this value for the stream's later work. On AMD, this waits for the stream.
    pub fn set(&self, stream: Stream, value: &T) -> Result<(), Error> {
        let device = &self.loaded.device;
        let api = device.api();
        device.with(|| {
            let address = self.address()?;
            let value = std::ptr::from_ref(value).cast();
            // SAFETY: both places hold a `T`. CUDA has read ordinary memory by the time that it returns, and we
            // wait for HIP, which makes no such promise.
            unsafe {
                api.upload
                    .call(|f| f(address, value, size_of::<T>(), stream.0))?;
                if device.vendor() == Vendor::Amd {
                    api.synchronize.call(|f| f(stream.0))?;
                }
            }
            Ok(())
        })
    }
}
