//! Feeds a parser damaged copies of real input. `KERNELSMITH_TEST_FUZZ_SECONDS` makes a longer run with a new seed.

mod mutator;

use std::path::Path;
use std::time::{Duration, Instant};

use super::{digest, fs};

const QUICK_ROUNDS: usize = 300;

/// The fixtures whose names end in one of these ways.
pub(crate) fn fixtures(ends: &[&str]) -> Vec<Vec<u8>> {
    let mut files = fs::files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures"));
    files.retain(|file| ends.iter().any(|end| fs::file_name(file).ends_with(end)));
    files.iter().map(|file| fs::read(file).unwrap()).collect()
}

/// `parse` says whether it took the input. It must take some, and refuse some, or the damage does not reach it.
#[allow(clippy::disallowed_methods)]
pub(crate) fn bytes(samples: &[Vec<u8>], parse: impl Fn(&[u8]) -> bool) {
    let seconds = std::env::var("KERNELSMITH_TEST_FUZZ_SECONDS").map(|text| text.parse().unwrap());
    let seed = if seconds.is_ok() {
        fastrand::u64(..)
    } else {
        1
    };
    let end = Instant::now() + Duration::from_secs(seconds.unwrap_or(0));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rounds = 0;
    let mut taken = 0;
    println!("seed {seed}");
    while rounds < QUICK_ROUNDS || Instant::now() < end {
        let sample = random.choice(samples).unwrap();
        let input = mutator::mutated(sample, &mut random);
        rounds += 1;
        taken += usize::from(parse(&input));
    }
    println!("{rounds} inputs");
    assert!(0 < taken && taken < rounds, "it took {taken} of {rounds}");
}

pub(crate) fn text(samples: &[Vec<u8>], parse: impl Fn(&str) -> bool) {
    bytes(samples, |input| parse(&String::from_utf8_lossy(input)));
}

/// Gives each damaged record a right checksum, which would otherwise refuse them all.
pub(crate) fn records(samples: &[Vec<u8>], parse: impl Fn(&str) -> bool) {
    text(samples, |input| {
        let body = &input[..input.trim_end().rfind('\n').map_or(0, |end| end + 1)];
        parse(&format!(
            "{body}{}{}\n",
            super::record::CHECKSUM,
            digest(body.as_bytes())
        ))
    });
}
