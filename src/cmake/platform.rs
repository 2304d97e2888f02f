//! What the Rust target means to CMake.

use crate::env::{BuildEnv, cc_variables};

/// The names under which `cc` and `cmake` read a variable, the most specific first.
pub(super) fn names_for_target(env: &BuildEnv, name: &str) -> Vec<String> {
    let Some(target) = env.cargo_var("TARGET") else {
        return vec![name.into()];
    };
    cc_variables::spellings(name, target, is_cross(env)).into()
}

/// The first of [`names_for_target`] that is set, and its value.
pub(super) fn var_for_target(env: &BuildEnv, name: &str) -> Option<(String, String)> {
    names_for_target(env, name)
        .into_iter()
        .find_map(|name| env.var(&name).map(|value| (name, value)))
}

/// Cargo's triples. `None` outside Cargo.
pub(super) fn host_and_target(env: &BuildEnv) -> Option<(&str, &str)> {
    env.cargo_var("HOST").zip(env.cargo_var("TARGET"))
}

pub(super) fn is_cross(env: &BuildEnv) -> bool {
    match env.cargo_var("HOST") {
        Some(host) => env.cargo_var("TARGET") != Some(host),
        None => false,
    }
}

/// Whether the target triple contains `part`.
pub(super) fn target_is(env: &BuildEnv, part: &str) -> bool {
    env.cargo_var("TARGET")
        .is_some_and(|target| target.contains(part))
}

/// The build type that fits Cargo's profile.
pub(super) fn build_type(env: &BuildEnv) -> &'static str {
    let has_debug_info = env
        .cargo_var("DEBUG")
        .is_some_and(|level| !matches!(level, "false" | "0" | "none"));
    match env.cargo_var("OPT_LEVEL") {
        Some("0") => "Debug",
        Some("s" | "z") => "MinSizeRel",
        Some(_) if has_debug_info => "RelWithDebInfo",
        _ => "Release",
    }
}

/// Rust never links MSVC's debug runtime. Choosing it this way leaves each configuration's own flags alone.
pub(super) fn msvc_defines(env: &BuildEnv) -> Vec<(&'static str, &'static str)> {
    if !target_is(env, "-msvc") {
        return Vec::new();
    }
    let is_static = env
        .cargo_var("CARGO_CFG_TARGET_FEATURE")
        .is_some_and(|all| all.contains("crt-static"));
    let library = if is_static {
        "MultiThreaded"
    } else {
        "MultiThreadedDLL"
    };
    vec![
        ("CMAKE_MSVC_RUNTIME_LIBRARY", library),
        ("CMAKE_POLICY_DEFAULT_CMP0091", "NEW"),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(vars: &[(&str, &str)]) -> BuildEnv {
        BuildEnv::new(vars.iter().copied(), None).unwrap()
    }

    #[test]
    fn the_build_type_follows_the_profile() {
        let of = |level, debug| build_type(&env(&[("OPT_LEVEL", level), ("DEBUG", debug)]));
        assert_eq!(
            [
                of("0", "false"),
                of("3", "false"),
                of("2", "true"),
                of("z", "true"),
                of("", "true")
            ],
            [
                "Debug",
                "Release",
                "RelWithDebInfo",
                "MinSizeRel",
                "Release"
            ]
        );
    }

    #[test]
    fn msvc_gets_the_runtime_that_rust_links() {
        let of = |target, features| {
            msvc_defines(&env(&[
                ("TARGET", target),
                ("CARGO_CFG_TARGET_FEATURE", features),
            ]))
        };
        assert_eq!(
            of("x86_64-pc-windows-msvc", "sse2")[0].1,
            "MultiThreadedDLL"
        );
        assert_eq!(
            of("x86_64-pc-windows-msvc", "crt-static,sse2")[0].1,
            "MultiThreaded"
        );
        assert_eq!(of("x86_64-pc-windows-gnu", "crt-static"), []);
    }

    #[test]
    fn the_most_specific_variable_wins() {
        let vars = [
            ("HOST", "a-b"),
            ("TARGET", "c-d"),
            ("CC", "1"),
            ("HOST_CC", "2"),
            ("TARGET_CC", "3"),
            ("CC_c_d", "4"),
        ];
        let values =
            [3, 4, 5, 6].map(|count| var_for_target(&env(&vars[..count]), "CC").unwrap().1);
        assert_eq!(values, ["1", "1", "3", "4"]);
    }
}
