//! Whether a process is running.

use std::{fs, io, path::Path};

use crate::error::{Error, Result};

/// `space` names the machine and container that the id belongs to, and `start` tells the process
/// from a later one with its id. `None` where that cannot be told: those two are Linux's.
pub(crate) fn is_alive(pid: u64, space: Option<&str>, start: Option<&str>) -> Result<Option<bool>> {
    let Some(pid) = i32::try_from(pid).ok().filter(|pid| *pid > 0) else { return Ok(None) };
    if space.is_some() && space != own_pid_space()?.as_deref() {
        return Ok(None);
    }
    Ok(match ask_system(&format!("/proc/{pid}/stat"), |path| fs::read(path))? {
        Some(stat) => is_running(&String::from_utf8_lossy(&stat), start),
        None => exists(pid),
    })
}

fn is_running(stat: &str, start: Option<&str>) -> Option<bool> {
    // The program's name comes second, in brackets, and may hold anything.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let (state, started) = (fields.next()?, fields.nth(18)?);
    let is_same = start.is_none_or(|then| then == started);
    Some(is_same && !matches!(state, "Z" | "X"))
}

fn own_pid_space() -> Result<Option<String>> {
    let host = ask_system("/proc/sys/kernel/hostname", |path| fs::read_to_string(path))?;
    let space = ask_system("/proc/self/ns/pid", |path| fs::read_link(path))?;
    Ok(host.zip(space).map(|(host, space)| format!("{}#{}", host.trim(), space.display())))
}

/// Reads an entry of `/proc`. `None` if the system has no such entry, or hides it.
fn ask_system<T>(path: &str, read: fn(&Path) -> io::Result<T>) -> Result<Option<T>> {
    use io::ErrorKind::{NotFound, PermissionDenied};
    // The process ended between opening its entry and reading it.
    const NO_SUCH_PROCESS: i32 = 3;
    if !cfg!(target_os = "linux") {
        return Ok(None);
    }
    match read(path.as_ref()) {
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(None),
        Err(error) if error.raw_os_error() == Some(NO_SUCH_PROCESS) => Ok(None),
        read => read.map(Some).map_err(|error| Error::io("read it", path.as_ref(), error)),
    }
}

#[cfg(unix)]
pub(super) fn exists(pid: i32) -> Option<bool> {
    let signalled = rustix::process::test_kill_process(rustix::process::Pid::from_raw(pid.max(0))?);
    Some(signalled != Err(rustix::io::Errno::SRCH))
}

#[cfg(not(unix))]
pub(super) fn exists(_: i32) -> Option<bool> {
    None
}
