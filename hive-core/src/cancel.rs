//! Ending a wait from another thread.
//!
//! Ctrl-C or a cancellation can also come after a call has succeeded, while its result is on the
//! way. So a call that takes something notes on its token how to give that back.

use std::{
    fmt, mem,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicBool, Ordering, fence},
    },
    thread::{self, Thread},
    time::Duration,
};

use crate::error::Result;

/// How often a thread looks at the token when it could not ask to be woken.
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Ends, from another thread, the waits of every handle that was given it with `with_cancel`.
///
/// Cancelling counts only before a commit: a write either happens and is reported, or does not.
/// An edit of many tasks stops between two commits, and its error says that it has written.
#[derive(Clone, Default)]
pub struct CancelToken(Arc<CancelState>);

type Undo = Box<dyn FnOnce() -> Result<()> + Send>;

#[derive(Default)]
struct CancelState {
    is_cancelled: AtomicBool,
    is_impatient: bool,
    /// Nobody ever blocks on this mutex, because a forked child can inherit it locked.
    parked: Mutex<Vec<Weak<Thread>>>,
    /// How to give back what its call has taken. `None` unless the token is `undoable`.
    undos: Option<Mutex<Vec<Undo>>>,
}

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cancels this token and its clones, for good.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Release);
        fence(Ordering::SeqCst);
        // If the list is locked, its holder sees the flag next, and wakes the others.
        if let Ok(parked) = self.0.parked.try_lock() {
            parked.iter().filter_map(Weak::upgrade).for_each(|thread| thread.unpark());
        }
    }

    /// Whether it has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::Acquire)
    }

    /// A guard that cancels this token when it is dropped.
    ///
    /// Keep it in a future that runs a call on a blocking thread, and dropping the future ends the
    /// call.
    ///
    /// ```
    /// use hive_core::{CancelToken, ErrorKind, Hive};
    /// use std::{thread, time::Duration};
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let team = Hive::open(&root)?.create_team("review")?;
    /// let token = CancelToken::new();
    /// let guard = token.cancel_on_drop();
    /// let me = team.join("linter")?.with_cancel(&token);
    /// let waiting = thread::spawn(move || me.receive(Duration::MAX));
    ///
    /// drop(guard);
    /// assert_eq!(waiting.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancel_on_drop(&self) -> CancelGuard {
        CancelGuard(Some(self.clone()))
    }

    /// A token for one call whose result can be lost on its way to the caller, as it is when Ctrl-C
    /// or a cancelled task comes just after the call has succeeded.
    #[cfg(feature = "bindings")]
    #[doc(hidden)]
    pub fn undoable() -> Self {
        Self(Arc::new(CancelState { undos: Some(Mutex::default()), ..CancelState::default() }))
    }

    /// A token that cancels itself as soon as its call would wait or take a lock. A caller that must
    /// do neither on its own thread can try a read with it, and move to another only if need be.
    #[cfg(feature = "bindings")]
    #[doc(hidden)]
    pub fn impatient() -> Self {
        Self(Arc::new(CancelState { is_impatient: true, ..CancelState::default() }))
    }

    /// Says whether it is.
    pub(crate) fn cancel_if_impatient(&self) -> bool {
        if self.0.is_impatient {
            self.cancel();
        }
        self.0.is_impatient
    }

    /// Gives back what that call has taken, such as a poll's entries, so that the next call gets it.
    #[doc(hidden)]
    pub fn undo(&self) -> Result<()> {
        let undos = self.with_undos(mem::take).unwrap_or_default();
        undos.into_iter().rev().map(|undo| undo()).fold(Ok(()), Result::and)
    }

    pub(crate) fn can_undo(&self) -> bool {
        self.0.undos.is_some()
    }

    pub(crate) fn note_undo(&self, undo: Undo) {
        self.with_undos(|undos| undos.push(undo));
    }

    fn with_undos<T>(&self, work: impl FnOnce(&mut Vec<Undo>) -> T) -> Option<T> {
        Some(work(&mut self.0.undos.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// [`thread::park_timeout`], which cancelling ends too. Like that, it can return early.
    pub(crate) fn park(&self, length: Duration) {
        self.cancel_if_impatient();
        let me = Arc::new(thread::current());
        let listed = self.0.parked.try_lock().ok().map(|mut parked| {
            parked.retain(|thread| thread.strong_count() > 0);
            parked.push(Arc::downgrade(&me));
        });
        fence(Ordering::SeqCst);
        if self.is_cancelled() {
            return self.cancel();
        }
        thread::park_timeout(if listed.is_some() { length } else { length.min(POLL_INTERVAL) });
    }
}

impl fmt::Debug for CancelToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelToken").field("is_cancelled", &self.is_cancelled()).finish()
    }
}

/// Cancels its token when it is dropped. [`CancelToken::cancel_on_drop`] makes one.
#[derive(Debug)]
#[must_use = "the token is cancelled as soon as the guard is dropped"]
pub struct CancelGuard(Option<CancelToken>);

impl CancelGuard {
    /// Drops the guard without cancelling.
    pub fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for CancelGuard {
    fn drop(&mut self) {
        self.0.iter().for_each(CancelToken::cancel);
    }
}
