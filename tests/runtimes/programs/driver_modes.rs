//! Uses each part of the launchers that call the driver, and prints what became of it.
#![deny(warnings)]

use kernelsmith::driver::{DevicePointer, Error, Launch, Stream};

kernelsmith::include_kernels!("gpu");
kernelsmith::include_launchers!("gpu");

fn main() -> Result<(), Error> {
    let [nvidia, amd] = OPS.objects() else {
        panic!()
    };
    println!("one module has {} and {}", nvidia.arch(), amd.arch());
    let cooperative = amd
        .kernels()
        .iter()
        .filter(|kernel| kernel.needs_cooperative_launch());
    let names: Vec<_> = cooperative.map(|kernel| kernel.name()).collect();
    println!("cooperative on AMD: {names:?}");

    let ops = Ops::load()?;
    let stream = Stream::DEFAULT;
    let one = Launch::new([1; 3], [1; 3]);
    let first = ops.counter().get(stream)?;
    ops.counter().set(stream, &1000)?;
    // A new thread has no current context.
    std::thread::scope(|scope| {
        let launch = || unsafe { ops.count(stream, one, 1) };
        scope.spawn(launch).join().unwrap()
    })?;
    unsafe {
        ops.add(stream, one, 100, 2)?;
        println!("cooperative: {:?}", ops.in_step(stream, one, 10));
        ops.count(stream, one.programmatic(), 20)?;
        println!("{:?}", ops.add(stream, one, 7, 1));
        let large = Launch::new([1; 3], [65, 1, 1]);
        println!(
            "{:?}",
            ops.bounded(stream, large, 0, &DevicePointer::null())
        );
        let cluster = Launch::new([2, 1, 1], [1; 3]).cluster([2, 1, 1]);
        println!("cluster: {:?}", ops.count(stream, cluster, 0));
        println!(
            "much memory: {:?}",
            ops.count(stream, one.shared_memory(100 << 10), 0)
        );
    }
    let last = ops.counter().get(stream)?;
    println!("{:?}: {first} at first, {last} at last", ops.vendor());
    Ok(())
}
