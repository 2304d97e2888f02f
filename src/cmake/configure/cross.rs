//! Asking the `cmake` crate what it would define for the Rust target.

use crate::cmake::platform::host_and_target;

use crate::cmake::tools::Tools;
use crate::engine::Session;
use crate::env::{TOKEN_VARIABLE, without_token};
use crate::util::{fs, panics};
use crate::{Error, ErrorKind, Result};

/// A project that only writes down what it was given, and then configures for this machine with no compiler.
const QUESTION: &str = r#"cmake_minimum_required(VERSION 3.20)
set(answer "")
foreach(name GENERATOR GENERATOR_PLATFORM GENERATOR_TOOLSET)
  string(APPEND answer "CMAKE_${name}=${CMAKE_${name}}\n")
endforeach()
foreach(name SYSTEM_NAME SYSTEM_PROCESSOR OSX_ARCHITECTURES TOOLCHAIN_FILE CROSSCOMPILING_EMULATOR)
  string(APPEND answer "CMAKE_${name}=$CACHE{CMAKE_${name}}\n")
  unset(CMAKE_${name} CACHE)
endforeach()
file(WRITE "${CMAKE_SOURCE_DIR}/answer" "${answer}")
project(question NONE)
"#;

/// The generator and the system that the `cmake` crate would choose, as cache variables.
///
/// That crate can only run CMake, shows its output to nobody and panics, so it gets a project that cannot fail.
pub(super) fn ask_cmake_crate(
    session: &Session<'_>,
    tools: &Tools,
    toolchain_file: Option<&str>,
) -> Result<Vec<(String, String)>> {
    let env = session.env;
    let Some((host, target)) = host_and_target(env) else {
        return Ok(Vec::new());
    };
    // Elsewhere, CMake's defaults are right for a native build.
    if target == host && !target.contains("windows") && !target.contains("apple") {
        return Ok(Vec::new());
    }
    let dir = session.roots.build_dir().join(".cmake-question");
    let _ = std::fs::remove_dir_all(&dir);
    fs::write(&dir.join("CMakeLists.txt"), QUESTION)?;

    let mut config = ::cmake::Config::new(&dir);
    config
        .target(target)
        .host(host)
        .profile("Release")
        .out_dir(&dir)
        .no_build_target(true);
    config
        .configure_arg("-Wno-unused-cli")
        .configure_arg("--log-level=ERROR");
    // The question needs no compiler, and `cc` exits the process when it finds none for the target.
    let mut unused = without_token(cc::Build::new());
    unused
        .compiler(&tools.cmake.program)
        .cargo_warnings(false)
        .inherit_rustflags(false)
        .out_dir(&dir);
    config
        .init_c_cfg(unused.clone())
        .init_cxx_cfg(unused)
        .no_default_flags(true);
    // Unless a variable names one, the crate runs the `cmake` on PATH. That must be the one that we found.
    let mut dirs = env.var_paths("PATH");
    if let Some(dir) = tools.cmake.program.parent() {
        dirs.insert(0, dir.into());
    }
    config.env("PATH", std::env::join_paths(dirs).unwrap_or_default());
    config.env(TOKEN_VARIABLE, "");
    if let Some(name) = &tools.generator {
        config.generator(name);
    }
    if let Some(ninja) = &tools.ninja {
        config.define("CMAKE_MAKE_PROGRAM", &ninja.program);
    }
    if let Some(file) = toolchain_file {
        config.define("CMAKE_TOOLCHAIN_FILE", file);
    }
    let complaint = panics::contain(|| config.build()).err().unwrap_or_default();

    let answer = fs::read_text(&dir.join("answer"), 1 << 20).map_err(|_| {
        Error::new(
            ErrorKind::ToolFailed,
            format!("could not choose a CMake generator for {target}"),
        )
        .detail(complaint.replace("build script failed, must exit now", ""))
        .help("install Ninja, or set CMAKE_GENERATOR to one that `cmake --help` lists")
    })?;
    let mut defines = Vec::new();
    for line in answer.lines() {
        if let Some((name, value)) = line.split_once('=')
            && !value.is_empty()
        {
            defines.push((name.into(), value.into()));
        }
    }
    Ok(defines)
}
