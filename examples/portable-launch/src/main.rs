//! Launches the kernels of one CUDA file on whichever GPU there is, and checks the result.

mod memory;

use kernelsmith::driver::{Launch, Stream};
use memory::{Memory, Result};

kernelsmith::include_launchers!("gpu");

const COUNT: u32 = 1000;

fn main() -> Result<()> {
    let ops = match Ops::load() {
        Ok(ops) => ops,
        Err(why) => {
            println!("nothing was launched: {why}");
            return Ok(());
        }
    };
    println!("loaded the code for {}", ops.code().arch());

    let memory = Memory::open(ops.vendor())?;
    let mut values = memory.upload(&[2.0; COUNT as usize])?;
    let mut total = memory.upload(&[0.0])?;

    let stream = Stream::DEFAULT;
    let launch = Launch::new([COUNT.div_ceil(Ops::BLOCK), 1, 1], [Ops::BLOCK, 1, 1]);
    let how = Polynomial {
        count: COUNT,
        order: Order::Quadratic,
    };
    ops.coefficients().set(stream, &[1.0, 2.0, 3.0])?;
    // SAFETY: `values` holds `COUNT` elements, and `total` one.
    unsafe {
        ops.evaluate(stream, launch, how, &mut values)?;
        ops.sum::<f32>(stream, launch, COUNT, &values, &mut total)?;
    }

    match memory.download(total)? {
        17_000.0 => println!("the result is right"),
        other => return Err(format!("the result is wrong: {other}").into()),
    }
    Ok(())
}
