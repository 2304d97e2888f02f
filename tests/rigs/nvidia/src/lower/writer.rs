//! Writing PTX for ptoxide, with the operations that it lacks built from those that it has.

use crate::ptx::Type;

/// Writes one statement.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => { $writer.statement(&format!($($format)*)) };
}
pub(super) use emit;

/// An operand with these bits. ptoxide reads integers only in decimal, and as signed.
pub fn literal(bits: u64) -> String {
    (bits as i64).to_string()
}

/// Methods that return a `String` return the new register that holds their result.
#[derive(Default)]
pub struct Writer {
    text: String,
    registers: usize,
    labels: usize,
}

impl Writer {
    pub fn finish(self) -> String {
        format!(
            ".reg .b64 %rig_r<{}>;\n.local .b8 rig_scratch[24];\n{}",
            self.registers, self.text
        )
    }

    pub fn statement(&mut self, text: &str) {
        self.text += &format!("{text};\n");
    }

    pub fn declare(&mut self, registers: &[&str]) {
        for register in registers {
            emit!(self, ".reg .b64 {register}");
        }
    }

    pub fn label(&mut self, name: &str) {
        self.text += &format!("{name}:\n");
    }

    pub fn new_label(&mut self) -> String {
        self.labels += 1;
        format!("$rig_label{}", self.labels)
    }

    pub fn compute(&mut self, opcode: &str, sources: &[&str]) -> String {
        let result = format!("%rig_r{}", self.registers);
        self.registers += 1;
        emit!(self, "{opcode} {result}, {}", sources.join(", "));
        result
    }

    /// Any register that is not 0 is a true predicate.
    pub fn select(&mut self, predicate: &str, if_true: &str, if_false: &str) -> String {
        let done = self.new_label();
        let result = self.compute("mov.b64", &[if_true]);
        emit!(self, "@{predicate} bra {done}");
        emit!(self, "mov.b64 {result}, {if_false}");
        self.label(&done);
        result
    }

    /// The low bits of `value`, sign-extended or zero-extended to 64.
    pub fn extend(&mut self, value: &str, ty: Type) -> String {
        if ty.bits == 64 {
            return self.compute("mov.b64", &[value]);
        }
        let low = self.compute("and.b64", &[value, &literal((1 << ty.bits) - 1)]);
        if ty.kind != 's' {
            return low;
        }
        let sign = self.compute("and.b64", &[value, &(1_i64 << (ty.bits - 1)).to_string()]);
        let twice_the_sign = self.compute("shl.b64", &[&sign, "1"]);
        self.compute("sub.s64", &[&low, &twice_the_sign])
    }

    /// Whole bytes are dropped by storing the value and loading it at an offset. A left shift does the rest.
    pub fn shift_right(&mut self, value: &str, ty: Type, count: u32) -> String {
        let count = count.min(64);
        let value = self.extend(value, ty);
        let is_negative = self.compute("setp.lt.s64", &[&value, "0"]);
        let filler = self.select(&is_negative, if ty.kind == 's' { "-1" } else { "0" }, "0");
        emit!(self, "st.local.b64 [rig_scratch], {value}");
        emit!(self, "st.local.b64 [rig_scratch+8], {filler}");
        emit!(self, "st.local.b64 [rig_scratch+16], {filler}");

        let (bytes, kept_bits) = (count / 8, (8 - count % 8).to_string());
        let high = self.compute("ld.local.b64", &[&format!("[rig_scratch+{}]", bytes + 1)]);
        let high = self.compute("shl.b64", &[&high, &kept_bits]);
        let split_byte = self.compute("ld.local.b8", &[&format!("[rig_scratch+{bytes}]")]);
        let split_byte = self.compute("shl.b64", &[&split_byte, &kept_bits]);
        emit!(self, "st.local.b64 [rig_scratch], {split_byte}");
        let low = self.compute("ld.local.b8", &["[rig_scratch+1]"]);
        self.compute("or.b64", &[&high, &low])
    }

    /// Shifts by each power of two that is part of the count.
    pub fn shift_right_by_register(&mut self, value: &str, ty: Type, count: &str) -> String {
        let wide = Type { bits: 64, ..ty };
        let mut value = self.extend(value, ty);
        for (mask, step) in [
            (1, 1),
            (2, 2),
            (4, 4),
            (8, 8),
            (16, 16),
            (32, 32),
            (!63_u32, 64),
        ] {
            let is_set = self.compute("and.b64", &[count, &mask.to_string()]);
            let shifted = self.shift_right(&value, wide, step);
            value = self.select(&is_set, &shifted, &value);
        }
        value
    }

    /// `ty` is `b64` or `pred`.
    pub fn xor(&mut self, ty: &str, sources: &[&str]) -> String {
        let either = self.compute(&format!("or.{ty}"), sources);
        let both = self.compute(&format!("and.{ty}"), sources);
        let not_both = self.compute(&format!("not.{ty}"), &[&both]);
        self.compute(&format!("and.{ty}"), &[&either, &not_both])
    }

    /// Joins the low `bits` of each part, the first part lowest.
    pub fn merge(&mut self, parts: &[&str], bits: u32) -> String {
        let mut merged = "0".to_owned();
        for part in parts.iter().rev() {
            let part = self.extend(part, Type { kind: 'u', bits });
            let shifted = self.compute("shl.b64", &[&merged, &bits.to_string()]);
            merged = self.compute("or.b64", &[&shifted, &part]);
        }
        merged
    }

    pub fn negate_if(&mut self, predicate: &str, value: &str) -> String {
        let negated = self.compute("sub.s64", &["0", value]);
        self.select(predicate, &negated, value)
    }

    /// The quotient and the remainder of two integers that were extended to 64 bits.
    pub fn divide(&mut self, a: &str, b: &str, ty: Type) -> (String, String) {
        if ty.kind != 's' {
            return self.divide_unsigned(a, b);
        }
        let a_is_negative = self.compute("setp.lt.s64", &[a, "0"]);
        let b_is_negative = self.compute("setp.lt.s64", &[b, "0"]);
        let a = self.negate_if(&a_is_negative, a);
        let b = self.negate_if(&b_is_negative, b);
        let (quotient, remainder) = self.divide_unsigned(&a, &b);
        let signs_differ = self.xor("pred", &[&a_is_negative, &b_is_negative]);
        (
            self.negate_if(&signs_differ, &quotient),
            self.negate_if(&a_is_negative, &remainder),
        )
    }

    /// Long division: the dividend's bits leave `quotient` at the top as the quotient's enter at the bottom.
    fn divide_unsigned(&mut self, dividend: &str, divisor: &str) -> (String, String) {
        let quotient = self.compute("mov.b64", &[dividend]);
        let remainder = self.compute("mov.b64", &["0"]);
        let bits_left = self.compute("mov.b64", &["64"]);
        let again = self.new_label();
        let next = self.new_label();
        self.label(&again);
        let top_bit = self.compute("setp.lt.s64", &[&quotient, "0"]);
        emit!(self, "mad.lo.u64 {remainder}, {remainder}, 2, {top_bit}");
        emit!(self, "shl.b64 {quotient}, {quotient}, 1");
        let is_less = self.compute("setp.lt.u64", &[&remainder, divisor]);
        emit!(self, "@{is_less} bra {next}");
        emit!(self, "sub.u64 {remainder}, {remainder}, {divisor}");
        emit!(self, "or.b64 {quotient}, {quotient}, 1");
        self.label(&next);
        emit!(self, "sub.u64 {bits_left}, {bits_left}, 1");
        emit!(self, "@{bits_left} bra {again}");
        (quotient, remainder)
    }
}
