//! The step that packs the code objects of all targets into one offload bundle.

use std::path::{Path, PathBuf};

use super::planner::Planner;
use crate::amdgpu::bundle;
use crate::embedded::amdgpu::TargetId;
use crate::engine::{Graph, Hook, Step, Tool};
use crate::util::fs;
use crate::{Error, Result};

impl Planner<'_> {
    /// Adds the step that writes `dir/NAME.hipfb`, and returns that path. `objects` has one for each target.
    pub(super) fn add_bundle(
        &self,
        graph: &mut Graph,
        name: &str,
        objects: &[PathBuf],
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
            fs::write(&scratch.join(&file_name), bundle::write(&entries))
        }));
        graph.steps.push(step);
        Ok(file)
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
