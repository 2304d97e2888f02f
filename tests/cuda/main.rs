//! Tests of the feature `cuda`.
#![cfg(feature = "cuda")]

#[path = "../support/mod.rs"]
mod support;

mod arch_flags;
mod archs;
mod cargo;
#[cfg(feature = "decompress")]
mod compressed;
mod compressing;
mod crates;
mod damaged;
mod extern_variables;
mod foreign;
mod imports;
mod input;
mod launch_needs;
mod launching;
mod layouts;
mod libraries;
mod link_matrix;
mod local_names;
mod neighbours;
mod outputs;
mod ported_crates;
mod rebuilds;
mod resources;
mod shipping;
mod stages;
mod surroundings;
#[path = "../support/toolkit.rs"]
mod toolkit;
mod toolkits;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;

use kernelsmith::{Artifacts, CudaExt, CudaOutput};
use support::light_cuda::light_cuda;
use support::{Project, fixture, required, succeeds};

/// What the person who runs the tests may have set, and that would choose for them.
const CHOOSING_VARIABLES: &str = "NVCC CUDA_HOME CUDA_PATH CONDA_PREFIX VIRTUAL_ENV CUDA_COMPUTE_CAP TORCH_CUDA_ARCH_LIST \
                                  CUDAARCHS CUDAHOSTCXX NVCC_CCBIN NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS CC CXX AR MAX_JOBS";

fn wheels() -> PathBuf {
    required("KERNELSMITH_TEST_CUDA13")
}

fn conda() -> PathBuf {
    required("KERNELSMITH_TEST_CUDA12")
}

fn newest() -> PathBuf {
    required("KERNELSMITH_TEST_CUDA_NEWEST")
}

/// Runs plain nvcc in the project, with these blank-separated arguments.
#[track_caller]
fn nvcc(project: &Project, toolkit: &Path, args: &str) {
    succeeds(
        project
            .command(toolkit.join("bin/nvcc"))
            .args(args.split(' ')),
    );
}

/// A project with `saxpy.cu`, and no variable that names a toolkit.
fn bare_project() -> Project {
    let mut project = Project::new();
    CHOOSING_VARIABLES
        .split_whitespace()
        .for_each(|name| _ = project.env(name, ""));
    project.write("saxpy.cu", std::fs::read(fixture("cuda/saxpy.cu")).unwrap());
    project
}

fn project_with(toolkit: &Path) -> Project {
    let mut project = bare_project();
    project.env("CUDA_HOME", toolkit);
    project
}

/// For a test whose subject is not NVIDIA's headers.
fn project() -> Project {
    project_with(&light_cuda())
}

fn ext(output: CudaOutput, files: &[&str], archs: &str) -> CudaExt {
    CudaExt::new("ops")
        .output(output)
        .files(files)
        .arch(archs)
        .clone()
}

fn saxpy(archs: &str) -> CudaExt {
    ext(CudaOutput::Fatbin, &["saxpy.cu"], archs)
}

#[track_caller]
fn build(project: &Project, ext: &CudaExt) -> Artifacts {
    project.kernels().add(ext).compile().unwrap()
}

#[track_caller]
fn refusal(project: &Project, ext: &CudaExt) -> String {
    project
        .kernels()
        .add(ext)
        .compile()
        .unwrap_err()
        .to_string()
}

/// The commands of a build, one on each line.
#[track_caller]
fn commands(project: &Project, ext: &CudaExt) -> String {
    project.kernels().add(ext).dry_run().unwrap().join("\n")
}

fn archs_of(artifacts: &Artifacts, module: &str) -> Vec<String> {
    artifacts
        .module(module)
        .unwrap()
        .objects
        .iter()
        .map(|object| object.arch.clone())
        .collect()
}

/// The first output, as text.
fn text_of(artifacts: &Artifacts) -> String {
    String::from_utf8_lossy(&std::fs::read(&artifacts.files()[0]).unwrap()).into_owned()
}

fn cuobjdump(option: &str, file: &Path) -> String {
    succeeds(
        Command::new(wheels().join("bin/cuobjdump"))
            .arg(option)
            .arg(file),
    )
}
