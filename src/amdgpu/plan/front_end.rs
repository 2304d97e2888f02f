//! The runs of clang that tell the kernels' types: an object with debug info, not optimized.

use std::path::Path;

use super::planner::{Language, Planner};
use crate::Result;
use crate::amdgpu::{debug_object, wanted};
use crate::debug_info::{Dialect, Emitted};
use crate::engine::{Arg, Graph, Step};
use crate::pipeline::Backend;
use crate::pipeline::front_end::{AllArchs, ArchTests, FrontEnd, Source};
use crate::product::MAX_OBJECT_SIZE;
use crate::util::fs;

const OBJECT: &str = "debug.o";

/// They follow the user's flags, and undo any that would change the debug info or the kind of output.
const FLAGS: [&str; 12] = [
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
const SAMPLE: [&str; 2] = ["gfx90a", "gfx1100"];
/// A chip for each macro that names a generation.
const GENERATIONS: [(&str, &str); 4] = [
    ("__GFX9__", "gfx90a"),
    ("__GFX10__", "gfx1030"),
    ("__GFX11__", "gfx1100"),
    ("__GFX12__", "gfx1200"),
];

/// The planner, with the targets that are built.
pub(super) struct Clang<'a> {
    pub planner: &'a Planner<'a>,
    pub targets: &'a [String],
}

impl FrontEnd for Clang<'_> {
    const ARCH_MACROS: &'static [&'static str] = &["__gfx", "__GFX", "__AMDGCN_WAVEFRONT_SIZE"];
    const ERROR_SIGNS: &'static [&'static str] = &[" generated", "error in backend"];

    fn sources(&self) -> Result<Vec<Source>> {
        let Planner { build, cx, .. } = *self.planner;
        let modules = build.module_names(cx)?;
        let mut flags = build.request.flags.iter();
        let has_fixed_archs =
            !build.request.archs.is_empty() || flags.any(|flag| wanted::in_flag(flag).is_some());
        let mut sources = Vec::new();
        for (index, &language) in self.planner.languages.iter().enumerate() {
            // In a library, a C file is the host's.
            if build.output.is_library() && language != Language::Hip {
                continue;
            }
            let module = modules.get(index).filter(|_| build.module_per_file);
            let instances = self.planner.instances.get(&cx.sources[index]);
            sources.push(Source {
                index,
                module: module.unwrap_or(&build.request.name).clone(),
                dialect: if language == Language::Hip {
                    Dialect::Cxx
                } else {
                    Dialect::C
                },
                archs: self.targets.to_vec(),
                has_fixed_archs,
                flags: self.planner.flags[index].clone(),
                instances: instances.cloned().unwrap_or_default(),
            });
        }
        Ok(sources)
    }

    fn sample_archs(&self, _source: &Source, tests: &ArchTests) -> Vec<String> {
        self.named_in(&tests.beside_kernels).archs
    }

    fn all_archs(&self, _source: &Source, tests: &ArchTests) -> AllArchs {
        self.named_in(&tests.all)
    }

    fn step(
        &self,
        source: &Source,
        arch: &str,
        main: Option<&Path>,
        _graph: &mut Graph,
    ) -> Result<Step> {
        let planner = self.planner;
        let has_libs = matches!(planner.libs_for(arch), Ok(Some(_)));
        let mut step = planner.compile_command(source.index, arch, has_libs);
        step.args(FLAGS);
        let mut levels = planner.flags[source.index]
            .iter()
            .filter(|flag| flag.starts_with("-O"));
        if levels.next_back().is_none_or(|level| level != "-O0") {
            step.args(["-D__OPTIMIZE__", "-U__NO_INLINE__"]);
        }
        // Inline assembly may need a constant that only the optimizer finds.
        step.action.retry_args = vec!["-O3".into()];
        if source.dialect == Dialect::Cxx {
            if step.action.args.contains(&Arg::from("-fgpu-rdc")) {
                step.args(["-fno-gpu-rdc", "-D__CLANG_RDC__"]);
            }
            step.arg("-fhip-emit-relocatable");
            if main.is_some() {
                step.arg("-fno-access-control");
            }
        }
        step.arg("-o").arg(Arg::scratch(OBJECT));
        planner.add_source(&mut step, source.index, main);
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

impl Clang<'_> {
    /// [`SAMPLE`], and each chip whose macro is tested.
    fn named_in(&self, tests: &str) -> AllArchs {
        let mut named: Vec<_> = SAMPLE.map(String::from).into();
        for word in tests.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
            if let Some((_, chip)) = GENERATIONS.iter().find(|(name, _)| *name == word) {
                named.push(chip.to_string());
            } else if word.starts_with("__gfx") && word.ends_with("__") {
                // As in `__gfx942__` and `__gfx11_generic__`.
                named.push(word.trim_matches('_').replace('_', "-"));
            }
        }
        let known = &self.planner.toolchain.processors;
        let (archs, unknown): (Vec<_>, Vec<_>) =
            named.into_iter().partition(|name| known.contains(name));
        AllArchs {
            archs,
            has_unknown: !unknown.is_empty(),
        }
    }
}
