//! Work that one machine has done is not done on another.

use std::path::Path;

use kernelsmith::{AmdgpuOutput, CMakeRuntime, CudaExt, Launchers};

use crate::support::amd_rig::rocm_root;
use crate::support::light_cuda::light_cuda;
use crate::*;

const CUDA: &str = "extern \"C\" __global__ void fill(int n, int *p) { *p = n; }\n";

/// A machine with a toolkit of its own, whose `cicc` and `ptxas` write to `log`.
fn cuda_machine(server: &Nginx, log: &Path) -> Project {
    let mut project = writer(&server.url(), 0);
    let root = project.home.path().join("site/nvidia/cu13");
    toolkit::install(&light_cuda(), &root, log);
    project
        .env("CUDA_HOME", root)
        .env("CUDA_COMPUTE_CAP", "80")
        .write("k/a.cu", CUDA);
    project
}

fn uploads(server: &Nginx) -> usize {
    let requests = server.take_requests();
    requests.iter().filter(|seen| seen.method == "PUT").count()
}

#[test]
#[ignore = "needs nginx and nvcc 13"]
fn a_second_machine_compiles_no_cuda_and_shares_stages() {
    let server = Nginx::start();
    let log = tempfile::NamedTempFile::new().unwrap();
    let build = |project: &Project| {
        let mut cuda = CudaExt::new("ops");
        cuda.file("k/a.cu").arch("80").launchers(Launchers::Raw);
        project.kernels().add(&cuda).compile().unwrap()
    };
    let launchers = |project: &Project| {
        let mut files = files_below(&project.out());
        files.retain(|file| file.to_string_lossy().ends_with("launchers.rs"));
        fs::read_to_string(&files[0]).unwrap()
    };
    let first = cuda_machine(&server, log.path());
    let expected = contents(&build(&first));
    assert_has(toolkit::take_log(log.path()).concat(), &["cicc", "ptxas"]);
    assert!(uploads(&server) > 0);

    let second = cuda_machine(&server, log.path());
    let built = build(&second);
    assert_eq!(toolkit::take_log(log.path()), [""; 0]);
    assert_eq!((built.steps_run(), uploads(&server)), (0, 0));
    assert_eq!(contents(&built), expected);
    assert_has(launchers(&second), &["fn fill"]);

    // No machine has compiled this file, but its device code is known.
    let third = cuda_machine(&server, log.path());
    third.write("k/a.cu", format!("{CUDA}int on_host() {{ return 1; }}\n"));
    assert_eq!(contents(&build(&third)), expected);
    let stages = toolkit::take_log(log.path()).concat();
    assert!(
        stages.contains("cicc") && !stages.contains("bin/ptxas"),
        "{stages}"
    );
}

#[test]
#[ignore = "needs nginx, LLVM 22 and ROCm"]
fn a_second_machine_compiles_no_rocm_hip() {
    let server = Nginx::start();
    let build = || {
        let mut project = writer(&server.url(), 0);
        let root = project.home.path().join("rocm");
        for dir in ["include/hip", "share/hip", "amdgcn"] {
            copy_tree(&rocm_root().join(dir), &root.join(dir));
        }
        os::symlink(rocm_root().join("lib"), root.join("lib")).unwrap();
        project.env("ROCM_PATH", root);
        project.write("k/a.hip", format!("#include <hip/hip_runtime.h>\n{CUDA}"));
        let mut hip = AmdgpuBuild::new("ops");
        hip.file("k/a.hip").arch("gfx942");
        hip.output(AmdgpuOutput::StaticLib);
        let built = project.kernels().add(&hip).compile().unwrap();
        (
            built.steps_run(),
            fs::read(built.library().unwrap()).unwrap(),
        )
    };
    let (steps, library) = build();
    assert!(steps > 0);
    let (steps, same_library) = build();
    assert_eq!(steps, 0);
    assert!(library == same_library);
}

#[test]
#[ignore = "needs nginx, CMake, Ninja and nvcc 13"]
fn a_second_machine_compiles_nothing_for_cmake() {
    let server = Nginx::start();
    let log = tempfile::NamedTempFile::new().unwrap();
    let build = || {
        let project = cuda_machine(&server, log.path());
        let list = "cmake_minimum_required(VERSION 3.20)\nproject(p CUDA)\nadd_library(p STATIC kernels.cu)\n";
        project
            .write("native/CMakeLists.txt", list)
            .write("native/kernels.cu", CUDA);
        let mut cmake = CMakeRuntime::new("rt", project.path("native"));
        cmake.out_dir(project.out()).link_target("p").cache(true);
        for (name, value) in project.variables() {
            cmake.env(name, value);
        }
        let library = fs::read(&cmake.compile().unwrap().libraries()[0]).unwrap();
        // Each configure also compiles CMake's own test programs.
        let compiled = toolkit::take_log(log.path())
            .concat()
            .contains("kernels.cu");
        (compiled, library)
    };
    let (compiled, library) = build();
    assert!(compiled);
    let (compiled, same_library) = build();
    assert!(!compiled && library == same_library);
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn nothing_is_written_until_that_is_switched_on_and_then_earlier_work_is() {
    let server = Nginx::start();
    let mut first = machine(&server.url(), 1);
    let expected = contents(&build(&first));
    assert_eq!(uploads(&server), 0);
    assert_eq!(build(first.env(WRITE, "on")).steps_run(), 0);
    assert!(uploads(&server) > 0);

    let second = machine(&server.url(), 1);
    let built = build(&second);
    assert_eq!((built.steps_run(), contents(&built)), (0, expected.clone()));
    // It has kept what it got.
    server.take_requests();
    fs::remove_dir_all(second.out()).unwrap();
    assert_eq!(build(&second).steps_run(), 0);
    assert_eq!(server.take_requests().len(), 0);

    // The key is the same, so it is the entry's headers that tell.
    let other_header = machine(&server.url(), 2);
    assert_ne!(contents(&build(&other_header)), expected);
}

#[test]
#[ignore = "needs nginx and LLVM 22"]
fn eight_builds_that_write_at_once_leave_a_sound_cache() {
    let server = Nginx::start();
    // All have one key for the compile, and four results for it.
    let writers = [0, 1, 2, 3, 0, 1, 2, 3].map(|value| writer(&server.url(), value));
    let expected = std::thread::scope(|scope| {
        let threads = writers
            .each_ref()
            .map(|project| scope.spawn(|| contents(&build(project))));
        threads.map(|thread| thread.join().unwrap())
    });
    for blob in files_on(&server, "blob") {
        let digest = blake3::hash(&fs::read(&blob).unwrap());
        assert!(blob.ends_with(format!("v3-{digest}.blob")));
    }
    // A writer may have dropped another's entry, but the last one's is there.
    let mut full_hits = 0;
    for value in 0..4 {
        let reader = machine(&server.url(), value);
        let built = build(&reader);
        assert_eq!(contents(&built), expected[value as usize]);
        full_hits += usize::from(built.steps_run() == 0);
    }
    assert!(full_hits > 0);

    // Each adds what is missing in its next build.
    for project in &writers[..4] {
        build(project);
    }
    for value in 0..4 {
        assert_eq!(build(&machine(&server.url(), value)).steps_run(), 0);
    }
}
