//! `examples/python-wheel`, packaged by maturin as its guide says.

use std::fs;

use crate::nvidia_rig::NvidiaRig;
use crate::support::*;

const CALL: &str = "import gpu_ops; print(gpu_ops.scale([1, 2, 3], 10))";

#[test]
#[ignore = "needs nvcc 13, maturin, and pyo3 and cudarc from the registry"]
fn maturin_builds_a_wheel_with_no_toolkit() {
    let example = std::path::Path::new(REPO).join("examples/python-wheel");
    let mut project = Project::new();
    copy_tree(&example, &project.root);
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    project.write(
        "Cargo.toml",
        manifest.replace("\"../..\"", &format!("{REPO:?}")),
    );
    // Cargo compiles cudarc again whenever one of these changes.
    project.env("CUDA_HOME", "").env("CUDA_PATH", "");
    let maturin = |project: &Project, mode: &str, nvcc: &std::path::Path| {
        let mut command = project.command("maturin");
        command.args(["build", "--out", "dist"]);
        command.env("KERNELSMITH_PREBUILT", mode);
        succeeds(command.env("KERNELSMITH_NVCC", nvcc));
    };
    let nvcc = required("KERNELSMITH_TEST_CUDA13").join("bin/nvcc");
    maturin(&project, "update", &nvcc);
    project.remove("dist");
    fs::remove_dir_all(&project.cache).unwrap();
    maturin(&project, "check", "absent".as_ref());

    let mut pip = project.command("pip");
    pip.args(["install", "--no-index", "--target", "site"]);
    succeeds(pip.args(files_below(&project.path("dist"))));
    project.env("PYTHONPATH", "site");
    let rig = NvidiaRig::new("12.0", "13.0");
    let printed = succeeds(rig.attach(project.command("python3").args(["-c", CALL])));
    assert_has(printed, &["[10.0, 20.0, 30.0]"]);
    succeeds(project.command("python3").args(["-c", "import gpu_ops"]));
}
