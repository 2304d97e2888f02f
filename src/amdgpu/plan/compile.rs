//! The command of clang that compiles one source for one target.

use std::path::{Path, PathBuf};

use super::planner::Planner;
use super::sources::{Language, SourceFile};
use super::tools::llvm_step;
use crate::engine::scanner::MakeDepfile;
use crate::engine::{Arg, Step};
use crate::library::platform::has_other_char;
use crate::toolchain::llvm::TRIPLE;
use crate::toolchain::preprocess::ask_compiler;
use crate::toolchain::{rocm, tracking};

/// What `hip_runtime.h` would define, for where it is not installed.
const HIP_KEYWORDS: [&str; 5] = ["global", "device", "host", "shared", "constant"];
/// The headers of HIP 6 use this macro, which clang defined up to version 21.
pub(super) const WAVE_SIZE_MACRO: &str = "__AMDGCN_WAVEFRONT_SIZE";
/// The driver drops `-MD` from HIP's device pass, so these ask the front end itself. The depfile's path follows.
/// sccache would cache nothing if they came by `-Xclang`.
const HIP_DEPFILE_FLAGS: &str = "-Xpreprocessor -sys-header-deps -Xpreprocessor -MT -Xpreprocessor bitcode \
    -Xpreprocessor -dependency-file -Xpreprocessor";
/// Environment variables that change what clang makes.
const CLANG_VARIABLES: [&str; 3] = [
    "CCC_OVERRIDE_OPTIONS",
    "CLANG_NO_DEFAULT_CONFIG",
    "SOURCE_DATE_EPOCH",
];

impl Planner<'_> {
    /// `has_device_libs` says whether there are any for this target.
    pub(super) fn compile(
        &self,
        source: &SourceFile,
        target: &str,
        has_device_libs: bool,
        output: &Path,
    ) -> Step {
        let mut step = self.compile_command(source, target, has_device_libs);
        step.arg("-c");
        // Only a library's files are finished code objects at once, as with hipcc.
        if !self.build.output.is_library() || self.build.gpu.device_link {
            step.arg("-emit-llvm");
        }
        step.arg("-o").output_arg(output);
        let main_file = self.instance_file(&source.path);
        add_source(&mut step, &source.path, main_file.as_deref());
        step
    }

    /// The generated file that asks for a source's template instances, if it has any.
    pub(super) fn instance_file(&self, source: &Path) -> Option<PathBuf> {
        if !self.instances.contains_key(source) {
            return None;
        }
        let name = self.cx.intermediate_name(source) + ".instances.hip";
        Some(self.cx.work_dir.join(name))
    }

    /// clang with the flags of a source, and no input or output yet.
    pub(super) fn compile_command(
        &self,
        source: &SourceFile,
        target: &str,
        has_device_libs: bool,
    ) -> Step {
        let label = format!("compile {} for {target}", self.cx.env.show(&source.path));
        let mut step = llvm_step(label, &self.toolchain.clang);
        // clang links the device libraries into OpenCL C and HIP. Plain C gets them from lld.
        let device_libs = match source.language {
            Language::OpenCl | Language::Hip if has_device_libs => self.device_libs.as_ref(),
            _ => None,
        };
        // One of the user's flags may rule a wrapper out, so this comes before those are added.
        step.action.use_compiler_wrapper = true;
        // clang ignores this option. It tells a wrapper of a change to the device libraries, or to lld.
        step.action.digest_option = Some("-frandom-seed=");

        match source.language {
            Language::C => self.add_c_flags(&mut step, target),
            Language::OpenCl => add_opencl_flags(&mut step, target),
            Language::Hip => {
                self.add_hip_flags(&mut step, &source.path, target, device_libs.is_some());
            }
        }
        if let Some(libs) = device_libs {
            // `--rocm-device-lib-path` is the same option, but sccache knows it only by this name.
            step.arg(Arg::from("--hip-device-lib-path=").then(Arg::path(&libs.dir)));
            step.inputs.files.extend(libs.all_files());
            step.inputs.sdk_dirs.push(libs.dir.clone());
        } else {
            step.arg("-nogpulib");
        }
        self.add_codegen_flags(&mut step, source.language, target);
        self.add_users_settings(&mut step, source);

        ask_compiler(&mut step);
        if source.language == Language::Hip {
            step.args(HIP_DEPFILE_FLAGS.split(' '));
        } else {
            step.args(["-MD", "-MF"]);
        }
        step.depfile_arg(MakeDepfile);

        // HIP's headers are used only together with the device libraries, so either may be what is missing.
        let missing = match &self.hip.headers {
            None => self.hip.no_headers(),
            Some(_) => self.no_device_libs(target),
        };
        step.help_on("hip/hip_runtime.h' file not found", missing.to_string());
        if !self.build.cuda_sources {
            for header in [
                "cuda_runtime.h' file not found",
                "cuda_fp16.h' file not found",
            ] {
                step.help_on(header, "to compile CUDA for AMD, call `cuda_sources(true)`");
            }
        }
        step
    }

    fn add_c_flags(&self, step: &mut Step, target: &str) {
        // Before version 18, clang knew C23 by its working name.
        let standard = if self.toolchain.major >= 18 {
            "-std=c23"
        } else {
            "-std=c2x"
        };
        step.args(["-x", "c", standard]);
        add_target_flags(step, target);
        step.arg("-Wno-gnu-pointer-arith");
    }

    fn add_hip_flags(&self, step: &mut Step, source: &Path, target: &str, has_device_libs: bool) {
        let Self { build, cx, .. } = *self;
        step.args(["-x", "hip"]);
        step.args(["--offload-device-only", "--no-gpu-bundle-output"]);
        // As with hipcc, a file stands alone unless it is linked with others.
        let is_linked = if build.output.is_library() {
            build.gpu.device_link
        } else {
            !build.module_per_file
        };
        if is_linked {
            step.arg("-fgpu-rdc");
        }
        // In HIP, `char` has the host's sign, and clang takes this machine for the host.
        if let Some(is_unsigned) = has_other_char(cx.env) {
            step.arg(if is_unsigned {
                "-funsigned-char"
            } else {
                "-fsigned-char"
            });
        }
        step.arg(format!("--offload-arch={target}"));
        // Left to itself, clang derives this from the absolute path.
        step.arg(format!("-cuid={}", cx.intermediate_name(source)));

        if self.hip.headers.is_some() && has_device_libs {
            self.add_hip_headers(step, target);
        } else {
            step.arg("-nogpuinc");
            for keyword in HIP_KEYWORDS {
                step.arg(format!("-D__{keyword}__=__attribute__(({keyword}))"));
            }
        }
    }

    pub(super) fn add_hip_headers(&self, step: &mut Step, target: &str) {
        if let Some((root, release)) = &self.hip.headers {
            step.arg(Arg::from("--rocm-path=").then(Arg::path(root)));
            step.inputs.sdk_dirs.push(root.clone());
            // Where clang finds no version file it assumes 3.5, and leaves out its own HIP headers.
            if let Some((major, minor)) = release {
                step.arg(format!("--hip-version={major}.{minor}.0"));
            }
        }
        // The user could not do this with one `define`, since the size differs between targets.
        if self.toolchain.major >= 22 && !self.user_defines_wave_size() {
            let size = rocm::wave_size(target, &self.shared_flags);
            step.arg(format!("-D{WAVE_SIZE_MACRO}={size}"));
        }
        self.add_cuda_dialect(step);
    }

    fn user_defines_wave_size(&self) -> bool {
        let request = &self.build.request;
        let mut settings = request.definitions().chain(self.shared_flags.clone());
        settings.any(|text| text.contains(WAVE_SIZE_MACRO))
    }

    /// These come before the user's flags, which can therefore override them.
    fn add_codegen_flags(&self, step: &mut Step, language: Language, target: &str) {
        let version = self.code_object_version(target);
        step.arg(format!("-mcode-object-version={version}"));
        step.arg("-fno-ident");
        // Some distributions turn this on in clang's configuration file, and only x86 has it.
        step.arg("-fcf-protection=none");

        // A hidden variable cannot be exported, and an older clang hides a C kernel from the loader too.
        let exports_variables = !self.build.exported.is_empty();
        let would_hide_kernels = language == Language::C && self.toolchain.major < 22;
        if exports_variables || would_hide_kernels {
            step.arg("-fvisibility=protected");
        } else {
            step.arg("-fvisibility=hidden");
        }
        step.arg("-O3");
    }

    /// The include path, the defines and the flags.
    pub(super) fn add_users_settings(&self, step: &mut Step, source: &SourceFile) {
        let env = self.cx.env;
        if let Some(dir) = &self.toolchain.resource_include {
            step.search_dir_arg("-isystem", dir);
        }
        self.add_include_path(step);
        // Keeps `__FILE__` in a generated header the same in every profile.
        if let Some(out_dir) = self.out_dir_with_generated_code() {
            let option = Arg::from("-ffile-prefix-map=");
            step.arg(option.then(Arg::path(out_dir)).then("=OUT_DIR"));
        }
        self.add_defines(step);
        tracking::add_flags(env, step, &source.flags);
        tracking::key_preprocessor_variables(env, step);
        tracking::key_variables(env, step, &CLANG_VARIABLES);
    }

    pub(super) fn add_include_path(&self, step: &mut Step) {
        for dir in &self.cx.include_path() {
            step.search_dir_arg("-I", dir);
        }
        self.add_cuda_include_dir(step);
        let headers = &self.extension_headers;
        for dir in headers.python.iter().chain(&headers.tvm_ffi_include_dir()) {
            step.arg("-isystem").arg(Arg::path(dir));
        }
        for dir in self.build.gpu.system_include_dirs(self.cx.env) {
            step.search_dir_arg("-isystem", &dir);
        }
    }

    pub(super) fn add_defines(&self, step: &mut Step) {
        for definition in &self.extension_headers.definitions {
            step.arg(format!("-D{definition}"));
        }
        for definition in self.build.request.definitions() {
            step.arg(format!("-D{definition}"));
        }
    }

    /// Cargo's `OUT_DIR`, if a source or an include directory lies in it.
    fn out_dir_with_generated_code(&self) -> Option<&Path> {
        let out_dir = self.cx.env.cargo_out_dir()?;
        let system_includes = self.build.gpu.system_include_dirs(self.cx.env);
        let mut inputs = self
            .cx
            .includes
            .iter()
            .chain(&self.cx.git_includes)
            .chain(&system_includes)
            .chain(&self.cx.sources);
        if self.build.cuda_sources || inputs.any(|path| path.starts_with(out_dir)) {
            Some(out_dir)
        } else {
            None
        }
    }
}

/// With a `main_file`, clang compiles that file and includes the source before it.
pub(super) fn add_source(step: &mut Step, source: &Path, main_file: Option<&Path>) {
    match main_file {
        Some(main_file) => step.arg("-include").source_arg(source).input_arg(main_file),
        None => step.source_arg(source),
    };
}

fn add_opencl_flags(step: &mut Step, target: &str) {
    step.args(["-x", "cl", "-cl-std=CL2.0"]);
    add_target_flags(step, target);
}

/// C and OpenCL C are compiled for the GPU as for any other processor, with no host.
fn add_target_flags(step: &mut Step, target: &str) {
    step.args(["-target", TRIPLE]);
    // `-mcpu` checks a target ID, where `-march` takes anything.
    step.arg(format!("-mcpu={target}"));
    step.arg("-nostdlibinc");
}
