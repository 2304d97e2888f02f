//! The headers that stand in for CUDA's under `cuda_sources`.
//!
//! Those with code are in `include/`. The others are only lists of names, which `names` writes.

mod names;

use std::path::Path;

use crate::Result;
use crate::util::fs;

/// nvcc includes this before every source.
pub(super) const FIRST: &str = "cuda_runtime.h";

macro_rules! with_text {
    ($($path:literal,)*) => {
        [$(($path, include_str!(concat!("include/", $path)))),*]
    };
}

const HEADERS: [(&str, &str); 20] = with_text![
    "cooperative_groups.h",
    "cuda/std/limits",
    "cuda_bf16.h",
    "cuda_fp16.h",
    "cuda_fp8.h",
    "cuda_runtime.h",
    "kernelsmith/float16.h",
    "kernelsmith/float16_arithmetic.h",
    "kernelsmith/float16_conversions.h",
    "kernelsmith/floats.h",
    "kernelsmith/integers.h",
    "kernelsmith/memory.h",
    "kernelsmith/rounding.h",
    "kernelsmith/runtime_api.h",
    "kernelsmith/simd.h",
    "kernelsmith/threads.h",
    "kernelsmith/vectors.h",
    "kernelsmith/warp.h",
    "kernelsmith/wave.h",
    "math_constants.h",
];

/// CUDA's headers of which [`FIRST`] has all that we offer.
const PARTS_OF_FIRST: &str = "builtin_types.h cuda.h cuda_runtime_api.h device_functions.h \
    device_launch_parameters.h driver_types.h vector_functions.h vector_types.h";

/// The headers of `cuda/std` for which the host's will do, since clang lets a device call what is `constexpr`.
const HOST_LIBRARY: &str =
    "array cassert cfloat climits cmath cstddef cstdint functional tuple type_traits utility";

pub(super) fn write(dir: &Path) -> Result<()> {
    for (path, text) in HEADERS {
        fs::write(&dir.join(path), text)?;
    }
    for name in PARTS_OF_FIRST.split_whitespace() {
        fs::write(&dir.join(name), format!("#include <{FIRST}>\n"))?;
    }
    for name in HOST_LIBRARY.split_whitespace() {
        let text = format!(
            "#include <{name}>\nnamespace cuda {{ namespace std {{ using namespace ::std; }} }}\n"
        );
        fs::write(&dir.join("cuda/std").join(name), text)?;
    }
    fs::write(&dir.join("kernelsmith/hide.h"), names::hide())?;
    fs::write(&dir.join("kernelsmith/unhide.h"), names::unhide())?;
    fs::write(&dir.join("kernelsmith/same_calls.h"), names::same_calls())
}
