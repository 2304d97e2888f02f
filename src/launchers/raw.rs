//! Launchers that only lay the arguments out.

use super::names::Scope;
use super::signatures::Param;
use super::structs::{RustTypes, field_names};
use super::types::{MAX_DEPTH, Type};

/// What a parameter cannot be called in a launcher.
const RESERVED: &str = "call Err None Ok Some";

/// The type, and the start of its `impl`.
pub(super) fn module_type(name: &str, embedded: &str) -> String {
    format!(
        "#[derive(Clone, Copy, Debug)]
pub struct {name} {{
    code: &'static ::kernelsmith::CodeObject,
}}

impl {name} {{
    /// Chooses the code for a device and the release of its runtime, as [`kernelsmith::Module::select_for`] does.
    pub fn select(device: &str, runtime: (u32, u32)) -> Result<Self, LaunchError> {{
        Ok(Self {{ code: {embedded}.select_for(device, runtime).map_err(LaunchError::Select)? }})
    }}

    /// The code to load.
    pub fn code(&self) -> &'static ::kernelsmith::CodeObject {{
        self.code
    }}
"
    )
}

pub(super) fn method(
    types: &RustTypes<'_>,
    symbols: &str,
    name: &str,
    shown: &str,
    params: &[Param],
) -> String {
    let (mut declared, mut writes, mut offsets, mut size) =
        (String::new(), String::new(), Vec::new(), 0u64);
    let mut scope = Scope::new(RESERVED);
    let names = scope.take_params(params);
    // The loops over arrays get the names that the parameters have left.
    let indices: Vec<_> = (0..=MAX_DEPTH)
        .map(|depth| scope.take(&format!("index{depth}")))
        .collect();
    for (param, name) in params.iter().zip(names) {
        let borrow = match param.kind {
            Type::Pointer { is_const: true, .. } => "&",
            Type::Pointer {
                is_const: false, ..
            } => "&mut ",
            _ => "",
        };
        declared += &format!("        {name}: {borrow}{},\n", types.spell(&param.kind));
        let (own_size, align) = types.structs.layout(&param.kind);
        let offset = size.next_multiple_of(align.into());
        put(
            types,
            &param.kind,
            &name,
            &offset.to_string(),
            &indices,
            &mut writes,
        );
        offsets.push(offset);
        size = offset + u64::from(own_size);
    }
    let count = params.len();
    format!(
        "
    /// The call of {shown} with these arguments.
    pub fn {name}(
        &self,
{declared}    ) -> Result<::kernelsmith::launch::Call<{count}, {size}>, LaunchError> {{
        let mut call = ::kernelsmith::launch::Call::__new(
            ::kernelsmith::launch::__find(self.code, {symbols}, {name:?})?,
            {offsets:?},
        );
{writes}        Ok(call)
    }}
"
    )
}

/// Writes a value field by field, since its padding cannot be read. `place` and `offset` are Rust expressions.
/// `indices` are the names that are free for loops.
fn put(
    types: &RustTypes<'_>,
    kind: &Type,
    place: &str,
    offset: &str,
    indices: &[String],
    code: &mut String,
) {
    let indent = "    ".repeat(3 + MAX_DEPTH - indices.len());
    let number = match kind {
        Type::Scalar("bool") => format!("u8::from({place})"),
        Type::Scalar("usize") => format!("({place} as u64)"),
        Type::Scalar(_) => place.into(),
        Type::Pointer { .. } => format!("{place}.address()"),
        Type::Array(item, count) => {
            // Only a file that was made by hand nests deeper than there are names.
            let Some((index, indices)) = indices.split_first() else {
                *code += "::core::compile_error!(\"an array nests too deeply\");\n";
                return;
            };
            let (size, _) = types.structs.layout(item);
            *code += &format!("{indent}for {index} in 0..{count} {{\n");
            put(
                types,
                item,
                &format!("{place}[{index}]"),
                &format!("{offset} + {index} * {size}"),
                indices,
                code,
            );
            *code += &format!("{indent}}}\n");
            return;
        }
        Type::Struct(key) => {
            let Some(found) = types.structs.0.get(key) else {
                return;
            };
            for (field, name) in found.fields.iter().zip(field_names(found)) {
                put(
                    types,
                    &field.kind,
                    &format!("{place}.{name}"),
                    &format!("{offset} + {}", field.offset),
                    indices,
                    code,
                );
            }
            return;
        }
    };
    *code += &format!("{indent}call.__put({offset}, &{number}.to_le_bytes());\n");
}
