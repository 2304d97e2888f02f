//! Asking the compilers of a library for the types of its `extern "C"` functions.

use std::collections::{BTreeMap, BTreeSet};

use super::job::{Job, MAX_ERROR_LINES};
use super::lookups::require_mapped;
use super::rounds::Rounds;
use super::vendor::{HostFrontEnd, HostSource, Source};
use crate::debug_info::probe::Lookup;
use crate::debug_info::{Dialect, Outline, Symbols, host};
use crate::engine::{Graph, Step};
use crate::launchers::signatures::HOST_CODE;
use crate::pipeline::compile::prose::read_source;
use crate::pipeline::compiler::{Described, Query};
use crate::pipeline::context::Context;
use crate::pipeline::request::Request;
use crate::util::{fs, text};
use crate::{Error, Result};

/// These stand where a job for device code has its architecture.
const HOST: &str = "host";
const BY_NAME: &str = "names";

const NOT_FOUND_BY_NAME: &str = "it takes or returns a class that has a destructor or copies itself, \
    or nvcc does not find it by its name when it reads the source as CUDA";

/// The first compile of each source whose own text suggests that it defines such a function.
///
/// Which really do is known only after the real compile, and these can run beside that.
pub(crate) fn steps_ahead(
    cx: &Context<'_>,
    request: &Request,
    front_end: &impl HostFrontEnd,
) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for source in front_end.sources().into_iter().map(as_source) {
        let path = &cx.sources[source.index];
        let is_c = path.extension().is_some_and(|extension| extension == "c");
        if is_c || read_source(path).contains("extern \"C\"") {
            let job = Job::new(&source, HOST, Vec::new(), Vec::new());
            steps.push(job.step(cx, request, front_end, false, &mut Graph::default())?);
        }
    }
    Ok(steps)
}

pub(crate) fn describe_host_functions(
    cx: &Context<'_>,
    request: &Request,
    front_end: &impl HostFrontEnd,
    query: &Query<'_>,
    described: &mut Described,
) -> Result<()> {
    let mut host_sources = front_end.sources();
    if !query.is_check {
        host_sources = those_with_functions(host_sources)?;
    }
    let sources: Vec<_> = host_sources.into_iter().map(as_source).collect();
    let mut jobs = Vec::new();
    for source in &sources {
        jobs.push(Job::new(source, HOST, Vec::new(), Vec::new()));
    }
    let rounds = Rounds {
        cx,
        request,
        is_check: query.is_check,
        wants_types: true,
    };
    rounds.finish(front_end, &mut jobs, described)?;
    if !front_end.writes_dwarf() {
        ask_device_compiler(&rounds, front_end, &mut jobs, described)?;
    }

    refuse_disagreement(cx, &jobs)?;
    for job in &jobs {
        add_functions(cx, job, described);
    }
    if !described.incomplete.contains(HOST_CODE) {
        for (name, _) in &request.mapped_types {
            require_mapped(name, "host function", &described.signatures)?;
        }
    }
    Ok(())
}

/// Leaves out each source whose object neither defines such a function nor calls one of another source's.
///
/// In a library of templates that is nearly all, and describing one can take as long as compiling it.
fn those_with_functions(sources: Vec<HostSource>) -> Result<Vec<HostSource>> {
    let mut all_symbols: Vec<Option<Symbols>> = Vec::new();
    for source in &sources {
        all_symbols.push(match &source.object {
            Some(object) => host::read_symbols(&fs::read(object)?),
            None => None,
        });
    }
    let all_defined: BTreeSet<_> = all_symbols
        .iter()
        .flatten()
        .flat_map(|symbols| &symbols.defined)
        .collect();
    let mut kept = Vec::new();
    for (source, symbols) in sources.into_iter().zip(&all_symbols) {
        if let Some(symbols) = symbols
            && symbols.defined.is_empty()
            && !symbols
                .undefined
                .iter()
                .any(|name| all_defined.contains(name))
        {
            continue;
        }
        kept.push(source);
    }
    Ok(kept)
}

fn as_source(source: HostSource) -> Source {
    let mut archs = Vec::new();
    if source.object.is_some() {
        archs.push(HOST.into());
    }
    Source {
        index: source.index,
        module: HOST_CODE.into(),
        dialect: Dialect::Host,
        archs,
        has_fixed_archs: true,
        flags: source.flags,
        instances: String::new(),
    }
}

/// Gives the jobs, which know only their functions' names, the types that the device compiler sees.
fn ask_device_compiler(
    rounds: &Rounds<'_>,
    front_end: &impl HostFrontEnd,
    jobs: &mut [Job<'_>],
    described: &mut Described,
) -> Result<()> {
    let mut sources = Vec::new();
    for job in jobs.iter() {
        sources.push(Source {
            dialect: Dialect::Cxx,
            ..job.source.clone()
        });
    }
    let mut device_jobs = Vec::new();
    for (job, source) in jobs.iter().zip(&sources) {
        let names = job
            .report
            .iter()
            .flat_map(|report| report.signatures.functions.keys());
        let lookups: Vec<_> = names
            .filter(|name| text::is_identifier(name))
            .map(|name| Lookup::Function(name.clone()))
            .enumerate()
            .collect();
        let has_lookups = !lookups.is_empty();
        let mut device_job = Job::new(source, BY_NAME, Vec::new(), lookups);
        device_job.is_done = !has_lookups;
        device_jobs.push(device_job);
    }
    rounds.finish(front_end, &mut device_jobs, described)?;

    for (job, device_job) in jobs.iter_mut().zip(device_jobs) {
        let Some(report) = &mut job.report else {
            continue;
        };
        let functions = &mut report.signatures.functions;
        for function in functions.values_mut() {
            *function = Err(NOT_FOUND_BY_NAME.into());
        }
        if let Some(found) = device_job.report {
            // A kernel has a symbol in host code too.
            functions.retain(|name, _| !found.kernel_names.contains(name));
            functions.extend(found.signatures.functions);
            report.signatures.structs = found.signatures.structs;
            report.outlines = found.outlines;
        }
    }
    Ok(())
}

/// The linker joins functions by their names alone, so nothing else would notice.
fn refuse_disagreement(cx: &Context<'_>, jobs: &[Job<'_>]) -> Result<()> {
    let mut definitions = BTreeMap::<&String, (&Job<'_>, &Outline)>::new();
    let mut all = Vec::new();
    for job in jobs {
        let Some(report) = &job.report else {
            continue;
        };
        for (name, outline) in &report.outlines {
            all.push((name, job, outline));
            if report.signatures.functions.contains_key(name) {
                definitions.entry(name).or_insert((job, outline));
            }
        }
    }
    for (name, job, outline) in all {
        if let Some(&(definer, defined)) = definitions.get(name)
            && !defined.fits(outline)
        {
            let first = cx.env.show(&cx.sources[definer.source.index]);
            let second = cx.env.show(&cx.sources[job.source.index]);
            let headline = format!("{first} and {second} declare `{name}` differently");
            return Err(Error::input(headline)
                .detail(format!("{first}: {defined}\n{second}: {outline}"))
                .help("declare it once, in a header that both include"));
        }
    }
    Ok(())
}

fn add_functions(cx: &Context<'_>, job: &Job<'_>, described: &mut Described) {
    let Some(report) = &job.report else {
        described.incomplete.insert(HOST_CODE.into());
        if job.is_built() {
            cx.env.warn(format!(
                "{} does not compile with debug info, so its functions have no declarations:\n{}",
                cx.env.show(&cx.sources[job.source.index]),
                text::first_lines(&job.messages, MAX_ERROR_LINES)
            ));
        }
        return;
    };
    let all = &mut described.signatures;
    all.structs.0.extend(report.signatures.structs.0.clone());
    for (name, function) in &report.signatures.functions {
        all.functions
            .entry(name.clone())
            .or_insert(function.clone());
    }
}
