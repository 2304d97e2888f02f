//! The architectures that an AMD build asks for, once `--offload-arch` flags and `native` are resolved.

use super::AmdgpuBuild;
use crate::env::BuildEnv;
use crate::pipeline::archs::ArchRequest;
use crate::pipeline::{Backend, Context, Request};
use crate::toolchain::llvm::Toolchain;
use crate::util::process;
use crate::{Error, Result};

/// hipcc's options that name architectures.
const ARCH_OPTIONS: [&str; 2] = ["--offload-arch=", "--amdgpu-target="];

/// The value of a flag such as `--offload-arch=gfx90a,gfx942`.
pub(super) fn archs_in_flag(flag: &str) -> Option<&str> {
    ARCH_OPTIONS
        .iter()
        .find_map(|option| flag.strip_prefix(option))
}

/// Whether a setter or a flag names the architectures, so that no variable can change them.
pub(super) fn is_set_by_build_script(request: &Request) -> bool {
    let mut flags = request.flags.iter();
    !request.archs.is_empty() || flags.any(|flag| archs_in_flag(flag).is_some())
}

pub(super) fn archs(
    build: &AmdgpuBuild,
    cx: &Context<'_>,
    toolchain: &Toolchain,
) -> Result<ArchRequest> {
    for (_, flag) in &build.gpu.file_flags {
        if archs_in_flag(flag).is_some() {
            return Err(Error::input(format!(
                "file_flag() holds `{flag}`, but all files of a builder have the same targets"
            ))
            .help("give those files a builder of their own"));
        }
    }
    let mut archs = from_flags(&build.request).unwrap_or(cx.archs.clone());
    expand_native(cx.env, toolchain, &mut archs)?;

    // With `require_arch`, this machine's GPUs take the place of the default set.
    if build.request.require_arch && archs.texts.is_empty() {
        if build.request.may_detect_gpus()
            && let Some(local) = ArchRequest::new(&local_gpus(cx.env, toolchain), "amdgpu-arch")
        {
            return Ok(local);
        }
        let variables = Backend::arch_variables(build);
        return Err(build.request.no_arch_error(&variables.ours, "gfx1100"));
    }
    Ok(archs)
}

/// If any flag names architectures: those, and the ones of `archs()`.
fn from_flags(request: &Request) -> Option<ArchRequest> {
    let mut lists: Vec<_> = request
        .flags
        .iter()
        .filter_map(|flag| archs_in_flag(flag))
        .map(String::from)
        .collect();
    if lists.is_empty() {
        return None;
    }
    lists.extend_from_slice(&request.archs);
    ArchRequest::new(&lists, "flag()")
}

/// Replaces the word `native` with this machine's GPUs.
pub(super) fn expand_native(
    env: &BuildEnv,
    toolchain: &Toolchain,
    archs: &mut ArchRequest,
) -> Result<()> {
    if !archs.texts.iter().any(|text| is_native(text)) {
        return Ok(());
    }
    let gpus = local_gpus(env, toolchain);
    if gpus.is_empty() {
        let headline = format!(
            "{} asks for `native`, but amdgpu-arch shows no GPU to build for",
            archs.origin
        );
        return Err(Error::input(headline).help("name a target, such as `gfx1100`"));
    }
    archs.texts.retain(|text| !is_native(text));
    archs.texts.extend(gpus);
    Ok(())
}

fn is_native(text: &str) -> bool {
    text.eq_ignore_ascii_case("native")
}

/// What `amdgpu-arch` prints. There are none if it is missing or fails.
fn local_gpus(env: &BuildEnv, toolchain: &Toolchain) -> Vec<String> {
    let mut dirs = env.path_dirs();
    dirs.push(toolchain.prefix.join("bin"));
    let Some(program) = env.program_in(&dirs, "amdgpu-arch") else {
        return Vec::new();
    };
    let output = process::output_of(&mut env.command(program)).unwrap_or_default();
    output
        .lines()
        .filter(|line| line.starts_with("gfx"))
        .map(String::from)
        .collect()
}
