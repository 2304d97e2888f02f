//! PTX: text, of which the version, the target and the kernels' headers are read.

use super::grid_sync::cooperative_kernels;
use crate::cuda::arg_layouts::offsets_depend_on_chip;
use crate::cuda::properties::Properties;
use crate::embedded::cuda::Arch;
use crate::embedded::runtime::Version;
use crate::product::symbols;
use crate::product::{ArgInfo, KernelInfo, ObjectInfo};
use crate::util::os::find_bytes;
use crate::{ArgKind, Error, Format, Result};

/// More than can stand before a directive on its line.
const LONGEST_LEAD: usize = 80;
/// What may come before `.entry` in a definition.
const LINKAGES: [&[u8]; 3] = [b"", b".visible", b".weak"];
/// The size of a texture's, sampler's or surface's handle.
const HANDLE_SIZE: u32 = 8;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) fn recognizes(bytes: &[u8]) -> bool {
    target(bytes).is_some()
}

pub(super) fn read(bytes: &[u8]) -> Result<ObjectInfo> {
    parse(bytes).ok_or_else(|| Error::object("the PTX is damaged or cut short"))
}

fn parse(bytes: &[u8]) -> Option<ObjectInfo> {
    // In a fatbin, NULs pad the text. The driver stops at the first.
    let (text, padding) = bytes.split_at(find_bytes(bytes, b"\0").unwrap_or(bytes.len()));
    if padding.iter().any(|byte| *byte != 0) {
        return None;
    }
    let arch = target(text)?;
    let mut object = ObjectInfo::new(arch.to_string(), Format::Ptx, kernels(text, arch)?);
    let variables = super::ptx_variables::variables(text).into_keys();
    object.variables = variables
        .filter(|symbol| symbols::may_be_users(symbol))
        .collect();
    let cooperative = cooperative_kernels(text);
    for kernel in &mut object.kernels {
        kernel.needs_cooperative = cooperative.contains(&kernel.name);
    }
    let properties = Properties {
        ptx_isa: isa_version(text),
        ..Properties::default()
    };
    properties.store_in(&mut object);
    Some(object)
}

fn kernels(mut text: &[u8], arch: Arch) -> Option<Vec<KernelInfo>> {
    let mut kernels = Vec::new();
    let mut from_last_body: &[u8] = &[];
    while let Some(rest) = after_directive(text, ".entry", &LINKAGES) {
        let (before_body, body) = rest.split_at(find_bytes(rest, b"{")?);
        let before_body = without_comments(before_body);
        // nvcc declares a kernel ahead when another one launches it. The body is then that of a
        // later kernel or function.
        let header = before_body.rsplit(".entry").next()?;
        if !is_declaration(header) && !header.contains(".func") {
            kernels.push(kernel(header, arch)?);
        }
        text = &body[find_bytes(body, b"}")?..];
        from_last_body = body;
    }
    if ends_inside_a_block(from_last_body) {
        return None;
    }
    Some(kernels)
}

/// As one line.
fn without_comments(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    let lines: Vec<_> = text
        .lines()
        .map(|line| line.split("//").next().unwrap_or(line))
        .collect();
    lines.join(" ")
}

/// Whether a semicolon follows the parameters.
fn is_declaration(header: &str) -> bool {
    header
        .split_once(')')
        .is_some_and(|(_, rest)| rest.trim_start().starts_with(';'))
}

/// Whether a brace stays open, as in a file that was cut short. Those in comments and strings do not count.
fn ends_inside_a_block(mut text: &[u8]) -> bool {
    let mut depth = 0i64;
    loop {
        text = match text {
            [] => return depth > 0,
            [b'/', b'/', rest @ ..] => skip_past(rest, b"\n"),
            [b'/', b'*', rest @ ..] => skip_past(rest, b"*/"),
            [b'"', rest @ ..] => skip_past(rest, b"\""),
            [b'{', rest @ ..] => {
                depth += 1;
                rest
            }
            [b'}', rest @ ..] => {
                depth -= 1;
                rest
            }
            [_, rest @ ..] => rest,
        };
    }
}

fn skip_past<'a>(text: &'a [u8], end: &[u8]) -> &'a [u8] {
    find_bytes(text, end).map_or(&[], |at| &text[at + end.len()..])
}

fn isa_version(text: &[u8]) -> Option<Version> {
    let rest = after_directive(text, ".version", &[b"", BYTE_ORDER_MARK])?.trim_ascii_start();
    let version = rest
        .split(|byte| !byte.is_ascii_digit() && *byte != b'.')
        .next()?;
    Version::parse(str::from_utf8(version).ok()?)
}

/// What follows the first use of a directive that has only one of `leads` before it on its line.
fn after_directive<'a>(text: &'a [u8], directive: &str, leads: &[&[u8]]) -> Option<&'a [u8]> {
    let mut from = 0;
    loop {
        let at = from + find_bytes(&text[from..], directive.as_bytes())?;
        from = at + directive.len();
        let lead = text[at.saturating_sub(LONGEST_LEAD)..at]
            .rsplit(|byte| *byte == b'\n')
            .next()?;
        if leads.contains(&lead.trim_ascii()) && text.get(from)?.is_ascii_whitespace() {
            return Some(&text[from..]);
        }
    }
}

fn target(text: &[u8]) -> Option<Arch> {
    let rest = after_directive(text, ".target", &[b""])?.trim_ascii_start();
    // All PTX has `.version` first, which tells it from other text.
    let before = &text[..text.len() - rest.len()];
    find_bytes(before, b".version")?;
    let name = rest
        .split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
        .next()?;
    Arch::parse(str::from_utf8(name).ok()?).map(Arch::ptx)
}

/// Reads `NAME(PARAMETERS) DIRECTIVES`.
fn kernel(header: &str, arch: Arch) -> Option<KernelInfo> {
    let (name, parameters, directives) = match header.split_once('(') {
        Some((name, rest)) => {
            let (parameters, directives) = rest.split_once(')')?;
            (name, parameters, directives)
        }
        // A kernel with no parameters needs no parentheses.
        None => (header, "", header),
    };
    let mut kernel = KernelInfo {
        name: name.split_whitespace().next()?.into(),
        ..KernelInfo::default()
    };
    for parameter in parameters
        .split(',')
        .filter(|parameter| !parameter.trim().is_empty())
    {
        let Parameter {
            size,
            alignment,
            kind,
        } = parse_parameter(parameter)?;
        let offset = kernel.arg_buffer_size.checked_next_multiple_of(alignment)?;
        kernel.arg_buffer_size = offset.checked_add(size)?;
        kernel.offsets_unknown |= offsets_depend_on_chip(arch, alignment);
        kernel.args.push(ArgInfo {
            name: None,
            offset,
            size,
            kind,
        });
    }
    if let Some(sides) = block_after(directives, ".maxntid") {
        kernel.resources.max_threads = sides.into_iter().try_fold(1, u32::checked_mul);
    }
    kernel.required_block = block_after(directives, ".reqntid");
    kernel.required_cluster = block_after(directives, ".reqnctapercluster");
    kernel.needs_cluster_size =
        directives.contains(".explicitcluster") && kernel.required_cluster.is_none();
    Some(kernel)
}

/// The sides of a block or a cluster, of which a directive may give only the first ones.
fn block_after(directives: &str, directive: &str) -> Option<[u32; 3]> {
    let (_, rest) = directives.split_once(directive)?;
    let mut block = [1; 3];
    let sides = rest.split(['.', ';']).next()?;
    for (side, text) in block.iter_mut().zip(sides.split(',')) {
        *side = text.trim().parse().ok()?;
    }
    Some(block)
}

struct Parameter {
    size: u32,
    alignment: u32,
    kind: ArgKind,
}

/// Reads `.param .align 16 .b8 name[32]` or `.param .u64 .ptr .align 1 name`.
fn parse_parameter(text: &str) -> Option<Parameter> {
    let mut declaration = text;
    let mut array_length = None;
    if let Some((before, after)) = text.split_once('[') {
        declaration = before;
        array_length = Some(after.split(']').next()?.trim().parse::<u32>().ok()?);
    }
    let mut element_size = None;
    let mut alignment = None;
    let mut kind = ArgKind::Value;
    let mut words = declaration
        .split(['.', ' ', '\t'])
        .filter(|word| !word.is_empty());
    // The last word is the name.
    words.next_back()?;
    while let Some(word) = words.next() {
        match word {
            "ptr" => kind = ArgKind::Pointer,
            // After `.ptr` it is about what is pointed to.
            "align" if kind != ArgKind::Pointer => alignment = Some(words.next()?.parse().ok()?),
            "texref" | "samplerref" | "surfref" => {
                element_size = Some(HANDLE_SIZE);
                kind = ArgKind::Other;
            }
            // Older architectures' PTX does not tell a pointer from an integer.
            "u64" | "b64" if array_length.is_none() => {
                element_size = Some(8);
                kind = ArgKind::Other;
            }
            _ if element_size.is_none() => element_size = size_of_type(word),
            _ => {}
        }
    }
    let element_size = element_size?;
    Some(Parameter {
        size: element_size.checked_mul(array_length.unwrap_or(1))?,
        alignment: alignment.unwrap_or(element_size),
        kind,
    })
}

/// The bytes of a type such as `u32` or `f16`. `None` for any other word.
fn size_of_type(word: &str) -> Option<u32> {
    let bits: u32 = word.strip_prefix(['u', 's', 'b', 'f'])?.parse().ok()?;
    Some(bits / 8)
}

#[cfg(test)]
mod tests {
    #[test]
    fn comments_declarations_and_line_ends_do_not_change_the_kernels() {
        let text = "\u{feff}// .entry no(\n.version 8.0\n.target sm_90a, debug\n.extern .entry other();\n\
                    .visible .entry k\n(.param .u32 n)\n;\n.func f() {\n}\n.entry late();\n\
                    .visible .entry k( // (a, b)\n.param .u8 c,\n.param .u64 .ptr.global.align 1 p\n)\n.maxntid 8, 4\n{\n}\n\
                    .entry bare {\n}\n";
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let object = super::read(text.as_bytes()).unwrap();
            let [bare, k] = &object.kernels[..] else {
                panic!("{object:?}")
            };
            assert_eq!(
                (&*object.arch, &*bare.name, bare.args.len()),
                ("compute_90a", "bare", 0)
            );
            assert_eq!(
                (k.args[1].offset, k.args[1].kind),
                (8, crate::ArgKind::Pointer)
            );
            assert_eq!((k.arg_buffer_size, k.resources.max_threads), (16, Some(32)));
        }
    }
}
