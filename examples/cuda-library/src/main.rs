//! Launches a kernel through a C++ host function, and checks the result.

use std::ffi::CStr;

kernelsmith::include_host_functions!("ops");

const COUNT: u16 = 10_000;

fn main() -> Result<(), String> {
    let x: Vec<f32> = (0..COUNT).map(f32::from).collect();
    let mut y = vec![1.0; x.len()];
    // SAFETY: both arrays hold `COUNT` elements.
    let error = unsafe { saxpy_on_gpu(COUNT.into(), 2.0, x.as_ptr(), y.as_mut_ptr()) };
    if !error.is_null() {
        // SAFETY: CUDA's texts are static C strings.
        let text = unsafe { CStr::from_ptr(error) }.to_string_lossy();
        return Err(format!("CUDA could not launch the kernel: {text}"));
    }
    for (x, y) in x.iter().zip(&y) {
        if *y != 2.0 * x + 1.0 {
            return Err(format!("2 * {x} + 1 came out as {y}"));
        }
    }
    println!("the static library gave the right result");
    Ok(())
}
