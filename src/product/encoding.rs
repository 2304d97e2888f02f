//! The facts of a build as lines of a [record](crate::util::record). Prebuilt manifests hold them, so a
//! line that was ever released keeps its meaning.

use std::path::{Component, Path, PathBuf};

use crate::product::{ArgInfo, KernelInfo, ModuleInfo, ObjectInfo, Product};
use crate::util::record::Writer;
use crate::util::{fs, record};
use crate::{ArgKind, Format, Resources};

const FORMATS: [(Format, &str); 8] = [
    (Format::Hsaco, "hsaco"),
    (Format::OffloadBundle, "offload-bundle"),
    (Format::Cubin, "cubin"),
    (Format::Fatbin, "fatbin"),
    (Format::Ptx, "ptx"),
    (Format::SharedLib, "shared-lib"),
    (Format::AscendElf, "ascend-elf"),
    (Format::Data, "data"),
];
const ARG_KINDS: [(ArgKind, &str); 4] = [
    (ArgKind::Value, "value"),
    (ArgKind::Pointer, "pointer"),
    (ArgKind::SharedPointer, "shared-pointer"),
    (ArgKind::Other, "other"),
];
/// A fact of the kernel on the line before. It is a property, since version 1 allows no new fact on a kernel's line.
const UNKNOWN_OFFSETS: &str = "unknown-offsets";
/// More such facts.
const OTHER_NAME: &str = "kernel-name";
const REQUIRED_BLOCK: &str = "required-block";

fn name_of<T: PartialEq>(table: &[(T, &'static str)], value: &T) -> &'static str {
    table
        .iter()
        .find(|(known, _)| known == value)
        .map_or("", |(_, name)| name)
}

fn value_of<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
    table
        .iter()
        .find(|(_, known)| *known == name)
        .map(|(value, _)| *value)
}

pub(crate) fn format_name(format: Format) -> &'static str {
    name_of(&FORMATS, &format)
}

pub(crate) fn arg_kind_name(kind: ArgKind) -> &'static str {
    name_of(&ARG_KINDS, &kind)
}

/// Refuses a path that would lead out of the directory that it is joined to.
pub(crate) fn inner_path(text: &str) -> Option<PathBuf> {
    Path::new(text)
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
        .then(|| text.into())
}

/// The paths in `built` are relative.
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

fn write_object(writer: &mut Writer, object: &ObjectInfo) {
    writer.line(&[
        "object",
        &object.arch,
        format_name(object.format),
        &fs::with_slashes(&object.path),
    ]);
    for (name, value) in object.properties.iter() {
        writer.line(&["property", name, value]);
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
        if kernel.offsets_unknown {
            writer.line(&["property", UNKNOWN_OFFSETS, &kernel.name]);
        }
    }
}

/// Adds one line to `built`. `None` when it is not one of ours, or is out of place.
pub(crate) fn read_line(product: &mut Product, fields: &[&str]) -> Option<()> {
    let objects = product
        .modules
        .last_mut()
        .map_or(&mut product.linked, |module| &mut module.objects);
    match *fields {
        ["kernel", name, ref facts @ ..] => {
            objects.last_mut()?.kernels.push(read_kernel(name, facts)?)
        }
        ["object", arch, format, path] => {
            objects.push(ObjectInfo {
                path: inner_path(path)?,
                ..ObjectInfo::new(arch, value_of(&FORMATS, format)?, Vec::new())
            });
        }
        ["property", OTHER_NAME, name] => objects
            .last_mut()?
            .kernels
            .last_mut()?
            .other_names
            .push(name.into()),
        ["property", REQUIRED_BLOCK, sides] => {
            let sides = sides.split(' ').map(|side| side.parse().ok());
            let sides: Vec<u32> = sides.collect::<Option<_>>()?;
            objects.last_mut()?.kernels.last_mut()?.required_block = Some(sides.try_into().ok()?);
        }
        ["property", UNKNOWN_OFFSETS, name] => {
            objects
                .last_mut()?
                .kernels
                .last_mut()
                .filter(|kernel| kernel.name == name)?
                .offsets_unknown = true;
        }
        ["property", name, value] => objects
            .last_mut()?
            .properties
            .push((name.into(), value.into())),
        ["module", name] => product.modules.push(ModuleInfo {
            name: name.into(),
            objects: Vec::new(),
        }),
        ["toolchain", text] => product.toolchain = text.into(),
        ["arch", arch] => product.archs.push(arch.into()),
        ["cfg", name, value] if name.starts_with("kernelsmith_") => {
            product.cfgs.push((name.into(), value.into()))
        }
        ["link", library] => product.link_libs.push(library.into()),
        ["library", path] => product.library = Some(inner_path(path)?),
        ["other-file", path] => product.other_files.push(inner_path(path)?),
        _ => return None,
    }
    Some(())
}

fn read_kernel(name: &str, facts: &[&str]) -> Option<KernelInfo> {
    let mut kernel = KernelInfo {
        name: name.into(),
        ..KernelInfo::default()
    };
    let mut resources = [None; Resources::NAMES.len()];
    for fact in facts {
        match fact.split_once('=')? {
            ("arg", text) => {
                let mut parts = text.splitn(4, ':');
                let (offset, size) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
                let kind = value_of(&ARG_KINDS, parts.next()?)?;
                kernel.args.push(ArgInfo {
                    name: parts.next().map(Into::into),
                    offset,
                    size,
                    kind,
                });
            }
            ("arg-bytes", number) => kernel.arg_buffer_size = number.parse().ok()?,
            (name, number) => {
                resources[Resources::NAMES.iter().position(|known| *known == name)?] =
                    Some(number.parse().ok()?)
            }
        }
    }
    Some(KernelInfo {
        resources: Resources::from_array(resources),
        ..kernel
    })
}

/// For objects that have no path yet.
pub(crate) fn objects_to_text(objects: &[ObjectInfo]) -> String {
    let mut writer = Writer::default();
    for object in objects.iter() {
        write_object(&mut writer, object);
    }
    writer.seal()
}

pub(crate) fn objects_from_text(text: &str) -> Option<Vec<ObjectInfo>> {
    let mut product = Product::default();
    record::read(text, |fields| read_line(&mut product, fields)).map(|()| product.linked)
}
