//! ROCm's device libraries: the bitcode behind `get_global_id`, `sin` and the like.

use std::path::{Path, PathBuf};

use super::llvm::{TRIPLE, Toolchain};
use super::real_commands;
use super::settings::DeviceLibsSetting;
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::util::{fs, process};
use crate::{Error, Result};

const VARIABLES: [&str; 2] = ["KERNELSMITH_AMDGPU_DEVICE_LIBS", "HIP_DEVICE_LIB_PATH"];
const BELOW_ROOT: [&str; 3] = [
    "amdgcn/bitcode",
    "lib/amdgcn/bitcode",
    "lib64/amdgcn/bitcode",
];
const LLVM_BELOW_ROOT: [&str; 2] = ["lib/llvm", "llvm"];

#[derive(Debug)]
pub(crate) struct DeviceLibs {
    pub dir: PathBuf,
    /// The user named it, so it is an error if it does not fit.
    is_named: bool,
}

impl DeviceLibs {
    /// Where they are looked for when no directory is named. clang is asked too.
    pub fn places(env: &BuildEnv, toolchain: &Toolchain) -> Vec<PathBuf> {
        [chosen_places(env, toolchain), system_places()].concat()
    }

    /// The installations that the user chose come first, and clang's own answer before our guesses.
    fn search(session: &Session<'_>, toolchain: &Toolchain) -> Option<PathBuf> {
        let first_of = |dirs: Vec<PathBuf>| dirs.into_iter().find(|dir| holds_libs(dir));
        first_of(chosen_places(session.env, toolchain))
            .or_else(|| ask_clang(session, toolchain))
            .or_else(|| first_of(system_places()))
    }

    pub fn find(
        session: &Session<'_>,
        setting: &DeviceLibsSetting,
        toolchain: &Toolchain,
    ) -> Result<Option<Self>> {
        let env = session.env;
        let variable = || {
            VARIABLES
                .into_iter()
                .find_map(|name| Some((PathBuf::from(env.var_os(name)?), name)))
        };
        let named = match setting {
            DeviceLibsSetting::Off => return Ok(None),
            DeviceLibsSetting::Dir(dir) => Some((dir.clone(), "device_libs()")),
            DeviceLibsSetting::Search => variable(),
        };
        let dir = match &named {
            Some((dir, origin))
                if *origin == VARIABLES[0] && dir.as_os_str().eq_ignore_ascii_case("off") =>
            {
                None
            }
            Some((dir, _)) if holds_libs(&env.absolute(dir)) => Some(env.absolute(dir)),
            Some((dir, origin)) => {
                return Err(Error::input(format!(
                    "{origin} names {}, which has no ocml.bc",
                    dir.display()
                ))
                .help("name ROCm's directory `amdgcn/bitcode`"));
            }
            None => Self::search(session, toolchain),
        };
        Ok(dir.map(|dir| Self {
            dir,
            is_named: named.is_some(),
        }))
    }

    /// The files that plain C links, or `None` when these libraries are too old for the processor or version.
    pub fn for_target(
        &self,
        processor: &str,
        object_version: u32,
        flags: &[String],
    ) -> Result<Option<Vec<PathBuf>>> {
        let isa = format!("oclc_isa_version_{}", processor.trim_start_matches("gfx"));
        let needed = [isa, format!("oclc_abi_version_{object_version}00")];
        if let Some(lacking) = needed.iter().find(|name| !self.file(name).is_file()) {
            let error = Error::input(format!(
                "the device libraries in {} have no {lacking}.bc",
                self.dir.display()
            ));
            return if self.is_named {
                Err(error.help("use newer ones, or leave that target out"))
            } else {
                Ok(None)
            };
        }
        let wave64 = wave_size(processor, flags) == 64;
        let settings = [
            "oclc_daz_opt_off",
            "oclc_unsafe_math_off",
            "oclc_finite_only_off",
            "oclc_correctly_rounded_sqrt_on",
        ];
        let wave = if wave64 {
            "oclc_wavefrontsize64_on"
        } else {
            "oclc_wavefrontsize64_off"
        };
        let names = ["ocml", "ockl", wave]
            .into_iter()
            .chain(settings)
            .chain(needed.iter().map(String::as_str));
        Ok(Some(
            names
                .map(|name| self.file(name))
                .filter(|file| file.is_file())
                .collect(),
        ))
    }

    /// For OpenCL and HIP clang picks among them by itself.
    pub fn all_files(&self) -> Vec<PathBuf> {
        fs::entries(&self.dir)
            .into_iter()
            .filter(|file| file.is_file())
            .collect()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.dir.join(format!("{name}.bc"))
    }
}

/// Those of clang's installation, of the ROCm roots, and of the active conda environment.
fn chosen_places(env: &BuildEnv, toolchain: &Toolchain) -> Vec<PathBuf> {
    let prefix = &toolchain.prefix;
    let mut roots = vec![prefix.join(format!("lib/clang/{}", toolchain.major))];
    roots.push(prefix.clone());
    for root in &toolchain.rocm_roots {
        roots.push(root.clone());
        // They may belong to the root's own LLVM, which is not always the one in use.
        for llvm in LLVM_BELOW_ROOT.map(|below| root.join(below)) {
            roots.extend(fs::entries(&llvm.join("lib/clang")));
            roots.push(llvm);
        }
    }
    roots.extend(env.var_path("CONDA_PREFIX"));
    below_each(&roots)
}

fn system_places() -> Vec<PathBuf> {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    below_each(&[multiarch.into(), "/usr".into()])
}

fn below_each(roots: &[PathBuf]) -> Vec<PathBuf> {
    let mut dirs = Vec::new();
    for root in roots {
        dirs.extend(BELOW_ROOT.map(|below| root.join(below)));
    }
    dirs
}

/// The directory whose files clang would link by itself. That covers a distribution's patches, a
/// configuration file and a wrapper script.
fn ask_clang(session: &Session<'_>, toolchain: &Toolchain) -> Option<PathBuf> {
    let env = session.env;
    let clang = &toolchain.clang;
    let mut command = env.tool_command(&clang.tool.program);
    command.envs(env.variables_for(&clang.tool.program));
    if let Some(dir) = &clang.library_path {
        command.env("LD_LIBRARY_PATH", dir);
    }
    // Every release has a file for this chip. clang fails if it finds no libraries.
    command.args([
        "-###",
        "-target",
        TRIPLE,
        "-mcpu=gfx900",
        "-S",
        "-x",
        "cl",
        "-",
    ]);
    let listing = process::output_of(&mut command).ok()?;
    let mut words = real_commands::parse(&listing).into_iter().flatten();
    let file = env.absolute(words.find(|word| word.ends_with("ocml.bc"))?);
    Some(fs::resolved(file.parent()?))
}

/// The number of threads in a wavefront. Chips from gfx10 on have 32, unless a flag asks for 64.
pub(crate) fn wave_size(processor: &str, flags: &[String]) -> u32 {
    let is_before_gfx10 = !processor.starts_with("gfx1");
    let last_choice = flags
        .iter()
        .rfind(|flag| *flag == "-mwavefrontsize64" || *flag == "-mno-wavefrontsize64");
    if is_before_gfx10 || last_choice.is_some_and(|flag| flag == "-mwavefrontsize64") {
        64
    } else {
        32
    }
}

/// Defines `__AMDGCN_WAVEFRONT_SIZE` as [`wave_size`], for a command whose chips and flags we do not know.
///
/// No macro of clang 22 shows `-mwavefrontsize64`, but this builtin exists only for wavefronts of 32.
/// SPIR-V has every builtin.
#[cfg(feature = "cmake")]
pub(crate) const WAVE_SIZE_HEADER: &str = "#ifndef __AMDGCN_WAVEFRONT_SIZE
#if defined(__AMDGCN__) && !defined(__SPIRV__) && __has_builtin(__builtin_amdgcn_ballot_w32)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#endif
";

fn holds_libs(dir: &Path) -> bool {
    dir.join("ocml.bc").is_file()
}

#[cfg(all(test, feature = "cmake"))]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs LLVM 22"]
    fn the_header_gives_the_wave_size_that_the_function_does() {
        let dir = tempfile::tempdir().unwrap();
        let source = dir.path().join("size.hip");
        fs::write(
            &source,
            format!("{WAVE_SIZE_HEADER}__AMDGCN_WAVEFRONT_SIZE\n"),
        )
        .unwrap();
        for (processor, flags, size) in [
            ("gfx942", "", 64),
            ("gfx9-generic", "", 64),
            ("gfx1030", "", 32),
            ("gfx11-generic", "", 32),
            ("gfx1250", "", 32),
            ("gfx1100", "-mwavefrontsize64", 64),
            ("gfx1100", "-mwavefrontsize64 -mno-wavefrontsize64", 32),
        ] {
            let flags: Vec<_> = flags.split_whitespace().map(String::from).collect();
            assert_eq!(wave_size(processor, &flags), size);

            let mut clang = std::process::Command::new("clang-22");
            clang.args([
                "-E",
                "-P",
                "-nogpulib",
                "-nogpuinc",
                "--offload-device-only",
            ]);
            clang
                .arg(format!("--offload-arch={processor}"))
                .args(&flags);
            let text = process::output_of(clang.arg(&source)).unwrap();
            assert_eq!(text.trim(), size.to_string(), "{processor} {flags:?}");
        }
    }
}
