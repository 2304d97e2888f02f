//! Spills and shared memory are those that `ptxas -v` reports, and budgets hold kernels to them.

use std::collections::BTreeMap;
use std::fs;

use kernelsmith::Budget;

use crate::support::*;
use crate::*;

const SOURCE: &str = r#"
template <class T, int N> __device__ __forceinline__ void crowd(volatile T *p) {
    T v[N];
    _Pragma("unroll") for (int i = 0; i < N; i++) v[i] = p[i * 32 + threadIdx.x];
    _Pragma("unroll") for (int i = 0; i < N; i++) p[i * 32 + threadIdx.x] = v[N - 1 - i] * v[i];
}
extern "C" {
__device__ __noinline__ void heavy(float *p) { crowd<float, 70>(p); }
__device__ __noinline__ int fib(int n, int *p) { return n < 2 ? p[n] : fib(n - 1, p) * fib(n - 2, p) + p[n]; }
__global__ void narrow(float *p) { crowd<float, 70>(p); }
__global__ void wide(double *p) { crowd<double, 40>(p); }
__global__ void divides(volatile size_t *p, int n) {
    size_t v[12];
    _Pragma("unroll") for (int i = 0; i < 12; i++) v[i] = p[i + threadIdx.x];
    while (n--) { _Pragma("unroll") for (int i = 0; i < 12; i++) v[i] += v[11 - i] / v[(i + 1) % 12]; }
    _Pragma("unroll") for (int i = 0; i < 12; i++) p[i + threadIdx.x] = v[i];
}
__global__ void calls(float *p) { heavy(p); p[0] = 1; }
__global__ void recurses(int *p) { p[0] = fib(p[1], p); }
__global__ void array(float *p, int n) { float a[40]; for (int i = 0; i < n; i++) a[i % 40] = p[i]; p[0] = a[n % 7]; }
__global__ void full(float *p) { __shared__ float s[12288]; s[threadIdx.x] = *p; __syncthreads(); *p = s[5]; }
__global__ void dynamic(float *p) { extern __shared__ float d[]; d[threadIdx.x] = *p; __syncthreads(); *p = d[5]; }
__global__ void both(float *p) {
    __shared__ float s[100];
    extern __shared__ float d[];
    s[threadIdx.x] = d[threadIdx.x] = *p;
    __syncthreads();
    *p = s[5] + d[5];
}
}
"#;
const FEW_REGISTERS: &str = "-maxrregcount=32";

/// The spills and the shared memory, by architecture and kernel.
type Usage = BTreeMap<(String, String), [Option<u32>; 2]>;

fn number_before(line: &str, unit: &str) -> Option<u32> {
    line.split_once(unit)?.0.rsplit(' ').next()?.parse().ok()
}

fn reported_by_ptxas(project: &Project, toolkit: &Path, archs: &str, flag: &str) -> Usage {
    let mut usage = Usage::new();
    for arch in archs.split(' ') {
        let args = format!("-cubin -arch=sm_{arch} -Xptxas=-v {FEW_REGISTERS} {flag} k.cu");
        let mut nvcc = project.command(toolkit.join("bin/nvcc"));
        let report = succeeds(nvcc.args(args.split(' ')));
        let mut spills = BTreeMap::new();
        let mut shared = BTreeMap::new();
        let mut function = "";
        let mut kernel = "";
        for line in report.lines() {
            if let Some((_, name)) = line.split_once("Function properties for ") {
                function = name;
            } else if let Some(bytes) = number_before(line, " bytes spill stores") {
                spills.insert(function, bytes);
            } else if line.contains("Compiling entry function") {
                kernel = line.split('\'').nth(1).unwrap();
            } else if line.contains("Used ") {
                shared.insert(kernel, number_before(line, " bytes smem").unwrap_or(0));
            }
        }
        for (kernel, shared) in shared {
            // With `-rdc`, calls within the file may go to a copy of the function, such as `fib$1`.
            let in_function = |callee| {
                let mut all = spills.iter();
                *all.rfind(|(name, _)| name.starts_with(callee)).unwrap().1
            };
            let in_callee = match kernel {
                "calls" => in_function("heavy"),
                "recurses" => in_function("fib"),
                _ => 0,
            };
            let key = (format!("sm_{arch}"), kernel.to_owned());
            usage.insert(key, [Some(spills[kernel] + in_callee), Some(shared)]);
        }
    }
    assert!(usage.values().any(|[spills, _]| *spills > Some(0)));
    usage
}

fn read_back(built: &Artifacts) -> Usage {
    let mut usage = Usage::new();
    for object in &built.modules().next().unwrap().objects {
        for kernel in &object.kernels {
            let used = kernel.resources;
            let key = (object.arch.clone(), kernel.name.clone());
            usage.insert(key, [used.spills, used.shared_memory]);
        }
    }
    usage
}

fn crowded(output: CudaOutput, archs: &str) -> CudaExt {
    ext(output, &["k.cu"], archs).flag(FEW_REGISTERS).clone()
}

fn project_with_source(toolkit: &Path) -> Project {
    let project = project_with(toolkit);
    project.write("k.cu", SOURCE);
    project
}

#[track_caller]
fn assert_agrees_with_ptxas(toolkit: &Path, archs: &str, one_arch: &str) {
    let project = project_with_source(toolkit);
    let expected = reported_by_ptxas(&project, toolkit, archs, "-O3");
    for output in [CudaOutput::Fatbin, CudaOutput::Cubin] {
        let built = build(&project, &crowded(output, archs));
        assert_eq!(read_back(&built), expected, "{output:?}");
    }
    let mut ext = crowded(CudaOutput::Cubin, one_arch);
    assert_eq!(
        read_back(&build(&project, ext.clone().device_link(true))),
        reported_by_ptxas(&project, toolkit, one_arch, "-rdc=true")
    );
    assert_eq!(
        read_back(&build(&project, ext.flag("-G"))),
        reported_by_ptxas(&project, toolkit, one_arch, "-G")
    );
}

#[test]
#[ignore = "needs nvcc 12.9 from conda"]
fn the_numbers_are_those_of_ptxas_12() {
    assert_agrees_with_ptxas(&conda(), "75 90 120", "80");
}

#[test]
#[ignore = "needs nvcc 13"]
fn the_numbers_are_those_of_ptxas_13() {
    assert_agrees_with_ptxas(&wheels(), "86 100", "90");
}

#[test]
#[ignore = "needs the newest nvcc"]
fn the_numbers_are_those_of_the_newest_ptxas() {
    assert_agrees_with_ptxas(&newest(), "89 90", "120");
}

/// The fault of a kernel that spills, as it is on 9.0.
fn spill_fault(project: &Project, flag: &str) -> String {
    let usage = reported_by_ptxas(project, &wheels(), "90", flag);
    let bytes = usage[&("sm_90".into(), "calls".into())][0].unwrap();
    format!("`calls` takes {bytes} bytes of spill stores on sm_90; its budget is 0")
}

#[track_caller]
fn assert_budgets_judge(project: &Project, ext: &CudaExt, spill_fault: &str) {
    let no_spills = Budget::new().spills(0);
    let error = refusal(project, ext.clone().budget("*", no_spills));
    assert_has(&error, &[spill_fault]);
    assert!(!error.contains("`array`"), "{error}");
    let all_shared = Budget::new().shared_memory(48 << 10);
    build(project, ext.clone().budget("full", all_shared));
}

#[test]
#[ignore = "needs nvcc 13"]
fn budgets_judge_libraries_and_prebuilt_folders() {
    let mut project = project_with_source(&wheels());
    let fault = spill_fault(&project, "-O3");
    let mut library = crowded(CudaOutput::StaticLib, "90");
    assert_budgets_judge(&project, &library, &fault);
    let linked_fault = spill_fault(&project, "-rdc=true");
    assert_budgets_judge(&project, library.device_link(true), &linked_fault);

    for (mut ext, fault) in [
        (crowded(CudaOutput::Fatbin, "90+PTX"), fault),
        (library, linked_fault),
    ] {
        build(
            project.env("KERNELSMITH_PREBUILT", "update"),
            ext.prebuilt("prebuilt"),
        );
        project.env("KERNELSMITH_PREBUILT", "");
        assert_eq!(build(&project, &ext).steps_run(), 0);
        assert_budgets_judge(&project, &ext, &fault);
        record_as_earlier_releases_did(&project);
        assert_budgets_judge(&project, &ext, &fault);
    }
}

/// With no spills, and with the reserved shared memory.
fn record_as_earlier_releases_did(project: &Project) {
    // A library's manifest has the target in its name.
    let mut files = crate::support::files_below(&project.path("prebuilt"));
    files.retain(|file| file.extension().is_some_and(|end| end == "manifest"));
    let path = files.remove(0);
    let text = fs::read_to_string(&path).unwrap();
    assert_has(&text, &["property\tfacts\t2\n", "shared-memory=49152"]);
    let text = text
        .replace("property\tfacts\t2\n", "")
        .replace("shared-memory=49152", "shared-memory=50176");
    let mut body = String::new();
    for line in text.lines().take(text.lines().count() - 1) {
        let fields = line
            .split('\t')
            .filter(|field| !field.starts_with("spills="));
        body += &(Vec::from_iter(fields).join("\t") + "\n");
    }
    let checksum = blake3::hash(body.as_bytes());
    fs::write(path, format!("{body}checksum\t{checksum}\n")).unwrap();
}
