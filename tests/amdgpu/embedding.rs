//! The generated Rust, compiled and run in a real crate.

use std::fs;

use crate::mixed;
use crate::support::*;

const STRICT_LIBRARY: &str = r#"//! A library that allows itself nothing.
#![no_std]
#![deny(warnings, missing_docs)]
#![forbid(unsafe_code)]
kernelsmith::include_kernels!("gpu");
"#;

#[test]
#[ignore = "needs LLVM 22"]
fn a_program_sees_aligned_objects_and_their_kernels() {
    let project = Project::new();
    copy_tree(&fixture("amdgpu"), &project.path("k é #1"));
    project
        .write("k é #1/table.bin", "odd")
        .write("src/lib.rs", STRICT_LIBRARY);
    let build = r#"Kernels::new("gpu")
        .add(AmdgpuBuild::new("math").files(["k é #1/*.c"]).archs(["gfx90a", "gfx110X-all"]))
        .add(AmdgpuBuild::new("allInOne").file("k é #1/reverse.cl").archs(["gfx906", "gfx942"]).bundle(true))
        .embed("table", "k é #1/table.bin")
        .compile()?;"#;
    let main = r#"#![deny(warnings)]
    use LIBRARY::*;
    fn main() {
        if MATH.objects().is_empty() {
            return println!("{} {}", MODULES.len(), ALL_IN_ONE.select("gfx906").unwrap_err());
        }
        assert_eq!(MODULES.iter().map(|module| module.name()).collect::<Vec<_>>(), ["allInOne", "math", "table"]);
        assert!(MODULES.iter().flat_map(|module| module.objects()).all(|code| code.bytes().as_ptr().addr() % 64 == 0));
        assert_eq!(ALL_IN_ONE.objects()[0].bytes().as_ptr(), ALL_IN_ONE.objects()[1].bytes().as_ptr());
        assert_eq!(TABLE.select("anything").unwrap().bytes(), b"odd");
        let code = MATH.select("gfx1101").unwrap();
        #[cfg(kernelsmith_built = "math")]
        assert_eq!(code.bytes(), include_bytes!(concat!(env!("OUT_DIR"), "/kernelsmith/math/amdgcn-amd-amdhsa--gfx11-generic.so")));
        let kernel = code.kernel("saxpy").unwrap();
        let args: Vec<_> = kernel.args().iter().map(|arg| (arg.offset(), arg.size())).collect();
        let packed = kernel.pack(&mut [0; 64], &[&[1; 4], &[2; 8], &[3; 8], &[4; 4]]).unwrap().len();
        println!("{} {:?} {} {args:?} {packed} {}", code.arch(), code.format(), code.toolchain(), MATH.select("gfx908").unwrap_err());
    }"#;
    project.make_crate(&[], build, &main.replace("LIBRARY", &project.name));
    assert_has(
        succeeds(&mut project.cargo("run")),
        &[
            "gfx11-generic Hsaco clang 22.",
            "[(0, 4), (8, 8), (16, 8), (24, 4)] 28",
            "`gfx908`: it was built for gfx90a, gfx11-generic",
        ],
    );
    succeeds(
        &mut project
            .cargo("clippy --lib -- -D warnings -D clippy::pedantic -A clippy::wildcard_imports"),
    );

    let under_docs_rs = succeeds(
        project
            .cargo("run")
            .env("DOCS_RS", "1")
            .env("KERNELSMITH_CLANG", "/must/not/be/looked/for"),
    );
    assert_has(
        under_docs_rs,
        &["3 module `allInOne` has no code for `gfx906`: nothing is compiled when DOCS_RS is set"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn generated_code_and_objects_are_the_same_in_every_checkout() {
    let [one, other] = [(); 2].map(|()| {
        let project = Project::new();
        copy_tree(&fixture("amdgpu"), &project.path("k"));
        let build = kernelsmith::AmdgpuBuild::new("math")
            .files(["k/*"])
            .exclude("*.s")
            .exclude("k/first-release")
            .arch("gfx90a")
            .clone();
        let artifacts = project.kernels().add(&build).compile().unwrap();
        (
            fs::read_to_string(artifacts.generated_file()).unwrap(),
            fs::read(&artifacts.files()[0]).unwrap(),
        )
    });
    assert_has(&one.0, &["pub static MATH"]);
    assert!(one == other);
}

#[test]
#[ignore = "needs LLVM 22 and Ninja"]
fn the_dry_run_and_the_ninja_export_make_the_same_bytes_as_a_build() {
    let mut project = Project::new();
    let clang = project.spy("clang", &on_path("clang-22"));
    project.write("inc #$/it's.h", "").write(
        "k.c",
        "#include \"it's.h\"\n_Static_assert(sizeof TEXT == 9);",
    );
    let build = mixed()
        .file("k.c")
        .include("inc #$")
        .define("TEXT", "\"a $b `c`\"")
        .archs(["gfx90a", "gfx1100"])
        .bundle(true)
        // The bundler and we compress by different methods.
        .compress(false)
        .clone();
    project.env("KERNELSMITH_CLANG", clang);
    let commands = project.kernels().add(&build).dry_run().unwrap();
    assert_eq!(project.take_calls("-emit-llvm"), [""; 0]);
    succeeds(project.command("sh").arg("-ec").arg(commands.join("\n")));
    let pasted = fs::read(project.out().join(".kernelsmith/math/math.hipfb")).unwrap();

    project.kernels().add(&build).export("ninja dir").unwrap();
    let ninja = || succeeds(project.command("ninja").args(["-C", "ninja dir"]));
    ninja();
    assert_has(ninja(), &["no work to do"]);
    project.take_calls("");
    project.write("inc #$/it's.h", "// edited");
    ninja();
    assert_eq!(project.take_calls(" -MD ").len(), 2);

    let ours = fs::read(&project.kernels().add(&build).compile().unwrap().files()[0]).unwrap();
    assert!(ours == pasted && ours == fs::read(project.path("ninja dir/math/math.hipfb")).unwrap());
    let database: serde_json::Value =
        serde_json::from_slice(&fs::read(project.path("ninja dir/compile_commands.json")).unwrap())
            .unwrap();
    assert_eq!(database.as_array().unwrap().len(), 8);
    assert_eq!(database[3]["file"], project.path("k.c").to_str().unwrap());
    assert!(
        database[3]["arguments"]
            .as_array()
            .unwrap()
            .contains(&"-DTEXT=\"a $b `c`\"".into())
    );
}
