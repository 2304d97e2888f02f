"""Times kernelsmith beside its peers. Run it through scripts/bench, which installs the tools."""

import argparse
import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import nginx

REPO = Path(__file__).resolve().parent.parent
CUDA = Path(os.environ["KERNELSMITH_TEST_CUDA13"])
CANDLE = Path(os.environ["KERNELSMITH_TEST_CANDLE"])
IREE = Path(os.environ["KERNELSMITH_TEST_IREE"])
SCCACHE = os.environ["KERNELSMITH_BENCH_SCCACHE"]
CORES = len(os.sched_getaffinity(0))

# cudaforge always adds the last of these, so both sides get the same.
NVCC_FLAGS = '["--expt-relaxed-constexpr", "-std=c++17", "-O3", "--default-stream=per-thread"]'
OUR_CANDLE = f"""kernelsmith::CudaExt::new("candle").files(["kernels/*.cu"]).exclude("mmvq_gguf.cu")
    .output(kernelsmith::CudaOutput::Ptx).flags({NVCC_FLAGS}).compile().unwrap();"""
OUR_LIBRARY = f"""kernelsmith::CudaExt::new("mmq").file("kernels/mmq_instance_q8_0.cu")
    .output(kernelsmith::CudaOutput::StaticLib).flags({NVCC_FLAGS}).compile().unwrap();"""
THEIR_CANDLE = """cudaforge::KernelBuilder::new().source_dir("kernels")
    .watch(std::env::var("WATCH").map(|_| "kernels/compatibility.cuh"))
    .exclude(&["moe_*.cu", "mmvq_gguf.cu", "mmq_*.cu"]).args(["--expt-relaxed-constexpr", "-std=c++17", "-O3"])
    .build_ptx().unwrap().write(std::env::var("OUT_DIR").unwrap() + "/ptx.rs").unwrap();"""
LIGHT_FILES = [f"kernels/{name}.cu" for name in ("affine", "binary", "cast", "ternary", "unary")]
OUR_AMD = """let var = |name| std::env::var(name).unwrap();
    kernelsmith::AmdgpuBuild::new("device").files([var("SOURCES")]).include(var("INCLUDE")).compile().unwrap();"""

OUR_HIP = """kernelsmith::AmdgpuBuild::new("ops").files(["*.hip"]).archs(["gfx90a", "gfx942", "gfx1100"])
    .output(kernelsmith::AmdgpuOutput::StaticLib).compile().unwrap();"""
THEIR_HIP = """cc::Build::new().compiler("clang++-19").cpp(true).files((0..6).map(|number| format!("k{number}.hip")))
    .flag(format!("--rocm-path={}", std::env::var("ROCM_PATH").unwrap()))
    .flag("--offload-arch=gfx90a,gfx942,gfx1100").compile("ops");"""

GEMV = """#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T> struct GemvParams { const T *matrix; const T *bias; T scale; int rows; };

// Each warp multiplies ROWS rows of D columns by a vector that the block keeps in shared memory.
template <class T, int D, int ROWS>
__global__ void __launch_bounds__(128) gemv(GemvParams<T> params, const T *x, T *y) {
    __shared__ float vector[D];
    for (int i = threadIdx.x; i < D; i += blockDim.x) vector[i] = float(x[i]);
    __syncthreads();
    int lane = threadIdx.x % 32, first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * ROWS;
#pragma unroll
    for (int row = first; row < first + ROWS; row++) {
        if (row >= params.rows) return;
        float sum = 0;
#pragma unroll
        for (int i = 0; i < D; i += 32) sum += float(params.matrix[size_t(row) * D + i + lane]) * vector[i + lane];
        for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
        if (lane == 0) y[row] = T(sum * float(params.scale) + (params.bias ? float(params.bias[row]) : 0.0f));
    }
}
"""
GEMV_TYPES = ["float", "double", "__half", "__nv_bfloat16"]
GEMV_COLUMNS = [32, 64, 96, 128, 160, 192, 224, 256, 384, 512]
GEMV_ROWS = [1, 2, 3, 4, 8]

SCALE = 'extern "C" __global__ void scale(int n, float a, const float *x, float *y) { y[0] = n * a * x[0]; }'
COUNT_ALLOCATIONS = """use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
kernelsmith::include_launchers!("gpu");

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
struct Counting;
#[global_allocator]
static ALLOCATOR: Counting = Counting;
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        unsafe { System.alloc(layout) }
    }
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = CudaContext::new(0)?;
    let ops = Ops::load(&context)?;
    let stream = context.default_stream();
    let config = LaunchConfig::for_num_elems(1);
    let x = stream.clone_htod(&[1.0_f32])?;
    let mut y = stream.clone_htod(&[1.0_f32])?;
    // Neither side's count has the look-up of the function, which for ours is in the first launch.
    let function = ops.function("scale")?;
    unsafe { ops.scale(&stream, config, 1, 2.0, &x, &mut y) }?;

    ALLOCATIONS.store(0, Relaxed);
    unsafe { ops.scale(&stream, config, 1, 2.0, &x, &mut y) }?;
    let ours = ALLOCATIONS.swap(0, Relaxed);
    unsafe { stream.launch_builder(&function).arg(&1).arg(&2.0_f32).arg(&x).arg(&mut y).launch(config) }?;
    let theirs = ALLOCATIONS.load(Relaxed);
    println!("{ours} {theirs}");
    Ok(())
}
"""

Env = dict[str, str]


@dataclass
class Run:
    wall: float
    cpu: float
    peak_megabytes: float
    output: str


@dataclass
class Row:
    work: str
    beside: str
    ours: float
    theirs: float
    target: float | None = None
    note: str = ""
    figure: str = "{:.2f} s"

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        target = "" if self.target is None else f"≤ {self.target}{'' if ratio <= self.target else ' (missed)'}"
        figures = f"{self.figure.format(self.ours)}{self.note} | {self.figure.format(self.theirs)}"
        return f"| {self.work} | {self.beside} | {figures} | {ratio:.3f} | {target} |"


def run(command: list[str], folder: Path, env: Env) -> Run:
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=os.environ | env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode != 0:
        sys.exit(f"{command} failed:\n{output}")
    return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output)


def take_turns(rounds: int, *contenders: Callable[[], Run]) -> list[list[Run]]:
    """Alternates, so that a change in the machine's speed hits all alike."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [list(runs) for runs in zip(*results)]


def wall(runs: list[Run]) -> float:
    return statistics.median(one.wall for one in runs)


def cpu(runs: list[Run]) -> float:
    return statistics.median(one.cpu for one in runs)


class Crate:
    """A library with a build script, in a folder of its own."""

    def __init__(self, folder: Path, build_dependency: str, build_rs: str, lib_rs: str = "", more: str = "") -> None:
        self.folder = folder
        self.cache = folder.with_name(folder.name + "-cache")
        self.env: Env = {
            "KERNELSMITH_CACHE_DIR": str(self.cache),
            "KERNELSMITH_PROGRESS": "off",
            "CUDA_HOME": str(CUDA),
            "NVCC": str(CUDA / "bin/nvcc"),
            "CUDA_COMPUTE_CAP": "80",
            "CARGO_TARGET_DIR": str(folder / "target"),
        }
        (folder / "src").mkdir(parents=True)
        package = f'[package]\nname = "{folder.name}"\nedition = "2024"\n[workspace]\n'
        (folder / "Cargo.toml").write_text(f"{package}[build-dependencies]\n{build_dependency}\n{more}\n")
        (folder / "build.rs").write_text(f"fn main() {{ {build_rs} }}")
        (folder / "src/lib.rs").write_text(lib_rs)
        self.cargo("fetch")
        self.script = ""

    def cargo(self, *args: str) -> Run:
        return run(["cargo", *args], self.folder, self.env)

    def build(self) -> None:
        messages = self.cargo("build", "--message-format=json").output
        script = re.findall(rf'"([^"]*/{self.folder.name}-\w+/build-script-build)"', messages)[0]
        self.script = str(shutil.copy(script, self.folder / "target/script"))

    def run_script(self, *, keep_cache: bool = False, keep_out: bool = False, **env: str) -> Run:
        """The build script alone, unoptimised as Cargo builds it, by default with nothing from earlier runs."""
        out = self.folder / "target/out"
        if not keep_out:
            shutil.rmtree(out, ignore_errors=True)
        if not keep_cache:
            shutil.rmtree(self.cache, ignore_errors=True)
        out.mkdir(exist_ok=True)
        cargos = {"OUT_DIR": str(out), "TARGET": host(), "HOST": host(), "CARGO_MANIFEST_DIR": str(self.folder)}
        return run([self.script], self.folder, self.env | cargos | {"NUM_JOBS": str(CORES)} | env)

    def rebuild(self, *clean_args: str) -> Run:
        self.cargo("clean", *clean_args)
        return self.cargo("build")


def host() -> str:
    return f"{os.uname().machine}-unknown-linux-gnu"


def us(*features: str) -> str:
    path = json.dumps(str(REPO))
    return f"kernelsmith = {{ path = {path}, default-features = false, features = {json.dumps(features)} }}"


def step_seconds(verbose: Run) -> list[float]:
    """The time of each step that ran."""
    times = re.findall(r"^cargo::warning=.* \(([\d.]+) s\): ", verbose.output, re.MULTILINE)
    return [float(seconds) for seconds in times]


def scheduling_limit(verbose: Run) -> float:
    steps = step_seconds(verbose)
    return max(*steps, sum(steps) / CORES)


def candle(folder: Path, rounds: int) -> Iterator[Row]:
    embed = 'kernelsmith::include_kernels!("candle");'
    ours = Crate(folder / "ours", us("cuda"), OUR_CANDLE, embed, f"[dependencies]\n{us()}")
    embed = 'include!(concat!(env!("OUT_DIR"), "/ptx.rs"));'
    theirs = Crate(folder / "theirs", 'cudaforge = "=0.1.6"', THEIR_CANDLE, embed)
    for crate in ours, theirs:
        shutil.copytree(CANDLE / "src", crate.folder / "kernels")
        crate.build()

    cleaned, their_cleaned = take_turns(
        rounds, lambda: ours.rebuild("-p", "ours"), lambda: theirs.rebuild("-p", "theirs")
    )
    cold, default, threaded = take_turns(
        rounds,
        lambda: ours.run_script(KERNELSMITH_VERBOSE="on"),
        theirs.run_script,
        lambda: theirs.run_script(CUDAFORGE_THREADS=str(CORES)),
    )
    yield Row("candle-kernels' 11 PTX files, cold", "`cudaforge` at its defaults", wall(cold), wall(default), 0.65)
    yield Row("the same", f"`cudaforge` with {CORES} threads", wall(cold), wall(threaded), 1.0)
    limit = statistics.median(map(scheduling_limit, cold))
    yield Row("the same", "the longest step, or step time ÷ cores if longer", wall(cold), limit, 1.05)
    yield Row("the whole `cargo build` after `cargo clean -p`", "`cudaforge`", wall(cleaned), wall(their_cleaned), 0.05)

    # What a CI job finds: the cache of an earlier job, and nothing else as it was.
    checkout, toolkit = folder / "runner/checkout", folder / "runner/cuda"
    shutil.copytree(ours.folder / "kernels", checkout / "kernels", copy_function=shutil.copy)

    def on_new_runner() -> Run:
        ours.run_script()
        shutil.rmtree(toolkit, ignore_errors=True)
        shutil.copytree(CUDA, toolkit, copy_function=shutil.copy)
        return ours.run_script(
            keep_cache=True,
            HOME=str(checkout.parent),
            CARGO_MANIFEST_DIR=str(checkout),
            CUDA_HOME=str(toolkit),
            NVCC=str(toolkit / "bin/nvcc"),
        )

    (restored,) = take_turns(rounds, on_new_runner)
    yield Row("the 11 files on a new runner, with a restored cache", "cold", wall(restored), wall(cold), 0.1)

    def after_comment(crate: Crate) -> Run:
        prepend_comment(crate.folder / "kernels/compatibility.cuh")
        return crate.run_script(keep_cache=True, keep_out=True, WATCH="on")

    ours.run_script()
    theirs.run_script(WATCH="on")
    edited, their_edited = take_turns(rounds, lambda: after_comment(ours), lambda: after_comment(theirs))
    work = "the 11 files after a comment in their shared header"
    yield Row(work, "`cudaforge`, watching it", wall(edited), wall(their_edited), 0.1)


def crate_with_launchers(folder: Path, build_rs: str, lib_rs: str) -> Crate:
    features = '["std", "driver", "nvrtc", "dynamic-loading", "cuda-12000"]'
    more = f"""[dependencies]\n{us()}\nhalf = "2"
        cudarc = {{ version = "0.19.10", default-features = false, features = {features} }}"""
    return Crate(folder, us("cuda"), build_rs, lib_rs, more)


def launchers(folder: Path, rounds: int) -> Iterator[Row]:
    typed_script = OUR_CANDLE.replace(".compile()", ".launchers(kernelsmith::Launchers::Cudarc).compile()")
    typed = crate_with_launchers(folder / "typed", typed_script, 'kernelsmith::include_launchers!("candle");')
    untyped = Crate(folder / "untyped", us("cuda"), OUR_CANDLE)
    for crate in typed, untyped:
        shutil.copytree(CANDLE / "src", crate.folder / "kernels")
        crate.build()
    cold, checked, plain = take_turns(
        rounds, typed.run_script, lambda: typed.run_script(KERNELSMITH_SKIP="check"), untyped.run_script
    )
    if "has no launcher" in cold[0].output:
        sys.exit(f"a kernel of candle's has no launcher:\n{cold[0].output}")
    work = "candle-kernels' 11 PTX files with launchers, cold, CPU time"
    yield Row(work, "without them", cpu(cold), cpu(plain), 1.35)
    yield Row("the same with `KERNELSMITH_SKIP=check`", "the build without them", cpu(checked), cpu(plain), 0.4)

    # No user can then choose another architecture, so none is described.
    script = typed.folder / "build.rs"
    script.write_text(script.read_text().replace(".compile()", '.arch("80").compile()'))
    typed.build()
    cold, checked, plain = take_turns(
        rounds, typed.run_script, lambda: typed.run_script(KERNELSMITH_SKIP="check"), untyped.run_script
    )
    yield Row(
        "the same files with launchers, where the script names the architecture",
        "without them",
        cpu(cold),
        cpu(plain),
        1.35,
    )
    yield Row("the same with `KERNELSMITH_SKIP=check`", "the build without them", cpu(checked), cpu(plain), 0.4)

    def compile_library() -> Run:
        (typed.folder / "src/lib.rs").touch()
        return typed.cargo("build")

    typed.env["CARGO_INCREMENTAL"] = "0"
    runs = {}
    for count in 200, 2000:
        shutil.rmtree(typed.folder / "kernels")
        (typed.folder / "kernels").mkdir()
        kernels = (
            f'extern "C" __global__ void k{number}(int n, const float *x, float *y) {{}}\n' for number in range(count)
        )
        (typed.folder / "kernels/many.cu").write_text("".join(kernels))
        typed.cargo("build")
        (runs[count],) = take_turns(rounds, compile_library)
    yield Row("rustc on 2,000 launchers", "200 launchers", wall(runs[2000]), wall(runs[200]), 12)


def family(folder: Path, rounds: int) -> Iterator[Row]:
    script = f"""let gemv = kernelsmith::Family::new("gemv", "gemv<{{T}}, {{D}}, {{ROWS}}>")
            .types("T", {json.dumps(GEMV_TYPES)}).values("D", {GEMV_COLUMNS}).values("ROWS", {GEMV_ROWS});
        kernelsmith::CudaExt::new("gpu").file("gemv.cu").launchers(kernelsmith::Launchers::Cudarc)
            .family(gemv).compile().unwrap();"""
    ours = crate_with_launchers(folder / "family", script, 'kernelsmith::include_launchers!("gpu");')
    (ours.folder / "gemv.cu").write_text(GEMV)
    ours.build()

    instances = [
        f"template __global__ void gemv<{t}, {d}, {rows}>(GemvParams<{t}>, const {t} *, {t} *);\n"
        for t, d, rows in itertools.product(GEMV_TYPES, GEMV_COLUMNS, GEMV_ROWS)
    ]
    (folder / "instances.cu").write_text(GEMV + "".join(instances))
    nvcc = [str(CUDA / "bin/nvcc"), "--expt-relaxed-constexpr", "-std=c++17", "-O3", "-fatbin"]
    nvcc += ["-gencode=arch=compute_80,code=sm_80", "instances.cu"]
    cold, plain = take_turns(rounds, ours.run_script, lambda: run(nvcc, folder, {}))
    if "has no launcher" in cold[0].output:
        sys.exit(f"an instance has no launcher:\n{cold[0].output}")
    work = f"a family of {len(instances)} instances with launchers, cold, CPU time"
    yield Row(work, "plain nvcc on the same instances", cpu(cold), cpu(plain), 1.35)


def allocations(folder: Path, _rounds: int) -> Iterator[Row]:
    """Counts on the stand-in driver, which has an allocator of its own. Every run gives the same counts."""
    script = """kernelsmith::CudaExt::new("gpu").file("ops.cu").output(kernelsmith::CudaOutput::Ptx)
        .launchers(kernelsmith::Launchers::Cudarc).compile().unwrap();"""
    ours = crate_with_launchers(folder / "allocations", script, "")
    (ours.folder / "ops.cu").write_text(SCALE)
    (ours.folder / "src/main.rs").write_text(COUNT_ALLOCATIONS)
    ours.cargo("build")

    rig = folder / "rig"
    run(["cargo", "build", "--locked", "--target-dir", str(rig)], REPO / "tests/rigs/nvidia", {})
    on_rig = {"LD_LIBRARY_PATH": str(rig / "debug"), "NVIDIA_RIG_DEVICE": "8.0", "NVIDIA_RIG_DRIVER": "13.0"}
    counts = run([str(ours.folder / "target/debug/allocations")], folder, on_rig).output
    typed, theirs = map(int, counts.split())
    yield Row("heap allocations in one launch", "`cudarc`'s `launch_builder`", typed, theirs, 1.0, figure="{}")


def prepend_comment(file: Path) -> None:
    file.write_text(f"// A comment, which moves every line.\n{file.read_text()}")


def library(folder: Path, rounds: int) -> Iterator[Row]:
    ours = Crate(folder / "library", us("cuda"), OUR_LIBRARY)
    shutil.copytree(CANDLE / "src/mmq_gguf", ours.folder / "kernels", copy_function=shutil.copy)
    source = ours.folder / "kernels/mmq_instance_q8_0.cu"
    ours.build()

    def nvcc(archs: list[int], wrapper: list[str]) -> Run:
        codes = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
        command = [*wrapper, str(CUDA / "bin/nvcc"), *json.loads(NVCC_FLAGS), *codes, "-Xcompiler=-fPIC"]
        return run([*command, "-c", str(source), "-o", "plain.o"], ours.folder, sccache_env)

    def after_comment() -> Run:
        prepend_comment(ours.folder / "kernels/mmq_common.cuh")
        return ours.run_script(keep_cache=True, keep_out=True)

    def after_host_edit() -> Run:
        with source.open("a") as file:
            file.write(f"int added_{time.time_ns()}() {{ return 1; }}\n")
        return ours.run_script(keep_cache=True, keep_out=True)

    sccache_env = {"SCCACHE_DIR": str(folder / "sccache"), "SCCACHE_SERVER_UDS": str(folder / "sccache.socket")}
    ours.run_script()
    try:
        nvcc([80], [SCCACHE])
        commented, their_commented, edited, their_edited, plain = take_turns(
            rounds,
            after_comment,
            lambda: nvcc([80], [SCCACHE]),
            after_host_edit,
            lambda: nvcc([80], [SCCACHE]),
            lambda: nvcc([80], []),
        )
    finally:
        run([SCCACHE, "--stop-server"], folder, sccache_env)
    work = "`mmq_instance_q8_0.cu` as a library, after a comment"
    yield Row(work, "plain nvcc", wall(commented), wall(plain), 0.1)
    yield Row("the same", "sccache", wall(commented), wall(their_commented))
    yield Row("the library after an edit to host code", "plain nvcc", wall(edited), wall(plain), 0.65)
    yield Row("the same", "sccache", wall(edited), wall(their_edited))
    cold, plain = take_turns(rounds, lambda: ours.run_script(CUDA_COMPUTE_CAP="80 90"), lambda: nvcc([80, 90], []))
    yield Row("the library, cold, for two architectures", "plain nvcc", wall(cold), wall(plain), 0.6)


def size(folder: Path, _rounds: int) -> Iterator[Row]:
    """Every run gives the same sizes."""
    script = f"""kernelsmith::CudaExt::new("candle").files({json.dumps(LIGHT_FILES)}).flags({NVCC_FLAGS})
        .arch("75 80 86 89 90 120").compress(std::env::var("COMPRESS").unwrap() == "on").compile().unwrap();
        println!("cargo::rerun-if-env-changed=COMPRESS");"""
    ours = Crate(folder / "size", us("cuda"), script, more=f"[dependencies]\n{us()}")
    shutil.copytree(CANDLE / "src", ours.folder / "kernels")

    def program_megabytes(main_rs: str, compress: str) -> float:
        (ours.folder / "src/main.rs").write_text(main_rs)
        ours.env |= {"COMPRESS": compress, "CARGO_PROFILE_DEV_DEBUG": "false"}
        ours.cargo("build")
        return (ours.folder / "target/debug/size").stat().st_size / 1e6

    empty = program_megabytes("fn main() {}", "on")
    embedding = 'kernelsmith::include_kernels!("candle"); fn main() { std::hint::black_box(MODULES); }'
    small = program_megabytes(embedding, "on") - empty
    plain = program_megabytes(embedding, "off") - empty
    work = "what five of candle's light files for six architectures add to a program"
    note = " (target: under 5)" if small < 5 else " (target: under 5, missed)"
    yield Row(work, "`compress(false)`", small, plain, note=note, figure="{:.1f} MB")


def shared_cache(folder: Path, rounds: int) -> Iterator[Row]:
    ours = Crate(folder / "shared", us("cuda", "remote"), OUR_CANDLE)
    shutil.copytree(CANDLE / "src", ours.folder / "kernels")
    # Only the script is wanted of this build.
    ours.env["KERNELSMITH_SKIP"] = "on"
    ours.build()
    del ours.env["KERNELSMITH_SKIP"]
    checkout, toolkit, files = folder / "colleague/checkout", folder / "colleague/cuda", folder / "shared-files"
    shutil.copytree(ours.folder / "kernels", checkout / "kernels", copy_function=shutil.copy)
    shutil.copytree(CUDA, toolkit, copy_function=shutil.copy)
    files.mkdir()

    def cold_then_upload(port: int) -> Run:
        cold = ours.run_script()
        upload = {"KERNELSMITH_REMOTE_CACHE": nginx.url(port), "KERNELSMITH_REMOTE_CACHE_WRITE": "on"}
        ours.run_script(keep_cache=True, keep_out=False, **upload)
        return cold

    def on_other_machine(port: int) -> Run:
        result = ours.run_script(
            KERNELSMITH_REMOTE_CACHE=nginx.url(port),
            KERNELSMITH_VERBOSE="on",
            HOME=str(checkout.parent),
            CARGO_MANIFEST_DIR=str(checkout),
            CUDA_HOME=str(toolkit),
            NVCC=str(toolkit / "bin/nvcc"),
        )
        if step_seconds(result):
            sys.exit(f"the other machine ran a step:\n{result.output}")
        return result

    with nginx.serving(files) as port, nginx.delaying(port, 0.05) as far_port:
        cold, near, far = take_turns(
            rounds, lambda: cold_then_upload(port), lambda: on_other_machine(port), lambda: on_other_machine(far_port)
        )
    yield Row("candle-kernels' 11 PTX files on another machine, from nginx", "cold", wall(near), wall(cold), 0.1)
    yield Row("the same with 50 ms added to each request", "cold", wall(far), wall(cold), 0.15)
    yield Row("the same with no delay, CPU time", "cold", cpu(near), cpu(cold))


def download(folder: Path, _rounds: int) -> Iterator[Row]:
    """Every run takes about the same memory."""
    script = """if let Ok(url) = std::env::var("OBJECTS_URL") {
        kernelsmith::AmdgpuBuild::new("big").file("big.c").arch("gfx90a")
            .prebuilt("prebuilt").prebuilt_url(url).compile().unwrap();
    }"""
    ours = Crate(folder / "download", us("amdgpu", "remote"), script)
    kernel = "[[clang::amdgpu_kernel]] void k(char *p, int i) { *p = table[i]; }"
    (ours.folder / "big.c").write_text(f"char table[500000000] = {{1}};\n{kernel}\n")
    ours.build()
    files = folder / "download-files"
    with nginx.serving(files) as port:
        ours.run_script(OBJECTS_URL=nginx.url(port), KERNELSMITH_PREBUILT="update", KERNELSMITH_CACHE="off")
        shutil.move(ours.folder / "prebuilt/big", files)
        fetched = ours.run_script(OBJECTS_URL=nginx.url(port))
    if "cargo::warning" in fetched.output:
        sys.exit(f"the object was not downloaded:\n{fetched.output}")
    size = sum(file.stat().st_size for file in files.iterdir()) / 1e6
    peak = fetched.peak_megabytes
    note = " (target: under 100)" if peak < 100 else " (target: under 100, missed)"
    yield Row(
        "peak memory of a script that downloads one object", "its size", peak, size, note=note, figure="{:.0f} MB"
    )


def host_functions(folder: Path, rounds: int) -> Iterator[Row]:
    script = OUR_LIBRARY.replace(".compile()", '.host_functions(std::env::var("DECLARE").is_ok()).compile()')
    ours = Crate(folder / "declared", us("cuda"), script)
    shutil.copytree(CANDLE / "src/mmq_gguf", ours.folder / "kernels", copy_function=shutil.copy)
    ours.build()
    declared, plain = take_turns(rounds, lambda: ours.run_script(DECLARE="1"), ours.run_script)
    yield Row("the library with host functions, cold", "without them", wall(declared), wall(plain), 1.1)
    yield Row("the same, CPU time", "without them", cpu(declared), cpu(plain))


def amd_crate(folder: Path) -> Crate:
    crate = Crate(folder, us("amdgpu"), OUR_AMD)
    device = IREE / "runtime/src/iree/hal/drivers/amdgpu/device"
    crate.env |= {"SOURCES": str(device / "*.c"), "INCLUDE": str(IREE / "runtime/src")}
    crate.build()
    return crate


def iree(folder: Path, rounds: int) -> Iterator[Row]:
    ours = amd_crate(folder / "iree")
    script = [sys.executable, "-B", str(IREE / "build_tools/scripts/amdgpu_device_binaries.py")]
    script += ["--repo-root", str(IREE), "--output-dir", str(folder / "by-script")]
    cold, theirs = take_turns(3 * rounds, ours.run_script, lambda: run(script, folder, {}))
    yield Row("IREE's device library, 7 targets, cold", "IREE's script", wall(cold), wall(theirs), 0.6)


def hip(folder: Path, rounds: int) -> Iterator[Row]:
    rocm = os.environ["KERNELSMITH_TEST_ROCM"]
    ours, theirs = Crate(folder / "hip", us("amdgpu"), OUR_HIP), Crate(folder / "hip-cc", 'cc = "1"', THEIR_HIP)
    source = (REPO / "fixtures/amdgpu/host-functions/scale.hip").read_text()
    for crate in ours, theirs:
        crate.env |= {"ROCM_PATH": rocm, "CLANG": "clang-19", "OPT_LEVEL": "3", "DEBUG": "false"}
        shutil.copy(REPO / "fixtures/amdgpu/host-functions/common.h", crate.folder)
        for number in range(6):
            (crate.folder / f"k{number}.hip").write_text(source.replace("scale", f"scale{number}"))
        crate.build()
    cold, cleaned, plain = take_turns(
        rounds, ours.run_script, lambda: ours.run_script(keep_cache=True), theirs.run_script
    )
    yield Row("a HIP library of 6 files for 3 targets, cold", "`cc` driving clang", wall(cold), wall(plain), 0.6)
    yield Row("the same after a clean", "`cc` driving clang", wall(cleaned), wall(plain), 0.05)


def cmake(folder: Path, rounds: int) -> Iterator[Row]:
    options = """BUILD_COMPILER BUILD_TESTS BUILD_BENCHMARKS BUILD_SAMPLES BUILD_PYTHON_BINDINGS BUILD_BINDINGS_TFLITE
        BUILD_BINDINGS_TFLITE_JAVA ENABLE_LIBBACKTRACE ENABLE_CPUINFO ERROR_ON_MISSING_SUBMODULES HAL_DRIVER_DEFAULTS"""
    defines = {f"IREE_{option}": "OFF" for option in options.split()} | {"IREE_HAL_DRIVER_LOCAL_SYNC": "ON"}
    settings = "".join(f'.define("{name}", "{value}")' for name, value in defines.items()) + '.generator("Ninja")'
    source = json.dumps(str(IREE))
    our_script = f'kernelsmith::CMakeRuntime::new("iree", {source}){settings}.link_target("iree_runtime_impl")'
    their_script = f'cmake::Config::new({source}){settings}.build_target("iree_runtime_impl").build();'
    ours = Crate(folder / "runtime", us("cmake"), f"{our_script}.cache(true).compile().unwrap();")
    theirs = Crate(folder / "runtime-cmake", 'cmake = "=0.1.58"', their_script)
    for crate in ours, theirs:
        crate.env |= {"OPT_LEVEL": "3", "DEBUG": "false", "PROFILE": "release"}
        crate.build()

    def without_warnings() -> Run:
        """The `cmake` crate passes this unasked, and it spares gcc the analyses of IREE's -Wall."""
        return ours.run_script(CFLAGS="-w", CXXFLAGS="-w")

    def in_other_checkout() -> Run:
        other = tempfile.mkdtemp(dir=folder)
        result = ours.run_script(keep_cache=True, CARGO_MANIFEST_DIR=other, OUT_DIR=f"{other}/target/out")
        if any(Path(other).rglob("*.o")):
            sys.exit("IREE's runtime was compiled again in another checkout")
        return result

    def configure_alone() -> Run:
        tree = tempfile.mkdtemp(dir=folder)
        command = ["cmake", "-GNinja", "-DCMAKE_BUILD_TYPE=Release", "-S", str(IREE), "-B", tree]
        return run(command + [f"-D{name}={value}" for name, value in defines.items()], folder, theirs.env)

    cold, cleaned, moved, configured, plain, silent = take_turns(
        rounds,
        ours.run_script,
        lambda: ours.run_script(keep_cache=True),
        in_other_checkout,
        configure_alone,
        theirs.run_script,
        without_warnings,
    )
    yield Row("IREE's runtime through CMake, cold", "the `cmake` crate", wall(cold), wall(plain), 1.10)
    yield Row("the same with `-w`, which the `cmake` crate passes", "the `cmake` crate", wall(silent), wall(plain))
    yield Row("IREE's runtime after a clean", "a plain `cmake` configure", wall(cleaned), wall(configured), 1.25)
    yield Row("the same in another checkout", "a plain `cmake` configure", wall(moved), wall(configured), 1.25)


def dependencies(folder: Path, rounds: int) -> Iterator[Row]:
    example = Crate(folder / "example", us("prebuilt"), "", more=f"[dependencies]\n{us()}")
    shutil.copytree(
        REPO / "examples/prebuilt", example.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("Cargo.toml")
    )
    crates = Crate(folder / "light", us("cuda"), ""), Crate(folder / "heavy", 'cudaforge = "=0.1.6"', ""), example
    for crate in crates:
        # As for a crate from a registry.
        crate.env["CARGO_INCREMENTAL"] = "0"
    runs = take_turns(rounds, *(crate.rebuild for crate in crates))
    ours, theirs, prebuilt = (statistics.median(one.cpu for one in side) for side in runs)
    yield Row("compiling the crate and its dependencies with only `cuda`, CPU time", "`cudaforge`", ours, theirs, 1.2)
    yield Row("all of `examples/prebuilt`, CPU time", "the row above", prebuilt, ours, 0.65)


def scale(folder: Path, rounds: int) -> Iterator[Row]:
    crate = amd_crate(folder / "scale")
    crate.env["KERNELSMITH_AMDGPU_ARCH_LIST"] = "gfx90a"
    runs = {}
    for steps in 200, 2000:
        sources = crate.folder / f"k{steps}"
        sources.mkdir()
        (sources / "shared.h").write_text("#include <stdint.h>\n")
        # Three more steps list the kernels, link and minimize.
        for number in range(steps - 3):
            kernel = f"[[clang::amdgpu_kernel]] void k{number}(int32_t *p) {{ *p = {number}; }}"
            (sources / f"k{number}.c").write_text(f'#include "shared.h"\n{kernel}\n')
        crate.env |= {"SOURCES": str(sources / "*.c"), "INCLUDE": str(sources)}
        crate.run_script()
        runs[steps] = [crate.run_script(keep_cache=True) for _ in range(3 * rounds)]
    note = memory_note(runs[2000])
    yield Row("2,000 cached steps", "200 cached steps", wall(runs[2000]), wall(runs[200]), 12, note)


def headers(folder: Path, rounds: int) -> Iterator[Row]:
    crate = amd_crate(folder / "headers")
    crate.env["KERNELSMITH_AMDGPU_ARCH_LIST"] = "gfx90a"
    runs = {}
    for count in 500, 5000:
        sources = crate.folder / f"h{count}"
        names = [f"d{number // 10}/h{number}.h" for number in range(count)]
        for number, name in enumerate(names):
            (sources / name).parent.mkdir(parents=True, exist_ok=True)
            (sources / name).write_text(f"#pragma once\nint f{number}(void);\n")
        includes = "".join(f'#include "{name}"\n' for name in names)
        (sources / "k.c").write_text(includes + "[[clang::amdgpu_kernel]] void k(int *p) { *p = 1; }\n")
        crate.env |= {"SOURCES": str(sources / "k.c"), "INCLUDE": str(sources)}
        crate.run_script()
        runs[count] = [crate.run_script(keep_cache=True, keep_out=True) for _ in range(3 * rounds)]
    work = "a no-op with 5,000 headers in 500 directories"
    yield Row(work, "a tenth of each", wall(runs[5000]), wall(runs[500]), 12, memory_note(runs[5000]))


def memory_note(runs: list[Run]) -> str:
    peak = max(one.peak_megabytes for one in runs)
    return f", {peak:.0f} MB{'' if peak < 200 else ' (missed)'}"


def main() -> None:
    in_order: list[Callable[[Path, int], Iterator[Row]]] = [
        candle,
        launchers,
        family,
        allocations,
        library,
        size,
        shared_cache,
        download,
        host_functions,
        iree,
        hip,
        cmake,
        dependencies,
        scale,
        headers,
    ]
    parts = {part.__name__: part for part in in_order}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts, help="run just this part; may be repeated")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each contender; the median counts")
    args = parser.parse_args()
    print("| Work | Beside | kernelsmith | Theirs | Ratio | Target |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in args.only or parts:
            for row in parts[name](Path(folder), args.rounds):
                print(row, flush=True)


if __name__ == "__main__":
    main()
