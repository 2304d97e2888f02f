//! From architectures as people type them to those that are built.

use crate::builder::ArchRequest;
use crate::embedded::cuda::{Arch, Suffix};
use crate::engine::process;
use crate::host::{Host, text};
use crate::{Error, Result};

pub(super) const ECOSYSTEM_VARIABLES: [&str; 3] = ["CUDA_COMPUTE_CAP", "TORCH_CUDA_ARCH_LIST", "CUDAARCHS"];

/// PyTorch's names: the chips, and whether the last one also gets PTX.
const GENERATIONS: [(&str, &[u32], bool); 11] = [
    ("Maxwell", &[50, 52], true),
    ("Pascal", &[60, 61], true),
    ("Volta", &[70], true),
    ("Turing", &[75], true),
    ("Ampere", &[80, 86], true),
    ("Ampere+Tegra", &[87], false),
    ("Ada", &[89], true),
    ("Hopper", &[90], true),
    ("Blackwell", &[100, 103, 120, 121], true),
    ("Blackwell+Tegra", &[101, 110], false),
    ("Rubin", &[107], true),
];

/// What there is to choose from.
#[derive(Debug)]
pub(super) enum Offer {
    /// `numbers` are sorted.
    Toolkit {
        name: String,
        version: (u32, u32),
        numbers: Vec<u32>,
    },
    Prebuilt(Vec<Arch>),
}

impl Offer {
    fn has(&self, number: u32) -> bool {
        match self {
            Self::Toolkit { numbers, .. } => numbers.contains(&number),
            Self::Prebuilt(archs) => archs.iter().any(|arch| arch.number == number),
        }
    }

    /// `origin` is the setter or variable that asked for it.
    pub fn check(&self, arch: Arch, origin: &str) -> Result<()> {
        let Self::Toolkit { name, version, numbers } = self else { return Ok(()) };
        let advice = match arch.suffix {
            _ if !self.has(arch.number) => {
                let list: Vec<_> = numbers.iter().map(u32::to_string).collect();
                format!("choose from {}, or use another toolkit", list.join(", "))
            }
            Suffix::Specific if arch.number < 90 => "the suffix `a` exists from 9.0 on: leave it out".into(),
            Suffix::Family if arch.number < 100 => "the suffix `f` exists from 10.0 on: leave it out".into(),
            Suffix::Family if *version < (12, 9) => "the suffix `f` needs CUDA 12.9 or later".into(),
            _ => return Ok(()),
        };
        Err(Error::input(format!("{origin} asks for {arch}, which {name} cannot build")).help(advice))
    }
}

/// The architectures of a request, or of this machine's GPUs. Empty when there are neither.
pub(super) fn resolve(host: &Host, request: &ArchRequest, offer: &Offer) -> Result<Vec<Arch>> {
    if request.texts.is_empty() {
        return Ok(match offer {
            Offer::Prebuilt(archs) => archs.clone(),
            Offer::Toolkit { .. } if request.may_probe => for_local_gpus(host, offer),
            Offer::Toolkit { .. } => Vec::new(),
        });
    }
    let lists = request.texts.iter().map(|item| expand(host, item, &request.origin, offer));
    Ok(lists.collect::<Result<Vec<_>>>()?.concat())
}

/// The architectures that one item of a list stands for.
pub(super) fn expand(host: &Host, item: &str, origin: &str, offer: &Offer) -> Result<Vec<Arch>> {
    // Quotes survive in `set NAME="8.0"` on Windows and in env files.
    let word = item.trim_matches(['"', '\'']).to_ascii_lowercase();
    let (word, adds_ptx) = word.strip_suffix("+ptx").map_or((&*word, false), |bare| (bare, true));
    let plain = |numbers: &[u32], with_ptx: bool| {
        let ptx = numbers.last().filter(|_| with_ptx || adds_ptx).map(|&number| Arch::plain(number).ptx());
        numbers.iter().map(|&number| Arch::plain(number)).chain(ptx).collect::<Vec<_>>()
    };
    let generation = GENERATIONS.iter().find(|(name, ..)| name.eq_ignore_ascii_case(word));
    let archs = match (word, offer, generation) {
        ("all" | "all-major" | "native", Offer::Prebuilt(archs), _) => archs.clone(),
        ("all", Offer::Toolkit { numbers, .. }, _) => plain(numbers, true),
        ("all-major", Offer::Toolkit { numbers, .. }, _) => {
            let is_major = |number: &u32| number.is_multiple_of(10) || Some(number) == numbers.first();
            plain(&numbers.iter().copied().filter(is_major).collect::<Vec<_>>(), true)
        }
        ("native", ..) => Some(for_local_gpus(host, offer)).filter(|archs| !archs.is_empty()).ok_or_else(|| {
            Error::input(format!("{origin} asks for `native`, but nvidia-smi shows no GPU to build for"))
                .help("name an architecture, such as `8.0`")
        })?,
        (_, _, Some((_, chips, with_ptx))) => {
            let known: Vec<_> = chips.iter().copied().filter(|&number| offer.has(number)).collect();
            plain(if known.is_empty() { chips } else { &known }, *with_ptx)
        }
        _ => {
            let arch = match word.strip_suffix("-virtual") {
                Some(bare) => Arch::parse(bare).map(Arch::ptx),
                None => Arch::parse(word.strip_suffix("-real").unwrap_or(word)),
            };
            let arch = arch.ok_or_else(|| unknown(item, origin))?;
            std::iter::once(arch).chain(adds_ptx.then_some(arch.ptx())).collect()
        }
    };
    archs.iter().try_for_each(|&arch| offer.check(arch, origin))?;
    Ok(archs)
}

pub(super) fn unknown(item: &str, origin: &str) -> Error {
    let name = text::nearest(item, GENERATIONS.map(|(name, ..)| name)).first().copied().unwrap_or_default();
    Error::input(format!("{origin} holds `{item}`, which is not a CUDA architecture"))
        .help(format!("write it as in `80`, `8.6+PTX`, `sm_90a`, `120f`, `compute_80` or `{name}`"))
}

/// Machine code for each GPU that the toolkit knows, and plain PTX for the newest and for those that it does not.
fn for_local_gpus(host: &Host, offer: &Offer) -> Vec<Arch> {
    let Offer::Toolkit { name, numbers, .. } = offer else { return Vec::new() };
    let listing = host.program_on_path("nvidia-smi").and_then(|program| {
        process::output_of(host.command(program).args(["--query-gpu=compute_cap", "--format=csv,noheader"])).ok()
    });
    let listing = listing.unwrap_or_default();
    let mut gpus: Vec<_> = listing.lines().filter_map(|line| Arch::parse(line.trim())).collect();
    gpus.sort();
    let mut archs = Vec::new();
    for gpu in &gpus {
        let Some(&nearest) = numbers.iter().rfind(|&&number| number <= gpu.number) else {
            host.warn(format!("{name} cannot build for this machine's {gpu}: use an older toolkit"));
            continue;
        };
        archs.extend((nearest == gpu.number).then_some(*gpu));
        archs.extend((nearest != gpu.number || Some(gpu) == gpus.last()).then_some(Arch::plain(nearest).ptx()));
    }
    archs
}
