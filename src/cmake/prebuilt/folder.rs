//! Telling whether a runtime's prebuilt folder matches, and taking the runtime from it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::contents::{Contents, Dirs};
use super::sources::Sources;
use super::{archs, pack, settings, system};
use crate::cmake::builder::CMakeRuntime;
use crate::cmake::built::Built;
use crate::cmake::configure::arguments::ArchLists;
use crate::cmake::settings::Settings;
use crate::engine::Session;
use crate::pipeline::skip::Skip;
use crate::prebuilt::trial_link::{self, Failure};
use crate::prebuilt::{self, Folder, Manifest, ManifestPaths, Mode, RENEW, Unpacked, inputs};
use crate::util::fs;
use crate::{Error, ErrorKind, Result};

pub(in crate::cmake) enum Verdict {
    Use(Box<Built>),
    Outdated(Error),
}

/// What a prebuilt folder holds for one configuration and this host target.
pub(in crate::cmake) struct Prebuilt<'a> {
    pub folder: Folder,
    /// Where its files are unpacked.
    pub tree: PathBuf,
    pub session: &'a Session<'a>,
    pub(super) settings: &'a Settings,
    /// The source directory as the script names it, and its `CMakeLists.txt`.
    source: [PathBuf; 1],
    list_file: [PathBuf; 1],
    /// The settings as a manifest holds them.
    pub(super) current: Vec<(String, String)>,
    /// The directories that we write, and which may lie among the sources.
    pub(super) outputs: Vec<PathBuf>,
}

impl<'a> Prebuilt<'a> {
    /// `None` if the builder has no prebuilt folder. `own_dir` is the configuration's `cmake-NAME`.
    pub fn open(
        session: &'a Session<'a>,
        builder: &CMakeRuntime,
        settings: &'a Settings,
        own_dir: &Path,
    ) -> Result<Option<Self>> {
        let Some(dir) = &builder.prebuilt else {
            prebuilt::refuse_url_without_folder(builder.prebuilt_url.as_deref())?;
            return Ok(None);
        };
        let env = session.env;
        let values = settings::values(env, settings, &builder.link_targets);
        let target = prebuilt::settings::host_target(&values);
        let source = builder.source_as_written(env);
        let mut outputs = vec![env.absolute(dir)];
        outputs.extend(builder.out_dir.iter().map(|dir| env.absolute(dir)));
        let mut folder = Folder::open(env, dir, &fs::file_name(own_dir), target)?;
        if let Some(url) = &builder.prebuilt_url {
            // `KERNELSMITH_SKIP` skips no runtime, and a download costs less than a build.
            folder.set_url(url, &session.options, env.is_docs_rs())?;
        }
        let mut opened = Self {
            folder,
            tree: own_dir.join("u"),
            session,
            settings,
            list_file: [source.join("CMakeLists.txt")],
            source: [source],
            current: Vec::new(),
            outputs,
        };
        opened.current = prebuilt::settings::portable(&opened.paths(), None, values);
        Ok(Some(opened))
    }

    pub(super) fn source(&self) -> &Path {
        &self.source[0]
    }

    pub(super) fn paths(&self) -> ManifestPaths<'_> {
        ManifestPaths {
            env: self.session.env,
            roots: &self.session.roots,
            sources: &self.list_file,
            includes: &self.source,
            dirs_in_flags: Vec::new(),
        }
    }

    /// The architectures that the folder was written for.
    pub fn inherited_archs(&self) -> ArchLists {
        archs::lists(self.folder.inherited_archs(None))
    }

    /// Takes the runtime from the folder if that matches, whatever the mode.
    pub fn compare(&self) -> Result<Verdict> {
        let env = self.session.env;
        let folder = &self.folder;
        let outdated = |change: &str| Ok(Verdict::Outdated(folder.mismatch(env, change)?));
        let Some(manifest) = &folder.manifest else {
            return outdated(&folder.describe_absence());
        };
        let (sources, contents) = self.read_lines(manifest)?;
        if let Some(change) = self.describe_change(manifest, &sources)? {
            return outdated(&change);
        }

        self.clear_tree(manifest)?;
        if let Unpacked::Unavailable(error) =
            folder.unpack(env, manifest, Vec::new(), &self.tree)?
        {
            return Ok(Verdict::Outdated(error));
        }
        let built = self.restore(contents)?;
        if let Some(change) = self.describe_unfit_system(manifest, &built)? {
            return outdated(&change);
        }
        folder.compare_variables(env, manifest, || settings::tool_variables(env))?;
        if folder.mode == Mode::Check {
            folder.warn_of_other_targets(&self.paths());
        }
        Ok(Verdict::Use(built.into()))
    }

    fn dirs(&self) -> Dirs<'_> {
        Dirs {
            tree: &self.tree,
            source: self.source(),
        }
    }

    pub(super) fn read_lines(&self, manifest: &Manifest) -> Result<(Sources, Contents)> {
        let mut sources = Sources::default();
        let mut of_contents = Vec::new();
        for line in &manifest.cmake {
            let fields: Vec<_> = line.iter().map(String::as_str).collect();
            if !sources.read_line(&fields) {
                of_contents.push(fields);
            }
        }
        let Some(contents) = Contents::read(&of_contents, &self.dirs()) else {
            let shown = self.session.env.show(&self.folder.manifest_path);
            let headline = format!("{shown} is damaged or was edited");
            return Err(Error::new(ErrorKind::Prebuilt, headline).help(RENEW));
        };
        Ok((sources, contents))
    }

    fn describe_change(&self, manifest: &Manifest, sources: &Sources) -> Result<Option<String>> {
        let paths = self.paths();
        let mode = self.folder.mode;
        if let Some(change) = prebuilt::settings::describe_change(&manifest.settings, &self.current)
        {
            return Ok(Some(change));
        }
        if let Some(change) = inputs::describe_change(&paths, manifest, mode)? {
            return Ok(Some(change));
        }
        if let Some(change) = sources.describe_change(&paths, manifest, mode, &self.outputs) {
            return Ok(Some(change));
        }
        archs::describe_missing(self.session, self.settings, mode, manifest)
    }

    /// The manifest's objects stay, since they may be large. They are checked when they are unpacked.
    pub(super) fn clear_tree(&self, manifest: &Manifest) -> Result<()> {
        let mut kept = HashSet::new();
        for file in &manifest.files {
            kept.insert(self.tree.join(&file.path));
        }
        remove_all_but(&self.tree, &kept)?;
        fs::create_dir(&self.tree.join("b"))?;
        fs::create_dir(&self.tree.join("i"))
    }

    /// Makes a runtime of the objects that lie in the tree.
    pub(super) fn restore(&self, mut contents: Contents) -> Result<Built> {
        pack::unpack(&contents, &self.dirs())?;
        system::add_toolkit_libraries(self.session, &mut contents, &self.tree.join("toolkit"))?;
        Ok(contents.built)
    }

    pub(super) fn trial_dir(&self) -> PathBuf {
        self.tree.join("trial-link")
    }

    fn describe_unfit_system(&self, manifest: &Manifest, built: &Built) -> Result<Option<String>> {
        let env = self.session.env;
        // No program is made then.
        if Skip::read(env)?.is_some() {
            return Ok(None);
        }
        let mut loadable = system::loadable(built);
        loadable.extend(built.target_files.iter().map(|(_, file)| file.clone()));
        if let Some(change) = trial_link::describe_unloadable(env, &loadable) {
            return Ok(Some(change));
        }
        let Some(supplied) = &manifest.trial_link else {
            return Ok(None);
        };
        let failure = system::libraries(built).try_link(env, &self.trial_dir(), supplied)?;
        Ok(match failure {
            // A check needs no toolkit.
            Some(Failure::Missing(_)) if self.folder.mode == Mode::Check => None,
            // Built here, a project may do without a library that it found on the author's machine.
            Some(Failure::Missing(change) | Failure::Unfit(change)) => Some(change),
            None => None,
        })
    }
}

fn remove_all_but(dir: &Path, kept: &HashSet<PathBuf>) -> Result<()> {
    for entry in fs::entries(dir) {
        let is_link = entry.is_symlink();
        if entry.is_dir() && !is_link {
            remove_all_but(&entry, kept)?;
            // That fails if a file was kept.
            let _ = std::fs::remove_dir(&entry);
        } else if is_link || !kept.contains(&entry) {
            std::fs::remove_file(&entry).map_err(Error::io("remove", &entry))?;
        }
    }
    Ok(())
}
