//! Bindings for a header that the host and a device share, checked by the device's own compiler.
//!
//! The check is a source of static assertions, which is compiled as the builder's own sources would be.

use std::path::PathBuf;

use super::generate::Generated;
use super::layout::Fact;
use super::{Bindings, HeaderOptions, layout};
use crate::engine::{Engine, Graph, Session, Step};
use crate::pipeline::{self, Backend, Context, Kernels};
use crate::toolchain::flags::{self, Kind};
use crate::util::{fs, text};
use crate::{Error, ErrorKind, Result};

/// Device keywords, which are defined as nothing for libclang.
const KEYWORDS: [&str; 6] = [
    "__host__",
    "__device__",
    "__global__",
    "__constant__",
    "__shared__",
    "__managed__",
];

/// The options that change what a header says.
const PREPROCESSOR_OPTIONS: [&str; 5] = ["-D", "-U", "-I", "-isystem", "-include"];

/// Writes the bindings, and returns their path.
///
/// `implicit_header` is what the device's compiler includes unasked. `system_includes` gives the
/// directories of the toolkit's own headers and others like them.
pub(crate) fn bind(
    kernels: &Kernels,
    backend: &dyn Backend,
    bindings: &Bindings,
    implicit_header: Option<&'static str>,
    system_includes: impl FnOnce(&Context<'_>) -> Vec<PathBuf>,
) -> Result<PathBuf> {
    let request = backend.request();
    if !text::is_identifier(&request.name) {
        return Err(Error::input(format!(
            "the name `{}` is not an identifier",
            request.name
        )));
    }
    let out_dir = kernels.any_out_dir().or(request.out_dir.as_deref());
    kernels.setup.run(out_dir, |shared| {
        let env = shared.env.with_overrides(&request.env);
        let session = Session::new(&env, shared.roots.build_dir(), &kernels.setup.options)?;
        let mut cx = pipeline::backend::context(&session, backend)?;
        replace_sources_with_checks(&mut cx, &request.name);
        let graph = compile_steps(&cx, backend)?;
        let header_options = HeaderOptions {
            includes: cx.include_path(),
            defines: request.definitions().collect(),
            flags: libclang_flags(&cx, &system_includes(&cx), &request.flags),
            for_device: true,
            implicit_header,
        };
        bindings.write(&session, &request.name, &header_options, |generated| {
            check_layouts(&cx, &graph, generated)
        })
    })
}

/// Has `cx` name the sources of the check, and directories that are apart from the builder's own.
fn replace_sources_with_checks(cx: &mut Context<'_>, name: &str) {
    let dir = cx.session.roots.build_dir().join(".layout").join(name);
    // One for each language in use, since they need not agree.
    let mut checks = Vec::new();
    for source in &cx.sources {
        let extension = source.extension().unwrap_or_default();
        checks.push(dir.join("layout").with_extension(extension));
    }
    cx.sources = text::unique(checks);
    cx.out_dir = dir.join("out");
    cx.work_dir = dir.join("work");
}

/// The steps with which the builder would compile `cx.sources`. There are none where it compiles nothing itself.
fn compile_steps(cx: &Context<'_>, backend: &dyn Backend) -> Result<Graph> {
    let request = backend.request();
    if cx.env.is_docs_rs() {
        return Ok(Graph::default());
    }
    if cx.sources.is_empty() {
        cx.env.warn(format!(
            "the layouts in the bindings of `{}` are not checked, since it has no source",
            request.name
        ));
        return Ok(Graph::default());
    }
    // A backend may read its sources while it plans, and the assertions are written only later.
    for file in cx.sources.iter().filter(|file| !file.exists()) {
        fs::write(file, "")?;
    }
    let may_lack_toolchain = request.skip_if_missing || request.prebuilt.is_some();
    let mut graph = match backend
        .compiler()
        .ok_or_else(pipeline::backend::cannot_compile)?
        .plan(cx)
    {
        Ok(plan) => plan.graph,
        Err(error) if may_lack_toolchain && error.kind() == ErrorKind::ToolchainMissing => {
            return Ok(Graph::default());
        }
        Err(error) => return Err(error),
    };
    graph.steps = only_compiles(graph.steps, &cx.sources);
    Ok(graph)
}

/// The steps that compile `sources`, and those whose outputs they need. Nothing is linked.
fn only_compiles(steps: Vec<Step>, sources: &[PathBuf]) -> Vec<Step> {
    let mut kept = Vec::new();
    // From the last, so that the steps that read an output are known before the one that makes it.
    for mut step in steps.into_iter().rev() {
        if let Some(source) = &step.inputs.source
            && sources.contains(source)
        {
            // The source has no kernel, which a check may refuse.
            step.checks.clear();
            kept.push(step);
        } else if kept.iter().any(|later| reads_output_of(later, &step)) {
            kept.push(step);
        }
    }
    kept.reverse();
    kept
}

fn reads_output_of(step: &Step, earlier: &Step) -> bool {
    let mut outputs = earlier.outputs.iter();
    outputs.any(|output| step.inputs.files.contains(&output.path))
}

/// The flags with which libclang reads a device's header as the host's code.
fn libclang_flags(
    cx: &Context<'_>,
    system_includes: &[PathBuf],
    users_flags: &[String],
) -> Vec<String> {
    let mut args = Vec::new();
    for dir in system_includes {
        args.push(format!("-isystem{}", dir.display()));
    }
    args.extend(KEYWORDS.map(|keyword| format!("-D{keyword}=")));
    args.push("-D__forceinline__=inline".into());
    args.push("-D__align__(n)=__attribute__((aligned(n)))".into());
    args.push("-w".into());

    for flag in flags::parse(users_flags) {
        if !PREPROCESSOR_OPTIONS.contains(&flag.name) {
            continue;
        }
        args.push(flag.name.into());
        // libclang runs in this process, whose directory need not be the package's.
        let path = cx.env.absolute(flag.value);
        if flag.kind != Kind::Macro && path.exists() {
            args.push(path.display().to_string());
        } else {
            args.push(flag.value.into());
        }
    }
    args
}

/// Has the device's compiler assert the offsets, sizes and alignments that the host has.
fn check_layouts(cx: &Context<'_>, graph: &Graph, generated: &Generated) -> Result<()> {
    if graph.steps.is_empty() {
        return Ok(());
    }
    let facts = layout::facts(cx.env, generated)?;
    let assertions = layout::assertions(generated, &facts)?;
    for file in &cx.sources {
        fs::write(file, &assertions)?;
    }
    match Engine::new(cx.session).run(graph) {
        Ok(_) => Ok(()),
        Err(error) => Err(explain(error, &facts)),
    }
}

/// Turns a failed compile of the assertions into an error about the first fact that does not hold.
fn explain(error: Error, facts: &[Fact]) -> Error {
    let output = error.tool_output();
    // The later failures only follow from the first.
    let first = failed_facts(output).min();
    let Some(index) = first.filter(|index| *index < facts.len()) else {
        return error.help(
            "the device must see each bound struct and field: leave the others out with `allowlist`",
        );
    };
    let mut detail = vec![error.headline()];
    detail.extend(message_about(index, output));
    Error::input(format!(
        "Rust and the device lay a struct out differently: in Rust, {}",
        facts[index].describe()
    ))
    .detail(detail.join("\n"))
    .help("use types of a fixed size, and declare the same fields for the host and the device")
}

/// The index of each fact whose assertion the compiler's output mentions.
fn failed_facts(output: &str) -> impl Iterator<Item = usize> {
    output.split(layout::MARK).skip(1).filter_map(|after_mark| {
        let digits = after_mark.split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse().ok()
    })
}

/// The lines of the compiler's message about one fact: from its error up to the next, or to a blank line.
fn message_about(fact: usize, output: &str) -> Vec<&str> {
    let lines: Vec<_> = output.lines().map(str::trim_start).collect();
    let marked = lines
        .iter()
        .position(|line| failed_facts(line).any(|index| index == fact))
        .unwrap_or(0);
    // The mark may be in the source line that a message quotes.
    let start = lines[..=marked]
        .iter()
        .rposition(|line| line.contains("error"))
        .unwrap_or(marked);
    let mut message = vec![lines[start]];
    for line in &lines[start + 1..] {
        if line.is_empty() || line.contains("error") {
            break;
        }
        message.push(line);
    }
    message
}
