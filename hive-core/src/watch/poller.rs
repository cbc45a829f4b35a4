//! What the clones of a watcher or a timeline share: one state, and the polling and closing of it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use super::notifications::NotificationQueue;
use crate::{
    error::{Error, ErrorKind, Result},
    store::{
        Operation, ReturnedItems, Store,
        fork::{ForkSafeMutex, Origin},
    },
};

/// Looks at files through a state `S`, and gives each item `T` that it finds once.
pub(crate) struct Poller<S, T> {
    /// What errors call the handle.
    name: &'static str,
    state: ForkSafeMutex<S>,
    /// Frees what a closed handle must not keep.
    release: fn(&mut S),
    pub(super) queue: Arc<NotificationQueue>,
    returned: ReturnedItems<T>,
    origin: Origin,
    // These two are outside the state, so that neither has to wait for a look to end.
    is_closed: AtomicBool,
    has_ended: AtomicBool,
}

/// The result of one look.
pub(crate) struct Polled<T> {
    pub(crate) items: Vec<T>,
    /// The time until a look is due without a notification. `None` if no more items can come.
    pub(crate) next_look: Option<Duration>,
}

impl<S, T: Clone + Send + 'static> Poller<S, T> {
    pub(crate) fn new(
        name: &'static str,
        state: S,
        release: fn(&mut S),
        queue: Arc<NotificationQueue>,
    ) -> Arc<Self> {
        Arc::new(Self {
            name,
            state: ForkSafeMutex::new(state),
            release,
            queue,
            returned: ReturnedItems::default(),
            origin: Origin::here(),
            is_closed: false.into(),
            has_ended: false.into(),
        })
    }

    /// Looks until there are items, or for that long. `look` is also given whether time is up.
    pub(crate) fn poll(
        &self,
        store: &Store,
        timeout: Duration,
        look: impl Fn(&mut S, Operation<'_>, bool) -> Result<Polled<T>>,
    ) -> Result<Vec<T>> {
        let wait = store.begin_for(timeout);
        loop {
            wait.check_cancelled()?;
            if self.is_closed() {
                return Err(self.closed_error());
            }
            let op = wait.one_look();
            let is_last_look = wait.remaining().is_zero();
            let found = self.with_state(op, |state| {
                if let Some(items) = self.returned.take()? {
                    return Ok((items, Duration::ZERO));
                }
                let Polled { items, next_look } = look(state, op, is_last_look)?;
                self.has_ended.store(next_look.is_none(), Ordering::SeqCst);
                Ok((items, next_look.unwrap_or_default()))
            });
            let (items, next_look) = match found {
                // Another thread is looking, or a file is half-written.
                Err(error) if error.kind() == ErrorKind::Timeout => Default::default(),
                found => found?,
            };
            if !items.is_empty() || is_last_look || self.has_ended() {
                return Ok(self.returned.hand_out(wait, items));
            }
            self.queue.wait(next_look.min(wait.remaining()));
        }
    }

    /// The items of one `poll` after another. It ends after an error, and quietly if it is closed or
    /// cancelled.
    pub(crate) fn items(
        self: Arc<Self>,
        poll: impl Fn() -> Result<Vec<T>>,
    ) -> impl Iterator<Item = Result<T>> {
        let mut open = Some((self, poll));
        std::iter::from_fn(move || {
            let (poller, poll) = open.take().filter(|(poller, _)| !poller.is_closed())?;
            match poller.returned.next(&poll) {
                Ok(item) => {
                    open = Some((poller, poll));
                    item.map(Ok)
                }
                Err(error) => (error.kind() != ErrorKind::Cancelled).then_some(Err(error)),
            }
        })
    }

    /// Fails as `timeout` if another thread keeps the state until the deadline.
    pub(crate) fn with_state<R>(
        &self,
        op: Operation<'_>,
        work: impl FnOnce(&mut S) -> Result<R>,
    ) -> Result<R> {
        self.origin.check(self.name).map_err(|error| error.at(op.root()))?;
        let busy = || Error::still_busy("another call is still looking at the files").at(op.root());
        let result = work(&mut *op.lock(&self.state)?.ok_or_else(busy)?);
        if self.is_closed() {
            self.close();
        }
        result
    }

    /// Whether no more items can come, and all have been given.
    pub(crate) fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::SeqCst) && self.returned.is_empty()
    }

    pub(crate) fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
        // If another thread has the state, it closes again when it has finished.
        if let Some(mut state) = self.state.try_lock() {
            (self.release)(&mut state);
        }
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::SeqCst)
    }

    pub(crate) fn closed_error(&self) -> Error {
        Error::new(ErrorKind::Cancelled, format!("the {} is closed", self.name), "Start a new one")
    }
}
