//! The manual's snippets that use generated code, and so cannot be doctests.

use std::fs;
use std::path::Path;

use crate::support::*;
use crate::{generated, script};

const BUILD: &str = r#"
    let blit = AmdgpuBuild::new("blit").file("k/blit.c").clone();
    Kernels::new("gpu").add(&blit).compile()?;
    CudaExt::new("kernels").file("k/affine.cu").output(CudaOutput::Ptx).compile()?;
    AscendKernel::new("add").file("k/add.cpp").arch("ascend910b").compile()?;
    CMakeRuntime::new("rt", "k").version_module("version_info.json").compile()?;
    let out = std::env::var("OUT_DIR").unwrap();
    std::fs::copy("api.rs", format!("{out}/kernelsmith/rt.bindings.rs")).unwrap();"#;

/// What comes before a snippet's first blank line are items, and the rest are statements.
fn as_module((index, snippet): (usize, &str)) -> String {
    let (items, statements) = snippet.split_once("\n\n").unwrap_or((snippet, ""));
    let signature = "fn run(tiling_key: u64) -> Result<(), Box<dyn std::error::Error>>";
    format!("mod snippet{index} {{\n{items}\n{signature} {{\n{statements}\nOk(())\n}}\n}}\n")
}

#[test]
fn snippets_that_use_generated_code_compile() {
    // These pages and the README need a compiler's signatures, so `tests/runtimes` runs code like theirs.
    let need_compiler = [
        "both-vendors.md",
        "getting-started.md",
        "host-functions.md",
        "launchers.md",
    ];
    let pages = files_below(&Path::new(REPO).join("docs"));
    let text: String = pages
        .iter()
        .filter(|page| !need_compiler.iter().any(|name| page.ends_with(name)))
        .map(|page| fs::read_to_string(page).unwrap())
        .collect();
    let snippets = text
        .split("```rust,ignore\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let modules: String = snippets.enumerate().map(as_module).collect();
    assert_has(&modules, &["BLIT.select"]);

    let project = Project::new();
    ["blit.c", "affine.cu", "add.cpp", "api.h"]
        .iter()
        .for_each(|name| _ = project.write(format!("k/{name}"), ""));
    // The bindings are made here, so that Cargo need not compile bindgen for the crate.
    succeeds(script(&project).envs([("CASE", "cmake"), ("HEADER", "k/api.h"), ("DOCS_RS", "1")]));
    fs::copy(generated(&project), project.path("api.rs")).unwrap();
    project.make_crate(
        &[],
        BUILD,
        &format!("#![allow(unused)]\n{modules}fn main() {{}}"),
    );
    succeeds(project.cargo("build").env("DOCS_RS", "1"));
}
