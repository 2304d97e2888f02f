//! Failing the link of a program whose static libraries need two incompatible releases of one runtime.
//!
//! A linker takes each symbol from the first runtime that has it, so one library would run on the other's.
//! No build script sees the whole program, so each library brings a tiny object that defines one symbol in
//! a COMDAT group named after its release. The linker keeps one of equal groups, and two groups collide.
//! The object is written here, since a build that reads a prebuilt folder has no compiler.

use std::path::PathBuf;
use std::sync::Mutex;

use super::context::Context;
use crate::Result;
use crate::util::archive::{MAGIC, member};
use crate::util::{fs, lock};

/// A runtime whose major releases cannot stand in for one another.
pub(crate) struct Runtime {
    /// An identifier, such as `CUDA`.
    pub name: &'static str,
    pub major: String,
    /// For people, as in `12.9`.
    pub release: String,
}

/// Has Cargo link the object for the static library of one builder.
pub(super) fn link_marker(cx: &Context<'_>, builder: &str, runtime: &Runtime) -> Result<()> {
    let env = cx.env;
    let target = env.cargo_var("TARGET").unwrap_or_default();
    // The object is ELF.
    if !target.contains("-linux") {
        return Ok(());
    }
    let machine = match target.split('-').next() {
        Some("x86_64") => 62,   // EM_X86_64
        Some("aarch64") => 183, // EM_AARCH64
        _ => return Ok(()),
    };
    let Runtime {
        name,
        major,
        release,
    } = runtime;
    // The linker's error shows the symbol and these names, and so they say what to do.
    let symbol = format!("libraries_need_two_{name}_runtimes__compile_all_with_one_major_release");
    let package = env.cargo_var("CARGO_PKG_NAME").unwrap_or_default();
    let library = format!("{package}-{builder}-needs-{name}-{release}");
    let object = object(
        machine,
        &format!("kernelsmith_{name}_runtime_{major}"),
        &symbol,
    );
    let dir = cx.work_dir.join("runtime");
    let file = dir.join(format!("lib{library}.a"));
    fs::write(&file, archive(&symbol, &object))?;

    // rustc refuses a library with a modifier that is named twice, as when a builder is compiled twice.
    static LINKED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let mut linked = lock(&LINKED);
    if !linked.contains(&file) {
        env.directive("rustc-link-search", format!("native={}", dir.display()));
        // Nothing refers to the symbol, so the linker would leave the object out.
        env.directive("rustc-link-lib", format!("static:+whole-archive={library}"));
        linked.push(file);
    }
    Ok(())
}

/// An archive in GNU's format, with an index of one symbol.
fn archive(symbol: &str, object: &[u8]) -> Vec<u8> {
    const HEADER_SIZE: usize = 60;
    // The index has the number of symbols, the offset of each one's member, and their names.
    // Members start at even offsets.
    let index_size = (8 + symbol.len() + 1).next_multiple_of(2);
    let object_offset = (MAGIC.len() + HEADER_SIZE + index_size) as u32;
    let mut index = [
        &1_u32.to_be_bytes(),
        &object_offset.to_be_bytes(),
        symbol.as_bytes(),
    ]
    .concat();
    index.resize(index_size, 0);
    [MAGIC, &member("/", &index), &member("runtime.o/", object)].concat()
}

/// The fields of an ELF section header that differ among ours.
#[derive(Default)]
struct Section {
    name: u32,
    kind: u32,
    flags: u64,
    link: u32,
    info: u32,
    entry_size: u64,
    data: Vec<u8>,
}

/// A relocatable, little-endian ELF64 file that defines `symbol` in the COMDAT group `group`.
fn object(machine: u16, group: &str, symbol: &str) -> Vec<u8> {
    // The indices of sections. The first is null, and the second the group.
    const DATA: u32 = 2;
    const SYMBOLS: u32 = 4;
    const STRINGS: u32 = 5;
    const LOCAL: u8 = 0x00; // STB_LOCAL and STT_NOTYPE
    const GLOBAL_OBJECT: u8 = 0x11; // STB_GLOBAL and STT_OBJECT
    const VISIBLE: u8 = 0; // STV_DEFAULT
    const HIDDEN: u8 = 2; // STV_HIDDEN

    let mut strings = vec![0];
    let mut string = |text: &str| {
        let offset = strings.len() as u32;
        strings.extend(text.bytes().chain([0]));
        offset
    };
    // After the null symbol come the group's signature, which is local, and the global and hidden symbol.
    let mut symbols = vec![0; 24];
    for (name, binding_and_type, visibility) in
        [(group, LOCAL, VISIBLE), (symbol, GLOBAL_OBJECT, HIDDEN)]
    {
        symbols.extend(string(name).to_le_bytes());
        symbols.extend([binding_and_type, visibility]);
        symbols.extend((DATA as u16).to_le_bytes());
        symbols.extend([0; 16]); // Its value and size
    }
    let sections = [
        Section::default(),
        Section {
            name: string(".group"),
            kind: 17, // SHT_GROUP
            link: SYMBOLS,
            info: 1, // The signature
            entry_size: 4,
            data: [1_u32.to_le_bytes(), DATA.to_le_bytes()].concat(), // GRP_COMDAT, and the member
            ..Section::default()
        },
        Section {
            name: string(".rodata.kernelsmith_runtime"),
            kind: 1,      // SHT_PROGBITS
            flags: 0x202, // SHF_GROUP and SHF_ALLOC
            data: vec![0],
            ..Section::default()
        },
        // Without this the program's stack would become executable.
        Section {
            name: string(".note.GNU-stack"),
            kind: 1,
            ..Section::default()
        },
        Section {
            name: string(".symtab"),
            kind: 2, // SHT_SYMTAB
            link: STRINGS,
            info: 2, // The first global symbol
            entry_size: 24,
            data: symbols,
            ..Section::default()
        },
        Section {
            name: string(".strtab"),
            kind: 3, // SHT_STRTAB
            data: strings,
            ..Section::default()
        },
    ];
    elf_file(machine, &sections, STRINGS as u16)
}

/// The header, the sections' contents and their table. Section `names_index` holds their names.
fn elf_file(machine: u16, sections: &[Section], names_index: u16) -> Vec<u8> {
    // Of the file's header, and also of each section's.
    const HEADER_SIZE: u16 = 64;

    let mut contents = Vec::new();
    // The null section's header is all zeros.
    let mut table = vec![0; usize::from(HEADER_SIZE)];
    for section in &sections[1..] {
        let offset = u64::from(HEADER_SIZE) + contents.len() as u64;
        table.extend(section.name.to_le_bytes());
        table.extend(section.kind.to_le_bytes());
        for field in [section.flags, 0, offset, section.data.len() as u64] {
            table.extend(field.to_le_bytes());
        }
        table.extend(section.link.to_le_bytes());
        table.extend(section.info.to_le_bytes());
        table.extend(section.entry_size.clamp(1, 8).to_le_bytes()); // Its alignment
        table.extend(section.entry_size.to_le_bytes());
        contents.extend(&section.data);
        contents.resize(contents.len().next_multiple_of(8), 0);
    }

    let mut header = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    header.extend(1_u16.to_le_bytes()); // ET_REL
    header.extend(machine.to_le_bytes());
    header.extend(1_u32.to_le_bytes()); // EV_CURRENT
    header.extend([0; 16]); // No entry point and no program headers
    header.extend((u64::from(HEADER_SIZE) + contents.len() as u64).to_le_bytes());
    header.extend([0; 4]); // No flags
    // The size of this header, the size and number of program headers, and the same of section headers.
    for field in [HEADER_SIZE, 0, 0, HEADER_SIZE, sections.len() as u16] {
        header.extend(field.to_le_bytes());
    }
    header.extend(names_index.to_le_bytes());
    [header, contents, table].concat()
}
