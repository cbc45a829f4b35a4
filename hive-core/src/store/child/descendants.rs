//! Finding and ending what a process has started.
//!
//! The client runs each command in a session of its own, so no process group holds them all. They
//! do inherit its environment, and with it a variable that nothing else has: its marker.
//!
//! A process can clear its environment, and a daemon that sets its title overwrites it. So on Linux
//! they also inherit a stamp: a number that stands as their limit on file locks, which the kernel keeps
//! and no longer enforces. macOS has no such mark, and hides the environment of its own programs, such
//! as its shells. There they are noted while the client, their parent, still runs.

use std::{collections::HashSet, process, time::Duration};

use super::{GRACE, wait_until};
use crate::{
    error::{Error, ErrorKind, Result, list_or_none},
    store::process::{RunningProcess, running},
};

pub(super) const MARKER_PREFIX: &str = "HIVE_AGENT_";

/// How long they get to exit after they have been asked to.
const SHORT_GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Force {
    Ask,
    Kill,
}

#[cfg(unix)]
impl Force {
    fn signal(self) -> rustix::process::Signal {
        if self == Self::Ask {
            rustix::process::Signal::TERM
        } else {
            rustix::process::Signal::KILL
        }
    }
}

pub(super) struct Descendants {
    marker: String,
    /// The id and the start of each that has been seen. An id alone can be used again.
    known: HashSet<(u32, u64)>,
}

/// Ends what is left of the process that had this marker.
pub(crate) fn end_marked(marker: &str) -> Result<()> {
    // It comes from a file, and must never be a variable that other processes have.
    if is_marker(marker) { Descendants::new(marker).end(Force::Ask) } else { Ok(()) }
}

pub(crate) fn is_marker(name: &str) -> bool {
    name.strip_prefix(MARKER_PREFIX).is_some_and(|it| uuid::Uuid::try_parse(it).is_ok())
}

impl Descendants {
    pub(super) fn new(marker: &str) -> Self {
        Self { marker: marker.to_owned(), known: HashSet::new() }
    }

    /// Those that run now: the marked ones, the known ones, `root`, and their children.
    pub(super) fn find(&mut self, root: Option<u32>) -> Result<Vec<u32>> {
        let mut others = running(&format!("{}=1", self.marker), stamp_of(&self.marker))?;
        others.retain(|it| it.pid != process::id());
        let mut found: Vec<RunningProcess> = Vec::new();
        loop {
            let is_found = |pid| found.iter().any(|it| it.pid == pid);
            let is_ours = |it: &mut RunningProcess| {
                it.is_marked
                    || Some(it.pid) == root
                    || self.known.contains(&(it.pid, it.start))
                    || it.elders.iter().copied().any(is_found)
            };
            let more = Vec::from_iter(others.extract_if(.., is_ours));
            if more.is_empty() {
                self.known = found.iter().map(|it| (it.pid, it.start)).collect();
                return Ok(found.iter().map(|it| it.pid).collect());
            }
            found.extend(more);
        }
    }

    /// Remembers and stamps those that run now.
    pub(super) fn note(&mut self, root: Option<u32>) -> Result<()> {
        for pid in self.find(root)? {
            stamp(pid, &self.marker);
        }
        Ok(())
    }

    pub(super) fn end(mut self, first: Force) -> Result<()> {
        let mut left = self.find(None);
        left.iter().flatten().for_each(|pid| signal(*pid, first));
        for (force, limit) in [(None, SHORT_GRACE), (Some(Force::Kill), GRACE)] {
            wait_until(limit, || {
                let Some(pids) = left.as_ref().ok().filter(|it| !it.is_empty()) else {
                    return true;
                };
                force.into_iter().for_each(|force| pids.iter().for_each(|pid| signal(*pid, force)));
                left = self.find(None);
                false
            });
        }
        match &left?[..] {
            [] => Ok(()),
            pids => {
                let pids = list_or_none(pids.iter().map(u32::to_string));
                let reason = format!("these processes of the agent's could not be ended: {pids}");
                Err(Error::new(ErrorKind::Io, reason, "End them as the user that they run as"))
            }
        }
    }
}

/// 61 bits of the marker, and one that keeps the number far above any real limit.
pub(super) fn stamp_of(marker: &str) -> u64 {
    let id = marker.strip_prefix(MARKER_PREFIX).and_then(|it| uuid::Uuid::try_parse(it).ok());
    (id.unwrap_or_default().as_u64_pair().1 % (1 << 61)) | (1 << 62)
}

/// It fails for a process that has ended, is another user's or has such a limit already. That one is
/// still found by its variable and its parent.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(super) fn stamp(pid: u32, marker: &str) {
    #[cfg(target_os = "linux")]
    if let Some(pid) = i32::try_from(pid).ok().and_then(rustix::process::Pid::from_raw) {
        use rustix::process::{Resource, Rlimit, prlimit};
        let limit = Rlimit { current: Some(stamp_of(marker)), maximum: None };
        let _ = prlimit(Some(pid), Resource::Locks, limit);
    }
}

/// Whether it has worked shows in the next search.
#[cfg(unix)]
pub(super) fn signal(pid: u32, force: Force) {
    use rustix::process::{Pid, kill_process};
    if let Some(pid) = i32::try_from(pid).ok().and_then(Pid::from_raw) {
        let _ = kill_process(pid, force.signal());
    }
}

/// For the leader of a group that has not been waited for, and the rest of that group.
pub(super) fn signal_group(leader: u32, force: Force) {
    #[cfg(unix)]
    if let Some(leader) = i32::try_from(leader).ok().and_then(rustix::process::Pid::from_raw) {
        let _ = rustix::process::kill_process_group(leader, force.signal());
    }
    #[cfg(windows)]
    signal(leader, force);
}

/// Windows has no way to ask.
#[cfg(windows)]
pub(super) fn signal(pid: u32, force: Force) {
    if force == Force::Kill {
        crate::store::process::kill(pid);
    }
}
