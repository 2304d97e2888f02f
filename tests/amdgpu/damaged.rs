//! A damaged file is an error, or still reads. It never makes a reader panic.

use std::fs;

use kernelsmith::ErrorKind;

use crate::foreign::*;
use crate::mixed;
use crate::support::damage::{cut, mutator::mutated};
use crate::support::*;

const ROUNDS: usize = 300;

fn assert_survives_damage(project: &Project, whole: &[u8]) {
    assert!(!import(project, whole).unwrap()[0].kernels.is_empty());
    let mut random = fastrand::Rng::with_seed(7);
    let mut refused = 0;
    for _ in 0..ROUNDS {
        assert_eq!(
            import(project, &cut(whole, &mut random))
                .unwrap_err()
                .kind(),
            ErrorKind::InvalidObject
        );
        if let Err(error) = import(project, &mutated(whole, &mut random)) {
            assert_eq!(error.kind(), ErrorKind::InvalidObject, "{error}");
            assert_has(error, &["imported.co: "]);
            refused += 1;
        }
    }
    assert!(refused > ROUNDS / 4, "only {refused} were refused");
}

#[test]
#[ignore = "needs LLVM 22"]
fn compiled_objects_and_bundles() {
    let project = project();
    for bundle in [false, true] {
        let artifacts = project
            .kernels()
            .add(mixed().bundle(bundle))
            .compile()
            .unwrap();
        assert_survives_damage(&project, &fs::read(&artifacts.files()[0]).unwrap());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn assembled_objects() {
    let project = project();
    for source in [source(), source_without_metadata()] {
        assert_survives_damage(&project, &assemble(&project, &source, "-mcpu=gfx942"));
    }
}

#[cfg(feature = "decompress")]
#[test]
#[ignore = "needs LLVM 22"]
fn compressed_bundles() {
    let project = project();
    for version in [2, 3] {
        assert_survives_damage(
            &project,
            &bundle(&project, &["gfx942", "gfx1100"], Some(version)),
        );
    }
}
