//! The signatures that release 37bd66e stored give working launchers with no toolchain.

use crate::support::light_cuda::light_cuda;
use crate::support::*;

const BUILD: &str = r#"
    AmdgpuBuild::new("blit").file("kernels/blit.hip").include("include").archs(["gfx90a", "gfx1100"])
        .instantiate("shift_f64", "shift<double>").launchers(Launchers::Raw)
        .prebuilt("prebuilt").compile()?;
    let mut ops = CudaExt::new("ops");
    ops.file("kernels/ops.cu").include("include").archs(["8.0", "9.0+PTX"])
        .instantiate("shift_f32", "shift<float, 256>").launchers(Launchers::Raw);
    if std::env::var_os("KERNELSMITH_SKIP").is_some() {
        ops.signatures("ops.signatures");
    } else {
        ops.prebuilt("prebuilt");
    }
    ops.compile()?;"#;

/// Calls every launcher, and checks the bytes that a driver would get.
const PROGRAM: &str = r#"
use kernelsmith::launch::DevicePointer;

mod amd { kernelsmith::include_launchers!("blit"); }
mod cuda { kernelsmith::include_launchers!("ops"); }

fn assert_is_shift(bytes: &[u8]) {
    assert_eq!(bytes[..5], [3, 0, 0, 0, 1]);
    assert_eq!(bytes[8..], [0.5f64.to_le_bytes(), 64u64.to_le_bytes()].concat());
}

fn main() {
    let mut buffer = [0; 64];
    let blit = amd::Blit::select("gfx1100", (6, 4)).unwrap();
    let call = blit.fill(7u8, &mut DevicePointer::<u8>::new(64)).unwrap();
    assert_eq!(call.pack(&mut buffer).unwrap(), [7u64.to_le_bytes(), 64u64.to_le_bytes()].concat());
    let shift = amd::Shift { count: 3, negate: true, by: 0.5, ..Default::default() };
    let call = blit.shift_f64(shift, &mut DevicePointer::<f64>::new(64)).unwrap();
    assert_is_shift(call.pack(&mut buffer).unwrap());
    println!("packed for {}", blit.code().arch());

    let Ok(ops) = cuda::Ops::select("sm_86", (13, 0)) else {
        return println!("no CUDA code");
    };
    let call = ops.saxpy(3i32, 2f32, &DevicePointer::<f32>::new(8), &mut DevicePointer::<f32>::new(64)).unwrap();
    assert_eq!(call.pack(&mut buffer).unwrap()[..8], [3i32.to_le_bytes(), 2f32.to_le_bytes()].concat());
    let shift = cuda::Shift { count: 3, negate: true, by: 0.5, ..Default::default() };
    let call = ops.shift_f32(shift, &mut DevicePointer::<f32>::new(64)).unwrap();
    assert_is_shift(call.pack(&mut buffer).unwrap());
    println!("packed for {}", ops.code().arch());
}
"#;

const LEFT_OUT: &str = "`takes_a_union` has no launcher";

fn package() -> Project {
    let mut project = Project::new();
    copy_tree(&fixture("released/37bd66e"), &project.root);
    project.env("KERNELSMITH_CLANG", project.path("missing"));
    project.env("KERNELSMITH_NVCC", project.path("missing"));
    project.make_crate(&[], BUILD, PROGRAM);
    project
}

#[test]
fn a_folder_gives_its_launchers_and_its_code() {
    assert_has(
        succeeds(&mut package().cargo("run")),
        &["packed for gfx1100", "packed for sm_80", LEFT_OUT],
    );
}

#[test]
fn a_signatures_file_gives_its_launchers_to_a_skipped_build() {
    let project = package();
    let text = succeeds(project.cargo("run").env("KERNELSMITH_SKIP", "on"));
    assert_has(&text, &["no CUDA code"]);
    assert!(!text.contains("out of date"), "{text}");
}

/// The release stored `negate` at offset 2, where the kernel reads it at 1.
#[test]
#[ignore = "needs nvcc 13"]
fn a_compiler_overrules_a_stored_layout() {
    let main = r#"kernelsmith::include_launchers!("ops");
        fn main() {
            println!("negate at {}", std::mem::offset_of!(Unary, negate));
            let ops = Ops::select("sm_90", (13, 0)).unwrap();
            println!("{:?}", ops.clear(&mut kernelsmith::launch::DevicePointer::null()).unwrap().symbol());
        }"#;
    for (kept, refusal) in [
        (r#"prebuilt("prebuilt")"#, "must be renewed"),
        (
            r#"signatures("ops.signatures")"#,
            "ops.signatures is out of date",
        ),
    ] {
        let mut project = Project::new();
        copy_tree(&fixture("released/37bd66e-wrong-layout"), &project.root);
        let build = format!(
            r#"CudaExt::new("ops").file("ops.cu").archs(["80", "90"]).output(CudaOutput::Ptx)
                .launchers(Launchers::Raw).{kept}.compile()?;"#
        );
        project.env("CUDA_HOME", light_cuda());
        project.make_crate(&[], &build, main);
        assert_has(
            succeeds(&mut project.cargo("run")),
            &["negate at 1", "5clearEPf"],
        );
        assert_has(
            fails(project.cargo("run").env("KERNELSMITH_PREBUILT", "check")),
            &[refusal],
        );
        succeeds(project.cargo("check").env("DOCS_RS", "1"));
    }
}
