//! Refusing a device variable that one file defines and another uses, unless they are device-linked.
//!
//! nvcc gives the second file a variable of its own, all zero, and only warns. The warning alone is no
//! fault: OptiX declares its parameters so, and a header may declare what a file never uses. So a file
//! that has it is compiled once more as relocatable code, which shows what it uses and does not define.

use std::path::{Path, PathBuf};

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_SYMTAB};
use object::read::elf::{FileHeader, Sym};

use super::planner::Planner;
use crate::cuda::targets::Source;
use crate::engine::{Engine, Graph, Outcome, Step};
use crate::pipeline::Context;
use crate::product::cpp_names;
use crate::util::{fs, os};
use crate::{Error, Result};

/// "extern declaration of the entity T is treated as a static definition"
const WARNING: &str = "20044";
const SPACES: [&str; 3] = ["__constant__", "__device__", "__managed__"];
const HELP: &str = "to share a variable across files, set `device_link(true)`";

#[derive(Default)]
pub(super) struct ExternCheck {
    files: Vec<File>,
    is_library: bool,
    toolkit: PathBuf,
}

struct File {
    source: PathBuf,
    /// The indices of the steps that compile it.
    steps: Vec<usize>,
    hides_warning: bool,
    /// These make its relocatable code, and run only if needed.
    ptx: Step,
    host_object: Option<Step>,
}

impl Planner<'_> {
    /// Call this once all steps are planned.
    pub(super) fn extern_check(&mut self) -> Result<ExternCheck> {
        if self.build.device_link {
            return Ok(ExternCheck::default());
        }
        for step in &mut self.graph.steps {
            // An array of unknown size gets no zeros, and fails in ptxas.
            step.help_on("Unresolved extern variable", HELP);
            // A file that sees the declaration and the definition passes nvcc's own front end,
            // which words a true redefinition otherwise, and fails in the host compiler.
            if step.action.tool == self.toolkit.nvcc {
                step.help_on("error: redefinition of", HELP);
            }
        }
        let mut sources: Vec<_> = self.selection.sources.iter().collect();
        sources.retain(|source| !source.targets.is_empty());
        if sources.len() < 2 {
            return Ok(ExternCheck::default());
        }
        let is_library = self.build.output.is_library();
        let mut files = Vec::new();
        for source in sources {
            let all = &self.graph.steps;
            let compiles_it =
                |index: &usize| all[*index].inputs.source.as_ref() == Some(&source.path);
            let hides = |flag: &String| {
                flag == "-w" || flag == "--disable-warnings" || flag.contains(WARNING)
            };
            let mut host_object = None;
            if is_library {
                host_object = Some(self.relocatable(source, "-c", "relocatable.o")?);
            }
            files.push(File {
                source: source.path.clone(),
                steps: (0..all.len()).filter(compiles_it).collect(),
                hides_warning: self.all_flags(&source.flags).iter().any(hides),
                ptx: self.relocatable(source, "-ptx", "relocatable.ptx")?,
                host_object,
            });
        }
        Ok(ExternCheck {
            files,
            is_library,
            toolkit: self.toolkit.root.clone(),
        })
    }

    fn relocatable(&self, source: &Source, phase: &str, file_name: &str) -> Result<Step> {
        let newest = &source.targets[source.targets.len() - 1..];
        let output = self.work_dir(&source.path).join(file_name);
        let mut step = self.compile(source, &source.path, newest, phase, &output)?;
        step.arg("-rdc=true");
        step.limits = self.build.request.limits;
        Ok(step)
    }
}

impl ExternCheck {
    pub(super) fn run(&self, cx: &Context<'_>) -> Result<()> {
        let suspects: Vec<_> = self
            .files
            .iter()
            .filter(|file| file.may_declare_one(cx, &self.toolkit))
            .collect();
        let mut steps = Vec::new();
        for file in &suspects {
            steps.push(file.ptx.clone());
            steps.extend(file.host_object.clone());
        }
        if steps.is_empty() || !compiles(cx, steps) {
            return Ok(());
        }
        let mut uses = Vec::new();
        for file in suspects {
            for name in file.undefined_names()? {
                uses.push((name, &file.source));
            }
        }
        let steps = self.files.iter().map(|file| file.ptx.clone()).collect();
        if uses.is_empty() || !compiles(cx, steps) {
            return Ok(());
        }
        for file in &self.files {
            for variable in variables(&output_text(&file.ptx)?, ".visible") {
                // The program fills such a table in each module, so none is meant to be shared.
                if !self.is_library && variable.is_constant && !variable.has_value {
                    continue;
                }
                if let Some((name, user)) = uses.iter().find(|(name, _)| *name == variable.name) {
                    return Err(not_shared(cx, name, user, &file.source));
                }
            }
        }
        Ok(())
    }
}

impl File {
    fn may_declare_one(&self, cx: &Context<'_>, toolkit: &Path) -> bool {
        let mut outcomes = self
            .steps
            .iter()
            .filter_map(|index| cx.outcomes.get(*index));
        if self.hides_warning {
            return outcomes
                .next()
                .is_some_and(|outcome| reads_extern_declaration(outcome, toolkit));
        }
        outcomes.any(|outcome| outcome.messages.contains(&format!("#{WARNING}")))
    }

    /// The variables that its device code, or in a library its host code, expects from elsewhere.
    fn undefined_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for variable in variables(&output_text(&self.ptx)?, ".extern") {
            names.push(variable.name);
        }
        if let Some(step) = &self.host_object {
            names.extend(undefined_symbols(&fs::read(&step.outputs[0].path)?).unwrap_or_default());
        }
        Ok(names)
    }
}

/// Stands in for nvcc's warning where the user has turned that off. The toolkit's headers declare
/// only built-in variables so, and are too long to read in every build.
fn reads_extern_declaration(outcome: &Outcome, toolkit: &Path) -> bool {
    let declares_one = |line: &str| {
        let is_on_device = SPACES.iter().any(|space| line.contains(space));
        // A parenthesis makes it a function, which most such lines are.
        is_on_device && line.contains("extern") && !line.contains('(')
    };
    let mut files = outcome
        .read
        .iter()
        .filter(|file| !file.starts_with(toolkit));
    files.any(|file| {
        let bytes = fs::read(file).unwrap_or_default();
        // This search is quick, unlike the next in a build script.
        let has_space = SPACES
            .iter()
            .any(|space| os::find_bytes(&bytes, space.as_bytes()).is_some());
        has_space && String::from_utf8_lossy(&bytes).lines().any(declares_one)
    })
}

/// Code that compiles only whole is not meant to be linked, so a failure here is not the user's.
fn compiles(cx: &Context<'_>, steps: Vec<Step>) -> bool {
    let graph = Graph {
        steps,
        ..Graph::default()
    };
    let result = Engine::new(cx.session).run(&graph);
    if let Err(error) = &result
        && cx.session.options.verbose
    {
        cx.env.warn(format!(
            "extern variables are not checked: {}",
            error.headline()
        ));
    }
    result.is_ok()
}

fn output_text(step: &Step) -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(&step.outputs[0].path)?).into_owned())
}

struct Variable {
    name: String,
    is_constant: bool,
    has_value: bool,
}

/// Reads each line like `.visible .const .align 4 .b8 T[8] = {1, 2};` that starts with `linkage`.
fn variables(ptx: &str, linkage: &str) -> Vec<Variable> {
    let mut variables = Vec::new();
    for line in ptx.lines() {
        let mut words = line.split_whitespace();
        if words.next() != Some(linkage) {
            continue;
        }
        let Some(space @ (".const" | ".global")) = words.next() else {
            continue;
        };
        let declaration = line.split(['[', '=', ';']).next().unwrap_or(line);
        if let Some(name) = declaration.split_whitespace().last() {
            variables.push(Variable {
                name: name.to_owned(),
                is_constant: space == ".const",
                has_value: line.contains('='),
            });
        }
    }
    variables
}

/// `None` for an object that is not ELF.
fn undefined_symbols(bytes: &[u8]) -> Option<Vec<String>> {
    let sections = FileHeader64::<LE>::parse(bytes)
        .ok()?
        .sections(LE, bytes)
        .ok()?;
    let symbols = sections.symbols(LE, bytes, SHT_SYMTAB).ok()?;
    let mut names = Vec::new();
    for symbol in symbols.iter().filter(|symbol| symbol.is_undefined(LE)) {
        names.push(String::from_utf8_lossy(symbols.symbol_name(LE, symbol).ok()?).into_owned());
    }
    Some(names)
}

fn not_shared(cx: &Context<'_>, symbol: &str, user: &Path, definer: &Path) -> Error {
    let readable = cpp_names::of(symbol);
    let name = readable.first().map_or(symbol, String::as_str);
    Error::input(format!(
        "{} uses `{name}`, which {} defines, but would get a variable of its own that is all zero",
        cx.env.show(user),
        cx.env.show(definer)
    ))
    .help(HELP)
}
