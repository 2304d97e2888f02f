//! Prebuilt folders of crates that use CUTLASS and `toolkit()`, on their users' machines.

use std::fs;

use crate::support::*;
use crate::*;

const BUILD: &str = r#"let mut ops = CudaExt::new("ops");
    ops.files(["k/*.cu"]).default_archs(["80"]).require_arch(true).cutlass(true).prebuilt("prebuilt");
    if let Some(dir) = std::env::var_os("MORE_HEADERS") { ops.system_include(dir); }
    let toolkit = ops.toolkit()?;
    ops.define("N", format!("{}{}", toolkit.version().0, toolkit.oldest_arch()).as_str());
    ops.output(CudaOutput::StaticLib).compile()?;"#;
const SOURCE: &str = "#include <cutlass/version.h>\n__global__ void k() {}\nextern \"C\" int answer() { return N * 10 + CUTLASS_MAJOR; }\n";
const MAIN: &str = r#"unsafe extern "C" { fn answer() -> i32; } fn main() { print!("answer {}", unsafe { answer() }); }"#;

fn author() -> Project {
    let mut project = project();
    project.write("k/a.cu", SOURCE).make_crate(&[], BUILD, MAIN);
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    project.write(
        "Cargo.toml",
        manifest.replace(
            "kernelsmith = { path",
            "kernelsmith = { version = \"*\", path",
        ),
    );
    let site = required("KERNELSMITH_TEST_CUTLASS");
    project
        .env("CUTLASS_DIR", site.join("cutlass_library/source"))
        .env("MORE_HEADERS", site);
    project.env("KERNELSMITH_PREBUILT", "update");
    project
}

#[test]
#[ignore = "needs nvcc 13 and CUTLASS"]
fn a_packaged_crate_needs_no_toolkit_no_cutlass_and_only_the_light_feature() {
    let author = author();
    let output = succeeds(&mut author.cargo("build"));
    assert!(!output.contains("warning"), "{output}");

    let mut user = bare_project();
    for file in succeeds(&mut author.cargo("package --list --allow-dirty --quiet")).lines() {
        if let Ok(bytes) = fs::read(author.path(file)) {
            user.write(file, bytes);
        }
    }
    user.make_crate(&["prebuilt"], BUILD, MAIN);
    let manifest = fs::read_to_string(user.path("Cargo.toml")).unwrap();
    user.write(
        "Cargo.toml",
        manifest.replace(", features = [", ", default-features = false, features = ["),
    );
    user.path_without_compilers();
    assert_has(succeeds(&mut user.cargo("run")), &["answer 13804"]);
    succeeds(user.cargo("check").env("DOCS_RS", "1"));
    let tree = succeeds(&mut user.cargo("tree"));
    assert!(
        tree.contains("glob") && !tree.contains("gimli") && !tree.contains("jobserver"),
        "{tree}"
    );

    user.write("k/b.cu", "");
    assert_has(
        fails(&mut user.cargo("build")),
        &["does not match", "k/b.cu", "only reads prebuilt folders"],
    );
}

#[test]
#[ignore = "needs nvcc 13 and CUTLASS"]
fn update_warns_of_what_would_fail_on_other_machines() {
    let mut project = author();
    project.build_rs(&BUILD.replace("ops.output", "ops.flag(\"-I/opt\").output"));
    let mut noise = vec![0; 11 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let manifest = fs::read_to_string(project.path("Cargo.toml")).unwrap();
    project.write("prebuilt/other/large", noise).write(
        "Cargo.toml",
        manifest.replace("edition", "exclude = [\"*.a\"]\nedition"),
    );
    project.env("KERNELSMITH_EXTRA_CUDAFLAGS", "-DLOCAL");
    assert_has(
        succeeds(&mut project.cargo("build")),
        &[
            "a `flag` holds an absolute path",
            "only where KERNELSMITH_EXTRA_CUDAFLAGS has",
            "`cargo package` leaves out 2 ",
            "10 MiB",
        ],
    );
}
