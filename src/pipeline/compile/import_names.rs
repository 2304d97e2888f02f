//! The names of the modules of imported files.
//!
//! A file goes by its name up to the first dot, so that `k.sm_80.cubin` and `k.sm_90.cubin` are one module. Files
//! that cannot be one module that way all take longer names, until they can.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use crate::embedded::runtime::{CUDA_RELEASE, PTX_ISA};
use crate::embedded::{amdgpu, cuda};
use crate::product::rust::static_name;
use crate::product::{ModuleInfo, ObjectInfo};
use crate::util::fs;

impl ObjectInfo {
    /// What tells the objects of one module apart. The version of the tools that made them does not.
    pub(super) fn selection_key(&self) -> (&str, Vec<&(String, String)>) {
        let properties = self
            .properties
            .iter()
            .filter(|(name, _)| name != PTX_ISA && name != CUDA_RELEASE);
        (&self.arch, properties.collect())
    }
}

pub(crate) fn shortest_name(file: &Path) -> String {
    fs::file_name(file)
        .split('.')
        .find(|part| !part.is_empty())
        .unwrap_or_default()
        .into()
}

/// The names that a file can take, shortest first. For `a/k.gemm.sm_80.cubin` they are `k`, `k.gemm`,
/// `k.gemm.sm_80.cubin` and `a/k.gemm.sm_80.cubin`.
fn candidates(file: &Path) -> Vec<String> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let mut parts = Vec::new();
    for part in stem.split('.').filter(|part| !part.is_empty()) {
        // The first part stays whatever it is, so that the name is not empty.
        if parts.is_empty() || !names_an_arch(part) {
            parts.push(part);
        }
    }

    let mut name = fs::file_name(file);
    let mut names = vec![shortest_name(file), parts.join("."), name.clone()];
    for component in file.components().rev().skip(1) {
        if let Component::Normal(directory) = component {
            name = format!("{}/{name}", directory.to_string_lossy());
            names.push(name.clone());
        }
    }
    names
}

/// A bare number is not taken for one, since it may as well be a size.
fn names_an_arch(part: &str) -> bool {
    if part.starts_with("sm_") || part.starts_with("compute_") {
        return cuda::Arch::parse(part).is_some();
    }
    part.starts_with("gfx") && amdgpu::TargetId::parse(part).is_some()
}

/// Lengthens the names that collide. `modules` has one module for each of `files`.
///
/// Names that no lengthening tells apart are left as they were, for the later checks to report.
pub(crate) fn make_distinct(files: &[PathBuf], modules: &mut [ModuleInfo]) {
    // Each module starts with the first of its candidates.
    let mut untried: Vec<_> = files
        .iter()
        .map(|file| candidates(file).into_iter().skip(1))
        .collect();
    let mut names: Vec<_> = modules.iter().map(|module| module.name.clone()).collect();
    loop {
        let colliding = colliding_imports(&names, modules);
        if colliding.is_empty() {
            break;
        }
        let mut any_lengthened = false;
        for index in colliding {
            if let Some(longer) = untried[index].next() {
                names[index] = longer;
                any_lengthened = true;
            }
        }
        if !any_lengthened {
            return;
        }
    }
    for (module, name) in modules.iter_mut().zip(names) {
        module.name = name;
    }
}

/// The imports that would share a `static`, and cannot be one module.
fn colliding_imports(names: &[String], modules: &[ModuleInfo]) -> Vec<usize> {
    let mut by_static = HashMap::<_, Vec<usize>>::new();
    for (index, name) in names.iter().enumerate() {
        by_static.entry(static_name(name)).or_default().push(index);
    }
    let mut colliding = Vec::new();
    for group in by_static.into_values() {
        let is_one_name = group.iter().all(|&index| names[index] == names[group[0]]);
        let mut seen = HashSet::new();
        let mut objects = group.iter().flat_map(|&index| &modules[index].objects);
        let has_each_arch_once = objects.all(|object| seen.insert(object.selection_key()));
        if !is_one_name || !has_each_arch_once {
            colliding.extend(group);
        }
    }
    colliding
}
