//! Which NVIDIA code a device can load: CUDA's compatibility rules.

use core::fmt;

/// Tegra chips, which share machine code with no other chip.
const TEGRA: [u32; 7] = [32, 53, 62, 72, 87, 101, 110];

/// Jetson Thor is 10.1 to CUDA 12 and 11.0 to CUDA 13, whose ptxas and nvlink take code under either number.
const THOR_IN_CUDA_12: u32 = 101;
const THOR_IN_CUDA_13: u32 = 110;

/// Whether two architecture numbers name one chip.
pub(crate) fn is_same_chip(first: u32, second: u32) -> bool {
    let thor = [THOR_IN_CUDA_12, THOR_IN_CUDA_13];
    first == second || (thor.contains(&first) && thor.contains(&second))
}

/// How widely code for an architecture runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Suffix {
    Plain,
    /// `f`: later chips of one major version.
    Family,
    /// `a`: one chip.
    Specific,
}

/// `sm_90a` for machine code, or `compute_90` for PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Arch {
    /// Ten times the compute capability.
    pub number: u32,
    pub suffix: Suffix,
    pub is_ptx: bool,
}

impl Arch {
    /// Takes `86`, `8.6`, `sm_86`, `sm86` and `compute_86`, in any case and with any suffix.
    pub fn parse(text: &str) -> Option<Self> {
        let after = |prefix: &str| {
            let (start, rest) = text.split_at_checked(prefix.len())?;
            start
                .eq_ignore_ascii_case(prefix)
                .then(|| rest.strip_prefix('_').unwrap_or(rest))
        };
        let bare = after("compute").or(after("sm")).unwrap_or(text);
        let (digits, suffix) = match (bare.strip_suffix(['a', 'A']), bare.strip_suffix(['f', 'F']))
        {
            (Some(digits), _) => (digits, Suffix::Specific),
            (_, Some(digits)) => (digits, Suffix::Family),
            _ => (bare, Suffix::Plain),
        };
        let (major, minor) = digits
            .split_once('.')
            .or(digits.split_at_checked(digits.len().checked_sub(1)?))?;
        let number = |digits: &str, most: usize| {
            let is_number =
                digits.len() <= most && digits.bytes().all(|byte| byte.is_ascii_digit());
            digits.parse::<u32>().ok().filter(|_| is_number)
        };
        Some(Self {
            number: number(major, 2)? * 10 + number(minor, 1)?,
            suffix,
            is_ptx: after("compute").is_some(),
        })
    }

    fn runs_on(self, device: u32) -> bool {
        let is_tegra = TEGRA.contains(&self.number) || TEGRA.contains(&device);
        match (self.suffix, self.is_ptx) {
            _ if is_same_chip(self.number, device) => true,
            _ if self.number > device => false,
            (Suffix::Specific, _) => false,
            (Suffix::Plain, true) => true,
            _ => self.number / 10 == device / 10 && !is_tegra,
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = ["", "f", "a"][self.suffix as usize];
        write!(
            f,
            "{}_{}{suffix}",
            if self.is_ptx { "compute" } else { "sm" },
            self.number
        )
    }
}

/// Machine code beats PTX; then the newest wins, and then the most specific.
pub(crate) fn rank(arch: &str, device: &str) -> Option<u32> {
    let (arch, device) = (Arch::parse(arch)?, Arch::parse(device)?.number);
    if !arch.runs_on(device) {
        return None;
    }
    // A driver that still reports a chip's old number is older than the toolkits that use the new one.
    // Such code is the last resort.
    let driver_knows_it = arch.number <= device;
    let number = if is_same_chip(arch.number, device) {
        device
    } else {
        arch.number
    };
    // From the highest bits to the lowest, each field decides only among objects that are equal in those before.
    Some(
        u32::from(driver_knows_it) << 17
            | u32::from(!arch.is_ptx) << 16
            | number << 3
            | u32::from(arch.number == device) << 2
            | arch.suffix as u32,
    )
}

#[cfg(test)]
mod tests {
    use crate::{CodeObject, Format, Module};

    fn select(built: &'static str, device: &str) -> Option<&'static str> {
        let objects = built
            .split(' ')
            .map(|arch| CodeObject::__new(arch, Format::Fatbin, &[], &[], "", &[]));
        Module::__new("k", objects.collect::<Vec<_>>().leak(), "")
            .select(device)
            .ok()
            .map(CodeObject::arch)
    }

    #[test]
    fn devices_get_the_best_code_that_they_can_load() {
        let cases = [
            ("sm_75 sm_80 sm_89", "sm_86", Some("sm_80")),
            ("sm_86 sm_80", "8.9", Some("sm_86")),
            ("sm_86", "sm_80", None),
            ("sm_80", "sm_90", None),
            ("compute_86 sm_80", "SM_86", Some("sm_80")),
            (
                "compute_75 sm_80 compute_80 compute_100",
                "sm_90",
                Some("compute_80"),
            ),
            ("sm_90 sm_90a", "sm_90", Some("sm_90a")),
            ("sm_100a compute_100a compute_90a", "sm_103", None),
            ("compute_90a compute_90", "90", Some("compute_90a")),
            ("sm_100f compute_103", "sm_103", Some("sm_100f")),
            ("compute_120f", "12.1", Some("compute_120f")),
            ("sm_100f compute_100f", "sm_120", None),
            ("sm_80 compute_75", "sm_87", Some("compute_75")),
            ("sm_87 sm_80", "sm_89", Some("sm_80")),
            ("sm_87", "sm_87", Some("sm_87")),
        ];
        for (built, device, expected) in cases {
            assert_eq!(select(built, device), expected, "{built} on {device}");
        }
    }

    #[test]
    fn thor_is_one_chip_under_two_numbers() {
        let cases = [
            ("sm_101 compute_90", "sm_110", Some("sm_101")),
            ("sm_101a", "sm_110", Some("sm_101a")),
            ("compute_101f compute_103", "11.0", Some("compute_101f")),
            ("sm_101a sm_110", "sm_110", Some("sm_110")),
            ("sm_110", "sm_101", Some("sm_110")),
            ("compute_110a", "sm_101", Some("compute_110a")),
            ("sm_110 compute_90", "sm_101", Some("compute_90")),
            ("sm_100 sm_100f compute_100f sm_103", "sm_110", None),
            ("sm_100 sm_100f compute_100f compute_103", "sm_101", None),
            ("sm_101 compute_101f sm_110 compute_110", "sm_103", None),
        ];
        for (built, device, expected) in cases {
            assert_eq!(select(built, device), expected, "{built} on {device}");
        }
    }

    #[test]
    fn other_names_match_nothing() {
        for device in [
            "",
            "sm_",
            "8",
            "gfx90a",
            "sm_+80",
            "sm_8.60",
            "sm_99999999999",
            "é8",
            "8é",
            "sm_80x",
        ] {
            assert_eq!(select("compute_50", device), None, "{device}");
        }
    }
}
