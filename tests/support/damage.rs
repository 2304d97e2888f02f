//! Damaged copies of a file's bytes.

use fastrand::Rng;

#[path = "../../src/util/fuzz/mutator.rs"]
pub mod mutator;

/// Only a part from the start, as an interrupted write leaves it.
pub fn cut(whole: &[u8], random: &mut Rng) -> Vec<u8> {
    whole[..random.usize(..whole.len().max(1))].to_vec()
}

/// With one bit changed, which often only a checksum can notice.
pub fn flipped(whole: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    if let Some(byte) = random.choice(&mut bytes) {
        *byte ^= 1 << random.u8(..8);
    }
    bytes
}

pub fn cut_or_flipped(whole: &[u8], random: &mut Rng) -> Vec<u8> {
    if random.bool() {
        cut(whole, random)
    } else {
        flipped(whole, random)
    }
}
