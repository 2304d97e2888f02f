//! What `constant`, `family` and `map_type` make of odd sources, and of mistakes.

use kernelsmith::{AmdgpuBuild, CudaExt, Family, Launchers};

use crate::launchers::{cuda_project, launchers_of, methods_in};
use crate::support::*;

const SOURCE: &str = "
constexpr int TILE = 8;
struct Pair { int a, b; };
constexpr Pair ORIGIN = {0, 0};
#if __CUDA_ARCH__ >= 900
constexpr int STAGES = 4;
#else
constexpr int STAGES = 2;
#endif
template <class T, int D> __global__ void gemv(Pair pair, T *y) {}
template <int D> struct Row { float values[D]; };
template <int D> __global__ void by_row(Row<D> row) {}
__global__ void plain(Pair pair) {}
";

fn builder() -> CudaExt {
    let mut builder = CudaExt::new("gpu");
    builder
        .file("ops.cu")
        .default_archs(["80"])
        .launchers(Launchers::Raw);
    builder
}

fn gemv() -> Family {
    Family::new("gemv", "gemv<{T}, {D}>")
        .types("T", ["float", "int"])
        .values("D", [1, 2])
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_name_that_means_nothing_is_an_error_with_the_nearest() {
    let project = cuda_project();
    project.write("ops.cu", SOURCE);
    let misspelled = Family::new("gemv", "gemvv<float, {D}>").values("D", [1]);
    let cases: [(CudaExt, &[&str]); 7] = [
        (
            builder().constant("TIEL").clone(),
            &["no source has a constant `TIEL`", "nearest are: TILE"],
        ),
        (
            builder().constant("ORIGIN").clone(),
            &["`ORIGIN` is not a number"],
        ),
        (
            builder().constant("STAGES").clone(),
            &[
                "`STAGES` differs between architectures",
                "2 on compute_80",
                "4 on compute_",
            ],
        ),
        (
            builder().map_type("Pari", "u64").clone(),
            &["uses a type `Pari`", "nearest are: Pair"],
        ),
        (
            builder().family(misspelled).clone(),
            &["nearest to `gemvv` are: gemv"],
        ),
        (
            builder().instantiate("g", "gevm<int, 1>").clone(),
            &["nearest to `gevm` are: gemv"],
        ),
        (
            builder()
                .family(Family::new("g", "gemv<{T}, 1>").values("T", ["int"]))
                .clone(),
            &["`int` is not an integer", "give it to `types`"],
        ),
    ];
    for (builder, parts) in cases {
        assert_has(
            project.kernels().add(&builder).compile().unwrap_err(),
            parts,
        );
    }
}

#[test]
fn a_mistake_in_the_settings_needs_no_compiler() {
    let mut project = Project::new();
    project.write("ops.cu", SOURCE);
    project.env("DOCS_RS", "1");
    let many = Family::new("g", "g<{A}, {B}>")
        .values("A", 0..200)
        .values("B", 0..200);
    for (family, message) in [
        (gemv().types("U", ["int"]), "has no `{U}`"),
        (gemv().types("T", ["int"]), "`T` is given twice"),
        (
            Family::new("g", "gemv<{T}, {D}>").values("D", [1]),
            "`{T}` has no choices",
        ),
        (
            Family::new("g", "gemv<int, {D}>").values("D", [1, 1]),
            "has one twice",
        ),
        (Family::new("a b", "gemv<int, 1>"), "not an identifier"),
        (
            Family::new("g", "gemv<{T}, 1>").types("T", ["int>; evil<"]),
            "not a template",
        ),
        (gemv().without([("E", 1)]), "`E`, which is no parameter"),
        (gemv().without([("D", 3)]), "its choices are: 1, 2"),
        (
            gemv().without([("D", 1)]).without([("D", 2)]),
            "leaves nothing",
        ),
        (many, "more than 10000 combinations"),
    ] {
        let error = project.kernels().add(builder().family(family)).compile();
        assert_has(error.unwrap_err(), &[message]);
    }
    let cases: [(CudaExt, &str); 5] = [
        (
            builder().constant("1; int x").clone(),
            "not the name of a constant",
        ),
        (
            builder().map_type("Pair", "u8; fn evil() {}").clone(),
            "not the path of a Rust type",
        ),
        (
            builder()
                .map_type("Pair", "A")
                .map_type("Pair", "B")
                .clone(),
            "given twice",
        ),
        (
            builder()
                .family(gemv())
                .instantiate("gemv", "gemv<int, 3>")
                .clone(),
            "given twice",
        ),
        (
            CudaExt::new("gpu").file("ops.cu").constant("TILE").clone(),
            "call `launchers`",
        ),
    ];
    for (builder, message) in cases {
        assert_has(
            project.kernels().add(&builder).compile().unwrap_err(),
            &[message],
        );
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn instances_that_cannot_share_a_method_keep_their_own() {
    let project = cuda_project();
    project.write("ops.cu", SOURCE);
    let mut builder = builder();
    builder
        .arch("80")
        .family(gemv())
        .instantiate("named", "gemv<int, 2>")
        .family(Family::new("rows", "by_row<{D}>").values("D", [1, 2]))
        .family(Family::new("longs", "gemv<{T}, 3>").types("T", ["long", "long long"]));
    let code = launchers_of(&project, &builder);
    assert_has(
        &code,
        &[
            "`rows` has no launcher, since the type of its parameter `row` differs",
            "`longs` has no launcher, since two of its types are both `i64` in Rust",
        ],
    );
    let methods = methods_in(&code);
    let names: Vec<_> = methods
        .iter()
        .map(|method| method.split('(').next().unwrap())
        .collect();
    let wanted = [
        "by_row_1",
        "by_row_2",
        "gemv<T: GemvType>",
        "gemv_long_3",
        "gemv_long_long_3",
        "named",
        "plain",
    ];
    assert_eq!(names, wanted);
}

#[test]
#[ignore = "needs nvcc 13"]
fn each_module_gets_the_constants_that_it_has() {
    let project = cuda_project();
    let kinds = "constexpr float NOT_FINITE = __builtin_huge_valf();\nconstexpr __int128 WIDE = -3;\n\
        template <class T> struct Traits { static constexpr unsigned long long MOST = ~0ull; };\nenum { PLAIN = -5 };\n";
    project.write(
        "a.cu",
        format!("{kinds}#define TILE 1\n__global__ void a() {{}}"),
    );
    project.write("b.cu", "const int TILE = 2;\n__global__ void b() {}");
    let mut builder = CudaExt::new("gpu");
    builder
        .files(["a.cu", "b.cu"])
        .arch("80")
        .launchers(Launchers::Raw);
    for name in ["TILE", "NOT_FINITE", "WIDE", "Traits<int>::MOST", "PLAIN"] {
        builder.constant(name);
    }
    let code = launchers_of(&project, &builder);
    let constants: Vec<_> = code
        .lines()
        .filter_map(|line| line.strip_prefix("    pub const "))
        .collect();
    let wanted = [
        "NOT_FINITE: f32 = f32::from_bits(0x7f800000);",
        "PLAIN: i32 = -5;",
        "TILE: i32 = 1;",
        "Traits_int_MOST: u64 = 18446744073709551615;",
        "WIDE: i128 = -3;",
        "TILE: i32 = 2;",
    ];
    assert_eq!(constants, wanted);

    let linked = project.kernels().add(builder.device_link(true)).compile();
    assert_has(
        linked.unwrap_err(),
        &["`TILE` differs between the sources of the module `gpu`"],
    );
}

#[test]
#[ignore = "needs clang"]
fn c_and_opencl_have_constants_enums_and_comments() {
    let project = Project::new();
    let shared = "#define TILE 16\ntypedef enum { OFF, ON } Switch;\n";
    project.write("k.cl", format!("{shared}__constant float HALF = 0.5f;\n/// From OpenCL.\r\nkernel void a(Switch on) {{}}"));
    project.write(
        "l.c",
        format!("{shared}/// From C.\n__attribute__((amdgpu_kernel)) void b(Switch on) {{}}"),
    );
    let mut builder = AmdgpuBuild::new("gpu");
    builder
        .files(["k.cl", "l.c"])
        .arch("gfx1100")
        .launchers(Launchers::Raw);
    let code = launchers_of(&project, builder.constant("TILE").constant("HALF"));
    assert_eq!(methods_in(&code), ["a(on: Switch)", "b(on: Switch)"]);
    assert_has(
        code,
        &[
            "TILE: i32 = 16;",
            "HALF: f32 = 0.5;",
            "pub const ON: Self = Self(1);",
            "\" From OpenCL.\"",
            "\" From C.\"",
        ],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_comment_goes_only_to_its_own_kernel() {
    let project = cuda_project();
    let source = "
/// About the file.

__global__ void bare() {}
/// For integers.
__global__ void fill(int *numbers) {}
/// For reals.
/// ```cuda
///     fill<<<1, 1>>>(reals);
__global__ void __launch_bounds__(32)
fill(float *reals /* { */) {}
namespace a {
/// Of `a`.
__global__ void twin() {}
}
namespace b {
__global__ void twin() {}
}
/// Declared.
__global__ void later();
__global__ void later() {}
";
    project.write("ops.cu", source);
    let code = launchers_of(&project, builder().arch("80"));
    let mut comments = Vec::new();
    for method in code
        .split("\n\n")
        .filter(|method| method.contains("The call of"))
    {
        let name = method
            .split("pub fn ")
            .nth(1)
            .unwrap()
            .split('(')
            .next()
            .unwrap();
        let lines = method
            .lines()
            .filter_map(|line| line.strip_prefix("    #[doc = \" ")?.strip_suffix("\"]"));
        comments.push(format!("{name}: {}", lines.collect::<Vec<_>>().join("|")));
    }
    comments.sort();
    let wanted = [
        "a_twin: ",
        "b_twin: ",
        "bare: ",
        "fill_float_ptr: For reals.|```text|    fill<<<1, 1>>>(reals);|```",
        "fill_int_ptr: For integers.",
        "later: Declared.",
    ];
    assert_eq!(comments, wanted);
}

#[test]
#[ignore = "needs nvcc 13"]
fn types_that_rust_could_confuse_still_compile() {
    let project = cuda_project();
    let source = "
template <int BITS> struct Quant { float scale; };
typedef struct { char bits; } Byte;
enum Err { FIRST };
enum Mode { FAST, SLOW };
template <class T> __global__ void by_type(const T *x) {}
template <Mode M, bool B> __global__ void by_value(Mode Mode, Err Ok) {}
__device__ int next() { static int calls = 5; return calls++; }
__global__ void count(int *y) { *y = next(); }
";
    let build = r#"
        let by_type = |name: &str, types: [&str; 2]| Family::new(name, "by_type<{T}>").types("T", types);
        CudaExt::new("gpu").file("ops.cu").arch("80").launchers(Launchers::Raw).map_type("Byte", "u8")
            .family(by_type("quant", ["Quant<4>", "Quant<8>"]))
            .family(by_type("bytes", ["Byte", "unsigned char"]))
            .family(by_type("pointers", ["Quant<1> *", "Quant<2> *"]))
            .family(Family::new("modes", "by_value<{M}, {B}>").values("M", ["SLOW"]).values("B", [true]))
            .compile()?;"#;
    let main = r#"kernelsmith::include_launchers!("gpu");
        use kernelsmith::launch::DevicePointer;
        fn main() {
            let ops = Ops::select("sm_80", (13, 0)).unwrap();
            println!("{:?}", ops.quant::<Quant8>(&DevicePointer::null()).unwrap().symbol());
            println!("{}", ops.modes(Mode::FAST, true, Mode::FAST, Err_::FIRST).unwrap_err());
            assert!(!include_str!(concat!(env!("OUT_DIR"), "/kernelsmith/gpu.launchers.rs")).contains("calls"));
        }"#;
    project.write("ops.cu", source).make_crate(&[], build, main);
    assert_has(
        succeeds(&mut project.cargo("run")),
        &[
            "QuantILi8E",
            "`bytes` has no launcher, since two of its types are both `u8` in Rust",
            "`pointers` has no launcher",
            "only for M = SLOW (1) and B = true",
        ],
    );
}
