//! Where a toolkit's libraries are: in its own directories, or wherever plain nvcc's link finds them.

use std::path::{Path, PathBuf};

use super::installation::Installation;
use crate::Result;
use crate::engine::Session;
use crate::library::link_flags::Sdk;
use crate::util::{fs, process, text};

impl Installation {
    /// The first of these files that can be found.
    pub fn library(&self, session: &Session<'_>, names: &[String]) -> Result<PathBuf> {
        let mut candidates = self
            .library_dirs
            .iter()
            .flat_map(|dir| names.iter().map(|name| dir.join(name)));
        let found = candidates
            .find(|file| file.is_file())
            .or_else(|| names.iter().find_map(|name| self.ask_linker(session, name)));
        found.ok_or_else(|| {
            let usual = self
                .platform
                .library_dirs()
                .into_iter()
                .map(|dir| self.root.join(dir));
            let mut dirs = text::unique(usual.chain(self.library_dirs.iter().cloned()));
            dirs.push("wherever nvcc's own link looks".into());
            self.lacks(
                &format!("{} for {}", names.join(" or "), self.platform.triple),
                &dirs,
            )
        })
    }

    /// Has nvcc link against the file, and reads its path from the linker's trace. That covers
    /// `LIBRARY_PATH`, nvcc's variables, the system's directories, and what wrappers add.
    pub fn ask_linker(&self, session: &Session<'_>, name: &str) -> Option<PathBuf> {
        if self.platform.is_windows() {
            return None;
        }
        let (env, dir) = (
            session.env,
            session.roots.build_dir().join(".state/link-probe"),
        );
        let source = dir.join("empty.c");
        fs::write(&source, "int empty;\n").ok()?;
        let mut nvcc = self.dry_run.command(env);
        if let Some(dirs) = env.var_os("LIBRARY_PATH") {
            nvcc.env("LIBRARY_PATH", dirs);
        }
        nvcc.args([
            "-shared",
            "--cudart=none",
            "--cudadevrt=none",
            "--no-device-link",
            "-Xlinker=--trace",
        ]);
        nvcc.arg(source)
            .arg(format!("-l:{name}"))
            .arg("-o")
            .arg(dir.join("empty.so"));
        let trace = process::output_of(&mut nvcc).ok()?;
        let mut files = trace.lines().map(|line| fs::tidy(Path::new(line.trim())));
        files.find(|file| file.ends_with(name) && file.is_absolute())
    }
}

impl Sdk for Installation {
    fn library_dirs(&self) -> &[PathBuf] {
        &self.library_dirs
    }

    fn find_elsewhere(&self, session: &Session<'_>, file_name: &str) -> Option<PathBuf> {
        // The system's libraries are left to the linker that Cargo runs.
        let is_nvidias = ["libcu", "libnv", "libnpp", "libnccl"]
            .iter()
            .any(|start| file_name.starts_with(start));
        is_nvidias.then(|| self.ask_linker(session, file_name))?
    }
}
