//! Running bindgen, and turning each way in which it fails into an error.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bindgen::callbacks::{DiscoveredItem, DiscoveredItemId, ParseCallbacks, SourceLocation};
use bindgen::{BindgenError, Builder, Formatter, RustTarget};

use super::macros::CommandLineMacros;
use super::{Bindings, HeaderOptions, options};
use crate::env::BuildEnv;
use crate::error::linux_hint;
use crate::util::{fs, panics};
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
/// Fixed, so that checked-in bindings are the same with every compiler. It is the first with `unsafe extern`.
const RUST_MINOR: u64 = 82;

pub(crate) struct Generated {
    pub(super) code: String,
    pub(super) headers: Vec<PathBuf>,
    /// All that clang was given but the headers.
    pub(super) args: Vec<String>,
    pub(super) seen: Seen,
}

#[derive(Debug, Default)]
pub(super) struct Seen {
    pub files: BTreeSet<PathBuf>,
    variables: BTreeSet<String>,
    /// The Rust name of each struct and union, and its name in the header if it has one.
    pub records: Vec<(String, Option<String>)>,
}

#[derive(Debug)]
struct Listener(Rc<RefCell<Seen>>);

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
            self.0
                .borrow_mut()
                .records
                .push((final_name, original_name));
        }
    }
}

pub(super) fn generate(
    env: &BuildEnv,
    bindings: &Bindings,
    header_options: &HeaderOptions,
) -> Result<Generated> {
    for name in VARIABLES.iter() {
        env.var_os(name);
    }
    let headers = bindings.find_headers(env, &header_options.includes)?;
    // A new header in one of these may shadow an old one. A runtime watches its own directories.
    for dir in header_options
        .includes
        .iter()
        .filter(|_| header_options.for_device)
    {
        env.watch(dir);
    }
    let mut args: Vec<_> = header_options
        .includes
        .iter()
        .map(|dir| format!("-I{}", dir.display()))
        .collect();
    args.extend(
        header_options
            .defines
            .iter()
            .map(|define| format!("-D{define}"))
            .chain(header_options.flags.iter().cloned()),
    );
    let attempt = |args: &[String], language: &[&str]| {
        let all = args
            .iter()
            .map(String::as_str)
            .chain(language.iter().copied())
            .map(String::from);
        attempt(
            env,
            bindings,
            header_options,
            &headers,
            all.chain(bindings.clang_args.iter().cloned()).collect(),
        )
    };
    if !header_options.for_device {
        return attempt(&args, &[]).or_else(|error| {
            let refused = if error.kind() == ErrorKind::ToolFailed {
                refused(&header_options.flags)
            } else {
                Vec::new()
            };
            if refused.is_empty() {
                return Err(error);
            }
            env.warn(format!(
                "the bindings are generated without {}, which libclang refuses",
                refused.join(" ")
            ));
            args.retain(|arg| !refused.contains(arg));
            attempt(&args, &[])
        });
    }
    let as_cpp = |args: &[String]| attempt(args, &["-x", "c++", "-std=c++17"]);
    let may_be_c = headers.iter().all(|header| {
        header
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("h"))
    });
    let in_any_language = |args: &[String]| match may_be_c {
        true => {
            attempt(args, &["-x", "c", "-std=gnu2x"]).or_else(|error| as_cpp(args).or(Err(error)))
        }
        false => as_cpp(args),
    };
    // Not at first, since a header may give the host its own versions of the types in it.
    in_any_language(&args).or_else(|error| match header_options.implicit_header {
        Some(header) => in_any_language(&[&["-include".into(), header.into()], &args[..]].concat())
            .or(Err(error)),
        None => Err(error),
    })
}

/// Those of another compiler's flags for the processor and the language that libclang does not know.
fn refused(flags: &[String]) -> Vec<String> {
    let is_refused = |flag: &&String| {
        let name = if flag.contains("++") {
            "empty.hpp"
        } else {
            "empty.h"
        };
        !matches!(
            run(|| plain(&[(*flag).clone()]).header_contents(name, "")),
            Ok(Ok(_))
        )
    };
    let is_optional = |flag: &&String| {
        ["-m", "-f", "-std"]
            .iter()
            .any(|start| flag.starts_with(start))
    };
    flags
        .iter()
        .filter(is_optional)
        .filter(is_refused)
        .cloned()
        .collect()
}

/// The arguments that bindgen adds by itself, after all others.
fn extra_args(env: &BuildEnv) -> Vec<String> {
    let targets = env
        .cargo_var("TARGET")
        .into_iter()
        .flat_map(|target| [target.into(), target.replace('-', "_")]);
    let mut ends = targets
        .map(|target| format!("_{target}"))
        .chain([String::new()]);
    let set = ends.find_map(|end| {
        env.var_words(&format!("BINDGEN_EXTRA_CLANG_ARGS{end}"))
            .ok()
            .filter(|words| !words.is_empty())
    });
    set.unwrap_or_default()
}

fn attempt(
    env: &BuildEnv,
    bindings: &Bindings,
    header_options: &HeaderOptions,
    headers: &[PathBuf],
    args: Vec<String>,
) -> Result<Generated> {
    let seen = Rc::new(RefCell::new(Seen::default()));
    let names = headers
        .iter()
        .map(|header| fs::utf8(header))
        .collect::<Result<Vec<_>>>()?;
    let result = run(|| {
        let mut builder = plain(&args)
            .headers(names)
            .parse_callbacks(Box::new(Listener(seen.clone())));
        builder = builder.parse_callbacks(Box::new(CommandLineMacros::of(
            args.iter().chain(&extra_args(env)),
        )));
        builder = builder
            .use_core()
            .derive_default(true)
            .wrap_unsafe_ops(true);
        builder = bindings
            .allowed
            .iter()
            .fold(builder, Builder::allowlist_item);
        let own_dirs = headers
            .iter()
            .filter_map(|header| header.parent())
            .chain(header_options.includes.iter().map(PathBuf::as_path));
        builder = own_dirs
            .filter(|_| bindings.allowed.is_empty())
            .map(files_below)
            .fold(builder, Builder::allowlist_file);
        builder = bindings.rules.iter().fold(builder, options::apply);
        // The layout check reads this text, and relies on rustc to hold the structs to clang's layout for the host.
        if header_options.for_device {
            builder = builder
                .ignore_functions()
                .ignore_methods()
                .layout_tests(true)
                .formatter(Formatter::Prettyplease);
        }
        builder
    });
    let seen = seen.take();
    for file in seen.files.iter() {
        env.watch(file);
    }
    for name in seen.variables.iter().filter(|name| *name != "TARGET") {
        env.var_os(name);
    }

    let shown = headers
        .iter()
        .map(|header| env.show(header))
        .collect::<Vec<_>>()
        .join(", ");
    let code = result?.map_err(|diagnostics| {
        Error::new(ErrorKind::ToolFailed, format!("could not generate bindings for {shown}"))
            .detail(diagnostics)
            .help("correct the header, or give clang what it lacks with `clang_arg` or in BINDGEN_EXTRA_CLANG_ARGS")
    })?;
    if !code.contains("pub ") {
        return Err(Error::input(format!("the bindings for {shown} are empty")).help("check that each `allowlist` is a valid regular expression, which matches whole names"));
    }
    Ok(Generated {
        code,
        headers: headers.to_vec(),
        args,
        seen,
    })
}

pub(super) fn plain(args: &[String]) -> Builder {
    let builder = Builder::default()
        .clang_args(args)
        .formatter(Formatter::Prettyplease)
        .disable_header_comment();
    RustTarget::stable(RUST_MINOR, 0)
        .into_iter()
        .fold(builder, Builder::rust_target)
}

/// The code, or else clang's diagnostics.
pub(super) fn run(builder: impl FnOnce() -> Builder) -> Result<Result<String, String>> {
    let generated = panics::contain(|| builder().generate().map(|code| code.to_string())).map_err(
        |message| match message.strip_prefix("Unable to find libclang: ") {
            Some(cause) => Error::new(
                ErrorKind::ToolchainMissing,
                "could not find libclang, which bindgen needs",
            )
            .detail(cause.trim_matches('"').replace("\\\"", "\""))
            .help(format!(
                "install it{}, or name its folder in LIBCLANG_PATH",
                linux_hint("`apt install libclang-dev`")
            )),
            None => Error::new(ErrorKind::ToolFailed, "bindgen failed")
                .detail(message)
                .help("check the arguments for clang, and narrow the bindings with `allowlist`"),
        },
    )?;
    Ok(generated.map_err(|cause| match cause {
        BindgenError::ClangDiagnostic(text) => text,
        other => other.to_string(),
    }))
}

/// A regular expression for the files below a directory.
fn files_below(dir: &Path) -> String {
    let escape = |c: char| match c {
        '/' | '\\' => r"[/\\]+".to_owned(),
        _ if c.is_ascii_punctuation() || c == ' ' => format!(r"\x{:02x}", u32::from(c)),
        _ => c.into(),
    };
    dir.join("")
        .to_string_lossy()
        .chars()
        .map(escape)
        .chain([".*".into()])
        .collect()
}
