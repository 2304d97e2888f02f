//! The compilers and flags that `cc` would use for the Rust target, in CMake's terms.

use std::path::{Path, PathBuf};

use super::arguments::{Arguments, slashed};
use crate::cmake::platform::{is_cross, names_for_target, var_for_target};
use crate::cmake::settings::Settings;
use crate::engine::{Session, find_launcher};
use crate::env::BuildEnv;
use crate::env::cc_variables::ToolWords;
use crate::{Error, ErrorKind, Result};

/// CMake's name, then the variables for the compiler and for its flags.
const LANGUAGES: [(&str, &str, &str); 2] = [("C", "CC", "CFLAGS"), ("CXX", "CXX", "CXXFLAGS")];
/// The build type and `CMAKE_MSVC_RUNTIME_LIBRARY` decide these.
const LEFT_TO_CMAKE: [&str; 7] = ["-O0", "-Od", "/Od", "-MD", "/MD", "-MT", "/MT"];

/// What else `cc` reads to choose a compiler and its flags. Cargo must watch these.
const READ_BY_CC: &str = "CC_SHELL_ESCAPED_FLAGS CROSS_COMPILE CC_KNOWN_WRAPPER_CUSTOM \
    CC_PREFER_CLANG_CL_OVER_MSVC CC_REPRODUCIBLE_CODEVIEW WASI_SDK_PATH WASI_SYSROOT \
    WASM_MUSL_SYSROOT PAUTHTEST_SYSROOT PAUTHTEST_RESOURCE_DIR";

/// A compiler that the user named, with its programs found.
#[derive(Debug, Default)]
struct Named {
    launcher: Option<PathBuf>,
    program: Option<PathBuf>,
    flags: Vec<String>,
}

impl Named {
    fn read(env: &BuildEnv, variable: &str) -> Result<Self> {
        let Some((variable, _)) = var_for_target(env, variable) else {
            return Ok(Self::default());
        };
        let Some(words) = ToolWords::read(env, &variable)? else {
            return Ok(Self::default());
        };
        let find = |name: String| env.named_program(name, &variable);
        let launcher = words.launcher.map(find).transpose()?;
        Ok(Self {
            launcher,
            program: Some(find(words.program)?),
            flags: words.args,
        })
    }
}

pub(in crate::cmake) fn choose(
    session: &Session<'_>,
    settings: &Settings,
    is_linked: bool,
    arguments: &mut Arguments,
) -> Result<()> {
    let env = session.env;
    let has_toolchain_file = arguments.get("CMAKE_TOOLCHAIN_FILE").is_some();
    let generator_chooses = arguments
        .generator
        .as_ref()
        .is_some_and(|name| name.starts_with("Visual") || name == "Xcode");
    for ((language, compiler_variable, flags_variable), own) in LANGUAGES
        .into_iter()
        .zip([&settings.c_flags, &settings.cxx_flags])
    {
        let key = format!("CMAKE_{language}_COMPILER");
        let mut named = match arguments.get(&key) {
            Some(defined) => Named {
                program: defined.split(';').next().map(Into::into),
                ..Named::default()
            },
            None if has_toolchain_file => Named::default(),
            None => Named::read(env, compiler_variable)?,
        };
        let mut flags = std::mem::take(&mut named.flags);
        // With a toolchain file, `cc` does not know the compiler, so its flags may not fit.
        if let Some(tool) = ask_cc(
            session,
            language,
            named.program.as_deref(),
            !has_toolchain_file,
        )? {
            // Its successor is newer than the `cc` in many lock files.
            #[allow(deprecated)]
            let pairs = tool
                .env()
                .iter()
                .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_owned()));
            arguments.tool_env.extend(pairs);
            if !has_toolchain_file {
                let args = tool
                    .args()
                    .iter()
                    .map(|arg| arg.to_string_lossy().into_owned());
                // `cc` either adds warnings or silences all, and the project has its own.
                let is_wanted = |arg: &String| {
                    !LEFT_TO_CMAKE.contains(&arg.as_str()) && arg != "-w" && arg != "-W0"
                };
                flags.extend(args.filter(is_wanted));
                // One that is not found goes by name, so that CMake fails and does not use this machine's.
                named.program = Some(
                    env.named_program(tool.path(), "cc")
                        .unwrap_or_else(|_| tool.path().into()),
                );
            }
        }
        let mut line = flags
            .iter()
            .map(|flag| word(flag, false))
            .collect::<Vec<_>>()
            .join(" ");
        for text in names_for_target(env, flags_variable)
            .iter()
            .rev()
            .filter_map(|name| env.var(name))
        {
            // `cc` has added those of the process, but knows nothing of the builder's `env`.
            let words: Vec<_> = text
                .split_whitespace()
                .filter(|word| !LEFT_TO_CMAKE.contains(word))
                .collect();
            if !format!(" {line} ").contains(&format!(" {} ", words.join(" "))) {
                line = format!("{line} {text}");
            }
        }
        // A packager's objects would hold only the compiler's own intermediate code, which rustc's linker cannot read.
        if is_linked && line.contains("-flto") {
            line += " -fno-lto";
        }
        for flag in own.iter() {
            line = format!("{line} {}", word(flag, true));
        }
        if line.contains("-fPIC") || !is_cross(env) {
            arguments.set_default("CMAKE_POSITION_INDEPENDENT_CODE", "ON");
        }
        if language == "C" && is_cross(env) {
            let flags = format!("{line} {}", env.var("ASMFLAGS").unwrap_or_default());
            arguments.add_flags("ASM", "ASMFLAGS", &flags);
        }
        arguments.add_flags(language, flags_variable, &line);
        if let Some(program) = named.program.filter(|_| !generator_chooses) {
            arguments.set_default(&key, &slashed(&program)?);
        }
        set_launcher(session, arguments, language, named.launcher)?;
    }
    ["CUDA", "HIP"]
        .into_iter()
        .try_for_each(|language| set_launcher(session, arguments, language, None))
}

fn set_launcher(
    session: &Session<'_>,
    arguments: &mut Arguments,
    language: &str,
    named: Option<PathBuf>,
) -> Result<()> {
    let key = format!("CMAKE_{language}_COMPILER_LAUNCHER");
    if arguments.defines.contains_key(&key) {
        return Ok(());
    }
    if let Some(launcher) = session.env.var(&key) {
        arguments.set_default(&key, &launcher);
    } else if let Some(launcher) =
        named.map_or_else(|| find_launcher(session), |named| Ok(Some(named)))?
    {
        arguments.set_default(&key, &slashed(&launcher)?);
        arguments.optional_launchers.push(key);
    }
    Ok(())
}

/// `None` outside Cargo, where there is no target and CMake's defaults are right.
fn ask_cc(
    session: &Session<'_>,
    language: &str,
    program: Option<&Path>,
    required: bool,
) -> Result<Option<cc::Tool>> {
    let env = session.env;
    let (Some(target), Some(own)) = (env.cargo_var("TARGET"), env.cargo_var("HOST")) else {
        return Ok(None);
    };
    for name in READ_BY_CC.split_whitespace() {
        env.var_os(name);
    }
    for name in names_for_target(env, "CPPFLAGS") {
        env.var_os(&name);
    }
    let mut build = cc::Build::new();
    build
        .target(target)
        .host(own)
        .cpp(language == "CXX")
        .opt_level(0)
        .debug(false)
        .warnings(false);
    build
        .out_dir(session.roots.build_dir())
        .cargo_metadata(false)
        .cargo_warnings(false);
    // `cc` itself sees only the variables of the process, and not the builder's `env`.
    build.no_default_flags(
        env.var("CRATE_CC_NO_DEFAULTS")
            .is_some_and(|value| !["0", "false", "no"].contains(&value.as_str())),
    );
    for program in program.iter() {
        build.compiler(program);
    }
    match build.try_get_compiler() {
        Err(cause) if required => Err(Error::new(
            ErrorKind::ToolchainMissing,
            format!("could not find a {language} compiler for {target}"),
        )
        .detail(cause.to_string())
        .help("name one in CC and CXX, or set CMAKE_TOOLCHAIN_FILE")),
        tool => Ok(tool.ok()),
    }
}

/// One argument within a line of flags, which the build tool hands to a shell.
///
/// What `cc` took from `CFLAGS` is already written for a shell, so only `literal` words have every sign quoted.
pub(super) fn word(flag: &str, literal: bool) -> String {
    match (literal || flag.contains(char::is_whitespace), cfg!(windows)) {
        (false, _) => flag.into(),
        (true, true) if flag.contains([' ', '"']) => format!("\"{}\"", flag.replace('"', "\\\"")),
        (true, true) => flag.into(),
        // CMake copies the line as it is, and both Ninja and make would expand a `$` in it.
        (true, false) if literal => crate::util::text::quote(flag).replace('$', "$$"),
        (true, false) => crate::util::text::quote(flag),
    }
}
