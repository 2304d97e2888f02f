//! What the shared layers ask of a CUDA build. Only `plan` needs a toolkit.

use std::path::{Path, PathBuf};

use super::targets::Language;
#[cfg(feature = "cuda")]
use super::toolkit::Installation;
use super::{CudaExt, CudaOutput, archs, cfgs, stored_facts, targets};
#[cfg(feature = "cuda")]
use super::{plan, reader};
use crate::embedded::cuda::Arch;
use crate::env::{BuildEnv, Variables};
use crate::library::link_flags::LinkFlags;
use crate::library::platform::{Platform, char_sign};
use crate::pipeline::signatures::{Described, Query};
use crate::pipeline::{ArchVariables, Backend, Context, Plan, Request, Runtime, module_names};
use crate::prebuilt::{CharSign, variables};
use crate::product::{ModuleInfo, Product};
use crate::{Error, Result};

impl CudaExt {
    pub(super) fn all_link_flags<'a>(&self, env: &'a BuildEnv) -> Result<LinkFlags<'a>> {
        let from_variable = env.var_words(&self.variable("EXTRA_LDFLAGS"))?;
        Ok(LinkFlags::new(
            env,
            [from_variable, self.link_flags.clone()].concat(),
        ))
    }

    pub(super) fn has_module_per_file(&self) -> bool {
        !self.output.is_library() && !self.device_link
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
        cx.refuse_signatures_of_library(&self.request, self.output.is_library())?;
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
        if !self.has_module_per_file() {
            return Ok((self.output != CudaOutput::StaticLib)
                .then(|| self.request.name.clone())
                .into_iter()
                .collect());
        }
        module_names::of_sources(cx)
    }

    fn settings(&self, cx: &Context<'_>) -> Result<Vec<(String, String)>> {
        let is_library = self.output.is_library();
        let platform = Platform::of(cx.env, self.output.is_library());
        let switches = [
            ("device_link", self.device_link),
            ("unsplit_archs", !self.split_archs),
            ("shared_runtime", self.shared_runtime),
            ("python_headers", self.python_headers),
            ("tvm_ffi", self.tvm_ffi),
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
        if let Some(is_new) = self.cxx11_abi {
            add("cxx11_abi", is_new.to_string());
        }
        for dir in &self.system_includes {
            add("system_include", cx.env.show(&cx.env.absolute(dir)));
        }
        for flag in &self.host_flags {
            add("host_flag", flag.clone());
        }
        for flag in &self.link_flags {
            add("link_flag", flag.clone());
        }
        for (glob, flag) in &self.file_flags {
            add("file_flag", format!("{glob} {flag}"));
        }
        for (glob, arch) in &self.file_min_archs {
            add("file_min_arch", format!("{glob} {arch}"));
        }
        let mut endings = vec!["EXTRA_CUDAFLAGS"];
        if is_library {
            endings.extend(["EXTRA_CFLAGS", "EXTRA_LDFLAGS"]);
        }
        for ending in endings {
            let name = self.variable(ending);
            for word in cx.env.var_words(&name)? {
                add(&name, word);
            }
        }
        Ok(settings)
    }

    fn variables_in_arguments(&self, cx: &Context<'_>) -> Variables {
        let is_library = self.output.is_library();
        let platform = Platform::of(cx.env, is_library);
        let mut values =
            variables::of_host_tools(cx.env, is_library, |name| platform.variable_names(name));
        // It only chooses the host compiler.
        values.insert("NVCC_CCBIN".into(), String::new());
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
        let offer = archs::Offer::Prebuilt(
            available
                .iter()
                .filter_map(|arch| Arch::parse(arch))
                .collect(),
        );
        Ok(targets::choose(self, cx, &offer)?.arch_names())
    }

    fn adopt(&self, cx: &Context<'_>, product: &mut Product) -> Result<()> {
        let is_empty = |stem: &str| {
            product
                .modules
                .iter()
                .any(|module| module.name == stem && module.objects.is_empty())
        };
        let cfgs = product
            .cfgs
            .iter()
            .filter(|(name, stem)| name != cfgs::CFG_FILE || !is_empty(stem));
        product.cfgs = cfgs.cloned().collect();
        for module in &mut product.modules {
            stored_facts::complete(cx, module);
        }
        if self.output == CudaOutput::StaticLib {
            let flags = self.all_link_flags(cx.env)?;
            product.link_dirs = flags.own_dirs();
            #[cfg(feature = "cuda")]
            if flags.may_need_toolkit()
                && !cx.env.is_docs_rs()
                && let Ok(toolkit) = Installation::find(self, cx.session)
            {
                product.link_dirs = flags.search_dirs(cx, &toolkit)?;
            }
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
    fn plan(&self, cx: &Context<'_>) -> Result<Plan> {
        plan::plan(self, cx)
    }

    #[cfg(feature = "cuda")]
    fn describe(&self, cx: &Context<'_>, query: &Query<'_>) -> Result<Described> {
        plan::describe(self, cx, query)
    }

    #[cfg(feature = "cuda")]
    fn read_foreign(&self, cx: &Context<'_>, file: &Path) -> Result<ModuleInfo> {
        let objects = cx.read_objects(file, "cuda", reader::read)?;
        reader::warn_of_hidden_kernels(cx.env, file, &objects);
        Ok(ModuleInfo {
            name: module_names::shortest_name(file),
            objects,
        })
    }

    fn name_foreign(&self, files: &[PathBuf], modules: &mut [ModuleInfo]) {
        module_names::make_distinct(files, modules);
    }
}
