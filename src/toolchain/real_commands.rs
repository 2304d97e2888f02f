//! The commands that gcc's or clang's driver would run, as it prints them under `-###`.

use std::path::{Path, PathBuf};

use super::flags::{self, Kind};
use super::harmless::seen_by_c_compiler;
use crate::engine::{Driver, Expansion, PlannedRun, Reason};
use crate::env::BuildEnv;
use crate::util::{fs, text};

/// These name the working directory, which counts only with debug info, and is then known to.
const WORKING_DIR_OPTIONS: [&str; 2] = ["-fdebug-compilation-dir=", "-fcoverage-compilation-dir="];

/// gcc or clang, as a compiler.
#[derive(Debug)]
pub(crate) struct CompilerDriver;

impl Driver for CompilerDriver {
    fn expand(&self, run: &PlannedRun<'_>) -> Result<Expansion, Reason> {
        // Bitcode is assembly to the driver: neither needs a further program.
        let mut args = run.args.to_vec();
        if args.iter().any(|arg| arg == "-emit-llvm") {
            args.retain(|arg| !matches!(arg.as_str(), "-emit-llvm" | "-c" | "-S"));
            args.push("-S".into());
        }
        let mut expansion = Expansion::default();
        for command in real_commands(run, run.program, &args)? {
            expansion.sees = expansion.sees.max(seen_by_c_compiler(&command[1..]));
            add_command(&mut expansion, run.env, &command);
            expansion
                .programs
                .extend(find_program(run.env, &command[0]));
            for flag in flags::parse(&command[1..]) {
                // All that these do is in the preprocessed text.
                if !matches!(flag.kind, Kind::Macro | Kind::IncludeDir | Kind::Header) {
                    expansion
                        .words_after_preprocessing
                        .extend_from_slice(flag.words);
                }
            }
        }
        Ok(expansion)
    }

    fn is_per_source(&self, arg: &str) -> bool {
        arg.starts_with("-cuid=")
    }
}

/// gcc or clang, as the driver of a link.
#[derive(Debug)]
pub(crate) struct LinkDriver;

impl Driver for LinkDriver {
    fn expand(&self, run: &PlannedRun<'_>) -> Result<Expansion, Reason> {
        let mut expansion = Expansion::default();
        for mut command in real_commands(run, run.program, run.args)? {
            // It names a temporary file.
            command.retain(|word| !word.starts_with("-plugin-opt=-fresolution="));
            add_command(&mut expansion, run.env, &command);
            expansion
                .programs
                .extend(find_program(run.env, &command[0]));
            for dir in flags::values(&command, Kind::LibraryDir) {
                expansion.library_dirs.push(run.env.absolute(dir));
            }
            if command[0].ends_with("collect2") {
                expansion.programs.extend(linker_of_collect2(run)?);
            }
        }
        Ok(expansion)
    }
}

/// gcc lists only `collect2`, which looks for the linker itself. Asked for the version, it prints its command.
fn linker_of_collect2(run: &PlannedRun<'_>) -> Result<Option<PathBuf>, Reason> {
    let output = (run.ask)(run.program, &[run.args, &["-Wl,--version".into()]].concat())?;
    let mut lines = output
        .lines()
        .skip_while(|line| !line.starts_with("collect2 version"));
    let command = lines.nth(1).unwrap_or_default();
    // The words are not quoted, and the program's path may hold blanks.
    let program = command.split(" -").next().unwrap_or_default();
    Ok(find_program(run.env, program))
}

/// Each command with its program first.
pub(crate) fn real_commands(
    run: &PlannedRun<'_>,
    driver: &Path,
    args: &[String],
) -> Result<Vec<Vec<String>>, Reason> {
    let listing = (run.ask)(driver, &[&["-###".into()], args].concat())?;
    let commands = parse(&listing);
    if commands.is_empty() {
        let name = fs::file_name(driver);
        return Err(format!("{name} did not say what it would run"));
    }
    Ok(commands)
}

/// The commands in what a driver prints under `-###`.
pub(crate) fn parse(listing: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for line in listing.lines() {
        // Only commands are indented. They are quoted as for a POSIX shell, on Windows too.
        if line.starts_with(' ')
            && !line.starts_with(" (in-process)")
            && let Some(mut words) = shlex::split(line)
            && !words.is_empty()
        {
            words.retain(|word| {
                !WORKING_DIR_OPTIONS
                    .iter()
                    .any(|start| word.starts_with(start))
            });
            commands.push(words);
        }
    }
    // When gcc is given a file of options, it hands on its directories in a temporary one.
    let is_temporary = |word: &String| {
        word.strip_prefix('@')
            .is_some_and(|file| Path::new(file).is_absolute() && !Path::new(file).exists())
    };
    for words in &mut commands {
        words.retain(|word| !is_temporary(word));
    }
    commands.retain(|words| !words.is_empty());
    // A file that passes from one command to the next has a random name.
    let outputs: Vec<String> = commands
        .iter()
        .flat_map(|words| words.windows(2))
        .filter(|pair| pair[0] == "-o")
        .map(|pair| pair[1].clone())
        .collect();
    for word in commands.iter_mut().flatten() {
        if let Some(index) = outputs.iter().position(|output| output == word) {
            *word = format!("(output {index})");
        }
    }
    commands
}

fn find_program(env: &BuildEnv, name: &str) -> Option<PathBuf> {
    env.named_program(name, "the compiler's driver").ok()
}

/// Adds the words of a command, and the files that they name. The program is known by its bytes.
pub(crate) fn add_command(expansion: &mut Expansion, env: &BuildEnv, command: &[String]) {
    let Some((program, args)) = command.split_first() else {
        return;
    };
    expansion.words.push(fs::file_name(program.as_ref()));
    expansion.words.extend_from_slice(args);
    for flag in flags::parse(args) {
        if flag.kind == Kind::Macro {
            continue;
        }
        // We cannot know every option, so any piece that names a file counts.
        let mut names = vec![flag.value];
        names.extend(flag.words.iter().flat_map(|word| word.split([',', '='])));
        for name in names.into_iter().filter(|name| !name.starts_with('-')) {
            let file = env.absolute(name.trim_start_matches('@'));
            if file.is_file() {
                expansion.files.push(file);
            }
        }
    }
    expansion.files.extend(flags::libraries(args, env.root()));
    expansion.files = text::unique(std::mem::take(&mut expansion.files));
}

#[cfg(test)]
mod tests {
    const LISTING: &str = "Target: x86_64\n (in-process)\n /lib/cc1 -quiet \"-DA=\\\"a b\\\"\" k.c \
        \"-fdebug-compilation-dir=/here\" -o /tmp/ccA1.s\nCOLLECT_GCC_OPTIONS='-c'\n as -o k.o /tmp/ccA1.s\n";

    #[test]
    fn commands_lose_what_differs_between_runs() {
        assert_eq!(
            super::parse(LISTING),
            [
                &[
                    "/lib/cc1",
                    "-quiet",
                    "-DA=\"a b\"",
                    "k.c",
                    "-o",
                    "(output 0)"
                ][..],
                &["as", "-o", "(output 1)", "(output 0)"]
            ]
        );
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        fuzz::text(&[LISTING.into()], |text| !super::parse(text).is_empty());
    }
}
