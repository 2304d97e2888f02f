//! Refusing a device variable that one file defines and another uses, unless they are device-linked.
//!
//! nvcc gives the second file a variable of its own, all zero, and only warns. The warning alone is no
//! fault: OptiX declares its parameters so, and a header may declare what a file never uses. So a file
//! that has the warning, or such a declaration in its text, is compiled once more as relocatable code,
//! which shows what it uses and does not define.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use object::LittleEndian as LE;
use object::elf::{FileHeader64, SHT_SYMTAB};
use object::read::elf::{FileHeader, Sym};

use super::extern_declarations::has_extern_variable;
use super::planner::Planner;
use crate::cuda::targets::Source;
use crate::engine::{Engine, Graph, Outcome, Step};
use crate::pipeline::Context;
use crate::product::cpp_names;
use crate::util::fs::{self, RealPath};
use crate::{Error, Result};

/// "extern declaration of the entity T is treated as a static definition"
const WARNING: &str = "20044";
const HELP: &str = "to share a variable across files, set `device_link(true)`";

#[derive(Default)]
pub(super) struct ExternCheck {
    sources: Vec<CheckedSource>,
    is_library: bool,
    toolkit_dirs: Vec<PathBuf>,
}

struct CheckedSource {
    path: PathBuf,
    /// The indices of the steps that compile it.
    steps: Vec<usize>,
    /// These make its relocatable code, and run only if needed.
    ptx: Step,
    host_object: Option<Step>,
}

impl Planner<'_> {
    /// Call this once all steps are planned.
    pub(super) fn extern_check(&mut self) -> Result<ExternCheck> {
        if self.build.gpu.device_link {
            return Ok(ExternCheck::default());
        }
        for step in &mut self.graph.steps {
            // An array of unknown size gets no zeros, and fails in ptxas.
            step.help_on("Unresolved extern variable", HELP);
            // A file that sees both the declaration and the definition fails in the host compiler,
            // with this message. A true redefinition fails earlier, with another from nvcc itself.
            if step.action.tool == self.toolkit.nvcc {
                step.help_on("error: redefinition of", HELP);
            }
        }
        let mut compiled: Vec<_> = self.selection.sources.iter().collect();
        compiled.retain(|source| !source.targets.is_empty());
        if compiled.len() < 2 {
            return Ok(ExternCheck::default());
        }
        let mut sources = Vec::new();
        for source in compiled {
            sources.push(self.checked_source(source)?);
        }
        // The toolkit's headers may lie outside its root, or behind a link.
        let mut toolkit_dirs = vec![self.toolkit.root.clone()];
        for dir in &self.toolkit.include_dirs {
            toolkit_dirs.push(dir.clone());
            toolkit_dirs.extend(dir.real_path());
        }
        Ok(ExternCheck {
            sources,
            is_library: self.build.output.is_library(),
            toolkit_dirs,
        })
    }

    fn checked_source(&mut self, source: &Source) -> Result<CheckedSource> {
        let mut steps = Vec::new();
        for (index, step) in self.graph.steps.iter().enumerate() {
            if step.inputs.source.as_ref() == Some(&source.path) {
                steps.push(index);
            }
        }
        let mut host_object = None;
        if self.build.output.is_library() {
            host_object = Some(self.relocatable(source, "-c", "relocatable.o")?);
        }
        Ok(CheckedSource {
            path: source.path.clone(),
            steps,
            ptx: self.relocatable(source, "-ptx", "relocatable.ptx")?,
            host_object,
        })
    }

    /// A compile with `-rdc`, for one target alone, to keep the check cheap.
    ///
    /// The last is the newest, and so has the code that `#if __CUDA_ARCH__ >= …` guards.
    fn relocatable(&mut self, source: &Source, phase: &str, file_name: &str) -> Result<Step> {
        let last_target = &source.targets[source.targets.len() - 1..];
        let output = self.work_dir(&source.path).join(file_name);
        let input = self.input_without_comma(&source.path);
        let mut step = self.compile(source, &input, last_target, phase, &output)?;
        step.arg("-rdc=true");
        step.limits = self.build.request.limits;
        Ok(step)
    }
}

/// A symbol that a source uses and does not define.
struct Undefined<'a> {
    symbol: String,
    user: &'a Path,
}

impl ExternCheck {
    pub(super) fn run(&self, cx: &Context<'_>, outcomes: &[Outcome]) -> Result<()> {
        let undefined = self.undefined_in_suspects(cx, outcomes)?;
        if undefined.is_empty() {
            return Ok(());
        }
        // Any of the sources may be the one that defines it.
        let all = self.sources.iter().collect();
        for definer in those_that_compile(cx, all, |source| vec![source.ptx.clone()]) {
            for variable in ptx_variables(&output_text(&definer.ptx)?, ".visible") {
                // A module's `__constant__` with no initializer is for the program to fill, as OptiX's
                // parameters are. It does so in each module, so none is meant to be shared.
                if !self.is_library && variable.is_constant && !variable.has_value {
                    continue;
                }
                if let Some(used) = undefined.iter().find(|used| used.symbol == variable.name) {
                    return Err(not_shared(cx, &used.symbol, used.user, &definer.path));
                }
            }
        }
        Ok(())
    }

    /// Compiles once more the sources that may declare an extern variable, which mostly are none.
    fn undefined_in_suspects(
        &self,
        cx: &Context<'_>,
        outcomes: &[Outcome],
    ) -> Result<Vec<Undefined<'_>>> {
        let mut search = DeclarationSearch {
            toolkit_dirs: &self.toolkit_dirs,
            answers: HashMap::new(),
        };
        let mut suspects = Vec::new();
        for source in &self.sources {
            if source.may_declare_extern_variable(outcomes, &mut search) {
                suspects.push(source);
            }
        }
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let mut undefined = Vec::new();
        for source in those_that_compile(cx, suspects, CheckedSource::relocatable_steps) {
            for symbol in source.undefined_names()? {
                let user = &source.path;
                undefined.push(Undefined { symbol, user });
            }
        }
        Ok(undefined)
    }
}

impl CheckedSource {
    fn may_declare_extern_variable<'a>(
        &self,
        all: &'a [Outcome],
        search: &mut DeclarationSearch<'a>,
    ) -> bool {
        let mut outcomes = self.steps.iter().filter_map(|index| all.get(*index));
        let warning = format!("#{WARNING}");
        if outcomes
            .clone()
            .any(|outcome| outcome.messages.contains(&warning))
        {
            return true;
        }
        // Flags and pragmas can turn the warning off, and a system header never has it. So the text
        // counts too. The last step's files are enough, as only its target is compiled once more.
        let Some(last) = outcomes.next_back() else {
            return false;
        };
        last.read.iter().any(|file| search.finds_one_in(file))
    }

    fn relocatable_steps(&self) -> Vec<Step> {
        let mut steps = vec![self.ptx.clone()];
        steps.extend(self.host_object.clone());
        steps
    }

    /// The variables that its device code, or in a library its host code, expects from elsewhere.
    fn undefined_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for variable in ptx_variables(&output_text(&self.ptx)?, ".extern") {
            names.push(variable.name);
        }
        // A use by host code, as in `cudaMemcpyToSymbol(T, …)`, leaves no trace in the PTX.
        if let Some(step) = &self.host_object {
            let object = fs::read(&step.outputs[0].path)?;
            names.extend(undefined_symbols(&object).unwrap_or_default());
        }
        Ok(names)
    }
}

/// Reads each file once, however many sources include it.
struct DeclarationSearch<'a> {
    toolkit_dirs: &'a [PathBuf],
    answers: HashMap<&'a OsStr, bool>,
}

impl<'a> DeclarationSearch<'a> {
    fn finds_one_in(&mut self, file: &'a Path) -> bool {
        *self.answers.entry(file.as_os_str()).or_insert_with(|| {
            // The toolkit's headers declare only built-in variables so, and are too long to read in
            // every build.
            !self.toolkit_dirs.iter().any(|dir| file.starts_with(dir))
                && has_extern_variable(&fs::read(file).unwrap_or_default())
        })
    }
}

/// Runs each source's steps. A failure is no error: code that does not compile with `-rdc` is not
/// meant to be linked.
fn those_that_compile<'a>(
    cx: &Context<'_>,
    sources: Vec<&'a CheckedSource>,
    steps_of: fn(&CheckedSource) -> Vec<Step>,
) -> Vec<&'a CheckedSource> {
    let all_steps = sources.iter().copied().flat_map(steps_of).collect();
    if run_steps(cx, all_steps).is_ok() {
        return sources;
    }
    // The engine stops at the first failure, so only a run for each source tells which are at fault.
    let mut compiled = Vec::new();
    for source in sources {
        match run_steps(cx, steps_of(source)) {
            Ok(_) => compiled.push(source),
            Err(error) if cx.session.options.verbose => cx.env.warn(format!(
                "extern variables are not checked: {}",
                error.headline()
            )),
            Err(_) => {}
        }
    }
    compiled
}

fn run_steps(cx: &Context<'_>, steps: Vec<Step>) -> Result<Vec<Outcome>> {
    let graph = Graph {
        steps,
        ..Graph::default()
    };
    Engine::new(cx.session).run(&graph)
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
fn ptx_variables(ptx: &str, linkage: &str) -> Vec<Variable> {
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
