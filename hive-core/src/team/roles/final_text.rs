//! The end of the turn in which a member was shown a message.

use std::fmt::Display;

use jiff::Timestamp;

use crate::{
    clock,
    error::Result,
    format::inbox::TURN_MAIL,
    model::{EntryKind, Message, Payload, Receipt},
    session::{
        Reader, TranscriptScope,
        steps::{StepContent, Steps, final_text_of},
    },
    store::Operation,
    team::{Team, mail::ledger::KnownMessage, presence::note_idle_notices},
};

pub(super) struct FinalText {
    /// When the member was shown the question.
    pub(super) shown_at: Option<Timestamp>,
    member: String,
    scope: TranscriptScope,
    reader: Reader,
    steps: Steps,
}

impl FinalText {
    /// Make it before the message is sent, since it gives only what is written from now on.
    pub(super) fn new(op: Operation<'_>, team: &Team, member: &str) -> Result<Self> {
        let (scope, (shown_at, reader, steps)) =
            ((team.transcripts.find_scope)(op)?, Default::default());
        let mut text = Self { shown_at, member: member.to_owned(), scope, reader, steps };
        text.read(op, team)?;
        text.steps.skip_backlog();
        Ok(text)
    }

    /// Whether the member has a transcript.
    pub(super) fn has_files(&self) -> bool {
        self.reader
            .files
            .iter()
            .any(|file| file.member() == Some(&self.member) && file.view.dates.is_some())
    }

    /// `None` until the turn has ended. Then it is its text as a message, or why it has none.
    pub(super) fn look(
        &mut self,
        op: Operation<'_>,
        team: &Team,
        question: &Receipt,
    ) -> Result<Option<Result<Message>>> {
        self.read(op, team)?;
        self.reader.check_readable()?;
        let content = KnownMessage::of_receipt(question).content_key();
        for step in self.steps.take_all(op)? {
            match step.content {
                StepContent::Mail(record) if step.order >= question.timestamp => {
                    let mail = KnownMessage::of_record(&record, &step.writer);
                    if mail
                        .iter()
                        .any(|(_, it)| it.traces.frame.is_some() && it.content_key() == content)
                    {
                        self.shown_at.get_or_insert(step.time);
                    }
                }
                StepContent::Entry(EntryKind::TurnEnded { outcome, text, error })
                    if self.shown_at.is_some() =>
                {
                    let answer = |text| as_answer(question, step.keys[0], Some(step.time), text);
                    return Ok(Some(final_text_of(&self.member, outcome, text, error).map(answer)));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn read(&mut self, op: Operation<'_>, team: &Team) -> Result<()> {
        let (index, now) = (&team.transcripts.index, clock::now());
        self.reader.refresh(op, index, self.scope.clone(), now)?;
        if self.reader.latest_of(&self.member).is_some_and(|facts| facts.turns.is_ending()) {
            note_idle_notices(&mut self.reader, &team.inbox(&self.scope.lead)?.messages_in(op)?);
        }
        self.reader.settle(op, index, (&[], false), now)?;
        self.steps.follow(&self.reader, Some(&self.member), false, now);
        Ok(())
    }
}

/// What [`FinalText::look`] gives, if that row is Hive's notice of the turn that had the question.
pub(crate) fn final_text_in_notice(row: &Message, question: &Receipt) -> Option<Result<Message>> {
    let Some(Payload::IdleNotification(notice)) = &row.payload else { return None };
    let has_had_it = row.extra.get(TURN_MAIL)?.as_array()?.iter().any(|id| *id == question.id);
    if !has_had_it || row.sender != question.recipient || row.timestamp < Some(question.timestamp) {
        return None;
    }
    let (outcome, error) = notice.outcome();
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
