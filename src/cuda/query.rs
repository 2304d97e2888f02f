//! Asking about the toolkit before anything is compiled.

use super::arch_choice::ArchChoice;
use super::archs::{Available, FolderArchs};
use super::toolkit_info::Toolkit;
use super::{CudaExt, CudaOutput, compiler};
use crate::engine::Session;
use crate::{ErrorKind, Kernels, Result, pipeline};

impl CudaExt {
    /// Finds the toolkit and chooses the architectures as `compile` would, and compiles nothing.
    ///
    /// A prebuilt folder that fits the sources gives its own release and architectures. The paths
    /// are then empty if no toolkit is installed. They are also empty, and the release is `(0, 0)`,
    /// when nothing is compiled, as under `DOCS_RS`. Otherwise the lack of a toolkit is an error of
    /// the kind [`ErrorKind::ToolchainMissing`].
    ///
    /// ```no_run
    /// let mut ops = kernelsmith::CudaExt::new("ops");
    /// let toolkit = ops.toolkit()?;
    /// if toolkit.oldest_arch() < 80 || toolkit.version() < (12, 0) {
    ///     ops.define("NO_BF16", None);
    /// }
    /// ops.file("cuda/gemm.cu").compile()?;
    /// # Ok::<(), kernelsmith::Error>(())
    /// ```
    pub fn toolkit(&self) -> Result<Toolkit> {
        Kernels::new(&self.request.name).toolkit(self)
    }

    fn describe_toolkit(&self, session: &Session<'_>) -> Result<Toolkit> {
        let mut cx = pipeline::backend::context(session, self)?;
        let mut toolkit = Toolkit::nowhere();
        let mut available: Box<dyn Available> = Box::new(FolderArchs::default());
        let mut missing = None;
        if !session.env.is_docs_rs() {
            match compiler::find_toolkit(self, session) {
                Ok(found) => (toolkit, available) = found,
                Err(error) if error.kind() == ErrorKind::ToolchainMissing => missing = Some(error),
                Err(error) => return Err(error),
            }
        }
        // A script may ask before it calls `output`, and a library's manifest has another name.
        let mut stored = self.clone();
        if !self.output.is_library() && !pipeline::prebuilt::has_manifest(&cx, self)? {
            stored.output(CudaOutput::StaticLib);
        }
        let prebuilt = pipeline::prebuilt::preview(&mut cx, &stored, missing.as_ref())?;
        let needs_none = prebuilt.is_some() || pipeline::skip::Skip::read(session.env)?.is_some();
        if let Some(error) = missing
            && !needs_none
        {
            return Err(error);
        }
        if let Some(product) = prebuilt {
            let release = product.toolchain.trim_start_matches("nvcc ");
            let mut numbers = release.split('.').map(|number| number.parse().unwrap_or(0));
            toolkit.version = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
            available = Box::new(FolderArchs::new(&product.archs));
        }
        let choice = ArchChoice::new(self, &cx, &*available)?;
        toolkit.archs = choice.archs();
        toolkit.arch_origin = choice.origin;
        Ok(toolkit)
    }
}

impl Kernels {
    /// [`CudaExt::toolkit`], with the variables and directories that were set here.
    pub fn toolkit(&self, builder: &CudaExt) -> Result<Toolkit> {
        let out_dir = self.any_out_dir().or(builder.request.out_dir.as_deref());
        self.setup.run(out_dir, |shared| {
            let env = shared.env.with_overrides(&builder.request.env);
            let session = Session::new(&env, shared.roots.build_dir(), &self.setup.options)?;
            builder.describe_toolkit(&session)
        })
    }
}
