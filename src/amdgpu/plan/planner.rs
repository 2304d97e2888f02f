//! What all the steps of one AMD build are planned from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::sources::{self, Language, SourceFile};
use super::tools;
use crate::amdgpu::hip_install::Hip;
use crate::amdgpu::{AmdgpuBuild, requested_archs, targets};
use crate::env::Search;
use crate::library::python::ExtensionHeaders;
use crate::pipeline::Context;
use crate::pipeline::compile::{git, instances};
use crate::toolchain::flags;
use crate::toolchain::llvm::Toolchain;
use crate::toolchain::rocm::DeviceLibs;
use crate::{Error, Launchers, Result};

pub(super) struct Planner<'a> {
    pub build: &'a AmdgpuBuild,
    pub cx: &'a Context<'a>,
    /// In the order of `cx.sources`.
    pub sources: Vec<SourceFile>,
    /// The flags for clang that all files have: those of `flag`, and then the user's.
    pub shared_flags: Vec<String>,
    /// Those of `cxx11_abi`, `python_headers` and `tvm_ffi`.
    pub extension_headers: ExtensionHeaders,
    pub toolchain: Toolchain,
    pub hip: Hip,
    pub device_libs: Option<DeviceLibs>,
    /// The target IDs to build, such as `gfx90a:xnack+`. There is at least one.
    pub targets: Vec<String>,
    /// Each source that has template instances, and the code that asks for them.
    pub instances: BTreeMap<PathBuf, String>,
}

impl<'a> Planner<'a> {
    /// Checks the settings, finds the tools, and chooses the targets.
    pub fn new(build: &'a AmdgpuBuild, cx: &'a Context<'a>) -> Result<Self> {
        // The settings come first: a missing toolchain may become a skip, which would hide a mistake in them.
        let languages = sources::languages(cx)?;
        build.request.check_output(build.output.is_library())?;
        if build.request.launchers == Some(Launchers::Cudarc) {
            return Err(Error::input("`cudarc` cannot launch AMD code")
                .help("choose `Launchers::Driver` or `Launchers::Raw`"));
        }
        let env_prefix = &build.gpu.env_prefix;
        env_prefix.check()?;
        let extra_flags = sources::extra_flags(build, cx.env)?;
        let sources = sources::with_flags(build, cx, languages, &extra_flags)?;

        let (toolchain, hip) = tools::find(
            cx.session,
            &build.tools,
            env_prefix,
            build.output,
            build.is_minimized(),
        )?;
        let archs = requested_archs::archs(build, cx, &toolchain)?;
        let targets = targets::resolve(cx.env, &archs, build.fold_to_generic, &toolchain)?;
        cx.check_includes(&build.gpu.system_include_dirs(cx.env))?;
        let device_libs = DeviceLibs::find(cx.session, &build.device_libs, &toolchain)?;
        git::provide_headers(cx, &build.request)?;

        let hip_sources: Vec<_> = sources
            .iter()
            .filter(|source| source.language == Language::Hip)
            .map(|source| source.path.as_path())
            .collect();
        let instances = instances::plan(cx, &build.request, &hip_sources)?;
        let planner = Self {
            build,
            cx,
            sources,
            shared_flags: [build.request.flags.clone(), extra_flags].concat(),
            extension_headers: ExtensionHeaders::find(&build.gpu, &build.request, cx.env)?,
            toolchain,
            hip,
            device_libs,
            targets,
            instances,
        };
        planner.provide_cuda_headers()?;
        Ok(planner)
    }

    /// Fails unless there are HIP's headers, and the device libraries for every target.
    pub fn require_all_of_hip(&self) -> Result<()> {
        if self.hip.headers.is_none() {
            return Err(self.hip.no_headers());
        }
        for target in &self.targets {
            if self.device_libs_for(target)?.is_none() {
                return Err(self.no_device_libs(target));
            }
        }
        Ok(())
    }

    pub fn code_object_version(&self, target: &str) -> u32 {
        let named = flags::last_value(&self.shared_flags, "-mcode-object-version");
        if let Some(version) = named.and_then(|version| version.parse().ok()) {
            return version;
        }
        // Generic targets exist only in version 6.
        if target.contains("generic") {
            return 6;
        }
        // A library runs on the HIP that it is linked to, and before 6.3 that knows only version 5.
        let has_old_hip = self.hip.release().is_some_and(|release| release < (6, 3));
        if self.build.output.is_library() && has_old_hip {
            return 5;
        }
        // Otherwise it is LLVM's own default.
        if self.toolchain.major >= 20 { 6 } else { 5 }
    }

    /// The device libraries that a target links, if there are any for it.
    pub fn device_libs_for(&self, target: &str) -> Result<Option<Vec<PathBuf>>> {
        let Some(libs) = &self.device_libs else {
            return Ok(None);
        };
        let version = self.code_object_version(target);
        libs.for_target(targets::processor(target), version, &self.shared_flags)
    }

    pub fn no_device_libs(&self, target: &str) -> Error {
        let mut search = Search::default();
        for dir in DeviceLibs::places(self.cx.env, &self.toolchain) {
            search.looked(dir.display().to_string());
        }
        let advice = "install rocm-device-libs 6.3 or later, or have KERNELSMITH_AMDGPU_DEVICE_LIBS name their directory";
        search.not_found(&format!("ROCm's device libraries for {target}"), advice)
    }
}

/// A target ID as part of a file's name. Windows allows no colon there.
pub(super) fn in_file_name(target: &str) -> String {
    target.replace(':', "_")
}
