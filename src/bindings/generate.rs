//! Generating the bindings of a builder's headers, with the arguments for clang that turn out to work.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bindgen::Builder;
use bindgen::callbacks::{DiscoveredItem, DiscoveredItemId, ParseCallbacks, SourceLocation};

use super::macros::CommandLineMacros;
use super::run::{self, Outcome};
use super::{Bindings, HeaderOptions, options};
use crate::env::BuildEnv;
use crate::util::fs;
use crate::{Error, ErrorKind, Result};

/// What clang-sys and clang read, which bindgen does not report.
const VARIABLES: [&str; 6] = [
    "LIBCLANG_PATH",
    "CLANG_PATH",
    "LLVM_CONFIG_PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
];
const AS_C: [&str; 3] = ["-x", "c", "-std=gnu2x"];
const AS_CXX: [&str; 3] = ["-x", "c++", "-std=c++17"];
/// How the flags for the processor and the language start. The bindings can do without one of those.
const OPTIONAL_FLAGS: [&str; 3] = ["-m", "-f", "-std"];

pub(crate) struct Generated {
    pub(super) code: String,
    /// `code`, parsed.
    pub(super) syntax: syn::File,
    pub(super) headers: Vec<PathBuf>,
    /// All that clang was given but the headers.
    pub(super) clang_args: Vec<String>,
    pub(super) report: Report,
}

impl Generated {
    fn is_empty(&self) -> bool {
        // A constant named `_` is only an assertion about a layout.
        let mut items = self.syntax.items.iter();
        items.all(|item| matches!(item, syn::Item::Const(constant) if constant.ident == "_"))
    }
}

/// What bindgen tells its callbacks during a run.
#[derive(Debug, Default)]
pub(super) struct Report {
    /// The headers, and all that they include.
    pub files: BTreeSet<PathBuf>,
    /// The environment variables that it read.
    variables: BTreeSet<String>,
    /// The Rust name of each struct and union, and its name in the header if it has one.
    pub records: Vec<(String, Option<String>)>,
}

#[derive(Debug)]
struct Listener(Rc<RefCell<Report>>);

impl ParseCallbacks for Listener {
    fn header_file(&self, name: &str) {
        self.include_file(name);
    }

    fn include_file(&self, name: &str) {
        self.0.borrow_mut().files.insert(name.into());
    }

    fn read_env_var(&self, name: &str) {
        self.0.borrow_mut().variables.insert(name.into());
    }

    fn new_item_found(
        &self,
        _: DiscoveredItemId,
        item: DiscoveredItem,
        _: Option<&SourceLocation>,
    ) {
        if let DiscoveredItem::Struct {
            original_name,
            final_name,
        }
        | DiscoveredItem::Union {
            original_name,
            final_name,
        } = item
        {
            let records = &mut self.0.borrow_mut().records;
            records.push((final_name, original_name));
        }
    }
}

pub(super) fn generate(
    env: &BuildEnv,
    bindings: &Bindings,
    header_options: &HeaderOptions,
) -> Result<Generated> {
    // Reading a variable has Cargo watch it.
    for name in VARIABLES {
        env.var_os(name);
    }
    let generator = Generator {
        env,
        bindings,
        header_options,
        headers: bindings.find_headers(env, &header_options.includes)?,
    };
    let mut args = Vec::new();
    for dir in &header_options.includes {
        args.push(format!("-I{}", dir.display()));
    }
    for define in &header_options.defines {
        args.push(format!("-D{define}"));
    }
    args.extend_from_slice(&header_options.flags);

    if header_options.for_device {
        generator.for_device(&args)
    } else {
        generator.for_runtime(args)
    }
}

struct Generator<'a> {
    env: &'a BuildEnv,
    bindings: &'a Bindings,
    header_options: &'a HeaderOptions,
    /// Absolute.
    headers: Vec<PathBuf>,
}

impl Generator<'_> {
    /// A CMake runtime's flags may be another compiler's, so a second attempt leaves out those that libclang refuses.
    fn for_runtime(&self, mut args: Vec<String>) -> Result<Generated> {
        let error = match self.attempt(&args, &[]) {
            Err(error) if error.kind() == ErrorKind::ToolFailed => error,
            result => return result,
        };
        let mut refused = self.header_options.flags.clone();
        refused.retain(|flag| is_optional(flag) && !libclang_takes(flag));
        if refused.is_empty() {
            return Err(error);
        }
        self.env.warn(format!(
            "the bindings are generated without {}, which libclang refuses",
            refused.join(" ")
        ));
        args.retain(|arg| !refused.contains(arg));
        self.attempt(&args, &[])
    }

    /// If every attempt fails, the error is that of the first.
    fn for_device(&self, args: &[String]) -> Result<Generated> {
        // A new header in one of these may shadow an old one. A runtime watches its own directories.
        for dir in &self.header_options.includes {
            self.env.watch(dir);
        }
        let error = match self.as_c_or_cxx(args) {
            Ok(generated) => return Ok(generated),
            Err(error) => error,
        };
        // This is not included at first, since a header may give the host its own versions of the types in it.
        let Some(header) = self.header_options.implicit_header else {
            return Err(error);
        };
        let mut with_header = vec!["-include".to_owned(), header.to_owned()];
        with_header.extend_from_slice(args);
        self.as_c_or_cxx(&with_header).or(Err(error))
    }

    /// A device's `.h` file may be in either language. Any other is C++.
    fn as_c_or_cxx(&self, args: &[String]) -> Result<Generated> {
        if !self.headers.iter().all(|header| is_dot_h(header)) {
            return self.attempt(args, &AS_CXX);
        }
        match self.attempt(args, &AS_C) {
            Ok(generated) => Ok(generated),
            Err(error) => self.attempt(args, &AS_CXX).or(Err(error)),
        }
    }

    fn attempt(&self, args: &[String], language: &[&str]) -> Result<Generated> {
        // The user's own come last, and so override ours.
        let mut clang_args = args.to_vec();
        clang_args.extend(language.iter().map(|arg| arg.to_string()));
        clang_args.extend_from_slice(&self.bindings.clang_args);
        let mut header_paths = Vec::new();
        for header in &self.headers {
            header_paths.push(fs::utf8(header)?);
        }

        let report = Rc::new(RefCell::new(Report::default()));
        let listener = Listener(Rc::clone(&report));
        let outcome = run::run(|| self.builder(&clang_args, listener).headers(header_paths));
        // After a failure too, so that mending a header reruns the build script.
        let report = report.take();
        self.watch(&report);

        let syntax = match outcome? {
            Outcome::Bound(syntax) => syntax,
            Outcome::Refused(diagnostics) => return Err(self.refused_error(diagnostics)),
        };
        let generated = Generated {
            code: run::format(&syntax)?,
            syntax,
            headers: self.headers.clone(),
            clang_args,
            report,
        };
        if generated.is_empty() {
            let headline = format!("the bindings for {} are empty", self.shown_headers());
            return Err(Error::input(headline).help(
                "check that each `allowlist` is a valid regular expression, which matches whole names",
            ));
        }
        Ok(generated)
    }

    fn builder(&self, clang_args: &[String], listener: Listener) -> Builder {
        let macros = CommandLineMacros::of(clang_args.iter().chain(&extra_clang_args(self.env)));
        let mut builder = run::base_builder(clang_args)
            .parse_callbacks(Box::new(listener))
            .parse_callbacks(Box::new(macros))
            .use_core()
            .derive_default(true)
            .wrap_unsafe_ops(true);
        for regex in &self.bindings.allowed {
            builder = builder.allowlist_item(regex);
        }
        // With no allowlist, all of the user's own headers are bound, and of the system's only what those use.
        if self.bindings.allowed.is_empty() {
            for dir in self.headers.iter().filter_map(|header| header.parent()) {
                builder = builder.allowlist_file(files_below(dir));
            }
            for dir in &self.header_options.includes {
                builder = builder.allowlist_file(files_below(dir));
            }
        }
        for (rule, text) in &self.bindings.rules {
            builder = options::apply(builder, *rule, text);
        }
        if self.header_options.for_device {
            // The host cannot call a device's functions.
            builder = builder.ignore_functions().ignore_methods();
            // The layout check relies on rustc to hold the structs to clang's layout for the host.
            builder = builder.layout_tests(true);
        }
        builder
    }

    fn watch(&self, report: &Report) {
        for file in &report.files {
            self.env.watch(file);
        }
        // Cargo sets `TARGET` itself.
        for name in report.variables.iter().filter(|name| *name != "TARGET") {
            self.env.var_os(name);
        }
    }

    fn refused_error(&self, diagnostics: String) -> Error {
        let headline = format!("could not generate bindings for {}", self.shown_headers());
        Error::new(ErrorKind::ToolFailed, headline).detail(diagnostics).help(
            "correct the header, or give clang what it lacks with `clang_arg` or in BINDGEN_EXTRA_CLANG_ARGS",
        )
    }

    fn shown_headers(&self) -> String {
        let shown: Vec<_> = self
            .headers
            .iter()
            .map(|path| self.env.show(path))
            .collect();
        shown.join(", ")
    }
}

fn is_dot_h(header: &Path) -> bool {
    let extension = header.extension().unwrap_or_default();
    extension.eq_ignore_ascii_case("h")
}

fn is_optional(flag: &str) -> bool {
    OPTIONAL_FLAGS.iter().any(|start| flag.starts_with(start))
}

/// Tries the flag on an empty header.
fn libclang_takes(flag: &str) -> bool {
    // A flag such as `-std=c++20` is valid only for C++.
    let header = if flag.contains("++") {
        "empty.hpp"
    } else {
        "empty.h"
    };
    let outcome = run::run(|| run::base_builder(&[flag.to_owned()]).header_contents(header, ""));
    matches!(outcome, Ok(Outcome::Bound(_)))
}

/// The arguments that bindgen adds by itself, after all others. The target's own variable wins.
fn extra_clang_args(env: &BuildEnv) -> Vec<String> {
    const VARIABLE: &str = "BINDGEN_EXTRA_CLANG_ARGS";
    let mut names = Vec::new();
    if let Some(target) = env.cargo_var("TARGET") {
        names.push(format!("{VARIABLE}_{target}"));
        names.push(format!("{VARIABLE}_{}", target.replace('-', "_")));
    }
    names.push(VARIABLE.to_owned());
    for name in names {
        if let Ok(args) = env.var_words(&name)
            && !args.is_empty()
        {
            return args;
        }
    }
    Vec::new()
}

/// A regular expression for the files below a directory.
fn files_below(dir: &Path) -> String {
    let mut regex = String::new();
    // `join("")` adds a separator at the end.
    for c in dir.join("").to_string_lossy().chars() {
        if c == '/' || c == '\\' {
            regex += r"[/\\]+";
        } else if c.is_ascii_punctuation() || c == ' ' {
            regex += &format!(r"\x{:02x}", u32::from(c));
        } else {
            regex.push(c);
        }
    }
    regex + ".*"
}
