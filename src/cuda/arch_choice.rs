//! Which architectures each source is built for. This needs no toolkit, so it also serves prebuilt folders.

use std::collections::BTreeSet;
use std::path::Path;

use super::arch_flags::{ArchFlags, Target};
use super::archs::{self, Available};
use super::builder::{CudaExt, CudaOutput};
use super::language::Language;
use crate::embedded::cuda::{Arch, Suffix, is_same_chip, rank};
use crate::pipeline::Context;
use crate::{Error, Result};

pub(super) const FILE_FLAG: &str = "file_flag()";

#[derive(Debug)]
pub(super) struct ArchChoice {
    /// Those of a source that has no architecture flags or minimum of its own.
    shared: Vec<Target>,
    /// For each of the builder's sources, sorted. Empty for host code, and for a file that needs a newer architecture.
    pub by_source: Vec<Vec<Target>>,
    /// Where they came from, in words.
    pub origin: String,
}

impl ArchChoice {
    /// Flags come first, then the list that a setter or variable names, then this machine's GPUs, then portable PTX.
    pub fn new(build: &CudaExt, cx: &Context<'_>, available: &dyn Available) -> Result<Self> {
        let flags = FlagTargets::read(build, cx, available)?;
        // Plain nvcc would then build nothing else, whatever GPUs there are.
        let only_nvcc_is_told = flags.nvcc_names_some && cx.archs.texts.is_empty();
        let all_files_have_flags =
            !flags.by_source.is_empty() && flags.by_source.iter().all(|own| !own.is_empty());
        let needs_list = flags.of_builder.is_empty() && !only_nvcc_is_told && !all_files_have_flags;

        let mut shared = flags.of_builder;
        if needs_list {
            shared.extend(
                archs::resolve(build, cx, available)?
                    .into_iter()
                    .map(Target::direct),
            );
        }
        shared.extend(&flags.of_variables);
        let is_portable = needs_list && shared.is_empty();
        if is_portable {
            shared.extend(available.last_resort(build, cx)?.map(Target::direct));
        }
        let origin = match cx.archs.origin.as_str() {
            _ if !needs_list => "the flags",
            "" if is_portable => "the default",
            "" => "this machine's GPUs",
            named => named,
        };
        let mut choice = Self {
            shared: fit_to_output(build, shared.clone())?,
            by_source: Vec::new(),
            origin: origin.to_owned(),
        };

        for (source, own) in cx.sources.iter().zip(flags.by_source) {
            if Language::of(cx, source)? != Language::Cuda {
                choice.by_source.push(Vec::new());
                continue;
            }
            let minimum = min_arch(build, cx, source)?;
            let is_new_enough = |target: &Target| reaches(target.arch.number, minimum);
            let mut targets = if !own.is_empty() {
                [own, flags.of_variables.clone()].concat()
            } else if is_portable && !shared.iter().any(is_new_enough) {
                // Portable means as old as can be, and for this file that is its minimum.
                Vec::from_iter(oldest_ptx(minimum, available))
            } else {
                shared.clone()
            };
            targets.retain(is_new_enough);
            choice.by_source.push(fit_to_output(build, targets)?);
        }
        Ok(choice)
    }

    /// Every architecture, sorted.
    pub fn archs(&self) -> Vec<Arch> {
        let targets = self.by_source.iter().flatten().chain(&self.shared);
        let archs: BTreeSet<_> = targets.map(|target| target.arch).collect();
        archs.into_iter().collect()
    }

    pub fn arch_names(&self) -> Vec<String> {
        self.archs().iter().map(Arch::to_string).collect()
    }
}

/// What flags such as `-gencode` ask for.
struct FlagTargets {
    /// Those of `flag`.
    of_builder: Vec<Target>,
    /// Those of our variable and of nvcc's own, which add to any others.
    of_variables: Vec<Target>,
    nvcc_names_some: bool,
    /// Those of `file_flag`, for each source.
    by_source: Vec<Vec<Target>>,
}

impl FlagTargets {
    fn read(build: &CudaExt, cx: &Context<'_>, available: &dyn Available) -> Result<Self> {
        let is_packed = !build.needs_machine_code() && build.output != CudaOutput::Ptx;
        let [prepended, appended] = available.flags_in_variables(cx.env).map(|(name, words)| {
            let (mut flags, _) = ArchFlags::take(&words, name);
            flags.keep_last_arch();
            flags
        });
        let targets_of = |mut flags: ArchFlags| {
            flags.yield_to(&appended);
            flags.targets(cx, available, is_packed)
        };
        // First, so that a mistake in it is not blamed on a flag that it replaces.
        let mut of_nvcc = appended.targets(cx, available, is_packed)?;
        of_nvcc.extend(targets_of(prepended)?);

        let of_builder = targets_of(ArchFlags::take(&build.request.flags, "flag()").0)?;
        let variable = build.variable("EXTRA_CUDAFLAGS");
        let mut of_variables =
            targets_of(ArchFlags::take(&cx.env.var_words(&variable)?, &variable).0)?;
        of_variables.extend(&of_nvcc);

        cx.warn_of_idle_globs("file_flag", &build.request.name, &build.gpu.file_flags)?;
        cx.warn_of_idle_globs("file_min_arch", &build.request.name, &build.file_min_archs)?;
        let mut by_source = Vec::new();
        for source in &cx.sources {
            let mut targets = Vec::new();
            if Language::of(cx, source)? == Language::Cuda {
                let words = cx.values_for(&build.gpu.file_flags, source)?;
                targets = targets_of(ArchFlags::take(&words, FILE_FLAG).0)?;
            }
            by_source.push(targets);
        }
        Ok(Self {
            of_builder,
            of_variables,
            nvcc_names_some: !of_nvcc.is_empty(),
            by_source,
        })
    }
}

/// The highest `file_min_arch` that names a source, or else 0.
pub(super) fn min_arch(build: &CudaExt, cx: &Context<'_>, source: &Path) -> Result<u32> {
    let mut minimum = 0;
    for text in cx.values_for(&build.file_min_archs, source)? {
        let arch =
            Arch::parse(text.trim()).ok_or_else(|| archs::unknown(&text, "file_min_arch()"))?;
        minimum = minimum.max(arch.number);
    }
    Ok(minimum)
}

/// The best of a prebuilt folder's architectures that can take the place of `wanted`.
pub(super) fn stand_in(
    build: &CudaExt,
    cx: &Context<'_>,
    wanted: &str,
    available: &[String],
) -> Result<Option<String>> {
    let Some(wanted_arch) = Arch::parse(wanted) else {
        return Ok(None);
    };
    // It must have each file that a compile for `wanted` would have.
    let mut needed = 0;
    for source in &cx.sources {
        let minimum = min_arch(build, cx, source)?;
        if reaches(wanted_arch.number, minimum) {
            needed = needed.max(minimum);
        }
    }
    let mut candidates = Vec::new();
    for name in available {
        let (Some(arch), Some(rank)) = (Arch::parse(name), rank(name, wanted)) else {
            continue;
        };
        // PTX is asked for so that later chips run it too.
        let is_as_portable =
            !wanted_arch.is_ptx || (arch.is_ptx && arch.suffix <= wanted_arch.suffix);
        if is_as_portable && reaches(arch.number, needed) {
            candidates.push((rank, name));
        }
    }
    Ok(candidates.into_iter().max().map(|(_, name)| name.clone()))
}

/// Whether a chip is new enough for a `file_min_arch`.
pub(super) fn reaches(arch_number: u32, minimum: u32) -> bool {
    arch_number >= minimum || is_same_chip(arch_number, minimum)
}

/// `None` if the toolkit is too old for it.
fn oldest_ptx(minimum: u32, available: &dyn Available) -> Option<Target> {
    let arch = available.renumber(Arch::plain(minimum).ptx());
    available.check(arch, "file_min_arch()").ok()?;
    Some(Target::direct(arch))
}

/// Turns targets into the kind of code that the output holds.
fn fit_to_output(build: &CudaExt, mut targets: Vec<Target>) -> Result<Vec<Target>> {
    for target in &mut targets {
        if build.output == CudaOutput::Ptx {
            target.arch = target.via;
        } else if build.needs_machine_code() {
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
    if !matches!(build.output, CudaOutput::Cubin | CudaOutput::Ptx) {
        refuse_family_beside_its_chip(&targets)?;
    }
    Ok(targets)
}

fn refuse_family_beside_its_chip(targets: &[Target]) -> Result<()> {
    for Target { arch, .. } in targets {
        let plain = Arch::plain(arch.number);
        let is_family_code = arch.suffix == Suffix::Family && !arch.is_ptx;
        if is_family_code && targets.iter().any(|other| other.arch == plain) {
            let problem = format!("{plain} and {arch} cannot be in one fatbin");
            return Err(
                Error::input(problem).help(format!("keep {arch}, which runs on the same chips"))
            );
        }
    }
    Ok(())
}
