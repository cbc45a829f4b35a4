//! What a transcript's rows add, one thing after another. A record never changes.

use std::sync::Arc;

use jiff::Timestamp;

use super::{facts::TeamTag, responses::Response};
use crate::{
    format::{
        journal::SourceKey,
        transcript::{
            direct::ShownMail,
            meta::Spawn,
            send::{SendCall, SendOutcome},
            task_event::TaskEvent,
        },
    },
    model::TurnOutcome,
};

/// What one read of a file added. Times are in milliseconds where there is one for most rows.
#[derive(Default)]
pub(crate) struct Records {
    pub(crate) steps: Vec<StepPosition>,
    pub(crate) responses: Vec<Response>,
    /// The key of each tool call, which its copies share.
    pub(crate) calls: Vec<(u64, TeamTag)>,
    /// The subagents that have spent something, each with the key of the call that says so.
    pub(crate) agents: Vec<(String, Option<u64>)>,
    /// The rows that a teammate's next file could follow.
    pub(crate) row_ids: Vec<u64>,
    pub(crate) mail: Vec<Arc<MailRecord>>,
    pub(crate) background: Vec<(i64, Arc<TaskEvent>)>,
}

/// One thing that an agent did, and the offset of the row that has its texts.
pub(crate) struct StepPosition {
    pub(crate) millis: i64,
    pub(crate) offset: u64,
    pub(crate) kind: StepKind,
}

pub(crate) enum StepKind {
    /// The row's prompt, words and tool calls.
    Content,
    /// The same, for a row that also has spend of the response with that key.
    Response(SourceKey),
    /// The result in that block of the row, and the offset of its call's row.
    Result {
        block: u32,
        is_server: bool,
        call: u64,
    },
    Mail(Arc<MailRecord>),
    Background(Arc<TaskEvent>),
    End(EndPosition),
    Compaction,
    /// The row's prompt starts another branch. Only the rows before it tell whether that is a rewind.
    Fork,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct EndPosition {
    pub(crate) outcome: TurnOutcome,
    /// The offset of the first row of the turn's last response, or else of its prompt.
    pub(crate) anchor: u64,
    /// That response is the turn's final text.
    pub(crate) has_text: bool,
}

pub(crate) struct MailRecord {
    /// The key of its row, which is the same in every copy, and its place among the row's mail.
    pub(crate) row: SourceKey,
    pub(crate) number: u64,
    /// For a message whose sender gave it no id.
    pub(crate) derived_id: String,
    pub(crate) team: TeamTag,
    /// When it was shown, or when its call was made.
    pub(crate) time: Option<Timestamp>,
    pub(crate) trace: MailTrace,
}

pub(crate) enum MailTrace {
    /// A `SendMessage` call that succeeded, and when it returned.
    Sent(SendCall, SendOutcome, Option<Timestamp>),
    /// The prompt that started a teammate, and its summary.
    Spawned(Spawn, Option<String>),
    Shown(ShownMail),
}

impl MailRecord {
    pub(crate) fn returned_at(&self) -> Option<Timestamp> {
        if let MailTrace::Sent(_, _, time) = self.trace { time } else { None }
    }
}

impl Records {
    pub(crate) fn is_empty(&self) -> bool {
        let Self { steps, responses, calls, agents, row_ids, mail, background } = self;
        let lengths = [steps.len(), responses.len(), calls.len(), agents.len(), row_ids.len()];
        lengths == [0; 5] && mail.is_empty() && background.is_empty()
    }
}
