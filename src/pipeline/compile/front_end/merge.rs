//! From the reports of all sources and architectures to one signature for each kernel.

use std::collections::HashMap;
use std::collections::btree_map::Entry;

use super::job::{Job, MAX_ERROR_LINES};
use super::vendor::Source;
use crate::launchers::signatures::Signature;
use crate::launchers::types::Param;
use crate::pipeline::compile::described::NAMESAKES;
use crate::pipeline::compiler::Described;
use crate::pipeline::context::Context;
use crate::pipeline::request::Request;
use crate::product::cpp_names;
use crate::util::text;

pub(super) fn merge(
    cx: &Context<'_>,
    request: &Request,
    sources: &[Source],
    jobs: &[Job<'_>],
    described: &mut Described,
) {
    for job in jobs {
        let module = &job.source.module;
        let Some(report) = &job.report else {
            if job.is_built() {
                described.failed.insert(module.clone());
                cx.env.warn(format!(
                    "{} does not compile with debug info, which tells its kernels' types:\n{}",
                    cx.env.show(&cx.sources[job.source.index]),
                    text::first_lines(&job.messages, MAX_ERROR_LINES)
                ));
            }
            continue;
        };
        let all = &mut described.signatures;
        all.structs.0.extend(report.signatures.structs.0.clone());
        for ((_, symbol), variable) in &report.signatures.variables {
            let key = (module.clone(), symbol.clone());
            let kept = all.variables.entry(key).or_insert(variable.clone());
            if kept != variable {
                kept.kind = Err("its type differs between architectures or sources".into());
            }
        }
        for ((_, symbol), signature) in &report.signatures.kernels {
            match all.kernels.entry((module.clone(), symbol.clone())) {
                Entry::Occupied(mut earlier) => reconcile(earlier.get_mut(), signature),
                Entry::Vacant(place) => {
                    place.insert(Signature {
                        names: cpp_names::of(symbol),
                        ..signature.clone()
                    });
                }
            }
        }
        for symbol in report.cooperative.iter().filter(|_| job.is_built()) {
            described
                .cooperative
                .insert((module.clone(), symbol.clone()));
        }
        for (&number, symbol) in &report.instances {
            described
                .instances
                .insert((number, module.clone(), symbol.clone()));
        }
    }
    leave_out_namesakes(jobs, described);
    // The first instance gives the best name.
    for (number, module, symbol) in described.instances.iter().rev() {
        let key = (module.clone(), symbol.clone());
        if let Some(signature) = described.signatures.kernels.get_mut(&key)
            && let Some((name, _)) = request.instances.get(*number)
        {
            signature.names.insert(0, name.clone());
        }
    }
    for source in sources {
        let mut own = jobs.iter().filter(|job| job.source.index == source.index);
        if !own.any(|job| job.report.is_some()) {
            described.incomplete.insert(source.module.clone());
        }
    }
}

/// Two sources of one module may each have a local kernel of one name, and a method cannot say which it means.
fn leave_out_namesakes(jobs: &[Job<'_>], described: &mut Described) {
    let mut owners = HashMap::new();
    for job in jobs {
        for symbol in job.report.iter().flat_map(|report| &report.locals) {
            let key = (job.source.module.clone(), symbol.clone());
            let owner = *owners.entry(key.clone()).or_insert(job.source.index);
            if owner != job.source.index
                && let Some(signature) = described.signatures.kernels.get_mut(&key)
            {
                signature.params = Err(NAMESAKES.into());
            }
        }
    }
}

/// One method serves all architectures, so all must give its parameters the same types.
fn reconcile(kept: &mut Signature, other: &Signature) {
    kept.max_threads = kept.max_threads.into_iter().chain(other.max_threads).min();
    let kinds =
        |params: &[Param]| -> Vec<_> { params.iter().map(|param| param.kind.clone()).collect() };
    match (&mut kept.params, &other.params) {
        (Err(_), _) => {}
        (Ok(_), Err(reason)) => kept.params = Err(reason.clone()),
        (Ok(first), Ok(second)) if kinds(first) == kinds(second) => {
            // nvcc may not name a parameter where the code does not use it.
            for (first, second) in first.iter_mut().zip(second) {
                if first.name.is_empty() {
                    first.name.clone_from(&second.name);
                }
            }
        }
        (Ok(_), Ok(_)) => kept.params = Err("its parameters differ between architectures".into()),
    }
}
