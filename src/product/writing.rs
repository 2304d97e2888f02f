//! Writing the lines that [`encoding`](super::encoding) reads.

use super::encoding::{
    ARG_KINDS, CLUSTER_SIZE, COOPERATIVE, FORMATS, LAUNCH_NEEDS, OTHER_NAME, REQUIRED_BLOCK,
    REQUIRED_CLUSTER, UNKNOWN_OFFSETS,
};
use super::facts::{ObjectInfo, Product};
use crate::util::fs;
use crate::util::record::Writer;
use crate::{ArgKind, Format, Resources};

fn name_of<T: PartialEq>(table: &[(T, &'static str)], value: &T) -> &'static str {
    table
        .iter()
        .find(|(known, _)| known == value)
        .map_or("", |(_, name)| name)
}

pub(crate) fn format_name(format: Format) -> &'static str {
    name_of(&FORMATS, &format)
}

pub(crate) fn arg_kind_name(kind: ArgKind) -> &'static str {
    name_of(&ARG_KINDS, &kind)
}

/// The paths in `product` are relative.
pub(crate) fn write_product(writer: &mut Writer, product: &Product) {
    writer.line(&["toolchain", &product.toolchain]);
    for arch in product.archs.iter() {
        writer.line(&["arch", arch]);
    }
    for (name, value) in product.cfgs.iter() {
        writer.line(&["cfg", name, value]);
    }
    for library in product.link_libs.iter() {
        writer.line(&["link", library]);
    }
    for path in product.library.iter() {
        writer.line(&["library", &fs::with_slashes(path)]);
    }
    for path in product.other_files.iter() {
        writer.line(&["other-file", &fs::with_slashes(path)]);
    }
    // Objects before the first module are the linked ones.
    for object in product.linked.iter() {
        write_object(writer, object);
    }
    for module in &product.modules {
        writer.line(&["module", &module.name]);
        for object in module.objects.iter() {
            write_object(writer, object);
        }
    }
}

pub(crate) fn write_object(writer: &mut Writer, object: &ObjectInfo) {
    writer.line(&[
        "object",
        &object.arch,
        format_name(object.format),
        &fs::with_slashes(&object.path),
    ]);
    for (name, value) in object.properties.iter() {
        writer.line(&["property", name, value]);
    }
    for symbol in &object.variables {
        writer.line(&["device-variable", symbol]);
    }
    for kernel in &object.kernels {
        let mut fields = vec![
            "kernel".to_owned(),
            kernel.name.clone(),
            format!("arg-bytes={}", kernel.arg_buffer_size),
        ];
        let resources = Resources::NAMES.iter().zip(kernel.resources.to_array());
        fields.extend(resources.filter_map(|(name, value)| Some(format!("{name}={}", value?))));
        fields.extend(kernel.args.iter().map(|arg| {
            let name = arg
                .name
                .as_ref()
                .map_or(String::new(), |name| format!(":{name}"));
            format!(
                "arg={}:{}:{}{name}",
                arg.offset,
                arg.size,
                arg_kind_name(arg.kind)
            )
        }));
        writer.line(&fields.iter().map(String::as_str).collect::<Vec<_>>());
        for name in &kernel.other_names {
            writer.line(&["property", OTHER_NAME, name]);
        }
        if let Some([x, y, z]) = kernel.required_block {
            writer.line(&["property", REQUIRED_BLOCK, &format!("{x} {y} {z}")]);
        }
        if let Some([x, y, z]) = kernel.required_cluster {
            writer.line(&["property", REQUIRED_CLUSTER, &format!("{x} {y} {z}")]);
        }
        if kernel.needs_cluster_size {
            writer.line(&["property", LAUNCH_NEEDS, CLUSTER_SIZE]);
        }
        if kernel.needs_cooperative {
            writer.line(&["property", LAUNCH_NEEDS, COOPERATIVE]);
        }
        if kernel.offsets_unknown {
            writer.line(&["property", UNKNOWN_OFFSETS, &kernel.name]);
        }
    }
}
