//! Processes on macOS and Windows.

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Described, RunningProcess, exists};
use crate::error::Result;

/// The system gives a start in whole seconds, and its clock can be corrected a little.
const SLACK_SECONDS: i64 = 2;

#[allow(clippy::unnecessary_wraps, reason = "on Linux it can fail")]
pub(super) fn is_alive(id: i32, process: Described<'_>) -> Result<Option<bool>> {
    if !process.space.is_none_or(is_own_space) {
        return Ok(None);
    }
    let (mut system, pid) = (System::new(), Pid::from_u32(id.cast_unsigned()));
    let only = ProcessesToUpdate::Some(&[pid]);
    system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing());
    // A sandbox can hide a process that a signal still finds.
    let Some(found) = system.process(pid) else { return Ok(exists(id).or(Some(false))) };
    let started = found.start_time().cast_signed();
    let is_later = process.ran_at.is_some_and(|time| started > time.as_second() + SLACK_SECONDS);
    Ok(Some(!is_later && found.status() != ProcessStatus::Zombie))
}

#[allow(clippy::unnecessary_wraps, reason = "on Linux it can fail")]
pub(in crate::store) fn running(variable: &str, _stamp: u64) -> Result<Vec<RunningProcess>> {
    let mut system = System::new();
    let with_environment = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, with_environment);
    let alive = system.processes().values().filter(|it| it.status() != ProcessStatus::Zombie);
    let describe = |process: &sysinfo::Process| {
        // Windows keeps the id of a parent that has ended, and gives it to later processes.
        let parent = process.parent().and_then(|id| system.process(id));
        let parent = parent.filter(|it| (1..=process.start_time()).contains(&it.start_time()));
        // On Windows a session is a login, and has no leader.
        let leader = process.session_id().filter(|_| cfg!(unix));
        RunningProcess {
            pid: process.pid().as_u32(),
            start: process.start_time(),
            elders: parent
                .map(sysinfo::Process::pid)
                .into_iter()
                .chain(leader)
                .map(Pid::as_u32)
                .collect(),
            is_marked: process.environ().iter().any(|it| it == variable),
        }
    };
    Ok(alive.map(describe).collect())
}

#[cfg(windows)]
pub(in crate::store) fn kill(pid: u32) {
    let (mut system, pid) = (System::new(), Pid::from_u32(pid));
    let only = ProcessesToUpdate::Some(&[pid]);
    system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing());
    system.process(pid).map(sysinfo::Process::kill);
}

/// A record without either is taken for this machine's, and is told from a later one by its time.
#[allow(clippy::unnecessary_wraps, reason = "on Linux it can fail")]
pub(super) fn describe_own() -> Result<(Option<String>, Option<String>)> {
    Ok((None, None))
}

/// The client names the system, the host or both. Only Linux has namespaces: a container, or WSL,
/// can share this host's name but not its process ids.
fn is_own_space(space: &str) -> bool {
    let system = if cfg!(windows) { "win32" } else { "darwin" };
    let host = space.strip_prefix(system).and_then(|rest| rest.strip_prefix(':')).unwrap_or(space);
    let host = host.split_once('#').map_or(host, |(host, _)| host);
    let is_own_host = || System::host_name().is_some_and(|own| own.eq_ignore_ascii_case(host));
    space == system || (!space.contains("pid:[") && is_own_host())
}
