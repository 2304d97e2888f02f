//! The runs of clang that tell the kernels' types: an object with debug info, not optimized.

use std::path::Path;

use super::compile::{WAVE_SIZE_MACRO, add_source};
use super::planner::Planner;
use super::sources::Language;
use crate::Result;
use crate::amdgpu::{debug_object, requested_archs};
use crate::debug_info::{Dialect, Emitted};
use crate::engine::{Arg, Graph, Step};
use crate::pipeline::Backend;
use crate::pipeline::compile::front_end::{AllArchs, ArchTests, DebugCompiler, FrontEnd, Source};
use crate::product::MAX_OBJECT_SIZE;
use crate::util::fs;

const OBJECT: &str = "debug.o";

/// They follow the user's flags, and undo any that would change the debug info or the kind of output.
const DEBUG_INFO_FLAGS: [&str; 12] = [
    "-c",
    "-O0",
    "-ferror-limit=0",
    "-g",
    "-gdwarf-4",
    "-gz=none",
    "-gno-split-dwarf",
    "-gno-simple-template-names",
    "-fno-debug-types-section",
    "-fstandalone-debug",
    "-fno-lto",
    "-Wno-unused-command-line-argument",
];

/// One chip with waves of 64 lanes, and one with waves of 32.
const SAMPLE_CHIPS: [&str; 2] = ["gfx90a", "gfx1100"];
/// A chip for each macro that names a generation.
const GENERATIONS: [(&str, &str); 4] = [
    ("__GFX9__", "gfx90a"),
    ("__GFX10__", "gfx1030"),
    ("__GFX11__", "gfx1100"),
    ("__GFX12__", "gfx1200"),
];

impl FrontEnd for Planner<'_> {
    const ARCH_MACROS: &'static [&'static str] = &["__gfx", "__GFX", WAVE_SIZE_MACRO];

    fn sources(&self) -> Result<Vec<Source>> {
        let Self { build, cx, .. } = *self;
        let module_names = build.module_names(cx)?;
        let mut sources = Vec::new();
        for (index, file) in self.sources.iter().enumerate() {
            // In a library, a C file is the host's.
            if build.output.is_library() && file.language != Language::Hip {
                continue;
            }
            let module = match module_names.get(index) {
                Some(name) if build.module_per_file => name,
                _ => &build.request.name,
            };
            let dialect = match file.language {
                Language::Hip => Dialect::Cxx,
                Language::C | Language::OpenCl => Dialect::C,
            };
            sources.push(Source {
                index,
                module: module.clone(),
                dialect,
                archs: self.targets.clone(),
                has_fixed_archs: requested_archs::is_set_by_build_script(&build.request),
                flags: file.flags.clone(),
                instances: self.instances.get(&file.path).cloned().unwrap_or_default(),
            });
        }
        Ok(sources)
    }

    fn sample_archs(&self, _source: &Source, tests: &ArchTests) -> Vec<String> {
        self.chips_tested_by(&tests.beside_kernels).archs
    }

    fn all_archs(&self, _source: &Source, tests: &ArchTests) -> AllArchs {
        self.chips_tested_by(&tests.all)
    }
}

impl DebugCompiler for Planner<'_> {
    const ERROR_SIGNS: &'static [&'static str] = &[" generated", "error in backend"];

    fn step(
        &self,
        source: &Source,
        arch: &str,
        main: Option<&Path>,
        _graph: &mut Graph,
    ) -> Result<Step> {
        let file = &self.sources[source.index];
        // `arch` may be only a sample, so it is no error if the device libraries lack it.
        let has_device_libs = matches!(self.device_libs_for(arch), Ok(Some(_)));
        let mut step = self.compile_command(file, arch, has_device_libs);
        step.args(DEBUG_INFO_FLAGS);
        // The source must see the macros of the real compile, which `-O0` would change.
        if is_optimized(&file.flags) {
            step.args(["-D__OPTIMIZE__", "-U__NO_INLINE__"]);
        }
        // Inline assembly may need a constant that only the optimizer finds.
        step.action.retry_args = vec!["-O3".into()];
        if file.language == Language::Hip {
            // With `-fgpu-rdc` clang makes bitcode and no object. Only that flag's macro is kept.
            if step.action.args.contains(&Arg::from("-fgpu-rdc")) {
                step.args(["-fno-gpu-rdc", "-D__CLANG_RDC__"]);
            }
            step.arg("-fhip-emit-relocatable");
            // The generated file may name private members.
            if main.is_some() {
                step.arg("-fno-access-control");
            }
        }
        step.arg("-o").arg(Arg::scratch(OBJECT));
        add_source(&mut step, &file.path, main);
        Ok(step)
    }

    fn read_output(scratch: &Path) -> Result<Option<Emitted>> {
        let file = scratch.join(OBJECT);
        if !file.is_file() {
            return Ok(None);
        }
        debug_object::read(&fs::read_limited(&file, MAX_OBJECT_SIZE)?).map(Some)
    }
}

impl Planner<'_> {
    /// [`SAMPLE_CHIPS`], and each chip whose macro is in these preprocessor conditions.
    fn chips_tested_by(&self, tests: &str) -> AllArchs {
        let mut named: Vec<_> = SAMPLE_CHIPS.map(String::from).into();
        for word in tests.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
            if let Some((_, chip)) = GENERATIONS.iter().find(|(name, _)| *name == word) {
                named.push(chip.to_string());
            } else if word.starts_with("__gfx") && word.ends_with("__") {
                // As in `__gfx942__` and `__gfx11_generic__`.
                named.push(word.trim_matches('_').replace('_', "-"));
            }
        }
        let known = &self.toolchain.processors;
        let (archs, unknown): (Vec<_>, Vec<_>) =
            named.into_iter().partition(|name| known.contains(name));
        AllArchs {
            archs,
            has_unknown: !unknown.is_empty(),
        }
    }
}

/// The last `-O` flag counts, and ours is `-O3`.
fn is_optimized(users_flags: &[String]) -> bool {
    let level = users_flags.iter().rfind(|flag| flag.starts_with("-O"));
    level.is_none_or(|level| level != "-O0")
}
