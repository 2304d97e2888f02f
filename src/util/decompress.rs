//! Decompression of the objects in offload bundles and fatbins.
//!
//! A reader passes the declared sizes of all of a file's compressed entries to [`check_total`], and then calls
//! [`decompress`] for each. No entry may outgrow its declared size, so the limit holds for the real sizes too.

use crate::{Error, Result};

/// Whether [`decompress`] can succeed. A reader that can do without an entry's contents asks this first.
pub(crate) const IS_AVAILABLE: bool = cfg!(feature = "decompress");

/// The most that one file may decompress to, all its entries together.
pub(crate) const MAX_DECOMPRESSED_SIZE: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// One zstd frame. Padding may follow it.
    Zstd,
    /// One LZ4 block, with no frame around it and no padding after it.
    #[cfg(any(feature = "cuda", test))]
    Lz4Block,
    /// One zlib stream. Padding may follow it.
    #[cfg(any(feature = "amdgpu", test))]
    Zlib,
}

/// Refuses a file whose entries, by their declared sizes, are over the limit together.
pub(crate) fn check_total(declared_sizes: impl IntoIterator<Item = u64>) -> Result<()> {
    let total = declared_sizes.into_iter().fold(0, u64::saturating_add);
    if total <= MAX_DECOMPRESSED_SIZE {
        return Ok(());
    }
    Err(Error::object(format!(
        "it says that it decompresses to {} MiB, and the limit for one file is {} MiB",
        total.div_ceil(1 << 20),
        MAX_DECOMPRESSED_SIZE >> 20
    ))
    .help("if it is not damaged, split it into smaller files or make it without compression"))
}

/// Returns exactly `declared_size` bytes, or an error.
pub(crate) fn decompress(method: Method, compressed: &[u8], declared_size: u64) -> Result<Vec<u8>> {
    check_total([declared_size])?;
    let size = declared_size as usize;
    let plain = decode(method, compressed, size)?;
    if plain.len() != size {
        return Err(damaged(format!(
            "it gives {} bytes where its header says {size}",
            plain.len()
        )));
    }
    Ok(plain)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::object(format!(
        "its compressed data is damaged or cut short: {cause}"
    ))
    .help("copy or build the file again")
}

#[cfg(not(feature = "decompress"))]
fn decode(_: Method, _: &[u8], _: usize) -> Result<Vec<u8>> {
    Err(Error::input(
        "it is compressed, and kernelsmith was built without its `decompress` feature",
    )
    .help("add `decompress` to kernelsmith's features under [build-dependencies] in Cargo.toml"))
}

/// Stops soon after `max_size` bytes. Memory grows with the data, whatever `max_size` is.
#[cfg(feature = "decompress")]
fn decode(method: Method, mut compressed: &[u8], max_size: usize) -> Result<Vec<u8>> {
    match method {
        Method::Zstd => {
            use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

            let mut decoder = FrameDecoder::new();
            // Clang asks for windows above the default limit. A new decoder reserves nothing for its window.
            decoder.set_max_window_size(u64::MAX);
            decoder.init(&mut compressed).map_err(damaged)?;
            let strategy = BlockDecodingStrategy::UptoBytes(max_size + 1);
            let finished = decoder
                .decode_blocks(&mut compressed, strategy)
                .map_err(damaged)?;
            if !finished {
                return Err(damaged(format!(
                    "it gives more than the {max_size} bytes that its header says"
                )));
            }
            Ok(decoder.collect().unwrap_or_default())
        }
        #[cfg(any(feature = "cuda", test))]
        Method::Lz4Block => {
            // The decoder needs its whole buffer at once, but no byte of LZ4 stands for more than 255.
            let mut plain = vec![0; max_size.min(compressed.len().saturating_mul(255))];
            let length =
                lz4_flex::block::decompress_into(compressed, &mut plain).map_err(damaged)?;
            plain.truncate(length);
            Ok(plain)
        }
        #[cfg(any(feature = "amdgpu", test))]
        Method::Zlib => {
            miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(compressed, max_size)
                .map_err(damaged)
        }
    }
}

#[cfg(all(test, feature = "decompress"))]
mod tests {
    use super::*;

    fn text() -> Vec<u8> {
        (0..500)
            .flat_map(|number| format!("kernel {number}\n").into_bytes())
            .collect()
    }

    fn compressed_forms(plain: &[u8]) -> [(Method, Vec<u8>); 3] {
        let mut lz4 = vec![0; lz4_flex::block::get_maximum_output_size(plain.len())];
        let length = lz4_flex::block::compress_into(plain, &mut lz4).unwrap();
        lz4.truncate(length);
        [
            (
                Method::Zstd,
                ruzstd::encoding::compress_to_vec(
                    plain,
                    ruzstd::encoding::CompressionLevel::Fastest,
                ),
            ),
            (Method::Lz4Block, lz4),
            (
                Method::Zlib,
                miniz_oxide::deflate::compress_to_vec_zlib(plain, 6),
            ),
        ]
    }

    #[test]
    fn only_the_true_size_is_accepted() {
        let plain = text();
        let size = plain.len() as u64;
        for (method, compressed) in compressed_forms(&plain) {
            assert_eq!(decompress(method, &compressed, size).unwrap(), plain);
            for wrong in [0, size - 1, size + 1, MAX_DECOMPRESSED_SIZE] {
                let error = decompress(method, &compressed, wrong)
                    .unwrap_err()
                    .to_string();
                assert!(error.contains("damaged"), "{method:?}, {wrong}: {error}");
            }
        }
    }

    #[test]
    fn the_limit_is_for_all_entries_together() {
        let half = MAX_DECOMPRESSED_SIZE / 2;
        check_total([half, half]).unwrap();
        for sizes in [[half, half + 1], [u64::MAX, 2]] {
            assert!(
                check_total(sizes)
                    .unwrap_err()
                    .to_string()
                    .contains("the limit for one file is 256 MiB")
            );
        }
    }

    #[test]
    fn a_frame_that_outgrows_its_declared_size_is_stopped() {
        // A window of 1 TiB, then blocks that each repeat one byte 128 Ki times: 128 GiB in all.
        let mut frame = vec![0x28, 0xb5, 0x2f, 0xfd, 0, 30 << 3];
        frame.extend([0x02, 0x00, 0x10, 0xaa].repeat(1 << 20));
        let error = decompress(Method::Zstd, &frame, 1000)
            .unwrap_err()
            .to_string();
        assert!(error.contains("more than the 1000 bytes"), "{error}");
    }

    #[test]
    fn damaged_data_never_panics() {
        let plain = text();
        let mut random = fastrand::Rng::with_seed(1);
        for (method, compressed) in compressed_forms(&plain) {
            assert!(
                decompress(
                    method,
                    &compressed[..compressed.len() / 2],
                    plain.len() as u64
                )
                .is_err()
            );
            for _ in 0..200 {
                let mut mutated = compressed.clone();
                mutated[random.usize(..compressed.len())] = random.u8(..);
                if let Ok(bytes) = decompress(method, &mutated, plain.len() as u64) {
                    assert_eq!(bytes.len(), plain.len());
                }
            }
        }
    }
}
