//! An operator on each SoC: its op info, source and options, gathered from the builder and the side files.

use std::path::{Path, PathBuf};

use super::builder::Operator;
use super::ini::IniFile;
use super::opc_options::OpcOptions;
use super::side_files::{SideFiles, Subject};
use super::socs::{SOCS, Soc};
use super::source_map::MappedSource;
use super::{AscendKernel, OpInfo, Variant, flags, socs, variants};
use crate::env::BuildEnv;
use crate::pipeline::Context;
use crate::util::fs;
use crate::{Error, Result};

/// All that is known of the operator on one SoC.
pub(super) struct Target {
    pub soc: &'static Soc,
    pub op: OpInfo,
    pub variants: Vec<Variant>,
    pub source: PathBuf,
    /// The source's path from the directory of the operator's sources.
    pub source_name: PathBuf,
    /// The compile options, but for `-I`.
    pub flags: Vec<String>,
    pub includes: Vec<PathBuf>,
    pub options: OpcOptions,
    /// The ini and the side files.
    pub described_by: Vec<PathBuf>,
}

impl Operator {
    pub fn side_files(&self, env: &BuildEnv, build: &AscendKernel) -> SideFiles {
        let path = env.absolute(&self.path);
        let dir = path.parent().filter(|_| !path.is_dir()).unwrap_or(&path);
        SideFiles::find(env, dir, build.source_maps.as_deref())
    }

    /// With no request, the SoCs are those in the names of the inis that hold the operator.
    pub fn socs(&self, cx: &Context<'_>) -> Result<Vec<&'static Soc>> {
        let path = cx.env.absolute(&self.path);
        cx.env.watch(&path);
        socs::choose(cx, || {
            if !path.is_dir() {
                path.metadata().map_err(Error::io("read", &path))?;
                return Ok(SOCS
                    .iter()
                    .filter(|soc| {
                        fs::file_name(&path).eq_ignore_ascii_case(&soc.ops_info_name("ini"))
                    })
                    .collect());
            }
            let socs = self.socs_in_dir(cx.env)?;
            if socs.is_empty() {
                return Err(Error::input(format!(
                    "{} holds no aic-<soc>-ops-info.ini",
                    cx.env.show(&path)
                ))
                .help("give `op` the directory that CANN's op_build wrote, or one ini"));
            }
            Ok(socs)
        })
    }

    /// Those whose inis hold the operator. There are none when `path` is not a directory.
    pub fn socs_in_dir(&self, env: &BuildEnv) -> Result<Vec<&'static Soc>> {
        let ini = |soc: &Soc| env.absolute(&self.path).join(soc.ops_info_name("ini"));
        let present: Vec<_> = SOCS.iter().filter(|soc| ini(soc).is_file()).collect();
        let mut holding = Vec::new();
        for soc in &present {
            holding.extend(
                IniFile::read(&ini(soc))?
                    .has_section(&self.op_type)?
                    .then_some(*soc),
            );
        }
        // Where none holds it, reading any gives the error that lists the operators.
        Ok(if holding.is_empty() { present } else { holding })
    }

    pub fn target(
        &self,
        cx: &Context<'_>,
        build: &AscendKernel,
        soc: &'static Soc,
    ) -> Result<Target> {
        let (env, mut ini) = (cx.env, cx.env.absolute(&self.path));
        if ini.is_dir() {
            ini.push(soc.ops_info_name("ini"));
            if !ini.is_file() {
                return Err(Error::input(format!("there is no op info for {}: {} does not exist", soc.short, env.show(&ini)))
                    .help("add the SoC to the operator's definition and run op_build, or give `op` one ini for all SoCs"));
            }
        }
        let op = OpInfo::read(&ini, &self.op_type)?;
        let (subject, side) = (
            Subject {
                env,
                op_type: &self.op_type,
                op_info: &ini,
                soc,
            },
            self.side_files(env, build),
        );
        let (source, source_name) =
            choose_source(cx, &op, soc, subject.mapped_source(&side.source_maps)?)?;

        let mut flags = side
            .compile_options
            .as_ref()
            .map_or(Ok(Vec::new()), |file| subject.compile_options(file))?;
        flags.extend(
            build
                .request
                .definitions()
                .map(|definition| format!("-D{definition}")),
        );
        flags.extend(build.request.flags.iter().cloned());
        let mut options = build.opc.clone();
        for file in side.opc_options.iter() {
            options.read(subject, file)?;
        }
        options.finish(subject, &mut flags)?;
        let (flags, more_includes) = flags::split_includes(env, flags)?;

        let variants = match &options.param_file {
            Some(file) => {
                env.watch(file);
                variants::from_param_file(file, &self.op_type)?
            }
            None => op.variants(),
        };
        let described_by = std::iter::once(&ini)
            .chain(side.all())
            .chain(&options.param_file)
            .cloned()
            .collect();
        let includes = [cx.includes.clone(), more_includes].concat();
        Ok(Target {
            soc,
            op,
            variants,
            source,
            source_name,
            flags,
            includes,
            options,
            described_by,
        })
    }
}

/// The source, and its path from the directory of the operator's sources.
fn choose_source(
    cx: &Context<'_>,
    op: &OpInfo,
    soc: &Soc,
    mapped: Option<MappedSource>,
) -> Result<(PathBuf, PathBuf)> {
    let main = match &cx.sources[..] {
        [only] => Some(only),
        several => several
            .iter()
            .find(|source| source.file_stem().is_some_and(|stem| *stem == *op.file)),
    };
    let Some(MappedSource { path, place }) = mapped else {
        let source = main.ok_or_else(|| {
            Error::input(format!(
                "`{}` has {} sources, and none is named {}.cpp",
                op.op_type,
                cx.sources.len(),
                op.file
            ))
            .help("an operator is one translation unit: give it that file alone")
        })?;
        source.metadata().map_err(Error::io("read", source))?;
        return Ok((source.clone(), fs::file_name(source).into()));
    };
    let beside_main = main
        .or(cx.sources.first())
        .map_or(Path::new(""), |source| source)
        .with_file_name("")
        .join(&path);
    cx.env.watch(&beside_main);
    let listed = cx.sources.iter().filter(|source| source.ends_with(&path));
    let found = std::iter::once(&beside_main)
        .chain(listed)
        .find(|file| file.is_file())
        .ok_or_else(|| {
            Error::input(format!(
                "{place}: the source for {}, {}, does not exist",
                soc.short,
                cx.env.show(&beside_main)
            ))
            .help("`kernel_dir` and `kernel_file` start from the directory of the builder's source")
        })?;
    Ok((fs::tidy(found), path))
}
