//! From architectures as people type them to those that are built.

use super::dry_run::DryRun;
use crate::embedded::cuda::{Arch, Suffix, is_same_chip};
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::pipeline::Context;
use crate::util::{process, text};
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

/// What there is to choose from.
#[derive(Debug)]
pub(super) enum Offer {
    /// `numbers` are sorted.
    Toolkit {
        name: String,
        version: (u32, u32),
        numbers: Vec<u32>,
        dry_run: DryRun,
    },
    Prebuilt(Vec<Arch>),
}

impl Offer {
    /// The number under which this chip is on offer.
    fn find(&self, chip: u32) -> Option<u32> {
        let offered: Vec<u32> = match self {
            Self::Toolkit { numbers, .. } => numbers.clone(),
            Self::Prebuilt(archs) => archs.iter().map(|arch| arch.number).collect(),
        };
        if offered.contains(&chip) {
            return Some(chip);
        }
        offered
            .into_iter()
            .find(|&number| is_same_chip(number, chip))
    }

    /// `arch` as this offer numbers it: `sm_101a` is `sm_110a` to CUDA 13, and the other way round to CUDA 12.
    pub fn renumber(&self, arch: Arch) -> Arch {
        Arch {
            number: self.find(arch.number).unwrap_or(arch.number),
            ..arch
        }
    }

    /// `origin` is the setter or variable that asked for it.
    pub fn check(&self, arch: Arch, origin: &str) -> Result<()> {
        let Self::Toolkit {
            name,
            version,
            numbers,
            ..
        } = self
        else {
            return Ok(());
        };
        let advice = match arch.suffix {
            _ if !numbers.contains(&arch.number) => {
                let list: Vec<_> = numbers.iter().map(u32::to_string).collect();
                format!("choose from {}, or use another toolkit", list.join(", "))
            }
            Suffix::Specific if arch.number < 90 => {
                "the suffix `a` exists from 9.0 on: leave it out".into()
            }
            Suffix::Family if arch.number < 100 => {
                "the suffix `f` exists from 10.0 on: leave it out".into()
            }
            Suffix::Family if *version < (12, 9) => {
                "the suffix `f` needs CUDA 12.9 or later".into()
            }
            _ => return Ok(()),
        };
        Err(Error::input(format!(
            "{origin} asks for {arch}, which {name} cannot build"
        ))
        .help(advice))
    }
}

/// The architectures of a request, or of this machine's GPUs. Empty when there are neither.
pub(super) fn resolve(cx: &Context<'_>, offer: &Offer) -> Result<Vec<Arch>> {
    let request = &cx.archs;
    if request.texts.is_empty() {
        return Ok(match offer {
            Offer::Prebuilt(archs) => archs.clone(),
            Offer::Toolkit { .. } if request.may_detect => for_local_gpus(cx.env, offer),
            Offer::Toolkit { .. } => Vec::new(),
        });
    }
    let mut archs = Vec::new();
    for item in &request.texts {
        let named = expand(cx, item, &request.origin, offer)?;
        // To CMake, a number without `-real` means machine code and PTX.
        let has_ptx = request.origin == "CUDAARCHS" && Arch::parse(item).is_some();
        archs.extend(named.iter().filter(|_| has_ptx).map(|arch| arch.ptx()));
        archs.extend(named);
    }
    Ok(archs)
}

/// The architectures that one item of a list stands for.
pub(super) fn expand(
    cx: &Context<'_>,
    item: &str,
    origin: &str,
    offer: &Offer,
) -> Result<Vec<Arch>> {
    // Quotes survive in `set NAME="8.0"` on Windows and in env files.
    let lowercase = item.trim_matches(['"', '\'']).to_ascii_lowercase();
    let word = lowercase.strip_suffix("+ptx").unwrap_or(&lowercase);
    let mut archs = match (word, offer) {
        // What these words meant was settled where the directory was made.
        ("all" | "all-major" | "native", Offer::Prebuilt(archs)) => return Ok(archs.clone()),
        (
            "all" | "all-major",
            Offer::Toolkit {
                numbers, dry_run, ..
            },
        ) => {
            // `all` came with nvcc 11.5, and no nvcc answers without a host compiler.
            ask_nvcc(cx.session, dry_run, word).unwrap_or_else(|| all_as_documented(word, numbers))
        }
        ("native", _) => {
            let archs = for_local_gpus(cx.env, offer);
            if archs.is_empty() {
                let problem =
                    format!("{origin} asks for `native`, but nvidia-smi shows no GPU to build for");
                return Err(Error::input(problem).help("name an architecture, such as `8.0`"));
            }
            archs
        }
        _ => match generation(word, offer) {
            Some(archs) => archs,
            None => vec![offer.renumber(parse_item(word).ok_or_else(|| unknown(item, origin))?)],
        },
    };
    if lowercase.ends_with("+ptx") {
        archs.extend(archs.iter().max().map(|newest| newest.ptx()));
    }
    for &arch in &archs {
        offer.check(arch, origin)?;
    }
    Ok(archs)
}

/// One architecture, also with CMake's endings `-real` and `-virtual`.
fn parse_item(word: &str) -> Option<Arch> {
    match word.strip_suffix("-virtual") {
        Some(bare) => Arch::parse(bare).map(Arch::ptx),
        None => Arch::parse(word.strip_suffix("-real").unwrap_or(word)),
    }
}

/// Those chips of a generation that are on offer. If none is, all of them, so that the error can name one.
fn generation(name: &str, offer: &Offer) -> Option<Vec<Arch>> {
    let (_, list) = GENERATIONS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))?;
    let chips: Vec<Arch> = list
        .trim_end_matches("+PTX")
        .split(' ')
        .filter_map(Arch::parse)
        .collect();
    let offered: Vec<Arch> = chips
        .iter()
        .filter_map(|chip| offer.find(chip.number))
        .map(Arch::plain)
        .collect();
    let mut archs = if offered.is_empty() { chips } else { offered };
    if list.ends_with("+PTX") {
        archs.extend(archs.last().map(|newest| newest.ptx()));
    }
    Some(archs)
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

pub(super) fn unknown(item: &str, origin: &str) -> Error {
    let name = text::nearest(item, GENERATIONS.map(|(name, _)| name))
        .first()
        .copied()
        .unwrap_or_default();
    Error::input(format!(
        "{origin} holds `{item}`, which is not a CUDA architecture"
    ))
    .help(format!(
        "write it as in `80`, `8.6+PTX`, `sm_90a`, `120f`, `compute_80` or `{name}`"
    ))
}

/// Machine code for each GPU that the toolkit knows, and plain PTX for the newest and for those that it does not.
fn for_local_gpus(env: &BuildEnv, offer: &Offer) -> Vec<Arch> {
    let Offer::Toolkit { name, numbers, .. } = offer else {
        return Vec::new();
    };
    let listing = env.tool_on_path("nvidia-smi").and_then(|program| {
        process::output_of(
            env.command(program)
                .args(["--query-gpu=compute_cap", "--format=csv,noheader"]),
        )
        .ok()
    });
    let listing = listing.unwrap_or_default();
    let mut gpus: Vec<_> = listing
        .lines()
        .filter_map(|line| Some(offer.renumber(Arch::parse(line.trim())?)))
        .collect();
    gpus.sort();
    let mut archs = Vec::new();
    for gpu in &gpus {
        let Some(&nearest) = numbers.iter().rfind(|&&number| number <= gpu.number) else {
            env.warn(format!(
                "{name} cannot build for this machine's {gpu}: use an older toolkit"
            ));
            continue;
        };
        archs.extend((nearest == gpu.number).then_some(*gpu));
        archs.extend(
            (nearest != gpu.number || Some(gpu) == gpus.last())
                .then_some(Arch::plain(nearest).ptx()),
        );
    }
    archs
}
