//! Taking the compilers' IDs out of kernels' symbols and names.
//!
//! A local name holds an ID of its file, which changes with the package's version, and can change
//! with the architecture. What is left without it depends only on the source.

/// What stands in the place of a namespace with an ID. Readable names leave it out.
const HIDDEN: &str = "_INTERNAL";
/// The usual mangled name of an anonymous namespace.
const ANONYMOUS: &str = "_GLOBAL__N_1";

/// How the name of each namespace with an ID starts, and what replaces the name.
const NAMESPACES: [(&str, &str); 4] = [
    ("_INTERNAL_", HIDDEN),
    ("_GLOBAL__N__", ANONYMOUS),
    // These two hold a release and a list of architectures, as in `CUB_300001_SM_800_900`.
    ("CUB_", HIDDEN),
    ("THRUST_", HIDDEN),
];

/// The symbol with fixed names in place of the IDs. It is the same for every build of a source.
pub(crate) fn stable(symbol: &str) -> String {
    let mut symbol = without_linking_marks(symbol).to_owned();
    if symbol.starts_with("_Z") {
        for (start, replacement) in NAMESPACES {
            symbol = replace_namespaces(&symbol, start, replacement);
        }
    }
    symbol
}

/// Whether a variable's symbol can be one of the source's own, and no string, function's static or compiler's table.
#[cfg(feature = "_build")]
pub(crate) fn may_be_users(symbol: &str) -> bool {
    let symbol = without_linking_marks(symbol);
    let is_compilers = ["$", "__", "_ZZ"]
        .iter()
        .any(|start| symbol.starts_with(start));
    // Every file that includes NVIDIA's headers gets a hundred empty objects in these namespaces.
    let is_vendors = ["4cuda3std", "4cuda3__", "6thrust"]
        .iter()
        .any(|name| symbol.contains(name));
    !symbol.is_empty() && !is_compilers && !is_vendors
}

/// To link a `static` kernel, nvcc puts `__nv_static_LENGTH_ID_` before it, and clang `.intern.ID` after.
fn without_linking_marks(symbol: &str) -> &str {
    let after_id = || {
        let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
        rest.get(length.parse().ok()?..)?.strip_prefix('_')
    };
    let symbol = after_id().unwrap_or(symbol);
    symbol.split_once('.').map_or(symbol, |(name, _)| name)
}

/// In a mangled symbol, each name follows its length.
fn replace_namespaces(symbol: &str, start: &str, replacement: &str) -> String {
    let mut replaced = String::new();
    let mut rest = symbol;
    while let Some(at) = rest.find(start) {
        let (before, name) = rest.split_at(at);
        match length_of(before, name) {
            Some((digits, length)) => {
                replaced += &before[..before.len() - digits];
                replaced += &format!("{}{replacement}", replacement.len());
                rest = &name[length..];
            }
            None => {
                replaced += &rest[..at + start.len()];
                rest = &name[start.len()..];
            }
        }
    }
    replaced + rest
}

/// How many of the digits that end `before` are the length of the name that starts `text`, and that length.
/// The name before it may end in a digit too, so this takes the fewest that give a whole ID.
fn length_of(before: &str, text: &str) -> Option<(usize, usize)> {
    for digits in 2..=3 {
        let number = before.get(before.len().checked_sub(digits)?..)?;
        let length = number.parse().ok()?;
        if has_id(text.get(..length)?) {
            return Some((digits, length));
        }
    }
    None
}

fn has_id(name: &str) -> bool {
    let Some(id) = NAMESPACES
        .iter()
        .find_map(|(start, _)| name.strip_prefix(start))
    else {
        return false;
    };
    if !name.starts_with('_') {
        return id.starts_with(|c: char| c.is_ascii_digit()) && id.contains("_SM_");
    }
    // `HASH_LENGTH_FILE_MORE`, where `LENGTH` is that of the file's name.
    let mut parts = id.splitn(3, '_').skip(1);
    let length = parts.next().and_then(|length| length.parse::<usize>().ok());
    match (length, parts.next()) {
        (Some(length), Some(rest)) => rest.len() > length,
        _ => false,
    }
}

/// A C++ name without the namespaces that nobody writes.
pub(crate) fn readable(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    let mut readable = String::new();
    for piece in name.split_inclusive("::") {
        let Some(before) = piece.strip_suffix("::") else {
            readable += piece;
            continue;
        };
        let outside = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let scope = &before[outside.len()..];
        readable += if scope == HIDDEN || has_id(scope) {
            outside
        } else {
            piece
        };
    }
    readable
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_taken_out_and_all_else_stays() {
        let long = format!("_GLOBAL__N__8072d85a_100_{}_k", "a".repeat(100));
        for (symbol, expected) in [
            (
                "_Z5applyIXadL_ZN36_INTERNAL_55a20cb8_6_map_cu_abc_60882opEfEEEvPf",
                "_Z5applyIXadL_ZN9_INTERNAL2opEfEEEvPf",
            ),
            (
                "__nv_static_22__8072d85a_4_r_cu__Z1hv__ZN2n233_GLOBAL__N__8072d85a_4_r_cu__Z1hv2anEcb",
                "_ZN2n212_GLOBAL__N_12anEcb",
            ),
            (&format!("_ZN127{long}1kEv"), "_ZN12_GLOBAL__N_11kEv"),
            ("_ZL1kv.intern.5f1e", "_ZL1kv"),
            (
                "_ZN3cub21CUB_300001_SM_800_9001kEv",
                "_ZN3cub9_INTERNAL1kEv",
            ),
            ("_Z12CUB_2_KERNELv", "_Z12CUB_2_KERNELv"),
            ("_Z14_INTERNAL_sortv", "_Z14_INTERNAL_sortv"),
            ("my_INTERNAL_kernel", "my_INTERNAL_kernel"),
        ] {
            assert_eq!(stable(symbol), expected);
        }
        assert_eq!(
            readable("ns::apply<&_INTERNAL_55a20cb8_6_map_cu_k::op, _INTERNAL::T>"),
            "ns::apply<&op, T>"
        );
    }
}
