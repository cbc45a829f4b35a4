//! The calls of `Watcher`.

use hive_core::{Event, Snapshot, Watcher};

use crate::args::Deadline;

const REPR: Option<&str> = Some("<Watcher, {'closed' if self.is_closed else 'open'}>");

calls! {
    /// A snapshot, and then every change to it. Iterate it until it is closed, or poll it.
    ///
    /// It reports how the files differ from its last look, so nothing piles up behind a slow
    /// consumer. Mail that a client drained between two looks is only in the transcripts.
    WATCHER = Watcher(watcher: &Watcher) [is_event_source: true, python_repr: REPR] {
        /// Whether it polls: on request, or because the system has no watches left.
        Getter is_polling() -> bool => watcher.is_polling(),
        /// Whether it has been closed.
        Getter is_closed() -> bool => watcher.is_closed(),
        /// The state at its start, with every event that it has found since then applied.
        Io snapshot() -> Snapshot => watcher.snapshot()?,
        /// The changes since the last poll, waiting for the first. Empty at the deadline.
        Poll poll(timeout: Deadline) -> Vec<Event> => watcher.poll(timeout.0)?,
        /// Frees its watches. An iteration ends, and a poll is cancelled.
        Now close() -> () [closes: true] => watcher.close(),
    }
}
