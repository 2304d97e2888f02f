//! The compiles that tell the types of a library's host functions.

use std::cell::RefCell;
use std::path::Path;

use super::planner::Planner;
use super::sources::Language;
use crate::Result;
use crate::debug_info::Emitted;
use crate::engine::{Graph, Step};
use crate::library::host_debug_info;
use crate::library::steps::Library;
use crate::pipeline::compile::front_end::{DebugCompiler, HostFrontEnd, HostSource, Source};

pub(super) struct HostCompilers<'a> {
    planner: &'a Planner<'a>,
    library: RefCell<Library<'a>>,
}

impl<'a> HostCompilers<'a> {
    pub fn new(planner: &'a Planner<'a>) -> Self {
        Self {
            planner,
            library: RefCell::new(planner.new_library()),
        }
    }
}

impl HostFrontEnd for HostCompilers<'_> {
    fn sources(&self) -> Vec<HostSource> {
        let mut sources = Vec::new();
        for (index, source) in self.planner.sources.iter().enumerate() {
            sources.push(HostSource {
                index,
                object: Some(self.library.borrow().object_of(&source.path)),
                flags: source.flags.clone(),
            });
        }
        sources
    }

    /// clang does so for Windows too.
    fn writes_dwarf(&self) -> bool {
        true
    }
}

impl DebugCompiler for HostCompilers<'_> {
    /// clang's, and gcc's for a C file.
    const ERROR_SIGNS: &'static [&'static str] = &[" generated", ": error: ", "fatal error"];

    fn step(
        &self,
        source: &Source,
        _arch: &str,
        main: Option<&Path>,
        _graph: &mut Graph,
    ) -> Result<Step> {
        let planner = self.planner;
        let file = &planner.sources[source.index];
        let library = &mut self.library.borrow_mut();
        let mut step = if file.language == Language::Hip {
            planner.host_command(file, library, None)
        } else {
            planner.c_command(library, file)?
        };
        host_debug_info::finish_command(planner.cx.session, &mut step, &file.path, main);
        Ok(step)
    }

    fn read_output(scratch: &Path) -> Result<Option<Emitted>> {
        host_debug_info::read_output(scratch)
    }
}
