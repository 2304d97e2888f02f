//! The oldest CUDA driver or ROCm release that loads an object.

use core::fmt;

use super::{CodeObject, Format, amdgpu, cuda};

/// The property that holds the `.version` of PTX.
pub(crate) const PTX_ISA: &str = "ptx-isa";
/// The property that holds the release of the toolkit that made machine code.
pub(crate) const CUDA_RELEASE: &str = "cuda-release";
/// The property of code that a fatbin holds compressed by [`ZSTD`]. Every driver reads the other method.
pub(crate) const COMPRESSION: &str = "compression";
pub(crate) const ZSTD: &str = "zstd";

/// A release of CUDA, ROCm or the PTX ISA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version {
    pub major: u32,
    pub minor: u32,
}

impl Version {
    const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Takes `13`, `13.0` and `13.0.88`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.split('.');
        let major = numbers.next()?.parse().ok()?;
        let minor = numbers.next().unwrap_or("0").parse().ok()?;
        Some(Self { major, minor })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// nvcc's manual says so under `--compress-mode`. An older driver reports an invalid image.
const FIRST_CUDA_WITH_ZSTD: Version = Version::new(12, 4);

/// ROCm 6.3 refuses generic targets, through HIP and through HSA.
const FIRST_ROCM_WITH_GENERIC_TARGETS: Version = Version::new(6, 4);

/// The oldest release in which code object version 6 is known to load.
const FIRST_ROCM_WITH_OBJECT_V6: Version = Version::new(6, 3);
/// HIP 6.2 and 6.3 load version 2 of the compressed bundle, and neither version 1 nor version 3.
const FIRST_ROCM_WITH_COMPRESSED_V2: Version = Version::new(6, 2);
const FIRST_ROCM_WITH_OTHER_COMPRESSED: Version = Version::new(6, 4);

/// What an object asks of the runtime that loads it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Requirement {
    pub oldest: Version,
    reason: Reason,
}

#[derive(Clone, Copy, Debug)]
enum Reason {
    Ptx,
    MachineCode,
    ZstdFatbin,
    GenericTarget,
    CompressedBundle,
    ObjectVersion,
}

impl Requirement {
    /// `None` when no rule applies, or when the object does not say what made it.
    pub fn of(object: &CodeObject) -> Option<Self> {
        match object.format() {
            Format::Hsaco | Format::OffloadBundle => {
                let is_generic = amdgpu::TargetId::parse(object.arch())?
                    .processor
                    .ends_with("-generic");
                if is_generic {
                    return Some(Self {
                        oldest: FIRST_ROCM_WITH_GENERIC_TARGETS,
                        reason: Reason::GenericTarget,
                    });
                }
                // Byte 8 of an ELF file is its ABI version, which is 4 for code object version 6.
                if let [0x7f, b'E', b'L', b'F', _, _, _, _, 4..=255, ..] = object.bytes() {
                    return Some(Self {
                        oldest: FIRST_ROCM_WITH_OBJECT_V6,
                        reason: Reason::ObjectVersion,
                    });
                }
                let oldest = match object.bytes().strip_prefix(b"CCOB")? {
                    [2, 0, ..] => FIRST_ROCM_WITH_COMPRESSED_V2,
                    _ => FIRST_ROCM_WITH_OTHER_COMPRESSED,
                };
                Some(Self {
                    oldest,
                    reason: Reason::CompressedBundle,
                })
            }
            Format::Cubin | Format::Fatbin | Format::Ptx | Format::SharedLib => {
                let of_code = Self::of_nvidia_code(object);
                let is_zstd = object.property(COMPRESSION).any(|method| method == ZSTD);
                if is_zstd && of_code.is_none_or(|code| code.oldest < FIRST_CUDA_WITH_ZSTD) {
                    return Some(Self {
                        oldest: FIRST_CUDA_WITH_ZSTD,
                        reason: Reason::ZstdFatbin,
                    });
                }
                of_code
            }
            Format::AscendElf | Format::Data => None,
        }
    }

    /// What PTX or machine code asks, however it is packed.
    fn of_nvidia_code(object: &CodeObject) -> Option<Self> {
        if cuda::Arch::parse(object.arch())?.is_ptx {
            Some(Self {
                oldest: oldest_driver_for_ptx(object)?,
                reason: Reason::Ptx,
            })
        } else {
            Some(Self {
                oldest: oldest_driver_for_machine_code(object)?,
                reason: Reason::MachineCode,
            })
        }
    }

    /// Says why `runtime` cannot load the object for `arch`, and what to do.
    pub fn explain(&self, f: &mut fmt::Formatter<'_>, arch: &str, runtime: Version) -> fmt::Result {
        let oldest = self.oldest;
        let major = runtime.major;
        match self.reason {
            Reason::Ptx => write!(
                f,
                "its PTX for {arch} needs a driver for CUDA {oldest} or later, and this driver is for CUDA {runtime}. \
                 Update the NVIDIA driver, or build with CUDA {runtime} or older, or build machine code for this \
                 device with any CUDA {major}.x"
            ),
            Reason::MachineCode => write!(
                f,
                "its machine code for {arch} needs a driver for CUDA {oldest} or later, and this driver is for \
                 CUDA {runtime}. Update the NVIDIA driver, or build with CUDA {runtime} or older"
            ),
            Reason::ZstdFatbin => write!(
                f,
                "its code for {arch} is compressed by zstd, which needs a driver for CUDA {oldest} or later, and \
                 this driver is for CUDA {runtime}. Update the NVIDIA driver, or build without `--compress-mode`"
            ),
            Reason::CompressedBundle => write!(
                f,
                "its compressed bundle for {arch} needs at least ROCm {oldest}, and this is ROCm {runtime}. \
                 Update ROCm, or build the bundle with `compress(false)` or `--no-offload-compress`"
            ),
            Reason::ObjectVersion => write!(
                f,
                "its code object for {arch} is of version 6, which needs ROCm {oldest} or later, and this is \
                 ROCm {runtime}. Update ROCm, or build with `-mcode-object-version=5`"
            ),
            Reason::GenericTarget => write!(
                f,
                "its generic target {arch} needs ROCm {oldest} or later, and this is ROCm {runtime}. \
                 Update ROCm, or build for this chip by name, with `arch` or KERNELSMITH_AMDGPU_ARCH_LIST"
            ),
        }
    }
}

/// A driver compiles no PTX whose `.version` is newer than its own, not even within one major release.
fn oldest_driver_for_ptx(object: &CodeObject) -> Option<Version> {
    let recorded = object.property(PTX_ISA).next();
    if let Some(isa) = recorded.or_else(|| version_directive(object.ptx()?)) {
        return Version::parse(isa).map(first_cuda_with_isa);
    }
    // A fatbin from an early prebuilt folder records only its compiler. CUDA 12.6 brought no new ISA.
    match toolkit_release(object)? {
        Version {
            major: 12,
            minor: 6,
        } => Some(Version::new(12, 5)),
        release => Some(release),
    }
}

fn version_directive(ptx: &str) -> Option<&str> {
    let rest = ptx
        .lines()
        .find_map(|line| line.trim_start().strip_prefix(".version"))?;
    rest.split_whitespace().next()
}

/// The "PTX Release History" of NVIDIA's PTX manual, from CUDA 9 on.
fn first_cuda_with_isa(isa: Version) -> Version {
    match (isa.major, isa.minor) {
        (..6, _) => Version::new(0, 0),
        (6, minor @ ..3) => Version::new(9, minor),
        (6, minor) => Version::new(10, minor - 3),
        (8, minor @ 6..=8) => Version::new(12, minor + 1),
        (major, minor) => Version::new(major.saturating_add(4), minor),
    }
}

/// From CUDA 11 on, any driver of a major release loads that release's machine code. NVIDIA calls this
/// "minor version compatibility".
fn oldest_driver_for_machine_code(object: &CodeObject) -> Option<Version> {
    let release = toolkit_release(object)?;
    Some(if release.major >= 11 {
        Version::new(release.major, 0)
    } else {
        release
    })
}

fn toolkit_release(object: &CodeObject) -> Option<Version> {
    let recorded = object.property(CUDA_RELEASE).next();
    Version::parse(recorded.or_else(|| object.toolchain().strip_prefix("nvcc "))?)
}

#[cfg(test)]
mod tests {
    use crate::{CodeObject, Format, Module, SelectError};

    fn object(arch: &'static str, format: Format, toolchain: &'static str) -> CodeObject {
        CodeObject::__new(arch, format, &[], &[], toolchain, &[])
    }

    fn ptx(isa: &str) -> CodeObject {
        let text = format!("// .version 1.0\r\n\r\n.version {isa}\r\n.target sm_75\r\n\0");
        CodeObject::__new(
            "compute_75",
            Format::Ptx,
            text.leak().as_bytes(),
            &[],
            "",
            &[],
        )
    }

    fn select(
        objects: &[CodeObject],
        device: &str,
        runtime: (u32, u32),
    ) -> Result<&'static str, String> {
        let module = Module::__new("ops", objects.to_vec().leak(), "");
        module
            .select_for(device, runtime)
            .map(CodeObject::arch)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn ptx_needs_the_first_driver_that_knew_its_isa() {
        // The ISA, the last release that refuses it, and the first that takes it.
        let history = [
            ("6.2", (9, 1), (9, 2)),
            ("6.3", (9, 2), (10, 0)),
            ("7.0", (10, 2), (11, 0)),
            ("7.8", (11, 7), (11, 8)),
            ("8.0", (11, 8), (12, 0)),
            ("8.5", (12, 4), (12, 5)),
            ("8.6", (12, 6), (12, 7)),
            ("8.7", (12, 7), (12, 8)),
            ("8.8", (12, 8), (12, 9)),
            ("9.0", (12, 9), (13, 0)),
            ("9.5", (13, 4), (13, 5)),
        ];
        for (isa, too_old, first) in history {
            assert!(select(&[ptx(isa)], "sm_90", too_old).is_err(), "{isa}");
            assert_eq!(
                select(&[ptx(isa)], "sm_90", first),
                Ok("compute_75"),
                "{isa}"
            );
            assert_eq!(
                select(&[ptx(isa)], "sm_90", (14, 0)),
                Ok("compute_75"),
                "{isa}"
            );
        }
    }

    #[test]
    fn machine_code_loads_within_its_major_release_where_ptx_does_not() {
        let fatbin =
            ["sm_80", "compute_80"].map(|arch| object(arch, Format::Fatbin, "nvcc 12.9.86"));
        assert_eq!(select(&fatbin, "sm_86", (12, 0)), Ok("sm_80"));
        assert_eq!(select(&fatbin, "sm_90", (12, 9)), Ok("compute_80"));
        let error = select(&fatbin, "sm_90", (12, 4)).unwrap_err();
        assert!(
            error.starts_with("module `ops` has no code for `sm_90`: its PTX for compute_80 needs"),
            "{error}"
        );
        assert!(
            error.contains("CUDA 12.9 or later, and this driver is for CUDA 12.4. Update"),
            "{error}"
        );
        // The error names the smallest update that would help.
        let error = select(&fatbin, "sm_86", (11, 8)).unwrap_err();
        assert!(
            error.contains("machine code for sm_80 needs a driver for CUDA 12.0 or later"),
            "{error}"
        );
    }

    #[test]
    fn what_an_object_records_counts_before_its_compiler() {
        let ptx = CodeObject::__new(
            "compute_80",
            Format::Fatbin,
            &[],
            &[],
            "nvcc 13.0.88",
            &[("ptx-isa", "9.5")],
        );
        assert!(select(&[ptx], "sm_90", (13, 0)).is_err());
        let cubin = CodeObject::__new(
            "sm_90",
            Format::Cubin,
            &[],
            &[],
            "",
            &[("cuda-release", "13")],
        );
        assert!(select(&[cubin], "sm_90", (12, 9)).is_err());
        assert_eq!(
            select(&[cubin, self::ptx("8.0")], "sm_90", (12, 9)),
            Ok("compute_75")
        );
        assert_eq!(
            select(&[object("sm_90", Format::Cubin, "")], "sm_90", (11, 8)),
            Ok("sm_90")
        );
        assert_eq!(
            select(
                &[object("compute_80", Format::Fatbin, "nvcc 12.6.85")],
                "sm_90",
                (12, 5)
            ),
            Ok("compute_80")
        );
    }

    #[test]
    fn generic_targets_need_rocm_6_4() {
        let objects = ["gfx11-generic", "gfx1100"].map(|arch| object(arch, Format::Hsaco, ""));
        assert_eq!(select(&objects, "gfx1100", (6, 3)), Ok("gfx1100"));
        assert_eq!(select(&objects, "gfx1101", (6, 4)), Ok("gfx11-generic"));
        assert_eq!(select(&objects, "gfx1101", (7, 0)), Ok("gfx11-generic"));
        let error = select(&objects, "gfx1101", (6, 3)).unwrap_err();
        assert!(
            error.contains("gfx11-generic needs ROCm 6.4 or later, and this is ROCm 6.3. Update"),
            "{error}"
        );
        let error = select(&objects, "gfx942", (6, 3)).unwrap_err();
        assert!(
            error.ends_with("it was built for gfx11-generic, gfx1100"),
            "{error}"
        );
    }

    #[test]
    fn compressed_bundles_need_a_rocm_that_knows_their_version() {
        let bundle = |start: &'static [u8]| {
            [CodeObject::__new(
                "gfx942",
                Format::OffloadBundle,
                start,
                &[],
                "",
                &[],
            )]
        };
        assert_eq!(
            select(&bundle(b"__CLANG_OFFLOAD_BUNDLE__"), "gfx942", (6, 0)),
            Ok("gfx942")
        );
        assert_eq!(
            select(&bundle(b"CCOB\x02\0"), "gfx942", (6, 3)),
            Ok("gfx942")
        );
        assert_eq!(
            select(&bundle(b"CCOB\x03\0"), "gfx942", (7, 2)),
            Ok("gfx942")
        );
        assert!(select(&bundle(b"CCOB\x01\0"), "gfx942", (6, 3)).is_err());
        assert!(select(&bundle(b"\x7fELF\x02\x01\x01\x40\x03"), "gfx942", (6, 0)).is_ok());
        let version_6 = bundle(b"\x7fELF\x02\x01\x01\x40\x04");
        assert!(select(&version_6, "gfx942", (6, 3)).is_ok());
        assert!(
            select(&version_6, "gfx942", (6, 0))
                .unwrap_err()
                .contains("-mcode-object-version=5")
        );
        let error = select(&bundle(b"CCOB\x03\0"), "gfx942", (6, 3)).unwrap_err();
        assert!(
            error.contains("bundle for gfx942 needs at least ROCm 6.4, and this is ROCm 6.3"),
            "{error}"
        );
    }

    #[test]
    fn the_error_is_small_enough_for_clippy_in_users_functions() {
        assert!(size_of::<SelectError>() < 128);
    }
}
