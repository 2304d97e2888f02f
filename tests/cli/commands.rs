//! `doctor`, `inspect` and `cache`.

use crate::kernelsmith;
use crate::support::*;

fn with_an_object() -> Project {
    let project = Project::new();
    succeeds(
        kernelsmith(&project, "amdgpu --output-dir . --targets gfx90a")
            .arg(fixture("amdgpu/reverse.cl")),
    );
    std::fs::rename(
        project.path("amdgcn-amd-amdhsa--gfx90a.so"),
        project.path("k.so"),
    )
    .unwrap();
    project
}

#[test]
#[ignore = "needs LLVM 22, nvcc 13 and CMake"]
fn doctor_says_what_it_found_or_what_to_install() {
    let project = Project::new();
    let found = succeeds(
        kernelsmith(&project, "doctor")
            .env("CLANG", "clang-22")
            .env("CUDA_HOME", required("KERNELSMITH_TEST_CUDA13")),
    );
    assert_has(
        found,
        &[
            "AmdgpuBuild: ready\n  clang 22.",
            "clang-22 (CLANG)",
            "CudaExt: ready",
            "CUDA_HOME",
            "CMakeRuntime: ready",
        ],
    );
    assert_has(
        succeeds(kernelsmith(&project, "doctor").env("PATH", "")),
        &[
            "AmdgpuBuild: not usable",
            "apt install",
            "AscendKernel: not usable",
        ],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn inspect_prints_a_table_or_json_and_refuses_other_files() {
    let project = with_an_object();
    let json: serde_json::Value =
        serde_json::from_str(&succeeds(&mut kernelsmith(&project, "inspect --json k.so"))).unwrap();
    let kernel = &json[0]["objects"][0]["kernels"][0];
    assert_eq!(
        (&kernel["name"], &kernel["resources"]["shared_memory"]),
        (&"reverse".into(), &256.into())
    );
    assert_eq!(
        kernel["args"][1],
        serde_json::json!({"name": null, "offset": 8, "size": 4, "kind": "shared-pointer"})
    );

    let table = succeeds(&mut kernelsmith(&project, "inspect k.so"));
    let [heading, row] = [1, 2].map(|line| table.lines().nth(line).unwrap().split_whitespace());
    let cells: std::collections::HashMap<_, _> = heading.zip(row).collect();
    assert_eq!(
        [cells["ARCH"], cells["KERNEL"], cells["SHARED-MEMORY"]],
        ["gfx90a", "reverse", "256"]
    );
    assert_eq!(
        cells["REGISTERS"],
        kernel["resources"]["registers"].to_string()
    );

    assert_has(
        fails(&mut kernelsmith(
            project.write("text", "hello"),
            "inspect k.so text",
        )),
        &["error: text: it is not an AMD"],
    );
    assert_has(
        fails(&mut kernelsmith(&project, "inspect /dev/zero")),
        &["is not a file"],
    );
}

#[test]
fn inspect_reads_nvidias_formats() {
    let project = Project::new();
    let objects = files_below(&std::path::Path::new(REPO).join("examples/prebuilt/prebuilt/cuda"));
    assert_has(
        succeeds(kernelsmith(&project, "inspect").args(objects)),
        &["sm_80", "compute_90", "fatbin", "scale"],
    );
}

#[test]
#[ignore = "needs LLVM 22, nvcc 13 and ROCm"]
fn inspect_lists_both_vendors_code_in_archives_and_programs() {
    let project = with_an_object();
    let toolkit = light_cuda::light_cuda();
    project
        .write("a.cu", "extern \"C\" __global__ void NAME() {}")
        .write("hip.hip", "extern \"C\" __attribute__((global)) void packed() {}")
        .write("embed.s", ".data\n.incbin \"k.so\"\n.incbin \"bundle\"\n.incbin \"a.cubin\"\n.incbin \"a.ptx\"\n.byte 0\n")
        .write("main.c", "const char *data = \"CCOB \\177ELF\"; int main(void) {}");
    let script = format!(
        "nvcc='{0}/bin/nvcc'
        $nvcc -arch=sm_80 -DNAME=linked -c a.cu
        $nvcc -arch=sm_86 -DNAME=machine_code -cubin a.cu
        $nvcc -arch=sm_90 -DNAME=text -ptx a.cu
        clang-22 -nogpulib -nogpuinc --offload-arch=gfx1100 --offload-device-only --offload-compress hip.hip -o bundle
        gcc -c embed.s main.c
        ar crs both.a a.o embed.o
        g++ main.o a.o embed.o '{0}/lib/libcudart_static.a' -ldl -lpthread -lrt -o program",
        toolkit.display()
    );
    succeeds(project.command("sh").args(["-ec", &script]));

    for file in ["both.a", "program"] {
        let table = succeeds(&mut kernelsmith(&project, &format!("inspect {file}")));
        let mut rows = Vec::new();
        for row in table.lines().skip(2).filter(|row| !row.is_empty()) {
            let cells: Vec<_> = row.split_whitespace().collect();
            rows.push(format!("{} {}", cells[0], cells[cells.len() - 1]));
        }
        rows.sort();
        let expected = "compute_80 linked, compute_90 text, gfx1100 packed, gfx90a reverse, \
                        sm_80 linked, sm_86 machine_code";
        assert_eq!(rows.join(", "), expected, "{table}");
    }
    assert_has(
        fails(&mut kernelsmith(&project, "inspect main.o")),
        &["holds no AMD or NVIDIA device code"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn cache_trims_and_clears_only_what_we_wrote() {
    let project = with_an_object();
    let run = |args| succeeds(&mut kernelsmith(&project, args)).trim().to_owned();
    let size = || run("cache size").parse::<u64>().unwrap();
    let theirs =
        ["notes.txt", "v1/blobs/notes.txt", "v3/blobs/newer"].map(|name| project.cache.join(name));
    theirs
        .iter()
        .for_each(|file| _ = project.write(file, "not ours"));
    assert_eq!(run("cache place"), project.cache.to_str().unwrap());
    assert_has(run("cache"), &["limit: 5.0 GiB"]);
    assert!(size() > 20 << 10);
    run("cache trim 20k");
    assert!((1..=20 << 10).contains(&size()));
    let earlier = project.cache.join("v1/blobs/ab").join("ab".repeat(32));
    let tag = std::fs::read(project.cache.join("v3/CACHEDIR.TAG")).unwrap();
    project.write(project.cache.join("v1/CACHEDIR.TAG"), tag);
    project.write(&earlier, "a result of an earlier release");
    run("cache clear");
    assert!(!earlier.exists());
    assert_eq!(size(), 0);
    assert!(theirs.iter().all(|file| file.exists()));
    assert_has(
        fails(&mut kernelsmith(&project, "cache trim lots")),
        &["`lots` is not a size"],
    );
}

#[test]
#[ignore = "needs clang 22 and ROCm"]
fn doctor_shows_rocm_parts_and_their_mismatch() {
    let project = Project::new();
    let (_, found) = outcome(
        kernelsmith(&project, "doctor").env("ROCM_PATH", required("KERNELSMITH_TEST_ROCM")),
    );
    assert_has(
        found,
        &[
            "HIP headers 6.4",
            "libamdhip64.so.6.3",
            "amdgcn/bitcode",
            "mismatch: the headers are of HIP 6.4, and the runtime is 6.3",
        ],
    );
}
