//! The calls of `Timeline`.

use hive_core::{Prices, Timeline, TimelineEntry, TimelineReport};

use crate::args::{Deadline, Next};

const REPR: Option<&str> = Some("<Timeline, {'closed' if self.is_closed else 'open'}>");

calls! {
    /// What has happened so far, and then what happens. Iterate it until the team ends, or poll it.
    ///
    /// No entry is repeated, renumbered or taken back. With a journal, that holds across restarts.
    ///
    /// A lead's entries from before it made its team come before `team_started`. A change of a task
    /// or a member can come a moment before another member's tool call that caused it, and an idle
    /// notice that was removed unread can follow its sender's next message. A member who came and
    /// went while nobody was polling can have entries but no `member_added`.
    ///
    /// It keeps every message's text in memory, and at most a few hundred bytes for each other
    /// entry.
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
