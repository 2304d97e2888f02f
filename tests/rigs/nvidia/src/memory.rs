//! Device memory: one array of bytes, so that pointers are valid wherever a kernel finds them.
//! The host sees it at the same addresses, as it must see managed memory.

use std::ops::Range;

use crate::error::{Code, Result};

/// The address of the array's first byte. Null pointers, and pointers cut to 32 bits, are far from it.
pub const BASE: u64 = 0x7000_0000_0000;
/// The alignment of an allocation, and the least number of unused bytes on each side of it.
const GAP: usize = 256;
/// What is in the gaps, and in memory that nothing has written to.
const FILLER: u8 = 0xa5;

/// Only the pages that are touched take room.
pub const CAPACITY: usize = 1 << 32;

unsafe extern "C" {
    fn mmap(
        address: usize,
        size: usize,
        protection: i32,
        flags: i32,
        file: i32,
        offset: i64,
    ) -> *mut u8;
}

pub struct Memory {
    mapped: &'static mut [u8],
    used: usize,
    /// In the order of their addresses.
    allocations: Vec<Range<usize>>,
}

impl Memory {
    pub fn new() -> Self {
        const READ_AND_WRITE: i32 = 0x3;
        // Linux's MAP_PRIVATE, MAP_ANONYMOUS, MAP_NORESERVE and MAP_FIXED_NOREPLACE.
        const FLAGS: i32 = 0x2 | 0x20 | 0x4000 | 0x10_0000;
        // SAFETY: it replaces no other mapping.
        let start = unsafe { mmap(BASE as usize, CAPACITY, READ_AND_WRITE, FLAGS, -1, 0) };
        assert_eq!(start as u64, BASE, "the device's addresses are taken");
        Self {
            // SAFETY: the mapping is that long, and stays for ever.
            mapped: unsafe { std::slice::from_raw_parts_mut(start, CAPACITY) },
            used: 0,
            allocations: Vec::new(),
        }
    }

    /// Up to the end of the gap after the last allocation.
    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.mapped[..self.used]
    }

    pub fn allocate(&mut self, size: usize) -> Result<u64> {
        if size == 0 {
            return Err(Code::InvalidValue.because("an allocation of no bytes"));
        }
        let start = self.used.max(GAP).next_multiple_of(GAP);
        let end = start + size + GAP;
        self.mapped[self.used..end].fill(FILLER);
        self.used = end;
        self.allocations.push(start..start + size);
        Ok(BASE + start as u64)
    }

    pub fn free(&mut self, address: u64) -> Result<()> {
        let index = self
            .allocations
            .iter()
            .position(|range| BASE + range.start as u64 == address);
        let index = index.ok_or_else(|| {
            Code::InvalidValue.because(format!("{address:#x} starts no allocation"))
        })?;
        self.mapped[self.allocations.remove(index)].fill(FILLER);
        Ok(())
    }

    /// `size` bytes at `address`, which must lie within one allocation.
    pub fn slice(&mut self, address: u64, size: usize) -> Result<&mut [u8]> {
        let start = address.wrapping_sub(BASE) as usize;
        if size == 0 {
            return Ok(&mut []);
        }
        if !self
            .allocations
            .iter()
            .any(|range| range.contains(&start) && size <= range.end - start)
        {
            return Err(Code::InvalidValue
                .because(format!("{size} bytes at {address:#x} are in no allocation")));
        }
        Ok(&mut self.mapped[start..start + size])
    }

    /// The address and the contents of each allocation.
    pub fn allocations(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.allocations
            .iter()
            .map(|range| (BASE + range.start as u64, &self.mapped[range.clone()]))
    }

    /// Fails if a kernel wrote outside the allocations.
    pub fn check_gaps(&self) -> Result<()> {
        let mut outside = self.mapped[..self.used].to_vec();
        for range in &self.allocations {
            outside[range.clone()].fill(FILLER);
        }
        match outside.iter().position(|&byte| byte != FILLER) {
            Some(offset) => {
                Err(Code::IllegalAddress.because(format!("a write to {:#x}", BASE + offset as u64)))
            }
            None => Ok(()),
        }
    }
}
