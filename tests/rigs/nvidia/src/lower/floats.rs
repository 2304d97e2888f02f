//! Floating-point instructions. ptoxide adds, subtracts and multiplies `f32` and `f64`. Whatever else a narrow format
//! needs is computed in `f64`, and then rounded.

use super::writer::{Writer, emit, literal};
use crate::ptx::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

const F16: Format = Format::new(5, 10);
const BF16: Format = Format::new(8, 7);
const F32: Format = Format::new(8, 23);
const F64: Format = Format::new(11, 52);

impl Format {
    const fn new(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "f16" => Some(F16),
            "bf16" => Some(BF16),
            "f32" => Some(F32),
            "f64" => Some(F64),
            _ => None,
        }
    }

    /// The format of each half of `f16x2` or `bf16x2`.
    pub fn parse_pair(text: &str) -> Option<Self> {
        Self::parse(text.strip_suffix("x2")?).filter(|format| format.bits() == 16)
    }

    fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn infinity(self) -> String {
        literal(((1 << self.exponent_bits) - 1) << self.fraction_bits)
    }

    /// The NaN that NVIDIA's chips produce.
    fn nan(self) -> String {
        literal(self.sign_bit() - 1)
    }
}

fn double(value: f64) -> String {
    literal(value.to_bits())
}

fn power_of_two(exponent: i32) -> String {
    literal(((F64.bias() + exponent) as u64) << F64.fraction_bits)
}

/// An instruction on one format, such as `div.rn` on `f32`.
pub fn compute(
    out: &mut Writer,
    operation: &[&str],
    format: Format,
    sources: &[&str],
) -> Option<String> {
    if let [operation @ .., "ftz"] = operation {
        let sources: Vec<_> = sources
            .iter()
            .map(|source| flush_subnormal(out, source, format))
            .collect();
        let sources: Vec<_> = sources.iter().map(String::as_str).collect();
        let result = compute(out, operation, format, &sources)?;
        if operation.first() == Some(&"setp") {
            return Some(result);
        }
        return Some(flush_subnormal(out, &result, format));
    }
    match (operation, sources) {
        (["neg"], [a]) => Some(out.xor("b64", &[a, &literal(format.sign_bit())])),
        (["abs"], [a]) => Some(magnitude(out, a, format)),
        (["setp", test], [a, b]) => compare(out, test, a, b, format),
        (["min"], [a, b]) => choose(out, "lt", a, b, format),
        (["max"], [a, b]) => choose(out, "gt", a, b, format),
        ([name] | [name, "rn" | "approx" | "full"], _) => arithmetic(out, name, format, sources),
        _ => None,
    }
}

/// The same instruction on both halves of each operand.
pub fn compute_pair(
    out: &mut Writer,
    operation: &[&str],
    format: Format,
    sources: &[&str],
) -> Option<String> {
    let low = compute(out, operation, format, sources)?;
    let high: Vec<_> = sources
        .iter()
        .map(|source| out.shift_right(source, Type::U32, 16))
        .collect();
    let high: Vec<_> = high.iter().map(String::as_str).collect();
    let high = compute(out, operation, format, &high)?;
    Some(out.merge(&[&low, &high], 16))
}

fn arithmetic(out: &mut Writer, name: &str, format: Format, sources: &[&str]) -> Option<String> {
    match (name, format) {
        ("add" | "sub", F32 | F64) => {
            Some(out.compute(&format!("{name}.f{}", format.bits()), sources))
        }
        // ptoxide wants a `.lo` on every product.
        ("mul", F32 | F64) => Some(out.compute(&format!("mul.lo.f{}", format.bits()), sources)),
        // Unlike a GPU, ptoxide rounds the product before it adds.
        ("fma", F64) => Some(out.compute("fma.rn.f64", sources)),
        (_, F64) => None,
        _ => {
            let wide: Vec<_> = sources
                .iter()
                .map(|source| widen(out, source, format))
                .collect();
            let wide: Vec<_> = wide.iter().map(String::as_str).collect();
            let result = match (name, &wide[..]) {
                ("rcp", [a]) => reciprocal(out, a),
                ("div", [a, b]) => divide(out, a, b),
                ("fma", [a, b, c]) => {
                    let product = multiply(out, a, b);
                    add_for_narrowing(out, &product, c)
                }
                ("rsqrt", [a]) => reciprocal_root(out, a),
                ("sqrt", [a]) => {
                    let inverse = reciprocal_root(out, a);
                    let root = multiply(out, a, &inverse);
                    let root = replace_where(out, a, 0.0, a, &root);
                    replace_where(out, a, f64::INFINITY, a, &root)
                }
                _ => arithmetic(out, name, F64, &wide)?,
            };
            Some(narrow(out, &result, format))
        }
    }
}

fn multiply(out: &mut Writer, a: &str, b: &str) -> String {
    out.compute("mul.lo.f64", &[a, b])
}

/// Rounds an inexact sum to its odd neighbour, so that [`narrow`] cannot take it for a tie.
fn add_for_narrowing(out: &mut Writer, a: &str, b: &str) -> String {
    // Knuth's two-sum finds what the rounding lost.
    let sum = out.compute("add.f64", &[a, b]);
    let b_kept = out.compute("sub.f64", &[&sum, a]);
    let a_kept = out.compute("sub.f64", &[&sum, &b_kept]);
    let a_lost = out.compute("sub.f64", &[a, &a_kept]);
    let b_lost = out.compute("sub.f64", &[b, &b_kept]);
    let lost = out.compute("add.f64", &[&a_lost, &b_lost]);
    let is_inexact = compare_ordered(out, "ne", &lost, "0", F64);

    let sum_sign = sign(out, &sum, F64);
    let lost_sign = sign(out, &lost, F64);
    let went_outward = out.compute("setp.ne.u64", &[&sum_sign, &lost_sign]);
    let truncated = out.compute("sub.u64", &[&sum, &went_outward]);
    let odd = out.compute("or.b64", &[&truncated, "1"]);
    out.select(&is_inexact, &odd, &sum)
}

fn divide(out: &mut Writer, a: &str, b: &str) -> String {
    let inverse = reciprocal(out, b);
    let quotient = multiply(out, a, &inverse);
    // The last three bits are not reliable. Rounding them away lets `narrow` see an exact tie as one.
    let nudged = out.compute("add.u64", &[&quotient, "4"]);
    out.compute("and.b64", &[&nudged, &literal(!7)])
}

/// `replacement` if the `f64` in `value` equals `special`, and else `otherwise`.
fn replace_where(
    out: &mut Writer,
    value: &str,
    special: f64,
    replacement: &str,
    otherwise: &str,
) -> String {
    let is_special = compare_ordered(out, "eq", value, &double(special), F64);
    out.select(&is_special, replacement, otherwise)
}

/// Newton's method doubles the correct bits with each step, and the first guesses below have three.
const NEWTON_STEPS: usize = 5;

fn reciprocal(out: &mut Writer, value: &str) -> String {
    let size = magnitude(out, value, F64);
    // Subtracting the bits negates the exponent.
    let guess = out.compute("sub.s64", &[&literal(0x7fde_6238_22fc_16e6), &size]);
    for _ in 0..NEWTON_STEPS {
        let product = multiply(out, &size, &guess);
        let error = out.compute("sub.f64", &[&double(1.0), &product]);
        emit!(out, "fma.rn.f64 {guess}, {guess}, {error}, {guess}");
    }
    let result = replace_where(out, &size, 0.0, &F64.infinity(), &guess);
    let result = replace_where(out, &size, f64::INFINITY, "0", &result);
    let sign = sign(out, value, F64);
    out.compute("or.b64", &[&result, &sign])
}

fn reciprocal_root(out: &mut Writer, value: &str) -> String {
    // Halving and subtracting the bits does the same to the exponent.
    let halved = out.shift_right(value, Type::U64, 1);
    let guess = out.compute("sub.s64", &[&literal(0x5fe6_eb50_c7b5_37a9), &halved]);
    for _ in 0..NEWTON_STEPS {
        let root = multiply(out, value, &guess);
        let product = multiply(out, &root, &guess);
        let error = out.compute("fma.rn.f64", &[&product, &double(-0.5), &double(0.5)]);
        emit!(out, "fma.rn.f64 {guess}, {guess}, {error}, {guess}");
    }
    let is_positive = compare_ordered(out, "gt", value, "0", F64);
    let result = out.select(&is_positive, &guess, &F64.nan());
    let signed_infinity = out.compute("or.b64", &[value, &F64.infinity()]);
    let result = replace_where(out, value, 0.0, &signed_infinity, &result);
    replace_where(out, value, f64::INFINITY, "0", &result)
}

fn magnitude(out: &mut Writer, value: &str, format: Format) -> String {
    out.compute("and.b64", &[value, &literal(format.sign_bit() - 1)])
}

fn sign(out: &mut Writer, value: &str, format: Format) -> String {
    out.compute("and.b64", &[value, &literal(format.sign_bit())])
}

fn is_nan(out: &mut Writer, value: &str, format: Format) -> String {
    let size = magnitude(out, value, format);
    out.compute("setp.gt.u64", &[&size, &format.infinity()])
}

fn flush_subnormal(out: &mut Writer, value: &str, format: Format) -> String {
    let exponent = out.compute("and.b64", &[value, &format.infinity()]);
    let zero = sign(out, value, format);
    out.select(&exponent, value, &zero)
}

fn compare(out: &mut Writer, test: &str, a: &str, b: &str, format: Format) -> Option<String> {
    Some(match test {
        "eq" | "ne" | "lt" | "le" | "gt" | "ge" => compare_ordered(out, test, a, b, format),
        "equ" | "neu" | "ltu" | "leu" | "gtu" | "geu" => {
            let holds = compare_ordered(out, &test[..2], a, b, format);
            let has_nan = either_is_nan(out, a, b, format);
            out.compute("or.pred", &[&holds, &has_nan])
        }
        "nan" => either_is_nan(out, a, b, format),
        "num" => {
            let has_nan = either_is_nan(out, a, b, format);
            out.compute("not.pred", &[&has_nan])
        }
        _ => return None,
    })
}

fn either_is_nan(out: &mut Writer, a: &str, b: &str, format: Format) -> String {
    let [a, b] = [a, b].map(|value| is_nan(out, value, format));
    out.compute("or.pred", &[&a, &b])
}

/// A comparison that fails for NaN. Other values have the order of their magnitudes' bits, taken with their signs.
fn compare_ordered(out: &mut Writer, test: &str, a: &str, b: &str, format: Format) -> String {
    let has_nan = either_is_nan(out, a, b, format);
    let [a, b] = [a, b].map(|value| {
        let size = magnitude(out, value, format);
        let negated = out.compute("neg.s64", &[&size]);
        let is_negative = sign(out, value, format);
        out.select(&is_negative, &negated, &size)
    });
    let holds = out.compute(&format!("setp.{test}.s64"), &[&a, &b]);
    out.select(&has_nan, "0", &holds)
}

/// `min` and `max`, which prefer any number to NaN.
fn choose(out: &mut Writer, test: &str, a: &str, b: &str, format: Format) -> Option<String> {
    let a_wins = compare(out, test, a, b, format)?;
    let b_is_nan = is_nan(out, b, format);
    let takes_a = out.compute("or.pred", &[&a_wins, &b_is_nan]);
    Some(out.select(&takes_a, a, b))
}

/// Moves the fields to their places in an `f64`, and then corrects the exponent's bias by a product.
fn widen(out: &mut Writer, value: &str, from: Format) -> String {
    if from == F64 {
        return value.to_owned();
    }
    let size = magnitude(out, value, from);
    let moved = out.compute(
        "shl.b64",
        &[&size, &(F64.fraction_bits - from.fraction_bits).to_string()],
    );
    let finite = multiply(out, &moved, &power_of_two(F64.bias() - from.bias()));
    let infinite_or_nan = out.compute("or.b64", &[&moved, &F64.infinity()]);
    let is_finite = out.compute("setp.lt.u64", &[&size, &from.infinity()]);
    let size = out.select(&is_finite, &finite, &infinite_or_nan);
    let sign = sign(out, value, from);
    let sign = out.compute("shl.b64", &[&sign, &(64 - from.bits()).to_string()]);
    out.compute("or.b64", &[&size, &sign])
}

/// The reverse of [`widen`]. It rounds to the nearest value, and a tie to the even one.
fn narrow(out: &mut Writer, value: &str, to: Format) -> String {
    if to == F64 {
        return value.to_owned();
    }
    let size = magnitude(out, value, F64);
    let scaled = multiply(out, &size, &power_of_two(to.bias() - F64.bias()));
    let dropped_bits = F64.fraction_bits - to.fraction_bits;
    let half = 1 << (dropped_bits - 1);
    let is_odd = out.compute("and.b64", &[&scaled, &literal(2 * half)]);
    let increment = out.select(&is_odd, &literal(half), &literal(half - 1));
    let rounded = out.compute("add.u64", &[&scaled, &increment]);
    let size = out.shift_right(&rounded, Type::U64, dropped_bits);
    let is_finite = out.compute("setp.lt.u64", &[&size, &to.infinity()]);
    let size = out.select(&is_finite, &size, &to.infinity());
    let negated = out.compute("or.b64", &[&size, &literal(to.sign_bit())]);
    let is_negative = sign(out, value, F64);
    let result = out.select(&is_negative, &negated, &size);
    let is_nan = is_nan(out, value, F64);
    out.select(&is_nan, &to.nan(), &result)
}

/// `cvt` with a floating-point type on either side.
pub fn convert(
    out: &mut Writer,
    modifiers: &[&str],
    to: &str,
    from: &str,
    sources: &[&str],
) -> Option<String> {
    if let (Some(half), ["rn"], [high, low]) = (Format::parse_pair(to), modifiers, sources) {
        let from = Format::parse(from)?;
        let [low, high] = [low, high].map(|value| {
            let wide = widen(out, value, from);
            narrow(out, &wide, half)
        });
        return Some(out.merge(&[&low, &high], 16));
    }
    let [value] = sources else { return None };
    let wide = match Format::parse(from) {
        Some(from) => widen(out, value, from),
        None => from_integer(out, value, Type::parse(from)?),
    };
    let wide = match modifiers {
        [] | ["rn"] => wide,
        [rounding] => round_to_integer(out, &wide, rounding)?,
        _ => return None,
    };
    match Format::parse(to) {
        Some(to) => Some(narrow(out, &wide, to)),
        None => to_integer(out, &wide, Type::parse(to)?),
    }
}

/// 1.5 * 2^52. An integer that is added to the bits of this `f64` is added to its value.
const INTEGER_BIAS: &str = "0d4338000000000000";

/// Each half of the integer converts exactly, so that only their sum is rounded.
fn from_integer(out: &mut Writer, value: &str, from: Type) -> String {
    let value = out.extend(value, from);
    let low = out.extend(&value, Type::U32);
    let high = out.shift_right(&value, Type { bits: 64, ..from }, 32);
    let [low, high] = [low, high].map(|half| {
        let biased = out.compute("add.s64", &[&half, INTEGER_BIAS]);
        out.compute("sub.f64", &[&biased, INTEGER_BIAS])
    });
    out.compute("fma.rn.f64", &[&high, &power_of_two(32), &low])
}

/// `value` is a whole number. One that is out of range gives the nearest that is in range, and NaN gives 0.
fn to_integer(out: &mut Writer, value: &str, to: Type) -> Option<String> {
    if to.bits == 64 {
        return None;
    }
    let count = (1_u64 << to.bits) as f64;
    let least = if to.kind == 's' { -count / 2.0 } else { 0.0 };
    let clamped = choose(out, "gt", value, &double(least), F64)?;
    let clamped = choose(out, "lt", &clamped, &double(least + count - 1.0), F64)?;
    let biased = out.compute("add.f64", &[&clamped, INTEGER_BIAS]);
    let integer = out.compute("sub.s64", &[&biased, INTEGER_BIAS]);
    let is_nan = is_nan(out, value, F64);
    Some(out.select(&is_nan, "0", &integer))
}

fn round_to_integer(out: &mut Writer, value: &str, rounding: &str) -> Option<String> {
    let size = magnitude(out, value, F64);
    let sign = sign(out, value, F64);
    // From 2^52 on an `f64` has no fraction, so this sum is rounded to a whole number.
    let threshold = power_of_two(52);
    let sum = out.compute("add.f64", &[&size, &threshold]);
    let nearest = out.compute("sub.f64", &[&sum, &threshold]);
    let went_up = out.compute("setp.gt.u64", &[&nearest, &size]);
    let previous = out.compute("sub.f64", &[&nearest, &double(1.0)]);
    let inward = out.select(&went_up, &previous, &nearest);
    let went_down = out.compute("setp.lt.u64", &[&nearest, &size]);
    let next = out.compute("add.f64", &[&nearest, &double(1.0)]);
    let outward = out.select(&went_down, &next, &nearest);
    let rounded = match rounding {
        "rni" => nearest,
        "rzi" => inward,
        "rmi" => out.select(&sign, &outward, &inward),
        "rpi" => out.select(&sign, &inward, &outward),
        _ => return None,
    };
    let rounded = out.compute("or.b64", &[&rounded, &sign]);
    let may_have_fraction = out.compute("setp.lt.u64", &[&size, &threshold]);
    Some(out.select(&may_have_fraction, &rounded, value))
}
