//! From the settings, the environment and the Rust target to CMake's arguments.

use std::path::Path;

use super::arguments::{Arguments, cmake_path};
use super::{compilers, cross};
use crate::Result;
use crate::cmake::platform;
use crate::cmake::settings::{Settings, is_target_name};
use crate::cmake::tools::Tools;
use crate::engine::Session;
use crate::env::BuildEnv;

/// Cache variables, and the environment variables that set them.
const FROM_VARIABLES: [(&str, &str); 6] = [
    ("CMAKE_BUILD_TYPE", "KERNELSMITH_CMAKE_BUILD_TYPE"),
    ("CMAKE_OSX_DEPLOYMENT_TARGET", "MACOSX_DEPLOYMENT_TARGET"),
    ("CMAKE_OSX_ARCHITECTURES", "CMAKE_OSX_ARCHITECTURES"),
    ("CMAKE_GENERATOR_PLATFORM", "CMAKE_GENERATOR_PLATFORM"),
    ("CMAKE_GENERATOR_TOOLSET", "CMAKE_GENERATOR_TOOLSET"),
    ("CMAKE_TOOLCHAIN_FILE", "CMAKE_TOOLCHAIN_FILE"),
];

/// The user's defines come first. Each later step fills in only what is still unset.
pub(in crate::cmake) fn choose_arguments(
    session: &Session<'_>,
    tools: &Tools,
    settings: &Settings,
    link_targets: &[String],
    prefix: &Path,
) -> Result<Arguments> {
    let env = session.env;
    let mut arguments = Arguments {
        generator: tools.generator.clone(),
        ..Arguments::default()
    };
    for (key, value) in &settings.defines {
        arguments
            .define(env, key, value)
            .map_err(|error| error.about(format!("define `{key}`")))?;
    }
    add_from_variables(env, &mut arguments)?;
    add_for_target(session, tools, &mut arguments)?;
    let is_linked = !link_targets.is_empty();
    compilers::choose(session, settings, is_linked, &mut arguments)?;
    add_defaults(env, tools, &mut arguments)?;
    arguments.set("CMAKE_INSTALL_PREFIX", &cmake_path(prefix)?);
    add_for_our_scripts(settings, link_targets, &mut arguments);
    Ok(arguments)
}

fn add_from_variables(env: &BuildEnv, arguments: &mut Arguments) -> Result<()> {
    for (key, variable) in FROM_VARIABLES {
        if let Some((_, value)) = platform::var_for_target(env, variable) {
            arguments.set_default(key, &value);
        }
    }
    // CMake would look for a relative one only in the build and source directories.
    if let Some(file) = arguments.get("CMAKE_TOOLCHAIN_FILE") {
        let file = env.absolute(file);
        if file.is_file() {
            arguments.set("CMAKE_TOOLCHAIN_FILE", &cmake_path(&file)?);
        }
    }
    if let Some((_, dirs)) = platform::var_for_target(env, "CMAKE_PREFIX_PATH") {
        arguments
            .configure_env
            .push(("CMAKE_PREFIX_PATH".into(), dirs.into()));
    }
    Ok(())
}

/// The generator, the system and the C runtime that fit the Rust target.
fn add_for_target(session: &Session<'_>, tools: &Tools, arguments: &mut Arguments) -> Result<()> {
    let toolchain_file = arguments.get("CMAKE_TOOLCHAIN_FILE");
    for (key, value) in cross::ask_cmake_crate(session, tools, toolchain_file)? {
        match key.as_str() {
            "CMAKE_GENERATOR" => arguments.generator = Some(value),
            _ => arguments.set_default(&key, &value),
        }
    }
    for (key, value) in platform::msvc_defines(session.env) {
        arguments.set_default(key, value);
    }
    Ok(())
}

fn add_defaults(env: &BuildEnv, tools: &Tools, arguments: &mut Arguments) -> Result<()> {
    arguments.set_default("CMAKE_BUILD_TYPE", platform::build_type(env));
    let generator = arguments.generator.as_deref().unwrap_or_default();
    if generator.contains("Multi-Config") {
        arguments.set_default("CMAKE_CONFIGURATION_TYPES", &arguments.build_type());
    }
    if let Some(ninja) = &tools.ninja {
        arguments.set_default("CMAKE_MAKE_PROGRAM", &cmake_path(&ninja.program)?);
    }
    // Without the type, a project that declares it a path would make it absolute.
    arguments.set_default("CMAKE_INSTALL_LIBDIR:PATH", "lib");
    // `export(PACKAGE)` would enter the build tree in the user's package registry.
    arguments.set_default("CMAKE_EXPORT_NO_PACKAGE_REGISTRY", "ON");
    // The build tool would configure again from CMake's old cache, and behind our back.
    arguments.set_default("CMAKE_SUPPRESS_REGENERATION", "ON");
    Ok(())
}

/// What `needs.cmake` and `probe.cmake` read.
fn add_for_our_scripts(settings: &Settings, link_targets: &[String], arguments: &mut Arguments) {
    arguments.set("KERNELSMITH_LINK_TARGETS", &link_targets.join(";"));
    let mut build_targets = settings.build_targets.clone();
    build_targets.retain(|name| is_target_name(name));
    arguments.set("KERNELSMITH_BUILD_TARGETS", &build_targets.join(";"));
    // Our scripts take these two variables, and include the user's scripts themselves.
    for name in ["PROJECT_INCLUDE", "PROJECT_INCLUDE_BEFORE"] {
        if let Some((_, scripts)) = arguments.defines.remove(&format!("CMAKE_{name}")) {
            arguments.set(&format!("KERNELSMITH_{name}"), &scripts);
        }
    }
}
