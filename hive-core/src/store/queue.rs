//! First-come, first-served queues of this process's threads, one for each path.

use std::{
    collections::VecDeque,
    ffi::OsString,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError, Weak},
    thread::{self, Thread},
    time::Instant,
};

use super::fork::{self, Origin};
use crate::error::{ErrorKind, Result};

/// The queues of one purpose. Each thread brings a `T`, which the others can read.
pub(super) struct Queues<T>(Mutex<Vec<Weak<Queue<T>>>>);

struct Queue<T> {
    path: OsString,
    origin: Origin,
    state: Mutex<QueueState<T>>,
}

struct QueueState<T> {
    waiters: VecDeque<Arc<Waiter<T>>>,
    last_progress: Instant,
}

pub(super) struct Waiter<T> {
    pub(super) thread: Thread,
    pub(super) value: T,
}

/// A thread's place in a queue. Dropping the first place wakes the thread that is next.
#[must_use]
pub(crate) struct QueuePlace<T = ()> {
    queue: Arc<Queue<T>>,
    pub(super) waiter: Arc<Waiter<T>>,
    /// How many threads were in the queue when this one joined.
    pub(super) joined_behind: usize,
    made_progress: bool,
}

impl<T> Queues<T> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(super) fn join(&self, path: &Path, value: T) -> Result<QueuePlace<T>> {
        let queue = self.queue_of(path)?;
        let waiter = Arc::new(Waiter { thread: thread::current(), value });
        let mut state = locked(&queue.state);
        let joined_behind = state.waiters.len();
        state.waiters.push_back(Arc::clone(&waiter));
        drop(state);
        Ok(QueuePlace { queue, waiter, joined_behind, made_progress: false })
    }

    fn queue_of(&self, path: &Path) -> Result<Arc<Queue<T>>> {
        let _no_fork = fork::hold_off()?;
        let mut queues = locked(&self.0);
        queues.retain(|queue| queue.strong_count() > 0);
        // The threads in a queue that was inherited through a fork are not in this process.
        let fits = |queue: &Arc<Queue<T>>| queue.path == path.as_os_str() && queue.origin.is_here();
        Ok(queues.iter().filter_map(Weak::upgrade).find(fits).unwrap_or_else(|| {
            let state = QueueState { waiters: VecDeque::new(), last_progress: Instant::now() };
            let queue = Queue { path: path.into(), origin: Origin::here(), state: state.into() };
            let queue = Arc::new(queue);
            queues.push(Arc::downgrade(&queue));
            queue
        }))
    }
}

impl<T> QueuePlace<T> {
    /// Whether this place is the first, and when the queue last made progress.
    pub(super) fn status(&self) -> (bool, Instant) {
        let state = locked(&self.queue.state);
        let is_first = state.waiters.front().is_some_and(|it| Arc::ptr_eq(it, &self.waiter));
        (is_first, state.last_progress)
    }

    /// Notes progress, and gives everyone in the queue.
    pub(super) fn start_round(&self) -> Vec<Arc<Waiter<T>>> {
        let mut state = locked(&self.queue.state);
        state.last_progress = Instant::now();
        state.waiters.iter().cloned().collect()
    }

    /// Gives up the first place. Any outcome but running out of time or being cancelled counts as
    /// progress, so that the threads behind a stuck lock all time out together.
    pub(crate) fn leave<R>(mut self, outcome: &Result<R>) {
        self.made_progress =
            !outcome.as_ref().is_err_and(|it| it.is_busy() || it.kind() == ErrorKind::Cancelled);
    }
}

impl<T> Drop for QueuePlace<T> {
    fn drop(&mut self) {
        // A caller's function can fork in the middle of a write, and the queue is the parent's.
        if !self.queue.origin.is_here() {
            return;
        }
        let mut state = locked(&self.queue.state);
        let place = state.waiters.iter().position(|it| Arc::ptr_eq(it, &self.waiter));
        place.and_then(|place| state.waiters.remove(place));
        if self.made_progress {
            state.last_progress = Instant::now();
        }
        if let (Some(0), Some(next)) = (place, state.waiters.front()) {
            next.thread.unpark();
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
