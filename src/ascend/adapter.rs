//! The step in which CANN's generator writes the Python adapter that opc runs.

use crate::engine::Session;
use std::path::{Component, Path};

use super::operator::Target;
use super::side_files::COMPILE_OPTIONS;
use super::toolchain::Cann;
use crate::Result;
use crate::engine::{Arg, Graph};
use crate::util::{digest, fs};

const DRIVER: &str = include_str!("write_adapter.py");
/// `write_adapter.py` undoes these.
const ESCAPES: [(char, &str); 2] = [
    (',', "__KERNELSMITH_COMMA__"),
    (';', "__KERNELSMITH_SEMICOLON__"),
];

/// Adds the step that writes one adapter for these targets. The generator gets clean copies of the user's files,
/// in `directory`, since its reader takes neither spaces nor comments.
pub(super) fn plan(
    session: &Session<'_>,
    graph: &mut Graph,
    cann: &Cann<'_>,
    identity: &str,
    targets: &[Target],
    dir: &Path,
    adapter: &Path,
) -> Result<()> {
    let Some(Target { op, soc, .. }) = targets.first() else {
        return Ok(());
    };
    let socs: Vec<_> = targets.iter().map(|target| target.soc.short).collect();
    let action = format!(
        "write the adapter of {} for {}",
        op.op_type,
        socs.join(", ")
    );
    let mut step = cann.step(action, &cann.tool(session, &cann.python()?, identity));

    let (mut options, mut source_map, mut sources) = (
        String::new(),
        String::new(),
        vec![format!("{}.cpp", op.file)],
    );
    for target in targets {
        let chip = target.soc.chip;
        if !target.flags.is_empty() {
            let escape = |flag: &String| {
                ESCAPES.iter().fold(flag.clone(), |flag, (plain, name)| {
                    flag.replace(*plain, name)
                })
            };
            let flags: Vec<_> = target.flags.iter().map(escape).collect();
            options += &format!(
                "{},{},{}\n",
                op.op_type,
                if targets.len() > 1 { chip } else { "" },
                flags.join(";")
            );
        }
        let name = &target.source_name;
        if name
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
            && *name != Path::new(&sources[0])
        {
            let (file, dir) = (
                fs::file_name(name),
                name.parent().unwrap_or(name).display().to_string(),
            );
            source_map += &format!(
                "[{}_{}]\nkernel_file={file}\ncompute_unit={chip}\n",
                digest(chip.as_bytes()),
                op.op_type
            );
            source_map.extend((!dir.is_empty()).then(|| format!("kernel_dir={dir}\n")));
            sources.push(name.display().to_string());
        }
        step.inputs
            .files
            .extend(target.described_by.iter().cloned());
    }
    let mut stage = |name: &str, text: String| {
        graph.staged.push((dir.join(name), text.into()));
        step.input(&dir.join(name))
    };
    stage(COMPILE_OPTIONS, options);
    let args = [
        stage("write_adapter.py", DRIVER.into()),
        Arg::path(cann.generators()?),
        stage(&soc.ops_info_name("ini"), op.to_ini()),
        stage("kernel_custom_source_files.ini", source_map),
        (&op.op_type).into(),
    ];
    step.args(args).output_arg(adapter).args(sources);
    // With the first, the generator writes an adapter for CANN's built-in operators.
    step.action.env.extend([
        ("BUILD_BUILTIN_OPP".into(), None),
        ("PYTHONUTF8".into(), Some("1".into())),
    ]);
    step.action.runs_in_scratch = true;
    graph.steps.push(step);
    Ok(())
}
