use kernelsmith::{CudaExt, CudaOutput};

fn main() -> kernelsmith::Result<()> {
    CudaExt::new("flashattention")
        .files(["kernels/*.cu"])
        .cutlass(true)
        .cutlass_versions((3, 5)..)
        .flags(["--expt-extended-lambda", "--use_fast_math"])
        .flag("--default-stream=per-thread")
        .define("_USE_MATH_DEFINES", None)
        .arch_variables(["CUDA_COMPUTE_CAP"])
        .require_arch(true)
        .memory_per_job(4 << 30)
        .output(CudaOutput::StaticLib)
        .host_functions(true)
        .compile()?;
    Ok(())
}
