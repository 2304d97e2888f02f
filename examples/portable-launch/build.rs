use kernelsmith::{AmdgpuBuild, CudaExt, Family, Kernels, Launchers};

fn main() -> kernelsmith::Result<()> {
    let sum = Family::new("sum", "sum<{T}>").types("T", ["float", "int"]);

    let mut nvidia = CudaExt::new("nvidia");
    nvidia
        .file("cuda/ops.cu")
        .default_archs(["8.0", "9.0+PTX"])
        .launchers(Launchers::Driver)
        .constant("BLOCK")
        .family(sum.clone())
        .signatures("nvidia.signatures")
        .skip_if_missing(true);

    let mut amd = AmdgpuBuild::new("amd");
    amd.file("cuda/ops.cu")
        .cuda_sources(true)
        .default_archs(["gfx942", "gfx1100", "gfx1201"])
        .launchers(Launchers::Driver)
        .constant("BLOCK")
        .family(sum)
        .signatures("amd.signatures")
        .skip_if_missing(true);

    Kernels::new("gpu").add(&nvidia).add(&amd).compile()?;
    Ok(())
}
