//! The checks that every folder gets: its locks, its temporary files, and who may write in it.

use std::path::{Path, PathBuf};

use super::{examine::Examination, repair::Fix};
use crate::{
    error::Result,
    format::names,
    layout::HIGH_WATER_MARK,
    model::FindingKind,
    store::{LockState, writer_lock_for},
};

impl Examination<'_> {
    /// Checks a folder. Without a `shared_lock`, each file in it has a writer lock of its own.
    pub(super) fn folder(&mut self, folder: &Path, shared_lock: Option<&Path>) -> Result<()> {
        let Some(mut names) = self.readable(self.op().names_in(folder))? else { return Ok(()) };
        names.sort_unstable();
        self.access(folder)?;
        for name in names {
            let path = folder.join(&name);
            if name.ends_with(".json.lock") || name == ".lock.lock" {
                let own_lock = writer_lock_for(&path.with_extension(""));
                self.lock(&path, shared_lock.map_or(own_lock, PathBuf::from))?;
            } else if is_temporary(&name) {
                if self.readable(self.op().is_abandoned(&path))? == Some(true) {
                    let reason = "a writer that died left this behind";
                    self.repairable(FindingKind::Leftover, &path, reason, Fix::MoveAway);
                }
            } else if [".json", ".lock", HIGH_WATER_MARK].iter().any(|end| name.ends_with(end)) {
                self.access(&path)?;
            }
        }
        Ok(())
    }

    fn access(&mut self, path: &Path) -> Result<()> {
        if let Some(user) = self.readable(self.op().locked_out_owner(path))?.flatten() {
            let reason = format!("the user {user}, whose root this is, cannot write to it");
            let remedy = "Give it to that user with `chown`, or let them write with `chmod`";
            self.report(FindingKind::UnwritableFile, path, &reason, remedy);
        }
        Ok(())
    }

    fn lock(&mut self, lock: &Path, writer_lock: PathBuf) -> Result<()> {
        let jammed = "this is not an empty folder, so the client can never take the lock";
        match self.readable(self.op().lock_state(lock))? {
            Some(LockState::Stale) => {
                let fix = Fix::StaleLock { writer_lock };
                self.repairable(FindingKind::StaleLock, lock, "the lock's holder is gone", fix);
            }
            Some(LockState::Postdated) => {
                let reason = "the lock is dated in the future, and blocks every writer until then";
                let remedy = "Check the clock, and remove the lock if its holder is gone";
                self.report(FindingKind::FutureTime, lock, reason, remedy);
            }
            Some(LockState::Jammed { in_use: false }) => {
                self.repairable(FindingKind::JammedLock, lock, jammed, Fix::Jam { writer_lock });
            }
            Some(LockState::Jammed { in_use: true }) => {
                let remedy = "Stop the tool that is using it, then run repair";
                self.report(FindingKind::JammedLock, lock, jammed, remedy);
            }
            Some(LockState::Sound) | None => {}
        }
        Ok(())
    }
}

/// Hive's own temporary names, the client's, and those that other writers put beside a JSON file.
fn is_temporary(name: &str) -> bool {
    let is_beside_json = name.contains(".json.") && name.contains(".tmp");
    let is_hidden = name.starts_with('.') && name.ends_with(".tmp");
    !name.ends_with(".json") && (is_beside_json || is_hidden || names::is_deleted_team(name))
}
