//! Reading numbers from untrusted bytes.

/// The little-endian number of `N` bytes at an offset.
pub(super) fn number<const N: usize>(bytes: &[u8], offset: usize) -> Option<u64> {
    let mut wide = [0; 8];
    wide[..N].copy_from_slice(bytes.get(offset..)?.get(..N)?);
    Some(u64::from_le_bytes(wide))
}

/// Limits the work on a damaged file, which can name the same bytes over and over. A real one shares few.
pub(super) struct Budget {
    pub bytes_left: usize,
}

impl Budget {
    /// `None` once it is used up.
    pub fn spend(&mut self, bytes: usize) -> Option<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes)?;
        Some(())
    }
}
