use kernelsmith::{CudaExt, CudaOutput, Family, Launchers};

fn main() -> kernelsmith::Result<()> {
    for (name, output) in [
        ("fatbin", CudaOutput::Fatbin),
        ("cubin", CudaOutput::Cubin),
        ("ptx", CudaOutput::Ptx),
    ] {
        let scale = Family::new("scale", "scale<{T}, {TIMES}>")
            .types("T", ["float", "__half", "__nv_bfloat16"])
            .values("TIMES", [2, 4]);
        CudaExt::new(name)
            .file("cuda/ops.cu")
            .default_archs(["all"])
            .output(output)
            .launchers(Launchers::Cudarc)
            .family(scale)
            .constant("BLOCK")
            .constant("THIRD")
            .map_type("Word", "crate::Word")
            .signatures("ops.signatures")
            .compile()?;
    }
    CudaExt::new("library")
        .file("cuda/library.cu")
        .default_archs(["all"])
        .output(CudaOutput::StaticLib)
        .host_functions(true)
        .signatures("library.signatures")
        .compile()?;
    Ok(())
}
