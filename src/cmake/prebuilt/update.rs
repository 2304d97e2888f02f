//! Building a configuration from nothing, and storing it in the prebuilt folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::collect::Collector;
use super::folder::Prebuilt;
use super::sources::{self, Digests, Sources};
use super::{archs, limits, pack, settings, system};
use crate::cmake::build::files::BuildFiles;
use crate::cmake::build::targets;
use crate::cmake::built::Built;
use crate::cmake::cached::files_named_in;
use crate::cmake::configure::inputs::variables_in;
use crate::cmake::file_api::{Model, compile_fragments, fields, items, split_fragment};
use crate::cmake::settings::Value;
use crate::cmake::state::State;
use crate::cmake::update::Update;
use crate::inputs::{InputSet, Observation};
use crate::prebuilt::manifest::VERSION;
use crate::prebuilt::record::{self, Origins, Used};
use crate::prebuilt::{Manifest, variables};
use crate::util::{digest, fs, text};
use crate::{Error, ErrorKind, Result};

/// What a build is known to have looked at, by the paths that the script would use.
#[derive(Default)]
struct Read {
    files: BTreeSet<PathBuf>,
    absent: BTreeSet<PathBuf>,
    /// The directories of which only the presence was asked.
    present: BTreeSet<PathBuf>,
    /// In which it may have read any file.
    dirs: BTreeSet<PathBuf>,
    include_dirs: BTreeSet<PathBuf>,
}

impl Prebuilt<'_> {
    /// Returns the runtime as the folder's users get it.
    pub fn update(&self, update: &Update<'_>) -> Result<Built> {
        let env = self.session.env;
        let tree = update.tree;
        let paths = self.paths();
        let no_tools = Used::default();
        let Some(source_name) = Origins::new(&paths, &no_tools).own_name(self.source()) else {
            let headline = format!(
                "no prebuilt folder can stand for {}, which lies outside the package's repository",
                self.source().display()
            );
            return Err(Error::new(ErrorKind::Prebuilt, headline)
                .help("move the sources into the package, or do without `prebuilt`"));
        };

        // A tree can miss a change, and the manifest would then vouch for an old object.
        State::default().write(&tree.home)?;
        let started = crate::cmake::sources::now(&tree.home)?;
        let before = sources::digests(&paths, &source_name, &self.outputs);
        let built = update.run()?;
        let after = sources::digests(&paths, &source_name, &self.outputs);
        refuse_changes(&before, &after)?;

        let model = tree.model()?;
        let to_build = &update.settings.build_targets;
        let targets = targets::wanted(tree, &model, update.link_targets, to_build)?;
        let files = BuildFiles::of_build(tree, &model, &targets);
        limits::refuse_assemblers_files(env, &files.compiled)?;
        limits::refuse_thin_archives(&built)?;
        limits::warn_of_paths_in_defines(tree, &model.closure(&targets)?);
        let mut manifest = Manifest {
            version: VERSION,
            settings: self.current.clone(),
            variables: variables::current(env, [], &settings::tool_variables(env)),
            directories: vec![source_name],
            ..Manifest::default()
        };
        manifest.product.toolchain = format!("CMake {}", tree.tools.cmake.version);
        manifest.product.archs = archs::built(&model, &targets)?;
        manifest.request = archs::request(
            self.session,
            self.settings,
            &self.inherited_archs(),
            &manifest.product.archs,
        )?;

        let tools = Used {
            programs: model.compilers.iter().collect(),
            ..Used::default()
        };
        let origins = Origins::new(&paths, &tools);
        let is_own = |path: &Path| origins.own_name(&self.as_written(update, path)).is_some();
        let mut collector = Collector::new(tree, &update.original.root, &is_own);
        collector.collect(&built, &model);

        let mut read = self.read_by(update, &files, files_in_flags(&model, &targets)?);
        for file in &collector.linked_sources {
            read.files.insert(self.as_written(update, file));
        }
        self.refuse_edits(&read, &origins, started)?;
        self.record(&read, &tools, &mut manifest)?;
        self.store(collector, manifest)
    }

    fn store(&self, mut collector: Collector<'_>, mut manifest: Manifest) -> Result<Built> {
        let env = self.session.env;
        self.clear_tree(&manifest)?;
        let contents = &mut collector.contents;
        manifest.product.other_files =
            pack::pack(&collector.files, &collector.names, &self.tree, contents)?;
        contents.write(&mut manifest.cmake);

        let (_, contents) = self.read_lines(&manifest)?;
        let built = self.restore(contents)?;
        if !built.link_line.is_empty() {
            let libraries = system::libraries(&built);
            manifest.trial_link = libraries.supplied_symbols(env, &self.trial_dir())?;
        }
        self.folder.renew(&self.paths(), manifest, &self.tree)?;
        Ok(built)
    }

    /// CMake knows real paths, and those of our copy of the sources.
    fn as_written(&self, update: &Update<'_>, path: &Path) -> PathBuf {
        let env = self.session.env;
        // Each inner one comes first: `OUT_DIR` holds the copy, and the sources may hold `OUT_DIR`.
        let mut dirs = Vec::new();
        if update.is_copy() {
            dirs.push((update.tree.source.to_owned(), self.source()));
        }
        if let Some(out_dir) = env.cargo_out_dir() {
            dirs.push((fs::resolved(out_dir), out_dir));
        }
        dirs.push((update.original.root.clone(), self.source()));
        dirs.push((fs::resolved(env.root()), env.root()));
        let path = if path.iter().any(|part| part == "..") {
            fs::resolved(path)
        } else {
            fs::tidy(path)
        };
        for (real, written) in dirs {
            if let Ok(rest) = path.strip_prefix(real) {
                return fs::tidy(&written.join(rest));
            }
        }
        path
    }

    fn read_by(&self, update: &Update<'_>, files: &BuildFiles, in_flags: Vec<PathBuf>) -> Read {
        let tree = update.tree;
        let state = State::read(&tree.home);
        let mut read = Read::default();
        let add = |set: &mut BTreeSet<PathBuf>, path: &Path| {
            let path = self.as_written(update, path);
            // A folder cannot hold the commit that adds it, so the revision is not compared.
            let is_in_git_dir = path.iter().any(|part| part == ".git");
            if !is_in_git_dir && !tree.owns(&path) {
                set.insert(path);
            }
        };

        for observation in &state.configure.inputs.observations {
            match observation {
                Observation::Contents(file, _) | Observation::File(file) => {
                    add(&mut read.files, file)
                }
                Observation::Missing(path) => add(&mut read.absent, path),
                Observation::Directory(dir) => add(&mut read.present, dir),
                _ => {}
            }
        }
        for path in &state.configure.named_paths {
            add(&mut read.files, path);
            add(&mut read.dirs, path);
        }
        for file in files.inputs(tree).chain(&files.installed).chain(&in_flags) {
            add(&mut read.files, file);
        }
        for file in state.build.device_headers.files() {
            add(&mut read.files, file);
        }
        // Others were written in our copy of the sources.
        read.files.retain(|file| file.is_file());
        read.absent.retain(|path| !path.exists());

        for dir in &state.configure.dirs {
            add(&mut read.dirs, dir);
        }
        for (_, value) in &self.settings.defines {
            if let Value::Paths(paths) = value {
                for path in paths {
                    add(&mut read.dirs, &self.session.env.absolute(path));
                }
            }
        }
        read.dirs
            .retain(|dir| dir.is_dir() && !dir.starts_with(self.source()));
        for dir in &files.outside_include_dirs {
            add(&mut read.include_dirs, dir);
        }
        read
    }

    /// We cannot tell which version of such a file the build read.
    fn refuse_edits(&self, read: &Read, origins: &Origins<'_>, started: u128) -> Result<()> {
        let observer = self.session.observer();
        let mut outside: Vec<_> = read.files.iter().map(PathBuf::as_path).collect();
        outside.retain(|file| !file.starts_with(self.source()) && origins.own_name(file).is_some());
        match InputSet::of_files(observer, outside.into_iter()).changed_since(observer, started) {
            Some(file) => Err(changed_meanwhile(&self.session.env.show(file))),
            None => Ok(()),
        }
    }

    /// Puts in the manifest what the runtime was made of.
    fn record(&self, read: &Read, tools: &Used<'_>, manifest: &mut Manifest) -> Result<()> {
        let env = self.session.env;
        let paths = self.paths();
        let mut used = Used {
            programs: tools.programs.clone(),
            files: read.files.iter().collect(),
            search_dirs: read.include_dirs.iter().collect(),
            ..Used::default()
        };
        let origins = Origins::new(&paths, tools);
        let tool_variables = settings::tool_variables(env);
        let mut sources = Sources::default();
        let mut made_by_script = Vec::new();
        for file in &read.files {
            if file.starts_with(self.session.roots.build_dir()) {
                // A kernel builder or another runtime made it.
                let name = self.session.roots.portable(file);
                made_by_script.push((name, digest(&fs::read(file)?)));
                used.files.remove(file);
            } else if origins.own_name(file).is_some() {
                if sources::is_binary(&fs::read(file)?) {
                    used.copied.insert(file);
                }
                for name in variables_in(file) {
                    if !text::is_identifier(&name) && name.contains("${") {
                        env.warn(format!(
                            "{} computes the name of a variable, which the prebuilt folder therefore does not compare",
                            env.show(file)
                        ));
                    } else if settings::is_projects_option(&tool_variables, &name) {
                        let hash = settings::hash_of_variable(env, &name);
                        sources.variables.insert(name, hash);
                    }
                }
            }
        }
        for (name, hash) in &sources.variables {
            if !hash.is_empty() {
                env.warn(format!(
                    "the prebuilt folder will match only where {name} has today's value, since the project reads it: \
                     unset it, and use `define`"
                ));
            }
        }
        let dirs = read.dirs.iter().filter_map(|dir| origins.own_name(dir));
        manifest.directories.extend(dirs);
        record::record(self.session.observer(), &paths, &used, manifest)?;
        for (name, digest) in made_by_script {
            manifest.exact.push(name.clone());
            manifest.inputs.push((name, digest));
        }

        for dir in &manifest.directories {
            sources
                .unread
                .extend(sources::digests(&paths, dir, &self.outputs));
        }
        for (name, _) in &manifest.inputs {
            sources.unread.remove(name);
        }
        let absent = read.absent.iter().filter_map(|path| origins.own_name(path));
        sources.absent = absent.collect();
        let present = read.present.iter().filter_map(|dir| origins.own_name(dir));
        sources.present = present.collect();
        sources.write(&mut manifest.cmake);
        Ok(())
    }
}

/// Such as response files and linker scripts, which no depfile lists.
fn files_in_flags(model: &Model, targets: &[String]) -> Result<Vec<PathBuf>> {
    let mut fragments = BTreeSet::new();
    for target in model.closure(targets)? {
        for group in items(&target["compileGroups"]) {
            fragments.extend(compile_fragments(group));
        }
        fragments.extend(fields(&target["link"]["commandFragments"], "fragment"));
    }
    let mut files = Vec::new();
    for fragment in fragments {
        let words = split_fragment(fragment, cfg!(windows));
        files.extend(files_named_in(&words, &model.build_dir));
    }
    Ok(files)
}

fn refuse_changes(before: &Digests, after: &Digests) -> Result<()> {
    let mut names = before.keys().chain(after.keys());
    match names.find(|name| before.get(*name) != after.get(*name)) {
        Some(name) => Err(changed_meanwhile(name)),
        None => Ok(()),
    }
}

fn changed_meanwhile(file: &str) -> Error {
    let headline = format!("could not update the prebuilt folder: {file} changed during the build");
    Error::new(ErrorKind::Prebuilt, headline)
        .help("build again, and if the project writes among its sources, call `copy_source(true)`")
}
