//! What CMake's File API says of a configured tree.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::util::{fs, text};
use crate::{Error, ErrorKind, Result};

// `probe.cmake` adds these three targets to the project.
/// An executable that uses the linked targets. It is never built, but has a link line.
pub(super) const PROBE: &str = "kernelsmith_probe";
/// Shows how a user of those targets is compiled in C++.
pub(super) const CXX_PROBE: &str = "kernelsmith_cxx_probe";
/// An archive of the objects that the executable would get directly, such as those of object libraries.
pub(super) const OBJECTS: &str = "kernelsmith_objects";
const API: &str = ".cmake/api/v1";
const CLIENT: &str = "client-kernelsmith";
const QUERIES: [&str; 3] = ["codemodel-v2", "cmakeFiles-v1", "toolchains-v1"];
const MAX_REPLY_SIZE: u64 = 256 << 20;

/// The targets, inputs and compilers of one configuration, from the File API's replies.
pub(super) struct Model {
    pub build_dir: PathBuf,
    source: PathBuf,
    pub generator: String,
    configuration: Value,
    targets: BTreeMap<String, Target>,
    names_by_id: BTreeMap<String, String>,
    toolchains: Value,
    /// The files that configuring read, less CMake's own and the generated ones.
    pub inputs: Vec<PathBuf>,
    /// Those of CMake's own modules that look for a package.
    pub find_modules: Vec<PathBuf>,
    pub compilers: Vec<PathBuf>,
}

/// A target's description is read when first needed, since a large project has thousands.
struct Target {
    reply_file: String,
    description: OnceCell<Value>,
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}

/// One text field of each item of a list.
pub(super) fn fields<'a>(list: &'a Value, name: &'a str) -> impl Iterator<Item = &'a str> {
    items(list).filter_map(move |item| item[name].as_str())
}

/// The pieces of a compile group's flags. Each may hold several arguments: see [`split_fragment`].
pub(super) fn compile_fragments(group: &Value) -> impl Iterator<Item = &str> {
    fields(&group["compileCommandFragments"], "fragment")
}

pub(super) fn is_object(path: &str) -> bool {
    path.ends_with(".o") || path.ends_with(".obj")
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn newest_index(build_dir: &Path) -> Option<PathBuf> {
    fs::entries(&build_dir.join(API).join("reply"))
        .into_iter()
        .rfind(|file| fs::file_name(file).starts_with("index-"))
}

fn read_reply(build_dir: &Path, name: &str) -> Result<Value> {
    let bytes = fs::read_limited(
        &build_dir.join(API).join("reply").join(name),
        MAX_REPLY_SIZE,
    );
    let parsed = bytes.and_then(|bytes| {
        serde_json::from_slice(&bytes).map_err(|cause| Error::input(cause.to_string()))
    });
    parsed.map_err(|cause| {
        Error::new(
            ErrorKind::ToolFailed,
            "could not read CMake's description of the project",
        )
        .detail(cause.to_string())
        .help(format!("remove {}", build_dir.display()))
    })
}

impl Model {
    /// Has the next configure describe the project.
    pub fn write_queries(build_dir: &Path) -> Result<()> {
        let api = build_dir.join(API);
        // CMake would not write a damaged reply again while a file of its name is there.
        let _ = std::fs::remove_dir_all(api.join("reply"));
        for query in QUERIES {
            fs::write(&api.join("query").join(CLIENT).join(query), "")?;
        }
        Ok(())
    }

    pub fn read(build_dir: &Path, source: &Path, build_type: &str) -> Result<Self> {
        let index_file = newest_index(build_dir).unwrap_or_else(|| "index.json".into());
        let index = read_reply(build_dir, &fs::file_name(&index_file))?;
        let [codemodel, files, toolchains] = QUERIES.map(|query| {
            let reply_file = text_of(&index["reply"][CLIENT][query]["jsonFile"]);
            read_reply(build_dir, &reply_file)
        });
        let configurations = codemodel?["configurations"].take();
        let files = files?;
        let toolchains = toolchains?["toolchains"].take();

        // A project may force another build type than ours.
        let wanted = items(&configurations)
            .find(|one| text_of(&one["name"]).eq_ignore_ascii_case(build_type));
        let configuration = wanted.unwrap_or(&configurations[0]).clone();
        let mut targets = BTreeMap::new();
        let mut names_by_id = BTreeMap::new();
        for listed in items(&configuration["targets"]) {
            let name = text_of(&listed["name"]);
            let target = Target {
                reply_file: text_of(&listed["jsonFile"]),
                description: OnceCell::new(),
            };
            names_by_id.insert(text_of(&listed["id"]), name.clone());
            targets.insert(name, target);
        }
        let inputs = items(&files["inputs"])
            .filter(|input| input["isCMake"] != true && input["isGenerated"] != true);
        let compilers =
            items(&toolchains).filter_map(|toolchain| toolchain["compiler"]["path"].as_str());
        Ok(Self {
            build_dir: build_dir.into(),
            source: source.into(),
            generator: text_of(&index["cmake"]["generator"]["name"]),
            targets,
            names_by_id,
            inputs: text::unique(inputs.map(|input| source.join(text_of(&input["path"])))),
            find_modules: fields(&files["inputs"], "path")
                .map(PathBuf::from)
                .filter(|file| file.is_absolute() && fs::file_name(file).starts_with("Find"))
                .collect(),
            compilers: text::unique(compilers.map(PathBuf::from)),
            configuration,
            toolchains,
        })
    }

    pub fn build_type(&self) -> String {
        text_of(&self.configuration["name"])
    }

    /// The arguments that select this configuration for `cmake --build` and `cmake --install`.
    pub fn config_args(&self) -> Vec<String> {
        let name = self.build_type();
        if name.is_empty() {
            Vec::new()
        } else {
            vec!["--config".into(), name]
        }
    }

    pub fn target_names(&self) -> impl Iterator<Item = &str> {
        self.targets.keys().map(String::as_str)
    }

    pub fn has(&self, target: &str) -> bool {
        self.targets.contains_key(target)
    }

    pub fn target(&self, name: &str) -> Result<Option<&Value>> {
        let Some(target) = self.targets.get(name) else {
            return Ok(None);
        };
        if target.description.get().is_none() {
            let _ = target
                .description
                .set(read_reply(&self.build_dir, &target.reply_file)?);
        }
        Ok(target.description.get())
    }

    fn dependencies(&self, target: &Value) -> Vec<String> {
        fields(&target["dependencies"], "id")
            .filter_map(|id| self.names_by_id.get(id))
            .cloned()
            .collect()
    }

    /// The targets to build before the probe's link line can be used.
    pub fn needed_to_link(&self) -> Result<Vec<String>> {
        let Some(probe) = self.target(PROBE)? else {
            return Ok(Vec::new());
        };
        let is_code = |source: &&Value| {
            let is_compiled = !source["compileGroupIndex"].is_null();
            is_compiled || is_object(&text_of(&source["path"]))
        };
        let mut needed = self.dependencies(probe);
        // One source is the probe's own. Any other comes from the linked targets.
        if items(&probe["sources"]).filter(is_code).count() > 1 {
            needed.insert(0, OBJECTS.into());
        }
        Ok(needed)
    }

    /// These targets and all that they depend on. `all` stands for every target of the project.
    pub fn closure(&self, targets: &[String]) -> Result<Vec<&Value>> {
        let mut pending = targets.to_vec();
        if targets.iter().any(|name| name == "all") {
            pending.extend(self.targets.keys().cloned());
        }
        let mut seen = BTreeSet::new();
        let mut found = Vec::new();
        while let Some(name) = pending.pop() {
            if seen.insert(name.clone())
                && let Some(target) = self.target(&name)?
            {
                pending.extend(self.dependencies(target));
                found.push(target);
            }
        }
        Ok(found)
    }

    /// The main output of a target. A multi-configuration generator has its own directory in the path.
    pub fn file_of(&self, target: &Value) -> Option<PathBuf> {
        fields(&target["artifacts"], "path")
            .next()
            .map(|path| fs::tidy(&self.build_dir.join(path)))
    }

    /// The name and the main output of each of these targets and their dependencies, where that exists.
    pub fn built_files(&self, targets: &[String]) -> Result<Vec<(String, PathBuf)>> {
        let mut files = Vec::new();
        for target in self.closure(targets)? {
            if let Some(file) = self.file_of(target)
                && file.is_file()
            {
                files.push((text_of(&target["name"]), file));
            }
        }
        Ok(files)
    }

    /// A target's sources, and whether each is generated.
    pub fn sources_of<'a>(
        &'a self,
        target: &'a Value,
    ) -> impl Iterator<Item = (PathBuf, bool)> + 'a {
        items(&target["sources"]).map(|file| {
            (
                self.source.join(text_of(&file["path"])),
                file["isGenerated"] == true,
            )
        })
    }

    /// A language's compiler, with fields such as `id` and `path`. It is null if the language is not enabled.
    pub fn compiler(&self, language: &str) -> &Value {
        items(&self.toolchains)
            .find(|one| one["language"] == language)
            .map_or(&Value::Null, |one| &one["compiler"])
    }

    /// What a language's compiler links unasked.
    pub fn implicit_libraries(&self, language: &str) -> Vec<String> {
        texts(&self.compiler(language)["implicit"]["linkLibraries"])
            .map(String::from)
            .collect()
    }

    /// The project's install rules. CMake lists them from 3.21 on.
    pub fn install_rules(&self) -> Vec<Value> {
        let mut rules = Vec::new();
        for reply_file in fields(&self.configuration["directories"], "jsonFile") {
            if let Ok(dir) = read_reply(&self.build_dir, reply_file) {
                rules.extend(items(&dir["installers"]).cloned());
            }
        }
        rules
    }
}

/// The arguments in a piece of a command line, which is written for the shell of the machine that builds.
pub(super) fn split_fragment(fragment: &str, on_windows: bool) -> Vec<String> {
    text::split_words(fragment, on_windows)
        .unwrap_or_else(|| fragment.split_whitespace().map(String::from).collect())
}
