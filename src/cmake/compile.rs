//! The way from a builder to a linked runtime, for the main configuration and each variant.

use std::path::{Path, PathBuf};

use super::builder::{CMakeRuntime, Variant};
use super::configuration::Configuration;
use super::runtime::Runtime;
use super::settings::is_target_name;
use super::tools::Tools;
use super::{copies, dependants, version};
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::util::fs;
use crate::util::fs::RealPath;
use crate::{Error, Result};

impl CMakeRuntime {
    /// Brings the build up to date, and tells Cargo what to watch and link.
    pub fn compile(&self) -> Result<Runtime> {
        self.setup
            .run(self.out_dir.as_deref(), |session| compile(self, session))
    }
}

fn compile(builder: &CMakeRuntime, session: &Session<'_>) -> Result<Runtime> {
    let env = session.env;
    for name in [
        "kernelsmith_built",
        "kernelsmith_skipped",
        "kernelsmith_variant",
    ]
    .iter()
    {
        env.declare_cfg(name);
    }
    check_names(builder)?;
    let (variants, source) = (
        switched_on(env, &builder.variants)?,
        source_dir(env, &builder.source)?,
    );
    let version_file = session
        .roots
        .build_dir()
        .join(format!("{}.version.rs", builder.name));
    if let Some(json) = &builder.version_file {
        version::write(env, &source, json, &version_file)?;
    }
    let tools = if env.is_docs_rs() {
        None
    } else {
        Some(find_tools(builder, session)?)
    };
    let one = |variant| {
        Configuration {
            builder,
            session,
            source: &source,
            variant,
        }
        .run(tools.as_ref())
    };

    let mut built = Vec::new();
    for &variant in &variants {
        built.push((variant.name.clone(), one(Some(variant))?));
        env.cfg("kernelsmith_variant", &variant.name);
    }
    let mut main = match variants.iter().position(|variant| variant.replaces_main) {
        Some(index) => Runtime {
            name: builder.name.clone(),
            ..built[index].1.clone()
        },
        None => one(None)?,
    };
    if let Some(out_dir) = builder.out_dir.as_ref().filter(|_| !main.skipped) {
        let beside = variants
            .iter()
            .zip(&built)
            .filter(|(variant, _)| !variant.replaces_main);
        let beside = beside.map(|(_, (name, runtime))| (runtime.install_dir(), name.as_str()));
        let prefixes: Vec<_> = beside.chain([(main.install_dir(), "")]).collect();
        copies::update(&builder.name, &prefixes, &env.absolute(out_dir))?;
    }
    (main.variants, main.version_file) =
        (built, builder.version_file.as_ref().map(|_| version_file));
    env.cfg(
        if main.skipped {
            "kernelsmith_skipped"
        } else {
            "kernelsmith_built"
        },
        &builder.name,
    );
    let prefix = session
        .roots
        .build_dir()
        .join(format!("cmake-{}/p", builder.name));
    dependants::tell(env, &main, &prefix)?;
    if let Some(cache) = session.cache.as_ref().filter(|_| builder.cache) {
        cache.finish(env);
    }
    Ok(main)
}

fn find_tools(builder: &CMakeRuntime, session: &Session<'_>) -> Result<Tools> {
    let tools = Tools::find(session, builder.generator.as_deref())?;
    let name = &builder.name;
    session.verbose(format_args!("`{name}` uses CMake {}", tools.cmake));
    if let Some(ninja) = &tools.ninja {
        session.verbose(format_args!("`{name}` uses Ninja {ninja}"));
    }
    Ok(tools)
}

fn check_names(builder: &CMakeRuntime) -> Result<()> {
    let is_valid = |name: &str| is_target_name(name) && !name.contains(['.', '+', ':']);
    let variants = builder.variants.iter().map(|variant| &variant.name);
    if let Some(name) = variants
        .clone()
        .chain([&builder.name])
        .find(|name| !is_valid(name))
    {
        return Err(
            Error::input(format!("`{name}` cannot name a runtime or a variant"))
                .help("use ASCII letters, digits, `_` and `-`"),
        );
    }
    let mut seen = std::collections::HashSet::new();
    if let Some(name) = variants
        .into_iter()
        .find(|name| !seen.insert(name.to_ascii_lowercase()))
    {
        return Err(
            Error::input(format!("two variants are named `{name}`")).help("rename one of them")
        );
    }
    match builder
        .link_targets
        .iter()
        .find(|name| !is_target_name(name))
    {
        Some(name) => Err(
            Error::input(format!("link_target(): `{name}` is not a target's name"))
                .help("call it once for each target"),
        ),
        None => Ok(()),
    }
}

fn switched_on<'a>(env: &BuildEnv, variants: &'a [Variant]) -> Result<Vec<&'a Variant>> {
    let mut on = Vec::new();
    for variant in variants {
        let is_on = match &variant.switch {
            Some((variable, default)) => env.var_switch(variable)?.unwrap_or(*default),
            None => true,
        };
        on.extend(is_on.then_some(variant));
    }
    if let [first, second, ..] = on
        .iter()
        .filter(|variant| variant.replaces_main)
        .collect::<Vec<_>>()[..]
    {
        let (first, second) = (&first.name, &second.name);
        return Err(Error::input(format!(
            "the variants `{first}` and `{second}` both replace the main configuration"
        ))
        .help("switch one of them off"));
    }
    Ok(on)
}

/// One spelling for each directory, since CMake takes another spelling for another project.
fn source_dir(env: &BuildEnv, written: &Path) -> Result<PathBuf> {
    let mut dir = env.absolute(written);
    if fs::file_name(&dir).eq_ignore_ascii_case("CMakeLists.txt") {
        dir.pop();
    }
    let list = dir.join("CMakeLists.txt");
    if !list.is_file() {
        if env.is_docs_rs() {
            return Ok(dir);
        }
        let advice = match dir.is_dir() && fs::entries(&dir).is_empty() {
            true => {
                "if it is a git submodule, run `git submodule update --init --recursive`".into()
            }
            false => env.root_hint(),
        };
        return Err(
            Error::input(format!("there is no CMakeLists.txt in {}", env.show(&dir))).help(advice),
        );
    }
    env.watch(list);
    env.watch_list().add_links_to(&dir);
    dir.real_path().map_err(Error::io("find", &dir))
}
