//! Compiling the host code while `ptxas` still runs.
//!
//! nvcc has `fatbinary` write the device code into a C file, as a block of assembly, and the host
//! code includes that file. So the host compiler would start last, and run alone. Here `fatbinary`
//! first writes the file with no code in it, and the block gets an `.incbin` of the fatbin. Only the
//! assembler then waits for the device code. The object is the same, byte for byte.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::engine::{Hook, Stage, Stages};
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
    let value = |option: &str| {
        fatbinary
            .args
            .iter()
            .find_map(|arg| arg.strip_prefix(option))
    };
    let (Some(fatbin), Some(c_file)) = (value(FATBIN_OPTION), value(C_FILE_OPTION)) else {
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
    for (index, stage) in earlier.iter().enumerate() {
        if fs::file_name(&stage.program) != "ptxas" {
            compile.needs.push(index);
        }
    }
    // The fatbin and the assembly.
    assemble.needs = vec![earlier.len(), earlier.len() + 1];

    let mut empty = fatbinary.clone();
    empty.needs.clear();
    empty
        .args
        .retain(|arg| !arg.starts_with("--image") && !arg.starts_with(FATBIN_OPTION));
    stages.preprocess.push(empty);
    let include = include_fatbin(c_file.into(), fatbin.into());
    stages.after_preprocess.push(include);

    let mut filled = fatbinary.clone();
    filled.args.retain(|arg| !arg.starts_with(C_FILE_OPTION));
    stages.compile.truncate(earlier.len());
    stages.compile.extend([filled, compile, assemble]);
}

/// gcc copies a block of assembly unread, where clang would follow the `.incbin` at once. Debug info
/// could record the size of the empty fatbin, and so could any flag that we do not know.
fn is_plain_gcc(stage: &Stage) -> bool {
    let name = fs::file_name(&stage.program.real_path().unwrap_or_default());
    let is_gcc = name.split('-').any(|part| part == "gcc" || part == "g++");
    is_gcc && !is_wrapper(&stage.program) && !seen_by_c_compiler(&stage.args).includes_paths()
}

/// Makes two commands of `gcc FLAGS -c SOURCE -o OBJECT`.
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
