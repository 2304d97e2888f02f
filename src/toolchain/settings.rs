//! The tools and directories that a builder's setters name.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub(crate) struct ToolSettings {
    pub clang: Option<PathBuf>,
    pub lld: Option<PathBuf>,
    pub objcopy: Option<PathBuf>,
    pub tool_dirs: Vec<PathBuf>,
    pub rocm_roots: Vec<PathBuf>,
    pub resource_include: Option<PathBuf>,
    /// A clang on PATH with a higher major version is taken only if there is no other.
    #[cfg(feature = "amdgpu")]
    pub newest_clang: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum DeviceLibsSetting {
    #[default]
    Search,
    Dir(PathBuf),
    Off,
}

pub(crate) const ROCM_VARIABLES: [&str; 6] = [
    "IREE_HAL_AMDGPU_DEVICE_TOOLCHAIN_ROCM_PATH",
    "IREE_ROCM_PATH",
    "ROCM_PATH",
    "ROCM_ROOT",
    "ROCM_HOME",
    "HIP_PATH",
];
