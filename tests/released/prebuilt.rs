//! Version 1 prebuilt folders open whole with no toolchain, and only while they match.

use std::fs;

use crate::build_script::{ADD_DEFINE, NO_PREBUILT};
use crate::cases;
use crate::package::{Package, Script, Tools, read, recorded, recorded_path};
use crate::support::{assert_has, files_below};

/// A user's build must turn to the compiler, which is missing, and an author's check must name the cause.
#[track_caller]
fn assert_refused<'a>(what: &str, script: impl Fn() -> Script<'a>) {
    assert!(
        script().run().error().is_some(),
        "the folder was used despite {what}"
    );
    let check = script().env("KERNELSMITH_PREBUILT", "check").run();
    assert!(
        check.error().is_some_and(
            |error| error.starts_with("Prebuilt: ") && !error.contains("must be renewed")
        ),
        "{what}:\n{}",
        check.0
    );
}

/// The first release recorded no spills for CUDA, so they are read from its machine code. None of it spills.
fn expected_facts(case: &str) -> Vec<String> {
    let mut lines = recorded("facts.txt", case);
    if case.starts_with("cuda_") && cfg!(feature = "cuda") {
        for line in &mut lines {
            *line = line.replace("Some(0), Some(0), None,", "Some(0), Some(0), Some(0),");
        }
    }
    lines
}

#[test]
#[cfg(feature = "cli")]
fn every_recorded_folder_has_a_case() {
    let mut manifests = Vec::new();
    for file in files_below(&recorded_path("workspace/package/prebuilt")) {
        if file
            .extension()
            .is_some_and(|extension| extension == "manifest")
        {
            assert!(
                read(&file).starts_with("kernelsmith-prebuilt\t1\n"),
                "{} was written again",
                file.display()
            );
            manifests.push(file.file_stem().unwrap().to_str().unwrap().to_owned());
        }
    }
    let mut names: Vec<_> = cases::all().iter().map(|case| case.name).collect();
    names.sort();
    assert_eq!(manifests, names);
}

#[test]
fn each_gives_the_same_files_and_facts_and_is_left_as_it_was() {
    let package = Package::new(Tools::Missing);
    for case in cases::all() {
        let expected = expected_facts(case.name);
        assert_eq!(package.script(case.name).succeeds().result(), expected);
        assert_eq!(
            package
                .script(case.name)
                .env("DOCS_RS", "1")
                .succeeds()
                .result(),
            expected
        );
    }
    let contents = |dir| {
        files_below(dir)
            .into_iter()
            .map(|file| fs::read(file).unwrap())
            .collect::<Vec<_>>()
    };
    let (now, then) = (
        package.path("prebuilt"),
        recorded_path("workspace/package/prebuilt"),
    );
    assert!(
        contents(&now) == contents(&then),
        "a build changed the prebuilt folder"
    );
}

#[test]
fn a_check_tells_the_author_to_renew_each() {
    let package = Package::new(Tools::Missing);
    for case in cases::all() {
        let script = package.script(case.name);
        let output = script.env("KERNELSMITH_PREBUILT", "check").run();
        assert_has(
            output.error().unwrap_or_default(),
            &["must be renewed", "KERNELSMITH_PREBUILT=update"],
        );
    }
}

#[test]
fn each_opens_in_a_checkout_with_crlf_line_ends() {
    let package = Package::new(Tools::Missing);
    for file in files_below(&package.path("")) {
        // Imported objects are embedded as they are.
        let is_imported = file.starts_with(package.path("imported"));
        if let Some(text) = fs::read_to_string(&file)
            .ok()
            .filter(|text| !text.contains('\0') && !is_imported)
        {
            fs::write(&file, text.replace('\n', "\r\n")).unwrap();
        }
    }
    for case in cases::all() {
        assert_eq!(
            package.script(case.name).succeeds().result(),
            expected_facts(case.name)
        );
    }
}

#[test]
fn a_changed_setting_or_variable_is_refused() {
    let package = Package::new(Tools::Missing);
    for case in cases::all() {
        let name = case.name;
        assert_refused(&format!("a new define in {name}"), || {
            package.script(name).change(ADD_DEFINE)
        });
        for setting in case.settings {
            assert_refused(&format!("{name} without {setting}"), || {
                package.script(name).change(setting)
            });
        }
        for (variable, _) in case.variables {
            assert_refused(&format!("{name} with another {variable}"), || {
                package.script(name).env(variable, "-lz")
            });
        }
    }
}

#[test]
fn a_changed_source_or_header_is_refused() {
    let package = Package::new(Tools::Missing);
    for case in cases::all() {
        for input in case.inputs {
            // Each of these files has a digit that matters, and stays valid with another.
            let mut text = read(package.path(input));
            let digit = text
                .rfind(|c: char| c.is_ascii_digit())
                .unwrap_or_else(|| panic!("{input} has no digit"));
            text.replace_range(
                digit..=digit,
                if text[digit..].starts_with('7') {
                    "8"
                } else {
                    "7"
                },
            );
            let what = format!("a change to {input} in {}", case.name);
            package.with_file(input, &text, || {
                assert_refused(&what, || package.script(case.name))
            });
        }
    }
}

#[test]
fn a_new_file_that_the_compiler_would_read_is_refused() {
    let package = Package::new(Tools::Missing);
    let new_files = [
        // These would hide a header of the same name.
        ("amd_headers", "amd/params.h"),
        ("amd_headers", "include/made.h"),
        ("amd_headers", "flagged/rooted.h"),
        // A glob matches it.
        ("amd_settings", "amd/more.cl"),
        // It would hide a module of Python's.
        #[cfg(feature = "cli")]
        ("amd_python", "passes/pathlib.py"),
        #[cfg(feature = "cli")]
        (
            "ascend_settings",
            "ascend/single/custom_compile_options.ini",
        ),
    ];
    for (case, file) in new_files {
        package.with_file(file, "\n", || {
            assert_refused(&format!("the new {file}"), || package.script(case))
        });
    }
    package.with_file("include/unrelated.h", "\n", || {
        package.script("amd_headers").succeeds()
    });
}

#[test]
fn fewer_architectures_are_served_and_others_are_refused() {
    let package = Package::new(Tools::Missing);
    let requests = [
        (
            "amd_plain",
            "KERNELSMITH_AMDGPU_ARCH_LIST",
            "gfx11-generic",
            "gfx908",
        ),
        (
            "cuda_fatbin",
            "KERNELSMITH_CUDA_ARCH_LIST",
            "sm_80",
            "sm_75",
        ),
        #[cfg(feature = "cli")]
        (
            "ascend_plain",
            "KERNELSMITH_ASCEND_ARCH_LIST",
            "ascend310p",
            "ascend310b",
        ),
    ];
    for (case, variable, present, absent) in requests {
        assert_has(
            package.script(case).env(variable, present).succeeds().0,
            &[&format!("archs [{present:?}]")],
        );
        assert_refused(absent, || package.script(case).env(variable, absent));
    }
    for library in ["cuda_static", "cuda_extension"] {
        assert_refused("another target", || {
            package
                .script(library)
                .env("TARGET", "aarch64-unknown-linux-gnu")
        });
    }
    package
        .script("cuda_fatbin")
        .env("TARGET", "aarch64-unknown-linux-gnu")
        .succeeds();
}

#[test]
fn a_damaged_object_or_manifest_is_refused() {
    let package = Package::new(Tools::Missing);
    let object = files_below(&package.path("prebuilt/cuda_fatbin")).remove(0);
    package.with_file(object.to_str().unwrap(), "damaged", || {
        assert_refused("a damaged object", || package.script("cuda_fatbin"));
    });
    let manifest = "prebuilt/cuda_fatbin.manifest";
    package.with_file(
        manifest,
        &read(package.path(manifest)).replace("arg-bytes=", "arg-bytes=1"),
        || {
            assert_refused("an edited manifest", || package.script("cuda_fatbin"));
        },
    );
}

/// Shows that the tests above pass because of the folders, and not because a toolchain was found after all.
#[test]
fn without_its_folder_no_case_builds() {
    let package = Package::new(Tools::Missing);
    for case in cases::all() {
        assert!(
            package
                .script(case.name)
                .change(NO_PREBUILT)
                .run()
                .error()
                .is_some(),
            "{}",
            case.name
        );
    }
}
