//! The way from a builder to a linked runtime, for the main configuration and each variant.

use std::cell::OnceCell;
use std::collections::HashSet;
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
    let build_dir = session.roots.build_dir();
    env.declare_cfg("kernelsmith_built");
    env.declare_cfg("kernelsmith_skipped");
    env.declare_cfg("kernelsmith_variant");
    check_names(builder)?;
    let variants = switched_on(env, &builder.variants)?;
    let source = match source_dir(env, builder) {
        // A published crate may do without the sources above its package. A build from them reports this again.
        Err(_) if builder.prebuilt.is_some() => builder.source_as_written(env),
        found => found?,
    };

    let mut version_file = None;
    if let Some(json) = &builder.version_file {
        let module = build_dir.join(format!("{}.version.rs", builder.name));
        version::write(env, &source, json, &module)?;
        version_file = Some(module);
    }

    let mut main = make_all(builder, session, &source, &variants)?;
    main.version_file = version_file;
    if main.skipped {
        env.cfg("kernelsmith_skipped", &builder.name);
    } else {
        if let Some(out_dir) = &builder.out_dir {
            copy_installed(&main, &variants, &env.absolute(out_dir))?;
        }
        env.cfg("kernelsmith_built", &builder.name);
    }

    let prefix = build_dir.join(format!("cmake-{}/p", builder.name));
    dependants::emit_metadata(env, &main, &prefix)?;
    if builder.cache
        && let Some(cache) = &session.cache
    {
        cache.finish(env);
    }
    Ok(main)
}

/// Makes each variant, and then the main configuration unless a variant replaces it.
fn make_all(
    builder: &CMakeRuntime,
    session: &Session<'_>,
    source: &Path,
    variants: &[&Variant],
) -> Result<Runtime> {
    // They are looked for once, and only if something is to be built.
    let found = OnceCell::new();
    let tools = || {
        found
            .get_or_init(|| find_tools(builder, session))
            .as_ref()
            .map_err(Error::clone)
    };
    let main = Configuration {
        builder,
        session,
        source,
        variant: None,
    };

    let mut built = Vec::new();
    let mut replacement = None;
    for &variant in variants {
        let configuration = Configuration {
            variant: Some(variant),
            ..main
        };
        let runtime = configuration.run(&tools)?;
        session.env.cfg("kernelsmith_variant", &variant.name);
        if variant.replaces_main {
            replacement = Some(runtime.clone());
        }
        built.push((variant.name.clone(), runtime));
    }

    let mut runtime = match replacement {
        Some(runtime) => runtime,
        None => main.run(&tools)?,
    };
    runtime.name = builder.name.clone();
    runtime.variants = built;
    Ok(runtime)
}

/// Copies the main configuration's installed files to `out_dir`, and each variant's to `out_dir/VARIANT`.
fn copy_installed(main: &Runtime, variants: &[&Variant], out_dir: &Path) -> Result<()> {
    let mut prefixes = Vec::new();
    for (variant, (name, runtime)) in variants.iter().zip(&main.variants) {
        if !variant.replaces_main {
            prefixes.push((runtime.install_dir(), name.as_str()));
        }
    }
    prefixes.push((main.install_dir(), ""));
    copies::update(&main.name, &prefixes, out_dir)
}

fn find_tools(builder: &CMakeRuntime, session: &Session<'_>) -> Result<Tools> {
    source_dir(session.env, builder)?;
    let tools = Tools::find(session, builder.generator.as_deref())?;
    let name = &builder.name;
    session.verbose(format_args!("`{name}` uses CMake {}", tools.cmake));
    if let Some(ninja) = &tools.ninja {
        session.verbose(format_args!("`{name}` uses Ninja {ninja}"));
    }
    Ok(tools)
}

fn check_names(builder: &CMakeRuntime) -> Result<()> {
    for variant in &builder.variants {
        check_name(&variant.name)?;
    }
    check_name(&builder.name)?;

    // Each variant gets a directory of its name, and some file systems ignore case.
    let mut seen = HashSet::new();
    for Variant { name, .. } in &builder.variants {
        if !seen.insert(name.to_ascii_lowercase()) {
            return Err(
                Error::input(format!("two variants are named `{name}`")).help("rename one of them")
            );
        }
    }
    for name in &builder.link_targets {
        if !is_target_name(name) {
            return Err(
                Error::input(format!("link_target(): `{name}` is not a target's name"))
                    .help("call it once for each target"),
            );
        }
    }
    Ok(())
}

fn check_name(name: &str) -> Result<()> {
    if is_target_name(name) && !name.contains(['.', '+', ':']) {
        return Ok(());
    }
    Err(
        Error::input(format!("`{name}` cannot name a runtime or a variant"))
            .help("use ASCII letters, digits, `_` and `-`"),
    )
}

fn switched_on<'a>(env: &BuildEnv, variants: &'a [Variant]) -> Result<Vec<&'a Variant>> {
    let mut on = Vec::new();
    for variant in variants {
        let is_on = match &variant.switch {
            Some((variable, default)) => env.var_switch(variable)?.unwrap_or(*default),
            None => true,
        };
        if is_on {
            on.push(variant);
        }
    }
    let mut replacing = on.iter().filter(|variant| variant.replaces_main);
    if let Some(first) = replacing.next()
        && let Some(second) = replacing.next()
    {
        let first = &first.name;
        let second = &second.name;
        return Err(Error::input(format!(
            "the variants `{first}` and `{second}` both replace the main configuration"
        ))
        .help("switch one of them off"));
    }
    Ok(on)
}

/// The real path of the source directory. CMake would take another spelling for another project.
fn source_dir(env: &BuildEnv, builder: &CMakeRuntime) -> Result<PathBuf> {
    let dir = builder.source_as_written(env);
    let list = dir.join("CMakeLists.txt");
    if !list.is_file() {
        if env.is_docs_rs() {
            return Ok(dir);
        }
        let is_empty = dir.is_dir() && fs::entries(&dir).is_empty();
        let advice = if is_empty {
            "if it is a git submodule, run `git submodule update --init --recursive`".into()
        } else {
            env.root_hint()
        };
        return Err(
            Error::input(format!("there is no CMakeLists.txt in {}", env.show(&dir))).help(advice),
        );
    }
    env.watch(list);
    env.watch_list().add_links_to(&dir);
    dir.real_path().map_err(Error::io("find", &dir))
}
