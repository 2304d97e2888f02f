//! What a vendor gets to plan with: one builder's settings, resolved against the outside world.

use std::path::{Path, PathBuf};

use super::archs::ArchRequest;
use super::request::Request;
use super::sources;
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::toolchain::flags;
use crate::util::{fs, lfs, text};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Context<'a> {
    pub env: &'a BuildEnv,
    pub session: &'a Session<'a>,
    /// The builder's directory, for the files that the user gets. All others in it are removed.
    pub out_dir: PathBuf,
    /// For intermediate and staged files.
    pub work_dir: PathBuf,
    /// Absolute paths of files that exist.
    pub sources: Vec<PathBuf>,
    /// Absolute paths. [`Self::check_includes`] says whether they exist.
    pub includes: Vec<PathBuf>,
    /// The directories of `git_headers`. They exist only once a compile is planned.
    #[cfg(feature = "_build")]
    pub git_includes: Vec<PathBuf>,
    pub archs: ArchRequest,
    /// False where a compile must give the bytes of an earlier release, which did not compress.
    pub may_compress: bool,
}

impl<'a> Context<'a> {
    pub(super) fn new(
        session: &'a Session<'a>,
        request: &Request,
        more_sources: Vec<PathBuf>,
        archs: ArchRequest,
    ) -> Result<Self> {
        let env = session.env;
        let build_dir = session.roots.build_dir();
        let mut listed = sources::expand(env, &request.files, "source")?;
        listed.extend(more_sources);
        let sources = sources::without_excluded(env, text::unique(listed), &request.excludes)?;
        for source in &sources {
            lfs::refuse_pointer(source)?;
        }
        flags::refuse_shared_temporaries(&request.flags)?;
        super::launch_settings::check(request)?;
        for (name, _) in &request.defines {
            // A function-like macro has its parameters in the name.
            if !text::is_identifier(name.split(['(', '=']).next().unwrap_or(name)) {
                return Err(Error::input(format!(
                    "define(): `{name}` is not a macro's name"
                )));
            }
        }
        let mut git_includes = Vec::new();
        for headers in &request.git_headers {
            headers.check()?;
            for dir in &headers.dirs {
                git_includes.push(fs::tidy(&headers.checkout(build_dir).join(dir)));
            }
        }
        Ok(Self {
            env,
            session,
            out_dir: build_dir.join(&request.name),
            work_dir: build_dir.join(".work").join(&request.name),
            sources,
            includes: request
                .includes
                .iter()
                .map(|dir| env.absolute(dir))
                .collect(),
            #[cfg(feature = "_build")]
            git_includes,
            archs,
            may_compress: true,
        })
    }

    /// The directories of `-I`, in the order in which they are searched.
    #[cfg(feature = "_build")]
    pub fn include_path(&self) -> Vec<PathBuf> {
        [&self.includes[..], &self.git_includes].concat()
    }

    /// For headers that kernelsmith itself supplies. They count as a part of the toolchain.
    #[cfg(feature = "_build")]
    pub fn own_headers_dir(&self) -> PathBuf {
        self.session.roots.build_dir().join(".headers")
    }

    /// Watches include directories, and fails if one is missing.
    pub fn check_includes(&self, dirs: &[PathBuf]) -> Result<()> {
        for dir in dirs {
            self.env.watch(fs::utf8(dir)?);
            if !dir.is_dir() {
                let headline = format!(
                    "the include directory {} does not exist",
                    self.env.show(dir)
                );
                return Err(Error::input(headline).help(self.env.root_hint()));
            }
        }
        Ok(())
    }

    /// Whether a glob names a file, by the rule of `exclude`.
    pub fn selects(&self, glob: &str, file: &Path) -> Result<bool> {
        sources::selects(self.env, glob, file)
    }

    /// The values whose glob names this file.
    pub fn values_for(&self, by_glob: &[(String, String)], file: &Path) -> Result<Vec<String>> {
        let mut values = Vec::new();
        for (glob, value) in by_glob {
            if self.selects(glob, file)? {
                values.push(value.clone());
            }
        }
        Ok(values)
    }

    /// A glob that names no source is most likely a typing mistake.
    pub fn warn_of_idle_globs(
        &self,
        setter: &str,
        builder: &str,
        by_glob: &[(String, String)],
    ) -> Result<()> {
        for (glob, _) in by_glob {
            let mut has_match = false;
            for file in &self.sources {
                has_match |= self.selects(glob, file)?;
            }
            if !has_match && !self.sources.is_empty() {
                self.env.warn(format!(
                    "{setter}(): `{glob}` matches no source of `{builder}`"
                ));
            }
        }
        Ok(())
    }
}
