//! The write path. Every change to a file goes through [`Operation::write`].
//!
//! Syncing and freeing the old file happen outside the client's lock. A caller's function, or a
//! plan that reads many tasks, never runs under it. The path and its callers guard against these
//! hazards.
//!
//! - A write in place can leave a file's metadata unchanged. So the check compares bytes, unless
//!   the file was already old when it was read. On Windows it always compares.
//! - On Windows, a file that another program has open fails a rename. So the client's lock is
//!   released before that is waited out, and polls do not reopen a file whose size and time are
//!   unchanged.
//! - The client deletes tasks without a lock, and a rename would bring one back. So the two files
//!   are exchanged, which fails if the target is gone.
//! - The client can create and delete the very id that Hive has staged. So a create checks that the
//!   file is absent, and then that the high-water mark is unchanged.
//! - A writer can be frozen until its lock is stale. So it checks the lock's age and identity
//!   before it renames or unlocks.
//! - Removing a folder races with its writers. So a team's folders are renamed aside first.
//! - A late write would recreate a team. So every write depends on the config that its handle
//!   opened.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    client_lock,
    client_lock::{ClientLock, HeldLocks},
    contention::{Patience, is_contention},
    folder::sync_entry,
    lock_report::LockReport,
    operation::{Backoff, Operation},
    plan::Plan,
    writer_lock::WriterLock,
};
use crate::{
    error::{Error, ErrorKind, Result},
    model::Durability,
};

/// After this many lost races, a change is staged under the client's lock, where it cannot lose.
const OPTIMISTIC_ROUNDS: u32 = 3;

/// A change that runs a caller's code never does so under the lock, and gives up instead.
const ROUNDS_WITH_CALLER_CODE: u32 = 32;

/// Where and how to write.
#[derive(Clone, Copy)]
pub(crate) struct Write<'a> {
    writer_lock: &'a Path,
    synced_by_default: bool,
    runs_caller_code: bool,
}

impl<'a> Write<'a> {
    /// A write that takes the lock on the file `writer_lock`.
    pub(crate) fn synced(writer_lock: &'a Path) -> Self {
        Self { writer_lock, synced_by_default: true, runs_caller_code: false }
    }

    /// The same, synced only under [`Durability::Full`].
    pub(crate) fn unsynced(writer_lock: &'a Path) -> Self {
        Self { synced_by_default: false, ..Self::synced(writer_lock) }
    }

    pub(crate) fn running_caller_code(self) -> Self {
        Self { runs_caller_code: true, ..self }
    }

    fn is_synced(self, op: &Operation<'_>) -> bool {
        match op.store.options.durability {
            Durability::Standard => self.synced_by_default,
            other => other == Durability::Full,
        }
    }
}

impl Operation<'_> {
    /// Takes the writer lock, has `stage` plan the change, and commits it under the client's locks
    /// if nothing that it read has changed. Otherwise `stage` runs again.
    pub(crate) fn write<T>(
        &self,
        how: Write<'_>,
        stage: impl FnMut(&mut Plan<'_>) -> Result<T>,
    ) -> Result<T> {
        self.check_cancelled()?;
        let mut report = LockReport::default();
        let (op, place) = report.time(how.writer_lock, || self.queue_for(how.writer_lock))?;
        let written = op.stage_and_commit(how, stage, &mut report);
        place.into_iter().for_each(|place| place.leave(&written));
        written
    }

    fn stage_and_commit<T>(
        &self,
        how: Write<'_>,
        mut stage: impl FnMut(&mut Plan<'_>) -> Result<T>,
        report: &mut LockReport,
    ) -> Result<T> {
        if let Some(unchanged) = self.prepare_first_write(how, &mut stage)? {
            return Ok(unchanged);
        }
        let sync = how.is_synced(self);
        let mut writer_lock = None;
        let mut backoff = Backoff::new();
        let mut lost_races = 0;
        let mut locks_first: Vec<PathBuf> = Vec::new();
        loop {
            if writer_lock.is_none() {
                let path = how.writer_lock;
                writer_lock = Some(report.time(path, || self.take_writer_lock(path))?);
            }
            let held = match self.take_locks(&std::mem::take(&mut locks_first), report) {
                Err(error) if error.is_caused_by(is_contention) => HeldLocks::default(),
                held => held?,
            };
            let under_lock = !held.0.is_empty();
            let mut plan =
                Plan::new(if under_lock { self.without_waiting() } else { *self }, sync, false);
            match stage(&mut plan) {
                Ok(value) if plan.changes_nothing() => return Ok(value),
                Ok(value) => {
                    if self.commit(how, &mut plan, held, &mut writer_lock, report)? {
                        return plan.finish().map(|()| value);
                    }
                    lost_races += 1;
                }
                Err(error) => {
                    drop(held);
                    if under_lock && error.is_caused_by(is_contention) {
                        // The next round stages outside the lock, where it can wait.
                        lost_races = 0;
                    } else if !is_transient(&error, &plan, under_lock)? {
                        return Err(error);
                    }
                }
            }

            if how.runs_caller_code && lost_races >= ROUNDS_WITH_CALLER_CODE {
                let reason = "other writers changed the file during every attempt";
                return Err(Error::conflict(reason, "Try again, or make the edit quicker")
                    .at(how.writer_lock));
            }
            if !self.pause(backoff.next())? {
                return Err(
                    self.lock_timeout(plan.locks.first().map_or(how.writer_lock, PathBuf::as_path))
                );
            }
            let is_quick = !how.runs_caller_code && !plan.is_slow;
            if lost_races >= OPTIMISTIC_ROUNDS && is_quick && !plan.changes_nothing() {
                locks_first = std::mem::take(&mut plan.locks);
            }
        }
    }

    /// [`Plan::commit`] under the plan's locks, which are released while contention is waited out.
    fn commit(
        &self,
        how: Write<'_>,
        plan: &mut Plan<'_>,
        mut staged_under: HeldLocks,
        writer_lock: &mut Option<WriterLock>,
        report: &mut LockReport,
    ) -> Result<bool> {
        let mut try_once = |plan: &mut Plan<'_>| {
            let (mut held, locks) = (std::mem::take(&mut staged_under), plan.locks_left());
            if !held.0.iter().map(ClientLock::path).eq(&locks) {
                drop(held);
                held = self.take_locks(&locks, report)?;
            }
            if !plan.has_written() {
                self.check_cancelled()?;
            }
            if cfg!(windows) && plan.removes(how.writer_lock) {
                // Windows renames no folder with an open file in it. The locks suffice now.
                *writer_lock = None;
            }
            plan.commit(&held.0)
        };
        let mut patience = Patience::default();
        loop {
            match try_once(plan) {
                Err(error) if error.is_caused_by(is_contention) && patience.pause() => {}
                other => return other.map_err(|error| error.after_write_if(plan.has_written())),
            }
        }
    }

    /// Where Hive has never written, does a dry run first, so that a call that is refused or
    /// changes nothing creates no lock file or folder. Gives the result if there is nothing to write.
    fn prepare_first_write<T>(
        &self,
        how: Write<'_>,
        stage: &mut impl FnMut(&mut Plan<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.exists(how.writer_lock)? {
            return Ok(None);
        }
        let mut plan = Plan::new(*self, false, true);
        match stage(&mut plan) {
            Ok(value) if plan.changes_nothing() => return Ok(Some(value)),
            Err(error) if !is_transient(&error, &plan, false)? => return Err(error),
            _ => {}
        }
        let mut made = Vec::new();
        for folder in &plan.folders {
            if self.make_folder(folder)? {
                made.push(folder);
            }
        }
        // The team may have ended meanwhile, and must not come back as an empty folder.
        let mut again = Plan::new(*self, false, true);
        if !made.is_empty()
            && let Err(error) = stage(&mut again)
            && !is_transient(&error, &again, false)?
        {
            made.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
            return Err(error);
        }
        if how.is_synced(self) {
            plan.folders.iter().try_for_each(|folder| sync_entry(folder))?;
        }
        Ok(None)
    }

    /// Takes all of the locks or none: waiting for one while holding another starves the client.
    fn take_locks(&self, locks: &[PathBuf], report: &mut LockReport) -> Result<HeldLocks> {
        let mut backoff = Backoff::new();
        loop {
            let mut held = HeldLocks::default();
            for lock in locks {
                let Some(taken) = ClientLock::try_take(lock, report)? else { break };
                held.0.push(taken);
            }
            let Some(busy) = locks.get(held.0.len()) else { return Ok(held) };
            drop(held);
            if !report.time(busy, || self.pause(backoff.next())).map_err(|error| error.at(busy))? {
                return Err(self.lock_timeout(busy));
            }
        }
    }
}

/// Whether staging failed only because someone is in the middle of writing in place.
fn is_transient(error: &Error, plan: &Plan<'_>, under_lock: bool) -> Result<bool> {
    if under_lock {
        return Ok(error.kind() == ErrorKind::Timeout);
    }
    for lock in plan.locks.iter().filter(|_| error.kind() == ErrorKind::Corrupt) {
        if client_lock::held_for(lock)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
