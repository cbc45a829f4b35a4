//! What a session's transcript tells of the messages to it, and of the turn that took a question.

use std::{collections::HashSet, time::Duration};

use jiff::Timestamp;

use crate::{
    clock,
    error::Result,
    format::{registry::SessionRecord, transcript::send},
    model::{EntryKind, PeerMessage},
    session::{
        SessionTail,
        asked_turn::AskedTurn,
        conversation::turns::SHORT_SILENCE,
        steps::{Step, StepContent},
    },
    store::Operation,
};

/// How long the rows about a message are waited for, since not every session keeps a transcript.
const ROWS_OF_A_MESSAGE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Following {
    pub(super) tail: Option<SessionTail>,
    pub(super) question: Option<Question>,
    /// The question's turn may be over, but its client would not say so (see "no status" in `releases`).
    pub(super) hides_end: bool,
}

#[derive(Default)]
pub(super) struct Question {
    pub(super) id: String,
    pub(super) turn: AskedTurn,
    /// The ids of what the session sent before it had the question, which cannot be the answer.
    pub(super) earlier_sends: HashSet<String>,
    /// The ids of what it sent in the turn that took the question.
    turns_sends: HashSet<String>,
}

impl Following {
    /// Gives the ids of the messages that the model has been shown since the last read.
    pub(super) fn read(
        &mut self,
        op: Operation<'_>,
        record: Option<&SessionRecord>,
        has_ended: bool,
        now: Timestamp,
    ) -> Result<Vec<String>> {
        let Some(tail) = &mut self.tail else { return Ok(Vec::new()) };
        let mut shown = Vec::new();
        for step in tail.read(op, record, has_ended, now)? {
            shown.extend(shown_id(&step).cloned());
            if let Some(question) = &mut self.question {
                question.follow(&step);
            }
        }
        self.hides_end = record.is_some_and(|it| it.status.is_none())
            && self.question.as_ref().is_some_and(|it| it.turn.shown_at.is_some())
            && tail.awaits_stop_hooks();
        Ok(shown)
    }

    /// The time up to which a hook has blocked all the messages that are still unseen. No row says
    /// which one it blocked, but an idle session has no other left in its queue.
    pub(super) fn blocked_until(&self, record: &SessionRecord) -> Option<Timestamp> {
        let tail = self.tail.as_ref()?;
        // See "no status" in `releases`.
        let idle = if record.status.is_some() { record.idle_since() } else { tail.idle_since() }?;
        let blocked = tail.prompt_blocked_at()?;
        has_passed(SHORT_SILENCE, idle.max(blocked)).then_some(blocked)
    }

    /// Whether the session has still written no row, well after a message of that time.
    pub(super) fn keeps_no_transcript(&self, message: Timestamp) -> bool {
        self.is_silent() && has_passed(ROWS_OF_A_MESSAGE, message)
    }

    pub(super) fn is_silent(&self) -> bool {
        !self.tail.as_ref().is_some_and(|tail| tail.has_grown)
    }
}

impl Question {
    pub(super) fn new(id: &str) -> Self {
        Self { id: id.to_owned(), ..Self::default() }
    }

    fn follow(&mut self, step: &Step) {
        self.turn.follow(step, shown_id(step) == Some(&self.id));
        // A send is dated by its result, since its call can be from before the question was sent.
        let StepContent::Entry(EntryKind::ToolEnded { result, .. }) = &step.content else { return };
        if self.turn.shown_at.is_none() {
            self.earlier_sends.extend(send::id_in_result(result));
        } else if self.turn.includes(step) {
            self.turns_sends.extend(send::id_in_result(result));
        }
    }

    /// Whether the message came in the turn that took the question, and not in the next. One from a
    /// subagent or a script has no row, so only its time can tell.
    pub(super) fn is_from_its_turn(&self, message: &PeerMessage) -> bool {
        self.turns_sends.contains(&message.id)
            || match &self.turn.end {
                Some(end) => message.timestamp <= end.time,
                None => has_passed(ROWS_OF_A_MESSAGE, message.timestamp),
            }
    }
}

/// The id of the message that the step shows to the model, if it shows one.
fn shown_id(step: &Step) -> Option<&String> {
    step.shown()?.id.as_ref()
}

fn has_passed(wait: Duration, since: Timestamp) -> bool {
    clock::between(since, clock::now()) > wait
}
