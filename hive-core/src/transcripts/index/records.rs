//! What a transcript's rows add, one thing after another. A record never changes.

use jiff::Timestamp;

use super::{facts::TeamTag, responses::Response};
use crate::{
    format::transcript::{
        frame::Frame,
        send::{SendCall, SendOutcome},
        task_event::TaskEvent,
    },
    model::MessageRoute,
};

/// What one read of a file added.
#[derive(Default)]
pub(crate) struct Records {
    pub(crate) responses: Vec<Response>,
    /// The key of each tool call, which its copies share.
    pub(crate) calls: Vec<(u64, TeamTag)>,
    /// The subagents that have spent something, each with the key of the call that says so.
    pub(crate) agents: Vec<(String, Option<u64>)>,
    /// Each teammate that it started, and the fingerprint of its prompt.
    pub(crate) spawns: Vec<(String, u64)>,
    /// The rows that a teammate's next file could follow.
    pub(crate) row_ids: Vec<u64>,
    pub(crate) mail: Vec<MailRecord>,
    pub(crate) tasks: Vec<TaskEvent>,
}

pub(crate) struct MailRecord {
    /// The same in every copy of the row.
    pub(crate) key: Option<u64>,
    pub(crate) team: TeamTag,
    pub(crate) trace: MailTrace,
}

pub(crate) enum MailTrace {
    Sent(Box<Sent>),
    Seen(Box<Seen>),
}

/// A `SendMessage` call that succeeded.
pub(crate) struct Sent {
    pub(crate) id: String,
    pub(crate) call: SendCall,
    pub(crate) outcome: SendOutcome,
    pub(crate) called: Option<Timestamp>,
    pub(crate) returned: Option<Timestamp>,
}

/// A message that a model was shown.
pub(crate) struct Seen {
    pub(crate) id: String,
    /// The id is the sender's, and not derived from the row.
    pub(crate) has_own_id: bool,
    pub(crate) route: MessageRoute,
    pub(crate) frame: Frame,
    pub(crate) time: Option<Timestamp>,
    pub(crate) shown: Shown,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Shown {
    /// In a frame, by a client that leaves the row in the inbox.
    Framed,
    /// In a frame, by a client that removes the row.
    Drained,
    /// With no tag around it, so it may be the client's own words. It can confirm a known
    /// message, but is not an entry by itself.
    Bare,
}

impl Records {
    pub(super) fn is_empty(&self) -> bool {
        let Self { responses, calls, agents, spawns, row_ids, mail, tasks } = self;
        responses.len()
            + calls.len()
            + agents.len()
            + spawns.len()
            + row_ids.len()
            + mail.len()
            + tasks.len()
            == 0
    }
}
