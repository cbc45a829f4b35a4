//! Where the writer of one file is in its turn, and what it was told about the others.

use std::collections::{HashMap, VecDeque};

use jiff::Timestamp;

use crate::{
    format::transcript::{
        row,
        row::{Kind, Row, UserRow},
    },
    json::Raw,
    model::{Activity, IdleNotification, Payload},
};

/// How many of an agent's latest tool calls are kept.
pub(crate) const ACTIVITIES: usize = 5;

/// More calls than this never wait at once, unless their results were lost.
const MOST_PENDING: usize = 64;

/// How an agent's last turn stands.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(crate) enum Turn {
    #[default]
    Running,
    Ended,
    Failed(Option<String>),
    Interrupted,
}

#[derive(Clone, Default)]
pub(crate) struct Turns {
    /// The time of the first turn.
    pub(crate) started: Option<Timestamp>,
    pub(crate) last_activity: Option<Timestamp>,
    pub(crate) last: Turn,
    pub(crate) shutdown_approved: Option<Timestamp>,
    /// The latest tool calls, each with its key.
    pub(crate) latest_calls: VecDeque<(u64, Activity)>,
    /// The calls of this turn that have no result yet, each with the fingerprint of its id.
    pub(crate) pending_calls: VecDeque<(u64, Activity)>,
    /// The latest approval of a shutdown that it was shown, by who approved.
    pub(crate) approvals: HashMap<String, Timestamp>,
    /// The same for idle notifications.
    pub(crate) idle_notices: HashMap<String, (Timestamp, Turn)>,
    phase: Phase,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
enum Phase {
    #[default]
    Working,
    /// A shutdown was approved, and the rest of that turn only winds it up.
    WindingUp,
    /// A turn came after that. It shows life only if the model answers.
    Prompted,
}

impl Turn {
    /// How the turn ended that the notice follows.
    pub(crate) fn before(notice: &IdleNotification) -> Self {
        match notice.idle_reason.as_deref() {
            Some("failed") => Self::Failed(notice.failure_reason.clone()),
            Some("interrupted") => Self::Interrupted,
            _ => Self::Ended,
        }
    }

    /// How the turn stands after a user's or a model's row.
    fn after(row: &Row<'_>) -> Option<Self> {
        Some(match row.kind {
            Kind::Assistant if row.is_api_error => Self::Failed(row.text().and_then(Raw::string)),
            Kind::Assistant if row.ends_turn() => Self::Ended,
            Kind::Assistant => Self::Running,
            _ => match row.as_user_row()? {
                UserRow::Prompt | UserRow::ToolResult => Self::Running,
                UserRow::Interruption => Self::Interrupted,
                UserRow::LocalCommand => Self::Ended,
            },
        })
    }
}

impl Turns {
    pub(super) fn take(&mut self, row: &Row<'_>, time: Option<Timestamp>) {
        let Some(turn) = Turn::after(row) else { return };
        self.started = self.started.or(time);
        self.phase = match self.phase {
            Phase::WindingUp if row.as_user_row() == Some(UserRow::Prompt) => Phase::Prompted,
            Phase::Prompted if row.usage().is_some() => Phase::Working,
            phase => phase,
        };
        // Rows can be written out of order.
        if self.phase == Phase::Working && time >= self.last_activity {
            self.last_activity = time;
            self.set(turn);
        }
    }

    /// The client has noted that the turn is over, whatever its last row was.
    pub(super) fn end(&mut self, time: Option<Timestamp>) {
        if self.last == Turn::Running && time >= self.last_activity {
            self.set(Turn::Ended);
        }
    }

    fn set(&mut self, turn: Turn) {
        if turn != Turn::Running {
            self.pending_calls.clear();
        }
        self.last = turn;
    }

    pub(super) fn call(
        &mut self,
        id: u64,
        key: u64,
        tool: &str,
        input: Raw<'_>,
        timestamp: Option<Timestamp>,
    ) {
        let call = Activity { tool: tool.to_owned(), subject: row::subject(input), timestamp };
        let keep = |calls: &mut VecDeque<(u64, Activity)>, new: (u64, Activity), most| {
            if calls.iter().all(|(known, _)| *known != new.0) {
                calls.push_back(new);
                calls.drain(..calls.len().saturating_sub(most));
            }
        };
        keep(&mut self.pending_calls, (id, call.clone()), MOST_PENDING);
        keep(&mut self.latest_calls, (key, call), ACTIVITIES);
    }

    pub(super) fn result(&mut self, id: u64) {
        self.pending_calls.retain(|(pending, _)| *pending != id);
    }

    pub(super) fn approve_shutdown(&mut self, time: Option<Timestamp>) {
        (self.shutdown_approved, self.phase) = (time, Phase::WindingUp);
    }

    pub(super) fn withdraw_approval(&mut self) {
        (self.shutdown_approved, self.phase) = (None, Phase::Working);
    }

    /// Notes what a message that it was shown says about its sender.
    pub(super) fn hear(
        &mut self,
        sender: &str,
        text: &str,
        shown: Option<Timestamp>,
    ) -> Option<()> {
        match Payload::parse(text)? {
            Payload::ShutdownApproved(approval) => {
                let time = approval.timestamp.or(shown)?;
                let latest = self.approvals.entry(sender.to_owned()).or_insert(time);
                *latest = time.max(*latest);
            }
            Payload::IdleNotification(notice) => {
                let time = notice.timestamp.or(shown)?;
                if self.idle_notices.get(sender).is_none_or(|(latest, _)| *latest <= time) {
                    self.idle_notices.insert(sender.to_owned(), (time, Turn::before(&notice)));
                }
            }
            _ => {}
        }
        Some(())
    }
}
