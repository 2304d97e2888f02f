//! Finding a toolkit, its libraries and the host compiler.

use kernelsmith::ErrorKind;

use crate::support::{assert_has, on_path};
use crate::*;

/// A toolkit whose nvcc only answers questions, with these empty files.
fn stand_in(project: &Project, name: &str, release: &str, files: &[&str]) -> PathBuf {
    let body = format!(
        "case \"$*\" in\n--version) echo 'Cuda compilation tools, release {release}, V{release}.1';;\n\
         --list-gpu-code) echo sm_80;;\nesac"
    );
    let root = project
        .script(&format!("{name}/bin/nvcc"), &body)
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned();
    files
        .iter()
        .for_each(|file| _ = project.write(root.join(file), ""));
    root
}

fn ptx() -> CudaExt {
    ext(CudaOutput::Ptx, &["saxpy.cu"], "80")
}

fn extension() -> CudaExt {
    ext(CudaOutput::SharedLib, &["saxpy.cu"], "80")
}

#[test]
fn the_first_place_that_names_a_toolkit_wins() {
    let mut project = bare_project();
    let places = [
        ("PATH", "/bin"),
        ("CUDA_PATH", ""),
        ("CUDA_HOME", ""),
        ("NVCC", "/bin/nvcc"),
        ("KERNELSMITH_NVCC", "/bin/nvcc"),
    ];
    for (variable, below) in places {
        let root = stand_in(&project, variable, "12.4", &[]);
        project.env(variable, format!("{}{below}", root.display()));
        assert_has(
            commands(&project, &ptx()),
            &[&format!("/{variable}/bin/nvcc ")],
        );
    }
    assert_has(
        commands(&project, ptx().env_prefix("MINE")),
        &["/NVCC/bin/nvcc "],
    );
    let root = stand_in(&project, "explicit", "12.4", &[]);
    assert_has(
        commands(&project, ptx().cuda_root(&root)),
        &["/explicit/bin/nvcc "],
    );
    assert_has(
        commands(&project, ptx().nvcc(root.join("bin/nvcc"))),
        &["/explicit/bin/nvcc "],
    );
}

#[test]
fn a_wrong_toolkit_is_an_error_even_where_a_missing_one_is_skipped() {
    let mut project = bare_project();
    let ext = ptx().skip_if_missing(true).clone();
    assert_has(
        refusal(project.env("CUDA_HOME", "nowhere"), &ext),
        &["CUDA_HOME", "nowhere", "no bin/nvcc"],
    );
    let old = stand_in(&project, "old", "10.2", &[]);
    assert_has(
        refusal(project.env("CUDA_HOME", old), &ext),
        &["release 10.2", "11.1 or later"],
    );
    let other = project.script("other", "echo gcc 12");
    assert_has(
        refusal(project.env("NVCC", other), &ext),
        &["(from NVCC) does not name a CUDA release"],
    );
}

#[test]
#[ignore = "needs a machine with no toolkit in /usr/local or /opt"]
fn an_unaided_search_that_fails_lists_where_it_looked() {
    let mut project = bare_project();
    let error = project
        .env("PATH", "/nowhere")
        .kernels()
        .add(&ptx())
        .compile()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::ToolchainMissing);
    assert_has(
        error,
        &[
            "could not find nvcc",
            "CUDA_HOME",
            "PATH",
            "/usr/local/cuda",
            "pip install",
        ],
    );
    for runtime_only in ["", "."] {
        let skipped = build(
            project.env("CUDA_HOME", runtime_only),
            ptx().skip_if_missing(true),
        );
        assert!(skipped.skipped() && archs_of(&skipped, "saxpy").is_empty());
    }
}

#[test]
#[ignore = "needs nvcc 13 in the active Python"]
fn the_wheels_a_link_and_a_wrapper_work_unaided() {
    let mut project = bare_project();
    let nvcc = wheels().join("bin/nvcc").canonicalize().unwrap();
    assert_has(commands(&project, &ptx()), &[nvcc.to_str().unwrap()]);

    let wrapper = project.spy("unusual/bin/nvcc", &nvcc);
    let link = project.home.path().join("nvcc");
    crate::support::os::symlink(&nvcc, &link).unwrap();
    for program in [wrapper, link] {
        project.env(
            "PATH",
            format!("{}:/usr/bin:/bin", program.parent().unwrap().display()),
        );
        assert_has(text_of(&build(&project, &ptx())), &[".entry saxpy"]);
        assert_has(
            commands(&project, &extension()),
            &["cu13/lib/libcudart_static.a", "cu13/include/cccl"],
        );
    }
}

#[test]
fn libraries_are_found_in_each_linux_layout() {
    let (x86, arm) = ("x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu");
    let layouts = [
        ("nvidia", x86, x86, "lib64"),
        ("debian", x86, x86, "lib/x86_64-linux-gnu"),
        ("server", arm, arm, "targets/sbsa-linux/lib"),
        ("jetson", arm, arm, "targets/aarch64-linux/lib"),
        ("cross", x86, arm, "targets/sbsa-linux/lib"),
    ];
    for (name, host, target, folder) in layouts {
        let mut project = bare_project();
        let files = ["libcudart_static.a", "libcudart.so.12", "stubs/libcuda.so"]
            .map(|file| format!("{folder}/{file}"));
        let root = stand_in(
            &project,
            name,
            "12.4",
            &[&files[0], &files[1], &files[2], "lib/libcudart_static.a"],
        );
        let compiler = project.script("target-g++", "");
        project
            .env("CUDA_HOME", &root)
            .env("HOST", host)
            .env("TARGET", target);
        project.env(&format!("CXX_{}", target.replace('-', "_")), &compiler);
        if host != target {
            // It names no target, so it is this machine's compiler.
            project.env("CUDAHOSTCXX", "g++");
        }
        let ccbin = format!("-ccbin {}", compiler.display());
        let text = commands(&project, extension().link_flag("-lcuda"));
        assert_has(
            &text,
            &[
                &files[0],
                &format!("{folder}/stubs "),
                &ccbin,
                "-fPIC",
                "ops.so",
            ],
        );
        assert!(!text.contains("-static-global-template-stub"), "{text}");
        assert_has(
            commands(&project, extension().shared_runtime(true)),
            &[&files[1], "-rpath"],
        );
        assert_eq!(
            commands(&project, &ptx()).contains(&ccbin),
            host == target,
            "device code is never cross-compiled"
        );

        project.remove(root.join(&files[0]));
        if host != target {
            assert_has(
                refusal(&project, &extension()),
                &["no libcudart_static.a for aarch64", folder],
            );
        }
    }
}

#[test]
fn windows_gets_its_own_names_and_flags() {
    let mut project = bare_project();
    let root = stand_in(
        &project,
        "CUDA/v13.0",
        "13.0",
        &["lib/x64/cudart_static.lib", "lib/x64/cublas.lib"],
    );
    let (cl, lib) = (project.script("cl.exe", ""), project.script("lib.exe", ""));
    project
        .env("CUDA_PATH", root)
        .env("CXX", cl)
        .env("AR", lib)
        .write("host.cpp", "");
    project
        .env("HOST", "x86_64-pc-windows-msvc")
        .env("TARGET", "x86_64-pc-windows-msvc");
    let shared = commands(
        &project,
        extension()
            .file("host.cpp")
            .host_flag("/W4")
            .link_flag("cublas.lib"),
    );
    assert_has(
        &shared,
        &[
            "--compiler-options=/MD",
            "--compiler-options=/W4",
            ".obj",
            "/LD",
            "ops.dll",
        ],
    );
    assert_has(&shared, &["lib/x64/cudart_static.lib", "/link /LIBPATH:"]);
    project.env("CARGO_CFG_TARGET_FEATURE", "sse2,crt-static");
    let archive = commands(&project, extension().output(CudaOutput::StaticLib));
    assert_has(
        &archive,
        &[
            "--compiler-options=/MT",
            "lib.exe /NOLOGO /OUT:",
            "/ops.lib",
        ],
    );
    assert!(!(shared + &archive).contains("-fPIC"));
}

#[test]
#[ignore = "needs nvcc 13 and clang 22"]
fn a_refused_host_compiler_is_named_and_nvcc_ccbin_overrules_it() {
    let mut project = project();
    project.env("CXX", on_path("clang++-22"));
    assert_has(
        refusal(&project, &ptx()),
        &[
            "unsupported clang version",
            "clang++-22 (from CXX)",
            "set NVCC_CCBIN",
        ],
    );
    for ccbin in [on_path("g++"), on_path("gcc").with_file_name("")] {
        assert_has(
            text_of(&build(project.env("NVCC_CCBIN", ccbin), &ptx())),
            &[".entry saxpy"],
        );
    }
    assert_has(
        refusal(project.env("NVCC_CCBIN", "g++-1"), &ptx()),
        &["NVCC_CCBIN", "g++-1"],
    );

    project
        .env("NVCC_CCBIN", "")
        .env("CXX", "ccache clang++-19 -fno-strict-aliasing");
    let built = build(&project, &ptx());
    assert_has(text_of(&built), &[".entry saxpy"]);
    assert_has(
        commands(&project, &ptx()),
        &["clang++-19 --compiler-options=-fno-strict-aliasing"],
    );
}
