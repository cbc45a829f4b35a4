//! What the transcripts add to the team files.
//!
//! The `index` is shared by all the handles of one `Hive`. It knows which sessions there are, and
//! keeps a summary of each file that anyone has read. A `reader` picks the files of one team or
//! session, by their `lineage`, and decides whose each is, by `attribution`. The other modules
//! answer questions from a reader, and each takes in only what is new to it.

mod activity;
mod attribution;
mod background_runs;
mod final_text;
mod history;
mod index;
mod lineage;
mod reader;
mod rows;
mod session;
mod session_list;
mod source;
mod steps;
mod token_counts;
mod tracker;
mod usage;
mod whole_root;

use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) use self::{
    activity::{LeadStatus, MemberActivity, TeamActivity},
    final_text::{FinalText, final_text_in_notice, final_text_of},
    history::table::{KnownMessage, MessageTable, Stored, Traces},
    index::{records::Shown, turns::Turn},
    rows::read_rows,
    source::{TranscriptScope, TranscriptSource},
    steps::{News, Progress, SessionTail, Step, TranscriptSteps},
    whole_root::RootTranscripts,
};
pub use self::{session::Session, tracker::BackgroundTracker};

/// Stands for an id or a text in a table, which then need not hold it.
fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
