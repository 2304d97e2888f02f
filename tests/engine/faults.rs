//! Each fault ends in a right build or a clear error, and the next build is right.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::*;
use crate::{BUILD_RS, builder, clean_object, compiled, count, object, three_kernels};

fn scripted() -> (Project, PathBuf) {
    let project = three_kernels();
    let script = project
        .make_crate(&[], BUILD_RS, "fn main() {}")
        .build_script();
    compiled(&project);
    (project, script)
}

fn set_value(project: &Project, value: u64) {
    project.write("second/nested/value.h", format!("#define VALUE {value}"));
}

fn embedded(project: &Project) -> Vec<u8> {
    fs::read(
        project
            .out()
            .join("kernelsmith/k/amdgcn-amd-amdhsa--gfx90a.so"),
    )
    .unwrap()
}

#[track_caller]
fn assert_builds_right(project: &Project, script: &Path) -> String {
    let text = succeeds(&mut project.as_build_script(script));
    assert!(embedded(project) == clean_object(project, &builder()));
    text
}

#[test]
#[ignore = "needs LLVM 22"]
fn kill_nine_at_random_moments() {
    let (project, script) = scripted();
    let mut random = fastrand::Rng::with_seed(9);
    set_value(&project, 0);
    let clock = Instant::now();
    succeeds(&mut project.as_build_script(&script));
    let (mut span, mut kills, mut value) = (clock.elapsed(), 0, 100);
    while kills < count("KERNELSMITH_TEST_KILLS", 10) {
        value += 1;
        set_value(&project, value);
        if random.bool() {
            fs::rename(project.out(), project.home.path().join(value.to_string())).unwrap();
        }
        let mut build = crate::support::os::in_own_group(&mut project.as_build_script(&script))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(span.mul_f64(random.f64()));
        // Either the script alone, whose compilers then live on, or all of them.
        let whom = format!("{}{}", if random.bool() { "-" } else { "" }, build.id());
        outcome(Command::new("sh").args(["-c", "kill -9 $0", &whom]));
        match build.wait().unwrap().code() {
            None => (kills, span) = (kills + 1, span.mul_f64(1.02)),
            Some(0) => span = span.mul_f64(0.9),
            Some(code) => panic!("the build exited with {code}"),
        }
        assert_builds_right(&project, &script);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn eight_builds_at_once_share_one_cache_while_it_is_trimmed() {
    let (mut project, script) = scripted();
    let mut clean_objects = HashMap::new();
    for (limit, values) in [
        ("1G", [7; 8]),
        ("40K", [1, 2, 3, 4, 1, 2, 3, 4]),
        ("40K", [4, 3, 2, 1, 4, 3, 2, 1]),
    ] {
        project.env("KERNELSMITH_CACHE_SIZE", limit);
        let checkouts = values.map(|_| project.second_checkout());
        checkouts
            .iter()
            .zip(values)
            .for_each(|(checkout, value)| set_value(checkout, value));
        let builds = checkouts.each_ref().map(|checkout| {
            checkout
                .as_build_script(&script)
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        });
        assert!(
            builds
                .into_iter()
                .all(|mut build| build.wait().unwrap().success())
        );
        if limit == "1G" {
            assert_eq!(compiled(&project), "a b", "only one of the eight compiles");
        }
        for (checkout, value) in checkouts.iter().zip(values) {
            let expected = clean_objects
                .entry(value)
                .or_insert_with(|| clean_object(checkout, &builder()));
            assert!(embedded(checkout) == *expected);
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_cache_file_cut_or_with_a_flipped_byte() {
    let mut project = three_kernels();
    // Not the spy, so that the compiler's probes are in the cache too.
    let good = object(project.env("KERNELSMITH_CLANG", "clang-22"), &builder());
    let mut random = fastrand::Rng::with_seed(3);
    let files: Vec<_> = files_below(&project.cache)
        .into_iter()
        .filter(|file| file.metadata().unwrap().len() > 0)
        .collect();
    assert!(files.len() > 15);
    for victims in files.chunks(1).chain([&files[..]]) {
        for damaged in [damage::cut, damage::flipped] {
            for file in victims {
                fs::write(file, damaged(&fs::read(file).unwrap(), &mut random)).unwrap();
            }
            assert!(
                object(&project.second_checkout(), &builder()) == good,
                "{victims:?}"
            );
            assert_eq!(
                project
                    .second_checkout()
                    .kernels()
                    .add(&builder())
                    .compile()
                    .unwrap()
                    .steps_run(),
                0,
                "the cache heals"
            );
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn no_home_or_an_unusable_cache_folder_is_a_warning() {
    let (mut project, script) = scripted();
    project
        .env("KERNELSMITH_CACHE_DIR", "")
        .env("XDG_CACHE_HOME", "");
    assert_has(
        succeeds(project.as_build_script(&script).env_remove("HOME")),
        &["warning=there is no home directory"],
    );
    assert_eq!(compiled(&project), "a b c");
    assert_has(
        assert_builds_right(
            project.env("KERNELSMITH_CACHE_DIR", project.path("k/a.c/cache")),
            &script,
        ),
        &["warning=could not write to the kernel cache"],
    );
    assert_eq!(compiled(&project), "");
}

#[test]
#[ignore = "needs LLVM 22 and mount namespaces"]
fn mounts_a_read_only_source_tree_and_cache_still_serve() {
    let (project, script) = scripted();
    let read_only = r#"for it in "$PWD" "$KERNELSMITH_CACHE_DIR"; do mount --bind "$it" "$it"; mount -o remount,bind,ro "$it"; done; cd "$PWD""#;
    succeeds(&mut project.with_mounts(read_only, &script));
    assert_eq!(compiled(&project), "");
    set_value(&project, 2);
    assert_has(
        succeeds(&mut project.with_mounts(read_only, &script)),
        &["could not write to the kernel cache", "Read-only"],
    );
    assert!(embedded(&project) == clean_object(&project, &builder()));
}

#[test]
#[ignore = "needs LLVM 22 and mount namespaces"]
fn mounts_a_full_disk_under_the_cache_or_the_build() {
    let (project, script) = scripted();
    let text = succeeds(&mut project.with_mounts(
        r#"mount -t tmpfs -o size=12k full "$KERNELSMITH_CACHE_DIR""#,
        &script,
    ));
    assert_has(
        text,
        &["could not write to the kernel cache", "No space left"],
    );
    assert!(embedded(&project) == clean_object(&project, &builder()));

    // The build runs on a small disk, the disk then grows, and the build runs again on what was left there.
    let (mut failures, saved) = (0, project.home.path().join("saved.so"));
    for kilobytes in (4..80).step_by(4) {
        set_value(&project, kilobytes);
        let then = format!(
            r#"mount -t tmpfs -o size={kilobytes}k full "$OUT_DIR"; "$0" || echo FAILED; mount -o remount,size=10m "$OUT_DIR"
            "$0"; cp "$OUT_DIR"/kernelsmith/k/*.so '{}'"#,
            saved.display()
        );
        let text = succeeds(&mut project.with_mounts(&then, &script));
        assert!(
            !text.contains("panicked")
                && (!text.contains("FAILED") || text.contains("No space left")),
            "{text}"
        );
        failures += text.matches("FAILED").count();
        assert!(fs::read(&saved).unwrap() == clean_object(&project, &builder()));
    }
    assert!(failures > 3);
}
