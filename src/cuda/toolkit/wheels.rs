//! Toolkits that pip put together. nvcc's wheel accepts any release of the others.

use std::path::Path;

use crate::util::fs;
use crate::{Error, Result};

/// A newer `cicc` writes PTX that this toolkit's `ptxas`, and drivers of its release, refuse.
pub(super) fn refuse_mixed_releases(root: &Path, nvcc: (u32, u32)) -> Result<()> {
    let Some(packages) = site_packages(root) else {
        return Ok(());
    };
    for entry in fs::entries(packages) {
        if let Some((major, minor)) = nvvm_release(&fs::file_name(&entry))
            && (major, minor) > nvcc
        {
            let own = format!("{}.{}", nvcc.0, nvcc.1);
            let headline =
                format!("the wheel nvidia-nvvm is release {major}.{minor}, but nvcc is {own}");
            return Err(Error::input(headline)
                .detail(format!("both are in {}", packages.display()))
                .help(format!(
                    "run `pip install \"nvidia-nvvm=={own}.*\" \"nvidia-cuda-crt=={own}.*\"`"
                )));
        }
    }
    Ok(())
}

/// The wheels put a toolkit at `site-packages/nvidia/cu13`. `None` for any other root.
fn site_packages(root: &Path) -> Option<&Path> {
    let namespace = root.parent()?;
    if !namespace.ends_with("nvidia") {
        return None;
    }
    namespace.parent()
}

/// As in `nvidia_nvvm-13.0.88.dist-info`.
fn nvvm_release(name: &str) -> Option<(u32, u32)> {
    let mut numbers = name
        .strip_prefix("nvidia_nvvm-")?
        .strip_suffix(".dist-info")?
        .split('.');
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next()?.parse().ok()?;
    Some((major, minor))
}
