//! What a forked child inherits: its parent's lock files, and mutexes that no thread will release.

use std::{
    fs::File,
    process,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, TryLockError, Weak,
        atomic::{AtomicU32, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use crate::error::{Error, Result};

/// The files that this process locks, or is waiting to lock.
static LOCK_FILES: ForkSafeMutex<Vec<Weak<File>>> = ForkSafeMutex::new(Vec::new());

/// Opens a file to lock, such that a [`Fork`] cannot miss it.
pub(super) fn open_lock_file<T>(
    open: impl FnOnce() -> Result<(File, T)>,
) -> Result<(Arc<File>, T)> {
    let known = cfg!(unix).then(|| LOCK_FILES.lock()).transpose()?;
    let (file, rest) = open().map(|(file, rest)| (Arc::new(file), rest))?;
    if let Some(mut known) = known {
        known.retain(|file| file.strong_count() > 0);
        known.push(Arc::downgrade(&file));
    }
    Ok((file, rest))
}

/// Keeps a [`Fork`] from starting, so that no child inherits what the caller locks meanwhile.
pub(crate) fn hold_off() -> Result<impl Drop> {
    LOCK_FILES.lock()
}

/// Held across a `fork` whose child does not `exec`, by the thread that forks.
///
/// A lock lasts until every copy of its descriptor is closed, so such a child would keep its
/// parent's locks after the parent had died. Drop this in the parent, and call
/// [`in_child`](Self::in_child) in the child. The Python package does so by itself.
#[cfg(unix)]
#[must_use]
pub struct Fork(MutexGuard<'static, Vec<Weak<File>>>);

#[cfg(unix)]
impl Fork {
    /// Holds back other threads from starting a write or a wait.
    /// Make no call of Hive's while it is held.
    ///
    /// # Errors
    ///
    /// `conflict` if this process was itself forked without one, at the wrong moment.
    pub fn prepare() -> Result<Self> {
        LOCK_FILES.lock().map(Self)
    }

    /// The descriptors that the child must now close. Hive will not use or close them.
    #[must_use]
    pub fn in_child(mut self) -> Vec<std::os::fd::RawFd> {
        use std::{mem::ManuallyDrop, os::fd::AsRawFd};
        let inherited = self.0.drain(..).filter_map(|file| file.upgrade());
        inherited.map(|file| ManuallyDrop::new(file).as_raw_fd()).collect()
    }
}

#[cfg(unix)]
impl std::fmt::Debug for Fork {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Fork").finish_non_exhaustive()
    }
}

/// The process that made something which a forked child cannot use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin(u32);

impl Default for Origin {
    fn default() -> Self {
        Self::here()
    }
}

impl Origin {
    pub(crate) fn here() -> Self {
        Self(process::id())
    }

    pub(crate) fn is_here(self) -> bool {
        self.0 == process::id()
    }

    pub(crate) fn check(self, what: &str) -> Result<()> {
        if self.is_here() {
            return Ok(());
        }
        let reason = format!("this {what} belongs to the process that this one was forked from");
        Err(Error::conflict(reason, "Use it there, or start one in this process"))
    }
}

/// A mutex that gives an error, and does not hang, if it was locked when the process forked.
#[derive(Default)]
pub(crate) struct ForkSafeMutex<T> {
    value: Mutex<T>,
    /// The last process that found it unlocked. Whoever holds it there is a live thread.
    seen_free_in: AtomicU32,
}

impl<T> ForkSafeMutex<T> {
    /// Ample for a live thread to note that it has found the mutex unlocked.
    const GRACE: Duration = Duration::from_millis(500);

    pub(crate) const fn new(value: T) -> Self {
        Self { value: Mutex::new(value), seen_free_in: AtomicU32::new(0) }
    }

    pub(crate) fn lock(&self) -> Result<MutexGuard<'_, T>> {
        self.check()?;
        Ok(self.value.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// `None` if it is locked, by whatever process.
    pub(crate) fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let guard = match self.value.try_lock() {
            Ok(guard) => guard,
            Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => return None,
        };
        self.seen_free_in.store(process::id(), Ordering::Release);
        Some(guard)
    }

    /// Fails if it will never be released.
    pub(crate) fn check(&self) -> Result<()> {
        let started = Instant::now();
        while self.seen_free_in.load(Ordering::Acquire) != process::id()
            && self.try_lock().is_none()
        {
            if started.elapsed() > Self::GRACE {
                let reason = "another thread was using this handle when the process was forked";
                return Err(Error::conflict(reason, "Open it again in this process"));
            }
            thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn a_mutex_that_was_locked_in_another_process_is_an_error_and_a_free_one_works() {
        let mutex = ForkSafeMutex::new(7);
        let as_inherited = || mutex.seen_free_in.store(process::id() + 1, Ordering::Release);
        let held = mutex.lock().unwrap();
        as_inherited();
        assert_eq!(mutex.lock().unwrap_err().kind(), ErrorKind::Conflict);
        drop(held);
        assert_eq!(*mutex.lock().unwrap(), 7);
    }
}
