//! The time that goes into files.

use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;

/// Now, to the millisecond that the files can hold.
pub(crate) fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

/// Like [`now`], but never the same twice in a process: team identities and request ids are times.
pub(crate) fn unique_now() -> Timestamp {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let now = now();
    let next = |last: i64| now.as_millisecond().max(last + 1);
    let (Ok(last) | Err(last)) =
        LAST.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |last| Some(next(last)));
    Timestamp::from_millisecond(next(last)).unwrap_or(now)
}
