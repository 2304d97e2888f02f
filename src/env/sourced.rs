//! The files that a shell script reads with `.` or `source`.

use std::path::{Path, PathBuf};

use super::build_env::BuildEnv;
use super::script::Script;
use crate::util::{process, text};

const SHELLS: [&str; 6] = ["sh", "bash", "dash", "ash", "ksh", "zsh"];
/// A command can follow these.
const KEYWORDS: [&str; 6] = ["if", "then", "elif", "else", "do", "{"];

impl BuildEnv {
    /// The files that the script at `path` sources, at any depth. `None` if one cannot be found.
    pub fn sourced_by(&self, path: &Path, script: &Script) -> Option<Vec<PathBuf>> {
        let Some(shell) = shell_of(script) else {
            return Some(Vec::new());
        };
        let operands = source_operands(&script.text);
        if operands.is_empty() {
            return Some(Vec::new());
        }
        let mut files = self.trace_sourced(&shell, path)?;
        let traced = files.len();

        // That run may have passed over a line that a compile reaches. We can read a plain name
        // ourselves, but each name that the shell computes must have shown in the trace.
        let mut computed = 0;
        for operand in operands {
            if operand.contains(['$', '`', '~', '*']) {
                computed += 1;
            } else {
                files.push(self.absolute(shlex::split(operand)?.first()?));
            }
        }
        if computed > traced {
            return None;
        }
        Some(text::unique(files))
    }

    /// The files that a script sources when it is asked for its version.
    ///
    /// Only the shell knows what `$(dirname "$0")/env.sh` is, so it is asked to trace that run.
    fn trace_sourced(&self, shell: &[&str], script: &Path) -> Option<Vec<PathBuf>> {
        let mut command = self.command(shell[0]);
        command.args(&shell[1..]).arg("-x");
        command.arg(script).arg("--version");
        // `PS4` starts each line of the trace.
        let trace = process::run(command.env("PS4", "+ ")).ok()?.output;
        let mut files = Vec::new();
        for line in trace.lines().filter(|line| line.starts_with('+')) {
            let line = line.trim_start_matches(['+', ' ']);
            if let Some(operand) = line.strip_prefix(". ").or(line.strip_prefix("source ")) {
                files.push(self.find_sourced(operand)?);
            }
        }
        Some(files)
    }

    /// In a trace, some shells quote a name with blanks and some do not.
    fn find_sourced(&self, operand: &str) -> Option<PathBuf> {
        let first_word = shlex::split(operand).and_then(|words| words.into_iter().next());
        let mut candidates = vec![self.absolute(operand)];
        if let Some(name) = first_word {
            // A name with no slash is looked for on PATH first.
            if !name.contains('/') {
                candidates.extend(self.path_dirs().iter().map(|dir| dir.join(&name)));
            }
            candidates.push(self.absolute(name));
        }
        candidates.into_iter().find(|file| file.is_file())
    }
}

/// The words after `#!`, if they start a shell.
fn shell_of(script: &Script) -> Option<Vec<&str>> {
    let line = script.text.lines().next()?.strip_prefix("#!")?;
    let words: Vec<_> = line.split_whitespace().collect();
    let is_shell = |word: &&str| SHELLS.contains(&word.rsplit('/').next().unwrap_or(word));
    // Any word may be the shell, as in `#!/usr/bin/env bash`.
    if words.iter().any(is_shell) {
        Some(words)
    } else {
        None
    }
}

/// What follows each `.` or `source` that starts a command.
fn source_operands(text: &str) -> Vec<&str> {
    let mut operands = Vec::new();
    for line in text.lines() {
        if line.trim_start().starts_with('#') {
            continue;
        }
        for command in line.split([';', '&', '|']) {
            let mut rest = command.trim_start();
            // A word that ends with `)` is a pattern of `case`.
            while let Some((word, after)) = rest.split_once([' ', '\t']) {
                rest = after.trim_start();
                if word == "." || word == "source" {
                    operands.push(rest.trim_end());
                }
                if !KEYWORDS.contains(&word) && !word.ends_with(')') {
                    break;
                }
            }
        }
    }
    operands
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_command_sources_a_file() {
        let text = "# . no\n. /a\n[ -f b ] && source \"$D/b\"; cp x . y\nif true; then . c; fi\necho source d\n";
        assert_eq!(super::source_operands(text), ["/a", "\"$D/b\"", "c"]);
    }
}
