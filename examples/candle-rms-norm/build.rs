use kernelsmith::{CudaExt, Family, Launchers};

fn main() -> kernelsmith::Result<()> {
    let rms_norm = Family::new("rms_norm", "rms_norm<{T}, {WIDTH}>")
        .types("T", ["float", "__half", "__nv_bfloat16"])
        .values("WIDTH", [2048, 4096]);
    CudaExt::new("gpu")
        .file("cuda/norm.cu")
        .default_archs(["8.0", "9.0+PTX"])
        .launchers(Launchers::Cudarc)
        .family(rms_norm)
        .constant("BLOCK")
        .constant("LAYERS")
        .compile()?;
    Ok(())
}
