//! A result is used again only where it is proved to hold. Each build here starts from a clean, with a
//! warm cache, and must give what a build with no cache gives.

use std::fs;
use std::path::Path;

use kernelsmith::{AmdgpuBuild, CudaExt, CudaOutput, Kernels};

use crate::support::light_cuda::light_cuda;
use crate::support::*;
use crate::toolkit::repoint;

type Add<'a> = &'a dyn Fn(&mut Kernels, &Path);

struct Built {
    /// `None` if the build failed.
    bytes: Option<Vec<u8>>,
    steps_run: usize,
}

fn after_clean(project: &Project, add: Add<'_>, cache: &str) -> Built {
    let _ = fs::remove_dir_all(project.out());
    let mut kernels = project.kernels();
    add(kernels.env("KERNELSMITH_CACHE", cache), &project.root);
    let artifacts = kernels.compile().inspect_err(|error| println!("{error}"));
    let artifacts = artifacts.ok();
    Built {
        steps_run: artifacts.as_ref().map_or(0, |done| done.steps_run()),
        bytes: artifacts.map(|done| fs::read(&done.files()[0]).unwrap()),
    }
}

/// Builds, makes the edit, and builds again. The edit must matter, and the cache must not hide it.
#[track_caller]
fn assert_noticed(project: &Project, add: Add<'_>, what: &str, edit: impl FnOnce()) {
    let before = after_clean(project, add, "on").bytes;
    assert!(before.is_some(), "{what}: it does not build");
    edit();
    let cached = after_clean(project, add, "on").bytes;
    let expected = after_clean(project, add, "off").bytes;
    assert!(expected != before, "{what}: the edit has no effect");
    assert!(cached == expected, "{what}: stale");
}

fn project() -> Project {
    let mut project = Project::new();
    project
        .env("KERNELSMITH_CLANG", "clang-22")
        .env("CUDA_HOME", light_cuda());
    project
}

fn amd(flags: &[&str]) -> AmdgpuBuild {
    let mut build = AmdgpuBuild::new("k");
    build.file("k/a.c").arch("gfx90a").flags(flags);
    build
}

fn kernel(prelude: &str) -> String {
    crate::kernel("k", prelude, "V")
}

/// A library of one C file, which gcc compiles.
fn with_gcc(flags: &[&str]) -> CudaExt {
    let mut build = CudaExt::new("k");
    build.file("k/a.c").arch("80").output(CudaOutput::StaticLib);
    for flag in flags {
        build.host_flag(flag);
    }
    build
}

const FUNCTION: &str = "#include <v.h>\nint f(void) { return V; }\n";

#[test]
#[ignore = "needs nvcc 13"]
fn each_checkout_gets_its_own_header_however_gcc_spells_its_path() {
    // gcc lists a system header by its real path, if that is shorter.
    for (dir, link) in [
        ("../common", None),
        ("a-link-with-a-long-name", Some("../common")),
    ] {
        let add: Add<'_> = &|kernels, root| {
            kernels.add(&with_gcc(&["-isystem", root.join(dir).to_str().unwrap()]));
        };
        let first = project();
        first.write("k/a.c", FUNCTION);
        let second = first.second_checkout();
        for (checkout, value) in [(&first, 1), (&second, 2)] {
            checkout.write("../common/v.h", format!("#define V {value}\n"));
            if let Some(target) = link {
                repoint(&checkout.path(dir), target);
            }
            let cached = after_clean(checkout, add, "on").bytes.unwrap();
            assert!(
                Some(cached) == after_clean(checkout, add, "off").bytes,
                "{dir}"
            );
        }
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_repointed_link_is_noticed_though_gcc_lists_only_its_target() {
    let project = project();
    project
        .write("k/a.c", FUNCTION)
        .write("s/1.h", "#define V 1\n")
        .write("s/2.h", "#define V 2\n")
        .write("a-directory-with-a-long-name/other.h", "");
    let link = project.path("a-directory-with-a-long-name/v.h");
    repoint(&link, "../s/1.h");
    let add: Add<'_> = &|kernels, _| {
        kernels.add(&with_gcc(&[
            "-isystem",
            link.parent().unwrap().to_str().unwrap(),
        ]));
    };
    assert_noticed(&project, add, "a link", || repoint(&link, "../s/2.h"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_new_header_is_noticed_wherever_the_compiler_looks() {
    let asks = |test: &str| format!("#if {test}\n#define V 1\n#else\n#define V 2\n#endif");
    let cases = [
        ("#include <v.h>".to_owned(), "one/v.h"),
        ("#include <v.h>".to_owned(), "absent/v.h"),
        ("#include <.hidden/v.h>".to_owned(), "one/.hidden/v.h"),
        (
            "#define NAME <../up/v.h>\n#include NAME".to_owned(),
            "up/v.h",
        ),
        (asks("__has_include(<nccl.h>)"), "../kit/nccl.h"),
        (asks("__has_include(<target/made.h>)"), "one/target/made.h"),
        (asks("__has_include(\"../../outside.h\")"), "../outside.h"),
        (asks("__has_embed(\"data.bin\")"), "k/data.bin"),
        (
            format!(
                "#define TEXT(x) #x\n#define UP(x) TEXT(../x)\n{}",
                asks("__has_include(UP(new.h))")
            ),
            "new.h",
        ),
    ];
    for (prelude, new_file) in cases {
        let project = project();
        project.write("k/a.c", kernel(&prelude));
        for file in ["lib/two/v.h", "lib/two/.hidden/v.h", "lib/up/v.h"] {
            project.write(file, "#define V 3\n");
        }
        for file in [
            "one/.hidden/other.h",
            "one/target/CACHEDIR.TAG",
            "../kit/other.h",
        ] {
            project.write(file, "");
        }
        let kit = format!("-isystem{}", project.home.path().join("kit").display());
        let build = amd(&[
            "-Iabsent",
            "--include-directory=one",
            "--include-directory=lib/two",
            &kit,
        ]);
        assert_noticed(
            &project,
            &|kernels, _| _ = kernels.add(&build),
            new_file,
            || {
                project.write(new_file, "#define V 4\n");
            },
        );
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_header_that_hides_one_of_nvccs_own_is_noticed() {
    let project = project();
    project
        .write("k/a.cu", "__global__ void k() {}\n")
        .write("inc/other.h", "");
    let mut build = CudaExt::new("k");
    build
        .file("k/a.cu")
        .include("inc")
        .arch("80")
        .output(CudaOutput::StaticLib);
    for file in ["cuda_runtime.h", "inc/fatbinary_section.h"] {
        assert_noticed(
            &project,
            &|kernels, _| _ = kernels.add(&build),
            file,
            || {
                project.write(file, "#error hidden\n");
            },
        );
        project.remove(file);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_new_file_that_nothing_includes_compiles_nothing_with_any_flag_and_with_no_cache() {
    for cache in ["on", "off"] {
        let mut project = project();
        project.env("KERNELSMITH_CACHE", cache);
        project.env(
            "KERNELSMITH_CLANG",
            project.spy("clang", &on_path("clang-22")),
        );
        project.write("k/a.c", kernel("#define V 1"));
        let steps_run = || {
            project
                .kernels()
                .add(&amd(&["-g"]))
                .compile()
                .unwrap()
                .steps_run()
        };
        assert_ne!(steps_run(), 0);
        project.write("k/new.h", "").take_calls("");
        assert_eq!(steps_run(), 0);
        assert_has(project.take_calls("k/a.c").concat(), &[" -E "]);
        // That run has renewed the proof.
        assert_eq!(steps_run(), 0);
        assert_eq!(project.take_calls("k/a.c"), [""; 0]);
    }
}

const INCBIN: &str = r#"__asm__(".section .rodata\n.inc" "bin \"k/d.bin\"\n.text");"#;

#[test]
#[ignore = "needs LLVM 22 and nvcc 13"]
fn data_that_the_assembler_reads_is_never_stale() {
    let project = project();
    project.write(
        "k/a.c",
        format!(
            "{INCBIN}\n#ifdef __AMDGPU__\n{}#endif\n",
            kernel("#define V 1")
        ),
    );
    let mut module = amd(&[]);
    module.link_flag("--no-gc-sections");
    let adds: [Add<'_>; 2] = [&|kernels, _| _ = kernels.add(&module), &|kernels, _| {
        _ = kernels.add(&with_gcc(&[]))
    }];
    for add in adds {
        project.write("k/d.bin", "old data");
        assert_noticed(&project, add, ".incbin", || {
            _ = project.write("k/d.bin", "new data")
        });
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_prebuilt_folder_stands_for_the_assemblers_data_or_is_refused() {
    let mut project = project();
    project
        .write("k/a.c", kernel(&format!("{INCBIN}\n#define V 1")))
        .write("k/d.bin", "one\n");
    let mut build = amd(&[]);
    build.prebuilt("prebuilt");
    let mut run = |mode: &str, file: &str, text: &str| {
        project.env("KERNELSMITH_PREBUILT", mode).write(file, text);
        project.kernels().add(&build).compile()
    };
    run("update", "k/d.bin", "one\n").unwrap();
    run("check", "k/d.bin", "one\n").unwrap();
    assert_has(
        run("check", "k/d.bin", "one\r\n").unwrap_err(),
        &["k/d.bin changed"],
    );
    let includes = kernel("__asm__(\".include \\\"k/more.s\\\"\");\n#define V 1");
    run("ignore", "k/more.s", "").unwrap();
    assert_has(
        run("update", "k/a.c", &includes).unwrap_err(),
        &["inline assembly"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_a_wrapper_reads_is_noticed() {
    let run = "exec clang-22 -DV=$value \"$@\"";
    for (wrapper, old, new) in [
        (format!(". \"$(dirname \"$0\")/more\"\n{run}"), "value=1", "value=2"),
        (format!("here=${{0%/*}}; . $here/more\n{run}"), "value=1", "value=2"),
        (format!("value=$(cat ../tools/more)\n{run}"), "1", "2"),
        // The driver is not told of this one.
        (". ../tools/more\ncase \"$*\" in *-emit-llvm*) set -- \"$@\" $late;; esac\nexec clang-22 -DV=1 \"$@\"".into(), "late=", "late=-O0"),
    ] {
        let mut project = project();
        project.write("k/a.c", kernel("")).write("../tools/more", old);
        project.env("KERNELSMITH_CLANG", project.script("clang", &wrapper));
        let add: Add<'_> = &|kernels, _| _ = kernels.add(&amd(&[]));
        after_clean(&project, add, "on");
        assert_eq!(after_clean(&project, add, "on").steps_run, 0, "{wrapper}");
        assert_noticed(&project, add, &wrapper, || _ = project.write("../tools/more", new));
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_search_path_that_a_wrapper_sets_is_noticed() {
    let mut project = project();
    project
        .write("k/a.c", FUNCTION)
        .write("one/v.h", "#define V 1\n")
        .write("two/v.h", "#define V 2\n")
        .write("../chosen", "one");
    project.env(
        "CC",
        project.script("cc", "CPATH=$(cat ../chosen) exec gcc \"$@\""),
    );
    let add: Add<'_> = &|kernels, _| _ = kernels.add(&with_gcc(&[]));
    assert_noticed(&project, add, "CPATH", || {
        _ = project.write("../chosen", "two")
    });
}

#[test]
#[ignore = "needs nvcc 13"]
fn native_is_keyed_on_what_it_expands_to() {
    // In place of another processor, this gcc takes the meaning of `native` from a file.
    let gcc = "for word; do shift; set -- \"$@\" \"$(echo \"$word\" | sed \"s/=native/=$(cat ../cpu)/\")\"; done\n\
               exec gcc \"$@\"";
    let source = "#ifdef __cplusplus\n__global__ void k() {}\n#endif\nfloat f(float a, float b) { return a * b; }\n";
    let mut project = project();
    project.env("CC", project.script("gcc", gcc));
    project.write("k/a.c", source).write("k/a.cu", source);
    let mut through_nvcc = CudaExt::new("k");
    through_nvcc
        .file("k/a.cu")
        .arch("80")
        .output(CudaOutput::StaticLib)
        .flag("-Xcompiler=-march=native");
    for build in [with_gcc(&["-march=native"]), through_nvcc] {
        project.write("../cpu", "haswell");
        let add: Add<'_> = &|kernels, _| _ = kernels.add(&build);
        assert_noticed(&project, add, "native", || {
            _ = project.write("../cpu", "nehalem")
        });
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn comments_and_lines_count_unless_every_flag_is_harmless() {
    const FALLS: &str =
        "int f(int a) { switch (a) { case 1: a++;\n/* fallthrough */\ncase 2: a++; } return a; }\n";
    const ADDS: &str = "int f(int a, int b) { return a + b; }\n";
    let silent = FALLS.replace("/* fallthrough */", "");
    let moved = format!("\n\n{FALLS}");
    let guarded = "#pragma GCC diagnostic error \"-Wmisleading-indentation\"\n\
                   int f(int a) {\n  if (a)\n    a++;\n  return a;\n}\n";
    let misleading = guarded.replace("  return", "    return");
    let cases: [(&[&str], &str, &str); 6] = [
        (&["-Wextra", "-Werror"], FALLS, &silent),
        (&[], guarded, &misleading),
        (&["--debug"], FALLS, &moved),
        (&["-Wp,-g"], FALLS, &moved),
        (&["@../options"], FALLS, &moved),
        (&["-fsanitize=undefined"], ADDS, &format!("\n{ADDS}")),
    ];
    for (flags, before, after) in cases {
        let project = project();
        project.write("k/a.c", before).write("../options", "-g");
        let add: Add<'_> = &|kernels, _| _ = kernels.add(&with_gcc(flags));
        assert_noticed(&project, add, &flags.join(" "), || {
            _ = project.write("k/a.c", after)
        });
    }

    let project = project();
    project.write("k/a.cu", FALLS);
    let mut build = CudaExt::new("k");
    build
        .file("k/a.cu")
        .arch("80")
        .output(CudaOutput::StaticLib)
        .flag("-Xcompiler=-O2,-g");
    let add: Add<'_> = &|kernels, _| _ = kernels.add(&build);
    assert_noticed(&project, add, "nvcc", || {
        _ = project.write("k/a.cu", &moved)
    });
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_precompiled_header_is_never_stale() {
    let project = project();
    project
        .write("k/a.c", FUNCTION)
        .write("inc/v.h", "#define V 1\n");
    let add: Add<'_> = &|kernels, _| _ = kernels.add(&with_gcc(&["-Iinc"]));
    for value in [2, 3] {
        assert_noticed(&project, add, "v.h.gch", || {
            project.write("../other.h", format!("#define V {value}\n"));
            let args = "-O3 -fPIC -x c-header ../other.h -o inc/v.h.gch";
            succeeds(project.command("gcc").args(args.split(' ')));
        });
    }
}

/// The verbose output of each of several runs of a build script, each after an edit and a clean.
fn verbose_runs(
    project: &mut Project,
    build_rs: &str,
    edits: &[&dyn Fn(&mut Project)],
) -> Vec<String> {
    let script = project
        .make_crate(&[], build_rs, "fn main() {}")
        .build_script();
    project.env("KERNELSMITH_VERBOSE", "on");
    let mut outputs = Vec::new();
    for edit in edits {
        edit(project);
        let _ = fs::remove_dir_all(project.out());
        let output = succeeds(&mut project.as_build_script(&script));
        let warnings: Vec<_> = output
            .lines()
            .filter(|line| line.contains("warning="))
            .collect();
        outputs.push(warnings.join("\n"));
    }
    outputs
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_toolkits_headers_leave_no_doubt_and_each_miss_says_why() {
    const HEADERS: &str = "#include <cuda_fp8.h>\n#include <cuda/std/limits>\n#include <cooperative_groups.h>\n\
                           #include <vector>\n#include \"v.h\"\n";
    let toolkit = required("KERNELSMITH_TEST_CUDA13");
    let mut project = project();
    project
        .env("CUDA_HOME", &toolkit)
        .write(
            "k/a.cu",
            format!("{HEADERS}__global__ void k(int *p) {{ *p = V; }}\n"),
        )
        .write("k/v.h", "#define V 1\n");
    let nvcc = project.spy("nvcc", &toolkit.join("bin/nvcc"));
    let outputs = verbose_runs(
        &mut project,
        r#"CudaExt::new("k").file("k/a.cu").arch("80").output(CudaOutput::Ptx).compile()?;"#,
        &[
            &|_| {},
            &|project| _ = project.write("k/new.h", ""),
            &|project| _ = project.write("k/v.h", "#define V 2\n"),
            &|project| _ = project.env("NVCC", &nvcc),
        ],
    );
    assert!(!outputs[0].contains("compile k/a.cu"), "{}", outputs[0]);
    assert_has(
        &outputs[1],
        &["no need to compile k/a.cu", "a file came or went below k"],
    );
    assert_has(&outputs[2], &["k/v.h changed", "ran: cicc"]);
    assert_has(&outputs[3], &["not run in stages, since", "is a wrapper"]);
}

#[test]
#[ignore = "needs LLVM 22 and ROCm"]
fn rocm_hips_headers_leave_no_doubt_and_its_flags_are_harmless() {
    const SOURCE: &str = "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n\
                          __global__ void k(int *p) { *p = 1; }\nvoid f() { k<<<1, 1>>>(0); }\n";
    let mut project = project();
    project
        .env("ROCM_PATH", required("KERNELSMITH_TEST_ROCM"))
        .write("k/a.hip", SOURCE);
    let outputs = verbose_runs(
        &mut project,
        r#"AmdgpuBuild::new("k").file("k/a.hip").arch("gfx90a").output(AmdgpuOutput::StaticLib).compile()?;"#,
        &[&|_| {}, &|project| {
            _ = project.write("k/a.hip", format!("// A comment.\n{SOURCE}"))
        }],
    );
    assert!(!outputs[0].contains("compile k/a.hip"), "{}", outputs[0]);
    assert_eq!(
        outputs[1].matches("no need to compile").count(),
        2,
        "{}",
        outputs[1]
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn no_prebuilt_folder_is_made_for_this_machines_processor() {
    let mut project = project();
    project
        .env("KERNELSMITH_PREBUILT", "update")
        .write("k/a.c", "int f;\n");
    let mut build = with_gcc(&["-march=native"]);
    let result = project.kernels().add(build.prebuilt("prebuilt")).compile();
    assert_has(result.unwrap_err(), &["this machine's processor"]);
}

#[test]
#[ignore = "needs LLVM 22 and nvcc 13"]
fn a_flag_that_shortens_the_depfile_hides_no_header() {
    let project = project();
    project.write(
        "k/a.c",
        format!(
            "#include <v.h>\nint f(void) {{ return V; }}\n#ifdef __AMDGPU__\n{}#endif\n",
            kernel("")
        ),
    );
    for flags in [
        &["-isystem", "inc", "-MMD"][..],
        &["-isystem", "inc", "-MMD", "-P"],
    ] {
        let adds: [Add<'_>; 2] = [&|kernels, _| _ = kernels.add(&amd(flags)), &|kernels, _| {
            _ = kernels.add(&with_gcc(flags))
        }];
        for add in adds {
            project.write("inc/v.h", "#define V 1\n");
            assert_noticed(&project, add, "-MMD", || {
                _ = project.write("inc/v.h", "#define V 2\n")
            });
        }
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_member_of_a_thin_archive_is_an_input() {
    let project = project();
    let compile_member = |value: u32| {
        project.write("lib/g.c", format!("int g(void) {{ return {value}; }}\n"));
        succeeds(
            project
                .command("gcc")
                .args("-fPIC -c lib/g.c -o lib/g.o".split(' ')),
        );
    };
    compile_member(1);
    succeeds(project.command("ar").args(["rcT", "lib/libg.a", "lib/g.o"]));
    project.write("k/a.c", "int g(void);\nint f(void) { return g(); }\n");
    let mut build = with_gcc(&[]);
    build
        .output(CudaOutput::SharedLib)
        .link_flag("-Llib")
        .link_flag("-lg");
    let add: Add<'_> = &|kernels, _| _ = kernels.add(&build);
    assert_noticed(&project, add, "g.o", || compile_member(2));
}

#[test]
#[ignore = "needs LLVM 22"]
fn what_clang_keeps_out_of_the_tokens_still_counts() {
    let hip = |flags: &[&str]| {
        let mut build = AmdgpuBuild::new("k");
        build.file("k/a.hip").arch("gfx90a").flags(flags);
        build
    };
    let project = project();
    let unrolls = "#define N 2\n#pragma push_macro(\"N\")\n#undef N\n#define N 8\n#pragma pop_macro(\"N\")\n\
                   __global__ void k(float *p, int n) {\n#pragma unroll N\nfor (int i = 0; i < n; i++) p[i] *= p[i / 2]; }\n";
    project.write("k/a.hip", unrolls);
    assert_noticed(
        &project,
        &|kernels, _| _ = kernels.add(&hip(&[])),
        "pop_macro",
        || {
            project.write("k/a.hip", unrolls.replace("#pragma pop_macro(\"N\")", ""));
        },
    );

    // A header that is not the user's names the place of the user's lambda.
    let source = "#include <name.h>\n__global__ void k(const char **p) { *p = name([] {}); }\n";
    let header =
        "template <class T> __device__ const char *name(T) { return __PRETTY_FUNCTION__; }\n";
    project
        .write("k/a.hip", source)
        .write("../kit/name.h", header);
    let flag = format!(
        "--include-directory={}",
        project.home.path().join("kit").display()
    );
    assert_noticed(
        &project,
        &|kernels, _| _ = kernels.add(&hip(&[&flag])),
        "a lambda",
        || {
            project.write("k/a.hip", format!("// A comment.\n{source}"));
        },
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_path_past_ascii_is_seen_in_the_code() {
    let project = project();
    project.write(
        "k/a.c",
        crate::kernel("k", "#include <v.h>", "(int)(long)file()"),
    );
    for dir in ["józef", "józefa"] {
        let dir = project.home.path().join(dir);
        project.write(
            dir.join("v.h"),
            "static const char *file(void) { return __builtin_FILE(); }\n",
        );
        let add: Add<'_> = &|kernels, _| _ = kernels.add(amd(&[]).include(&dir));
        let cached = after_clean(&project, add, "on").bytes.unwrap();
        assert!(Some(cached) == after_clean(&project, add, "off").bytes);
    }
}
