//! Choosing few architectures that between them take each branch of a source's tests of `__CUDA_ARCH__`.
//!
//! This only decides where to look for kernels. What a kernel is like is always the compiler's word.

use std::collections::BTreeSet;

use crate::embedded::cuda::{Arch, Suffix};
use crate::pipeline::compile::front_end::ArchTests;

/// The architectures at which some tests of `__CUDA_ARCH__` change their result.
#[derive(Default)]
struct Thresholds {
    /// From each of these on, some test has another result.
    starts: BTreeSet<u32>,
    /// Those whose own features are tested for, which only a name such as `compute_90a` has.
    specific: BTreeSet<u32>,
    /// Whether a test compares with a macro, and so with any number.
    has_unknown: bool,
}

impl Thresholds {
    /// `tests` has one directive, such as `#if __CUDA_ARCH__ >= 800`, on each line.
    fn of(tests: &str) -> Self {
        let mut thresholds = Self::default();
        for test in tests.lines() {
            let numbers = arch_numbers(test);
            if test.contains("_FEAT_") || test.contains("_SPECIFIC__") {
                thresholds.specific.extend(&numbers);
            }
            // `>=` and `<` change their result at the number itself. All others may do so after it.
            let changes_after = test.replace(">=", "").contains(['>', '=']);
            for &number in &numbers {
                thresholds.starts.insert(number);
                if changes_after {
                    thresholds.starts.insert(number + 1);
                }
            }
            let comparisons = test.matches("__CUDA_ARCH__").count() - count_defined_checks(test);
            if comparisons > numbers.len() {
                thresholds.has_unknown = true;
            }
        }
        thresholds
    }

    /// Whether every test has the same result for both.
    fn are_alike(&self, first: u32, second: u32) -> bool {
        if first == second {
            return true;
        }
        if self.has_unknown {
            return false;
        }
        let mut starts = self.starts.iter();
        starts.all(|&start| (first < start) == (second < start))
    }
}

/// How often a test only asks whether the macro is defined, with `#ifdef`, `#ifndef` or `defined`.
fn count_defined_checks(test: &str) -> usize {
    let packed = test.replace([' ', '\t', '('], "");
    packed.matches("def__CUDA_ARCH__").count() + packed.matches("defined__CUDA_ARCH__").count()
}

/// The architectures that tests name: 90 for both `__CUDA_ARCH__ == 900` and `__CUDA_ARCH_FEAT_SM90_ALL`.
pub(super) fn arch_numbers(tests: &str) -> Vec<u32> {
    let mut numbers = Vec::new();
    for word in tests.split(|c: char| !c.is_ascii_alphanumeric()) {
        if let Some(number) = word.strip_prefix("SM") {
            numbers.extend(number.parse::<u32>().ok().filter(|number| *number < 300));
        } else if let Ok(value) = word.parse::<u32>()
            // A larger number on such a line is a version of CUDA.
            && (300..3000).contains(&value)
        {
            numbers.push(value / 10);
        }
    }
    numbers
}

/// Those of `allowed` that are needed beside `built`. Both are sorted.
pub(super) fn choose(allowed: &[Arch], built: &[Arch], tests: &ArchTests) -> Vec<Arch> {
    let beside_kernels = Thresholds::of(&tests.beside_kernels);
    let all = Thresholds::of(&tests.all);
    let plain = without_suffix(allowed);

    // A header with no kernel may still define what decides on one, so both ends are always candidates.
    let mut candidates: Vec<&Arch> = Vec::new();
    candidates.extend(plain.first());
    for &start in &beside_kernels.starts {
        candidates.extend(plain.iter().find(|arch| arch.number >= start));
    }
    candidates.extend(plain.last());

    // One that takes the same branches as an earlier one would show nothing new.
    let mut covered = without_suffix(built);
    let mut chosen = Vec::new();
    for &arch in candidates {
        let is_covered = covered
            .iter()
            .any(|other| all.are_alike(other.number, arch.number));
        if !is_covered {
            covered.push(arch);
            chosen.push(arch);
        }
    }
    for arch in allowed {
        if arch.suffix == Suffix::Specific && beside_kernels.specific.contains(&arch.number) {
            chosen.push(*arch);
        }
    }
    chosen
}

fn without_suffix(archs: &[Arch]) -> Vec<Arch> {
    let mut plain = archs.to_vec();
    plain.retain(|arch| arch.suffix == Suffix::Plain);
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(built: &str, beside_kernels: &str, elsewhere: &str) -> String {
        let parse = |list: &str| -> Vec<_> { list.split(' ').filter_map(Arch::parse).collect() };
        let tests = ArchTests {
            beside_kernels: beside_kernels.into(),
            all: format!("{beside_kernels}\n{elsewhere}"),
        };
        let chosen = choose(&parse("75 80 86 89 90 90a 100 120"), &parse(built), &tests);
        let names: Vec<_> = chosen.iter().map(Arch::to_string).collect();
        names.join(" ").replace("sm_", "")
    }

    #[test]
    fn each_branch_is_taken_once() {
        for (built, beside_kernels, elsewhere, expected) in [
            (
                "80",
                "#ifdef __CUDA_ARCH__\n#if !defined( __CUDA_ARCH__ )",
                "",
                "",
            ),
            (
                "120",
                "#if __CUDA_ARCH__ >= 800",
                "#if __CUDA_ARCH__ < 600",
                "75",
            ),
            (
                "75",
                "#if __CUDA_ARCH__ >= 1000\n#elif __CUDA_ARCH__ >= 900",
                "",
                "90 100",
            ),
            ("75", "#if __CUDA_ARCH__ == 860", "", "86 89"),
            ("75", "#if __CUDA_ARCH__ > 800", "", "80 86"),
            ("80", "#if __CUDA_ARCH__ >= HOPPER", "", "75 120"),
            (
                "80",
                "",
                "#if __CUDA_ARCH__ >= 900\n#if __CUDA_ARCH__ >= 1000",
                "120",
            ),
            ("90a", "#ifdef __CUDA_ARCH_FEAT_SM90_ALL", "", "75 90 90a"),
        ] {
            assert_eq!(
                sample(built, beside_kernels, elsewhere),
                expected,
                "{beside_kernels}"
            );
        }
    }
}
