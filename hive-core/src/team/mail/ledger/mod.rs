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

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

pub(crate) use self::{
    files::LoadedMail,
    message::{KnownMessage, Stored, Traces},
    table::{HistoryCursor, millisecond},
};
use self::{files::MailFile, table::MessageTable};
use crate::{
    format::{
        journal::{JoinedTrace, SourceKey, TraceKind},
        names,
        transcript::direct::Shown,
    },
    model::TimelineMessage,
    session::{Reader, RecordCursor, conversation::records::MailTrace},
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
    traces: HashMap<SourceKey, (usize, TraceKind)>,
    cursor: RecordCursor,
    own_sends: usize,
}

/// The messages are given by their numbers in the table.
pub(crate) enum LedgerChange {
    /// That trace belongs to the message. `time` is its place, or else when it was written.
    Traced { message: usize, key: SourceKey, kind: TraceKind, time: Timestamp },
    /// Its row has been marked read or removed, in a file that was written at that time.
    Taken(usize, Timestamp),
    /// That member's inbox has been written, and has none of the rows that it had.
    Replaced { recipient: String, written: Timestamp, had_rows: bool, first_new: Option<Timestamp> },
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
        let (mut keys, mut frames) = (Vec::new(), Vec::new());
        // A file whose writer is unknown waits until that is settled.
        for (number, file) in reader.own_files().filter(|(_, file)| file.has_writer()) {
            let mut records =
                self.cursor.take(number, file).iter().flat_map(|it| &it.mail).peekable();
            let Some(writer) = records.peek().map(|_| reader.writer_of(file)) else { continue };
            // A file's own order holds, even where its times go backwards.
            let mut order = None;
            for record in records.filter(|record| reader.team_tag().admits(record.team)) {
                for (key, message) in KnownMessage::of_record(record, &writer) {
                    order = order.max(record.time);
                    match record.trace {
                        MailTrace::Shown(_) => frames.push((order, key, message)),
                        MailTrace::Sent(_, _, returned) => {
                            self.add_call(key, message, returned, now)
                        }
                        MailTrace::Spawned(..) => self.add_call(key, message, None, now),
                    }
                }
            }
        }
        frames.sort_by_key(|(order, ..)| *order);
        let frames = Vec::from_iter(frames.into_iter().map(|(_, key, frame)| {
            keys.push(key);
            let content = frame.content_key();
            (frame, content)
        }));
        for (at, key) in keys.into_iter().enumerate() {
            if !self.traces.contains_key(&key)
                && let Some(message) = self.table.add_frame(&frames[at..])
            {
                self.note(message, (key, TraceKind::Frame), frames[at].0.timestamp.unwrap_or(now));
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
        let message = KnownMessage {
            id,
            sender,
            recipient,
            text,
            route,
            timestamp: Some(time),
            ..Default::default()
        };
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
                    self.files
                        .entry(Some(names::path_name(recipient)))
                        .or_default()
                        .restored
                        .push(number);
                }
                TraceKind::Log => traces.log = Some(Stored::Gone),
                TraceKind::Call => traces.call = true,
                TraceKind::Receipt => traces.receipt = true,
                TraceKind::Frame => traces.frame = Some(Shown::Framed),
            }
        });
    }

    fn add_call(
        &mut self,
        key: SourceKey,
        call: KnownMessage,
        returned: Option<Timestamp>,
        now: Timestamp,
    ) {
        if !self.traces.contains_key(&key) {
            let number = self.table.new_number();
            self.add_sending(number, (key, TraceKind::Call), call, returned, now);
        }
    }

    fn add_sending(
        &mut self,
        new_number: usize,
        trace: (SourceKey, TraceKind),
        message: KnownMessage,
        until: Option<Timestamp>,
        written: Timestamp,
    ) -> usize {
        let time = message.place().unwrap_or(written);
        let number = self.table.add_sending(new_number, message, until);
        self.note(number, trace, time);
        number
    }

    fn note(&mut self, message: usize, (key, kind): (SourceKey, TraceKind), time: Timestamp) {
        self.traces.insert(key, (message, kind));
        self.changes.push(LedgerChange::Traced { message, key, kind, time });
    }
}
