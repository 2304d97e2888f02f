//! The manifests of a prebuilt folder.
//!
//! `DIR/STEM.manifest` names objects in `DIR/STEM/`. The stem is the builder's name. For host code the target follows
//! it, so the updates for two targets touch no common file, and can run at once or on two machines.

use std::path::{Path, PathBuf};

use super::download::Download;
use super::manifest::{Manifest, Unreadable};
use super::mode::Mode;
use super::{manifest, settings};
use crate::env::{BuildEnv, Options};
use crate::util::{fs, lfs};
use crate::{Error, ErrorKind, Result};

pub(super) const RESTORE: &str = "restore it from version control, or set KERNELSMITH_PREBUILT to `update` or `ignore` to compile";
const MAX_MANIFEST_SIZE: u64 = 256 << 20;
const EXTENSION: &str = ".manifest";

/// What a prebuilt folder holds for one builder and one host target.
pub(crate) struct Folder {
    pub mode: Mode,
    pub manifest_path: PathBuf,
    /// `None` when there is none, or when it is unreadable and the mode does not need it.
    pub manifest: Option<Manifest>,
    /// The builder's manifests for other host targets. Empty where this one is there for a user's build.
    pub(super) others: Vec<Folder>,
    /// `None` for device code, which serves every target.
    pub(super) target: Option<String>,
    pub(super) objects: PathBuf,
    /// Where the objects come from that `objects` lacks.
    pub(super) download: Option<Download>,
}

impl Folder {
    /// `target` is that of [`settings::host_target`].
    pub fn open(env: &BuildEnv, dir: &Path, name: &str, target: Option<String>) -> Result<Self> {
        let mode = Mode::read(env)?;
        let dir = env.absolute(dir);
        let Some(target) = target else {
            let folder = Self::read(env, mode, &dir, name)?;
            env.watch(&folder.manifest_path);
            return Ok(folder);
        };

        let mut folder = Self::read(env, mode, &dir, &format!("{name}.{target}"))?;
        env.watch(&folder.manifest_path);
        // Earlier releases kept one target, under the builder's name alone.
        if folder.manifest.is_none() && !folder.is_updating() {
            let earlier = Self::read(env, mode, &dir, name)?;
            if earlier.target.as_ref() == Some(&target) {
                env.watch(&earlier.manifest_path);
                folder = earlier;
            }
        }
        folder.target = Some(target);
        if folder.manifest.is_none() || mode != Mode::Auto {
            folder.others = folder.read_others(env, &dir, name);
        }
        Ok(folder)
    }

    /// Has the objects that the folder lacks fetched from below `url`. `is_skipped` says that the build makes no code.
    pub fn set_url(&mut self, url: &str, options: &Options, is_skipped: bool) -> Result<()> {
        self.download = Some(Download::new(url, self.mode, options, is_skipped)?);
        Ok(())
    }

    fn read(env: &BuildEnv, mode: Mode, dir: &Path, stem: &str) -> Result<Self> {
        let manifest_path = dir.join(format!("{stem}{EXTENSION}"));
        let manifest = read_manifest(env, &manifest_path, mode)?;
        let target = match &manifest {
            Some(manifest) => settings::host_target(&manifest.settings),
            None => None,
        };
        Ok(Self {
            mode,
            manifest_path,
            manifest,
            others: Vec::new(),
            target,
            objects: dir.join(stem),
            download: None,
        })
    }

    /// One that cannot be read is left for its own target's build to report.
    fn read_others(&self, env: &BuildEnv, dir: &Path, name: &str) -> Vec<Self> {
        let mut others = Vec::new();
        for path in fs::entries(dir) {
            let file_name = fs::file_name(&path);
            let Some(stem) = file_name.strip_suffix(EXTENSION) else {
                continue;
            };
            if path == self.manifest_path || !stem.starts_with(name) {
                continue;
            }
            let Ok(other) = Self::read(env, Mode::Ignore, dir, stem) else {
                continue;
            };
            // Another builder's name may start with this one's.
            let is_ours = match &other.target {
                Some(target) => stem == name || stem == format!("{name}.{target}"),
                None => stem == name && other.manifest.is_some(),
            };
            if is_ours {
                others.push(other);
            }
        }
        // An earlier release's manifest for this target says most about it.
        others.sort_by_key(|other| other.target != self.target);
        others
    }

    pub fn is_updating(&self) -> bool {
        self.mode == Mode::Update
    }

    /// The architectures that the folder was written for. They overrule `default_archs` while those stay the same.
    pub fn inherited_archs(&self, default_archs: Option<&str>) -> &[String] {
        // A new host target starts with the architectures of the others.
        let nearest = match &self.manifest {
            Some(_) => Some(self),
            None => self.others.first(),
        };
        let Some(manifest) = nearest.and_then(|folder| folder.manifest.as_ref()) else {
            return &[];
        };
        let recorded = manifest
            .settings
            .iter()
            .find(|(name, _)| name == settings::DEFAULT_ARCHS);
        if recorded.map(|(_, list)| list.as_str()) != default_archs {
            return &[];
        }
        // An update goes back to the defaults, so that a list that was set once does not stick.
        if self.is_updating() && default_archs.is_some() {
            return &[];
        }
        &manifest.request
    }
}

/// For a builder that has no prebuilt folder.
pub(crate) fn refuse_url_without_folder(url: Option<&str>) -> Result<()> {
    if url.is_none() {
        return Ok(());
    }
    Err(Error::input("prebuilt_url() needs a prebuilt folder")
        .help("call `prebuilt` too: the folder's manifest says which objects to download"))
}

/// `None` when there is none, or when it is unreadable and the mode does not need it.
fn read_manifest(env: &BuildEnv, path: &Path, mode: Mode) -> Result<Option<Manifest>> {
    if let Err(error) = lfs::refuse_pointer(path) {
        return match mode {
            Mode::Ignore | Mode::Update => Ok(None),
            Mode::Auto | Mode::Check => Err(error.with_kind(ErrorKind::Prebuilt)),
        };
    }
    if !path.exists() {
        return Ok(None);
    }
    let shown = env.show(path);
    match Manifest::parse(&fs::read_text(path, MAX_MANIFEST_SIZE)?) {
        Ok(manifest) => Ok(Some(manifest)),
        Err(_) if mode == Mode::Ignore => Ok(None),
        // An update replaces a damaged manifest, but not one of a later release.
        Err(Unreadable::Damaged) if mode == Mode::Update => Ok(None),
        Err(Unreadable::Damaged) => {
            let headline = format!("{shown} is damaged or was edited");
            Err(Error::new(ErrorKind::Prebuilt, headline).help(RESTORE))
        }
        Err(Unreadable::Newer(version)) => {
            let headline = format!(
                "{shown} has format version {version}, and this kernelsmith reads up to {}",
                manifest::VERSION
            );
            let help =
                "run `cargo update kernelsmith`, or set KERNELSMITH_PREBUILT=ignore to compile";
            Err(Error::new(ErrorKind::Prebuilt, headline).help(help))
        }
    }
}
