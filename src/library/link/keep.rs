//! Keeping a shared library that only another one uses, as GSL leaves BLAS to whichever the program links.
//!
//! rustc links with `--as-needed`. GNU ld then keeps such a library, but lld drops it, and the program does not
//! start. No option of the linker's reaches a dependant, so the link gets an object that uses one of its symbols.

use std::path::{Path, PathBuf};

use super::dynamic_section;
use crate::env::BuildEnv;
use crate::util::{fs, text};
use crate::{Error, Result};

/// Makes that object in `dir`, if any of these shared libraries needs it.
pub(super) fn object_for(
    env: &BuildEnv,
    libraries: &[PathBuf],
    dir: &Path,
) -> Result<Option<PathBuf>> {
    let symbols = symbols_between(libraries);
    if symbols.is_empty() {
        return Ok(None);
    }
    let mut code = String::from("#![no_std]\n");
    for (index, symbol) in symbols.iter().enumerate() {
        code += &format!(
            "extern \"C\" {{ #[link_name = {symbol:?}] fn f{index}(); }}\n\
             #[used] static KEEP_{index}: unsafe extern \"C\" fn() = f{index};\n"
        );
    }
    let source = dir.join("keep.rs");
    let object = dir.join("keep.o");
    fs::write(&source, code)?;

    let mut rustc = env.command(env.cargo_var("RUSTC").unwrap_or("rustc"));
    rustc.args(["--crate-type=lib", "--emit=obj", "-Awarnings"]);
    // Two builders' objects must not define the same symbols.
    rustc.arg(format!("-Cmetadata={}", dir.display()));
    if let Some(target) = env.cargo_var("TARGET") {
        rustc.args(["--target", target]);
    }
    rustc.arg(&source).arg("-o").arg(&object);
    let finished = rustc
        .output()
        .map_err(Error::io("run", Path::new("rustc")))?;
    if !finished.status.success() {
        let headline = "rustc could not make the object that keeps a shared library in the link";
        return Err(Error::input(headline).detail(text::decode(&finished.stderr)));
    }
    Ok(Some(object))
}

/// One symbol of each library that another uses without naming it.
fn symbols_between(libraries: &[PathBuf]) -> Vec<String> {
    if libraries.len() < 2 {
        return Vec::new();
    }
    let mut all = Vec::new();
    for file in libraries {
        let section = dynamic_section::read(file).unwrap_or_default();
        let symbols = dynamic_section::read_symbols(file).unwrap_or_default();
        let soname = section.soname.unwrap_or_else(|| fs::file_name(file));
        all.push((soname, section.needed, symbols));
    }
    let mut kept = Vec::new();
    for (soname, _, provider) in &all {
        for (_, needed, user) in &all {
            if !needed.contains(soname)
                && let Some(symbol) = user.undefined.intersection(&provider.defined).next()
            {
                kept.push(symbol.clone());
                break;
            }
        }
    }
    kept
}
