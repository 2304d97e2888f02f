//! Several builders under one scheduler and one generated file.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::compile::Steps;
use super::environments::Environments;
use super::unit::Unit;
use super::{Builder, Erased, Listed, Setup, directives, leftovers, sources};
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::launchers::{Interface, join_twins, write_host_functions};
use crate::product::{Artifacts, ModuleInfo, ObjectInfo, Part, Product, rust};
use crate::util::{fs, lfs, lock, text};
use crate::{Error, Format, Result};

/// Compiles several builders at once, and embeds their modules under one name.
///
/// ```no_run
/// # #[cfg(feature = "amdgpu")] {
/// use kernelsmith::{AmdgpuBuild, Kernels};
///
/// Kernels::new("gpu")
///     .add(AmdgpuBuild::new("blit").file("kernels/blit.c"))
///     .add(AmdgpuBuild::new("reduce").file("kernels/reduce.hip").arch("gfx942"))
///     .compile()?;
/// # }
/// # Ok::<(), kernelsmith::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Kernels {
    name: String,
    pub(super) builders: Vec<Erased>,
    data: Vec<(String, PathBuf)>,
    out_dir: Option<PathBuf>,
    pub(crate) setup: Setup,
}

impl Kernels {
    /// `name` is an identifier, and is what [`include_kernels!`](crate::include_kernels) takes.
    pub fn new(name: impl AsRef<str>) -> Self {
        Self {
            name: name.as_ref().into(),
            builders: Vec::new(),
            data: Vec::new(),
            out_dir: None,
            setup: Setup::default(),
        }
    }

    /// Adds a copy of a builder as it is now.
    pub fn add(&mut self, builder: &impl Builder) -> &mut Self {
        self.builders.push(builder.__erase());
        self
    }

    /// Embeds any file as a module with one object, whose format is [`Format::Data`] and architecture `any`.
    pub fn embed(&mut self, name: impl AsRef<str>, file: impl AsRef<Path>) -> &mut Self {
        self.data.push((name.as_ref().into(), file.as_ref().into()));
        self
    }

    /// Also puts each builder's files in `dir/NAME`, unless it has an `out_dir` of its own. Needed outside Cargo.
    pub fn out_dir(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.out_dir = Some(dir.as_ref().into());
        self
    }

    /// Starts relative paths from this directory, not from the package's root or, outside Cargo, the current directory.
    pub fn root_dir(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.setup.root = Some(dir.as_ref().into());
        self
    }

    /// Sets a variable for all builders and their tools, unless a builder's own `env` sets it too.
    ///
    /// An empty value counts as unset.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> &mut Self {
        self.setup
            .env
            .push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Warns of each step that runs, with the reason, the time and the command. `KERNELSMITH_VERBOSE` overrides it.
    pub fn verbose(&mut self, verbose: bool) -> &mut Self {
        self.setup.options.verbose = verbose;
        self
    }

    /// Whether a long build shows a line on the terminal, as it does by default. `KERNELSMITH_PROGRESS` overrides it.
    pub fn progress(&mut self, show: bool) -> &mut Self {
        self.setup.options.no_progress = !show;
        self
    }

    /// Puts a program such as `sccache` in front of each compile, whatever `KERNELSMITH_COMPILER_WRAPPER` says.
    pub fn compiler_wrapper(&mut self, program: impl AsRef<Path>) -> &mut Self {
        self.setup.options.compiler_wrapper = Some(program.as_ref().into());
        self
    }

    /// Brings every object up to date, writes the Rust that embeds them, and tells Cargo what to watch and link.
    pub fn compile(&self) -> Result<Artifacts> {
        self.setup.run(self.any_out_dir(), |session| {
            let env = session.env;
            let own_cfgs = self
                .builders
                .iter()
                .flat_map(|builder| builder.0.cfg_names());
            for name in directives::CFG_NAMES.iter().chain(own_cfgs) {
                env.declare_cfg(name);
            }
            self.check_names()?;
            let build_dir = session.roots.build_dir();
            for builder in &self.builders {
                leftovers::take_back(build_dir, &builder.0.request().name);
            }
            let result = self.build(session);
            // A script may go on after an error, and its crate must then not find the old objects.
            if result.is_err() && env.cargo_out_dir().is_some() {
                for name in self.part_names() {
                    leftovers::put_away(build_dir, name);
                }
            }
            result
        })
    }

    fn build(&self, session: &Session<'_>) -> Result<Artifacts> {
        let env = session.env;
        let build_dir = session.roots.build_dir();
        let environments = Environments::new(env, &self.builders);
        let sessions = environments.sessions(build_dir, &self.setup.options)?;
        let mut units = Vec::new();
        for (builder, &index) in self.builders.iter().zip(&environments.of_builder) {
            units.push(Unit::prepare(&sessions[index], &*builder.0)?);
        }
        // One at a time, since a scheduler takes the scratch directory and the free memory for its own.
        for (index, session) in sessions.iter().enumerate() {
            let mut steps = Vec::new();
            for (unit, &own_index) in units.iter_mut().zip(&environments.of_builder) {
                if own_index == index {
                    steps.push(&mut unit.steps);
                }
            }
            if let Err(error) = Steps::run_all(session, steps) {
                for unit in &mut units {
                    unit.explain(&error)?;
                }
                return Err(error);
            }
        }

        let mut parts = Vec::new();
        let mut launchers = Vec::new();
        let mut libraries = Vec::new();
        for unit in units {
            let (part, wanted) = unit.finish()?;
            parts.push(part);
            match wanted {
                Some(wanted) if wanted.kind == Interface::HostFunctions => libraries.push(wanted),
                _ => launchers.extend(wanted),
            }
        }
        for (name, file) in &self.data {
            parts.push(embed_file(session, name, file)?);
        }

        for warning in join_twins(&mut launchers)? {
            env.warn(warning);
        }
        let mut for_both_vendors = Vec::new();
        for (module, twin) in launchers.iter().flat_map(|wanted| &wanted.origin.amd_twins) {
            if module == twin {
                for_both_vendors.push(module.as_str());
            }
        }

        let generated = build_dir.join(format!("{}.rs", self.name));
        rust::write(
            &generated,
            &for_both_vendors,
            parts
                .iter()
                .map(|part| (&part.product, part.skipped.as_deref())),
        )?;
        let launchers_file = generated.with_extension("launchers.rs");
        for warning in
            crate::launchers::write(&launchers_file, &fs::file_name(&generated), &launchers)?
        {
            env.warn(warning);
        }
        let host_functions_file = generated.with_extension("host_functions.rs");
        write_host_functions(&host_functions_file, &self.name, &libraries)?;
        for part in &mut parts {
            directives::emit(env, part, &build_dir.join(&part.name))?;
            self.copy_out(env, part, &build_dir.join(&part.name))?;
        }
        self.warn_of_reused_names(env, build_dir);
        Ok(Artifacts { parts, generated })
    }

    pub(crate) fn any_out_dir(&self) -> Option<&Path> {
        self.out_dir.as_deref().or_else(|| {
            self.builders
                .iter()
                .find_map(|builder| builder.0.request().out_dir.as_deref())
        })
    }

    fn part_names(&self) -> impl Iterator<Item = &String> {
        self.builders
            .iter()
            .map(|builder| &builder.0.request().name)
            .chain(self.data.iter().map(|(name, _)| name))
    }

    pub(super) fn check_names(&self) -> Result<()> {
        for name in self.part_names().chain([&self.name]) {
            if !text::is_identifier(name) {
                let problem = format!("the name `{name}` is not an identifier");
                return Err(Error::input(problem)
                    .help("use ASCII letters, digits and `_`, and do not start with a digit"));
            }
        }
        // Each is also a directory's name, and some file systems ignore case.
        let mut seen = std::collections::HashSet::new();
        for name in self.part_names() {
            if !seen.insert(name.to_ascii_lowercase()) {
                let problem = format!("two builders are named `{name}`");
                return Err(Error::input(problem).help("rename one of them"));
            }
        }
        Ok(())
    }

    /// Where the user wants copies of a part's files. A builder's own `out_dir` comes before ours.
    fn out_dir_of(&self, name: &str) -> Option<PathBuf> {
        for builder in &self.builders {
            let request = builder.0.request();
            if request.name == name && request.out_dir.is_some() {
                return request.out_dir.clone();
            }
        }
        Some(self.out_dir.as_ref()?.join(name))
    }

    /// `dir` holds the part's files. Afterwards the part names the copies.
    fn copy_out(&self, env: &BuildEnv, part: &mut Part, dir: &Path) -> Result<()> {
        let Some(out_dir) = self.out_dir_of(&part.name) else {
            return Ok(());
        };
        let copy_of = |file: &Path| {
            env.absolute(&out_dir)
                .join(file.strip_prefix(dir).unwrap_or(file))
        };
        for file in part.product.files().iter() {
            fs::copy(file, &copy_of(file))?;
        }
        part.product.map_paths(copy_of);
        Ok(())
    }

    /// A second `compile()` under one name replaces the first one's files, which is seldom meant.
    fn warn_of_reused_names(&self, env: &BuildEnv, build_dir: &Path) {
        static WRITTEN: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
        if env.cargo_out_dir().is_none() {
            return;
        }
        let mut written = lock(&WRITTEN);
        let generated = format!("{}.rs", self.name);
        for name in self.part_names().chain([&generated]) {
            if written.contains(&build_dir.join(name)) {
                let name = name.trim_end_matches(".rs");
                env.warn(format!(
                    "`{name}` was compiled twice, and only the last is embedded: use two names"
                ));
            }
            written.push(build_dir.join(name));
        }
    }
}

fn embed_file(session: &Session<'_>, name: &str, file: &Path) -> Result<Part> {
    let env = session.env;
    let mut module = ModuleInfo {
        name: name.into(),
        objects: Vec::new(),
    };
    let mut skipped = None;
    if env.is_docs_rs() && !env.absolute(file).is_file() {
        // A file that another build makes is not there under DOCS_RS.
        skipped = Some("its file is not built when DOCS_RS is set".into());
    } else {
        sources::expand(env, &[Listed::Path(file.into())], "file to embed")?;
        lfs::refuse_pointer(&env.absolute(file))?;
        let path = session
            .roots
            .build_dir()
            .join(name)
            .join(fs::file_name(file));
        fs::copy(&env.absolute(file), &path)?;
        module.objects.push(ObjectInfo {
            path,
            ..ObjectInfo::new("any", Format::Data, Vec::new())
        });
    }
    Ok(Part {
        name: name.into(),
        product: Product {
            modules: vec![module],
            ..Product::default()
        },
        steps_run: 0,
        skipped,
    })
}
