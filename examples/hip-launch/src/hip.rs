//! The few calls of HIP 6 and later that this example makes.
//!
//! The library is opened at run time, so the program builds and starts without ROCm. Nothing is freed before it ends.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::ManuallyDrop;
use std::ptr::null_mut;

use kernelsmith::CodeObject;
use kernelsmith::launch::{Call, DevicePointer};
use libloading::Library;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const LIBRARY_NAMES: &[&str] = if cfg!(windows) {
    &["amdhip64_7.dll", "amdhip64_6.dll"]
} else {
    &[
        "libamdhip64.so.7",
        "libamdhip64.so.6",
        "/opt/rocm/lib/libamdhip64.so",
    ]
};

/// Calls a function of HIP's, given each argument's value and C type, and turns its status into a `Result`.
macro_rules! call {
    ($hip:expr, $name:ident($($value:expr => $type:ty),*)) => {{
        let name = stringify!($name);
        let function = $hip.library.get::<unsafe extern "C" fn($($type),*) -> c_int>(name.as_bytes())?;
        $hip.check(name, function($($value),*))
    }};
}

/// `hipDeviceProp_tR0600`, of which only `gcnArchName` is needed.
#[repr(C, align(8))]
struct DeviceProperties {
    before: [u8; 1160],
    arch_name: [u8; 256],
    after: [u8; 56],
}

#[derive(Clone, Copy)]
pub struct Module(*mut c_void);

/// Floats in the device's memory.
pub struct Buffer {
    pointer: *mut c_void,
    len: usize,
}

impl Buffer {
    pub fn pointer(&self) -> DevicePointer<f32> {
        DevicePointer::new(self.pointer as u64)
    }
}

/// HIP, on its first device.
pub struct Hip {
    /// Never closed, since HIP's threads may still run.
    library: ManuallyDrop<Library>,
}

impl Hip {
    /// Fails if HIP is not installed or has no device.
    pub fn start() -> Result<Self> {
        // SAFETY: opening HIP only runs its own initializers.
        let library = LIBRARY_NAMES
            .iter()
            .find_map(|name| unsafe { Library::new(name) }.ok());
        let hip = Self {
            library: ManuallyDrop::new(library.ok_or("HIP 6 or later is not installed")?),
        };
        // SAFETY: here and below, the types are those in `hip_runtime_api.h`. This call takes no pointer.
        unsafe { call!(hip, hipSetDevice(0 => c_int)) }?;
        Ok(hip)
    }

    /// ROCm's major and minor version.
    pub fn release(&self) -> Result<(u32, u32)> {
        let mut version = 0;
        // SAFETY: HIP writes one integer.
        unsafe { call!(self, hipRuntimeGetVersion(&mut version => *mut c_int)) }?;
        let version = u32::try_from(version)?;
        Ok((version / 10_000_000, version / 100_000 % 100))
    }

    /// The chip with its features, such as `gfx942:sramecc+:xnack-`.
    pub fn device_name(&self) -> Result<String> {
        let mut properties = DeviceProperties {
            before: [0; _],
            arch_name: [0; _],
            after: [0; _],
        };
        // SAFETY: the struct has the size and alignment of HIP's, whose layout the function's name fixes.
        unsafe {
            call!(self, hipGetDevicePropertiesR0600(&mut properties => *mut DeviceProperties, 0 => c_int))
        }?;
        Ok(CStr::from_bytes_until_nul(&properties.arch_name)?
            .to_str()?
            .to_owned())
    }

    pub fn load(&self, code: &CodeObject) -> Result<Module> {
        let (image, mut module) = (code.bytes().as_ptr(), null_mut());
        // SAFETY: the image is a whole code object that lives as long as the program.
        unsafe {
            call!(self, hipModuleLoadData(&mut module => *mut *mut c_void, image => *const u8))
        }?;
        Ok(Module(module))
    }

    pub fn upload(&self, values: &[f32]) -> Result<Buffer> {
        let (mut pointer, size) = (null_mut(), size_of_val(values));
        // SAFETY: both sides of the copy have `size` bytes.
        unsafe {
            call!(self, hipMalloc(&mut pointer => *mut *mut c_void, size => usize))?;
            call!(self, hipMemcpyHtoD(pointer => *mut c_void, values.as_ptr() => *const f32, size => usize))?;
        }
        Ok(Buffer {
            pointer,
            len: values.len(),
        })
    }

    pub fn download(&self, buffer: &Buffer) -> Result<Vec<f32>> {
        let mut values = vec![0.0; buffer.len];
        let (target, size) = (values.as_mut_ptr(), size_of_val(values.as_slice()));
        // SAFETY: both sides of the copy have `size` bytes.
        unsafe {
            call!(self, hipMemcpyDtoH(target => *mut f32, buffer.pointer => *mut c_void, size => usize))
        }?;
        Ok(values)
    }

    /// Runs a kernel on a grid of one dimension, and waits for it.
    ///
    /// # Safety
    ///
    /// The call is of this module, and its kernel touches only memory that is its to touch.
    pub unsafe fn launch<const COUNT: usize, const SIZE: usize>(
        &self,
        module: Module,
        blocks: u32,
        block_size: u32,
        mut call: Call<COUNT, SIZE>,
    ) -> Result<()> {
        call.check_block([block_size, 1, 1])?;
        let name = call.symbol().as_ptr();
        let args = call.pointers();
        let (mut function, shared_memory, stream, extra) = (null_mut(), 0, null_mut(), null_mut());
        // SAFETY: `args` and what they point to outlive the launch, and the caller answers for the kernel.
        unsafe {
            call!(self, hipModuleGetFunction(
                &mut function => *mut *mut c_void, module.0 => *mut c_void, name => *const c_char
            ))?;
            call!(self, hipModuleLaunchKernel(
                function => *mut c_void,
                blocks => c_uint, 1 => c_uint, 1 => c_uint,
                block_size => c_uint, 1 => c_uint, 1 => c_uint,
                shared_memory => c_uint,
                stream => *mut c_void,
                args.as_mut_ptr() => *mut *mut c_void,
                extra => *mut usize
            ))?;
            call!(self, hipDeviceSynchronize())
        }
    }

    fn check(&self, function: &str, status: c_int) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: HIP returns a static string for every status.
        let error = unsafe {
            let name_of = self
                .library
                .get::<unsafe extern "C" fn(c_int) -> *const c_char>(b"hipGetErrorName")?;
            CStr::from_ptr(name_of(status))
        };
        Err(format!("{function} failed with {}", error.to_string_lossy()).into())
    }
}
