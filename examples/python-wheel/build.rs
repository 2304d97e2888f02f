use kernelsmith::{CudaExt, Launchers};

fn main() -> kernelsmith::Result<()> {
    CudaExt::new("gpu")
        .file("cuda/ops.cu")
        .default_archs(["7.5", "8.0", "9.0+PTX"])
        .launchers(Launchers::Cudarc)
        .prebuilt("prebuilt")
        .compile()?;
    Ok(())
}
