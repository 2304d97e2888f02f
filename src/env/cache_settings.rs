//! Where the cache is and how large it may grow.

use std::path::{Path, PathBuf};

use super::build_env::BuildEnv;
use crate::{Error, Result};

/// A release with another layout or key uses another name, and so never reads this one.
pub(crate) const LAYOUT: &str = "v3";

const DEFAULT_LIMIT: u64 = 5 << 30;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct CacheSettings {
    pub enabled: bool,
    pub dir: Option<PathBuf>,
    pub limit: u64,
}

impl CacheSettings {
    pub fn read(env: &BuildEnv) -> Result<Self> {
        let limit = env
            .var("KERNELSMITH_CACHE_SIZE")
            .map(|text| parse_size(&text))
            .transpose();
        Ok(Self {
            enabled: env.var_switch("KERNELSMITH_CACHE")?.unwrap_or(true),
            dir: named_dir(env).or_else(|| default_dir(env, std::env::consts::OS)),
            limit: limit
                .map_err(|error| error.about("KERNELSMITH_CACHE_SIZE"))?
                .unwrap_or(DEFAULT_LIMIT),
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
    // A relative one would land in whichever package is being built.
    let absolute = |name| {
        env.var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let caches = match system {
        "windows" => absolute("LOCALAPPDATA")?,
        "macos" => absolute("HOME")?.join("Library/Caches"),
        _ => absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?,
    };
    Some(caches.join("kernelsmith"))
}

/// `500M`, `1.5 GiB` or a number of bytes. The units are powers of 1024 however they are spelled.
pub(crate) fn parse_size(text: &str) -> Result<u64> {
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(
        lower
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(lower.len()),
    );
    let unit = unit.trim_start();
    let unit = unit
        .strip_suffix("ib")
        .or(unit.strip_suffix('b'))
        .unwrap_or(unit);
    match (
        number.parse::<f64>(),
        ["", "k", "m", "g", "t"]
            .iter()
            .position(|known| *known == unit),
    ) {
        (Ok(number), Some(power)) => Ok((number * (1u64 << (10 * power)) as f64) as u64),
        _ => {
            Err(Error::input(format!("`{text}` is not a size"))
                .help("write it as in `500M` or `5G`"))
        }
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
