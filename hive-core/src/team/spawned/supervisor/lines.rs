//! The lines that have been written to a client, until their mail can be marked read.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::{clock, format::releases::TRANSCRIPT_DELAY, model::Message};

/// Further mail waits in the inbox.
const MOST_LINES: usize = 1000;

#[derive(Default)]
pub(super) struct SentLines {
    /// Oldest first, which is the order in which the client takes them.
    lines: Vec<SentLine>,
    /// Mail that is safe with the client, or was never for its model, and is not marked yet.
    pub(super) done: Vec<Message>,
    /// The questions that the client has taken, each with the time from which an answer can come.
    pub(super) shown_questions: Vec<(Message, Timestamp)>,
    /// A hook has blocked several messages at once. So many now get a turn each, to find the one.
    pub(super) to_send_singly: usize,
    /// Whether the latest line was one of those.
    pub(super) is_last_alone: bool,
}

struct SentLine {
    uuid: String,
    mail: Vec<Message>,
    is_command: bool,
    written_at: Timestamp,
    stage: LineStage,
}

#[derive(Clone, Copy, PartialEq)]
enum LineStage {
    Queued,
    /// It is in the transcript a moment after that.
    Taken(Instant),
    /// Only the running turn has it, so a crash would lose it.
    InTurn,
}

impl SentLines {
    pub(super) fn add(&mut self, uuid: String, text: &str, mail: Vec<Message>) {
        let (is_command, written_at) = (text.trim_start().starts_with('/'), clock::now());
        self.lines.push(SentLine { uuid, mail, is_command, written_at, stage: LineStage::Queued });
    }

    pub(super) fn is_full(&self) -> bool {
        self.lines.len() >= MOST_LINES
    }

    pub(super) fn has_queued_question(&self) -> bool {
        let queued = self.lines.iter().filter(|line| line.stage == LineStage::Queued);
        queued.flat_map(|line| &line.mail).any(Message::is_question)
    }

    /// Whether one of those lines was meant for the model, and not a command for the client.
    pub(super) fn has_prompt_among(&self, uuids: &[String]) -> bool {
        self.lines.iter().any(|line| !line.is_command && uuids.contains(&line.uuid))
    }

    /// All the mail that must not be passed on again.
    pub(super) fn mail(&self) -> impl Iterator<Item = &Message> {
        self.lines.iter().flat_map(|line| &line.mail).chain(&self.done)
    }

    /// Notes that the client has taken that line, and gives its mail.
    pub(super) fn take(
        &mut self,
        uuid: &str,
        is_recorded: bool,
        tools_ended_at: Option<Timestamp>,
    ) -> &[Message] {
        let Some(line) = self.lines.iter_mut().find(|line| line.uuid == uuid) else { return &[] };
        line.stage = if is_recorded { LineStage::Taken(Instant::now()) } else { LineStage::InTurn };
        // A message has the millisecond of the call that sent it, or an earlier one.
        let after_tools = tools_ended_at.map(|it| clock::after(it, Duration::from_millis(1)));
        let shown_at = after_tools.map_or(line.written_at, |it| it.max(line.written_at));
        for question in line.mail.iter().filter(|message| message.is_question()) {
            self.shown_questions.push((question.clone(), shown_at));
        }
        &line.mail
    }

    /// Forgets lines that the client has passed over, and gives their mail.
    pub(super) fn remove(&mut self, uuids: &[String]) -> Vec<Message> {
        self.lines
            .extract_if(.., |line| uuids.contains(&line.uuid))
            .flat_map(|line| line.mail)
            .collect()
    }

    /// Moves on the mail that is in the transcript by now.
    pub(super) fn settle_recorded(&mut self) {
        self.settle(
            |stage| matches!(stage, LineStage::Taken(at) if at.elapsed() > TRANSCRIPT_DELAY),
        );
    }

    /// Moves on all the mail that the client has taken, as its turn ends.
    pub(super) fn settle_taken(&mut self) {
        self.settle(|stage| stage != LineStage::Queued);
    }

    fn settle(&mut self, is_safe: impl Fn(LineStage) -> bool) {
        for line in self.lines.extract_if(.., |line| is_safe(line.stage)) {
            self.done.extend(line.mail);
        }
    }
}
