//! Checks each embedded format and a static library on the first GPU, and prints a row for `docs/support.md`.
//!
//! The exit status is 1 if a check failed, and 2 if none could run.

mod gpu;
mod report;

use std::ffi::CStr;
use std::process::ExitCode;

use cudarc::driver::DeviceRepr;

use gpu::Gpu;
use report::{Column, Outcome, Problem, expect};

mod fatbin {
    kernelsmith::include_kernels!("fatbin");
    kernelsmith::include_launchers!("fatbin");
    include!("checks.rs");
}

mod cubin {
    kernelsmith::include_kernels!("cubin");
    kernelsmith::include_launchers!("cubin");
    include!("checks.rs");
}

mod ptx {
    kernelsmith::include_kernels!("ptx");
    kernelsmith::include_launchers!("ptx");
    include!("checks.rs");
}

/// Stands for the kernels' `union Word`.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Word(f32);

// SAFETY: it is a plain `f32`.
unsafe impl DeviceRepr for Word {}

kernelsmith::include_host_functions!("library");

const NOTHING_RAN: u8 = 2;

fn main() -> ExitCode {
    let gpu = match Gpu::first() {
        Ok(gpu) => gpu,
        Err(why) => {
            eprintln!("no GPU, so nothing was checked: {why}");
            return ExitCode::from(NOTHING_RAN);
        }
    };
    let columns = [
        fatbin::run("fatbin", &gpu),
        cubin::run("cubin", &gpu),
        ptx::run("PTX", &gpu),
        Column::whole("static library", static_library(&gpu)),
    ];
    print_row(&gpu, &columns);

    if columns.iter().any(|column| !column.failed.is_empty()) {
        eprintln!(
            "a check failed. After a kernel's fault every later check fails too, so start with the first"
        );
        return ExitCode::FAILURE;
    }
    if columns.iter().all(|column| column.passed.is_empty()) {
        eprintln!("none of the code suits this GPU and its driver, so nothing was checked");
        return ExitCode::from(NOTHING_RAN);
    }
    ExitCode::SUCCESS
}

fn static_library(gpu: &Gpu) -> Outcome {
    if gpu.is_stand_in() {
        return Err(Problem::not_run("the CUDA runtime cannot use the stand-in"));
    }
    // The library has the fatbin's architectures, from the same toolkit.
    gpu.code_in(&fatbin::OPS)?;

    let count = 10_000_u16;
    let x: Vec<f32> = (0..count).map(f32::from).collect();
    let mut y = vec![1.0; x.len()];
    // SAFETY: both arrays hold `count` elements.
    let error = unsafe { saxpy_on_gpu(count.into(), 2.0, x.as_ptr(), y.as_mut_ptr()) };
    if !error.is_null() {
        // SAFETY: CUDA's texts are static C strings.
        let text = unsafe { CStr::from_ptr(error) }.to_string_lossy();
        return Err(Problem::Failed(text.into_owned()));
    }
    expect(&y, x.iter().map(|x| 2.0 * x + 1.0))
}

fn print_row(gpu: &Gpu, columns: &[Column]) {
    let (major, minor) = gpu.driver;
    let toolchain = match fatbin::OPS.objects() {
        [code, ..] => code.toolchain(),
        [] => "no compiler",
    };
    let cells: Vec<_> = columns.iter().map(Column::cell).collect();
    println!();
    println!("| GPU | Driver | Built with | Fatbin | Cubin | PTX | Static library |");
    println!("|---|---|---|---|---|---|---|");
    println!(
        "| {} (`{}`) | CUDA {major}.{minor} | {toolchain} | {} |",
        gpu.name,
        gpu.arch,
        cells.join(" | ")
    );
}
