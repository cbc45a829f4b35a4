//! Sessions: finding their transcripts and their processes, and what their agents have done.
//!
//! The `index` is shared by all the handles of one `Hive`. Its `discovery` knows which sessions there
//! are, and each `file` that anyone has read is folded once into a `conversation`. A `reader` picks the
//! files of one team or session by their `lineage`, decides whose each is by `attribution`, and tells
//! their conversations of each `process`. The rest are views of a reader: `usage`, `background` work and
//! the `steps` in order. Each takes in only what is new to it. What a person reads is in `browse`.

pub(crate) mod asked_turn;
mod attention;
mod attribution;
pub(crate) mod background;
mod browse;
pub(crate) mod conversation;
mod discovery;
mod file;
mod index;
mod known_session;
mod lineage;
pub(crate) mod links;
mod list;
pub(crate) mod peer_files;
mod process;
mod reader;
mod refresh;
pub(crate) mod registry;
mod root;
mod rows;
mod running;
mod session_files;
mod source;
pub(crate) mod steps;
mod tail;
mod token_counts;
mod usage;
mod usage_groups;

pub(crate) use self::{
    browse::Browser,
    index::Index,
    list::Leads,
    process::LeadProcess,
    reader::{FollowedFile, Place, Reader, RecordCursor, Writer},
    root::{RootSessions, transcript_lengths},
    rows::read_rows,
    source::{TranscriptScope, TranscriptSource},
    tail::SessionTail,
};
