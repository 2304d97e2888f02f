//! How a test describes its package.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{os, succeeds};

/// A file of the corpus that holds this number lets it reach the output. To change the file is to
/// change the number, so the build still succeeds and only its bytes can tell.
pub const NUMBER: &str = "12345";

pub struct Package {
    /// Paths from the package's root, and their text. `../bin` leads `PATH`.
    pub files: &'static [(&'static str, &'static str)],
    /// Shell commands that make the files which are not text. They run in the root.
    pub setup: &'static str,
    /// What `build.rs` would do, given the root.
    pub build: fn(&Path) -> kernelsmith::Result<kernelsmith::Artifacts>,
    /// Whether the cache must serve the unchanged package, without which no comparison could fail.
    /// It need not where a tool reads a file and reports it to nobody.
    pub must_be_cached: bool,
}

impl Package {
    pub fn write(&self, root: &Path) {
        for (path, text) in self.files {
            let path = root.join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            if text.starts_with("#!") {
                os::set_mode(&path, None);
            }
        }
        let mut shell = Command::new("sh");
        succeeds(shell.args(["-ec", self.setup]).current_dir(root));
    }

    /// Whether a file of the package has this name, or holds it.
    pub fn mentions(&self, name: &str) -> bool {
        let is_in_name = |c: char| c.is_alphanumeric() || "._-+".contains(c);
        for (path, text) in self.files {
            let mut words = text
                .split(|c| !is_in_name(c))
                .chain(path.rsplit('/').take(1));
            if words.any(|word| word == name) {
                return true;
            }
        }
        false
    }
}
