//! Each source's language, flags and architectures.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::arch_flags::ArchFlags;
pub(super) use super::arch_flags::Target;
use super::archs::Offer;
use super::{CudaExt, CudaOutput, archs, variables};
use crate::embedded::cuda::{Arch, Suffix, is_same_chip};
use crate::pipeline::Context;
use crate::pipeline::{Backend, Skip};
use crate::toolchain::flags;
use crate::toolchain::flags::Kind;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Cuda,
    C,
    Cxx,
}

const EXTENSIONS: [(&str, Language); 6] = [
    ("cu", Language::Cuda),
    ("c", Language::C),
    ("cc", Language::Cxx),
    ("cpp", Language::Cxx),
    ("cxx", Language::Cxx),
    ("c++", Language::Cxx),
];

const FILE_FLAG: &str = "file_flag()";

impl Language {
    pub fn of(cx: &Context<'_>, source: &Path) -> Result<Self> {
        let extension = source.extension().unwrap_or_default();
        if extension == "C" {
            return Ok(Self::Cxx);
        }
        let known = EXTENSIONS
            .iter()
            .find(|(end, _)| extension.eq_ignore_ascii_case(end));
        known.map(|(_, language)| *language).ok_or_else(|| {
            Error::input(format!(
                "{} is not in a language that CudaExt compiles",
                cx.env.show(source)
            ))
            .help("name it *.cu, or in a library *.c or *.cpp; headers are found through `include`")
        })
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
        arch_number >= self.min_arch || is_same_chip(arch_number, self.min_arch)
    }
}

#[derive(Debug)]
pub(super) struct Selection {
    pub sources: Vec<Source>,
    /// The flags for nvcc that all files have.
    pub shared_flags: Vec<String>,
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

pub(super) fn choose(build: &CudaExt, cx: &Context<'_>, offer: &Offer) -> Result<Selection> {
    let variable = build.variable("EXTRA_CUDAFLAGS");
    let is_packed = !needs_machine_code(build) && build.output != CudaOutput::Ptx;
    let appended = in_nvccs_variable(cx, offer, variables::APPEND_FLAGS);
    let take_targets = |words: &[String], origin: &str| -> Result<(Vec<String>, Vec<Target>)> {
        let (mut arch_flags, rest) = ArchFlags::take(words, origin);
        arch_flags.yield_to(&appended);
        let targets = arch_flags.targets(cx, offer, is_packed)?;
        Ok((checked_flags(build, &rest, origin)?, targets))
    };
    // First, so that a mistake in it is not blamed on a flag that it replaces.
    let mut nvccs_own = appended.targets(cx, offer, is_packed)?;
    let mut prepended = in_nvccs_variable(cx, offer, variables::PREPEND_FLAGS);
    prepended.yield_to(&appended);
    nvccs_own.extend(prepended.targets(cx, offer, is_packed)?);
    let (flags, own) = take_targets(&build.request.flags, "flag()")?;
    let (extra_flags, mut extra) = take_targets(&cx.env.var_words(&variable)?, &variable)?;
    extra.extend(&nvccs_own);
    cx.warn_of_idle_globs("file_flag", &build.request.name, &build.file_flags)?;
    cx.warn_of_idle_globs("file_min_arch", &build.request.name, &build.file_min_archs)?;

    let mut sources = Vec::new();
    for path in &cx.sources {
        let (language, file_flags) = (
            Language::of(cx, path)?,
            cx.values_for(&build.file_flags, path)?,
        );
        let (flags, targets) = match language {
            Language::Cuda => take_targets(&file_flags, FILE_FLAG)
                .map(|(rest, targets)| ([&flags[..], &rest, &extra_flags].concat(), targets))?,
            Language::C | Language::Cxx => (file_flags, Vec::new()),
        };
        let has_fixed_archs =
            !(build.request.archs.is_empty() && own.is_empty() && targets.is_empty());
        sources.push(Source {
            min_arch: 0,
            has_fixed_archs,
            path: path.clone(),
            language,
            flags,
            targets,
        });
    }

    let mut global = own;
    // Plain nvcc would then build nothing else, whatever GPUs there are.
    let only_nvcc_is_told = !nvccs_own.is_empty() && cx.archs.texts.is_empty();
    let needs_list = global.is_empty()
        && !only_nvcc_is_told
        && (sources.is_empty() || sources.iter().any(|file| file.targets.is_empty()));
    if needs_list {
        global.extend(archs::resolve(cx, offer)?.into_iter().map(Target::direct));
    }
    global.extend(&extra);
    let is_portable = needs_list && global.is_empty();
    if is_portable {
        global.extend(portable(build, cx, offer)?);
    }
    let origin = match cx.archs.origin.as_str() {
        _ if !needs_list => "the flags",
        "" if is_portable => "the default",
        "" => "this machine's GPUs",
        named => named,
    }
    .to_owned();
    let mut all: BTreeSet<_> = fit(build, global.clone())?
        .iter()
        .map(|target| target.arch)
        .collect();
    for source in sources
        .iter_mut()
        .filter(|source| source.language == Language::Cuda)
    {
        let minimums = cx
            .values_for(&build.file_min_archs, &source.path)?
            .into_iter()
            .map(|text| {
                Arch::parse(text.trim())
                    .map(|arch| arch.number)
                    .ok_or_else(|| archs::unknown(&text, "file_min_arch()"))
            });
        let minimum = minimums
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .max()
            .unwrap_or(0);
        source.min_arch = minimum;
        let is_new_enough = |target: &Target| source.allows(target.arch.number);
        let mut targets = match &source.targets[..] {
            // Portable means as old as can be, and for this file that is its minimum.
            [] if is_portable && !global.iter().any(is_new_enough) => {
                let arch = offer.renumber(Arch::plain(minimum).ptx());
                offer
                    .check(arch, "file_min_arch()")
                    .is_ok()
                    .then_some(Target::direct(arch))
                    .into_iter()
                    .collect()
            }
            [] => global.clone(),
            own => [own, &extra].concat(),
        };
        targets.retain(is_new_enough);
        source.targets = fit(build, targets)?;
        all.extend(source.targets.iter().map(|target| target.arch));
    }
    Ok(Selection {
        sources,
        shared_flags: [flags, extra_flags].concat(),
        archs: all.into_iter().collect(),
        origin,
    })
}

fn needs_machine_code(build: &CudaExt) -> bool {
    build.output == CudaOutput::Cubin || build.device_link
}

/// The problem, and what to do about it.
fn no_arch(build: &CudaExt, cx: &Context<'_>) -> (&'static str, String) {
    let problem = if cx.archs.may_detect {
        "no architecture is set and no GPU was found"
    } else {
        "no architecture is set"
    };
    let variable = build.variable("CUDA_ARCH_LIST");
    (problem, format!("set {variable}, as in {variable}=8.6"))
}

pub(super) fn portable_warning(build: &CudaExt, cx: &Context<'_>, arch: Arch) -> String {
    let (problem, advice) = no_arch(build, cx);
    let name = &build.request.name;
    format!("{problem}, so `{name}` is portable PTX ({arch}), compiled when it is loaded: {advice}")
}

fn portable(build: &CudaExt, cx: &Context<'_>, offer: &Offer) -> Result<Option<Target>> {
    let Offer::Toolkit { numbers, .. } = offer else {
        return Ok(None);
    };
    if build.request.require_arch && Skip::read(cx.env)?.is_none() {
        return Err(Backend::arch_variables(build).none_named(&build.request, "86"));
    }
    if needs_machine_code(build) {
        let (problem, advice) = no_arch(build, cx);
        let name = &build.request.name;
        return Err(
            Error::input(format!("`{name}` is machine code only, but {problem}")).help(advice),
        );
    }
    let oldest = numbers.first().map(|&number| Arch::plain(number).ptx());
    if let Some(arch) = oldest {
        cx.env.warn(portable_warning(build, cx, arch));
    }
    Ok(oldest.map(Target::direct))
}

/// Turns targets into the kind of code that the output holds.
fn fit(build: &CudaExt, mut targets: Vec<Target>) -> Result<Vec<Target>> {
    for target in &mut targets {
        if build.output == CudaOutput::Ptx {
            target.arch = target.via;
        } else if needs_machine_code(build) {
            target.arch = target.arch.machine_code();
        }
        // Code that is not made from a family's PTX has that mark only in a fatbin's table.
        let is_unmarked =
            target.arch.suffix == Suffix::Family && target.via.suffix == Suffix::Plain;
        if is_unmarked && build.output == CudaOutput::Cubin {
            target.arch.suffix = Suffix::Plain;
        }
    }
    targets.sort();
    targets.dedup_by_key(|target| target.arch);
    let shares_a_file = !matches!(build.output, CudaOutput::Cubin | CudaOutput::Ptx);
    let archs = || {
        targets
            .iter()
            .map(|target| target.arch)
            .filter(|arch| shares_a_file && !arch.is_ptx)
    };
    match archs().find(|arch| {
        arch.suffix == Suffix::Family && archs().any(|other| other == Arch::plain(arch.number))
    }) {
        Some(family) => Err(Error::input(format!(
            "sm_{} and {family} cannot be in one fatbin",
            family.number
        ))
        .help(format!("keep {family}, which runs on the same chips"))),
        None => Ok(targets),
    }
}

/// The flags that choose architectures in a variable that nvcc adds to its command by itself.
fn in_nvccs_variable(cx: &Context<'_>, offer: &Offer, name: &str) -> ArchFlags {
    // It was set for some compile, and is no reason to refuse a prebuilt folder.
    if matches!(offer, Offer::Prebuilt(_)) {
        return ArchFlags::default();
    }
    let (mut arch_flags, _) = ArchFlags::take(&variables::arch_flags(cx.env, name), name);
    arch_flags.keep_last_arch();
    arch_flags
}

/// Drops the flags that a setter or the toolkit acts on, and refuses those that cannot work.
fn checked_flags(build: &CudaExt, words: &[String], origin: &str) -> Result<Vec<String>> {
    let mut rest = Vec::new();
    for flag in flags::parse(words) {
        let option = flag.name;
        match option {
            "-rdc" | "--relocatable-device-code" | "-dc" | "--device-c" => {
                let is_on = matches!(option, "-dc" | "--device-c") || flag.value == "true";
                if is_on && !build.device_link {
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
            // The toolkit has taken it.
            _ if flag.kind == Kind::HostCompiler => {}
            _ => rest.extend_from_slice(flag.words),
        }
    }
    Ok(rest)
}
