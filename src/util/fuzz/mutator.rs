//! The byte mutator of all tests. Those in `tests/` include this file by its path.

use fastrand::Rng;

/// Bytes that mean something in one of the formats that we read.
const PIECES: [&[u8]; 10] = [
    &[0; 8],
    &[0xff; 8],
    &[0xff, 0xff, 0xff, 0x7f],
    &i64::MAX.to_le_bytes(),
    b"4294967295",
    b"((((",
    b"\"\\",
    "é".as_bytes(),
    // The starts of a MessagePack array and map with a 32-bit length.
    &[0xdd],
    &[0xdf],
];

const PUNCTUATION: &[u8] = b"\n=,.[](){}#\"\\ 019";

/// Makes a few changes of any kind, to find input on which a parser panics. The result may still be valid.
pub fn mutated(whole: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..random.usize(1..8) {
        // Headers are at the start.
        let reach = if random.bool() {
            bytes.len().min(256)
        } else {
            bytes.len()
        };
        let mut start = random.usize(..=reach);
        let piece = piece(&bytes, random);
        // Binary formats align their lengths and offsets.
        if piece.len() >= 4 {
            start -= start % 4;
        }
        // A change of length moves all that follows, which few binary formats survive.
        let replaced = if random.usize(..4) == 0 {
            random.usize(..12)
        } else {
            piece.len()
        };
        let end = bytes.len().min(start + replaced);
        bytes.splice(start..end, piece);
    }
    bytes
}

fn piece(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    match random.usize(..8) {
        0 => Vec::new(),
        1 => {
            let rest = &bytes[random.usize(..=bytes.len())..];
            rest[..rest.len().min(random.usize(..60))].to_vec()
        }
        // As an offset, this is just past the end.
        2 => (bytes.len() as u64).to_le_bytes().to_vec(),
        3 => vec![random.u8(..)],
        4 => vec![*random.choice(PUNCTUATION).unwrap()],
        _ => random.choice(PIECES).unwrap().to_vec(),
    }
}
