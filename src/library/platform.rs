//! What differs between the systems that host code is built for.

use std::env::consts;

use crate::env::{BuildEnv, cc_variables};
use crate::prebuilt::CharSign;

#[derive(Clone, Debug)]
pub(crate) struct Platform {
    pub triple: String,
    /// The machine that builds.
    pub host_triple: String,
    pub static_crt: bool,
    /// The directory below a CUDA toolkit's `targets` that the user chose, as for Jetson.
    #[cfg(any(feature = "cuda", feature = "prebuilt"))]
    pub target_dir: Option<String>,
}

/// Whether `char` is unsigned on the target, if that differs from this machine. Device code follows its host.
pub(crate) fn has_other_char(env: &BuildEnv) -> Option<bool> {
    let is_unsigned = |triple: &str| {
        let is_exception = triple.contains("-windows") || triple.contains("-apple");
        !is_exception
            && ["aarch64", "arm", "powerpc", "riscv", "s390x"]
                .iter()
                .any(|start| triple.starts_with(start))
    };
    let (target, host) = (
        is_unsigned(env.cargo_var("TARGET")?),
        is_unsigned(env.cargo_var("HOST")?),
    );
    (target != host).then_some(target)
}

/// The sign of `char` on the target.
pub(crate) fn char_sign(env: &BuildEnv) -> CharSign {
    match has_other_char(env) {
        Some(true) => CharSign::Unsigned,
        Some(false) => CharSign::Signed,
        None => CharSign::NATIVE,
    }
}

impl Platform {
    /// Device code is the same for every `TARGET`, so only a library is ever cross-compiled.
    pub fn of(env: &BuildEnv, is_library: bool) -> Self {
        let system = if cfg!(windows) {
            "pc-windows-msvc"
        } else {
            "unknown-linux-gnu"
        };
        let host_triple = env
            .cargo_var("HOST")
            .map_or(format!("{}-{system}", consts::ARCH), Into::into);
        let for_library = |name: &str| env.cargo_var(name).filter(|_| is_library);
        let features = for_library("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
        Self {
            triple: for_library("TARGET").map_or(host_triple.clone(), Into::into),
            static_crt: features.split(',').any(|feature| feature == "crt-static"),
            #[cfg(any(feature = "cuda", feature = "prebuilt"))]
            target_dir: if is_library {
                env.var("KERNELSMITH_CUDA_TARGET_DIR")
            } else {
                None
            },
            host_triple,
        }
    }

    /// nvcc on Windows works with MSVC only, whichever toolchain Rust uses.
    pub fn is_windows(&self) -> bool {
        self.triple.contains("-windows")
    }

    pub fn is_cross(&self) -> bool {
        self.triple != self.host_triple
    }

    pub fn static_library(&self, name: &str) -> String {
        if self.is_windows() {
            format!("{name}.lib")
        } else {
            format!("lib{name}.a")
        }
    }

    /// Whether `CXXSTDLIB_STATIC` is on, by the rule of the `cc` crate.
    pub fn has_static_cxx_runtime(&self, env: &BuildEnv) -> bool {
        let names = self.variable_names("CXXSTDLIB_STATIC");
        let value = names.iter().find_map(|name| env.var(name));
        value.is_some_and(|value| !["0", "no", "false"].contains(&value.as_str()))
    }

    /// The spellings that the `cc` crate reads of a variable such as `CXX`, the most specific first.
    pub fn variable_names(&self, name: &str) -> [String; 4] {
        cc_variables::spellings(name, &self.triple, self.is_cross())
    }
}
