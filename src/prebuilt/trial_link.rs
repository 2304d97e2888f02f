//! Whether this system can link and load a stored library.
//!
//! A library that was compiled against a newer glibc or libstdc++ calls functions that an older one lacks, and an old
//! linker does not know new kinds of relocation. No version number tells that, so rustc links a small program with the
//! whole library, as Cargo is about to, and the loader is asked about shared libraries.
//!
//! A library may also use symbols that the crate supplies. An update finds those, and the program defines them.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::env::BuildEnv;
use crate::util::{fs, text};

/// What a program must link for a builder.
#[derive(Default)]
pub(crate) struct Libraries {
    pub archives: Vec<PathBuf>,
    pub shared: Vec<PathBuf>,
    /// Values of `rustc-link-lib`, for what the linker must find.
    pub named: Vec<String>,
    /// Values of `rustc-link-search`.
    pub search: Vec<String>,
}

/// Why a link failed, in words that follow "does not match:".
pub(crate) enum Failure {
    /// The linker does not find one of [`Libraries::named`].
    Missing(String),
    /// The stored code does not fit this system.
    Unfit(String),
}

impl Libraries {
    /// Links the program in `dir`. It defines the `supplied` symbols. Where no program links, nothing is known.
    pub fn try_link(
        &self,
        env: &BuildEnv,
        dir: &Path,
        supplied: &[String],
    ) -> Result<Option<Failure>> {
        let Some(output) = self.link(env, dir, supplied)? else {
            return Ok(None);
        };
        if Self::default().link(env, dir, supplied)?.is_some() {
            return Ok(None);
        }
        let only_named = Self {
            named: self.named.clone(),
            search: self.search.clone(),
            ..Self::default()
        };
        if let Some(output) = only_named.link(env, dir, supplied)? {
            let change = format!("it needs a library that is not here ({})", cause(&output));
            return Ok(Some(Failure::Missing(change)));
        }
        let change = match undefined_symbols(&output).first() {
            Some(symbol) => format!(
                "it needs `{symbol}`, which this system's libraries lack, as older ones than its author's may"
            ),
            None => format!("this system cannot link it ({})", cause(&output)),
        };
        Ok(Some(Failure::Unfit(change)))
    }

    /// The symbols that the program must define for its link to pass. `None` if it passes with no such list.
    #[cfg(feature = "_build")]
    pub fn supplied_symbols(&self, env: &BuildEnv, dir: &Path) -> Result<Option<Vec<String>>> {
        let mut supplied = Vec::new();
        // lld stops after 20 errors.
        while let Some(output) = self.link(env, dir, &supplied)? {
            let mut new = undefined_symbols(&output);
            new.retain(|symbol| !supplied.contains(symbol));
            if new.is_empty() {
                if env.cargo_var("RUSTC").is_some() {
                    env.warn(format!(
                        "the prebuilt library cannot be linked on trial here, so a user whose system is too old for it will get a linker's error: {}",
                        cause(&output)
                    ));
                }
                return Ok(None);
            }
            supplied.extend(new);
        }
        supplied.sort();
        Ok(Some(supplied))
    }

    /// Returns what rustc printed, if the link fails.
    fn link(&self, env: &BuildEnv, dir: &Path, supplied: &[String]) -> Result<Option<String>> {
        let mut source = String::from("fn main() {}\n");
        for (index, symbol) in supplied.iter().enumerate() {
            source += &format!("#[export_name = {symbol:?}] pub static mut S{index}: u128 = 0;\n");
        }
        fs::write(&dir.join("trial.rs"), source)?;

        let mut rustc = rustc(env, dir);
        for (index, archive) in self.archives.iter().enumerate() {
            // Two archives may have one name.
            let name = format!("trial-{index}.a");
            fs::link(archive, &dir.join(&name))?;
            rustc.arg(format!("-lstatic:+whole-archive,+verbatim={name}"));
        }
        for search in &self.search {
            rustc.arg("-L").arg(search);
        }
        for library in &self.named {
            rustc.arg("-l").arg(library);
        }
        if is_linux(env) {
            // Whole archives may clash where the members that a program uses do not.
            rustc.arg("-Clink-arg=-Wl,--allow-multiple-definition,--no-demangle,--no-as-needed");
        }
        for library in &self.shared {
            rustc.arg(format!("-Clink-arg={}", library.display()));
        }

        let result = rustc.output();
        // The program is as large as the library.
        let _ = std::fs::remove_dir_all(dir);
        Ok(match result {
            Ok(output) if output.status.success() => None,
            Ok(output) => Some(text::decode(&output.stderr)),
            Err(error) => Some(format!("error: could not start rustc: {error}")),
        })
    }
}

/// The command that links `dir/trial.rs` with Cargo's target, linker and flags.
fn rustc(env: &BuildEnv, dir: &Path) -> Command {
    let mut rustc = env.command(env.cargo_var("RUSTC").unwrap_or("rustc"));
    rustc.arg(dir.join("trial.rs")).arg("--out-dir").arg(dir);
    rustc.arg(format!("-Lnative={}", dir.display()));
    // Otherwise the linker drops the code that nothing calls, and its needs with it.
    rustc.arg("-Clink-dead-code");
    if let Some(target) = env.cargo_var("TARGET") {
        rustc.args(["--target", target]);
    }
    if let Some(linker) = env.cargo_var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    if let Some(flags) = env.cargo_var("CARGO_ENCODED_RUSTFLAGS") {
        rustc.args(flags.split('\x1f'));
    }
    rustc.arg("-Awarnings");
    rustc
}

fn is_linux(env: &BuildEnv) -> bool {
    match env.cargo_var("TARGET") {
        Some(target) => target.contains("-linux"),
        None => cfg!(target_os = "linux"),
    }
}

/// The symbols that GNU ld, gold, lld or mold says it lacks.
fn undefined_symbols(output: &str) -> Vec<String> {
    let mut symbols = Vec::new();
    for line in output.lines() {
        let Some((_, rest)) = line.split_once(": undefined ") else {
            continue;
        };
        // As in "reference to `NAME'" and "hidden symbol: NAME".
        let last = rest.rsplit(' ').next().unwrap_or(rest);
        symbols.push(last.trim_matches(['`', '\'']).to_owned());
    }
    text::unique(symbols)
}

/// The linker's first complaint. rustc puts the command and then the linker's output in notes.
fn cause(output: &str) -> String {
    let mut notes = output
        .lines()
        .filter_map(|line| line.split_once("= note: "));
    let complaint = notes.find(|(_, note)| note.contains(": ") && !note.contains("\" \""));
    match complaint {
        Some((_, note)) => note.trim().to_owned(),
        None => output.lines().next().unwrap_or_default().to_owned(),
    }
}

/// The first version of a system library, such as `GLIBC_2.38`, that the loader lacks for one of these files.
///
/// A whole library that it lacks is no objection: the driver, for one, is often absent where programs are built.
pub(crate) fn describe_unloadable(env: &BuildEnv, libraries: &[PathBuf]) -> Option<String> {
    let is_native = env.cargo_var("TARGET") == env.cargo_var("HOST");
    if libraries.is_empty() || !is_native || !is_linux(env) {
        return None;
    }
    let mut ldd = env.command("/usr/bin/ldd");
    let output = ldd.args(libraries).env("LC_ALL", "C").output().ok()?;
    let report = text::decode(&[output.stdout, output.stderr].concat());
    for line in report.lines() {
        // "FILE: LIBRARY: version `NAME' not found (required by FILE)"
        if let Some((start, rest)) = line.split_once(": version `")
            && let Some((version, _)) = rest.split_once("' not found")
        {
            let library = start.rsplit(": ").next().unwrap_or(start);
            return Some(format!(
                "it needs {version}, and this system's {library} is too old for that"
            ));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_linkers_undefined_symbols_are_read() {
        let output = "\
  = note: /usr/bin/ld: k.o: in function `f':
          k.c:(.text+0x5): undefined reference to `gnu'
          k.c:(.text+0x9): more undefined references to `gnu' follow
          k.o:k.c:function f: error: undefined reference to 'gold'
          rust-lld: error: undefined symbol: _Z3lldv
          >>> referenced by k.c
          rust-lld: error: undefined hidden symbol: hidden
          mold: error: undefined symbol: mold";
        assert_eq!(
            undefined_symbols(output),
            ["gnu", "gold", "_Z3lldv", "hidden", "mold"]
        );
    }
}
