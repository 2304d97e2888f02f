//! Compiler wrappers: real ccache, and real sccache with a Redis that two machines share.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::support::light_cuda::light_cuda;
use crate::support::*;
use crate::{builder, clean_object, object, three_kernels};

fn tool(name: &str) -> PathBuf {
    required("KERNELSMITH_TEST_WRAPPER_BIN").join(name)
}

/// A process that listens on loopback and ends with the test.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(command: impl FnOnce(u16) -> Command) -> Self {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let server = Self {
            process: command(port).stdout(Stdio::null()).spawn().unwrap(),
            port,
        };
        let listens = |_| {
            TcpStream::connect(("127.0.0.1", port))
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(50)))
                .is_ok()
        };
        assert!((0..400).any(listens), "the server did not start");
        server
    }

    fn redis() -> Self {
        Self::start(|port| {
            let mut redis = Command::new(tool("redis-server"));
            redis.args([
                "--bind",
                "127.0.0.1",
                "--save",
                "",
                "--port",
                &port.to_string(),
            ]);
            redis
        })
    }

    fn redis_keys(&self) -> usize {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.write_all(b"DBSIZE\r\nQUIT\r\n").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer.lines().next().unwrap()[1..].parse().unwrap()
    }

    /// Gives a project an sccache server and an empty cache of ours, as a machine of its own has.
    fn sccache(machine: &mut Project, redis: Option<&Server>) -> Self {
        machine.cache = machine.home.path().join("own-cache");
        let (folder, config) = (
            machine.home.path().join("sccache"),
            machine.home.path().join("no-config"),
        );
        machine
            .env("SCCACHE_DIR", folder)
            .env("SCCACHE_CONF", config)
            .env("RUSTC_WRAPPER", tool("sccache"));
        redis.inspect(|redis| {
            _ = machine.env(
                "SCCACHE_REDIS_ENDPOINT",
                format!("tcp://127.0.0.1:{}", redis.port),
            )
        });
        Self::start(|port| {
            let mut sccache = machine
                .env("SCCACHE_SERVER_PORT", port.to_string())
                .command(tool("sccache"));
            sccache
                .env("SCCACHE_START_SERVER", "1")
                .env("SCCACHE_NO_DAEMON", "1");
            sccache
        })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn sccache_count(machine: &Project, what: &str) -> u64 {
    let stats = succeeds(
        machine
            .command(tool("sccache"))
            .args(["--show-stats", "--stats-format=json"]),
    );
    let stats: serde_json::Value = serde_json::from_str(&stats).unwrap();
    stats["stats"][what]["counts"]
        .as_object()
        .unwrap()
        .values()
        .map(|count| count.as_u64().unwrap())
        .sum()
}

fn assert_sees_a_shadowing_header(project: &Project) {
    // Compiler wrappers do not remember headers that are only a moment old.
    succeeds(
        project
            .command("find")
            .args([".", "-exec", "touch", "-d", "1 hour ago", "{}", "+"]),
    );
    std::thread::sleep(Duration::from_millis(1100));
    let before = object(project, &builder());
    let after = object(
        project.write("first/outer.h", "#define VALUE 77\n"),
        &builder(),
    );
    assert!(after != before && after == clean_object(project, &builder()));
}

#[test]
#[ignore = "needs LLVM 22, and sccache and Redis from conda-forge"]
fn conda_a_second_machine_gets_sccaches_hits_through_redis() {
    let redis = Server::redis();
    let mut first = three_kernels();
    let mut second = first.env("KERNELSMITH_CLANG", "clang-22").second_checkout();
    let _servers = [&mut first, &mut second].map(|machine| Server::sccache(machine, Some(&redis)));
    let before = redis.redis_keys();
    let built = object(&first, &builder());
    assert_eq!(
        (
            sccache_count(&first, "cache_hits"),
            sccache_count(&first, "cache_misses")
        ),
        (0, 3)
    );
    assert!((0..200).any(|_| redis.redis_keys() >= before + 3
        || (std::thread::sleep(Duration::from_millis(50)), false).1));
    assert!(object(&second, &builder()) == built);
    assert_eq!(
        (
            sccache_count(&second, "cache_hits"),
            sccache_count(&second, "cache_misses")
        ),
        (3, 0)
    );

    // The list of headers must have come with the hit.
    assert!(
        object(
            second.write("second/nested/value.h", "#define VALUE 2\n"),
            &builder()
        ) != built
    );
}

#[test]
#[ignore = "needs LLVM 22, and sccache from conda-forge"]
fn conda_sccache_does_not_make_us_stale() {
    let mut project = three_kernels();
    let _server = Server::sccache(project.env("KERNELSMITH_CLANG", "clang-22"), None);
    assert_sees_a_shadowing_header(&project);
    assert_eq!(sccache_count(&project, "cache_misses"), 5);
}

#[test]
#[ignore = "needs LLVM 22 and ccache"]
fn ccache_does_not_make_us_stale_as_a_compiler_wrapper_or_as_a_link() {
    for as_link in [false, true] {
        let mut project = three_kernels();
        let (folder, link) = (
            project.home.path().join("ccache"),
            project.script("links/other", "").with_file_name("clang-22"),
        );
        crate::support::os::symlink(on_path("ccache"), &link).unwrap();
        project.env("CCACHE_DIR", folder).env(
            "KERNELSMITH_CLANG",
            if as_link { link } else { "clang-22".into() },
        );
        assert_sees_a_shadowing_header(project.env(
            "KERNELSMITH_COMPILER_WRAPPER",
            if as_link { "" } else { "ccache" },
        ));
        assert_has(
            succeeds(project.command("ccache").arg("--print-stats")),
            &["\ncache_miss\t5\n"],
        );
    }
}

#[test]
#[ignore = "needs nvcc 13, and sccache and Redis from conda-forge"]
fn conda_a_second_machine_gets_nvccs_results_too_and_no_stale_one() {
    let redis = Server::redis();
    let mut first = Project::new();
    first
        .env("CUDA_HOME", light_cuda())
        .write("inc/value.h", "#define VALUE 1\n");
    first.write(
        "k/k.cu",
        "#include \"value.h\"\nextern \"C\" __global__ void k(int *p) { *p = VALUE; }\n",
    );
    let mut second = first.second_checkout();
    let build = kernelsmith::CudaExt::new("k")
        .file("k/k.cu")
        .include("inc")
        .arch("8.0+PTX")
        .launchers(kernelsmith::Launchers::Raw)
        .clone();
    let fatbin = |project: &Project| {
        std::fs::read(&project.kernels().add(&build).compile().unwrap().files()[0]).unwrap()
    };
    let plain = fatbin(&first);
    first.remove(first.out());

    let _servers = [&mut first, &mut second].map(|machine| Server::sccache(machine, Some(&redis)));
    assert!(fatbin(&first) == plain && fatbin(&second) == plain);
    assert!(sccache_count(&second, "cache_hits") > 0);
    // sccache keys nvcc's first stage on the source's absolute path, so only a checkout at that path gets it all.
    let misses = sccache_count(&first, "cache_misses");
    [&first.cache, &first.out()]
        .into_iter()
        .for_each(|folder| first.remove(folder));
    assert!(fatbin(&first) == plain);
    assert_eq!(sccache_count(&first, "cache_misses"), misses);
    assert!(fatbin(second.write("inc/value.h", "#define VALUE 2\n")) != plain);
    assert!(fatbin(second.write("k/value.h", "#define VALUE 1\n")) == plain);
}

/// A HIP kernel that calls into a copy of the device libraries, and has a launcher.
fn hip_project() -> (Project, kernelsmith::AmdgpuBuild) {
    let mut project = Project::new();
    let libs = project.home.path().join("bitcode");
    copy_tree(&required("KERNELSMITH_TEST_DEVICE_LIBS"), &libs);
    project
        .env("KERNELSMITH_CLANG", "clang-22")
        .env("KERNELSMITH_AMDGPU_DEVICE_LIBS", libs)
        .write("inc/value.h", "#define VALUE 1\n")
        .write(
            "k/k.hip",
            "#include \"value.h\"\nextern \"C\" __device__ float __ocml_sin_f32(float);\n\
             extern \"C\" __global__ void k(float *p) { *p = __ocml_sin_f32(*p) + VALUE * __builtin_LINE(); }\n",
        );
    let mut build = kernelsmith::AmdgpuBuild::new("k");
    build
        .file("k/k.hip")
        .include("inc")
        .arch("gfx90a")
        .launchers(kernelsmith::Launchers::Raw);
    (project, build)
}

/// Each change must give other code, and the code of a build with no wrapper and no cache.
fn assert_hip_is_never_stale(project: &Project, build: &kernelsmith::AmdgpuBuild) {
    let libs = project.home.path().join("bitcode");
    let source = std::fs::read_to_string(project.path("k/k.hip")).unwrap();
    let replace_library = || {
        project.write("../ocml.c", "float __ocml_sin_f32(float x) { return 7; }");
        let flags = "-target amdgcn-amd-amdhsa -nogpulib -Xclang -mcode-object-version=none -O1 -c -emit-llvm ../ocml.c -o";
        let mut clang = project.command("clang-22");
        succeeds(clang.args(flags.split(' ')).arg(libs.join("ocml.bc")));
    };
    let changes: [&dyn Fn(); 4] = [
        &|| _ = project.write("inc/value.h", "#define VALUE 2\n"),
        &|| _ = project.write("k/value.h", "#define VALUE 3\n"),
        &|| _ = project.write("k/k.hip", format!("// This moves every line.\n{source}")),
        &replace_library,
    ];
    let mut last = object(project, build);
    for (index, change) in changes.iter().enumerate() {
        change();
        let built = object(project, build);
        assert!(built != last, "change {index} was missed");
        last = built;
    }
    let mut alone = project.second_checkout();
    alone
        .env("KERNELSMITH_COMPILER_WRAPPER", "off")
        .env("KERNELSMITH_CACHE", "off");
    assert!(object(&alone, build) == last);
}

#[test]
#[ignore = "needs LLVM 22, the device libraries, and sccache from conda-forge"]
fn conda_hip_with_launchers_goes_through_sccache_and_is_never_stale() {
    let (mut first, build) = hip_project();
    let _server = Server::sccache(&mut first, None);
    let built = object(&first, &build);
    let mut second = first.second_checkout();
    second.cache = second.home.path().join("second-cache");
    assert!(object(&second, &build) == built);
    assert_eq!(sccache_count(&first, "cache_misses"), 1);
    assert_eq!(sccache_count(&first, "cache_hits"), 1);

    // The list of headers must have come with the hit.
    assert!(object(second.write("inc/value.h", "#define VALUE 9\n"), &build) != built);
    assert_hip_is_never_stale(&first, &build);
    assert_eq!(sccache_count(&first, "cache_misses"), 6);
}

#[test]
#[ignore = "needs LLVM 22, the device libraries and ccache"]
fn hip_goes_through_ccache_and_is_never_stale() {
    let (mut project, build) = hip_project();
    let folder = project.home.path().join("ccache");
    project
        .env("CCACHE_DIR", folder)
        .env("KERNELSMITH_COMPILER_WRAPPER", "ccache");
    let built = object(&project, &build);
    project.remove(&project.cache);
    project.remove(project.out());
    assert!(object(&project, &build) == built);
    assert_hip_is_never_stale(&project, &build);
    assert_has(
        succeeds(project.command("ccache").arg("--print-stats")),
        &["\ncache_miss\t5\n", "\npreprocessed_cache_hit\t1\n"],
    );
}

#[test]
#[ignore = "needs LLVM 22, ROCm, and sccache from conda-forge"]
fn conda_rocm_a_librarys_device_code_goes_through_sccache() {
    let mut project = Project::new();
    project
        .env("KERNELSMITH_CLANG", "clang-22")
        .env("ROCM_PATH", required("KERNELSMITH_TEST_ROCM"))
        .write(
            "k.hip",
            "#include <hip/hip_runtime.h>\n__global__ void k(float *p) { *p = sinf(*p); }\n",
        );
    let _server = Server::sccache(&mut project, None);
    let mut build = kernelsmith::AmdgpuBuild::new("k");
    build
        .file("k.hip")
        .arch("gfx90a")
        .output(kernelsmith::AmdgpuOutput::StaticLib);
    let built = object(&project, &build);
    project.remove(&project.cache);
    project.remove(project.out());
    assert!(object(&project, &build) == built);
    assert_eq!(sccache_count(&project, "cache_hits"), 1);
}
