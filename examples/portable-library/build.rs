use kernelsmith::{AmdgpuBuild, AmdgpuOutput, CudaExt, CudaOutput};

fn main() -> kernelsmith::Result<()> {
    if cfg!(feature = "rocm") {
        AmdgpuBuild::new("scale")
            .file("src/scale.cu")
            .default_archs(["gfx942", "gfx1100"])
            .output(AmdgpuOutput::StaticLib)
            .host_functions(true)
            .signatures("scale.signatures")
            .compile()?;
    } else {
        CudaExt::new("scale")
            .file("src/scale.cu")
            .default_archs(["80+PTX"])
            .output(CudaOutput::StaticLib)
            .host_functions(true)
            .signatures("scale.signatures")
            .compile()?;
    }
    Ok(())
}
