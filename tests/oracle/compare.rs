//! Makes each change to a package, and compares the build that has a cache with one that has none.

use crate::changes::{self, Change};
use crate::inputs;
use crate::package::Package;
use crate::sandbox::{self, Cache, Outcome, Sandbox};
use crate::support::{announce, files_below, seed};

/// How many changes a package gets unless `KERNELSMITH_TEST_ORACLE` says otherwise.
const SAMPLE: usize = 4;

pub fn is_never_stale(package: &Package) {
    if sandbox::act_as_build_script(package) {
        return;
    }
    let sandbox = Sandbox::new(package);
    let (original, accesses) = sandbox.trace();
    if let Err(error) = &original.result {
        panic!("the unchanged package does not build: {error}");
    }
    fill_cache(package, &sandbox, &original);

    let seed = seed();
    let mut random = fastrand::Rng::with_seed(seed);
    let inputs = inputs::among(accesses, &sandbox.checkout);
    let whole = changes::whole_run(package, &sandbox.checkout, &inputs, &mut random);
    assert_covers_the_package(&whole, &sandbox);
    let total = whole.len();
    let sample = sample(whole, &mut random);

    let mut findings = Vec::new();
    let mut shown = 0;
    for change in &sample {
        let cached = sandbox.build(Cache::Warm, Some(change));
        let expected = sandbox.build(Cache::Off, Some(change));
        if !agree(&expected, &original) {
            shown += 1;
        } else if change.must_show {
            findings.push(format!(
                "{}: the corpus is at fault, since it has no effect",
                change.description
            ));
        }
        if !agree(&cached, &expected) {
            findings.push(format!(
                "{}\n    with the cache: {}\n    with none: {}",
                change.description,
                describe(&cached, &original),
                describe(&expected, &original)
            ));
        }
    }

    let summary = format!(
        "seed {seed}: {} of {total} changes made, {shown} had an effect, {} findings",
        sample.len(),
        findings.len()
    );
    announce(&format!(
        "{}, {summary}",
        std::thread::current().name().unwrap()
    ));
    assert!(findings.is_empty(), "{summary}\n{}", findings.join("\n"));
}

/// Also checks what gives the comparisons their meaning: builds repeat, and the cache is used.
fn fill_cache(package: &Package, sandbox: &Sandbox, original: &Outcome) {
    let cold = sandbox.build(Cache::Fill, None);
    let warm = sandbox.build(Cache::Warm, None);
    for outcome in [&cold, &warm] {
        assert!(
            agree(outcome, original),
            "with nothing changed, a build with the cache gives {}",
            describe(outcome, original)
        );
    }
    if package.must_be_cached {
        assert!(warm.steps_run < cold.steps_run, "the cache served no step");
    }
}

/// A misread trace, or a flag that never reached its tool, would otherwise pass in silence.
fn assert_covers_the_package(whole: &[Change], sandbox: &Sandbox) {
    for file in files_below(&sandbox.checkout) {
        if changes::renumber(&file).is_some() {
            let is_covered = whole.iter().any(|change| change.path == file);
            assert!(is_covered, "no tool was seen to read {}", file.display());
        }
    }
}

/// Half of a sample concerns the package's own names, which the system's would outnumber.
fn sample(mut whole: Vec<Change>, random: &mut fastrand::Rng) -> Vec<Change> {
    let size = match std::env::var("KERNELSMITH_TEST_ORACLE").as_deref() {
        Ok("all") => return whole,
        Ok(count) => count
            .parse()
            .expect("KERNELSMITH_TEST_ORACLE is `all` or a count"),
        Err(_) => SAMPLE,
    };
    assert!(size > 0, "a sample of no changes would check nothing");
    random.shuffle(&mut whole);
    let mut sample = Vec::new();
    while sample.len() < size && !whole.is_empty() {
        let wants_own = sample.len() % 2 == 0;
        let next = whole.iter().position(|change| change.is_own == wants_own);
        sample.push(whole.remove(next.unwrap_or(0)));
    }
    sample
}

/// Errors need not have the same words, since the first of two steps to fail may be either.
fn agree(one: &Outcome, other: &Outcome) -> bool {
    one.result.as_ref().ok() == other.result.as_ref().ok()
}

fn describe(outcome: &Outcome, original: &Outcome) -> String {
    match &outcome.result {
        Err(error) => format!("an error: {}", error.lines().next().unwrap_or_default()),
        Ok(_) if agree(outcome, original) => "the old bytes".to_owned(),
        Ok(_) => "new bytes".to_owned(),
    }
}
