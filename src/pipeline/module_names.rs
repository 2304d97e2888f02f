//! The names of modules that stand for one source each.

use std::collections::HashMap;
use std::path::Path;

use super::Context;
use crate::{Error, Result};

pub(crate) fn stem(source: &Path) -> String {
    source
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// The module of each source. Two sources with one stem are an error.
pub(crate) fn of_sources(cx: &Context<'_>) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let mut seen = HashMap::new();
    for source in &cx.sources {
        let name = stem(source);
        // Some file systems ignore case.
        if let Some(earlier) = seen.insert(name.to_lowercase(), source) {
            let first = cx.env.show(earlier);
            let second = cx.env.show(source);
            return Err(Error::input(format!(
                "{first} and {second} would both be the module `{name}`"
            ))
            .help("a module is named by its file's stem: rename one, or `exclude` it"));
        }
        names.push(name);
    }
    Ok(names)
}
