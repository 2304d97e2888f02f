//! The settings of a CUDA build, as the pipeline sees them.

use super::arch_choice::{self, ArchChoice};
use super::arch_flags::LTO_FLAGS;
use super::archs::{self, FolderArchs};
use super::language::Language;
use super::{CudaExt, CudaOutput, cfgs, compiler, stored_facts};
use crate::env::cc_variables::ToolWords;
use crate::env::{BuildEnv, Variables};
use crate::library::link::cargo;
use crate::library::link::flags::{LinkFlags, among_compile_flags, from_nvcc_spelling};
use crate::library::link::search::LibrarySearch;
use crate::library::platform::{Platform, char_sign};
use crate::pipeline::archs::ArchVariables;
use crate::pipeline::gpu_settings::UNCOMPRESSED;
use crate::pipeline::one_runtime::Runtime;
use crate::pipeline::{Backend, Context, Request, module_names};
use crate::prebuilt::{CharSign, variables};
use crate::product::Product;
use crate::{Error, Result};

impl CudaExt {
    pub(super) fn all_link_flags(&self, env: &BuildEnv) -> Result<LinkFlags> {
        let mut flags = among_compile_flags(&self.request.flags);
        // Among nvcc's flags it takes a list, and among gcc's one word.
        for flag in flags.iter_mut().filter(|flag| *flag == "-Xlinker") {
            *flag = "--linker-options".into();
        }
        if self.output.is_library() {
            flags.extend(self.gpu.library_link_flags(env)?);
        } else {
            flags.extend_from_slice(&self.gpu.link_flags);
        }
        // It is for the device link.
        flags.retain(|flag| !LTO_FLAGS.contains(&flag.as_str()));
        Ok(LinkFlags::new(env, from_nvcc_spelling(env, &flags)?))
    }

    pub(super) fn has_module_per_file(&self) -> bool {
        !self.output.is_library() && !self.gpu.device_link
    }
}

impl Backend for CudaExt {
    fn request(&self) -> &Request {
        &self.request
    }

    fn arch_variables(&self) -> ArchVariables {
        ArchVariables {
            ours: self.variable("CUDA_ARCH_LIST"),
            ecosystem: archs::ECOSYSTEM_VARIABLES.into(),
        }
    }

    fn cfg_names(&self) -> &'static [&'static str] {
        &cfgs::CFG_NAMES
    }

    fn module_names(&self, cx: &Context<'_>) -> Result<Vec<String>> {
        self.request.check_output(self.output.is_library())?;
        for source in &cx.sources {
            if Language::of(cx, source)? != Language::Cuda && !self.output.is_library() {
                return Err(Error::input(format!(
                    "{} is host code, which only a library holds",
                    cx.env.show(source)
                ))
                .help(
                    "name it *.cu, or choose `CudaOutput::StaticLib` or `CudaOutput::SharedLib`",
                ));
            }
        }
        if self.output == CudaOutput::StaticLib {
            Ok(Vec::new())
        } else if self.has_module_per_file() {
            module_names::of_sources(cx)
        } else {
            Ok(vec![self.request.name.clone()])
        }
    }

    fn settings(&self, cx: &Context<'_>) -> Result<Vec<(String, String)>> {
        let is_library = self.output.is_library();
        let platform = Platform::of(cx.env, self.output.is_library());
        let switches = [
            ("device_link", self.gpu.device_link),
            (UNCOMPRESSED, self.gpu.compress == Some(false)),
            ("unsplit_archs", !self.split_archs),
            ("shared_runtime", self.shared_runtime),
            ("python_headers", self.gpu.python_headers),
            ("tvm_ffi", self.gpu.tvm_ffi),
            ("cutlass", self.cutlass),
            ("crt-static", is_library && platform.static_crt),
        ];
        let mut settings = Vec::new();
        let mut add = |name: &str, value: String| settings.push((name.to_owned(), value));
        if self.output != CudaOutput::Fatbin {
            add("output", format!("{:?}", self.output));
        }
        if is_library {
            add("TARGET", platform.triple);
        }
        for (name, is_set) in switches {
            if is_set {
                add(name, "true".into());
            }
        }
        if let Some(threads) = self.split_compile {
            add("split_compile", threads.to_string());
        }
        for (name, value) in self.gpu.header_settings(cx.env) {
            add(&name, value);
        }
        for flag in &self.gpu.host_flags {
            add("host_flag", flag.clone());
        }
        for flag in &self.gpu.link_flags {
            add("link_flag", flag.clone());
        }
        for (glob, flag) in &self.gpu.file_flags {
            add("file_flag", format!("{glob} {flag}"));
        }
        for (glob, arch) in &self.file_min_archs {
            add("file_min_arch", format!("{glob} {arch}"));
        }
        settings.extend(
            self.gpu
                .variable_settings(cx.env, "EXTRA_CUDAFLAGS", is_library)?,
        );
        Ok(settings)
    }

    fn variables_in_arguments(&self, cx: &Context<'_>) -> Variables {
        let is_library = self.output.is_library();
        let platform = Platform::of(cx.env, is_library);
        let mut values =
            variables::of_host_tools(cx.env, is_library, |name| platform.variable_names(name));
        // It only chooses the host compiler.
        values.insert("NVCC_CCBIN".into(), String::new());
        // As for `CXX`, only the flags after the program count.
        let words = ToolWords::read(cx.env, "CUDAHOSTCXX").ok().flatten();
        let flags = words.map(|words| words.args().join(" "));
        values.insert("CUDAHOSTCXX".into(), flags.unwrap_or_default());
        if let Some(dir) = platform.target_dir {
            values.insert("KERNELSMITH_CUDA_TARGET_DIR".into(), dir);
        }
        values
    }

    fn char_sign(&self, cx: &Context<'_>) -> Option<CharSign> {
        if self.output.is_library() {
            return None;
        }
        Some(char_sign(cx.env))
    }

    fn wanted_archs(&self, cx: &Context<'_>, available: &[String]) -> Result<Vec<String>> {
        Ok(ArchChoice::new(self, cx, &FolderArchs::new(available))?.arch_names())
    }

    fn stand_in(
        &self,
        cx: &Context<'_>,
        wanted: &str,
        available: &[String],
    ) -> Result<Option<String>> {
        arch_choice::stand_in(self, cx, wanted, available)
    }

    fn is_library(&self) -> bool {
        self.output.is_library()
    }

    fn adopt(&self, cx: &Context<'_>, product: &mut Product) -> Result<()> {
        // A file that needs a newer architecture than those taken has lost its code, and so its `cfg`.
        for module in &product.modules {
            if module.objects.is_empty() {
                product
                    .cfgs
                    .retain(|(name, stem)| name != cfgs::CFG_FILE || *stem != module.name);
            }
        }
        for module in &mut product.modules {
            stored_facts::complete(cx, module);
        }
        stored_facts::add_later_facts(cx, &mut product.linked);
        if self.output == CudaOutput::StaticLib {
            let flags = self.all_link_flags(cx.env)?;
            let (toolkit, driver_dirs) = compiler::library_dirs(self, cx, product, &flags);
            let search = LibrarySearch::new(cx.env, &flags, &toolkit, &driver_dirs);
            cargo::resolve(cx, product, &flags, &search, &[])?;
        }
        Ok(())
    }

    fn linked_runtime(&self, product: &Product) -> Option<Runtime> {
        if self.output != CudaOutput::StaticLib {
            return None;
        }
        let release = product.toolchain.strip_prefix("nvcc ")?;
        Some(Runtime {
            name: "CUDA",
            major: release.split('.').next()?.to_owned(),
            release: release.to_owned(),
        })
    }

    #[cfg(feature = "cuda")]
    fn compiler(&self) -> Option<&dyn crate::pipeline::compiler::Compiler> {
        Some(self)
    }
}
