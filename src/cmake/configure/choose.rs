//! From the settings, the environment and the Rust target to CMake's arguments.

use std::path::Path;

use super::arguments::{Arguments, slashed};
use super::{compilers, cross};
use crate::Result;
use crate::cmake::platform;
use crate::cmake::settings::{Settings, is_target_name};
use crate::cmake::tools::Tools;
use crate::engine::Session;

/// Cache variables, and the environment variables that set them.
const FROM_VARIABLES: [(&str, &str); 5] = [
    ("CMAKE_BUILD_TYPE", "KERNELSMITH_CMAKE_BUILD_TYPE"),
    ("CMAKE_OSX_DEPLOYMENT_TARGET", "MACOSX_DEPLOYMENT_TARGET"),
    ("CMAKE_OSX_ARCHITECTURES", "CMAKE_OSX_ARCHITECTURES"),
    ("CMAKE_GENERATOR_PLATFORM", "CMAKE_GENERATOR_PLATFORM"),
    ("CMAKE_GENERATOR_TOOLSET", "CMAKE_GENERATOR_TOOLSET"),
];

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
    for (key, variable) in FROM_VARIABLES {
        for (_, value) in platform::var_for_target(env, variable).iter() {
            arguments.set_default(key, value);
        }
    }
    if let Some((_, file)) = platform::var_for_target(env, "CMAKE_TOOLCHAIN_FILE") {
        arguments.set_default("CMAKE_TOOLCHAIN_FILE", &file);
    }
    // CMake would look for a relative one only in the build and source directories.
    let toolchain_file = arguments
        .get("CMAKE_TOOLCHAIN_FILE")
        .map(|file| env.absolute(file));
    if let Some(file) = toolchain_file.filter(|file| file.is_file()) {
        arguments.set("CMAKE_TOOLCHAIN_FILE", &slashed(&file)?);
    }
    if let Some((_, dirs)) = platform::var_for_target(env, "CMAKE_PREFIX_PATH") {
        arguments
            .configure_env
            .push(("CMAKE_PREFIX_PATH".into(), dirs.into()));
    }
    for (key, value) in
        cross::ask_cmake_crate(session, tools, arguments.get("CMAKE_TOOLCHAIN_FILE"))?
    {
        match key.as_str() {
            "CMAKE_GENERATOR" => arguments.generator = Some(value),
            _ => arguments.set_default(&key, &value),
        }
    }
    for (key, value) in platform::msvc_defines(env).iter() {
        arguments.set_default(key, value);
    }
    compilers::choose(session, settings, !link_targets.is_empty(), &mut arguments)?;

    arguments.set_default("CMAKE_BUILD_TYPE", platform::build_type(env));
    if arguments
        .generator
        .as_ref()
        .is_some_and(|name| name.contains("Multi-Config"))
    {
        arguments.set_default("CMAKE_CONFIGURATION_TYPES", &arguments.build_type());
    }
    if let Some(ninja) = &tools.ninja {
        arguments.set_default("CMAKE_MAKE_PROGRAM", &slashed(&ninja.program)?);
    }
    // Without the type, a project that declares it a path would make it absolute.
    arguments.set_default("CMAKE_INSTALL_LIBDIR:PATH", "lib");
    arguments.set_default("CMAKE_EXPORT_NO_PACKAGE_REGISTRY", "ON");
    // The build tool would configure again from CMake's old cache, and behind our back.
    arguments.set_default("CMAKE_SUPPRESS_REGENERATION", "ON");
    arguments.set("CMAKE_INSTALL_PREFIX", &slashed(prefix)?);
    arguments.set("KERNELSMITH_LINK_TARGETS", &link_targets.join(";"));
    let build_targets = settings
        .build_targets
        .iter()
        .map(String::as_str)
        .filter(|name| is_target_name(name));
    arguments.set(
        "KERNELSMITH_BUILD_TARGETS",
        &build_targets.collect::<Vec<_>>().join(";"),
    );
    // Our own scripts take these places, and include the user's.
    for name in ["PROJECT_INCLUDE", "PROJECT_INCLUDE_BEFORE"] {
        if let Some((_, users)) = arguments.defines.remove(&format!("CMAKE_{name}")) {
            arguments.set(&format!("KERNELSMITH_{name}"), &users);
        }
    }
    Ok(arguments)
}
