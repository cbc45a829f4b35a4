//! One call's deadline and cancel token.

use std::{
    path::Path,
    sync::MutexGuard,
    thread,
    time::{Duration, Instant},
};

use super::{Store, client_lock, contention::may_sleep, fork::ForkSafeMutex};
use crate::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
    model::Options,
};

/// The pause between tries at something that gives no signal when it becomes free.
pub(super) const SLICE: Duration = Duration::from_millis(10);

/// How far past its deadline an edit of many steps goes on, so that one of few is not left half done.
const OVERRUN: Duration = Duration::from_millis(250);

/// One call in progress. All reading, writing and waiting goes through it.
#[derive(Clone, Copy)]
pub(crate) struct Operation<'a> {
    pub(super) store: &'a Store,
    started: Instant,
    timeout: Duration,
    /// The caller gave no timeout. The default is for one lock, so each further one has all of it.
    is_default: bool,
    is_read_only: bool,
    pub(super) is_poll: bool,
}

impl<'a> Operation<'a> {
    pub(super) fn new(store: &'a Store, timeout: Duration) -> Self {
        let (started, is_default, is_read_only, is_poll) = (Instant::now(), false, false, false);
        Self { store, started, timeout, is_default, is_read_only, is_poll }
    }

    pub(super) fn by_default(self) -> Self {
        Self { is_default: true, ..self }
    }

    /// The same call, but failing as `timeout` wherever it would wait.
    pub(crate) fn without_waiting(self) -> Self {
        Self { timeout: Duration::ZERO, is_default: false, ..self }
    }

    /// The same call, but without restoring a damaged config that it reads.
    pub(crate) fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// The same call, as one of many looks at the same files. It does not open those that look
    /// unchanged, because on Windows a file that Hive has open can fail the client's rename.
    pub(crate) fn polling(self) -> Self {
        Self { is_poll: true, ..self }
    }

    /// The same call, for the reads that a change is made from.
    pub(super) fn staging(self) -> Self {
        // Restoring a config is a write of its own, and so must not start inside this one.
        Self { is_poll: false, ..self.read_only() }
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// The same call, with a new deadline that is `timeout` away or the handle's own, if sooner.
    pub(crate) fn restarted(self, timeout: Duration) -> Self {
        let timeout = timeout.min(self.store.options.timeout.unwrap_or(Options::DEFAULT_TIMEOUT));
        Self { started: Instant::now(), timeout, is_default: false, ..self }
    }

    /// The same call, for the next of its many files. A caller's timeout is for them all.
    pub(crate) fn renewed(self) -> Self {
        if self.is_default { Self { started: Instant::now(), ..self } } else { self }
    }

    /// The same call, for the next commit of an edit that takes many. Other writers get in first.
    pub(crate) fn next_step(self) -> Result<Self> {
        thread::sleep(Duration::from_micros(200));
        self.check_cancelled()?;
        let next = self.renewed();
        if next.overdue() > OVERRUN {
            let reason = "the deadline came before all of the tasks were changed";
            return Err(Error::new(ErrorKind::Timeout, reason, "Repeat it, with a longer timeout"));
        }
        Ok(next)
    }

    /// How long ago the deadline passed.
    pub(super) fn overdue(&self) -> Duration {
        self.started.elapsed().saturating_sub(self.timeout)
    }

    pub(crate) fn store(&self) -> &'a Store {
        self.store
    }

    pub(crate) fn root(&self) -> &'a Path {
        self.store.root()
    }

    pub(crate) fn limits(&self) -> &'a Limits {
        self.store.limits()
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Whether that moment is within this call, so that what was read then is fresh enough for it.
    pub(crate) fn includes(&self, moment: Instant) -> bool {
        moment > self.started
    }

    pub(crate) fn remaining(&self) -> Duration {
        self.timeout.saturating_sub(self.started.elapsed())
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        match &self.store.cancel {
            Some(token) if token.is_cancelled() => Err(Error::new(
                ErrorKind::Cancelled,
                "the call was cancelled",
                "Repeat it if it is still wanted",
            )),
            _ => Ok(()),
        }
    }

    /// Notes how to give back what this call has taken, in case its result never reaches its caller.
    /// `prepare` runs only for a token that keeps such notes.
    pub(crate) fn if_abandoned<F>(&self, prepare: impl FnOnce() -> F)
    where
        F: FnOnce(&Store) -> Result<()> + Send + 'static,
    {
        if let Some(token) = self.store.cancel.as_ref().filter(|token| token.can_undo()) {
            let (store, undo) = (self.store.detached(), prepare());
            token.note_undo(Box::new(move || undo(&store)));
        }
    }

    /// Waits for another thread's call, but only as the deadline and the cancel token allow.
    /// `None` at the deadline.
    pub(crate) fn lock<'m, T>(
        &self,
        mutex: &'m ForkSafeMutex<T>,
    ) -> Result<Option<MutexGuard<'m, T>>> {
        self.check_cancelled()?;
        loop {
            if let Some(guard) = mutex.try_lock() {
                return Ok(Some(guard));
            }
            mutex.check()?;
            if !self.pause(Duration::from_millis(1))? {
                return Ok(None);
            }
        }
    }

    /// [`lock`](Self::lock) without a deadline, for a holder that does work which this call would
    /// otherwise do itself.
    pub(crate) fn wait_for_lock<'m, T>(
        &self,
        mutex: &'m ForkSafeMutex<T>,
    ) -> Result<MutexGuard<'m, T>> {
        let patient = Self { timeout: Duration::MAX, ..*self };
        patient.lock(mutex)?.ok_or_else(|| Error::still_busy("another call is still reading"))
    }

    /// Sleeps for up to `length`. False means that the deadline had already passed.
    pub(crate) fn pause(&self, length: Duration) -> Result<bool> {
        self.check_cancelled()?;
        let (started, length) = (Instant::now(), length.min(self.remaining()));
        debug_assert!(length.is_zero() || may_sleep(), "a pause under the client's lock");
        while let Some(left) = length.checked_sub(started.elapsed()).filter(|it| !it.is_zero()) {
            match self.store.cancel {
                Some(_) => self.park(left)?,
                None => thread::sleep(left),
            }
        }
        Ok(!length.is_zero())
    }

    /// Fails as `cancelled` for a call that must neither wait nor lock.
    pub(super) fn check_may_lock(&self) -> Result<()> {
        match &self.store.cancel {
            Some(token) if token.cancel_if_impatient() => self.check_cancelled(),
            _ => Ok(()),
        }
    }

    /// Sleeps for up to `length`, or until another thread unparks this one.
    pub(crate) fn park(&self, length: Duration) -> Result<()> {
        match &self.store.cancel {
            Some(token) => token.park(length),
            None => thread::park_timeout(length),
        }
        self.check_cancelled()
    }

    /// The same call, in a queue that last moved at that time. As in [`renewed`](Self::renewed),
    /// the default timeout is for one holder of a lock, so it starts again whenever the queue moves.
    pub(super) fn renewed_at(self, moved: Instant) -> Self {
        if self.is_default { Self { started: self.started.max(moved), ..self } } else { self }
    }

    /// Whether it may wait that long in a queue that keeps moving. By the same rule, the default
    /// timeout sets no limit to that.
    pub(crate) fn can_queue_for(&self, length: Duration) -> bool {
        self.is_default || length <= self.remaining()
    }

    pub(super) fn lock_timeout(&self, lock: &Path) -> Error {
        let reason = format!("another writer kept this busy for {:.1?}", self.started.elapsed());
        let remedy = match client_lock::inspect(lock) {
            Ok(Some(found)) if found.is_dir() && client_lock::is_from_the_future(&found) => {
                "The lock is dated in the future. Check the clock, and remove it if its holder is gone"
            }
            _ => "Try again with a longer timeout, and look for a writer that has been suspended",
        };
        Error::new(ErrorKind::LockTimeout, reason, remedy).at(lock)
    }
}

/// Pauses that start short, since most waits end within a millisecond.
pub(super) struct Backoff(Duration);

impl Backoff {
    pub(super) fn new() -> Self {
        Self(Duration::from_micros(100))
    }

    pub(super) fn next(&mut self) -> Duration {
        self.0 = (self.0 * 3 / 2).min(SLICE / 2);
        self.0
    }
}
