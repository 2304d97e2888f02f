//! The steps of a plain kernel. Per SoC: compile each source for each kind of core with bisheng, then link.

use std::path::{Path, PathBuf};

use super::socs::{Cores, Soc};
use super::toolchain::Cann;
use super::{AscendKernel, dirs, reader, socs};
use crate::embedded::ascend_variant::{MAGIC_AI_CORE, MAGIC_CUBE, MAGIC_VECTOR};
use crate::engine::{Arg, Graph, Hook, Outcome, Step};
use crate::pipeline::Context;
use crate::pipeline::compiler::Plan;
use crate::product::{ModuleInfo, Product};
use crate::toolchain::flags::has_debug_info;
use crate::toolchain::tracking;
use crate::util::fs;
use crate::{AscendCore, Error, Result};

/// Below the devkit. Each release has some of them.
const HEADER_DIRS: &str = "tikcpp/tikcfw tikcpp/tikcfw/interface tikcpp/tikcfw/impl asc asc/include \
    asc/include/adv_api asc/include/basic_api asc/include/aicpu_api asc/include/utils asc/include/c_api \
    asc/include/simt_api asc/include/basic_api/reg_compute asc/impl/adv_api asc/impl/basic_api asc/impl/utils \
    asc/impl/c_api asc/impl/simt_api asc/impl/basic_api/reg_compute";
const VERSION_HEADERS: [&str; 3] = [
    "version/asc_devkit_version.h",
    "ascendc/asc_devkit_version.h",
    "version/cann_version.h",
];

const C220: &str = "+stack-size=0x8000 +function-stack-size=0x8000 +record-overflow=true +addr-transform +dcci-insert-for-scalar=false";
const M300: &str = "--cce-mask-opt +function-stack-size=16000 +addr-transform +or-combine=false +jump-expand=false \
    +mask-opt=false -mllvm -instcombine-code-sinking=false";
/// An architecture gets the flags of each row that its name starts with. `+x` stands for `-mllvm -cce-aicore-x`.
const ARCH_FLAGS: [(&str, &str); 9] = [
    ("dav-c220", C220),
    ("dav-c310", C220),
    (
        "dav-c310",
        "-D__DAV_C310__ --cce-mask-opt +jump-expand=true",
    ),
    ("dav-c310-cube", "+dcci-before-kernel-end=false"),
    (
        "dav-m200",
        "--cce-mask-opt +fp-ceiling=2 +record-overflow=false +mask-opt=false",
    ),
    ("dav-m200-vec", "-D__ENABLE_VECTOR_CORE__"),
    ("dav-m300", M300),
    ("dav-l3", M300),
    (
        "dav-c100",
        "--cce-mask-opt +function-stack-size=16000 +record-overflow=false +jump-expand=false +mask-opt=false",
    ),
];

pub(super) fn plan(build: &AscendKernel, cx: &Context<'_>) -> Result<Plan> {
    let socs = socs::choose(cx, || Ok(Vec::new()))?;
    let cann = Cann::find(cx.env, build.cann_path.as_deref())?;
    let (identity, name) = (cann.identity(), build.request.name.clone());
    let (bisheng, lld) = (
        cann.tool(cx.session, &cann.compiler("bisheng")?, &identity),
        cann.tool(cx.session, &cann.compiler("ld.lld")?, &identity),
    );
    let mut templates = Vec::new();
    for source in &cx.sources {
        let mut step = cann.step(String::new(), &bisheng);
        step.inputs.search_dirs.extend(cx.includes.iter().cloned());
        dirs::key_on_dirs(
            cx,
            &build.request,
            &cann.root,
            &mut step,
            source,
            &build.request.flags,
        )?;
        tracking::key_variables(cx.env, &mut step, &["CCC_OVERRIDE_OPTIONS"]);
        if has_debug_info(&build.request.flags) {
            step.caching.is_tied_to_paths = true;
        }
        templates.push(step);
    }

    let (mut graph, mut made) = (Graph::default(), Vec::new());
    for &soc in &socs {
        let (core, archs) = cores(soc, build.core)?;
        let mut link = cann.step(format!("link {name} for {}", soc.short), &lld);
        link.args(["-m", "aicorelinux", "-Ttext=0"]);
        for (position, arch) in archs.iter().enumerate() {
            for (source, template) in cx.sources.iter().zip(&templates) {
                let mut step = template.clone();
                step.label = format!("compile {} for {} ({arch})", cx.env.show(source), soc.short);
                if build.asc_syntax.unwrap_or(
                    source
                        .extension()
                        .is_some_and(|end| end.eq_ignore_ascii_case("asc")),
                ) {
                    // This driver compiles for both kinds of core at once.
                    if position > 0 {
                        continue;
                    }
                    asc_flags(&mut step, soc)?;
                } else {
                    cce_flags(&mut step, &cann, arch, core);
                }
                for dir in cx.includes.iter() {
                    step.arg(Arg::from("-I").then(Arg::path(dir)));
                }
                step.args(
                    build
                        .request
                        .definitions()
                        .map(|definition| format!("-D{definition}")),
                )
                .args(&build.request.flags);
                let relocatable = cx
                    .work_dir
                    .join(soc.short)
                    .join(format!("{}.{arch}.o", cx.intermediate_name(source)));
                step.source_arg(source).arg("-o").output_arg(&relocatable);
                link.input_arg(&relocatable);
                graph.steps.push(step);
            }
        }
        let object = cx.out_dir.join(soc.short).join(format!("{name}.o"));
        link.arg("-static").arg("-o").output_arg(&object);
        let file_name = fs::file_name(&object);
        link.checks.push(Hook::new(move |scratch| {
            reader::symbols(&fs::read(&scratch.join(&file_name))?).map(drop)
        }));
        graph.steps.push(link);
        made.push((soc, core, object));
    }

    let toolchain = cann.name();
    let read_back = move |cx: &Context<'_>, _: &[Outcome]| {
        let other_files = made
            .iter()
            .map(|(_, core, object)| write_description(cx, object, *core))
            .collect::<Result<_>>()?;
        let objects = made
            .iter()
            .map(|(soc, _, object)| reader::read_compiled(cx, object, soc, ""))
            .collect::<Result<_>>()?;
        let archs = socs.iter().map(|soc| soc.short.into()).collect();
        Ok(Product {
            toolchain,
            archs,
            modules: vec![ModuleInfo { name, objects }],
            other_files,
            ..Product::default()
        })
    };
    Ok(Plan {
        graph,
        read_back: Box::new(read_back),
    })
}

/// What the wanted cores are on this SoC, and their architectures in the order of the link.
fn cores(soc: &Soc, wanted: Option<AscendCore>) -> Result<(AscendCore, Vec<&'static str>)> {
    Ok(match (&soc.cores, wanted) {
        (&Cores::Split { vector, .. }, None | Some(AscendCore::Vector)) => {
            (AscendCore::Vector, vec![vector])
        }
        (&Cores::Split { cube, .. }, Some(AscendCore::Cube)) => (AscendCore::Cube, vec![cube]),
        (&Cores::Split { cube, vector }, Some(_)) => (AscendCore::Mixed, vec![cube, vector]),
        (
            &Cores::Unified {
                vector: Some(vector),
                ..
            },
            Some(AscendCore::Vector),
        ) => (AscendCore::Vector, vec![vector]),
        (&Cores::Unified { core, .. }, _) => (AscendCore::AiCore, vec![core]),
        (Cores::Unknown, _) => {
            return Err(
                Error::input(format!("bisheng's name for {} is not known", soc.short))
                    .help("build the kernel as an operator, with `op`"),
            );
        }
    })
}

fn asc_flags(step: &mut Step, soc: &Soc) -> Result<()> {
    let arch = soc.npu_arch.ok_or_else(|| {
        Error::input(format!(
            "there is no `--npu-arch` for {}, which `.asc` sources need",
            soc.short
        ))
        .help("call `asc_syntax(false)`, or leave that SoC out")
    })?;
    step.arg(format!("--npu-arch={arch}")).args([
        "--aicore-only",
        "-c",
        "--asc-aicore-lang",
        "-O3",
    ]);
    step.help_on(
        "--asc-aicore-lang'",
        "this syntax needs CANN 9.0 or later; else call `asc_syntax(false)`",
    );
    Ok(())
}

fn cce_flags(step: &mut Step, cann: &Cann<'_>, arch: &str, core: AscendCore) {
    step.args([
        "-c",
        "-x",
        "cce",
        "-O3",
        "-std=c++17",
        &format!("--cce-aicore-arch={arch}"),
    ]);
    step.args(["--cce-aicore-only", "--cce-auto-sync", "-DTILING_KEY_VAR=0"]);
    let dirs = HEADER_DIRS.split(' ').map(|dir| cann.devkit.join(dir));
    for dir in dirs.filter(|dir| dir.is_dir()) {
        step.arg(Arg::from("-I").then(Arg::path(dir)));
    }
    if let Some(header) = VERSION_HEADERS
        .iter()
        .map(|name| cann.root.join("include").join(name))
        .find(|file| file.is_file())
    {
        step.arg("-include").input_arg(&header);
    }
    for flag in ARCH_FLAGS
        .iter()
        .filter(|(start, _)| arch.starts_with(start))
        .flat_map(|(_, flags)| flags.split(' '))
    {
        match flag.strip_prefix('+') {
            Some(option) => step.arg("-mllvm").arg(format!("-cce-aicore-{option}")),
            None => step.arg(flag),
        };
    }
    if core == AscendCore::Mixed {
        step.args(["-cce-enable-mix", "-D__MIX_CORE_MACRO__=1"]);
    }
}

/// Writes the `.json` that opc would, so that the object can be loaded or embedded elsewhere.
fn write_description(cx: &Context<'_>, object: &Path, core: AscendCore) -> Result<PathBuf> {
    let (magic, core_type) = match core {
        AscendCore::Vector => (MAGIC_VECTOR, "VectorCore"),
        AscendCore::Cube => (MAGIC_CUBE, "AiCore"),
        AscendCore::Mixed => (MAGIC_AI_CORE, "MIX"),
        AscendCore::AiCore => (MAGIC_AI_CORE, "AiCore"),
    };
    let bytes = fs::read(object)?;
    let kernels: Vec<_> = reader::symbols(&bytes)?
        .iter()
        .map(|name| serde_json::json!({ "kernelName": name }))
        .collect();
    if kernels.is_empty() {
        cx.env.warn(format!(
            "{} has no kernel: mark one `extern \"C\" __global__ __aicore__`",
            fs::file_name(object)
        ));
    }
    let json = serde_json::json!({
        "binFileName": object.file_stem().unwrap_or_default().to_string_lossy(),
        "binFileSuffix": ".o",
        "coreType": core_type,
        "kernelList": kernels,
        "magic": magic,
        "sha256": reader::sha256(&bytes),
    });
    let file = object.with_extension("json");
    fs::write(&file, format!("{json:#}\n")).map(|()| file)
}
