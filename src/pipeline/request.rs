//! The settings that all kernel builders have.

use std::path::PathBuf;

use crate::Result;
use crate::env::{JobLimits, Overrides};
use crate::launchers::Interface;
use crate::product::budget::Requirements;
use crate::util::text;

#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub name: String,
    pub files: Vec<Listed>,
    pub excludes: Vec<String>,
    pub objects: Vec<Listed>,
    pub includes: Vec<PathBuf>,
    pub git_headers: Vec<super::git_headers::GitHeaders>,
    pub defines: Vec<(String, Option<String>)>,
    pub flags: Vec<String>,
    pub archs: Vec<String>,
    pub default_archs: Vec<String>,
    /// The builder's own environment variables.
    pub env: Overrides,
    pub out_dir: Option<PathBuf>,
    pub prebuilt: Option<PathBuf>,
    pub prebuilt_url: Option<String>,
    pub skip_if_missing: bool,
    pub require_arch: bool,
    /// Replaces the backend's list of other tools' variables.
    pub arch_variables: Option<Vec<String>>,
    pub limits: JobLimits,
    pub launchers: Option<crate::launchers::Launchers>,
    pub host_functions: bool,
    /// The name and the C++ expression of each.
    pub instances: Vec<(String, String)>,
    pub families: Vec<crate::launchers::Family>,
    /// In C++.
    pub constants: Vec<String>,
    /// A name in C++, and the user's Rust type for it.
    pub mapped_types: Vec<(String, String)>,
    /// The checked-in file.
    pub signatures: Option<PathBuf>,
    pub requirements: Requirements,
}

#[derive(Clone, Debug)]
pub(crate) enum Listed {
    Path(PathBuf),
    PathOrGlob(PathBuf),
}

impl Request {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// The Rust that is generated from the signatures, if any.
    pub fn interface(&self) -> Option<Interface> {
        if self.host_functions {
            return Some(Interface::HostFunctions);
        }
        self.launchers.map(Interface::Launchers)
    }

    /// Whether the compiler must describe the kernels.
    pub fn describes_kernels(&self) -> bool {
        self.launchers.is_some() || !self.instances.is_empty() || !self.families.is_empty()
    }

    /// Each template instance to build: those of `instantiate`, and then each family's.
    pub fn all_instances(&self) -> Result<Vec<String>> {
        let mut all: Vec<_> = self.instances.iter().map(|(_, own)| own.clone()).collect();
        for family in &self.families {
            for choices in family.combinations()? {
                all.push(family.instance(&choices));
            }
        }
        Ok(all)
    }

    /// `NAME` or `NAME=VALUE` for each define.
    pub fn definitions(&self) -> impl Iterator<Item = String> {
        self.defines.iter().map(|(name, value)| {
            value
                .as_ref()
                .map_or(name.clone(), |value| format!("{name}={value}"))
        })
    }

    /// The items of `default_archs` as one text, as a prebuilt manifest holds them.
    pub fn default_archs_text(&self) -> Option<String> {
        let items: Vec<_> = self
            .default_archs
            .iter()
            .flat_map(|list| text::split_list(list))
            .collect();
        if items.is_empty() {
            return None;
        }
        Some(items.join(" "))
    }
}
