//! Required kernels, and limits on what a kernel takes.

use std::collections::BTreeSet;

use super::{KernelInfo, Product};
use crate::embedded::cuda;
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

    /// At most this many spilled registers on AMD, or bytes of spill stores on NVIDIA. See [`Resources::spills`].
    pub fn spills(self, most: u32) -> Self {
        Self(Resources {
            spills: Some(most),
            ..self.0
        })
    }
}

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
    let mut faults = Vec::new();
    for glob in &required.kernels {
        let kernels = matching(product, glob)?;
        if kernels.is_empty() {
            faults.push(no_match(product, glob));
            continue;
        }
        let present: BTreeSet<_> = kernels.iter().map(|found| found.arch).collect();
        for object in product.objects() {
            let arch = object.arch.as_str();
            if !present.contains(arch) {
                faults.push(format!(
                    "the required kernel `{glob}` is missing for {arch}"
                ));
            }
        }
    }
    for (glob, budget) in &required.budgets {
        let kernels = matching(product, glob)?;
        if kernels.is_empty() {
            faults.push(no_match(product, glob));
            continue;
        }
        for limit in budget.limits() {
            faults.extend(kernels.iter().filter_map(|found| limit.fault(found)));
            if let Some(warning) = unchecked_warning(glob, limit, &kernels) {
                env.warn(warning);
            }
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

/// A kernel for one architecture.
struct Found<'a> {
    arch: &'a str,
    kernel: &'a KernelInfo,
}

fn matching<'a>(product: &'a Product, glob: &str) -> Result<Vec<Found<'a>>> {
    let pattern = globs::pattern(&glob.replace(' ', ""))?;
    let mut found = Vec::new();
    for object in product.objects() {
        for kernel in &object.kernels {
            let mut names = std::iter::once(&kernel.name).chain(&kernel.other_names);
            if names.any(|name| pattern.matches(&name.replace(' ', ""))) {
                let arch = &object.arch;
                found.push(Found { arch, kernel });
            }
        }
    }
    Ok(found)
}

fn no_match(product: &Product, glob: &str) -> String {
    let kernels = product.objects().flat_map(|object| &object.kernels);
    let nearest = text::nearest(glob, kernels.map(KernelInfo::display_name));
    format!(
        "no kernel matches `{glob}`; the nearest are: {}",
        nearest.join(", ")
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Resource {
    Registers,
    ScalarRegisters,
    SharedMemory,
    Stack,
    Spills,
}

impl Resource {
    const ALL: [Self; 5] = [
        Self::Registers,
        Self::ScalarRegisters,
        Self::SharedMemory,
        Self::Stack,
        Self::Spills,
    ];

    fn amount(self, resources: Resources) -> Option<u32> {
        match self {
            Self::Registers => resources.registers,
            Self::ScalarRegisters => resources.scalar_registers,
            Self::SharedMemory => resources.shared_memory,
            Self::Stack => resources.stack,
            Self::Spills => resources.spills,
        }
    }

    fn unit(self, arch: &str) -> &'static str {
        match self {
            Self::Registers => "registers",
            Self::ScalarRegisters => "scalar registers",
            Self::SharedMemory => "bytes of shared memory",
            Self::Stack => "bytes of stack",
            Self::Spills if cuda::Arch::parse(arch).is_some() => "bytes of spill stores",
            Self::Spills => "spilled registers",
        }
    }
}

#[derive(Clone, Copy)]
struct Limit {
    resource: Resource,
    most: u32,
}

impl Budget {
    fn limits(self) -> impl Iterator<Item = Limit> {
        Resource::ALL.into_iter().filter_map(move |resource| {
            let most = resource.amount(self.0)?;
            Some(Limit { resource, most })
        })
    }
}

impl Limit {
    fn is_unbounded_in(self, kernel: &KernelInfo) -> bool {
        self.resource == Resource::Stack && kernel.resources.dynamic_stack
    }

    fn can_judge(self, kernel: &KernelInfo) -> bool {
        self.is_unbounded_in(kernel) || self.resource.amount(kernel.resources).is_some()
    }

    fn fault(self, &Found { arch, kernel }: &Found<'_>) -> Option<String> {
        let name = kernel.display_name();
        let most = self.most;
        if self.is_unbounded_in(kernel) {
            return Some(format!(
                "`{name}` has a stack of unbounded size on {arch}; its budget is {most}"
            ));
        }
        let used = self.resource.amount(kernel.resources)?;
        if used <= most {
            return None;
        }
        let unit = self.resource.unit(arch);
        Some(format!(
            "`{name}` takes {used} {unit} on {arch}; its budget is {most}"
        ))
    }
}

fn unchecked_warning(glob: &str, limit: Limit, kernels: &[Found<'_>]) -> Option<String> {
    let mut checked = BTreeSet::new();
    for found in kernels {
        if limit.can_judge(found.kernel) {
            checked.insert(&found.kernel.name);
        }
    }
    let mut unchecked = Vec::new();
    for found in kernels {
        // PTX never has the numbers, and most fatbins carry some for later GPUs. Their machine code stands for it.
        let is_ptx = cuda::Arch::parse(found.arch).is_some_and(|arch| arch.is_ptx);
        let is_checked_as_machine_code = is_ptx && checked.contains(&found.kernel.name);
        if !limit.can_judge(found.kernel) && !is_checked_as_machine_code {
            unchecked.push(found);
        }
    }
    let first = unchecked.first()?;
    let unit = limit.resource.unit(first.arch);
    let budget = format!("the budget of {} {unit} for `{glob}`", limit.most);
    if checked.is_empty() {
        return Some(format!(
            "{budget} was not checked: these objects do not hold that number"
        ));
    }
    let others = match unchecked.len() - 1 {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Some(format!(
        "{budget} was not checked for `{}` on {}{others}: the code does not hold that number",
        first.kernel.display_name(),
        first.arch
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For kernels by architecture, name and spills.
    fn warning(kernels: &[(&str, &str, Option<u32>)]) -> Option<String> {
        let mut product = Product::default();
        for &(arch, name, spills) in kernels {
            let mut kernel = KernelInfo {
                name: name.into(),
                ..KernelInfo::default()
            };
            kernel.resources.spills = spills;
            let object = crate::ObjectInfo::new(arch, crate::Format::Fatbin, vec![kernel]);
            product.linked.push(object);
        }
        let limit = Budget::new().spills(0).limits().next().unwrap();
        unchecked_warning("*", limit, &matching(&product, "*").unwrap())
    }

    #[test]
    fn each_kernel_that_escapes_a_limit_gives_a_warning() {
        let machine_code = ("sm_80", "a", Some(0));
        let its_ptx = ("compute_80", "a", None);
        assert_eq!(warning(&[machine_code, its_ptx]), None);
        assert_eq!(
            warning(&[its_ptx]).unwrap(),
            "the budget of 0 bytes of spill stores for `*` was not checked: these objects do not hold that number"
        );
        let others = [
            machine_code,
            ("sm_60", "a", None),
            ("compute_80", "b", None),
        ];
        assert!(
            warning(&others)
                .unwrap()
                .contains("was not checked for `a` on sm_60 and 1 more")
        );
    }
}
