//! Real crates through real `cargo`.

use crate::local_names::stable_path_flags_in;
use crate::support::light_cuda::use_beside_cudarc;
use crate::support::{assert_has, copy_tree};
use crate::*;

const CANDLE_BUILD: &str = r#"
    let mut candle = CudaExt::new("candle");
    candle.files(["kernels/*.cu"]).exclude("mmvq_gguf.cu").output(CudaOutput::Ptx);
    let built = candle.compile()?;
    std::fs::write("../commands", Kernels::new("candle").add(&candle).dry_run()?.join("\n")).unwrap();
    println!("cargo::warning={} compiled", built.steps_run());"#;
const CANDLE_MAIN: &str = r#"
kernelsmith::include_kernels!("candle");
fn main() {
    for module in MODULES {
        let code = module.select("sm_89").unwrap();
        let text = code.ptx().unwrap();
        assert_eq!(code.ptx_cstr().unwrap().to_bytes(), code.bytes());
        assert_eq!(code.kernels().len(), text.matches(".entry ").count());
        std::fs::write(format!("../{}.ours", module.name()), text).unwrap();
    }
}"#;

#[test]
#[ignore = "needs nvcc 13 and the sources of candle-kernels"]
fn candle_kernels_equal_plain_nvccs_and_compile_once() {
    let mut project = project_with(&wheels());
    copy_tree(
        &required("KERNELSMITH_TEST_CANDLE").join("src"),
        &project.path("kernels"),
    );
    project
        .env("CUDA_COMPUTE_CAP", "80")
        .make_crate(&[], CANDLE_BUILD, CANDLE_MAIN);
    assert_has(succeeds(&mut project.cargo("run")), &[" 11 compiled"]);
    let commands = std::fs::read_to_string(project.path("../commands")).unwrap();
    std::thread::scope(|scope| {
        for names in [
            "quantized",
            "affine binary cast conv fill indexing reduce sort ternary unary",
        ] {
            let (project, commands) = (&project, &commands);
            scope.spawn(move || {
                for name in names.split(' ') {
                    let source = format!("kernels/{name}.cu");
                    let ours = commands.lines().find(|line| line.contains(&source));
                    let same_id = stable_path_flags_in(ours.unwrap());
                    let args = format!(
                        "{same_id} --expt-relaxed-constexpr -std=c++17 -O3 -arch=sm_80 -ptx kernels/{name}.cu -o ../{name}.plain"
                    );
                    succeeds(project.command(wheels().join("bin/nvcc")).args(args.split(' ')));
                    let read = |end: &str| std::fs::read(project.path(format!("../{name}.{end}"))).unwrap();
                    assert!(read("ours") == read("plain"), "{name}");
                }
            });
        }
    });
    assert!(!project.build_reruns_script());

    let header = std::fs::read_to_string(project.path("kernels/binary_op_macros.cuh")).unwrap();
    project.write(
        "kernels/binary_op_macros.cuh",
        format!("// edited\n{header}"),
    );
    assert_has(succeeds(&mut project.cargo("build")), &[" 0 compiled"]);
    project.write(
        "kernels/binary_op_macros.cuh",
        header + "\nstruct edited;\n",
    );
    assert_has(succeeds(&mut project.cargo("build")), &[" 1 compiled"]);
    project.clean();
    assert_has(succeeds(&mut project.cargo("build")), &[" 0 compiled"]);
    // Another profile, without building every dependency for it again.
    let profile = format!("profile.dev.package.{}.opt-level=3", project.name);
    assert_has(
        succeeds(project.cargo("build --config").arg(profile)),
        &["Compiling", " 0 compiled"],
    );
}

const QUERY_BUILD: &str = r#"
    let mut ops = CudaExt::new("ops");
    if let Ok(toolkit) = ops.toolkit() {
        println!("cargo::warning={:?} {} {:?}", toolkit.version(), toolkit.oldest_arch(), toolkit.archs());
    }
    ops.files(["saxpy.cu", "modern.cu"]).file_min_arch("modern.cu", "8.0").compile()?;"#;
const QUERY_MAIN: &str = r#"
#![deny(warnings)]
kernelsmith::include_kernels!("ops");
fn main() {
    let releases = [cfg!(kernelsmith_cuda_at_least = "12.8"), cfg!(kernelsmith_cuda_at_least = "13.1")];
    println!("releases {releases:?} {}", cfg!(kernelsmith_cuda_version = "13.0"));
    println!("modern {} {}", cfg!(kernelsmith_cuda_file = "modern"), cfg!(kernelsmith_arch = "sm_80"));
    for (module, device) in [(&SAXPY, "sm_75"), (&MODERN, "sm_75"), (&MODERN, "sm_86")] {
        let code = module.select(device).map(|code| (code.arch(), code.toolchain()));
        println!("{} on {device}: {code:?}", module.name());
    }
}"#;

#[test]
#[ignore = "needs nvcc 13"]
fn a_crate_sees_the_toolkit_and_the_architectures() {
    let mut project = project();
    project.write(
        "modern.cu",
        "#if __CUDA_ARCH__ && __CUDA_ARCH__ < 800\n#error too old\n#endif\n__global__ void k() {}\n",
    );
    project.make_crate(&[], QUERY_BUILD, QUERY_MAIN);
    let no_gpu = project.script("nvidia-smi", "exit 9").with_file_name("");
    project.env(
        "PATH",
        format!("{}:{}", no_gpu.display(), required("PATH").display()),
    );
    let run = |archs: &str| {
        succeeds(
            project
                .cargo("run")
                .env("KERNELSMITH_CUDA_ARCH_LIST", archs),
        )
    };

    let both = run("75 80");
    assert_has(
        &both,
        &[
            r#"(13, 0) 75 ["sm_75", "sm_80"]"#,
            "releases [true, false] true",
            "modern true true",
        ],
    );
    assert_has(
        &both,
        &[
            r#"saxpy on sm_75: Ok(("sm_75", "nvcc 13.0."#,
            r#"modern on sm_86: Ok(("sm_80""#,
        ],
    );
    assert_has(&both, &["modern on sm_75: Err"]);
    assert_has(
        run("75"),
        &["modern false false", "needs a newer architecture"],
    );
    assert_has(
        run(""),
        &[
            "portable PTX (compute_75)",
            "KERNELSMITH_CUDA_ARCH_LIST",
            r#"sm_75: Ok(("compute_75""#,
        ],
    );
    assert_has(
        succeeds(project.cargo("run").env("DOCS_RS", "1")),
        &["releases [false, false] false", "DOCS_RS"],
    );
}

#[test]
#[ignore = "needs nvcc 13, and cudarc from the registry"]
fn the_example_says_that_there_is_no_gpu() {
    let mut project = bare_project();
    use_beside_cudarc(&mut project);
    // A real driver then has none either. `tests/runtimes` has the launch.
    project.env("CUDA_VISIBLE_DEVICES", "-1");
    let text = succeeds(&mut project.make_example("cuda-launch").cargo("run -q"));
    assert_has(
        &text,
        &[
            "fatbin: embedded for sm_75, sm_80, sm_90, compute_90",
            "ptx: embedded for compute_75",
        ],
    );
    assert_has(&text, &["no GPU, so nothing was launched"]);
}
