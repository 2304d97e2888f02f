//! Configuring a tree.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::sync::Arc;

use super::arguments::{GpuSetup, cmake_path};
use super::trace::Trace;
use super::tree::Tree;
use super::{compiler_wrapper, gpu, inputs, variables};
use crate::Result;
use crate::cmake::file_api::Model;
use crate::cmake::sources;
use crate::cmake::state::LastConfigure;
use crate::engine::{Session, Tool};
use crate::inputs::InputSet;
use crate::util::{digest, fs};

/// Each script's file, its text, and the variable that has CMake include it.
pub(in crate::cmake) const SCRIPTS: [(&str, &str, &str); 2] = [
    (
        "needs.cmake",
        include_str!("needs.cmake"),
        "CMAKE_PROJECT_INCLUDE_BEFORE",
    ),
    (
        "probe.cmake",
        include_str!("probe.cmake"),
        "CMAKE_PROJECT_INCLUDE",
    ),
];
/// Written by `probe.cmake`.
pub(in crate::cmake) const NAMED_TARGETS: &str = "named-targets";
const TRACE: &str = "trace.log";

/// Configures, and notes in `last` what that read, even if it fails.
///
/// CMake's cache is never reused: it would keep removed defines and the old results of checks, and
/// drop new defines along with an old compiler.
pub(in crate::cmake) fn configure(tree: &Tree<'_>, last: &mut LastConfigure) -> Result<Model> {
    let started = sources::now(&tree.home)?;
    let result = run_until_answered(tree).and_then(|setup| Ok((setup, tree.model()?)));
    let trace_file = tree.home.join(TRACE);
    let text = fs::read(&trace_file).unwrap_or_default();
    let _ = std::fs::remove_file(trace_file);
    let trace = Trace::parse(&text, tree.source, &tree.home);

    let model = result.as_ref().ok().map(|(_, model)| model);
    last.inputs = inputs::observe(tree, model, &trace);
    last.dirs = inputs::outside_dirs(tree, &trace);
    last.has_globs = trace.has_globs;
    let (setup, model) = result?;

    last.times = sources::times(&tree.sources(), &last.dirs);
    last.toolchain = toolchain_key(tree, &setup, &model.compilers);
    last.compilers = model.compilers.clone();
    // Without a key, the next run configures again.
    if !changed_meanwhile(tree, &last.inputs, &trace, started) {
        last.key = configure_key(tree, &setup);
    }
    last.runs_programs = trace.runs_programs;
    last.named_paths = trace.named_paths;
    last.outputs = trace.outputs;
    last.targets_with_commands = trace.targets_with_commands;
    Ok(model)
}

/// Runs CMake, and again with a toolchain each time that it stops to ask for one. See `needs.cmake`.
fn run_until_answered(tree: &Tree<'_>) -> Result<Rc<GpuSetup>> {
    let _ = std::fs::remove_file(gpu::needs_file(tree));
    loop {
        let needs = gpu::last_needs(tree);
        let setup = gpu::setup(tree)?;
        for file in [
            tree.build_dir().join("CMakeCache.txt"),
            tree.home.join(NAMED_TARGETS),
            tree.home.join(gpu::DEFAULTED),
        ] {
            let _ = std::fs::remove_file(file);
        }
        Model::write_queries(&tree.build_dir())?;
        let Err(error) = tree.run("configure", &mut command(tree, &setup)?) else {
            return Ok(setup);
        };

        // It stops at most twice: for CUDA and for HIP.
        let has_asked = gpu::last_needs(tree) != needs;
        if has_asked && needs.lines().count() < 2 {
            continue;
        }
        return Err(match setup.missing.clone() {
            Some(cause) => error.caused_by("no GPU toolchain was passed to CMake", cause),
            None => error,
        });
    }
}

/// Writes our scripts and the probe's sources, and returns the command that uses them.
fn command(tree: &Tree<'_>, setup: &GpuSetup) -> Result<Command> {
    for file in ["probe.c", "probe.cpp", "probe.cu", "probe.hip"] {
        fs::write(&tree.home.join(file), "typedef int kernelsmith_probe;\n")?;
    }
    let mut command = tree.command(&tree.tools.cmake.program);
    command
        .arg("-S")
        .arg(tree.source)
        .arg("-B")
        .arg(tree.build_dir());
    let mut arguments = setup.arguments.clone();
    compiler_wrapper::add_fallbacks(tree, &mut arguments)?;
    command.args(arguments.command_args());
    for (name, text, variable) in SCRIPTS {
        let script = tree.home.join(name);
        fs::write(&script, text)?;
        command.arg(format!("-D{variable}={}", cmake_path(&script)?));
    }
    let trace = cmake_path(&tree.home.join(TRACE))?;
    command.arg("--trace-expand");
    command.arg(format!("--trace-redirect={trace}"));
    command.envs(setup.arguments.configure_env.iter().cloned());
    Ok(command)
}

/// Whether CMake may have read other bytes than `inputs` stands for.
fn changed_meanwhile(tree: &Tree<'_>, inputs: &InputSet, trace: &Trace, started: u128) -> bool {
    let mut others = InputSet::default();
    for (file, digest) in inputs.digests() {
        // A project may write a file and then read it.
        let is_its_own = trace
            .outputs
            .iter()
            .any(|output| file.ends_with(Path::new(output)));
        if !is_its_own {
            others.push_contents(file.into(), digest.into());
        }
    }
    let changed = others.changed_since(tree.session.observer(), started);
    changed.is_some()
}

/// A digest of the configure's command and environment. When it changes, the tree is configured again.
pub(in crate::cmake) fn configure_key(tree: &Tree<'_>, setup: &GpuSetup) -> String {
    let ninja = tree.tools.ninja.as_ref().map(|ninja| &ninja.identity);
    let tools = (&tree.tools.cmake.identity, ninja);
    let values = variables::values_of(tree.session.env, variables::CONFIGURE_VARIABLES);
    let parts = (
        SCRIPTS,
        (tree.source, &tree.home),
        setup.arguments.command_args(),
        &setup.arguments.configure_env,
        tools,
        values,
    );
    digest(format!("{parts:?}").as_bytes())
}

/// A digest of all that makes objects differ while their commands stay the same. When it changes, the tree starts over.
pub(in crate::cmake) fn toolchain_key(
    tree: &Tree<'_>,
    setup: &GpuSetup,
    compilers: &[PathBuf],
) -> String {
    let values = variables::values_of(tree.session.env, variables::COMPILER_VARIABLES);
    let mut identities = Vec::new();
    for program in compilers {
        let tool = compiler(tree.session, program);
        identities.push(format!("{} {:?}", tool.identity(), tool.variables));
    }
    let parts = (
        tree.source,
        setup.arguments.toolchain_choices(),
        &setup.identity,
        values,
        identities,
    );
    digest(format!("{parts:?}").as_bytes())
}

pub(in crate::cmake) fn compiler(session: &Session<'_>, program: &Path) -> Arc<Tool> {
    // MSVC has no such option, and is identified by its file alone.
    let version = session.query(program, &["--version"]).unwrap_or_default();
    Tool::new(session, program, &version, &[])
}
