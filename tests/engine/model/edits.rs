//! The things that can happen between two builds.

use std::fs;
use std::mem::take;

use super::Model;
use super::state::{COMMON, FOLDERS, Files, HOMES, SYSTEM};
use crate::support::*;

/// A name that stands here twice is twice as likely.
const EDITS: &str = "source source header header shadow shadow delete delete delete delete rename \
    optional revert revert race define archs variable compiler clean profile unrelated break comment \
    comment touch move upgrade links swap noise library prebuilt \
    switch switch switch switch outside outside shadow-outside equalise";

impl Model {
    /// The checkouts differ from the start.
    pub(super) fn write_first_files(&mut self) {
        for _ in 0..2 {
            for (header, home) in HOMES.into_iter().enumerate() {
                self.write_header(home, header);
            }
            self.state.switch_checkout();
        }
        // Each outside header alone decides one source, so that neither hides a stale result of the other.
        self.write_source_that_reads(0, &[0, 3]);
        self.write_source_that_reads(1, &[1, 4]);
    }

    /// Makes one edit, and returns its name.
    pub(super) fn edit(&mut self) -> &'static str {
        self.history.push(self.state.clone());
        loop {
            let names: Vec<_> = EDITS.split(' ').collect();
            let edit = self.random.choice(names).unwrap();
            if self.try_edit(edit) {
                return edit;
            }
        }
    }

    /// False if the edit cannot be made now.
    fn try_edit(&mut self, edit: &str) -> bool {
        let folder = self.random.choice(FOLDERS).unwrap();
        let header = self.random.usize(..HOMES.len());
        let outside_header = self.random.usize(3..HOMES.len());
        let number = self.random.u32(..3);
        let any_file = self.random.choice(self.state.files.keys()).unwrap().clone();
        let can_go = self.can_go(&any_file);
        let state = &mut self.state;
        match edit {
            "source" => self.write_source(number),
            "header" => self.write_header(HOMES[header], header),
            "shadow" => self.write_header(folder, header),
            "delete" | "rename" if !can_go => return false,
            "delete" => _ = state.files.remove(&any_file),
            "rename" => self.rename(&any_file, folder, number),
            "optional" => state.write(format!("{folder}/opt.h"), String::new()),
            "comment" => state.files.get_mut(&any_file).unwrap().comments += 1,
            "links" => state.links ^= true,
            "swap" => self.swap_directories(),
            "unrelated" => {
                let text = self.random.u64(..).to_string();
                self.project()
                    .write(format!("{folder}/notes{number}.txt"), text);
            }

            "switch" => state.switch_checkout(),
            "outside" => self.write_header(HOMES[outside_header], outside_header),
            // It hides the one in `SYSTEM`, in this checkout alone.
            "shadow-outside" => self.write_header(COMMON, 4),
            "equalise" => _ = state.replace_outside(state.other_outside.clone()),

            "define" => state.define = number,
            "archs" => state.archs = self.random.usize(1..4),
            "variable" => state.cpath ^= true,
            "noise" => {
                _ = self
                    .checkout()
                    .project
                    .env("SOME_OTHER_VARIABLE", number.to_string())
            }
            "profile" => state.release ^= true,

            "compiler" => state.kit ^= 1,
            "upgrade" => state.kits[state.kit] ^= 1,
            "touch" => self.touch_tools(),
            "move" => self.move_tools(),

            "revert" => {
                let back = self.random.usize(..self.history.len().min(6));
                *state = self.history[self.history.len() - 1 - back].clone();
            }
            "clean" => _ = succeeds(&mut self.cargo(&format!("clean -p {}", self.project().name))),
            "race" => self.race(number, header),
            "break" => self.break_a_source(),
            "library" if self.vendor.extension != "cu" => return false,
            "library" => self.check_library(),
            "prebuilt" => self.edit_beside_a_prebuilt_folder(header),
            _ => panic!("there is no edit named {edit}"),
        }
        true
    }

    /// Whether the package still builds without this file.
    fn can_go(&self, path: &str) -> bool {
        for (header, home) in HOMES.into_iter().enumerate() {
            if path == format!("{home}/h{header}.h") {
                return false;
            }
        }
        self.state.sources() != [path]
    }

    /// Header 1 includes header 2.
    fn write_header(&mut self, folder: &str, number: usize) {
        let value = self.random.u16(..);
        let code = match number {
            1 => format!("#include \"h2.h\"\n#define H1 ({value} + H2)\n"),
            _ => format!("#define H{number} {value}\n"),
        };
        self.state.write(format!("{folder}/h{number}.h"), code);
    }

    /// It reads one header of the package, and may read each of the two that lie outside.
    fn write_source(&mut self, number: u32) {
        let mut headers = vec![self.random.usize(..3)];
        for outside in 3..HOMES.len() {
            if self.random.bool() {
                headers.push(outside);
            }
        }
        self.write_source_that_reads(number, &headers);
    }

    fn write_source_that_reads(&mut self, number: u32, headers: &[usize]) {
        let value = self.random.u16(..);
        let mut includes = String::new();
        let mut sum = format!("{value} + DEFINE");
        for header in headers {
            includes += &format!("#include \"h{header}.h\"\n");
            sum += &format!(" + H{header}");
        }
        if self.random.bool() {
            sum += "\n#if __has_include(\"opt.h\")\n+ 1\n#endif\n";
        }
        let kernel = self.vendor.kernel;
        let code = format!("{includes}{kernel} void k{value}_{number}(int *p) {{ *p = {sum}; }}\n");
        self.state
            .write(format!("k/s{number}.{}", self.vendor.extension), code);
    }

    /// A real rename, which keeps the file's old time.
    fn rename(&mut self, path: &str, folder: &str, number: u32) {
        let moved = match path.rsplit_once('/').unwrap().1 {
            name if name.ends_with(".h") => format!("{folder}/{name}"),
            _ => format!("k/s{number}.{}", self.vendor.extension),
        };
        fs::rename(self.project().path(path), self.project().path(&moved)).unwrap();
        let file = self.state.files.remove(path).unwrap();
        self.state.files.insert(moved, file);
        self.checkout().files = self.state.files.clone();
    }

    /// `first` and `env` change places, and their files keep their times.
    fn swap_directories(&mut self) {
        for (from, to) in [("first", "aside"), ("env", "first"), ("aside", "env")] {
            fs::rename(self.project().path(from), self.project().path(to)).unwrap();
        }
        let mut swapped = Files::new();
        for (path, file) in take(&mut self.state.files) {
            let path = match path.split_once('/').unwrap() {
                ("first", name) => format!("env/{name}"),
                ("env", name) => format!("first/{name}"),
                _ => path,
            };
            swapped.insert(path, file);
        }
        self.state.files = swapped.clone();
        self.checkout().files = swapped;
        // Cargo sees a rename only in the time of the directory around it, which here is the package's root.
        self.project()
            .write("first/notes.txt", self.history.len().to_string());
    }

    fn touch_tools(&self) {
        let mut find = self.project().command("find");
        succeeds(
            find.arg(&self.tools)
                .args("-type f -exec touch {} +".split(' ')),
        );
    }

    fn move_tools(&mut self) {
        let moved = self
            .tools
            .with_file_name(format!("sdk{}", self.history.len()));
        fs::rename(&self.tools, &moved).unwrap();
        self.tools = moved;
    }

    /// A header changes after the compiler has read it. See `vendor::RACE`.
    fn race(&mut self, source: u32, header: usize) {
        self.write_source(source);
        self.apply();
        self.write_header(HOMES[header], header);
        let path = format!("{}/h{header}.h", HOMES[header]);
        let text = self.state.files[&path].text();
        self.project()
            .write("pending.to", path)
            .write("pending", text);
        succeeds(&mut self.cargo("build"));
        let has_landed = !self.project().path("pending").exists();
        assert!(has_landed, "the edit was to land during that build");
        self.checkout().files = self.state.files.clone();
    }

    /// The next build finds it mended.
    fn break_a_source(&mut self) {
        let source = self.state.sources().remove(0);
        self.project().write(&source, "#include \"gone.h\"\n");
        assert_has(fails(&mut self.cargo("build")), &["gone.h"]);
        self.checkout().files.remove(&source);
    }

    /// The folder must serve until the edit, and then only if the edit does not matter.
    fn edit_beside_a_prebuilt_folder(&mut self, header: usize) {
        // A manifest does not stand for CPATH.
        self.state.cpath = false;
        self.checkout().project.env("MODEL_PREBUILT", "on");
        for mode in ["update", "check"] {
            self.checkout().project.env("KERNELSMITH_PREBUILT", mode);
            self.check(&format!("with KERNELSMITH_PREBUILT={mode}"));
        }
        self.checkout().project.env("KERNELSMITH_PREBUILT", "");
        // Not `SYSTEM`, the last of them, which a manifest counts as part of the toolchain.
        let folder = FOLDERS[self.random.usize(..FOLDERS.len() - 1)];
        self.write_header(folder, header);
        self.check(&format!(
            "after writing {folder}/h{header}.h beside a prebuilt folder"
        ));
        self.checkout().project.env("MODEL_PREBUILT", "");
    }

    /// A static library of the same sources must hold the machine code of plain nvcc.
    fn check_library(&mut self) {
        let mut build = kernelsmith::CudaExt::new("library");
        build
            .files(["k/*.cu"])
            .includes(["first", "second", COMMON])
            .flags(["-isystem", self.project().path(SYSTEM).to_str().unwrap()])
            .define("DEFINE", &*self.state.define.to_string())
            .compress(false)
            .output(kernelsmith::CudaOutput::StaticLib);
        let artifacts = self.project().kernels().add(&build).compile().unwrap();
        let library = fs::read(artifacts.library().unwrap()).unwrap();
        for (arch, cubin) in self.reference() {
            let is_held = library.windows(cubin.len()).any(|bytes| bytes == cubin);
            assert!(is_held, "the library is stale for {arch}");
        }
    }
}
