//! When the next scan is due. A scan is a look at everything, whether or not it was notified.

use std::{ops::Range, time::Duration};

use jiff::Timestamp;

use crate::clock;

const DEFAULT_POLL_INTERVAL: Duration = Duration::from_millis(100);
const SHORTEST_POLL_INTERVAL: Duration = Duration::from_millis(5);

/// The time between scans even with notifications, which can be lost and do not cover the passing
/// of time. It grows with the cost of a scan.
const RESCAN: Range<Duration> = Duration::from_secs(1)..Duration::from_secs(30);
const RESCAN_PER_COST: u32 = 400;

/// The time between scans while an early one is wanted.
pub(crate) const SOON: Duration = Duration::from_millis(50);

/// Early scans take at most one part in this many of a core.
const SOON_PER_COST: u32 = 20;

pub(crate) struct ScanSchedule {
    /// The time between scans without notifications.
    poll_interval: Duration,
    last_scan: Timestamp,
    /// How long a scan is expected to take.
    cost: Duration,
    pub(crate) wants_early_scan: bool,
}

impl ScanSchedule {
    pub(crate) fn new(poll_interval: Option<Duration>, last_scan: Timestamp) -> Self {
        let poll_interval =
            poll_interval.unwrap_or(DEFAULT_POLL_INTERVAL).max(SHORTEST_POLL_INTERVAL);
        Self { poll_interval, last_scan, cost: Duration::ZERO, wants_early_scan: false }
    }

    pub(crate) fn note_scan(&mut self, time: Timestamp, cost: Duration) {
        self.last_scan = time;
        self.cost = cost;
    }

    /// Zero if a scan is due.
    pub(crate) fn until_scan(&self, has_notifications: bool, now: Timestamp) -> Duration {
        let mut interval = match has_notifications {
            true => (self.cost * RESCAN_PER_COST).clamp(RESCAN.start, RESCAN.end),
            false => self.poll_interval,
        };
        if self.wants_early_scan {
            interval = interval.min(SOON.max(self.cost * SOON_PER_COST));
        }
        interval.saturating_sub(clock::apart(self.last_scan, now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_scan_depends_on_notifications_cost_and_changes() {
        let millis = Duration::from_millis;
        // Poll interval, has notifications, cost, wants an early scan, time since the scan, wait.
        let cases = [
            (None, false, 0, false, 0, 100),
            (None, false, 500, false, 30, 70),
            (None, false, 0, false, 250, 0),
            (Some(0), false, 0, false, 0, 5),
            (Some(20), false, 0, true, 0, 20),
            (Some(20), true, 1, false, 0, 1_000),
            (None, true, 10, false, 1_000, 3_000),
            (None, true, 500, false, 0, 30_000),
            (None, true, 1, true, 20, 30),
            (None, true, 10, true, 0, 200),
            // A clock that has been set back does not put the scan off.
            (None, true, 1, false, -60_000, 0),
        ];
        for case @ (interval, has_notifications, cost, wants_early_scan, since, wait) in cases {
            let mut schedule = ScanSchedule::new(interval.map(millis), Timestamp::MIN);
            schedule.note_scan(clock::from_millisecond(0), millis(cost));
            schedule.wants_early_scan = wants_early_scan;
            let now = clock::from_millisecond(since);
            assert_eq!(schedule.until_scan(has_notifications, now), millis(wait), "{case:?}");
        }
    }
}
