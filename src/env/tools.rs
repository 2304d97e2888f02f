//! Which environment variables reach a compiler. Each is part of the key, or is in [`UNKEYED`].

use std::collections::BTreeMap;
use std::path::Path;

use super::build_env::BuildEnv;
use super::script::Script;
use crate::util::text::is_listed;

pub(crate) type Variables = BTreeMap<String, String>;

/// These reach every tool, and cannot change its output. A `*` stands for the rest of a name.
const UNKEYED: [&str; 8] = [
    // Where programs and their libraries are. The key has the bytes of those that were found.
    "PATH PATHEXT LD_LIBRARY_PATH DYLD_* NIX_LD NIX_LD_* PYENV_ROOT RUSTUP_* CARGO_HOME",
    // The user's own directories, and those for temporary files.
    "HOME USER LOGNAME XDG_* TMPDIR TMP TEMP",
    // The language of messages.
    "LANG LANGUAGE LC_* LOCALE_ARCHIVE",
    // The jobserver.
    "CARGO_MAKEFLAGS MAKEFLAGS MFLAGS",
    // Compiler wrappers, and how they reach their stores.
    "SCCACHE_* CCACHE_* DISTCC_* ICECC_* AWS_* ACTIONS_* GOOGLE_* AZURE_* ALIBABA_* SSL_CERT_*",
    "HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy",
    // What Windows needs in order to start a program.
    "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC USERPROFILE APPDATA LOCALAPPDATA PROGRAM* PROCESSOR_*",
    // Emulators, and build sandboxes that load themselves into every process.
    "WINE* QEMU_* LD_PRELOAD SANDBOX_* FAKEROOT* PSEUDO_* NIX_BUILD_TOP NIX_STORE",
];

/// Any compiler may read these: MSVC, Apple's and conda's.
const PLATFORM: &str = "INCLUDE LIB LIBPATH CL _CL_ LINK _LINK_ SDKROOT DEVELOPER_DIR \
    MACOSX_DEPLOYMENT_TARGET CONDA_BUILD_SYSROOT";

/// Nix's wrappers read these in the files that they source.
const NIX: &str =
    "NIX_CFLAGS_* NIX_CXXSTDLIB_* NIX_LDFLAGS* NIX_CC_* NIX_BINTOOLS_* NIX_HARDENING_*";

/// Cargo and shells set these anew for each run, and the rest are addressed to us.
pub(super) const NEVER_PASSED: &str = "CARGO* OUT_DIR NUM_JOBS PWD OLDPWD SHLVL KERNELSMITH_*";

pub(super) fn is_unkeyed(name: &str) -> bool {
    UNKEYED.iter().any(|list| is_listed(list, name))
}

impl BuildEnv {
    /// The platform's variables, and those that the program names if it is a script.
    pub fn variables_for(&self, program: &Path) -> Variables {
        self.variables_in(Script::read(program).as_ref())
    }

    /// The platform's variables, and those that a wrapper script may read.
    pub fn variables_in(&self, script: Option<&Script>) -> Variables {
        let mut names: Vec<&str> = PLATFORM.split(' ').collect();
        if let Some(script) = script {
            names.extend(self.names().filter(|name| is_listed(NIX, name)));
            for (word, is_expanded) in script.words() {
                // A word with no `$` counts if it names a variable that is set, since the script may
                // not be a shell's.
                let is_set = self.untracked(word).is_some() && !is_listed(NEVER_PASSED, word);
                if (is_expanded || is_set) && !is_unkeyed(word) {
                    names.push(word);
                }
            }
        }
        let mut variables = Variables::new();
        for name in names {
            // Cargo would compare one of its own with the value outside the build, which is unset.
            let value = if is_listed(NEVER_PASSED, name) {
                self.cargo_var(name).map(Into::into)
            } else {
                self.var(name)
            };
            if let Some(value) = value {
                variables.insert(name.to_owned(), value);
            }
        }
        variables
    }
}
