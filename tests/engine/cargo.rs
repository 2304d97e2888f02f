//! What real `cargo build`s rerun and recompile, counted from outside.

use crate::support::os::symlink;
use crate::support::*;
use crate::{BUILD_RS, compiled, kernel, three_kernels};

const LIST_KERNELS: &str = r#"kernelsmith::include_kernels!("k");
fn main() {
    let code = &K.objects()[0];
    println!("{:?} {}", code.kernels().iter().map(|kernel| kernel.name()).collect::<Vec<_>>(), code.toolchain());
}"#;

/// Builds with optimisation, in another `OUT_DIR`. `--release` would also compile kernelsmith once more.
fn build_optimised(project: &Project) {
    let profile = format!("profile.dev.package.{}.opt-level=3", project.name);
    let mut cargo = project.cargo("build -v --config");
    assert_has(succeeds(cargo.arg(profile)), &["build-script-build`"]);
}

fn build(project: &Project) -> String {
    succeeds(&mut project.cargo("build"));
    compiled(project)
}

#[test]
#[ignore = "needs LLVM 22"]
fn work_is_done_once() {
    let project = three_kernels();
    project.make_crate(&[], BUILD_RS, LIST_KERNELS);
    assert_eq!(build(&project), "a b c");
    assert!(!project.build_reruns_script());

    succeeds(project.command("touch").args(["k/a.c", "second/outer.h"]));
    assert!(project.build_reruns_script());
    project
        .write("k/.a.c.swp", "")
        .write("k/.hidden.c", "not C")
        .write("first/new.h", "");
    assert_eq!(build(&project), "");
    project.clean();
    assert!(project.build_reruns_script());
    assert!(!project.build_reruns_script());
    build_optimised(&project);
    let mut release = project.as_build_script(project.build_script());
    succeeds(release.env("PROFILE", "release").env("OPT_LEVEL", "3"));
    assert_has(
        succeeds(&mut project.second_checkout().cargo("run")),
        &[r#"["a", "b", "c"]"#],
    );
    assert_eq!(compiled(&project), "");
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_change_is_seen_and_costs_only_its_readers() {
    let project = three_kernels();
    project.make_crate(&[], BUILD_RS, LIST_KERNELS);
    build(&project);
    assert_eq!(
        build(project.write("second/nested/value.h", "#define VALUE 2\n")),
        "a b"
    );
    assert_eq!(
        build(project.write("first/nested/value.h", "#define VALUE 3\n")),
        "a b"
    );
    assert_eq!(
        build(project.write("k/outer.h", "#define VALUE 4\n")),
        "a b"
    );
    assert_eq!(build(project.write("k/d.c", kernel("d", "", "0"))), "d");
    project.remove("k/b.c");
    assert_has(succeeds(&mut project.cargo("run")), &[r#"["a", "c", "d"]"#]);
    assert_eq!(compiled(&project), "");
    project.remove("k/outer.h");
    project.remove("second/outer.h");
    assert_has(
        fails(&mut project.cargo("build")),
        &["'outer.h' file not found"],
    );
}

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn repointing_a_symlink_switches_the_toolchain() {
    let mut project = three_kernels();
    let (root, bin) = (
        project.home.path().join("llvm"),
        project.script("bin/other", "").with_file_name("clang"),
    );
    project.make_crate(&[], BUILD_RS, LIST_KERNELS);
    for (link, clang, target) in [
        (&root, root.join("bin/clang"), "/usr/lib/llvm-"),
        (&bin, bin.clone(), "/usr/bin/clang-"),
    ] {
        project.env("KERNELSMITH_CLANG", clang);
        for version in [19, 22] {
            let _ = std::fs::remove_file(link);
            symlink(format!("{target}{version}"), link).unwrap();
            assert_has(
                succeeds(&mut project.cargo("run")),
                &[&format!("clang {version}.")],
            );
        }
        assert!(!project.build_reruns_script());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn sources_beside_target_and_generated_headers_work_and_settle() {
    let project = three_kernels();
    project
        .write("target/CACHEDIR.TAG", "")
        .write("top.c", kernel("top", "#include \"made.h\"", "MADE"));
    let build_rs = r##"let out = std::env::var("OUT_DIR").unwrap();
        std::fs::write(format!("{out}/made.h"), "enum { MADE = sizeof __FILE__ };").unwrap();
        AmdgpuBuild::new("k").files(["*.c"]).include(out).arch("gfx90a").compile()?;"##;
    project.make_crate(&[], build_rs, LIST_KERNELS);
    assert_has(
        succeeds(&mut project.cargo("build")),
        &["new files that match `*.c` go unnoticed"],
    );
    project.write("target/more", "");
    assert!(!project.build_reruns_script());
    project.take_calls("");
    build_optimised(&project);
    assert_eq!(project.take_calls("-emit-llvm"), [""; 0]);
    project.write("top.c", kernel("edited", "", "0"));
    assert_has(succeeds(&mut project.cargo("run")), &[r#"["edited"]"#]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_compilers_warning_is_cargos_once_and_on_a_hit_too() {
    let project = three_kernels();
    project
        .write("k/c.c", kernel("c", "#warning mind the gap", "0"))
        .make_crate(&[], BUILD_RS, LIST_KERNELS);
    for expected in ["a a b b c c", ""] {
        let text = succeeds(
            project
                .cargo("build")
                .env("KERNELSMITH_AMDGPU_ARCH_LIST", "gfx90a gfx1100"),
        );
        assert_eq!(
            text.matches("@0.1.0: k/c.c:1:2: warning: mind the gap")
                .count(),
            1,
            "{text}"
        );
        assert_eq!(compiled(&project), expected);
        project.clean();
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn nothing_of_a_renamed_or_failed_builder_can_still_be_included() {
    let mut project = three_kernels();
    project
        .env("KERNELSMITH_CACHE", "off")
        .make_crate(&[], BUILD_RS, LIST_KERNELS);
    build(&project);
    assert_eq!(build(project.write("first/new.h", "")), "");
    project.build_rs(&BUILD_RS.replace(r#"new("k")"#, r#"new("renamed")"#));
    assert_has(fails(&mut project.cargo("build")), &["kernelsmith/k.rs"]);
    let by_path = r#"fn main() {
        assert!(!include_bytes!(concat!(env!("OUT_DIR"), "/kernelsmith/k/amdgcn-amd-amdhsa--gfx90a.so")).is_empty());
    }"#;
    assert_has(
        fails(&mut project.write("src/main.rs", by_path).cargo("build")),
        &["couldn't read", "gfx90a.so"],
    );

    succeeds(
        &mut project
            .build_rs(&BUILD_RS.replace("?;", ".ok();"))
            .cargo("build"),
    );
    assert_has(
        fails(&mut project.write("k/c.c", "not C").cargo("build")),
        &["couldn't read", "gfx90a.so"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_link_above_an_include_folder_can_be_switched() {
    let project = three_kernels();
    project
        .write("v1/inc/outer.h", "#define VALUE 5\n")
        .write("v2/inc/outer.h", "#define VALUE 6\n");
    symlink("v1", project.path("current")).unwrap();
    project.make_crate(&[], &BUILD_RS.replace("first", "current/inc"), LIST_KERNELS);
    build(&project);
    assert!(!project.build_reruns_script());
    succeeds(project.command("ln").args(["-sfn", "v2", "current"]));
    assert_eq!(build(&project), "a b");
}
