//! Having Cargo watch a toolchain.

use std::path::Path;

use super::watch::{WatchList, is_shared};
use crate::util::fs::{self, RealPath};

impl WatchList {
    /// Watches a program, and all through which it can be switched for another.
    pub fn add_tool(&mut self, program: &Path) {
        self.add(program);
        for link in fs::links_to(program) {
            self.add_link(&link);
        }
        // Package managers replace a file by rename and keep its old time. Only its directory shows that.
        if let Ok(real) = program.real_path()
            && let Some(dir) = real.parent()
            && dir.ends_with("bin")
        {
            self.add_toolkit_dir(dir);
        }
    }

    /// Watches all below a directory, unless others install into it too.
    pub fn add_toolkit_dir(&mut self, dir: &Path) {
        if !is_shared(dir) {
            self.add(dir);
        }
    }

    fn add_link(&mut self, link: &Path) {
        if let Some(dir) = self.dir_that_shows_link(link) {
            self.add(dir);
        }
    }

    /// Watches each symlink through which a directory can be switched, and nothing else of it.
    #[cfg(feature = "cmake")]
    pub fn add_links_to(&mut self, dir: &Path) {
        for link in self.near_links(dir) {
            self.add_link(&link);
        }
    }
}
