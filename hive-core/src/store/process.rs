//! Whether a process is running.

use std::fs;

/// `space` names the machine and container that the id belongs to, and `start` tells the process
/// from a later one with its id. `None` where that cannot be told: those two are Linux's.
pub(crate) fn is_alive(pid: u64, space: Option<&str>, start: Option<&str>) -> Option<bool> {
    let pid = i32::try_from(pid).ok().filter(|pid| *pid > 0)?;
    if space.is_some() && space != own_pid_space().as_deref() {
        return None;
    }
    let Ok(stat) = fs::read(format!("/proc/{pid}/stat")) else { return exists(pid) };
    // The program's name comes second, in brackets, and may hold anything.
    let stat = String::from_utf8_lossy(&stat);
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let (state, started) = (fields.next()?, fields.nth(18)?);
    let is_same = start.is_none_or(|then| then == started);
    Some(is_same && !matches!(state, "Z" | "X"))
}

fn own_pid_space() -> Option<String> {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").ok()?;
    Some(format!("{}#{}", host.trim(), fs::read_link("/proc/self/ns/pid").ok()?.display()))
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
