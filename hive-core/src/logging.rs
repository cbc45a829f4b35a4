//! Everything that Hive logs. A record has paths, times and counts, and never a file's content.
//!
//! Paths are quoted and escaped, so that a name cannot forge a line of the log.

use std::{fmt::Display, path::Path, time::Duration};

/// Shorter waits are the usual give and take between writers.
const NOTABLE_WAIT: Duration = Duration::from_millis(10);
const SLOW_SCAN: Duration = Duration::from_millis(100);

pub(crate) fn lock_wait(lock: &Path, waited: Duration) {
    if waited >= NOTABLE_WAIT {
        log::debug!(target: "hive_core::locks", "waited {waited:.1?} for the lock {lock:?}");
    }
}

pub(crate) fn stale_takeover(lock: &Path) {
    log::warn!(target: "hive_core::locks", "took over the stale lock {lock:?}");
}

pub(crate) fn config_restored(config: &Path) {
    log::warn!(target: "hive_core::config", "mended the emptied or torn config {config:?}");
}

pub(crate) fn sync_unsupported(path: &Path, cause: impl Display) {
    log::warn!(target: "hive_core::sync", "going on without syncing {path:?} and its like: {cause}");
}

pub(crate) fn polling_fallback(root: &Path, cause: impl Display) {
    log::warn!(target: "hive_core::watch", "falling back to polling {root:?}: {cause}");
}

pub(crate) fn journal_only_replayed(journal: &Path, root: &Path) {
    log::warn!(target: "hive_core::watch", "only replaying {journal:?}: {root:?} has none of its files");
}

pub(crate) fn scan(folder: &Path, files: usize, took: Duration) {
    if took >= SLOW_SCAN {
        log::info!(target: "hive_core::scans", "slow scan: {files} files in {folder:?} took {took:.1?}");
    }
}

pub(crate) fn notice_failed(sender: &Path, cause: impl Display) {
    log::warn!(target: "hive_core::peers", "could not tell {sender:?} of its messages' state: {cause}");
}

pub(crate) fn peer_not_removed(socket: &Path, cause: impl Display) {
    log::warn!(target: "hive_core::peers", "could not close the peer at {socket:?}: {cause}");
}

pub(crate) fn agent_problem(agent: &str, cause: impl Display) {
    log::warn!(target: "hive_core::agents", "a problem with {agent:?}: {:?}", cause.to_string());
}

pub(crate) fn processes_left(cause: impl Display) {
    log::warn!(target: "hive_core::agents", "{cause}");
}

pub(crate) fn not_archived(inbox: &Path, cause: impl Display) {
    log::warn!(target: "hive_core::mail", "could not move the read mail out of {inbox:?}: {cause}");
}

pub(crate) fn name_not_freed(entry: &Path, cause: impl Display) {
    log::warn!(target: "hive_core::mail", "could not remove {entry:?}, so this process keeps that name: {cause}");
}

pub(crate) fn links_not_removed(folder: &Path, cause: impl Display) {
    log::warn!(target: "hive_core::agents", "could not tidy {folder:?}: {cause}");
}
