//! The time that goes into files.

use std::{
    sync::atomic::{AtomicI64, Ordering},
    thread,
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};

/// The pause between looks at the clock, in a wait for the next millisecond.
const TICK_PAUSE: Duration = Duration::from_micros(200);

/// Now, to the millisecond that the files can hold.
pub(crate) fn now() -> Timestamp {
    to_millisecond(Timestamp::now())
}

pub(crate) fn to_millisecond(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}

/// Zero if `end` is the earlier.
pub(crate) fn between(start: Timestamp, end: Timestamp) -> Duration {
    Duration::try_from(end.duration_since(start)).unwrap_or_default()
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
        thread::sleep(TICK_PAUSE);
    }
}

/// The time of a request, and the number in its id, which the client expects to be a time in
/// milliseconds. Each number is given once in a process.
///
/// One that `may_wait` does so briefly for a millisecond of its own, so that the two agree. Any
/// other gets an unused earlier number, so that a batch neither waits nor runs ahead of the clock.
pub(crate) fn request_time(may_wait: bool) -> (Timestamp, i64) {
    const TRIES: u32 = 25;
    static LOWEST: AtomicI64 = AtomicI64::new(i64::MAX);
    static HIGHEST: AtomicI64 = AtomicI64::new(i64::MIN);
    let mut tries_left = if may_wait { TRIES } else { 0 };
    loop {
        let time = now();
        let millis = time.as_millisecond();
        LOWEST.fetch_min(millis, Ordering::SeqCst);
        if tries_left == 0 {
            return (time, LOWEST.fetch_sub(1, Ordering::SeqCst) - 1);
        }
        if HIGHEST.fetch_max(millis, Ordering::SeqCst) < millis {
            return (time, millis);
        }
        tries_left -= 1;
        thread::sleep(TICK_PAUSE);
    }
}

/// Whether `time` is further ahead of `now` than two sound clocks differ.
pub(crate) fn is_future(time: Timestamp, now: Timestamp) -> bool {
    // The client itself dates a new lock up to a second ahead.
    time.duration_since(now) > SignedDuration::from_secs(2)
}

/// That much later, or the end of time.
pub(crate) fn after(time: Timestamp, length: Duration) -> Timestamp {
    time.checked_add(length).unwrap_or(Timestamp::MAX)
}

/// For the tables that keep a time for each row, and so keep it small.
pub(crate) fn from_millisecond(millis: i64) -> Timestamp {
    Timestamp::from_millisecond(millis).unwrap_or_default()
}

/// The same either way round, for a wait that a clock which is set back must not make longer.
pub(crate) fn apart(one: Timestamp, other: Timestamp) -> Duration {
    one.duration_since(other).unsigned_abs()
}
