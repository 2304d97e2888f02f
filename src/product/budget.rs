//! Required kernels, and limits on what a kernel takes.

use std::collections::BTreeSet;

use super::{KernelInfo, Product};
use crate::env::BuildEnv;
use crate::util::{globs, text};
use crate::{Error, ErrorKind, Resources, Result};

/// Upper limits on a kernel's [`Resources`].
///
/// ```
/// let lean = kernelsmith::Budget::new().registers(64).spills(0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Budget(Resources);

impl Budget {
    /// No limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// At most this many registers per thread; on AMD, vector registers.
    pub fn registers(self, most: u32) -> Self {
        Self(Resources {
            registers: Some(most),
            ..self.0
        })
    }

    /// At most this many of AMD's scalar registers.
    pub fn scalar_registers(self, most: u32) -> Self {
        Self(Resources {
            scalar_registers: Some(most),
            ..self.0
        })
    }

    /// At most this many bytes of statically sized shared memory.
    pub fn shared_memory(self, most: u32) -> Self {
        Self(Resources {
            shared_memory: Some(most),
            ..self.0
        })
    }

    /// At most this many bytes of stack per thread.
    pub fn stack(self, most: u32) -> Self {
        Self(Resources {
            stack: Some(most),
            ..self.0
        })
    }

    /// At most this many spilled registers.
    pub fn spills(self, most: u32) -> Self {
        Self(Resources {
            spills: Some(most),
            ..self.0
        })
    }
}

/// What the first of [`Resources::to_array`] count. The others have no limits.
const UNITS: [&str; 5] = [
    "registers",
    "scalar registers",
    "bytes of shared memory",
    "bytes of stack",
    "spilled registers",
];

/// What the user demands of a builder's kernels. Each string is a kernel's name or a glob.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requirements {
    pub kernels: Vec<String>,
    pub budgets: Vec<(String, Budget)>,
}

pub(crate) fn enforce(
    env: &BuildEnv,
    builder: &str,
    required: &Requirements,
    product: &Product,
) -> Result<()> {
    let matching = |glob: &str| -> Result<Vec<(&str, &KernelInfo)>> {
        let pattern = globs::pattern(&glob.replace(' ', ""))?;
        let matches = |kernel: &KernelInfo| {
            pattern.matches(&kernel.name)
                || kernel
                    .other_names
                    .iter()
                    .any(|name| pattern.matches(&name.replace(' ', "")))
        };
        let all = product.objects().flat_map(|object| {
            object
                .kernels
                .iter()
                .map(|kernel| (object.arch.as_str(), kernel))
        });
        Ok(all.filter(|(_, kernel)| matches(kernel)).collect())
    };
    let unknown = |glob: &str| {
        let names = product
            .objects()
            .flat_map(|object| &object.kernels)
            .map(KernelInfo::display_name);
        format!(
            "no kernel matches `{glob}`; the nearest are: {}",
            text::nearest(glob, names).join(", ")
        )
    };
    let mut faults = Vec::new();
    for glob in &required.kernels {
        let present: BTreeSet<_> = matching(glob)?.into_iter().map(|(arch, _)| arch).collect();
        if present.is_empty() {
            faults.push(unknown(glob));
            continue;
        }
        let lacking = product
            .objects()
            .map(|object| object.arch.as_str())
            .filter(|arch| !present.contains(arch));
        faults.extend(
            lacking.map(|arch| format!("the required kernel `{glob}` is missing for {arch}")),
        );
    }
    for (glob, Budget(limits)) in &required.budgets {
        let kernels = matching(glob)?;
        if kernels.is_empty() {
            faults.push(unknown(glob));
            continue;
        }
        if let Some(limit) = limits.stack {
            faults.extend(
                kernels
                    .iter()
                    .filter(|(_, kernel)| kernel.resources.dynamic_stack)
                    .map(|(arch, kernel)| {
                        format!(
                            "`{}` has a stack of unbounded size on {arch}; its budget is {limit}",
                            kernel.display_name()
                        )
                    }),
            );
        }
        for (index, (limit, unit)) in limits.to_array().into_iter().zip(UNITS).enumerate() {
            let Some(limit) = limit else { continue };
            let known = kernels.iter().filter_map(|(arch, kernel)| {
                Some((
                    arch,
                    kernel.display_name(),
                    kernel.resources.to_array()[index]?,
                ))
            });
            if known.clone().next().is_none() {
                env.warn(format!("the budget of {limit} {unit} for `{glob}` was not checked: these objects do not hold that number"));
            }
            let over = known.filter(|(_, _, used)| *used > limit);
            faults.extend(over.map(|(arch, name, used)| {
                format!("`{name}` takes {used} {unit} on {arch}; its budget is {limit}")
            }));
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Budget,
        format!("the kernels of `{builder}` do not meet their requirements"),
    )
    .detail(text::unique(faults).join("\n"))
    .help("change the kernel, or its `budget` or `require_kernel`"))
}
