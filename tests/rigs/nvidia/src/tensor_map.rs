//! Tensor maps. Their bytes are opaque, and no instruction of the rig uses them.

use crate::error::{Code, Result};

pub const MAX_RANK: usize = 5;

/// The arguments of `cuTensorMapEncodeTiled`.
pub struct Tiled<'a> {
    pub data_type: u32,
    pub address: u64,
    pub dimensions: &'a [u64],
    /// In bytes, for each dimension but the first.
    pub strides: &'a [u64],
    pub box_dimensions: &'a [u32],
    pub element_strides: &'a [u32],
    pub interleave: u32,
    pub swizzle: u32,
}

impl Tiled<'_> {
    /// The address, and then five words each for the dimensions, the strides and the box.
    pub fn encode(&self) -> Result<[u64; 16]> {
        self.check()?;
        let mut words = [0; 16];
        words[0] = self.address;
        words[1..][..self.dimensions.len()].copy_from_slice(self.dimensions);
        words[1 + MAX_RANK..][..self.strides.len()].copy_from_slice(self.strides);
        for (word, &length) in words[1 + 2 * MAX_RANK..]
            .iter_mut()
            .zip(self.box_dimensions)
        {
            *word = length.into();
        }
        Ok(words)
    }

    /// The rules of `cuda.h` for tensors that are neither interleaved nor packed.
    fn check(&self) -> Result<()> {
        /// For each `CUtensorMapDataType` before the packed ones.
        const ELEMENT_BYTES: [u32; 13] = [1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4];
        let Some(element_bytes) = ELEMENT_BYTES.get(self.data_type as usize) else {
            return Err(Code::NotSupported.because("the rig has no packed tensors"));
        };
        if self.interleave != 0 {
            return Err(Code::NotSupported.because("the rig has no interleaved tensors"));
        }
        require(
            self.address.is_multiple_of(16),
            "an address that is aligned to 16 bytes",
        )?;
        for length in self.dimensions {
            require((1..=1 << 32).contains(length), "dimensions from 1 to 2^32")?;
        }
        for &stride in self.strides {
            require(
                stride.is_multiple_of(16),
                "strides that are multiples of 16",
            )?;
            require(stride < 1 << 40, "strides below 2^40")?;
        }
        for length in self.box_dimensions {
            require((1..=256).contains(length), "box dimensions from 1 to 256")?;
        }
        for stride in self.element_strides {
            require((1..=8).contains(stride), "element strides from 1 to 8")?;
        }
        let row_bytes = self.box_dimensions[0] * element_bytes;
        require(
            row_bytes.is_multiple_of(16),
            "box rows of a multiple of 16 bytes",
        )?;
        let swizzle_bytes = match self.swizzle {
            0 => return Ok(()),
            1 => 32,
            2 => 64,
            _ => 128,
        };
        require(
            row_bytes <= swizzle_bytes,
            "box rows that fit in the swizzle",
        )
    }
}

pub fn require(holds: bool, what: &str) -> Result<()> {
    if !holds {
        return Err(Code::InvalidValue.because(format!("a tensor map needs {what}")));
    }
    Ok(())
}
