//! All that a CUDA build looks up before it plans a step: its toolkit, architectures and headers.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::cuda::cfgs::{CFG_AT_LEAST, CFG_FILE, CFG_VERSION};
use crate::cuda::targets::{self, Selection};
use crate::cuda::toolkit::Installation;
use crate::cuda::{CudaExt, CudaOutput, cutlass, escape, variables};
use crate::library::python::ExtensionHeaders;
use crate::pipeline::compile::{git, instances};
use crate::pipeline::{Backend, Context, module_names};
use crate::product::Product;
use crate::{Error, Result};

pub(super) struct Resolved {
    pub toolkit: Installation,
    pub selection: Selection,
    /// The words of `NVCC_PREPEND_FLAGS` and `NVCC_APPEND_FLAGS`.
    pub env_flags: Vec<String>,
    pub extension_headers: ExtensionHeaders,
    /// Each source that has instances, and the code that asks for them.
    pub instances: BTreeMap<PathBuf, String>,
    pub cutlass_dirs: Vec<PathBuf>,
}

impl Resolved {
    pub fn find(build: &CudaExt, cx: &Context<'_>) -> Result<Self> {
        // Only for its errors: a mistake in the sources is reported even where there is no toolkit.
        build.module_names(cx)?;
        if build.gpu.device_link && build.output == CudaOutput::Ptx {
            return Err(Error::input(
                "device linking makes machine code, so it cannot give `CudaOutput::Ptx`",
            )
            .help("choose `CudaOutput::Fatbin` or `CudaOutput::Cubin`"));
        }
        let toolkit = Installation::find(build, cx.session)?;
        let selection = targets::choose(build, cx, &toolkit.archs)?;
        if cx.session.options.verbose {
            let program = toolkit.nvcc.program.display();
            cx.env.warn(format!(
                "found {} at {program}, from {}",
                toolkit.name, toolkit.origin
            ));
            cx.env.warn(format!(
                "`{}` is built for {} (from {})",
                build.request.name,
                selection.arch_names().join(", "),
                selection.origin
            ));
        }
        for source in &cx.sources {
            escape::check_path(source)?;
        }
        escape::check_path(cx.env.root())?;
        escape::check_path(&cx.out_dir)?;

        let mut env_flags = cx.env.var_words(variables::PREPEND_FLAGS)?;
        env_flags.extend(cx.env.var_words(variables::APPEND_FLAGS)?);
        git::provide_headers(cx, &build.request)?;
        let sources: Vec<_> = cx.sources.iter().map(PathBuf::as_path).collect();
        Ok(Self {
            toolkit,
            selection,
            env_flags,
            extension_headers: ExtensionHeaders::find(&build.gpu, &build.request, cx.env)?,
            instances: instances::plan(cx, &build.request, &sources)?,
            cutlass_dirs: cutlass::include_dirs(build, cx.env)?,
        })
    }

    /// All that is known of the product before anything is compiled.
    pub fn empty_product(&self) -> Product {
        Product {
            toolchain: self.toolkit.name.clone(),
            archs: self.selection.arch_names(),
            cfgs: self.cfgs(),
            ..Product::default()
        }
    }

    fn cfgs(&self) -> Vec<(String, String)> {
        let (major, minor) = self.toolkit.version;
        let mut cfgs = vec![(CFG_VERSION.into(), format!("{major}.{minor}"))];
        // A `cfg` cannot compare numbers, so every release from 11.0 up to this one is listed.
        for older_major in 11..=major {
            let last_minor = if older_major == major {
                minor
            } else {
                minor.max(9)
            };
            for older_minor in 0..=last_minor {
                cfgs.push((CFG_AT_LEAST.into(), format!("{older_major}.{older_minor}")));
            }
        }
        for source in &self.selection.sources {
            if !source.targets.is_empty() {
                cfgs.push((CFG_FILE.into(), module_names::stem(&source.path)));
            }
        }
        cfgs
    }
}
