//! Rust declarations for the headers of a project that was built.

use std::path::PathBuf;

use super::link::usage::{Usage, Usages};
use super::runtime::Runtime;
use crate::Result;
use crate::bindings::{Bindings, HeaderOptions};

impl Runtime {
    /// Writes `OUT_DIR/kernelsmith/NAME.bindings.rs` with the linked targets' include directories and defines.
    ///
    /// Takes a header or a [`Bindings`], and returns the file's path.
    pub fn bindings(&self, bindings: impl Into<Bindings>) -> Result<PathBuf> {
        let bindings = bindings.into();
        let usage = usage_for_header(&self.usages, bindings.is_cxx());
        let header_options = HeaderOptions {
            includes: usage.includes,
            defines: usage.defines,
            flags: usage.layout_flags,
            ..Default::default()
        };
        self.setup.run(self.out_dir.as_deref(), |session| {
            bindings.write(session, &self.name, &header_options, |_| Ok(()))
        })
    }
}

fn usage_for_header(usages: &Usages, is_cxx: bool) -> Usage {
    let mut usage = if is_cxx {
        usages.cxx.clone()
    } else {
        usages.c.clone()
    };
    // A project with one language gives its flags for both, and clang refuses the other's `-std=`.
    usage
        .layout_flags
        .retain(|flag| match flag.strip_prefix("-std=") {
            Some(standard) => standard.contains("++") == is_cxx,
            None => true,
        });
    usage
}
