//! Where a toolkit's libraries are: in its own directories, or wherever plain nvcc's link finds them.

use std::path::{Path, PathBuf};

use super::installation::Installation;
use crate::Result;
use crate::engine::Session;
use crate::library::link::driver::Invocation;
use crate::util::{fs, process, text};

impl Installation {
    /// The first of these files that can be found.
    pub fn library(&self, session: &Session<'_>, names: &[String]) -> Result<PathBuf> {
        for dir in &self.library_dirs {
            for name in names {
                let file = dir.join(name);
                if file.is_file() {
                    return Ok(file);
                }
            }
        }
        if let Some(file) = names.iter().find_map(|name| self.ask_linker(session, name)) {
            return Ok(file);
        }

        // `library_dirs` has only those that exist, and the error names the usual ones too.
        let mut looked_in = Vec::new();
        for dir in self.platform.library_dirs() {
            looked_in.push(self.root.join(dir));
        }
        looked_in.extend_from_slice(&self.library_dirs);
        looked_in.push("wherever nvcc's own link looks".into());
        let what = format!("{} for {}", names.join(" or "), self.platform.triple);
        Err(self.lacks(&what, &text::unique(looked_in)))
    }

    /// Has nvcc link against the file, and reads its path from the linker's trace. That covers
    /// `LIBRARY_PATH`, nvcc's variables, the system's directories, and what wrappers add.
    pub fn ask_linker(&self, session: &Session<'_>, name: &str) -> Option<PathBuf> {
        if self.platform.is_windows() {
            return None;
        }
        let env = session.env;
        let dir = session.roots.build_dir().join(".state/link-probe");
        let source = dir.join("empty.c");
        fs::write(&source, "int empty;\n").ok()?;
        let mut nvcc = self.dry_run.command(env);
        if let Some(dirs) = env.var_os("LIBRARY_PATH") {
            nvcc.env("LIBRARY_PATH", dirs);
        }
        // Nothing else is linked, so that no other missing library can fail the link.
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

    /// The host compiler with its flags, as plain nvcc would run it to link code that has these flags.
    pub fn link_driver(&self, session: &Session<'_>, flags: &[String]) -> Option<Invocation> {
        if self.platform.is_windows() {
            return None;
        }
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        // A wrong flag fails the compile too, which reports it.
        let stages = self.dry_run.stages(session, &flags).ok()?;
        let mut commands = stages.lines().filter_map(|line| line.strip_prefix("#$ "));
        let link = commands.rfind(|command| command.contains("--start-group"))?;
        let words = text::split_words(link, false)?;
        let (program, words) = words.split_first()?;

        let mut args = Vec::new();
        if let Some(compiler) = &self.ccbin {
            args.extend_from_slice(&compiler.args);
        }
        for word in words {
            // A dry run does not write its objects, and we choose the runtime.
            let is_object = word.contains("tmpxft_") && word.ends_with(".o");
            if !is_object
                && !["-lcudadevrt", "-lcudart_static", "-lcudart"].contains(&word.as_str())
            {
                args.push(word.clone());
            }
        }
        let program = session.env.named_program(program, "nvcc").ok()?;
        Some(Invocation::new(&program, args))
    }
}
