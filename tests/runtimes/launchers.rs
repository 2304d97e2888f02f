//! Typed launchers and instances of templates.

use std::fs;

use kernelsmith::{Budget, Builder, CudaExt, CudaOutput, Launchers};

use crate::nvidia_rig::NvidiaRig;
use crate::support::light_cuda::{light_cuda, use_beside_cudarc};
use crate::support::*;

const SAXPY: &str = r#"extern "C" __global__ void __launch_bounds__(256) saxpy(int n, float a, const float *x, float *y) { y[0] += a * n; }
#if __CUDA_ARCH__ >= 900
extern "C" __global__ void newer() {}
#endif
"#;
const BUILD: &str = r#"CudaExt::new("gpu").file("cuda/ops.cu").archs(["80+PTX", "90"]).launchers(Launchers::Cudarc)"#;

/// A crate with `cudarc` and `half`.
pub fn cudarc_project() -> Project {
    let mut project = Project::new();
    use_beside_cudarc(&mut project).make_example("cuda-launch");
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    let manifest = manifest.replace("\"nvrtc\",", "\"nvrtc\", \"f16\",");
    project.write(
        "Cargo.toml",
        manifest.replace("[dependencies]\n", "[dependencies]\nhalf = \"2\"\n"),
    );
    project
        .write("cuda/ops.cu", SAXPY)
        .build_rs(&format!("{BUILD}.compile()?;"));
    project
}

pub fn with_calls<'a>(project: &'a Project, calls: &str) -> &'a Project {
    let main = format!(
        "//! A test.
        #![deny(warnings, missing_docs)]
        use cudarc::driver::*;
        kernelsmith::include_launchers!(\"gpu\");
        fn main() -> Result<(), Box<dyn std::error::Error>> {{
            let context = CudaContext::new(0)?;
            let (ops, stream) = (Ops::load(&context)?, context.default_stream());
            let config = LaunchConfig {{ grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 }};
            let (x, mut y) = (stream.clone_htod(&[3.0_f32])?, stream.clone_htod(&[1.0_f32, 1.0])?);
            unsafe {{ {calls} }}
            Ok(())
        }}"
    );
    project.write("src/main.rs", main)
}

pub fn cuda_project() -> Project {
    let mut project = Project::new();
    project.env("CUDA_HOME", light_cuda());
    project
}

/// For sources that need more than the headers of [`light_cuda`].
pub fn project_with_nvidias_headers() -> Project {
    let mut project = Project::new();
    project.env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA13"));
    project
}

/// The Rust that `include_launchers!` would include.
#[track_caller]
pub fn launchers_of(project: &Project, builder: &impl Builder) -> String {
    let built = project.kernels().add(builder).compile().unwrap();
    fs::read_to_string(built.generated_file().with_extension("launchers.rs")).unwrap()
}

/// Each method of `Launchers::Raw` in it, as in `fill(n: i32)`.
pub fn methods_in(code: &str) -> Vec<String> {
    let mut methods = Vec::new();
    for rest in code.split("/// The call of ").skip(1) {
        let (_, rest) = rest.split_once("    pub fn ").unwrap();
        let (head, _) = rest.split_once("\n    ) ->").unwrap();
        let (name, params) = head.split_once("(\n        &self,").unwrap();
        let params: Vec<_> = params.split_whitespace().collect();
        methods.push(format!(
            "{name}({})",
            params.join(" ").trim_end_matches(',')
        ));
    }
    methods.sort();
    methods
}

const RIGHT_CALL: &str = "ops.saxpy(&stream, config, 3, 2.0, &x, &mut y)?;";

#[test]
#[ignore = "needs nvcc 13, and cudarc from the registry"]
fn wrong_calls_do_not_compile() {
    let project = cudarc_project();
    let guide = crate::cuda::code_block("docs/launchers.md", "kernelsmith::include_launchers");
    let (_, call) = guide.split_once("unsafe { ").unwrap();
    let call = format!("let n = 3; {}?;", call.split_once(" }").unwrap().0);
    succeeds(&mut with_calls(&project, &call).cargo("clippy"));
    succeeds(
        project
            .cargo("doc --no-deps")
            .env("RUSTDOCFLAGS", "-Dwarnings"),
    );
    for (arguments, error) in [
        ("3, &x, &mut y", "E0061"),
        ("3, 2.0_f64, &x, &mut y", "expected `f32`, found `f64`"),
        ("2.0, 3, &x, &mut y", "E0308"),
        ("3, 2.0, &mut y, &x", "differ in mutability"),
        ("3, 2.0, &x, &y", "differ in mutability"),
        (
            "3, 2.0, &stream.clone_htod(&[1_u32])?, &mut y",
            "Element == f32",
        ),
    ] {
        let call = format!("ops.saxpy(&stream, config, {arguments})?;");
        assert_has(
            fails(&mut with_calls(&project, &call).cargo("check")),
            &[error],
        );
    }
    project.write(
        "cuda/ops.cu",
        SAXPY
            .replace("int n", "const int *n")
            .replace("* n", "* *n"),
    );
    assert_has(
        fails(&mut with_calls(&project, RIGHT_CALL).cargo("check")),
        &["E0308"],
    );
}

#[test]
#[ignore = "needs nvcc 13, and cudarc and ptoxide from the registry"]
fn bounds_and_missing_kernels_fail_before_the_driver() {
    let project = cudarc_project();
    project.build_rs(&format!("{BUILD}.output(CudaOutput::Ptx).compile()?;"));
    let calls = r#"let wide = LaunchConfig { block_dim: (32, 32, 1), ..config };
        println!("{}", ops.saxpy(&stream, wide, 3, 2.0, &x, &mut y).unwrap_err());
        println!("{}", ops.newer(&stream, config).unwrap_err());
        ops.saxpy(&stream, config, 3, 2.0, &kernelsmith::launch::DevicePointer::null(), &mut y.slice_mut(1..))?;
        println!("{:?}", stream.clone_dtoh(&y)?);"#;
    let rig = NvidiaRig::new("8.6", "13.0");
    assert_has(
        succeeds(rig.attach(&mut with_calls(&project, calls).cargo("run"))),
        &[
            "`saxpy` allows 256 threads in a block, and was given 1024",
            "compute_80 has no kernel `newer`",
            "[1.0, 7.0]",
        ],
    );
    let [launch] = &rig.launches()[..] else {
        panic!("there was not one launch")
    };
    assert_eq!(launch.args[2], [0; 8]);
}

#[test]
#[ignore = "needs nvcc 13, and cudarc from the registry"]
fn the_same_rust_compiles_without_a_toolchain() {
    for kept in [
        r#"prebuilt("prebuilt")"#,
        r#"signatures("gpu.signatures").skip_if_missing(true)"#,
    ] {
        let mut project = cudarc_project();
        with_calls(&project, RIGHT_CALL).build_rs(&format!("{BUILD}.{kept}.compile()?;"));
        succeeds(project.cargo("check").env("KERNELSMITH_PREBUILT", "update"));
        if let Ok(text) = fs::read_to_string(project.path("gpu.signatures")) {
            project.write(
                "gpu.signatures",
                format!("\u{feff}{}", text.replace('\n', "\r\n")),
            );
            succeeds(project.cargo("check").env("KERNELSMITH_PREBUILT", "check"));
        }
        project.clean();
        succeeds(project.cargo("check").env("DOCS_RS", "1"));
        project.env("KERNELSMITH_NVCC", "").path_without_compilers();
        succeeds(&mut project.cargo("check"));
    }
}

const KINDS_MAIN: &str = r#"
#![deny(warnings)]
use kernelsmith::launch::DevicePointer;
use std::mem::offset_of;
kernelsmith::include_kernels!("kinds");
kernelsmith::include_launchers!("kinds");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    assert_eq!((size_of::<Odd>(), offset_of!(Odd, grid), offset_of!(Odd, place)), (96, 16, 44));
    assert_eq!((offset_of!(Odd, table), offset_of!(Odd, inner)), (56, 72));
    let kinds = Kinds::select(KINDS.objects()[0].arch(), (13, 0))?;
    let odd = Odd { grid: [[0.0; 3], [0.0, 0.0, 1.5]], table: DevicePointer::<u16>::new(7), inner: Derived { more: 9, ..Default::default() }, ..Default::default() };
    let mut call = kinds.structs(true, odd, Float4 { x: 1.0, y: 2.0, z: 3.0, w: 4.0 }, &mut DevicePointer::null())?;
    let bytes = unsafe { call.pointers()[1].cast::<[u8; 96]>().read() };
    assert_eq!((&bytes[36..40], bytes[56], bytes[77]), (&1.5f32.to_le_bytes()[..], 7, 9));

    let mut buffer = [1; 512];
    let copy = kinds.copy_f16(5usize, &DevicePointer::<u16>::new(6), &mut DevicePointer::new(7))?;
    assert_eq!(copy.pack(&mut buffer)?[..24], [5u64, 6, 7].map(u64::to_le_bytes).concat());
    let _ = (kinds.match_(1, 2, 3, 4)?, kinds.ns_fill_int_ptr(&mut DevicePointer::<i32>::null())?);

    let _ = kinds.ns_walk(&mut DevicePointer::<NsNode>::null(), NsNode { id: 1, next: DevicePointer::null() })?;
    let scale = kinds.scale_f64(2f64, &mut DevicePointer::null())?;
    assert_eq!(scale.symbol(), c"_ZN2ns5scaleIdLj4EEEvT_PS1_");
    assert!(scale.check_block([257, 1, 1]).is_err());
    for name in ["scale_f64", "ns::scale<double, 4>", "ns::fill(int *)"] {
        assert!(kinds.code().kernel(name).is_some(), "{name}: {:?}", kinds.code());
    }
    assert!(kinds.code().kernel("ns::fill").is_none());
    Ok(())
}"#;

fn assert_kinds(project: &Project, builder: &str) {
    project.write(
        "k/kinds.cu",
        fs::read(fixture("launchers/kinds.cu")).unwrap(),
    );
    let build = format!(
        r#"{builder}.file("k/kinds.cu").instantiate("scale_f64", "ns::scale<double>").launchers(Launchers::Raw).compile()?;"#
    );
    let output = succeeds(&mut project.make_crate(&[], &build, KINDS_MAIN).cargo("run"));
    assert_has(
        &output,
        &[
            "`bits` has no launcher",
            "bit-field",
            "`Packed`, which is packed",
            "the union `Either`",
            "pointer to a function",
        ],
    );
    assert_eq!(output.matches("has no launcher").count(), 4, "{output}");
    assert!(!project.build_reruns_script());
}

#[test]
#[ignore = "needs nvcc 13"]
fn nvcc_tells_each_kind_of_parameter() {
    let project = project_with_nvidias_headers();
    for options in [
        r#"arch("80")"#,
        r#"archs(["80", "90"]).split_archs(false)"#,
        r#"arch("80").device_link(true)"#,
    ] {
        assert_kinds(&project, &format!("CudaExt::new(\"kinds\").{options}"));
    }
}

#[test]
#[ignore = "needs nvcc 12.9"]
fn the_conda_nvcc_does_too() {
    let mut project = Project::new();
    assert_kinds(
        project.env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA12")),
        r#"CudaExt::new("kinds").arch("80")"#,
    );
}

#[test]
#[ignore = "needs the newest nvcc"]
fn the_newest_nvcc_does_too() {
    let mut project = Project::new();
    assert_kinds(
        project.env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA_NEWEST")),
        r#"CudaExt::new("kinds").archs(["80", "120"])"#,
    );
}

fn assert_kinds_with_clang(clang: &str) {
    let mut project = Project::new();
    project
        .env("ROCM_PATH", amd_rig::rocm_root())
        .env("CLANG", clang);
    assert_kinds(&project, r#"AmdgpuBuild::new("kinds").arch("gfx942")"#);
}

#[test]
#[ignore = "needs clang 22, and ROCm"]
fn rocm_clang_does_too() {
    assert_kinds_with_clang("clang-22");
}

#[test]
#[ignore = "needs clang 19, and ROCm"]
fn rocm_an_older_clang_does_too() {
    assert_kinds_with_clang("clang-19");
}

#[test]
#[ignore = "needs clang 22"]
fn c_and_opencl_kernels_have_launchers_without_std() {
    let project = Project::new();
    project.write("k/a.c", "typedef struct { short s; long l; } Pair;\n[[clang::amdgpu_kernel]] void in_c(Pair pair, const char *text) {}");
    project.write("k/b.cl", "kernel void in_cl(global const float2 *from, uint count) {}\nkernel void shares(local int *tile) {}");
    let library = r#"#![no_std]
        use kernelsmith::launch::{DevicePointer, LaunchError};
        kernelsmith::include_launchers!("both");
        pub fn calls(both: Both, from: DevicePointer<Float2>) -> Result<(), LaunchError> {
            let _ = (both.in_c(Pair { s: 1i16, l: 2i64 }, &DevicePointer::<i8>::null())?, both.in_cl(&from, 1u32)?);
            Ok(())
        }"#;
    project.make_crate(&[], r#"AmdgpuBuild::new("both").files(["k/*"]).arch("gfx942").launchers(Launchers::Raw).compile()?;"#, "fn main() {}");
    assert_has(
        succeeds(
            &mut project
                .write("src/lib.rs", library)
                .cargo("clippy -- -Dwarnings"),
        ),
        &["`shares` has no launcher"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn instances_go_to_the_source_that_has_the_template() {
    let project = cuda_project();
    let mentions = r#"// __global__ void scale(T *p) is elsewhere.
        /* So is template <class T> __global__ void scale(T). */
        const char quote = '"', *text = "__global__ void scale(", *raw = R"x(" __global__ void scale()x";
        #if 0
        template <class T> __global__ void scale(T *p) {}
        #endif
        __global__ void other() {}"#;
    project
        .write("k/a.cu", mentions)
        .write("k/b.cu", "#include \"scale.cuh\"");
    project.write(
        "k/scale.cuh",
        "template <class T, int N> __global__ void __launch_bounds__(N) scale(T *p) { *p *= N; }",
    );
    let mut build = CudaExt::new("gpu");
    build
        .files(["k/*.cu"])
        .arch("80")
        .instantiate("big", "scale<float, 256>")
        .require_kernel("big")
        .require_kernel("scale<float,256>");
    let compile = |project: &Project, build: &CudaExt| project.kernels().add(build).compile();
    let built = compile(&project, &build).unwrap();
    assert_eq!(
        built.module("b").unwrap().objects[0].kernels[0].name,
        "_Z5scaleIfLi256EEvPT_"
    );
    assert_eq!(
        compile(&project.second_checkout(), &build)
            .unwrap()
            .steps_run(),
        0
    );

    let other = project.second_checkout();
    for name in ["a", "b"] {
        other.write(
            format!("k/{name}.cu"),
            format!("namespace {name} {{ template <class T> __global__ void fwd(T) {{}} }}"),
        );
    }
    let mut both = CudaExt::new("both");
    both.files(["k/*.cu"])
        .arch("80")
        .instantiate("one", "a::fwd<int>")
        .instantiate("two", "b::fwd<int>");
    compile(&other, both.require_kernel("one").require_kernel("two")).unwrap();

    let over = compile(
        &project,
        build.clone().budget("scale<*>", Budget::new().registers(1)),
    );
    assert_has(over.unwrap_err(), &["`big` takes"]);
    assert_has(
        compile(&project, build.clone().instantiate("x", "absent<int>")).unwrap_err(),
        &["no CUDA or HIP source has", "absent"],
    );
    assert_has(
        compile(&project, build.instantiate("x", "scale<int>")).unwrap_err(),
        &["instantiate(x)"],
    );
}

#[test]
#[ignore = "needs nvcc 13 and candle's kernels"]
fn candles_kernels_that_macros_make_have_launchers() {
    let project = project_with_nvidias_headers();
    let mut build = CudaExt::new("candle");
    build.files(
        ["affine.cu", "fill.cu"]
            .map(|name| required("KERNELSMITH_TEST_CANDLE").join("src").join(name)),
    );
    let built = project
        .kernels()
        .add(
            build
                .arch("90")
                .output(CudaOutput::Ptx)
                .launchers(Launchers::Cudarc),
        )
        .compile()
        .unwrap();
    let code = fs::read_to_string(built.generated_file().with_extension("launchers.rs")).unwrap();
    let kernels: usize = built
        .modules()
        .map(|module| module.objects[0].kernels.len())
        .sum();
    assert_eq!(code.matches("pub unsafe fn").count(), kernels);
    assert_has(
        code,
        &["numel: usize", "inp: &impl Buffer<Element = ::half::bf16>"],
    );
}
