//! What the authors and users of real CUDA crates meet every day.

use std::fs;
use std::time::Duration;

use kernelsmith::{CudaExt, CudaOutput, ErrorKind};

use crate::support::*;
use crate::*;

#[test]
#[ignore = "needs nvcc 13"]
fn an_author_chooses_where_architectures_come_from() {
    let mut project = project();
    let mut ops = CudaExt::new("ops");
    ops.file("saxpy.cu");
    let chosen = |project: &Project, ops: &CudaExt| {
        let toolkit = project.kernels().toolkit(ops).unwrap();
        format!(
            "{} from {}",
            toolkit.archs().join(" "),
            toolkit.arch_origin()
        )
    };
    project.env("CUDAARCHS", "80;86-real;90-virtual");
    assert_eq!(
        chosen(&project, &ops),
        "sm_80 compute_80 sm_86 compute_90 from CUDAARCHS"
    );
    project.env("CUDAARCHS", "OFF");
    assert_eq!(chosen(&project, &ops), "compute_75 from the default");

    project.env("TORCH_CUDA_ARCH_LIST", "7.5 8.0");
    ops.arch_variables(["CUDA_COMPUTE_CAP"]).require_arch(true);
    assert_has(
        refusal(&project, &ops),
        &["`ops` needs an architecture", "CUDA_COMPUTE_CAP=86"],
    );
    project.env("CUDA_COMPUTE_CAP", "89");
    assert_eq!(chosen(&project, &ops), "sm_89 from CUDA_COMPUTE_CAP");
}

#[test]
#[ignore = "needs nvcc 13"]
fn an_authors_limits_hold_on_a_first_build() {
    for limit_jobs in [true, false] {
        let mut project = project();
        // The stand-in fails if another compile holds the directory.
        let body = format!(
            "case \"$*\" in *-MF*) mkdir '{0}' || exit 1; sleep 0.3; rmdir '{0}';; esac\nexec '{1}' \"$@\"",
            project.home.path().join("busy").display(),
            light_cuda().join("bin/nvcc").display()
        );
        let nvcc = project.script("nvcc", &body);
        project
            .env("NVCC", nvcc)
            .env("MAX_JOBS", "4")
            .write("a.cu", "");
        let mut ops = ext(CudaOutput::Ptx, &["a.cu"], "80 90");
        if limit_jobs {
            ops.max_jobs(1)
        } else {
            ops.memory_per_job(1 << 50)
        };
        assert_eq!(build(&project, &ops).steps_run(), 2);
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_log_gets_a_line_of_progress() {
    let mut project = project();
    let (go, real) = (
        project.home.path().join("go"),
        light_cuda().join("bin/nvcc"),
    );
    let body = format!(
        "case \"$*\" in *-MF*saxpy.cu*) until [ -e '{}' ]; do sleep 0.1; done;; esac\nexec '{}' \"$@\"",
        go.display(),
        real.display()
    );
    let nvcc = project.script("nvcc", &body);
    project.env("NVCC", nvcc).env("KERNELSMITH_PROGRESS", "");
    project.make_crate(
        &[],
        r#"CudaExt::new("ops").file("saxpy.cu").arch("80").compile()?;"#,
        "fn main() {}",
    );
    let mut cargo = project.command("setsid");
    let mut cargo = cargo
        .args(["-w", env!("CARGO"), "build"])
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(cargo.stderr.take().unwrap()))
        .map(Result::unwrap);
    let line = std::thread::scope(|scope| {
        let (seen, wait) = std::sync::mpsc::channel::<()>();
        let go = &go;
        scope.spawn(move || {
            let _ = wait.recv_timeout(Duration::from_secs(300));
            fs::write(go, "").unwrap();
        });
        let line = lines.find(|line| line.contains("kernelsmith 0/"));
        drop(seen);
        line
    });
    lines.for_each(drop);
    assert!(cargo.wait().unwrap().success());
    assert_has(line.unwrap(), &["compile saxpy.cu"]);
}

#[test]
fn skipping_needs_no_toolkit_and_leaves_nothing_that_could_run() {
    let mut project = bare_project();
    project.env("KERNELSMITH_SKIP", "1");
    let build = r#"let mut ops = CudaExt::new("ops");
        ops.file("saxpy.cu").require_arch(true).output(CudaOutput::Ptx).toolkit()?;
        ops.compile()?.write_ptx("ptx.rs")?;"#;
    let main = r#"mod ptx { include!(concat!(env!("OUT_DIR"), "/ptx.rs")); }
        kernelsmith::include_kernels!("ops");
        fn main() { println!("{}\n{}", ptx::SAXPY, SAXPY.select("sm_80").unwrap_err()); }"#;
    project.make_crate(&[], build, main);
    // Cargo refuses `cargo::` from such a crate.
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    project.write(
        "Cargo.toml",
        manifest.replace(
            "edition = \"2024\"",
            "edition = \"2021\"\nrust-version = \"1.70\"",
        ),
    );
    let output = succeeds(&mut project.cargo("run"));
    assert_eq!(
        output
            .matches("nothing is compiled when KERNELSMITH_SKIP is set")
            .count(),
        2,
        "{output}"
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn an_error_is_easy_to_find() {
    let project = project();
    project.write(
        "k/a.cu",
        "#include <vector>\n__global__ void k() { isKilled = 1; }\n",
    );
    project.make_crate(
        &[],
        r#"CudaExt::new("ops").file("k/a.cu").arch("80").flag("--verbose").compile()?;"#,
        "fn main() {}",
    );
    let output = fails(&mut project.cargo("build"));
    assert_has(&output, &["k/a.cu:2: error"]);
    assert!(
        output.lines().count() < 120 && !output.contains("memory") && !output.contains("#$"),
        "{output}"
    );
    project.write("k/a.cu", "__global__ void k() {}\n");
    let output = succeeds(&mut project.cargo("build"));
    assert!(!output.contains("warning"), "{output}");
}

#[test]
#[ignore = "needs nvcc 13, conda's nvcc 12.9 and clangd"]
fn clangd_finds_no_error_with_wheels_or_conda() {
    for toolkit in [wheels(), conda()] {
        let project = project_with(&toolkit);
        project.write("inc/n.h", "").write("a.cu", "#include <cuda_fp16.h>\n#include \"n.h\"\n\
            __global__ void k(half *p) { p[threadIdx.x] = __float2half(N); __syncthreads(); }\nvoid run() { k<<<1, 1>>>(nullptr); }\n");
        let mut ops = ext(CudaOutput::Fatbin, &["a.cu"], "80");
        ops.flags(["-Iinc", "-DN=1", "--use_fast_math"]);
        project.kernels().add(&ops).export("db").unwrap();
        assert_has(
            succeeds(project.command("clangd-22").args([
                "--compile-commands-dir=db",
                "--check=a.cu",
                "--check-locations=false",
            ])),
            &[" 0 errors"],
        );
    }
}

#[test]
#[ignore = "needs nvcc 13 and CUTLASS"]
fn cutlass_is_found_and_its_release_checked() {
    let mut project = project();
    let site = required("KERNELSMITH_TEST_CUTLASS");
    let root = site.join("cutlass_library/source");
    let mut ops = saxpy("80");
    ops.cutlass(true);
    let error = project.kernels().add(&ops).compile().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ToolchainMissing);
    assert_has(
        error,
        &["CUTLASS_DIR", "pip install --no-deps \"nvidia-cutlass\""],
    );
    for (variable, value) in [
        ("CUTLASS_DIR", &root),
        ("DEP_CUTLASS_INCLUDE", &root.join("include")),
        ("CONDA_PREFIX", &root),
        ("PYTHONPATH", &site),
    ] {
        project.env(variable, value);
        assert_has(
            commands(&project, ops.cutlass_versions((4, 2)..=(4, 2))),
            &["source/include", "tools/util/include"],
        );
        assert_has(
            refusal(&project, ops.cutlass_versions((3, 5)..(4, 0))),
            &["has release 4.2", "nvidia-cutlass>=3.5,<4.0"],
        );
        project.env(variable, "");
    }
}
