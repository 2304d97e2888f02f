//! The architectures that a toolkit can build, and those that it builds when none is named.

use super::archs::{Available, with_newest_ptx};
use super::builder::CudaExt;
use super::dry_run::DryRun;
use super::variables;
use crate::embedded::cuda::{Arch, Suffix};
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::pipeline::Context;
use crate::pipeline::skip::Skip;
use crate::util::process;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct ToolkitArchs {
    /// The toolkit's, for messages.
    pub name: String,
    pub version: (u32, u32),
    /// Sorted.
    pub numbers: Vec<u32>,
    pub dry_run: DryRun,
}

impl Available for ToolkitArchs {
    fn numbers(&self) -> Vec<u32> {
        self.numbers.clone()
    }

    fn check(&self, arch: Arch, origin: &str) -> Result<()> {
        let advice = match arch.suffix {
            _ if !self.numbers.contains(&arch.number) => {
                let list: Vec<_> = self.numbers.iter().map(u32::to_string).collect();
                format!("choose from {}, or use another toolkit", list.join(", "))
            }
            Suffix::Specific if arch.number < 90 => {
                "the suffix `a` exists from 9.0 on: leave it out".into()
            }
            Suffix::Family if arch.number < 100 => {
                "the suffix `f` exists from 10.0 on: leave it out".into()
            }
            Suffix::Family if self.version < (12, 9) => {
                "the suffix `f` needs CUDA 12.9 or later".into()
            }
            _ => return Ok(()),
        };
        let problem = format!("{origin} asks for {arch}, which {} cannot build", self.name);
        Err(Error::input(problem).help(advice))
    }

    fn unnamed(&self, build: &CudaExt, cx: &Context<'_>) -> Vec<Arch> {
        if !build.request.may_detect_gpus() {
            return Vec::new();
        }
        self.for_local_gpus(cx.env)
    }

    /// The oldest PTX, which every GPU that the toolkit knows can load.
    fn last_resort(&self, build: &CudaExt, cx: &Context<'_>) -> Result<Option<Arch>> {
        if build.request.require_arch && Skip::read(cx.env)?.is_none() {
            return Err(build
                .request
                .no_arch_error(&build.variable("CUDA_ARCH_LIST"), "86"));
        }
        if build.needs_machine_code() {
            let (problem, advice) = no_arch(build);
            let name = &build.request.name;
            let headline = format!("`{name}` is machine code only, but {problem}");
            return Err(Error::input(headline).help(advice));
        }
        let Some(&oldest) = self.numbers.first() else {
            return Ok(None);
        };
        let arch = Arch::plain(oldest).ptx();
        cx.env.warn(portable_warning(build, arch));
        Ok(Some(arch))
    }

    fn for_keyword(
        &self,
        cx: &Context<'_>,
        keyword: &str,
        adds_ptx: bool,
        origin: &str,
    ) -> Result<Vec<Arch>> {
        if keyword != "native" {
            // `all` came with nvcc 11.5, and no nvcc answers without a host compiler.
            let archs = ask_nvcc(cx.session, &self.dry_run, keyword)
                .unwrap_or_else(|| all_as_documented(keyword, &self.numbers));
            return Ok(with_newest_ptx(archs, adds_ptx));
        }
        let archs = self.for_local_gpus(cx.env);
        if archs.is_empty() {
            let problem =
                format!("{origin} asks for `native`, but nvidia-smi shows no GPU to build for");
            return Err(Error::input(problem).help("name an architecture, such as `8.0`"));
        }
        Ok(with_newest_ptx(archs, adds_ptx))
    }

    fn flags_in_variables(&self, env: &BuildEnv) -> [(&'static str, Vec<String>); 2] {
        [variables::PREPEND_FLAGS, variables::APPEND_FLAGS]
            .map(|name| (name, variables::arch_flags(env, name)))
    }
}

impl ToolkitArchs {
    /// Machine code for each GPU that the toolkit knows, and plain PTX for the newest and for those that it does not.
    fn for_local_gpus(&self, env: &BuildEnv) -> Vec<Arch> {
        let mut gpus: Vec<_> = local_gpus(env)
            .into_iter()
            .map(|gpu| self.renumber(gpu))
            .collect();
        gpus.sort();
        let mut archs = Vec::new();
        for gpu in &gpus {
            let Some(&nearest) = self.numbers.iter().rfind(|&&number| number <= gpu.number) else {
                let name = &self.name;
                env.warn(format!(
                    "{name} cannot build for this machine's {gpu}: use an older toolkit"
                ));
                continue;
            };
            // PTX for an older chip runs on a GPU that the toolkit does not know.
            let is_known = nearest == gpu.number;
            if is_known {
                archs.push(*gpu);
            }
            if !is_known || Some(gpu) == gpus.last() {
                archs.push(Arch::plain(nearest).ptx());
            }
        }
        archs
    }
}

/// There are none where `nvidia-smi` is missing or fails.
fn local_gpus(env: &BuildEnv) -> Vec<Arch> {
    let Some(program) = env.tool_on_path("nvidia-smi") else {
        return Vec::new();
    };
    let mut command = env.command(program);
    command.args(["--query-gpu=compute_cap", "--format=csv,noheader"]);
    let output = process::output_of(&mut command).unwrap_or_default();
    output
        .lines()
        .filter_map(|line| Arch::parse(line.trim()))
        .collect()
}

/// What nvcc would put in a fatbin for `-arch=WORD`.
fn ask_nvcc(session: &Session<'_>, dry_run: &DryRun, word: &str) -> Option<Vec<Arch>> {
    let stages = dry_run
        .stages(session, &["-fatbin", &format!("-arch={word}")])
        .ok()?;
    let mut archs = Vec::new();
    // fatbinary gets one `--image3=kind=elf,sm=80,file=…` for each entry.
    for image in stages.split("--image3=kind=").skip(1) {
        let (kind, rest) = image.split_once(",sm=")?;
        let arch = Arch::parse(rest.split(',').next()?)?;
        archs.push(if kind == "ptx" { arch.ptx() } else { arch });
    }
    if archs.is_empty() { None } else { Some(archs) }
}

/// The rule in `nvcc --help`: every chip, or the oldest and each `X.0`; and PTX for the newest `X.0`.
fn all_as_documented(word: &str, numbers: &[u32]) -> Vec<Arch> {
    let mut archs = Vec::new();
    for &number in numbers {
        if word == "all" || number.is_multiple_of(10) || archs.is_empty() {
            archs.push(Arch::plain(number));
        }
    }
    let newest_major = numbers.iter().rfind(|number| number.is_multiple_of(10));
    archs.extend(newest_major.map(|&number| Arch::plain(number).ptx()));
    archs
}

/// The problem, and what to do about it.
fn no_arch(build: &CudaExt) -> (&'static str, String) {
    let problem = if build.request.may_detect_gpus() {
        "no architecture is set and no GPU was found"
    } else {
        "no architecture is set"
    };
    let variable = build.variable("CUDA_ARCH_LIST");
    (problem, format!("set {variable}, as in {variable}=8.6"))
}

pub(super) fn portable_warning(build: &CudaExt, arch: Arch) -> String {
    let (problem, advice) = no_arch(build);
    let name = &build.request.name;
    format!("{problem}, so `{name}` is portable PTX ({arch}), compiled when it is loaded: {advice}")
}
