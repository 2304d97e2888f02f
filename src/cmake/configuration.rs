//! Making the main configuration or one variant, from the cache or in its tree.
//!
//! Each has a directory `cmake-NAME`, with these in it:
//!
//! | Directory | Contents |
//! |---|---|
//! | `b` | CMake's build directory, unless `KERNELSMITH_CMAKE_BUILD_DIR` moves the tree |
//! | `i` | The install prefix |
//! | `l` | The libraries, under the names by which rustc links them |
//! | `p` | The headers and libraries that dependants get, where `i` does not serve |
//! | `s`, `o` | Installed files on their way to `i` and to `OUT_DIR` |
//! | `u` | What a prebuilt folder gives, in place of `b` and `i` |
//! | `src` | The copy that `copy_source` asks for |

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::builder::{CMakeRuntime, Variant};
use super::built::Built;
use super::configure::choose::choose_arguments;
use super::configure::gpu;
use super::configure::tree::Tree;
use super::link;
use super::platform::var_for_target;
use super::prebuilt::{Prebuilt, Verdict};
use super::runtime::Runtime;
use super::settings::{Settings, Value};
use super::tools::Tools;
use super::update::Update;
use crate::engine::Session;
use crate::inputs::DirSnapshot;
use crate::prebuilt::{Mode, warn_of_compile};
use crate::util::fs::{self, RealPath};
use crate::{ErrorKind, Result};

/// Finds CMake and its build tool.
pub(super) type FindTools<'a> = dyn Fn() -> Result<&'a Tools> + 'a;

/// A configuration that was built or unpacked.
struct Made {
    built: Built,
    build_dir: PathBuf,
    install_dir: PathBuf,
}

impl Made {
    fn unpacked(prebuilt: &Prebuilt<'_>, built: Built) -> Self {
        Self {
            built,
            build_dir: prebuilt.tree.join("b"),
            install_dir: prebuilt.tree.join("i"),
        }
    }
}

pub(super) struct Configuration<'a> {
    pub builder: &'a CMakeRuntime,
    pub session: &'a Session<'a>,
    pub source: &'a Path,
    pub variant: Option<&'a Variant>,
}

impl Configuration<'_> {
    pub fn run(&self, tools: &FindTools<'_>) -> Result<Runtime> {
        let Self {
            builder,
            session,
            variant,
            ..
        } = *self;
        let dir = self.dir();
        let mut runtime = Runtime {
            name: self.name(),
            build_dir: dir.join("b"),
            install_dir: dir.join("i"),
            is_cached: builder.cache,
            has_prebuilt: builder.prebuilt.is_some(),
            setup: builder.setup.clone(),
            out_dir: builder.out_dir.clone(),
            ..Runtime::default()
        };
        let Some(made) = self.make(tools)? else {
            runtime.skipped = true;
            return Ok(runtime);
        };

        let built = made.built;
        let is_main = variant.is_none_or(|variant| variant.replaces_main);
        if is_main && !builder.link_targets.is_empty() {
            let link_dir = dir.join("l");
            link::emit_directives(session.env, &built.link_line, &link_dir)?;
            link::shared::copy_for_loader(session.env, &built.loaded_files, &link_dir)?;
        }
        runtime.build_dir = made.build_dir;
        runtime.install_dir = made.install_dir;
        runtime.libraries = built.libraries().map(Path::to_owned).collect();
        runtime.target_files = built.target_files;
        runtime.usages = built.usages;
        Ok(runtime)
    }

    fn name(&self) -> String {
        match self.variant {
            Some(variant) => format!("{}.{}", self.builder.name, variant.name),
            None => self.builder.name.clone(),
        }
    }

    fn dir(&self) -> PathBuf {
        let build_dir = self.session.roots.build_dir();
        build_dir.join(format!("cmake-{}", self.name()))
    }

    /// Takes the prebuilt folder if it matches, and otherwise builds. `None` if `DOCS_RS` forbids that.
    fn make(&self, tools: &FindTools<'_>) -> Result<Option<Made>> {
        let env = self.session.env;
        let settings = self.settings();
        let prebuilt = Prebuilt::open(self.session, self.builder, &settings, &self.dir())?;
        let mut mismatch = None;
        if let Some(prebuilt) = &prebuilt
            && matches!(prebuilt.folder.mode, Mode::Auto | Mode::Check)
        {
            match prebuilt.compare()? {
                Verdict::Use(built) => return Ok(Some(Made::unpacked(prebuilt, *built))),
                Verdict::Outdated(error) => mismatch = Some(error),
            }
        }
        if env.is_docs_rs() {
            return Ok(None);
        }

        let Some(prebuilt) = prebuilt else {
            return self.build(tools()?, &settings, None).map(Some);
        };
        let error = match tools() {
            Ok(tools) => {
                if let Some(mismatch) = &mismatch {
                    warn_of_compile(env, mismatch);
                }
                match self.build(tools, &settings, Some(&prebuilt)) {
                    Ok(made) => return Ok(Some(made)),
                    Err(error) => error,
                }
            }
            Err(error) => error,
        };

        if prebuilt.folder.mode.falls_back_after(env, &error)
            && let Ok(Verdict::Use(built)) = prebuilt.compare()
        {
            prebuilt.folder.warn_of_fallback(env, &error);
            return Ok(Some(Made::unpacked(&prebuilt, *built)));
        }
        // CMake, a toolkit or the sources are missing, and the user must learn why they are needed at all.
        if let Some(mismatch) = mismatch
            && (error.kind() == ErrorKind::ToolchainMissing || tools().is_err())
        {
            return Err(mismatch.caused_by("It cannot be compiled here", error));
        }
        Err(error)
    }

    fn build(
        &self,
        tools: &Tools,
        settings: &Settings,
        prebuilt: Option<&Prebuilt<'_>>,
    ) -> Result<Made> {
        let Self {
            builder, session, ..
        } = *self;
        let dir = self.dir();
        let prefix = dir.join("i");
        let mut settings = settings.clone();
        if prebuilt.is_some() {
            self.add_defaults_for_shipping(&mut settings);
        }
        let mut arguments =
            choose_arguments(session, tools, &settings, &builder.link_targets, &prefix)?;
        if let Some(prebuilt) = prebuilt {
            arguments.prebuilt_archs = Some(prebuilt.inherited_archs());
            // CMake would read this one by itself.
            arguments
                .configure_env
                .push(("CUDAARCHS".into(), "".into()));
        }
        if builder.cache {
            arguments.set("KERNELSMITH_CACHED", "ON");
            arguments.set("KERNELSMITH_SOURCE_NAME", &self.source_name());
        }
        let source = if builder.copy_source {
            dir.join("src")
        } else {
            self.source.to_owned()
        };
        let tree = Tree::open(session, tools, &arguments, &source, &self.name(), &prefix)?;
        let original = if builder.copy_source {
            Rc::new(DirSnapshot::of(self.source))
        } else {
            tree.sources()
        };
        let to_renew = prebuilt.filter(|prebuilt| prebuilt.folder.is_updating());
        let update = Update {
            tree: &tree,
            settings: &settings,
            link_targets: &builder.link_targets,
            original: &original,
            // Only a real build tells all that it read.
            uses_cache: builder.cache && to_renew.is_none(),
        };
        if let Some(prebuilt) = to_renew {
            return Ok(Made::unpacked(prebuilt, prebuilt.update(&update)?));
        }
        match update.run() {
            Ok(built) => Ok(Made {
                built,
                build_dir: tree.build_dir(),
                install_dir: prefix.clone(),
            }),
            // A user may have CMake and no toolkit.
            Err(error) if prebuilt.is_some() && gpu::lacks_toolchain(&tree) => {
                Err(error.with_kind(ErrorKind::ToolchainMissing))
            }
            Err(error) => Err(error),
        }
    }

    /// They come first, so that the script's own defines override them.
    fn add_defaults_for_shipping(&self, settings: &mut Settings) {
        let chosen = var_for_target(self.session.env, "KERNELSMITH_CMAKE_BUILD_TYPE");
        let build_type = chosen.map_or("Release".into(), |(_, value)| value);
        let defaults = [
            ("CMAKE_BUILD_TYPE", build_type),
            // The project's shared libraries then find each other wherever they are unpacked.
            ("CMAKE_BUILD_RPATH_USE_ORIGIN", "ON".into()),
        ];
        for (key, value) in defaults {
            settings
                .defines
                .insert(0, (key.into(), Value::Text(value.into())));
        }
    }

    /// What `__FILE__` calls the source directory, in every checkout alike.
    fn source_name(&self) -> String {
        let package = self.session.env.root().real_path().unwrap_or_default();
        match self.source.strip_prefix(package) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".into(),
            Ok(relative) => fs::with_slashes(relative),
            Err(_) => fs::file_name(self.source),
        }
    }

    /// The runtime's settings and the variant's, with the defaults filled in.
    fn settings(&self) -> Settings {
        let mut settings = self.builder.settings.clone();
        let names_a_target =
            !self.builder.link_targets.is_empty() || !settings.build_targets.is_empty();
        if !names_a_target && !settings.installs() {
            settings.install_all = true;
        }
        // This comes first too, so that a variant's targets add to `all` and do not replace it.
        settings.build_all_for_install();
        if let Some(variant) = self.variant {
            settings = settings.with(&variant.settings);
            settings.build_all_for_install();
        }
        settings
    }
}
