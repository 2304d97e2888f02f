//! Running a project's custom commands, and nothing else of its build.
//!
//! Nothing tells what such a command reads, so the cache never stands in for one.

use super::run;
use crate::Result;
use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, is_object, items};
use crate::util::fs;
use crate::util::os::find_bytes;

/// In the build directory. Ninja's logs for it go here too, apart from those of real builds.
const DIR: &str = "CMakeFiles/kernelsmith-commands";

/// Whether building these targets runs a custom command.
pub(in crate::cmake) fn any_in(model: &Model, targets: &[String]) -> Result<bool> {
    for target in model.closure(targets)? {
        for source in items(&target["sources"]) {
            let path = source["path"].as_str().unwrap_or_default();
            // CMake lists a custom command as a source that ends in `.rule`.
            if path.ends_with(".rule") {
                return Ok(true);
            }
            // One with a `MAIN_DEPENDENCY` has none, and shows only by its output. If we overlook one,
            // what it makes is missing after a restore, which is then a miss.
            if source["isGenerated"] == true && !is_object(path) && can_run_alone(model) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Only the generator with a single Ninja file is plain enough to take the commands out of.
pub(in crate::cmake) fn can_run_alone(model: &Model) -> bool {
    model.generator == "Ninja"
}

/// Whether a custom command is given an object, as through `$<TARGET_OBJECTS>` or a wildcard.
pub(in crate::cmake) fn any_reads_objects(model: &Model) -> bool {
    let manifest = fs::read(&model.build_dir.join("build.ninja")).unwrap_or_default();
    for line in String::from_utf8_lossy(&manifest).lines() {
        let Some(command) = line.strip_prefix("  COMMAND = ") else {
            continue;
        };
        for word in command.split([' ', '"', '\'', ';']) {
            // A target's objects lie in `NAME.dir`.
            if is_object(word) && (word.contains(".dir") || word.contains('*')) {
                return true;
            }
        }
    }
    false
}

/// The libraries and programs of the build must be in place, since a command may use any.
pub(in crate::cmake) fn run_alone(
    tree: &Tree<'_>,
    model: &Model,
    targets: &[String],
) -> Result<()> {
    let whole = fs::read(&model.build_dir.join("build.ninja"))?;
    let mut manifest = with_only_custom_commands(&whole);
    manifest.extend_from_slice(format!("\nbuilddir = {DIR}\n").as_bytes());
    let file = format!("{DIR}/build.ninja");
    fs::write(&model.build_dir.join(&file), manifest)?;
    let result = run::build(tree, model, targets, &["-f", &file]);
    let _ = std::fs::remove_dir_all(model.build_dir.join(DIR));
    result
}

/// Gives every other statement the rule `phony`, which runs nothing and keeps the order.
fn with_only_custom_commands(mut rest: &[u8]) -> Vec<u8> {
    let mut manifest = Vec::new();
    while let Some(statement) = find_bytes(rest, b"\nbuild ") {
        // In a path, a space has a `$` before it. So the first `: ` ends the outputs.
        let Some(colon) = find_bytes(&rest[statement..], b": ") else {
            break;
        };
        let (before, after) = rest.split_at(statement + colon + 2);
        let length = after
            .iter()
            .take_while(|byte| !byte.is_ascii_whitespace())
            .count();
        let rule = &after[..length];
        manifest.extend_from_slice(before);
        manifest.extend_from_slice(if rule == b"CUSTOM_COMMAND" {
            rule
        } else {
            b"phony"
        });
        rest = &after[length..];
    }
    manifest.extend_from_slice(rest);
    manifest
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_custom_commands_keep_their_rule() {
        let whole =
            "#\nbuild C$:$ a.o: C_COMPILER__a a.c\n  FLAGS = a: b\nbuild b.h: CUSTOM_COMMAND\n";
        assert_eq!(
            super::with_only_custom_commands(whole.as_bytes()),
            whole.replace("C_COMPILER__a", "phony").as_bytes()
        );
    }
}
