//! What keeps a finished build from serving other machines, or from being checked.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::cmake::built::Built;
use crate::cmake::cached::assembler_reads_file;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{fields, items};
use crate::cmake::link::refuse_thin_archive;
use crate::env::BuildEnv;
use crate::library::link::item::Item;
use crate::util::{fs, text};
use crate::{Error, ErrorKind, Result};

/// `compiled` are the files that the compilers read.
pub(super) fn refuse_assemblers_files(env: &BuildEnv, compiled: &HashSet<PathBuf>) -> Result<()> {
    for file in compiled {
        if assembler_reads_file(&fs::read(file).unwrap_or_default()) {
            let headline = format!(
                "no prebuilt folder can stand for {}, which has the assembler read a file",
                env.show(file)
            );
            return Err(Error::new(ErrorKind::Prebuilt, headline)
                .detail("A check could not tell when that file changes.")
                .help("do without that, or without `prebuilt`"));
        }
    }
    Ok(())
}

/// The link would refuse one too, but only once the old folder is gone.
pub(super) fn refuse_thin_archives(built: &Built) -> Result<()> {
    for item in &built.link_line {
        if let Item::Archive { file, .. } = item {
            refuse_thin_archive(file)?;
        }
    }
    Ok(())
}

/// Such a path is harmless until the code opens it, which only the author can tell.
pub(super) fn warn_of_paths_in_defines(tree: &Tree<'_>, targets: &[&Value]) {
    let own_dirs = [&tree.home, tree.prefix, tree.source].map(|dir: &Path| fs::with_slashes(dir));
    let mut names = Vec::new();
    for group in targets
        .iter()
        .flat_map(|target| items(&target["compileGroups"]))
    {
        for define in fields(&group["defines"], "define") {
            if let Some((name, value)) = define.split_once('=')
                && own_dirs.iter().any(|dir| value.contains(dir))
            {
                names.push(name);
            }
        }
    }
    for name in text::unique(names) {
        tree.session.env.warn(format!(
            "the macro {name} holds a path of this build, which the prebuilt code keeps and its users will not have"
        ));
    }
}
