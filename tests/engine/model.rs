//! Random edits to a real crate. After each, the embedded bytes must equal those of plain nvcc, or for
//! AMD those of a build with no cache in an empty folder. Only what the edit touched may have been compiled.
//!
//! `KERNELSMITH_TEST_EDITS` and `KERNELSMITH_TEST_SEED` make a longer or another run.

use crate::toolkit::{self, make_old, replace_with_old_script, repoint, take_log};
use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Write;
use std::mem::take;
use std::path::{Path, PathBuf};

use crate::count;
use crate::support::*;

/// In the order in which `#include "…"` searches them. `env` is searched only while CPATH is set.
const FOLDERS: [&str; 4] = ["k", "first", "second", "env"];
const EDITS: &str = "source source header header shadow shadow delete delete delete rename optional revert revert race \
                     define archs variable compiler clean profile unrelated break \
    comment comment touch move upgrade links swap noise library prebuilt";
const PRINT_HASHES: &str = r#"use std::hash::*;
kernelsmith::include_kernels!("k");
fn main() {
    for code in MODULES.iter().flat_map(|module| module.objects()) {
        println!("{} {}", code.arch(), BuildHasherDefault::<DefaultHasher>::default().hash_one(code.bytes()));
    }
}"#;

type Objects = Vec<(String, Vec<u8>)>;

#[derive(Clone)]
struct Vendor {
    builder: &'static str,
    /// The architecture and the bytes of each object that the program must have.
    oracle: fn(&Model) -> Objects,
    extension: &'static str,
    kernel: &'static str,
    archs: [&'static str; 2],
    arch_variable: &'static str,
    compiler_variable: &'static str,
    compiler: &'static str,
    /// Installs one of two releases, or upgrades to it in place. Its compiles go to a log.
    install: fn(kit: &Path, log: &Path, release: usize),
    /// How a compile's command names each of `archs`.
    compiled_archs: [&'static str; 2],
    /// What only a compile's command holds.
    compile_marker: &'static str,
}

#[derive(Clone, Debug, Default)]
struct State {
    files: BTreeMap<String, String>,
    define: u32,
    /// One bit for each of the vendor's two.
    archs: usize,
    cpath: bool,
    /// The release in each of two directories, and the one to which the link leads.
    kits: [usize; 2],
    kit: usize,
    release: bool,
    /// How many lines of comment each file starts with.
    comments: BTreeMap<String, usize>,
    /// Whether headers are written as links to links to old files.
    links: bool,
}

impl State {
    fn sources(&self) -> Vec<String> {
        self.files
            .keys()
            .filter(|path| !path.ends_with(".h"))
            .cloned()
            .collect()
    }

    fn text(&self, path: &str) -> Option<String> {
        let comments = "// A comment.\n".repeat(self.comments.get(path).copied().unwrap_or(0));
        Some(comments + self.files.get(path)?)
    }

    /// All that may make a source compile: its text, the settings, and each file named like a header that it reads.
    fn signature(&self, source: &str, arch: &str) -> String {
        let mut signature = format!(
            "{source} {arch} {} {} {}\n",
            self.define, self.cpath, self.kits[self.kit]
        );
        let mut unread = vec![source.to_owned()];
        while let Some(file) = unread.pop() {
            signature += &self.files[&file];
            for name in self.files[&file]
                .split('"')
                .filter(|part| part.ends_with(".h"))
            {
                let folders = FOLDERS
                    .iter()
                    .filter(|folder| self.cpath || **folder != "env");
                let namesakes: Vec<_> = folders
                    .map(|folder| format!("{folder}/{name}"))
                    .filter(|path| self.files.contains_key(path))
                    .collect();
                signature += &namesakes.join(" ");
                // A header is looked for beside its includer, and never beside the source as well.
                let own = file.split('/').next().unwrap();
                let beside = namesakes.iter().find(|path| path.starts_with(own));
                unread.extend(
                    beside
                        .or(namesakes.iter().find(|path| !path.starts_with("k/")))
                        .cloned(),
                );
            }
        }
        signature
    }
}

struct Model {
    vendor: Vendor,
    project: Project,
    random: fastrand::Rng,
    state: State,
    on_disk: State,
    history: Vec<State>,
    /// Holds both toolkits, and the link `kit`.
    tools: PathBuf,
    log: PathBuf,
    /// The signatures that recent builds had, and so must be in the cache.
    built: VecDeque<Vec<String>>,
}

impl Model {
    fn new(vendor: Vendor, seed: u64) -> Self {
        let mut project = Project::new();
        let (tools, log) = (
            project.home.path().join("sdk0"),
            project.home.path().join("compiles"),
        );
        for release in 0..2 {
            (vendor.install)(&tools.join(format!("kit{release}")), &log, release);
        }
        project.env("MODEL_PREBUILT", "");
        let build_rs = format!(
            r#"println!("cargo::rerun-if-env-changed=MODEL_DEFINE");
            let define = std::env::var("MODEL_DEFINE").unwrap();
            println!("cargo::rerun-if-env-changed=MODEL_PREBUILT");
               let mut builder = {}.clone();
               if std::env::var("MODEL_PREBUILT").is_ok_and(|value| value == "on") {{ builder.prebuilt("prebuilt"); }}
               builder.files(["k/*.{}"]).includes(["first", "second"]).define("DEFINE", define.as_str()).compile()?;"#,
            vendor.builder, vendor.extension
        );
        project.make_crate(&[], &build_rs, PRINT_HASHES);
        FOLDERS
            .iter()
            .for_each(|folder| fs::create_dir(project.path(folder)).unwrap());
        let (state, on_disk) = (
            State {
                archs: 1,
                kits: [0, 1],
                ..State::default()
            },
            State {
                kit: 9,
                kits: [0, 1],
                ..State::default()
            },
        );
        let random = fastrand::Rng::with_seed(seed);
        let mut model = Self {
            vendor,
            project,
            random,
            state,
            on_disk,
            history: Vec::new(),
            tools,
            log,
            built: VecDeque::new(),
        };
        (0..3).for_each(|number| model.write_header("second", number));
        (0..2).for_each(|number| model.write_source(number));
        model
    }

    /// Header 1 includes header 2.
    fn write_header(&mut self, folder: &str, number: u32) {
        let (include, more) = if number == 1 {
            ("#include \"h2.h\"\n", " + H2")
        } else {
            ("", "")
        };
        self.state.files.insert(
            format!("{folder}/h{number}.h"),
            format!(
                "{include}#define H{number} ({}{more})\n",
                self.random.u16(..)
            ),
        );
    }

    fn write_source(&mut self, number: u32) {
        let (header, value) = (self.random.u32(..3), self.random.u16(..));
        let optional = if self.random.bool() {
            "#if __has_include(\"opt.h\")\n+ 1\n#endif\n"
        } else {
            ""
        };
        let kernel = format!(
            "{} void k{value}_{number}(int *p) {{ *p = {value} + H{header} + DEFINE\n{optional}; }}\n",
            self.vendor.kernel
        );
        self.state.files.insert(
            format!("k/s{number}.{}", self.vendor.extension),
            format!("#include \"h{header}.h\"\n{kernel}"),
        );
    }

    fn edit(&mut self) -> &'static str {
        self.history.push(self.state.clone());
        let (folder, header, number) = (
            FOLDERS[self.random.usize(..4)],
            self.random.u32(..3),
            self.random.u32(..3),
        );
        let any_file = self.random.choice(self.state.files.keys()).unwrap().clone();
        let state = &mut self.state;
        let can_go = !any_file.starts_with("second/h") && state.sources() != [any_file.clone()];
        let edit = self
            .random
            .choice(EDITS.split(' ').collect::<Vec<_>>())
            .unwrap();
        match edit {
            "source" => self.write_source(number),
            "header" => self.write_header("second", header),
            "shadow" => self.write_header(folder, header),
            "delete" if can_go => drop(state.files.remove(&any_file)),
            "rename" if can_go => {
                let moved = match any_file.split_once('/').unwrap().1 {
                    name if name.ends_with(".h") => format!("{folder}/{name}"),
                    _ => format!("k/s{number}.{}", self.vendor.extension),
                };
                // A real rename, which keeps the file's old time.
                fs::rename(self.project.path(&any_file), self.project.path(&moved)).unwrap();
                for files in [&mut state.files, &mut self.on_disk.files] {
                    let text = files.remove(&any_file).unwrap();
                    files.insert(moved.clone(), text);
                }
                for comments in [&mut state.comments, &mut self.on_disk.comments] {
                    let count = comments.remove(&any_file).unwrap_or(0);
                    comments.insert(moved.clone(), count);
                }
            }
            "optional" => drop(state.files.insert(format!("{folder}/opt.h"), String::new())),
            "revert" => {
                *state = self.history
                    [self.history.len() - 1 - self.random.usize(..self.history.len().min(6))]
                .clone()
            }
            "race" => self.race(number, header),
            "define" => state.define = self.random.u32(..3),
            "archs" => state.archs = self.random.usize(1..4),
            "variable" => state.cpath ^= true,
            "compiler" => state.kit ^= 1,
            "upgrade" => state.kits[state.kit] ^= 1,
            "comment" => *state.comments.entry(any_file).or_default() += 1,
            "links" => state.links ^= true,
            "noise" => _ = self.project.env("SOME_OTHER_VARIABLE", number.to_string()),
            "touch" => {
                let mut find = self.project.command("find");
                succeeds(
                    find.arg(&self.tools)
                        .args("-type f -exec touch {} +".split(' ')),
                );
            }
            "move" => {
                let moved = self
                    .tools
                    .with_file_name(format!("sdk{}", self.history.len()));
                fs::rename(&self.tools, &moved).unwrap();
                self.tools = moved;
            }
            "swap" => self.swap_directories(),
            "library" if self.vendor.extension == "cu" => self.check_library(),
            "prebuilt" => self.edit_beside_a_prebuilt_folder(folder, header),
            "clean" => drop(succeeds(
                &mut self.cargo(&format!("clean -p {}", self.project.name)),
            )),
            "profile" => state.release ^= true,
            "unrelated" => {
                _ = self.project.write(
                    format!("{folder}/notes{number}.txt"),
                    self.random.u64(..).to_string(),
                )
            }
            "break" => self.break_and_mend(),
            _ => return self.edit(),
        }
        edit
    }

    fn race(&mut self, number: u32, header: u32) {
        self.write_source(number);
        self.apply();
        self.write_header("second", header);
        let path = format!("second/h{header}.h");
        self.project
            .write("pending.to", &path)
            .write("pending", self.state.text(&path).unwrap());
        succeeds(&mut self.cargo("build"));
        assert!(
            !self.project.path("pending").exists(),
            "the edit was to land during that build"
        );
        self.on_disk
            .files
            .insert(path.clone(), self.state.files[&path].clone());
    }

    /// `first` and `env` change places, and their files keep their times.
    fn swap_directories(&mut self) {
        for (from, to) in [("first", "aside"), ("env", "first"), ("aside", "env")] {
            fs::rename(self.project.path(from), self.project.path(to)).unwrap();
        }
        let swapped = |path: String| match path.split_once('/').unwrap() {
            ("first", name) => format!("env/{name}"),
            ("env", name) => format!("first/{name}"),
            _ => path,
        };
        for state in [&mut self.state, &mut self.on_disk] {
            state.files = take(&mut state.files)
                .into_iter()
                .map(|(path, text)| (swapped(path), text))
                .collect();
            state.comments = take(&mut state.comments)
                .into_iter()
                .map(|(path, count)| (swapped(path), count))
                .collect();
        }
        // Cargo sees a rename only in the time of the directory around it, which here is the package's root.
        self.project
            .write("first/notes.txt", self.history.len().to_string());
    }

    /// The folder must serve until the edit, and then only if the edit does not matter.
    fn edit_beside_a_prebuilt_folder(&mut self, folder: &str, header: u32) {
        // A manifest does not stand for CPATH.
        self.state.cpath = false;
        self.project
            .env("MODEL_PREBUILT", "on")
            .env("KERNELSMITH_PREBUILT", "update");
        self.check("updating a prebuilt folder");
        self.project.env("KERNELSMITH_PREBUILT", "check");
        self.check("checking a prebuilt folder");
        self.project.env("KERNELSMITH_PREBUILT", "");
        self.write_header(folder, header);
        self.check("after an edit beside a prebuilt folder");
        self.project.env("MODEL_PREBUILT", "");
    }

    /// A static library of the same sources must hold the machine code of plain nvcc.
    fn check_library(&mut self) {
        let mut build = kernelsmith::CudaExt::new("library");
        build
            .files(["k/*.cu"])
            .includes(["first", "second"])
            .output(kernelsmith::CudaOutput::StaticLib);
        build.define("DEFINE", &*self.state.define.to_string());
        let artifacts = self.project.kernels().add(&build).compile().unwrap();
        let library = fs::read(artifacts.library().unwrap()).unwrap();
        for (arch, cubin) in (self.vendor.oracle)(self) {
            assert!(
                library.windows(cubin.len()).any(|bytes| bytes == cubin),
                "the library is stale for {arch}"
            );
        }
    }

    fn write_file(&mut self, path: &str) {
        let (file, text) = (self.project.path(path), self.state.text(path).unwrap());
        let middle = file.read_link().ok();
        if !self.state.links || !path.ends_with(".h") {
            if middle.is_some() {
                self.project.remove(path);
            }
            self.project.write(path, text);
            return;
        }
        let (home, name) = (self.project.home.path(), self.random.u64(..).to_string());
        let stored = home.join("store").join(&name);
        make_old(&self.project.write(&stored, text).path(&stored));
        fs::create_dir_all(home.join("links")).unwrap();
        match middle {
            Some(middle) => repoint(&middle, stored),
            None => {
                repoint(&home.join("links").join(&name), stored);
                repoint(&file, home.join("links").join(&name));
            }
        }
    }

    fn break_and_mend(&mut self) {
        let source = self.state.sources().remove(0);
        self.project.write(&source, "#include \"gone.h\"\n");
        assert_has(fails(&mut self.cargo("build")), &["gone.h"]);
        self.on_disk.files.insert(source, String::new());
    }

    fn archs(&self) -> Vec<&'static str> {
        (0..2)
            .filter(|bit| self.state.archs >> bit & 1 == 1)
            .map(|bit| self.vendor.archs[bit])
            .collect()
    }

    /// Brings the files, the tools and the variables to the state, and touches nothing else.
    fn apply(&mut self) {
        let (state, on_disk) = (self.state.clone(), take(&mut self.on_disk));
        for path in on_disk
            .files
            .keys()
            .filter(|path| !state.files.contains_key(*path))
        {
            self.project.remove(path);
        }
        for path in state
            .files
            .keys()
            .filter(|path| on_disk.text(path) != state.text(path))
        {
            self.write_file(path);
        }
        for kit in (0..2).filter(|&kit| state.kits[kit] != on_disk.kits[kit]) {
            (self.vendor.install)(
                &self.tools.join(format!("kit{kit}")),
                &self.log,
                state.kits[kit],
            );
        }
        if state.kit != on_disk.kit {
            repoint(&self.tools.join("kit"), format!("kit{}", state.kit));
        }
        let archs = self.archs().join(" ");
        self.project
            .env(
                self.vendor.compiler_variable,
                self.tools.join("kit/bin").join(self.vendor.compiler),
            )
            .env("MODEL_DEFINE", state.define.to_string())
            .env("CPATH", if state.cpath { "env" } else { "" })
            .env(self.vendor.arch_variable, archs);
        self.on_disk = state;
    }

    fn cargo(&self, args: &str) -> std::process::Command {
        let mut command = self.project.cargo(args);
        command.args(self.state.release.then_some("--release"));
        command
    }

    fn check(&mut self, context: &str) {
        self.apply();
        take_log(&self.log);
        let output = self.cargo("run -q").output().unwrap();
        assert!(
            output.status.success(),
            "{context}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let mut compiles = take_log(&self.log);
        compiles.retain(|call| call.contains(self.vendor.compile_marker));
        // An update of a prebuilt folder also compiles with the other sign of `char`.
        compiles.retain(|call| !call.contains("--unsigned_chars"));

        let mut signatures = Vec::new();
        for (source, arch) in self
            .state
            .sources()
            .iter()
            .flat_map(|source| self.archs().into_iter().map(move |arch| (source, arch)))
        {
            let signature = self.state.signature(source, arch);
            let allowed =
                usize::from(!self.built.iter().flatten().any(|known| *known == signature));
            let named = self.vendor.compiled_archs[usize::from(arch == self.vendor.archs[1])];
            let done = compiles
                .iter()
                .filter(|call| call.contains(source) && call.contains(named))
                .count();
            assert!(
                done <= allowed && (done == 1 || !self.built.is_empty()),
                "{context}: {source} compiled {done} times for {arch}\n{:#?}",
                self.state
            );
            signatures.push(signature);
        }
        self.built.push_front(signatures);
        self.built.truncate(40);

        let mut expected = String::new();
        for (arch, bytes) in (self.vendor.oracle)(self) {
            expected += &format!(
                "{arch} {}\n",
                BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes.as_slice())
            );
        }
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            expected,
            "{context}: stale\n{:#?}",
            self.state
        );
    }
}

/// Half of the edits have a fixed seed, and half one that changes with the commit.
fn run(vendor: Vendor, default_edits: u64) {
    let commit = std::process::Command::new("git")
        .args(["-C", REPO, "rev-parse", "--short=8", "HEAD"])
        .output()
        .unwrap();
    let of_commit =
        u64::from_str_radix(String::from_utf8_lossy(&commit.stdout).trim(), 16).unwrap_or(2);
    for seed in [1, count("KERNELSMITH_TEST_SEED", of_commit)] {
        // Not `println!`, which the harness would hide.
        // The test harness hides what `eprintln!` writes when a test passes.
        #[allow(clippy::explicit_write)]
        writeln!(
            std::io::stderr(),
            "the model of {} has the seed {seed}",
            vendor.compiler
        )
        .unwrap();
        let mut model = Model::new(vendor.clone(), seed);
        model.check("at the start");
        for number in 1..=count("KERNELSMITH_TEST_EDITS", default_edits) / 2 {
            let edit = model.edit();
            model.check(&format!("seed {seed}, edit {number} ({edit})"));
        }
    }
}

/// Ends a compiler's script. `pending` is an edit that lands after the old text has been read.
const RACE: &str = "|| exit\ncase \"$*\" in *-emit-llvm* | *.cpp1.ii*) \
    { mv pending \"$(cat pending.to)\" && touch \"$(cat pending.to)\"; } 2>/dev/null ;; esac\nexit 0";

fn install_clang(kit: &Path, log: &Path, release: usize) {
    fs::create_dir_all(kit.join("bin")).unwrap();
    let clang = ["clang-22", "clang-19"][release];
    let body = format!("echo \"$*\" >>'{}'\n{clang} \"$@\" {RACE}", log.display());
    replace_with_old_script(&kit.join("bin/clang"), &body);
}

fn clean_build(model: &Model) -> Objects {
    let mut build = kernelsmith::AmdgpuBuild::new("k");
    build
        .files(["k/*.c"])
        .includes(["first", "second"])
        .define("DEFINE", &*model.state.define.to_string());
    let mut empty = model.project.second_checkout();
    let artifacts = empty
        .env("KERNELSMITH_CACHE", "off")
        .kernels()
        .add(&build)
        .compile()
        .unwrap();
    let objects = artifacts.modules().flat_map(|module| &module.objects);
    objects
        .map(|object| (object.arch.clone(), fs::read(&object.path).unwrap()))
        .collect()
}

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn amdgpu_is_never_stale() {
    let vendor = Vendor {
        builder: r#"AmdgpuBuild::new("k")"#,
        oracle: clean_build,
        extension: "c",
        kernel: "[[clang::amdgpu_kernel]]",
        archs: ["gfx90a", "gfx1100"],
        compiled_archs: ["gfx90a", "gfx1100"],
        arch_variable: "KERNELSMITH_AMDGPU_ARCH_LIST",
        compiler_variable: "KERNELSMITH_CLANG",
        compiler: "clang",
        install: install_clang,
        compile_marker: "-emit-llvm",
    };
    run(vendor, 30);
}

fn install_cuda(kit: &Path, log: &Path, release: usize) {
    let real = required("KERNELSMITH_TEST_CUDA13");
    if !kit.exists() {
        toolkit::install(&real, kit, log);
        toolkit::write_stage(&real, kit, "nvvm/bin/cicc", log, RACE);
    }
    toolkit::write_stage(&real, kit, "bin/ptxas", log, ["", "-O1"][release]);
}

fn plain_nvcc(model: &Model) -> Objects {
    let mut cubins = Vec::new();
    for source in model.state.sources() {
        for arch in model.archs() {
            let mut nvcc = model.project.command(model.tools.join("kit/bin/nvcc"));
            nvcc.args([
                "-std=c++17",
                "-O3",
                "-Ifirst",
                "-Isecond",
                "-cubin",
                "-o",
                "../plain",
                "-arch",
                arch,
                &source,
            ]);
            succeeds(nvcc.arg(format!("-DDEFINE={}", model.state.define)));
            cubins.push((
                arch.to_owned(),
                fs::read(model.project.path("../plain")).unwrap(),
            ));
        }
    }
    cubins
}

#[test]
#[ignore = "needs nvcc 13"]
fn cuda_is_never_stale() {
    let vendor = Vendor {
        builder: r#"CudaExt::new("k").output(CudaOutput::Cubin)"#,
        oracle: plain_nvcc,
        extension: "cu",
        kernel: "extern \"C\" __global__",
        archs: ["sm_80", "sm_90"],
        compiled_archs: ["compute_80", "compute_90"],
        arch_variable: "KERNELSMITH_CUDA_ARCH_LIST",
        compiler_variable: "KERNELSMITH_NVCC",
        compiler: "nvcc",
        install: install_cuda,
        compile_marker: "nvvm/bin/cicc",
    };
    run(vendor, 10);
}
