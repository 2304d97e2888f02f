//! What the model needs to know of each vendor's tools.

use std::fs;
use std::path::Path;

use super::Model;
use super::state::{COMMON, FOLDERS, SYSTEM};
use crate::support::light_cuda::light_cuda;
use crate::support::*;
use crate::toolkit::{self, replace_with_old_script};

/// The architecture and the bytes of each object.
pub type Objects = Vec<(String, Vec<u8>)>;

pub struct Vendor {
    pub builder: &'static str,
    /// Makes the right objects for a module of these sources, with no help from the cache.
    pub reference: fn(&Model, sources: &[String]) -> Objects,
    pub module_per_file: bool,
    pub extension: &'static str,
    pub kernel: &'static str,
    pub archs: [&'static str; 2],
    /// How a compile's command names each of `archs`.
    pub compiled_archs: [&'static str; 2],
    /// What only a compile's command holds, and no question to the driver or run of the preprocessor.
    pub compile_marker: &'static str,
    pub arch_variable: &'static str,
    pub compiler_variable: &'static str,
    pub compiler: &'static str,
    /// Installs one of two releases, or upgrades to it in place. Its compiles go to a log.
    pub install: fn(kit: &Path, log: &Path, release: usize),
    pub default_edits: u64,
}

pub const AMDGPU: Vendor = Vendor {
    builder: r#"AmdgpuBuild::new("k")"#,
    reference: clean_build,
    module_per_file: false,
    extension: "c",
    kernel: "[[clang::amdgpu_kernel]]",
    archs: ["gfx90a", "gfx1100"],
    compiled_archs: ["gfx90a", "gfx1100"],
    compile_marker: "-emit-llvm",
    arch_variable: "KERNELSMITH_AMDGPU_ARCH_LIST",
    compiler_variable: "KERNELSMITH_CLANG",
    compiler: "clang",
    install: install_clang,
    default_edits: 30,
};

pub const CUDA: Vendor = Vendor {
    builder: r#"CudaExt::new("k").output(CudaOutput::Cubin)"#,
    reference: plain_nvcc,
    module_per_file: true,
    extension: "cu",
    kernel: "extern \"C\" __global__",
    archs: ["sm_80", "sm_90"],
    compiled_archs: ["compute_80", "compute_90"],
    compile_marker: "nvvm/bin/cicc",
    arch_variable: "KERNELSMITH_CUDA_ARCH_LIST",
    compiler_variable: "KERNELSMITH_NVCC",
    compiler: "nvcc",
    install: install_cuda,
    default_edits: 10,
};

/// Ends a compiler's script. `pending` is an edit that lands after the old text has been read.
const RACE: &str = "|| exit\ncase \"$*\" in *-emit-llvm* | *.cpp1.ii*) \
    { mv pending \"$(cat pending.to)\" && touch \"$(cat pending.to)\"; } 2>/dev/null ;; esac\nexit 0";

fn install_clang(kit: &Path, log: &Path, release: usize) {
    fs::create_dir_all(kit.join("bin")).unwrap();
    let clang = ["clang-22", "clang-19"][release];
    let body = format!("echo \"$*\" >>'{}'\n{clang} \"$@\" {RACE}", log.display());
    replace_with_old_script(&kit.join("bin/clang"), &body);
}

fn install_cuda(kit: &Path, log: &Path, release: usize) {
    let real = light_cuda();
    if !kit.exists() {
        toolkit::install(&real, kit, log);
        toolkit::write_stage(&real, kit, "nvvm/bin/cicc", log, RACE);
    }
    toolkit::write_stage(&real, kit, "bin/ptxas", log, ["", "-O1"][release]);
}

fn clean_build(model: &Model, sources: &[String]) -> Objects {
    let mut empty = Project::new();
    for folder in FOLDERS {
        fs::create_dir(empty.path(folder)).unwrap();
    }
    for (path, file) in &model.state.files {
        empty.write(path, file.text());
    }
    empty
        .env("KERNELSMITH_CACHE", "off")
        .env("CPATH", if model.state.cpath { "env" } else { "" });
    let mut build = kernelsmith::AmdgpuBuild::new("k");
    build
        .clang(model.compiler())
        .archs(model.archs())
        .files(sources)
        .includes(["first", "second", COMMON])
        .flags(["-isystem", empty.path(SYSTEM).to_str().unwrap()])
        .define("DEFINE", &*model.state.define.to_string());
    let artifacts = empty.kernels().add(&build).compile().unwrap();
    let mut objects = Vec::new();
    for object in artifacts.modules().flat_map(|module| &module.objects) {
        objects.push((object.arch.clone(), fs::read(&object.path).unwrap()));
    }
    objects
}

fn plain_nvcc(model: &Model, sources: &[String]) -> Objects {
    let project = model.project();
    // Not beside the package, where a new file is an event for the build under test.
    let cubin = tempfile::NamedTempFile::new().unwrap();
    let mut cubins = Vec::new();
    for arch in model.archs() {
        let mut nvcc = project.command(model.compiler());
        nvcc.args(["-std=c++17", "-O3", "-cubin", "-arch", arch])
            .args(["-Ifirst", "-Isecond", "-I", COMMON, "-isystem"])
            .arg(project.path(SYSTEM))
            .arg(format!("-DDEFINE={}", model.state.define))
            .args(sources)
            .arg("-o")
            .arg(cubin.path());
        succeeds(&mut nvcc);
        cubins.push((arch.to_owned(), fs::read(cubin.path()).unwrap()));
    }
    cubins
}
