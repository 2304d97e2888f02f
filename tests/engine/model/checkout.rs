//! One of the two checkouts on disk.

use std::fs;
use std::path::Path;

use super::state::{COMMON, FOLDERS, Files, SYSTEM, State};
use super::vendor::Vendor;
use crate::support::Project;
use crate::toolkit::{make_old, repoint};

const PRINT_HASHES: &str = r#"use std::hash::*;
kernelsmith::include_kernels!("k");
fn main() {
    for code in MODULES.iter().flat_map(|module| module.objects()) {
        println!("{} {}", code.arch(), BuildHasherDefault::<DefaultHasher>::default().hash_one(code.bytes()));
    }
}"#;

pub struct Checkout {
    pub project: Project,
    /// What is on disk. The checkout that is not being built falls behind, as a real one does.
    pub files: Files,
}

impl Checkout {
    pub fn new(vendor: &Vendor, target: &Path) -> Self {
        let build_rs = format!(
            r#"println!("cargo::rerun-if-env-changed=MODEL_DEFINE");
            println!("cargo::rerun-if-env-changed=MODEL_PREBUILT");
            let define = std::env::var("MODEL_DEFINE").unwrap();
            let root = std::env::var("CARGO_MANIFEST_DIR").unwrap();
            let mut builder = {builder}.clone();
            if std::env::var("MODEL_PREBUILT").is_ok() {{
                builder.prebuilt("prebuilt");
            }}
            builder.files(["k/*.{extension}"]).define("DEFINE", define.as_str());
            builder.includes(["first", "second", "{COMMON}"]);
            builder.flag("-isystem").flag(format!("{{root}}/{SYSTEM}")).compile()?;"#,
            builder = vendor.builder,
            extension = vendor.extension
        );
        let mut project = Project::new();
        project.target = target.to_owned();
        project.env("MODEL_PREBUILT", "");
        project.make_crate(&[], &build_rs, PRINT_HASHES);
        for folder in FOLDERS {
            fs::create_dir(project.path(folder)).unwrap();
        }
        Self {
            project,
            files: Files::new(),
        }
    }

    /// Writes and removes only the files that differ from the state's.
    pub fn write_files(&mut self, state: &State, random: &mut fastrand::Rng) {
        for path in self.files.keys() {
            if !state.files.contains_key(path) {
                self.project.remove(path);
            }
        }
        for (path, file) in &state.files {
            if self.files.get(path) == Some(file) {
                continue;
            }
            if state.links && path.ends_with(".h") {
                self.write_through_links(path, &file.text(), &random.u64(..).to_string());
                continue;
            }
            if self.project.path(path).is_symlink() {
                self.project.remove(path);
            }
            self.project.write(path, file.text());
        }
        self.files = state.files.clone();
    }

    /// Makes `path` a link to a link to an old file. If it is one already, only the middle link moves.
    fn write_through_links(&self, path: &str, text: &str, unique_name: &str) {
        let home = self.project.home.path();
        let stored = home.join("store").join(unique_name);
        self.project.write(&stored, text);
        make_old(&stored);

        let header = self.project.path(path);
        if let Ok(middle) = header.read_link() {
            repoint(&middle, stored);
            return;
        }
        let middle = home.join("links").join(unique_name);
        fs::create_dir_all(home.join("links")).unwrap();
        repoint(&middle, stored);
        repoint(&header, middle);
    }
}
