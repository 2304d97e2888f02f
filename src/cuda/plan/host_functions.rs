//! The compiles that tell the types of a library's host functions.

use std::cell::RefCell;
use std::path::Path;

use super::compile::define_arch_list;
use super::nvcc::{keep_intermediates, track_dependencies};
use super::planner::Planner;
use crate::cuda::escape;
use crate::cuda::stages::NvccRun;
use crate::cuda::targets::{self, Language, Target};
use crate::debug_info::{Dialect, Emitted};
use crate::engine::{Arg, Graph, Step};
use crate::library::host_debug_info;
use crate::library::steps::Library;
use crate::pipeline::compile::front_end::{DebugCompiler, HostFrontEnd, HostSource, Source};
use crate::{Error, Result};

/// With this, nvcc makes no device code, which takes nearly all of its time.
const SYNTAX_ONLY: &str = "--fdevice-syntax-only";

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

    /// The host code is the same for all of a source's architectures, so one will do.
    fn one_target(&self, index: usize) -> Result<Target> {
        let source = &self.planner.selection.sources[index];
        if let Some(target) = source.targets.last() {
            return Ok(Target::direct(target.via));
        }
        let oldest = self.planner.allowed_archs(index).into_iter().next();
        let oldest = oldest.ok_or_else(|| Error::input("the toolkit has no architecture"))?;
        Ok(Target::direct(oldest))
    }

    /// nvcc hands the host code of a CUDA file to the host's compiler.
    fn through_nvcc(&self, index: usize, main: Option<&Path>) -> Result<Step> {
        let planner = self.planner;
        let session = planner.cx.session;
        let source = &planner.selection.sources[index];
        let mut step = planner.command_without_debug_flags(source, self.one_target(index)?)?;
        if planner.has_device_debug_info(&source.flags) {
            step.arg("-D__CUDACC_DEBUG__");
        }
        if source.targets.len() > 1 {
            define_arch_list(&mut step, &source.targets)?;
        }
        let help = session.query(&planner.toolkit.nvcc.program, &["--help"]);
        if help.is_ok_and(|help| help.contains(SYNTAX_ONLY)) {
            step.arg(SYNTAX_ONLY);
        }
        if let Some(compiler) = &planner.toolkit.host_compiler
            && self.writes_dwarf()
        {
            let flags = host_debug_info::flags(session, &compiler.program);
            step.args(flags.into_iter().map(escape::host_flag));
        }
        if planner.scratch_suits_fatbinary() {
            keep_intermediates(&mut step);
        }
        planner.add_phase(&mut step, source, &source.path, "-c");
        track_dependencies(&mut step, NvccRun::ForTypes);
        planner.add_input(&mut step, source, &source.path, main)?;
        step.arg("-o").arg(Arg::scratch(host_debug_info::OBJECT));
        Ok(step)
    }

    /// The device compiler's own debug info. A C or C++ file is read as CUDA for it.
    fn for_device(&self, index: usize, main: Option<&Path>, graph: &mut Graph) -> Result<Step> {
        let planner = self.planner;
        let mut source: targets::Source = planner.selection.sources[index].clone();
        if source.language != Language::Cuda {
            // These are for the host's compiler, and may define macros.
            let flags = planner.host_flags(&source)?;
            source.flags = flags.iter().map(|flag| escape::host_flag(flag)).collect();
        }
        let mut step = planner.debug_command(&source, self.one_target(index)?.via)?;
        planner.finish_debug_command(&mut step, &source, main, graph)?;
        Ok(step)
    }
}

impl HostFrontEnd for HostCompilers<'_> {
    fn sources(&self) -> Vec<HostSource> {
        let mut sources = Vec::new();
        for (index, source) in self.planner.selection.sources.iter().enumerate() {
            let mut object = None;
            if source.language != Language::Cuda || !source.targets.is_empty() {
                object = Some(self.library.borrow().object_of(&source.path));
            } else if self.one_target(index).is_err() {
                continue;
            }
            sources.push(HostSource {
                index,
                object,
                flags: self.planner.all_flags(&source.flags),
            });
        }
        sources
    }

    fn writes_dwarf(&self) -> bool {
        !self.planner.toolkit.platform.is_windows()
    }
}

impl DebugCompiler for HostCompilers<'_> {
    const ERROR_SIGNS: &'static [&'static str] = Planner::ERROR_SIGNS;

    fn step(
        &self,
        source: &Source,
        _arch: &str,
        main: Option<&Path>,
        graph: &mut Graph,
    ) -> Result<Step> {
        let planner = self.planner;
        let file = &planner.selection.sources[source.index];
        if source.dialect != Dialect::Host {
            return self.for_device(source.index, main, graph);
        }
        if file.language == Language::Cuda {
            return self.through_nvcc(source.index, main);
        }
        let mut step = planner.host_command(&mut self.library.borrow_mut(), file)?;
        if self.writes_dwarf() {
            host_debug_info::finish_command(planner.cx.session, &mut step, &file.path, main);
        } else {
            step.source_arg(&file.path)
                .arg("-o")
                .arg(Arg::scratch(host_debug_info::OBJECT));
        }
        Ok(step)
    }

    fn read_output(scratch: &Path) -> Result<Option<Emitted>> {
        if let Some(emitted) = host_debug_info::read_output(scratch)? {
            return Ok(Some(emitted));
        }
        Ok(Planner::read_output(scratch)?.map(Emitted::with_looked_up_functions))
    }
}
