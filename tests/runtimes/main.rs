//! What we embed, in the vendors' own runtimes. `tests/rigs` stands in for what needs a GPU.
#![cfg(all(feature = "amdgpu", feature = "cuda"))]

#[path = "../support/mod.rs"]
mod support;

mod cuda;
mod cuda_examples;
mod cuda_rig;
mod hip_launch;
mod host_functions;
mod launcher_archs;
mod launcher_checks;
mod launcher_layouts;
mod launcher_names;
mod launcher_settings;
mod launcher_streams;
mod launchers;
#[path = "../support/nvidia_rig.rs"]
mod nvidia_rig;
mod python_wheel;
mod rocm_cuda_sources;
mod rocm_driver_launchers;
mod rocm_libraries;
mod rocm_loading;
mod rocm_selection;
mod whole_launch;
