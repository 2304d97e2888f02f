//! nvcc hashes a path into local names. Ours are the same in every checkout, and differ between packages.

use std::fs;
use std::path::Path;

use kernelsmith::{Artifacts, CudaExt, CudaOutput};

use crate::support::*;
use crate::{
    build, commands, conda, ext, light_cuda, newest, nvcc, project, project_with, text_of,
};

const LOCAL_NAMES: &str = "
    template <int N> static __device__ int sum(int x) { __shared__ int s[N]; s[x] = x; __syncthreads(); return s[0]; }
    namespace { __global__ void hidden(int *p) { *p = sum<8>(*p); } }
    extern \"C\" __global__ void k(int *p) { *p = sum<4>(*p); }
    void f() { hidden<<<1, 1>>>(0); }\n";

/// With no external definition, nvcc would add its process ID.
const ONLY_LOCAL_NAMES: &str = "
    namespace { __global__ void hidden() {} }
    static int launched = (hidden<<<1, 1>>>(), 0);\n";

/// The flags with which plain nvcc gives the local names of this build.
pub fn stable_path_flags(project: &Project, build: &CudaExt) -> String {
    stable_path_flags_in(&commands(project, build))
}

/// The same, from the commands of a dry run that compiles one file.
pub fn stable_path_flags_in(commands: &str) -> String {
    let words = commands
        .split_whitespace()
        .map(|word| word.trim_matches('\''));
    let flags: Vec<_> = words
        .filter(|word| word.contains("orig_src_path_name") || word.contains("random-seed"))
        .collect();
    assert_eq!(flags.len(), 3, "{commands}");
    flags.join(" ")
}

fn bytes_of(artifacts: &Artifacts) -> Vec<u8> {
    fs::read(&artifacts.files()[0]).unwrap()
}

fn a_library_is_the_same_in_two_checkouts(toolkit: &Path, device_link: bool) {
    let project = project_with(toolkit);
    project
        .write("a.cu", LOCAL_NAMES)
        .write("b.cu", ONLY_LOCAL_NAMES);
    let mut library = ext(CudaOutput::StaticLib, &["a.cu", "b.cu"], "80");
    library.device_link(device_link);
    let first = bytes_of(&build(&project, &library));

    let second_checkout = project.second_checkout();
    let second = build(&second_checkout, &library);
    assert_eq!(second.steps_run(), 0);
    assert!(bytes_of(&second) == first);
    let mut uncached = project.second_checkout();
    assert!(bytes_of(&build(uncached.env("KERNELSMITH_CACHE", "off"), &library)) == first);
}

#[test]
#[ignore = "needs nvcc 13"]
fn with_nvcc_13_0_a_library_is_the_same_in_two_checkouts() {
    a_library_is_the_same_in_two_checkouts(&light_cuda(), false);
    a_library_is_the_same_in_two_checkouts(&light_cuda(), true);
}

#[test]
#[ignore = "needs nvcc 12.9"]
fn with_conda_nvcc_a_library_is_the_same_in_two_checkouts() {
    a_library_is_the_same_in_two_checkouts(&conda(), false);
}

#[test]
#[ignore = "needs the newest nvcc"]
fn with_the_newest_nvcc_a_library_is_the_same_in_two_checkouts() {
    a_library_is_the_same_in_two_checkouts(&newest(), false);
}

/// The text with eight zeros in place of the hash in its local names, and that hash.
fn without_hash(ptx: &str) -> (String, String) {
    let hash = &ptx.split_once("_GLOBAL__N__").unwrap().1[..8];
    (ptx.replace(hash, "00000000"), hash.into())
}

#[test]
#[ignore = "needs nvcc 13"]
fn but_for_the_hash_the_code_is_that_of_plain_nvcc_and_a_wrapper_changes_nothing() {
    let mut project = project();
    project.write("a.cu", LOCAL_NAMES);
    let ptx = ext(CudaOutput::Ptx, &["a.cu"], "80");
    let ours = text_of(&build(&project, &ptx));
    nvcc(
        &project,
        &light_cuda(),
        "-O3 -arch=sm_80 -ptx a.cu -o ../plain",
    );
    let plain = fs::read_to_string(project.path("../plain")).unwrap();
    assert_eq!(without_hash(&ours).0, without_hash(&plain).0);

    project.env("NVCC", project.spy("nvcc", &light_cuda().join("bin/nvcc")));
    assert_eq!(text_of(&build(&project, &ptx)), ours);
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_hash_differs_between_packages_versions_builders_and_files() {
    let mut project = project();
    let mut hashes = std::collections::BTreeSet::new();
    for (package, version, builder, file) in [
        ("one", "1.0.0", "ops", "a/k.cu"),
        ("other", "1.0.0", "ops", "a/k.cu"),
        ("one", "1.0.1", "ops", "a/k.cu"),
        ("one", "1.0.0", "more", "a/k.cu"),
        ("one", "1.0.0", "ops", "b/k.cu"),
    ] {
        project
            .env("CARGO_PKG_NAME", package)
            .env("CARGO_PKG_VERSION", version)
            .write(file, LOCAL_NAMES);
        let mut ptx = CudaExt::new(builder);
        ptx.file(file).arch("80").output(CudaOutput::Ptx);
        let (_, hash) = without_hash(&text_of(&build(&project, &ptx)));
        assert!(hashes.insert(hash), "{package} {version} {builder} {file}");
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn code_with_no_local_name_outlives_a_new_version() {
    let mut project = project();
    let ptx = ext(CudaOutput::Ptx, &["saxpy.cu"], "80");
    build(project.env("CARGO_PKG_VERSION", "1.0.0"), &ptx);
    let bumped = build(project.env("CARGO_PKG_VERSION", "1.0.1"), &ptx);
    assert_eq!(bumped.steps_run(), 0);
}
