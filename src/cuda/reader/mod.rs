//! Reading cubins, PTX and fatbins back, also from within host code.

mod cubin;
mod fatbin;
mod ptx;

use std::collections::BTreeMap;
use std::path::Path;

use crate::builder::ObjectInfo;
use crate::embedded::cuda::Arch;
use crate::host::{Host, os};
use crate::{Error, Format, Result};

/// The property of an object whose kernels are not known, since its code is compressed.
const HIDDEN: (&str, &str) = ("kernels", "unknown (compressed)");
/// How ELF and Windows files start.
const HOST_MAGICS: [&[u8]; 2] = [b"\x7fELF", b"MZ"];

/// Whether a file looks like one of ours.
pub(crate) fn recognizes(bytes: &[u8]) -> bool {
    bytes.starts_with(&fatbin::MAGIC[..4]) || cubin::recognizes(bytes) || is_host_code(bytes) || ptx::recognizes(bytes)
}

fn is_host_code(bytes: &[u8]) -> bool {
    HOST_MAGICS.iter().any(|magic| bytes.starts_with(magic)) && os::find_bytes(bytes, fatbin::MAGIC).is_some()
}

pub(crate) fn read(bytes: &[u8]) -> Result<Vec<ObjectInfo>> {
    let objects = if bytes.starts_with(&fatbin::MAGIC[..4]) {
        merge(fatbin::read_all(bytes)?, Format::Fatbin)
    } else if cubin::recognizes(bytes) {
        vec![cubin::read(bytes)?]
    } else if is_host_code(bytes) {
        read_host_code(bytes)?
    } else if ptx::recognizes(bytes) {
        vec![ptx::read(bytes)?]
    } else {
        return Err(Error::object("it is not a cubin, a fatbin or PTX"));
    };
    if objects.is_empty() { Err(Error::object("the fatbin holds neither a cubin nor PTX")) } else { Ok(objects) }
}

/// The device code in a host object or library, which may have none.
pub(super) fn read_host_code(bytes: &[u8]) -> Result<Vec<ObjectInfo>> {
    let found = os::find_bytes(bytes, fatbin::MAGIC).map(|start| fatbin::read_all(&bytes[start..]));
    Ok(merge(found.transpose()?.unwrap_or_default(), Format::SharedLib))
}

/// One object for each architecture, oldest first.
pub(super) fn merge(objects: Vec<ObjectInfo>, format: Format) -> Vec<ObjectInfo> {
    let mut by_arch = BTreeMap::<_, Vec<ObjectInfo>>::new();
    objects.into_iter().for_each(|object| by_arch.entry(Arch::parse(&object.arch)).or_default().push(object));
    let merged = by_arch.into_values().map(|same| {
        let (arch, is_partial) = (same[0].arch.clone(), same.iter().any(hides_kernels));
        let mut merged = ObjectInfo::new(arch, format, same.into_iter().flat_map(|object| object.kernels).collect());
        merged.kernels.dedup_by(|one, other| one.name == other.name);
        if is_partial { with_hidden_kernels(merged) } else { merged }
    });
    merged.collect()
}

fn with_hidden_kernels(object: ObjectInfo) -> ObjectInfo {
    ObjectInfo { properties: vec![(HIDDEN.0.into(), HIDDEN.1.into())], ..object }
}

pub(super) fn hides_kernels(object: &ObjectInfo) -> bool {
    object.properties.iter().any(|(name, _)| name == HIDDEN.0)
}

pub(super) fn warn_of_hidden_kernels(host: &Host, file: &Path, objects: &[ObjectInfo]) {
    let archs: Vec<_> = objects.iter().filter(|object| hides_kernels(object)).map(|object| &*object.arch).collect();
    if !archs.is_empty() {
        host.warn(format!(
            "{}: the code for {} is compressed, so it loads but lists no kernels; nvcc's `--no-compress` avoids that",
            host.show(file),
            archs.join(", "),
        ));
    }
}

/// The little-endian number of `N` bytes at an offset.
fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(bytes.get(offset..)?.get(..N)?);
    Some(u64::from_le_bytes(wide))
}
