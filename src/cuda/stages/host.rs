//! Compiling the host code while `ptxas` still runs.
//!
//! nvcc has `fatbinary` write the device code into a C file, as a block of assembly, and the host
//! code includes that file. So the host compiler would start last, and run alone. Here `fatbinary`
//! first writes the file with no code in it, and the block gets an `.incbin` of the fatbin. Only the
//! assembler then waits for the device code. The object is the same, byte for byte.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::engine::Hook;
use crate::engine::stage::{Stage, Stages};
use crate::env::is_wrapper;
use crate::toolchain::harmless::seen_by_c_compiler;
use crate::util::fs::{self, RealPath};

const FATBIN_OPTION: &str = "--create=";
const C_FILE_OPTION: &str = "--embedded-fatbin=";

/// Debug info would name the directory of the generated code, which differs in each run.
pub(super) fn hide_scratch_dir(stages: &mut Stages, scratch: &Path) {
    let host_compiler = stages.preprocess.first().map(|stage| &stage.program);
    if let Some(last) = stages.compile.last_mut()
        && host_compiler == Some(&last.program)
        && seen_by_c_compiler(&last.args).includes_paths()
    {
        let option = format!("-fdebug-prefix-map={}=.", scratch.display());
        last.args.insert(0, option);
    }
}

/// Leaves the stages as they are, unless they end with `fatbinary` and a plain run of gcc.
pub(super) fn compile_early(stages: &mut Stages) {
    let [earlier @ .., fatbinary, host] = &stages.compile[..] else {
        return;
    };
    let Some(fatbin) = joined_value(fatbinary, FATBIN_OPTION) else {
        return;
    };
    let Some(c_file) = joined_value(fatbinary, C_FILE_OPTION) else {
        return;
    };
    // The path goes into a string of assembly, inside a string of C.
    let needs_escapes = fatbin.contains(['"', '\\', '?']);
    if needs_escapes || !is_plain_gcc(host) {
        return;
    }
    let Some((mut compile, mut assemble)) = split_at_assembly(host) else {
        return;
    };
    // The host's source includes what the front ends wrote, but nothing from `ptxas`.
    for (index, stage) in earlier.iter().enumerate() {
        if fs::file_name(&stage.program) != "ptxas" {
            compile.needs.push(index);
        }
    }
    let fatbinary_index = earlier.len();
    let compile_index = fatbinary_index + 1;
    assemble.needs = vec![fatbinary_index, compile_index];

    // With no images it needs no other stage, so it runs beside the preprocessor.
    let mut write_c_file = fatbinary.clone();
    write_c_file.needs.clear();
    write_c_file
        .args
        .retain(|arg| !arg.starts_with("--image") && !arg.starts_with(FATBIN_OPTION));
    stages.preprocess.push(write_c_file);
    let include = include_fatbin(c_file.into(), fatbin.into());
    stages.after_preprocess.push(include);

    let mut write_fatbin = fatbinary.clone();
    write_fatbin
        .args
        .retain(|arg| !arg.starts_with(C_FILE_OPTION));
    stages.compile.truncate(fatbinary_index);
    stages.compile.extend([write_fatbin, compile, assemble]);
}

/// The value of an option that ends in `=`.
fn joined_value<'a>(stage: &'a Stage, option: &str) -> Option<&'a str> {
    stage.args.iter().find_map(|arg| arg.strip_prefix(option))
}

/// gcc copies a block of assembly unread, where clang would follow the `.incbin` at once. Debug info
/// could record the size of the empty fatbin, and so could any flag that we do not know.
fn is_plain_gcc(stage: &Stage) -> bool {
    let name = fs::file_name(&stage.program.real_path().unwrap_or_default());
    let is_gcc = name.split('-').any(|part| part == "gcc" || part == "g++");
    is_gcc && !is_wrapper(&stage.program) && !seen_by_c_compiler(&stage.args).includes_paths()
}

/// Splits `gcc FLAGS -c SOURCE -o OBJECT` into a compile to assembly, and a run of the assembler.
fn split_at_assembly(host: &Stage) -> Option<(Stage, Stage)> {
    let [flags @ .., source, option, object] = &host.args[..] else {
        return None;
    };
    if option != "-o" {
        return None;
    }
    let assembly = Path::new(source).with_extension("s");
    let assembly = assembly.to_str()?;
    let stage = |name: &str, last_args: &[&str]| {
        let mut args = flags.to_vec();
        args.extend(last_args.iter().map(|arg| arg.to_string()));
        Stage {
            name: name.into(),
            program: host.program.clone(),
            args,
            ..Stage::default()
        }
    };
    Some((
        stage(&host.name, &["-S", source, "-o", assembly]),
        stage("as", &["-x", "assembler", assembly, "-o", object]),
    ))
}

/// Replaces the empty fatbin in the C file by an `.incbin` of the real one.
///
/// An empty fatbin is one line of numbers. With any other text this fails, and plain nvcc runs.
fn include_fatbin(c_file: PathBuf, fatbin: String) -> Hook {
    Hook::new(move |_| {
        let text = String::from_utf8_lossy(&fs::read(&c_file)?).into_owned();
        let numbers: Vec<_> = text
            .lines()
            .filter(|line| line.starts_with("\".quad "))
            .collect();
        let [numbers] = numbers[..] else {
            return Err(Error::input("fatbinary wrote C of an unknown form"));
        };
        let include = format!(r#"".incbin \"{fatbin}\"\n.balign 8\n""#);
        fs::write(&c_file, text.replace(numbers, &include))
    })
}
