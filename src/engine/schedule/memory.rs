//! How much memory more processes can have. Known on Linux only.

use std::path::Path;

/// Where a version of cgroups keeps its figures.
struct CgroupFiles {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The field of `memory.stat` for page cache, which counts as used but is given up on demand.
    reclaimable: &'static str,
}

const CGROUP_V1: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    reclaimable: "total_inactive_file",
};

const CGROUP_V2: CgroupFiles = CgroupFiles {
    mount: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    reclaimable: "inactive_file",
};

/// Bytes free on the machine or under the tightest cgroup limit above us, whichever is less.
pub(super) fn available() -> Option<u64> {
    available_under(Path::new("/"))
}

fn available_under(system: &Path) -> Option<u64> {
    let kilobytes = field(&read(&system.join("proc/meminfo")), "MemAvailable:")?;
    let mut least = kilobytes * 1024;
    for line in read(&system.join("proc/self/cgroup")).lines() {
        // Each line is `ID:CONTROLLERS:PATH`, and version 2 names no controllers.
        let mut parts = line.splitn(3, ':').skip(1);
        let files = match parts.next() {
            Some("") => &CGROUP_V2,
            Some("memory") => &CGROUP_V1,
            _ => continue,
        };
        let ours = Path::new(parts.next().unwrap_or_default().trim_start_matches('/'));
        for group in ours.ancestors() {
            let dir = system.join(files.mount).join(group);
            if let Some(free) = free_in_cgroup(&dir, files) {
                least = least.min(free);
            }
        }
    }
    Some(least)
}

/// `None` for a group with no limit.
fn free_in_cgroup(dir: &Path, files: &CgroupFiles) -> Option<u64> {
    let limit: u64 = read(&dir.join(files.limit)).trim().parse().ok()?;
    let usage: u64 = read(&dir.join(files.usage)).trim().parse().ok()?;
    let reclaimable = field(&read(&dir.join("memory.stat")), files.reclaimable).unwrap_or(0);
    Some(limit.saturating_sub(usage.saturating_sub(reclaimable)))
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap_or_default()
}

/// The number in the line `NAME NUMBER`.
fn field(text: &str, name: &str) -> Option<u64> {
    for line in text.lines() {
        let mut words = line.split_whitespace();
        if words.next() == Some(name) {
            return words.next()?.parse().ok();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::fs::write;

    #[test]
    fn the_tightest_limit_counts() {
        let system = tempfile::tempdir().unwrap();
        let put = |path: &str, text: &str| write(&system.path().join(path), text).unwrap();
        put("proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   10 kB\n");
        assert_eq!(available_under(system.path()), Some(10240));

        put("proc/self/cgroup", "4:memory:/job\n0::/a/b\n");
        put("sys/fs/cgroup/a/b/memory.max", "max\n");
        put("sys/fs/cgroup/a/memory.max", "9000\n");
        put("sys/fs/cgroup/a/memory.current", "5000\n");
        put(
            "sys/fs/cgroup/a/memory.stat",
            "anon 1\ninactive_file 1000\n",
        );
        assert_eq!(available_under(system.path()), Some(5000));

        put("sys/fs/cgroup/memory/memory.limit_in_bytes", "300\n");
        put("sys/fs/cgroup/memory/memory.usage_in_bytes", "100\n");
        assert_eq!(available_under(system.path()), Some(200));
    }
}
