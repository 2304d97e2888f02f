//! The steps of embedded modules: fatbins, cubins and PTX.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::compile::keep_intermediates;
use super::image::Image;
use super::planner::Planner;
use crate::Result;
use crate::cuda::targets::{Source, Target};
use crate::cuda::{CudaOutput, escape};
use crate::embedded::cuda::Arch;
use crate::engine::{Arg, Step};
use crate::pipeline::{Context, ReadBack, module_names};
use crate::product::{ModuleInfo, Product};
use crate::util::fs;

fn piece_name(module: &str, arch: Arch) -> String {
    format!(
        "{module}.{arch}.{}",
        if arch.is_ptx { "ptx" } else { "cubin" }
    )
}

impl Planner<'_> {
    pub(super) fn modules(&mut self, product: Product) -> Result<ReadBack> {
        let mut modules = Vec::new();
        if self.build.device_link {
            modules.push((self.build.request.name.clone(), self.linked_module()?));
        } else {
            for source in &self.selection.sources {
                modules.push((module_names::stem(&source.path), self.file_module(source)?));
            }
        }
        Ok(Box::new(move |cx: &Context<'_>| {
            let read = |(name, images): (String, Vec<Image>)| {
                let objects = images
                    .iter()
                    .map(|image| image.read(cx))
                    .collect::<Result<Vec<_>>>()?;
                Ok(ModuleInfo {
                    name,
                    objects: objects.into_iter().flatten().collect(),
                })
            };
            Ok(Product {
                modules: modules.into_iter().map(read).collect::<Result<_>>()?,
                ..product
            })
        }))
    }

    fn file_module(&mut self, source: &Source) -> Result<Vec<Image>> {
        let (name, is_fatbin) = (
            module_names::stem(&source.path),
            self.build.output == CudaOutput::Fatbin,
        );
        if !self.build.split_archs && is_fatbin && !source.targets.is_empty() {
            return Ok(vec![self.compile_packed(
                source,
                &source.targets,
                "-fatbin",
                &self.fatbin_path(&name),
            )?]);
        }
        let dir = if is_fatbin {
            self.work_dir(&source.path)
        } else {
            self.cx.out_dir.clone()
        };
        let mut pieces: Vec<Image> = Vec::new();
        for &target in &source.targets {
            // Machine code is made from PTX, so one run gives both.
            let made_last = pieces
                .last()
                .is_some_and(|last| last.targets[0].via == target.arch);
            if let Some(step) = self.graph.steps.last_mut().filter(|_| made_last) {
                let file = dir
                    .join(target.arch.to_string())
                    .join(format!("{name}.ptx"));
                keep_intermediates(step);
                step.output(&file);
                pieces.push(Image::new(&file, &[target]));
                continue;
            }
            let file = dir.join(piece_name(&name, target.arch));
            let phase = if target.arch.is_ptx { "-ptx" } else { "-cubin" };
            let mut step = self.compile(source, &source.path, &[target], phase, &file)?;
            if !self.build.split_archs && source.targets.len() > 1 {
                step.args(["-U__CUDA_ARCH_LIST__", &full_arch_list(&source.targets)?]);
            }
            self.graph.steps.push(step);
            pieces.push(Image::new(&file, &[target]));
        }
        self.pack(&name, &source.flags, pieces)
    }

    fn linked_module(&mut self) -> Result<Vec<Image>> {
        let (name, extension) = (
            &self.build.request.name,
            self.toolkit.platform.rules().object_extension,
        );
        let mut objects = BTreeMap::<Arch, (Target, Vec<PathBuf>)>::new();
        for source in &self.selection.sources {
            let group = if self.build.split_archs {
                1
            } else {
                source.targets.len().max(1)
            };
            for targets in source.targets.chunks(group) {
                let object = self
                    .work_dir(&source.path)
                    .join(format!("{}/code.{extension}", targets[0].arch));
                self.compile_packed(source, targets, "-c", &object)?;
                for &target in targets {
                    objects
                        .entry(target.arch)
                        .or_insert((target, Vec::new()))
                        .1
                        .push(object.clone());
                }
            }
        }
        let dir = if self.build.output == CudaOutput::Fatbin {
            &self.cx.work_dir
        } else {
            &self.cx.out_dir
        };
        let link = |(target, objects): (Target, Vec<PathBuf>)| {
            self.device_link(
                &objects,
                &[target],
                &dir.join(piece_name(name, target.arch)),
            )
        };
        let pieces = objects.into_values().map(link).collect::<Result<_>>()?;
        self.pack(name, &self.selection.shared_flags, pieces)
    }

    fn fatbin_path(&self, module: &str) -> PathBuf {
        self.cx.out_dir.join(format!("{module}.fatbin"))
    }

    /// Puts the pieces in a fatbin, if that is the output.
    fn pack(&mut self, module: &str, flags: &[String], pieces: Vec<Image>) -> Result<Vec<Image>> {
        if self.build.output != CudaOutput::Fatbin || pieces.is_empty() {
            return Ok(pieces);
        }
        let mut fatbin = Image::new(&self.fatbin_path(module), &[]);
        let (session, toolkit) = (self.cx.session, self.toolkit);
        let tool = self
            .fatbinary
            .take()
            .map_or_else(|| toolkit.fatbinary(session), Ok)?;
        let mut step = Step::new(
            format!("pack {}", fs::file_name(&fatbin.file)),
            self.fatbinary.insert(tool),
        );
        let options = self
            .fatbinary_options
            .entry(flags.into())
            .or_insert_with(|| toolkit.fatbinary_options(session, flags));
        let output = step.output(&fatbin.file);
        step.arg(Arg::from("--create=").then(output))
            .args(&*options);
        for Image { file, targets, .. } in pieces {
            let arch = targets[0].arch;
            step.arg(image_option(arch, &file))
                .inputs
                .files
                .push(file.clone());
            fatbin.targets.extend(targets);
            fatbin.pieces.push((arch, file));
        }
        self.graph.steps.push(step);
        Ok(vec![fatbin])
    }
}

/// nvcc makes a cubin or PTX for one architecture at a time, so this tells it of the others.
pub(super) fn full_arch_list(targets: &[Target]) -> Result<String> {
    let numbers: BTreeSet<_> = targets
        .iter()
        .map(|target| target.via.number * 10)
        .collect();
    let numbers: Vec<_> = numbers.iter().map(u32::to_string).collect();
    escape::define(&format!("__CUDA_ARCH_LIST__={}", numbers.join(",")))
}

/// The quotes keep a comma in the path.
fn image_option(arch: Arch, file: &Path) -> Arg {
    let (kind, number) = (
        if arch.is_ptx { "ptx" } else { "elf" },
        arch.machine_code().to_string().replace("sm_", ""),
    );
    Arg::from(format!("--image3=kind={kind},sm={number},file=\""))
        .then(Arg::path(file))
        .then("\"")
}
