//! Finding CUTLASS's headers.

use std::ops::{Bound, RangeBounds};
use std::path::{Path, PathBuf};

use super::CudaExt;
use crate::env::{BuildEnv, Search};
use crate::library::python::Python;
use crate::util::{fs, text};
use crate::{Error, Result};

const VARIABLE: &str = "CUTLASS_DIR";
/// What a crate with `links = "cutlass"` may publish.
const FROM_DEPENDENCIES: [&str; 3] = [
    "DEP_CUTLASS_INCLUDE",
    "DEP_CUTLASS_INCLUDE_DIR",
    "DEP_CUTLASS_ROOT",
];
const IN_WHEEL: &str = "cutlass_library/source";
const SYSTEM_ROOTS: [&str; 4] = ["/usr/local/cutlass", "/opt/cutlass", "/usr/local", "/usr"];

/// Empty unless the builder asks for CUTLASS.
pub(super) fn include_dirs(build: &CudaExt, env: &BuildEnv) -> Result<Vec<PathBuf>> {
    if !build.cutlass {
        return Ok(Vec::new());
    }
    let include = find(build, env)?;
    // A checkout has more headers there, which CUTLASS's examples use.
    let utilities = include.with_file_name("tools").join("util/include");
    let mut dirs = Vec::new();
    // Naming this one again would disturb the order of the C++ library's headers.
    if include != Path::new("/usr/include") {
        env.watch_list().add_toolkit_dir(&include);
        dirs.push(include);
    }
    if utilities.is_dir() {
        dirs.push(utilities);
    }
    Ok(dirs)
}

fn find(build: &CudaExt, env: &BuildEnv) -> Result<PathBuf> {
    let install = install_advice(build);
    if let Some(root) = env.var_path(VARIABLE) {
        return usable_include_dir(build, env, &root).map_err(|problem| {
            Error::input(format!(
                "{VARIABLE} names {}, which {problem}",
                root.display()
            ))
            .help(install)
        });
    }
    let mut search = Search::default();
    search.looked(format!("{VARIABLE} (not set)"));

    let mut roots = Vec::new();
    for variable in FROM_DEPENDENCIES {
        roots.extend(env.var_path(variable));
    }
    roots.extend(env.var_path("CONDA_PREFIX"));
    if let Some(include) = first_usable(build, env, &roots, &mut search) {
        return Ok(include);
    }

    // Python is run only if the variables gave nothing.
    let mut roots = Vec::new();
    if let Some(python) = Python::find(env, build.gpu.python.as_deref())? {
        roots.extend(python.package_dirs().map(|dir| dir.join(IN_WHEEL)));
    }
    roots.extend(SYSTEM_ROOTS.map(PathBuf::from));
    first_usable(build, env, &roots, &mut search)
        .ok_or_else(|| search.not_found("CUTLASS", &install))
}

/// Notes in `search` what is wrong with each root before the one that is taken.
fn first_usable(
    build: &CudaExt,
    env: &BuildEnv,
    roots: &[PathBuf],
    search: &mut Search,
) -> Option<PathBuf> {
    for root in roots {
        match usable_include_dir(build, env, root) {
            Ok(include) => return Some(include),
            Err(problem) => search.looked(format!("{}, which {problem}", root.display())),
        }
    }
    None
}

/// The include directory in or at `root`, or else the end of a sentence that says what is wrong.
fn usable_include_dir(build: &CudaExt, env: &BuildEnv, root: &Path) -> Result<PathBuf, String> {
    let candidates = [
        root.join("include"),
        root.join("Library/include"),
        root.to_owned(),
    ];
    let Some(include) = candidates
        .into_iter()
        .find(|dir| dir.join("cutlass/cutlass.h").is_file())
    else {
        return Err("has no cutlass/cutlass.h".into());
    };
    if build.cutlass_versions == (Bound::Unbounded, Bound::Unbounded) {
        return Ok(include);
    }
    let header = include.join("cutlass/version.h");
    env.watch(&header);
    match release(&fs::read_text(&header, 1 << 20).unwrap_or_default()) {
        Some(release) if build.cutlass_versions.contains(&release) => Ok(include),
        Some((major, minor)) => Err(format!(
            "has release {major}.{minor}, and `{}` needs another",
            build.request.name
        )),
        None => Err("does not state its release in cutlass/version.h".into()),
    }
}

fn release(header: &str) -> Option<(u32, u32)> {
    Some((
        text::defined_number(header, "CUTLASS_MAJOR")?,
        text::defined_number(header, "CUTLASS_MINOR")?,
    ))
}

/// The command has the releases that the builder accepts, as pip spells a range.
fn install_advice(build: &CudaExt) -> String {
    let oldest = match build.cutlass_versions.0 {
        Bound::Included((major, minor)) => Some(format!(">={major}.{minor}")),
        Bound::Excluded((major, minor)) => Some(format!(">={major}.{}", minor.saturating_add(1))),
        Bound::Unbounded => None,
    };
    let limit = match build.cutlass_versions.1 {
        Bound::Included((major, minor)) => Some(format!("<{major}.{}", minor.saturating_add(1))),
        Bound::Excluded((major, minor)) => Some(format!("<{major}.{minor}")),
        Bound::Unbounded => None,
    };
    let versions = oldest
        .into_iter()
        .chain(limit)
        .collect::<Vec<_>>()
        .join(",");
    format!(
        "run `pip install --no-deps \"nvidia-cutlass{versions}\"`, or set {VARIABLE} to a checkout of CUTLASS"
    )
}
