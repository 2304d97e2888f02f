//! The commands of clang: one source to bitcode.

use crate::amdgpu::{AmdgpuBuild, archs, wanted};
use crate::env::Search;
use crate::toolchain::preprocess::ask_compiler;
use crate::toolchain::rocm::DeviceLibs;
use std::path::{Path, PathBuf};

use super::planner::{Language, Planner, step_of};
use crate::engine::{Arg, MakeDepfile, Step};
use crate::pipeline::Context;
use crate::toolchain::llvm::TRIPLE;
use crate::toolchain::{flags, rocm, tracking};
use crate::{Error, Result};

const EXTENSIONS: [(&str, Language); 7] = [
    ("c", Language::C),
    ("cl", Language::OpenCl),
    ("hip", Language::Hip),
    ("cpp", Language::Hip),
    ("cc", Language::Hip),
    ("cxx", Language::Hip),
    ("cu", Language::Hip),
];
/// What `hip_runtime.h` would define, for where it is not installed.
const HIP_KEYWORDS: [&str; 5] = ["global", "device", "host", "shared", "constant"];
/// The headers of HIP 6 use this macro, which clang defined up to version 21.
const WAVE_SIZE_MACRO: &str = "__AMDGCN_WAVEFRONT_SIZE";
const CLANG_VARIABLES: [&str; 3] = [
    "CCC_OVERRIDE_OPTIONS",
    "CLANG_NO_DEFAULT_CONFIG",
    "SOURCE_DATE_EPOCH",
];

pub(super) fn language(cx: &Context<'_>, source: &Path) -> Result<Language> {
    let known = EXTENSIONS.iter().find(|(end, _)| {
        source
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case(end))
    });
    known.map(|(_, language)| *language).ok_or_else(|| {
        Error::input(format!("{} is not in a language that AmdgpuBuild compiles", cx.env.show(source)))
            .help("name it *.c for C, *.cl for OpenCL C, or *.hip for HIP; headers are found through `include`")
    })
}

/// The builder's flags and then those of `file_flag`, for each source.
pub(super) fn flags_of_sources(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    languages: &[Language],
) -> Result<Vec<Vec<String>>> {
    cx.warn_of_idle_globs("file_flag", &build.request.name, &build.file_flags)?;
    let mut all = Vec::new();
    for (source, &language) in cx.sources.iter().zip(languages) {
        let is_device_language = source
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("hip") || end.eq_ignore_ascii_case("cu"));
        let mut flags = Vec::new();
        // In a library, a C file goes to the host's compiler, which knows none of HIP's flags.
        if !build.output.is_library() || language != Language::C {
            flags.extend(
                build
                    .request
                    .flags
                    .iter()
                    .filter(|flag| wanted::in_flag(flag).is_none())
                    .cloned(),
            );
        }
        if build.output.is_library() && !is_device_language {
            flags.extend_from_slice(&build.host_flags);
        }
        flags.extend(cx.values_for(&build.file_flags, source)?);
        if language != Language::OpenCl {
            flags::drop_other_standards(&mut flags, language == Language::Hip);
        } else {
            flags.retain(|flag| !flag.starts_with("-std=c++"));
        }
        flags::refuse_shared_temporaries(&flags)?;
        all.push(flags);
    }
    Ok(all)
}

impl Planner<'_> {
    /// Generic targets need version 6, which is the default only from LLVM 20 on.
    pub(super) fn object_version(&self, target: &str) -> u32 {
        let named = flags::last_value(&self.build.request.flags, "-mcode-object-version");
        let named = named.and_then(|version| version.parse().ok());
        // A library runs on the HIP that it is linked to, and before 6.3 that knows only version 5.
        let is_too_new = self.build.output.is_library()
            && self.hip.release().is_some_and(|release| release < (6, 3));
        named.unwrap_or(
            if self.toolchain.major >= 20 && !is_too_new || target.contains("generic") {
                6
            } else {
                5
            },
        )
    }

    /// The device libraries that a target links, if there are any for it.
    pub(super) fn libs_for(&self, target: &str) -> Result<Option<Vec<PathBuf>>> {
        let Some(libs) = &self.libs else {
            return Ok(None);
        };
        let version = self.object_version(target);
        libs.for_target(archs::processor(target), version, &self.build.request.flags)
    }

    pub(super) fn compile(
        &self,
        index: usize,
        target: &str,
        has_libs: bool,
        output: &Path,
    ) -> Step {
        let mut step = self.compile_command(index, target, has_libs);
        step.arg("-c");
        // Only a library's files are finished code objects at once, as with hipcc.
        if !self.build.output.is_library() || self.build.device_link {
            step.arg("-emit-llvm");
        }
        step.arg("-o").output_arg(output);
        let main = self.instance_file(&self.cx.sources[index]);
        self.add_source(&mut step, index, main.as_deref());
        step
    }

    /// clang with the flags of a source, and no files yet.
    pub(super) fn compile_command(&self, index: usize, target: &str, has_libs: bool) -> Step {
        let language = self.languages[index];
        let mut step = self.clang(index, target, has_libs);
        ask_compiler(&mut step);
        if language == Language::Hip {
            // The driver drops `-MD` from HIP's device pass. A launcher would not know to write this file.
            step.args("-Xclang -sys-header-deps -Xclang -MT -Xclang bitcode -Xclang -dependency-file -Xclang".split(' '));
            step.action.use_launcher = false;
        } else {
            step.args(["-MD", "-MF"]);
        }
        step.depfile_arg(MakeDepfile);
        step
    }

    /// With `main`, the source is included before that file.
    pub(super) fn add_source(&self, step: &mut Step, index: usize, main: Option<&Path>) {
        let source = &self.cx.sources[index];
        match main {
            Some(main) => step.arg("-include").source_arg(source).input_arg(main),
            None => step.source_arg(source),
        };
    }

    /// The file that asks for a source's instances.
    pub(super) fn instance_file(&self, source: &Path) -> Option<PathBuf> {
        if !self.instances.contains_key(source) {
            return None;
        }
        let name = self.cx.intermediate_name(source) + ".instances.hip";
        Some(self.cx.work_dir.join(name))
    }

    fn clang(&self, index: usize, target: &str, has_libs: bool) -> Step {
        let (source, language) = (&self.cx.sources[index], self.languages[index]);
        let Self {
            build,
            cx,
            toolchain,
            ..
        } = *self;
        let mut step = step_of(
            format!("compile {} for {target}", cx.env.show(source)),
            &toolchain.clang,
        );
        step.action.use_launcher = true;
        let libs = self
            .libs
            .as_ref()
            .filter(|_| has_libs && language != Language::C);
        // `-mcpu` checks a target ID, where `-march` takes anything.
        let device = [
            "-target",
            TRIPLE,
            &format!("-mcpu={target}"),
            "-nostdlibinc",
        ]
        .map(String::from);
        match language {
            Language::C => step
                .args([
                    "-x",
                    "c",
                    if toolchain.major >= 18 {
                        "-std=c23"
                    } else {
                        "-std=c2x"
                    },
                ])
                .args(&device)
                .arg("-Wno-gnu-pointer-arith"),
            Language::OpenCl => step.args(["-x", "cl", "-cl-std=CL2.0"]).args(&device),
            Language::Hip => self.hip_flags(&mut step, source, target, libs.is_some()),
        };
        if let Some(libs) = libs {
            step.arg(Arg::from("--rocm-device-lib-path=").then(Arg::path(&libs.dir)));
            step.inputs.files.extend(libs.all_files());
            step.action.use_launcher = false;
        } else {
            step.arg("-nogpulib");
        }
        step.args([
            format!("-mcode-object-version={}", self.object_version(target)).as_str(),
            "-fno-ident",
            // Some distributions turn this on in clang's configuration file, and only x86 has it.
            "-fcf-protection=none",
            // A hidden variable cannot be exported, and an older clang hides a C kernel from the loader too.
            if !build.exported.is_empty() || language == Language::C && toolchain.major < 22 {
                "-fvisibility=protected"
            } else {
                "-fvisibility=hidden"
            },
            "-O3",
        ]);
        self.add_users_settings(&mut step, index);
        let advice = match &self.hip.headers {
            None => self.hip.no_headers().to_string(),
            Some(_) => self.no_device_libs(target).to_string(),
        };
        step.help_on("hip/hip_runtime.h' file not found", &advice);
        step
    }

    pub(super) fn no_device_libs(&self, target: &str) -> Error {
        let mut search = Search::default();
        for dir in DeviceLibs::places(self.cx.env, self.toolchain) {
            search.looked(dir.display().to_string());
        }
        let advice = "install rocm-device-libs 6.3 or later, or have KERNELSMITH_AMDGPU_DEVICE_LIBS name their directory";
        search.not_found(&format!("ROCm's device libraries for {target}"), advice)
    }

    /// The include directories, defines and flags.
    pub(super) fn add_users_settings(&self, step: &mut Step, index: usize) {
        let Self {
            build,
            cx,
            toolchain,
            ..
        } = *self;
        for (option, dir) in toolchain
            .resource_include
            .iter()
            .map(|dir| ("-isystem", dir))
            .chain(cx.includes.iter().map(|dir| ("-I", dir)))
        {
            step.search_dir_arg(option, dir);
        }
        // Keeps `__FILE__` in a generated header the same in every profile.
        if let Some(out) = self.generated_in {
            step.arg(
                Arg::from("-ffile-prefix-map=")
                    .then(Arg::path(out))
                    .then("=OUT_DIR"),
            );
        }
        step.args(
            build
                .request
                .definitions()
                .map(|definition| format!("-D{definition}")),
        );
        tracking::add_flags(cx.env, step, &self.flags[index]);
        tracking::key_preprocessor_variables(cx.env, step);
        tracking::key_variables(cx.env, step, &CLANG_VARIABLES);
    }

    /// The user could not do this with one `define`, since the size differs between targets.
    fn wave_size_flag(&self, target: &str) -> Option<String> {
        let request = &self.build.request;
        let is_users = request
            .definitions()
            .chain(request.flags.clone())
            .any(|text| text.contains(WAVE_SIZE_MACRO));
        let size = rocm::wave_size(target, &request.flags);
        (self.toolchain.major >= 22 && !is_users).then(|| format!("-D{WAVE_SIZE_MACRO}={size}"))
    }

    fn hip_flags<'s>(
        &self,
        step: &'s mut Step,
        source: &Path,
        target: &str,
        has_libs: bool,
    ) -> &'s mut Step {
        step.args([
            "-x",
            "hip",
            "--offload-device-only",
            "--no-gpu-bundle-output",
        ]);
        // As with hipcc, a file stands alone unless it is linked with others.
        let is_linked = if self.build.output.is_library() {
            self.build.device_link
        } else {
            !self.build.module_per_file
        };
        step.args(is_linked.then_some("-fgpu-rdc"));
        step.args(
            crate::library::platform::has_other_char(self.cx.env).map(|is_unsigned| {
                if is_unsigned {
                    "-funsigned-char"
                } else {
                    "-fsigned-char"
                }
            }),
        );
        step.arg(format!("--offload-arch={target}"));
        // Left to itself, clang derives this from the absolute path.
        step.arg(format!("-cuid={}", self.cx.intermediate_name(source)));
        match &self.hip.headers {
            Some(_) if has_libs => self.add_hip_headers(step, target),
            _ => step
                .arg("-nogpuinc")
                .args(HIP_KEYWORDS.map(|word| format!("-D__{word}__=__attribute__(({word}))"))),
        }
    }

    pub(super) fn add_hip_headers<'s>(&self, step: &'s mut Step, target: &str) -> &'s mut Step {
        if let Some((root, release)) = &self.hip.headers {
            step.arg(Arg::from("--rocm-path=").then(Arg::path(root)));
            // Where clang finds no version file it assumes 3.5, and leaves out its own HIP headers.
            step.args(release.map(|(major, minor)| format!("--hip-version={major}.{minor}.0")));
        }
        step.args(self.wave_size_flag(target))
    }
}
