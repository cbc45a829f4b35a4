//! Files that another program has open for a moment, which Windows and SMB report as errors.
//!
//! Waiting that out is right, but not while the client waits for Hive. So a thread that holds one of
//! the client's locks gets the error at once, and waits after it has released them.

use std::{
    cell::Cell,
    io,
    marker::PhantomData,
    thread,
    time::{Duration, Instant},
};

/// Windows' error for a file that another program has opened in a way that keeps this one out.
pub(super) const SHARING_VIOLATION: i32 = 32;

const PAUSE: Duration = Duration::from_millis(5);
const LONGEST_WAIT: Duration = Duration::from_millis(500);

thread_local! {
    static HELD_LOCKS: Cell<usize> = const { Cell::new(0) };
}

/// Counts one of the client's locks against this thread, until it is dropped there.
pub(super) struct NoSleeping(PhantomData<*const ()>);

impl NoSleeping {
    pub(super) fn start() -> Self {
        HELD_LOCKS.set(HELD_LOCKS.get() + 1);
        Self(PhantomData)
    }
}

impl Drop for NoSleeping {
    fn drop(&mut self) {
        HELD_LOCKS.set(HELD_LOCKS.get() - 1);
    }
}

/// False while this thread holds one of the client's locks.
pub(crate) fn may_sleep() -> bool {
    HELD_LOCKS.get() == 0
}

/// Windows also reports it as a permission error, and Linux as `EBUSY`.
pub(super) fn is_contention(error: &io::Error) -> bool {
    let is_on_windows = error.kind() == io::ErrorKind::PermissionDenied
        || error.raw_os_error() == Some(SHARING_VIOLATION);
    error.kind() == io::ErrorKind::ResourceBusy || (cfg!(windows) && is_on_windows)
}

/// The pauses between the tries of one contended action.
#[derive(Default)]
pub(super) struct Patience(Option<Instant>);

impl Patience {
    /// False once the error should be believed.
    pub(super) fn pause(&mut self) -> bool {
        let goes_on = self.0.get_or_insert_with(Instant::now).elapsed() < LONGEST_WAIT;
        if goes_on {
            thread::sleep(PAUSE);
        }
        goes_on
    }
}

/// Tries for half a second, or just once under the client's lock.
pub(super) fn retry_if_contended<T>(mut action: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let mut patience = Patience::default();
    loop {
        match action() {
            Err(error) if is_contention(&error) && may_sleep() && patience.pause() => {}
            other => return other,
        }
    }
}
