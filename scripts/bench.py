"""Times kernelsmith beside its peers. Run it through scripts/bench, which installs the tools."""

import argparse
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

REPO = Path(__file__).resolve().parent.parent
CUDA = Path(os.environ["KERNELSMITH_TEST_CUDA13"])
CANDLE = Path(os.environ["KERNELSMITH_TEST_CANDLE"])
IREE = Path(os.environ["KERNELSMITH_TEST_IREE"])
CORES = len(os.sched_getaffinity(0))

# cudaforge always adds the last of these, so both sides get the same.
NVCC_FLAGS = '["--expt-relaxed-constexpr", "-std=c++17", "-O3", "--default-stream=per-thread"]'
OUR_CANDLE = f"""kernelsmith::CudaExt::new("candle").files(["kernels/*.cu"]).exclude("mmvq_gguf.cu")
    .output(kernelsmith::CudaOutput::Ptx).flags({NVCC_FLAGS}).compile().unwrap();"""
THEIR_CANDLE = """cudaforge::KernelBuilder::new().source_dir("kernels")
    .exclude(&["moe_*.cu", "mmvq_gguf.cu", "mmq_*.cu"]).args(["--expt-relaxed-constexpr", "-std=c++17", "-O3"])
    .build_ptx().unwrap().write(std::env::var("OUT_DIR").unwrap() + "/ptx.rs").unwrap();"""
OUR_AMD = """let var = |name| std::env::var(name).unwrap();
    kernelsmith::AmdgpuBuild::new("device").files([var("SOURCES")]).include(var("INCLUDE")).compile().unwrap();"""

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
    target: float
    note: str = ""

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        verdict = "" if ratio <= self.target else " (missed)"
        times = f"{self.ours:.2f} s{self.note} | {self.theirs:.2f} s"
        return f"| {self.work} | {self.beside} | {times} | {ratio:.3f} | ≤ {self.target}{verdict} |"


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

    def run_script(self, *, keep_cache: bool = False, **env: str) -> Run:
        """The build script alone, unoptimised as Cargo builds it, in an empty OUT_DIR."""
        out = self.folder / "target/out"
        for stale in [out] if keep_cache else [out, self.cache]:
            shutil.rmtree(stale, ignore_errors=True)
        out.mkdir()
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


def scheduling_limit(verbose: Run) -> float:
    steps = [
        float(seconds) for seconds in re.findall(r"^cargo::warning=.* \(([\d.]+) s\): ", verbose.output, re.MULTILINE)
    ]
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
    yield Row("IREE's device library, 7 targets, cold", "IREE's script", wall(cold), wall(theirs), 0.45)


def dependencies(folder: Path, rounds: int) -> Iterator[Row]:
    crates = Crate(folder / "light", us("cuda"), ""), Crate(folder / "heavy", 'cudaforge = "=0.1.6"', "")
    for crate in crates:
        # As for a crate from a registry.
        crate.env["CARGO_INCREMENTAL"] = "0"
    runs = take_turns(rounds, crates[0].rebuild, crates[1].rebuild)
    ours, theirs = (statistics.median(one.cpu for one in side) for side in runs)
    yield Row("compiling the crate and its dependencies with only `cuda`, CPU time", "`cudaforge`", ours, theirs, 0.9)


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
    peak = max(one.peak_megabytes for one in runs[2000])
    note = f", {peak:.0f} MB{'' if peak < 200 else ' (missed)'}"
    yield Row("2,000 cached steps (in under 200 MB)", "200 cached steps", wall(runs[2000]), wall(runs[200]), 12, note)


def main() -> None:
    parts = {part.__name__: part for part in (candle, iree, dependencies, scale)}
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
