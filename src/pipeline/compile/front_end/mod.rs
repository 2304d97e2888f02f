//! Asking the device compiler for the kernels' types, in steps that make no code.
//!
//! Each source is described for the architectures that are built, since a layout can differ between
//! them. A source that tests the architecture is also described for others that a user could choose,
//! so that all users get the same methods. `host` asks likewise for a library's host functions.

mod arch_tests;
mod comments;
mod host;
mod job;
mod lookups;
mod merge;
mod report;
mod rounds;
mod vendor;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use self::job::Job;
use self::lookups::Lookups;
use self::rounds::Rounds;
use crate::Result;
use crate::launchers::signatures::Signatures;
use crate::pipeline::compiler::{Described, Query};
use crate::pipeline::context::Context;
use crate::pipeline::request::Request;

pub(crate) use arch_tests::ArchTests;
pub(crate) use host::{describe_host_functions, steps_ahead};
pub(crate) use vendor::{AllArchs, DebugCompiler, FrontEnd, HostFrontEnd, HostSource, Source};

pub(crate) fn describe_kernels<F: FrontEnd>(
    cx: &Context<'_>,
    request: &Request,
    front_end: &F,
    query: &Query<'_>,
) -> Result<Described> {
    let wants_types = request.launchers.is_some();
    let mut sources = front_end.sources()?;
    if !wants_types && !query.is_check {
        sources.retain(|source| !source.instances.is_empty());
    }
    let mut run = Run {
        cx,
        front_end,
        rounds: Rounds {
            cx,
            request,
            is_check: query.is_check,
            wants_types,
        },
        lookups: Lookups::of(request),
        jobs: Vec::new(),
        described: Described::default(),
        tests: HashMap::new(),
    };
    for source in &sources {
        run.add(source, &source.archs);
        if source.archs.is_empty() && wants_types {
            run.add(
                source,
                &front_end.sample_archs(source, &ArchTests::default()),
            );
        }
    }
    run.finish_jobs()?;
    if wants_types {
        run.describe_samples(&sources)?;
        run.look_for_stored_kernels(&sources, query)?;
    }
    merge::merge(cx, request, &sources, &run.jobs, &mut run.described);
    if wants_types {
        comments::add(&run.jobs, &mut run.described.signatures);
        run.lookups
            .add_answers(request, &run.jobs, &mut run.described)?;
    } else {
        // Nobody asked about their types, and they must not end up among a library's host functions.
        run.described.signatures = Signatures::default();
    }
    Ok(run.described)
}

struct Run<'a, F> {
    cx: &'a Context<'a>,
    front_end: &'a F,
    rounds: Rounds<'a>,
    lookups: Lookups,
    jobs: Vec<Job<'a>>,
    described: Described,
    /// Those of each file that has been read.
    tests: HashMap<PathBuf, ArchTests>,
}

impl<'a, F: FrontEnd> Run<'a, F> {
    /// Adds a job for each of `archs` that has none yet.
    fn add(&mut self, source: &'a Source, archs: &[String]) {
        for arch in archs {
            let mut earlier = self
                .jobs
                .iter()
                .filter(|job| job.source.index == source.index);
            if earlier.clone().all(|job| job.arch != *arch) {
                // The questions are mostly the same, and asking them at once saves a run.
                let questions = earlier.next().map(Job::answered).unwrap_or_default();
                let lookups = self.lookups.for_source(source);
                self.jobs.push(Job::new(source, arch, questions, lookups));
            }
        }
    }

    fn finish_jobs(&mut self) -> Result<()> {
        self.rounds
            .finish(self.front_end, &mut self.jobs, &mut self.described)
    }

    fn describe_samples(&mut self, sources: &'a [Source]) -> Result<()> {
        for source in sources {
            // A source that is not built at all still needs its methods.
            let is_open = !source.has_fixed_archs || source.archs.is_empty();
            if !is_open {
                continue;
            }
            let tests = self.tests_of(source);
            if !tests.all.is_empty() {
                self.add(source, &self.front_end.sample_archs(source, &tests));
            }
        }
        self.finish_jobs()
    }

    /// A stored kernel that was not found is either deleted, or only for some other architecture.
    fn look_for_stored_kernels(&mut self, sources: &'a [Source], query: &Query<'_>) -> Result<()> {
        let mut found = BTreeSet::new();
        for job in &self.jobs {
            for symbol in job.symbols() {
                found.insert((job.source.module.clone(), symbol.clone()));
            }
        }
        let stored = query.stored.iter().flat_map(|stored| stored.kernels.keys());
        let missing = stored.filter(|key| !found.contains(key));
        let modules: BTreeSet<_> = missing.map(|(module, _)| module).collect();
        for source in sources
            .iter()
            .filter(|source| modules.contains(&source.module))
        {
            let tests = self.tests_of(source);
            if tests.all.is_empty() {
                continue;
            }
            let all = self.front_end.all_archs(source, &tests);
            self.add(source, &all.archs);
            if all.has_unknown {
                self.described.incomplete.insert(source.module.clone());
            }
        }
        self.finish_jobs()
    }

    /// The tests in a source and in those of its headers that are the user's.
    fn tests_of(&mut self, source: &Source) -> ArchTests {
        let jobs = self
            .jobs
            .iter()
            .filter(|job| job.source.index == source.index);
        let mut files: BTreeSet<_> = jobs.flat_map(|job| job.users_files.clone()).collect();
        let path = &self.cx.sources[source.index];
        files.insert(path.clone());
        let mut tests = ArchTests::default();
        for file in files {
            let is_source = file == *path;
            let known = self.tests.entry(file);
            let own = known.or_insert_with_key(|file| ArchTests::read(file, F::ARCH_MACROS));
            tests.all += &own.all;
            // A source may make its kernels with a header's macros.
            tests.beside_kernels += if is_source {
                &own.all
            } else {
                &own.beside_kernels
            };
        }
        tests
    }
}
