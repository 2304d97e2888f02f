//! Keeping text whole on its way through nvcc, which splits values at commas and runs its stages in a shell.

use std::path::Path;

use crate::engine::Arg;
use crate::inputs::PathRoots;
use crate::util::text;
use crate::{Error, Result};

/// What a POSIX shell acts on between double quotes, which is how nvcc passes values on.
const SHELL_ACTS_ON: &[char] = if cfg!(windows) {
    &[]
} else {
    &['\\', '$', '`']
};

/// Puts a backslash before each special character.
fn escaped(text: &str, special: &[char]) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if special.contains(&character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// One item of an option that takes a list.
fn list_item(text: &str) -> String {
    escaped(text, &['\\', ',', '"'])
}

/// `-D` for `NAME` or `NAME=VALUE`.
pub(super) fn define(definition: &str) -> Result<String> {
    if definition.contains(['\n', '\r', '\0']) {
        return Err(
            Error::input(format!("define(): {definition:?} is not one line of text"))
                .help("put it in a header"),
        );
    }
    // nvcc takes one level of escapes away, and its shell the other.
    let for_shell = escaped(definition, SHELL_ACTS_ON);
    Ok(format!("-D{}", list_item(&for_shell)))
}

/// One argument for the host compiler. nvcc puts these in its shell command without quotes.
pub(super) fn host_flag(flag: &str) -> String {
    let word = if cfg!(windows) {
        flag.to_owned()
    } else {
        text::quote(flag)
    };
    format!("--compiler-options={}", list_item(&word))
}

/// A flag goes to nvcc as it is, so it may hold nothing that the shell would expand.
pub(super) fn check_flag(flag: &str) -> Result<()> {
    for character in flag.chars() {
        // A backslash is the user's own escape for nvcc.
        let is_expanded = SHELL_ACTS_ON.contains(&character) && character != '\\';
        if is_expanded || character == '\n' {
            let headline =
                format!("the flag {flag:?} holds {character:?}, which nvcc would hand to a shell");
            return Err(Error::input(headline).help(
                "give a macro to `define`, which keeps it as text, and a linker's option to `link_flag`",
            ));
        }
    }
    Ok(())
}

/// nvcc has no way to escape these in the name of a file.
pub(super) fn check_path(path: &Path) -> Result<()> {
    let path = path.to_string_lossy();
    for character in path.chars() {
        if SHELL_ACTS_ON.contains(&character) || character == '"' || character.is_control() {
            return Err(unusable_path(&path, character));
        }
    }
    Ok(())
}

fn unusable_path(path: &str, character: char) -> Error {
    let headline = format!("nvcc cannot take the path {path:?}, because of its {character:?}");
    Error::input(headline).help("rename the file or directory")
}

/// The value of `-I`, `-isystem` or `-include`.
pub(super) fn include_path(roots: &PathRoots, path: &Path) -> Result<Arg> {
    check_path(path)?;
    // nvcc puts a backslash before an apostrophe, which then stays in the name.
    let as_passed = roots.for_tool(path);
    if !cfg!(windows) && as_passed.contains('\'') {
        return Err(unusable_path(&as_passed, '\''));
    }
    Ok(path_in_list(roots, path))
}

/// A path in an option that takes a list. Quotes keep a comma from ending it.
pub(super) fn path_in_list(roots: &PathRoots, path: &Path) -> Arg {
    if roots.for_tool(path).contains(',') {
        Arg::from("\"").then(Arg::path(path)).then("\"")
    } else {
        Arg::path(path)
    }
}
