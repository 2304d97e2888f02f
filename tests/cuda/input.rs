//! Flags, odd names and bad input.

use crate::support::assert_has;
use crate::*;

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        rest.split_once(part)
            .unwrap_or_else(|| panic!("`{part}` is out of place in:\n{text}"))
            .1
    });
}

#[test]
#[ignore = "needs nvcc 13, Python's headers and apache-tvm-ffi"]
fn flags_come_in_flashinfers_order_and_reach_only_their_own_tool() {
    let mut project = project();
    project
        .write("inc/a.h", "")
        .write("cutlass/b.h", "")
        .write("host.cpp", "")
        .write("plain.c", "");
    project.env("CC", "gcc");
    for (kind, value) in [
        ("CFLAGS", "-DEXTRA_HOST"),
        ("CUDAFLAGS", "'-DEXTRA_DEVICE=a b'"),
        ("LDFLAGS", "-lextra"),
    ] {
        project
            .env(&format!("FLASHINFER_EXTRA_{kind}"), value)
            .env(&format!("KERNELSMITH_EXTRA_{kind}"), "-DUNREAD");
    }
    let mut ext = ext(
        CudaOutput::SharedLib,
        &["saxpy.cu", "host.cpp", "plain.c"],
        "80 90a",
    );
    ext.env_prefix("FLASHINFER")
        .python_headers(true)
        .tvm_ffi(true)
        .cxx11_abi(false)
        .split_compile(2);
    ext.include("inc")
        .system_include("cutlass")
        .flag("-DDEVICE")
        .host_flag("-DHOST")
        .link_flag("-lown");
    let text = commands(
        &project,
        ext.host_flag("-std=c++20").file_flag("*.cu", "-DONE_FILE"),
    );
    let line = |marker: &str| text.lines().find(|line| line.contains(marker)).unwrap();
    let (device, host, c, link) = (
        line(" saxpy.cu"),
        line(" host.cpp"),
        line(" plain.c"),
        line(" -shared"),
    );
    let common = "-DPy_LIMITED_API=0x03090000 -D_GLIBCXX_USE_CXX11_ABI=0 -Iinc -isystem";
    let headers = [
        common,
        "include/python3",
        "cu13/include ",
        "include/cccl",
        "tvm_ffi/include",
        "-isystem cutlass",
    ];
    let device_flags = "--compiler-options=-fPIC --expt-relaxed-constexpr \
                        -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90a,code=sm_90a -std=c++17 -O3 \
                        --split-compile=2 -DDEVICE -DONE_FILE '-DEXTRA_DEVICE=a b'";
    assert_in_order(
        device,
        &[&["-ccbin"], &headers[..], &[device_flags]].concat(),
    );
    assert_in_order(
        host,
        &[&headers[..], &["-fPIC -O3 -DHOST -std=c++20 -DEXTRA_HOST"]].concat(),
    );
    assert_in_order(link, &["libcudart_static.a", "-lextra -lown"]);
    assert!(
        !device.contains("HOST") && !host.contains("DEVICE") && !c.contains("-std="),
        "{text}"
    );
    for unasked in [
        "UNREAD",
        "fast_math",
        "default-stream",
        " -G",
        "NDEBUG",
        "-lcuda",
    ] {
        assert!(!text.contains(unasked), "{unasked} in {text}");
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn defines_stay_text() {
    let project = project();
    let texts = [
        "a,b #é",
        "$HOME $(touch made) `touch made`",
        r#"it's "q", \ \" \$ \\"#,
        "; & | > [a,b] !",
    ];
    let mut ext = ext(CudaOutput::Ptx, &["k.cu"], "80");
    let mut source = String::from("static_assert(ADD(1, 2) == 3 && QUOTE == 34 && BARE == 1);\n");
    for (index, text) in texts.iter().enumerate() {
        ext.define(&format!("T{index}"), &*format!("{text:?}"));
        source += &format!("static_assert(std::string_view(T{index}) == R\"x({text})x\");\n");
    }
    project.write(
        "k.cu",
        format!("#include <string_view>\n{source}__global__ void k() {{}}\n"),
    );
    let built = build(
        &project,
        ext.define("ADD(a,b)", "((a) + (b))")
            .define("QUOTE", "'\"'")
            .define("BARE", None),
    );
    assert_eq!(archs_of(&built, "k"), ["compute_80"]);
    assert!(!project.path("made").exists());
}

#[test]
#[ignore = "needs nvcc 13"]
fn commas_blanks_hashes_and_accents_work_in_every_path() {
    let project = project();
    let (source, header) = ("s, #é/k, #é.CU", "i, #é/v.cuh");
    project.write(
        source,
        "#include <v.cuh>\nextern \"C\" __global__ void NAME() {}\n",
    );
    let cases = [
        (CudaOutput::Fatbin, false, "first"),
        (CudaOutput::SharedLib, false, "second"),
        (CudaOutput::SharedLib, true, "third"),
    ];
    for (output, link, kernel) in cases {
        project.write(header, format!("#define NAME {kernel}\n"));
        let ext = ext(output, &[source], "80+PTX")
            .include("i, #é")
            .device_link(link)
            .clone();
        for out in ["plain", "o, #é"] {
            let built = project
                .kernels()
                .out_dir(project.home.path().join(out))
                .add(&ext)
                .compile()
                .unwrap();
            for object in &built.modules().next().unwrap().objects {
                assert_eq!(object.kernels[0].name, kernel);
            }
        }
    }
}

#[test]
#[ignore = "needs nvcc 13"]
fn bad_input_is_refused_with_its_cause() {
    let mut project = project();
    project
        .write("other/Saxpy.cu", "")
        .write("$x.cu", "")
        .write("a`b/c.h", "")
        .write("host.cpp", "")
        .write("k.cuh", "");
    project.write("broken.cu", "__global__ void k() { tile = 1; }\n");
    let cases: [(&mut CudaExt, &[&str]); 9] = [
        (
            &mut saxpy("80").file("other/Saxpy.cu").clone(),
            &["saxpy.cu and other/Saxpy.cu"],
        ),
        (&mut saxpy("80").file("$x.cu").clone(), &["$x.cu", "'$'"]),
        (&mut saxpy("80").include("a`b").clone(), &["a`b", "'`'"]),
        (
            &mut saxpy("80").flag("-DA=$(id)").clone(),
            &["-DA=$(id)", "`define`"],
        ),
        (&mut saxpy("80").define("A", "1\n2").clone(), &["one line"]),
        (
            &mut saxpy("80").file("host.cpp").clone(),
            &["host.cpp", "StaticLib"],
        ),
        (
            &mut saxpy("80").file("k.cuh").clone(),
            &["k.cuh", "`include`"],
        ),
        (
            &mut saxpy("80").file_min_arch("*.cu", "new").clone(),
            &["file_min_arch()", "`new`"],
        ),
        (
            &mut ext(CudaOutput::Fatbin, &["broken.cu"], "80"),
            &[
                "could not compile broken.cu for sm_80",
                "\"tile\" is undefined",
            ],
        ),
    ];
    for (ext, parts) in cases {
        assert_has(refusal(&project, ext), parts);
    }
    project.env("KERNELSMITH_EXTRA_CUDAFLAGS", "-DA='b");
    assert_has(
        refusal(&project, &saxpy("80")),
        &["KERNELSMITH_EXTRA_CUDAFLAGS", "unbalanced quote"],
    );
}

#[test]
#[ignore = "needs nvcc 13"]
fn flags_are_read_as_nvcc_reads_them() {
    let project = project();
    assert_has(
        commands(&project, saxpy("80").flags(["-Xptxas", "-O1"])),
        &["-std=c++17 -O3 -Xptxas -O1"],
    );
    for flag in ["-rdc=true", "-dc"] {
        assert_has(
            refusal(&project, saxpy("80").flag(flag)),
            &["device_link(true)"],
        );
    }
    assert_has(
        refusal(&project, saxpy("80").file_flag("*", "--keep")),
        &["`--keep`", "overwrite"],
    );
    assert_has(
        refusal(&project, saxpy("80").flag("-ccbin=no-such-c++")),
        &["-ccbin", "no-such-c++", "not on PATH"],
    );
}
