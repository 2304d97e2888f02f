//! nvcc's flags `-gencode`, `-arch` and `-code`, read as nvcc reads them.

use super::archs::{self, Available};
use crate::embedded::cuda::{Arch, Suffix};
use crate::pipeline::Context;
use crate::toolchain::flags;
use crate::{Error, Result};

/// The spellings of the flag for link-time optimization. Like `-gencode`, it chooses the kind of code.
pub(super) const LTO_FLAGS: [&str; 2] = ["-dlto", "--dlink-time-opt"];

/// One `-gencode`: code for `arch`, made from the PTX for `via`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Target {
    pub arch: Arch,
    pub via: Arch,
}

impl Target {
    pub fn direct(arch: Arch) -> Self {
        Self {
            arch,
            via: arch.ptx(),
        }
    }
}

/// The values of those flags in one list.
#[derive(Debug, Default)]
pub(super) struct ArchFlags {
    /// The setter or variable that holds them.
    origin: String,
    gencodes: Vec<String>,
    archs: Vec<String>,
    codes: Vec<String>,
}

impl ArchFlags {
    /// Also returns the other flags.
    pub fn take(words: &[String], origin: &str) -> (Self, Vec<String>) {
        let mut taken = Self {
            origin: origin.to_owned(),
            ..Self::default()
        };
        let mut rest = Vec::new();
        for flag in flags::parse(words) {
            // Link-time optimization ends in machine code.
            let value = flag.value.replace("lto_", "sm_");
            match flag.name {
                "-gencode" | "--generate-code" => taken.gencodes.push(value),
                "-arch" | "--gpu-architecture" => taken.archs.push(value),
                "-code" | "--gpu-code" => taken.codes.push(value),
                _ => rest.extend_from_slice(flag.words),
            }
        }
        (taken, rest)
    }

    /// Of several `-arch`, nvcc takes the last.
    pub fn keep_last_arch(&mut self) {
        self.archs.drain(..self.archs.len().saturating_sub(1));
    }

    /// Lets an `-arch` that nvcc reads later replace this list's.
    pub fn yield_to(&mut self, later: &Self) {
        if !self.archs.is_empty() && !later.archs.is_empty() {
            self.archs.clone_from(&later.archs);
        }
    }

    /// `is_packed` says that the output can hold machine code and PTX together.
    pub fn targets(
        &self,
        cx: &Context<'_>,
        available: &dyn Available,
        is_packed: bool,
    ) -> Result<Vec<Target>> {
        let mut targets = Vec::new();
        for value in &self.gencodes {
            targets.extend(self.gencode_targets(value, available)?);
        }
        // With `-code`, the last `-arch` only names the PTX, as in a `-gencode`.
        if !self.codes.is_empty() {
            let Some(arch) = self.archs.last() else {
                return Err(
                    Error::input(format!("{} holds `-code` and no `-arch`", self.origin))
                        .help("write it as in `-arch=compute_80 -code=sm_80,sm_86`"),
                );
            };
            let value = format!("arch={arch},code={}", self.codes.join(","));
            targets.extend(self.gencode_targets(&value, available)?);
            return Ok(targets);
        }
        for value in &self.archs {
            let mut named = archs::expand(cx, value, &self.origin, available)?;
            if let Some(arch) = Arch::parse(value) {
                let arch = available.renumber(arch);
                // `-arch=sm_90` also means its PTX, and in a fatbin `90a` means portable PTX too.
                named.push(arch.ptx());
                if is_packed {
                    named.push(Arch::plain(arch.number).ptx());
                }
            }
            targets.extend(named.into_iter().map(Target::direct));
        }
        Ok(targets)
    }

    fn gencode_targets(&self, value: &str, available: &dyn Available) -> Result<Vec<Target>> {
        let origin = &self.origin;
        let Some(mut targets) = parse_gencode(value) else {
            return Err(Error::input(format!(
                "{origin} asks for `{value}`, which is not understood"
            ))
            .help("write it as in `-gencode=arch=compute_80,code=sm_80`"));
        };
        for target in &mut targets {
            target.arch = available.renumber(target.arch);
            target.via = available.renumber(target.via);
            // Code that is made from a family's PTX is that family's, however it is written.
            if target.via.suffix == Suffix::Family && target.arch.suffix == Suffix::Plain {
                target.arch.suffix = Suffix::Family;
            }
            available.check(target.arch, origin)?;
            available.check(target.via, origin)?;
        }
        Ok(targets)
    }
}

/// `arch=compute_80,code=sm_80`, where the code may be a list in brackets or quotes.
fn parse_gencode(value: &str) -> Option<Vec<Target>> {
    let mut via = None;
    let mut codes = Vec::new();
    for item in value.replace(['[', ']', '"', '\\', ' '], "").split(',') {
        match item.strip_prefix("arch=") {
            Some(arch) => via = Some(Arch::parse(arch).filter(|arch| arch.is_ptx)?),
            None => codes.push(Arch::parse(item.strip_prefix("code=").unwrap_or(item))?),
        }
    }
    let via = via?;
    // The only PTX that a `-gencode` can keep is that of its `arch`.
    let names_other_ptx = codes.iter().any(|code| code.is_ptx && *code != via);
    if codes.is_empty() || names_other_ptx {
        return None;
    }
    Some(codes.into_iter().map(|arch| Target { arch, via }).collect())
}
