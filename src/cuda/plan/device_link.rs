//! Linking relocatable device code, so that it can call across files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::code_file::CodeFile;
use super::nvcc::arch_names;
use super::planner::Planner;
use crate::Result;
use crate::cuda::escape;
use crate::cuda::stages::NvccRun;
use crate::cuda::targets::Target;
use crate::engine::{Arg, ResponseFile, Step};
use crate::pipeline::module_names;
use crate::toolchain::tracking;

impl Planner<'_> {
    /// Adds a step that links relocatable objects: into a cubin, or for a library into one more host object.
    pub(super) fn device_link(
        &mut self,
        objects: &[PathBuf],
        targets: &[Target],
        output: &Path,
    ) -> Result<CodeFile> {
        let name = &self.build.request.name;
        let mut step = self.nvcc(format!("device-link {name} for {}", arch_names(targets)));
        step.arg(escape::host_flag(self.toolkit.platform.code_flag()));
        step.args(targets.iter().map(Target::flag));
        self.add_user_flags(&mut step, &self.selection.shared_flags)?;
        self.add_device_runtime(&mut step)?;
        step.action.driver = Some(Arc::new(NvccRun::ForCode));
        tracking::key_variables(self.cx.env, &mut step, &["LIBRARY_PATH"]);

        step.arg("-dlink");
        let mut linked = CodeFile::new(output, targets);
        if self.build.output.is_library() {
            let flags = &self.selection.shared_flags;
            let stem = module_names::stem(output);
            linked = self.pack(&mut step, flags, &stem, targets, output, &self.cx.work_dir);
        } else {
            step.arg("-cubin");
            // Once host code names one kernel, nvlink would drop all that it does not name.
            if self.toolkit.version >= (12, 0) {
                step.arg("-Xnvlink=-ignore-host-info");
            }
        }
        // What comes before the objects has nvcc's own escapes, which it reads otherwise in a file.
        step.action.response_file = Some(ResponseFile {
            option: "--options-file=",
            kept: step.action.args.len(),
            is_for_msvc: cfg!(windows),
        });
        step.input_args(objects);
        step.arg("-o").output_arg(output);
        self.graph.steps.push(step);
        Ok(linked)
    }

    /// nvcc links `cudadevrt` by itself, but that of the wheels looks in a directory that they do not have.
    fn add_device_runtime(&self, step: &mut Step) -> Result<()> {
        let session = self.cx.session;
        let name = self.toolkit.platform.static_library("cudadevrt");
        let runtime = self.toolkit.library(session, &[name])?;
        if let Some(dir) = runtime.parent() {
            step.arg(Arg::from("-L").then(escape::path_in_list(&session.roots, dir)));
        }
        step.inputs.files.push(runtime);
        Ok(())
    }
}
