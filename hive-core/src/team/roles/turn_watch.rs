//! Watching for the end of the turn in which a member was shown a question.

use std::fmt::Display;

use jiff::Timestamp;

use super::exchange::LaterMail;
use crate::{
    clock,
    error::Result,
    format::inbox::TURN_MAIL,
    model::{Message, Payload, Receipt},
    session::{
        Reader, TranscriptScope,
        asked_turn::AskedTurn,
        steps::{Step, StepContent, Steps, final_text_of},
    },
    store::Operation,
    team::{Team, mail::ledger::KnownMessage, presence::note_idle_notices},
};

/// Where to look for the turn. Make it before the question is sent, since it sees only what is
/// written from then on.
pub(super) enum TurnWatch {
    Transcript(Box<MemberTranscript>),
    /// In the lead's inbox. The notices of an agent that Hive runs name each turn's mail.
    Notices(Box<LaterMail>),
}

/// The end of the turn that took the question.
pub(super) struct AnswerTurn {
    /// As a message, or else why the turn has none.
    pub(super) final_text: Result<Message>,
    pub(super) notice: Option<Message>,
}

pub(super) struct MemberTranscript {
    pub(super) turn: AskedTurn,
    member: String,
    scope: TranscriptScope,
    reader: Reader,
    steps: Steps,
}

impl TurnWatch {
    pub(super) fn ended_turn(
        &mut self,
        op: Operation<'_>,
        team: &Team,
        question: &Receipt,
    ) -> Result<Option<AnswerTurn>> {
        let transcript = match self {
            Self::Transcript(transcript) => transcript,
            Self::Notices(leads_mail) => {
                return Ok(leads_mail.read(op)?.iter().find_map(|it| turn_in_notice(it, question)));
            }
        };
        transcript.read(op, team)?;
        transcript.reader.check_readable()?;
        for step in transcript.steps.take_all(op)? {
            transcript.turn.follow(&step, shows(&step, question));
            if let Some(end) = transcript.turn.end.take() {
                let text = final_text_of(&transcript.member, end.outcome, end.text, end.error);
                let answer = |text| as_answer(question, step.keys[0], Some(end.time), text);
                return Ok(Some(AnswerTurn { final_text: text.map(answer), notice: None }));
            }
        }
        Ok(None)
    }
}

impl MemberTranscript {
    pub(super) fn from_now(op: Operation<'_>, team: &Team, member: &str) -> Result<Self> {
        let scope = (team.transcripts.find_scope)(op)?;
        let (turn, reader, steps) = Default::default();
        let mut transcript = Self { turn, member: member.to_owned(), scope, reader, steps };
        transcript.read(op, team)?;
        transcript.steps.skip_backlog();
        Ok(transcript)
    }

    pub(super) fn exists(&self) -> bool {
        let mut files = self.reader.files.iter();
        files.any(|file| file.member() == Some(&self.member) && file.view.dates.is_some())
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

/// Whether that step shows the question to the model.
fn shows(step: &Step, question: &Receipt) -> bool {
    let StepContent::Mail(record) = &step.content else { return false };
    let content = KnownMessage::of_receipt(question).content_key();
    let is_question = |it: &KnownMessage| it.traces.frame.is_some() && it.content_key() == content;
    step.order >= question.timestamp
        && KnownMessage::of_record(record, &step.writer).iter().any(|(_, it)| is_question(it))
}

/// `None` unless that row is Hive's notice of the turn that had the question.
pub(super) fn turn_in_notice(row: &Message, question: &Receipt) -> Option<AnswerTurn> {
    let Some(Payload::IdleNotification(notice)) = &row.payload else { return None };
    let has_had_it = row.extra.get(TURN_MAIL)?.as_array()?.iter().any(|id| *id == question.id);
    if !has_had_it || row.sender != question.recipient || row.timestamp < Some(question.timestamp) {
        return None;
    }
    let (outcome, error) = notice.outcome();
    let text =
        final_text_of(&row.sender, outcome, notice.result.clone().unwrap_or_default(), error);
    let final_text = text.map(|text| as_answer(question, &row.id, row.timestamp, text));
    Some(AnswerTurn { final_text, notice: Some(row.clone()) })
}

fn as_answer(
    question: &Receipt,
    key: impl Display,
    at: Option<Timestamp>,
    text: String,
) -> Message {
    let (id, sender) = (format!("turn-{key}"), question.recipient.clone());
    Message { id, sender, text, timestamp: at, read: true, ..Message::default() }
}
