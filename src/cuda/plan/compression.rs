//! Compressing what nvcc packs, and keeping the uncompressed code to read the kernels from.

use std::path::Path;

use super::code_file::CodeFile;
use super::nvcc::keep_intermediates;
use super::planner::Planner;
use crate::cuda::targets::Target;
use crate::engine::Step;

/// Compresses machine code too, by the method that the toolkit uses for PTX anyway: LZ4 up to CUDA 12, and zstd
/// from 13 on. `--compress-mode=size` would give CUDA 12 zstd, which no driver before 12.4 reads.
/// The user's `--no-compress` or `--compress-mode` overrules this, wherever it stands.
const COMPRESS_ALL: &str = "-Xfatbin=-compress-all";

impl Planner<'_> {
    /// Our flag for nvcc, unless compression is off.
    pub(super) fn compression_flag(&self) -> Option<&'static str> {
        if !self.cx.may_compress || self.build.gpu.compress == Some(false) {
            return None;
        }
        Some(COMPRESS_ALL)
    }

    /// Completes a step in which nvcc itself packs `targets` into `output`.
    ///
    /// nvcc names its intermediates after `stem`. The kernels are read from those, since decompression is
    /// slow in a build script, and needs a feature.
    pub(super) fn pack(
        &self,
        step: &mut Step,
        flags: &[String],
        stem: &str,
        targets: &[Target],
        output: &Path,
        kept_dir: &Path,
    ) -> CodeFile {
        let mut packed = CodeFile::new(output, targets);
        if !self.scratch_suits_fatbinary() {
            // Nothing can be kept, so the output itself must be readable.
            if !self.has_concat_flag(flags) {
                step.arg("--no-compress");
            }
            return packed;
        }
        step.args(self.compression_flag());
        // Kept files also have fixed names, so a host object is the same on every run.
        keep_intermediates(step);
        let compresses_machine_code = self.compresses_machine_code(flags);
        for target in targets {
            if target.arch.is_ptx || compresses_machine_code {
                let file = kept_dir.join(kept_name(stem, target, targets));
                step.optional_output(&file);
                packed.uncompressed.push((target.arch, file));
            }
        }
        packed
    }

    /// Unasked, nvcc compresses only PTX.
    fn compresses_machine_code(&self, flags: &[String]) -> bool {
        let all_flags = self.all_flags(flags);
        self.compression_flag().is_some()
            || self.build.gpu.device_link
            || self.has_device_debug_info(flags)
            || self.has_concat_flag(flags)
            || all_flags.iter().any(|flag| flag.contains("compress"))
    }
}

/// As in `ops.compute_80.sm_86.cubin`. nvcc names an architecture only where the run has several to tell apart.
fn kept_name(stem: &str, target: &Target, all_targets: &[Target]) -> String {
    let mut name = stem.to_owned();
    if all_targets.iter().any(|other| other.via != target.via) {
        name += &format!(".{}", target.via);
    }
    if target.arch.is_ptx {
        return name + ".ptx";
    }
    let from_same_ptx = all_targets.iter().filter(|other| other.via == target.via);
    if from_same_ptx.count() > 1 {
        name += &format!(".{}", target.arch);
    }
    name + ".cubin"
}
