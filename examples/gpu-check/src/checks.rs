// main.rs includes this once for each format, beside that format's launchers.

use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::{CudaStream, DeviceRepr, LaunchConfig};
use half::{bf16, f16};

use crate::Word;
use crate::gpu::Gpu;
use crate::report::{Column, Outcome, Problem, expect};

type Check = fn(&Ops, &Arc<CudaStream>) -> Outcome;

const CHECKS: [(&str, Check); 13] = [
    ("plain launch", plain_launch),
    ("constants", constants),
    ("variables", variables),
    ("enums", enums),
    ("optional pointers", optional_pointers),
    ("in place", in_place),
    ("half pairs", half_pairs),
    ("mapped types", mapped_types),
    ("families", families),
    ("large shared memory", large_shared_memory),
    ("cooperative launch", cooperative_launch),
    ("clusters", clusters),
    ("programmatic launch", programmatic_launch),
];

/// Runs every check on this format's code for the GPU.
pub fn run(format: &'static str, gpu: &Gpu) -> Column {
    let ops = match load(gpu) {
        Ok(ops) => ops,
        Err(problem) => return Column::whole(format, Err(problem)),
    };
    let stream = gpu.context.default_stream();
    let mut column = Column::new(format, ops.code().arch());
    for (name, check) in CHECKS {
        column.record(name, check(&ops, &stream));
    }
    column
}

fn load(gpu: &Gpu) -> Result<Ops, Problem> {
    let code = gpu.code_in(&OPS)?;
    // Asked to load a fatbin, the stand-in would run its PTX in place of the machine code.
    if gpu.is_stand_in() && code.arch().starts_with("sm_") {
        return Err(Problem::not_run("the stand-in runs no machine code"));
    }
    Ok(Ops::load(&gpu.context)?)
}

fn blocks(count: u32) -> LaunchConfig {
    LaunchConfig {
        grid_dim: (count, 1, 1),
        block_dim: (Ops::BLOCK, 1, 1),
        shared_mem_bytes: 0,
    }
}

/// A value for each thread of one block, from the thread's index.
fn per_thread<T>(value: impl Fn(f32) -> T) -> Vec<T> {
    (0..Ops::BLOCK).map(|index| value(index as f32)).collect()
}

fn device_attribute(stream: &CudaStream, attribute: Attribute) -> Result<u32, Problem> {
    Ok(stream.context().attribute(attribute)?.try_into()?)
}

/// The GPU decides, and not the code, so that a kernel which is wrongly missing is a failure.
fn need_capability(stream: &CudaStream, least: i32) -> Outcome {
    let (major, _) = stream.context().compute_capability()?;
    if major < least {
        return Err(Problem::not_run(format!(
            "it needs compute capability {least}.0"
        )));
    }
    Ok(())
}

fn plain_launch(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    let count = 3 * Ops::BLOCK;
    let values: Vec<f32> = (0..count).map(|index| index as f32).collect();
    let x = stream.clone_htod(&values)?;
    let mut y = stream.alloc_zeros::<f32>(x.len())?;
    let mut pointers = StructPointers::new(stream);
    let job = Affine {
        shift: 200,
        factor: 0.5,
        x: pointers.read(&x),
    };
    // SAFETY: here and in every other check, each buffer has an element for each thread that indexes it.
    unsafe { ops.affine(stream, blocks(3), job, &mut y) }?;
    drop(pointers);
    let wanted = values.iter().map(|x| x * 0.5 + 200.0);
    expect(&stream.clone_dtoh(&y)?, wanted)
}

fn constants(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    let mut y = stream.alloc_zeros::<f32>(2)?;
    unsafe { ops.constants(stream, blocks(1), &mut y) }?;
    expect(&stream.clone_dtoh(&y)?, [Ops::BLOCK as f32, Ops::THIRD])
}

fn variables(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    expect(&[ops.counter().get(stream)?], [7])?;
    let table = std::array::from_fn(|index| index as f32 + 0.5);
    ops.table().set(stream, &table)?;
    ops.counter().set(stream, &100)?;
    let mut y = stream.alloc_zeros::<f32>(table.len())?;
    unsafe { ops.read_table(stream, blocks(1), &mut y) }?;
    expect(&stream.clone_dtoh(&y)?, table)?;
    expect(&ops.table().get(stream)?, table)?;
    expect(&[ops.counter().get(stream)?], [100 + Ops::BLOCK])
}

fn enums(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    let x = stream.clone_htod(&per_thread(|x| x))?;
    let mut y = stream.alloc_zeros::<f32>(x.len())?;
    unsafe { ops.act(stream, blocks(1), Act::Square, &x, &x, &mut y) }?;
    expect(&stream.clone_dtoh(&y)?, per_thread(|x| 4.0 * x * x))?;
    unsafe { ops.act(stream, blocks(1), Act::Identity, &x, &x, &mut y) }?;
    expect(&stream.clone_dtoh(&y)?, per_thread(|x| 2.0 * x))
}

fn optional_pointers(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    let x = stream.clone_htod(&per_thread(|x| x))?;
    let tens = stream.clone_htod(&per_thread(|_| 10.0_f32))?;
    let mut y = stream.alloc_zeros::<f32>(x.len())?;
    for (bias, added) in [(Some(&tens), 10.0), (None, 0.0)] {
        unsafe { ops.act(stream, blocks(1), Act::Identity, &bias, &x, &mut y) }?;
        expect(&stream.clone_dtoh(&y)?, per_thread(|x| x + added))?;
    }
    Ok(())
}

fn in_place(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    let ones = stream.clone_htod(&per_thread(|_| 1.0_f32))?;
    let mut y = stream.clone_htod(&per_thread(|x| x))?;
    let both = InPlace::new(stream, &mut y);
    let mut output = both.output();
    unsafe { ops.act(stream, blocks(1), Act::Identity, &ones, &both, &mut output) }?;
    drop(both);
    expect(&stream.clone_dtoh(&y)?, per_thread(|x| x + 1.0))
}

fn half_pairs(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    let pairs = per_thread(|x| [x, x + 0.5].map(f16::from_f32));
    let x = stream.clone_htod(pairs.as_flattened())?;
    let mut y = stream.alloc_zeros::<f16>(x.len())?;
    unsafe { ops.swap_halves(stream, blocks(1), &x, &mut y) }?;
    let wanted = pairs.iter().flat_map(|&[low, high]| [high, low]);
    expect(&stream.clone_dtoh(&y)?, wanted)
}

fn mapped_types(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    let x = stream.clone_htod(&per_thread(Word))?;
    let mut y = stream.alloc_zeros::<f32>(x.len())?;
    unsafe { ops.add_word(stream, blocks(1), Word(0.25), &x, &mut y) }?;
    expect(&stream.clone_dtoh(&y)?, per_thread(|x| x + 0.25))
}

fn families(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    family_member(ops, stream, |x| x)?;
    family_member(ops, stream, f16::from_f32)?;
    family_member(ops, stream, bf16::from_f32)
}

fn family_member<T>(ops: &Ops, stream: &Arc<CudaStream>, from_f32: fn(f32) -> T) -> Outcome
where
    T: ScaleType + DeviceRepr + PartialEq + std::fmt::Debug,
{
    let params = Scale {
        by: from_f32(0.5),
        plus: 3,
    };
    for times in [2, 4] {
        let mut y = stream.clone_htod(&per_thread(from_f32))?;
        unsafe { ops.scale::<T>(stream, blocks(1), times, params, &mut y) }?;
        let wanted = per_thread(|x| from_f32(x * 0.5 * times as f32 + 3.0));
        expect(&stream.clone_dtoh(&y)?, wanted)?;
    }
    Ok(())
}

fn large_shared_memory(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    let most = Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN;
    let bytes = device_attribute(stream, most)?;
    if bytes <= 48 * 1024 {
        return Err(Problem::not_run("the GPU has only 48 KiB for a block"));
    }
    let count = bytes / size_of::<u32>() as u32;
    let mut y = stream.alloc_zeros::<u32>(count as usize)?;
    let config = LaunchConfig {
        shared_mem_bytes: bytes,
        ..blocks(1)
    };
    unsafe { ops.reverse_in_shared(stream, config, count, &mut y) }?;
    expect(&stream.clone_dtoh(&y)?, (0..count).rev())
}

fn cooperative_launch(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    need_capability(stream, 6)?;
    if device_attribute(stream, Attribute::CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? == 0 {
        return Err(Problem::not_run("the GPU or its driver lacks it"));
    }
    // One block on each multiprocessor always fits at once.
    let grid = device_attribute(stream, Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    let count = grid * Ops::BLOCK;
    // The kernel needs a cooperative launch, so it must also get one without asking.
    let unasked = Launch::from(blocks(grid));
    for launch in [unasked.cooperative(), unasked] {
        let mut stage = stream.alloc_zeros::<u32>(count as usize)?;
        let mut y = stream.alloc_zeros::<u32>(count as usize)?;
        unsafe { ops.reverse_in_grid(stream, launch, &mut stage, &mut y) }?;
        expect(&stream.clone_dtoh(&y)?, (0..count).rev())?;
    }
    Ok(())
}

fn clusters(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    need_capability(stream, 9)?;
    let mut y = stream.alloc_zeros::<u32>(8)?;
    let in_fours = Launch::from(blocks(8)).cluster((4, 1, 1));
    unsafe { ops.cluster_ranks(stream, in_fours, &mut y) }?;
    expect(&stream.clone_dtoh(&y)?, [0, 1, 2, 3, 0, 1, 2, 3])?;
    unsafe { ops.pair_ranks(stream, blocks(8), &mut y) }?;
    expect(&stream.clone_dtoh(&y)?, [0, 1, 0, 1, 0, 1, 0, 1])
}

/// The driver may start the second kernel early but need not, so only the result can be checked.
fn programmatic_launch(ops: &Ops, stream: &Arc<CudaStream>) -> Outcome {
    need_capability(stream, 9)?;
    let mut stage = stream.alloc_zeros::<u32>(Ops::BLOCK as usize)?;
    let mut y = stream.alloc_zeros::<u32>(stage.len())?;
    let early = Launch::from(blocks(1)).programmatic();
    unsafe { ops.produce(stream, blocks(1), &mut stage) }?;
    unsafe { ops.consume(stream, early, &stage, &mut y) }?;
    expect(&stream.clone_dtoh(&y)?, 1..=Ops::BLOCK)
}
