//! Launchers that only lay the arguments out.

use super::method::{Method, Passing};
use super::rust_types::TypeNames;
use super::types::Param;
use super::types::{Body, Structs, Type};

/// No kernel takes more bytes than this, so nothing beyond it needs describing.
const MAX_ARGUMENT_BYTES: u32 = 1 << 16;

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

/// `all_params` are those of each kernel that the method may choose.
pub(super) fn launcher(
    method: &Method,
    names: &TypeNames,
    structs: &Structs,
    all_params: &[&[Param]],
) -> String {
    let mut declared = String::new();
    for leading in &method.leading {
        declared += &format!("        {leading},\n");
    }
    let mut writes = String::new();
    for (position, param) in method.params.iter().enumerate() {
        let name = &param.name;
        let kind = names.spell(&param.kind);
        let (borrow, value) = match param.passing {
            // The device's has 64 bits, whatever the host's has.
            Passing::Value if kind == "usize" => ("", format!("&({name} as u64)")),
            Passing::Value => ("", format!("&{name}")),
            Passing::ConstPointer => ("&", name.clone()),
            Passing::MutablePointer => ("&mut ", format!("&*{name}")),
        };
        declared += &format!("        {name}: {borrow}{kind},\n");
        writes += &format!("        call.__put({position}, {value});\n");
    }
    let count = method.params.len();
    let sizes = all_params.iter().map(|params| offsets(structs, params).1);
    let size = sizes.max().unwrap_or(0);
    let head = method.head();
    let kernel = &method.kernel;
    format!(
        "    pub fn {head}(
        &self,
{declared}    ) -> Result<::kernelsmith::launch::Call<{count}, {size}>, LaunchError> {{
        let mut call = ::kernelsmith::launch::Call::__new(self.code, &Self::__KERNELS[{kernel}])?;
{writes}        Ok(call)
    }}
"
    )
}

/// `entry` is the variable's `launch::__Variable`.
pub(super) fn variable(name: &str, kind: &str, entry: &str) -> String {
    format!(
        "    pub fn {name}(&self) -> Result<::kernelsmith::launch::VariableSymbol<{kind}>, LaunchError> {{
        ({entry}).find(self.code)
    }}
"
    )
}

/// The offset of each argument in a `Call`, and the size of them all.
fn offsets(structs: &Structs, params: &[Param]) -> (Vec<u64>, u64) {
    let mut offsets = Vec::new();
    let mut end = 0u64;
    for param in params {
        let (size, align) = structs.layout(&param.kind);
        let offset = end.next_multiple_of(align.into());
        offsets.push(offset);
        end = offset + u64::from(size);
    }
    (offsets, end)
}

/// The `args` of a `launch::__Kernel`: each argument's offset, and those of its bytes that are no padding.
pub(super) fn argument_table(structs: &Structs, params: &[Param]) -> String {
    let mut entries = Vec::new();
    for (param, offset) in params.iter().zip(offsets(structs, params).0) {
        let mut ranges = Vec::new();
        add_data_ranges(structs, &param.kind, 0, &mut ranges);
        entries.push(format!("({offset}, &{ranges:?})"));
    }
    entries.join(", ")
}

/// Adds the start and the end of each run of bytes that holds data. Rust does not let padding be read.
fn add_data_ranges(structs: &Structs, kind: &Type, offset: u32, ranges: &mut Vec<(u32, u32)>) {
    let (size, _) = structs.layout(kind);
    if size == 0 || offset > MAX_ARGUMENT_BYTES {
        return;
    }
    if let Type::Array(item, count) = kind {
        let (item_size, _) = structs.layout(item);
        for index in 0..(*count).min(MAX_ARGUMENT_BYTES / item_size + 1) {
            add_data_ranges(structs, item, offset + index * item_size, ranges);
        }
        return;
    }
    if let Type::Struct(key) = kind
        && let Some(Body::Fields(fields)) = structs.0.get(key).map(|found| &found.body)
    {
        for field in fields {
            add_data_ranges(structs, &field.kind, offset + field.offset, ranges);
        }
        return;
    }
    match ranges.last_mut() {
        Some((_, end)) if *end == offset => *end += size,
        _ => ranges.push((offset, offset + size)),
    }
}
