//! The step that packs the code objects of all targets into one offload bundle.

use std::path::{Path, PathBuf};

use super::planner::Planner;
use crate::amdgpu::bundle;
use crate::embedded::amdgpu::TargetId;
use crate::engine::{Graph, Hook, Step, Tool};
use crate::library::platform::Platform;
use crate::toolchain::flag_inputs;
use crate::util::fs;
use crate::{Error, Result};

impl Planner<'_> {
    /// Adds the step that writes `dir/NAME.hipfb`, and returns that path. `objects` has one for each target.
    ///
    /// `flags` are the user's flags for the code in it.
    pub(super) fn add_bundle(
        &self,
        graph: &mut Graph,
        name: &str,
        objects: &[PathBuf],
        flags: &[String],
        dir: &Path,
    ) -> Result<PathBuf> {
        refuse_overlapping_targets(&self.targets)?;
        let file = dir.join(format!("{name}.hipfb"));

        // We write the bundle ourselves. This command does the same in a dry run or an export.
        let bundler = Tool::unused(self.toolchain.prefix.join("bin/clang-offload-bundler"));
        let mut step = Step::new(format!("bundle {name}"), &bundler);
        let ids: Vec<_> = self.targets.iter().map(|id| bundle::id(id)).collect();
        step.arg("--type=o");
        step.arg(format!("--bundle-align={}", bundle::ALIGNMENT));
        step.arg(format!("--targets={},{}", bundle::HOST_ID, ids.join(",")));
        let is_compressed = self.compresses_bundle(flags);
        if is_compressed {
            // The bundler may choose another method than we do. The contents are the same.
            step.arg("--compress");
            let version = bundle::PORTABLE_VERSION.to_string();
            step.env("COMPRESSED_BUNDLE_FORMAT_VERSION", version);
        }
        // The host's entry is empty.
        step.args(["--input", "/dev/null"]);
        for object in objects {
            step.arg("--input").input_arg(object);
        }
        step.arg("--output").output_arg(&file);

        let targets = self.targets.clone();
        let objects = objects.to_vec();
        let file_name = fs::file_name(&file);
        step.action.builtin = Some(Hook::new(move |scratch| {
            let mut entries = Vec::new();
            for (target, object) in targets.iter().zip(&objects) {
                entries.push((target.clone(), fs::read(object)?));
            }
            let mut bytes = bundle::write(&entries);
            if is_compressed {
                bytes = bundle::compress(&bytes);
            }
            fs::write(&scratch.join(&file_name), bytes)
        }));
        graph.steps.push(step);
        Ok(file)
    }

    fn compresses_bundle(&self, flags: &[String]) -> bool {
        if !self.cx.may_compress {
            return false;
        }
        if let Some(wanted) = self.users_compression(flags) {
            return wanted;
        }
        // The default must load, and the HIP of Windows is not known to read zlib.
        let has_old_hip = self.hip.release().is_some_and(|release| release < (6, 2));
        !has_old_hip && !Platform::of(self.cx.env, true).is_windows()
    }

    /// The last of clang's own flags for compression, or else the value of `compress`.
    fn users_compression(&self, flags: &[String]) -> Option<bool> {
        for flag in flag_inputs::expand(self.cx.env, flags).iter().rev() {
            match flag.as_str() {
                "--offload-compress" => return Some(true),
                "--no-offload-compress" => return Some(false),
                _ => {}
            }
        }
        self.build.gpu.compress
    }

    pub(super) fn warn_of_idle_compression(&self) {
        if !self.build.bundle && self.users_compression(&self.shared_flags) == Some(true) {
            self.cx.env.warn(format!(
                "`{}` is not compressed, since ROCm loads compressed code only from a bundle: call `bundle(true)`",
                self.build.request.name
            ));
        }
    }
}

/// A target that leaves a feature open, as `gfx90a` does, overlaps one that pins it, as `gfx90a:xnack+` does.
fn refuse_overlapping_targets(targets: &[String]) -> Result<()> {
    let ids: Vec<_> = targets
        .iter()
        .filter_map(|target| TargetId::parse(target))
        .collect();
    for one in &ids {
        for other in &ids {
            if one.processor == other.processor && !pin_the_same_features(one, other) {
                return Err(Error::input(format!(
                    "`{one}` and `{other}` cannot share a bundle, since a device could match both"
                ))
                .help("pin the same features in both, or make code objects with `bundle` off"));
            }
        }
    }
    Ok(())
}

fn pin_the_same_features(one: &TargetId<'_>, other: &TargetId<'_>) -> bool {
    one.sramecc.is_some() == other.sramecc.is_some() && one.xnack.is_some() == other.xnack.is_some()
}
