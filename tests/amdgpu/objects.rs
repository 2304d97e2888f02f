//! What the objects hold, against LLVM's own readers.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use kernelsmith::{AmdgpuBuild, ArgKind, Format, ObjectInfo};

use crate::support::*;
use crate::{mixed, saxpy};

const KERNELS: [&str; 4] = ["_Z4fillIdEvPT_S0_", "reverse", "saxpy", "scale"];

type Fields = BTreeMap<String, String>;

/// Each kernel's fields and its arguments' fields, from the YAML that llvm-readelf prints.
fn readelf_kernels(file: &Path) -> (String, Vec<(Fields, Vec<Fields>)>) {
    let notes = succeeds(Command::new("llvm-readelf-22").arg("--notes").arg(file));
    let mut kernels: Vec<(Fields, Vec<Fields>)> = Vec::new();
    for line in notes.lines() {
        let Some((key, value)) = line
            .trim_start_matches([' ', '-'])
            .split_once(':')
            .filter(|(key, _)| key.starts_with('.'))
        else {
            continue;
        };
        let is_arg = line.find('.').unwrap() > 4;
        match (line.trim_start().starts_with('-'), is_arg) {
            (true, false) => kernels.push(Default::default()),
            (true, true) => kernels.last_mut().unwrap().1.push(Fields::new()),
            _ => {}
        }
        let (fields, args) = kernels.last_mut().unwrap();
        if is_arg {
            args.last_mut().unwrap()
        } else {
            fields
        }
        .insert(key.into(), value.trim().into());
    }
    kernels.sort_by_key(|(fields, _)| fields[".name"].clone());
    let target = notes
        .lines()
        .find_map(|line| line.strip_prefix("amdhsa.target:"))
        .unwrap();
    (target.trim().trim_matches('\'').into(), kernels)
}

pub fn assert_agrees_with_readelf(object: &ObjectInfo, file: &Path) {
    let (target, theirs) = readelf_kernels(file);
    assert_eq!(target, format!("amdgcn-amd-amdhsa--{}", object.arch));
    assert_eq!(theirs.len(), object.kernels.len());
    for (kernel, (fields, args)) in object.kernels.iter().zip(theirs) {
        let number = |key: &str| Some(fields[key].parse::<u32>().unwrap());
        let used = kernel.resources;
        assert_eq!(kernel.name, fields[".name"]);
        assert_eq!(
            Some(kernel.arg_buffer_size),
            number(".kernarg_segment_size")
        );
        assert_eq!(
            (used.registers, used.scalar_registers),
            (number(".vgpr_count"), number(".sgpr_count"))
        );
        assert_eq!(
            (used.shared_memory, used.stack),
            (
                number(".group_segment_fixed_size"),
                number(".private_segment_fixed_size")
            )
        );
        assert_eq!(
            used.spills,
            Some(number(".vgpr_spill_count").unwrap() + number(".sgpr_spill_count").unwrap())
        );
        assert_eq!(used.max_threads, number(".max_flat_workgroup_size"));
        let explicit = args
            .iter()
            .filter(|arg| !arg[".value_kind"].starts_with("hidden_"));
        let theirs: Vec<(u32, u32)> = explicit
            .map(|arg| {
                (
                    arg[".offset"].parse().unwrap(),
                    arg[".size"].parse().unwrap(),
                )
            })
            .collect();
        assert_eq!(
            kernel
                .args
                .iter()
                .map(|arg| (arg.offset, arg.size))
                .collect::<Vec<_>>(),
            theirs
        );
    }
}

fn dynamic_symbols(file: &Path) -> Vec<String> {
    let listing = succeeds(
        Command::new("llvm-nm-22")
            .args(["-D", "--format=just-symbols"])
            .arg(file),
    );
    listing.lines().map(String::from).collect()
}

#[test]
#[ignore = "needs LLVM 19 and 22"]
fn three_languages_make_one_module_that_reads_as_readelf_reads_it() {
    for clang in ["clang-22", "clang-19"] {
        let project = Project::new();
        let artifacts = project
            .kernels()
            .add(
                mixed()
                    .clang(clang)
                    .archs(["gfx90a:xnack+", "gfx11-generic"]),
            )
            .compile()
            .unwrap();
        assert!(
            artifacts
                .toolchain()
                .unwrap()
                .starts_with(&clang.replace('-', " "))
        );
        let objects = &artifacts.module("math").unwrap().objects;
        assert_eq!(
            objects
                .iter()
                .map(|object| &object.arch)
                .collect::<Vec<_>>(),
            ["gfx90a:xnack+", "gfx11-generic"]
        );
        assert_eq!(
            objects[0].path,
            project
                .out()
                .join("math/amdgcn-amd-amdhsa--gfx90a_xnack+.so")
        );
        for object in objects {
            assert_agrees_with_readelf(object, &object.path);
            assert_eq!(
                dynamic_symbols(&object.path),
                KERNELS
                    .map(|name| [name.to_owned(), format!("{name}.kd")])
                    .concat()
            );
            let reverse = &object.kernels[1];
            assert_eq!(
                reverse.args.iter().map(|arg| arg.kind).collect::<Vec<_>>(),
                [ArgKind::Pointer, ArgKind::SharedPointer, ArgKind::Value]
            );
            assert_eq!(reverse.resources.shared_memory, Some(256));
            assert!(reverse.resources.stack >= Some(400));
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn spills_are_read() {
    let project = Project::new();
    let loads: String = (0..60).map(|i| format!("float v{i} = p[{i}];")).collect();
    let stores: String = (0..60)
        .map(|i| format!("p[{i}] = v{i} * v{};", 59 - i))
        .collect();
    project.write(
        "k.cl",
        format!("__attribute__((amdgpu_num_vgpr(16))) kernel void k(global volatile float *p) {{ {loads} {stores} }}"),
    );
    let artifacts = project
        .kernels()
        .add(AmdgpuBuild::new("k").file("k.cl").arch("gfx1100"))
        .compile()
        .unwrap();
    let object = &artifacts.module("k").unwrap().objects[0];
    assert!(object.kernels[0].resources.spills > Some(0));
    assert_agrees_with_readelf(object, &object.path);
}

#[test]
#[ignore = "needs LLVM 22"]
fn symbols_can_be_kept_one_by_one_or_all() {
    let project = Project::new();
    let symbols = |build: &AmdgpuBuild| {
        dynamic_symbols(&project.kernels().add(build).compile().unwrap().files()[0])
    };
    let one = symbols(mixed().export_symbol("bias"));
    assert!(
        one.contains(&"bias".into())
            && one.contains(&"scale".into())
            && !one.contains(&"twice".into())
    );
    assert_eq!(
        symbols(mixed().hsa_only(true)),
        KERNELS.map(|name| format!("{name}.kd"))
    );
    assert_has(
        symbols(mixed().minimize(false)).join(" ") + " ",
        &["bias ", "scale ", "saxpy.kd ", "reverse.kd "],
    );
    assert!(
        symbols(
            saxpy()
                .link_flag("--defsym=answer=42")
                .export_symbol("answer")
        )
        .contains(&"answer".into())
    );

    project.write(
        "k/k.c",
        "int counter; [[clang::amdgpu_kernel]] void k() { counter++; }",
    );
    let counting = AmdgpuBuild::new("k")
        .files(["k/**"])
        .arch("gfx90a")
        .export_symbol("counter")
        .clone();
    assert!(symbols(&counting).contains(&"counter".into()));
    let error = project
        .kernels()
        .add(counting.clone().minimize(false).export_symbol("conter"))
        .compile()
        .unwrap_err();
    assert_has(error, &["has no symbol `conter`"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn an_object_that_hides_a_kernel_from_hip_is_refused_unless_it_is_for_hsa() {
    let project = Project::new();
    project.write("hide.map", "{ local: *; };");
    let mut build = saxpy();
    build.minimize(false).link_flag("--version-script=hide.map");
    let error = project.kernels().add(&build).compile().unwrap_err();
    assert_has(
        error,
        &["HIP could not find the kernel `saxpy`", "hsa_only(true)"],
    );
    project
        .kernels()
        .add(build.hsa_only(true))
        .compile()
        .unwrap();
}

#[test]
#[ignore = "needs LLVM 22"]
fn debug_info_stays_unless_minimized_and_shared_temporaries_are_refused() {
    let project = Project::new();
    let built = project
        .kernels()
        .add(saxpy().flag("-g").minimize(false))
        .compile()
        .unwrap();
    assert_has(
        succeeds(
            project
                .command("llvm-readelf-22")
                .arg("-S")
                .arg(&built.files()[0]),
        ),
        &[".debug_line"],
    );
    let error = project
        .kernels()
        .add(saxpy().flag("-save-temps"))
        .compile()
        .unwrap_err();
    assert_has(error, &["`-save-temps`", "overwrite"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn intermediates_are_kept_on_request() {
    let project = Project::new();
    let files = project
        .kernels()
        .add(saxpy().keep_intermediates(true))
        .compile()
        .unwrap()
        .files();
    let bitcode = files
        .iter()
        .find(|file| file.extension().unwrap() == "bc")
        .unwrap();
    assert_eq!(
        bitcode.parent().unwrap(),
        project.out().join("math/amdgcn-amd-amdhsa--gfx90a.so.work")
    );
    assert_has(
        succeeds(Command::new("llvm-dis-22").arg(bitcode).args(["-o", "-"])),
        &["amdgpu_kernel void @saxpy"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn clangs_bundler_lists_and_unpacks_our_bundle() {
    let project = Project::new();
    let artifacts = project
        .kernels()
        .add(saxpy().archs(["gfx90a:xnack-", "gfx1100"]).bundle(true))
        .compile()
        .unwrap();
    let [bundle] = &artifacts.files()[..] else {
        panic!("a bundle is one file")
    };
    let bundler = |args: &[&str]| {
        succeeds(
            project
                .command("clang-offload-bundler-22")
                .args(["--type=o", "--input"])
                .arg(bundle)
                .args(args),
        )
    };
    assert_has(
        bundler(&["--list", "--verbose"]),
        &["format version: 2", "Hashes match: Yes"],
    );
    let mut listed: Vec<_> = bundler(&["--list"]).lines().map(String::from).collect();
    listed.sort();
    assert_eq!(
        listed,
        [
            "hipv4-amdgcn-amd-amdhsa--gfx1100",
            "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-",
            "host-x86_64-unknown-linux-gnu-"
        ]
    );
    for object in &artifacts.module("math").unwrap().objects {
        assert_eq!(object.format, Format::OffloadBundle);
        bundler(&[
            "--unbundle",
            &format!("--targets=hipv4-amdgcn-amd-amdhsa--{}", object.arch),
            "--output=one.so",
        ]);
        assert_agrees_with_readelf(object, &project.path("one.so"));
    }
    let error = project
        .kernels()
        .add(saxpy().archs(["gfx90a", "gfx90a:xnack+"]).bundle(true))
        .compile()
        .unwrap_err();
    assert_has(
        error,
        &["`gfx90a` and `gfx90a:xnack+` cannot share a bundle"],
    );
}

#[test]
#[ignore = "needs LLVM 22 and ROCm's device libraries from conda-forge"]
fn conda_device_libraries_serve_every_language_and_change_nothing_else() {
    let mut project = Project::new();
    project.write(
        "k/a.c",
        "float __ocml_sin_f32(float); [[clang::amdgpu_kernel]] void a(float *p) { *p = __ocml_sin_f32(*p); }",
    );
    project.write(
        "k/b.cl",
        "kernel void b(global float *p) { p[get_global_id(0)] = sin(*p); }",
    );
    project.write("k/c.hip", "extern \"C\" __device__ float __ocml_cos_f32(float); extern \"C\" __global__ void c(float *p) { *p = __ocml_cos_f32(*p); }");
    let build = AmdgpuBuild::new("k")
        .files(["k/*"])
        .archs(["gfx942", "gfx11-generic"])
        .clone();
    let plain = |project: &Project| {
        fs::read(&project.kernels().add(&saxpy()).compile().unwrap().files()[0]).unwrap()
    };
    project.env("KERNELSMITH_AMDGPU_DEVICE_LIBS", "off");
    assert_has(
        project.kernels().add(&build).compile().unwrap_err(),
        &["undefined", "ROCM_PATH"],
    );
    let without = plain(&project);

    let rocm = required("KERNELSMITH_TEST_DEVICE_LIBS")
        .ancestors()
        .nth(3)
        .unwrap()
        .to_owned();
    project
        .env("KERNELSMITH_AMDGPU_DEVICE_LIBS", "")
        .env("ROCM_PATH", rocm);
    let artifacts = project.kernels().add(&build).compile().unwrap();
    assert!(
        artifacts
            .module("k")
            .unwrap()
            .objects
            .iter()
            .all(|object| object.kernels.len() == 3)
    );
    assert!(plain(&project) == without);
    let named = saxpy()
        .arch("gfx1250")
        .device_libs(required("KERNELSMITH_TEST_DEVICE_LIBS"))
        .clone();
    assert_has(
        project.kernels().add(&named).compile().unwrap_err(),
        &["oclc_isa_version_1250.bc"],
    );
}
