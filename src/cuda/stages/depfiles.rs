//! One depfile for all the runs of the preprocessor in a compile.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::cuda::scanners;
use crate::engine::{Hook, Reason};
use crate::inputs::depfile;
use crate::util::fs;

/// What the code that nvcc generates for the host includes. The host compiler looks for these in
/// the user's directories too, and nvcc lists none of them.
const STUB_INCLUDES: &str = "#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__\n\
    #include \"crt/host_runtime.h\"\n#include \"fatbinary_section.h\"\n";

#[derive(Clone, Copy)]
pub(super) enum Syntax {
    /// What gcc and clang write.
    Make,
    /// One path on each line, with only spaces escaped.
    Nvcc,
}

/// Writes a source that includes only those headers, and returns its path.
pub(super) fn write_stub_includes(scratch: &Path) -> Result<String, Reason> {
    let file = scratch.join("stub-includes.cpp");
    std::fs::write(&file, STUB_INCLUDES).map_err(|error| error.to_string())?;
    Ok(file.display().to_string())
}

/// Writes the files of all `depfiles` to `merged`, in the syntax that nvcc would.
pub(super) fn merge(depfiles: Vec<PathBuf>, syntax: Syntax, merged: PathBuf) -> Hook {
    Hook::new(move |_| {
        let mut lines = String::from("output : \\\n");
        for file in &depfiles {
            let text = String::from_utf8_lossy(&fs::read(file)?).into_owned();
            let listed = match syntax {
                Syntax::Make => depfile::parse(&text),
                Syntax::Nvcc => scanners::parse_depfile(&text),
            };
            let Some(paths) = listed else {
                return Err(Error::input("the preprocessor listed no files"));
            };
            for path in paths {
                lines += &format!("    {} \\\n", path.replace(' ', "\\ "));
            }
        }
        fs::write(&merged, lines)
    })
}
