//! The few machine instructions from which facts are read, as 7.0 and later encode them.
//!
//! NVIDIA does not document the encoding. These are the bits that `cuobjdump -sass` shows.

use crate::embedded::cuda::Arch;

const INSTRUCTION_SIZE: usize = 16;

// The opcodes.
const STL: u32 = 0x387;
const LDL: u32 = 0x983;
const LDCU: u32 = 0x7ac;
const BPT: u32 = 0x95c;
const MEMBAR: u32 = 0x992;
/// The top bits of an opcode tell its operands. These forms have one from a constant bank.
const FORMS_WITH_CONSTANT: [u32; 2] = [3, 5];
const SCOPE_GPU: u32 = 2;

/// Older machine code has another encoding.
pub(super) fn is_understood(arch: Arch) -> bool {
    arch.number >= 70
}

#[derive(Clone, Copy)]
pub(super) struct Instruction(u128);

pub(super) fn instructions(code: &[u8]) -> impl Iterator<Item = Instruction> {
    let chunks = code.chunks_exact(INSTRUCTION_SIZE);
    chunks.filter_map(|bytes| Instruction::at(bytes, 0))
}

impl Instruction {
    pub fn at(code: &[u8], offset: usize) -> Option<Self> {
        let bytes = code.get(offset..)?.first_chunk()?;
        Some(Self(u128::from_le_bytes(*bytes)))
    }

    fn bits(self, first: u32, count: u32) -> u32 {
        (self.0 >> first) as u32 & ((1 << count) - 1)
    }

    fn opcode(self) -> u32 {
        self.bits(0, 12)
    }

    pub fn accesses_stack(self) -> bool {
        matches!(self.opcode(), STL | LDL)
    }

    pub fn bytes_stored_on_stack(self) -> u32 {
        /// `.U8`, `.S8`, `.U16`, `.S16`, no suffix, `.64` and `.128`, which has two codes.
        const WIDTHS: [u32; 8] = [1, 1, 2, 2, 4, 8, 16, 16];
        if self.opcode() == STL {
            WIDTHS[self.bits(73, 3) as usize]
        } else {
            0
        }
    }

    /// The place of its constant operand. The bank lies above the offset, so in bank 0 this is the offset.
    fn constant_address(self) -> Option<u32> {
        if self.opcode() == LDCU {
            Some(self.bits(37, 22))
        } else if FORMS_WITH_CONSTANT.contains(&self.bits(9, 3)) {
            Some(self.bits(38, 21))
        } else {
            None
        }
    }
}

/// Which steps of a grid barrier some code has. [`grid_sync`](super::grid_sync) looks for the same in PTX.
#[derive(Clone, Copy, Default)]
pub(super) struct BarrierSteps {
    reads_workspace: bool,
    traps: bool,
    arrives: bool,
}

impl BarrierSteps {
    pub fn of(code: &[u8], arch: Arch) -> Self {
        // Where the driver puts `%envreg1`.
        let workspace = match arch.number {
            ..90 => 0x8c,
            90..100 => 0x44,
            100.. => 0x254,
        };
        let mut steps = Self::default();
        for instruction in instructions(code) {
            match instruction.opcode() {
                BPT => steps.traps = true,
                MEMBAR => steps.arrives |= instruction.bits(76, 3) == SCOPE_GPU,
                _ => steps.reads_workspace |= instruction.constant_address() == Some(workspace),
            }
        }
        steps
    }

    pub fn add(&mut self, other: Self) {
        self.reads_workspace |= other.reads_workspace;
        self.traps |= other.traps;
        self.arrives |= other.arrives;
    }

    pub fn are_complete(self) -> bool {
        self.reads_workspace && self.traps && self.arrives
    }
}
