//! Questions about a list of flags, for those who plan a compile.

use super::parser::{Kind, parse, values};

pub(crate) fn has(words: &[String], kind: Kind) -> bool {
    !values(words, kind).is_empty()
}

/// The value of the last flag of this name, which is the one that counts.
pub(crate) fn last_value<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    parse(words)
        .iter()
        .rfind(|flag| flag.name == name)
        .map(|flag| flag.value)
}

/// Whether gcc or clang writes debug info, which names the checkout's directory.
#[cfg(feature = "amdgpu")]
pub(crate) fn has_debug_info(flags: &[String]) -> bool {
    flags
        .iter()
        .any(|flag| flag.starts_with("-g") && flag != "-g0")
}

/// Whether the word after this one is its value.
#[cfg(any(feature = "ascend", feature = "cmake"))]
pub(crate) fn takes_next(word: &str) -> bool {
    super::parser::split(word).2.is_none()
}

/// One list of flags serves C and C++ files, and each compiler refuses the other's `-std`.
pub(crate) fn drop_other_standards(flags: &mut Vec<String>, is_cxx: bool) {
    flags.retain(|flag| {
        !has(std::slice::from_ref(flag), Kind::Standard) || flag.contains("++") == is_cxx
    });
}
