//! The GPU architectures of a stored runtime.
//!
//! They are chosen and compared by the rules of a kernel builder that has a prebuilt folder. A project can have
//! code for both vendors, so each `request` in its manifest starts with CMake's name for the language.

use serde_json::Value;

use crate::cmake::cached::asks_for_native;
use crate::cmake::configure::arguments::ArchLists;
use crate::cmake::file_api::{Model, compile_fragments, items, split_fragment};
use crate::cmake::settings::Settings;
use crate::engine::Session;
use crate::pipeline::Backend;
use crate::pipeline::backend::context;
use crate::pipeline::prebuilt::{describe_missing_arch, with_stand_ins};
use crate::prebuilt::{Manifest, Mode};
use crate::util::{fs, text};
use crate::{AmdgpuBuild, CudaExt, CudaOutput, Error, ErrorKind, Result};

/// A language that was compiled for some GPUs, which the script left to the variables.
struct Language {
    name: &'static str,
    /// A kernel builder that reads the same variable.
    builder: Box<dyn Backend>,
    built: Vec<String>,
}

fn languages(settings: &Settings, built: &[String]) -> Vec<Language> {
    let mut cuda = CudaExt::new("runtime");
    cuda.output(CudaOutput::StaticLib).prebuilt("");
    let mut hip = AmdgpuBuild::new("runtime");
    hip.prebuilt("");
    let (amd, nvidia) = built
        .iter()
        .cloned()
        .partition(|arch| arch.starts_with("gfx"));
    let mut languages = vec![
        Language {
            name: "CUDA",
            builder: Box::new(cuda),
            built: nvidia,
        },
        Language {
            name: "HIP",
            builder: Box::new(hip),
            built: amd,
        },
    ];
    languages.retain(|language| {
        let define = format!("CMAKE_{}_ARCHITECTURES", language.name);
        let mut defines = settings.defines.iter();
        !language.built.is_empty() && !defines.any(|(key, _)| key.starts_with(&define))
    });
    languages
}

/// The lists in a manifest's `request` lines.
pub(super) fn lists(request: &[String]) -> ArchLists {
    let mut lists = ArchLists::new();
    for line in request {
        if let Some((language, arch)) = line.split_once(' ') {
            lists.entry(language.into()).or_default().push(arch.into());
        }
    }
    lists
}

/// The `request` lines for a build that made these architectures.
pub(super) fn request(
    session: &Session<'_>,
    settings: &Settings,
    inherited: &ArchLists,
    built: &[String],
) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for language in languages(settings, built) {
        let mut archs = context(session, &*language.builder)?.archs.texts;
        if archs.is_empty() {
            archs = inherited.get(language.name).cloned().unwrap_or_default();
        }
        for arch in archs {
            lines.push(format!("{} {arch}", language.name));
        }
    }
    Ok(lines)
}

/// An architecture that kernelsmith's own variables ask for, and that the stored code does not serve.
pub(super) fn describe_missing(
    session: &Session<'_>,
    settings: &Settings,
    mode: Mode,
    manifest: &Manifest,
) -> Result<Option<String>> {
    let recorded = lists(&manifest.request);
    for language in languages(settings, &manifest.product.archs) {
        let builder = &*language.builder;
        let cx = context(session, builder)?;
        // A project may build `sm_120a` when it is asked for `120`, and would do so again.
        if cx.archs.texts.is_empty() || recorded.get(language.name) == Some(&cx.archs.texts) {
            continue;
        }
        let asked = builder.wanted_archs(&cx, &language.built)?;
        let wanted = with_stand_ins(mode, &cx, builder, &asked, &language.built)?;
        if let Some(change) = describe_missing_arch(&wanted, &language.built) {
            return Ok(Some(change));
        }
    }
    Ok(None)
}

/// The GPUs that these targets were compiled for. Fails for code that may run only on this machine.
pub(super) fn built(model: &Model, targets: &[String]) -> Result<Vec<String>> {
    let mut archs = Vec::new();
    for target in model.closure(targets)? {
        for group in items(&target["compileGroups"]) {
            for flag in &flags_of(model, group) {
                if asks_for_native(flag) {
                    let name = target["name"].as_str().unwrap_or_default();
                    let headline = format!(
                        "no prebuilt folder can stand for `{name}`, which is compiled with {flag}"
                    );
                    return Err(Error::new(ErrorKind::Prebuilt, headline)
                        .detail("Its code may run only on this machine.")
                        .help("turn the project's option for that off with `define`"));
                }
                archs.extend(archs_in(flag.trim_matches('"')));
            }
        }
    }
    archs.sort();
    Ok(text::unique(archs))
}

/// With those in response files.
fn flags_of(model: &Model, group: &Value) -> Vec<String> {
    let mut flags = Vec::new();
    for word in compile_fragments(group).flat_map(|text| split_fragment(text, cfg!(windows))) {
        if let Some(file) = word.strip_prefix('@') {
            let bytes = fs::read(&model.build_dir.join(file)).unwrap_or_default();
            flags.extend(text::decode(&bytes).split_whitespace().map(String::from));
        }
        flags.push(word);
    }
    flags
}

/// Those of `--generate-code=arch=compute_80,code=[compute_80,sm_80]`, `-arch=sm_80` or `--offload-arch=gfx90a`.
fn archs_in(flag: &str) -> Vec<String> {
    if let Some(list) = flag.strip_prefix("--offload-arch=") {
        return list.split(',').map(String::from).collect();
    }
    if let Some(number) = flag.strip_prefix("-arch=sm_") {
        return vec![format!("sm_{number}"), format!("compute_{number}")];
    }
    let Some((_, list)) = flag.split_once(",code=") else {
        return Vec::new();
    };
    let mut archs = Vec::new();
    for word in list.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        if word.starts_with("sm_") || word.starts_with("compute_") {
            archs.push(word.to_owned());
        }
    }
    archs
}
