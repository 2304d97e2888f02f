//! The value of a constant, as a Rust expression.

use super::signatures::Constant;
use super::types::Type;

/// `rust_type` is the constant's type, as the generated code spells it.
pub(super) fn expression(constant: &Constant, rust_type: &str) -> String {
    let value = constant.value;
    match constant.kind {
        Type::Scalar("bool") => (value != 0).to_string(),
        // Rust prints a finite number with the digits that give it back.
        Type::Scalar("f32") if f32::from_bits(value as u32).is_finite() => {
            format!("{:?}", f32::from_bits(value as u32))
        }
        Type::Scalar("f64") if f64::from_bits(value as u64).is_finite() => {
            format!("{:?}", f64::from_bits(value as u64))
        }
        Type::Scalar("f16" | "bf16") if rust_type == "u16" => format!("{value:#x}"),
        Type::Scalar("f16" | "bf16" | "f32" | "f64") => {
            format!("{rust_type}::from_bits({value:#x})")
        }
        Type::Scalar("u128") => value.cast_unsigned().to_string(),
        Type::Scalar(_) => value.to_string(),
        _ => format!("{rust_type}({value})"),
    }
}
