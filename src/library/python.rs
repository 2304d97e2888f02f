//! What the active Python holds, and what an extension of it is compiled and linked with.

use std::path::{Path, PathBuf};

use crate::engine::{Arg, Step};
use crate::env::{BuildEnv, Search};
use crate::pipeline::{GpuSettings, Request};
use crate::toolchain::python::PythonSearch;
use crate::util::process;
use crate::util::text::linux_hint;
use crate::{Error, ErrorKind, Result};

const SEARCH: PythonSearch = PythonSearch {
    variables: &["KERNELSMITH_PYTHON", "PYO3_PYTHON"],
    environments: &["VIRTUAL_ENV", "CONDA_PREFIX"],
    programs: &["python3", "python"],
};
const LIMITED_API: &str = "Py_LIMITED_API=0x03090000";
/// Prints lines of `KEY=VALUE`. The current directory is dropped from the import path first,
/// so that no file of the crate's is imported.
const DESCRIBE: &str = r#"
import sys
sys.path[:] = [folder for folder in sys.path if folder]
import importlib.util, sysconfig
def say(key, value): sys.stdout.buffer.write(f"{key}={value}\n".encode("utf-8", "replace"))
say("include", sysconfig.get_path("include"))
say("free-threaded", sysconfig.get_config_var("Py_GIL_DISABLED") or 0)
for folder in sys.path: say("path", folder)
spec = importlib.util.find_spec("tvm_ffi")
for folder in spec and spec.submodule_search_locations or []: say("tvm-ffi", folder)
"#;

#[derive(Debug)]
pub(crate) struct Python {
    pub program: PathBuf,
    /// What [`DESCRIBE`] printed.
    description: String,
}

impl Python {
    pub fn find(env: &BuildEnv, named: Option<&Path>) -> Result<Option<Self>> {
        let named = SEARCH.named(env, named)?.map(|(program, _)| program);
        let is_named = named.is_some();
        let Some(program) = named.or_else(|| SEARCH.search(env)) else {
            return Ok(None);
        };
        // Reading it has Cargo watch it.
        env.var_os("PYTHONPATH");
        match process::output_of(env.command(&program).args(["-B", "-c", DESCRIBE])) {
            Ok(description) => Ok(Some(Self {
                program,
                description,
            })),
            Err(error) if is_named => Err(error),
            // Windows and pyenv put stand-ins on PATH that only print advice.
            Err(_) => Ok(None),
        }
    }

    /// What [`DESCRIBE`] printed under a key.
    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.description
            .lines()
            .filter_map(move |line| line.strip_prefix(key)?.strip_prefix('='))
    }

    /// The first directory under `key` that has `header`. `advice` says how to install it.
    fn dir_with(&self, key: &str, header: &str, advice: &str) -> Result<PathBuf> {
        for dir in self.values(key).map(Path::new) {
            if dir.join(header).is_file() {
                return Ok(dir.to_owned());
            }
        }
        let headline = format!("{} has no {header}", self.program.display());
        let help = format!("{advice}, or set KERNELSMITH_PYTHON to another Python");
        Err(Error::new(ErrorKind::ToolchainMissing, headline).help(help))
    }

    fn is_free_threaded(&self) -> bool {
        self.values("free-threaded").any(|value| value != "0")
    }
}

/// What an extension is compiled with.
#[derive(Debug, Default)]
pub(crate) struct ExtensionHeaders {
    /// Each as `NAME=VALUE`.
    pub definitions: Vec<String>,
    /// The directory of `Python.h`.
    pub python: Option<PathBuf>,
    /// The package, whose `include` also holds DLPack.
    tvm_ffi: Option<PathBuf>,
}

impl ExtensionHeaders {
    pub fn find(settings: &GpuSettings, request: &Request, env: &BuildEnv) -> Result<Self> {
        let mut headers = Self::of_python(settings, request, env)?;
        if let Some(is_new_abi) = settings.cxx11_abi {
            let definition = format!("_GLIBCXX_USE_CXX11_ABI={}", u8::from(is_new_abi));
            headers.definitions.push(definition);
        }
        Ok(headers)
    }

    pub fn tvm_ffi_include_dir(&self) -> Option<PathBuf> {
        Some(self.tvm_ffi.as_ref()?.join("include"))
    }

    /// A DLL cannot leave symbols to the loader, so it links TVM-FFI's import library.
    pub fn import_library(&self) -> Option<PathBuf> {
        Some(self.tvm_ffi.as_ref()?.join("lib/tvm_ffi.lib"))
    }

    /// Tells the link of a DLL where Python's own import library is.
    pub fn add_import_library_dir(&self, link: &mut Step) {
        if let Some(include_dir) = &self.python {
            let libs = include_dir.with_file_name("libs");
            link.arg(Arg::from("/LIBPATH:").then(Arg::path(libs)));
        }
    }

    fn of_python(settings: &GpuSettings, request: &Request, env: &BuildEnv) -> Result<Self> {
        let mut headers = Self::default();
        if !settings.python_headers && !settings.tvm_ffi {
            return Ok(headers);
        }
        let python = Python::find(env, settings.python.as_deref())?.ok_or_else(no_python)?;
        env.watch_list().add_tool(&python.program);
        if settings.python_headers {
            let advice = format!(
                "install its headers{}",
                linux_hint("`apt install python3-dev`")
            );
            headers.python = Some(python.dir_with("include", "Python.h", &advice)?);
            // A free-threaded Python has no limited API, and the user's own choice of one wins.
            let mut defines = request.defines.iter();
            let is_defined = defines.any(|(name, _)| name == "Py_LIMITED_API");
            if !python.is_free_threaded() && !is_defined {
                headers.definitions.push(LIMITED_API.into());
            }
        }
        if settings.tvm_ffi {
            let advice = "run `pip install apache-tvm-ffi`";
            headers.tvm_ffi =
                Some(python.dir_with("tvm-ffi", "include/tvm/ffi/c_api.h", advice)?);
        }
        Ok(headers)
    }
}

fn no_python() -> Error {
    let mut search = Search::default();
    for variable in SEARCH.variables.iter().chain(SEARCH.environments) {
        search.looked(*variable);
    }
    search.looked("PATH");
    search.not_found(
        "Python",
        "install Python 3.9 or later, or set KERNELSMITH_PYTHON",
    )
}
