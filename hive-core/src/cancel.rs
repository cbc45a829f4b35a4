//! Ending a wait from another thread.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

/// Ends, from another thread, the waits of every handle that was given it with `with_cancel`.
///
/// Cancelling counts only before a commit: a write either happens and is reported, or does not.
/// An edit of many tasks stops between two commits, and its error says that it has written.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Cancels this token and its clones, for good.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Release);
    }

    /// Whether it has been cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}
