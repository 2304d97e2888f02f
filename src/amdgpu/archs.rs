//! From selectors, as people type them, to the targets to build.

use crate::embedded::amdgpu::{TargetId, generic_of};
use crate::pipeline::archs::ArchRequest;
use crate::util::text;
use crate::{Error, Result};

pub(super) const ECOSYSTEM_VARIABLES: [&str; 4] = [
    "IREE_HAL_AMDGPU_DEVICE_BINARY_TARGETS",
    "GPU_TARGETS",
    "AMDGPU_TARGETS",
    "PYTORCH_ROCM_ARCH",
];

const DEFAULT: &str = "gfx9-generic gfx90a gfx9-4-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic";
const ALL: &str = "gfx9-generic gfx908 gfx90a gfx9-4-generic gfx10-1-generic gfx10-3-generic gfx11-generic \
                   gfx1170 gfx1171 gfx1172 gfx12-generic gfx12-5-generic gfx13-generic";

/// Each family's names, and its chips without `gfx`.
pub(super) const FAMILIES: &[(&str, &str)] = &[
    ("dcgpu-all", "908 90a 940 941 942 950"),
    (
        "dgpu-all",
        "900 902 904 906 909 1010 1011 1012 1013 1030 1031 1032 1034 1100 1101 1102 1200 1201 1250 1251",
    ),
    (
        "igpu-all",
        "90c 1033 1035 1036 1103 1150 1151 1152 1153 1154",
    ),
    ("gfx900-dgpu", "900"),
    ("gfx906-dgpu", "906"),
    ("gfx908-dcgpu", "908"),
    ("gfx90a-dcgpu", "90a"),
    ("gfx90c-igpu", "90c"),
    ("gfx94X-all gfx94X-dcgpu", "940 941 942"),
    ("gfx950-all gfx950-dcgpu", "950"),
    ("gfx101X-all gfx101X-dgpu", "1010 1011 1012 1013"),
    ("gfx103X-all", "1030 1031 1032 1033 1034 1035 1036"),
    ("gfx103X-dgpu", "1030 1031 1032 1034"),
    ("gfx103X-igpu", "1033 1035 1036"),
    ("gfx110X-all", "1100 1101 1102 1103"),
    ("gfx110X-dgpu", "1100 1101 1102"),
    ("gfx110X-igpu", "1103"),
    ("gfx115X-all gfx115X-igpu", "1150 1151 1152 1153 1154"),
    ("gfx117X-all", "1170 1171 1172"),
    ("gfx120X-all", "1200 1201"),
    ("gfx125X-all gfx125X-dcgpu", "1250 1251"),
];

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Selection {
    /// Target IDs, each once. Those that the user named are here even when they are not available.
    pub targets: Vec<String>,
    /// What the default set or `all` holds and is not available.
    pub left_out: Vec<String>,
}

/// The generic target that covers a chip, or else the chip.
///
/// gfx117x stays unfolded, although LLVM 23 has a generic target for it: prebuilt folders hold these chips by name.
fn folded(chip: &str) -> &str {
    generic_of(chip)
        .filter(|generic| *generic != "gfx11-7-generic")
        .unwrap_or(chip)
}

/// `has` tells which processors are available. With `fold`, a chip that is named stands for its generic target.
pub(super) fn choose(
    request: &ArchRequest,
    fold: bool,
    has: impl Fn(&str) -> bool,
) -> Result<Selection> {
    let mut selection = Selection::default();
    for written in selectors(request) {
        if let Some(set) = named_set(&written) {
            for target in set.split(' ') {
                if has(target) {
                    selection.targets.push(target.into());
                } else {
                    selection.left_out.push(target.into());
                }
            }
        } else if let Some(chips) = family_chips(&written) {
            for number in chips.split(' ') {
                selection
                    .targets
                    .push(family_target(&format!("gfx{number}"), &has));
            }
        } else {
            selection
                .targets
                .push(named_target(&written, fold, &request.origin)?);
        }
    }
    Ok(Selection {
        targets: text::unique(selection.targets),
        left_out: text::unique(selection.left_out),
    })
}

/// The items of a request, or else `default`.
fn selectors(request: &ArchRequest) -> Vec<String> {
    let mut items = Vec::new();
    for text in &request.texts {
        items.extend(split_at_colons(text));
    }
    // ROCm's enumerator prints this for the CPU.
    items.retain(|item| item != "gfx000");
    if items.is_empty() {
        items.push("default".into());
    }
    items
}

fn named_set(selector: &str) -> Option<&'static str> {
    match selector.to_ascii_lowercase().as_str() {
        "default" => Some(DEFAULT),
        "all" => Some(ALL),
        _ => None,
    }
}

fn family_chips(selector: &str) -> Option<&'static str> {
    for (names, chips) in FAMILIES {
        if names
            .split(' ')
            .any(|name| name.eq_ignore_ascii_case(selector))
        {
            return Some(chips);
        }
    }
    None
}

/// The target that serves one chip of a family.
fn family_target(chip: &str, has: impl Fn(&str) -> bool) -> String {
    let generic = folded(chip);
    // Where the generic target is newer than the compiler, the chip itself may not be.
    if !has(generic) && has(chip) {
        return chip.into();
    }
    generic.into()
}

/// A target ID in its usual spelling.
fn named_target(written: &str, fold: bool, origin: &str) -> Result<String> {
    let lowercase = written.to_ascii_lowercase();
    let Some(mut id) = TargetId::parse(&lowercase) else {
        return Err(
            Error::input(format!("{origin}: `{written}` is not a target ID"))
                .help("write it as in `gfx90a`, `gfx90a:xnack+` or `gfx90a:sramecc+:xnack-`"),
        );
    };
    // No generic target has `sramecc`.
    if fold && id.sramecc.is_none() {
        id.processor = folded(id.processor);
    }
    Ok(id.to_string())
}

/// IREE's script takes `gfx90a:gfx942`, and a colon also starts a feature, as in `gfx90a:xnack+`.
fn split_at_colons(text: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for part in text.split(':') {
        match items.last_mut() {
            Some(last) if !part.to_ascii_lowercase().starts_with("gfx") => {
                *last += &format!(":{part}")
            }
            _ => items.push(part.into()),
        }
    }
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(list: &str, fold: bool, lacking: &[&str]) -> (String, String) {
        let request = ArchRequest::new(&[list.into()], "test").unwrap_or_default();
        let selection = choose(&request, fold, |name| !lacking.contains(&name)).unwrap();
        (selection.targets.join(" "), selection.left_out.join(" "))
    }

    #[test]
    fn families_fold_and_named_chips_stay_unless_asked() {
        let list = "GFX110x-ALL; gfx942,gfx90a:XNACK+:sramecc-  dcgpu-all gfx1100";
        assert_eq!(
            chosen(list, false, &[]).0,
            "gfx11-generic gfx942 gfx90a:sramecc-:xnack+ gfx908 gfx90a gfx9-4-generic gfx1100"
        );
        assert_eq!(
            chosen(list, true, &[]).0,
            "gfx11-generic gfx9-4-generic gfx90a:sramecc-:xnack+ gfx908 gfx90a"
        );
        assert_eq!(
            chosen("gfx117X-all", true, &[]).0,
            "gfx1170 gfx1171 gfx1172"
        );
    }

    #[test]
    fn only_sets_shrink() {
        let six = "gfx9-generic gfx90a gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic";
        assert_eq!(
            chosen("", false, &["gfx9-4-generic"]),
            (six.into(), "gfx9-4-generic".into())
        );
        assert_eq!(
            chosen("all", false, &["gfx1170", "gfx12-5-generic"]).1,
            "gfx1170 gfx12-5-generic"
        );
        assert_eq!(
            chosen("gfx950", false, &["gfx950"]),
            ("gfx950".into(), String::new())
        );
        assert_eq!(
            chosen("gfx125X-all gfx125X-dcgpu", false, &["gfx12-5-generic"]).0,
            "gfx1250 gfx1251"
        );
        assert_eq!(chosen("gfx125X-dcgpu", false, &[]).0, "gfx12-5-generic");
    }

    #[test]
    fn the_tables_name_only_real_processors() {
        let mut names: Vec<String> = ALL
            .split(' ')
            .chain(DEFAULT.split(' '))
            .map(String::from)
            .collect();
        for (_, chips) in FAMILIES {
            names.extend(chips.split(' ').map(|number| format!("gfx{number}")));
        }
        for (generic, chips) in crate::embedded::amdgpu::GENERICS {
            names.extend(chips.iter().chain([generic]).map(|name| name.to_string()));
        }
        names.retain(|name| !crate::amdgpu::elf_flags::is_processor(name));
        assert_eq!(names, [""; 0]);
    }
}
