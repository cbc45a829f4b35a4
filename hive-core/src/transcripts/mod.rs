//! What the transcripts add to the team files.
//!
//! `discovery` finds the files, `reader` follows them, `file_summary` keeps what each one's rows
//! say, and `attribution` decides whose it is. The other modules answer questions from that.

mod activity;
mod attribution;
mod background_runs;
mod discovery;
mod file_summary;
mod history;
mod inbox_archive;
mod merge;
mod reader;
mod receipts;
mod rows;
mod session;
mod source;
mod token_counts;
mod tracker;
mod usage;

use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) use self::{rows::read_rows, source::TranscriptSource};
pub use self::{session::Session, tracker::BackgroundTracker};

/// Stands for an id or a text in a table, which then need not hold it.
fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
