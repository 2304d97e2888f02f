use kernelsmith::{AmdgpuBuild, Launchers};

fn main() -> kernelsmith::Result<()> {
    AmdgpuBuild::new("saxpy")
        .file("kernels/saxpy.hip")
        .default_archs(["gfx90a", "gfx942", "gfx1100", "gfx1201"])
        // Each call adds to the list. A generic target serves a family of chips, from ROCm 6.4 on.
        .default_archs(["gfx10-3-generic", "gfx11-generic", "gfx12-generic"])
        .instantiate("shift_f32", "shift<float, 256>")
        .launchers(Launchers::Driver)
        .signatures("saxpy.signatures")
        .compile()?;
    Ok(())
}
