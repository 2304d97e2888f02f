//! `examples/cuda-launch`, through cudarc, on the stand-in NVIDIA driver.

use crate::nvidia_rig::NvidiaRig;
use crate::support::light_cuda::use_beside_cudarc;
use crate::support::os::symlink;
use crate::support::{Project, REPO, assert_has, fails, required, succeeds};

/// The example, to be built by nvcc 13.0 for its default architectures.
fn example() -> Project {
    let mut project = Project::new();
    for name in [
        "NVCC",
        "CUDA_COMPUTE_CAP",
        "TORCH_CUDA_ARCH_LIST",
        "CUDAARCHS",
    ] {
        project.env(name, "");
    }
    use_beside_cudarc(&mut project).make_example("cuda-launch");
    project
}

#[test]
#[ignore = "needs nvcc 13, and cudarc and ptoxide from the registry"]
fn the_example_computes_saxpy_from_embedded_ptx() {
    let project = example();
    // No machine code was built for this chip, so the fatbin's PTX runs too.
    let rig = NvidiaRig::new("12.0", "13.0");
    let text = succeeds(rig.attach(&mut project.cargo("run -q")));
    assert_has(
        text,
        &[
            "fatbin: compute_90 gave the right result",
            "ptx: compute_90 gave the right result",
        ],
    );

    // The driver's own record, so that nothing rests on what the example says.
    let launches = rig.launches();
    assert_eq!(launches.len(), 4);
    let x: Vec<f32> = (0..10_000_u16).map(f32::from).collect();
    let y: Vec<f32> = x.iter().map(|x| 2.0 * x + 1.0).collect();
    for pair in launches.chunks(2) {
        let (launch, shift) = (&pair[0], &pair[1]);
        assert_eq!(
            shift.args[0],
            [10_000_i32.to_le_bytes(), 0.5_f32.to_le_bytes()].concat()
        );
        assert_eq!(
            (launch.kernel.as_str(), launch.target.as_str()),
            ("saxpy", "sm_90")
        );
        assert_eq!(
            launch.args[..2],
            [10_000_i32.to_le_bytes(), 2.0_f32.to_le_bytes()]
        );
        assert_eq!(launch.finished_threads, 10 * 1024);
        assert_eq!(launch.floats(2), x);
        assert_eq!(launch.floats(3), y);
    }

    // The example notices a launch that did nothing.
    let idle = NvidiaRig::new("12.0", "13.0").idle();
    assert_has(
        fails(idle.attach(&mut project.cargo("run -q"))),
        &["y[0] is 1"],
    );
}

#[test]
#[ignore = "needs nvcc 13, and cudarc and ptoxide from the registry"]
fn with_a_driver_that_is_too_old_the_error_names_both_versions() {
    let project = example();
    for (device, code) in [
        ("12.0", "its PTX for compute_90"),
        ("8.6", "its machine code for sm_80"),
    ] {
        let rig = NvidiaRig::new(device, "12.8");
        let text = fails(rig.attach(&mut project.cargo("run -q")));
        assert_has(
            &text,
            &[
                code,
                "needs a driver for CUDA 13.0",
                "this driver is for CUDA 12.8",
                "Update the NVIDIA",
            ],
        );
        assert!(
            !text.contains("nvidia rig:"),
            "the driver was given code that it refused:\n{text}"
        );
        assert!(rig.launches().is_empty());
    }
}

/// The first code block of a page that starts with `start`, without its fence.
pub fn code_block(page: &str, start: &str) -> String {
    let text = std::fs::read_to_string(std::path::Path::new(REPO).join(page)).unwrap();
    let mut blocks = text
        .split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap().1);
    blocks
        .find(|block| block.starts_with(start))
        .unwrap()
        .to_owned()
}

#[test]
#[ignore = "needs nvcc 13, and cudarc and ptoxide from the registry"]
fn the_first_pages_of_the_manual_launch_their_kernel() {
    for page in ["README.md", "docs/getting-started.md"] {
        let project = example();
        for file in ["cuda/saxpy.cu", "build.rs", "src/main.rs"] {
            project.write(file, code_block(page, &format!("// {file}")));
        }
        let rig = NvidiaRig::new("12.0", "13.0");
        assert_has(
            succeeds(rig.attach(&mut project.cargo("run -q"))),
            &["[12.0, 14.0, 16.0]"],
        );
    }
}

/// Cargo resolves this crate's dependencies anew, and so compiles them, kernelsmith and the rig once more.
#[test]
#[ignore = "needs nvcc 13, and cudarc and ptoxide from the registry"]
fn the_readmes_own_commands_launch_its_kernel() {
    let toolkit = required("KERNELSMITH_TEST_CUDA13");
    let mut project = Project::new();
    // The wheels stand in for those that the README installs.
    project
        .env("CUDA_HOME", &toolkit)
        .env("VIRTUAL_ENV", &toolkit);
    project.write("keep", "");
    symlink(REPO, project.path("kernelsmith")).unwrap();
    let run = |start: &str, dir: &str| {
        let mut shell = project.command("bash");
        shell.current_dir(project.path(dir));
        succeeds(shell.args(["-e", "-c", &code_block("README.md", start)]))
    };
    run("cargo new", "");
    for file in ["cuda/saxpy.cu", "build.rs", "src/main.rs"] {
        project.write(
            format!("saxpy/{file}"),
            code_block("README.md", &format!("// {file}")),
        );
    }
    assert_has(
        run("cargo build --manifest-path", "saxpy"),
        &["[12.0, 14.0, 16.0]"],
    );
}
