//! The language of each source file, and the user's flags that apply to it.

use std::path::{Path, PathBuf};

use crate::amdgpu::backend::EXTRA_FLAGS;
use crate::amdgpu::{AmdgpuBuild, requested_archs};
use crate::env::BuildEnv;
use crate::pipeline::gpu_settings::EXTRA_CFLAGS;
use crate::pipeline::{Backend, Context};
use crate::toolchain::flags;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    C,
    OpenCl,
    Hip,
}

const EXTENSIONS: [(&str, Language); 7] = [
    ("c", Language::C),
    ("cl", Language::OpenCl),
    ("hip", Language::Hip),
    ("cpp", Language::Hip),
    ("cc", Language::Hip),
    ("cxx", Language::Hip),
    ("cu", Language::Hip),
];

pub(super) struct SourceFile {
    pub path: PathBuf,
    pub language: Language,
    /// Those of `flag`, `host_flag` and `file_flag`, and then those of the `EXTRA_` variables.
    pub flags: Vec<String>,
}

/// The language of each of `cx.sources`.
pub(super) fn languages(cx: &Context<'_>) -> Result<Vec<Language>> {
    cx.sources.iter().map(|path| language(cx, path)).collect()
}

fn language(cx: &Context<'_>, path: &Path) -> Result<Language> {
    for (extension, language) in EXTENSIONS {
        if has_extension(path, extension) {
            return Ok(language);
        }
    }
    let headline = format!(
        "{} is not in a language that AmdgpuBuild compiles",
        cx.env.show(path)
    );
    Err(Error::input(headline).help(
        "name it *.c for C, *.cl for OpenCL C, or *.hip for HIP; headers are found through `include`",
    ))
}

/// The user's flags for clang.
pub(super) fn extra_flags(build: &AmdgpuBuild, env: &BuildEnv) -> Result<Vec<String>> {
    let variable = build.gpu.env_prefix.variable(EXTRA_FLAGS);
    let flags = env.var_words(&variable)?;
    for flag in &flags {
        if requested_archs::archs_in_flag(flag).is_some() {
            let help = format!(
                "name the targets in {}",
                Backend::arch_variables(build).ours
            );
            return Err(Error::input(format!("{variable} holds `{flag}`")).help(help));
        }
    }
    Ok(flags)
}

/// Each of `cx.sources` with its language and its flags.
pub(super) fn with_flags(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    languages: Vec<Language>,
    extra_flags: &[String],
) -> Result<Vec<SourceFile>> {
    cx.warn_of_idle_globs("file_flag", &build.request.name, &build.gpu.file_flags)?;
    let mut sources = Vec::new();
    for (path, language) in cx.sources.iter().zip(languages) {
        sources.push(SourceFile {
            path: path.clone(),
            language,
            flags: flags_of(build, cx, path, language, extra_flags)?,
        });
    }
    Ok(sources)
}

fn flags_of(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    path: &Path,
    language: Language,
    extra_flags: &[String],
) -> Result<Vec<String>> {
    let is_library = build.output.is_library();
    let mut flags = Vec::new();

    // In a library, a C file goes to the host's compiler, which knows none of HIP's flags.
    let is_host_c = is_library && language == Language::C;
    if !is_host_c {
        flags.extend_from_slice(&build.request.flags);
        // These have chosen the targets, and each compile is for just one of them.
        flags.retain(|flag| requested_archs::archs_in_flag(flag).is_none());
    }
    // `host_flag` is for C and C++ files, even though C++ is compiled as HIP.
    let is_gpu_file = has_extension(path, "hip") || has_extension(path, "cu");
    let takes_host_flags = is_library && !is_gpu_file;
    if takes_host_flags {
        flags.extend_from_slice(&build.gpu.host_flags);
    }
    flags.extend(cx.values_for(&build.gpu.file_flags, path)?);
    // The user's flags come last, so that they override the build script's.
    if !is_host_c {
        flags.extend_from_slice(extra_flags);
    }
    if takes_host_flags {
        let variable = build.gpu.env_prefix.variable(EXTRA_CFLAGS);
        flags.extend(cx.env.var_words(&variable)?);
    }

    // One builder may hold several languages, and clang refuses another language's `-std`.
    match language {
        Language::C => flags::drop_other_standards(&mut flags, false),
        Language::Hip => flags::drop_other_standards(&mut flags, true),
        Language::OpenCl => flags.retain(|flag| !flag.starts_with("-std=c++")),
    }
    flags::refuse_shared_temporaries(&flags)?;
    Ok(flags)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension))
}
