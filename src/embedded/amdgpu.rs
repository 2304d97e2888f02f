//! Which AMD code objects a device can load: the ROCm loader's rule.

/// Each generic target, and the chips that load it.
pub(crate) const GENERICS: &[(&str, &[&str])] = &[
    (
        "gfx9-generic",
        &["gfx900", "gfx902", "gfx904", "gfx90c", "gfx906", "gfx909"],
    ),
    ("gfx9-4-generic", &["gfx940", "gfx941", "gfx942", "gfx950"]),
    (
        "gfx10-1-generic",
        &["gfx1010", "gfx1011", "gfx1012", "gfx1013"],
    ),
    (
        "gfx10-3-generic",
        &[
            "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036",
        ],
    ),
    (
        "gfx11-generic",
        &[
            "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153",
            "gfx1154",
        ],
    ),
    ("gfx11-7-generic", &["gfx1170", "gfx1171", "gfx1172"]),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
    ("gfx12-5-generic", &["gfx1250", "gfx1251"]),
    ("gfx13-generic", &["gfx1310"]),
];

pub(crate) fn generic_of(chip: &str) -> Option<&'static str> {
    let has_chip = |chips: &[&str]| chips.iter().any(|member| member.eq_ignore_ascii_case(chip));
    GENERICS
        .iter()
        .find(|(_, chips)| has_chip(chips))
        .map(|(generic, _)| *generic)
}

/// `processor[:sramecc±][:xnack±]`. A feature that is `None` is not pinned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TargetId<'a> {
    pub processor: &'a str,
    pub sramecc: Option<bool>,
    pub xnack: Option<bool>,
}

impl<'a> TargetId<'a> {
    /// Takes the features in either order, with or without the triple in front.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut parts = without_triple(text).split(':');
        let mut id = Self {
            processor: parts.next()?,
            sramecc: None,
            xnack: None,
        };
        for part in parts {
            let (name, on) = match part.strip_suffix('+') {
                Some(name) => (name, true),
                None => (part.strip_suffix('-')?, false),
            };
            let feature = match name {
                _ if name.eq_ignore_ascii_case("sramecc") => &mut id.sramecc,
                _ if name.eq_ignore_ascii_case("xnack") => &mut id.xnack,
                _ => return None,
            };
            if feature.replace(on).is_some() {
                return None;
            }
        }
        Some(id)
    }
}

/// Up to LLVM 22 the triple is `amdgcn-amd-amdhsa-`, with an empty last part. LLVM 23 writes `unknown` there.
fn without_triple(text: &str) -> &str {
    match text.split_once("-amd-amdhsa-") {
        Some((_arch, rest)) => rest.split_once('-').map_or(text, |(_environment, id)| id),
        None => text.rsplit_once("--").map_or(text, |(_triple, id)| id),
    }
}

impl core::fmt::Display for TargetId<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(on) = setting {
                write!(f, ":{name}{}", if on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

/// An exact processor beats a generic one; among equals, the object that pins more features wins.
pub(crate) fn rank(arch: &str, device: &str) -> Option<u32> {
    let (object, device) = (TargetId::parse(arch)?, TargetId::parse(device)?);
    let mut rank = match object.processor {
        exact if exact.eq_ignore_ascii_case(device.processor) => 4,
        generic if generic_of(device.processor) == Some(generic) => 0,
        _ => return None,
    };
    for (pinned, setting) in [
        (object.sramecc, device.sramecc),
        (object.xnack, device.xnack),
    ] {
        if pinned.is_some() {
            rank += (pinned == setting).then_some(1)?;
        }
    }
    Some(rank)
}

#[cfg(test)]
mod tests {
    use crate::{CodeObject, Format, Module};

    fn select(built: &[&'static str], device: &str) -> Result<&'static str, String> {
        let objects = built
            .iter()
            .map(|arch| CodeObject::__new(arch, Format::Hsaco, &[], &[], "", &[]));
        let module = Module::__new("blit", objects.collect::<Vec<_>>().leak(), "it was skipped");
        module
            .select(device)
            .map(CodeObject::arch)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn exact_beats_generic_in_any_order() {
        assert_eq!(
            select(&["gfx11-generic", "gfx1101"], "gfx1101"),
            Ok("gfx1101")
        );
        assert_eq!(
            select(&["gfx1101", "gfx11-generic"], "gfx1101"),
            Ok("gfx1101")
        );
        assert_eq!(
            select(&["gfx1101", "gfx11-generic"], "GFX1100\0\0"),
            Ok("gfx11-generic")
        );
        assert_eq!(
            select(&["gfx9-4-generic:xnack+", "gfx942"], "gfx942:xnack+"),
            Ok("gfx942")
        );
    }

    #[test]
    fn the_newest_chips_take_their_generic_targets() {
        let built = [
            "gfx11-generic",
            "gfx11-7-generic",
            "gfx12-generic",
            "gfx12-5-generic",
            "gfx13-generic",
        ];
        assert_eq!(select(&built, "gfx1154"), Ok("gfx11-generic"));
        assert_eq!(select(&built, "gfx1171"), Ok("gfx11-7-generic"));
        assert_eq!(select(&built, "gfx1250"), Ok("gfx12-5-generic"));
        assert_eq!(select(&built, "gfx1310"), Ok("gfx13-generic"));
    }

    #[test]
    fn a_device_may_have_the_triple_of_any_llvm() {
        for triple in [
            "amdgcn-amd-amdhsa-",
            "amdgcn-amd-amdhsa-unknown",
            "amdgpu9.42-amd-amdhsa-unknown",
        ] {
            let device = format!("{triple}-gfx942:sramecc+:xnack-");
            assert_eq!(
                select(&["gfx90a", "gfx942:xnack-"], &device),
                Ok("gfx942:xnack-")
            );
        }
    }

    #[test]
    fn a_pinned_feature_must_equal_the_devices() {
        let built = ["gfx90a", "gfx90a:xnack+", "gfx90a:sramecc-:xnack-"];
        assert_eq!(
            select(&built, "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-"),
            Ok("gfx90a")
        );
        assert_eq!(
            select(&built, "gfx90a:xnack+:sramecc+"),
            Ok("gfx90a:xnack+")
        );
        assert_eq!(
            select(&built, "gfx90a:sramecc-:xnack-"),
            Ok("gfx90a:sramecc-:xnack-")
        );
        assert!(select(&built[1..], "gfx90a").is_err());
    }

    #[test]
    fn chips_outside_a_generic_family_get_an_error_that_lists_what_was_built() {
        let built = ["gfx9-generic", "gfx11-generic"];
        for device in [
            "gfx908",
            "gfx90a",
            "gfx942",
            "gfx1170",
            "sm_80",
            "",
            "gfx900:xnack",
        ] {
            let expected = format!(
                "module `blit` has no code for `{device}`: it was built for gfx9-generic, gfx11-generic"
            );
            assert_eq!(select(&built, device), Err(expected));
        }
        assert!(
            select(&[], &"é".repeat(99))
                .unwrap_err()
                .ends_with("é`: it was skipped")
        );
    }
}
