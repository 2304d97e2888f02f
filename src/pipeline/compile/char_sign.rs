//! Whether a module's code depends on the sign of `char`.
//!
//! CUDA and HIP give `char` the sign that it has on the target: signed on x86-64, and unsigned on Arm's Linux. Most
//! kernels come out the same either way, and one prebuilt folder then serves both. Only the compiler can tell, so an
//! update compiles once more, for a target with the other sign.

use std::env::consts;
use std::ffi::OsString;

use super::Steps;
use crate::Result;
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::pipeline::backend::{Backend, context};
use crate::pipeline::context::Context;
use crate::prebuilt::CharSign;
use crate::product::Product;
use crate::util::fs;

/// The sign that `product` was compiled for, unless the other sign gives the same files.
pub(super) fn needed_by(
    product: &Product,
    cx: &Context<'_>,
    backend: &dyn Backend,
) -> Option<CharSign> {
    let sign = backend.char_sign(cx)?;
    match is_same_with_other_sign(product, cx, backend, sign) {
        Ok(true) => None,
        // A source may refuse the other sign, as with a `static_assert`.
        Ok(false) | Err(_) => Some(sign),
    }
}

fn is_same_with_other_sign(
    product: &Product,
    cx: &Context<'_>,
    backend: &dyn Backend,
    sign: CharSign,
) -> Result<bool> {
    let other_target = match sign {
        CharSign::Signed => "aarch64-unknown-linux-gnu",
        CharSign::Unsigned => "x86_64-unknown-linux-gnu",
    };
    // Its warnings and directives are never printed, so the user sees those of one compile.
    let env = with_target(cx.env, other_target)?;
    let session = Session::new(&env, &cx.work_dir.join("other-char"), &cx.session.options)?;
    let mut other_cx = context(&session, backend)?;
    other_cx.archs = cx.archs.clone();
    if backend.char_sign(&other_cx) == Some(sign) {
        // This machine cannot compile for the other sign, so nothing is proved.
        return Ok(false);
    }

    // The files include the signatures, since a parameter's type or a constant may be all that differs.
    let mut steps = Steps::default();
    steps.plan(&other_cx, backend)?;
    Steps::run_all(&session, vec![&mut steps])?;
    let (other_product, _) = steps.read_back(&other_cx, backend, None)?;
    let other_files = other_product.files();

    let files = product.files();
    if files.len() != other_files.len() {
        return Ok(false);
    }
    for (file, other_file) in files.iter().zip(&other_files) {
        if fs::read(file)? != fs::read(other_file)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The environment that Cargo would give a build for another target.
fn with_target(env: &BuildEnv, target: &str) -> Result<BuildEnv> {
    let mut variables: Vec<(OsString, OsString)> = Vec::new();
    for (name, value) in env.command("").get_envs() {
        variables.push((name.into(), value.unwrap_or_default().into()));
    }
    variables.push(("TARGET".into(), target.into()));
    // Outside Cargo, nobody has said what this machine is.
    if env.cargo_var("HOST").is_none() {
        let system = if cfg!(windows) {
            "pc-windows-msvc"
        } else {
            "unknown-linux-gnu"
        };
        variables.push(("HOST".into(), format!("{}-{system}", consts::ARCH).into()));
    }
    BuildEnv::new(variables, Some(env.root()))
}
