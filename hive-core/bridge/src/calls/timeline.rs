//! The calls of `Timeline`.

use hive_core::{Prices, Timeline, TimelineEntry, TimelineReport};

use crate::args::{Deadline, Next};

const REPR: Option<&str> = Some("<Timeline, {'closed' if self.is_closed else 'open'}>");

calls! {
    /// What has happened so far, and then what happens. Iterate it until the team ends, or poll it.
    ///
    /// No entry is repeated, renumbered or taken back. With a journal, that holds across restarts.
    TIMELINE = Timeline(timeline: &Timeline) [is_event_source: true, python_repr: REPR] {
        /// Whether the team has ended, and you have had its last entry. That frees the journal.
        Getter has_ended() -> bool [follows_items: true] => timeline.has_ended(),
        /// Whether it has been closed.
        Getter is_closed() -> bool => timeline.is_closed(),
        /// The entries since the last poll, waiting for the first. Empty at the deadline, and at
        /// once after the team's last entry.
        Poll poll(timeout: Deadline) -> Vec<TimelineEntry> => timeline.poll(timeout.0)?,
        /// The sum of all that has happened so far, with its cost if `prices` are given.
        Io report(prices: Next<Prices>) -> TimelineReport => match prices.0 {
            Some(prices) => timeline.report_with(&prices)?,
            None => timeline.report()?,
        },
        /// Frees the journal. An iteration ends, and a poll is cancelled.
        Now close() -> () [closes: true] => timeline.close(),
    }
}
