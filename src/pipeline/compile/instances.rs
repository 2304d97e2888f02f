//! Instances of kernel templates. A small file asks for them, and the user's source is included before it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::prose::{read_source, without_prose};
use crate::pipeline::context::Context;
use crate::pipeline::request::Request;
use crate::util::fs::RealPath;
use crate::util::{fs, text};
use crate::{Error, Result};

/// The start of the name of the variable that holds an instance's address. The instance's number follows.
pub(crate) const MARK: &str = "kernelsmith_instance_";

/// The number of the instance whose address this variable holds.
pub(crate) fn number_in(variable: &str) -> Option<usize> {
    let (number, _) = variable.strip_prefix(MARK)?.split_once('_')?;
    number.parse().ok()
}

/// The sources that get instances, each with the code that asks for them. `sources` are those in C++.
pub(crate) fn plan(
    cx: &Context<'_>,
    request: &Request,
    sources: &[&Path],
) -> Result<BTreeMap<PathBuf, String>> {
    let mut planned = BTreeMap::<PathBuf, String>::new();
    for (number, (name, instance)) in request.instances.iter().enumerate() {
        if !text::is_identifier(name)
            || request.instances[..number]
                .iter()
                .any(|(other, _)| other == name)
        {
            return Err(Error::input(format!(
                "instantiate(): `{name}` is not an identifier, or is given twice"
            )));
        }
        if !instance.trim_end().ends_with('>') || instance.contains(['\n', '\r', ';', '#']) {
            return Err(Error::input(format!(
                "instantiate(): `{instance}` is not a template with its arguments"
            ))
            .help("write it as in `scale<float, 256>`"));
        }
        for source in owners(cx, instance, sources)? {
            // The host's use makes the compiler emit the kernel. The device's tells us its symbol, and is not in the object.
            let mark = format!(
                "{number}_{}",
                cx.intermediate_name(source).replace('-', "_")
            );
            let (host, device) = (format!("kernelsmith_keep_{mark}"), format!("{MARK}{mark}"));
            let address = format!("(void *)&{instance}");
            let code = format!(
                "#line 1 \"instantiate({name})\"
void *{host}(); void *{host}() {{ return {address}; }}
#ifdef KERNELSMITH_SIGNATURES
__device__ void *{device} = {address};
#endif
"
            );
            *planned.entry(source.into()).or_default() += &code;
        }
    }
    Ok(planned)
}

/// The sources that seem to define the template. The compiler has the last word.
fn owners<'a>(cx: &Context<'_>, instance: &str, sources: &[&'a Path]) -> Result<Vec<&'a Path>> {
    if let [only] = sources {
        return Ok(vec![only]);
    }
    let path = instance.split('<').next().unwrap_or_default();
    let mut names = path.rsplit("::").map(str::trim);
    let template = names.next().unwrap_or_default();

    let mut owners: Vec<_> = sources
        .iter()
        .map(|source| (*source, read(source)))
        .collect();
    owners.retain(|(_, code)| declares(code, template));
    // Two sources may have templates of one name in different namespaces.
    if let Some(namespace) = names.next()
        && owners.iter().any(|(_, code)| opens(code, namespace))
    {
        owners.retain(|(_, code)| opens(code, namespace));
    }
    if !owners.is_empty() {
        return Ok(owners.into_iter().map(|(source, _)| source).collect());
    }
    match first_to_include(cx, template, sources) {
        Some(source) => Ok(vec![source]),
        None => Err(Error::input(format!(
            "instantiate(): no CUDA or HIP source has a kernel template `{template}`"
        ))
        .help("if a macro makes it, give its source a builder of its own")),
    }
}

/// A template in a header goes to the first source that includes it.
fn first_to_include<'a>(
    cx: &Context<'_>,
    template: &str,
    sources: &[&'a Path],
) -> Option<&'a Path> {
    let mut seen = HashSet::new();
    for source in sources {
        let mut pending = vec![source.to_path_buf()];
        while let Some(file) = pending.pop() {
            let code = read(&file);
            if declares(&code, template) {
                return Some(source);
            }
            for line in code.lines() {
                if let Some(header) = included_by(cx, &file, line)
                    && seen.insert(header.clone())
                {
                    pending.push(header);
                }
            }
        }
    }
    None
}

/// The header that this line of `file` includes, if it is one of the user's.
fn included_by(cx: &Context<'_>, file: &Path, line: &str) -> Option<PathBuf> {
    if !line.trim_start().starts_with('#') || !line.contains("include") {
        return None;
    }
    let name = line.split(['"', '<', '>']).nth(1)?;
    let dirs = file
        .parent()
        .into_iter()
        .chain(cx.includes.iter().map(PathBuf::as_path));
    let header = dirs
        .map(|dir| fs::tidy(&dir.join(name)))
        .find(|header| header.is_file())?;
    header.real_path().ok()
}

/// A file's code.
fn read(file: &Path) -> String {
    without_prose(&read_source(file))
}

fn opens(code: &str, namespace: &str) -> bool {
    code.split("namespace").skip(1).any(|rest| {
        let head = rest.split(['{', ';']).next().unwrap_or_default();
        head.split("::").any(|name| name.trim() == namespace)
    })
}

fn declares(code: &str, template: &str) -> bool {
    code.split("__global__").skip(1).any(|rest| {
        let head = rest.split(['{', ';']).next().unwrap_or_default();
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        head.split('(')
            .rev()
            .skip(1)
            .any(|before| before.trim_end().rsplit(|c| !is_in_name(c)).next() == Some(template))
    })
}
