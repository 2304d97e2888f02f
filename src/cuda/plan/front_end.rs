//! The runs of nvcc that tell the kernels' types: `-G`, as far as PTX.

use std::path::{Path, PathBuf};

use super::arch_sample;
use super::compile::define_arch_list;
use super::nvcc::{keep_intermediates, track_dependencies};
use super::planner::{Planner, stage_once};
use crate::cuda::archs::Available;
use crate::cuda::reader::debug_ptx;
use crate::cuda::stages::NvccRun;
use crate::cuda::targets::{self, Language, Target};
use crate::cuda::{escape, variables};
use crate::debug_info::{Dialect, Emitted, probe};
use crate::embedded::cuda::{Arch, Suffix};
use crate::engine::{Arg, Graph, Step};
use crate::pipeline::compile::front_end::{AllArchs, ArchTests, DebugCompiler, FrontEnd, Source};
use crate::pipeline::module_names;
use crate::product::MAX_OBJECT_SIZE;
use crate::toolchain::flags;
use crate::util::{fs, text};
use crate::{Error, Result};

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
        let sample = arch_sample::choose(&self.allowed_archs(source.index), &built, tests);
        sample.iter().map(Arch::to_string).collect()
    }

    fn all_archs(&self, source: &Source, tests: &ArchTests) -> AllArchs {
        let allowed = self.allowed_archs(source.index);
        let newest = allowed.last().map_or(0, |arch| arch.number);
        let tested = arch_sample::arch_numbers(&tests.all);
        AllArchs {
            archs: allowed.iter().map(Arch::to_string).collect(),
            // The source has code for a chip that this toolkit does not know.
            has_unknown: tested.iter().any(|number| *number > newest),
        }
    }
}

impl DebugCompiler for Planner<'_> {
    const ERROR_SIGNS: &'static [&'static str] = &[
        "detected in the compilation of",
        "Internal Compiler Error",
        // The host's preprocessor.
        ": error: ",
        "fatal error",
    ];

    fn step(
        &self,
        source: &Source,
        arch: &str,
        main: Option<&Path>,
        graph: &mut Graph,
    ) -> Result<Step> {
        let cuda_source = &self.selection.sources[source.index];
        let arch = Arch::parse(arch)
            .ok_or_else(|| Error::input(format!("`{arch}` is no architecture")))?;
        let mut step = self.debug_command(cuda_source, arch)?;
        // The real compile sees all its architectures in that macro, and kernels' names can depend on it.
        let is_built = source.archs.contains(&arch.to_string());
        if is_built && !self.build.split_archs && source.archs.len() > 1 {
            define_arch_list(&mut step, &cuda_source.targets)?;
        }
        self.finish_debug_command(&mut step, cuda_source, main, graph)?;
        Ok(step)
    }

    fn read_output(scratch: &Path) -> Result<Option<Emitted>> {
        let files = fs::entries(scratch);
        let Some(ptx) = read_file_ending_in(&files, ".ptx")? else {
            return Ok(None);
        };
        let stub = read_file_ending_in(&files, ".stub.c")?.unwrap_or_default();
        debug_ptx::read(&ptx, &String::from_utf8_lossy(&stub)).map(Some)
    }
}

impl Planner<'_> {
    /// The source's own command with `-G`, and no files yet.
    pub(super) fn debug_command(&self, source: &targets::Source, arch: Arch) -> Result<Step> {
        let mut step = self.command_without_debug_flags(source, Target::direct(arch))?;
        step.arg("-G");
        // `-G` defines this, and the source must see the macros of the real compile.
        if !self.has_device_debug_info(&source.flags) {
            step.arg("-U__CUDACC_DEBUG__");
        }
        Ok(step)
    }

    /// The source's own command, less [`DROPPED_FLAGS`], with no files yet.
    pub(super) fn command_without_debug_flags(
        &self,
        source: &targets::Source,
        target: Target,
    ) -> Result<Step> {
        let for_debug_info = targets::Source {
            flags: without_debug_flags(&source.flags),
            ..source.clone()
        };
        let mut step = self.compile_command(&for_debug_info, &[target])?;
        // nvcc takes more flags from these.
        let names = [variables::PREPEND_FLAGS, variables::APPEND_FLAGS];
        for (name, value) in variables::values(self.cx.env, names) {
            let words: Vec<_> = variables::words(&value).map(String::from).collect();
            step.action.env.retain(|(other, _)| *other != name);
            step.env(&name, without_debug_flags(&words).join(" "));
        }
        Ok(step)
    }

    pub(super) fn finish_debug_command(
        &self,
        step: &mut Step,
        source: &targets::Source,
        main: Option<&Path>,
        graph: &mut Graph,
    ) -> Result<()> {
        self.include_prelude(step, graph)?;

        // Only on the way to a fatbin does nvcc write the stub, which has the namespaces of `extern "C"` kernels.
        // A comma in the names of the intermediates rules that out.
        let path = &source.path;
        let has_comma = main.is_none() && module_names::stem(path).contains(',');
        let (phase, output) = if self.scratch_suits_fatbinary() && !has_comma {
            keep_intermediates(step);
            ("-fatbin", "unused.fatbin")
        } else {
            ("-ptx", "debug.ptx")
        };
        self.add_phase(step, source, path, phase);
        track_dependencies(step, NvccRun::ForTypes);
        self.add_input(step, source, path, main)?;
        step.arg("-o").arg(Arg::scratch(output));
        Ok(())
    }

    /// Has a header of ours included before the source.
    fn include_prelude(&self, step: &mut Step, graph: &mut Graph) -> Result<()> {
        let prelude = self.cx.work_dir.join("types/prelude.h");
        stage_once(
            graph,
            &prelude,
            [NO_GRID_CONSTANT, probe::CHAR_PROBE].concat(),
        );
        step.arg("-include")
            .arg(escape::include_path(&self.cx.session.roots, &prelude)?);
        step.inputs.files.push(prelude);
        Ok(())
    }

    /// The virtual architectures that the toolkit has and a source allows, the oldest first.
    pub(super) fn allowed_archs(&self, index: usize) -> Vec<Arch> {
        let cuda_source = &self.selection.sources[index];
        let mut archs = Vec::new();
        for &number in &self.toolkit.archs.numbers {
            if !cuda_source.allows(number) {
                continue;
            }
            let plain = Arch::plain(number).ptx();
            let specific = Arch {
                suffix: Suffix::Specific,
                ..plain
            };
            archs.push(plain);
            if self.toolkit.archs.check(specific, "").is_ok() {
                archs.push(specific);
            }
        }
        archs
    }
}

/// The words without those that `-G` repeats or contradicts.
fn without_debug_flags(words: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    for flag in flags::parse(words) {
        // Not `flag.name`: to the parser, `-lineinfo` is `-l` with a value.
        let first_word = flag.words[0].as_str();
        let option = first_word.split('=').next().unwrap_or(first_word);
        // `-G` gives `cicc` an optimisation level, and it takes only one.
        let sets_cicc_level = option == "-Xcicc" && flag.value.starts_with("-O");
        if !DROPPED_FLAGS.contains(&option) && !sets_cicc_level {
            kept.extend_from_slice(flag.words);
        }
    }
    kept
}

fn read_file_ending_in(files: &[PathBuf], ending: &str) -> Result<Option<Vec<u8>>> {
    for file in files {
        if fs::file_name(file).ends_with(ending) {
            return fs::read_limited(file, MAX_OBJECT_SIZE).map(Some);
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_flags_go_with_their_values_and_those_of_other_tools_stay() {
        for (given, kept) in [
            ("-G -lineinfo -lm -O2 --device-debug", "-lm -O2"),
            ("-dopt on -DA --dopt=on -I b", "-DA -I b"),
            ("-Xcicc -O1 -Xcicc=-O2 -Xcicc -w", "-Xcicc -w"),
            (
                "-Xptxas -lineinfo -Xptxas=-O1",
                "-Xptxas -lineinfo -Xptxas=-O1",
            ),
        ] {
            let words: Vec<_> = given.split(' ').map(String::from).collect();
            assert_eq!(without_debug_flags(&words).join(" "), kept);
        }
    }
}
