//! A compile of host code for its debug info, from which the types of its functions are read.
//!
//! It keeps the optimization of the real compile. So the source sees the same macros, and clang also describes the
//! functions that it calls.

use std::path::Path;

use crate::Result;
use crate::debug_info::{Emitted, host};
use crate::engine::{Arg, Session, Step};
use crate::product::MAX_OBJECT_SIZE;
use crate::util::fs;

/// In the scratch directory.
pub(crate) const OBJECT: &str = "host.o";

/// They follow the user's flags, and undo any that would change the debug info or the kind of output.
pub(crate) fn flags(session: &Session<'_>, compiler: &Path) -> Vec<&'static str> {
    let mut flags = vec![
        "-g2",
        "-gdwarf-4",
        "-gz=none",
        "-gno-split-dwarf",
        "-fno-debug-types-section",
        "-fno-lto",
    ];
    // clang would leave a class to the source that holds its constructor.
    let version = session.query(compiler, &["--version"]).unwrap_or_default();
    if version.contains("clang") {
        flags.push("-fstandalone-debug");
    }
    flags
}

/// Ends a command of gcc's or clang's. With `main`, the source is included before that file.
pub(crate) fn finish_command(
    session: &Session<'_>,
    step: &mut Step,
    source: &Path,
    main: Option<&Path>,
) {
    step.args(flags(session, &step.action.tool.program));
    match main {
        Some(main) => step.arg("-include").source_arg(source).input_arg(main),
        None => step.source_arg(source),
    };
    step.arg("-o").arg(Arg::scratch(OBJECT));
}

/// `None` if the compiler made no object.
pub(crate) fn read_output(scratch: &Path) -> Result<Option<Emitted>> {
    let file = scratch.join(OBJECT);
    if !file.is_file() {
        return Ok(None);
    }
    host::read_object(&fs::read_limited(&file, MAX_OBJECT_SIZE)?).map(Some)
}
