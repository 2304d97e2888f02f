//! `AscendKernel` as the pipeline sees it.

use std::path::{Path, PathBuf};

use super::builder::{AscendKernel, Operator};
use super::socs::Soc;
use super::{opc, plain, reader, socs, toolchain};
use crate::env::BuildEnv;
use crate::pipeline::archs::ArchVariables;
use crate::pipeline::compiler::{Compiler, Plan};
use crate::pipeline::{Backend, Context, Request};
use crate::product::ModuleInfo;
use crate::util::fs;
use crate::{Error, Result};

impl Backend for AscendKernel {
    fn request(&self) -> &Request {
        &self.request
    }

    fn arch_variables(&self) -> ArchVariables {
        ArchVariables {
            ours: "KERNELSMITH_ASCEND_ARCH_LIST".into(),
            ecosystem: socs::ECOSYSTEM_VARIABLES.into(),
        }
    }

    fn more_sources(&self, env: &BuildEnv) -> Result<Vec<PathBuf>> {
        Ok(self
            .nominal_source
            .iter()
            .map(|file| env.absolute(file))
            .collect())
    }

    fn module_names(&self, _: &Context<'_>) -> Result<Vec<String>> {
        Ok((!self.adapter_only)
            .then(|| self.request.name.clone())
            .into_iter()
            .collect())
    }

    fn settings(&self, cx: &Context<'_>) -> Result<Vec<(String, String)>> {
        let mut settings = [self.operator_settings(cx.env), self.plain_settings()].concat();
        if let Some(operator) = self.operator(cx.env)? {
            settings.extend([
                ("op", operator.op_type.clone()),
                ("op_info", shown(cx.env, &operator.path)),
            ]);
            // A manifest knows the files that were read, but would not miss one that is new.
            let side = operator.side_files(cx.env, self);
            settings.extend(side.all().map(|file| ("side_file", fs::file_name(file))));
            let socs: Vec<_> = operator
                .socs_in_dir(cx.env)?
                .iter()
                .map(|soc| soc.short)
                .collect();
            settings.extend((!socs.is_empty()).then(|| ("op_info_socs", socs.join(" "))));
            // Those who use prebuilt objects need no toolkit.
            for name in side
                .variables(&operator.op_type)?
                .iter()
                .filter(|name| !toolchain::names_toolkit(name))
            {
                settings.extend(
                    cx.env
                        .var(name)
                        .map(|value| ("variable", format!("{name}={value}"))),
                );
            }
        }
        Ok(settings
            .into_iter()
            .map(|(name, value)| (name.into(), value))
            .collect())
    }

    fn wanted_archs(&self, cx: &Context<'_>, available: &[String]) -> Result<Vec<String>> {
        let socs = socs::choose(cx, || {
            available.iter().map(|name| Soc::named(name)).collect()
        })?;
        Ok(socs.iter().map(|soc| soc.short.into()).collect())
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(self)
    }
}

impl Compiler for AscendKernel {
    fn plan(&self, cx: &Context<'_>) -> Result<Plan> {
        match self.operator(cx.env)? {
            Some(operator) => opc::plan(self, operator, cx),
            None => plain::plan(self, cx),
        }
    }

    fn read_foreign(&self, cx: &Context<'_>, file: &Path) -> Result<ModuleInfo> {
        Ok(ModuleInfo {
            name: self.request.name.clone(),
            objects: vec![reader::read_foreign(cx, file)?],
        })
    }
}

impl AscendKernel {
    fn operator_settings(&self, env: &BuildEnv) -> Vec<(&'static str, String)> {
        let mut settings = self.opc_settings();
        settings.extend(self.adapter_only.then(|| ("adapter_only", "true".into())));
        settings.extend(
            self.ops_info_json
                .iter()
                .map(|file| ("ops_info_json", shown(env, file))),
        );
        settings.extend(
            self.source_maps
                .iter()
                .flatten()
                .map(|file| ("source_map", shown(env, file))),
        );
        settings
    }

    fn opc_settings(&self) -> Vec<(&'static str, String)> {
        let switches = [
            ("relocatable", self.opc.relocatable),
            ("keep_work", self.keep_work),
        ];
        let mut settings: Vec<_> = switches
            .iter()
            .filter(|(_, on)| *on)
            .map(|(name, _)| (*name, "true".into()))
            .collect();
        // Only its name, since a library that is built on the side lies elsewhere on each machine.
        settings.extend(
            self.tiling_lib
                .iter()
                .map(|file| ("tiling_lib", fs::file_name(file))),
        );
        settings.extend(
            self.opc
                .args(false)
                .into_iter()
                .map(|flag| ("opc_flag", flag)),
        );
        settings
    }

    fn plain_settings(&self) -> Vec<(&'static str, String)> {
        let core = self.core.map(|core| ("core", format!("{core:?}")));
        core.into_iter()
            .chain(
                self.asc_syntax
                    .map(|newer| ("asc_syntax", newer.to_string())),
            )
            .collect()
    }

    /// The operator, if this builds one. A setting of the other kind of build would do nothing, so it is refused.
    fn operator(&self, env: &BuildEnv) -> Result<Option<&Operator>> {
        let name = &self.request.name;
        let (misplaced, advice) = match &self.operators[..] {
            [] => (
                self.operator_settings(env),
                "it is for operators: call `op`",
            ),
            [_] if self.adapter_only && self.plain_settings().is_empty() => (
                self.opc_settings(),
                "it is for opc, which `adapter_only` does not run",
            ),
            [_] => (
                self.plain_settings(),
                "it is for plain kernels; an operator's source declares its cores",
            ),
            _ => {
                return Err(Error::input(format!("`{name}` has several operators"))
                    .help("give each a builder of its own"));
            }
        };
        match misplaced.first() {
            Some((setting, value)) => Err(Error::input(format!(
                "{setting} `{value}` does not apply to `{name}`"
            ))
            .help(advice)),
            None => Ok(self.operators.first()),
        }
    }
}

fn shown(env: &BuildEnv, path: &Path) -> String {
    env.show(&env.absolute(path))
        .replace(std::path::MAIN_SEPARATOR, "/")
}
