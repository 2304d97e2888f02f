//! `examples/gpu-check` and the kernels of `examples/candle-rms-norm`, on the stand-in NVIDIA driver.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::nvidia_rig::{AttributeCall, Launch, NvidiaRig};
use crate::support::{Project, REPO, assert_has, copy_tree, required, succeeds};

/// `examples/gpu-check`, to be built by nvcc 13.0 for these architectures.
fn gpu_check(archs: &str) -> Project {
    let nvcc = required("KERNELSMITH_TEST_CUDA13").join("bin/nvcc");
    let mut project = Project::new();
    // Cargo compiles cudarc again whenever one of the first two changes.
    project
        .env("CUDA_HOME", "")
        .env("CUDA_PATH", "")
        .env("KERNELSMITH_NVCC", nvcc)
        .env("KERNELSMITH_CUDA_ARCH_LIST", archs)
        .make_example("gpu-check");
    project
}

/// The built `examples/gpu-check`.
struct GpuCheck<'a> {
    project: &'a Project,
    program: &'a Path,
}

impl GpuCheck<'_> {
    /// What it printed.
    #[track_caller]
    fn exits_with(&self, status: i32, rig: &NvidiaRig) -> String {
        let mut command = self.project.command(self.program);
        let output = rig.attach(&mut command).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{text}");
        text
    }
}

/// One test, since the build takes most of the time.
#[test]
#[ignore = "needs nvcc 13, and cudarc and ptoxide from the registry"]
fn gpu_check_passes_what_ran_and_nothing_else() {
    let mut project = gpu_check("8.0 9.0+PTX");
    project.env("KERNELSMITH_PREBUILT", "check");
    let check = GpuCheck {
        project: &project,
        program: &project.build_program(),
    };
    it_needs_no_library_of_a_toolkit(&check);
    machine_code_is_not_run(&check);
    a_newer_gpu_runs_the_ptx_of_the_fatbin(&check);
    an_older_gpu_skips_what_it_lacks(&check);
    wrong_results_fail_every_check(&check);
    a_run_that_checks_nothing_is_no_success(&check);
}

fn it_needs_no_library_of_a_toolkit(check: &GpuCheck) {
    let libraries = succeeds(check.project.command("ldd").arg(check.program));
    assert!(!libraries.contains("libcu"), "{libraries}");
}

fn machine_code_is_not_run(check: &GpuCheck) {
    let rig = NvidiaRig::new("9.0", "13.0");
    let text = check.exits_with(0, &rig);
    assert_has(
        &text,
        &[
            "fatbin: not run: the stand-in runs no machine code",
            "cubin: not run: the stand-in runs no machine code",
            "static library: not run: the CUDA runtime cannot use the stand-in",
            "| kernelsmith stand-in (`sm_90`) | CUDA 13.0 | nvcc 13.0.",
            "| not run | not run | `compute_90`: 13 passed | not run |\n",
        ],
    );
    let heading = text.lines().find(|line| line.starts_with("| GPU"));
    let support = fs::read_to_string(Path::new(REPO).join("docs/support.md")).unwrap();
    assert_has(support, &[heading.unwrap()]);
    the_driver_was_asked_for_each_mode(&rig);
}

/// The results alone would not show a mode that was lost, since the stand-in runs one launch after the other.
fn the_driver_was_asked_for_each_mode(rig: &NvidiaRig) {
    const MOST_SHARED_BYTES: u32 = 227 * 1024;
    let launches = rig.launches();
    let kernels_with = |has_mode: fn(&Launch) -> bool| -> Vec<&str> {
        let with_mode = launches.iter().filter(|launch| has_mode(launch));
        with_mode.map(|launch| launch.kernel.as_str()).collect()
    };
    assert_eq!(
        kernels_with(|launch| launch.is_cooperative),
        ["reverse_in_grid"; 2]
    );
    assert_eq!(
        kernels_with(|launch| launch.cluster == Some([4, 1, 1])),
        ["cluster_ranks"]
    );
    assert_eq!(kernels_with(|launch| launch.is_programmatic), ["consume"]);
    assert_eq!(
        kernels_with(|launch| launch.shared_bytes == MOST_SHARED_BYTES),
        ["reverse_in_shared"]
    );

    let [call] = &rig.attribute_calls()[..] else {
        panic!("not one call")
    };
    assert_eq!(call.attribute, AttributeCall::MAX_DYNAMIC_SHARED_SIZE_BYTES);
    assert_eq!(call.value, MOST_SHARED_BYTES as i32);
}

fn a_newer_gpu_runs_the_ptx_of_the_fatbin(check: &GpuCheck) {
    assert_has(
        check.exits_with(0, &NvidiaRig::new("12.0", "13.0")),
        &["| `compute_90`: 13 passed | not run | `compute_90`: 13 passed | not run |\n"],
    );
}

fn an_older_gpu_skips_what_it_lacks(check: &GpuCheck) {
    assert_has(
        check.exits_with(0, &NvidiaRig::new("8.6", "13.0")),
        &[
            "clusters: not run: it needs compute capability 9.0",
            "| `compute_80`: 11 passed; not run: clusters, programmatic launch |",
        ],
    );
}

fn wrong_results_fail_every_check(check: &GpuCheck) {
    assert_has(
        check.exits_with(1, &NvidiaRig::new("9.0", "13.0").idle()),
        &[
            "plain launch: FAILED: element 0 is 0.0, and should be 200.0",
            "| `compute_90`: 0 passed; FAILED: plain launch, constants,",
        ],
    );
}

fn a_run_that_checks_nothing_is_no_success(check: &GpuCheck) {
    assert_has(
        check.exits_with(2, &NvidiaRig::new("9.0", "12.8")),
        &["needs a driver for CUDA 13.0", "nothing was checked"],
    );
}

/// candle itself needs cuBLAS and cuRAND to start, so the example's Rust is only compiled, by its script `check`.
#[test]
#[ignore = "needs nvcc 13, and cudarc and ptoxide from the registry"]
fn the_candle_examples_kernels_give_the_hosts_results() {
    let example = Path::new(REPO).join("examples/candle-rms-norm");
    let project = gpu_check("8.0+PTX");
    copy_tree(&example.join("cuda"), &project.path("cuda"));
    project
        .write("build.rs", fs::read(example.join("build.rs")).unwrap())
        .write("src/main.rs", include_str!("programs/rms_norm.rs"));

    let rig = NvidiaRig::new("9.0", "13.0");
    let text = succeeds(rig.attach(&mut project.cargo("run -q")));
    assert_has(text, &["1000", "2048", "4096"]);
    let launches = rig.launches();
    let instances: BTreeSet<_> = launches.iter().map(|launch| &launch.kernel).collect();
    assert_eq!(instances.len(), 6);
}
