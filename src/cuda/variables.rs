//! The environment variables that nvcc is known to read, and those that it may.

use super::arch_flags::LTO_FLAGS;
use crate::env::{BuildEnv, Variables};
use crate::toolchain::flags;
use crate::util::text;

pub(super) const PREPEND_FLAGS: &str = "NVCC_PREPEND_FLAGS";
pub(super) const APPEND_FLAGS: &str = "NVCC_APPEND_FLAGS";

pub(super) const ARCH_OPTIONS: [&str; 6] = [
    "-arch",
    "--gpu-architecture",
    "-code",
    "--gpu-code",
    "-gencode",
    "--generate-code",
];

/// Cargo watches these while they are unset too. Any other is found by a dry run once it is set.
pub(super) const KNOWN: [&str; 20] = [
    // nvcc's own.
    PREPEND_FLAGS,
    APPEND_FLAGS,
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "LIBRARIES",
    "CUDAFE_FLAGS",
    "NVVM_FLAGS",
    "OCG_FLAGS",
    "PTXAS_FLAGS",
    "NVLINK_FLAGS",
    "LLVMC_FLAGS",
    "LLVMDIS_FLAGS",
    "NVASM_FLAGS",
    "NVDISASM_FLAGS",
    "NV_NVVM_VERSION",
    // gcc reads these by itself, so no dry run shows them.
    "GCC_EXEC_PREFIX",
    "GCC_ROOT",
    "BINUTILS_ROOT",
    "COMPILER_PATH",
    "SOURCE_DATE_EPOCH",
];

/// Cargo and shells set these anew for each run, and we act on the rest. A `*` stands for the rest of a name.
const NOT_FOR_NVCC: &str = "CARGO* DEP_* RUSTC* RUSTDOC RUST_RECURSION_COUNT OUT_DIR NUM_JOBS TARGET HOST \
    OPT_LEVEL DEBUG PROFILE PWD OLDPWD SHLVL _ KERNELSMITH_* NVCC_CCBIN";

/// The values that nvcc gets for these names, which Cargo then watches.
pub(super) fn values<'a>(env: &BuildEnv, names: impl IntoIterator<Item = &'a str>) -> Variables {
    let mut values = Variables::new();
    for name in names {
        let mut value = env.var(name).unwrap_or_default();
        // Each step is for architectures of its own, among which are those named here.
        if name == PREPEND_FLAGS || name == APPEND_FLAGS {
            value = split_off_archs(&value).rest;
        }
        if !value.is_empty() {
            values.insert(name.to_owned(), value);
        }
    }
    values
}

/// The flags that choose architectures in [`PREPEND_FLAGS`] or [`APPEND_FLAGS`].
pub(super) fn arch_flags(env: &BuildEnv, name: &str) -> Vec<String> {
    split_off_archs(&env.var(name).unwrap_or_default()).arch_flags
}

/// The words of [`PREPEND_FLAGS`] or [`APPEND_FLAGS`], with their quotes.
pub(super) fn words(value: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let ends_word = move |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    };
    value.split(ends_word).filter(|word| !word.is_empty())
}

struct SplitFlags {
    arch_flags: Vec<String>,
    /// As it was written, since nvcc's rules for quotes are not a shell's.
    rest: String,
}

fn split_off_archs(value: &str) -> SplitFlags {
    let words: Vec<_> = words(value).map(String::from).collect();
    let mut arch_flags = Vec::new();
    let mut rest = Vec::new();
    for flag in flags::parse(&words) {
        if ARCH_OPTIONS.contains(&flag.name) || LTO_FLAGS.contains(&flag.name) {
            arch_flags.extend(flag.words.iter().map(|word| word.replace('"', "")));
        } else {
            rest.extend_from_slice(flag.words);
        }
    }
    SplitFlags {
        arch_flags,
        rest: rest.join(" "),
    }
}

/// Has Cargo watch each variable that the text of an `nvcc.profile` expands or adds to.
pub(super) fn watch_names_in_profile(env: &BuildEnv, profile: &str) {
    let mut names = Vec::new();
    // The profile sets these anew, or they cannot change a result.
    let mut overwritten = vec!["PATH", "LD_LIBRARY_PATH"];
    for line in profile.lines() {
        let Some((target, value)) = line.split_once('=') else {
            continue;
        };
        // `+=`, `=+` and `?=` keep the value that the variable has.
        if target.ends_with(['+', '?']) || value.starts_with('+') {
            names.push(target.trim_end_matches(['+', '?']).trim());
        } else {
            overwritten.push(target.trim());
        }
        for expansion in value.split("$(").skip(1) {
            names.extend(expansion.split(')').next());
        }
    }
    for name in names {
        // nvcc itself sets those like `_HERE_`.
        let is_users = !name.starts_with('_') && !overwritten.contains(&name);
        if is_users && text::is_identifier(name) && may_be_for_nvcc(name) {
            env.watch_variable(name);
        }
    }
}

pub(super) fn may_be_for_nvcc(name: &str) -> bool {
    !text::is_listed(NOT_FOR_NVCC, name)
}
