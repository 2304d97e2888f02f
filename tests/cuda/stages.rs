//! nvcc's stages are run and cached one by one, and give what plain nvcc gives.

use std::fs;
use std::path::{Path, PathBuf};

use kernelsmith::{CudaExt, CudaOutput, Launchers};

use crate::local_names::stable_path_flags;
use crate::support::*;
use crate::{conda, light_cuda, newest, toolkit, wheels};

const SOURCE: &str = r#"#include "value.h"
template <int N> __global__ void fill(int *p) { __shared__ int s[N]; s[0] = VALUE; __syncthreads(); *p = s[threadIdx.x]; }
extern "C" void launch(int *p) { fill<4><<<1, 32>>>(p); }
"#;

struct Rig {
    project: Project,
    real: PathBuf,
    kit: PathBuf,
    log: PathBuf,
}

impl Rig {
    fn new(real: &Path) -> Self {
        let mut project = Project::new();
        let (kit, log) = (
            project.home.path().join("kit"),
            project.home.path().join("stages"),
        );
        toolkit::install(real, &kit, &log);
        project.env("KERNELSMITH_NVCC", kit.join("bin/nvcc"));
        project
            .write("k/a.cu", SOURCE)
            .write("k/value.h", "#define VALUE 1\n");
        Self {
            project,
            real: real.to_owned(),
            kit,
            log,
        }
    }

    fn move_toolkit(&mut self, place: &str) {
        let kit = self.project.home.path().join(place);
        fs::rename(&self.kit, &kit).unwrap();
        self.project.env("KERNELSMITH_NVCC", kit.join("bin/nvcc"));
        self.kit = kit;
    }

    /// The stages that ran, such as `cicc 80`, and the output.
    fn build(&self, build: &CudaExt) -> (Vec<String>, PathBuf) {
        let artifacts = self.project.kernels().add(build).compile().unwrap();
        (self.take_stages(), artifacts.files().remove(0))
    }

    fn take_stages(&self) -> Vec<String> {
        let mut stages = Vec::new();
        for line in toolkit::take_log(&self.log) {
            let name = if line.starts_with("bin/ptxas") {
                "ptxas"
            } else {
                "cicc"
            };
            let arch = line
                .split_once("-arch")
                .unwrap()
                .1
                .split_once('_')
                .unwrap()
                .1;
            stages.push(format!("{name} {}", &arch[..2]));
        }
        stages.sort();
        stages
    }

    fn plain(&self, args: &str) -> PathBuf {
        let mut nvcc = self.project.command(self.kit.join("bin/nvcc"));
        nvcc.args("-Xcompiler=-fPIC --expt-relaxed-constexpr -std=c++17 -O3".split(' '));
        // A macro from a system header shifts the columns in line info.
        nvcc.arg("-isystem").arg(self.real.join("include"));
        succeeds(
            nvcc.args(args.split(' '))
                .args(["k/a.cu", "-o", "../plain"]),
        );
        self.take_stages();
        self.project.path("../plain")
    }

    /// Builds a library, checks its device code against plain nvcc's, and returns the stages that ran.
    #[track_caller]
    fn library(&self, archs: &[&str], flags: &[&str]) -> Vec<String> {
        let mut build = CudaExt::new("ops");
        build
            .file("k/a.cu")
            .output(CudaOutput::StaticLib)
            .archs(archs)
            .flags(flags);
        let (stages, library) = self.build(&build);
        let mut args: Vec<_> = archs
            .iter()
            .map(|arch| format!("-gencode=arch=compute_{arch},code=sm_{arch}"))
            .collect();
        args.push("-Xfatbin=-compress-all".into());
        args.extend(flags.iter().chain(&["-c"]).map(|flag| flag.to_string()));
        let device_code = self.device_code(&self.plain(&args.join(" ")));
        assert!(device_code.len() > 500);
        let ours = fs::read(library).unwrap();
        assert!(
            ours.windows(device_code.len())
                .any(|bytes| bytes == device_code),
            "not plain nvcc's device code"
        );
        stages
    }

    fn device_code(&self, object: &Path) -> Vec<u8> {
        let mut objcopy = self.project.command("llvm-objcopy-22");
        succeeds(
            objcopy
                .arg("--dump-section=.nv_fatbin=../section")
                .arg(object),
        );
        fs::read(self.project.path("../section")).unwrap()
    }
}

fn cubin() -> CudaExt {
    CudaExt::new("ops")
        .file("k/a.cu")
        .arch("80")
        .output(CudaOutput::Cubin)
        .clone()
}

fn each_edit_runs_only_its_own_stages(toolkit: &Path) {
    let rig = Rig::new(toolkit);
    assert_eq!(rig.library(&["80"], &[]), ["cicc 80", "ptxas 80"]);
    rig.project.write(
        "k/value.h",
        "// A comment,\n\n/* and another. */\n#define VALUE 1\n",
    );
    rig.project
        .write("k/a.cu", format!("// One more.\n{SOURCE}"));
    assert_eq!(rig.library(&["80"], &["-DUNUSED=1"]), [""; 0]);
    assert_eq!(rig.library(&["80", "90"], &[]), ["cicc 90", "ptxas 90"]);
    rig.project.write(
        "k/a.cu",
        format!("{SOURCE}extern \"C\" int host() {{ return 7; }}\n"),
    );
    assert_eq!(rig.library(&["80"], &[]), ["cicc 80"]);
    rig.project.write("k/value.h", "#define VALUE 2\n");
    assert_eq!(rig.library(&["80"], &[]), ["cicc 80", "ptxas 80"]);
}

fn host_code_compiles_beside_ptxas(toolkit: &Path) {
    let mut rig = Rig::new(toolkit);
    rig.project.env("MAX_JOBS", "2").env("NUM_JOBS", "2");
    // `ptxas` waits for the host's assembly to appear beside its own output, and fails after a minute.
    let wait = r#"&& for out; do :; done && for _ in $(seq 600); do
        ls "${out%/*}"/*.s >/dev/null 2>&1 && exit; sleep 0.1; done; exit 1"#;
    for (flag, device_link) in [("-c", false), ("-dc", true)] {
        let mut build = cubin();
        build.output(CudaOutput::StaticLib).device_link(device_link);
        toolkit::write_stage(&rig.real, &rig.kit, "bin/ptxas", &rig.log, wait);
        let (stages, library) = rig.build(&build);
        assert_eq!(stages, ["cicc 80", "ptxas 80"]);

        toolkit::write_stage(&rig.real, &rig.kit, "bin/ptxas", &rig.log, "");
        // Without `--keep`, the object would name a temporary file.
        let args = format!("-gencode=arch=compute_80,code=sm_80 --keep --keep-dir .. {flag}");
        let args = format!("{args} {}", stable_path_flags(&rig.project, &build));
        // That is the default of nvcc 13, and we ask 12.9 for it too.
        let args = format!("{args} -static-global-template-stub=true -Xfatbin=-compress-all");
        let object = fs::read(rig.plain(&args)).unwrap();
        let ours = fs::read(library).unwrap();
        assert!(
            ours.windows(object.len()).any(|bytes| bytes == object),
            "not the object of plain nvcc {flag}"
        );
    }
}

#[test]
#[ignore = "needs nvcc 13.0 and LLVM 22"]
fn with_nvcc_13_0() {
    each_edit_runs_only_its_own_stages(&light_cuda());
    host_code_compiles_beside_ptxas(&light_cuda());
}

#[test]
#[ignore = "needs nvcc 12.9 and LLVM 22"]
fn with_conda_nvcc_12_9() {
    each_edit_runs_only_its_own_stages(&conda());
    host_code_compiles_beside_ptxas(&conda());
}

#[test]
#[ignore = "needs the newest nvcc and LLVM 22"]
fn with_the_newest_nvcc() {
    each_edit_runs_only_its_own_stages(&newest());
    host_code_compiles_beside_ptxas(&newest());
}

#[test]
#[ignore = "needs nvcc 13.0, clang 19 and LLVM 22"]
fn a_host_compile_that_cannot_start_early_still_gets_the_device_code() {
    let rig = Rig::new(&wheels());
    for flag in ["-ccbin=clang++-19", "-Xcompiler=-g"] {
        assert_eq!(rig.library(&["80"], &[flag]).first().unwrap(), "cicc 80");
    }
}

#[test]
#[ignore = "needs nvcc 13.0 and LLVM 22"]
fn code_that_reads_the_list_of_architectures_compiles_again_for_a_new_one() {
    let rig = Rig::new(&light_cuda());
    rig.project.write(
        "k/value.h",
        "constexpr int archs[] = {__CUDA_ARCH_LIST__};\n#define VALUE sizeof(archs)\n",
    );
    rig.library(&["80"], &[]);
    assert_eq!(rig.library(&["80", "90"], &[]).len(), 4);
}

#[test]
#[ignore = "needs nvcc 13.0"]
fn line_numbers_count_where_they_reach_the_output() {
    let rig = Rig::new(&light_cuda());
    for (value, flag) in [
        ("__LINE__", "-DA"),
        ("__builtin_LINE()", "-DA"),
        ("1", "-lineinfo"),
    ] {
        rig.project
            .write("k/value.h", format!("#define VALUE {value}\n"));
        let mut outputs = Vec::new();
        for comment in ["", "// moved\n"] {
            rig.project.write("k/a.cu", format!("{comment}{SOURCE}"));
            outputs
                .push(fs::read(rig.build(cubin().output(CudaOutput::Ptx).flag(flag)).1).unwrap());
        }
        assert!(outputs[0] != outputs[1], "{value}");
        let plain = fs::read(rig.plain(&format!("-arch=sm_80 -ptx {flag}"))).unwrap();
        assert_eq!(
            String::from_utf8_lossy(&outputs[1]),
            String::from_utf8_lossy(&plain),
            "{value}"
        );
    }
    rig.project.make_crate(
        &[],
        r#"CudaExt::new("ops").file("k/a.cu").arch("80").compile()?;"#,
        "fn main() {}",
    );
    for (comment, place) in [("", "k/a.cu:1"), ("\n\n", "k/a.cu:3")] {
        rig.project.write(
            "k/a.cu",
            format!("{comment}__global__ void k() {{ int unused; }}\n"),
        );
        assert_has(succeeds(&mut rig.project.cargo("build")), &[place]);
    }
}

/// An `assert` holds the path of its header. CUDA 13.0 has some in `cuda_fp8.h`, which most crates include.
fn a_toolkits_path_counts_only_in_code_that_holds_it(toolkit: &Path) {
    let kernel = |value: &str| {
        format!(
            "#include <cuda_fp8.h>\n#include <checked.h>\n\
             extern \"C\" __global__ void k(__nv_fp8_e4m3 *p, float x) {{ p->__x = {value}; }}\n"
        )
    };
    let plain = kernel("__nv_fp8_e4m3(x).__x");
    let asserting = kernel("checked(x)");
    let mut build = cubin();
    build.output(CudaOutput::Fatbin);
    let typed = build.clone().launchers(Launchers::Cudarc).clone();

    for (source, build, holds_path) in [
        (&plain, &build, false),
        (&plain, &typed, false),
        (&asserting, &build, true),
    ] {
        let mut rig = Rig::new(toolkit);
        fs::remove_file(rig.kit.join("include")).unwrap();
        succeeds(
            rig.project
                .command("cp")
                .arg("-r")
                .arg(rig.real.join("include"))
                .arg(&rig.kit),
        );
        let checked =
            "#include <assert.h>\ninline __device__ int checked(int x) { assert(x); return x; }\n";
        fs::write(rig.kit.join("include/checked.h"), checked).unwrap();
        rig.project.write("k/a.cu", source);
        let mut last = fs::read(rig.build(build).1).unwrap();
        let mut other_checkout = rig.project.second_checkout();
        // The comment has the step run, so that its result is found by the preprocessed text.
        for (place, comment) in [
            ("second", ""),
            ("third", "// A comment.\n"),
            ("fourth", "// A comment.\n"),
        ] {
            if place == "fourth" {
                std::mem::swap(&mut rig.project, &mut other_checkout);
            }
            rig.move_toolkit(place);
            rig.project.write("k/a.cu", format!("{comment}{source}"));
            let (stages, file) = rig.build(build);
            let bytes = fs::read(file).unwrap();
            assert_eq!(!stages.is_empty(), holds_path, "{place}: {stages:?}");
            assert_eq!(bytes != last, holds_path, "{place}");
            last = bytes;
        }
    }
}

#[test]
#[ignore = "needs nvcc 13.0"]
fn nvcc_13_0_may_move() {
    a_toolkits_path_counts_only_in_code_that_holds_it(&wheels());
}

#[test]
#[ignore = "needs the newest nvcc"]
fn the_newest_nvcc_may_move() {
    a_toolkits_path_counts_only_in_code_that_holds_it(&newest());
}

#[test]
#[ignore = "needs nvcc 13.0"]
fn a_toolkit_is_its_bytes() {
    let mut rig = Rig::new(&light_cuda());
    let first = fs::read(rig.build(&cubin()).1).unwrap();

    // A new runner: the same toolkit installed elsewhere, another checkout and another home.
    let elsewhere = rig.project.home.path().join("other/kit");
    toolkit::install(&rig.real, &elsewhere, &rig.log);
    fs::remove_dir_all(&rig.kit).unwrap();
    let mut runner = rig.project.second_checkout();
    runner
        .env("KERNELSMITH_NVCC", elsewhere.join("bin/nvcc"))
        .env("HOME", "/nonexistent");
    assert_eq!(
        runner
            .kernels()
            .add(&cubin())
            .compile()
            .unwrap()
            .steps_run(),
        0
    );

    toolkit::write_stage(&rig.real, &elsewhere, "bin/ptxas", &rig.log, "-O0");
    rig.project
        .env("KERNELSMITH_NVCC", elsewhere.join("bin/nvcc"));
    assert!(fs::read(rig.build(&cubin()).1).unwrap() != first);
}

#[test]
#[ignore = "needs nvcc 13.0"]
fn flags_count_wherever_they_come_from() {
    let mut rig = Rig::new(&light_cuda());
    let usual = fs::read(rig.build(&cubin()).1).unwrap();
    rig.project.env("OCG_FLAGS", "-O0");
    assert!(fs::read(rig.build(&cubin()).1).unwrap() != usual);
    rig.project.env("OCG_FLAGS", "");
    assert!(fs::read(rig.build(&cubin()).1).unwrap() == usual);

    let fatbin = cubin()
        .output(CudaOutput::Fatbin)
        .compress(false)
        .flags(["--options-file", "k/flags"])
        .clone();
    for flags in ["-DA", "-DA -Xfatbin=-compress-all"] {
        rig.project.write("k/flags", flags);
        let ours = fs::read(rig.build(&fatbin).1).unwrap();
        let plain = rig.plain("-gencode=arch=compute_80,code=sm_80 -fatbin --options-file k/flags");
        assert!(ours == fs::read(plain).unwrap(), "{flags}");
    }
}

#[test]
#[ignore = "needs nvcc 13.0"]
fn the_second_of_two_equal_pragma_once_headers_is_an_input() {
    let rig = Rig::new(&light_cuda());
    let text = "#pragma once\n#undef VALUE\n#define VALUE 1\n";
    rig.project.write(
        "k/value.h",
        "#include \"one.h\"\n#include \"sub/other.h\"\n",
    );
    for name in ["k/one.h", "k/sub/other.h"] {
        toolkit::make_old(&rig.project.write(name, text).path(name));
    }
    let before = fs::read(rig.build(&cubin()).1).unwrap();
    rig.project.write("k/sub/other.h", text.replace('1', "2"));
    assert!(fs::read(rig.build(&cubin()).1).unwrap() != before);
}

#[test]
#[ignore = "needs nvcc 13.0"]
fn one_files_architectures_compile_side_by_side() {
    let mut rig = Rig::new(&light_cuda());
    // Each `cicc` waits for the other, and fails after a minute alone.
    let wait = format!(
        "&& for _ in $(seq 600); do [ $(grep -c cicc '{}') -gt 1 ] && exit; sleep 0.1; done; exit 1",
        rig.log.display()
    );
    toolkit::write_stage(&rig.real, &rig.kit, "nvvm/bin/cicc", &rig.log, &wait);
    rig.project.env("MAX_JOBS", "2").env("NUM_JOBS", "2");
    let (stages, _) = rig.build(cubin().arch("90").output(CudaOutput::StaticLib));
    assert_eq!(stages, ["cicc 80", "cicc 90", "ptxas 80", "ptxas 90"]);
}
