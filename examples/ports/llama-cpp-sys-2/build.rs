use std::env;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let switch = |is_on| if is_on { "ON" } else { "OFF" };
    let has_common = cfg!(feature = "common");

    let mut llama = kernelsmith::CMakeRuntime::new("llama", "llama.cpp");
    for part in ["TESTS", "EXAMPLES", "SERVER", "TOOLS", "APP"] {
        llama.define(format!("LLAMA_BUILD_{part}"), "OFF");
    }
    // No architecture is named here, so with no GPU and no variable ggml chooses its own.
    llama
        .define("CMAKE_BUILD_TYPE", "Release")
        .define("BUILD_SHARED_LIBS", switch(cfg!(feature = "dynamic-link")))
        .define("LLAMA_BUILD_COMMON", switch(has_common))
        .define("LLAMA_OPENSSL", "OFF")
        .define("GGML_CUDA", switch(cfg!(feature = "cuda")))
        .define("GGML_CUDA_NCCL", "OFF")
        .define("GGML_CUDA_NO_VMM", switch(cfg!(feature = "cuda-no-vmm")))
        .define("GGML_HIP", switch(cfg!(feature = "rocm")))
        .define("GGML_OPENMP", switch(cfg!(feature = "openmp")))
        .option_from_env("GGML_NATIVE", false)
        .define_from_env("CMAKE_CXX_FLAGS_RELEASE", "CMAKE_CXX_FLAGS_RELEASE")
        .link_target(if has_common { "llama-common" } else { "llama" })
        .cache(true);
    if cfg!(feature = "dynamic-backends") {
        let backends = out_dir.join("backends");
        llama
            .define("GGML_BACKEND_DL", "ON")
            .define("GGML_CPU_ALL_VARIANTS", "ON")
            .define("GGML_BACKEND_DIR", &backends)
            .install_all(true);
        println!("cargo:rustc-env=GGML_BACKENDS_DIR={}", backends.display());
        println!("cargo:backends_dir={}", backends.display());
    }

    // The wrapper uses llama.cpp's libraries, so it comes before them on the link line.
    if has_common {
        let dirs = ["", "common", "include", "ggml/include", "vendor"];
        println!("cargo:rerun-if-changed=wrapper_common.cpp");
        println!("cargo:rerun-if-changed=wrapper_utils.h");
        cc::Build::new()
            .cpp(true)
            .std("c++17")
            .warnings(false)
            .file("wrapper_common.cpp")
            .includes(dirs.map(|dir| format!("llama.cpp/{dir}")))
            .try_compile("llama_wrapper")?;
    }
    let runtime = llama.compile()?;

    // llama-cpp-2 relies on the names that these settings give.
    let includes = runtime.include_dirs().iter();
    let mut bindings = bindgen::Builder::default()
        .header("wrapper.h")
        .clang_args(includes.map(|dir| format!("-I{}", dir.display())))
        .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
        .allowlist_item("(ggml|gguf|llama)_.*")
        .allowlist_recursively(false)
        .raw_line("type FILE = ::std::os::raw::c_void;")
        .derive_partialeq(true)
        .prepend_enum_name(false);
    if has_common {
        bindings = bindings.clang_arg("-DLLAMA_RS_BUILD_COMMON");
    }
    bindings
        .generate()?
        .write_to_file(out_dir.join("bindings.rs"))?;
    Ok(())
}
