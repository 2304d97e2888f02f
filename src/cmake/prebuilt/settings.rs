//! A runtime's settings and variables, as its manifest holds them.

use std::path::Path;

use crate::cmake::configure::variables::{COMPILER_VARIABLES, CONFIGURE_VARIABLES};
use crate::cmake::settings::{Settings, Value};
use crate::env::{BuildEnv, Variables};
use crate::library::platform::Platform;
use crate::prebuilt::variables;
use crate::util::{digest, fs, text};

/// These say which tool is used, or how many run at once. A manifest has no view on that.
const CHOOSE_TOOLS: &str = "CC CXX ASM FC CUDACXX CUDAHOSTCXX HIPCXX NVCC_CCBIN PKG_CONFIG \
    CMAKE_POLICY_VERSION_MINIMUM CMAKE_GENERATOR NUM_JOBS";
/// The architectures are compared by what was built.
const CHOOSE_ARCHS: &str = "CUDAARCHS";
/// These also go by names such as `CFLAGS_<TARGET>`.
const SPELLED_BY_TARGET: &str =
    "CFLAGS CXXFLAGS KERNELSMITH_CMAKE_BUILD_TYPE MACOSX_DEPLOYMENT_TARGET CMAKE_OSX_ARCHITECTURES";
/// The paths in these change which headers and libraries are found.
const SEARCH_PATHS: &str = "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH";

/// All but the source directory. Manifests are compared in this order, so it cannot change.
pub(super) fn values(
    env: &BuildEnv,
    settings: &Settings,
    link_targets: &[String],
) -> Vec<(String, String)> {
    let mut values = Vec::new();
    let mut add = |name: &str, value: String| values.push((name.to_owned(), value));
    let platform = Platform::of(env, true);
    add("TARGET", platform.triple);
    if platform.static_crt {
        add("crt-static", "true".into());
    }
    for (key, value) in &settings.defines {
        match value {
            Value::Text(text) => add("define", format!("{key}={}", text.display())),
            Value::Paths(paths) => {
                for path in paths {
                    let path = env.absolute(path);
                    add("define_paths", format!("{key}={}", path.display()));
                }
            }
            Value::Variable { name, default } => {
                if let Some(text) = env.var(name).or(default.clone()) {
                    add("define", format!("{key}={text}"));
                }
            }
        }
    }
    for (name, list) in [
        ("cflag", &settings.c_flags[..]),
        ("cxxflag", &settings.cxx_flags),
        ("link_target", link_targets),
        ("build_target", &settings.build_targets),
        ("install_component", &settings.components),
    ] {
        for value in list {
            add(name, value.clone());
        }
    }
    if settings.install_all {
        add("install_all", "true".into());
    }
    values
}

/// The variables that CMake and the compilers read, each with the part of its value that changes the result.
pub(super) fn tool_variables(env: &BuildEnv) -> Variables {
    let platform = Platform::of(env, true);
    let mut values = variables::of_host_tools(env, true, |name| platform.variable_names(name));
    // A cross build's `check` may run on another kind of machine, so the spelling is not recorded.
    for name in SPELLED_BY_TARGET.split_whitespace() {
        let spellings = platform.variable_names(name);
        let set: Vec<_> = spellings.iter().filter_map(|name| env.var(name)).collect();
        values.insert(name.into(), set.join(" "));
    }
    for list in [COMPILER_VARIABLES, CONFIGURE_VARIABLES] {
        for name in list.split_whitespace() {
            if !text::is_listed(CHOOSE_TOOLS, name) && !text::is_listed(CHOOSE_ARCHS, name) {
                values.insert(name.into(), value_that_counts(env, name));
            }
        }
    }
    values
}

/// Whether a variable that the project's own code reads is an option of the project's, and so a setting.
pub(super) fn is_projects_option(tool_variables: &Variables, name: &str) -> bool {
    text::is_identifier(name)
        && !tool_variables.contains_key(name)
        && !text::is_listed(CHOOSE_TOOLS, name)
        && !text::is_listed(CHOOSE_ARCHS, name)
}

/// Empty for one that is not set. A value may be a secret.
pub(super) fn hash_of_variable(env: &BuildEnv, name: &str) -> String {
    let value = value_that_counts(env, name);
    if value.is_empty() {
        return value;
    }
    digest(value.as_bytes())[..16].to_owned()
}

/// A path mostly says where a tool is installed, as in `CUDA_PATH`.
fn value_that_counts(env: &BuildEnv, name: &str) -> String {
    let value = env.var(name).unwrap_or_default();
    // It may add flags, and lies elsewhere on each machine.
    if name == "CMAKE_TOOLCHAIN_FILE" && Path::new(&value).is_absolute() {
        env.watch(&value);
        return digest(&fs::read(value.as_ref()).unwrap_or_default())[..16].to_owned();
    }
    if Path::new(&value).is_absolute() && !text::is_listed(SEARCH_PATHS, name) {
        return String::new();
    }
    value
}
