//! `kernelsmith cache`.

use crate::cache_dir::CacheDir;
use crate::env::cache_settings::{CacheSettings, parse_size};
use crate::pipeline::Setup;
use crate::{Error, ErrorKind, Result};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the cache's directory
    Place,
    /// Print the bytes that it takes
    Size,
    /// Remove the least recently used results until the rest fit
    Trim {
        /// Such as 500M or 2G [default: the cache's limit]
        size: Option<String>,
    },
    /// Remove every result. Files that kernelsmith did not write stay
    Clear,
}

pub(super) fn run(args: &Args) -> Result<String> {
    let CacheSettings {
        enabled,
        dir,
        limit,
    } = CacheSettings::read(&Setup::default().env()?)?;
    let dir = dir.ok_or_else(|| {
        Error::input("there is no home directory").help("set KERNELSMITH_CACHE_DIR")
    })?;
    let cache = CacheDir::new(&dir, limit);
    let trim = |target: u64| match (cache.size(), cache.trim(target)) {
        (before, left) if left <= target => Ok(format!(
            "removed {}; {} left",
            for_people(before.saturating_sub(left)),
            for_people(left)
        )),
        _ => Err(Error::new(
            ErrorKind::Io,
            format!("could not remove files in {}", dir.display()),
        )
        .help("check its permissions")),
    };
    match &args.action {
        None => Ok(format!(
            "place: {}{}\nsize:  {}\nlimit: {}",
            dir.display(),
            if enabled {
                ""
            } else {
                " (turned off by KERNELSMITH_CACHE)"
            },
            for_people(cache.size()),
            for_people(limit)
        )),
        Some(Action::Place) => Ok(dir.display().to_string()),
        Some(Action::Size) => Ok(cache.size().to_string()),
        Some(Action::Trim { size }) => trim(size.as_deref().map_or(Ok(limit), parse_size)?),
        Some(Action::Clear) => trim(0),
    }
}

fn for_people(bytes: u64) -> String {
    let unit = [("GiB", 30), ("MiB", 20), ("KiB", 10)]
        .into_iter()
        .find(|(_, shift)| bytes >> shift > 0);
    unit.map_or(format!("{bytes} bytes"), |(name, shift)| {
        format!("{:.1} {name}", bytes as f64 / f64::from(1u32 << shift))
    })
}
