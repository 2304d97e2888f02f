//! What tests read: a line of JSON for each launch, and in a second file one for each call of `cuFuncSetAttribute`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;

use crate::function::Config;
use crate::memory::Memory;

pub struct Record<'a> {
    pub kernel: &'a str,
    pub target: &'a str,
    pub config: Config,
    pub is_packed: bool,
    pub args: &'a [Vec<u8>],
    pub finished_threads: u64,
    pub status: i32,
    /// As the launch left it.
    pub memory: &'a Memory,
}

impl Record<'_> {
    pub fn append_to(&self, path: &Path) {
        let Self {
            kernel,
            target,
            config,
            is_packed,
            args,
            finished_threads,
            status,
            memory,
        } = self;
        let Config {
            grid,
            block,
            shared_bytes,
            is_cooperative,
            cluster,
            is_programmatic,
        } = config;
        let cluster = match cluster {
            Some(size) => format!("{size:?}"),
            None => "null".to_owned(),
        };
        // For arrays of numbers and for PTX's names, Rust's debug form is JSON.
        let allocations: Vec<_> = memory
            .allocations()
            .map(|(address, bytes)| format!("[{address},{bytes:?}]"))
            .collect();
        let fields = [
            format!(r#""kernel":{kernel:?},"target":{target:?}"#),
            format!(r#""grid":{grid:?},"block":{block:?},"shared_bytes":{shared_bytes}"#),
            format!(r#""is_cooperative":{is_cooperative},"cluster":{cluster}"#),
            format!(r#""is_programmatic":{is_programmatic}"#),
            format!(r#""is_packed":{is_packed},"args":{args:?}"#),
            format!(r#""finished_threads":{finished_threads},"status":{status}"#),
            format!(r#""memory":[{}]"#, allocations.join(",")),
        ];
        append(path, &fields.join(","));
    }
}

pub fn append_attribute_call(
    launch_log: &Path,
    kernel: &str,
    attribute: i32,
    value: i32,
    status: i32,
) {
    let fields =
        format!(r#""kernel":{kernel:?},"attribute":{attribute},"value":{value},"status":{status}"#);
    append(&launch_log.with_extension("attributes"), &fields);
}

fn append(path: &Path, fields: &str) {
    let mut file = OpenOptions::new()
        .create(true)
        .append(true)
        .open(path)
        .expect("NVIDIA_RIG_LOG can be opened");
    writeln!(file, "{{{fields}}}").expect("NVIDIA_RIG_LOG can be written");
}
