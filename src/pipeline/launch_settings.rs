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
    if request.launchers.is_none()
        && !(request.constants.is_empty() && request.mapped_types.is_empty())
    {
        let problem = format!(
            "`{}` has no launchers for `constant` or `map_type` to act on",
            request.name
        );
        return Err(Error::input(problem).help("call `launchers`"));
    }
    Ok(())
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
