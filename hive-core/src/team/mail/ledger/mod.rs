//! The ledger: which messages there are, and how far each has come.
//!
//! A message can leave a row in an inbox or in the log of sent mail, a receipt in the handle that sent
//! it, a call in its sender's transcript and a frame in its recipient's. The ledger takes in each such
//! trace once. The rules of `pairing` decide whose it is, and the `table` keeps the messages. The history,
//! the receipts and the timeline all ask a ledger, so they agree.

mod files;
mod message;
mod pairing;
mod table;

use std::collections::BTreeMap;

use jiff::Timestamp;

pub(crate) use self::{
    files::LoadedMail,
    message::{KnownMessage, Stored, Traces},
    table::{HistoryCursor, millisecond},
};
use self::{files::MailFile, pairing::NewFrame, table::MessageTable};
use crate::{
    format::{
        KeyMap,
        journal::{JoinedTrace, SourceKey, TraceKind},
        names,
        transcript::direct::Shown,
    },
    model::TimelineMessage,
    session::{Reader, RecordCursor},
};

#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) table: MessageTable,
    /// What the last calls have found, for an owner that wants to know.
    pub(crate) changes: Vec<LedgerChange>,
    /// Its messages are in a timeline, so none is dropped when its transcript is rewritten.
    pub(crate) is_final: bool,
    /// By the name of the inbox's file. The log has none.
    files: BTreeMap<Option<String>, MailFile>,
    /// The message of each trace that has been taken in.
    traces: KeyMap<SourceKey, (usize, TraceKind)>,
    cursor: RecordCursor,
    own_sends: usize,
}

/// The messages are given by their numbers in the table.
pub(crate) enum LedgerChange {
    /// That trace belongs to the message. `time` is its place, or else when it was written.
    Traced {
        message: usize,
        key: SourceKey,
        kind: TraceKind,
        time: Timestamp,
    },
    /// Its row has been marked read or removed, in a file that was written at that time.
    Taken(usize, Timestamp),
    Replaced(ReplacedInbox),
}

/// An inbox that has been written, and has none of the rows that it had.
pub(crate) struct ReplacedInbox {
    pub(crate) recipient: String,
    pub(crate) written: Timestamp,
    pub(crate) had_rows: bool,
    pub(crate) first_new: Option<Timestamp>,
}

impl Ledger {
    /// The message of a trace that has been taken in.
    pub(crate) fn message_of(&self, key: SourceKey) -> Option<usize> {
        self.traces.get(&key).map(|(number, _)| *number).filter(|it| self.table.get(*it).is_some())
    }

    /// Takes in all that is new. The most exact traces come first, since a message keeps the details
    /// of its first. The mail must have been loaded after the reader was refreshed: then the rows are
    /// as recent as the frames, and a send without its row has been taken.
    pub(crate) fn update(&mut self, reader: &Reader, mail: LoadedMail, now: Timestamp) {
        if self.cursor.restart_if_due(reader) && !self.is_final {
            self.table.forget_transcripts();
            self.traces.retain(|_, (_, kind)| !matches!(kind, TraceKind::Call | TraceKind::Frame));
        }
        self.take_files(mail, &reader.scope, now);
        let mut frames = Vec::new();
        // A file whose writer is unknown waits until that is settled.
        for (number, file) in reader.own_files().filter(|(_, file)| file.has_writer()) {
            let records =
                Vec::from_iter(self.cursor.take(number, file).iter().flat_map(|it| &it.mail));
            let Some(writer) = records.first().map(|_| reader.writer_of(file)) else { continue };
            // A file's own order holds, even where its times go backwards.
            let mut order = None;
            for record in records.iter().filter(|record| reader.team_tag().admits(record.team)) {
                order = order.max(record.time);
                for (key, message) in KnownMessage::of_record(record, &writer) {
                    if message.traces.frame.is_some() {
                        frames.push(NewFrame {
                            key,
                            order,
                            content: message.content_key(),
                            message,
                        });
                    } else {
                        self.take_trace(key, message, record.returned_at(), now);
                    }
                }
            }
        }
        frames.sort_by_key(|frame| frame.order);
        self.take_frames(&frames, now);
    }

    /// Takes in one call or frame, unless it is known. `returned` is when a call returned.
    pub(crate) fn take_trace(
        &mut self,
        key: SourceKey,
        message: KnownMessage,
        returned: Option<Timestamp>,
        now: Timestamp,
    ) {
        if message.traces.frame.is_some() {
            let (order, content) = (message.timestamp, message.content_key());
            self.take_frames(&[NewFrame { key, order, content, message }], now);
        } else if !self.traces.contains_key(&key) {
            let time = message.place().unwrap_or(now);
            let number = self.table.add_sending(None, message, returned);
            self.note(number, (key, TraceKind::Call), time);
        }
    }

    fn take_frames(&mut self, frames: &[NewFrame], now: Timestamp) {
        for (at, frame) in frames.iter().enumerate() {
            if !self.traces.contains_key(&frame.key) {
                let number = self.table.add_frame(frame, &frames[at + 1..]);
                self.note(
                    number,
                    (frame.key, TraceKind::Frame),
                    frame.message.timestamp.unwrap_or(now),
                );
            }
        }
    }

    /// Forgets the oldest of the messages that no file holds, until the rest are within the limits.
    pub(crate) fn trim(&mut self) {
        self.table.trim();
        // A message has at most one trace of each kind.
        if self.traces.len() > 5 * self.table.len() {
            self.traces.retain(|_, (number, _)| self.table.get(*number).is_some());
        }
    }

    /// Adds a message that a journal has, and gives its number.
    pub(crate) fn restore(&mut self, message: &TimelineMessage, time: Timestamp) -> usize {
        let TimelineMessage { id, sender, recipient, text, route, .. } = message.clone();
        let timed = KnownMessage { timestamp: Some(time), ..KnownMessage::default() };
        let message = KnownMessage { id, sender, recipient, text, route, ..timed };
        let (number, content) = (self.table.new_number(), message.content_key());
        self.table.insert(number, message, content);
        number
    }

    /// The first look at the files then tells what has become of its rows.
    pub(crate) fn restore_trace(&mut self, number: usize, trace: &JoinedTrace) {
        self.traces.insert(trace.key, (number, trace.kind));
        self.table.change(number, |KnownMessage { traces, recipient, .. }| {
            traces.has_own_id |= trace.has_own_id;
            match trace.kind {
                TraceKind::Inbox => {
                    traces.inbox = Some(Stored::Gone);
                    let file = self.files.entry(Some(names::path_name(recipient))).or_default();
                    file.restored.push(number);
                }
                TraceKind::Log => traces.log = Some(Stored::Gone),
                TraceKind::Call => traces.call = true,
                TraceKind::Receipt => traces.receipt = true,
                TraceKind::Frame => traces.frame = Some(Shown::Framed),
            }
        });
    }

    fn note(&mut self, message: usize, (key, kind): (SourceKey, TraceKind), time: Timestamp) {
        self.traces.insert(key, (message, kind));
        self.changes.push(LedgerChange::Traced { message, key, kind, time });
    }
}
