//! The functions of `cuda.h` that the rig exports. A pointer parameter is a reference where the C API allows no null.

#![allow(non_snake_case)]

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::sync::{LazyLock, Mutex};
use std::{ptr, slice};

use crate::device;
use crate::driver::{Arguments, Driver, Handle};
use crate::error::{self, Code, Result};
use crate::function::Config;
use crate::image::Image;
use crate::streams::{DEFAULT_STREAM, Work};
use crate::tensor_map::{self, Tiled};

/// Where a function puts its answer.
type Out<'a, T> = &'a mut MaybeUninit<T>;

static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| Mutex::new(Driver::new()));

/// The one context that there is.
const PRIMARY_CONTEXT: Handle = 0x1000;

thread_local! {
    static CURRENT_CONTEXT: Cell<Handle> = const { Cell::new(0) };
}

/// Runs `body` on the driver, and returns its `CUresult`.
fn call(body: impl FnOnce(&mut Driver) -> Result<()>) -> i32 {
    match body(&mut DRIVER.lock().expect("a panic in the rig ends the process")) {
        Ok(()) => 0,
        Err(error) => {
            eprintln!("nvidia rig: {:?}: {}", error.code, error.reason);
            error.code as i32
        }
    }
}

/// [`call`] for a function with an answer.
fn answer<T>(out: Out<'_, T>, body: impl FnOnce(&mut Driver) -> Result<T>) -> i32 {
    call(|driver| {
        out.write(body(driver)?);
        Ok(())
    })
}

fn need_context() -> Result<()> {
    if CURRENT_CONTEXT.get() != PRIMARY_CONTEXT {
        return Err(Code::InvalidContext.because("this thread has no current context"));
    }
    Ok(())
}

/// [`call`] for a function that works in the thread's current context.
fn call_in_context(body: impl FnOnce(&mut Driver) -> Result<()>) -> i32 {
    call(|driver| need_context().and_then(|()| body(driver)))
}

fn answer_in_context<T>(out: Out<'_, T>, body: impl FnOnce(&mut Driver) -> Result<T>) -> i32 {
    answer(out, |driver| need_context().and_then(|()| body(driver)))
}

/// Functions that succeed whatever their arguments are.
macro_rules! nothing_to_do {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> i32 {
            0
        }
    )*};
}
// What a stream was given still runs after it is destroyed.
nothing_to_do!(cuInit, cuStreamDestroy_v2, cuEventDestroy_v2);

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: Out<'_, Handle>) -> i32 {
    answer(context, |_| Ok(PRIMARY_CONTEXT))
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2() -> i32 {
    call(Driver::synchronize_all)
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> i32 {
    CURRENT_CONTEXT.set(context);
    0
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: Out<'_, Handle>) -> i32 {
    answer(context, |_| Ok(CURRENT_CONTEXT.get()))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: Out<'_, i32>) -> i32 {
    answer_in_context(device, |_| Ok(0))
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> i32 {
    call_in_context(Driver::synchronize_all)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: Out<'_, Handle>, flags: u32) -> i32 {
    const NON_BLOCKING: u32 = 1;
    answer_in_context(stream, |driver| {
        // Any other stream takes turns with the default one, and being that one is the simplest way to.
        if flags & NON_BLOCKING == 0 {
            return Ok(DEFAULT_STREAM);
        }
        Ok(driver.streams.create_stream())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> i32 {
    call_in_context(|driver| driver.synchronize(stream))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle) -> i32 {
    call_in_context(|driver| match *driver.streams.event(event)? {
        Some(mark) => driver.streams.push(stream, Work::Wait(mark)),
        None => Ok(()),
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: Out<'_, Handle>) -> i32 {
    answer_in_context(event, |driver| Ok(driver.streams.create_event()))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> i32 {
    call_in_context(|driver| {
        let end = driver.streams.end_of(stream)?;
        *driver.streams.event(event)? = Some(end);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> i32 {
    call(|driver| match *driver.streams.event(event)? {
        Some(mark) => driver.run_to(mark),
        None => Ok(()),
    })
}

/// A program that polls is waiting.
#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> i32 {
    cuEventSynchronize(event)
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(code: i32, name: Out<'_, *const c_char>) -> i32 {
    answer(name, |_| {
        error::name_of(code)
            .map(CStr::as_ptr)
            .ok_or_else(|| Code::InvalidValue.because("no such error"))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(code: i32, text: Out<'_, *const c_char>) -> i32 {
    cuGetErrorName(code, text)
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: Out<'_, u32>) -> i32 {
    answer(version, |driver| {
        Ok(driver.settings.driver.0 * 1000 + driver.settings.driver.1 * 10)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: Out<'_, i32>) -> i32 {
    answer(count, |_| Ok(1))
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: Out<'_, i32>, ordinal: i32) -> i32 {
    answer(device, |_| {
        if ordinal == 0 {
            Ok(0)
        } else {
            Err(Code::InvalidDevice.because("there is one device"))
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: Out<'_, u32>, attribute: i32) -> i32 {
    answer(value, |driver| {
        device::attribute(driver.settings.chip, attribute)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut u8, room: i32) -> i32 {
    call(|_| {
        if room < 1 {
            return Err(Code::InvalidValue.because("no room for the name"));
        }
        let length = device::NAME.count_bytes().min(room as usize - 1);
        // SAFETY: the caller has `room` bytes at `name`.
        unsafe {
            name.copy_from(device::NAME.as_ptr().cast(), length);
            name.add(length).write(0);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: Out<'_, usize>) -> i32 {
    answer(bytes, |_| Ok(crate::memory::CAPACITY))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: Out<'_, u64>, size: usize) -> i32 {
    answer_in_context(address, |driver| driver.memory.allocate(size))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocManaged(address: Out<'_, u64>, size: usize) -> i32 {
    cuMemAlloc_v2(address, size)
}

/// CUDA does not promise that this waits for the kernels that use the memory.
#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: u64) -> i32 {
    call(|driver| driver.free(address))
}

/// Exports a function that takes a stream, and its twin that uses the default stream and waits for it.
macro_rules! with_async_form {
    ($name:ident, $async_name:ident, ($($param:ident: $ty:ty),*), |$driver:ident, $stream:ident| $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $async_name($($param: $ty,)* $stream: Handle) -> i32 {
            call_in_context(|$driver| $body)
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($param: $ty),*) -> i32 {
            // SAFETY: both make the same demands.
            match unsafe { $async_name($($param,)* DEFAULT_STREAM) } {
                0 => cuStreamSynchronize(DEFAULT_STREAM),
                error => error,
            }
        }
    };
}

with_async_form!(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, (to: u64, from: *const u8, size: usize), |driver, stream| {
    driver.memory.slice(to, size)?;
    // SAFETY: the caller gives `size` bytes at `from`. CUDA too takes pageable memory at once.
    let bytes = unsafe { slice::from_raw_parts(from, size) }.to_vec();
    driver.streams.push(stream, Work::Write { to, bytes })
});

with_async_form!(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, (to: *mut u8, from: u64, size: usize), |driver, stream| {
    // A copy to pageable memory returns only when it is done.
    driver.synchronize(stream)?;
    let from = driver.memory.slice(from, size)?;
    // SAFETY: the caller has room for `size` bytes at `to`.
    unsafe { to.copy_from(from.as_ptr(), size) };
    Ok(())
});

with_async_form!(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, (to: u64, from: u64, size: usize), |driver, stream| {
    driver.streams.push(stream, Work::Copy { to, from, size })
});

with_async_form!(cuMemsetD8_v2, cuMemsetD8Async, (to: u64, value: u8, size: usize), |driver, stream| {
    driver.memory.slice(to, size)?;
    driver.streams.push(stream, Work::Write { to, bytes: vec![value; size] })
});

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<'_, Handle>, image: *const u8) -> i32 {
    // SAFETY: the caller gives a whole image.
    answer_in_context(module, |driver| driver.load(&unsafe { Image::at(image) }?))
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> i32 {
    call_in_context(|driver| driver.unload(module))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: Out<'_, Handle>,
    module: Handle,
    name: *const c_char,
) -> i32 {
    // SAFETY: the caller gives a C string.
    let name = unsafe { CStr::from_ptr(name) };
    answer_in_context(function, |driver| {
        driver.find_function(module, &name.to_string_lossy())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetGlobal_v2(
    address: Option<Out<'_, u64>>,
    size: Option<Out<'_, usize>>,
    module: Handle,
    name: *const c_char,
) -> i32 {
    // SAFETY: the caller gives a C string.
    let name = unsafe { CStr::from_ptr(name) };
    call_in_context(|driver| {
        let (start, bytes) = driver.find_variable(module, &name.to_string_lossy())?;
        if address.is_none() && size.is_none() {
            return Err(Code::InvalidValue.because("neither the address nor the size is asked for"));
        }
        if let Some(address) = address {
            address.write(start);
        }
        if let Some(size) = size {
            size.write(bytes);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: Out<'_, i32>, attribute: i32, function: Handle) -> i32 {
    answer_in_context(value, |driver| {
        driver.function(function)?.attribute(attribute)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(function: Handle, attribute: i32, value: i32) -> i32 {
    call_in_context(|driver| driver.set_attribute(function, attribute, value))
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: Out<'_, u32>,
    function: Handle,
    threads: u32,
    shared_bytes: usize,
) -> i32 {
    answer_in_context(blocks, |driver| {
        driver
            .function(function)?
            .resident_blocks(threads, shared_bytes)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuTensorMapEncodeTiled(
    map: *mut [u64; 16],
    data_type: u32,
    rank: u32,
    address: u64,
    dimensions: *const u64,
    strides: *const u64,
    box_dimensions: *const u32,
    element_strides: *const u32,
    interleave: u32,
    swizzle: u32,
) -> i32 {
    call_in_context(|driver| {
        if driver.settings.chip < 90 {
            return Err(Code::NotSupported.because("tensor maps need compute capability 9.0"));
        }
        let rank = rank as usize;
        tensor_map::require(map.addr().is_multiple_of(64), "to be aligned to 64 bytes")?;
        tensor_map::require(
            (1..=tensor_map::MAX_RANK).contains(&rank),
            "a rank from 1 to 5",
        )?;
        // SAFETY: the caller gives arrays of these lengths, and room for the map.
        unsafe {
            let tiled = Tiled {
                data_type,
                address,
                dimensions: array(dimensions, rank),
                strides: array(strides, rank - 1),
                box_dimensions: array(box_dimensions, rank),
                element_strides: array(element_strides, rank),
                interleave,
                swizzle,
            };
            map.write(tiled.encode()?);
        }
        Ok(())
    })
}

/// # Safety
///
/// `start` points to `length` elements. It may be null if there are none.
unsafe fn array<'a, T>(start: *const T, length: usize) -> &'a [T] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(start, length) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    kernel_params: *const *const u8,
    extra: *const *const u8,
) -> i32 {
    let config = Config {
        grid: [grid_x, grid_y, grid_z],
        block: [block_x, block_y, block_z],
        shared_bytes,
        ..Config::default()
    };
    // SAFETY: both make the same demands.
    unsafe { launch(function, config, stream, kernel_params, extra) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchCooperativeKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    shared_bytes: u32,
    stream: Handle,
    kernel_params: *const *const u8,
) -> i32 {
    let config = Config {
        grid: [grid_x, grid_y, grid_z],
        block: [block_x, block_y, block_z],
        shared_bytes,
        is_cooperative: true,
        ..Config::default()
    };
    // SAFETY: both make the same demands.
    unsafe { launch(function, config, stream, kernel_params, ptr::null()) }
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

/// `CUlaunchAttribute`.
#[repr(C)]
struct LaunchAttribute {
    id: u32,
    value: LaunchAttributeValue,
}

#[repr(C)]
union LaunchAttributeValue {
    flag: i32,
    cluster: [u32; 3],
    whole: [u64; 8],
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernelEx(
    given: &LaunchConfig,
    function: Handle,
    kernel_params: *const *const u8,
    extra: *const *const u8,
) -> i32 {
    const IGNORE: u32 = 0;
    const COOPERATIVE: u32 = 2;
    const CLUSTER_DIMENSION: u32 = 4;
    const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;
    let mut config = Config {
        grid: given.grid,
        block: given.block,
        shared_bytes: given.shared_bytes,
        ..Config::default()
    };
    // SAFETY: the caller gives that many attributes, each with the value that its id names, and the arguments.
    unsafe {
        for LaunchAttribute { id, value } in array(given.attributes, given.attribute_count as usize)
        {
            match *id {
                IGNORE => {}
                COOPERATIVE => config.is_cooperative = value.flag != 0,
                CLUSTER_DIMENSION => config.cluster = Some(value.cluster),
                PROGRAMMATIC_STREAM_SERIALIZATION => config.is_programmatic = value.flag != 0,
                _ => {
                    let reason = format!("the rig has no launch attribute {id}");
                    return call(|_| Err(Code::NotSupported.because(reason)));
                }
            }
        }
        launch(function, config, given.stream, kernel_params, extra)
    }
}

/// # Safety
///
/// `kernel_params` and `extra` are null, or hold the kernel's arguments as `cuda.h` describes.
unsafe fn launch(
    function: Handle,
    config: Config,
    stream: Handle,
    kernel_params: *const *const u8,
    extra: *const *const u8,
) -> i32 {
    call_in_context(|driver| {
        let kernel = &driver.function(function)?.kernel;
        let arguments = if kernel.params.is_empty() {
            Arguments::Separate(Vec::new())
        } else if kernel_params.is_null() == extra.is_null() {
            return Err(Code::InvalidValue
                .because("exactly one of `kernelParams` and `extra` must be given"));
        } else if extra.is_null() {
            let mut args = Vec::new();
            for (index, param) in kernel.params.iter().enumerate() {
                // SAFETY: the caller gives a pointer to each of the kernel's arguments.
                args.push(
                    unsafe { slice::from_raw_parts(*kernel_params.add(index), param.size) }
                        .to_vec(),
                );
            }
            Arguments::Separate(args)
        } else {
            // SAFETY: the caller gives a list in the form that `cuda.h` describes.
            Arguments::Packed(unsafe { packed_buffer(extra) }?)
        };
        driver.launch(function, config, stream, arguments)
    })
}

/// # Safety
///
/// `extra` holds keys, each followed by a valid pointer, and then `CU_LAUNCH_PARAM_END`.
unsafe fn packed_buffer<'a>(mut extra: *const *const u8) -> Result<&'a [u8]> {
    const END: usize = 0;
    const BUFFER_POINTER: usize = 1;
    const BUFFER_SIZE: usize = 2;
    let (mut buffer, mut size) = (None, None);
    // SAFETY: the caller's promise.
    unsafe {
        loop {
            match (*extra).addr() {
                END => break,
                BUFFER_POINTER => buffer = Some(*extra.add(1)),
                BUFFER_SIZE => size = Some(*(*extra.add(1)).cast::<usize>()),
                key => {
                    return Err(
                        Code::InvalidValue.because(format!("`extra` holds the key {key:#x}"))
                    );
                }
            }
            extra = extra.add(2);
        }
        match (buffer, size) {
            (Some(buffer), Some(size)) => Ok(slice::from_raw_parts(buffer, size)),
            _ => Err(Code::InvalidValue.because("`extra` needs a buffer and its size")),
        }
    }
}
