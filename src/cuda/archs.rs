//! From architectures as people type them to those that are built.

use std::fmt::Debug;

use super::builder::CudaExt;
use crate::embedded::cuda::{Arch, Suffix, is_same_chip};
use crate::env::BuildEnv;
use crate::pipeline::Context;
use crate::util::text;
use crate::{Error, Result};

pub(super) const ECOSYSTEM_VARIABLES: [&str; 3] =
    ["CUDA_COMPUTE_CAP", "TORCH_CUDA_ARCH_LIST", "CUDAARCHS"];

/// The names that PyTorch takes in `TORCH_CUDA_ARCH_LIST`, each with the list that it stands for.
const GENERATIONS: [(&str, &str); 15] = [
    ("Kepler", "3.5+PTX"),
    ("Kepler+Tesla", "3.7"),
    ("Maxwell", "5.0 5.2+PTX"),
    ("Maxwell+Tegra", "5.3"),
    ("Pascal", "6.0 6.1+PTX"),
    ("Volta", "7.0+PTX"),
    ("Volta+Tegra", "7.2"),
    ("Turing", "7.5+PTX"),
    ("Ampere", "8.0 8.6+PTX"),
    ("Ampere+Tegra", "8.7"),
    ("Ada", "8.9+PTX"),
    ("Hopper", "9.0+PTX"),
    ("Blackwell", "10.0 10.3 12.0 12.1+PTX"),
    ("Blackwell+Tegra", "11.0"),
    ("Rubin", "10.7+PTX"),
];

impl Arch {
    pub const fn plain(number: u32) -> Self {
        Self {
            number,
            suffix: Suffix::Plain,
            is_ptx: false,
        }
    }

    pub const fn ptx(self) -> Self {
        Self {
            is_ptx: true,
            ..self
        }
    }

    pub const fn machine_code(self) -> Self {
        Self {
            is_ptx: false,
            ..self
        }
    }
}

/// The architectures that there are to choose from: a toolkit's, or a prebuilt folder's.
pub(super) trait Available: Debug {
    /// The chips, such as 80.
    fn numbers(&self) -> Vec<u32>;

    /// Fails if this cannot be built. `origin` is the setter or variable that asked for it.
    fn check(&self, arch: Arch, origin: &str) -> Result<()>;

    /// What to take when nothing names an architecture. It may be none.
    fn unnamed(&self, build: &CudaExt, cx: &Context<'_>) -> Vec<Arch>;

    /// What to take when [`Self::unnamed`] gives none, and no flag names one either.
    fn last_resort(&self, build: &CudaExt, cx: &Context<'_>) -> Result<Option<Arch>>;

    /// What `all`, `all-major` or `native` stands for, where `+PTX` may follow it.
    fn for_keyword(
        &self,
        cx: &Context<'_>,
        keyword: &str,
        adds_ptx: bool,
        origin: &str,
    ) -> Result<Vec<Arch>>;

    /// The flags that choose architectures in `NVCC_PREPEND_FLAGS`, and those in `NVCC_APPEND_FLAGS`.
    fn flags_in_variables(&self, env: &BuildEnv) -> [(&'static str, Vec<String>); 2];

    /// The number under which this chip is available.
    fn find(&self, chip: u32) -> Option<u32> {
        let numbers = self.numbers();
        if numbers.contains(&chip) {
            return Some(chip);
        }
        numbers
            .into_iter()
            .find(|&number| is_same_chip(number, chip))
    }

    /// `arch` as it is numbered here: `sm_101a` is `sm_110a` to CUDA 13, and the other way round to CUDA 12.
    fn renumber(&self, arch: Arch) -> Arch {
        Arch {
            number: self.find(arch.number).unwrap_or(arch.number),
            ..arch
        }
    }
}

/// The architectures of a prebuilt folder. What a keyword or a default meant was settled where it was made.
#[derive(Debug, Default)]
pub(super) struct FolderArchs(Vec<Arch>);

impl FolderArchs {
    pub fn new(names: &[String]) -> Self {
        Self(names.iter().filter_map(|name| Arch::parse(name)).collect())
    }
}

impl Available for FolderArchs {
    fn numbers(&self) -> Vec<u32> {
        self.0.iter().map(|arch| arch.number).collect()
    }

    /// One that the folder lacks is a mismatch, which the pipeline reports.
    fn check(&self, _: Arch, _: &str) -> Result<()> {
        Ok(())
    }

    fn unnamed(&self, _: &CudaExt, _: &Context<'_>) -> Vec<Arch> {
        self.0.clone()
    }

    fn last_resort(&self, _: &CudaExt, _: &Context<'_>) -> Result<Option<Arch>> {
        Ok(None)
    }

    fn for_keyword(&self, _: &Context<'_>, _: &str, _: bool, _: &str) -> Result<Vec<Arch>> {
        Ok(self.0.clone())
    }

    /// They were set for some compile, and are no reason to refuse a prebuilt folder.
    fn flags_in_variables(&self, _: &BuildEnv) -> [(&'static str, Vec<String>); 2] {
        Default::default()
    }
}

/// The architectures of a request, or of this machine's GPUs. Empty when there are neither.
pub(super) fn resolve(
    build: &CudaExt,
    cx: &Context<'_>,
    available: &dyn Available,
) -> Result<Vec<Arch>> {
    let request = &cx.archs;
    if request.texts.is_empty() {
        return Ok(available.unnamed(build, cx));
    }
    let mut archs = Vec::new();
    for item in &request.texts {
        let named = expand(cx, item, &request.origin, available)?;
        // To CMake, a number without `-real` means machine code and PTX.
        if request.origin == "CUDAARCHS" && Arch::parse(item).is_some() {
            archs.extend(named.iter().map(|arch| arch.ptx()));
        }
        archs.extend(named);
    }
    Ok(archs)
}

/// The architectures that one item of a list stands for.
pub(super) fn expand(
    cx: &Context<'_>,
    item: &str,
    origin: &str,
    available: &dyn Available,
) -> Result<Vec<Arch>> {
    // Quotes survive in `set NAME="8.0"` on Windows and in env files.
    let lowercase = item.trim_matches(['"', '\'']).to_ascii_lowercase();
    let word = lowercase.strip_suffix("+ptx").unwrap_or(&lowercase);
    let adds_ptx = word != lowercase;
    let archs = if matches!(word, "all" | "all-major" | "native") {
        available.for_keyword(cx, word, adds_ptx, origin)?
    } else if let Some(archs) = generation(word, available) {
        with_newest_ptx(archs, adds_ptx)
    } else {
        let arch = parse_item(word).ok_or_else(|| unknown(item, origin))?;
        with_newest_ptx(vec![available.renumber(arch)], adds_ptx)
    };
    for &arch in &archs {
        available.check(arch, origin)?;
    }
    Ok(archs)
}

/// What `+PTX` does to a list, if it follows one.
pub(super) fn with_newest_ptx(mut archs: Vec<Arch>, adds_ptx: bool) -> Vec<Arch> {
    if adds_ptx && let Some(newest) = archs.iter().max() {
        archs.push(newest.ptx());
    }
    archs
}

/// One architecture, also with CMake's endings `-real` and `-virtual`.
fn parse_item(word: &str) -> Option<Arch> {
    match word.strip_suffix("-virtual") {
        Some(bare) => Arch::parse(bare).map(Arch::ptx),
        None => Arch::parse(word.strip_suffix("-real").unwrap_or(word)),
    }
}

/// Those chips of a generation that are available. If none is, all of them, so that the error can name one.
fn generation(name: &str, available: &dyn Available) -> Option<Vec<Arch>> {
    let (_, list) = GENERATIONS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    let chips: Vec<Arch> = list
        .trim_end_matches("+PTX")
        .split(' ')
        .filter_map(Arch::parse)
        .collect();
    let found: Vec<Arch> = chips
        .iter()
        .filter_map(|chip| available.find(chip.number))
        .map(Arch::plain)
        .collect();
    let mut archs = if found.is_empty() { chips } else { found };
    if list.ends_with("+PTX")
        && let Some(newest) = archs.last()
    {
        archs.push(newest.ptx());
    }
    Some(archs)
}

pub(super) fn unknown(item: &str, origin: &str) -> Error {
    let nearest = text::nearest(item, GENERATIONS.map(|(name, _)| name));
    let name = nearest.first().copied().unwrap_or_default();
    Error::input(format!(
        "{origin} holds `{item}`, which is not a CUDA architecture"
    ))
    .help(format!(
        "write it as in `80`, `8.6+PTX`, `sm_90a`, `120f`, `compute_80` or `{name}`"
    ))
}
