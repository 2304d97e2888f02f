//! The host compiler that nvcc is told to use.

use std::path::PathBuf;

use super::variables;
use crate::Result;
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::library::host_tools::{HostTool, Role};
use crate::library::platform::Platform;
use crate::toolchain::flags::{self, Kind};

const VARIABLE: &str = "NVCC_CCBIN";

/// The compiler to give nvcc, or `None` to let it choose. `flags` are the user's, for nvcc's command line.
pub(super) fn choose(
    session: &Session<'_>,
    platform: &Platform,
    flags: &[String],
) -> Result<Option<HostTool>> {
    let env = session.env;
    if let Some(compiler) = named_for_nvcc(env, platform, flags)? {
        return Ok(Some(compiler));
    }
    // CMake's name for it does not say which target it is for, while `CXX_aarch64_unknown_linux_gnu` does.
    let [for_target @ .., _] = platform.variable_names("CXX");
    let has_cross_compiler =
        platform.is_cross() && for_target.iter().any(|name| env.var(name).is_some());
    if !has_cross_compiler && let Some(compiler) = HostTool::from_variable(env, "CUDAHOSTCXX")? {
        return Ok(Some(compiler));
    }
    // `CXX`, and then `CC`.
    for role in [Role::Cxx, Role::C] {
        if let Some(compiler) = HostTool::from_variables(env, platform, role)? {
            return Ok(Some(compiler));
        }
    }
    // nvcc's own choice is this machine's compiler, from PATH. cl is there only in a developer prompt.
    if platform.is_windows() {
        return Ok(HostTool::default_of_cc(session, platform, Role::Cxx).ok());
    }
    if !platform.shares_processor() {
        let cross_compiler = HostTool::default_of_cc(session, platform, Role::Cxx)?;
        return Ok(Some(cross_compiler));
    }
    Ok(None)
}

/// The compiler of the flag `-ccbin`, or else of [`VARIABLE`].
fn named_for_nvcc(
    env: &BuildEnv,
    platform: &Platform,
    flags: &[String],
) -> Result<Option<HostTool>> {
    let mut env_flags = env.var_words(variables::PREPEND_FLAGS)?;
    env_flags.extend(env.var_words(variables::APPEND_FLAGS)?);
    // nvcc reads those two variables by itself.
    let is_known_to_nvcc =
        flags::has(&env_flags, Kind::HostCompiler) && !flags::has(flags, Kind::HostCompiler);
    let deciding_flags = if is_known_to_nvcc { &env_flags } else { flags };

    let mut compiler = if let Some(name) = flags::values(deciding_flags, Kind::HostCompiler).pop()
        && !name.is_empty()
    {
        find(env, platform, name, "the flag -ccbin")?
    } else if let Some(name) = env.var(VARIABLE) {
        find(env, platform, &name, VARIABLE)?
    } else {
        return Ok(None);
    };
    compiler.is_known_to_nvcc = is_known_to_nvcc;
    Ok(Some(compiler))
}

/// nvcc takes a compiler, or the directory that holds one.
fn find(env: &BuildEnv, platform: &Platform, name: &str, origin: &str) -> Result<HostTool> {
    let path = env.absolute(name);
    let program = if path.is_dir() {
        path.join(platform.default_compiler())
    } else {
        PathBuf::from(name)
    };
    Ok(HostTool::new(env.named_program(program, origin)?, origin))
}
