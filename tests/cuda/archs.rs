//! Which architectures are built.

use crate::support::assert_has;
use crate::*;

/// What the `-gencode` flags of a build's commands ask for.
#[track_caller]
fn planned(project: &Project, ext: &CudaExt) -> String {
    let commands = commands(project, ext.clone().split_archs(false));
    let codes: Vec<_> = commands.split(",code=").skip(1).filter_map(|rest| rest.split(' ').next()).collect();
    codes.join(" ")
}

fn without_archs() -> CudaExt {
    CudaExt::new("ops").file("saxpy.cu").clone()
}

fn with_gpus(project: &mut Project, body: &str) {
    let folder = project.script("nvidia-smi", body).with_file_name("");
    project.env("PATH", format!("{}:/usr/bin:/bin", folder.display()));
}

#[test]
#[ignore = "needs nvcc 13"]
fn architectures_are_read_as_people_type_them() {
    let project = project();
    let cases = [
        ("80", "sm_80"),
        (" 8.0;;SM_80, sm80 ", "sm_80"),
        ("compute_80", "compute_80"),
        ("120f 9.0a 10.0", "sm_90a sm_100 sm_120f"),
        ("\"8.6+PTX\"", "sm_86 compute_86"),
        ("9.0a+ptx", "sm_90a compute_90a"),
        ("ampere;Ampere+Tegra", "sm_80 sm_86 compute_86 sm_87"),
        ("Blackwell+Tegra", "sm_110"),
        ("75-real;90-virtual", "sm_75 compute_90"),
        ("all-major", "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120 compute_120"),
    ];
    for (text, expected) in cases {
        assert_eq!(planned(&project, &saxpy(text)), expected, "{text}");
        assert_eq!(planned(&project, &saxpy(expected)), expected, "what was built, asked for again");
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn an_architecture_that_cannot_be_built_is_named_with_its_origin() {
    let mut project = project();
    let cases = [
        ("Amper", ["`Amper`", "`Ampere`"]),
        ("gfx90a", ["`gfx90a`", "not a CUDA architecture"]),
        ("7.0", ["sm_70, which nvcc 13.0", "choose from 75, 80"]),
        ("Volta", ["sm_70", "choose from"]),
        ("80a", ["sm_80a", "from 9.0 on"]),
        ("90f", ["sm_90f", "from 10.0 on"]),
    ];
    for (text, parts) in cases {
        project.env("TORCH_CUDA_ARCH_LIST", text);
        assert_has(refusal(&project, &without_archs()), &[parts[0], parts[1], "TORCH_CUDA_ARCH_LIST"]);
    }
    assert_has(refusal(&project, &saxpy("100 100f")), &["sm_100 and sm_100f"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_first_source_of_architectures_wins_and_no_gpu_is_probed() {
    let mut project = project();
    let probed = project.path("probed");
    with_gpus(&mut project, &format!("touch '{}'", probed.display()));
    let ext = without_archs().default_archs(["75"]).clone();
    assert_eq!(planned(&project, &ext), "sm_75");
    let variables = ["CUDAARCHS", "TORCH_CUDA_ARCH_LIST", "CUDA_COMPUTE_CAP", "KERNELSMITH_CUDA_ARCH_LIST"];
    for (variable, number) in variables.into_iter().zip(["80", "86", "89", "90"]) {
        assert_eq!(planned(project.env(variable, number), &ext), format!("sm_{number}"));
    }
    project.env("FLASHINFER_CUDA_ARCH_LIST", "12.0");
    assert_eq!(planned(&project, ext.clone().env_prefix("FLASHINFER")), "sm_120");
    assert_eq!(planned(&project, ext.clone().env_prefix("OTHER")), "sm_89");
    assert_eq!(planned(&project, ext.clone().arch("100")), "sm_100");
    assert!(!probed.exists());
}

#[test]
#[ignore = "needs nvcc 13"]
fn with_none_set_the_local_gpus_are_built_and_else_portable_ptx() {
    let mut project = project();
    let cases = [
        ("printf '9.0\\r\\n8.6\\r\\n8.6\\r\\n'", "sm_86 sm_90 compute_90"),
        ("echo 6.1; echo 15.0", "compute_121"),
        ("echo 'No devices were found'; exit 6", "compute_75"),
    ];
    for (body, expected) in cases {
        with_gpus(&mut project, body);
        assert_eq!(planned(&project, &without_archs()), expected);
    }
    assert_eq!(planned(&project, without_archs().file_min_arch("saxpy.cu", "80")), "compute_80");
    assert_has(refusal(&project, &saxpy("native")), &["`native`", "no GPU"]);
    assert_has(refusal(&project, without_archs().output(CudaOutput::Cubin)), &["KERNELSMITH_CUDA_ARCH_LIST"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_list_in_cuda_compute_cap_gives_one_fatbin() {
    let mut project = project();
    let built = build(project.env("CUDA_COMPUTE_CAP", "90,100,121"), &without_archs());
    let [fatbin] = &built.files()[..] else { panic!("{:?}", built.files()) };
    assert_has(cuobjdump("-lelf", fatbin), &["sm_90.cubin", "sm_100.cubin", "sm_121.cubin"]);
    assert_eq!(built.archs(), ["sm_90", "sm_100", "sm_121"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_modules_own_gencode_replaces_the_list() {
    let mut project = project();
    project.write("other.cu", "");
    let cases: [(&[&str], _); 4] = [
        (&["-gencode=arch=compute_90a,code=sm_90a"], "sm_90a"),
        (&["--generate-code", "arch=compute_86,code=[sm_86,compute_86]"], "sm_86 compute_86"),
        (&["-gencode", "arch=compute_80,code=\"sm_86,sm_89\""], "sm_86 sm_89"),
        (&["-arch=sm_89"], "sm_89 compute_89"),
    ];
    for (flags, expected) in cases {
        assert_eq!(planned(&project, saxpy("75 80").flags(flags)), expected);
    }
    let per_file = saxpy("80").file("other.cu").file_flag("other.cu", "-gencode=arch=compute_90a,code=sm_90a").clone();
    assert_eq!(planned(&project, &per_file), "sm_80 sm_90a");
    assert_has(refusal(&project, saxpy("80").flag("-gencode=arch=compute_80")), &["not understood"]);
    project.env("KERNELSMITH_EXTRA_CUDAFLAGS", "-gencode arch=compute_90,code=sm_90");
    assert_eq!(planned(&project, &saxpy("80")), "sm_80 sm_90");
}
