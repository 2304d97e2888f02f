//! The files of a prebuilt folder.
//!
//! `DIR/NAME.manifest` names files in `DIR/NAME/`. Each file's name starts with its digest, so an update adds
//! files, switches the manifest by rename, and only then removes the old ones.

use std::path::{Path, PathBuf};

use super::manifest::{Manifest, Unreadable};
use super::mode::Mode;
use super::{manifest, settings};
use crate::env::BuildEnv;
use crate::product::{MAX_OBJECT_SIZE, Product};
use crate::util::{digest, fs, lfs, text};
use crate::{Error, ErrorKind, Result};

const RESTORE: &str = "restore it from version control, or set KERNELSMITH_PREBUILT to `update` or `ignore` to compile";
const MAX_MANIFEST_SIZE: u64 = 256 << 20;
pub(super) const DIGITS_IN_NAME: usize = 12;

pub(crate) struct Folder {
    pub mode: Mode,
    pub manifest_path: PathBuf,
    /// `None` when there is none, or when it is unreadable and the mode does not need it.
    pub manifest: Option<Manifest>,
    pub(super) objects: PathBuf,
}

impl Folder {
    pub fn open(env: &BuildEnv, dir: &Path, name: &str) -> Result<Self> {
        let mode = Mode::read(env)?;
        let objects = env.absolute(dir).join(name);
        let manifest_path = objects.with_extension("manifest");
        env.watch(&manifest_path);
        let manifest = read_manifest(env, &manifest_path, mode)?;
        Ok(Self {
            mode,
            manifest_path,
            manifest,
            objects,
        })
    }

    pub fn is_updating(&self) -> bool {
        self.mode == Mode::Update
    }

    /// The architectures that the folder was written for. They overrule `default_archs` while those stay the same.
    pub fn inherited_archs(&self, default_archs: Option<&str>) -> &[String] {
        let Some(manifest) = &self.manifest else {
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

    pub(super) fn stored_path(&self, file: &Path, digest: &str) -> PathBuf {
        self.objects.join(format!(
            "{}-{}",
            &digest[..DIGITS_IN_NAME],
            fs::file_name(file)
        ))
    }

    /// Copies the files for these architectures to `out_dir`.
    pub fn unpack(
        &self,
        env: &BuildEnv,
        manifest: &Manifest,
        archs: Vec<String>,
        out_dir: &Path,
    ) -> Result<Product> {
        let mut product = manifest.product.clone();
        for module in &mut product.modules {
            module.objects.retain(|object| archs.contains(&object.arch));
        }
        product.archs = archs;
        let used = product.files();
        for (file, recorded) in &manifest.files {
            // A check also reads the files that this build has no use for, to see that they are intact.
            if self.mode == Mode::Check || used.contains(file) {
                let bytes = read_intact(env, &self.stored_path(file, recorded), recorded)?;
                fs::write(&out_dir.join(file), bytes)?;
            }
        }
        product.map_paths(|file| out_dir.join(file));
        Ok(product)
    }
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

fn read_intact(env: &BuildEnv, stored: &Path, recorded: &str) -> Result<Vec<u8>> {
    env.watch(stored);
    lfs::refuse_pointer(stored).map_err(|error| error.with_kind(ErrorKind::Prebuilt))?;
    if let Ok(bytes) = fs::read_limited(stored, MAX_OBJECT_SIZE) {
        if digest(&bytes) == recorded {
            return Ok(bytes);
        }
        // git may have changed the line ends of an object that is text.
        let bytes = text::normalize_line_ends(&bytes);
        if digest(&bytes) == recorded {
            return Ok(bytes);
        }
    }
    let problem = if stored.exists() {
        "is damaged"
    } else {
        "is missing (is it ignored by git, or left out of the package?)"
    };
    let headline = format!("the prebuilt object {} {problem}", env.show(stored));
    Err(Error::new(ErrorKind::Prebuilt, headline).help(RESTORE))
}
