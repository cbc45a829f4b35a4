//! First-come, first-served queues of this process's threads, one for each path.

use std::{
    collections::{BTreeMap, VecDeque},
    ffi::OsString,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
    thread::{self, Thread},
    time::Instant,
};

use super::fork::{self, Origin};
use crate::error::{ErrorKind, Result};

/// The queues of one purpose. Each thread brings a `T`, which the others can read.
pub(super) struct Queues<T>(Mutex<BTreeMap<OsString, Queue<T>>>);

struct Queue<T> {
    waiters: VecDeque<Arc<Waiter<T>>>,
    last_progress: Instant,
    origin: Origin,
}

pub(super) struct Waiter<T> {
    pub(super) thread: Thread,
    pub(super) value: T,
}

/// A thread's place in a queue. Dropping the first place wakes the thread that is next.
#[must_use]
pub(crate) struct QueuePlace<T: 'static = ()> {
    queues: &'static Queues<T>,
    key: OsString,
    pub(super) waiter: Arc<Waiter<T>>,
    /// How many threads were in the queue when this one joined.
    pub(super) joined_behind: usize,
}

impl<T> Queue<T> {
    fn new() -> Self {
        Self { waiters: VecDeque::new(), last_progress: Instant::now(), origin: Origin::here() }
    }
}

impl<T> Queues<T> {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub(super) fn join(&'static self, path: &Path, value: T) -> Result<QueuePlace<T>> {
        let waiter = Arc::new(Waiter { thread: thread::current(), value });
        let key = path.as_os_str().to_owned();
        let joined_behind = self.with_queue(&key, |queue| {
            queue.waiters.push_back(Arc::clone(&waiter));
            queue.waiters.len() - 1
        })?;
        Ok(QueuePlace { queues: self, key, waiter, joined_behind })
    }

    fn with_queue<R>(&self, key: &OsString, work: impl FnOnce(&mut Queue<T>) -> R) -> Result<R> {
        let _no_fork = fork::hold_off()?;
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // The threads in a queue that was inherited through a fork are not in this process.
        let inherited_or_own = queues.remove_entry(key);
        let own = inherited_or_own.filter(|(_, queue)| queue.origin.is_here());
        let (key, mut queue) = own.unwrap_or_else(|| (key.clone(), Queue::new()));
        let result = work(&mut queue);
        if !queue.waiters.is_empty() {
            queues.insert(key, queue);
        }
        Ok(result)
    }
}

impl<T> QueuePlace<T> {
    /// Whether this place is the first, and when the queue last made progress.
    pub(super) fn status(&self) -> Result<(bool, Instant)> {
        self.queues.with_queue(&self.key, |queue| (self.is_first_in(queue), queue.last_progress))
    }

    pub(super) fn waiters(&self) -> Result<Vec<Arc<Waiter<T>>>> {
        self.queues.with_queue(&self.key, |queue| queue.waiters.iter().cloned().collect())
    }

    /// Gives up the first place. Any outcome but running out of time or being cancelled counts as
    /// progress, so that the threads behind a stuck lock all time out together.
    pub(crate) fn leave<R>(self, outcome: &Result<R>) {
        if !outcome.as_ref().is_err_and(|it| it.is_busy() || it.kind() == ErrorKind::Cancelled) {
            self.note_progress();
        }
    }

    pub(super) fn note_progress(&self) {
        // Only a forked child can fail here, and then it could not have joined.
        let _ = self.queues.with_queue(&self.key, |queue| queue.last_progress = Instant::now());
    }

    fn is_first_in(&self, queue: &Queue<T>) -> bool {
        queue.waiters.front().is_none_or(|first| Arc::ptr_eq(first, &self.waiter))
    }
}

impl<T> Drop for QueuePlace<T> {
    fn drop(&mut self) {
        let next = self.queues.with_queue(&self.key, |queue| {
            let place = queue.waiters.iter().position(|it| Arc::ptr_eq(it, &self.waiter))?;
            queue.waiters.remove(place);
            queue.waiters.front().filter(|_| place == 0).cloned()
        });
        if let Ok(Some(next)) = next {
            next.thread.unpark();
        }
    }
}
