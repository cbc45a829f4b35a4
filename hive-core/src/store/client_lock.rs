//! The client's lock: an empty directory, taken with `mkdir` and stale after ten seconds.

use std::{
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use jiff::Timestamp;

use super::{
    contention::{NoSleeping, Patience, is_contention, retry_if_contended},
    lock_report::LockReport,
    sys,
    sys::{Stamp, retry_once},
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
};

const STALE_AFTER: Duration = Duration::from_secs(10);

/// Past this age a lock is about to be anyone's, so its holder no longer relies on it.
const TRUSTED_FOR: Duration = Duration::from_secs(8);

/// The lock that guards `file`.
pub(super) fn path_for(file: &Path) -> PathBuf {
    let mut path = file.as_os_str().to_owned();
    path.push(".lock");
    path.into()
}

/// What is at a lock's path, if anything.
pub(super) fn inspect(lock: &Path) -> Result<Option<Metadata>> {
    sys::inspect(lock).map_err(|error| Error::io("inspect the lock", lock, error))
}

/// The age of a live lock.
pub(super) fn held_for(lock: &Path) -> Result<Option<Duration>> {
    let live = inspect(lock)?.filter(|found| !is_stale(found));
    Ok(live.map(|found| sys::age(Stamp::of(&found).modified)))
}

/// Such a lock does not go stale until its time has come, for Hive or for the client.
pub(super) fn is_from_the_future(lock: &Metadata) -> bool {
    Timestamp::try_from(Stamp::of(lock).modified)
        .is_ok_and(|time| clock::is_future(time, clock::now()))
}

pub(super) fn is_stale(lock: &Metadata) -> bool {
    sys::age(Stamp::of(lock).modified) > STALE_AFTER
}

/// A held lock, released on drop.
#[must_use]
pub(super) struct ClientLock {
    path: PathBuf,
    stamp: Stamp,
    // Both clocks: the monotonic one stops during a suspend, and the other can be set back.
    taken: (Instant, SystemTime),
    /// `None` once it is released.
    holding: Option<NoSleeping>,
}

impl ClientLock {
    /// Takes the lock if it is free or stale.
    pub(super) fn try_take(path: &Path, report: &mut LockReport) -> Result<Option<Self>> {
        if let Some(lock) = Self::try_create(path)? {
            return Ok(Some(lock));
        }
        if remove_if_stale(path, report)? { Self::try_create(path) } else { Ok(None) }
    }

    fn try_create(path: &Path) -> Result<Option<Self>> {
        let taken = (Instant::now(), SystemTime::now());
        match retry_if_contended(|| fs::create_dir(path)) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
            Err(error) => return Err(Error::io("take the lock", path, error)),
        }
        let holding = Some(NoSleeping::start());
        match retry_once(|| sys::inspect(path)) {
            Ok(found) => Ok(found.map(|it| Self {
                path: path.into(),
                stamp: Stamp::of(&it),
                taken,
                holding,
            })),
            Err(error) => {
                drop(holding);
                let _ = retry_if_contended(|| fs::remove_dir(path));
                Err(Error::io("inspect the lock", path, error))
            }
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is too young for anyone to have taken it as stale.
    pub(super) fn is_young(&self) -> bool {
        self.taken.0.elapsed().max(sys::age(self.taken.1)) < TRUSTED_FOR
    }

    /// Whether the directory is still the one that was made, and safely short of stale.
    pub(super) fn is_still_held(&self) -> Result<bool> {
        let is_in_place = self.is_in_place();
        Ok(is_in_place.map_err(|e| Error::io("inspect the lock", &self.path, e))?
            && self.is_young())
    }

    fn is_in_place(&self) -> io::Result<bool> {
        let found = retry_once(|| sys::inspect(&self.path))?;
        Ok(found.is_some_and(|found| Stamp::of(&found) == self.stamp))
    }

    /// False if another program has the folder open, so that it must be tried again.
    fn try_release(&mut self) -> bool {
        // A young lock is ours even if it cannot be inspected. An old one is looked at again, since
        // this process may have been frozen, and the lock taken over, just after the first look.
        let is_ours = self.holding.is_some()
            && self.is_in_place().unwrap_or(true)
            && (self.is_young() || self.is_in_place().unwrap_or(false));
        let remove = || match fs::remove_dir(&self.path) {
            Err(error) if sys::is_absent(&error) => Ok(()),
            other => other,
        };
        // A failure here must not fail a finished write. The lock then goes stale by itself.
        if is_ours && retry_once(remove).is_err_and(|error| is_contention(&error)) {
            return false;
        }
        self.holding = None;
        true
    }
}

impl Drop for ClientLock {
    fn drop(&mut self) {
        // The only sleep under a lock: giving up would keep the client out until it is stale.
        let mut patience = Patience::default();
        while !self.try_release() && patience.pause() {}
    }
}

/// The locks of one commit, released on drop.
#[derive(Default)]
pub(super) struct HeldLocks(pub(super) Vec<ClientLock>);

impl Drop for HeldLocks {
    fn drop(&mut self) {
        // One that has to be waited for must not keep the others held.
        self.0.retain_mut(|lock| !lock.try_release());
    }
}

/// Whether the path is now free.
fn remove_if_stale(path: &Path, report: &mut LockReport) -> Result<bool> {
    let Some(found) = inspect(path)? else { return Ok(true) };
    if !is_stale(&found) {
        return Ok(false);
    }
    let jammed = |reason| {
        let remedy = "Stop the tool that put it there, then remove it or run Hive's repair";
        Error::new(ErrorKind::LockTimeout, reason, remedy).at(path)
    };
    if !found.is_dir() {
        return Err(jammed("a file stands at this lock's path, which blocks the client too"));
    }
    match retry_if_contended(|| fs::remove_dir(path)) {
        Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {
            Err(jammed("this stale lock has something in it, which blocks the client too"))
        }
        Err(error) if !sys::is_absent(&error) => {
            Err(Error::io("remove the stale lock", path, error))
        }
        removed => {
            report.taken_over.extend(removed.ok().map(|()| path.to_owned()));
            Ok(true)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_that_was_taken_over_is_neither_used_nor_removed() {
        let folder = tempfile::tempdir().unwrap();
        let (path, other) = (folder.path().join("a.lock"), folder.path().join("other"));
        let lock = ClientLock::try_create(&path).unwrap().unwrap();
        assert!(lock.is_still_held().unwrap());
        std::thread::sleep(Duration::from_millis(30)); // Windows tells them apart by time alone.
        fs::create_dir(&other).unwrap();
        fs::remove_dir(&path).unwrap();
        fs::rename(&other, &path).unwrap();
        assert!(!lock.is_still_held().unwrap());
        drop(lock);
        assert!(path.exists());
    }

    #[test]
    fn a_lock_held_until_nearly_stale_is_no_longer_trusted_but_is_still_removed() {
        let folder = tempfile::tempdir().unwrap();
        let mut lock = ClientLock::try_create(&folder.path().join("a.lock")).unwrap().unwrap();
        lock.taken.1 -= TRUSTED_FOR;
        assert!(!lock.is_still_held().unwrap());
        drop(lock);
        assert!(!folder.path().join("a.lock").exists());
    }
}
