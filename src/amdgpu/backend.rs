//! `AmdgpuBuild` as the pipeline sees it.

use std::path::PathBuf;

use super::builder::{AmdgpuBuild, AmdgpuOutput};
use super::hip::{self, HipLibraries};
use super::{archs, bzl};
use crate::embedded::amdgpu::rank;
use crate::env::{BuildEnv, EnvPrefix, Variables};
use crate::library::link::cargo;
use crate::library::link::flags::{LinkFlags, among_compile_flags};
use crate::library::link::search::LibrarySearch;
use crate::library::platform::{Platform, char_sign};
use crate::pipeline::archs::ArchVariables;
use crate::pipeline::gpu_settings::UNCOMPRESSED;
use crate::pipeline::{Backend, Context, Request, module_names};
use crate::prebuilt::{CharSign, variables};
use crate::product::Product;
use crate::toolchain::settings::DeviceLibsSetting;
use crate::{Error, Result};

/// The name of that setting in a prebuilt manifest.
const HSA_ONLY: &str = "hsa_only";

/// The ending of the variable with the user's flags for clang.
pub(super) const EXTRA_FLAGS: &str = "EXTRA_AMDGPUFLAGS";

impl AmdgpuBuild {
    /// The link flags of a library, and then HIP's runtime.
    pub(super) fn all_link_flags(&self, env: &BuildEnv) -> Result<LinkFlags> {
        let mut flags = among_compile_flags(&self.request.flags);
        flags.extend(self.gpu.library_link_flags(env)?);
        flags.push(format!("-l{}", hip::RUNTIME));
        Ok(LinkFlags::new(env, flags))
    }
}

pub(super) fn arch_variables(env_prefix: &EnvPrefix) -> ArchVariables {
    ArchVariables {
        ours: env_prefix.variable("AMDGPU_ARCH_LIST"),
        ecosystem: archs::ECOSYSTEM_VARIABLES.into(),
    }
}

impl Backend for AmdgpuBuild {
    fn request(&self) -> &Request {
        &self.request
    }

    fn arch_variables(&self) -> ArchVariables {
        arch_variables(&self.gpu.env_prefix)
    }

    fn more_sources(&self, env: &BuildEnv) -> Result<Vec<PathBuf>> {
        let lists = self
            .source_lists
            .iter()
            .map(|(file, variable)| bzl::sources(env, &env.absolute(file), variable));
        Ok(lists.collect::<Result<Vec<_>>>()?.concat())
    }

    fn module_names(&self, cx: &Context<'_>) -> Result<Vec<String>> {
        self.request.check_output(self.output.is_library())?;
        if self.output == AmdgpuOutput::StaticLib {
            Ok(Vec::new())
        } else if self.module_per_file && !self.output.is_library() {
            module_names::of_sources(cx)
        } else {
            Ok(vec![self.request.name.clone()])
        }
    }

    fn settings(&self, cx: &Context<'_>) -> Result<Vec<(String, String)>> {
        let switches = [
            ("minimize", "false", !self.is_minimized()),
            (HSA_ONLY, "true", self.hsa_only && self.is_minimized()),
            ("cuda_sources", "true", self.cuda_sources),
            ("fold_to_generic", "true", self.fold_to_generic),
            ("bundle", "true", self.bundle),
            (UNCOMPRESSED, "true", self.gpu.compress == Some(false)),
            ("device_link", "true", self.gpu.device_link),
            ("module_per_file", "true", self.module_per_file),
            ("keep_intermediates", "true", self.keep_intermediates),
            (
                "device_libs",
                "off",
                self.device_libs == DeviceLibsSetting::Off,
            ),
            ("python_headers", "true", self.gpu.python_headers),
            ("tvm_ffi", "true", self.gpu.tvm_ffi),
        ];
        let set = switches
            .into_iter()
            .filter(|(.., is_set)| *is_set)
            .map(|(name, value, _)| (name, value));
        let link_flags = self
            .gpu
            .link_flags
            .iter()
            .map(|flag| ("link_flag", flag.as_str()));
        let exported = self
            .exported
            .iter()
            .map(|symbol| ("export_symbol", symbol.as_str()));
        let settings = set
            .chain(link_flags)
            .chain(exported)
            .map(|(name, value)| (name.into(), value.into()));
        let mut settings: Vec<(String, String)> = settings.collect();
        if self.output.is_library() {
            settings.push(("output".into(), format!("{:?}", self.output)));
            settings.push(("TARGET".into(), Platform::of(cx.env, true).triple));
        }
        for flag in &self.gpu.host_flags {
            settings.push(("host_flag".into(), flag.clone()));
        }
        for (glob, flag) in &self.gpu.file_flags {
            settings.push(("file_flag".into(), format!("{glob} {flag}")));
        }
        settings.extend(self.gpu.header_settings(cx.env));
        let is_library = self.output.is_library();
        settings.extend(
            self.gpu
                .variable_settings(cx.env, EXTRA_FLAGS, is_library)?,
        );
        #[cfg(feature = "python-pass")]
        settings.extend(super::python::settings(self, cx));
        Ok(settings)
    }

    fn wanted_archs(&self, cx: &Context<'_>, available: &[String]) -> Result<Vec<String>> {
        if cx.archs.texts == ["native"] {
            return Ok(available.to_vec());
        }
        let has = |processor: &str| available.iter().any(|arch| arch == processor);
        let choice = archs::choose(&cx.archs, self.fold_to_generic, has)?;
        Ok(if choice.targets.is_empty() {
            choice.left_out
        } else {
            choice.targets
        })
    }

    fn stand_in(
        &self,
        _: &Context<'_>,
        wanted: &str,
        available: &[String],
    ) -> Result<Option<String>> {
        let runs_there = available.iter().filter(|arch| rank(arch, wanted).is_some());
        Ok(runs_there.max_by_key(|arch| rank(arch, wanted)).cloned())
    }

    fn is_for_amd(&self) -> bool {
        true
    }

    /// A module's machine code is made by lld, which knows no sources.
    fn front_end_explains(&self, error: &Error) -> bool {
        error.to_string().contains("<inline asm>")
    }

    fn is_library(&self) -> bool {
        self.output.is_library()
    }

    fn variables_in_arguments(&self, cx: &Context<'_>) -> Variables {
        if !self.output.is_library() {
            return Variables::new();
        }
        let platform = Platform::of(cx.env, true);
        variables::of_host_tools(cx.env, true, |name| platform.variable_names(name))
    }

    fn char_sign(&self, cx: &Context<'_>) -> Option<CharSign> {
        // C and OpenCL C are compiled for the GPU alone, so only HIP follows the target.
        let is_device_only = |source: &PathBuf| {
            let extension = source.extension().unwrap_or_default();
            extension == "c" || extension == "cl"
        };
        if self.output.is_library() || cx.sources.iter().all(is_device_only) {
            return None;
        }
        Some(char_sign(cx.env))
    }

    /// The first release stripped what only HIP needs without being asked, and HSA loads an object either way.
    fn version_1_serves(&self, setting: &str) -> bool {
        setting == HSA_ONLY
    }

    fn adopt(&self, cx: &Context<'_>, product: &mut Product) -> Result<()> {
        if self.output == AmdgpuOutput::StaticLib {
            let hip = HipLibraries::below(&hip::roots(cx.env, &self.tools, None));
            let flags = self.all_link_flags(cx.env)?;
            let search = LibrarySearch::new(cx.env, &flags, &hip, &[]);
            cargo::resolve(cx, product, &flags, &search, &[])?;
        }
        Ok(())
    }

    #[cfg(feature = "amdgpu")]
    fn compiler(&self) -> Option<&dyn crate::pipeline::compiler::Compiler> {
        Some(self)
    }
}
