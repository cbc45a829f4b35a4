//! A limit on the bytes that wait between a process and its owner.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

const MOST_BYTES: usize = 16 << 20;

/// What an item costs beside its text, so that the number of small ones is limited too.
const BYTES_PER_ITEM: usize = 1024;

#[derive(Clone, Default)]
pub(crate) struct Backlog(Arc<(Mutex<BacklogState>, Condvar)>);

#[derive(Default)]
struct BacklogState {
    bytes: usize,
    is_unlimited: bool,
}

/// One item's place in a backlog, which it gives up when it is dropped.
pub(crate) struct BacklogShare(Backlog, usize);

impl Backlog {
    /// Counts an item of that size, even past the limit.
    pub(crate) fn add(&self, bytes: usize) -> BacklogShare {
        let bytes = bytes + BYTES_PER_ITEM;
        self.state().bytes += bytes;
        BacklogShare(self.clone(), bytes)
    }

    /// [`add`](Self::add), once the backlog is no longer full.
    pub(crate) fn wait_to_add(&self, bytes: usize) -> BacklogShare {
        drop(self.0.1.wait_while(self.state(), |state| state.is_full()));
        self.add(bytes)
    }

    pub(crate) fn is_full(&self) -> bool {
        self.state().is_full()
    }

    /// Ends every wait, for the last lines of a process that has ended.
    pub(crate) fn lift_limit(&self) {
        self.state().is_unlimited = true;
        self.0.1.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, BacklogState> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl BacklogState {
    fn is_full(&self) -> bool {
        self.bytes >= MOST_BYTES && !self.is_unlimited
    }
}

impl Drop for BacklogShare {
    fn drop(&mut self) {
        let Self(backlog, bytes) = self;
        let mut state = backlog.state();
        let was_full = state.is_full();
        state.bytes -= *bytes;
        if was_full {
            backlog.0.1.notify_all();
        }
    }
}
