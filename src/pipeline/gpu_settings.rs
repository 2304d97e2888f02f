//! The settings that mean the same to both GPU builders. Their setters are in `gpu_setters.rs`.

use std::path::PathBuf;

use crate::Result;
use crate::env::{BuildEnv, EnvPrefix};

/// The ending of the variable with the user's flags for a library's C and C++ files.
pub(crate) const EXTRA_CFLAGS: &str = "EXTRA_CFLAGS";
const EXTRA_LDFLAGS: &str = "EXTRA_LDFLAGS";
/// The name in a prebuilt manifest of `compress(false)`.
pub(crate) const UNCOMPRESSED: &str = "uncompressed";

#[derive(Clone, Debug, Default)]
pub(crate) struct GpuSettings {
    pub env_prefix: EnvPrefix,
    pub system_includes: Vec<PathBuf>,
    pub host_flags: Vec<String>,
    pub link_flags: Vec<String>,
    /// A glob and a flag.
    pub file_flags: Vec<(String, String)>,
    pub device_link: bool,
    pub compress: Option<bool>,
    pub cxx11_abi: Option<bool>,
    pub python: Option<PathBuf>,
    pub python_headers: bool,
    pub tvm_ffi: bool,
}

impl GpuSettings {
    /// The directories of `system_include`, made absolute.
    pub fn system_include_dirs(&self, env: &BuildEnv) -> Vec<PathBuf> {
        let dirs = self.system_includes.iter();
        dirs.map(|dir| env.absolute(dir)).collect()
    }

    /// The user's link flags for a library, and then the build script's.
    pub fn library_link_flags(&self, env: &BuildEnv) -> Result<Vec<String>> {
        let mut flags = env.var_words(&self.env_prefix.variable(EXTRA_LDFLAGS))?;
        flags.extend_from_slice(&self.link_flags);
        Ok(flags)
    }

    /// `cxx11_abi` and `system_include`, as a prebuilt manifest holds them.
    pub fn header_settings(&self, env: &BuildEnv) -> Vec<(String, String)> {
        let mut settings = Vec::new();
        if let Some(is_new) = self.cxx11_abi {
            settings.push(("cxx11_abi".into(), is_new.to_string()));
        }
        for dir in self.system_include_dirs(env) {
            settings.push(("system_include".into(), env.show(&dir)));
        }
        settings
    }

    /// Each word of the `EXTRA_` variables that apply, as a prebuilt manifest holds it.
    ///
    /// `device_flags` is the ending of the vendor's own, such as `EXTRA_CUDAFLAGS`.
    pub fn variable_settings(
        &self,
        env: &BuildEnv,
        device_flags: &str,
        is_library: bool,
    ) -> Result<Vec<(String, String)>> {
        let mut endings = vec![device_flags];
        if is_library {
            endings.extend([EXTRA_CFLAGS, EXTRA_LDFLAGS]);
        }
        let mut settings = Vec::new();
        for ending in endings {
            let name = self.env_prefix.variable(ending);
            for word in env.var_words(&name)? {
                settings.push((name.clone(), word));
            }
        }
        Ok(settings)
    }
}
