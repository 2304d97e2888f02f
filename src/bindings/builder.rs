//! The settings of one set of bindings.

use std::path::{Path, PathBuf};

use super::options::Rule;
use crate::env::BuildEnv;
use crate::util::fs;
use crate::{Error, Result};

/// Which headers to bind, and how. Each `bindings` method also takes a header's path in place of this.
///
/// ```no_run
/// # #[cfg(feature = "cmake")] {
/// use kernelsmith::{Bindings, CMakeRuntime};
///
/// let runtime = CMakeRuntime::new("rt", "runtime").link_target("rt_core").compile()?;
/// runtime.bindings(Bindings::new("rt/api.h").allowlist("(rt|RT)_.*").checked_in("src/bindings.rs"))?;
/// # }
/// # Ok::<(), kernelsmith::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bindings {
    pub(super) headers: Vec<PathBuf>,
    pub(super) allowed: Vec<String>,
    pub(super) checked_in: Option<PathBuf>,
    pub(super) rules: Vec<(Rule, String)>,
    pub(super) clang_args: Vec<String>,
}

/// How a builder compiles its headers.
#[derive(Clone, Debug, Default)]
pub(crate) struct HeaderOptions {
    pub includes: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub flags: Vec<String>,
    /// Whether the header is a device's: it may be C++ whatever its name, and the host cannot call its functions.
    pub for_device: bool,
    /// What the device's compiler includes unasked.
    pub implicit_header: Option<&'static str>,
}

impl Bindings {
    /// `header` is looked for in the package's root, and then in the builder's include directories.
    pub fn new(header: impl AsRef<Path>) -> Self {
        Self {
            headers: vec![header.as_ref().into()],
            allowed: Vec::new(),
            checked_in: None,
            rules: Vec::new(),
            clang_args: Vec::new(),
        }
    }

    /// Adds another header.
    pub fn header(&mut self, header: impl AsRef<Path>) -> &mut Self {
        self.headers.push(header.as_ref().into());
        self
    }

    /// Binds the items whose whole name matches this regular expression, and the types that they use.
    ///
    /// Without it, all is bound that is declared in the headers' directories and in the include directories.
    pub fn allowlist(&mut self, regex: impl AsRef<str>) -> &mut Self {
        self.allowed.push(regex.as_ref().into());
        self
    }

    /// Uses this file under `DOCS_RS` and where libclang is missing. `KERNELSMITH_PREBUILT=update` writes it.
    pub fn checked_in(&mut self, file: impl AsRef<Path>) -> &mut Self {
        self.checked_in = Some(file.as_ref().into());
        self
    }

    /// Leaves out the items whose whole name matches. Where others use such a type, the crate must define it.
    pub fn blocklist(&mut self, regex: impl AsRef<str>) -> &mut Self {
        self.add_rule(Rule::Block, regex.as_ref())
    }

    /// Binds the types whose whole name matches as bytes of the right size and alignment.
    pub fn opaque(&mut self, regex: impl AsRef<str>) -> &mut Self {
        self.add_rule(Rule::Opaque, regex.as_ref())
    }

    /// Binds the matching enums as Rust enums, for which a value that is not listed is undefined behaviour.
    pub fn rust_enum(&mut self, regex: impl AsRef<str>) -> &mut Self {
        self.add_rule(Rule::RustEnum, regex.as_ref())
    }

    /// Binds each matching enum as a struct around an integer, with a constant for each value.
    pub fn newtype_enum(&mut self, regex: impl AsRef<str>) -> &mut Self {
        self.add_rule(Rule::NewtypeEnum, regex.as_ref())
    }

    /// As [`newtype_enum`](Self::newtype_enum), with the operators `|` and `&`.
    pub fn flags_enum(&mut self, regex: impl AsRef<str>) -> &mut Self {
        self.add_rule(Rule::FlagsEnum, regex.as_ref())
    }

    /// Derives `PartialEq`, `Eq`, `PartialOrd`, `Ord` or `Hash`, and what that needs, for each type that can have it.
    ///
    /// `Clone`, `Copy`, `Debug` and `Default` are always derived where they can be.
    pub fn derive(&mut self, name: impl AsRef<str>) -> &mut Self {
        self.add_rule(Rule::Derive, name.as_ref())
    }

    /// Passes one more argument to libclang, such as `-xc++`. The compilers of the builder do not get it.
    pub fn clang_arg(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.clang_args.push(text.as_ref().into());
        self
    }

    fn add_rule(&mut self, rule: Rule, text: &str) -> &mut Self {
        self.rules.push((rule, text.into()));
        self
    }

    /// Whether libclang reads the headers as C++, unless it is told otherwise.
    #[cfg(feature = "cmake")]
    pub(crate) fn is_cxx(&self) -> bool {
        const EXTENSIONS: [&str; 5] = ["hpp", "hh", "hxx", "h++", "H"];
        for header in &self.headers {
            let extension = header.extension().unwrap_or_default();
            if EXTENSIONS.iter().any(|cxx| extension == *cxx) {
                return true;
            }
        }
        // Joined, so that `-x c++` in two arguments counts too.
        self.clang_args.concat().contains("-xc++")
    }

    pub(super) fn find_headers(
        &self,
        env: &BuildEnv,
        includes: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        let mut dirs = vec![env.root().to_owned()];
        dirs.extend_from_slice(includes);
        self.headers
            .iter()
            .map(|header| find_header(header, &dirs))
            .collect()
    }
}

fn find_header(header: &Path, dirs: &[PathBuf]) -> Result<PathBuf> {
    let mut looked_in = String::from("looked in:");
    for dir in dirs {
        let file = fs::tidy(&dir.join(header));
        if file.is_file() {
            return Ok(file);
        }
        looked_in += &format!("\n  {}", dir.display());
    }
    let headline = format!("could not find the header {}", header.display());
    Err(Error::input(headline)
        .detail(looked_in)
        .help("give its path from one of these directories"))
}

impl<P: AsRef<Path>> From<P> for Bindings {
    fn from(header: P) -> Self {
        Self::new(header)
    }
}

impl From<&Bindings> for Bindings {
    fn from(bindings: &Bindings) -> Self {
        bindings.clone()
    }
}

impl From<&mut Bindings> for Bindings {
    fn from(bindings: &mut Bindings) -> Self {
        bindings.clone()
    }
}
