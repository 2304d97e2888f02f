//! The system calls that running tools needs: processes and the times of files.

use std::fs::Metadata;
use std::io;
use std::process::Command;
use std::process::{Child, ExitStatus};
use std::time::{SystemTime, UNIX_EPOCH};

pub(crate) fn nanos_since_epoch(time: io::Result<SystemTime>) -> u128 {
    time.ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok())
        .unwrap_or_default()
        .as_nanos()
}

/// "exited with status 1", or "was killed by signal 9 (SIGKILL)".
pub(crate) fn describe_exit(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!(
            "was killed by {}",
            status.to_string().replace("signal:", "signal")
        ),
    }
}

#[cfg(unix)]
pub(crate) use unix::*;

#[cfg(unix)]
mod unix {
    use super::*;
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::Stdio;
    use std::sync::LazyLock;

    /// When a file last changed, in nanoseconds. This is its ctime, which no program can set back.
    pub(crate) fn changed_at(metadata: &Metadata) -> u128 {
        metadata.ctime().max(0) as u128 * 1_000_000_000 + metadata.ctime_nsec() as u128
    }

    pub(crate) fn inode(metadata: &Metadata) -> u64 {
        metadata.ino()
    }

    /// Has a command, and all that it starts, killed when this process ends in any way.
    ///
    /// The command joins the process group of a watchdog, which waits for our end of a pipe to
    /// close. A library must not install signal handlers, and none would catch SIGKILL.
    pub(crate) fn end_with_us(command: &mut Command) {
        static WATCHDOG: LazyLock<Option<Child>> = LazyLock::new(|| {
            let mut shell = Command::new("/bin/sh");
            shell
                .args(["-c", "read line; kill -s KILL 0"])
                .current_dir("/")
                .env_clear();
            shell
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            shell.process_group(0).spawn().ok()
        });
        if let Some(watchdog) = &*WATCHDOG {
            command.process_group(watchdog.id() as i32);
        }
    }

    /// Waits for a child, and also returns the peak bytes of memory of the largest process below it.
    pub(crate) fn wait_with_peak_memory(child: Child) -> io::Result<(ExitStatus, u64)> {
        let mut status = 0;
        // SAFETY: `rusage` is plain integers.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: both pointers are to live values, and owning `child` means that nobody else waits for it.
        while unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        let unit = if cfg!(target_vendor = "apple") {
            1
        } else {
            1024
        };
        Ok((
            ExitStatus::from_raw(status),
            usage.ru_maxrss.max(0) as u64 * unit,
        ))
    }
}

#[cfg(not(unix))]
pub(crate) use portable::*;

#[cfg(not(unix))]
mod portable {
    use super::*;

    pub(crate) fn changed_at(metadata: &Metadata) -> u128 {
        nanos_since_epoch(metadata.modified())
    }

    pub(crate) fn inode(_: &Metadata) -> u64 {
        0
    }

    /// On Windows, Cargo puts the whole build in a job that ends with it.
    pub(crate) fn end_with_us(_: &mut Command) {}

    pub(crate) fn wait_with_peak_memory(mut child: Child) -> io::Result<(ExitStatus, u64)> {
        Ok((child.wait()?, 0))
    }
}
