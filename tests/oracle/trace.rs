//! Reads from `strace`'s logs which paths the tools of a build asked for.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::inputs::file_name;

/// One log for each thread, so that no line is split. Strings are in hexadecimal, so that none
/// needs quoting, and a descriptor is followed by its path.
pub const STRACE: &str =
    "strace -ff --seccomp-bpf -qq -xx -y -e trace=%file,%process,fchdir,set_tid_address -o";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    Run,
    Open,
    /// Anything that the dynamic loader does before a program starts.
    Load,
    /// `stat`, `access` and the like, which may be meant for a file or for a directory.
    Ask,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    /// Absolute, and otherwise as the tool spelled it.
    pub path: PathBuf,
    pub call: Call,
    pub found: bool,
    /// The file name of the program that asked.
    pub tool: String,
}

#[derive(Clone)]
struct Thread {
    directory: PathBuf,
    /// `None` until it runs a program: the build script itself is no tool.
    tool: Option<String>,
    is_loading: bool,
}

/// The accesses of all that the process `id` started. It began in `directory`.
pub fn read(log: &Path, id: &str, directory: &Path) -> BTreeSet<Access> {
    let script = Thread {
        directory: directory.to_owned(),
        tool: None,
        is_loading: false,
    };
    let mut accesses = BTreeSet::new();
    follow(log, id, script, &mut accesses);
    accesses
}

fn follow(log: &Path, id: &str, mut thread: Thread, accesses: &mut BTreeSet<Access>) {
    let script = std::env::current_exe().unwrap();
    let text = fs::read_to_string(log.with_extension(id)).unwrap();
    for line in text.lines() {
        // A line is `name(arguments) = result`. Those for signals have no such shape.
        let Some((name, rest)) = line.split_once('(') else {
            continue;
        };
        let Some((arguments, result)) = rest.rsplit_once(" = ") else {
            continue;
        };
        let found = !result.starts_with(['-', '?']);
        let call = match name {
            "clone" | "clone3" | "fork" | "vfork" if found => {
                follow(log, result, thread.clone(), accesses);
                continue;
            }
            // The loader makes this call once it has mapped every library.
            "set_tid_address" => {
                thread.is_loading = false;
                continue;
            }
            "chdir" | "fchdir" if found => {
                let path = path_in(arguments, &thread.directory);
                thread.directory = path.or(between(arguments, '<', '>')).unwrap();
                continue;
            }
            "execve" => Call::Run,
            _ if thread.is_loading => Call::Load,
            "open" | "openat" | "openat2" if !arguments.contains("O_DIRECTORY") => Call::Open,
            "getcwd" => continue,
            _ => Call::Ask,
        };
        let Some(path) = path_in(arguments, &thread.directory) else {
            continue;
        };
        if path == script {
            continue;
        }
        let mut tool = thread.tool.clone();
        if call == Call::Run {
            // `cc` and `gcc` are one tool.
            tool = Some(file_name(&path.canonicalize().unwrap_or(path.clone())));
            if found {
                thread.tool = tool.clone();
                thread.is_loading = true;
            }
        }
        if let Some(tool) = tool
            && (found || result.contains("ENOENT"))
        {
            accesses.insert(Access {
                path,
                call,
                found,
                tool,
            });
        }
    }
}

/// The first path among a call's arguments.
fn path_in(arguments: &str, working_directory: &Path) -> Option<PathBuf> {
    let path = between(arguments, '"', '"')?;
    // `fstat` is `fstatat` with an empty path.
    if path.as_os_str().is_empty() {
        return None;
    }
    let (before, _) = arguments.split_once('"')?;
    match between(before, '<', '>') {
        Some(directory) => Some(directory.join(path)),
        None => Some(working_directory.join(path)),
    }
}

/// Decodes the first `\x2f\x75…` that stands between two marks.
fn between(text: &str, open: char, close: char) -> Option<PathBuf> {
    let (_, rest) = text.split_once(open)?;
    let (digits, _) = rest.split_once(close)?;
    let mut bytes = Vec::new();
    for pair in digits.split("\\x").skip(1) {
        bytes.push(u8::from_str_radix(pair, 16).unwrap());
    }
    Some(OsString::from_vec(bytes).into())
}
