//! The environment variables that prebuilt objects were compiled under.
//!
//! There is no list of them here. An update notes those that its steps were keyed on, set or not, so that a later
//! build can compare them with no toolchain.

use std::collections::BTreeMap;
use std::path::Path;

use super::settings::with_named_dirs;
use crate::env::cc_variables::ToolWords;
use crate::env::{BuildEnv, Variables};
use crate::util::digest;

const DIGITS: usize = 16;

/// Each variable's name, and the hash of its value unless it is unset. A value may hold a path or a secret.
pub(crate) type Hashes = BTreeMap<String, Option<String>>;

/// The hashes of these variables, and of those that every build compares.
///
/// `in_arguments` are those of `Backend::variables_in_arguments`. Their values replace the environment's.
pub(crate) fn current<'a>(
    env: &BuildEnv,
    names: impl IntoIterator<Item = &'a String>,
    in_arguments: &Variables,
) -> Hashes {
    let mut values = Variables::new();
    for name in names {
        values.insert(name.clone(), env.var(name).unwrap_or_default());
    }
    // Some reach every program, such as MSVC's `CL`.
    for (name, value) in env.variables_for(Path::new("")) {
        if !locates_toolchain(&value) {
            values.insert(name, value);
        }
    }
    values.extend(in_arguments.clone());

    let mut hashes = Hashes::new();
    for (name, value) in values {
        if value.is_empty() {
            hashes.insert(name, None);
        } else {
            let hash = digest(with_named_dirs(env, value).as_bytes());
            hashes.insert(name, Some(hash[..DIGITS].to_owned()));
        }
    }
    hashes
}

/// Whether a variable that a wrapper or the platform reads only says where the tools are, which is not compared.
pub(crate) fn locates_toolchain(value: &str) -> bool {
    Path::new(value).is_absolute()
}

/// What the `cc` crate's variables add to a command, beyond choosing its program.
///
/// `spellings` gives the names that a variable goes by, of which the first that is set counts.
pub(crate) fn of_host_tools(
    env: &BuildEnv,
    is_library: bool,
    spellings: impl Fn(&str) -> [String; 4],
) -> Variables {
    let first_set = |name: &str| {
        spellings(name)
            .into_iter()
            .find(|spelling| env.var(spelling).is_some())
    };
    let mut values = Variables::new();
    for name in ["CC", "CXX"] {
        // A value that cannot be split fails a compile, but must not fail a build that needs none.
        let words = first_set(name).and_then(|spelling| ToolWords::read(env, &spelling).ok()?);
        let flags = words.map(|words| words.args().join(" "));
        values.insert(name.into(), flags.unwrap_or_default());
    }
    if is_library {
        let runtime = first_set("CXXSTDLIB").and_then(|spelling| env.var(&spelling));
        values.insert("CXXSTDLIB".into(), runtime.unwrap_or_default());
    }
    values
}

/// The first difference. `now` must have every name of `then`.
pub(crate) fn describe_change(then: &Hashes, now: &Hashes) -> Option<String> {
    for (name, hash) in now {
        let recorded = then.get(name).and_then(Option::as_ref);
        match (recorded, hash) {
            (None, Some(_)) => {
                return Some(format!("it was compiled without {name}, which is set now"));
            }
            (Some(_), None) => {
                return Some(format!("it was compiled with {name}, which is not set now"));
            }
            (Some(old), Some(new)) if old != new => {
                return Some(format!("it was compiled with another value of {name}"));
            }
            _ => {}
        }
    }
    None
}
