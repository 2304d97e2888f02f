//! The settings of a CMake build.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::settings::{Settings, setters};
use crate::env::BuildEnv;
use crate::pipeline::Setup;
use crate::util::fs;

/// Configures, builds and installs a CMake project, and tells Cargo how to link it.
///
/// ```no_run
/// let runtime = kernelsmith::CMakeRuntime::new("rt", "runtime")
///     .define("RT_BUILD_TESTS", "OFF")
///     .option_from_env("RT_ENABLE_VULKAN", false)
///     .link_target("rt_core")
///     .cache(true)
///     .compile()?;
/// # Ok::<(), kernelsmith::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CMakeRuntime {
    pub(super) name: String,
    pub(super) source: PathBuf,
    pub(super) settings: Settings,
    pub(super) link_targets: Vec<String>,
    pub(super) generator: Option<String>,
    pub(super) variants: Vec<Variant>,
    pub(super) version_file: Option<PathBuf>,
    pub(super) out_dir: Option<PathBuf>,
    pub(super) prebuilt: Option<PathBuf>,
    pub(super) prebuilt_url: Option<String>,
    pub(super) cache: bool,
    pub(super) copy_source: bool,
    pub(super) setup: Setup,
}

impl CMakeRuntime {
    /// `name` is made of letters, digits, `_` and `-`. `source_dir` holds the top `CMakeLists.txt`.
    pub fn new(name: impl AsRef<str>, source_dir: impl AsRef<Path>) -> Self {
        Self {
            name: name.as_ref().into(),
            source: source_dir.as_ref().into(),
            settings: Settings::default(),
            link_targets: Vec::new(),
            generator: None,
            variants: Vec::new(),
            version_file: None,
            out_dir: None,
            prebuilt: None,
            prebuilt_url: None,
            cache: false,
            copy_source: false,
            setup: Setup::default(),
        }
    }

    /// Builds a library target, and links it with all that it needs, in CMake's order.
    ///
    /// Aliases, interface libraries and object libraries work too.
    pub fn link_target(&mut self, name: impl AsRef<str>) -> &mut Self {
        self.link_targets.push(name.as_ref().into());
        self
    }

    /// Takes the results from the cache when there is no build tree, as after `cargo clean` or in another checkout.
    ///
    /// The project is still configured and installed, and its custom commands run. Only its compiles and links are
    /// spared. `__FILE__` is then relative to the package, so that checkouts can share results.
    pub fn cache(&mut self, cache: bool) -> &mut Self {
        self.cache = cache;
        self
    }

    /// Takes the libraries, headers and installed files from this directory while they match the sources and settings.
    ///
    /// Users then need neither CMake nor a toolkit. `KERNELSMITH_PREBUILT=update cargo build` writes the directory.
    /// One build serves all of Cargo's profiles, so the default build type becomes `Release`.
    pub fn prebuilt(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.prebuilt = Some(dir.as_ref().into());
        self
    }

    /// Downloads each object that the [`prebuilt`](Self::prebuilt) folder lacks from `URL/FILE`, by its file's name.
    ///
    /// Only the manifest is then checked in. It pins each object by its hash, so the server need not be trusted.
    /// If an object cannot be had, the project is built from source.
    #[cfg(feature = "remote")]
    pub fn prebuilt_url(&mut self, url: impl AsRef<str>) -> &mut Self {
        self.prebuilt_url = Some(url.as_ref().into());
        self
    }

    /// Builds from a copy of the source directory, for a project that writes among its sources.
    pub fn copy_source(&mut self, copy: bool) -> &mut Self {
        self.copy_source = copy;
        self
    }

    /// Uses this generator, whatever `CMAKE_GENERATOR` says. The default is Ninja where it is installed.
    pub fn generator(&mut self, name: impl AsRef<str>) -> &mut Self {
        self.generator = Some(name.as_ref().into());
        self
    }

    /// Adds a copy of a variant as it is now.
    pub fn variant(&mut self, variant: &Variant) -> &mut Self {
        self.variants.push(variant.clone());
        self
    }

    /// Writes `OUT_DIR/kernelsmith/NAME.version.rs` from git and from a file such as `version_info.json`.
    ///
    /// The path starts from the source directory. Neither the file nor git need be there.
    pub fn version_module(&mut self, json: impl AsRef<Path>) -> &mut Self {
        self.version_file = Some(json.as_ref().into());
        self
    }

    /// Also puts the installed files in this directory, and a variant's in `dir/VARIANT`. Needed outside Cargo.
    pub fn out_dir(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.out_dir = Some(dir.as_ref().into());
        self
    }

    /// Sets a variable for this build and its tools. An empty value counts as unset.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.setup
            .env
            .push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// The absolute path of the source directory, with its links and `..` as they are.
    pub(super) fn source_as_written(&self, env: &BuildEnv) -> PathBuf {
        let mut dir = env.absolute(&self.source);
        if fs::file_name(&dir).eq_ignore_ascii_case("CMakeLists.txt") {
            dir.pop();
        }
        dir
    }
}

setters!(CMakeRuntime);

/// A second configuration of a project, with directories of its own. Its settings add to those of the runtime.
///
/// ```no_run
/// use kernelsmith::{CMakeRuntime, cmake::Variant};
///
/// let runtime = CMakeRuntime::new("rt", "runtime")
///     .install_component("Tools")
///     .variant(Variant::new("tracy").switch("RT_BUILD_TRACY", false).define("RT_TRACING", "ON"))
///     .compile()?;
/// if let Some(tracy) = runtime.variant("tracy") {
///     let traced_tools = tracy.installed("bin/*")?;
/// }
/// # Ok::<(), kernelsmith::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Variant {
    pub(super) name: String,
    pub(super) settings: Settings,
    pub(super) switch: Option<(String, bool)>,
    pub(super) replaces_main: bool,
}

impl Variant {
    /// A variant that is always built, until it gets a [`switch`](Self::switch).
    pub fn new(name: impl AsRef<str>) -> Self {
        Self {
            name: name.as_ref().into(),
            settings: Settings::default(),
            switch: None,
            replaces_main: false,
        }
    }

    /// Builds the variant only while this environment variable is on. `default` counts while it is unset.
    pub fn switch(&mut self, variable: impl AsRef<str>, default: bool) -> &mut Self {
        self.switch = Some((variable.as_ref().into(), default));
        self
    }

    /// While the variant is on, builds and links it in place of the main configuration. No other variant is linked.
    pub fn replaces_main(&mut self, replaces: bool) -> &mut Self {
        self.replaces_main = replaces;
        self
    }
}

setters!(Variant);
