//! Launches two kernels on the first AMD GPU, and checks the result.

mod memory;

use kernelsmith::CodeObject;
use kernelsmith::driver::{DevicePointer, Launch, Stream};
use memory::{Hip, Result};

kernelsmith::include_kernels!("saxpy");
kernelsmith::include_launchers!("saxpy");

const COUNT: u16 = 10_000;
const FACTOR: f32 = 2.0;
const BLOCK_SIZE: u32 = 256;

fn main() -> Result<()> {
    let archs: Vec<_> = SAXPY.objects().iter().map(CodeObject::arch).collect();
    println!("embedded for {}", archs.join(", "));
    let ops = match Saxpy::load() {
        Ok(ops) => ops,
        Err(why) => {
            println!("nothing was launched: {why}");
            return Ok(());
        }
    };
    println!("loaded the code for {}", ops.code().arch());

    let hip = Hip::open()?;
    let x: Vec<f32> = (0..COUNT).map(f32::from).collect();
    let shared_x = hip.share(&x)?;
    let shared_y = hip.share(&vec![1.0; x.len()])?;
    let device_x = DevicePointer::new(shared_x as u64);
    let mut device_y = DevicePointer::new(shared_y as u64);

    let count = i32::from(COUNT);
    let blocks = u32::from(COUNT).div_ceil(BLOCK_SIZE);
    let launch = Launch::new([blocks, 1, 1], [BLOCK_SIZE, 1, 1]);
    // SAFETY: both buffers hold `count` elements.
    unsafe {
        ops.saxpy(
            Stream::DEFAULT,
            launch,
            count,
            FACTOR,
            &device_x,
            &mut device_y,
        )?;
        ops.shift_f32(
            Stream::DEFAULT,
            launch,
            Shift { count, by: 0.5 },
            &mut device_y,
        )?;
    }
    println!("launched saxpy({count}, {FACTOR}, {shared_x:p}, {shared_y:p})");

    hip.wait()?;
    // SAFETY: the kernels have ended.
    let y = unsafe { std::slice::from_raw_parts(shared_y, x.len()) };
    if let Some(index) = x.iter().zip(y).position(|(x, y)| *y != FACTOR * x + 1.5) {
        return Err(format!("the result is wrong: y[{index}] is {}", y[index]).into());
    }
    println!("{} gave the right result", ops.code().arch());
    Ok(())
}
