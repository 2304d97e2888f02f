//! A header that the host and a device share, and the check of its layouts by the device's compiler.

use crate::support::light_cuda::light_cuda;
use crate::support::*;
use crate::*;

const ON_DEVICE: &str = "#if defined(__AMDGCN__) || defined(__CUDA_ARCH__)";

fn project_for(case: &str, sources: &[&str]) -> Project {
    let mut project = Project::new();
    project.env("CASE", case).env("HEADER", "shared.h");
    sources
        .iter()
        .for_each(|name| _ = project.write(Path::new("kernels").join(name), ""));
    project
}

fn write_header(project: &Project, start: &str) {
    project.write(
        "include/shared.h",
        format!("{start}\n{}", read(&fixture("bindings/shared.h"))),
    );
}

fn assert_checks_layouts(project: &Project, compiler: &str) {
    write_header(project, "#define LAST uint32_t");
    let output = succeeds(&mut script(project));
    assert!(
        output.contains("rerun-if-changed=include/shared.h") && !output.contains("warning"),
        "{output}"
    );
    assert!(
        !output.contains("error"),
        "libclang printed the errors of wrong guesses:\n{output}"
    );
    assert_in_rust(
        project,
        &[
            "TILE == 16",
            "core::mem::offset_of!(args, range) == 56",
            "size_of::<args>() == 96",
        ],
    );

    let differences = [
        // Hidden by the padding at the end.
        (
            "#undef LAST\n#define LAST uint16_t",
            "the field `last` of `args` has size 4",
        ),
        (
            "#undef INNER\n#define INNER uint8_t",
            "the field `range.high` of `args` has size 2",
        ),
        (
            "#undef CORNERS\n#define CORNERS 5",
            "the field `corners` of `args` has size 32",
        ),
        (
            "#include <stdint.h>\n#define uint8_t uint16_t",
            "the field `type` of `args` has size 1",
        ),
        (
            "#include <stdint.h>\n#define int32_t int16_t",
            "the field `steps[0].stride` of `args` has size 4",
        ),
        (
            "#pragma pack(4)",
            "the field `count` of `args` is at offset 80",
        ),
    ];
    for (on_device, cause) in differences {
        write_header(
            project,
            &format!("#define LAST uint32_t\n{ON_DEVICE}\n{on_device}\n#endif"),
        );
        assert_has(
            fails(&mut script(project)),
            &[&format!("in Rust, {cause}"), compiler, "help:"],
        );
    }
}

#[test]
#[ignore = "needs LLVM and libclang"]
fn clang_checks_each_field_for_amd() {
    assert_checks_layouts(&project_for("amdgpu", &["a.c", "b.hip"]), "for gfx");
}

#[test]
#[ignore = "needs nvcc 13 and libclang"]
fn nvcc_checks_each_field_for_cuda() {
    let mut project = project_for("cuda", &["a.cu"]);
    assert_checks_layouts(project.env("CUDA_HOME", light_cuda()), "for sm_80");

    project.write(
        "include/shared.h",
        "struct ray { char tag; float4 origin; };",
    );
    succeeds(&mut script(&project));
    assert_in_rust(&project, &["core::mem::offset_of!(ray, origin) == 16"]);
}

#[test]
#[ignore = "needs LLVM and libclang"]
fn each_setter_shapes_the_bindings() {
    let project = project_for("amdgpu", &["a.c"]);
    let header = "enum mode { ADD }; enum kind { BIG = ASKED }; enum bits { LOW = 1 }; struct hidden { int a; };\n\
                  struct sealed { int secret; }; struct open { int b; };\n#define SIDES CORNERS";
    project.write(
        "include/shared.h",
        format!("#ifndef ASKED\n#define ASKED 0\n#endif\n{header}"),
    );
    succeeds(script(&project).env("DERIVE", "Ord"));
    assert_in_rust(
        &project,
        &["mode::ADD as u32 == 0", "kind::BIG.0 == 7", "SIDES == 4"],
    );
    let code = read(&generated(&project));
    assert_has(&code, &["BitOr<bits>", " Ord,"]);
    assert!(
        !code.contains("hidden") && !code.contains("secret"),
        "{code}"
    );
    assert_has(
        fails(script(&project).env("DERIVE", "Serialize")),
        &["`Serialize` cannot be derived"],
    );
}

#[test]
#[ignore = "needs LLVM and libclang"]
fn a_type_whose_size_is_the_targets_own_is_caught() {
    let project = project_for("amdgpu", &["a.c"]);
    project.write(
        "include/shared.h",
        "typedef struct { int count; long double scale; } params;",
    );
    assert_has(
        fails(&mut script(&project)),
        &["the field `scale` of `params` is at offset 16", "8 == 16"],
    );
    project.write(
        "include/shared.h",
        "typedef struct { int a;\n#ifndef __AMDGCN__\nint host_only;\n#endif\n} params;",
    );
    assert_has(
        fails(&mut script(&project)),
        &["no member named 'host_only'"],
    );
}

#[test]
#[ignore = "needs LLVM and libclang"]
fn a_header_in_cpp_is_bound_and_checked() {
    let project = project_for("amdgpu", &["a.hip"]);
    let header = |kind: &str| {
        let code = format!(
            "namespace my_ops::v_2 {{ struct Shape {{ {kind} rank; __device__ int f() const; }}; }}\n__global__ void run(my_ops::v_2::Shape);"
        );
        project.write("include/shared.h", code);
    };
    header("long");
    succeeds(&mut script(&project));
    assert_in_rust(&project, &["size_of::<my_ops_v_2_Shape>() == 8"]);
    assert!(!read(&generated(&project)).contains("extern"));
    header("long double");
    assert_has(
        fails(&mut script(&project)),
        &["the field `rank` of `Shape` has size 16"],
    );
}

#[test]
#[ignore = "needs libclang"]
fn under_docs_rs_no_compiler_is_looked_for() {
    let project = project_for("amdgpu", &["a.c"]);
    write_header(&project, "#define LAST long double");
    succeeds(
        script(&project)
            .env("DOCS_RS", "1")
            .env("KERNELSMITH_CLANG", "/no/clang"),
    );
    assert_in_rust(&project, &["TILE == 16"]);
}

#[test]
fn questions_to_a_group_use_the_groups_variables() {
    let mut project = Project::new();
    project.write("shared.h", "struct args { int count; };");
    project.write("k.c", "").write("k.cu", "");
    project
        .env("KERNELSMITH_CLANG", "absent-clang")
        .env("KERNELSMITH_NVCC", "absent-nvcc");
    let kernels = project.kernels();
    let amd = kernelsmith::AmdgpuBuild::new("amd").file("k.c").clone();
    let cuda = kernelsmith::CudaExt::new("cuda").file("k.cu").clone();
    for (error, program) in [
        (
            kernels.amdgpu_bindings(&amd, "shared.h").err(),
            "absent-clang",
        ),
        (
            kernels.cuda_bindings(&cuda, "shared.h").err(),
            "absent-nvcc",
        ),
        (kernels.toolkit(&cuda).err(), "absent-nvcc"),
    ] {
        assert_has(error.unwrap().to_string(), &[program]);
    }
}
