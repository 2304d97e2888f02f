//! A damaged file is an error, or still reads. It never makes a reader panic.

use kernelsmith::ErrorKind;

use crate::support::assert_has;
use crate::support::damage::{cut, mutator::mutated};
use crate::*;

const ROUNDS: usize = 300;

fn assert_survives_damage(toolkit: &Path, flags: &str) {
    let project = bare_project();
    nvcc(&project, toolkit, &format!("{flags} saxpy.cu -o whole"));
    let whole = std::fs::read(project.path("whole")).unwrap();
    let import = |bytes: &[u8]| {
        project
            .write("damaged", bytes)
            .kernels()
            .add(CudaExt::new("ops").objects(["damaged"]))
            .compile()
    };
    import(&whole).unwrap();

    let mut random = fastrand::Rng::with_seed(3);
    let mut refused = 0;
    for round in 0..ROUNDS {
        let is_cut = round % 5 == 0;
        let bytes = if is_cut {
            cut(&whole, &mut random)
        } else {
            mutated(&whole, &mut random)
        };
        match import(&bytes) {
            // PTX that ends before a kernel or after one is whole.
            Ok(_) => assert!(
                !is_cut || flags.starts_with("-ptx"),
                "{flags}: cut short in round {round}"
            ),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::InvalidObject, "{flags}: {error}");
                assert_has(error, &["damaged: "]);
                refused += usize::from(!is_cut);
            }
        }
    }
    assert!(
        refused > ROUNDS / 10,
        "{flags}: only {refused} were refused"
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn plain_objects() {
    for flags in [
        "-cubin -arch=sm_90a",
        "-ptx -arch=compute_100",
        "-fatbin -arch=sm_80 --no-compress",
    ] {
        assert_survives_damage(&light_cuda(), flags);
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn compressed_fatbins() {
    for mode in ["size", "speed"] {
        assert_survives_damage(
            &light_cuda(),
            &format!("-fatbin -arch=sm_80 -Xfatbin=-compress-all --compress-mode={mode}"),
        );
    }
}

#[test]
#[ignore = "needs the newest nvcc"]
fn concatenated_fatbins() {
    assert_survives_damage(
        &newest(),
        "-fatbin --concat -arch=compute_80 -code=sm_80,sm_86",
    );
}
