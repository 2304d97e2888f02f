//! Runtimes that a crate ships in a prebuilt folder.

use std::fs;
use std::process::Command;

use kernelsmith::cmake::Variant;

use crate::support::amd_rig::rocm_root;
use crate::support::light_cuda::light_cuda;
use crate::support::*;
use crate::*;

const MANIFEST: &str = "prebuilt/cmake-rt.x86_64-unknown-linux-gnu.manifest";
const MODE: &str = "KERNELSMITH_PREBUILT";
const CUDA_ARCHS: &str = "KERNELSMITH_CUDA_ARCH_LIST";
const GNU: &str = "x86_64-unknown-linux-gnu";

/// Runs a test of this file again as a build script, which spares a nested Cargo.
///
/// That test must start with `if is_build_script()`.
fn script(project: &Project, test: &str) -> Command {
    let mut command = project.as_build_script(std::env::current_exe().unwrap());
    command.arg(format!("prebuilt::{test}")).env("HOST", GNU);
    command.args(["--exact", "--include-ignored", "--nocapture"]);
    command
}

fn is_build_script() -> bool {
    variable("TARGET").is_some() && variable("OUT_DIR").is_some()
}

fn shipped(source: &str) -> CMakeRuntime {
    let mut builder = CMakeRuntime::new("rt", source);
    builder.link_target("p").prebuilt("prebuilt").clone()
}

/// The work of such a script. It leaves the first library for [`library_of`].
fn compile(builder: &CMakeRuntime) -> Runtime {
    let runtime = builder.compile().unwrap_or_else(|error| panic!("{error}"));
    let out_dir = PathBuf::from(variable("OUT_DIR").unwrap());
    fs::copy(&runtime.libraries()[0], out_dir.join("library")).unwrap();
    runtime
}

fn library_of(project: &Project) -> String {
    String::from_utf8_lossy(&fs::read(project.out().join("library")).unwrap()).into_owned()
}

/// Leaves a project with neither CMake nor a toolkit.
fn remove_tools(project: &mut Project) {
    project.path_without_compilers();
    for name in ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CMAKE"] {
        project.env(name, "");
    }
}

const C_LIST: &str = r#"cmake_minimum_required(VERSION 3.20)
project(p C)
file(GLOB sources *.c)
add_custom_command(OUTPUT table.h COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/table.txt table.h)
add_library(p ${sources} table.h)
target_include_directories(p PRIVATE ${CMAKE_BINARY_DIR} ../first ../common)
target_link_libraries(p PRIVATE sys)
include(${CMAKE_SOURCE_DIR}/../local.cmake OPTIONAL)
if(DEFINED ENV{P_FAST})
  target_compile_definitions(p PRIVATE FAST)
endif()
add_executable(tool tool/main.c)
target_link_libraries(tool p)
"#;

/// Prints what the program `tool` returns, for the runtime and for its variant.
fn script_with_variant() {
    let variant = Variant::new("other")
        .switch("P_OTHER", false)
        .cflag("-DOTHER")
        .clone();
    let mut builder = shipped("native");
    builder
        .build_target("tool")
        .define_from_env("CMAKE_C_FLAGS", "P_FLAGS")
        .variant(&variant);
    let runtime = compile(&builder);
    for runtime in [&runtime].into_iter().chain(runtime.variant("other")) {
        let status = Command::new(runtime.target_file("tool").unwrap()).status();
        println!("answer {}", status.unwrap().code().unwrap());
    }
}

/// A system whose `libsys.a` has these functions.
fn system(project: &Project, name: &str, code: &str) -> PathBuf {
    let dir = project.home.path().join(name);
    project.write(dir.join("sys.c"), code);
    succeeds(
        Command::new("sh")
            .args(["-c", "cc -c sys.c && ar rc libsys.a sys.o"])
            .current_dir(&dir),
    );
    dir
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn no_change_goes_unnoticed() {
    if is_build_script() {
        return script_with_variant();
    }
    let test = "no_change_goes_unnoticed";
    let mut project = Project::new();
    let source = "#include <far.h>\n#include \"table.h\"\nint sys(void);\nint p(void) {\n#ifdef OTHER\nreturn 1;\n#endif\nreturn FAR + TABLE + sys(); }\n";
    project
        .write("native/CMakeLists.txt", C_LIST)
        .write("native/p.c", source)
        .write("native/table.txt", "#define TABLE 2\n")
        .write(
            "native/tool/main.c",
            "int p(void); int main(void) { return p(); }\n",
        )
        .write("first/other.h", "")
        .write("common/far.h", "#define FAR 40\n");
    let new_system = system(&project, "new", "int sys(void) { return 0; }");
    let old_system = system(&project, "old", "int older(void) { return 0; }");
    project.env("LIBRARY_PATH", new_system);
    let author = |mode: &str| {
        let mut command = script(&project, test);
        command.env(MODE, mode);
        command
    };
    let output = succeeds(author("update").env("P_OTHER", "on").env("OPT_LEVEL", "0"));
    assert_has(output, &["answer 42\nanswer 1"]);
    let cache = project.out().join("kernelsmith/cmake-rt/b");
    assert_eq!(cached_in(&cache, "CMAKE_BUILD_TYPE").unwrap(), "Release");

    let mut checkout = project.second_checkout();
    remove_tools(&mut checkout);
    let user = || script(&checkout, test);
    let crlf = read(checkout.path("native/table.txt")).replace('\n', "\r\n");
    checkout.write("native/table.txt", crlf);
    assert_has(
        succeeds(user().env("P_OTHER", "on")),
        &["answer 42\nanswer 1"],
    );
    for (name, value) in [(MODE, "check"), (MODE, "ignore"), ("DOCS_RS", "1")] {
        assert_has(succeeds(user().env(name, value)), &["answer 42"]);
    }

    for (file, cause) in [
        ("native/p.c", "native/p.c changed"),
        ("native/CMakeLists.txt", "native/CMakeLists.txt changed"),
        ("native/table.txt", "native/table.txt changed"),
        ("native/globbed.c", "native/globbed.c is new"),
        ("common/far.h", "common/far.h changed"),
        ("first/far.h", "first/far.h is new"),
        ("local.cmake", "local.cmake is new"),
    ] {
        let original = fs::read(checkout.path(file));
        checkout.write(file, "\n");
        assert_has(fails(&mut user()), &[cause, "It cannot be compiled here"]);
        checkout.remove(file);
        if let Ok(bytes) = original {
            fails(&mut user());
            checkout.write(file, bytes);
        }
    }
    for (name, value, cause) in [
        ("P_FLAGS", "-O1", "define `CMAKE_C_FLAGS=-O1` was added"),
        ("P_FAST", "1", "the project reads P_FAST"),
        (
            "TARGET",
            "aarch64-unknown-linux-gnu",
            "serves only the TARGET x86_64",
        ),
        (
            "LIBRARY_PATH",
            old_system.to_str().unwrap(),
            "it needs `sys`",
        ),
        ("LIBRARY_PATH", "", "it needs a library that is not here"),
    ] {
        assert_has(fails(user().env(name, value)), &[cause]);
    }
    assert_has(
        succeeds(user().env("CFLAGS", "-O1")),
        &["is used, though", "CFLAGS"],
    );
    assert_has(
        fails(user().env("CFLAGS", "-O1").env(MODE, "check")),
        &["without CFLAGS"],
    );

    // A manifest cannot have a file written elsewhere.
    let manifest = read(checkout.path(MANIFEST));
    for line in [
        "packed\t$TREE/../../outside\t0\ttext",
        "packed\t$SOURCE/outside\t0\ttext",
        "copy\t$TREE//outside\t$TREE/small-files",
        "copy\t$TREE/inside\t/outside",
        "link\tarchive\t/outside.a",
        "toolkit-library\t../outside",
        "executable\t$TREE/../outside",
        "loaded\t$SOURCE/../../outside.so",
        "link\tsearch\tnative=/outside",
        "link\targument\t-Wl,-T,$TREE/b/../../outside",
        "c\tinclude\t$TREE/..",
        "absent\t/outside",
    ] {
        let body = format!(
            "{}cmake\t{line}\n",
            &manifest[..manifest.rfind("checksum\t").unwrap()]
        );
        checkout.write(
            MANIFEST,
            format!("{body}checksum\t{}\n", blake3::hash(body.as_bytes())),
        );
        assert_has(fails(&mut user()), &["is damaged"]);
    }

    // The custom command does not declare this file, so the author's tree would keep the old table.
    project.write("native/table.txt", "#define TABLE 3\n");
    assert_has(fails(&mut author("check")), &["native/table.txt changed"]);
    assert_has(succeeds(&mut author("update")), &["answer 43"]);
    assert_has(succeeds(&mut author("check")), &["answer 43"]);
    project.write("common/far.h", "#define FAR 50\n");
    assert_has(
        succeeds(&mut author("")),
        &["compiling instead", "answer 53"],
    );

    assert_has(
        fails(author("update").env("P_FLAGS", "-march=native")),
        &["only on this machine"],
    );
    edit(
        &project,
        "native/CMakeLists.txt",
        "file(GLOB",
        "file(WRITE ${CMAKE_SOURCE_DIR}/log x)\nfile(GLOB",
    );
    assert_has(
        fails(&mut author("update")),
        &["native/log changed", "copy_source"],
    );
}

const READS_BESIDE: &str = r#"add_library(p p.c)
include(ExternalProject)
ExternalProject_Add(third SOURCE_DIR ${CMAKE_SOURCE_DIR}/../third CONFIGURE_COMMAND "" BUILD_COMMAND "" INSTALL_COMMAND "")
file(GLOB tables ${CMAKE_SOURCE_DIR}/../tables/*.tbl)
if(IS_DIRECTORY ${CMAKE_SOURCE_DIR}/../extra)
endif()
add_custom_command(TARGET p POST_BUILD COMMAND cat ${CMAKE_SOURCE_DIR}/../note.txt)
target_compile_options(p PRIVATE @${CMAKE_SOURCE_DIR}/../flags.rsp)
target_compile_definitions(p PRIVATE HERE="${CMAKE_BINARY_DIR}" FAST=$ENV{P_${kind}} PUBLIC WORD=$TREES)
"#;

#[test]
#[ignore = "needs CMake and Ninja"]
fn what_the_project_names_beside_its_sources_counts_too() {
    if is_build_script() {
        return println!(
            "{:?}",
            Vec::from_iter(compile(&shipped("native")).defines())
        );
    }
    let project = Project::new();
    let list = format!("{WITH_C}{READS_BESIDE}");
    project
        .write("native/CMakeLists.txt", &list)
        .write("native/p.c", "int p;")
        .write("third/t.c", "")
        .write("tables/a.tbl", "")
        .write("extra/file", "")
        .write("note.txt", "")
        .write("flags.rsp", "-O1");
    let run = |mode: &str| {
        let mut command = script(
            &project,
            "what_the_project_names_beside_its_sources_counts_too",
        );
        command.env(MODE, mode);
        command
    };
    assert_has(
        succeeds(&mut run("update")),
        &[
            "the macro HERE holds a path",
            "computes the name of a variable",
            "$TREES",
        ],
    );
    let check_after = |file: &str, cause: &str| {
        let original = read(project.path(file));
        project.write(file, "-O2");
        assert_has(fails(&mut run("check")), &[file, cause]);
        project.write(file, original);
    };
    for file in ["third/t.c", "note.txt", "flags.rsp"] {
        check_after(file, "changed");
    }
    project.remove("extra");
    assert_has(fails(&mut run("check")), &["extra is missing"]);
    project.write("extra/file", "");

    // No refused update touches the folder.
    project.write("flags.rsp", "-march=native");
    assert_has(fails(&mut run("update")), &["only on this machine"]);
    project.write("flags.rsp", "-O1");
    project.write("native/p.c", r#"__asm__(".incbin \"" __FILE__ "\"");"#);
    assert_has(
        fails(&mut run("update")),
        &["has the assembler read a file"],
    );
    project.write("native/p.c", "int p;");
    let thin = r#"set(CMAKE_C_ARCHIVE_CREATE "<CMAKE_AR> qcT <TARGET> <OBJECTS>")"#;
    project.write("native/CMakeLists.txt", format!("{list}{thin}"));
    assert_has(fails(&mut run("update")), &["thin archive"]);
    project.write("native/CMakeLists.txt", &list);
    succeeds(&mut run("check"));

    // The package's own directory is not watched for a glob, since Cargo writes there.
    project.write("native/CMakeLists.txt", list.replace("../tables/", "../"));
    succeeds(&mut run("update"));
    succeeds(&mut run("check"));
    project.write("b.tbl", "");
    assert_has(fails(&mut run("check")), &["b.tbl is new"]);
}

#[cfg(feature = "bindgen")]
#[test]
#[ignore = "needs CMake, Ninja and libclang"]
fn a_crate_without_the_sources_above_it_gets_headers_and_bindings() {
    if is_build_script() {
        let mut builder = shipped("../native");
        builder.define_from_env("NEW", "P_NEW");
        return println!("{}", read(compile(&builder).bindings("wrapper.h").unwrap()));
    }
    let test = "a_crate_without_the_sources_above_it_gets_headers_and_bindings";
    let list = "add_library(p p.c)\ntarget_include_directories(p PUBLIC include)\ntarget_compile_definitions(p PUBLIC WIDTH=4)\n";
    let author = Project::new();
    author
        .write("../.git", "")
        .write("../native/CMakeLists.txt", format!("{WITH_C}{list}"))
        .write("../native/p.c", "int p(void) { return 1; }\n")
        .write("../native/include/p.h", "#include \"../detail.h\"\n")
        .write("../native/detail.h", "struct row { int cells[WIDTH]; };\n")
        .write("wrapper.h", "#include <p.h>\n");
    succeeds(script(&author, test).env(MODE, "update"));

    let user = author.second_checkout();
    drop(author);
    user.write("Cargo.toml.orig", "");
    let output = succeeds(script(&user, test).env("CMAKE", "nowhere"));
    assert_has(output, &["cells: [", "; 4usize]"]);
    let output = fails(script(&user, test).env("P_NEW", "ON"));
    assert_has(output, &["`NEW=ON` was added", "no CMakeLists.txt"]);
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn an_update_for_one_host_target_keeps_the_others() {
    if is_build_script() {
        // The package is the project, so the folder lies among the sources.
        return drop(compile(&shipped(".")));
    }
    let project = Project::new();
    project
        .write("CMakeLists.txt", format!("{WITH_C}add_library(p p.c)\n"))
        .write("p.c", "const char *word = WORD;\n");
    let build_for = |target: &str| {
        let mut command = script(&project, "an_update_for_one_host_target_keeps_the_others");
        command
            .env("TARGET", target)
            .env("CC", "cc")
            .env("CXX", "c++");
        command
            .env("CARGO_CFG_TARGET_OS", "linux")
            .env("CARGO_CFG_TARGET_ARCH", "x86_64");
        command
    };
    let targets = [GNU, "x86_64-unknown-linux-musl"];
    for target in targets {
        let flag = format!("-DWORD='\"for {target}\"'");
        succeeds(build_for(target).env(MODE, "update").env("CFLAGS", flag));
    }

    // `cargo package` adds these.
    project.write("Cargo.toml.orig", "").write("README.md", "");
    for target in targets {
        let mut user = build_for(target);
        user.env_remove("CARGO_PKG_README");
        assert_has(fails(user.env("CMAKE", "nowhere")), &["README.md is new"]);
        succeeds(user.env("CARGO_PKG_README", "README.md"));
        assert_has(library_of(&project), &[&format!("for {target}")]);
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn a_shared_library_that_needs_a_newer_system_is_compiled() {
    if is_build_script() {
        return drop(compile(&shipped("native")));
    }
    let test = "a_shared_library_that_needs_a_newer_system_is_compiled";
    let project = Project::new();
    let list = "add_library(p SHARED p.c)\ntarget_link_libraries(p PRIVATE sys)\n";
    project
        .write("native/CMakeLists.txt", format!("{WITH_C}{list}"))
        .write("native/p.c", "int sys(void); int p(void) { return sys(); }");
    // As with glibc, the function is there on both systems, in different versions.
    let build_on = |version: &str| {
        let dir = project.home.path().join(version);
        project
            .write(dir.join("sys.c"), "int sys(void) { return 0; }")
            .write(dir.join("map"), format!("{version} {{ sys; }};"));
        let args = "-shared -fPIC sys.c -Wl,--version-script=map,-soname,libsys.so -o libsys.so";
        succeeds(Command::new("cc").current_dir(&dir).args(args.split(' ')));
        let mut command = script(&project, test);
        command
            .env("LIBRARY_PATH", &dir)
            .env("LD_LIBRARY_PATH", &dir);
        command
    };
    succeeds(build_on("SYS_2").env(MODE, "update"));
    succeeds(build_on("SYS_2").env("CMAKE", "nowhere"));
    assert_has(library_of(&project), &["SYS_2"]);

    let output = fails(build_on("SYS_1").env("CMAKE", "nowhere"));
    assert_has(output, &["it needs SYS_2", "It cannot be compiled here"]);
    assert_has(succeeds(&mut build_on("SYS_1")), &["compiling instead"]);
    assert_has(library_of(&project), &["SYS_1"]);
}

fn stored_archs(project: &Project) -> Vec<String> {
    let manifest = read(project.path(MANIFEST));
    let archs = manifest
        .lines()
        .filter_map(|line| line.strip_prefix("arch\t"));
    archs.map(String::from).collect()
}

#[test]
#[ignore = "needs CMake, Ninja and nvcc 13"]
fn cuda_architectures_and_variables_follow_the_kernel_builders_rules() {
    if is_build_script() {
        return drop(compile(&shipped("native")));
    }
    let test = "cuda_architectures_and_variables_follow_the_kernel_builders_rules";
    let mut project = Project::new();
    let list = "cmake_minimum_required(VERSION 3.20)\nproject(p CUDA)\nadd_library(p p.cu)\n";
    project
        .env("CUDA_HOME", light_cuda())
        .env("CUDA_COMPUTE_CAP", "89")
        .env("CUDAARCHS", "90")
        .write("native/CMakeLists.txt", list)
        .write("native/p.cu", "__global__ void k() {}\n");
    let build = |project: &Project, archs: &str, mode: &str| {
        let mut command = script(project, test);
        command.env(CUDA_ARCHS, archs).env(MODE, mode);
        command
    };
    // Other tools' variables have no say, and the second update keeps what the first was asked for.
    for archs in ["80", ""] {
        succeeds(&mut build(&project, archs, "update"));
        assert_eq!(stored_archs(&project), ["sm_80"]);
    }
    let shipped = library_of(&project);

    // This user has CMake, and no toolkit.
    remove_tools(&mut project);
    let bin = project.home.path().join("bare-bin");
    for tool in ["cmake", "ninja", "c++"] {
        os::symlink(on_path(tool), bin.join(tool)).unwrap();
    }
    for (archs, mode) in [("86", ""), ("", "ignore"), ("80", "check")] {
        project.remove(project.out());
        succeeds(&mut build(&project, archs, mode));
        assert!(library_of(&project) == shipped);
    }
    assert_has(
        fails(&mut build(&project, "86", "check")),
        &["it has no sm_86"],
    );
    let output = fails(&mut build(&project, "90", ""));
    assert_has(
        output,
        &["it has no sm_90", "It cannot be compiled here", "nvcc"],
    );
}

#[test]
#[ignore = "needs CMake, Ninja, clang and ROCm"]
fn a_hip_runtime_is_linked_with_the_users_rocm() {
    if is_build_script() {
        return drop(compile(&shipped("native")));
    }
    let test = "a_hip_runtime_is_linked_with_the_users_rocm";
    let mut project = Project::new();
    copy_tree(&fixture("amdgpu/host-functions"), &project.path("native"));
    let list = "cmake_minimum_required(VERSION 3.21)\nproject(p HIP)\nadd_library(p scale.hip)\n";
    let library_dir = rocm_root().join("lib");
    project
        .env("ROCM_PATH", rocm_root())
        .env("GPU_TARGETS", "gfx90a")
        .write("native/CMakeLists.txt", list);
    let archs = "KERNELSMITH_AMDGPU_ARCH_LIST";
    let mut author = script(&project, test);
    // conda's HIP links only with conda's C++ runtime, which is newer than the system's.
    author.env("HIPFLAGS", format!("-L{}", library_dir.display()));
    succeeds(author.env(MODE, "update").env(archs, "gfx1100"));
    assert_eq!(stored_archs(&project), ["gfx1100"]);

    // This user has ROCm's libraries, and no compiler.
    remove_tools(&mut project);
    project.remove(project.out());
    let output = succeeds(&mut script(&project, test));
    assert_has(output, &["rustc-link-lib=dylib=amdhip64", "u/toolkit"]);
    assert_has(
        fails(script(&project, test).env(archs, "gfx942")),
        &["it has no gfx942"],
    );
}
