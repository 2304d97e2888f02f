//! Asking a project's compilers what its flags have them run, and where they look for files.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::cmake::configure::tree::Tree;
use crate::cmake::file_api::{Model, compile_fragments, items, split_fragment, texts};
use crate::engine::{Driver, Expansion, PlannedRun, Reason};
use crate::inputs::SearchPath;
use crate::toolchain::flags::{self, Kind};
use crate::toolchain::real_commands::{CompilerDriver, LinkDriver};
use crate::util::{fs, process};

/// The languages whose compilers list the files that they read, with gcc's name for those that it has.
const LANGUAGES: [(&str, Option<&str>); 8] = [
    ("C", Some("c")),
    ("CXX", Some("c++")),
    ("OBJC", Some("objective-c")),
    ("OBJCXX", Some("objective-c++")),
    ("ASM", Some("assembler-with-cpp")),
    ("ASM_NASM", None),
    ("CUDA", None),
    ("HIP", None),
];

/// A compiler with one set of flags. A large project has few of these.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Invocation {
    pub language: String,
    pub flags: Vec<String>,
    pub is_link: bool,
}

/// The distinct compiles and links of these targets.
pub(super) fn invocations(targets: &[&Value]) -> BTreeSet<Invocation> {
    let mut all = BTreeSet::new();
    for target in targets {
        for group in items(&target["compileGroups"]) {
            all.insert(Invocation::new(group, compile_fragments(group), false));
        }
        let link = &target["link"];
        if !link.is_null() {
            // Libraries are observed by themselves, and would make each link one of a kind.
            let options = items(&link["commandFragments"]).filter(|one| one["role"] == "flags");
            let fragments = options.filter_map(|one| one["fragment"].as_str());
            all.insert(Invocation::new(link, fragments, true));
        }
    }
    all
}

impl Invocation {
    fn new<'a>(group: &Value, fragments: impl Iterator<Item = &'a str>, is_link: bool) -> Self {
        let mut flags = Vec::new();
        if let Some(dir) = group["sysroot"]["path"].as_str() {
            flags.push(format!("--sysroot={dir}"));
        }
        for fragment in fragments {
            flags.extend(split_fragment(fragment, cfg!(windows)));
        }
        Self {
            language: group["language"].as_str().unwrap_or_default().into(),
            flags,
            is_link,
        }
    }

    /// The compiler and its name for the language, if it takes gcc's options.
    fn driver<'m>(&self, model: &'m Model) -> Option<(&'m Path, &'static str)> {
        let (_, name) = LANGUAGES.iter().find(|(own, _)| *own == self.language)?;
        let compiler = model.compiler(&self.language);
        let program = Path::new(compiler["path"].as_str()?);
        let is_like_gcc = ["GNU", "Clang", "AppleClang"]
            .iter()
            .any(|id| compiler["id"] == *id);
        let is_like_msvc = fs::file_name(program).contains("clang-cl");
        if !is_like_gcc || is_like_msvc {
            return None;
        }
        Some((program, (*name)?))
    }

    /// The flags, with the target that CMake passes beside them.
    fn args(&self, model: &Model) -> Vec<String> {
        let compiler = model.compiler(&self.language);
        let mut args = self.flags.clone();
        // gcc has no such option.
        if compiler["id"] != "GNU"
            && let Some(target) = compiler["target"].as_str()
        {
            args.insert(0, format!("--target={target}"));
        }
        args
    }

    /// The real commands, in which `-march=native` has become this processor's features.
    pub fn expand(&self, tree: &Tree<'_>, model: &Model) -> Result<Expansion, Reason> {
        let language = &self.language;
        if !LANGUAGES.iter().any(|(known, _)| known == language) {
            return Err(format!(
                "nothing says which files its {language} compiler reads"
            ));
        }
        if self.flags.iter().any(|flag| flag.contains("-MMD")) {
            return Err("with -MMD, its compiler does not list every header".into());
        }
        // Other compilers are not asked, so we cannot know what `native` means to them.
        let Some((program, name)) = self.driver(model) else {
            return match self.flags.iter().find(|flag| asks_for_native(flag)) {
                Some(flag) => Err(format!("its {language} code is compiled with {flag}")),
                None => Ok(Expansion::default()),
            };
        };
        let mut args = self.args(model);
        let driver: &dyn Driver = if self.is_link {
            &LinkDriver
        } else {
            args.push("-c".into());
            &CompilerDriver
        };
        // Nothing is read or written: the driver only prints its commands.
        args.extend(["-x", name, "-", "-o", "kernelsmith-question"].map(String::from));
        let expansion = driver.expand(&PlannedRun {
            env: tree.session.env,
            program,
            args: &args,
            scratch: &model.build_dir,
            ask: &|program, args| ask(tree, program, args),
        })?;
        match expansion.sees.hidden_input() {
            Some(reason) => Err(reason),
            None => Ok(expansion),
        }
    }

    /// Where it looks for headers, besides a target's own include directories.
    pub fn search_path(&self, tree: &Tree<'_>, model: &Model) -> Result<Vec<PathBuf>, Reason> {
        let implicit = &model.compiler(&self.language)["implicit"]["includeDirectories"];
        let mut dirs: Vec<String> = texts(implicit).map(String::from).collect();
        dirs.extend(
            flags::values(&self.flags, Kind::IncludeDir)
                .into_iter()
                .map(String::from),
        );
        if let Some((program, name)) = self.driver(model) {
            let mut args = self.args(model);
            args.extend(["-M", "-MG", "-w", "-Wp,-v", "-x", name, "-"].map(String::from));
            let listed = SearchPath::parse(&ask(tree, program, &args)?).dirs;
            dirs.extend(listed.ok_or("its compiler does not say where it looks for headers")?);
        }
        let mut paths = Vec::new();
        if let Some(list) = msvc_include_path(tree) {
            paths.extend(std::env::split_paths(list).filter(|dir| dir.is_absolute()));
        }
        paths.extend(dirs.iter().map(|dir| fs::tidy(&model.build_dir.join(dir))));
        Ok(paths)
    }
}

/// `INCLUDE`, which is all of MSVC's own include path.
fn msvc_include_path<'a>(tree: &'a Tree<'_>) -> Option<&'a OsStr> {
    let from_process = tree.session.env.var_os("INCLUDE");
    for (name, value) in &tree.arguments.tool_env {
        if name == "INCLUDE" {
            return Some(value);
        }
    }
    from_process
}

/// Whether flags leave the choice of a processor or a GPU to the machine that compiles.
pub(in crate::cmake) fn asks_for_native(flags: &str) -> bool {
    let options = ["arch", "architecture", "cpu", "tune"];
    flags == "native"
        || options
            .iter()
            .any(|option| flags.contains(&format!("{option}=native")))
}

fn ask(tree: &Tree<'_>, program: &Path, args: &[String]) -> Result<String, Reason> {
    let mut command = tree.command(program);
    // The list of directories is read by its English words.
    command
        .current_dir(tree.build_dir())
        .env("LC_ALL", "C")
        .args(args);
    process::output_of(&mut command)
        .map_err(|_| format!("{} did not say what it would do", fs::file_name(program)))
}
