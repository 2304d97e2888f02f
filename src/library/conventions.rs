//! The conventions of the host compilers.

use super::platform::Platform;

/// The conventions of one family of host compilers.
#[derive(Debug)]
pub(crate) struct Rules {
    pub object_extension: &'static str,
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
    object_extension: "o",
    shared_extension: "so",
    code_flags: ["-fPIC", "-fPIC"],
    archive_flags: &["crsD"],
    link_flags: &["-shared"],
    system_libraries: &["dl", "rt", "pthread"],
    cxx_runtime: Some("stdc++"),
};

const MSVC: Rules = Rules {
    object_extension: "obj",
    shared_extension: "dll",
    code_flags: ["/MD", "/MT"],
    archive_flags: &["/NOLOGO"],
    link_flags: &["/nologo", "/LD"],
    system_libraries: &[],
    cxx_runtime: None,
};

impl Platform {
    pub fn rules(&self) -> &'static Rules {
        if self.is_windows() { &MSVC } else { &GNU }
    }

    pub fn code_flag(&self) -> &'static str {
        self.rules().code_flags[usize::from(self.static_crt)]
    }
}
