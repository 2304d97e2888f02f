//! What a compiler's flags mean for the link, which rustc runs with another driver and without them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::cmake::file_api::{Model, compile_fragments, items, texts};
use crate::env::{BuildEnv, is_shared};
use crate::library::link::item::{Item, is_system_name};
use crate::util::fs::RealPath;

/// The library that this flag has the compiler link, if it turns OpenMP on.
pub(in crate::cmake) fn openmp(model: &Model, language: &str, flag: &str) -> Option<Vec<Item>> {
    let compiler = model.compiler(language);
    let name = match flag.strip_prefix("-fopenmp")? {
        "" if compiler["id"] == "GNU" => "gomp",
        "" => "omp",
        choice => choice.strip_prefix("=lib")?,
    };
    let mut items = Vec::new();
    // LLVM keeps its library beside clang, where no other driver looks.
    if name != "gomp"
        && let Some(dir) = lib_dir_of(compiler)
        && dir.join(format!("lib{name}.so")).exists()
    {
        items.push(Item::library_dir(&dir));
    }
    items.push(Item::dylib(name));
    Some(items)
}

/// `PREFIX/lib`, for a compiler in `PREFIX/bin`.
fn lib_dir_of(compiler: &Value) -> Option<PathBuf> {
    let program = Path::new(compiler["path"].as_str()?).real_path().ok()?;
    Some(program.parent()?.parent()?.join("lib"))
}

/// Warns of objects that hold only gcc's intermediate code, and no machine code.
///
/// `probe.cmake` prevents them only where CMake chooses the flags.
pub(in crate::cmake) fn warn_of_slim_objects(env: &BuildEnv, model: &Model, target: &Value) {
    let is_slim = |group| makes_slim_objects(model, group);
    let is_linked_by_rustc =
        target["type"] == "STATIC_LIBRARY" || target["type"] == "OBJECT_LIBRARY";
    if is_linked_by_rustc && items(&target["compileGroups"]).any(is_slim) {
        env.warn(format!(
            "gcc compiles `{}` with -flto, so lld will find no symbols in it: \
             add -ffat-lto-objects with `cflag` and `cxxflag`",
            target["name"].as_str().unwrap_or_default()
        ));
    }
}

fn makes_slim_objects(model: &Model, group: &Value) -> bool {
    let compiler = model.compiler(group["language"].as_str().unwrap_or_default());
    let mut has_lto = false;
    let mut is_fat = false;
    // The last flag of each pair wins.
    for flag in compile_fragments(group).flat_map(|text| text.split(' ')) {
        match flag.split('=').next() {
            Some("-flto") => has_lto = true,
            Some("-fno-lto") => has_lto = false,
            Some("-ffat-lto-objects") => is_fat = true,
            Some("-fno-fat-lto-objects") => is_fat = false,
            _ => {}
        }
    }
    compiler["id"] == "GNU" && has_lto && !is_fat
}

/// Whether only clang takes this option, when it links HIP code.
pub(in crate::cmake) fn is_for_gpu_driver(word: &str) -> bool {
    [
        "--hip-link",
        "--offload-arch=",
        "--rtlib=",
        "-unwindlib=",
        "--unwindlib=",
        "--rocm-",
    ]
    .iter()
    .any(|start| word.starts_with(start))
}

/// The directories in which only a GPU compiler's own link would find the named libraries.
pub(in crate::cmake) fn toolkit_dirs(model: &Model, line: &[Item]) -> Vec<Item> {
    let dirs: Vec<_> = ["CUDA", "HIP"]
        .iter()
        .flat_map(|language| texts(&model.compiler(language)["implicit"]["linkDirectories"]))
        .map(Path::new)
        .collect();
    let mut needed = Vec::new();
    for item in line {
        let Item::Named(library) = item else { continue };
        let name = library.rsplit('=').next().unwrap_or(library);
        let files = [
            format!("lib{name}.so"),
            format!("lib{name}.a"),
            format!("{name}.lib"),
        ];
        let dir = dirs
            .iter()
            .find(|dir| files.iter().any(|file| dir.join(file).exists()));
        // The system's libraries are left to the linker that Cargo runs.
        if let Some(dir) = dir
            && !is_shared(dir)
            && !is_system_name(name)
        {
            needed.push(Item::library_dir(dir));
        }
    }
    needed
}
