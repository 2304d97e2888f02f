//! Refusing a code object in which a runtime would not find what the user expects.

use std::path::{Path, PathBuf};

use crate::amdgpu::reader;
use crate::engine::Hook;
use crate::util::fs;
use crate::{Error, Format, Result};

/// What a finished code object must hold, besides at least one kernel.
pub(super) struct Expected {
    pub target: String,
    /// Those of `export_symbol`.
    pub variables: Vec<String>,
    /// Whether a kernel may lack the function symbol that only HIP needs.
    pub hsa_only: bool,
}

impl Expected {
    /// The check for the step that makes `file`.
    pub fn check_of(self, file: &Path) -> Hook {
        let file_name = fs::file_name(file);
        Hook::new(move |scratch| self.check(&fs::read(&scratch.join(&file_name))?))
    }

    fn check(&self, bytes: &[u8]) -> Result<()> {
        let object = reader::code_object(bytes, Format::Hsaco)?;
        if object.arch != self.target {
            let headline = format!("the object is for {}, not {}", object.arch, self.target);
            return Err(Error::object(headline)
                .help("remove the flag or the wrapper script that changes the architecture"));
        }
        if object.kernels.is_empty() {
            return Err(Error::object("the object has no kernel").help(
                "mark one `[[clang::amdgpu_kernel]]` in C, `kernel` in OpenCL C, or `__global__` in HIP",
            ));
        }

        let exported = reader::exported_symbols(bytes).unwrap_or_default();
        for name in &self.variables {
            if !exported.contains(name.as_bytes()) {
                return Err(missing_variable(name));
            }
        }
        for kernel in &object.kernels {
            let name = &kernel.name;
            // HSA finds a kernel by its descriptor, and HIP by its function symbol.
            let descriptor = format!("{name}.kd");
            if !exported.contains(descriptor.as_bytes()) {
                let headline = format!("the loader could not find the kernel `{name}`");
                return Err(Error::object(headline).help(
                    "give it `[[gnu::visibility(\"protected\")]]`, and do not make it `static`",
                ));
            }
            if !self.hsa_only && !exported.contains(name.as_bytes()) {
                let headline =
                    format!("HIP could not find the kernel `{name}`: it has no function symbol");
                return Err(Error::object(headline).help(
                    "remove the flag or pass that hides the symbol, or call `hsa_only(true)` if only HSA loads it",
                ));
            }
        }
        Ok(())
    }
}

/// Fails unless each variable is exported by at least one of the objects.
pub(super) fn require_in_any(objects: &[PathBuf], variables: &[String]) -> Result<()> {
    let mut missing: Vec<_> = variables.iter().collect();
    for object in objects {
        if missing.is_empty() {
            break;
        }
        let bytes = fs::read(object)?;
        let exported = reader::exported_symbols(&bytes).unwrap_or_default();
        missing.retain(|name| !exported.contains(name.as_bytes()));
    }
    match missing.first() {
        Some(name) => Err(missing_variable(name)),
        None => Ok(()),
    }
}

fn missing_variable(name: &str) -> Error {
    Error::object(format!(
        "export_symbol(): the object has no symbol `{name}` to export"
    ))
    .help("define it without `static`, and in HIP as `extern \"C\"`")
}
