//! The manifest of a prebuilt folder. `docs/manifest.md` describes the format.

use std::path::{Component, Path, PathBuf};

use super::variables::Hashes;
use crate::product::{Product, encoding};
use crate::util::{is_digest, record};

/// Every release reads each version up to its own.
pub(crate) const VERSION: u32 = 3;
/// Earlier manifests name no variable and no sign of `char`, and their objects may come from a stale cache entry.
pub(crate) const FIRST_PROVEN_VERSION: u32 = 3;
pub(super) const FORMAT: &str = "kernelsmith-prebuilt";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Manifest {
    pub version: u32,
    pub settings: Vec<(String, String)>,
    /// The environment variables that the steps were keyed on. From version 3 on.
    pub variables: Hashes,
    /// Set if the other sign gives other code. From version 3 on.
    pub char_sign: Option<CharSign>,
    /// The architectures as they were asked for. None stands for the vendor's default.
    pub request: Vec<String>,
    /// The files that were read, with digests.
    pub inputs: Vec<(String, String)>,
    /// Further files that were read, which the crate's users need not have. From version 3 on.
    pub installed: Vec<(String, String)>,
    /// The inputs whose line ends count, since `#embed` took their bytes. From version 2 on.
    pub exact: Vec<String>,
    /// Whether any new header is a mismatch, since a macro names one that is tested for. From version 2 on.
    pub any_name: bool,
    /// The directories that were searched, other than those of `include` and of the inputs.
    pub searched: Vec<String>,
    /// The files that were not read but share a name with a header.
    pub namesakes: Vec<String>,
    /// The names that the toolchain's headers, and the `installed` ones, look for. From version 3 on.
    pub installed_names: Vec<String>,
    /// Further namesakes, of those names or in directories outside the project. From version 3 on.
    pub installed_namesakes: Vec<String>,
    /// The directories in which every file counts, as a CMake project's do. No namesakes are listed for them.
    pub directories: Vec<String>,
    /// The lines that only a CMake runtime has, without their label. `cmake::prebuilt` reads them.
    pub cmake: Vec<Vec<String>>,
    /// Set if the author's system linked the library on trial, to the symbols that the crate must supply for that.
    pub trial_link: Option<Vec<String>>,
    pub files: Vec<StoredFile>,
    /// Its paths are those in `files`.
    pub product: Product,
}

/// An output that the folder holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StoredFile {
    /// Where it goes in the builder's directory.
    pub path: PathBuf,
    pub digest: String,
    /// In bytes. Earlier releases recorded none.
    pub size: Option<u64>,
}

/// Whether plain `char` is signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CharSign {
    Signed,
    Unsigned,
}

impl CharSign {
    /// That of the machine that builds.
    pub const NATIVE: Self = if std::ffi::c_char::MIN == 0 {
        Self::Unsigned
    } else {
        Self::Signed
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Signed => "signed",
            Self::Unsigned => "unsigned",
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unreadable {
    Newer(u32),
    Damaged,
}

impl Manifest {
    pub(super) fn parse(text: &str) -> Result<Self, Unreadable> {
        let version = text
            .lines()
            .next()
            .and_then(|line| line.strip_prefix(FORMAT)?.trim().parse().ok());
        match version {
            Some(version @ 1..=VERSION) => {
                Self::parse_lines(version, text).ok_or(Unreadable::Damaged)
            }
            Some(newer @ 1..) => Err(Unreadable::Newer(newer)),
            _ => Err(Unreadable::Damaged),
        }
    }

    fn parse_lines(version: u32, text: &str) -> Option<Self> {
        let mut manifest = Self {
            version,
            ..Self::default()
        };
        record::read(text, |fields| {
            match *fields {
                [FORMAT, _] => {}
                ["setting", name, value] => manifest.settings.push((name.into(), value.into())),
                ["variable", name, hash] => {
                    manifest.variables.insert(name.into(), Some(hash.into()));
                }
                ["unset", ref names @ ..] => {
                    for name in names {
                        manifest.variables.insert(name.to_string(), None);
                    }
                }
                ["char", "signed"] => manifest.char_sign = Some(CharSign::Signed),
                ["char", "unsigned"] => manifest.char_sign = Some(CharSign::Unsigned),
                ["installed", path, digest] => {
                    manifest.installed.push((path.into(), digest.into()))
                }
                ["request", text] => manifest.request.push(text.into()),
                ["input", path, digest] => manifest.inputs.push((path.into(), digest.into())),
                ["exact", path] => manifest.exact.push(path.into()),
                ["any-name"] => manifest.any_name = true,
                ["search", path] => manifest.searched.push(path.into()),
                ["namesake", path] => manifest.namesakes.push(path.into()),
                ["installed-names", ref names @ ..] => {
                    manifest
                        .installed_names
                        .extend(names.iter().map(|name| name.to_string()));
                }
                ["installed-namesake", path] => manifest.installed_namesakes.push(path.into()),
                ["directory", path] => manifest.directories.push(path.into()),
                ["cmake", ref rest @ ..] => manifest.cmake.push(owned(rest)),
                ["trial-link", ref symbols @ ..] => manifest.trial_link = Some(owned(symbols)),
                ["file", path, digest, ref rest @ ..] if is_digest(digest) && !path.is_empty() => {
                    let size = match rest {
                        [] => None,
                        [size] => Some(size.parse().ok()?),
                        _ => return None,
                    };
                    manifest.files.push(StoredFile {
                        path: encoding::inner_path(path)?,
                        digest: digest.into(),
                        size,
                    });
                }
                _ => encoding::read_line(&mut manifest.product, fields)?,
            }
            Some(())
        })?;
        for path in manifest.product.files() {
            manifest.files.iter().find(|file| file.path == path)?;
        }
        if manifest.reaches_outside() {
            return None;
        }
        Some(manifest)
    }

    /// Whether a name leads anywhere on the machine. No update writes such a one.
    ///
    /// Inputs are only read, and may lie above the package. The paths of outputs were checked as they were parsed.
    fn reaches_outside(&self) -> bool {
        let is_rooted = |name: &str| {
            // What follows a prefix such as `$OUT/` is joined to a directory, and could replace that.
            let mut starts = name.match_indices('/').map(|(at, _)| &name[at + 1..]);
            has_root(name) || starts.any(has_root)
        };
        let mut read = Vec::new();
        for (name, _) in self.inputs.iter().chain(&self.installed) {
            read.push(name);
        }
        read.extend(&self.directories);
        read.extend(&self.searched);
        read.extend(&self.namesakes);
        read.extend(&self.installed_namesakes);
        if read.into_iter().any(|name| is_rooted(name)) {
            return true;
        }
        for library in &self.product.link_libs {
            let name = library.rsplit('=').next().unwrap_or(library);
            if encoding::inner_path(name).is_none() {
                return true;
            }
        }
        false
    }
}

fn owned(fields: &[&str]) -> Vec<String> {
    fields.iter().map(|field| field.to_string()).collect()
}

fn has_root(name: &str) -> bool {
    let first = Path::new(name).components().next();
    matches!(first, Some(Component::RootDir | Component::Prefix(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        fuzz::records(&fuzz::fixtures(&[".manifest"]), |text| {
            Manifest::parse(text).is_ok()
        });
    }
}
