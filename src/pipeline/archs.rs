//! Which of the settings and environment variables names the architectures.

use super::request::Request;
use crate::env::BuildEnv;
use crate::util::text;

/// The architectures that the user asked for, as typed.
#[derive(Clone, Debug, Default)]
pub(crate) struct ArchRequest {
    /// One item each. Empty when the vendor's default applies.
    pub texts: Vec<String>,
    /// The setter or variable that they came from, for errors.
    pub origin: String,
}

impl ArchRequest {
    /// `None` when the lists name nothing.
    pub fn new(lists: &[String], origin: &str) -> Option<Self> {
        let texts: Vec<_> = lists
            .iter()
            .flat_map(|list| text::split_list(list))
            .map(String::from)
            .collect();
        if texts.is_empty() {
            return None;
        }
        Some(Self {
            texts,
            origin: origin.into(),
        })
    }

    /// The first list that names something. `inherited` are a prebuilt folder's.
    pub fn choose(
        env: &BuildEnv,
        request: &Request,
        variables: &ArchVariables,
        inherited: &[String],
    ) -> Self {
        if let Some(archs) = Self::new(&request.archs, "archs()") {
            return archs;
        }
        for name in variables.that_count_for(request) {
            if let Some(list) = env.var(name)
                && !is_switched_off(name, &list)
                && let Some(archs) = Self::new(&[list], name)
            {
                return archs;
            }
        }
        if let Some(archs) = Self::new(inherited, "the prebuilt manifest") {
            return archs;
        }
        Self::new(&request.default_archs, "default_archs()").unwrap_or_default()
    }
}

/// The environment variables that can name a backend's architectures.
pub(crate) struct ArchVariables {
    pub ours: String,
    /// Those of other tools, in the order in which they count.
    pub ecosystem: Vec<&'static str>,
}

impl ArchVariables {
    /// In the order in which they are read.
    fn that_count_for<'a>(&'a self, request: &'a Request) -> Vec<&'a str> {
        let mut names = vec![self.ours.as_str()];
        // A prebuilt folder is the same for everyone, so variables that were set for other tools have no say.
        if request.prebuilt.is_some() {
            return names;
        }
        match &request.arch_variables {
            Some(chosen) => names.extend(chosen.iter().map(String::as_str)),
            None => names.extend(&self.ecosystem),
        }
        names
    }
}

/// CMake takes a false constant in its own variable to mean that no architecture is named.
fn is_switched_off(variable: &str, value: &str) -> bool {
    let constants = ["0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"];
    variable == "CUDAARCHS" && constants.contains(&value.trim().to_ascii_uppercase().as_str())
}
