//! Reading cubins, PTX and fatbins back, also from within host code.
//!
//! What is read here is cached. After a change to it, raise `READER_REVISION`.

mod attributes;
mod bytes;
mod cubin;
pub(super) mod debug_ptx;
mod fatbin;
mod frames;
mod functions;
pub(super) mod grid_sync;
mod ptx;
mod ptx_variables;
mod sass;

use std::path::Path;

use crate::env::BuildEnv;
use crate::product::ObjectInfo;
use crate::util::{decompress, os};
use crate::{Error, Format, Result};

pub(super) use super::arg_layouts::mark_disagreements;
use super::merge::merge;
pub(super) use super::properties::{Compression, Properties, hides_kernels};
pub(super) use fatbin::Compressed;

/// How ELF and Windows files start.
const HOST_MAGICS: [&[u8]; 2] = [b"\x7fELF", b"MZ"];

/// Whether a file looks like a fatbin, a cubin or PTX.
#[cfg(feature = "cli")]
pub(crate) fn recognizes(bytes: &[u8]) -> bool {
    fatbin::recognizes(bytes) || cubin::recognizes(bytes) || ptx::recognizes(bytes)
}

#[cfg(feature = "cli")]
pub(crate) fn is_cubin(bytes: &[u8]) -> bool {
    cubin::recognizes(bytes)
}

/// The code of each fatbin in a host file. A program may also hold the magic number as mere data.
#[cfg(feature = "cli")]
pub(crate) fn read_fatbins_within(mut bytes: &[u8]) -> Result<Vec<ObjectInfo>> {
    let mut objects = Vec::new();
    while let Some(start) = os::find_bytes(bytes, fatbin::MAGIC) {
        bytes = &bytes[start..];
        let Some(first) = fatbin::first(bytes) else {
            bytes = &bytes[fatbin::MAGIC.len()..];
            continue;
        };
        objects.extend(fatbin::read_all(first, Compressed::Read)?);
        bytes = &bytes[first.len()..];
    }
    Ok(objects)
}

fn is_host_code(bytes: &[u8]) -> bool {
    HOST_MAGICS.iter().any(|magic| bytes.starts_with(magic))
        && os::find_bytes(bytes, fatbin::MAGIC).is_some()
}

pub(crate) fn read(bytes: &[u8]) -> Result<Vec<ObjectInfo>> {
    read_with(bytes, Compressed::Read)
}

pub(super) fn read_with(bytes: &[u8], compressed: Compressed) -> Result<Vec<ObjectInfo>> {
    let objects = if fatbin::recognizes(bytes) {
        merge(fatbin::read_all(bytes, compressed)?, Format::Fatbin)
    } else if cubin::recognizes(bytes) {
        vec![cubin::read(bytes)?]
    } else if is_host_code(bytes) {
        read_host_code(bytes, compressed)?
    } else if ptx::recognizes(bytes) {
        vec![ptx::read(bytes)?]
    } else {
        return Err(Error::object("it is not a cubin, a fatbin or PTX"));
    };
    if objects.is_empty() {
        Err(Error::object("the fatbin holds neither a cubin nor PTX"))
    } else {
        Ok(objects)
    }
}

/// The device code in a host object or library, which may have none.
pub(super) fn read_host_code(bytes: &[u8], compressed: Compressed) -> Result<Vec<ObjectInfo>> {
    let Some(start) = os::find_bytes(bytes, fatbin::MAGIC) else {
        return Ok(Vec::new());
    };
    Ok(merge(
        fatbin::read_all(&bytes[start..], compressed)?,
        Format::SharedLib,
    ))
}

pub(super) fn warn_of_hidden_kernels(env: &BuildEnv, file: &Path, objects: &[ObjectInfo]) {
    let archs: Vec<_> = objects
        .iter()
        .filter(|object| hides_kernels(object))
        .map(|object| &*object.arch)
        .collect();
    if archs.is_empty() {
        return;
    }
    let or_feature = if decompress::IS_AVAILABLE {
        ""
    } else {
        ", as does kernelsmith's feature `decompress`"
    };
    env.warn(format!(
        "{}: the code for {} is compressed, so it loads but lists no kernels; \
         nvcc's `--no-compress` avoids that{or_feature}",
        env.show(file),
        archs.join(", "),
    ));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        fuzz::bytes(&fuzz::fixtures(&[".cubin", ".fatbin"]), |bytes| {
            read(bytes).is_ok()
        });
        fuzz::bytes(&fuzz::fixtures(&[".ptx"]), |bytes| read(bytes).is_ok());
    }
}
