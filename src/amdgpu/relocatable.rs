//! Objects that were compiled with `-fgpu-rdc`, and archives of them. Each target's bitcode is a section of the host object.

use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol};

use super::targets::processor;
use crate::embedded::amdgpu::rank;
use crate::util::archive;

/// The target follows, after two dashes.
const SECTION_START: &str = "__CLANG_OFFLOAD_BUNDLE__hip";

type HostObject<'a> = ElfFile64<'a, Endianness>;

pub(super) fn is_archive(file: &[u8]) -> bool {
    file.starts_with(archive::MAGIC)
}

pub(super) fn has_bitcode(file: &[u8]) -> bool {
    let objects = host_objects(file);
    objects.iter().any(|object| !bitcode_of(object).is_empty())
}

/// One target's bitcode, as `clang-offload-bundler --unbundle` gives it. For an archive that is an archive too.
pub(super) fn unbundle(file: &[u8], target: &str) -> Vec<u8> {
    let mut modules = Vec::new();
    for object in host_objects(file) {
        let mut fitting = bitcode_of(&object);
        fitting.retain(|(arch, _)| {
            processor(arch) == processor(target) && rank(arch, target).is_some()
        });
        let best = fitting.iter().max_by_key(|(arch, _)| rank(arch, target));
        modules.extend(best.map(|(_, bitcode)| *bitcode));
    }
    if !is_archive(file) {
        return modules.concat();
    }

    // It is linked whole, so it needs no index.
    let mut bytes = archive::MAGIC.to_vec();
    for (index, bitcode) in modules.iter().enumerate() {
        bytes.extend(archive::member(&format!("{index}.bc/"), bitcode));
    }
    bytes
}

/// What the objects refer to and do not define. `None` if the file holds no 64-bit ELF object.
pub(super) fn undefined_symbols(file: &[u8]) -> Option<Vec<String>> {
    let objects = host_objects(file);
    if objects.is_empty() {
        return None;
    }
    let mut names = Vec::new();
    for object in &objects {
        for symbol in object.symbols().filter(|symbol| symbol.is_undefined()) {
            names.extend(symbol.name().ok().map(String::from));
        }
    }
    Some(names)
}

/// The file itself, or an archive's members. Whatever cannot be read is left for the linker to report.
fn host_objects(file: &[u8]) -> Vec<HostObject<'_>> {
    let Ok(archive) = ArchiveFile::parse(file) else {
        return HostObject::parse(file).into_iter().collect();
    };
    let mut objects = Vec::new();
    for member in archive.members().map_while(Result::ok) {
        if let Ok(data) = member.data(file) {
            objects.extend(HostObject::parse(data));
        }
    }
    objects
}

/// Each target, with its bitcode.
fn bitcode_of<'a>(object: &HostObject<'a>) -> Vec<(&'a str, &'a [u8])> {
    let mut entries = Vec::new();
    for section in object.sections() {
        if let Ok(name) = section.name()
            && let Some(id) = name.strip_prefix(SECTION_START)
            && let Some((_, target)) = id.split_once("--")
            && let Ok(bitcode) = section.data()
        {
            entries.push((target, bitcode));
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        let mut samples = fuzz::fixtures(&[".host-object"]);
        samples.push([archive::MAGIC, &archive::member("a.o/", &samples[0])].concat());
        fuzz::bytes(&samples, |bytes| {
            for object in host_objects(bytes) {
                bitcode_of(&object);
            }
            undefined_symbols(bytes).is_some()
        });
    }
}
