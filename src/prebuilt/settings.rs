//! A builder's settings, written so that they match in any checkout.

use super::paths::{INCLUDED, ManifestPaths};
use crate::env::BuildEnv;
use crate::util::{digest, fs};

type Setting = (String, String);

pub(super) const HOLDS_A_PATH: &str = "(holds a path)";

pub(super) const DEFAULT_ARCHS: &str = "default_archs";

/// The settings as a manifest holds them. `values` are all but the sources and include directories.
pub(crate) fn portable(
    paths: &ManifestPaths<'_>,
    default_archs: Option<String>,
    values: Vec<Setting>,
) -> Vec<Setting> {
    let mut settings = Vec::new();
    for (name, list) in [("source", paths.sources), ("include", paths.includes)] {
        for path in list {
            let location = match paths.portable(path) {
                Some(portable) if !portable.starts_with(INCLUDED) => portable,
                _ => format!("(outside the package) {}", fs::file_name(path)),
            };
            settings.push((name.into(), location));
        }
    }
    if let Some(list) = default_archs {
        settings.push((DEFAULT_ARCHS.into(), list));
    }
    for (name, value) in values {
        let setting = (name, portable_value(paths.env, value));
        if !names_outside_headers(&setting) {
            settings.push(setting);
        }
    }
    settings
}

/// The system that host code with these settings is for, as a part of a file's name.
pub(crate) fn host_target(settings: &[Setting]) -> Option<String> {
    let (_, triple) = settings.iter().find(|(name, _)| name == "TARGET")?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let mut target = triple.replace(|c| !is_plain(c), "_");
    // Code for the static C runtime and code for the shared one share a triple.
    if settings.iter().any(|(name, _)| name == "crt-static") {
        target += "-crt-static";
    }
    Some(target)
}

/// Names our directories by what they are.
///
/// Manifests store the result, so this cannot follow the rule for cache keys: it adds no NUL, takes `OUT_DIR`
/// first whichever is the inner one, and also replaces `/a/b` in `/a/b2`.
pub(super) fn with_named_dirs(env: &BuildEnv, mut value: String) -> String {
    for (dir, name) in [(env.cargo_out_dir(), "$OUT"), (Some(env.root()), "$ROOT")] {
        if let Some(dir) = dir.filter(|dir| dir.parent().is_some()) {
            value = value.replace(&*dir.to_string_lossy(), name);
        }
    }
    value
}

/// A value with an absolute path outside our directories is stored as its digest.
fn portable_value(env: &BuildEnv, value: String) -> String {
    let value = with_named_dirs(env, value);
    if value.split(['=', ',', '@', '"', ' ']).any(is_absolute_path) {
        return format!("{HOLDS_A_PATH} {}", &digest(value.as_bytes())[..16]);
    }
    value
}

/// By the rules of any system, and also when it is joined to an option such as `-I`.
fn is_absolute_path(mut text: &str) -> bool {
    if text.starts_with('-') {
        text = text.trim_start_matches(|c: char| c == '-' || c.is_ascii_alphabetic());
    }
    let is_unix_path = text.len() > 1 && text.starts_with('/');
    let has_drive_letter = text.get(1..3) == Some(":\\");
    is_unix_path || has_drive_letter
}

pub(crate) fn describe_change(then: &[Setting], now: &[Setting]) -> Option<String> {
    // The first release recorded these.
    let then: Vec<_> = then
        .iter()
        .filter(|setting| !names_outside_headers(setting))
        .cloned()
        .collect();
    if now == then {
        return None;
    }
    let added = now.iter().find(|setting| !then.contains(setting));
    // One that went is shown beside one that came only if both are of the same setter.
    let removed = then
        .iter()
        .find(|setting| !now.contains(setting) && added.is_none_or(|(name, _)| *name == setting.0));
    Some(match (added, removed) {
        (Some((name, new)), Some((_, old))) => format!("{name} `{old}` became `{new}`"),
        (Some((name, new)), None) => format!("{name} `{new}` was added"),
        (None, Some((name, old))) => format!("{name} `{old}` was removed"),
        (None, None) => "the order of the sources, includes, defines or flags changed".into(),
    })
}

/// System headers from outside the package count as part of the toolchain, which users do not need.
fn names_outside_headers((name, value): &Setting) -> bool {
    name == "system_include" && value.starts_with(HOLDS_A_PATH)
}
