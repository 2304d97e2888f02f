//! CMake runtimes whose objects lie on a server.

use kernelsmith::CMakeRuntime;

use crate::support::light_cuda::light_cuda;
use crate::*;

const MODE: &str = "KERNELSMITH_PREBUILT";
const CUDA_ARCHS: &str = "KERNELSMITH_CUDA_ARCH_LIST";
const STEM: &str = "prebuilt/cmake-rt.x86_64-unknown-linux-gnu";

const CUDA_LIST: &str = r#"cmake_minimum_required(VERSION 3.20)
project(p C CXX)
find_package(CUDAToolkit REQUIRED)
enable_language(CUDA)
file(GENERATE OUTPUT made/config.h CONTENT "enum { MADE = 3 };\n")
add_library(deep SHARED deep.cu)
set_target_properties(deep PROPERTIES CUDA_RUNTIME_LIBRARY Shared VERSION 1.2 SOVERSION 1)
add_library(middle SHARED middle.c)
target_link_libraries(middle PRIVATE deep)
add_library(p STATIC p.cu)
target_include_directories(p PUBLIC include ${CMAKE_BINARY_DIR}/made)
target_compile_definitions(p PUBLIC WIDTH=4)
target_link_libraries(p PUBLIC middle CUDA::cudart_static)
add_executable(tool tool.c)
file(WRITE ${CMAKE_BINARY_DIR}/p.pc "prefix=${CMAKE_INSTALL_PREFIX}\n")
install(TARGETS tool)
install(FILES ${CMAKE_BINARY_DIR}/p.pc DESTINATION share)
"#;
const CUDA_BUILD: &str = r#"let runtime = CMakeRuntime::new("rt", "native").link_target("p").install_all(true)
        .prebuilt("prebuilt").prebuilt_url("URL").compile()?;
    let tool = std::process::Command::new(runtime.installed_file("bin/tool")?).status().unwrap();
    let pc = std::fs::read_to_string(runtime.installed_file("p.pc")?).unwrap();
    assert_eq!(pc, format!("prefix={}\n", runtime.install_dir().display()));
    println!("cargo::rustc-env=TOOL={}", tool.code().unwrap());"#;
/// A dependant's script, which compiles against the headers that it is told of.
const DEPENDANT_BUILD: &str = r#"fn main() {
    let mut cc = std::process::Command::new("cc");
    cc.args(["-fsyntax-only", "use.c", "-I"]).arg(std::env::var("DEP_RT_INCLUDE").unwrap());
    cc.args(std::env::var("DEP_RT_DEFINES").unwrap().split(' ').map(|define| format!("-D{define}")));
    assert!(cc.status().unwrap().success());
}"#;

fn edit(project: &Project, file: &str, from: &str, to: &str) {
    let text = fs::read_to_string(project.path(file)).unwrap();
    assert_has(&text, &[from]);
    project.write(file, text.replacen(from, to, 1));
}

/// A library crate with a CUDA runtime. It depends on kernelsmith by version, as a package must.
fn cuda_crate(url: &str) -> Project {
    let mut author = Project::new();
    author.env("CUDA_HOME", light_cuda()).env(CUDA_ARCHS, "80");
    let version = "int version = 0; cudaRuntimeGetVersion(&version);";
    author
        .write("native/CMakeLists.txt", CUDA_LIST)
        .write("native/deep.cu", format!("extern \"C\" int deep() {{ {version} return version / 1000; }}"))
        .write("native/middle.c", "int deep(void); int middle(void) { return deep(); }")
        .write("native/p.cu", "__global__ void k() {}\nextern \"C\" { int middle(); int of_crate(); int answer() { k<<<1, 1>>>(); return middle() + of_crate(); } }")
        .write("native/tool.c", "int main(void) { return 7; }")
        .write("native/include/p.h", "#include <config.h>\n#include <cuda.h>\nCUresult p(int v[WIDTH + MADE]);\n")
        .write("native/docs/notes.txt", "Not published.");
    let library = r#"unsafe extern "C" { pub safe fn answer() -> i32; } #[unsafe(no_mangle)] extern "C" fn of_crate() -> i32 { 29 } pub const TOOL: &str = env!("TOOL");"#;
    author
        .make_crate(&["remote"], &CUDA_BUILD.replace("URL", url), "")
        .remove("src/main.rs");
    author.write("src/lib.rs", library);
    for _ in ["dependencies", "build-dependencies"] {
        edit(
            &author,
            "Cargo.toml",
            "= { path",
            "= { version = \"0.1\", path",
        );
    }
    let package = "links = \"rt\"\nexclude = [\"/native/docs\", \"/prebuilt/*/\"]\nedition";
    edit(&author, "Cargo.toml", "edition", package);
    author
}

/// This checkout stands in for the published kernelsmith.
fn patch() -> String {
    format!("patch.crates-io.kernelsmith.path={REPO:?}")
}

#[test]
#[ignore = "needs nginx, CMake, Ninja and nvcc 13"]
fn a_packaged_cuda_runtime_needs_neither_cmake_nor_a_toolkit() {
    let server = Nginx::start();
    let author = cuda_crate(&server.url());
    let name = author.name.clone();
    let output = succeeds(author.cargo("build").env(MODE, "update"));
    assert!(!output.contains("warning"), "{output}");
    let manifest = fs::read_to_string(author.path(format!("{STEM}.manifest"))).unwrap();
    assert_has(&manifest, &["\ntrial-link\tof_crate\n", "\narch\tsm_80\n"]);
    assert!(
        !manifest.contains("\t/") && !manifest.contains("/tmp"),
        "{manifest}"
    );
    copy_tree(&author.path(STEM), &server.files());

    let mut user = Project::new();
    let home = user.home.path().to_owned();
    let mut package = author.cargo("package --no-verify --allow-dirty --offline --config");
    succeeds(package.arg(patch()).arg("--target-dir").arg(&home));
    let archive = format!("package/{name}-0.1.0.crate");
    succeeds(
        Command::new("tar")
            .args(["xzf", &archive])
            .current_dir(&home),
    );
    let package = home.join(format!("{name}-0.1.0"));
    // Cargo marks what it has downloaded with this.
    user.write(package.join(".cargo-ok"), "");
    assert!(!package.join("native/docs").exists() && !package.join(STEM).exists());
    // Nothing of the author's is left for a run path to lead to.
    drop(author);

    let main = format!("fn main() {{ print!(\"{{}} {{}}\", {name}::answer(), {name}::TOOL); }}");
    user.make_crate(&[], "", &main)
        .write("build.rs", DEPENDANT_BUILD)
        .write("use.c", "#include <p.h>\n")
        .write(".cargo/config.toml", patch());
    let dependency = format!("[dependencies]\n{name} = {{ path = {package:?} }}\n");
    edit(&user, "Cargo.toml", "[dependencies]\n", &dependency);
    forget_network_settings(&mut user);
    user.path_without_compilers();
    for name in ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CMAKE"] {
        user.env(name, "");
    }

    // This also writes the lock file, so that Cargo itself has no need of the network later.
    let output = fails(&mut user.cargo("build --offline"));
    assert_has(
        output,
        &[
            "get these files",
            &server.url(),
            "It cannot be compiled here",
        ],
    );
    assert_eq!(server.take_requests().len(), 0);

    assert_has(succeeds(&mut user.cargo("run")), &["42 7"]);
    assert_eq!(
        server.take_requests().len(),
        files_below(&server.files()).len()
    );
    assert!(!succeeds(&mut user.cargo("build")).contains("Compiling"));

    // Variables that were set for another crate.
    let mut run = user.cargo("run");
    assert_has(
        succeeds(run.env(CUDA_ARCHS, "86").env(MODE, "ignore")),
        &["42 7"],
    );
    assert_eq!(server.take_requests().len(), 0);
}

#[test]
#[ignore = "needs nginx, CMake and Ninja"]
fn a_runtime_that_cannot_be_downloaded_is_built() {
    if is_build_script() {
        let mut builder = CMakeRuntime::new("rt", "native");
        builder
            .prebuilt("prebuilt")
            .prebuilt_url(variable("OBJECTS_URL").unwrap());
        let runtime = builder.compile().unwrap_or_else(|error| panic!("{error}"));
        for file in runtime.installed("*").unwrap() {
            println!("installed {}", fs::read_to_string(file).unwrap());
        }
        return;
    }
    let server = Nginx::start();
    let mut project = machine("", 0);
    let list = "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\ninstall(FILES table DESTINATION share)\n";
    project
        .env("OBJECTS_URL", server.url())
        .write("native/CMakeLists.txt", list)
        .write("native/table", "right");
    let build = || {
        as_build_script(
            &project,
            "runtimes::a_runtime_that_cannot_be_downloaded_is_built",
        )
    };
    succeeds(build().env(MODE, "update"));
    copy_tree(&project.path(STEM), &server.files());
    project.remove(STEM);
    project.remove(project.out());

    let object = &files_below(&server.files())[0];
    let bytes = fs::read_to_string(object).unwrap();
    fs::write(object, bytes.replace("right", "wrong")).unwrap();
    assert_has(
        succeeds(build().env("DOCS_RS", "1")),
        &["kernelsmith_skipped=\"rt\""],
    );
    assert_eq!(server.take_requests().len(), 0);
    assert_has(
        succeeds(&mut build()),
        &["another hash", "compiling instead", "installed right"],
    );
    assert_has(fails(build().env(MODE, "check")), &["another hash"]);

    // With no cache, the output directory spares a second download.
    fs::write(object, bytes).unwrap();
    server.take_requests();
    for requests in [1, 0] {
        let output = succeeds(
            build()
                .env("CMAKE", "nowhere")
                .env("KERNELSMITH_CACHE", "off"),
        );
        assert_has(output, &["installed right"]);
        assert_eq!(server.take_requests().len(), requests);
    }

    let mut no_folder = CMakeRuntime::new("rt", project.path("native"));
    no_folder.out_dir(project.out()).prebuilt_url(server.url());
    assert_has(no_folder.compile().unwrap_err(), &["call `prebuilt` too"]);
}
