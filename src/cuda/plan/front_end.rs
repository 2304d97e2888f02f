//! The runs of nvcc that tell the kernels' types: `-G`, as far as PTX.

use std::path::Path;
use std::sync::Arc;

use super::arch_sample;
use super::compile::keep_intermediates;
use super::planner::Planner;
use crate::Error;
use crate::Result;
use crate::cuda::archs::Offer;
use crate::cuda::reader::debug_ptx;
use crate::cuda::stages::{NvccDriver, NvccStages};
use crate::cuda::targets::{self, Language, Target};
use crate::cuda::{escape, variables};
use crate::debug_info::{Dialect, Emitted, probe};
use crate::embedded::cuda::{Arch, Suffix};
use crate::engine::{Arg, Graph, Step};
use crate::pipeline::front_end::{AllArchs, ArchTests, FrontEnd, Source};
use crate::pipeline::module_names;
use crate::product::MAX_OBJECT_SIZE;
use crate::toolchain::flags;
use crate::util::{fs, text};

/// nvcc leaves such a parameter out of its debug info. The attribute changes no layout.
const NO_GRID_CONSTANT: &str = "#undef __grid_constant__\n#define __grid_constant__\n";

/// The user's flags that `-G` repeats or contradicts. None of them changes a type.
const DROPPED_FLAGS: [&str; 8] = [
    "-G",
    "--device-debug",
    "-lineinfo",
    "--generate-line-info",
    "-dlto",
    "--dlink-time-opt",
    "-dopt",
    "--dopt",
];

impl FrontEnd for Planner<'_> {
    const ARCH_MACROS: &'static [&'static str] = &["__CUDA_ARCH"];
    const ERROR_SIGNS: &'static [&'static str] = &[
        "detected in the compilation of",
        "Internal Compiler Error",
        // The host's preprocessor.
        ": error: ",
        "fatal error",
    ];

    fn sources(&self) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        for (index, source) in self.selection.sources.iter().enumerate() {
            if source.language != Language::Cuda {
                continue;
            }
            let module = if self.build.has_module_per_file() {
                module_names::stem(&source.path)
            } else {
                self.build.request.name.clone()
            };
            let instances = self.instances.get(&source.path);
            sources.push(Source {
                index,
                module,
                dialect: Dialect::Cxx,
                archs: text::unique(source.targets.iter().map(|target| target.via.to_string())),
                has_fixed_archs: source.has_fixed_archs,
                flags: self.all_flags(&source.flags),
                instances: instances.cloned().unwrap_or_default(),
            });
        }
        Ok(sources)
    }

    fn sample_archs(&self, source: &Source, tests: &ArchTests) -> Vec<String> {
        let built: Vec<_> = source
            .archs
            .iter()
            .filter_map(|arch| Arch::parse(arch))
            .collect();
        let sample = arch_sample::choose(&self.allowed_archs(source), &built, tests);
        sample.iter().map(Arch::to_string).collect()
    }

    fn all_archs(&self, source: &Source, tests: &ArchTests) -> AllArchs {
        let allowed = self.allowed_archs(source);
        let newest = allowed.last().map_or(0, |arch| arch.number);
        AllArchs {
            archs: allowed.iter().map(Arch::to_string).collect(),
            has_unknown: arch_sample::arch_numbers(&tests.all)
                .iter()
                .any(|number| *number > newest),
        }
    }

    fn step(
        &self,
        source: &Source,
        arch: &str,
        main: Option<&Path>,
        graph: &mut Graph,
    ) -> Result<Step> {
        let own = &self.selection.sources[source.index];
        let arch = Arch::parse(arch)
            .ok_or_else(|| Error::input(format!("`{arch}` is no architecture")))?;
        let for_debug_info = targets::Source {
            flags: without_debug_flags(own.flags.iter().map(String::as_str)),
            ..own.clone()
        };
        let mut step = self.compile_command(&for_debug_info, &[Target::direct(arch)])?;
        for (name, flags) in variables::values(
            self.cx.env,
            [variables::PREPEND_FLAGS, variables::APPEND_FLAGS],
        ) {
            step.action.env.retain(|(other, _)| *other != name);
            step.env(
                &name,
                without_debug_flags(variables::words(&flags)).join(" "),
            );
        }
        step.arg("-G");
        if !self.has_device_debug_info(&own.flags) {
            step.arg("-U__CUDACC_DEBUG__");
        }
        if !self.build.split_archs
            && source.archs.len() > 1
            && source.archs.contains(&arch.to_string())
        {
            step.args([
                "-U__CUDA_ARCH_LIST__",
                &super::device::full_arch_list(&own.targets)?,
            ]);
        }

        let prelude = self.cx.work_dir.join("types/prelude.h");
        if graph.staged.iter().all(|(path, _)| *path != prelude) {
            let code = [NO_GRID_CONSTANT, probe::CHAR_PROBE].concat();
            graph.staged.push((prelude.clone(), code.into()));
        }
        step.arg("-include")
            .arg(escape::include_dir(&self.cx.session.roots, &prelude)?);
        step.inputs.files.push(prelude);

        // Only on the way to a fatbin does nvcc write the stub, which has the namespaces of `extern "C"` kernels.
        let has_comma = main.is_none() && module_names::stem(&own.path).contains(',');
        let (phase, output) = if self.scratch_suits_fatbinary() && !has_comma {
            keep_intermediates(&mut step);
            ("-fatbin", "unused.fatbin")
        } else {
            ("-ptx", "debug.ptx")
        };
        self.add_source(&mut step, own, &own.path, main, phase)?;
        step.arg("-o").arg(Arg::scratch(output));
        step.action.driver = Some(Arc::new(NvccDriver {
            keeps_only_types: true,
        }));
        step.action.splitter = Some(Arc::new(NvccStages {
            caches_stages: false,
        }));
        Ok(step)
    }

    fn read_output(scratch: &Path) -> Result<Option<Emitted>> {
        let files = fs::entries(scratch);
        let read = |ending: &str| {
            let file = files
                .iter()
                .find(|file| fs::file_name(file).ends_with(ending));
            file.map(|file| fs::read_limited(file, MAX_OBJECT_SIZE))
                .transpose()
        };
        let Some(ptx) = read(".ptx")? else {
            return Ok(None);
        };
        let stub = read(".stub.c")?.unwrap_or_default();
        debug_ptx::read(&ptx, &String::from_utf8_lossy(&stub)).map(Some)
    }
}

impl Planner<'_> {
    /// The virtual architectures that the toolkit has and the source allows, the oldest first.
    fn allowed_archs(&self, source: &Source) -> Vec<Arch> {
        let offer = &self.toolkit.offer;
        let Offer::Toolkit { numbers, .. } = offer else {
            return Vec::new();
        };
        let own = &self.selection.sources[source.index];
        let mut archs = Vec::new();
        for &number in numbers.iter().filter(|number| own.allows(**number)) {
            let plain = Arch::plain(number).ptx();
            let specific = Arch {
                suffix: Suffix::Specific,
                ..plain
            };
            archs.push(plain);
            if offer.check(specific, "").is_ok() {
                archs.push(specific);
            }
        }
        archs
    }
}

/// The words without those that `-G` repeats or contradicts.
fn without_debug_flags<'a>(words: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let (option, mut value) = word.split_once('=').unwrap_or((word, ""));
        let mut flag = vec![word.to_owned()];
        let takes_next = option == word && (flags::is_forwarder(word) || word.ends_with("-dopt"));
        if takes_next && let Some(next) = words.next() {
            value = next;
            flag.push(next.to_owned());
        }
        // `-G` gives the front end a level of its own, and it takes only one.
        let is_level = option == "-Xcicc" && value.starts_with("-O");
        if !DROPPED_FLAGS.contains(&option) && !is_level {
            kept.extend(flag);
        }
    }
    kept
}
