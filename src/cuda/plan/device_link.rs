//! Linking relocatable device code, so that it can call across files.

use std::io::Read;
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
use crate::library::link::driver::Implied;
use crate::library::link::flags::LinkFlags;
use crate::library::link::search::{LibrarySearch, Origin};
use crate::pipeline::module_names;
use crate::product::MAX_OBJECT_SIZE;
use crate::toolchain::tracking;
use crate::util::{os, text};

/// nvcc defines a symbol that starts so in each object with relocatable device code.
const RELOCATABLE_SYMBOL: &[u8] = b"__fatbinwrap_";
/// The object that a device link makes defines these.
const LINKED_SYMBOL: &[u8] = b"__cudaRegisterLinkedBinary_";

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
        if self.selection.has_lto {
            self.add_lto(&mut step);
        }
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

    /// The archives and objects of the link line that the device link must get.
    pub(super) fn relocatable_libraries(
        &self,
        flags: &LinkFlags,
        implied: &Implied,
    ) -> Vec<PathBuf> {
        let toolkit = self.toolkit_libraries();
        let search = LibrarySearch::new(self.cx.env, flags, &toolkit, &implied.dirs);
        let mut files = Vec::new();
        for found in search.archives_and_objects(flags, &implied.libraries) {
            // `add_device_runtime` sees to it.
            if found.linked_as.contains("cudadevrt") {
                continue;
            }
            let symbols = symbol_names(&found.file).unwrap_or_default();
            if os::find_bytes(&symbols, RELOCATABLE_SYMBOL).is_none() {
                continue;
            }
            // An archive that has had its own device link matters only to our code, which may call its functions.
            let is_linked = found.is_archive() && os::find_bytes(&symbols, LINKED_SYMBOL).is_some();
            let can_do_without = is_linked || found.origin == Origin::Toolkit;
            if self.build.gpu.device_link || !can_do_without {
                files.push(found.file);
            }
        }
        text::unique(files)
    }

    fn add_lto(&self, step: &mut Step) {
        step.arg("-dlto");
        // nvlink loads the optimizer from there. The wheels have it elsewhere, and plain nvcc fails too.
        let optimizer = self.toolkit.root.join("nvvm/lib64/libnvvm.so");
        let advice = format!(
            "link-time optimization needs {}: make that a symlink to the toolkit's libnvvm",
            optimizer.display()
        );
        step.help_on("library load error", advice);
        if optimizer.is_file() {
            step.inputs.files.push(optimizer);
        }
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

/// Bytes that hold the names of the symbols that a file defines: an archive's index, or a whole object.
fn symbol_names(path: &Path) -> Option<Vec<u8>> {
    // After the magic string comes the header of the index, which has its size in decimal digits.
    const START_SIZE: u64 = 68;
    const SIZE_FIELD: std::ops::Range<usize> = 56..66;
    let mut file = std::fs::File::open(path).ok()?;
    let mut bytes = Vec::new();
    file.by_ref()
        .take(START_SIZE)
        .read_to_end(&mut bytes)
        .ok()?;
    let mut size = MAX_OBJECT_SIZE;
    if bytes.starts_with(b"!<") {
        size = str::from_utf8(bytes.get(SIZE_FIELD)?)
            .ok()?
            .trim()
            .parse()
            .ok()?;
    }
    file.take(size).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
