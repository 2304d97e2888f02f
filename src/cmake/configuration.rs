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
//! | `src` | The copy that `copy_source` asks for |

use std::path::Path;
use std::rc::Rc;

use super::builder::{CMakeRuntime, Variant};
use super::configure::choose::choose_arguments;
use super::configure::tree::Tree;
use super::link;
use super::runtime::Runtime;
use super::settings::Settings;
use super::tools::Tools;
use super::update::Update;
use crate::Result;
use crate::engine::Session;
use crate::inputs::DirSnapshot;
use crate::util::fs::{self, RealPath};

pub(super) struct Configuration<'a> {
    pub builder: &'a CMakeRuntime,
    pub session: &'a Session<'a>,
    pub source: &'a Path,
    pub variant: Option<&'a Variant>,
}

impl Configuration<'_> {
    /// Without tools, nothing is built.
    pub fn run(&self, tools: Option<&Tools>) -> Result<Runtime> {
        let Self {
            builder,
            session,
            variant,
            ..
        } = *self;
        let name = match variant {
            Some(variant) => format!("{}.{}", builder.name, variant.name),
            None => builder.name.clone(),
        };
        let dir = session.roots.build_dir().join(format!("cmake-{name}"));
        let mut runtime = Runtime {
            name,
            build_dir: dir.join("b"),
            install_dir: dir.join("i"),
            skipped: tools.is_none(),
            is_cached: builder.cache,
            setup: builder.setup.clone(),
            out_dir: builder.out_dir.clone(),
            ..Runtime::default()
        };
        let Some(tools) = tools else {
            return Ok(runtime);
        };

        let settings = self.settings();
        let mut arguments = choose_arguments(
            session,
            tools,
            &settings,
            &builder.link_targets,
            &runtime.install_dir,
        )?;
        if builder.cache {
            arguments.set("KERNELSMITH_CACHED", "ON");
            arguments.set("KERNELSMITH_SOURCE_NAME", &self.source_name());
        }
        let source = if builder.copy_source {
            dir.join("src")
        } else {
            self.source.to_owned()
        };
        let prefix = runtime.install_dir.clone();
        let tree = Tree::open(session, tools, &arguments, &source, &runtime.name, &prefix)?;
        let original = if builder.copy_source {
            Rc::new(DirSnapshot::of(self.source))
        } else {
            tree.sources()
        };
        let update = Update {
            tree: &tree,
            settings: &settings,
            link_targets: &builder.link_targets,
            original: &original,
            uses_cache: builder.cache,
        };
        let built = update.run()?;
        let is_main = variant.is_none_or(|variant| variant.replaces_main);
        if is_main && !builder.link_targets.is_empty() {
            let link_dir = dir.join("l");
            link::emit_directives(session.env, &built.link_line, &link_dir)?;
            link::shared::copy_for_loader(session.env, &built.loaded_files, &link_dir)?;
        }
        runtime.build_dir = tree.build_dir();
        runtime.libraries = built.libraries().map(Path::to_owned).collect();
        runtime.target_files = built.target_files;
        runtime.usages = built.usages;
        Ok(runtime)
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
