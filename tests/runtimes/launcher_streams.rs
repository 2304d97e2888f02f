//! Launchers keep CUDA's rules on contexts, streams and blocks, and hand out nothing that dangles.

use crate::launchers::{cudarc_project, with_calls};
use crate::nvidia_rig::NvidiaRig;
use crate::support::*;

const SOURCE: &str = r#"
struct Job { const float *from; float *to; };
extern "C" __global__ void fill(float *y, float value) { *y = value; }
extern "C" __global__ void copy(Job job) { *job.to = *job.from; }
"#;

fn project() -> Project {
    let project = cudarc_project();
    project.write("cuda/ops.cu", SOURCE).build_rs(
        r#"CudaExt::new("gpu").file("cuda/ops.cu").arch("80").output(CudaOutput::Ptx).launchers(Launchers::Cudarc).compile()?;"#,
    );
    project
}

#[test]
#[ignore = "needs nvcc 13, and cudarc and ptoxide from the registry"]
fn results_are_there_when_they_are_read() {
    let calls = r#"
        let mut unified = context.alloc_unified::<f32>(1, true)?;
        ops.fill(&stream, config, &mut unified, 4.0)?;
        println!("unified {:?}", unified.as_slice()?);

        let mut pointers = StructPointers::new(&stream);
        ops.copy(&stream, config, Job { from: pointers.read(&x), to: pointers.write(&mut unified) })?;
        drop(pointers);
        println!("unified through a struct {:?}", unified.as_slice()?);

        let fresh = Ops::load(&context)?;
        std::thread::scope(|scope| {
            scope.spawn(|| fresh.fill(&stream, config, &mut y, 5.0).unwrap());
            scope.spawn(|| drop(fresh.function("copy").unwrap()));
        });
        println!("new thread {:?}", stream.clone_dtoh(&y)?);

        let other = context.new_stream()?;
        let short_lived = stream.clone_htod(&[6.0_f32])?;
        let mut pointers = StructPointers::new(&other);
        ops.copy(&other, config, Job { from: pointers.read(&short_lived), to: pointers.write(&mut y) })?;
        drop(pointers);
        drop(short_lived);
        println!("two streams {:?}", stream.clone_dtoh(&y)?);"#;
    let rig = NvidiaRig::new("8.6", "13.0");
    assert_has(
        succeeds(rig.attach(&mut with_calls(&project(), calls).cargo("run"))),
        &[
            "unified [4.0]",
            "unified through a struct [3.0]",
            "new thread [5.0, 1.0]",
            "two streams [6.0, 1.0]",
        ],
    );
}

#[test]
#[ignore = "needs nvcc 13, and cudarc from the registry"]
fn what_would_dangle_does_not_compile() {
    let project = project();
    let calls = "let mut pointers = StructPointers::new(&stream);
        let job = Job { from: pointers.read(&x), to: pointers.write(&mut y) };
        drop(x);
        ops.copy(&stream, config, job)?;";
    assert_has(
        fails(&mut with_calls(&project, calls).cargo("check")),
        &["E0505"],
    );

    project.build_rs(r#"CudaExt::new("gpu").file("cuda/ops.cu").arch("80").launchers(Launchers::Raw).compile()?;"#);
    let main = r#"kernelsmith::include_launchers!("gpu");
        fn main() {
            let ops = Ops::select("sm_80", (13, 0)).unwrap();
            let pointers = ops.fill(&mut kernelsmith::launch::DevicePointer::null(), 1.0).unwrap().pointers();
            println!("{pointers:?}");
        }"#;
    assert_has(
        fails(&mut project.write("src/main.rs", main).cargo("check")),
        &["E0716"],
    );
}

#[test]
#[ignore = "needs nvcc 13 and clang 22"]
fn a_kernel_for_one_shape_of_block_takes_no_other() {
    let project = crate::launchers::cuda_project();
    project
        .write(
            "fixed.cu",
            "__global__ void __block_size__((8, 4, 1)) k() {}",
        )
        .write(
            "fixed.cl",
            "kernel __attribute__((reqd_work_group_size(8, 4, 1))) void k() {}",
        );
    let build = r#"
        AmdgpuBuild::new("amd").file("fixed.cl").arch("gfx942").launchers(Launchers::Raw).compile()?;
        for (name, output) in [("cubin", CudaOutput::Cubin), ("ptx", CudaOutput::Ptx)] {
            CudaExt::new(name).file("fixed.cu").arch("90").output(output).launchers(Launchers::Raw).compile()?;
        }"#;
    let main = r#"
        mod amd { kernelsmith::include_launchers!("amd"); }
        mod cubin { kernelsmith::include_launchers!("cubin"); }
        mod ptx { kernelsmith::include_launchers!("ptx"); }
        fn main() {
            for call in [
                amd::Amd::select("gfx942", (6, 4)).unwrap().k().unwrap(),
                cubin::Fixed::select("sm_90", (13, 0)).unwrap().k().unwrap(),
                ptx::Fixed::select("sm_90", (13, 0)).unwrap().k().unwrap(),
            ] {
                call.check_block([8, 4, 1]).unwrap();
                println!("{}", call.check_block([32, 1, 1]).unwrap_err());
            }
        }"#;
    let printed = succeeds(&mut project.make_crate(&[], build, main).cargo("run"));
    let refusal = "`k` needs a block of [8, 4, 1], and was given [32, 1, 1]";
    assert_eq!(printed.matches(refusal).count(), 3, "{printed}");
}
