//! What must hold for any input. Each module is one fuzz target.

pub mod control;
pub mod cursor;
pub mod fold;
pub mod inbox;
pub mod journal;
pub mod json;
pub mod markup;
pub mod records;
pub mod run_state;
pub mod search;
pub mod socket;
pub mod stream;
pub mod texts;
pub mod transcript;

use std::time::Duration;

use hive_core::{Timeline, TimelineEntry};
use jiff::Timestamp;

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

/// The input as two, cut at its first byte that UTF-8 never has.
fn halves(bytes: &[u8]) -> (&[u8], &[u8]) {
    bytes
        .iter()
        .position(|byte| *byte == 0xF8)
        .map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + 1..]))
}

/// All that the timeline has to give now.
fn entries(timeline: &Timeline) -> Vec<TimelineEntry> {
    let polls = std::iter::repeat_with(|| timeline.poll(Duration::ZERO).unwrap());
    polls.take_while(|entries| !entries.is_empty()).flatten().collect()
}
