use kernelsmith::{Bindings, CMakeRuntime};

const LEFT_OUT: &str = "BUILD_COMPILER BUILD_TESTS BUILD_BENCHMARKS BUILD_SAMPLES BUILD_PYTHON_BINDINGS \
    BUILD_BINDINGS_TFLITE BUILD_BINDINGS_TFLITE_JAVA ENABLE_LIBBACKTRACE ENABLE_CPUINFO \
    ERROR_ON_MISSING_SUBMODULES HAL_DRIVER_DEFAULTS";

fn main() -> kernelsmith::Result<()> {
    // A checkout of IREE, or the folder `iree` of the crate eerie-sys 0.5.0.
    let mut iree = CMakeRuntime::new("iree", option_env!("IREE_SOURCE_DIR").unwrap_or("iree"));
    for option in LEFT_OUT.split_whitespace() {
        iree.define(format!("IREE_{option}"), "OFF");
    }
    let runtime = iree
        .define("FETCHCONTENT_FULLY_DISCONNECTED", "ON")
        .define("IREE_HAL_DRIVER_LOCAL_SYNC", "ON")
        .option_from_env("IREE_HAL_DRIVER_LOCAL_TASK", false)
        .link_target("iree_runtime_impl")
        .version_module("runtime/version.json")
        .compile()?;
    runtime.bindings(Bindings::new("iree/runtime/api.h").allowlist("iree_.*"))?;
    Ok(())
}
