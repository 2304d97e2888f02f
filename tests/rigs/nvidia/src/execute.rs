//! Running one launch in ptoxide.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ptoxide::{Argument, Context, LaunchParams};

use crate::error::{Code, Result};
use crate::function::{Config, volume};
use crate::lower::{ENTRY, Report, Threads, lower};
use crate::memory::Memory;
use crate::ptx::Kernel;
use crate::variables::Addresses;

/// Returns the number of threads that ran to their end.
pub fn execute(
    kernel: &Kernel,
    variables: &Addresses,
    config: Config,
    args: &[Vec<u8>],
    memory: &mut Memory,
) -> Result<u64> {
    let report = Report::after(memory.bytes().len());
    let threads = Threads::new(kernel, config);
    let text = lower(kernel, variables, config, &threads, &report)?;
    // ptoxide reports much by panicking.
    let mut machine = match catch_unwind(|| Context::new_with_module(&text)) {
        Ok(Ok(machine)) => machine,
        Ok(Err(error)) => return Err(Code::IllegalInstruction.because(format!("ptoxide: {error}"))),
        Err(_) => return Err(Code::IllegalInstruction.because("ptoxide cannot compile the kernel")),
    };
    let start = machine.alloc_raw(report.end, 1);
    machine.write_raw(start, 0, memory.bytes());

    let grid = threads.ptoxide_grid();
    let block = threads.ptoxide_block();
    let shape = LaunchParams::func(ENTRY)
        .grid2d(grid[0], grid[1])
        .block2d(block[0], block[1]);
    let args: Vec<_> = args.iter().map(|bytes| Argument::Bytes(bytes)).collect();
    match catch_unwind(AssertUnwindSafe(|| machine.run(shape, &args))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => return Err(Code::LaunchFailed.because(format!("ptoxide: {error}"))),
        // It has every instruction that `lower` writes, so what failed is an index into its memory.
        Err(_) => return Err(Code::IllegalAddress.because("a load or a store outside memory")),
    }
    machine.read_raw(start, 0, memory.bytes());
    memory.check_gaps()?;

    let [finished, trapped] = [report.finished, report.trapped].map(|offset| {
        let mut count = [0; size_of::<u64>()];
        machine.read_raw(start, offset, &mut count);
        u64::from_le_bytes(count)
    });
    if trapped > 0 {
        return Err(Code::LaunchFailed.because("the kernel ran into `trap`"));
    }
    let started = volume(config.grid) * volume(config.block);
    if finished != started {
        return Err(Code::LaunchFailed.because(format!(
            "{finished} of {started} threads got past their barriers"
        )));
    }
    Ok(finished)
}
