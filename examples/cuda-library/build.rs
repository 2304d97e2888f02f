use kernelsmith::{CudaExt, CudaOutput};

fn main() -> kernelsmith::Result<()> {
    CudaExt::new("ops")
        .file("cuda/saxpy.cu")
        .default_archs(["7.5", "8.0", "9.0+PTX"])
        .output(CudaOutput::StaticLib)
        .host_functions(true)
        .signatures("ops.signatures")
        .compile()?;
    Ok(())
}
