//! One run of bindgen, and an error for each way in which it fails.
//!
//! We parse and format its output ourselves. bindgen could use prettyplease for us, but it takes
//! either syn 2 or syn 3, and does not compile when a lock file gives it another than prettyplease has.

use bindgen::{BindgenError, Builder, Formatter, RustTarget};

use crate::util::panics;
use crate::util::text::linux_hint;
use crate::{Error, ErrorKind, Result};

/// Fixed, so that checked-in bindings are the same with every compiler. It is the first with `unsafe extern`.
const RUST_MINOR: u64 = 82;

/// How a run ended that got as far as reading the headers.
pub(super) enum Outcome {
    Bound(syn::File),
    /// With clang's diagnostics.
    Refused(String),
}

/// The settings that every run has.
pub(super) fn base_builder(clang_args: &[String]) -> Builder {
    let builder = Builder::default()
        .clang_args(clang_args)
        .formatter(Formatter::None)
        .disable_header_comment();
    match RustTarget::stable(RUST_MINOR, 0) {
        Ok(target) => builder.rust_target(target),
        Err(_) => builder,
    }
}

/// bindgen reports many failures by panicking, so even the builder is made where a panic is caught.
pub(super) fn run(builder: impl FnOnce() -> Builder) -> Result<Outcome> {
    let generate = || builder().generate().map(|bindings| bindings.to_string());
    match panics::contain(generate).map_err(error_of_panic)? {
        Ok(code) => match syn::parse_file(&code) {
            Ok(syntax) => Ok(Outcome::Bound(syntax)),
            Err(error) => Err(bindgen_failed(error.to_string())),
        },
        Err(BindgenError::ClangDiagnostic(text)) => Ok(Outcome::Refused(text)),
        Err(other) => Ok(Outcome::Refused(other.to_string())),
    }
}

/// The text of the bindings, which is the same whatever rustfmt is installed.
pub(super) fn format(syntax: &syn::File) -> Result<String> {
    panics::contain(|| prettyplease::unparse(syntax)).map_err(bindgen_failed)
}

fn error_of_panic(message: String) -> Error {
    let Some(cause) = message.strip_prefix("Unable to find libclang: ") else {
        return bindgen_failed(message);
    };
    // The cause was printed with `{:?}`.
    let cause = cause.trim_matches('"').replace("\\\"", "\"");
    let hint = linux_hint("`apt install libclang-dev`");
    let headline = "could not find libclang, which bindgen needs";
    Error::new(ErrorKind::ToolchainMissing, headline)
        .detail(cause)
        .help(format!(
            "install it{hint}, or name its directory in LIBCLANG_PATH"
        ))
}

fn bindgen_failed(message: String) -> Error {
    Error::new(ErrorKind::ToolFailed, "bindgen failed")
        .detail(message)
        .help("check the arguments for clang, and narrow the bindings with `allowlist`")
}
