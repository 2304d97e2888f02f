//! Where the cache is and how large it may grow.

use std::path::{Path, PathBuf};

use super::build_env::BuildEnv;
use crate::{Error, Result};

/// A release with another layout or key uses another name, and so never reads this one.
pub(crate) const LAYOUT: &str = "v3";

#[cfg(feature = "_build")]
pub(crate) const REMOTE_VARIABLE: &str = "KERNELSMITH_REMOTE_CACHE";
/// How many requests a server gets at once.
#[cfg(feature = "_build")]
pub(crate) const PARALLEL_REQUESTS: usize = 16;

const SIZE_VARIABLE: &str = "KERNELSMITH_CACHE_SIZE";
const DEFAULT_LIMIT: u64 = 5 << 30;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct CacheSettings {
    pub enabled: bool,
    pub dir: Option<PathBuf>,
    pub limit: u64,
}

impl CacheSettings {
    pub fn read(env: &BuildEnv) -> Result<Self> {
        let size = env.var(SIZE_VARIABLE);
        let enabled = env.var_switch("KERNELSMITH_CACHE")?.unwrap_or(true);
        let dir = named_dir(env).or_else(|| default_dir(env, std::env::consts::OS));
        let limit = match size {
            Some(text) => parse_size(&text).map_err(|error| error.about(SIZE_VARIABLE))?,
            None => DEFAULT_LIMIT,
        };
        Ok(Self {
            enabled,
            dir,
            limit,
        })
    }

    /// The cache's directory, unless the cache is off. Builds write to it, so Cargo must not watch it.
    pub fn dir_in_use(&self, env: &BuildEnv) -> Option<&Path> {
        if !self.enabled || env.is_docs_rs() {
            return None;
        }
        let dir = self.dir.as_deref()?;
        env.watch_list().never_watch(&dir.join(LAYOUT));
        Some(dir)
    }
}

fn named_dir(env: &BuildEnv) -> Option<PathBuf> {
    const VARIABLE: &str = "KERNELSMITH_CACHE_DIR";
    let named = Path::new(env.var_os(VARIABLE)?);
    // Cargo starts each script in its own package, which may be a dependency's.
    if named.is_relative() && env.cargo_out_dir().is_some() {
        env.warn(format!(
            "{VARIABLE} is ignored, since `{}` is not an absolute path",
            named.display()
        ));
        return None;
    }
    Some(env.absolute(named))
}

fn default_dir(env: &BuildEnv, system: &str) -> Option<PathBuf> {
    let caches = match system {
        "windows" => absolute_dir_in(env, "LOCALAPPDATA")?,
        "macos" => absolute_dir_in(env, "HOME")?.join("Library/Caches"),
        _ => match absolute_dir_in(env, "XDG_CACHE_HOME") {
            Some(dir) => dir,
            None => absolute_dir_in(env, "HOME")?.join(".cache"),
        },
    };
    Some(caches.join("kernelsmith"))
}

/// A relative directory would land in whichever package is being built, and so counts as unset.
fn absolute_dir_in(env: &BuildEnv, variable: &str) -> Option<PathBuf> {
    let dir = PathBuf::from(env.var_os(variable)?);
    if dir.is_absolute() { Some(dir) } else { None }
}

/// `500M`, `1.5 GiB` or a number of bytes. The units are powers of 1024 however they are spelled.
pub(crate) fn parse_size(text: &str) -> Result<u64> {
    let lower = text.trim().to_ascii_lowercase();
    let unit = lower.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = &lower[..lower.len() - unit.len()];
    if let Ok(number) = number.parse::<f64>()
        && let Some(bytes) = bytes_in_unit(unit.trim_start())
    {
        return Ok((number * bytes as f64) as u64);
    }
    Err(Error::input(format!("`{text}` is not a size")).help("write it as in `500M` or `5G`"))
}

fn bytes_in_unit(unit: &str) -> Option<u64> {
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b'));
    match prefix.unwrap_or(unit) {
        "" => Some(1),
        "k" => Some(1 << 10),
        "m" => Some(1 << 20),
        "g" => Some(1 << 30),
        "t" => Some(1 << 40),
        _ => None,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_people_write_them() {
        for (text, bytes) in [
            ("123", 123),
            ("2k", 2048),
            ("500 MB", 500 << 20),
            ("1.5GiB", 3 << 29),
        ] {
            assert_eq!(parse_size(text).unwrap(), bytes);
        }
        for text in ["", "G", "-1", "5 gigs", "1,5G"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_relative_dir_never_lands_in_a_package() {
        let vars = [
            ("XDG_CACHE_HOME", "/x"),
            ("KERNELSMITH_CACHE_DIR", "~/kc"),
            ("OUT_DIR", "/o"),
            ("TARGET", "t"),
        ];
        let env = BuildEnv::new(vars, None).unwrap();
        assert_eq!(
            CacheSettings::read(&env).unwrap().dir,
            default_dir(&env, std::env::consts::OS)
        );
    }

    #[test]
    fn each_system_has_its_usual_place_and_the_limit_is_five_gibibytes() {
        let env = BuildEnv::new(
            [
                ("HOME", "/h"),
                ("LOCALAPPDATA", "/l"),
                ("XDG_CACHE_HOME", "relative"),
            ],
            None,
        )
        .unwrap();
        for (system, dir) in [
            ("linux", "/h/.cache"),
            ("macos", "/h/Library/Caches"),
            ("windows", "/l"),
        ] {
            assert_eq!(
                default_dir(&env, system),
                Some(PathBuf::from(dir).join("kernelsmith"))
            );
        }
        assert_eq!(
            CacheSettings::read(&env).unwrap().limit,
            5 * 1024 * 1024 * 1024
        );
    }
}
