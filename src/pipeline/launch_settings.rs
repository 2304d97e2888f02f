//! Checking the settings that shape typed launchers. Their text goes into generated C++ and Rust.

use std::collections::HashSet;

use super::request::Request;
use crate::util::text;
use crate::{Error, Result};

pub(super) fn check(request: &Request) -> Result<()> {
    let mut names = HashSet::new();
    let of_instances = request
        .instances
        .iter()
        .map(|(name, _)| ("instantiate", name));
    let of_families = request
        .families
        .iter()
        .map(|family| ("family", &family.name));
    for (setter, name) in of_instances.chain(of_families) {
        if !text::is_identifier(name) || !names.insert(name) {
            let problem = format!("{setter}(): `{name}` is not an identifier, or is given twice");
            return Err(Error::input(problem));
        }
    }
    for (number, instance) in request.all_instances()?.iter().enumerate() {
        if !instance.trim_end().ends_with('>') || !is_one_expression(instance) {
            let setter = if number < request.instances.len() {
                "instantiate"
            } else {
                "family"
            };
            let problem = format!("{setter}(): `{instance}` is not a template with its arguments");
            return Err(Error::input(problem).help("write it as in `scale<float, 256>`"));
        }
    }
    for constant in &request.constants {
        if !constant.starts_with(starts_name) || !is_one_expression(constant) {
            let problem = format!("constant(): `{constant}` is not the name of a constant");
            return Err(
                Error::input(problem).help("write it as in `TILE` or `Traits<float>::WIDTH`")
            );
        }
    }
    check_mapped_types(request)?;
    let name = &request.name;
    if request.launchers.is_none() && !request.constants.is_empty() {
        let problem = format!("`{name}` has no launchers for `constant` to act on");
        return Err(Error::input(problem).help("call `launchers`"));
    }
    if request.interface().is_none() && !request.mapped_types.is_empty() {
        let problem = format!("`{name}` has no launchers for `map_type` to act on");
        return Err(
            Error::input(problem).help("call `launchers`, or for a library `host_functions`")
        );
    }
    Ok(())
}

impl Request {
    /// Only embedded modules have launchers and named instances, and only libraries have host functions.
    pub fn check_output(&self, is_library: bool) -> Result<()> {
        let name = &self.name;
        if is_library && self.describes_kernels() {
            let problem = format!(
                "`{name}` is a library, so it takes neither `launchers` nor `instantiate`, nor `family`"
            );
            return Err(Error::input(problem).help(
                "leave `output` at its default, or launch the kernel in a host function, and call `host_functions`",
            ));
        }
        if !is_library && self.host_functions {
            let problem = format!("`{name}` is no library, so it has no host functions");
            return Err(Error::input(problem)
                .help("set `output` to `StaticLib`, or call `launchers` for its kernels"));
        }
        Ok(())
    }
}

fn check_mapped_types(request: &Request) -> Result<()> {
    let mut names = HashSet::new();
    for (name, rust) in &request.mapped_types {
        if !name.starts_with(starts_name) || !is_one_expression(name) || !names.insert(name) {
            let problem =
                format!("map_type(): `{name}` is not the name of a type, or is given twice");
            return Err(Error::input(problem));
        }
        // A `;` belongs only in an array's brackets.
        let outside_brackets = rust.split('[').next().unwrap_or(rust);
        let is_allowed = |c: char| c.is_alphanumeric() || "_:<>,[]; *".contains(c);
        if rust.trim().is_empty() || !rust.chars().all(is_allowed) || outside_brackets.contains(';')
        {
            let problem = format!("map_type(): `{rust}` is not the path of a Rust type");
            return Err(
                Error::input(problem).help("write it as in `float8::F8E4M3` or `crate::Params`")
            );
        }
    }
    Ok(())
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || c == '_' || c == ':'
}

/// Whether the text can stand in a line of C++ without ending the statement or starting a comment.
fn is_one_expression(text: &str) -> bool {
    let is_foreign = |c: char| c.is_control() || ";#\\\"".contains(c);
    !text.contains(is_foreign) && !text.contains("//") && !text.contains("/*")
}
