//! The steps of embedded modules: fatbins, cubins and PTX.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::code_file::CodeFile;
use super::compile::define_arch_list;
use super::nvcc::keep_intermediates;
use super::planner::Planner;
use crate::Result;
use crate::cuda::CudaOutput;
use crate::cuda::targets::{Source, Target};
use crate::embedded::cuda::Arch;
use crate::engine::{Arg, Outcome, Step, Tool};
use crate::library::link::driver::Implied;
use crate::pipeline::compiler::ReadBack;
use crate::pipeline::{Context, module_names};
use crate::product::{ModuleInfo, Product};
use crate::util::fs;

/// A module whose steps are planned.
struct Module {
    name: String,
    /// One fatbin, or one cubin or PTX for each architecture.
    files: Vec<CodeFile>,
}

impl Module {
    fn read(self, cx: &Context<'_>) -> Result<ModuleInfo> {
        let mut objects = Vec::new();
        for file in &self.files {
            objects.extend(file.read(cx)?);
        }
        Ok(ModuleInfo {
            name: self.name,
            objects,
        })
    }
}

/// The relocatable objects that are linked into one cubin.
struct LinkInputs {
    target: Target,
    objects: Vec<PathBuf>,
}

impl Planner<'_> {
    pub(super) fn modules(&mut self, mut product: Product) -> Result<ReadBack> {
        let mut modules = Vec::new();
        if self.build.gpu.device_link {
            let name = self.build.request.name.clone();
            let files = self.linked_module(&name)?;
            modules.push(Module { name, files });
        } else {
            for source in &self.selection.sources {
                let name = module_names::stem(&source.path);
                let files = self.module_of_source(&name, source)?;
                modules.push(Module { name, files });
            }
        }
        Ok(Box::new(move |cx: &Context<'_>, _: &[Outcome]| {
            for module in modules {
                product.modules.push(module.read(cx)?);
            }
            Ok(product)
        }))
    }

    fn module_of_source(&mut self, name: &str, source: &Source) -> Result<Vec<CodeFile>> {
        let is_fatbin = self.build.output == CudaOutput::Fatbin;
        // One run of nvcc for all architectures.
        if is_fatbin && !self.build.split_archs && !source.targets.is_empty() {
            let output = self.fatbin_path(name);
            let fatbin = self.compile_packed(source, &source.targets, "-fatbin", &output)?;
            return Ok(vec![fatbin]);
        }

        // What goes into a fatbin is only an intermediate.
        let dir = if is_fatbin {
            self.work_dir(&source.path)
        } else {
            self.cx.out_dir.clone()
        };
        let mut files = Vec::new();
        let mut ptx_of_last_step = None;
        for &target in &source.targets {
            let path;
            if ptx_of_last_step == Some(target.arch)
                && let Some(step) = self.graph.steps.last_mut()
            {
                // The last step makes its machine code from this very PTX, so one run gives both.
                path = dir
                    .join(target.arch.to_string())
                    .join(format!("{name}.ptx"));
                keep_intermediates(step);
                step.output(&path);
            } else {
                path = dir.join(file_name(name, target.arch));
                self.compile_for_one_target(source, target, &path)?;
            }
            ptx_of_last_step = Some(target.via);
            files.push(CodeFile::new(&path, &[target]));
        }
        self.pack_if_fatbin(name, &source.flags, files)
    }

    fn compile_for_one_target(
        &mut self,
        source: &Source,
        target: Target,
        output: &Path,
    ) -> Result<()> {
        let phase = if target.arch.is_ptx { "-ptx" } else { "-cubin" };
        let mut step = self.compile(source, &source.path, &[target], phase, output)?;
        // nvcc makes a cubin or PTX for one architecture at a time, even if they are not to be split.
        if !self.build.split_archs && source.targets.len() > 1 {
            define_arch_list(&mut step, &source.targets)?;
        }
        self.graph.steps.push(step);
        Ok(())
    }

    /// All sources as one module, linked once for each architecture.
    fn linked_module(&mut self, name: &str) -> Result<Vec<CodeFile>> {
        let dir = if self.build.output == CudaOutput::Fatbin {
            &self.cx.work_dir
        } else {
            &self.cx.out_dir
        };
        let flags = self.build.all_link_flags(self.cx.env)?;
        let others = self.relocatable_libraries(&flags, &Implied::default());
        let mut cubins = Vec::new();
        for (arch, mut inputs) in self.compile_relocatable_objects()? {
            inputs.objects.extend_from_slice(&others);
            let output = dir.join(file_name(name, arch));
            cubins.push(self.device_link(&inputs.objects, &[inputs.target], &output)?);
        }
        self.pack_if_fatbin(name, &self.selection.shared_flags, cubins)
    }

    fn compile_relocatable_objects(&mut self) -> Result<BTreeMap<Arch, LinkInputs>> {
        let extension = self.toolkit.platform.rules().object_extension;
        let mut by_arch = BTreeMap::new();
        for source in &self.selection.sources {
            if source.targets.is_empty() {
                continue;
            }
            let targets_per_object = if self.build.split_archs {
                1
            } else {
                source.targets.len()
            };
            for targets in source.targets.chunks(targets_per_object) {
                let object = self
                    .work_dir(&source.path)
                    .join(format!("{}/code.{extension}", targets[0].arch));
                self.compile_packed(source, targets, "-c", &object)?;
                for &target in targets {
                    let inputs = by_arch.entry(target.arch).or_insert(LinkInputs {
                        target,
                        objects: Vec::new(),
                    });
                    inputs.objects.push(object.clone());
                }
            }
        }
        Ok(by_arch)
    }

    fn fatbin_path(&self, module: &str) -> PathBuf {
        self.cx.out_dir.join(format!("{module}.fatbin"))
    }

    /// Puts files of one architecture each in a fatbin, if that is the output.
    fn pack_if_fatbin(
        &mut self,
        module: &str,
        flags: &[String],
        files: Vec<CodeFile>,
    ) -> Result<Vec<CodeFile>> {
        if self.build.output != CudaOutput::Fatbin || files.is_empty() {
            return Ok(files);
        }
        let mut fatbin = CodeFile::new(&self.fatbin_path(module), &[]);
        let label = format!("pack {}", fs::file_name(&fatbin.path));
        let mut step = Step::new(label, &self.fatbinary()?);
        let output = step.output(&fatbin.path);
        step.arg(Arg::from("--create=").then(output));
        step.args(self.fatbinary_options(flags));
        for file in files {
            let arch = file.targets[0].arch;
            step.arg(image_option(arch, &file.path));
            step.inputs.files.push(file.path.clone());
            fatbin.targets.extend(file.targets);
            fatbin.uncompressed.push((arch, file.path));
        }
        self.graph.steps.push(step);
        Ok(vec![fatbin])
    }

    fn fatbinary(&mut self) -> Result<Arc<Tool>> {
        if let Some(tool) = &self.fatbinary {
            return Ok(Arc::clone(tool));
        }
        let tool = self.toolkit.fatbinary(self.cx.session)?;
        self.fatbinary = Some(Arc::clone(&tool));
        Ok(tool)
    }

    fn fatbinary_options(&mut self, flags: &[String]) -> &[String] {
        let mut flags = flags.to_vec();
        flags.extend(self.compression_flag().map(String::from));
        self.fatbinary_options
            .entry(flags)
            .or_insert_with_key(|flags| self.toolkit.fatbinary_options(self.cx.session, flags))
    }
}

/// As in `ops.sm_80.cubin`.
fn file_name(module: &str, arch: Arch) -> String {
    let extension = if arch.is_ptx { "ptx" } else { "cubin" };
    format!("{module}.{arch}.{extension}")
}

/// Names one input of `fatbinary`. The quotes keep a comma in the path.
fn image_option(arch: Arch, file: &Path) -> Arg {
    let kind = if arch.is_ptx { "ptx" } else { "elf" };
    let number = arch.machine_code().to_string().replace("sm_", "");
    Arg::from(format!("--image3=kind={kind},sm={number},file=\""))
        .then(Arg::path(file))
        .then("\"")
}
