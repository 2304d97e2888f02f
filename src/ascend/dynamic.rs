//! The sources that go with an adapter, for CANN to compile on another machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::dirs;
use super::operator::Target;
use crate::Result;
use crate::env::BuildEnv;
use crate::pipeline::{Context, Request};
use crate::util::fs;

/// Holds the adapter and the source.
pub(super) const SOURCES: &str = "dynamic";
/// Every adapter has its compiler search this directory.
const HEADERS: &str = "ascendc/common";

/// The contents of each file, by its path from `<name>_impl`.
#[derive(Default)]
pub(super) struct Copies(pub BTreeMap<PathBuf, Vec<u8>>);

impl Copies {
    /// Adds a target's sources and headers, and leaves it only the include directories that were not copied.
    pub fn gather(
        &mut self,
        cx: &Context<'_>,
        request: &Request,
        toolkit: &Path,
        target: &mut Target,
    ) -> Result<()> {
        let mut search_dirs = target.includes.clone();
        search_dirs.extend(target.source.parent().map(Path::to_owned));
        let files = dirs::files_in_reach(
            cx,
            request,
            toolkit,
            &target.source,
            Vec::new(),
            &search_dirs,
        )?;
        let top = target
            .source
            .ancestors()
            .nth(target.source_name.components().count())
            .unwrap_or(&target.source);
        let own: Vec<_> = target
            .includes
            .extract_if(.., |dir| !dir.starts_with(toolkit))
            .collect();
        for (dir, copy) in [(top, SOURCES)]
            .into_iter()
            .chain(own.iter().map(|dir| (dir.as_path(), HEADERS)))
        {
            cx.env.watch(dir);
            for file in &files {
                let Ok(name) = file.strip_prefix(dir) else {
                    continue;
                };
                self.add(cx.env, file, &Path::new(copy).join(name))?;
            }
        }
        for path in target
            .flags
            .iter()
            .map(Path::new)
            .filter(|path| path.is_absolute() && !path.starts_with(toolkit))
        {
            cx.env.warn(format!(
                "the adapter names {}, which is not copied with it",
                path.display()
            ));
        }
        target.described_by.extend(files);
        Ok(())
    }

    fn add(&mut self, env: &BuildEnv, file: &Path, place: &Path) -> Result<()> {
        let cause = match fs::without_climbs(place) {
            None => "its `#include` climbs too many directories".into(),
            Some(place) => {
                let bytes = fs::read(file)?;
                if *self.0.entry(place.clone()).or_insert_with(|| bytes.clone()) == bytes {
                    return Ok(());
                }
                format!("another file is already {}", place.display())
            }
        };
        env.warn(format!(
            "{} is not copied with the adapter, since {cause}",
            env.show(file)
        ));
        Ok(())
    }
}
