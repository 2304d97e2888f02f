//! Running one launch in ptoxide.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ptoxide::{Argument, Context, LaunchParams};

use crate::error::{Code, Result};
use crate::lower::{Config, ENTRY, lower};
use crate::memory::Memory;
use crate::ptx::Kernel;

/// Returns the number of threads that ran to their end.
pub fn execute(
    kernel: &Kernel,
    config: Config,
    args: &[Vec<u8>],
    memory: &mut Memory,
) -> Result<u64> {
    // ptoxide's memory is the device's, followed by the count of finished threads.
    let counter = memory.bytes().len();
    let text = lower(kernel, config, counter)?;
    // ptoxide reports much by panicking.
    let mut machine = match catch_unwind(|| Context::new_with_module(&text)) {
        Ok(Ok(machine)) => machine,
        Ok(Err(error)) => return Err(Code::IllegalInstruction.because(format!("ptoxide: {error}"))),
        Err(_) => return Err(Code::IllegalInstruction.because("ptoxide cannot compile the kernel")),
    };
    let start = machine.alloc_raw(counter + size_of::<u64>(), 1);
    machine.write_raw(start, 0, memory.bytes());

    let Config { grid, block, .. } = config;
    let shape = LaunchParams::func(ENTRY)
        .grid2d(grid[0], grid[1] * grid[2])
        .block2d(block[0], block[1] * block[2]);
    let args: Vec<_> = args.iter().map(|bytes| Argument::Bytes(bytes)).collect();
    match catch_unwind(AssertUnwindSafe(|| machine.run(shape, &args))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => return Err(Code::LaunchFailed.because(format!("ptoxide: {error}"))),
        // It has every instruction that `lower` writes, so what failed is an index into its memory.
        Err(_) => return Err(Code::IllegalAddress.because("a load or a store outside memory")),
    }
    machine.read_raw(start, 0, memory.bytes());
    memory.check_gaps()?;

    let mut count = [0; size_of::<u64>()];
    machine.read_raw(start, counter, &mut count);
    let finished = u64::from_le_bytes(count);
    let started: u64 = grid.into_iter().chain(block).map(u64::from).product();
    // ptoxide silently drops threads that wait at a barrier which the others never reach.
    if finished != started {
        return Err(Code::LaunchFailed.because(format!(
            "{finished} of {started} threads got past their barriers"
        )));
    }
    Ok(finished)
}
