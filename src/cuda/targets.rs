//! Each source's language, flags and architectures.

use std::path::PathBuf;

use super::arch_choice::{self, ArchChoice, FILE_FLAG};
pub(super) use super::arch_flags::Target;
use super::arch_flags::{ArchFlags, LTO_FLAGS};
use super::archs::Available;
use super::builder::CudaExt;
pub(super) use super::language::Language;
use super::lto;
use crate::embedded::cuda::Arch;
use crate::pipeline::Context;
use crate::toolchain::flags::{self, Kind};
use crate::{Error, Result};

impl Target {
    pub fn flag(&self) -> String {
        format!("-gencode=arch={},code={}", self.via, self.arch)
    }

    /// For the code that link-time optimization starts from.
    pub fn lto_flag(&self) -> String {
        self.flag().replace("code=sm_", "code=lto_")
    }
}

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub path: PathBuf,
    pub language: Language,
    /// The user's flags, without those that choose architectures.
    pub flags: Vec<String>,
    /// Sorted. Empty for host code, and for a file that needs a newer architecture.
    pub targets: Vec<Target>,
    /// From `file_min_arch`, or else 0.
    pub min_arch: u32,
    /// Whether the build script names its architectures, so that no user can choose others.
    pub has_fixed_archs: bool,
}

impl Source {
    pub fn allows(&self, arch_number: u32) -> bool {
        arch_choice::reaches(arch_number, self.min_arch)
    }
}

#[derive(Debug)]
pub(super) struct Selection {
    pub sources: Vec<Source>,
    /// The flags for nvcc that all files have.
    pub shared_flags: Vec<String>,
    /// Whether device code is optimized when it is linked.
    pub has_lto: bool,
    /// Every architecture, sorted.
    pub archs: Vec<Arch>,
    /// Where they came from, in words.
    pub origin: String,
}

impl Selection {
    pub fn arch_names(&self) -> Vec<String> {
        self.archs.iter().map(Arch::to_string).collect()
    }
}

pub(super) fn choose(
    build: &CudaExt,
    cx: &Context<'_>,
    available: &dyn Available,
) -> Result<Selection> {
    let variable = build.variable("EXTRA_CUDAFLAGS");
    let flags = other_flags(build, &build.request.flags, "flag()")?;
    let extra_flags = other_flags(build, &cx.env.var_words(&variable)?, &variable)?;
    let choice = ArchChoice::new(build, cx, available)?;
    let builder_names_archs = !build.request.archs.is_empty() || names_archs(&build.request.flags);

    let mut sources = Vec::new();
    for (path, targets) in cx.sources.iter().zip(&choice.by_source) {
        let file_flags = cx.values_for(&build.gpu.file_flags, path)?;
        let mut source = Source {
            path: path.clone(),
            language: Language::of(cx, path)?,
            flags: file_flags.clone(),
            targets: targets.clone(),
            min_arch: 0,
            has_fixed_archs: builder_names_archs,
        };
        if source.language == Language::Cuda {
            let own_flags = other_flags(build, &file_flags, FILE_FLAG)?;
            source.flags = [&flags[..], &own_flags, &extra_flags].concat();
            source.min_arch = arch_choice::min_arch(build, cx, path)?;
            source.has_fixed_archs |= names_archs(&file_flags);
        }
        sources.push(source);
    }
    Ok(Selection {
        sources,
        shared_flags: [flags, extra_flags].concat(),
        has_lto: lto::is_requested(build, cx.env)?,
        archs: choice.archs(),
        origin: choice.origin,
    })
}

fn names_archs(words: &[String]) -> bool {
    let (_, others) = ArchFlags::take(words, "");
    others.len() < words.len()
}

/// Drops the flags that choose architectures or that a setter or the toolkit acts on, and refuses those that cannot work.
fn other_flags(build: &CudaExt, words: &[String], origin: &str) -> Result<Vec<String>> {
    let (_, words) = ArchFlags::take(words, origin);
    let mut rest = Vec::new();
    for flag in flags::parse(&words) {
        let option = flag.name;
        match option {
            "-rdc" | "--relocatable-device-code" | "-dc" | "--device-c" => {
                let is_on = matches!(option, "-dc" | "--device-c") || flag.value == "true";
                if is_on && !build.gpu.device_link {
                    return Err(Error::input(format!(
                        "{origin} holds `{option}`, whose code must be device-linked"
                    ))
                    .help("set `device_link(true)`"));
                }
            }
            _ if flag.kind == Kind::HostCompiler && origin == FILE_FLAG => {
                return Err(Error::input(format!(
                    "{origin} holds `{option}`, but a builder has one host compiler"
                ))
                .help("give it to `flag`"));
            }
            // `Selection::has_lto` stands for it.
            _ if LTO_FLAGS.contains(&option) => {}
            // The toolkit has taken it.
            _ if flag.kind == Kind::HostCompiler => {}
            _ => rest.extend_from_slice(flag.words),
        }
    }
    Ok(rest)
}
