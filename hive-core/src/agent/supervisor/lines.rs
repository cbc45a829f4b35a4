//! The lines that have been written to a client, until their mail can be marked read.

use std::time::Instant;

use crate::{format::releases::TRANSCRIPT_DELAY, model::Message};

#[derive(Default)]
pub(super) struct SentLines {
    /// Oldest first, which is the order in which the client takes them.
    lines: Vec<SentLine>,
    /// Mail that is safe with the client, or was never for its model, and is not marked yet.
    pub(super) done: Vec<Message>,
    /// Whether a line has reached the session's transcript.
    pub(super) has_made_context: bool,
    /// A hook has blocked several messages at once. So many now get a turn each, to find the one.
    pub(super) to_send_singly: usize,
    /// Whether the latest line was one of those.
    pub(super) is_last_alone: bool,
}

struct SentLine {
    uuid: String,
    mail: Vec<Message>,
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
    pub(super) fn add(&mut self, uuid: String, mail: Vec<Message>) {
        self.lines.push(SentLine { uuid, mail, stage: LineStage::Queued });
    }

    /// All the mail that must not be passed on again.
    pub(super) fn mail(&self) -> impl Iterator<Item = &Message> {
        self.lines.iter().flat_map(|line| &line.mail).chain(&self.done)
    }

    pub(super) fn queued(&self) -> impl Iterator<Item = &String> {
        self.lines.iter().filter(|line| line.stage == LineStage::Queued).map(|line| &line.uuid)
    }

    pub(super) fn is_any_queued(&self) -> bool {
        self.queued().next().is_some()
    }

    /// Notes that the client has taken that line, and gives the ids of its mail.
    pub(super) fn take(&mut self, uuid: &str, is_recorded: bool) -> Vec<String> {
        let is_it = |line: &&mut SentLine| line.uuid == uuid && line.stage == LineStage::Queued;
        let Some(line) = self.lines.iter_mut().find(is_it) else { return Vec::new() };
        line.stage = if is_recorded { LineStage::Taken(Instant::now()) } else { LineStage::InTurn };
        line.mail.iter().map(|message| message.id.clone()).collect()
    }

    /// Forgets lines that the client has passed over, and gives their mail.
    pub(super) fn drop_queued(&mut self, uuids: &[String]) -> Vec<Message> {
        let is_one =
            |line: &mut SentLine| uuids.contains(&line.uuid) && line.stage == LineStage::Queued;
        self.lines.extract_if(.., is_one).flat_map(|line| line.mail).collect()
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
            self.has_made_context = true;
            self.done.extend(line.mail);
        }
    }
}
