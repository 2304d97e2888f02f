//! Random structs get the layout that the device compiler gives them, or no Rust form.
//!
//! The oracle is `sizeof`, `alignof` and `offsetof`, which the plain compiler puts in a constant.

use std::fmt::Write;
use std::fs;

use fastrand::Rng;

use crate::launchers::cuda_project;
use crate::support::*;

const TYPES: usize = 2000;

/// Each with its size, to keep a parameter within what a kernel can take.
#[rustfmt::skip]
const LEAVES: [(&str, usize); 34] = [
    ("char", 1), ("signed char", 1), ("unsigned char", 1), ("bool", 1), ("short", 2), ("unsigned short", 2),
    ("int", 4), ("unsigned", 4), ("float", 4), ("long", 8), ("unsigned long long", 8), ("double", 8), ("size_t", 8),
    ("__int128", 16), ("unsigned __int128", 16), ("wchar_t", 4), ("char16_t", 2), ("Pointer", 8), ("__half", 2),
    ("char3", 3), ("short2", 4), ("float3", 12), ("float4", 16), ("double2", 16), ("__half2", 4),
    ("Plain", 4), ("Negative", 4), ("Wide", 8), ("Tiny", 1), ("Scoped", 4), ("Byte", 1), ("Long", 8), ("Flag", 1),
    ("Empty", 1),
];

const PRELUDE: &str = r#"
#ifdef __HIP__
#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#else
#include <cuda_fp16.h>
#endif
#include <stddef.h>
typedef const float *Pointer;
enum Plain { PLAIN };
enum Negative { NEGATIVE = -1 };
enum Wide { WIDE = 1ull << 40 };
enum __attribute__((packed)) Tiny { TINY };
enum class Scoped { A };
enum class Byte : unsigned char { A };
enum Long : long long { LONG };
enum class Flag : bool { A };
struct Empty {};
struct Oracle;
"#;

#[derive(Clone, Default)]
struct Shape {
    /// As C++ names it.
    name: String,
    /// How its name in Rust starts.
    rust_name: String,
    /// With those of its bases.
    fields: Vec<String>,
    /// It and its bases. No class may have one twice.
    family: Vec<usize>,
    /// At least its size.
    room: usize,
    /// Whether it has a union, a bit-field or packing anywhere within.
    is_exotic: bool,
}

struct Generator {
    random: Rng,
    shapes: Vec<Shape>,
    code: String,
}

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    fn earlier(&mut self) -> Option<Shape> {
        let recent = &self.shapes[self.shapes.len().saturating_sub(40)..];
        let small: Vec<_> = recent.iter().filter(|shape| shape.room < 200).collect();
        self.random.choice(small).cloned()
    }

    fn bases(&mut self, shape: &mut Shape) -> String {
        let mut bases = Vec::new();
        while bases.len() < 2 && self.one_in(3) {
            let Some(base) = self.earlier() else { break };
            if base.family.iter().any(|own| shape.family.contains(own)) {
                break;
            }
            shape.fields.extend(base.fields);
            shape.family.extend(base.family);
            shape.room += base.room;
            shape.is_exotic |= base.is_exotic;
            bases.push(format!("public {}", base.name));
        }
        if bases.is_empty() {
            return String::new();
        }
        format!(" : {}", bases.join(", "))
    }

    fn field(&mut self, shape: &mut Shape, name: String, is_template: bool) -> String {
        if self.one_in(80) {
            shape.is_exotic = true;
            return match self.random.bool() {
                true => format!("unsigned {name} : 3;"),
                false => format!("union {{ int i; char c[5]; }} {name};"),
            };
        }
        let (leaf, leaf_size) = self.random.choice(LEAVES).unwrap();
        let (mut kind, mut room) = (leaf.to_owned(), leaf_size);
        if is_template && self.one_in(2) {
            (kind, room) = ("A".into(), 16);
        } else if self.one_in(20) {
            (kind, room) = (format!("struct {{ char c; {leaf} inner; }}"), 32);
        } else if let Some(inner) = self.earlier().filter(|_| self.one_in(4)) {
            shape.is_exotic |= inner.is_exotic;
            (kind, room) = (inner.name, inner.room);
        }
        let dimensions = self
            .random
            .choice(["", "", "", "", "", "[1]", "[3]", "[2][2]"])
            .unwrap();
        // Nothing here is aligned more strictly.
        let alignment = if self.one_in(15) { "alignas(32) " } else { "" };
        let access = self
            .random
            .choice(["", "", "", "", "private: ", "public: "])
            .unwrap();
        shape.room += room * if dimensions.is_empty() { 1 } else { 4 } + 16 + 4 * alignment.len();
        shape.fields.push(name.clone());
        format!("{access}{alignment}{kind} {name}{dimensions};")
    }

    fn add_type(&mut self) {
        let number = self.shapes.len();
        let own_name = format!("S{number}x");
        let in_namespace = self.one_in(3);
        let is_template = self.one_in(6);
        let mut shape = Shape {
            name: own_name.clone(),
            rust_name: own_name.clone(),
            family: vec![number],
            room: 32,
            ..Shape::default()
        };
        let bases = self.bases(&mut shape);
        let mut body = String::from("friend struct ::Oracle; ");
        for index in 0..self.random.usize(..6) {
            body += &self.field(&mut shape, format!("f{number}_{index}"), is_template);
        }
        // The padding at the end of such a base is used again.
        if self.one_in(5) {
            body += &format!(" public: __host__ __device__ {own_name}() {{}}");
        }
        let alignment = if self.one_in(10) { "alignas(32) " } else { "" };
        let mut definition = format!("struct {alignment}{own_name}{bases} {{ {body} }};");
        if is_template {
            let (argument, _) = self.random.choice(LEAVES).unwrap();
            definition = format!("template <class A, int N> {definition}");
            shape.name += &format!("<{argument}, 3>");
        }
        if in_namespace {
            definition = format!("namespace ns {{ {definition} }}");
            shape.name.insert_str(0, "ns::");
            shape.rust_name.insert_str(0, "Ns");
        }
        if self.one_in(20) {
            let packing = self.random.choice([1, 2, 4, 8]).unwrap();
            definition = format!("#pragma pack(push, {packing})\n{definition}\n#pragma pack(pop)");
            shape.is_exotic = true;
        }
        let linkage = if self.random.bool() {
            "extern \"C\" "
        } else {
            ""
        };
        let is_pointer = shape.room > 2000 || self.one_in(3);
        let star = if is_pointer { "*" } else { "" };
        let kernel = format!(
            "{linkage}__global__ void k{number}(char first, {} {star}value) {{}}",
            shape.name
        );
        writeln!(self.code, "{definition}\n{kernel}").unwrap();
        self.shapes.push(shape);
    }
}

/// The size and alignment of each type, and then the offset and size of each of its fields.
fn oracle_source(shapes: &[Shape]) -> String {
    let mut values = Vec::new();
    for (number, shape) in shapes.iter().enumerate() {
        values.push(format!("sizeof(T{number}), alignof(T{number})"));
        for field in &shape.fields {
            values.push(format!(
                "__builtin_offsetof(T{number}, {field}), sizeof(((T{number} *)0)->{field})"
            ));
        }
    }
    let mut code = String::from("#include \"types.cu\"\n");
    for (number, shape) in shapes.iter().enumerate() {
        writeln!(code, "typedef {} T{number};", shape.name).unwrap();
    }
    format!(
        "{code}struct Oracle {{ unsigned values[{}] = {{ {} }}; }};\n__constant__ Oracle oracle = Oracle();\n",
        2 * values.len(),
        values.join(",\n")
    )
}

/// The name and the body of the Rust struct for a shape.
fn rust_struct<'a>(launchers: &[&'a str], shape: &Shape) -> Option<(&'a str, &'a str)> {
    let is_own = |text: &&&str| {
        let name = text.split(' ').next().unwrap();
        // A struct with no name is called after its owner and its field.
        let is_of_field = name
            .split('F')
            .skip(1)
            .any(|rest| rest.starts_with(char::is_numeric));
        name.starts_with(&shape.rust_name) && !is_of_field
    };
    let (name, rest) = launchers.iter().find(is_own)?.split_once(" {")?;
    Some((name, rest.split_once("\n}")?.0))
}

/// `ask_oracle` compiles `k/oracle.cu`, and gives the numbers in its constant.
fn assert_layouts(project: &Project, builder: &str, ask_oracle: impl Fn() -> Vec<u32>) {
    let seed = seed();
    announce(&format!("the seed of the random structs is {seed}"));
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        shapes: Vec::new(),
        code: PRELUDE.into(),
    };
    (0..TYPES).for_each(|_| generator.add_type());
    let Generator { shapes, code, .. } = generator;
    project
        .write("k/types.cu", code)
        .write("k/oracle.cu", oracle_source(&shapes));
    let mut oracle = ask_oracle().into_iter();

    let build = format!(
        r#"let built = {builder}.file("k/types.cu").flag("-w").launchers(Launchers::Raw).compile()?;
        std::fs::copy(built.generated_file().with_extension("launchers.rs"), "../launchers.rs").unwrap();"#
    );
    succeeds(
        &mut project
            .make_crate(&[], &build, "fn main() {}")
            .cargo("check"),
    );
    let launchers = fs::read_to_string(project.path("../launchers.rs")).unwrap();
    let structs: Vec<_> = launchers.split("\npub struct ").collect();

    let mut main = String::from(
        "kernelsmith::include_launchers!(\"types\");\nuse kernelsmith::launch::DevicePointer;\nfn main() {}\n",
    );
    let mut missing = Vec::new();
    for (number, shape) in shapes.iter().enumerate() {
        let facts: Vec<_> = oracle.by_ref().take(2 + 2 * shape.fields.len()).collect();
        let has_method = launchers.contains(&format!("pub fn k{number}("));
        let Some((name, body)) = rust_struct(&structs, shape).filter(|_| has_method) else {
            missing.extend(Some(&shape.name).filter(|_| !shape.is_exotic));
            continue;
        };
        let mut checks = vec![format!(
            "size_of::<{name}>() == {} && align_of::<{name}>() == {}",
            facts[0], facts[1]
        )];
        for (field, facts) in shape.fields.iter().zip(facts[2..].chunks(2)) {
            let rest = body.split_once(&format!("pub {field}: "));
            let kind = rest
                .unwrap_or_else(|| panic!("{name} lacks {field}"))
                .1
                .split(",\n")
                .next()
                .unwrap();
            let kind = kind.trim_end_matches(',');
            checks.push(format!(
                "std::mem::offset_of!({name}, {field}) == {} && size_of::<{kind}>() == {}",
                facts[0], facts[1]
            ));
        }
        writeln!(main, "const _: () = assert!({});", checks.join(" && ")).unwrap();
    }
    assert_eq!(oracle.next(), None);
    succeeds(&mut project.write("src/main.rs", main).cargo("check"));

    let plain = shapes.iter().filter(|shape| !shape.is_exotic).count();
    announce(&format!(
        "{} of {plain} plain structs have no launcher",
        missing.len()
    ));
    assert!(
        plain > TYPES / 2 && missing.len() * 20 <= plain,
        "{missing:?}"
    );
}

fn numbers_in(list: &str) -> impl Iterator<Item = u32> {
    let items = list
        .split(',')
        .map(|item| item.trim().trim_start_matches("i32 "));
    items.map(|number| number.parse().unwrap())
}

fn assert_nvccs_layouts(toolkit: &str) {
    let mut project = Project::new();
    project.env("CUDA_HOME", required(toolkit));
    assert_layouts(
        &project,
        r#"CudaExt::new("types").arch("80").output(CudaOutput::Ptx)"#,
        || {
            let nvcc = required(toolkit).join("bin/nvcc");
            succeeds(
                project
                    .command(nvcc)
                    .args("-w -ptx -arch=sm_80 k/oracle.cu".split(' ')),
            );
            let ptx = fs::read_to_string(project.path("oracle.ptx")).unwrap();
            let (_, rest) = ptx.split_once(" oracle[").unwrap();
            let (size, rest) = rest.split_once("] = {").unwrap();
            let mut bytes: Vec<_> = numbers_in(rest.split_once('}').unwrap().0)
                .map(|byte| byte as u8)
                .collect();
            // PTX leaves out the zeros at the end.
            bytes.resize(size.parse().unwrap(), 0);
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|bytes| u32::from_le_bytes(*bytes))
                .collect()
        },
    );
}

#[test]
#[ignore = "needs nvcc 13.0"]
fn random_structs_have_the_layouts_of_nvcc_13_0() {
    assert_nvccs_layouts("KERNELSMITH_TEST_CUDA13");
}

#[test]
#[ignore = "needs nvcc 12.9"]
fn random_structs_have_the_layouts_of_the_conda_nvcc() {
    assert_nvccs_layouts("KERNELSMITH_TEST_CUDA12");
}

#[test]
#[ignore = "needs the newest nvcc"]
fn random_structs_have_the_layouts_of_the_newest_nvcc() {
    assert_nvccs_layouts("KERNELSMITH_TEST_CUDA_NEWEST");
}

#[test]
#[ignore = "needs clang 19, and ROCm"]
fn rocm_random_structs_have_clangs_layouts() {
    let mut project = Project::new();
    let rocm = amd_rig::rocm_root();
    project.env("ROCM_PATH", &rocm).env("CLANG", "clang-19");
    assert_layouts(
        &project,
        r#"AmdgpuBuild::new("types").arch("gfx942")"#,
        || {
            let args = "-w -x hip --offload-arch=gfx942 --offload-device-only -nogpulib -S -emit-llvm k/oracle.cu -o oracle.ll";
            let mut clang = project.command("clang-19");
            succeeds(
                clang
                    .arg(format!("--rocm-path={}", rocm.display()))
                    .args(args.split(' ')),
            );
            let ir = fs::read_to_string(project.path("oracle.ll")).unwrap();
            let (_, rest) = ir.split_once("\n@oracle = ").unwrap();
            let (_, rest) = rest.split_once("x i32] [").unwrap();
            numbers_in(rest.split_once(']').unwrap().0).collect()
        },
    );
}

const HARD: &str = r#"
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define __grid_constant__
#endif
#define T float
#define type 1
struct Empty {};
struct Unary { Empty op; bool negate; float alpha; };
enum __attribute__((packed)) Tiny { TINY };
struct AfterEnum { Tiny kind; char next; };
struct int4_t { unsigned char bits; };
struct Referred { short s; };
struct Opaque;
struct Base { struct Inner { short s; } f; };
struct Hides : Base { double f; };
struct Chain2 { alignas(16) int last; };
struct Chain1 { Chain2 *next; };
class Secretive { struct Secret { long l; }; Secret secret; };
struct Shared { [[no_unique_address]] Empty op; int value; };
struct Virtual { __device__ virtual void f() {} };
#ifdef __CUDACC_DEBUG__
typedef int Mode;
#else
typedef float Mode;
#endif
#pragma pack(2)
struct Loose { int a, b; };
#pragma pack()
typedef struct { int z; } Nameless;
struct stat { int s; };
int stat(int);

extern "C" {
__global__ void wide(unsigned __int128 *p) {}
__global__ void unary(Unary u, AfterEnum e) {}
__global__ void own_vector(const int4_t *p) {}
__global__ void opaque(Opaque *handle, Nameless n, struct stat s) {}
__global__ void hides(Hides h) {}
__global__ void chain(const Chain1 *first) {}
__global__ void secretive(Secretive s, Shared shared) {}
__global__ void with_vtable(Virtual *v) {}
__global__ void debug_macro(Mode *m) {}
__global__ void loose(Loose l) {}
__global__ void constant(const __grid_constant__ Unary u, int n) {}
__global__ void reference(const Referred &from, int &to) {}
__global__ void text(const char *s, signed char c) {}
}
struct Four { int a, b, c, d; };
typedef Four __attribute__((aligned(16))) AlignedFour;
__global__ void aligned_first(AlignedFour four) {}
__global__ void aligned_not(Four four) {}
struct Batch { short s; };
__global__ void batched(const Batch *__restrict__ const *__restrict__ all) {}
struct Beside { short s; };
template <int N, class A> __global__ void computed(A a, decltype(a + a) sum, Beside beside) {}
template __global__ void computed<-1>(int, int, Beside);
struct hidden { short s; };
int hidden(int);
__global__ void behind_function(struct hidden h) {}
namespace ns { struct Inside { int i; }; extern "C" __global__ void in_namespace(Inside i) {} }
"#;

fn assert_hard_cases(code: &str, char_type: &str) {
    assert_eq!(
        crate::launchers::methods_in(code),
        [
            "aligned_first(four: Four)",
            "aligned_not(four: Four)",
            "batched(all: &DevicePointer<DevicePointer<Batch>>)",
            "behind_function(h: Hidden)",
            "chain(first: &DevicePointer<Chain1>)",
            "computed_minus_1_int(a: i32, sum: i32, beside: Beside)",
            "constant(u: Unary, n: i32)",
            "debug_macro(m: &mut DevicePointer<f32>)",
            "hides(h: Hides)",
            "in_namespace(i: NsInside)",
            "opaque(handle: &mut DevicePointer<::core::ffi::c_void>, n: Nameless, s: Stat)",
            "own_vector(p: &DevicePointer<Int4T>)",
            "reference(from: &DevicePointer<Referred>, to: &mut DevicePointer<i32>)",
            "secretive(s: Secretive, shared: Shared)",
            &format!("text(s: &DevicePointer<{char_type}>, c: i8)"),
            "unary(u: Unary, e: AfterEnum)",
            "wide(p: &mut DevicePointer<u128>)",
            "with_vtable(v: &mut DevicePointer<::core::ffi::c_void>)",
        ]
    );
    assert_has(
        code,
        &[
            "offset_of!(Unary, negate) == 1)",
            "offset_of!(AfterEnum, next) == 1)",
            "size_of::<Int4T>() == 1)",
            "#[repr(C, align(4))]\npub struct Four ",
            "pub f: BaseInner,",
            "pub next: DevicePointer<Chain2>,",
            "#[repr(C, align(16))]\npub struct Chain2 ",
            "`loose` has no launcher",
        ],
    );
}

const TARGETS: [(&str, &str); 2] = [
    ("x86_64-unknown-linux-gnu", "i8"),
    ("aarch64-unknown-linux-gnu", "u8"),
];

#[test]
#[ignore = "needs nvcc 13"]
fn hard_cases_are_right_with_nvcc() {
    let mut project = cuda_project();
    let mut build = kernelsmith::CudaExt::new("hard");
    build
        .file("hard.cu")
        .arch("80")
        .flags(["-lineinfo", "-std=c++20"])
        .launchers(kernelsmith::Launchers::Raw);
    project.env("NVCC_APPEND_FLAGS", "-Xcicc -O3 -dopt on");
    let toolkits = ["KERNELSMITH_TEST_CUDA13", "KERNELSMITH_TEST_CUDA_NEWEST"];
    for ((target, char_type), toolkit) in TARGETS.into_iter().zip(toolkits) {
        project.env("CUDA_HOME", required(toolkit));
        project
            .env("HOST", TARGETS[0].0)
            .env("TARGET", target)
            .write("hard.cu", HARD);
        assert_hard_cases(&crate::launchers::launchers_of(&project, &build), char_type);
    }
}

#[test]
#[ignore = "needs clang 22, and ROCm"]
fn rocm_hard_cases_are_right_with_clang() {
    let mut project = Project::new();
    project.env("ROCM_PATH", amd_rig::rocm_root());
    let mut build = kernelsmith::AmdgpuBuild::new("hard");
    build
        .file("hard.hip")
        .arch("gfx942")
        .flags(["-gline-tables-only", "-std=c++20"])
        .launchers(kernelsmith::Launchers::Raw);
    for (target, char_type) in TARGETS {
        project
            .env("HOST", TARGETS[0].0)
            .env("TARGET", target)
            .write("hard.hip", HARD);
        assert_hard_cases(&crate::launchers::launchers_of(&project, &build), char_type);
    }
}
