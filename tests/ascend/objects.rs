//! Objects that are embedded without a toolkit: prebuilt ones, and those made elsewhere.

use std::fs;
use std::path::PathBuf;

use kernelsmith::{AscendKernel, ErrorKind};
use sha2::{Digest, Sha256};

use crate::stand_in::{FLOAT16, FLOAT32, INI, SOURCE, StandIn, add, stems};
use crate::support::assert_has;
use crate::support::damage::cut_or_flipped;

fn remove_toolkit(project: &mut StandIn) {
    let home = project.home.path().to_owned();
    project
        .env("ASCEND_HOME_PATH", "")
        .env("HOME", &home)
        .env("PATH", &home);
}

#[test]
fn a_prebuilt_folder_serves_until_any_of_its_files_changes() {
    let mut project = StandIn::new();
    let builder = AscendKernel::new("add")
        .op("AddCustom", INI)
        .file(SOURCE)
        .include("include")
        .prebuilt("prebuilt")
        .clone();
    project.write("autogen/custom_compile_options.ini", "ALL,,-DA\n");
    let mut update = project.kernels();
    update
        .env("KERNELSMITH_PREBUILT", "update")
        .env("KERNELSMITH_ASCEND_ARCH_LIST", "ascend910b ascend310p");
    let compiled = fs::read(update.add(&builder).compile().unwrap().generated_file()).unwrap();
    assert!(
        !project
            .read("prebuilt/add.manifest")
            .contains(project.home.path().to_str().unwrap())
    );

    remove_toolkit(&mut project);
    let checkout = project.second_checkout();
    checkout.write(INI, project.read(INI).replace('\n', "\r\n"));
    assert_eq!(
        fs::read(
            checkout
                .kernels()
                .add(&builder)
                .compile()
                .unwrap()
                .generated_file()
        )
        .unwrap(),
        compiled
    );
    assert_eq!(
        project
            .build(builder.clone().arch("Ascend310P1"))
            .unwrap()
            .archs(),
        ["ascend310p"]
    );
    assert_has(
        project.error(builder.clone().tiling_keys([1])),
        &["`--tiling_key=1` was added"],
    );
    for file in [
        INI,
        "include/tile.h",
        "autogen/custom_compile_options.ini",
        "autogen/custom_opc_options.ini",
    ] {
        let checkout = project.second_checkout();
        checkout.write(
            file,
            fs::read_to_string(project.path(file)).unwrap_or_default() + "# changed",
        );
        let error = checkout.kernels().add(&builder).compile().unwrap_err();
        assert_has(error, &["does not match", file.rsplit('/').next().unwrap()]);
    }
}

#[test]
fn a_prebuilt_folder_follows_the_inis_and_the_variables_of_side_files() {
    let mut project = StandIn::new();
    project.write(
        "autogen/custom_compile_options.ini",
        "ALL,,-DA=${A};-I$ASCEND_HOME_PATH/x\nOther,,-DB=$B",
    );
    project.env("A", "1");
    let kernels = |mode: &str| {
        project
            .kernels()
            .env("KERNELSMITH_PREBUILT", mode)
            .add(add().prebuilt("prebuilt"))
            .clone()
    };
    kernels("update").compile().unwrap();
    kernels("check")
        .env("B", "2")
        .env("ASCEND_HOME_PATH", "")
        .compile()
        .unwrap();
    assert_has(
        kernels("check").env("A", "2").compile().unwrap_err(),
        &["`A=1` became `A=2`"],
    );

    project.write("autogen/aic-ascend310p-ops-info.ini", project.read(INI));
    assert_has(
        kernels("check").compile().unwrap_err(),
        &["became `ascend910b ascend310p`"],
    );
    assert_eq!(kernels("update").compile().unwrap().archs().len(), 2);
    project.remove(INI);
    assert_eq!(kernels("update").compile().unwrap().archs(), ["ascend310p"]);
}

/// Builds the operator, puts its files in `folder`, and returns the first object.
fn made_elsewhere(project: &mut StandIn, folder: &str) -> PathBuf {
    for file in project.build(&add()).unwrap().files() {
        project.write(
            PathBuf::from(folder).join(file.file_name().unwrap()),
            fs::read(&file).unwrap(),
        );
    }
    remove_toolkit(project);
    project.path(format!("{folder}/{FLOAT16}.o"))
}

#[test]
fn an_object_made_elsewhere_takes_its_soc_from_its_path_the_builder_or_its_flags() {
    let mut project = StandIn::new();
    made_elsewhere(&mut project, "vendor");
    let foreign = |glob: &str| AscendKernel::new("add").objects([glob]).clone();
    let built = project.build(&foreign("vendor/*.o")).unwrap();
    assert_eq!(
        (stems(&built), built.archs()),
        (vec![FLOAT32.into(), FLOAT16.into()], vec!["ascend910b"])
    );
    assert_has(
        fs::read_to_string(built.generated_file()).unwrap(),
        &["x:required:float32:ND"],
    );
    assert_eq!(
        project
            .build(foreign("vendor/*.o").arch("ascend910_93"))
            .unwrap()
            .archs(),
        ["ascend910_93"]
    );
    fs::rename(project.path("vendor"), project.path("ascend910_93")).unwrap();
    assert_eq!(
        project.build(&foreign("ascend910_93/*.o")).unwrap().archs(),
        ["ascend910_93"]
    );

    project.remove(format!("ascend910_93/{FLOAT16}.json"));
    assert_has(
        project.error(&foreign("ascend910_93/*.o")),
        &[&format!("there is no {FLOAT16}.json beside it")],
    );
}

#[test]
fn damage_is_an_error_and_never_a_panic() {
    let mut project = StandIn::new();
    let object = made_elsewhere(&mut project, "ascend910b");
    let (bytes, json) = (
        fs::read(&object).unwrap(),
        fs::read_to_string(object.with_extension("json")).unwrap(),
    );
    let sha256 = |bytes: &[u8]| {
        Sha256::digest(bytes)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    };
    let mut random = fastrand::Rng::with_seed(7);
    let mut refused = [0; 3];
    for round in 0..300 {
        let damaged = cut_or_flipped(&bytes, &mut random);
        // The third kind has a matching hash, so that the damage reaches the ELF reader.
        let (bytes, json) = match round % 3 {
            0 => (damaged, json.clone().into_bytes()),
            1 => (bytes.clone(), cut_or_flipped(json.as_bytes(), &mut random)),
            _ => (
                damaged.clone(),
                json.replace(&sha256(&bytes), &sha256(&damaged))
                    .into_bytes(),
            ),
        };
        project
            .write(&object, bytes)
            .write(object.with_extension("json"), json);
        if let Err(error) = project.build(AscendKernel::new("add").objects([&object])) {
            assert_eq!(error.kind(), ErrorKind::InvalidObject, "{error}");
            refused[round % 3] += 1;
        }
    }
    assert!(
        refused[0] == 100 && refused[1] > 50 && refused[2] > 30,
        "{refused:?}"
    );
}
