//! One call's deadline and cancel token.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use super::Store;
use crate::{Error, ErrorKind, Limits, Result};

/// The longest that any wait goes without looking at its cancel token.
pub(super) const SLICE: Duration = Duration::from_millis(10);

/// One call in progress. All reading, writing and waiting goes through it.
#[derive(Clone, Copy)]
pub(crate) struct Operation<'a> {
    pub(super) store: &'a Store,
    started: Instant,
    timeout: Duration,
}

impl<'a> Operation<'a> {
    pub(super) fn new(store: &'a Store, timeout: Duration) -> Self {
        Self { store, started: Instant::now(), timeout }
    }

    /// The same call, but failing as `timeout` wherever it would wait.
    pub(crate) fn hurried(self) -> Self {
        Self { timeout: Duration::ZERO, ..self }
    }

    pub(crate) fn root(&self) -> &'a Path {
        self.store.root()
    }

    pub(crate) fn limits(&self) -> &'a Limits {
        self.store.limits()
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

    /// Sleeps for up to `length`. False means that the deadline had already passed.
    pub(crate) fn pause(&self, length: Duration) -> Result<bool> {
        self.check_cancelled()?;
        let mut left = length.min(self.remaining());
        let in_time = !left.is_zero();
        while !left.is_zero() {
            thread::sleep(left.min(SLICE));
            left = left.saturating_sub(SLICE);
            self.check_cancelled()?;
        }
        Ok(in_time)
    }

    pub(super) fn lock_timeout(&self, lock: &Path) -> Error {
        let reason = format!("another writer kept this busy for {:.1?}", self.started.elapsed());
        let remedy =
            "Try again with a longer timeout, and look for a writer that has been suspended";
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
