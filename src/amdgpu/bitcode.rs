//! The names of the kernels in an LLVM bitcode file. lld must be told them, or minimizing drops them.
//!
//! Only the module's function records and the string table are read; all other blocks are stepped over.

/// The first bytes of a bitcode file.
pub(super) const MAGIC: &[u8] = b"BC\xc0\xde";

// Each entry of a block starts with an abbreviation ID. These four are built in.
const END_BLOCK: u64 = 0;
const ENTER_SUBBLOCK: u64 = 1;
const DEFINE_ABBREV: u64 = 2;
const UNABBREV_RECORD: u64 = 3;
/// The ID of the first abbreviation that a block defines.
const FIRST_DEFINED_ABBREV: u64 = 4;
/// The bits in an abbreviation ID outside any block.
const TOP_LEVEL_ID_WIDTH: u64 = 2;

const MODULE_BLOCK: u64 = 8;
const STRING_TABLE_BLOCK: u64 = 23;
const FUNCTION_RECORD: u64 = 8;
const AMDGPU_KERNEL_CONVENTION: u64 = 91;

/// `None` when the file is not bitcode.
pub(super) fn kernel_names(file: &[u8]) -> Option<Vec<String>> {
    let mut stream = Bitstream::new(file.strip_prefix(MAGIC)?);
    // The module comes first, and gives each name as a span of the string table that follows it.
    let mut spans = Vec::new();
    while stream.fixed(TOP_LEVEL_ID_WIDTH)? == ENTER_SUBBLOCK {
        let block = stream.block()?;
        if block.id == MODULE_BLOCK {
            block.for_each_record(|record| spans.extend(record.kernel_name()))?;
        } else if block.id == STRING_TABLE_BLOCK {
            let mut table: &[u8] = &[];
            block.for_each_record(|record| table = record.blob)?;
            return spans.iter().map(|span| span.text_in(table)).collect();
        }
    }
    None
}

/// A part of the string table.
struct Span {
    offset: usize,
    size: usize,
}

impl Span {
    fn text_in(&self, table: &[u8]) -> Option<String> {
        let bytes = table.get(self.offset..)?.get(..self.size)?;
        Some(String::from_utf8_lossy(bytes).into_owned())
    }
}

struct Record<'a> {
    /// The record's code, and then its operands.
    values: Vec<u64>,
    blob: &'a [u8],
}

impl Record<'_> {
    /// Where the name is, if this record defines a kernel.
    fn kernel_name(&self) -> Option<Span> {
        let &[code, offset, size, _type, convention, is_declaration] = self.values.first_chunk()?;
        if code != FUNCTION_RECORD || convention != AMDGPU_KERNEL_CONVENTION || is_declaration != 0
        {
            return None;
        }
        Some(Span {
            offset: offset as usize,
            size: size as usize,
        })
    }
}

struct Block<'a> {
    id: u64,
    /// The bits in each abbreviation ID of the body.
    id_width: u64,
    body: Bitstream<'a>,
}

impl<'a> Block<'a> {
    /// Visits the block's own records, and steps over the blocks inside it.
    fn for_each_record(self, mut visit: impl FnMut(Record<'a>)) -> Option<()> {
        let mut body = self.body;
        let mut abbreviations = Vec::new();
        loop {
            match body.fixed(self.id_width)? {
                END_BLOCK => return Some(()),
                ENTER_SUBBLOCK => _ = body.block()?,
                DEFINE_ABBREV => abbreviations.push(body.abbreviation()?),
                UNABBREV_RECORD => visit(body.unabbreviated_record()?),
                id => {
                    let operands = abbreviations.get((id - FIRST_DEFINED_ABBREV) as usize)?;
                    visit(body.abbreviated_record(operands)?);
                }
            }
        }
    }
}

/// How an abbreviation encodes one value of a record.
#[derive(Clone, Copy)]
enum Operand {
    /// The value itself, which takes no bits in the record.
    Literal(u64),
    /// A number of this many bits.
    Fixed(u64),
    /// A number in chunks of this many bits.
    Vbr(u64),
    /// A count, and then values that are encoded as the next operand says.
    Array,
    Blob,
}

/// The widths that its methods pass to `fixed` and `vbr` are those of LLVM's bitstream format.
struct Bitstream<'a> {
    bytes: &'a [u8],
    /// In bits.
    position: usize,
}

impl<'a> Bitstream<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// A number of `width` bits, the lowest first.
    fn fixed(&mut self, width: u64) -> Option<u64> {
        if width > 64 {
            return None;
        }
        let mut value = 0;
        for shift in 0..width {
            let byte = self.bytes.get(self.position / 8)?;
            let bit = (byte >> (self.position % 8)) & 1;
            value |= u64::from(bit) << shift;
            self.position += 1;
        }
        Some(value)
    }

    /// A number of variable bit rate: chunks of `width` bits, whose top bit says that another follows.
    fn vbr(&mut self, width: u64) -> Option<u64> {
        if !(2..=32).contains(&width) {
            return None;
        }
        let value_bits = width - 1;
        let continues = 1 << value_bits;
        let mut value = 0;
        for shift in (0..64).step_by(value_bits as usize) {
            let chunk = self.fixed(width)?;
            value |= (chunk & !continues) << shift;
            if chunk & continues == 0 {
                return Some(value);
            }
        }
        None
    }

    /// A count of things that each take at least a bit. One that is larger than the rest of the stream is damage.
    fn count(&mut self, width: u64) -> Option<u64> {
        let count = self.vbr(width)?;
        let bits_left = (self.bytes.len() * 8).saturating_sub(self.position);
        if count > bits_left as u64 {
            return None;
        }
        Some(count)
    }

    fn align_to_word(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// Bytes with padding before and after them, up to a word of 32 bits.
    fn aligned_bytes(&mut self, length: u64) -> Option<&'a [u8]> {
        self.align_to_word();
        let rest = self.bytes.get(self.position / 8..)?;
        let bytes = rest.get(..usize::try_from(length).ok()?)?;
        self.position += bytes.len() * 8;
        self.align_to_word();
        Some(bytes)
    }

    /// What follows [`ENTER_SUBBLOCK`]. The stream goes on after the block.
    fn block(&mut self) -> Option<Block<'a>> {
        let id = self.vbr(8)?;
        let id_width = self.vbr(4)?;
        self.align_to_word();
        let words = self.fixed(32)?;
        let body = Self::new(self.aligned_bytes(words * 4)?);
        Some(Block { id, id_width, body })
    }

    /// What follows [`DEFINE_ABBREV`].
    fn abbreviation(&mut self) -> Option<Vec<Operand>> {
        let count = self.count(5)?;
        (0..count).map(|_| self.operand()).collect()
    }

    fn operand(&mut self) -> Option<Operand> {
        let is_literal = self.fixed(1)? == 1;
        if is_literal {
            return self.vbr(8).map(Operand::Literal);
        }
        match self.fixed(3)? {
            1 => self.vbr(5).map(Operand::Fixed),
            2 => self.vbr(5).map(Operand::Vbr),
            3 => Some(Operand::Array),
            // A character in 6 bits. No such text is needed, so it is not decoded.
            4 => Some(Operand::Fixed(6)),
            5 => Some(Operand::Blob),
            _ => None,
        }
    }

    /// What follows [`UNABBREV_RECORD`].
    fn unabbreviated_record(&mut self) -> Option<Record<'a>> {
        let code = self.vbr(6)?;
        let mut values = vec![code];
        for _ in 0..self.count(6)? {
            values.push(self.vbr(6)?);
        }
        Some(Record { values, blob: &[] })
    }

    /// An array or a blob is always the last part of a record.
    fn abbreviated_record(&mut self, operands: &[Operand]) -> Option<Record<'a>> {
        let mut values = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            match operand {
                Operand::Array => {
                    for _ in 0..self.count(6)? {
                        let element = operands.get(index + 1)?;
                        values.push(self.scalar(*element)?);
                    }
                    break;
                }
                Operand::Blob => {
                    let length = self.count(6)?;
                    let blob = self.aligned_bytes(length)?;
                    return Some(Record { values, blob });
                }
                scalar => values.push(self.scalar(*scalar)?),
            }
        }
        Some(Record { values, blob: &[] })
    }

    fn scalar(&mut self, operand: Operand) -> Option<u64> {
        match operand {
            Operand::Literal(value) => Some(value),
            Operand::Fixed(width) => self.fixed(width),
            Operand::Vbr(0) => Some(0),
            Operand::Vbr(width) => self.vbr(width),
            Operand::Array | Operand::Blob => None,
        }
    }
}
