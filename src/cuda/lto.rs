//! Link-time optimization of device code.
//!
//! nvcc takes `-dlto` only beside `-arch`, and we name each architecture with `-gencode`. So however
//! it is asked for, each file compiles to `code=lto_NN`, and the device link gets `-dlto`.

use super::arch_flags::LTO_FLAGS;
use super::{CudaExt, variables};
use crate::env::BuildEnv;
use crate::toolchain::flags;
use crate::{Error, Result};

/// Whether any flag of the builder's or the user's asks for it.
pub(super) fn is_requested(build: &CudaExt, env: &BuildEnv) -> Result<bool> {
    let mut words = build.request.flags.clone();
    words.extend(env.var_words(&build.variable("EXTRA_CUDAFLAGS"))?);
    words.extend_from_slice(&build.gpu.link_flags);
    for (_, flag) in &build.gpu.file_flags {
        words.push(flag.clone());
    }
    for name in [variables::PREPEND_FLAGS, variables::APPEND_FLAGS] {
        words.extend(variables::arch_flags(env, name));
    }

    for flag in flags::parse(&words) {
        let is_lto_code =
            variables::ARCH_OPTIONS.contains(&flag.name) && flag.value.contains("lto_");
        if !is_lto_code && !LTO_FLAGS.contains(&flag.name) {
            continue;
        }
        if !build.gpu.device_link {
            let flag = flag.words.join(" ");
            let headline = format!("`{flag}` gives code that must be device-linked");
            return Err(Error::input(headline).help("set `device_link(true)`"));
        }
        return Ok(true);
    }
    Ok(false)
}
