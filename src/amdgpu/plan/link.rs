//! From bitcode to a code object in which the loader finds every kernel.

use std::path::{Path, PathBuf};

use super::planner::{Language, Planner, step_of};
use crate::amdgpu::{archs, bitcode, reader};
use crate::engine::{Arg, Hook, LinkerDepfile, Step, Tool};
use crate::toolchain::flags::has_debug_info;
use crate::toolchain::tracking;
use crate::util::{fs, text};
use crate::{Error, Result};

const LINK_FLAGS: &str = "--build-id=none --no-undefined -shared -plugin-opt=O3 --lto-CGO3 --no-whole-archive \
                          --gc-sections --strip-debug --discard-all --discard-locals";
/// What the shortcut of [`Planner::list_kernels`] does, for a shell.
const LIST_KERNELS: &str = concat!(
    r#"options=$1 script=$2 clang=$3 hsa_only=$4 variables=$5; shift 5; "#,
    r#"for file; do "$clang" -target amdgcn-amd-amdhsa -nogpulib -w -S -emit-llvm -Xclang -disable-llvm-passes "#,
    r#""$file" -o -; done | sed -n 's/^define .*amdgpu_kernel [^@]*@\([^(]*\)(.*/-u \1/p' >"$options"; "#,
    r#"{ echo "{ $variables"; $hsa_only || sed 's/^-u \(.*\)/global: \1;/' "$options"; echo 'local: *; };'; } >"$script""#,
);

/// The files that tell lld what to keep. They name the kernels, which are known only once the sources are compiled.
pub(super) struct KeepLists {
    /// A `-u` option for each kernel, without which lld drops its code.
    options: PathBuf,
    /// The version script: the symbols that stay when minimizing. Descriptors stay without being named.
    script: PathBuf,
}

impl KeepLists {
    pub fn in_dir(dir: &Path) -> Self {
        Self {
            options: dir.join("kernels.rsp"),
            script: dir.join("exports.map"),
        }
    }
}

impl Planner<'_> {
    pub(super) fn list_kernels(
        &self,
        label: &str,
        bitcode: &[PathBuf],
        lists: &KeepLists,
    ) -> Result<Step> {
        let build = self.build;
        let mut variables = String::new();
        for name in build.exported.iter().filter(|_| build.minimize) {
            if !text::is_identifier(name) {
                return Err(Error::input(format!(
                    "export_symbol(): `{name}` is not a symbol's name"
                )));
            }
            variables += &format!("global: {name}; ");
        }
        let hsa_only = build.hsa_only;

        let mut step = Step::new(format!("list the kernels of {label}"), &Tool::unused("sh"));
        step.args(["-c", LIST_KERNELS, "sh"])
            .output_arg(&lists.options)
            .output_arg(&lists.script);
        step.arg(Arg::path(&self.toolchain.clang.tool.program))
            .arg(hsa_only.to_string())
            .arg(variables.as_str());
        for file in bitcode {
            step.input_arg(file);
        }

        let bitcode = bitcode.to_vec();
        let (options_name, script_name) =
            (fs::file_name(&lists.options), fs::file_name(&lists.script));
        step.action.builtin = Some(Hook::new(move |scratch| {
            let mut options = String::new();
            let mut script = format!("{{ {variables}\n");
            for file in &bitcode {
                let names = bitcode::kernel_names(&fs::read(file)?).ok_or_else(|| {
                    Error::object(format!("{} is not LLVM bitcode", file.display()))
                        .help("remove any flag that changes the kind of output")
                })?;
                for name in names {
                    options += &format!(
                        "-u \"{}\"\n",
                        name.replace('\\', "\\\\").replace('"', "\\\"")
                    );
                    if !hsa_only {
                        // A version script has no escapes, but `?` matches any character.
                        script += &format!(
                            "global: \"{}\";\n",
                            name.replace(['"', '\\', '[', '*'], "?")
                        );
                    }
                }
            }
            fs::write(&scratch.join(&options_name), options)?;
            fs::write(&scratch.join(&script_name), script + "local: *; };\n")
        }));
        Ok(step)
    }

    pub(super) fn link(
        &self,
        label: &str,
        target: &str,
        bitcode: &[PathBuf],
        lists: &KeepLists,
        libs: Option<&[PathBuf]>,
        linked: &Path,
    ) -> Step {
        let Self { build, cx, .. } = *self;
        let mut step = step_of(format!("link {label}"), &self.toolchain.lld);
        step.args([
            "-flavor",
            "gnu",
            "-m",
            "elf64_amdgpu",
            &format!("-plugin-opt=mcpu={}", archs::processor(target)),
        ]);
        step.args(
            LINK_FLAGS
                .split(' ')
                .filter(|flag| *flag != "--strip-debug" || !has_debug_info(&build.request.flags)),
        );
        if build.minimize {
            let script = step.input(&lists.script);
            // The check after linking explains a missing symbol better than lld does.
            step.arg(Arg::from("--version-script=").then(script))
                .arg("--undefined-version");
        }
        let kernels = step.input(&lists.options);
        step.arg(Arg::from("@").then(kernels));
        if !build.link_flags.is_empty() {
            tracking::add_flags(cx.env, &mut step, &build.link_flags);
            step.arg("--dependency-file").depfile_arg(LinkerDepfile);
        }
        step.arg("-o").output_arg(linked);
        // lld reads its flavor before any file, and on Windows reads that file by Microsoft's rules.
        step.action.response_file = Some(crate::engine::ResponseFile {
            option: "@",
            kept: 2,
            is_for_msvc: cfg!(windows),
        });
        step.input_args(bitcode);
        if let Some(libs) = libs.filter(|_| self.languages.contains(&Language::C)) {
            // As an archive, so that an object that calls none of them is the same with and without ROCm.
            step.arg("--start-lib");
            step.input_args(libs);
            step.arg("--end-lib");
            step.help_on("Producer:", "these device libraries need a newer LLVM: set KERNELSMITH_AMDGPU_DEVICE_LIBS to others, or to `off`");
        } else if libs.is_none() {
            let advice = "if ROCm's device libraries define it, install 6.3 or later, and set ROCM_PATH or KERNELSMITH_AMDGPU_DEVICE_LIBS";
            step.help_on("error: undefined", advice);
        }
        step.help_on("duplicate symbol", "these files are linked into one module: call `module_per_file(true)` to compile each alone, as hipcc does");
        tracking::key_variables(cx.env, &mut step, &["LLD_VERSION"]);
        step
    }
}

/// Refuses an object in which a runtime would not find what the user expects.
pub(super) fn check(
    file_name: String,
    target: String,
    variables: Vec<String>,
    hsa_only: bool,
) -> Hook {
    Hook::new(move |scratch| {
        let bytes = fs::read(&scratch.join(&file_name))?;
        let object = reader::code_object(&bytes, crate::Format::Hsaco)?;
        if object.arch != target {
            return Err(
                Error::object(format!("the object is for {}, not {target}", object.arch))
                    .help("remove the flag or the compiler wrapper that changes the architecture"),
            );
        }
        if object.kernels.is_empty() {
            return Err(Error::object("the object has no kernel").help("mark one `[[clang::amdgpu_kernel]]` in C, `kernel` in OpenCL C, or `__global__` in HIP"));
        }
        let exported = reader::exported_symbols(&bytes).unwrap_or_default();
        if let Some(name) = variables
            .iter()
            .find(|name| !exported.contains(name.as_bytes()))
        {
            return Err(missing_variable(name));
        }
        for kernel in &object.kernels {
            let name = &kernel.name;
            if !exported.contains(format!("{name}.kd").as_bytes()) {
                return Err(Error::object(format!(
                    "the loader could not find the kernel `{name}`"
                ))
                .help(
                    "give it `[[gnu::visibility(\"protected\")]]`, and do not make it `static`",
                ));
            }
            if !hsa_only && !exported.contains(name.as_bytes()) {
                return Err(Error::object(format!("HIP could not find the kernel `{name}`: it has no function symbol"))
                    .help("remove the flag or pass that hides the symbol, or call `hsa_only(true)` if only HSA loads it"));
            }
        }
        Ok(())
    })
}

/// With a module for each file, an exported variable is in only some of the objects.
pub(super) fn require_in_any(objects: &[PathBuf], variables: &[String]) -> Result<()> {
    let mut missing: Vec<_> = variables.iter().collect();
    for object in objects {
        if missing.is_empty() {
            break;
        }
        let bytes = fs::read(object)?;
        let exported = reader::exported_symbols(&bytes).unwrap_or_default();
        missing.retain(|name| !exported.contains(name.as_bytes()));
    }
    match missing.first() {
        Some(name) => Err(missing_variable(name)),
        None => Ok(()),
    }
}

fn missing_variable(name: &str) -> Error {
    Error::object(format!(
        "export_symbol(): the object has no symbol `{name}` to export"
    ))
    .help("define it without `static`, and in HIP as `extern \"C\"`")
}
