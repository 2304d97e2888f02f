//! One source on one architecture: the compiles that answer all questions about its types.

use std::collections::HashSet;
use std::path::PathBuf;

use super::vendor::{DebugCompiler, Source};
use crate::debug_info::probe::{self, Lookup};
use crate::debug_info::{self, Description, Dialect, Question};
use crate::engine::arg::ArgPart;
use crate::engine::{FailureRule, Graph, Hook, Outcome, Step};
use crate::inputs::UsersFiles;
use crate::pipeline::context::Context;
use crate::pipeline::request::Request;
use crate::util::{digest, fs, text};
use crate::{Error, ErrorKind, Result};

/// Raise this whenever the same debug info gives another report, or a warm cache hides the change.
const READER_REVISION: u32 = 7;
/// Each pointer to a struct that holds another may take one. What is still open then has no Rust form.
const MAX_ROUNDS: usize = 8;
pub(super) const MAX_ERROR_LINES: usize = 5;
const REPORT: &str = "types";

pub(super) struct Job<'a> {
    pub source: &'a Source,
    pub arch: String,
    round: usize,
    /// The expressions in the next probe.
    asked: Vec<String>,
    /// Those in the probe that gave the report.
    answered: Vec<String>,
    /// Every expression that was ever in a probe.
    tried: HashSet<String>,
    /// Those that the next probe holds, with their numbers. One that does not compile is dropped.
    lookups: Vec<(usize, Lookup)>,
    /// Whether the report came from a probe with all of them.
    has_looked_up: bool,
    /// From the last compile that succeeded.
    pub report: Option<Description>,
    /// What the last compile printed.
    pub messages: String,
    pub users_files: Vec<PathBuf>,
    pub is_done: bool,
}

impl<'a> Job<'a> {
    pub fn new(
        source: &'a Source,
        arch: &str,
        asked: Vec<String>,
        lookups: Vec<(usize, Lookup)>,
    ) -> Self {
        Self {
            source,
            arch: arch.to_owned(),
            round: 0,
            tried: asked.iter().cloned().collect(),
            asked,
            answered: Vec::new(),
            lookups,
            has_looked_up: false,
            report: None,
            messages: String::new(),
            users_files: Vec::new(),
            is_done: false,
        }
    }

    pub fn answered(&self) -> Vec<String> {
        self.answered.clone()
    }

    pub fn is_built(&self) -> bool {
        self.source.archs.contains(&self.arch)
    }

    pub fn symbols(&self) -> impl Iterator<Item = &String> {
        let reports = self.report.iter();
        let keys = reports.flat_map(|report| report.signatures.kernels.keys());
        keys.map(|(_, symbol)| symbol)
    }

    fn dir(&self, cx: &Context<'_>) -> PathBuf {
        let source = cx.intermediate_name(&cx.sources[self.source.index]);
        // Windows allows no colon in a name.
        let arch = self.arch.replace(':', "_");
        cx.work_dir
            .join(format!("types/{source}/{arch}/{}", self.round))
    }

    /// The next compile. Files that it needs are staged in `graph`.
    pub fn step<F: DebugCompiler>(
        &self,
        cx: &Context<'_>,
        request: &Request,
        front_end: &F,
        is_check: bool,
        graph: &mut Graph,
    ) -> Result<Step> {
        let dialect = self.source.dialect;
        let mut code = self.source.instances.clone();
        // A name may be in another source, and here every error would be the user's.
        if !self.stands_for_compile(is_check) {
            for (number, lookup) in &self.lookups {
                code += &lookup.code(dialect, *number);
            }
        }
        code += &probe::code(dialect, &self.asked);
        let mut main = None;
        if !code.is_empty() {
            let name = if dialect == Dialect::C {
                "probe.c"
            } else {
                "probe.cu"
            };
            let file = self.dir(cx).join(name);
            graph.staged.push((file.clone(), code.into()));
            main = Some(file);
        }
        let mut step = front_end.step(self.source, &self.arch, main.as_deref(), graph)?;
        let shown = cx.env.show(&cx.sources[self.source.index]);
        step.label = format!("check {shown} for {}", self.arch);
        let mapped: Vec<_> = request
            .mapped_types
            .iter()
            .map(|(name, _)| name.clone())
            .collect();
        // The report depends on these too, so they must be in the step's key.
        let reader = digest(format!("{READER_REVISION} {mapped:?}").as_bytes());
        let define = format!("-DKERNELSMITH_SIGNATURES=0x{}", &reader[..15]);
        insert_first_option(&mut step, define);
        step.action.use_compiler_wrapper = false;
        step.action.is_quiet = true;
        step.for_editors = None;
        step.limits = request.limits;
        step.caching.drops_debug_paths = true;
        step.optional_output(&self.dir(cx).join(REPORT));
        step.checks.push(Hook::new(move |scratch| {
            let Some(emitted) = F::read_output(scratch)? else {
                return Ok(());
            };
            fs::write(
                &scratch.join(REPORT),
                debug_info::read(&emitted, dialect, &mapped)?.to_text(),
            )
        }));
        let stands_for_compile = self.stands_for_compile(is_check);
        // With `-w` a check and a build share their results, but a warning may be an error.
        let has_fatal_warnings = self.source.flags.iter().any(|flag| flag.contains("Werror"));
        if !(stands_for_compile && has_fatal_warnings) {
            insert_first_option(&mut step, "-w".into());
        }
        // The real compile reports the user's errors, so a failure here only costs launchers.
        if !stands_for_compile {
            let rules = F::ERROR_SIGNS
                .iter()
                .map(|sign| FailureRule::NoOutputs { sign });
            step.action.failure_rules.splice(..0, rules);
        }
        Ok(step)
    }

    fn stands_for_compile(&self, is_check: bool) -> bool {
        is_check && self.is_built() && self.round == 0
    }

    /// The cache may hold the failure from a build that did not need this architecture, and so went on.
    pub fn refuse_failed_check(
        &self,
        cx: &Context<'_>,
        outcome: &Outcome,
        is_check: bool,
    ) -> Result<()> {
        if !self.stands_for_compile(is_check) || self.dir(cx).join(REPORT).is_file() {
            return Ok(());
        }
        let shown = cx.env.show(&cx.sources[self.source.index]);
        let headline = format!("could not check {shown} for {}", self.arch);
        Err(Error::new(ErrorKind::ToolFailed, headline).detail(&outcome.messages))
    }

    /// Takes the result of [`Self::step`], and decides whether another compile is needed.
    pub fn take(
        &mut self,
        cx: &Context<'_>,
        outcome: &Outcome,
        wants_types: bool,
        is_check: bool,
    ) -> Result<()> {
        let had_lookups = !self.stands_for_compile(is_check) || self.lookups.is_empty();
        self.note_users_files(cx, outcome);
        self.messages.clone_from(&outcome.messages);
        let file = self.dir(cx).join(REPORT);
        self.round += 1;
        let open = if file.is_file() {
            let report = Description::read(&file)?;
            self.answered.clone_from(&self.asked);
            self.has_looked_up = had_lookups;
            self.report.insert(report).questions.clone()
        } else {
            let shown = cx.env.show(&cx.sources[self.source.index]);
            let errors = text::first_lines(&self.messages, MAX_ERROR_LINES);
            cx.session.verbose(format_args!(
                "a check of {shown} for {} failed:\n{errors}",
                self.arch
            ));
            let Some(open) = self.drop_faulty_questions() else {
                self.is_done = true;
                return Ok(());
            };
            open
        };
        for question in open.into_iter().filter(|_| wants_types) {
            if let Some(route) = question.into_iter().find(|own| !self.tried.contains(own)) {
                self.tried.insert(route.clone());
                self.asked.push(route);
            }
        }
        let is_answered = self.has_looked_up && self.asked == self.answered;
        self.is_done = is_answered || self.round == MAX_ROUNDS;
        Ok(())
    }

    /// Takes the expressions and the lookups that the errors name out of the probe, and returns their questions.
    /// `None` if the fault lies elsewhere.
    fn drop_faulty_questions(&mut self) -> Option<Vec<Question>> {
        let mut faulty = HashSet::new();
        for (number, expression) in std::mem::take(&mut self.asked).into_iter().enumerate() {
            if self.messages.contains(&probe::marker(number)) {
                faulty.insert(expression);
            } else {
                self.asked.push(expression);
            }
        }
        let lookup_count = self.lookups.len();
        let messages = &self.messages;
        self.lookups
            .retain(|(number, _)| !messages.contains(&Lookup::marker(*number)));
        if faulty.is_empty() && self.lookups.len() == lookup_count {
            return None;
        }
        let questions = self.report.iter().flat_map(|report| &report.questions);
        let is_faulty = |question: &&Question| question.iter().any(|own| faulty.contains(own));
        Some(questions.filter(is_faulty).cloned().collect())
    }

    fn note_users_files(&mut self, cx: &Context<'_>, outcome: &Outcome) {
        let mut dirs = cx.include_path();
        dirs.extend(cx.sources[self.source.index].parent().map(PathBuf::from));
        let users = UsersFiles::new(cx.session.observer(), &dirs);
        let is_users = |file: &&PathBuf| {
            // A toolkit may lie in the package, in a Python environment.
            let is_installed = file.iter().any(|name| name == "site-packages");
            users.contains(file) && !is_installed && !file.starts_with(&cx.work_dir)
        };
        self.users_files
            .extend(outcome.read.iter().filter(is_users).cloned());
    }
}

/// It follows any words that belong to the compiler's name, as in `zig cc`.
fn insert_first_option(step: &mut Step, option: String) {
    let args = &mut step.action.args;
    let first = args.iter().position(
        |arg| matches!(arg.0.first(), Some(ArgPart::Text(text)) if text.starts_with('-')),
    );
    args.insert(first.unwrap_or(0), option.into());
}
