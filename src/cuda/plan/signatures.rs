//! What `launchers` and `instantiate` add to nvcc's runs.

use std::path::Path;

use super::planner::Planner;
use crate::Result;
use crate::cuda::stages::LOCAL_VARIABLE;
use crate::cuda::targets::{Source, Target};
use crate::engine::{Hook, Step};
use crate::pipeline::{instances, module_names};
use crate::util::{fs, text};

impl Planner<'_> {
    pub(super) fn stage_instances(&mut self) -> Result<()> {
        let sources: Vec<_> = self.cx.sources.iter().map(AsRef::as_ref).collect();
        for (source, code) in instances::plan(self.cx, &self.build.request, &sources)? {
            self.instances.push(source.clone());
            let file = self.instance_file(&source);
            self.graph
                .staged
                .extend(file.map(|file| (file, code.into())));
        }
        Ok(())
    }

    /// It has the source's stem, after which nvcc names what it keeps.
    pub(super) fn instance_file(&self, source: &Path) -> Option<std::path::PathBuf> {
        let name = format!("instances/{}.cu", module_names::stem(source));
        self.instances
            .iter()
            .any(|known| known == source)
            .then(|| self.work_dir(source).join(name))
    }

    /// The front end writes this file anyway, so signatures cost no further compile.
    pub(super) fn keep_lowered_c(
        &mut self,
        step: &mut Step,
        source: &Source,
        input: &Path,
        targets: &[Target],
    ) {
        if !self.build.request.needs_signatures() {
            return;
        }
        super::compile::keep_intermediates(step);
        step.action.use_launcher = false;
        let module = if self.build.device_link {
            self.build.request.name.clone()
        } else {
            module_names::stem(&source.path)
        };
        let (stem, virtual_archs) = (
            module_names::stem(input),
            text::unique(targets.iter().map(|target| target.via)),
        );
        for arch in &virtual_archs {
            let infix = if virtual_archs.len() == 1 {
                String::new()
            } else {
                format!(".{arch}")
            };
            let file = self
                .work_dir(&source.path)
                .join(format!("{}/{stem}{infix}.cudafe1.gpu", targets[0].arch));
            step.output(&file);
            step.checks.push(remove_places(fs::file_name(&file)));
            self.lowered_c.push((module.clone(), file));
        }
    }
}

/// Line markers would tie the result to where the toolkit is installed, and the names of local
/// variables to their lines. No signature depends on either.
fn remove_places(name: String) -> Hook {
    Hook::new(move |scratch| {
        let file = scratch.join(&name);
        let mut kept = String::new();
        for line in String::from_utf8_lossy(&fs::read(&file)?).lines() {
            if !line.starts_with("# ") && !line.starts_with("#line ") {
                kept.extend([line, "\n"]);
            }
        }
        fs::write(&file, kept.replace(LOCAL_VARIABLE, "local_"))
    })
}
