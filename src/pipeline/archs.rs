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
        (!texts.is_empty()).then(|| Self {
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
        // A prebuilt folder is the same for everyone, so this machine and its habits have no say.
        let asks_machine = request.prebuilt.is_none();
        let ecosystem: Vec<&str> = match &request.arch_variables {
            _ if !asks_machine => Vec::new(),
            Some(names) => names.iter().map(String::as_str).collect(),
            None => variables.ecosystem.clone(),
        };
        let from_variable = |name: &str| {
            let list = env.var(name).filter(|list| !is_switched_off(name, list))?;
            Self::new(&[list], name)
        };
        Self::new(&request.archs, "archs()")
            .or_else(|| from_variable(&variables.ours))
            .or_else(|| ecosystem.iter().find_map(|name| from_variable(name)))
            .or_else(|| Self::new(inherited, "the prebuilt manifest"))
            .or_else(|| Self::new(&request.default_archs, "default_archs()"))
            .unwrap_or_default()
    }
}

/// The environment variables that can name a backend's architectures.
pub(crate) struct ArchVariables {
    pub ours: String,
    /// Those of other tools, in the order in which they count.
    pub ecosystem: Vec<&'static str>,
}

/// CMake takes a false constant in its own variable to mean that no architecture is named.
fn is_switched_off(variable: &str, value: &str) -> bool {
    let constants = ["0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"];
    variable == "CUDAARCHS" && constants.contains(&value.trim().to_ascii_uppercase().as_str())
}
