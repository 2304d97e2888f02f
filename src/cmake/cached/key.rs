//! What a result is keyed on: the files that its configure generated, and the tools.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::compilers::asks_for_native;
use super::portable::Portable;
use crate::cmake::configure::arguments::GpuSetup;
use crate::cmake::configure::run::compiler;
use crate::cmake::configure::tree::Tree;
use crate::cmake::configure::variables;
use crate::cmake::file_api::Model;
use crate::engine::{Expansion, Reason, Tool};
use crate::inputs::PathRoots;
use crate::util::record::Writer;
use crate::util::{digest, fs, record};

/// Changes with the meaning of an entry.
const FORMAT: &str = "cmake 2";
/// The cache variables of the programs that CMake runs to make a library.
const BINARY_TOOLS: [&str; 7] = [
    "CMAKE_AR",
    "CMAKE_RANLIB",
    "CMAKE_LINKER",
    "CMAKE_C_COMPILER_AR",
    "CMAKE_C_COMPILER_RANLIB",
    "CMAKE_CXX_COMPILER_AR",
    "CMAKE_CXX_COMPILER_RANLIB",
];

/// The digest of each part, by a name that can be shown. A miss can thus say which part differs.
#[derive(Default)]
pub(super) struct Key {
    parts: BTreeMap<String, String>,
}

impl Key {
    pub fn new(generated: Vec<(String, String)>, targets: &[String]) -> Self {
        let mut key = Self::default();
        for (file, digest) in generated {
            key.parts.insert(format!("the generated {file}"), digest);
        }
        key.add(
            "kernelsmith",
            &format!("{FORMAT} {}", env!("CARGO_PKG_VERSION")),
        );
        key.add("the list of targets", &format!("{targets:?}"));
        key
    }

    /// Adds to the part of this name, which may be given several times.
    fn add(&mut self, name: &str, text: &str) {
        let part = self.parts.entry(name.into()).or_default();
        *part = digest(format!("{part}{text}").as_bytes());
    }

    /// Adds the compilers, the programs that they and CMake run, and the variables that those read.
    ///
    /// `programs` are those that only the generated commands name.
    pub fn add_tools(
        &mut self,
        tree: &Tree<'_>,
        model: &Model,
        setup: &GpuSetup,
        expansions: &[Expansion],
        mut programs: BTreeSet<PathBuf>,
        roots: &PathRoots,
    ) -> Result<(), Reason> {
        let session = tree.session;
        let portable = Portable::new(roots);
        let without_roots =
            |text: String| String::from_utf8_lossy(&portable.apply(text.as_bytes())).into_owned();
        self.add("CMake", &tree.tools.cmake.version);
        self.add("the GPU toolkit", &setup.identity);

        let values = variables::values_of(session.env, variables::COMPILER_VARIABLES);
        if asks_for_native(&values) {
            return Err("a variable has its GPU code compiled with a `=native` flag".into());
        }
        let values = format!("{values} {:?}", tree.arguments.tool_env);
        self.add("a variable that compilers read", &without_roots(values));

        let mut tools = Vec::new();
        for program in &model.compilers {
            // The identity of a toolkit that we found covers its nvcc, and lets it move.
            let is_in_toolkit = setup.roots.iter().any(|root| program.starts_with(root));
            let is_our_nvcc = is_in_toolkit && fs::file_name(program).starts_with("nvcc");
            if !is_our_nvcc {
                tools.push(compiler(session, program));
            }
        }
        for (_, program) in tree.cache_variable_paths(&BINARY_TOOLS) {
            programs.insert(program);
        }
        let mut commands = BTreeSet::new();
        for expansion in expansions {
            commands.insert(without_roots(expansion.words.join("\n")));
            programs.extend(expansion.programs.iter().cloned());
        }
        self.add(
            "what the compiler makes of its flags",
            &format!("{commands:?}"),
        );
        for program in programs.iter().filter(|program| program.is_file()) {
            tools.push(Tool::new(session, program, "", &[]));
        }
        for tool in tools {
            if let Some(reason) = &tool.why_uncacheable {
                return Err(reason.clone());
            }
            let name = format!("the program {}", fs::file_name(&tool.program));
            self.add(&name, &format!("{} {:?}", tool.identity(), tool.variables));
        }
        Ok(())
    }

    pub fn to_text(&self) -> String {
        let mut writer = Writer::default();
        for (name, digest) in &self.parts {
            writer.line(&[name, digest]);
        }
        writer.seal()
    }

    /// The first part in which this differs from the key that `text` holds.
    pub fn difference_from(&self, text: &str) -> Option<String> {
        let mut other = BTreeMap::new();
        record::read(text, |fields| {
            other.insert(fields.first()?.to_string(), fields.get(1)?.to_string());
            Some(())
        })?;
        let mut names = self.parts.keys().chain(other.keys());
        names
            .find(|name| self.parts.get(*name) != other.get(*name))
            .cloned()
    }
}
