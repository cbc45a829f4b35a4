//! The end of the turn in which a member was shown a message.

use std::fmt::Display;

use jiff::Timestamp;

use super::{
    history::table::KnownMessage,
    index::turns::Turn,
    source::{TranscriptScope, TranscriptSource},
    steps::{News, TranscriptSteps},
};
use crate::{
    error::{Error, Result},
    format::inbox::TURN_MAIL,
    model::{EntryKind, Message, Payload, Receipt, TurnOutcome},
    store::Operation,
};

pub(crate) struct FinalText {
    steps: TranscriptSteps,
    scope: TranscriptScope,
    shown_at: Option<Timestamp>,
}

impl FinalText {
    /// Make it before the message is sent, since it reads only what is written from now on.
    pub(crate) fn new(op: Operation<'_>, source: &TranscriptSource, member: &str) -> Result<Self> {
        let scope = source.scope(op)?;
        let steps = TranscriptSteps::from_now(op, &source.root, scope.clone(), member)?;
        Ok(Self { steps, scope, shown_at: None })
    }

    /// Whether the member has a transcript.
    pub(crate) fn has_files(&self) -> bool {
        self.steps.follows_any_file()
    }

    pub(crate) fn shown_at(&self) -> Option<Timestamp> {
        self.shown_at
    }

    /// `None` until the turn has ended. Then it is its text as a message, or why it has none.
    ///
    /// `leads_mail` is asked for the idle notices that tell an older client's turns apart.
    pub(crate) fn look(
        &mut self,
        op: Operation<'_>,
        question: &Receipt,
        leads_mail: impl FnOnce(&str) -> Result<Vec<Message>>,
    ) -> Result<Option<Result<Message>>> {
        self.steps.read_all(op, self.scope.clone(), false)?;
        self.steps.check_readable()?;
        if self.steps.is_waiting() {
            for row in leads_mail(&self.scope.lead)? {
                if let (Some(Payload::IdleNotification(_)), Some(time)) =
                    (row.payload, row.timestamp)
                {
                    self.steps.note_idle(&row.sender, time);
                }
            }
        }
        let content = KnownMessage::of_receipt(question).content_key();
        for step in self.steps.take(false) {
            match step.news {
                News::Shown(frame)
                    if step.at.order >= question.timestamp && frame.content_key() == content =>
                {
                    self.shown_at.get_or_insert(step.at.time);
                }
                News::Entry(EntryKind::TurnEnded { outcome, text, error })
                    if self.shown_at.is_some() =>
                {
                    let answer = |text| as_answer(question, step.key, Some(step.at.time), text);
                    let text = final_text_of(&question.recipient, outcome, text, error);
                    return Ok(Some(text.map(answer)));
                }
                _ => {}
            }
        }
        Ok(None)
    }
}

/// What [`FinalText::look`] gives, if that row is Hive's notice of the turn that had the question.
pub(crate) fn final_text_in_notice(row: &Message, question: &Receipt) -> Option<Result<Message>> {
    let Some(Payload::IdleNotification(notice)) = &row.payload else { return None };
    let has_had_it = row.extra.get(TURN_MAIL)?.as_array()?.iter().any(|id| *id == question.id);
    if !has_had_it || row.sender != question.recipient || row.timestamp < Some(question.timestamp) {
        return None;
    }
    let (outcome, error) = match Turn::before(notice) {
        Turn::Failed(error) => (TurnOutcome::Failed, error),
        Turn::Interrupted => (TurnOutcome::Interrupted, None),
        _ => (TurnOutcome::Completed, None),
    };
    let text =
        final_text_of(&row.sender, outcome, notice.result.clone().unwrap_or_default(), error);
    Some(text.map(|text| as_answer(question, &row.id, row.timestamp, text)))
}

fn as_answer(
    question: &Receipt,
    key: impl Display,
    timestamp: Option<Timestamp>,
    text: String,
) -> Message {
    let (id, sender) = (format!("turn-{key}"), question.recipient.clone());
    Message { id, sender, text, timestamp, read: true, ..Message::default() }
}

/// The text with which a turn answered a question, or why it has none.
pub(crate) fn final_text_of(
    member: &str,
    outcome: TurnOutcome,
    text: String,
    error: Option<String>,
) -> Result<String> {
    let how = match outcome {
        TurnOutcome::Completed if !text.trim().is_empty() => return Ok(text),
        TurnOutcome::Completed => "ended without a word".to_owned(),
        TurnOutcome::Interrupted => "was interrupted".to_owned(),
        TurnOutcome::Failed => {
            format!("failed: {}", error.unwrap_or_default().trim_end_matches('.'))
        }
    };
    // A session drops an exact repeat.
    let remedy = "Ask again, in other words";
    Err(Error::conflict(format!("the turn in which {member} had the question {how}"), remedy))
}
