//! The target of a code object, from its ELF header. ROCm's loader goes by the header and ignores the metadata.

use crate::embedded::amdgpu::TargetId;
use crate::{Error, Result};

/// The values of `EF_AMDGPU_MACH`, as of LLVM 23. gfx940 and gfx941 were last in LLVM 19.
#[rustfmt::skip]
const PROCESSORS: &[(u8, &str)] = &[
    (0x20, "gfx600"), (0x21, "gfx601"), (0x3a, "gfx602"),
    (0x22, "gfx700"), (0x23, "gfx701"), (0x24, "gfx702"), (0x25, "gfx703"), (0x26, "gfx704"), (0x3b, "gfx705"),
    (0x28, "gfx801"), (0x29, "gfx802"), (0x2a, "gfx803"), (0x3c, "gfx805"), (0x2b, "gfx810"),
    (0x2c, "gfx900"), (0x2d, "gfx902"), (0x2e, "gfx904"), (0x2f, "gfx906"), (0x30, "gfx908"), (0x31, "gfx909"),
    (0x3f, "gfx90a"), (0x32, "gfx90c"), (0x40, "gfx940"), (0x4b, "gfx941"), (0x4c, "gfx942"), (0x4f, "gfx950"),
    (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x42, "gfx1013"),
    (0x36, "gfx1030"), (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"), (0x3e, "gfx1034"), (0x3d, "gfx1035"),
    (0x45, "gfx1036"),
    (0x41, "gfx1100"), (0x46, "gfx1101"), (0x47, "gfx1102"), (0x44, "gfx1103"),
    (0x43, "gfx1150"), (0x4a, "gfx1151"), (0x55, "gfx1152"), (0x58, "gfx1153"), (0x57, "gfx1154"),
    (0x5d, "gfx1170"), (0x5e, "gfx1171"), (0x5c, "gfx1172"),
    (0x48, "gfx1200"), (0x4e, "gfx1201"), (0x49, "gfx1250"), (0x5a, "gfx1251"),
    (0x50, "gfx1310"),
    (0x51, "gfx9-generic"), (0x5f, "gfx9-4-generic"), (0x52, "gfx10-1-generic"), (0x53, "gfx10-3-generic"),
    (0x54, "gfx11-generic"), (0x62, "gfx11-7-generic"), (0x59, "gfx12-generic"), (0x5b, "gfx12-5-generic"),
    (0x63, "gfx13-generic"),
];

/// The ELF ABI version of code object version 3.
const CODE_OBJECT_V3: u8 = 1;
const XNACK_V3: u32 = 0x100;
const SRAMECC_V3: u32 = 0x200;
/// From version 4 on, each feature has two bits.
const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;
const GENERIC_VERSION_SHIFT: u32 = 24;

/// Whether some release of LLVM builds for this processor.
pub(super) fn is_processor(name: &str) -> bool {
    PROCESSORS.iter().any(|(_, known)| *known == name)
}

/// `declared` is the metadata's `amdhsa.target`. It serves only to name a processor that is newer than our table.
pub(super) fn target_id(
    abi_version: u8,
    flags: u32,
    declared: Option<&str>,
) -> Result<TargetId<'_>> {
    if abi_version < CODE_OBJECT_V3 {
        return Err(
            Error::object("it is an AMD code object of version 2 or older")
                .help("build it again as code object version 4 or later"),
        );
    }
    // The lowest byte is `EF_AMDGPU_MACH`.
    let processor = processor(flags as u8, declared)?;
    if processor.ends_with("-generic") && flags >> GENERIC_VERSION_SHIFT == 0 {
        return Err(Error::object(format!(
            "it is for {processor} but has no generic version, so no runtime loads it"
        ))
        .help("build it again with `-mcode-object-version=6`"));
    }
    if abi_version == CODE_OBJECT_V3 {
        return Ok(target_id_v3(processor, flags));
    }
    Ok(TargetId {
        processor,
        sramecc: feature(flags >> SRAMECC_SHIFT),
        xnack: feature(flags >> XNACK_SHIFT),
    })
}

/// Version 3 cannot say "any": on a chip that has the feature, a clear bit means "off".
fn target_id_v3(processor: &str, flags: u32) -> TargetId<'_> {
    let has_xnack = matches!(processor, "gfx801" | "gfx810")
        || processor.starts_with("gfx9")
        || processor.starts_with("gfx101");
    let has_sramecc =
        matches!(processor, "gfx906" | "gfx908" | "gfx90a") || processor.starts_with("gfx94");
    let mut id = TargetId {
        processor,
        sramecc: None,
        xnack: None,
    };
    if has_sramecc {
        id.sramecc = Some(flags & SRAMECC_V3 != 0);
    }
    if has_xnack {
        id.xnack = Some(flags & XNACK_V3 != 0);
    }
    id
}

fn processor(number: u8, declared: Option<&str>) -> Result<&str> {
    if let Some((_, name)) = PROCESSORS.iter().find(|(known, _)| *known == number) {
        return Ok(name);
    }
    if let Some(id) = declared.and_then(TargetId::parse)
        && could_be_new_processor(id.processor)
    {
        return Ok(id.processor);
    }
    let headline = format!("its ELF header names the unknown AMD processor {number:#04x}");
    Err(Error::object(headline).help(
        "if the file is not damaged, update kernelsmith, or add `amdhsa.target` to the object's metadata",
    ))
}

fn could_be_new_processor(name: &str) -> bool {
    // A name that our table has under another number is a sign of damage.
    if is_processor(name) {
        return false;
    }
    name.starts_with("gfx") && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

/// Whether a feature is on, from the lowest two bits.
fn feature(bits: u32) -> Option<bool> {
    match bits & 0b11 {
        0b10 => Some(false),
        0b11 => Some(true),
        // "Unsupported" or "any".
        _ => None,
    }
}
