//! What differs between the systems that host code is built for.

use std::env::consts;

use crate::env::{BuildEnv, cc_variables};
use crate::prebuilt::CharSign;

/// The conventions of one family of host compilers.
#[derive(Debug)]
pub(crate) struct Rules {
    /// What nvcc runs when it is not told.
    pub default_compiler: &'static str,
    pub object_extension: &'static str,
    /// What comes before and after the name of a static library.
    pub static_library: (&'static str, &'static str),
    pub shared_extension: &'static str,
    /// For all host code, with the shared C runtime and with the static one.
    pub code_flags: [&'static str; 2],
    pub archive_flags: &'static [&'static str],
    pub link_flags: &'static [&'static str],
    /// What the static CUDA runtime needs.
    pub system_libraries: &'static [&'static str],
    pub cxx_runtime: Option<&'static str>,
}

const GNU: Rules = Rules {
    default_compiler: "gcc",
    object_extension: "o",
    static_library: ("lib", ".a"),
    shared_extension: "so",
    code_flags: ["-fPIC", "-fPIC"],
    archive_flags: &["crsD"],
    link_flags: &["-shared"],
    system_libraries: &["dl", "rt", "pthread"],
    cxx_runtime: Some("stdc++"),
};

const MSVC: Rules = Rules {
    default_compiler: "cl",
    object_extension: "obj",
    static_library: ("", ".lib"),
    shared_extension: "dll",
    code_flags: ["/MD", "/MT"],
    archive_flags: &["/NOLOGO"],
    link_flags: &["/nologo", "/LD"],
    system_libraries: &[],
    cxx_runtime: None,
};

/// Where toolkits keep the libraries of a processor, in NVIDIA's and conda's layouts and then in Debian's.
const LINUX_DIRS: [(&str, &[&str]); 3] = [
    (
        "x86_64",
        &["targets/x86_64-linux/lib", "lib/x86_64-linux-gnu"],
    ),
    (
        "aarch64",
        &[
            "targets/sbsa-linux/lib",
            "targets/aarch64-linux/lib",
            "lib/aarch64-linux-gnu",
        ],
    ),
    (
        "powerpc64le",
        &["targets/ppc64le-linux/lib", "lib/powerpc64le-linux-gnu"],
    ),
];
const WINDOWS_DIRS: [(&str, &[&str]); 2] = [("x86_64", &["lib/x64"]), ("aarch64", &["lib/arm64"])];
/// Those of the machine that the toolkit itself runs on.
const NATIVE_DIRS: [&str; 2] = ["lib64", "lib"];

#[derive(Clone, Debug)]
pub(crate) struct Platform {
    pub triple: String,
    /// The machine that builds.
    pub host_triple: String,
    pub static_crt: bool,
    /// The directory below a CUDA toolkit's `targets` that the user chose, as for Jetson.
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
            target_dir: is_library
                .then(|| env.var("KERNELSMITH_CUDA_TARGET_DIR"))
                .flatten(),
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

    pub fn rules(&self) -> &'static Rules {
        if self.is_windows() { &MSVC } else { &GNU }
    }

    pub fn code_flag(&self) -> &'static str {
        self.rules().code_flags[usize::from(self.static_crt)]
    }

    pub fn static_library(&self, name: &str) -> String {
        let (before, after) = self.rules().static_library;
        format!("{before}{name}{after}")
    }

    /// Whether the toolkit's own libraries suit the target.
    pub fn shares_processor(&self) -> bool {
        self.triple.split('-').next() == self.host_triple.split('-').next()
    }

    /// Below a toolkit's root, best first.
    pub fn library_dirs(&self) -> Vec<&'static str> {
        let table: &[(&str, &[&str])] = if self.is_windows() {
            &WINDOWS_DIRS
        } else {
            &LINUX_DIRS
        };
        let own = table
            .iter()
            .filter(|(processor, _)| self.triple.split('-').next() == Some(processor));
        let native = NATIVE_DIRS.iter().filter(|_| self.shares_processor());
        let is_chosen = |dir: &&&str| match (dir.strip_prefix("targets/"), &self.target_dir) {
            (Some(below), Some(name)) => below.strip_suffix("/lib") == Some(name),
            _ => true,
        };
        own.flat_map(|(_, dirs)| *dirs)
            .filter(is_chosen)
            .chain(native)
            .copied()
            .collect()
    }

    /// The spellings that the `cc` crate reads of a variable such as `CXX`, the most specific first.
    pub fn variable_names(&self, name: &str) -> [String; 4] {
        cc_variables::spellings(name, &self.triple, self.is_cross())
    }
}
