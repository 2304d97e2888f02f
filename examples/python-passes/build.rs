fn main() -> kernelsmith::Result<()> {
    kernelsmith::AmdgpuBuild::new("ops")
        .files(["kernels/*.c"])
        .default_archs(["gfx942"])
        .python_pass("passes/no_double.py")
        .python_pass("passes/count_entries.py")
        .export_symbol("entries")
        .compile()?;
    Ok(())
}
