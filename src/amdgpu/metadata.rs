//! The MessagePack note in which a code object describes its target and kernels.

use rmp::Marker;
use rmp::decode::{read_array_len, read_bin_len, read_bool, read_int, read_map_len, read_str_len};

use crate::product::{ArgInfo, KernelInfo};
use crate::{ArgKind, Resources};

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
            Reader(note).map(|reader, key| {
                match key {
                    "amdhsa.target" => metadata.target = Some(reader.text()?.into()),
                    "amdhsa.kernels" => reader.array(|reader| {
                        metadata.kernels.push(reader.kernel()?);
                        Some(())
                    })?,
                    _ => reader.skip(MAX_NESTING)?,
                }
                Some(())
            })?;
        }
        Some(metadata)
    }
}

/// Nothing is reserved ahead of reading it, so a damaged length fails at the end of the bytes.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn kernel(&mut self) -> Option<KernelInfo> {
        let (mut kernel, mut used) = (KernelInfo::default(), Resources::default());
        self.map(|reader, key| {
            match key {
                ".symbol" => kernel.name = reader.text()?.strip_suffix(".kd")?.into(),
                ".args" => {
                    reader.array(|reader| reader.arg().map(|arg| kernel.args.extend(arg)))?
                }
                ".kernarg_segment_size" => kernel.arg_buffer_size = reader.number()?,
                ".vgpr_count" => used.registers = Some(reader.number()?),
                ".sgpr_count" => used.scalar_registers = Some(reader.number()?),
                ".group_segment_fixed_size" => used.shared_memory = Some(reader.number()?),
                ".private_segment_fixed_size" => used.stack = Some(reader.number()?),
                ".max_flat_workgroup_size" => used.max_threads = Some(reader.number()?),
                ".reqd_workgroup_size" => {
                    let mut sides = Vec::new();
                    reader.array(|reader| reader.number().map(|side| sides.push(side)))?;
                    // Zeros say that any shape will do.
                    kernel.required_block = sides.try_into().ok().filter(|block| *block != [0; 3]);
                }
                ".uses_dynamic_stack" => used.dynamic_stack = read_bool(&mut reader.0).ok()?,
                ".sgpr_spill_count" | ".vgpr_spill_count" => {
                    used.spills = Some(used.spills.unwrap_or(0).checked_add(reader.number()?)?)
                }
                _ => reader.skip(MAX_NESTING)?,
            }
            Some(())
        })?;
        // No tool checks the size in hand-written metadata against the arguments, and HIP loads it all the same.
        for arg in &kernel.args {
            let end = arg.offset.checked_add(arg.size)?;
            if end > kernel.arg_buffer_size.max(MAX_UNDECLARED_ARG_BYTES) {
                return None;
            }
            kernel.arg_buffer_size = kernel.arg_buffer_size.max(end);
        }
        (!kernel.name.is_empty()).then_some(KernelInfo {
            resources: used,
            ..kernel
        })
    }

    /// The inner `None` is an argument that the runtime fills in.
    fn arg(&mut self) -> Option<Option<ArgInfo>> {
        let (mut name, mut offset, mut size, mut kind) = (None, None, None, "");
        self.map(|reader, key| {
            match key {
                ".name" => name = Some(reader.text()?.into()),
                ".offset" => offset = Some(reader.number()?),
                ".size" => size = Some(reader.number()?),
                ".value_kind" => kind = reader.text()?,
                _ => reader.skip(MAX_NESTING)?,
            }
            Some(())
        })?;
        let kind = match kind {
            "by_value" => ArgKind::Value,
            "global_buffer" => ArgKind::Pointer,
            "dynamic_shared_pointer" => ArgKind::SharedPointer,
            hidden if hidden.starts_with("hidden_") => return Some(None),
            _ => ArgKind::Other,
        };
        Some(Some(ArgInfo {
            name,
            offset: offset?,
            size: size?,
            kind,
        }))
    }

    fn map(&mut self, mut value: impl FnMut(&mut Self, &'a str) -> Option<()>) -> Option<()> {
        for _ in 0..read_map_len(&mut self.0).ok()? {
            let key = self.key()?;
            value(self, key)?;
        }
        Some(())
    }

    /// Hand-written YAML can have a number or a boolean for a key. Such a key is none of ours, so it reads as empty.
    fn key(&mut self) -> Option<&'a str> {
        match Marker::from_u8(*self.0.first()?) {
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => self.text(),
            Marker::True | Marker::False => read_bool(&mut self.0).ok().map(|_| ""),
            _ => read_int::<i128, _>(&mut self.0).ok().map(|_| ""),
        }
    }

    fn array(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..read_array_len(&mut self.0).ok()?).try_for_each(|_| item(self))
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = read_str_len(&mut self.0).ok()?;
        str::from_utf8(self.0.split_off(..length as usize)?).ok()
    }

    fn number(&mut self) -> Option<u32> {
        read_int(&mut self.0).ok()
    }

    fn skip(&mut self, depth: u32) -> Option<()> {
        let depth = depth.checked_sub(1)?;
        let length = match Marker::from_u8(*self.0.first()?) {
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                return self.map(|reader, _| reader.skip(depth));
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                return self.array(|reader| reader.skip(depth));
            }
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                read_str_len(&mut self.0).ok()?
            }
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => read_bin_len(&mut self.0).ok()?,
            Marker::Null | Marker::True | Marker::False => 1,
            Marker::F32 => 5,
            Marker::F64 => 9,
            _ => return read_int::<i128, _>(&mut self.0).ok().map(drop),
        };
        self.0.split_off(..length as usize).map(drop)
    }
}
