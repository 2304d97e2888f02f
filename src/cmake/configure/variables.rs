//! The environment variables that decide what a configure gives.

use crate::env::BuildEnv;

/// Variables that change what a compiler makes while its command stays the same.
pub(in crate::cmake) const COMPILER_VARIABLES: &str = "\
    CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH SDKROOT DEVELOPER_DIR \
    NVCC_CCBIN NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS ROCM_PATH HIP_PATH \
    NVVM_FLAGS PTXAS_FLAGS CUDAFE_FLAGS OCG_FLAGS INCLUDES SYSTEM_INCLUDES LIBRARIES LD_RUN_PATH \
    GCC_EXEC_PREFIX COMPILER_PATH CCC_OVERRIDE_OPTIONS HIP_DEVICE_LIB_PATH";

/// Variables that CMake and its modules read while they configure.
pub(in crate::cmake) const CONFIGURE_VARIABLES: &str = "\
    ASM ASMFLAGS LDFLAGS FC FFLAGS CUDACXX CUDAFLAGS CUDAARCHS CUDAHOSTCXX \
    CUDA_PATH CUDAToolkit_ROOT HIPCXX HIPFLAGS CMAKE_INCLUDE_PATH CMAKE_LIBRARY_PATH CMAKE_PROGRAM_PATH \
    CMAKE_POLICY_VERSION_MINIMUM PKG_CONFIG PKG_CONFIG_PATH PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR";

/// A line `NAME="VALUE"` for each of these variables that is set, for use in a key.
pub(in crate::cmake) fn values_of(env: &BuildEnv, variables: &str) -> String {
    let mut lines = String::new();
    for name in variables.split_whitespace() {
        if let Some(value) = env.var_os(name) {
            lines += &format!("{name}={value:?}\n");
        }
    }
    lines
}
