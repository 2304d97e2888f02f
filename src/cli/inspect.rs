//! `kernelsmith inspect`.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::host_file;
use crate::product::MAX_OBJECT_SIZE;
use crate::product::writing::{arg_kind_name, format_name};
use crate::util::fs;
use crate::{Error, KernelInfo, ObjectInfo, Resources, Result, amdgpu, ascend, cuda};

#[derive(clap::Args)]
pub(super) struct Args {
    /// AMD code objects and bundles, cubins, fatbins, PTX, programs and libraries that hold any of those, or Ascend objects with their .json beside them
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Print JSON, with each kernel's arguments
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> Result<String> {
    let files = args
        .files
        .iter()
        .map(|file| Ok((file, read(file)?)))
        .collect::<Result<Vec<_>>>()?;
    if args.json {
        let describe = |(file, objects): &(&PathBuf, Vec<ObjectInfo>)| json!({ "file": file.to_string_lossy(), "objects": objects.iter().map(object_json).collect::<Value>() });
        return Ok(format!(
            "{:#}",
            files.iter().map(describe).collect::<Value>()
        ));
    }
    Ok(files
        .iter()
        .map(|(file, objects)| format!("{}\n{}\n", file.display(), table(objects)))
        .collect())
}

fn read(file: &Path) -> Result<Vec<ObjectInfo>> {
    let bytes = fs::read_limited(file, MAX_OBJECT_SIZE)?;
    let objects = match &bytes {
        bytes if amdgpu::reader::recognizes(bytes) => amdgpu::reader::read(bytes),
        bytes if ascend::reader::recognizes(bytes) => return ascend::reader::read_file(file),
        // Before PTX, which is recognized by a line that a host file may hold too.
        bytes if host_file::recognizes(bytes) && !cuda::reader::is_cubin(bytes) => {
            host_file::read(bytes)
        }
        bytes if cuda::reader::recognizes(bytes) => cuda::reader::read(bytes),
        _ => Err(Error::object(
            "it is not an AMD, NVIDIA or Ascend code object",
        )),
    };
    let mut objects = objects.map_err(|error| error.about(file.display()))?;
    crate::product::cpp_names::add(&mut objects);
    Ok(objects)
}

fn object_json(object: &ObjectInfo) -> Value {
    let kernel_json = |kernel: &KernelInfo| {
        let args = kernel.args.iter().map(|arg| json!({ "name": arg.name, "offset": arg.offset, "size": arg.size, "kind": arg_kind_name(arg.kind) }));
        let resources = Resources::NAMES
            .iter()
            .zip(kernel.resources.to_array())
            .map(|(name, value)| (name.replace('-', "_"), json!(value)));
        json!({
            "name": kernel.name,
            "cpp_name": kernel.other_names.last(),
            "args": args.collect::<Value>(),
            "offsets_known": !kernel.offsets_unknown,
            "arg_buffer_size": kernel.arg_buffer_size,
            "resources": resources.collect::<Map<_, _>>(),
        })
    };
    json!({ "arch": object.arch, "format": format_name(object.format), "kernels": object.kernels.iter().map(kernel_json).collect::<Value>() })
}

fn table(objects: &[ObjectInfo]) -> String {
    let heading = ["arch", "format", "args"]
        .iter()
        .chain(&Resources::NAMES)
        .chain(&["kernel"]);
    let mut rows: Vec<Vec<String>> = vec![heading.map(|name| name.to_uppercase()).collect()];
    for object in objects {
        let none = [KernelInfo {
            name: "(no kernel)".into(),
            ..KernelInfo::default()
        }];
        for kernel in if object.kernels.is_empty() {
            &none[..]
        } else {
            &object.kernels
        } {
            let mut row = vec![
                object.arch.clone(),
                format_name(object.format).into(),
                kernel.args.len().to_string(),
            ];
            row.extend(
                kernel
                    .resources
                    .to_array()
                    .map(|value| value.map_or("-".into(), |value| value.to_string())),
            );
            // Last, since mangled names run to hundreds of characters.
            row.push(match kernel.other_names.last() {
                Some(readable) => format!("{}  {readable}", kernel.name),
                None => kernel.name.clone(),
            });
            rows.push(row);
        }
    }
    let widths: Vec<_> = (0..rows[0].len() - 1)
        .map(|column| {
            rows.iter()
                .map(|row| row[column].len())
                .max()
                .unwrap_or(0)
                .min(40)
        })
        .chain([0])
        .collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| format!("  {cell:width$}"))
            .collect::<String>()
    };
    rows.iter()
        .map(|row| line(row).replace(char::is_control, "?") + "\n")
        .collect()
}
