//! What happened to the locks of one write, logged once they are all released.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::logging;

/// Taking a free lock is quicker than this, and need not be noted.
const NO_WAIT: Duration = Duration::from_micros(100);

/// Logs when it is dropped. Declare it before any lock, because a logger can be slow.
#[derive(Default)]
pub(super) struct LockReport {
    waits: Vec<(PathBuf, Duration)>,
    pub(super) taken_over: Vec<PathBuf>,
}

impl LockReport {
    /// Runs `wait`, and counts its time against `lock`.
    pub(super) fn time<T>(&mut self, lock: &Path, wait: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let result = wait();
        let waited = started.elapsed();
        match self.waits.iter_mut().find(|(known, _)| known == lock) {
            Some((_, total)) => *total += waited,
            None if waited < NO_WAIT => {}
            None => self.waits.push((lock.to_owned(), waited)),
        }
        result
    }
}

impl Drop for LockReport {
    fn drop(&mut self) {
        self.waits.iter().for_each(|(lock, waited)| logging::lock_wait(lock, *waited));
        self.taken_over.iter().for_each(|lock| logging::stale_takeover(lock));
    }
}
