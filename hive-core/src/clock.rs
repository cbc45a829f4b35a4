//! The time that goes into files.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    thread,
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};

/// Now, to the millisecond that the files can hold.
pub(crate) fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

/// Like [`now`], but never the same twice in a row, since a team's identity is its time of
/// creation. It waits for the next millisecond where it must.
pub(crate) fn unique_now() -> Timestamp {
    static LAST: AtomicI64 = AtomicI64::new(0);
    loop {
        let now = now();
        if LAST.swap(now.as_millisecond(), Ordering::SeqCst) != now.as_millisecond() {
            return now;
        }
        thread::sleep(Duration::from_micros(200));
    }
}

/// The number in a request id, which the client expects to be a time in milliseconds. Each is
/// given once in a process. When this millisecond is taken, it is an unused earlier one.
pub(crate) fn request_number() -> i64 {
    static LOWEST: AtomicI64 = AtomicI64::new(i64::MAX);
    static HIGHEST: AtomicI64 = AtomicI64::new(i64::MIN);
    let now = now().as_millisecond();
    LOWEST.fetch_min(now, Ordering::SeqCst);
    if HIGHEST.fetch_max(now, Ordering::SeqCst) < now {
        return now;
    }
    LOWEST.fetch_sub(1, Ordering::SeqCst) - 1
}

/// Whether `time` is further ahead of `now` than two sound clocks differ.
pub(crate) fn is_future(time: Timestamp, now: Timestamp) -> bool {
    // The client itself dates a new lock up to a second ahead.
    time.duration_since(now) > SignedDuration::from_secs(2)
}
