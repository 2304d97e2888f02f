//! Where a build script can be seen, though Cargo takes its output.

use std::fs::File;

/// The controlling terminal, unless we run in the background or an editor has taken it over.
#[cfg(unix)]
pub(crate) fn terminal() -> Option<File> {
    use std::os::fd::AsRawFd;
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
#[cfg(unix)]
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

#[cfg(not(unix))]
pub(crate) fn terminal() -> Option<File> {
    File::options().write(true).open("CONOUT$").ok()
}

#[cfg(not(unix))]
pub(crate) fn parents_error_pipe() -> Option<File> {
    None
}
