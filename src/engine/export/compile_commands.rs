//! A graph as clang's `compile_commands.json`.

use std::path::Path;

use crate::engine::graph::Graph;
use crate::engine::render::Renderer;
use crate::engine::step::Step;
use crate::inputs::PathRoots;
use crate::util::text::json_string;

pub(crate) fn compile_commands(graph: &Graph, roots: &PathRoots) -> String {
    let steps = graph.steps.iter();
    let entries: Vec<_> = steps.filter_map(|step| entry(step, roots)).collect();
    format!("[\n{}\n]\n", entries.join(",\n"))
}

/// `None` for a step that is no compile.
fn entry(step: &Step, roots: &PathRoots) -> Option<String> {
    let source = step.inputs.source.as_ref()?;
    let output = &step.outputs.first()?.path;
    let renderer = Renderer::in_place(step, roots);
    let words = match &step.for_editors {
        Some(args) => args.iter().map(|arg| renderer.arg(arg)).collect(),
        None => renderer.command(),
    };
    let arguments: Vec<_> = words.iter().map(|word| json_string(word)).collect();
    let fields = [
        format!(r#""directory": {}"#, json_path(&renderer.working_dir())),
        format!(r#""file": {}"#, json_path(source)),
        format!(r#""output": {}"#, json_path(output)),
        format!(r#""arguments": [{}]"#, arguments.join(", ")),
    ];
    Some(format!("  {{\n    {}\n  }}", fields.join(",\n    ")))
}

fn json_path(path: &Path) -> String {
    json_string(&path.to_string_lossy())
}
