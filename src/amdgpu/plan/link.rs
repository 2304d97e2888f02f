//! From bitcode to a code object in which the loader finds every kernel.

use std::path::{Path, PathBuf};

use super::compile::Language;
use super::{Planner, step_of};
use crate::amdgpu::{archs, bitcode, reader};
use crate::builder::has_debug_info;
use crate::engine::{DepfileStyle, Hook, Step, Tool, Word};
use crate::host::{fs, text};
use crate::{Error, Result};

const LINK_FLAGS: &str = "--build-id=none --no-undefined -shared -plugin-opt=O3 --lto-CGO3 --no-whole-archive \
                          --gc-sections --strip-debug --discard-all --discard-locals";
/// What [`bitcode::kernel_names`] does, for a shell. It takes the output, clang, and the bitcode files.
const LIST_KERNELS: &str = r#"out=$1 clang=$2; shift 2; for file; do "$clang" -target amdgcn-amd-amdhsa -nogpulib -w -S -emit-llvm -Xclang -disable-llvm-passes "$file" -o -; done | sed -n 's/^define .*amdgpu_kernel [^@]*@\([^(]*\)(.*/-u \1/p' >"$out""#;

impl Planner<'_> {
    pub(super) fn list_kernels(&self, target: &str, bitcode: &[PathBuf], list: &Path) -> Step {
        let mut step =
            Step::new(format!("list the kernels of {} for {target}", self.build.common.name), &Tool::unused("sh"));
        step.args(["-c", LIST_KERNELS, "sh"]).output_arg(list).arg(Word::path(&self.toolchain.clang.tool.program));
        bitcode.iter().for_each(|file| _ = step.input_arg(file));
        let (bitcode, name) = (bitcode.to_vec(), fs::file_name(list));
        step.shortcut = Some(Hook::new(move |scratch| {
            let mut options = String::new();
            for file in &bitcode {
                let names = bitcode::kernel_names(&fs::read(file)?).ok_or_else(|| {
                    Error::object(format!("{} is not LLVM bitcode", file.display()))
                        .help("remove any flag that changes the kind of output")
                })?;
                options.extend(
                    names.iter().map(|name| format!("-u \"{}\"\n", name.replace('\\', "\\\\").replace('"', "\\\""))),
                );
            }
            fs::write(&scratch.join(&name), options)
        }));
        step
    }

    pub(super) fn link(
        &mut self,
        target: &str,
        bitcode: &[PathBuf],
        kernel_list: &Path,
        libs: Option<&[PathBuf]>,
        linked: &Path,
    ) -> Result<Step> {
        let Self { build, cx, .. } = *self;
        let mut step = step_of(format!("link {} for {target}", build.common.name), &self.toolchain.lld);
        step.args(["-flavor", "gnu", "-m", "elf64_amdgpu", &format!("-plugin-opt=mcpu={}", archs::processor(target))]);
        step.args(
            LINK_FLAGS.split(' ').filter(|flag| *flag != "--strip-debug" || !has_debug_info(&build.common.flags)),
        );
        if build.minimize {
            let script = step.input(&self.version_script()?);
            step.arg(Word::from("--version-script=").then(script));
        }
        let kernels = step.input(kernel_list);
        step.arg(Word::from("@").then(kernels));
        if !build.link_flags.is_empty() {
            cx.user_flags(&mut step, &build.link_flags);
            step.arg("--dependency-file").depfile_arg(DepfileStyle::Make);
        }
        step.arg("-o").output_arg(linked);
        bitcode.iter().for_each(|file| _ = step.input_arg(file));
        if let Some(libs) = libs.filter(|_| self.languages.contains(&Language::C)) {
            // As an archive, so that an object that calls none of them is the same with and without ROCm.
            step.arg("--start-lib");
            libs.iter().for_each(|file| _ = step.input_arg(file));
            step.arg("--end-lib");
            step.hints.push((
                "Producer:",
                "these device libraries need a newer LLVM: set KERNELSMITH_AMDGPU_DEVICE_LIBS to others, or to `off`"
                    .into(),
            ));
        } else if libs.is_none() {
            let advice = "if ROCm's device libraries define it, install 6.3 or later, and set ROCM_PATH or KERNELSMITH_AMDGPU_DEVICE_LIBS";
            step.hints.push(("error: undefined", advice.into()));
        }
        cx.key_variables(&mut step, &["LLD_VERSION"]);
        Ok(step)
    }

    fn version_script(&mut self) -> Result<PathBuf> {
        if let Some(name) = self.build.exported.iter().find(|name| !text::is_identifier(name)) {
            return Err(Error::input(format!("export_symbol(): `{name}` is not a symbol's name")));
        }
        let globals: String = self.build.exported.iter().map(|name| format!("global: {name}; ")).collect();
        let path = self.cx.work_dir.join("exports.map");
        if self.graph.staged.is_empty() {
            self.graph.staged.push((path.clone(), format!("{{ {globals}local: *; }};\n").into()));
        }
        Ok(path)
    }
}

pub(super) fn check(file_name: String, target: String, symbols: Vec<String>) -> Hook {
    Hook::new(move |scratch| {
        let bytes = fs::read(&scratch.join(&file_name))?;
        let object = reader::code_object(&bytes, crate::Format::Hsaco)?;
        if object.arch != target {
            return Err(Error::object(format!("the object is for {}, not {target}", object.arch))
                .help("remove the flag or the compiler wrapper that changes the architecture"));
        }
        if object.kernels.is_empty() {
            return Err(Error::object("the object has no kernel")
                .help("mark one `[[clang::amdgpu_kernel]]` in C, `kernel` in OpenCL C, or `__global__` in HIP"));
        }
        let exported = reader::exported_symbols(&bytes).unwrap_or_default();
        if let Some(name) = symbols.iter().find(|name| !exported.contains(name.as_bytes())) {
            return Err(Error::object(format!("export_symbol(): the object has no symbol `{name}` to export"))
                .help("define it without `static`, and in HIP as `extern \"C\"`"));
        }
        match object.kernels.iter().find(|kernel| !exported.contains(format!("{}.kd", kernel.name).as_bytes())) {
            Some(kernel) => Err(Error::object(format!("the loader could not find the kernel `{}`", kernel.name))
                .help("give it `[[gnu::visibility(\"protected\")]]`, and do not make it `static`")),
            None => Ok(()),
        }
    })
}
