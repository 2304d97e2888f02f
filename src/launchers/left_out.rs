//! The warning about kernels that have no launcher, and host functions that have no declaration.

use super::signatures::Signatures;

const MAX_LINES: usize = 5;
const MAX_NAME_LENGTH: usize = 60;

/// A line for each of the first few. It is empty if there are none.
pub(crate) fn left_out_warning(signatures: &Signatures) -> String {
    let mut lines = Vec::new();
    for ((_, symbol), signature) in &signatures.kernels {
        if let Err(reason) = &signature.params {
            let name = signature.names.last().unwrap_or(symbol);
            let line = format!("`{name}` has no launcher, since {reason}");
            lines.push(with_short_names(&line));
        }
    }
    for (name, function) in &signatures.functions {
        if let Err(reason) = function {
            let line = format!("`{name}` has no declaration, since {reason}");
            lines.push(with_short_names(&line));
        }
    }
    if lines.len() > MAX_LINES {
        let more = lines.split_off(MAX_LINES).len();
        lines.push(format!(
            "{more} more have none. The docs of the generated code say why"
        ));
    }
    lines.join("\n")
}

/// Cuts what stands in backticks. A template's name can take a thousand characters.
fn with_short_names(text: &str) -> String {
    let mut pieces = Vec::new();
    for (index, piece) in text.split('`').enumerate() {
        let is_name = index % 2 == 1;
        match piece.char_indices().nth(MAX_NAME_LENGTH) {
            Some((end, _)) if is_name => pieces.push(format!("{}…", &piece[..end])),
            _ => pieces.push(piece.to_owned()),
        }
    }
    pieces.join("`")
}
