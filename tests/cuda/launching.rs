//! What a program learns about embedded code before it launches: where arguments go, and which driver loads it.

use crate::support::assert_has;
use crate::*;

const SOURCE: &str = r#"
struct alignas(64) Map { char bytes[128]; };
extern "C" __global__ void wide(int n, const __grid_constant__ Map map, float *out) { *out = map.bytes[n]; }
extern "C" __global__ void narrow(int n, float4 four, float *out) { *out = four.x + n; }
"#;

const MAIN: &str = r#"
kernelsmith::include_kernels!("ops");
fn main() {
    for module in MODULES {
        for object in module.objects() {
            let label = format!("{} {}", module.name(), object.arch());
            let mut buffer = [0; 512];
            match object.kernel("wide").unwrap().pack(&mut buffer, &[&[1; 4], &[2; 128], &[3; 8]]) {
                Ok(packed) => println!("{label}: at {}", packed.iter().position(|byte| *byte == 2).unwrap()),
                Err(error) => println!("{label}: {error:?}"),
            }
            object.kernel("narrow").unwrap().pack(&mut buffer, &[&[1; 4], &[2; 16], &[3; 8]]).unwrap();
        }
        for device in ["sm_80", "sm_120"] {
            let drivers = [(12, 7), (12, 8), (12, 9), (13, 0)];
            let oldest = drivers.into_iter().find(|driver| module.select_for(device, *driver).is_ok());
            println!("{} on {device}: {oldest:?}", module.name());
        }
    }
}"#;

/// Where cuobjdump says that the argument of 128 bytes is, in a cubin.
fn offset_of_map(cubin: &Path) -> u32 {
    let dump = cuobjdump("-elf", cubin);
    let line = dump
        .lines()
        .find(|line| line.contains("Ordinal") && line.contains("Size    : 0x80"))
        .unwrap();
    crate::outputs::number_after(line, "Offset  :")
}

#[test]
#[ignore = "needs nvcc 13, and nvcc 12.9 from conda"]
fn imports_of_every_format_know_their_offsets_and_their_oldest_driver() {
    let project = bare_project();
    project.write("k.cu", SOURCE);
    std::fs::create_dir(project.path("made")).unwrap();
    let compressed = "-fatbin -arch=sm_80 -Xfatbin=-compress-all";
    for (toolkit, flags, file) in [
        (light_cuda(), "-cubin -arch=sm_80", "cubin.sm_80.cubin"),
        (light_cuda(), "-cubin -arch=sm_90", "cubin.sm_90.cubin"),
        (light_cuda(), "-ptx -arch=compute_80", "ptx.80.ptx"),
        (light_cuda(), "-ptx -arch=compute_100", "ptx.100.ptx"),
        (light_cuda(), compressed, "fatbin.fatbin"),
        (light_cuda(), "-c -arch=sm_80", "host.o"),
        (conda(), "-cubin -arch=sm_80", "cubin12.cubin"),
        (conda(), compressed, "fatbin12.fatbin"),
    ] {
        nvcc(&project, &toolkit, &format!("{flags} k.cu -o made/{file}"));
    }
    project.make_crate(
        &[],
        r#"CudaExt::new("ops").objects(["made/*"]).compile()?;"#,
        MAIN,
    );
    let printed = succeeds(&mut project.cargo("run"));

    let on_80 = offset_of_map(&project.path("made/cubin.sm_80.cubin"));
    let on_90 = offset_of_map(&project.path("made/cubin.sm_90.cubin"));
    assert_ne!(
        on_80, on_90,
        "the chips agree, so PTX could tell the offset"
    );
    assert_has(&printed, &[&format!("cubin sm_90: at {on_90}\n")]);
    for module in ["cubin", "fatbin", "host"] {
        assert_has(&printed, &[&format!("{module} sm_80: at {on_80}\n")]);
    }
    for module in ["ptx", "fatbin", "host", "fatbin12"] {
        assert_has(
            &printed,
            &[&format!("{module} compute_80: UnknownOffsets\n")],
        );
    }
    // The same PTX, as the driver of each later chip would compile it.
    for chip in ["sm_100", "sm_120"] {
        nvcc(
            &project,
            &light_cuda(),
            &format!("-cubin -arch={chip} made/ptx.100.ptx -o late.cubin"),
        );
        assert_has(
            &printed,
            &[&format!(
                "ptx compute_100: at {}\n",
                offset_of_map(&project.path("late.cubin"))
            )],
        );
    }

    for module in ["cubin", "ptx", "fatbin", "host"] {
        assert_has(&printed, &[&format!("{module} on sm_80: Some((13, 0))")]);
    }
    assert_has(
        &printed,
        &[
            "fatbin on sm_120: Some((13, 0))",
            "fatbin12 on sm_120: Some((12, 9))",
        ],
    );
    assert_has(
        &printed,
        &[
            "cubin12 on sm_80: Some((12, 7))",
            "fatbin12 on sm_80: Some((12, 7))",
        ],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_prebuilt_folder_keeps_unknown_offsets_and_one_of_the_first_release_gains_them() {
    let mut project = project();
    project.write("k.cu", SOURCE);
    let ext = ext(CudaOutput::Fatbin, &["k.cu"], "80+PTX")
        .prebuilt("prebuilt")
        .clone();
    let generated =
        |project: &Project| std::fs::read_to_string(build(project, &ext).generated_file()).unwrap();
    let compiled = generated(project.env("KERNELSMITH_PREBUILT", "update"));
    assert_eq!(compiled.matches("__with_unknown_offsets").count(), 1);
    assert_eq!(
        generated(
            project
                .env("KERNELSMITH_PREBUILT", "check")
                .env("CUDA_HOME", "nowhere")
        ),
        compiled
    );

    // The first release recorded no property of a compiled object.
    let manifest = std::fs::read_to_string(project.path("prebuilt/ops.manifest")).unwrap();
    assert_has(&manifest, &["\nproperty"]);
    let is_kept = |line: &&str| !line.starts_with("property") && !line.starts_with("checksum");
    let early: String = manifest.split_inclusive('\n').filter(is_kept).collect();
    project.write(
        "prebuilt/ops.manifest",
        format!("{early}checksum\t{}\n", blake3::hash(early.as_bytes())),
    );
    assert_eq!(
        generated(&project)
            .matches("__with_unknown_offsets")
            .count(),
        1
    );
}
