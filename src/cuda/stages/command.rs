//! One command of nvcc's dry run, which is written for a shell.

use super::dry_run::variable;
use crate::engine::stage::Stage;
use crate::toolchain::flags;
use crate::util::fs;

/// One line for a shell, if it is nothing but a program and its arguments.
pub(super) fn parse(line: &str, env: &[(String, String)]) -> Option<Stage> {
    // The one variable that we expand is the program's directory, as in `"$CICC_PATH/cicc"`.
    let mut program_dir = String::new();
    let mut line = line.to_owned();
    if let Some(after_dollar) = line.strip_prefix("\"$")
        && let Some((name, rest)) = after_dollar.split_once('/')
    {
        program_dir = format!("{}/", variable(env, name)?);
        line = format!("\"{rest}");
    }
    if needs_shell(&line) {
        return None;
    }
    let mut args = shlex::split(&line)?;
    if args.is_empty() {
        return None;
    }
    let program = program_dir + &args.remove(0);
    let program = which::which_in(program, variable(env, "PATH"), "/").ok()?;
    let mut name = fs::file_name(&program);
    if let Some(arch) = flags::last_value(&args, "-arch") {
        name += &format!(" for {arch}");
    }
    Some(Stage {
        name,
        program,
        args,
        ..Stage::default()
    })
}

/// Whether a shell would do more with a line than take away its quotes.
fn needs_shell(line: &str) -> bool {
    let mut quote = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            // Nothing is special between single quotes.
            (Some('\''), _) => {}
            (_, '\\') => {
                characters.next();
            }
            // These are expanded between double quotes too.
            (_, '$' | '`') => return true,
            (None, '"' | '\'') => quote = Some(character),
            (None, _) if ";&|<>()*?[~#".contains(character) => return true,
            _ => {}
        }
    }
    false
}

/// The word after the last use of an option.
pub(super) fn value_of<'a>(stage: &'a Stage, option: &str) -> Option<&'a str> {
    let option = stage.args.iter().rposition(|arg| arg == option)?;
    stage.args.get(option + 1).map(String::as_str)
}
