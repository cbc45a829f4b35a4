//! Which processes are running.

#[cfg_attr(any(target_os = "macos", windows), path = "desktop.rs")]
#[cfg_attr(not(any(target_os = "macos", windows)), path = "linux.rs")]
mod system;

use jiff::Timestamp;

#[cfg(windows)]
pub(super) use self::system::kill;
pub(super) use self::system::running;
use crate::error::Result;

/// A process, as a file of the client's describes it.
#[derive(Clone, Copy, Debug)]
#[allow(dead_code, reason = "each system reads only one of the last two fields")]
pub(crate) struct Described<'a> {
    pub(crate) pid: u64,
    /// The machine and container that the id belongs to.
    pub(crate) space: Option<&'a str>,
    /// Its start, in the system's own spelling. On Linux, this tells it from a later one.
    pub(crate) start: Option<&'a str>,
    /// A time at which it ran. On macOS and Windows, one that started after that is a later one.
    pub(crate) ran_at: Option<Timestamp>,
}

/// One of the machine's processes. A zombie is none.
pub(super) struct RunningProcess {
    pub(super) pid: u32,
    /// When it started, in the system's own unit.
    pub(super) start: u64,
    /// Its parent, and the leader of its session where that is known.
    pub(super) elders: Vec<u32>,
    /// Whether it has the `name=value` in its environment, or the stamp, that was asked about.
    pub(super) is_marked: bool,
}

/// `None` where that cannot be told, as for a process on another machine or in another container.
pub(crate) fn is_alive(process: Described<'_>) -> Result<Option<bool>> {
    match i32::try_from(process.pid) {
        Ok(pid) if pid > 0 => system::is_alive(pid, process),
        _ => Ok(None),
    }
}

/// This process's space and start as the registry spells them, where that is known.
pub(crate) fn describe_own() -> Result<(Option<String>, Option<String>)> {
    system::describe_own()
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
