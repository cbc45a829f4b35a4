//! What dead writers leave behind: stale locks, things that jam a lock's path, temporary files.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
    time::Duration,
};

use super::{
    client_lock,
    client_lock::ClientLock,
    contention::retry_if_contended,
    lock_report::LockReport,
    operation::{Operation, SLICE},
    owner,
    owner::Access,
    snapshot::open_regular,
    sys,
    sys::Stamp,
};
use crate::error::{Error, Result};

/// What stands at a lock's path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LockState {
    /// Nothing, or a lock in use.
    Sound,
    Stale,
    /// Dated in the future, so that it will not go stale in time.
    Postdated,
    /// A file, or a stale folder with something in it.
    Jammed {
        in_use: bool,
    },
}

impl Operation<'_> {
    pub(crate) fn lock_state(&self, lock: &Path) -> Result<LockState> {
        let Some(found) = client_lock::inspect(lock)? else { return Ok(LockState::Sound) };
        let is_live = !client_lock::is_stale(&found);
        if !found.is_dir() {
            return Ok(LockState::Jammed { in_use: is_live || has_live_holder(lock)? });
        }
        if client_lock::is_from_the_future(&found) {
            return Ok(LockState::Postdated);
        }
        // On Windows, looking inside a live lock collides with its holder's `rmdir`.
        if is_live {
            return Ok(LockState::Sound);
        }
        let is_empty = self.names_in(lock)?.is_empty();
        Ok(if is_empty { LockState::Stale } else { LockState::Jammed { in_use: false } })
    }

    /// Whether a temporary file is as old as a stale lock, and nobody is about to remove it.
    pub(crate) fn is_abandoned(&self, path: &Path) -> Result<bool> {
        // A file that has just been replaced keeps its age, under a temporary name, until it is freed.
        let grace = self.store.begin_for(Duration::from_secs(1));
        loop {
            let found = sys::found_at(path)?.filter(client_lock::is_stale);
            let Some(found) = found else { return Ok(false) };
            let was_moved =
                Stamp::of(&found).changed.is_none_or(|time| sys::age(time).as_secs() < 1);
            if !was_moved || !grace.pause(SLICE)? {
                return Ok(true);
            }
            if self.remaining().is_zero() {
                return Ok(false);
            }
        }
    }

    /// Takes a stale lock over, as any writer would, and releases it.
    pub(crate) fn clear_stale_lock(&self, writer_lock: &Path, lock: &Path) -> Result<()> {
        let mut report = LockReport::default();
        let _writer_lock = self.take_writer_lock(writer_lock)?;
        if self.lock_state(lock)? == LockState::Stale {
            drop(ClientLock::try_take(lock, &mut report)?);
        }
        Ok(())
    }

    /// Moves whatever jams a lock's path to `keep`, unless it has come into use.
    pub(crate) fn clear_jam(&self, writer_lock: &Path, lock: &Path, keep: &Path) -> Result<()> {
        let _writer_lock = self.take_writer_lock(writer_lock)?;
        match self.lock_state(lock)? {
            LockState::Jammed { in_use: false } => self.move_away(lock, keep),
            _ => Ok(()),
        }
    }

    /// It is no error if it is gone already.
    pub(crate) fn move_away(&self, path: &Path, keep: &Path) -> Result<()> {
        self.make_private_folders(keep)?;
        match retry_if_contended(|| fs::rename(path, keep)) {
            Err(error) if sys::is_absent(&error) => Ok(()),
            moved => moved.map_err(|error| Error::io("move it away", path, error)),
        }
    }

    /// Makes the folders above `file` for their owner alone, since a copy has no mode of its own.
    pub(crate) fn make_private_folders(&self, file: &Path) -> Result<()> {
        let folder = file.parent().unwrap_or(file);
        owner::create_folders(folder, Access::OwnerOnly)
            .map_err(|error| Error::io("create the folder", folder, error))
    }
}

/// Some tools lock with a regular file: they `flock` it, or write their process id into it.
/// That id is reported to be on the first line, with epoch milliseconds on the second.
fn has_live_holder(lock: &Path) -> Result<bool> {
    let Some((file, _)) = Error::unless_damaged(open_regular(lock))?.flatten() else {
        return Ok(false);
    };
    let unreadable = |error| Error::io("read the lock", lock, error);
    let mut content = Vec::new();
    (&file).take(64).read_to_end(&mut content).map_err(unreadable)?;
    let content = String::from_utf8_lossy(&content);
    let pid = content.lines().next().and_then(|pid| pid.trim().parse().ok());
    Ok(pid.and_then(super::process::exists) == Some(true)
        || is_flocked(&file).map_err(unreadable)?)
}

fn is_flocked(file: &File) -> io::Result<bool> {
    match fs4::FileExt::try_lock_shared(file) {
        Ok(()) => fs4::FileExt::unlock(file).map(|()| false),
        Err(fs4::TryLockError::WouldBlock) => Ok(true),
        Err(fs4::TryLockError::Error(error)) => Err(error),
    }
}
