//! Reading an Ascend object back, with the `.json` beside it that says how to load it.

use std::path::Path;

use object::LittleEndian;
use object::elf::{FileHeader64, SHT_SYMTAB, STB_GLOBAL, STT_FUNC};
use object::read::elf::{FileHeader, Sym};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::socs;
use super::socs::{SOCS, Soc};
use crate::embedded::ascend_variant::{MAGICS, key};
use crate::pipeline::Context;
use crate::product::{KernelInfo, MAX_OBJECT_SIZE, ObjectInfo};
use crate::util::{digest, fs, text};
use crate::{Error, Format, Result};

const MACHINE: u16 = 0x1029;
const MAX_JSON_SIZE: u64 = 16 << 20;
const DAMAGED: &str = "the Ascend object is damaged or cut short";

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

fn header(bytes: &[u8]) -> Option<&FileHeader64<LittleEndian>> {
    FileHeader64::parse(bytes).ok()
}

pub(super) fn elf_machine(bytes: &[u8]) -> Option<u16> {
    header(bytes).map(|header| header.e_machine(LittleEndian).0)
}

/// Whether a file starts as one of ours does.
pub(crate) fn recognizes(bytes: &[u8]) -> bool {
    elf_machine(bytes) == Some(MACHINE)
}

fn device_header(bytes: &[u8]) -> Result<&FileHeader64<LittleEndian>> {
    header(bytes).filter(|_| recognizes(bytes)).ok_or_else(|| {
        Error::object(match elf_machine(bytes) {
            Some(machine) => format!(
                "it is not an Ascend object: its ELF machine is {machine:#x}, not {MACHINE:#x}"
            ),
            None => "it is not an Ascend object: it has no ELF header".into(),
        })
    })
}

/// The kernels by the symbol table. The two halves of a mixed kernel count as one.
pub(super) fn symbols(bytes: &[u8]) -> Result<Vec<String>> {
    let sections = device_header(bytes)?.sections(LittleEndian, bytes);
    let table = sections.and_then(|sections| sections.symbols(LittleEndian, bytes, SHT_SYMTAB));
    let table = table.map_err(|_| Error::object(DAMAGED))?;
    let (mut names, mut room) = (Vec::new(), bytes.len());
    for symbol in table
        .iter()
        .filter(|symbol| symbol.st_type() == STT_FUNC && symbol.st_bind() == STB_GLOBAL)
    {
        let name = table
            .symbol_name(LittleEndian, symbol)
            .ok()
            .and_then(|name| str::from_utf8(name).ok());
        let name = name.ok_or_else(|| Error::object(DAMAGED))?;
        // In a damaged table, many symbols can share one huge name.
        room = room
            .checked_sub(name.len())
            .ok_or_else(|| Error::object(DAMAGED))?;
        let whole = name
            .strip_suffix("_mix_aic")
            .or(name.strip_suffix("_mix_aiv"))
            .unwrap_or(name);
        names.extend((!symbol.is_undefined(LittleEndian)).then(|| whole.to_owned()));
    }
    Ok(text::unique(names))
}

fn description_of(object: &Path) -> Result<String> {
    let file = object.with_extension("json");
    if !file.is_file() {
        return Err(Error::object(format!(
            "there is no {} beside it, which says how to load it",
            fs::file_name(&file)
        )));
    }
    fs::read_text(&file, MAX_JSON_SIZE)
}

/// An object with no architecture yet. `param` is the text of its param file, or is empty.
fn read(bytes: &[u8], description: &str, param: &str) -> Result<ObjectInfo> {
    device_header(bytes)?
        .section_headers(LittleEndian, bytes)
        .map_err(|_| Error::object(DAMAGED))?;
    let json: Value = serde_json::from_str(description)
        .map_err(|cause| Error::object(format!("its .json is damaged: {cause}")))?;
    let lacks = |key: &str| Error::object(format!("its .json has no valid `{key}`"));
    let text_of = |json: &Value, key: &str| {
        json[key]
            .as_str()
            .map(String::from)
            .ok_or_else(|| lacks(key))
    };
    if !text_of(&json, "sha256")?.eq_ignore_ascii_case(&sha256(bytes)) {
        return Err(Error::object(
            "its SHA-256 is not the one in its .json: one of the two is damaged, or they are of two builds",
        ));
    }
    let (name, magic) = (text_of(&json, "binFileName")?, text_of(&json, "magic")?);
    if MAGICS.iter().all(|(known, _)| *known != magic) {
        return Err(Error::object(format!(
            "its magic is `{magic}`, which is not that of an AI core's code"
        )));
    }
    let kernels = match json["kernelList"].as_array() {
        Some(list) => list
            .iter()
            .map(|entry| text_of(entry, "kernelName"))
            .collect::<Result<Vec<_>>>()?,
        None => vec![text_of(&json, "kernelName")?],
    };
    let param: Value = serde_json::from_str(param).unwrap_or_default();
    let support = param.pointer("/op_list/0").unwrap_or(&json["supportInfo"]);

    let mut properties = vec![
        (key::NAME, name.clone()),
        (key::MAGIC, magic),
        (key::CORE, text_of(&json, "coreType")?),
    ];
    for (key, list) in [(key::INPUT, "inputs"), (key::OUTPUT, "outputs")] {
        for tensor in support[list].as_array().into_iter().flatten() {
            properties.push((key, port(tensor).ok_or_else(|| lacks(list))?));
        }
    }
    // A plain kernel's name may end in a number too.
    let is_operator = json["kernelName"].is_string() || !support.is_null();
    let keyed = kernels
        .iter()
        .filter(|kernel| is_operator && **kernel != name);
    let mut keyed: Vec<(u64, _)> = keyed
        .filter_map(|kernel| Some((kernel.rsplit_once('_')?.1.parse().ok()?, kernel)))
        .collect();
    keyed.sort();
    properties.extend(
        keyed
            .iter()
            .map(|(number, kernel)| (key::TILING_KEY, format!("{number}:{kernel}"))),
    );
    let is_deterministic =
        name.ends_with("_deterministic") || json["supportInfo"]["deterministic"] == "true";
    let is_relocatable = name
        .trim_end_matches("_deterministic")
        .ends_with("_relocatable");
    let marks = [
        (key::RELOCATABLE, is_relocatable),
        (key::DETERMINISTIC, is_deterministic),
    ];
    properties.extend(
        marks
            .into_iter()
            .filter(|(_, is_set)| *is_set)
            .map(|(key, _)| (key, "true".into())),
    );
    let properties = properties
        .into_iter()
        .map(|(key, value)| (key.into(), value))
        .collect();
    Ok(ObjectInfo {
        properties,
        ..with_kernels(kernels)
    })
}

fn with_kernels(names: Vec<String>) -> ObjectInfo {
    ObjectInfo::new(
        "",
        Format::AscendElf,
        names
            .into_iter()
            .map(|name| KernelInfo {
                name,
                ..KernelInfo::default()
            })
            .collect(),
    )
}

/// The value of [`key::INPUT`].
fn port(tensor: &Value) -> Option<String> {
    let tensor = tensor.get(0).unwrap_or(tensor);
    if tensor.is_null() {
        return Some(":optional::".into());
    }
    let word = |value: &Value| {
        value
            .as_str()
            .filter(|word| !word.contains([':', ',']))
            .map(String::from)
    };
    let list = |key: &str| -> Option<String> {
        let more = tensor[format!("{key}ForBinQuery")]
            .as_array()
            .into_iter()
            .flatten();
        Some(
            std::iter::once(&tensor[key])
                .chain(more)
                .map(word)
                .collect::<Option<Vec<_>>>()?
                .join(","),
        )
    };
    let (name, param_type) = (
        word(&tensor["name"]).unwrap_or_default(),
        word(&tensor["paramType"]),
    );
    Some(format!(
        "{name}:{}:{}:{}",
        param_type.as_deref().unwrap_or("required"),
        list("dtype")?,
        list("format")?
    ))
}

/// Checks an object against its `.json`.
pub(super) fn check_pair(object: &Path) -> Result<()> {
    read(
        &fs::read_limited(object, MAX_OBJECT_SIZE)?,
        &description_of(object)?,
        "",
    )
    .map(drop)
}

/// The SoCs whose objects have this one's ELF flags.
fn socs_by_flags(file: &Path) -> Vec<&'static Soc> {
    let mut start = [0; size_of::<FileHeader64<LittleEndian>>()];
    let _ = std::fs::File::open(file)
        .and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
    let flags = header(&start).map(|header| header.e_flags(LittleEndian).0);
    SOCS.iter()
        .filter(|soc| flags.is_some_and(|flags| soc.elf_flags.contains(&flags)))
        .collect()
}

/// The SoC in the path of a vendor tree, `<soc>/<op>/<bin>.o`, or in the path that the `.json` recorded.
fn soc_by_path(file: &Path) -> Option<&'static Soc> {
    let named = |name: &str| SOCS.iter().find(|soc| soc.short == name);
    file.ancestors()
        .skip(1)
        .take(3)
        .find_map(|dir| named(&fs::file_name(dir)))
        .or_else(|| {
            let json: Value = serde_json::from_str(&description_of(file).ok()?).ok()?;
            json["filePath"].as_str()?.split('/').find_map(named)
        })
}

/// Reads an object that is for `soc`. `param` is the text of its param file, or is empty.
pub(super) fn read_compiled(
    cx: &Context<'_>,
    file: &Path,
    soc: &Soc,
    param: &str,
) -> Result<ObjectInfo> {
    let description = description_of(file).map_err(|error| error.about(cx.env.show(file)))?;
    let reader = format!(
        "ascend {}",
        digest([description.as_str(), param].concat().as_bytes())
    );
    let object = cx
        .read_objects(file, &reader, |bytes| {
            Ok(vec![read(bytes, &description, param)?])
        })?
        .pop();
    // Only a warning, since the meaning of the flags is known from samples alone.
    let by_flags = socs_by_flags(file);
    if let Some(other) = by_flags
        .first()
        .filter(|_| !soc.elf_flags.is_empty() && !by_flags.contains(&soc))
    {
        cx.env.warn(format!(
            "{} should be for {}, but has the ELF flags of {}",
            cx.env.show(file),
            soc.short,
            other.short
        ));
    }
    Ok(ObjectInfo {
        arch: soc.short.into(),
        ..object.ok_or_else(|| Error::object(DAMAGED))?
    })
}

/// Neither file names its SoC, so that comes from the path, else the builder's one SoC, else the ELF flags.
pub(super) fn read_foreign(cx: &Context<'_>, file: &Path) -> Result<ObjectInfo> {
    cx.env.watch(file.with_extension("json"));
    let by_flags = socs_by_flags(file);
    let mut asked = socs::choose(cx, || Ok(SOCS.iter().collect()))?;
    if asked.len() > 1 || !by_flags.is_empty() && !asked.iter().all(|soc| soc.elf_flags.is_empty())
    {
        asked.retain(|soc| by_flags.contains(soc));
    }
    let Some(soc) = soc_by_path(file)
        .or(asked.first().copied())
        .or(by_flags.first().copied())
    else {
        check_pair(file).map_err(|error| error.about(cx.env.show(file)))?;
        return Err(Error::input(format!(
            "{} does not say which SoC it is for",
            cx.env.show(file)
        ))
        .help("put it in a directory named after the SoC, such as `ascend910b`, or call `arch`"));
    };
    read_compiled(cx, file, soc, "")
}

/// For `inspect`: an object with its `.json`, or else by its symbols.
#[cfg(feature = "cli")]
pub(crate) fn read_file(file: &Path) -> Result<Vec<ObjectInfo>> {
    let bytes = fs::read_limited(file, MAX_OBJECT_SIZE)?;
    let object = match file.with_extension("json").is_file() {
        true => description_of(file).and_then(|description| read(&bytes, &description, "")),
        false => symbols(&bytes).map(with_kernels),
    };
    let arch = soc_by_path(file)
        .or(socs_by_flags(file).first().copied())
        .map_or("ascend", |soc| soc.short);
    Ok(vec![ObjectInfo {
        path: file.into(),
        arch: arch.into(),
        ..object.map_err(|error| error.about(file.display()))?
    }])
}
