//! Variables, launch modes, families, constants and the users' own types, in whole programs.

use std::fs;

use crate::launchers::cudarc_project;
use crate::nvidia_rig::{AttributeCall, NvidiaRig};
use crate::support::*;

fn with_fixture(mut project: Project, name: &str) -> Project {
    copy_tree(&fixture(name), &project.root);
    fs::rename(project.path("main.rs"), project.path("src/main.rs")).unwrap();
    // These sources need NVIDIA's own headers.
    let nvcc = required("KERNELSMITH_TEST_CUDA13").join("bin/nvcc");
    project.env("KERNELSMITH_NVCC", nvcc);
    project
}

/// Each is a statement in the program's `main`, and a part of rustc's error.
const WRONG_USES: [(&str, &str); 10] = [
    (
        "ops.lut().set(&stream, &[0.0; 15]);",
        "with a size of 16, found one with a size of 15",
    ),
    (
        "ops.primes().set(&stream, &[5, 7]);",
        "no method named `set`",
    ),
    (
        "ops.act(&stream, one, 200, &y, &y, &mut out);",
        "expected `Act`, found integer",
    ),
    (
        "ops.act(&stream, one, Act::Square, &y, &y, &mut Some(&out));",
        "BufferMut` is not satisfied",
    ),
    (
        "ops.scale::<i32>(&stream, one, 64, Default::default(), &mut ints, &mut out);",
        "`scale` was not built for `i32`",
    ),
    (
        "ops.scale(&stream, one, 64, ScaleParams::<f16>::default(), &mut out, &mut y);",
        "Element == f16",
    ),
    (
        "ops.convert(&stream, one, Act::Square, true, &y, &mut ints);",
        "Element == f32",
    ),
    (
        "ops.convert(&stream, one, Act::Square, 1, &ints, &mut y);",
        "expected `bool`, found integer",
    ),
    ("ops.add_pairs(&stream, one, &y, &mut out);", "ElementOf<"),
    (
        "ops.mapped(&stream, one, &ints, Word(0.0), &mut y);",
        "Element == Fp8",
    ),
];

#[test]
#[ignore = "needs nvcc 13, and cudarc from the registry"]
fn a_program_uses_it_all_through_cudarc_and_no_wrong_use_compiles() {
    let project = with_fixture(cudarc_project(), "cuda/whole-launch");
    let rig = NvidiaRig::new("9.0", "13.0");
    let program = project.build_program();
    assert_has(
        succeeds(rig.attach(&mut project.command(program))),
        &[
            "`scale` was not built for D = 96 with these arguments, only for D = 64, D = 128\n",
            "`scale` was not built for D = 64 with these arguments, only for D = 128\n",
            "allocations: 0 for ours",
            "all is right",
        ],
    );
    assert_driver_calls(&rig);

    let generated = files_below(&project.target.join("debug/build"))
        .into_iter()
        .find(|file| {
            file.ends_with("gpu.launchers.rs") && file.to_string_lossy().contains(&project.name)
        });
    assert_has(
        fs::read_to_string(generated.unwrap()).unwrap(),
        &[
            "#[doc = \" Looks each index up in `lut`.\"]\n    #[doc = \" \"]\n    #[doc = \" y[i] = lut[x[i]];\"]",
            "Its launch bounds allow at most 128 threads in a block.",
        ],
    );

    let main = fs::read_to_string(project.path("src/main.rs")).unwrap();
    let mut wrong =
        "let (one, mut out, mut ints) = (config(1, 1), y.clone(), stream.clone_htod(&[1_i32])?);\n"
            .to_owned();
    for (statement, _) in WRONG_USES {
        wrong += &format!("unsafe {{ {statement} }}\n");
    }
    project.write("src/main.rs", main.replace("// WRONG USES GO HERE", &wrong));
    let errors = fails(&mut project.cargo("build"));
    for (statement, error) in WRONG_USES {
        let mut own = errors
            .split("\nerror")
            .filter(|text| text.contains(statement));
        assert!(
            own.any(|text| text.contains(error)),
            "{statement} gave no `{error}`:\n{errors}"
        );
    }

    project.write(
        "src/main.rs",
        main.replace("struct Word(f32)", "struct Word(f64)"),
    );
    assert_has(
        fails(&mut project.cargo("build")),
        &["map_type(): `Word` has size 4 and alignment 4, and `crate::Word` has not"],
    );
}

fn assert_driver_calls(rig: &NvidiaRig) {
    let launches = rig.launches();
    let of = |kernel: &'static str| {
        launches
            .iter()
            .filter(move |launch| launch.kernel == kernel)
    };
    let cooperative: Vec<_> = of("two_pass").map(|launch| launch.is_cooperative).collect();
    assert_eq!(cooperative, [true, true]);
    assert_eq!(
        launches
            .iter()
            .filter(|launch| launch.is_cooperative)
            .count(),
        2
    );
    let modes: Vec<_> = of("with_params")
        .map(|launch| (launch.cluster, launch.is_programmatic))
        .collect();
    assert_eq!(
        modes,
        [(Some([16, 1, 1]), false), (None, true), (None, false)]
    );

    // nvcc 13 puts the struct's tensor map at 128, whatever alignment cudarc gives its own.
    let tensor = of("tensor").next().unwrap();
    let map = 9_u64.to_le_bytes().repeat(16);
    assert_eq!(tensor.args[0], map);
    assert_eq!(tensor.args[1][tensor.args[1].len() - 128..], map);

    let calls = rig.attribute_calls();
    let calls: Vec<_> = calls
        .iter()
        .map(|call| (&*call.kernel, call.attribute, call.value))
        .collect();
    let wanted = [
        (
            "staged",
            AttributeCall::MAX_DYNAMIC_SHARED_SIZE_BYTES,
            90_000,
        ),
        (
            "staged",
            AttributeCall::MAX_DYNAMIC_SHARED_SIZE_BYTES,
            100_000,
        ),
        (
            "with_params",
            AttributeCall::NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
            1,
        ),
    ];
    assert_eq!(calls, wanted);
}

#[test]
#[ignore = "needs nvcc 13 and clang"]
fn raw_launchers_have_it_too_and_keep_it_with_no_compiler() {
    let project = Project::new();
    project.make_crate(&[], "", "");
    let mut project = with_fixture(project, "raw-launch");
    for store in ["folder", "file"] {
        let mut update = project.cargo("run");
        update
            .env("KERNELSMITH_PREBUILT", "update")
            .env("STORE", store);
        assert_has(succeeds(&mut update), &["2 had code"]);
    }
    let checked = succeeds(project.cargo("run").env("KERNELSMITH_SKIP", "check"));
    assert_has(&checked, &["0 had code"]);
    assert!(!checked.contains("warning"), "{checked}");

    let missing = project.path("missing");
    project
        .env("KERNELSMITH_NVCC", &missing)
        .env("KERNELSMITH_CLANG", &missing);
    assert_has(
        succeeds(project.cargo("run").env("STORE", "folder")),
        &["2 had code"],
    );
    assert_has(
        succeeds(project.cargo("run").env("DOCS_RS", "1")),
        &["0 had code"],
    );
}
