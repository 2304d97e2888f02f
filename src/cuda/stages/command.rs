//! One command of nvcc's dry run, which is written for a shell.

use crate::engine::Stage;
use crate::toolchain::flags;
use crate::util::fs;

/// One line for a shell, if it is nothing but a program and its arguments.
pub(super) fn parse(line: &str, env: &[(String, String)]) -> Option<Stage> {
    let value = |name: &str| {
        env.iter()
            .rfind(|(known, _)| known == name)
            .map(|(_, value)| value)
    };
    // As in `"$CICC_PATH/cicc"`.
    let (dir, line) = match line
        .strip_prefix("\"$")
        .and_then(|rest| rest.split_once('/'))
    {
        Some((variable, rest)) => (format!("{}/", value(variable)?), format!("\"{rest}")),
        None => (String::new(), line.to_owned()),
    };
    if needs_shell(&line) {
        return None;
    }
    let mut args = shlex::split(&line).filter(|words| !words.is_empty())?;
    let program = which::which_in(dir + &args.remove(0), value("PATH"), "/").ok()?;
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
            (Some('\''), _) => {}
            (_, '\\') => drop(characters.next()),
            (_, '$' | '`') => return true,
            (None, '"' | '\'') => quote = Some(character),
            (None, _) if ";&|<>()*?[~#".contains(character) => return true,
            _ => {}
        }
    }
    false
}

pub(super) fn value_of<'a>(stage: &'a Stage, option: &str) -> Option<&'a str> {
    let option = stage.args.iter().rposition(|arg| arg == option)?;
    stage.args.get(option + 1).map(String::as_str)
}

pub(super) fn is_for_lto(arg: &str) -> bool {
    arg == "-olto" || arg.starts_with("-flto")
}
