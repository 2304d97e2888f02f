//! The compilers and flags that `cc` would use for the Rust target, in CMake's terms.

use std::path::{Path, PathBuf};

use super::arguments::{Arguments, cmake_path};
use crate::cmake::platform::{host_and_target, is_cross, names_for_target, var_for_target};
use crate::cmake::settings::Settings;
use crate::engine::Session;
use crate::engine::compiler_wrapper::find_compiler_wrapper;
use crate::env::BuildEnv;
use crate::env::cc_variables::ToolWords;
use crate::env::without_token;
use crate::util::text;
use crate::{Error, ErrorKind, Result};

struct Language {
    /// As in `CMAKE_<LANG>_COMPILER`.
    name: &'static str,
    compiler_variable: &'static str,
    flags_variable: &'static str,
}

const C: Language = Language {
    name: "C",
    compiler_variable: "CC",
    flags_variable: "CFLAGS",
};
const CXX: Language = Language {
    name: "CXX",
    compiler_variable: "CXX",
    flags_variable: "CXXFLAGS",
};

/// `cc` either adds warnings or silences all with these, and the project has its own.
const NO_WARNINGS: [&str; 2] = ["-w", "-W0"];
/// The build type and `CMAKE_MSVC_RUNTIME_LIBRARY` decide these.
const LEFT_TO_CMAKE: [&str; 7] = ["-O0", "-Od", "/Od", "-MD", "/MD", "-MT", "/MT"];

/// What else `cc` reads to choose a compiler and its flags. Cargo must watch these.
const READ_BY_CC: &str = "CC_SHELL_ESCAPED_FLAGS CROSS_COMPILE CC_KNOWN_WRAPPER_CUSTOM \
    CC_PREFER_CLANG_CL_OVER_MSVC CC_REPRODUCIBLE_CODEVIEW WASI_SDK_PATH WASI_SYSROOT \
    WASM_MUSL_SYSROOT PAUTHTEST_SYSROOT PAUTHTEST_RESOURCE_DIR";

/// A compiler's command, with its programs found.
#[derive(Debug, Default)]
struct Compiler {
    wrapper: Option<PathBuf>,
    /// `None` leaves the choice to CMake, or to a toolchain file.
    program: Option<PathBuf>,
    flags: Vec<String>,
}

impl Compiler {
    /// What a variable such as `CC="sccache gcc -m32"` says.
    fn from_variable(env: &BuildEnv, variable: &str) -> Result<Self> {
        let Some((variable, _)) = var_for_target(env, variable) else {
            return Ok(Self::default());
        };
        let Some(words) = ToolWords::read(env, &variable)? else {
            return Ok(Self::default());
        };
        let find = |name: &str| env.named_program(name, &variable);
        let wrapper = words.compiler_wrapper().map(find).transpose()?;
        Ok(Self {
            wrapper,
            program: Some(find(words.program())?),
            flags: words.args().to_vec(),
        })
    }
}

/// Sets the compilers, their flags and their compiler wrappers. `is_linked` says that rustc will link the results.
pub(in crate::cmake) fn choose(
    session: &Session<'_>,
    settings: &Settings,
    is_linked: bool,
    arguments: &mut Arguments,
) -> Result<()> {
    let env = session.env;
    let generator = arguments.generator.as_deref().unwrap_or_default();
    let generator_chooses = generator.starts_with("Visual") || generator == "Xcode";
    for (language, own_flags) in [(C, &settings.c_flags), (CXX, &settings.cxx_flags)] {
        let compiler = find_compiler(session, &language, arguments)?;
        let mut line = flags_from_environment(env, &language, &compiler);
        // A packager's `-flto` would leave only the compiler's intermediate code, which rustc's linker cannot read.
        if is_linked && line.contains("-flto") {
            line += " -fno-lto";
        }
        for flag in own_flags {
            line = format!("{line} {}", quote_flag(flag));
        }

        if line.contains("-fPIC") || !is_cross(env) {
            arguments.set_default("CMAKE_POSITION_INDEPENDENT_CODE", "ON");
        }
        // CMake assembles with the C compiler, which needs its flags for the target there too.
        if language.name == "C" && is_cross(env) {
            let flags = format!("{line} {}", env.var("ASMFLAGS").unwrap_or_default());
            arguments.add_flags("ASM", "ASMFLAGS", &flags);
        }
        arguments.add_flags(language.name, language.flags_variable, &line);
        if !generator_chooses && let Some(program) = &compiler.program {
            let key = format!("CMAKE_{}_COMPILER", language.name);
            arguments.set_default(&key, &cmake_path(program)?);
        }
        set_compiler_wrapper(session, arguments, language.name, compiler.wrapper)?;
    }
    set_compiler_wrapper(session, arguments, "CUDA", None)?;
    set_compiler_wrapper(session, arguments, "HIP", None)
}

/// The compiler that the user or else `cc` chooses. Adds the variables that it needs to `arguments`.
fn find_compiler(
    session: &Session<'_>,
    language: &Language,
    arguments: &mut Arguments,
) -> Result<Compiler> {
    let env = session.env;
    let has_toolchain_file = arguments.get("CMAKE_TOOLCHAIN_FILE").is_some();
    let mut compiler = match arguments.get(&format!("CMAKE_{}_COMPILER", language.name)) {
        Some(defined) => Compiler {
            program: defined.split(';').next().map(Into::into),
            ..Compiler::default()
        },
        None if has_toolchain_file => Compiler::default(),
        None => Compiler::from_variable(env, language.compiler_variable)?,
    };
    let is_required = !has_toolchain_file;
    let Some(tool) = ask_cc(
        session,
        language.name,
        compiler.program.as_deref(),
        is_required,
    )?
    else {
        return Ok(compiler);
    };
    // Its successor is newer than the `cc` in many lock files.
    #[allow(deprecated)]
    for (name, value) in tool.env() {
        let name = name.to_string_lossy().into_owned();
        arguments.tool_env.push((name, value.to_owned()));
    }
    // With a toolchain file, `cc` does not know the compiler, so its flags may not fit.
    if has_toolchain_file {
        return Ok(compiler);
    }

    for arg in tool.args() {
        let flag = arg.to_string_lossy();
        if !LEFT_TO_CMAKE.contains(&&*flag) && !NO_WARNINGS.contains(&&*flag) {
            compiler.flags.push(flag.into_owned());
        }
    }
    // One that is not found goes by name, so that CMake fails and does not use this machine's.
    let found = env.named_program(tool.path(), "cc");
    compiler.program = Some(found.unwrap_or_else(|_| tool.path().into()));
    Ok(compiler)
}

/// The compiler's own flags and those of `CFLAGS` or `CXXFLAGS`, as one line for a shell.
fn flags_from_environment(env: &BuildEnv, language: &Language, compiler: &Compiler) -> String {
    let words: Vec<_> = compiler
        .flags
        .iter()
        .map(|flag| quote_spaces(flag))
        .collect();
    let mut line = words.join(" ");
    for name in names_for_target(env, language.flags_variable).iter().rev() {
        let Some(text) = env.var(name) else { continue };
        // `cc` has added those of the process, but knows nothing of the builder's `env`.
        let mut flags: Vec<_> = text.split_whitespace().collect();
        flags.retain(|flag| !LEFT_TO_CMAKE.contains(flag));
        let is_added = format!(" {line} ").contains(&format!(" {} ", flags.join(" ")));
        if !is_added {
            line = format!("{line} {text}");
        }
    }
    line
}

/// `named` is the compiler wrapper in front of the compiler in `CC` or `CXX`.
fn set_compiler_wrapper(
    session: &Session<'_>,
    arguments: &mut Arguments,
    language: &str,
    named: Option<PathBuf>,
) -> Result<()> {
    let key = format!("CMAKE_{language}_COMPILER_LAUNCHER");
    if arguments.defines.contains_key(&key) {
        return Ok(());
    }
    if let Some(wrapper) = session.env.var(&key) {
        arguments.set_default(&key, &wrapper);
        return Ok(());
    }
    let wrapper = match named {
        Some(wrapper) => Some(wrapper),
        None => find_compiler_wrapper(session)?,
    };
    if let Some(wrapper) = wrapper {
        arguments.set_default(&key, &cmake_path(&wrapper)?);
        arguments.optional_wrappers.push(key);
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
    let Some((host, target)) = host_and_target(env) else {
        return Ok(None);
    };
    // Reading a variable has Cargo watch it.
    for name in READ_BY_CC.split_whitespace() {
        env.var_os(name);
    }
    for name in names_for_target(env, "CPPFLAGS") {
        env.var_os(&name);
    }
    let mut build = without_token(cc::Build::new());
    build
        .target(target)
        .host(host)
        .cpp(language == "CXX")
        .opt_level(0)
        .debug(false)
        .warnings(false);
    build
        .out_dir(session.roots.build_dir())
        .cargo_metadata(false)
        .cargo_warnings(false);
    // `cc` itself sees only the variables of the process, and not the builder's `env`.
    let no_defaults = env.var("CRATE_CC_NO_DEFAULTS");
    build.no_default_flags(!matches!(
        no_defaults.as_deref(),
        None | Some("0" | "false" | "no")
    ));
    if let Some(program) = program {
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
pub(super) fn quote_flag(flag: &str) -> String {
    if cfg!(windows) {
        return quote_for_windows(flag);
    }
    // CMake copies the line as it is, and both Ninja and make would expand a `$` in it.
    text::quote(flag).replace('$', "$$")
}

/// What `cc` took from `CFLAGS` is already written for a shell, so it is quoted only to stay one argument.
fn quote_spaces(flag: &str) -> String {
    if !flag.contains(char::is_whitespace) {
        flag.into()
    } else if cfg!(windows) {
        quote_for_windows(flag)
    } else {
        text::quote(flag)
    }
}

fn quote_for_windows(flag: &str) -> String {
    if flag.contains([' ', '"']) {
        format!("\"{}\"", flag.replace('"', "\\\""))
    } else {
        flag.into()
    }
}
