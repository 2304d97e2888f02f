//! The MessagePack note in which a code object describes its target and kernels.

use rmp::Marker;
use rmp::decode::{read_array_len, read_bin_len, read_bool, read_int, read_map_len, read_str_len};

use crate::ArgKind;
use crate::product::{ArgInfo, KernelInfo};

/// Deeper nesting is taken for damage, and could overflow the stack.
const MAX_NESTING: u32 = 32;
/// An argument that ends past this, and past the declared size of the buffer, is taken for damage.
const MAX_UNDECLARED_ARG_BYTES: u32 = 64 << 10;

#[derive(Debug, Default)]
pub(super) struct Metadata {
    /// With the triple. Compilers write it from code object version 4 on, and assemblers do not.
    pub target: Option<String>,
    pub kernels: Vec<KernelInfo>,
}

impl Metadata {
    /// An object that was linked from several has several notes. `None` when one is damaged.
    pub fn parse(notes: &[&[u8]]) -> Option<Self> {
        let mut metadata = Self::default();
        for note in notes {
            let mut note = MessagePack(note);
            for _ in 0..note.map_len()? {
                match note.key()? {
                    "amdhsa.target" => metadata.target = Some(note.text()?.into()),
                    "amdhsa.kernels" => metadata.kernels.extend(note.array(read_kernel)?),
                    _ => note.skip_value(MAX_NESTING)?,
                }
            }
        }
        Some(metadata)
    }
}

fn read_kernel(note: &mut MessagePack<'_>) -> Option<KernelInfo> {
    let mut kernel = KernelInfo::default();
    for _ in 0..note.map_len()? {
        let used = &mut kernel.resources;
        match note.key()? {
            // The symbol of the kernel's descriptor.
            ".symbol" => kernel.name = note.text()?.strip_suffix(".kd")?.into(),
            ".args" => {
                let declared = note.array(DeclaredArg::read)?;
                kernel.needs_cooperative = synchronizes_grid(&declared);
                kernel.args.extend(passed_args(declared)?);
            }
            ".kernarg_segment_size" => kernel.arg_buffer_size = note.number()?,
            ".vgpr_count" => used.registers = Some(note.number()?),
            ".sgpr_count" => used.scalar_registers = Some(note.number()?),
            ".group_segment_fixed_size" => used.shared_memory = Some(note.number()?),
            ".private_segment_fixed_size" => used.stack = Some(note.number()?),
            ".max_flat_workgroup_size" => used.max_threads = Some(note.number()?),
            ".reqd_workgroup_size" => {
                let sides = note.array(MessagePack::number)?;
                // Zeros say that any shape will do.
                kernel.required_block = sides.try_into().ok().filter(|block| *block != [0; 3]);
            }
            ".uses_dynamic_stack" => used.dynamic_stack = note.boolean()?,
            ".sgpr_spill_count" | ".vgpr_spill_count" => {
                let so_far = used.spills.unwrap_or(0);
                used.spills = Some(so_far.checked_add(note.number()?)?);
            }
            _ => note.skip_value(MAX_NESTING)?,
        }
    }
    if kernel.name.is_empty() {
        return None;
    }
    // No tool checks the size in hand-written metadata against the arguments, and HIP loads it all the same.
    for arg in &kernel.args {
        let end = arg.offset.checked_add(arg.size)?;
        if end > kernel.arg_buffer_size.max(MAX_UNDECLARED_ARG_BYTES) {
            return None;
        }
        kernel.arg_buffer_size = kernel.arg_buffer_size.max(end);
    }
    Some(kernel)
}

/// A barrier of the grid reads one hidden argument, which LLVM leaves out of any other kernel.
///
/// Where LLVM cannot tell what a kernel reads, it keeps them all, even one that only OpenCL has a use for.
fn synchronizes_grid(args: &[DeclaredArg<'_>]) -> bool {
    let has = |kind: &str| args.iter().any(|arg| arg.value_kind == kind);
    has("hidden_multigrid_sync_arg") && !has("hidden_completion_action")
}

/// The arguments that a caller passes.
fn passed_args(declared: Vec<DeclaredArg<'_>>) -> Option<Vec<ArgInfo>> {
    let mut args = Vec::new();
    for arg in declared {
        let kind = match arg.value_kind {
            "by_value" => ArgKind::Value,
            "global_buffer" => ArgKind::Pointer,
            "dynamic_shared_pointer" => ArgKind::SharedPointer,
            // The runtime fills these in.
            hidden if hidden.starts_with("hidden_") => continue,
            _ => ArgKind::Other,
        };
        args.push(ArgInfo {
            name: arg.name.map(String::from),
            offset: arg.offset?,
            size: arg.size?,
            kind,
        });
    }
    Some(args)
}

/// One map of `.args`.
#[derive(Default)]
struct DeclaredArg<'a> {
    name: Option<&'a str>,
    offset: Option<u32>,
    size: Option<u32>,
    value_kind: &'a str,
}

impl<'a> DeclaredArg<'a> {
    fn read(note: &mut MessagePack<'a>) -> Option<Self> {
        let mut arg = Self::default();
        for _ in 0..note.map_len()? {
            match note.key()? {
                ".name" => arg.name = Some(note.text()?),
                ".offset" => arg.offset = Some(note.number()?),
                ".size" => arg.size = Some(note.number()?),
                ".value_kind" => arg.value_kind = note.text()?,
                _ => note.skip_value(MAX_NESTING)?,
            }
        }
        Some(arg)
    }
}

/// The bytes that are not yet read. Each method takes one value off the front, or gives `None` for damage.
///
/// Nothing is reserved ahead of reading it, so a damaged length fails at the end of the bytes.
struct MessagePack<'a>(&'a [u8]);

impl<'a> MessagePack<'a> {
    fn next_marker(&self) -> Option<Marker> {
        self.0.first().copied().map(Marker::from_u8)
    }

    /// The number of pairs of a key and a value that follow.
    fn map_len(&mut self) -> Option<u32> {
        read_map_len(&mut self.0).ok()
    }

    /// Hand-written YAML can have a number or a boolean for a key. Such a key is none of ours, so it reads as empty.
    fn key(&mut self) -> Option<&'a str> {
        match self.next_marker()? {
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => return self.text(),
            Marker::True | Marker::False => self.skip_bytes(1)?,
            _ => self.skip_integer()?,
        }
        Some("")
    }

    fn array<T>(&mut self, read_item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..read_array_len(&mut self.0).ok()? {
            items.push(read_item(self)?);
        }
        Some(items)
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = read_str_len(&mut self.0).ok()?;
        str::from_utf8(self.0.split_off(..length as usize)?).ok()
    }

    fn number(&mut self) -> Option<u32> {
        read_int(&mut self.0).ok()
    }

    fn boolean(&mut self) -> Option<bool> {
        read_bool(&mut self.0).ok()
    }

    fn skip_value(&mut self, max_nesting: u32) -> Option<()> {
        let max_nesting = max_nesting.checked_sub(1)?;
        match self.next_marker()? {
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                for _ in 0..self.map_len()? {
                    self.key()?;
                    self.skip_value(max_nesting)?;
                }
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                self.array(|items| items.skip_value(max_nesting))?;
            }
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                let length = read_str_len(&mut self.0).ok()?;
                self.skip_bytes(length)?;
            }
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
                let length = read_bin_len(&mut self.0).ok()?;
                self.skip_bytes(length)?;
            }
            // The marker takes one byte.
            Marker::Null | Marker::True | Marker::False => self.skip_bytes(1)?,
            Marker::F32 => self.skip_bytes(1 + 4)?,
            Marker::F64 => self.skip_bytes(1 + 8)?,
            _ => self.skip_integer()?,
        }
        Some(())
    }

    fn skip_integer(&mut self) -> Option<()> {
        read_int::<i128, _>(&mut self.0).ok().map(drop)
    }

    fn skip_bytes(&mut self, length: u32) -> Option<()> {
        self.0.split_off(..length as usize).map(drop)
    }
}
