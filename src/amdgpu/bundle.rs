//! Clang offload bundles: a table of IDs, offsets and sizes, then the code objects.

use super::TRIPLE;

pub(super) const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// HIP's runtime maps the objects where they lie.
pub(super) const ALIGNMENT: usize = 4096;
/// Empty, and ignored by the runtime, but clang's tools need one. It is the same for every host.
pub(super) const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
const MOST_ENTRIES: u64 = 1024;

pub(super) fn id(target: &str) -> String {
    format!("hipv4-{TRIPLE}--{target}")
}

pub(super) fn write(objects: &[(String, Vec<u8>)]) -> Vec<u8> {
    let device = objects.iter().map(|(target, bytes)| (id(target), bytes.as_slice()));
    let entries: Vec<_> = std::iter::once((HOST_ID.to_owned(), &[][..])).chain(device).collect();
    let mut table = [MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut bundle = vec![0; table.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>()];
    for (id, bytes) in entries {
        bundle.resize(bundle.len().next_multiple_of(ALIGNMENT), 0);
        table.extend([bundle.len(), bytes.len(), id.len()].iter().flat_map(|number| (*number as u64).to_le_bytes()));
        table.extend(id.as_bytes());
        bundle.extend(bytes);
    }
    bundle[..table.len()].copy_from_slice(&table);
    bundle
}

/// The AMD code objects, or `None` when the table is damaged.
pub(super) fn objects(bundle: &[u8]) -> Option<Vec<&[u8]>> {
    fn number(table: &mut &[u8]) -> Option<usize> {
        usize::try_from(u64::from_le_bytes(table.split_off(..8)?.try_into().ok()?)).ok()
    }
    let mut table = bundle.strip_prefix(MAGIC)?;
    let mut objects = Vec::new();
    let mut unclaimed = bundle.len();
    for _ in 0..number(&mut table).filter(|count| *count as u64 <= MOST_ENTRIES)? {
        let (offset, size, id_length) = (number(&mut table)?, number(&mut table)?, number(&mut table)?);
        // Entries that overlap could make a small file cost much.
        unclaimed = unclaimed.checked_sub(size)?;
        if String::from_utf8_lossy(table.split_off(..id_length)?).contains(TRIPLE) {
            objects.push(bundle.get(offset..)?.get(..size)?);
        }
    }
    Some(objects)
}
