use kernelsmith::{CudaExt, CudaOutput};

fn main() -> kernelsmith::Result<()> {
    println!("cargo::rustc-check-cfg=cfg(has_fp8)");
    if !cfg!(feature = "cuda") {
        return Ok(());
    }
    let mut attention = CudaExt::new("mistralrspagedattention");
    attention
        .files(["src/cuda/*.cu"])
        .flags(["--expt-extended-lambda", "--use_fast_math"])
        .flag("--default-stream=per-thread")
        .arch_variables(["CUDA_COMPUTE_CAP"])
        .require_arch(true)
        .host_functions(true);
    if let Some(flag) = option_env!("CUDA_NVCC_FLAGS") {
        attention.flags(["--compiler-options", flag]);
    }
    if attention.toolkit()?.oldest_arch() >= 80 {
        attention.define("ENABLE_FP8", None);
        println!("cargo::rustc-cfg=has_fp8");
    }
    attention.output(CudaOutput::StaticLib).compile()?;
    Ok(())
}
