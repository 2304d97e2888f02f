//! The facts of a build as lines of a [record](crate::util::record). Prebuilt manifests hold them, so a
//! line that was ever released keeps its meaning.

use std::path::{Component, Path, PathBuf};

use crate::product::{ArgInfo, KernelInfo, ModuleInfo, ObjectInfo, Product};
use crate::{ArgKind, Format, Resources};

pub(super) const FORMATS: [(Format, &str); 8] = [
    (Format::Hsaco, "hsaco"),
    (Format::OffloadBundle, "offload-bundle"),
    (Format::Cubin, "cubin"),
    (Format::Fatbin, "fatbin"),
    (Format::Ptx, "ptx"),
    (Format::SharedLib, "shared-lib"),
    (Format::AscendElf, "ascend-elf"),
    (Format::Data, "data"),
];
pub(super) const ARG_KINDS: [(ArgKind, &str); 4] = [
    (ArgKind::Value, "value"),
    (ArgKind::Pointer, "pointer"),
    (ArgKind::SharedPointer, "shared-pointer"),
    (ArgKind::Other, "other"),
];
/// A fact of the kernel on the line before. It is a property, since version 1 allows no new fact on a kernel's line.
pub(super) const UNKNOWN_OFFSETS: &str = "unknown-offsets";
/// More such facts.
pub(super) const OTHER_NAME: &str = "kernel-name";
pub(super) const REQUIRED_BLOCK: &str = "required-block";
pub(super) const REQUIRED_CLUSTER: &str = "required-cluster";
/// Its value is [`COOPERATIVE`] or [`CLUSTER_SIZE`].
pub(super) const LAUNCH_NEEDS: &str = "launch-needs";
pub(super) const COOPERATIVE: &str = "cooperative";
pub(super) const CLUSTER_SIZE: &str = "cluster-size";

fn value_of<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
    table
        .iter()
        .find(|(_, known)| *known == name)
        .map(|(value, _)| *value)
}

/// Refuses a path that would lead out of the directory that it is joined to.
pub(crate) fn inner_path(text: &str) -> Option<PathBuf> {
    Path::new(text)
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
        .then(|| text.into())
}

/// Adds one line to `product`. `None` when it is not one of ours, or is out of place.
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
        ["property", OTHER_NAME, name] => last_kernel(objects)?.other_names.push(name.into()),
        ["property", REQUIRED_BLOCK, sides] => {
            last_kernel(objects)?.required_block = Some(read_sides(sides)?);
        }
        ["property", REQUIRED_CLUSTER, sides] => {
            last_kernel(objects)?.required_cluster = Some(read_sides(sides)?);
        }
        ["property", LAUNCH_NEEDS, COOPERATIVE] => last_kernel(objects)?.needs_cooperative = true,
        ["property", LAUNCH_NEEDS, CLUSTER_SIZE] => last_kernel(objects)?.needs_cluster_size = true,
        ["property", UNKNOWN_OFFSETS, name] => {
            last_kernel(objects)
                .filter(|kernel| kernel.name == name)?
                .offsets_unknown = true;
        }
        ["property", name, value] => objects
            .last_mut()?
            .properties
            .push((name.into(), value.into())),
        ["device-variable", symbol] => objects.last_mut()?.variables.push(symbol.into()),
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

fn last_kernel(objects: &mut [ObjectInfo]) -> Option<&mut KernelInfo> {
    objects.last_mut()?.kernels.last_mut()
}

fn read_sides(text: &str) -> Option<[u32; 3]> {
    let sides = text.split(' ').map(|side| side.parse().ok());
    sides.collect::<Option<Vec<u32>>>()?.try_into().ok()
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
