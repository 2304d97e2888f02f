//! The types that stand for a device's addresses, halves and variables.

use core::ffi::CStr;
use core::fmt;
use core::marker::PhantomData;

/// The address of a `T` on a device. The host cannot read through it.
#[repr(transparent)]
pub struct DevicePointer<T> {
    address: u64,
    target: PhantomData<fn() -> T>,
}

impl<T> DevicePointer<T> {
    /// The pointer with this address, as a driver gives it.
    pub const fn new(address: u64) -> Self {
        Self {
            address,
            target: PhantomData,
        }
    }

    /// The null pointer.
    pub const fn null() -> Self {
        Self::new(0)
    }

    /// The same address, as that of another type.
    pub const fn cast<U>(self) -> DevicePointer<U> {
        DevicePointer::new(self.address)
    }

    /// The address.
    pub const fn address(self) -> u64 {
        self.address
    }
}

impl<T> Clone for DevicePointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePointer<T> {}

impl<T> Default for DevicePointer<T> {
    fn default() -> Self {
        Self::null()
    }
}

impl<T> fmt::Debug for DevicePointer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePointer({:#x})", self.address)
    }
}

/// Names `__half` as a generic argument of a raw launcher, whose values are bits in a `u16`.
#[derive(Clone, Copy, Debug)]
pub enum F16 {}

/// Likewise for bfloat16.
#[derive(Clone, Copy, Debug)]
pub enum Bf16 {}

/// The name of a device's variable that holds a `T`.
pub struct VariableSymbol<T> {
    pub(super) symbol: &'static CStr,
    pub(super) value: PhantomData<fn() -> T>,
}

impl<T> VariableSymbol<T> {
    /// The name to look it up by, as with `hipModuleGetGlobal` or `cuModuleGetGlobal`.
    pub fn symbol(&self) -> &'static CStr {
        self.symbol
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        size_of::<T>()
    }

    /// The address that the driver gave for it, with its type.
    pub fn at(&self, address: u64) -> DevicePointer<T> {
        DevicePointer::new(address)
    }
}

impl<T> fmt::Debug for VariableSymbol<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VariableSymbol({:?})", self.symbol)
    }
}
