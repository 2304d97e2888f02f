//! The doc comment of a launcher.

use super::signatures::Signature;

/// The kernel's own comment, and then `summary` and the kernel's launch bounds, as attributes of a method.
pub(super) fn of_launcher(signatures: &[&Signature], summary: &str) -> String {
    let mut docs = String::new();
    let comment = signatures.first().map_or(&[][..], |own| &own.comment);
    if !comment.is_empty() {
        for line in without_rust_code(comment) {
            // As a string, since a comment could not hold every character.
            docs += &format!("    #[doc = {:?}]\n", format!(" {line}"));
        }
        docs += "    ///\n";
    }
    docs += &format!("    /// {summary}\n");
    let mut bounds: Vec<_> = signatures
        .iter()
        .filter_map(|own| own.max_threads)
        .collect();
    bounds.sort();
    bounds.dedup();
    match bounds[..] {
        [] => {}
        [only] => {
            docs += &format!(
                "    ///\n    /// Its launch bounds allow at most {only} threads in a block.\n"
            )
        }
        [least, .., most] => {
            docs += &format!(
                "    ///\n    /// Its launch bounds allow at most {least} to {most} threads in a block, by the instance.\n"
            )
        }
    }
    docs
}

/// rustdoc would compile a block of C++ as a test. So a fenced block becomes text, and no other line is indented.
fn without_rust_code(comment: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut is_in_block = false;
    for line in comment {
        let start = line.trim_start();
        if start.starts_with("```") || start.starts_with("~~~") {
            lines.push(if is_in_block { "```" } else { "```text" }.to_owned());
            is_in_block = !is_in_block;
        } else if is_in_block {
            lines.push(line.clone());
        } else {
            let words: Vec<_> = line.split_whitespace().collect();
            lines.push(words.join(" ").replace("```", "`").replace("~~~", "~"));
        }
    }
    if is_in_block {
        lines.push("```".into());
    }
    lines
}
