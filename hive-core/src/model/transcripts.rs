//! Sessions, their transcript files, and the history that those tell.

use std::path::PathBuf;

use jiff::Timestamp;

use super::{listing::Problem, mail::MessageState, payload::Payload, reflect::*};
use crate::{
    error::{Error, Result},
    json::Object,
};

record! {
    /// One message to one recipient.
    ///
    /// A failed send is no message, and a broadcast is one for each recipient. The prompt that
    /// starts a teammate in the lead's process is a message from the lead. Entries are ordered by
    /// time, but never against their order in an inbox.
    ///
    /// Older clients show a teammate its mail from `user` without a frame, so such a message is
    /// lost with the team's folder. They do not mark typed turns either, so a typed turn that is
    /// only a frame counts as mail. A recent client can show a message before it removes the row,
    /// and until then the frame is a second entry.
    #[derive(Eq, Hash)]
    pub struct HistoryEntry {
        /// The message's id, or one derived from the transcript if nothing records that.
        pub id: String,
        /// Who sent it.
        pub sender: String,
        /// Who it was for.
        pub recipient: String,
        /// Prose, or a payload's JSON. Relayed mail that is known only by its frame keeps the
        /// backslash before an escaped `@`.
        pub text: String,
        /// A few words that the client shows as a preview.
        pub summary: Option<String>,
        /// The sender's colour.
        pub color: Option<String>,
        /// When it was sent or, if only the recipient's transcript has it, when it was shown.
        pub timestamp: Option<Timestamp>,
        /// The typed form of the text, if that is a JSON object with a `type`.
        pub payload: Option<Payload>,
        /// How far it has come. Mail to another session stops at `taken`.
        pub state: MessageState,
        /// Its place, for a query's `after` and `before`.
        pub cursor: String,
        /// The way that it took. It is `team` between members, `session` to or from another
        /// session, and `main` to the agent in whose process the sender runs. A subagent's name is
        /// its id.
        pub route: MessageRoute = default,
    }
}

words! {
    /// The way that a message took.
    #[derive(Default)]
    pub enum MessageRoute {
        /// Between two names of the team, as a rule through an inbox.
        #[default]
        Team = "team",
        /// To or from another session, through its socket. The name at that end is no member's.
        Session = "session",
        /// From a teammate or a subagent to `main`, the agent whose process it runs in.
        Main = "main",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

builder! {
    /// Which part of a history to give. An entry must meet every condition.
    #[derive(Default)]
    pub struct HistoryQuery {
        /// Only what this name sent.
        sender: Option<String>,
        /// Only what was for this name.
        recipient: Option<String>,
        /// Only what this name sent or was sent.
        member: Option<String>,
        /// Only texts that hold this, in any case.
        contains: Option<String>,
        /// Only from this time on.
        since: Option<Timestamp>,
        /// Only before this time.
        until: Option<Timestamp>,
        /// Whether to leave out payloads, such as idle notifications.
        prose_only: Option<bool>,
        /// Only what follows the entry with this cursor.
        after: Option<String>,
        /// Only what precedes the entry with this cursor.
        before: Option<String>,
        /// At most this many, from the oldest.
        limit: Option<usize>,
        /// At most this many, from the newest. They are still given oldest first.
        last: Option<usize>,
    }
}

record! {
    /// One transcript file. Older clients spread a teammate over several.
    #[derive(Eq, Hash)]
    pub struct Transcript {
        /// The file.
        pub path: PathBuf,
        /// What sort of agent wrote it.
        pub role: TranscriptRole,
        /// The member that wrote it, for a lead or a teammate.
        pub member: Option<String>,
        /// The session that it is, or runs inside.
        pub session_id: String,
        /// The id of an agent that runs inside another's process.
        pub agent_id: Option<String>,
    }
}

words! {
    /// What sort of agent wrote a transcript.
    pub enum TranscriptRole {
        /// The team's lead.
        Lead = "lead",
        /// Another member, in the lead's process or in its own.
        Teammate = "teammate",
        /// A helper that is not on the team.
        Subagent = "subagent",
        /// Nothing settles who wrote it.
        Unknown = "unknown",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: &Self);
}

record! {
    /// A stretch of a transcript.
    #[derive(Default, Eq, Hash)]
    pub struct TranscriptRows {
        /// The rows, as the client wrote them. If there are none, there is nothing new.
        pub rows: Vec<Object>,
        /// Where to go on from.
        pub next_offset: u64,
        /// The offset no longer fitted the file, so the rows are from its start.
        pub restarted: bool,
        /// The lines that were torn, or were skipped for their size.
        pub problems: Vec<Problem>,
    }
}
