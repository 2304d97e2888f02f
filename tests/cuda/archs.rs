//! Which architectures are built.

use kernelsmith::{CodeObject, Format, Module};

use crate::support::{assert_has, copy_tree, outcome};
use crate::*;

/// What the `-gencode` flags of a build's commands ask for.
#[track_caller]
fn planned(project: &Project, ext: &CudaExt) -> String {
    let commands = commands(project, ext.clone().split_archs(false));
    let codes: Vec<_> = commands
        .split(",code=")
        .skip(1)
        .filter_map(|rest| rest.split(' ').next())
        .collect();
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
        (
            "all-major",
            "sm_75 sm_80 sm_90 sm_100 sm_110 sm_120 compute_120",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(planned(&project, &saxpy(text)), expected, "{text}");
        assert_eq!(
            planned(&project, &saxpy(expected)),
            expected,
            "what was built, asked for again"
        );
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
        assert_has(
            refusal(&project, &without_archs()),
            &[parts[0], parts[1], "TORCH_CUDA_ARCH_LIST"],
        );
    }
    assert_has(
        refusal(&project, &saxpy("100 100f")),
        &["sm_100 and sm_100f"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_first_source_of_architectures_wins_and_no_gpu_is_probed() {
    let mut project = project();
    let probed = project.path("probed");
    with_gpus(&mut project, &format!("touch '{}'", probed.display()));
    let ext = without_archs().default_archs(["75"]).clone();
    assert_eq!(planned(&project, &ext), "sm_75");
    let variables = [
        "CUDAARCHS",
        "TORCH_CUDA_ARCH_LIST",
        "CUDA_COMPUTE_CAP",
        "KERNELSMITH_CUDA_ARCH_LIST",
    ];
    for (variable, number) in variables.into_iter().zip(["80", "86", "89", "90"]) {
        // To CMake, a bare number means both machine code and PTX.
        let ptx = if variable == "CUDAARCHS" {
            " compute_80"
        } else {
            ""
        };
        assert_eq!(
            planned(project.env(variable, number), &ext),
            format!("sm_{number}{ptx}")
        );
    }
    project.env("FLASHINFER_CUDA_ARCH_LIST", "12.0");
    assert_eq!(
        planned(&project, ext.clone().env_prefix("FLASHINFER")),
        "sm_120"
    );
    assert_eq!(planned(&project, ext.clone().env_prefix("OTHER")), "sm_89");
    assert_eq!(planned(&project, ext.clone().arch("100")), "sm_100");
    assert!(!probed.exists());
}

#[test]
#[ignore = "needs nvcc 13"]
fn with_none_set_the_local_gpus_are_built_and_else_portable_ptx() {
    let mut project = project();
    let cases = [
        (
            "printf '9.0\\r\\n8.6\\r\\n8.6\\r\\n'",
            "sm_86 sm_90 compute_90",
        ),
        ("echo 6.1; echo 15.0", "compute_121"),
        ("echo 'No devices were found'; exit 6", "compute_75"),
    ];
    for (body, expected) in cases {
        with_gpus(&mut project, body);
        assert_eq!(planned(&project, &without_archs()), expected);
    }
    assert_eq!(
        planned(&project, without_archs().file_min_arch("saxpy.cu", "80")),
        "compute_80"
    );
    assert_has(refusal(&project, &saxpy("native")), &["`native`", "no GPU"]);
    assert_has(
        refusal(&project, without_archs().output(CudaOutput::Cubin)),
        &["KERNELSMITH_CUDA_ARCH_LIST"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_list_in_cuda_compute_cap_gives_one_fatbin() {
    let mut project = project();
    let built = build(
        project.env("CUDA_COMPUTE_CAP", "90,100,121"),
        &without_archs(),
    );
    let [fatbin] = &built.files()[..] else {
        panic!("{:?}", built.files())
    };
    assert_has(
        cuobjdump("-lelf", fatbin),
        &["sm_90.cubin", "sm_100.cubin", "sm_121.cubin"],
    );
    assert_eq!(built.archs(), ["sm_90", "sm_100", "sm_121"]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn a_modules_own_gencode_replaces_the_list() {
    let mut project = project();
    project.write("other.cu", "");
    let cases: [(&[&str], _); 4] = [
        (&["-gencode=arch=compute_90a,code=sm_90a"], "sm_90a"),
        (
            &["--generate-code", "arch=compute_86,code=[sm_86,compute_86]"],
            "sm_86 compute_86",
        ),
        (
            &["-gencode", "arch=compute_80,code=\"sm_86,sm_89\""],
            "sm_86 sm_89",
        ),
        (&["-arch=sm_89"], "sm_89 compute_89"),
    ];
    for (flags, expected) in cases {
        assert_eq!(planned(&project, saxpy("75 80").flags(flags)), expected);
    }
    let per_file = saxpy("80")
        .file("other.cu")
        .file_flag("other.cu", "-gencode=arch=compute_90a,code=sm_90a")
        .clone();
    assert_eq!(planned(&project, &per_file), "sm_80 sm_90a");
    assert_has(
        refusal(&project, saxpy("80").flag("-gencode=arch=compute_80")),
        &["not understood"],
    );
    project.env(
        "KERNELSMITH_EXTRA_CUDAFLAGS",
        "-gencode arch=compute_90,code=sm_90",
    );
    assert_eq!(planned(&project, &saxpy("80")), "sm_80 sm_90");
}

fn newest() -> PathBuf {
    required("KERNELSMITH_TEST_CUDA_NEWEST")
}

/// The numbers of the chips that a toolkit builds for, such as `80`.
fn chips_of(toolkit: &Path) -> Vec<String> {
    let listing = succeeds(Command::new(toolkit.join("bin/nvcc")).arg("--list-gpu-code"));
    let chips: Vec<String> = listing
        .split_whitespace()
        .map(|name| name.replace("sm_", ""))
        .collect();
    assert!(chips.len() > 10, "{listing}");
    chips
}

fn sorted<'a>(words: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut words: Vec<_> = words.collect();
    words.sort_unstable();
    words
}

/// `all` and `all-major` against the machine code and the PTX that plain nvcc would assemble and pack.
fn all_is_what_nvcc_builds(toolkit: &Path) {
    let project = project_with(toolkit);
    for word in ["all", "all-major"] {
        let mut nvcc = project.command(toolkit.join("bin/nvcc"));
        let stages =
            succeeds(nvcc.args(["--dryrun", "-fatbin", &format!("-arch={word}"), "saxpy.cu"]));
        let mut expected = Vec::new();
        for line in stages.lines().filter(|line| line.starts_with("#$ ptxas")) {
            expected.extend(
                line.split(' ')
                    .find_map(|flag| flag.strip_prefix("-arch="))
                    .map(String::from),
            );
        }
        for image in stages.split("kind=ptx,sm=").skip(1) {
            expected.push(format!("compute_{}", image.split(',').next().unwrap()));
        }
        let expected = sorted(expected.iter().map(String::as_str));
        assert_eq!(
            sorted(planned(&project, &saxpy(word)).split(' ')),
            expected,
            "{word}"
        );
        let as_flag = planned(&project, without_archs().flag(format!("-arch={word}")));
        assert_eq!(sorted(as_flag.split(' ')), expected, "-arch={word}");
    }
}

/// We take an architecture exactly when nvcc does, and `select` gives its PTX to the chips that ptxas compiles it for.
fn suffixes_and_ptx_follow_the_compiler(toolkit: &Path, isa: &str, more_ptx: &[&str]) {
    let project = project_with(toolkit);
    let chips = chips_of(toolkit);
    let mut targets: Vec<String> = more_ptx.iter().map(ToString::to_string).collect();
    for chip in &chips {
        for suffix in ["", "f", "a"] {
            let name = format!("{chip}{suffix}");
            let mut nvcc = project.command(toolkit.join("bin/nvcc"));
            let (nvcc_takes_it, _) = outcome(nvcc.args([
                "--dryrun",
                "-cubin",
                &format!("-arch=sm_{name}"),
                "saxpy.cu",
            ]));
            assert_eq!(
                project.kernels().add(&saxpy(&name)).dry_run().is_ok(),
                nvcc_takes_it,
                "{name}"
            );
            // Below 9.0 there are no suffixes or families, so one old target stands for all.
            if nvcc_takes_it && (chip.len() > 2 || chip == "90" || chip == "87") {
                targets.push(name);
            }
        }
    }
    for target in &targets {
        project.write(
            "k.ptx",
            format!(".version {isa}\n.target sm_{target}\n.address_size 64\n"),
        );
        let object = CodeObject::__new(
            format!("compute_{target}").leak(),
            Format::Ptx,
            &[],
            &[],
            "",
            &[],
        );
        let module = Module::__new("k", vec![object].leak(), "");
        for chip in &chips {
            // A driver compiles for all that its chip has, which ptxas calls `a`.
            let suffix = if target.ends_with('a') { "a" } else { "" };
            let mut ptxas = project.command(toolkit.join("bin/ptxas"));
            let (compiles, _) = outcome(ptxas.args([
                &format!("-arch=sm_{chip}{suffix}"),
                "k.ptx",
                "-o",
                "k.cubin",
            ]));
            assert_eq!(
                module.select(&format!("sm_{chip}")).is_ok(),
                compiles,
                "compute_{target} on sm_{chip}"
            );
        }
    }
}

#[test]
#[ignore = "needs nvcc 12.9 from conda"]
fn the_tables_agree_with_conda_nvcc_12() {
    all_is_what_nvcc_builds(&conda());
    suffixes_and_ptx_follow_the_compiler(&conda(), "8.8", &[]);
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_tables_agree_with_nvcc_13() {
    all_is_what_nvcc_builds(&wheels());
    suffixes_and_ptx_follow_the_compiler(&wheels(), "9.0", &["101", "101f", "101a"]);
}

#[test]
#[ignore = "needs the newest nvcc"]
fn the_tables_agree_with_the_newest_nvcc() {
    all_is_what_nvcc_builds(&newest());
    suffixes_and_ptx_follow_the_compiler(&newest(), "9.4", &["101", "101f", "101a"]);
    assert_eq!(
        planned(&project_with(&newest()), &saxpy("Rubin")),
        "sm_107 compute_107"
    );
}

#[test]
#[ignore = "needs nvcc 12.9 from conda"]
fn pytorchs_names_mean_pytorchs_chips_to_conda_nvcc_12() {
    let project = project_with(&conda());
    let cases = [
        ("Maxwell", "sm_50 sm_52 compute_52"),
        ("Maxwell+Tegra", "sm_53"),
        ("maxwell+tegra+PTX", "sm_53 compute_53"),
        ("Pascal", "sm_60 sm_61 compute_61"),
        ("Volta;Volta+Tegra", "sm_70 compute_70 sm_72"),
        (
            "Turing Ada Hopper",
            "sm_75 compute_75 sm_89 compute_89 sm_90 compute_90",
        ),
        ("Blackwell", "sm_100 sm_103 sm_120 sm_121 compute_121"),
        ("Blackwell+Tegra", "sm_101"),
    ];
    for (text, expected) in cases {
        assert_eq!(planned(&project, &saxpy(text)), expected, "{text}");
    }
    for (text, chip) in [
        ("Kepler", "sm_35"),
        ("Kepler+Tesla", "sm_37"),
        ("Rubin", "sm_107"),
    ] {
        assert_has(
            refusal(&project, &saxpy(text)),
            &[&format!("{chip}, which nvcc 12.9"), "choose from 50"],
        );
    }
}

#[test]
#[ignore = "needs nvcc 13, and 12.9 from conda"]
fn thor_gets_the_number_that_conda_nvcc_12_or_nvcc_13_knows() {
    for (toolkit, known, other) in [(conda(), "101", "110"), (wheels(), "110", "101")] {
        let mut project = project_with(&toolkit);
        let both = format!("sm_{known} compute_{known}");
        assert_eq!(planned(&project, &saxpy("10.1+PTX 11.0")), both);
        assert_eq!(
            planned(&project, without_archs().flag(format!("-arch=sm_{other}"))),
            both
        );
        let gencode = format!("-gencode=arch=compute_{other}a,code=sm_{other}a");
        assert_eq!(
            planned(&project, without_archs().flag(gencode)),
            format!("sm_{known}a")
        );
        assert_eq!(
            planned(&project, saxpy("90 101").file_min_arch("saxpy.cu", other)),
            format!("sm_{known}")
        );
        assert_eq!(
            archs_of(&build(&project, &saxpy(other)), "saxpy"),
            [format!("sm_{known}")]
        );
        with_gpus(&mut project, &format!("echo {other}"));
        assert_eq!(planned(&project, &without_archs()), both);
    }
}

#[test]
#[ignore = "needs nvcc 13, and 12.9 from conda"]
fn nvlink_13_takes_machine_code_of_conda_nvcc_12_for_thor_alone() {
    let project = project();
    succeeds(project.command(conda().join("bin/nvcc")).args([
        "-cubin",
        "-rdc=true",
        "-arch=sm_101",
        "saxpy.cu",
    ]));
    let object = CodeObject::__new("sm_101", Format::Cubin, &[], &[], "", &[]);
    let module = Module::__new("saxpy", vec![object].leak(), "");
    for chip in chips_of(&wheels()) {
        let mut nvlink = project.command(wheels().join("bin/nvlink"));
        let (success, warnings) = outcome(nvlink.args([
            &format!("-arch=sm_{chip}"),
            "saxpy.cubin",
            "-o",
            "out.cubin",
        ]));
        let links = success && warnings.is_empty();
        assert_eq!(links, chip == "110", "sm_{chip}: {warnings}");
        assert_eq!(module.select(&chip).is_ok(), links, "sm_{chip}");
    }
}

#[test]
fn all_is_nvccs_answer_and_else_the_rule_that_it_documents() {
    let mut project = bare_project();
    let questions = "--version) echo 'Cuda compilation tools, release 11.4, V11.4.1';;\n\
                     --list-gpu-code) echo sm_35 sm_37 sm_50 sm_80 sm_86;;";
    let silent = project.script(
        "old/bin/nvcc",
        &format!("case \"$*\" in\n{questions}\n*-arch=all*) exit 1;;\nesac"),
    );
    project.env("NVCC", silent);
    assert_eq!(
        planned(&project, &saxpy("all")),
        "sm_35 sm_37 sm_50 sm_80 compute_80 sm_86"
    );
    assert_eq!(
        planned(&project, &saxpy("all-major")),
        "sm_35 sm_50 sm_80 compute_80"
    );

    let answer =
        "echo '#$ fatbinary --image3=kind=elf,sm=37,file=a --image3=kind=ptx,sm=86,file=b'";
    let unusual = project.script(
        "new/bin/nvcc",
        &format!("case \"$*\" in\n{questions}\n*-arch=all*) {answer};;\nesac"),
    );
    assert_eq!(
        planned(project.env("NVCC", unusual), &saxpy("all")),
        "sm_37 compute_86"
    );
}

/// Release 0.1.0 wrote the fixture's folder, when `all` gave `compute_121`.
#[test]
fn a_version_1_folder_made_with_all_still_matches() {
    let mut project = bare_project();
    copy_tree(&fixture("cuda/prebuilt-all"), &project.root);
    project.env("PATH", "");
    let ext = CudaExt::new("ops")
        .file("clear.cu")
        .default_archs(["all"])
        .prebuilt("prebuilt")
        .clone();
    let all =
        "sm_75 sm_80 sm_86 sm_87 sm_88 sm_89 sm_90 sm_100 sm_103 sm_110 sm_120 sm_121 compute_121";
    for (list, expected) in [
        ("", all),
        ("ALL", all),
        ("all 8.0", all),
        ("10.1", "sm_110"),
        ("Blackwell+Tegra", "sm_110"),
    ] {
        project.env("KERNELSMITH_CUDA_ARCH_LIST", list);
        assert_eq!(
            archs_of(&build(&project, &ext), "clear").join(" "),
            expected,
            "{list}"
        );
    }
}
