//! The stand-in NVIDIA driver itself, against the CPU's arithmetic and NVIDIA's `cuda.h`.

use std::process::Command;

use crate::nvidia_rig::{AttributeCall, NvidiaRig, library_dir};
use crate::support::{Project, assert_has, copy_tree, fails, fixture, required, succeeds};

/// The fixture, with one of its host programs built.
fn project_with(program: &str) -> Project {
    let include = required("KERNELSMITH_TEST_CUDA13").join("include");
    let project = Project::new();
    copy_tree(&fixture("cuda/rig"), &project.root);
    let mut compiler = project.command("c++");
    compiler
        .arg(format!("{program}.cpp"))
        .args(["-std=c++17", "-o", program, "-lcuda", "-L"])
        .arg(library_dir());
    succeeds(compiler.arg("-I").arg(include));
    project
}

fn nvcc(project: &Project) -> Command {
    project.command(required("KERNELSMITH_TEST_CUDA13").join("bin/nvcc"))
}

/// The cases of `cases.cpp`, which checks the results itself.
struct Cases(Project);

impl Cases {
    fn new() -> Self {
        Self(project_with("cases"))
    }

    /// Compiles the kernels for the cases that follow, and returns what nvcc printed.
    fn compile(&self, args: &[&str]) -> String {
        succeeds(nvcc(&self.0).args(["-O3", "-o", "image"]).args(args))
    }

    /// The rig that the case ran on, and what it printed.
    fn run(&self, case: &str, device: &str) -> (NvidiaRig, String) {
        let rig = NvidiaRig::new(device, "13.0");
        let mut command = self.0.command(self.0.path("cases"));
        let output = succeeds(rig.attach(command.args([case, "image"])));
        (rig, output)
    }
}

#[test]
#[ignore = "needs nvcc 13, and ptoxide from the registry"]
fn the_rig_computes_as_the_cpu_does_and_refuses_with_the_drivers_codes() {
    let project = project_with("host");
    for format in ["-ptx", "-cubin", "-fatbin"] {
        succeeds(nvcc(&project).args([format, "-arch=sm_80", "kernels.cu"]));
    }
    let host = |image: &str| {
        let mut command = project.command(project.path("host"));
        command.arg(image);
        command
    };

    for image in ["kernels.ptx", "kernels.fatbin"] {
        let rig = NvidiaRig::new("8.6", "13.0");
        succeeds(rig.attach(&mut host(image)));
        let [separate, packed, out_of_bounds] = &rig.launches()[..] else {
            panic!("not three launches")
        };
        assert_eq!((separate.is_packed, packed.is_packed), (false, true));
        for launch in [separate, packed] {
            assert_eq!(
                (launch.grid, launch.block, launch.shared_bytes),
                ([2, 2, 3], [2, 3, 2], 384)
            );
            assert_eq!(
                launch.args.iter().map(Vec::len).collect::<Vec<_>>(),
                [1, 32, 8, 8]
            );
        }
        assert_eq!(
            (out_of_bounds.kernel.as_str(), out_of_bounds.status),
            ("store", 700)
        );
    }

    let refusals = [
        (
            "kernels.ptx",
            "8.6",
            "12.9",
            "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        ),
        (
            "kernels.fatbin",
            "9.0",
            "12.9",
            "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
        ),
        ("kernels.ptx", "7.5", "13.0", "CUDA_ERROR_INVALID_PTX"),
        (
            "kernels.fatbin",
            "7.5",
            "13.0",
            "CUDA_ERROR_NO_BINARY_FOR_GPU",
        ),
        (
            "kernels.cubin",
            "9.0",
            "13.0",
            "CUDA_ERROR_NO_BINARY_FOR_GPU",
        ),
        // A real driver would load this one.
        ("kernels.cubin", "8.6", "13.0", "CUDA_ERROR_NOT_SUPPORTED"),
    ];
    for (image, device, driver, code) in refusals {
        assert_has(
            fails(NvidiaRig::new(device, driver).attach(&mut host(image))),
            &["cuModuleLoadData", code],
        );
    }
}

#[test]
#[ignore = "needs nvcc 13, and ptoxide from the registry"]
fn each_loaded_module_has_its_own_variables() {
    let cases = Cases::new();
    for format in ["-ptx", "-fatbin"] {
        cases.compile(&[format, "-arch=sm_80", "variables.cu"]);
        cases.run("variables", "8.6");
    }
}

#[test]
#[ignore = "needs nvcc 13, and ptoxide from the registry"]
fn launch_modes_are_checked_logged_and_run() {
    let cases = Cases::new();
    cases.compile(&["-ptx", "-arch=sm_80", "modes.cu"]);
    let (rig, output) = cases.run("cooperative", "8.6");
    assert_has(output, &["the kernel ran into `trap`"]);
    let logged: Vec<_> = rig
        .launches()
        .iter()
        .map(|launch| (launch.is_cooperative, launch.status))
        .collect();
    assert_eq!(logged, [(true, 0), (true, 0), (true, 0), (false, 719)]);
    let (_, output) = cases.run("stuck", "8.6");
    assert_has(output, &["1 of 4 threads got past their barriers"]);
    cases.run("no_clusters", "8.6");

    cases.compile(&["-fatbin", "-arch=sm_90", "modes.cu"]);
    let (rig, _) = cases.run("clusters", "9.0");
    let logged: Vec<_> = rig
        .launches()
        .iter()
        .map(|launch| (launch.cluster, launch.is_programmatic))
        .collect();
    let wanted = [
        (None, false),
        (Some([2, 1, 1]), false),
        (Some([3, 1, 1]), false),
        (Some([8, 1, 1]), true),
        (Some([16, 1, 1]), false),
    ];
    assert_eq!(logged, wanted);
    let [call] = &rig.attribute_calls()[..] else {
        panic!("not one call")
    };
    assert_eq!(call.kernel, "plain");
    assert_eq!(
        call.attribute,
        AttributeCall::NON_PORTABLE_CLUSTER_SIZE_ALLOWED
    );
}

#[test]
#[ignore = "needs nvcc 13, and ptoxide from the registry"]
fn dynamic_shared_memory_is_limited_by_the_function_and_the_chip() {
    /// The 1,000 bytes of the kernel's array, rounded up to where dynamic shared memory starts.
    const STATIC_BYTES: i32 = 1008;
    let size = format!("{STATIC_BYTES} bytes smem");
    let cases = Cases::new();
    let ptxas = cases.compile(&["-fatbin", "-arch=sm_75", "-Xptxas=-v", "modes.cu"]);
    assert_has(ptxas, &[&size]);
    for (device, kib) in [
        ("7.5", 64),
        ("8.0", 163),
        ("8.6", 99),
        ("9.0", 227),
        ("12.0", 99),
    ] {
        let (rig, output) = cases.run("shared_memory", device);
        assert_has(output, &[&size]);
        let mut calls = rig.attribute_calls();
        calls.retain(|call| call.attribute == AttributeCall::MAX_DYNAMIC_SHARED_SIZE_BYTES);
        let logged: Vec<_> = calls.iter().map(|call| (call.value, call.status)).collect();
        let most = kib * 1024 - STATIC_BYTES;
        assert_eq!(logged, [(most + 1, 1), (most, 0), (16, 0)]);
    }
}

#[test]
#[ignore = "needs nvcc 13, and ptoxide from the registry"]
fn the_device_names_itself_and_encodes_tensor_maps() {
    let cases = Cases::new();
    cases.compile(&["-ptx", "-arch=sm_80", "kernels.cu"]);
    for device in ["8.6", "9.0"] {
        let (_, output) = cases.run("device", device);
        assert_has(output, &["kernelsmith stand-in\n"]);
    }
}

#[test]
#[ignore = "needs nvcc 13, and ptoxide from the registry"]
fn floats_warps_and_an_rms_norm_give_the_cpus_results() {
    let cases = Cases::new();
    // Each of these chips has instructions for bf16 that the one before lacks.
    for arch in ["-arch=sm_75", "-arch=sm_80", "-arch=sm_90"] {
        for case in ["floats", "norm"] {
            cases.compile(&["-ptx", arch, &format!("{case}.cu")]);
            cases.run(case, "9.0");
        }
    }
    cases.compile(&["-ptx", "-arch=sm_80", "warps.cu"]);
    cases.run("warps", "9.0");
}
