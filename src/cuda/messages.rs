//! nvcc's messages, made fit for terminals and editors.

/// Writes `a.cu(2): error` as `a.cu:2: error`, and leaves out the commands that `--verbose` echoes.
pub(super) fn tidy(output: &str) -> String {
    let mut tidied = String::new();
    for line in output.lines() {
        if line.starts_with("#$ ") || is_file_name_from_cl(line) {
            continue;
        }
        match split_location(line) {
            Some((file, number, rest)) => tidied += &format!("{file}:{number}: {rest}\n"),
            None => tidied += &format!("{line}\n"),
        }
    }
    tidied
}

/// Microsoft's compiler prints the name of each file that it is given.
fn is_file_name_from_cl(line: &str) -> bool {
    if !cfg!(windows) || line.starts_with(' ') || line.contains([':', '\\', '/']) {
        return false;
    }
    [".cu", ".c", ".cc", ".cpp", ".cxx", ".ii"]
        .iter()
        .any(|end| line.ends_with(end))
}

/// The file, the line number and the rest of `a.cu(2): error`.
fn split_location(line: &str) -> Option<(&str, u32, &str)> {
    // An indented line quotes the source.
    if line.starts_with(' ') {
        return None;
    }
    let (location, rest) = line.split_once("): ")?;
    let (file, number) = location.rsplit_once('(')?;
    Some((file, number.parse().ok()?, rest))
}
