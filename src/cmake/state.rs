//! All that we know of a build tree, in one file beside it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::inputs::{InputSet, PathRoots};
use crate::util::record::Writer;
use crate::util::{fs, record};
use crate::{Error, Result};

const FILE: &str = "state";
/// Changes with the meaning of a line, so that another release's tree starts over.
const FORMAT: &str = "1";

/// The time at which each file was last written, in nanoseconds.
pub(super) type Times = BTreeMap<PathBuf, u128>;

#[derive(Debug, Default)]
pub(super) struct State {
    pub contents: Contents,
    pub configure: LastConfigure,
    pub build: LastBuild,
}

/// What a tree holds besides the files that configuring generated.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) enum Contents {
    /// Nothing in the tree can be trusted.
    #[default]
    Unknown,
    /// It was configured once, from empty, and the build tool has not run.
    Nothing,
    /// As `Nothing`, but for these files, which a restore added.
    Restored(Vec<PathBuf>),
    Objects,
}

#[derive(Debug, Default)]
pub(super) struct LastConfigure {
    /// A digest of the command. It is empty if the configure must be done again in any case.
    pub key: String,
    /// A digest of all that makes objects differ while their commands stay the same.
    pub toolchain: String,
    pub compilers: Vec<PathBuf>,
    /// The files and variables that it is known to have read.
    pub inputs: InputSet,
    /// The directories outside the sources in which it may have read any file.
    pub dirs: Vec<PathBuf>,
    /// The files in those and in the source directory.
    pub times: Times,
    /// What globs, custom commands and external projects name, wherever it lies. Only a prebuilt folder needs it.
    pub named_paths: BTreeSet<PathBuf>,
    pub has_globs: bool,
    /// Whether it ran a check or a program, either of which may read any header.
    pub runs_programs: bool,
    /// The files that the project asked CMake or a custom command to write, as it spelled them.
    pub outputs: BTreeSet<String>,
    /// The targets that run a command of the project's before or after their link.
    pub targets_with_commands: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub(super) struct LastBuild {
    /// When it ended, in nanoseconds by the file system's clock.
    pub ended: u128,
    /// The files that it read, and the files nearby that have the name of one of its headers.
    pub inputs: InputSet,
    /// The file names of the headers that were included, and of those that were only tested for.
    pub included_names: BTreeSet<String>,
    pub tested_names: BTreeSet<String>,
    /// What HIP's device passes read.
    pub device_headers: InputSet,
    /// The files among the sources that it wrote without declaring them.
    pub undeclared_outputs: BTreeSet<PathBuf>,
    /// All the files that it wrote there.
    pub written_sources: BTreeSet<PathBuf>,
}

// Several packages can share a tree, so these paths are relative to none of them.
impl State {
    /// A file that is missing or damaged gives [`Contents::Unknown`].
    pub fn read(home: &Path) -> Self {
        let text = std::fs::read_to_string(home.join(FILE)).unwrap_or_default();
        let mut state = Self::default();
        match record::read(&text, |fields| state.read_line(fields)) {
            Some(()) => state,
            None => Self::default(),
        }
    }

    fn read_line(&mut self, fields: &[&str]) -> Option<()> {
        let roots = PathRoots::default();
        let configure = &mut self.configure;
        let build = &mut self.build;
        match fields {
            ["format", FORMAT] => {}
            ["holds", "nothing"] => self.contents = Contents::Nothing,
            ["holds", "objects"] => self.contents = Contents::Objects,
            ["holds", "restored", files @ ..] => self.contents = Contents::Restored(owned(files)),
            ["key", key] => configure.key = key.to_string(),
            ["toolchain", key] => configure.toolchain = key.to_string(),
            ["compilers", paths @ ..] => configure.compilers = owned(paths),
            ["dirs", paths @ ..] => configure.dirs = owned(paths),
            ["named", paths @ ..] => configure.named_paths = owned(paths),
            ["time", file, time] => {
                configure.times.insert(file.into(), time.parse().ok()?);
            }
            ["has-globs", value] => configure.has_globs = value.parse().ok()?,
            ["runs-programs", value] => configure.runs_programs = value.parse().ok()?,
            ["outputs", names @ ..] => configure.outputs = owned_texts(names),
            ["with-commands", names @ ..] => configure.targets_with_commands = owned_texts(names),
            ["configure", rest @ ..] => configure.inputs.read_line(rest, &roots)?,
            ["ended", time] => build.ended = time.parse().ok()?,
            ["included", names @ ..] => build.included_names = owned_texts(names),
            ["tested", names @ ..] => build.tested_names = owned_texts(names),
            ["undeclared", paths @ ..] => build.undeclared_outputs = owned(paths),
            ["written", paths @ ..] => build.written_sources = owned(paths),
            ["build", rest @ ..] => build.inputs.read_line(rest, &roots)?,
            ["device", rest @ ..] => build.device_headers.read_line(rest, &roots)?,
            _ => return None,
        }
        Some(())
    }

    pub fn write(&self, home: &Path) -> Result<()> {
        let Self {
            contents,
            configure,
            build,
        } = self;
        let mut writer = Writer::default();
        writer.line(&["format", FORMAT]);
        match contents {
            Contents::Unknown => {}
            Contents::Nothing => writer.line(&["holds", "nothing"]),
            Contents::Objects => writer.line(&["holds", "objects"]),
            Contents::Restored(files) => writer.list(&["holds", "restored"], &texts(files)),
        }
        writer.line(&["key", &configure.key]);
        writer.line(&["toolchain", &configure.toolchain]);
        writer.list(&["compilers"], &texts(&configure.compilers));
        writer.list(&["dirs"], &texts(&configure.dirs));
        writer.list(&["named"], &texts(&configure.named_paths));
        for (file, time) in &configure.times {
            writer.line(&["time", &file.to_string_lossy(), &time.to_string()]);
        }
        writer.line(&["has-globs", &configure.has_globs.to_string()]);
        writer.line(&["runs-programs", &configure.runs_programs.to_string()]);
        writer.list(&["outputs"], &texts(&configure.outputs));
        writer.list(&["with-commands"], &texts(&configure.targets_with_commands));
        writer.line(&["ended", &build.ended.to_string()]);
        writer.list(&["included"], &texts(&build.included_names));
        writer.list(&["tested"], &texts(&build.tested_names));
        writer.list(&["undeclared"], &texts(&build.undeclared_outputs));
        writer.list(&["written"], &texts(&build.written_sources));
        for (label, inputs) in [
            ("configure", &configure.inputs),
            ("build", &build.inputs),
            ("device", &build.device_headers),
        ] {
            writer.with_label(label, |writer| inputs.write(writer, &PathRoots::default()));
        }
        let file = home.join(FILE);
        fs::publish(&file, |partial| std::fs::write(partial, writer.seal()))
            .map_err(Error::io("write", &file))
    }
}

fn owned<C: FromIterator<PathBuf>>(fields: &[&str]) -> C {
    fields.iter().map(PathBuf::from).collect()
}

fn owned_texts(fields: &[&str]) -> BTreeSet<String> {
    fields.iter().map(|field| field.to_string()).collect()
}

fn texts(items: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<String> {
    let mut texts = Vec::new();
    for item in items {
        texts.push(item.as_ref().to_string_lossy().into_owned());
    }
    texts
}
