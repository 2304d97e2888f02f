//! Fatbins, cubins and PTX, beside plain nvcc and cuobjdump.

use std::fs::read;

use kernelsmith::{ArgKind, Format, KernelInfo, ObjectInfo};

use crate::support::assert_has;
use crate::*;

fn plain_nvcc(project: &Project, toolkit: &Path, args: &str) -> Vec<u8> {
    let output = project.home.path().join("plain");
    succeeds(
        project
            .command(toolkit.join("bin/nvcc"))
            .args(args.split(' '))
            .arg("-o")
            .arg(&output),
    );
    read(output).unwrap()
}

/// The number after `label`, in hexadecimal if it starts with `0x`.
pub fn number_after(text: &str, label: &str) -> u32 {
    let word = text
        .split_once(label)
        .unwrap_or_else(|| panic!("no {label} in {text}"))
        .1
        .split_whitespace()
        .next()
        .unwrap();
    word.strip_prefix("0x")
        .map_or_else(|| word.parse(), |hex| u32::from_str_radix(hex, 16))
        .unwrap()
}

fn layout(kernel: &KernelInfo) -> Vec<(u32, u32)> {
    kernel
        .args
        .iter()
        .map(|arg| (arg.offset, arg.size))
        .collect()
}

/// Compares the machine code of one file with what cuobjdump prints of it.
#[track_caller]
fn assert_agrees_with_cuobjdump(objects: &[ObjectInfo]) {
    let sections = |option: &str| -> Vec<String> {
        let text = cuobjdump(option, &objects[0].path);
        let parts = text
            .split("Fatbin elf code:")
            .skip(usize::from(objects[0].format != Format::Cubin));
        parts.map(String::from).collect()
    };
    let (usage, elf) = (sections("-res-usage"), sections("-elf"));
    let machine_code: Vec<_> = objects
        .iter()
        .filter(|object| object.arch.starts_with("sm_"))
        .collect();
    assert_eq!(usage.len(), machine_code.len());
    for ((object, usage), elf) in machine_code.iter().zip(usage).zip(elf) {
        assert!(
            object.format == Format::Cubin || usage.contains(&format!("arch = {}\n", object.arch)),
            "{usage}"
        );
        assert_eq!(
            usage.matches("CONSTANT[0]").count(),
            object.kernels.len(),
            "{usage}"
        );
        for kernel in &object.kernels {
            let line = usage
                .split_once(&format!("Function {}:\n", kernel.name))
                .unwrap()
                .1;
            let facts = kernel.resources;
            let mut expected =
                ["REG:", "STACK:", "SHARED:"].map(|label| Some(number_after(line, label)));
            // From 9.0 on, cuobjdump counts the shared memory that the system reserves.
            if number_after(object.arch.trim_end_matches(['a', 'f']), "sm_") >= 90 {
                expected[2] = expected[2].map(|bytes| bytes.saturating_sub(1024));
            }
            assert_eq!(
                [facts.registers, facts.stack, facts.shared_memory],
                expected,
                "{}",
                kernel.name
            );
            let info = elf
                .split_once(&format!("\n.nv.info.{}\n", kernel.name))
                .unwrap()
                .1
                .split("\n.")
                .next()
                .unwrap();
            let parameters = info.lines().filter(|line| line.contains("Ordinal"));
            let mut expected: Vec<_> = parameters
                .map(|line| {
                    (
                        number_after(line, "Offset  :"),
                        number_after(line, "Size    :"),
                    )
                })
                .collect();
            expected.sort();
            assert_eq!(layout(kernel), expected, "{}", kernel.name);
        }
    }
}

fn check_facts(toolkit: &Path) {
    let project = project_with(toolkit);
    let shapes = fixture("cuda/shapes.cu");
    let built = build(
        &project,
        CudaExt::new("ops").file(&shapes).arch("8.0 9.0a 100f+PTX"),
    );
    assert_eq!(
        archs_of(&built, "shapes"),
        ["sm_80", "sm_90a", "sm_100f", "compute_100f"]
    );
    let objects = &built.module("shapes").unwrap().objects;
    assert_agrees_with_cuobjdump(objects);
    assert_has(cuobjdump("-ptx", &objects[0].path), &[".target sm_100f"]);
    for object in objects {
        let names: Vec<_> = object.kernels.iter().map(|kernel| &*kernel.name).collect();
        assert_eq!(names, ["_Z4fillIdEvPT_S0_", "empty", "large", "mixed"]);
        let mixed = &object.kernels[3];
        assert_eq!(
            layout(mixed),
            [(0, 1), (16, 32), (48, 8), (56, 2)],
            "{}",
            object.arch
        );
        assert_eq!(
            (mixed.arg_buffer_size, mixed.resources.max_threads),
            (58, Some(128))
        );
        assert_eq!(layout(&object.kernels[2]), [(0, 8), (8, 8000)]);
        let pointer = if object.arch.contains("100") {
            ArgKind::Pointer
        } else {
            ArgKind::Other
        };
        assert_eq!(
            (mixed.args[2].kind, mixed.args[3].kind),
            (pointer, ArgKind::Value),
            "{}",
            object.arch
        );
    }

    // A cubin alone has no fatbin to name its architecture.
    let cubins = build(
        &project,
        CudaExt::new("ops")
            .file(&shapes)
            .arch("80 90a 100f")
            .output(CudaOutput::Cubin),
    );
    assert_eq!(archs_of(&cubins, "shapes"), ["sm_80", "sm_90a", "sm_100f"]);
    assert_agrees_with_cuobjdump(&cubins.module("shapes").unwrap().objects[..1]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn kernel_facts_agree_with_cuobjdump() {
    check_facts(&light_cuda());
}

#[test]
#[ignore = "needs nvcc 12.9 from conda"]
fn conda_kernel_facts_agree_with_cuobjdump() {
    check_facts(&conda());
}

#[test]
#[ignore = "needs nvcc 13"]
fn each_output_has_the_bytes_of_plain_nvcc() {
    let project = project();
    let both =
        "-gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=[sm_90,compute_90]";
    // nvcc orders a fatbin by how the flags are spelled.
    let one_by_one = both.replace(
        "[sm_90,compute_90]",
        "sm_90 -gencode=arch=compute_90,code=compute_90",
    );
    let cases = [
        (
            ext(CudaOutput::Ptx, &["saxpy.cu"], "8.0"),
            "-ptx -arch=compute_80".to_owned(),
        ),
        (
            ext(CudaOutput::Cubin, &["saxpy.cu"], "8.0+PTX"),
            "-cubin -arch=sm_80".to_owned(),
        ),
        (
            saxpy("8.0 9.0+PTX"),
            format!("-fatbin -Xfatbin=-compress-all {both}"),
        ),
        (
            saxpy("8.0 9.0+PTX").compress(false).clone(),
            format!("-fatbin {both}"),
        ),
        (
            saxpy("8.0 9.0+PTX").split_archs(false).clone(),
            format!("-fatbin -Xfatbin=-compress-all {one_by_one}"),
        ),
        (
            saxpy("compute_80")
                .flags(["--maxrregcount=32", "--no-compress"])
                .clone(),
            "-fatbin -arch=compute_80 --maxrregcount=32 --no-compress".to_owned(),
        ),
    ];
    for (ext, args) in cases {
        let built = build(&project, &ext);
        let [file] = &built.files()[..] else {
            panic!("{:?}", built.files())
        };
        assert!(
            read(file).unwrap() == plain_nvcc(&project, &light_cuda(), &format!("{args} saxpy.cu")),
            "{args}"
        );
        for object in &built.module("saxpy").unwrap().objects {
            assert_eq!(
                layout(&object.kernels[0]),
                [(0, 4), (4, 4), (8, 8), (16, 8)],
                "{args}"
            );
        }
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn without_the_split_every_architecture_sees_the_whole_list() {
    let project = project();
    project
        .write("k.cu", "template <int...> __global__ void k() {}\ntemplate __global__ void k<__CUDA_ARCH_LIST__>();\n");
    let names = |ext: &CudaExt| -> Vec<String> {
        let built = build(&project, ext);
        built
            .module("k")
            .unwrap()
            .objects
            .iter()
            .map(|object| object.kernels[0].name.clone())
            .collect()
    };
    assert_eq!(
        names(&ext(CudaOutput::Fatbin, &["k.cu"], "80 90")),
        ["_Z1kIJLi800EEEvv", "_Z1kIJLi900EEEvv"]
    );
    for output in [CudaOutput::Fatbin, CudaOutput::Ptx] {
        assert_eq!(
            names(ext(output, &["k.cu"], "80 90").split_archs(false)),
            ["_Z1kIJLi800ELi900EEEvv"; 2]
        );
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn device_linking_joins_files_into_one_module() {
    let project = project();
    project.write(
        "a.cu",
        "__device__ float twice(float);\nextern \"C\" __global__ void k(float *x) { *x = twice(*x); }\n",
    );
    project.write(
        "b.cu",
        "__device__ float twice(float x) { return 2 * x; }\n",
    );
    assert_has(
        refusal(&project, &ext(CudaOutput::Cubin, &["a.cu"], "80")),
        &["twice", "device_link(true)"],
    );
    for (output, split) in [
        (CudaOutput::Fatbin, true),
        (CudaOutput::Cubin, true),
        (CudaOutput::Fatbin, false),
    ] {
        let built = build(
            &project,
            ext(output, &["a.cu", "b.cu"], "80 90+PTX")
                .device_link(true)
                .split_archs(split),
        );
        assert_eq!(archs_of(&built, "ops"), ["sm_80", "sm_90"]);
        let objects = &built.module("ops").unwrap().objects;
        assert_eq!(objects[1].kernels[0].name, "k");
        assert_agrees_with_cuobjdump(if output == CudaOutput::Cubin {
            &objects[..1]
        } else {
            objects
        });
    }
    assert_has(
        refusal(
            &project,
            ext(CudaOutput::Ptx, &["a.cu"], "80").device_link(true),
        ),
        &["machine code"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn code_for_another_architecture_is_refused() {
    let project = project();
    project.write("options", "-gencode=arch=compute_86,code=sm_86");
    let mut ops = saxpy("80");
    assert_has(
        refusal(
            &project,
            ops.split_archs(false).flag("--options-file=options"),
        ),
        &["is for sm_80, sm_86, not sm_80", "options file"],
    );
}
