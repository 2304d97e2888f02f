//! What differs between operating systems.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io;
use std::process::Command;
use std::process::{Child, ExitStatus};
use std::time::{SystemTime, UNIX_EPOCH};

/// Windows ignores the case of a variable's name.
pub(crate) fn variable_name(name: OsString) -> OsString {
    if cfg!(windows) {
        name.to_ascii_uppercase()
    } else {
        name
    }
}

/// Whether a variable sends temporary files to a directory that is not there. gcc then falls back on
/// the system's, and nvcc and clang fail.
pub(crate) fn names_missing_temp_dir(name: &OsStr, value: &OsStr) -> bool {
    name == "TMPDIR" && !std::path::Path::new(value).is_dir()
}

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

#[cfg(all(unix, feature = "_build"))]
pub(crate) use unix::*;

#[cfg(all(unix, feature = "_build"))]
mod unix {
    use super::*;
    use std::os::fd::AsRawFd;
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

    /// Where `needle` first occurs. A build script is not optimised, but the C library is.
    pub(crate) fn find_bytes(haystack: &[u8], needle: &[u8]) -> Option<usize> {
        // SAFETY: both pointers are valid for the lengths given, and the result is only used as a number.
        let found = unsafe {
            libc::memmem(
                haystack.as_ptr().cast(),
                haystack.len(),
                needle.as_ptr().cast(),
                needle.len(),
            )
        };
        (!found.is_null()).then(|| found.addr() - haystack.as_ptr().addr())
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

    /// The controlling terminal, unless we run in the background or an editor has taken it over.
    pub(crate) fn terminal() -> Option<File> {
        let terminal = File::options().write(true).open("/dev/tty").ok()?;
        // SAFETY: `termios` is plain integers, and the descriptor is open.
        let ours = unsafe {
            let mut modes: libc::termios = std::mem::zeroed();
            libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgrp()
                && libc::tcgetattr(terminal.as_raw_fd(), &mut modes) == 0
                && modes.c_lflag & libc::ICANON != 0
        };
        ours.then_some(terminal)
    }

    /// The standard error of the parent process, on Linux and if it is a pipe. In a file, the
    /// parent would write over our lines.
    pub(crate) fn parents_error_pipe() -> Option<File> {
        use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
        let path = format!("/proc/{}/fd/2", std::os::unix::process::parent_id());
        if !std::fs::metadata(&path).ok()?.file_type().is_fifo() {
            return None;
        }
        File::options()
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open(path)
            .ok()
    }
}

#[cfg(not(all(unix, feature = "_build")))]
pub(crate) use portable::*;

#[cfg(not(all(unix, feature = "_build")))]
mod portable {
    use super::*;

    pub(crate) fn changed_at(metadata: &Metadata) -> u128 {
        nanos_since_epoch(metadata.modified())
    }

    pub(crate) fn parents_error_pipe() -> Option<File> {
        None
    }

    pub(crate) fn inode(_: &Metadata) -> u64 {
        0
    }

    /// On Windows, Cargo puts the whole build in a job that ends with it.
    pub(crate) fn end_with_us(_: &mut Command) {}

    pub(crate) fn find_bytes(haystack: &[u8], needle: &[u8]) -> Option<usize> {
        haystack
            .windows(needle.len().max(1))
            .position(|window| window == needle)
    }

    pub(crate) fn wait_with_peak_memory(mut child: Child) -> io::Result<(ExitStatus, u64)> {
        Ok((child.wait()?, 0))
    }

    pub(crate) fn terminal() -> Option<File> {
        File::options().write(true).open("CONOUT$").ok()
    }
}

#[cfg(all(feature = "cmake", unix))]
pub(crate) fn is_executable(file: &std::path::Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    file.metadata()
        .is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0)
}

#[cfg(all(feature = "cmake", unix))]
pub(crate) fn make_executable(file: &std::path::Path) -> io::Result<()> {
    std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755))
}

#[cfg(all(feature = "cmake", not(unix)))]
pub(crate) fn is_executable(_: &std::path::Path) -> bool {
    false
}

#[cfg(all(feature = "cmake", not(unix)))]
pub(crate) fn make_executable(_: &std::path::Path) -> io::Result<()> {
    Ok(())
}
