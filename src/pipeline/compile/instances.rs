//! Instances of kernel templates. A small file asks for them, and the user's source is included before it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::prose::{read_source, without_prose};
use crate::engine::Step;
use crate::inputs::IncludeFollower;
use crate::pipeline::context::Context;
use crate::pipeline::request::Request;
use crate::util::text;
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
    let mut owners_by_template = HashMap::new();
    for (number, instance) in request.all_instances()?.iter().enumerate() {
        let template = template_of(instance);
        if !owners_by_template.contains_key(template) {
            owners_by_template.insert(template.to_owned(), owners(cx, template, sources)?);
        }
        // Errors in an instance are reported under this name.
        let label = match request.instances.get(number) {
            Some((name, _)) => name,
            None => instance,
        };
        for &source in &owners_by_template[template] {
            // The host's use makes the compiler emit the kernel. The device's tells us its symbol, and is not in the object.
            let mark = format!(
                "{number}_{}",
                cx.intermediate_name(source).replace('-', "_")
            );
            let host = format!("kernelsmith_keep_{mark}");
            let device = format!("{MARK}{mark}");
            let address = format!("(void *)&{instance}");
            let code = format!(
                "#line 1 \"instantiate({label})\"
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

/// `ns::scale` for `ns::scale<float>`.
fn template_of(instance: &str) -> &str {
    instance.split('<').next().unwrap_or_default().trim()
}

/// What to tell a user whose instance does not compile, if its template is nowhere in sight.
pub(super) fn help(cx: &Context<'_>, request: &Request) -> Result<Option<String>> {
    let instances = request.all_instances()?;
    if instances.is_empty() {
        return Ok(None);
    }
    let known = kernels_in_reach(cx, cx.sources.clone());
    for path in text::unique(instances.iter().map(|instance| template_of(instance))) {
        let template = path.rsplit("::").next().unwrap_or(path);
        if !known.contains(template) {
            return Ok(nearest_kernels(template, &known));
        }
    }
    Ok(None)
}

/// Has a step that fails in an instance show what [`help`] gave.
pub(super) fn add_help(step: &mut Step, help: Option<&str>) {
    if let Some(help) = help {
        step.help_on("instantiate(", help);
    }
}

fn nearest_kernels(template: &str, known: &BTreeSet<String>) -> Option<String> {
    let nearest = text::nearest(template, known.iter().map(String::as_str));
    if nearest.is_empty() {
        return None;
    }
    Some(format!(
        "the kernels nearest to `{template}` are: {}",
        nearest.join(", ")
    ))
}

/// The kernels that these sources declare, themselves or in headers of the user's.
fn kernels_in_reach(cx: &Context<'_>, sources: Vec<PathBuf>) -> BTreeSet<String> {
    let follower = IncludeFollower {
        search_dirs: &cx.include_path(),
        takes_hidden_files: false,
        read: |file| read(file).into_bytes(),
    };
    let mut names = BTreeSet::new();
    for file in follower.reach(sources) {
        names.extend(kernel_names(&read(&file)).map(String::from));
    }
    names
}

/// The sources that seem to define the template. The compiler has the last word.
fn owners<'a>(cx: &Context<'_>, path: &str, sources: &[&'a Path]) -> Result<Vec<&'a Path>> {
    if let [only] = sources {
        return Ok(vec![only]);
    }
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
    // A template in a header goes to the first source that includes it.
    for &source in sources {
        if kernels_in_reach(cx, vec![source.into()]).contains(template) {
            return Ok(vec![source]);
        }
    }
    let mut error = Error::input(format!(
        "instantiate(): no CUDA or HIP source has a kernel template `{template}`"
    ));
    if let Some(nearest) = nearest_kernels(template, &kernels_in_reach(cx, cx.sources.clone())) {
        error = error.detail(nearest);
    }
    Err(error.help("if a macro makes it, give its source a builder of its own"))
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
    kernel_names(code).any(|name| name == template)
}

/// Each name before a `(` in the head of a `__global__` function, but for the compiler's own attributes.
fn kernel_names(code: &str) -> impl Iterator<Item = &str> {
    let heads = code
        .split("__global__")
        .skip(1)
        .filter_map(|rest| rest.split(['{', ';']).next());
    let before_parentheses = heads.flat_map(|head| head.split('(').rev().skip(1));
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    before_parentheses
        .filter_map(move |before| before.trim_end().rsplit(|c| !is_in_name(c)).next())
        .filter(|name| !(name.is_empty() || name.starts_with("__") && name.ends_with("__")))
}
