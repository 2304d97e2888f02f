//! A module, and the choice of its best object for a device.

use core::cmp::Reverse;
use core::fmt;

use super::runtime::{Requirement, Version};
use super::{CodeObject, Format, amdgpu, ascend, cuda};

/// What a driver loads as one, in every architecture that was built.
#[derive(Clone, Copy, Debug)]
pub struct Module {
    name: &'static str,
    objects: &'static [CodeObject],
    why_empty: &'static str,
}

impl Module {
    #[doc(hidden)]
    pub const fn __new(
        name: &'static str,
        objects: &'static [CodeObject],
        why_empty: &'static str,
    ) -> Self {
        Self {
            name,
            objects,
            why_empty,
        }
    }

    /// The name of the builder, or the stem of the CUDA file.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// One object per architecture. Empty when the build was skipped.
    pub const fn objects(&self) -> &'static [CodeObject] {
        self.objects
    }

    /// The best object that this device can load.
    ///
    /// `device` is the name that the vendor's runtime reports: `gfx90a:sramecc+:xnack-` (with or without the
    /// triple), `sm_86` or `Ascend910B3`. An exact object is preferred to a generic one, and machine code to PTX.
    /// `sm_101` and `sm_110` are one chip, Jetson Thor.
    pub fn select(&self, device: &str) -> Result<&'static CodeObject, SelectError> {
        self.select_where(device, |_| true)
    }

    /// The best object that this device can load with the runtime that is installed.
    ///
    /// `runtime` is a major and a minor number: the CUDA version of the NVIDIA driver, or the release of ROCm.
    /// `cuDriverGetVersion` gives 12080 for `(12, 8)`, and `hipRuntimeGetVersion` gives 604xxxxx for `(6, 4)`.
    ///
    /// This is [`select`](Self::select) without PTX that is newer than the driver, without machine code from a
    /// newer major release of CUDA, and without AMD's generic targets before ROCm 6.4. It also leaves out
    /// what is compressed in a form that the runtime cannot read. When only such objects suit the device,
    /// the error names both versions and says what to do.
    pub fn select_for(
        &self,
        device: &str,
        runtime: (u32, u32),
    ) -> Result<&'static CodeObject, SelectError> {
        let runtime = Version {
            major: runtime.0,
            minor: runtime.1,
        };
        let oldest_runtime =
            |object: &CodeObject| Requirement::of(object).map(|requirement| requirement.oldest);
        let loads =
            |object: &CodeObject| oldest_runtime(object).is_none_or(|oldest| oldest <= runtime);
        self.select_where(device, loads).map_err(|error| {
            let suited = self
                .objects
                .iter()
                .filter(|object| rank(object, unpadded(device)).is_some());
            let least_demanding = suited.min_by_key(|object| oldest_runtime(object));
            SelectError {
                too_new: least_demanding.map(|object| TooNew { object, runtime }),
                ..error
            }
        })
    }

    pub(super) fn select_where(
        &self,
        device: &str,
        wanted: impl Fn(&CodeObject) -> bool,
    ) -> Result<&'static CodeObject, SelectError> {
        let device = unpadded(device);
        let candidates = self.objects.iter().filter(|object| wanted(object));
        let ranked = candidates.filter_map(|object| Some((rank(object, device)?, object)));
        let best = ranked.min_by_key(|(rank, _)| Reverse(*rank));
        best.map(|(_, object)| object)
            .ok_or_else(|| SelectError::new(*self, device))
    }
}

/// Names from C buffers often keep their padding.
fn unpadded(device: &str) -> &str {
    device.trim_matches(|c: char| c == '\0' || c.is_whitespace())
}

/// How well an object suits a device: higher is better, and `None` cannot be loaded.
fn rank(object: &CodeObject, device: &str) -> Option<u32> {
    match object.format() {
        Format::Hsaco | Format::OffloadBundle => amdgpu::rank(object.arch(), device),
        Format::Cubin | Format::Fatbin | Format::Ptx | Format::SharedLib => {
            cuda::rank(object.arch(), device)
        }
        Format::AscendElf => ascend::rank(object.arch(), device),
        Format::Data => Some(0),
    }
}

/// No object of a module suits a device. Its text lists what was built, says why nothing was, or names
/// the runtime that the code needs.
#[derive(Clone, Copy)]
pub struct SelectError {
    module: Module,
    /// A copy of the name's start, so that the error borrows nothing and needs no allocator.
    /// No longer, so that an error that holds this one stays below clippy's `result_large_err`.
    device: [u8; 47],
    device_len: u8,
    too_new: Option<TooNew>,
}

/// An object that suits the device, and the runtime that is too old for it.
#[derive(Clone, Copy)]
struct TooNew {
    object: &'static CodeObject,
    runtime: Version,
}

impl SelectError {
    fn new(module: Module, name: &str) -> Self {
        let mut device = [0; 47];
        let len = (0..=name.len().min(device.len()))
            .rev()
            .find(|&at| name.is_char_boundary(at))
            .unwrap_or(0);
        device[..len].copy_from_slice(&name.as_bytes()[..len]);
        Self {
            module,
            device,
            device_len: len as u8,
            too_new: None,
        }
    }
}

impl fmt::Display for SelectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = str::from_utf8(&self.device[..self.device_len.into()]).unwrap_or_default();
        let Module {
            name,
            objects,
            why_empty,
        } = self.module;
        write!(f, "module `{name}` has no code for `{device}`: ")?;
        if objects.is_empty() {
            return f.write_str(why_empty);
        }
        if let Some(TooNew { object, runtime }) = self.too_new
            && let Some(requirement) = Requirement::of(object)
        {
            return requirement.explain(f, object.arch(), runtime);
        }
        for (index, object) in objects.iter().enumerate() {
            if objects[..index]
                .iter()
                .all(|earlier| earlier.arch() != object.arch())
            {
                write!(
                    f,
                    "{}{}",
                    if index == 0 {
                        "it was built for "
                    } else {
                        ", "
                    },
                    object.arch()
                )?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for SelectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for SelectError {}
