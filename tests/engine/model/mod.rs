//! Random edits to two checkouts of a real crate, which share a cache. After each, the embedded bytes
//! must equal those of plain nvcc, or for AMD those of a build with no cache in an empty folder. Only
//! what the edit touched may have been compiled.
//!
//! The checkouts hold the same package, but each has a `../common` of its own beside it.
//!
//! `KERNELSMITH_TEST_EDITS` and `KERNELSMITH_TEST_SEED` make a longer or another run. Half of a
//! vendor's edits have a fixed seed, and half one that changes with the commit.

mod checkout;
mod edits;
mod state;
mod vendor;

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::count;
use crate::support::*;
use crate::toolkit::{repoint, take_log};
use checkout::Checkout;
use state::State;
use vendor::{AMDGPU, CUDA, Objects, Vendor};

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn amdgpu_is_never_stale_with_a_fixed_seed() {
    run(&AMDGPU, 1, shared_target());
}

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn amdgpu_is_never_stale_with_the_commits_seed() {
    run(&AMDGPU, seed(), second_target());
}

#[test]
#[ignore = "needs nvcc 13"]
fn cuda_is_never_stale_with_a_fixed_seed() {
    run(&CUDA, 1, shared_target());
}

#[test]
#[ignore = "needs nvcc 13"]
fn cuda_is_never_stale_with_the_commits_seed() {
    run(&CUDA, seed(), second_target());
}

/// Cargo locks a target directory, so two seeds run side by side only if each has its own. In a short
/// run that would not repay compiling kernelsmith once more.
fn second_target() -> PathBuf {
    if count("KERNELSMITH_TEST_EDITS", 0) < 100 {
        return shared_target();
    }
    shared_target().with_file_name("downstream-model")
}

fn run(vendor: &'static Vendor, seed: u64, target: PathBuf) {
    announce(&format!(
        "the model of {} has the seed {seed}",
        vendor.compiler
    ));
    let mut model = Model::new(vendor, seed, &target);
    model.check("at the start");
    // Even the shortest run builds both.
    model.state.switch_checkout();
    model.check("at the start of the second checkout");
    for number in 1..=count("KERNELSMITH_TEST_EDITS", vendor.default_edits) / 2 {
        let edit = model.edit();
        model.check(&format!("seed {seed}, edit {number} ({edit})"));
    }
}

struct Model {
    vendor: &'static Vendor,
    random: fastrand::Rng,
    /// What the next build is to see. [`Self::apply`] makes it so.
    state: State,
    history: Vec<State>,
    checkouts: [Checkout; 2],
    /// Holds both toolkits, and the link `kit`.
    tools: PathBuf,
    /// The release that is installed in each toolkit's directory.
    installed: [usize; 2],
    /// Where the toolkits note their compiles.
    log: PathBuf,
    /// The signatures that recent builds had, and so must be in the cache.
    built: VecDeque<Vec<String>>,
    /// The vendor's reference objects by all that they were made from, since many edits change none of it.
    references: HashMap<String, Objects>,
}

impl Model {
    fn new(vendor: &'static Vendor, seed: u64, target: &Path) -> Self {
        let first = Checkout::new(vendor, target);
        let mut second = Checkout::new(vendor, target);
        second.project.cache = first.project.cache.clone();
        let tools = first.project.home.path().join("sdk0");
        let log = first.project.home.path().join("compiles");
        for release in 0..2 {
            (vendor.install)(&tools.join(format!("kit{release}")), &log, release);
        }
        let mut model = Self {
            vendor,
            random: fastrand::Rng::with_seed(seed),
            state: State::new(),
            history: Vec::new(),
            checkouts: [first, second],
            tools,
            installed: [0, 1],
            log,
            built: VecDeque::new(),
            references: HashMap::new(),
        };
        model.write_first_files();
        model
    }

    /// The checkout that is being built.
    fn project(&self) -> &Project {
        &self.checkouts[self.state.checkout].project
    }

    fn checkout(&mut self) -> &mut Checkout {
        &mut self.checkouts[self.state.checkout]
    }

    fn archs(&self) -> Vec<&'static str> {
        let mut archs = Vec::new();
        for (bit, arch) in self.vendor.archs.into_iter().enumerate() {
            if self.state.archs >> bit & 1 == 1 {
                archs.push(arch);
            }
        }
        archs
    }

    fn compiler(&self) -> PathBuf {
        self.tools.join("kit/bin").join(self.vendor.compiler)
    }

    /// Brings the files, the tools and the variables to the state, and touches nothing else.
    fn apply(&mut self) {
        let state = &self.state;
        for kit in 0..2 {
            if state.kits[kit] != self.installed[kit] {
                let directory = self.tools.join(format!("kit{kit}"));
                (self.vendor.install)(&directory, &self.log, state.kits[kit]);
            }
        }
        self.installed = state.kits;
        let link = self.tools.join("kit");
        let kit = PathBuf::from(format!("kit{}", state.kit));
        if link.read_link().ok().as_ref() != Some(&kit) {
            repoint(&link, kit);
        }

        let compiler = self.compiler();
        let archs = self.archs().join(" ");
        let checkout = &mut self.checkouts[state.checkout];
        checkout.write_files(state, &mut self.random);
        checkout
            .project
            .env(self.vendor.compiler_variable, compiler)
            .env(self.vendor.arch_variable, archs)
            .env("MODEL_DEFINE", state.define.to_string())
            .env("CPATH", if state.cpath { "env" } else { "" });
    }

    fn cargo(&self, args: &str) -> Command {
        let mut command = self.project().cargo(args);
        if self.state.release {
            command.arg("--release");
        }
        command
    }

    fn check(&mut self, context: &str) {
        self.apply();
        take_log(&self.log);
        let output = self.cargo("run -q").output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{context}: {errors}");
        // Before the reference adds its own.
        let calls = take_log(&self.log);

        let mut expected = String::new();
        for (arch, bytes) in self.reference() {
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes.as_slice());
            expected += &format!("{arch} {hash}\n");
        }
        let embedded = String::from_utf8_lossy(&output.stdout);
        assert_eq!(embedded, expected, "{context}: stale\n{:#?}", self.state);
        self.check_nothing_compiled_twice(calls, context);
    }

    fn check_nothing_compiled_twice(&mut self, mut calls: Vec<String>, context: &str) {
        calls.retain(|call| call.contains(self.vendor.compile_marker));
        // An update of a prebuilt folder also compiles with the other sign of `char`.
        calls.retain(|call| !call.contains("--unsigned_chars"));
        let mut signatures = Vec::new();
        for source in self.state.sources() {
            for arch in self.archs() {
                let named = self.vendor.compiled_archs[usize::from(arch == self.vendor.archs[1])];
                let is_this_compile =
                    |call: &&String| call.contains(&source) && call.contains(named);
                let done = calls.iter().filter(is_this_compile).count();
                let signature = self.state.signature(&source, arch, &self.project().root);
                let allowed = if self.built.is_empty() {
                    // The first build shows that the log sees compiles at all.
                    1..=1
                } else if self.built.iter().flatten().any(|known| *known == signature) {
                    0..=0
                } else {
                    0..=1
                };
                assert!(
                    allowed.contains(&done),
                    "{context}: {source} compiled {done} times for {arch}\n{calls:#?}\n{:#?}",
                    self.state
                );
                signatures.push(signature);
            }
        }
        self.built.push_front(signatures);
        self.built.truncate(40);
    }

    /// The architecture and the bytes of each object that the program must have.
    fn reference(&mut self) -> Objects {
        let sources = self.state.sources();
        let per_module = if self.vendor.module_per_file {
            1
        } else {
            sources.len()
        };
        let mut objects = Vec::new();
        for module in sources.chunks(per_module) {
            let key = self.state.everything_for(module);
            if !self.references.contains_key(&key) {
                let made = (self.vendor.reference)(self, module);
                self.references.insert(key.clone(), made);
            }
            objects.extend(self.references[&key].clone());
        }
        objects
    }
}
