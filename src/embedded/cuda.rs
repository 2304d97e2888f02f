//! Which NVIDIA code a device can load.

pub(super) fn rank(arch: &str, device: &str) -> Option<u32> {
    (arch == device).then_some(0)
}
