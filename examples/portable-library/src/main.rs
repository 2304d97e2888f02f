//! Run it with `--features cuda` or `--features rocm`.

use std::process::ExitCode;

kernelsmith::include_host_functions!("scale");

fn main() -> ExitCode {
    let mut values = [1.0, 2.0, 3.0, 4.0];
    // SAFETY: the pointer is valid for `count` values.
    let error = unsafe { scale_on_gpu(values.as_mut_ptr(), 2.0, values.len() as i32) };
    if error != 0 {
        eprintln!("the GPU's runtime failed with error {error}");
        return ExitCode::FAILURE;
    }
    println!("{values:?}");
    ExitCode::SUCCESS
}
