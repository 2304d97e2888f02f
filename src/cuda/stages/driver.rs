//! The real commands of a run of nvcc: its stages, and those of its host compiler.

use std::path::Path;

use super::dry_run::{DryRunOutput, source_index};
use crate::engine::{Expansion, PlannedRun, Reason, Sees};
use crate::toolchain::harmless::{seen_by, seen_by_c_compiler};
use crate::toolchain::real_commands::{add_command, real_commands};
use crate::util::text;

/// What nvcc runs besides the host compiler.
const OWN_PROGRAMS: [&str; 5] = ["cudafe++", "cicc", "ptxas", "nvlink", "fatbinary"];

/// Their options that leave the code to the preprocessed tokens. See [`crate::toolchain::harmless`].
const HARMLESS: &[&str] = &[
    // Files.
    "-o --orig_src_* --gen_c_file_name --gen_device_file_name --gen_module_id_file --stub_file_name \
     --include_file_name --module_id_file_name --create=* --image* --embedded-fatbin=* -tused",
    // The language, and the host compiler's dialect.
    "--c++* --gnu_version* --clang* --microsoft* --msvc_target_version* --compiler_bindir --sdk_dir \
     --m64 --allow_managed --parse_templates --relaxed_constexpr --extended-lambda --unsigned_chars --signed_chars \
     --static-host-stub --host-stub-linkage-explicit --device-hidden-visibility --device-c \
     --simt-only --restrict --frandom-seed --arm_vector_types",
    // The code.
    "-arch* -m64 -64 -O* -ftz=* -prec_div=* -prec_sqrt=* -fmad=* -fast-math --gen_div_approx_ftz \
     -maxreg* --maxreg* -split-compile* --split-compile* --compile-only --no-version-ident -dlcm* \
     --def-load-cache* --def-store-cache* --opt-level* --fmad* --register-usage-level* -opt-fdiv*",
    // Packing.
    "--cicc-cmdline=* --cmdline=* -compress* --compress* -no-compress --no-compress -concat --concat",
    // Messages. Any that is printed ties a result to its line numbers.
    "-w -v --verbose --display_error_number --diag_suppress* -warn-* --warn-* --disable-warnings",
];

/// What `-G` adds. It puts lines and paths in the code, and changes no type.
pub(super) const DEBUG_OPTIONS: [&str; 3] = ["-g", "--debug_mode", "--ident"];

/// `ignored_options` are options of nvcc's own programs that cannot change what the step keeps.
pub(super) fn expand(run: &PlannedRun<'_>, ignored_options: &[&str]) -> Result<Expansion, Reason> {
    let mut expansion = Expansion::default();
    let mut last_host_command = None;
    let dry_run = DryRunOutput::of(run)?;
    for line in &dry_run.commands {
        let command = text::split_words(line, cfg!(windows)).unwrap_or_default();
        let Some((program, args)) = command.split_first() else {
            return Err(format!("nvcc lists a command that we cannot read: {line}"));
        };
        add_command(&mut expansion, run.env, &command);
        if !is_own_program(program) {
            last_host_command = Some(command);
            continue;
        }
        expansion
            .words_after_preprocessing
            .extend_from_slice(&command);
        let mut args = args.to_vec();
        args.retain(|arg| !ignored_options.contains(&option_name(arg)));
        expansion.sees = expansion.sees.max(seen_by_stage(&args));
    }
    if let Some(command) = last_host_command {
        add_host_compiler(&mut expansion, run, &dry_run, &command);
    }
    Ok(expansion)
}

/// The part before any `=`.
fn option_name(arg: &str) -> &str {
    arg.split('=').next().unwrap_or(arg)
}

fn is_own_program(program: &str) -> bool {
    let name = Path::new(program).file_stem().unwrap_or_default();
    OWN_PROGRAMS.iter().any(|own| name == *own)
}

/// How much of the source one of nvcc's own programs can depend on, with these arguments.
pub(super) fn seen_by_stage(args: &[String]) -> Sees {
    seen_by(args, HARMLESS)
}

/// nvcc gives each run of the host compiler the same flags, so the last stands for all. It is a
/// compile for a library, and otherwise a run of the preprocessor.
fn add_host_compiler(
    expansion: &mut Expansion,
    run: &PlannedRun<'_>,
    dry_run: &DryRunOutput,
    command: &[String],
) {
    let real = match host_commands(run, dry_run, command) {
        Ok(real) => {
            let programs = real
                .iter()
                .filter_map(|real| dry_run.find_program(&real[0], run.env.root()));
            expansion.programs.extend(programs);
            real
        }
        // Microsoft's compiler runs no other, and cannot be asked.
        Err(_) => vec![command.to_vec()],
    };
    let is_preprocessor = command.iter().any(|word| word == "-E");
    for command in real {
        add_command(expansion, run.env, &command);
        let sees = seen_by_c_compiler(&command[1..]);
        if !is_preprocessor {
            // With its macros, since it preprocesses the text a second time.
            expansion
                .words_after_preprocessing
                .extend_from_slice(&command[1..]);
            expansion.sees = expansion.sees.clone().max(sees);
        } else if matches!(sees, Sees::Hidden(_)) {
            // The preprocessor's work is in its text, unless it uses an input that nothing lists.
            expansion.sees = sees;
        }
    }
}

/// What the host compiler, itself a driver, would run for this command.
fn host_commands(
    run: &PlannedRun<'_>,
    dry_run: &DryRunOutput,
    command: &[String],
) -> Result<Vec<Vec<String>>, Reason> {
    if cfg!(windows) {
        return Err("cl has no -###".into());
    }
    let mut args = command[1..].to_vec();
    // Its own source is one that a dry run has not written, so it is asked about the step's.
    let source = source_index(&args)?;
    args[source] = run.args[source_index(run.args)?].clone();
    let program = dry_run
        .find_program(&command[0], run.env.root())
        .ok_or("there is no host compiler")?;
    real_commands(run, &program, &args)
}
