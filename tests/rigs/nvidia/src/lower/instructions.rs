//! The instructions that the rig can run. To teach it another, add an arm here or in `floats.rs`, a row to the README,
//! and a line to `operations.h` or `floats.h` in `fixtures/cuda/rig`, which are compared with the CPU.

use super::floats::{self, Format};
use super::threads::SHARED_BASE;
use super::writer::{Writer, emit, literal};
use super::{Names, Scope};
use crate::memory;
use crate::ptx::Type;
use crate::variables::parse_number;

/// The label that threads jump to when they return.
pub const EXIT: &str = "$rig_exit";
pub const TRAP: &str = "$rig_trap";

/// Modifiers about caching, divergence and memory order. They change no result where one thread runs at a time.
const HINTS: [&str; 15] = [
    "nc", "volatile", "ca", "cg", "cs", "wb", "uni", "aligned", "cta", "gpu", "sys", "relaxed",
    "acquire", "release", "acq_rel",
];

/// `None` for an instruction that the rig cannot run.
pub fn lower(out: &mut Writer, scope: &Scope<'_>, instruction: &str) -> Option<()> {
    let (opcode, operands) = instruction.split_once(' ').unwrap_or((instruction, ""));
    let parts: Vec<&str> = opcode
        .split('.')
        .filter(|part| !HINTS.contains(part))
        .collect();
    // The elements of `{%r1, %r2}` count as operands of their own.
    let operands: Vec<String> = operands
        .split(',')
        .map(|operand| rewrite_operand(&scope.names, operand))
        .collect();
    let operands: Vec<&str> = operands.iter().map(String::as_str).collect();
    // Such a load polls for another thread's store, which happens only if that thread gets a turn.
    if opcode.starts_with("ld.acquire") {
        scope.threads.take_turns(out);
    }
    match (&parts[..], &operands[..]) {
        (["ret" | "exit"], _) => emit!(out, "bra {EXIT}"),
        (["trap"], _) => emit!(out, "bra {TRAP}"),
        (["bra"], [label]) => emit!(out, "bra {label}"),
        // Every store is seen at once, and a launch starts after the one before it has ended.
        (["membar" | "fence" | "griddepcontrol", ..], _) => {}
        (["bar" | "barrier", "sync"], [_]) => scope.threads.sync_block(out),
        (["bar", "warp", "sync"], [mask]) => scope.threads.sync_warp(out, mask),
        (["barrier", "cluster", "arrive"], _) => scope.threads.arrive_in_cluster(out),
        (["barrier", "cluster", "wait"], _) => scope.threads.wait_in_cluster(out),
        (["shfl", "sync", mode, "b32"], [results, sources @ ..]) => {
            let (value, is_in_range) =
                scope.threads.shuffle(out, mode, sources.try_into().ok()?)?;
            for (result, source) in results.split('|').zip([value, is_in_range]) {
                emit!(out, "mov.b64 {}, {source}", resolve(&scope.names, result));
            }
        }
        (["atom", modifiers @ ..], [result, address, sources @ ..]) => {
            let old = atomic(out, modifiers, address, sources)?;
            emit!(out, "mov.b64 {result}, {old}");
        }
        (["red", modifiers @ ..], [address, sources @ ..]) => {
            atomic(out, modifiers, address, sources)?;
        }
        (["ld", modifiers @ .., ty], [results @ .., address]) => {
            let ty = Type::parse(ty)?;
            let (space, address) = locate(out, modifiers, address)?;
            for (index, result) in results
                .iter()
                .enumerate()
                .filter(|(_, result)| **result != "_")
            {
                let place = format!("[{address}+{}]", index * ty.bytes());
                let value = out.compute(&format!("ld.{space}.b{}", ty.bits), &[&place]);
                let value = out.extend(&value, ty);
                emit!(out, "mov.b64 {result}, {value}");
            }
        }
        (["st", modifiers @ .., ty], [address, values @ ..]) => {
            let ty = Type::parse(ty)?;
            let (space, address) = locate(out, modifiers, address)?;
            for (index, value) in values.iter().enumerate() {
                let value = out.compute("mov.b64", &[value]);
                emit!(
                    out,
                    "st.{space}.b{} [{address}+{}], {value}",
                    ty.bits,
                    index * ty.bytes()
                );
            }
        }
        // `mov.b64 {%r1, %r2}, %rd1` splits a register.
        (["mov", ty], [results @ .., source])
            if results.len() > 1 && instruction.contains("},") =>
        {
            let source = out.compute("mov.b64", &[source]);
            let ty = Type::parse(ty)?;
            for (index, result) in results
                .iter()
                .enumerate()
                .filter(|(_, result)| **result != "_")
            {
                let part =
                    out.shift_right(&source, ty, ty.bits / results.len() as u32 * index as u32);
                emit!(out, "mov.b64 {result}, {part}");
            }
        }
        (_, [result, sources @ ..]) if !result.contains('|') => {
            let value = compute(out, &parts, sources)?;
            emit!(out, "mov.b64 {result}, {value}");
        }
        _ => return None,
    }
    Some(())
}

/// Drops a vector's braces, and resolves the operand or the base of an address.
fn rewrite_operand(names: &Names, operand: &str) -> String {
    let operand = operand.trim_matches([' ', '{', '}']);
    if !operand.starts_with('[') {
        return resolve(names, operand);
    }
    let (base, offset) = split_address(operand);
    format!("[{}+{offset}]", resolve(names, base))
}

/// What ptoxide is given for a name or a number.
pub fn resolve(names: &Names, operand: &str) -> String {
    if let Some(replacement) = names.get(operand) {
        return replacement.clone();
    }
    match parse_number(operand) {
        Some(bits) => literal(bits),
        None => operand.to_owned(),
    }
}

/// The two parts of `[BASE+OFFSET]`.
fn split_address(address: &str) -> (&str, &str) {
    let address = address.trim_matches(['[', ']']);
    address.split_once('+').unwrap_or((address, "0"))
}

/// ptoxide's state space for a load or a store, and a register with its address for `[BASE+OFFSET]`.
fn locate<'a>(out: &mut Writer, modifiers: &[&'a str], address: &str) -> Option<(&'a str, String)> {
    let without_vector = match modifiers {
        [rest @ .., "v2" | "v4"] => rest,
        _ => modifiers,
    };
    let space = match without_vector {
        [space @ ("shared" | "local" | "param")] => space,
        // Constants lie in global memory, and no instruction here makes a generic address of any other.
        [] | ["global" | "const"] => "global",
        _ => return None,
    };
    let (base, offset) = split_address(address);
    let base = out.compute("mov.b64", &[base]);
    let address = out.compute("add.s64", &[&base, offset]);
    let address = match space {
        "global" => out.compute("sub.s64", &[&address, &memory::BASE.to_string()]),
        "shared" => {
            let offset = out.extend(&address, Type::U32);
            out.compute("add.s64", &[&offset, SHARED_BASE])
        }
        _ => out.extend(&address, Type::U32),
    };
    Some((space, address))
}

/// Returns the old value. No other thread runs between the load and the store.
fn atomic(out: &mut Writer, modifiers: &[&str], address: &str, sources: &[&str]) -> Option<String> {
    let [space @ .., operation, ty] = modifiers else {
        return None;
    };
    let bits = Type::parse(ty)?.bits;
    let (space, address) = locate(out, space, address)?;
    let old = out.compute(&format!("ld.{space}.b{bits}"), &[&format!("[{address}]")]);
    let new = match (*operation, sources) {
        ("exch", [value]) => out.compute("mov.b64", &[value]),
        ("cas", [expected, value]) => {
            let is_expected = compute(out, &["setp", "eq", ty], &[&old, expected])?;
            out.select(&is_expected, value, &old)
        }
        (_, [value]) => compute(out, &[operation, ty], &[&old, value])?,
        _ => return None,
    };
    emit!(out, "st.{space}.b{bits} [{address}], {new}");
    Some(old)
}

/// An instruction with one result.
fn compute(out: &mut Writer, parts: &[&str], sources: &[&str]) -> Option<String> {
    let (ty, operation) = parts.split_last()?;
    Some(match (operation, sources) {
        (["mov"] | ["cvta", "global" | "const"] | ["cvta", "to", "global" | "const"], [value]) => {
            out.compute("mov.b64", &[value])
        }
        (["selp"], [if_true, if_false, predicate]) => out.select(predicate, if_true, if_false),
        (["and" | "or" | "not"], _) => {
            let ty = if *ty == "pred" { "pred" } else { "b64" };
            out.compute(&format!("{}.{ty}", operation[0]), sources)
        }
        (["xor"], _) => out.xor(if *ty == "pred" { "pred" } else { "b64" }, sources),
        (["cvt", modifiers @ .., to], _) => convert(out, modifiers, to, ty, sources)?,
        _ => {
            if let Some(format) = Format::parse(ty) {
                floats::compute(out, operation, format, sources)?
            } else if let Some(format) = Format::parse_pair(ty) {
                floats::compute_pair(out, operation, format, sources)?
            } else {
                compute_integer(out, operation, Type::parse(ty)?, sources)?
            }
        }
    })
}

fn convert(
    out: &mut Writer,
    modifiers: &[&str],
    to: &str,
    from: &str,
    sources: &[&str],
) -> Option<String> {
    if to.contains('f') || from.contains('f') {
        return floats::convert(out, modifiers, to, from, sources);
    }
    let ([], [value]) = (modifiers, sources) else {
        return None;
    };
    let value = out.extend(value, Type::parse(from)?);
    Some(out.extend(&value, Type::parse(to)?))
}

/// Integers of every width are extended to 64 bits, whose low bits are then the narrow result.
fn compute_integer(
    out: &mut Writer,
    operation: &[&str],
    ty: Type,
    sources: &[&str],
) -> Option<String> {
    let wide = if ty.kind == 's' { "s64" } else { "u64" };
    let extended: Vec<String> = sources
        .iter()
        .map(|source| out.extend(source, ty))
        .collect();
    Some(match (operation, &extended[..]) {
        ([name @ ("add" | "sub")], [a, b]) => out.compute(&format!("{name}.s64"), &[a, b]),
        (["neg"], [a]) => out.compute("neg.s64", &[a]),
        (["abs"], [a]) => {
            let is_negative = out.compute("setp.lt.s64", &[a, "0"]);
            out.negate_if(&is_negative, a)
        }
        (["div"], [a, b]) => out.divide(a, b, ty).0,
        (["rem"], [a, b]) => out.divide(a, b, ty).1,
        (["mul", "lo" | "wide"], [a, b]) => out.compute("mul.lo.s64", &[a, b]),
        // The third operand of `mad.wide` is wide already.
        (["mad", "lo" | "wide"], [a, b, _]) => out.compute("mad.lo.s64", &[a, b, sources[2]]),
        (["mul", "hi"], [a, b]) if ty.bits < 64 => {
            let product = out.compute("mul.lo.s64", &[a, b]);
            out.shift_right(&product, Type { bits: 64, ..ty }, ty.bits)
        }
        (["shl"], [value, _]) => {
            let count = out.extend(sources[1], Type::U32);
            let shifted = out.compute("shl.b64", &[value, &count]);
            let keeps_bits = out.compute("setp.lt.u64", &[&count, "64"]);
            out.select(&keeps_bits, &shifted, "0")
        }
        (["shr"], [value, _]) => match sources[1].parse() {
            Ok(count) => out.shift_right(value, ty, count),
            Err(_) => out.shift_right_by_register(value, ty, sources[1]),
        },
        (["bfe"], [value, _, _]) => {
            let (start, bits) = bit_field(sources[1], sources[2], ty)?;
            let field = out.shift_right(value, ty, start);
            out.extend(&field, Type { bits, ..ty })
        }
        (["bfi"], [field, base, _, _]) => {
            let (start, bits) = bit_field(sources[2], sources[3], ty)?;
            let mask = (u64::MAX >> (64 - bits)) << start;
            let field = out.compute("shl.b64", &[field, &start.to_string()]);
            let field = out.compute("and.b64", &[&field, &literal(mask)]);
            let rest = out.compute("and.b64", &[base, &literal(!mask)]);
            out.compute("or.b64", &[&field, &rest])
        }
        (["setp", test @ ("eq" | "ne" | "lt" | "le" | "gt" | "ge")], [a, b]) => {
            out.compute(&format!("setp.{test}.{wide}"), &[a, b])
        }
        ([name @ ("min" | "max")], [a, b]) => {
            let is_less = out.compute(&format!("setp.lt.{wide}"), &[a, b]);
            if *name == "min" {
                out.select(&is_less, a, b)
            } else {
                out.select(&is_less, b, a)
            }
        }
        // Merges `{%r1, %r2}` into one register.
        (["mov"], parts) => out.merge(sources, ty.bits / parts.len() as u32),
        _ => return None,
    })
}

/// The first bit and the length of a field, if both are constants and it lies within the type.
fn bit_field(start: &str, length: &str, ty: Type) -> Option<(u32, u32)> {
    let start: u32 = start.parse().ok()?;
    let length: u32 = length.parse().ok()?;
    if length == 0 || start + length > ty.bits {
        return None;
    }
    Some((start, length))
}
