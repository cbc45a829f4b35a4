//! The rows of a team's inboxes and of its log of sent messages, and the handle's own sends.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
    sync::{Arc, Weak},
};

use jiff::Timestamp;

use super::{
    hidden_mail::{Arrival, InboxChange},
    log::EntryLog,
    messages::{Label, Messages, Sending},
};
use crate::{
    clock,
    error::Result,
    format::{
        inbox::InboxIndex,
        journal::{SourceKey, TraceKind},
    },
    model::{Message, Payload, Problem},
    store::{Loaded, Operation},
    team_files::{OwnSend, TeamFiles},
    transcripts::{KnownMessage, Stored, TranscriptScope},
};

/// The mail as one look has read it.
#[derive(Default)]
pub(super) struct ReadMail {
    own_sends: (Vec<Arc<OwnSend>>, usize),
    /// By the name of the inbox's file. The log has none.
    files: Vec<(Option<String>, Arc<Loaded<InboxIndex>>)>,
    /// The new parts of the inboxes' archives, with their numbers.
    archived: Vec<(String, u64, Arc<Loaded<InboxIndex>>)>,
    pub(super) problems: Vec<Problem>,
}

/// What is new in it.
#[derive(Default)]
pub(super) struct MailNews {
    pub(super) arrivals: Vec<Arrival>,
    pub(super) taken: Vec<(Timestamp, Label)>,
    pub(super) changes: Vec<InboxChange>,
    /// Who has said that it is idle, and when.
    pub(super) idle: Vec<(String, Timestamp)>,
    pub(super) problems: Vec<Problem>,
}

#[derive(Default)]
pub(super) struct TeamMail {
    files: BTreeMap<Option<String>, SeenFile>,
    own_sends: usize,
}

#[derive(Default)]
struct SeenFile {
    /// Weak, so that the store can still reuse the buffer.
    loaded: Weak<Loaded<InboxIndex>>,
    /// The messages whose rows it had.
    labels: Vec<Label>,
    /// Each sender's last row of each type, which is all that presence depends on.
    signs: Vec<Message>,
    last_archive_part: u64,
}

impl TeamMail {
    /// Notes that the message had a row in the inbox with that file name.
    pub(super) fn restore(&mut self, label: Label, inbox: String) {
        self.files.entry(Some(inbox)).or_default().labels.push(label);
    }

    pub(super) fn signs(&self) -> impl Iterator<Item = &[Message]> {
        self.files.iter().filter(|(inbox, _)| inbox.is_some()).map(|(_, file)| &file.signs[..])
    }

    /// Call it after reading the transcripts. Then the rows are as recent as the frames, and a send
    /// without its row has been taken.
    pub(super) fn read(&self, op: Operation<'_>, team: &TeamFiles) -> Result<ReadMail> {
        let mut read =
            ReadMail { own_sends: team.own_sends.after(self.own_sends)?, ..ReadMail::default() };
        let mut inboxes: Vec<_> = self.files.keys().cloned().chain([None]).collect();
        match team.inbox_names(op) {
            Ok(names) => inboxes.extend(names.into_iter().map(Some)),
            Err(error) => read.problems.push(error.into_problem()?),
        }
        inboxes.sort_unstable_by(|a, b| (a.is_none(), a).cmp(&(b.is_none(), b)));
        inboxes.dedup();
        for inbox in inboxes {
            let path = inbox.as_ref().map(|name| team.inboxes.join(format!("{name}.json")));
            match op.load::<InboxIndex>(&path.unwrap_or_else(|| team.sent_messages())) {
                Ok(loaded) => {
                    let seen = self.files.get(&inbox);
                    if let Some(name) = &inbox
                        && seen.is_none_or(|it| it.loaded.as_ptr() != Arc::as_ptr(&loaded))
                    {
                        read.add_archive(
                            op,
                            team,
                            name,
                            seen.map_or(0, |it| it.last_archive_part),
                        )?;
                    }
                    read.files.push((inbox, loaded));
                }
                Err(error) => read.problems.push(error.into_problem()?),
            }
        }
        Ok(read)
    }

    pub(super) fn take(
        &mut self,
        read: ReadMail,
        scope: &TranscriptScope,
        messages: &mut Messages,
        log: &mut EntryLog,
    ) -> MailNews {
        let mut news = MailNews { problems: read.problems, ..MailNews::default() };
        for (inbox, number, part) in read.archived {
            let place =
                RowPlace { recipient: Some(scope.owner_of_inbox(&inbox)), lead: &scope.lead };
            // A row has the same key in either file, so one that was in the inbox is not new.
            let changes = news.changes.len();
            SeenFile::default().take(&part, place, messages, &mut news, log);
            news.changes.truncate(changes);
            self.files.entry(Some(inbox)).or_default().last_archive_part = number;
        }
        for (inbox, loaded) in read.files {
            let recipient = inbox.as_deref().map(|name| scope.owner_of_inbox(name).to_owned());
            let file = self.files.entry(inbox).or_default();
            if file.loaded.as_ptr() != Arc::as_ptr(&loaded) {
                let place = RowPlace { recipient: recipient.as_deref(), lead: &scope.lead };
                file.take(&loaded, place, messages, &mut news, log);
            }
        }
        let (sends, count) = read.own_sends;
        self.own_sends = count;
        for send in sends {
            let (receipt, message) = (&send.receipt, KnownMessage::of_own_send(&send));
            let parts =
                [&receipt.recipient, &receipt.id, &receipt.text].map(|part| part.as_bytes());
            let key = SourceKey::of(&parts).part("receipt", millisecond(Some(receipt.timestamp)));
            let (kind, extra, written) =
                (TraceKind::Receipt, send.extra.clone(), receipt.timestamp);
            let label = messages.join_sending(Sending { key, kind, message, extra, written }, log);
            news.arrivals.push(Arrival::at_once(label, written));
        }
        news
    }
}

impl ReadMail {
    fn add_archive(
        &mut self,
        op: Operation<'_>,
        team: &TeamFiles,
        inbox: &str,
        after: u64,
    ) -> Result<()> {
        for number in team.archive_parts(op, inbox, after)? {
            match team.load_archive_part(op, inbox, number) {
                Ok(part) => self.archived.push((inbox.to_owned(), number, part)),
                Err(error) => self.problems.push(error.into_problem()?),
            }
        }
        Ok(())
    }

    /// Leaves out the files that a team's end has removed, or all if they are a later team's.
    pub(super) fn after_end(&mut self, has_successor: bool) {
        self.files.retain(|(_, loaded)| !has_successor && loaded.file.exists());
        self.archived.retain(|_| !has_successor);
        self.problems.clear();
    }
}

#[derive(Clone, Copy)]
struct RowPlace<'a> {
    /// `None` for the log.
    recipient: Option<&'a str>,
    lead: &'a str,
}

impl SeenFile {
    fn take(
        &mut self,
        loaded: &Arc<Loaded<InboxIndex>>,
        place: RowPlace<'_>,
        messages: &mut Messages,
        news: &mut MailNews,
        log: &mut EntryLog,
    ) {
        let (path, written): (&Path, _) = (loaded.file.path(), loaded.file.modified());
        let (rows, problems) = loaded.rows().list(path, true).into_parts();
        news.problems.extend(problems);
        (self.loaded, self.signs) = (Arc::downgrade(loaded), latest_of_each_type(&rows));
        let before: HashSet<Label> = self.labels.drain(..).collect();
        let (mut copies, mut latest, time) =
            (HashMap::new(), None, written.unwrap_or_else(clock::now));
        let mut first_new = None;
        for row in rows {
            let (stored, key) = (Stored::of(&row), row_key(&row, place));
            let copy = copies.entry(key).and_modify(|count| *count += 1).or_insert(0);
            // The file's order is the true one, even where its times go backwards.
            latest = latest.max(row.timestamp);
            let (key, sent) = (key.part("copy", *copy), latest.unwrap_or(time));
            let label = messages.known(key).unwrap_or_else(|| {
                first_new = first_new.or(Some(sent));
                if let Some(Payload::IdleNotification(_)) = &row.payload {
                    news.idle.extend(row.timestamp.map(|time| (row.sender.clone(), time)));
                }
                let arrival = Arrival::of_row(&row, place.recipient, sent);
                let kind =
                    if place.recipient.is_some() { TraceKind::Inbox } else { TraceKind::Log };
                let extra = row.own_extra();
                let mut message = KnownMessage::of_row(row, stored, place.recipient, place.lead);
                message.not_before = latest.filter(|_| kind == TraceKind::Inbox);
                let label = messages
                    .join_sending(Sending { key, kind, message, extra, written: time }, log);
                news.arrivals.push(arrival.labelled(label));
                label
            });
            if place.recipient.is_some() {
                self.labels.push(label);
                news.taken.extend(messages.set_row(label, stored).then_some((time, label)));
            }
        }
        let now: HashSet<&Label> = self.labels.iter().collect();
        let mut gone = Vec::from_iter(before.iter().filter(|label| !now.contains(label)));
        gone.sort_unstable();
        for label in &gone {
            news.taken.extend(messages.set_row(**label, Stored::Gone).then_some((time, **label)));
        }
        if let Some((recipient, written)) =
            place.recipient.zip(written).filter(|_| gone.len() == before.len())
        {
            let (recipient, has_lost_rows) = (recipient.to_owned(), !gone.is_empty());
            news.changes.push(InboxChange { recipient, written, has_lost_rows, first_new });
        }
    }
}

fn row_key(row: &Message, place: RowPlace<'_>) -> SourceKey {
    let parts = [place.recipient.unwrap_or_default(), &row.id, &row.sender, &row.text];
    SourceKey::of(&parts.map(str::as_bytes)).part("row", millisecond(row.timestamp))
}

fn millisecond(time: Option<Timestamp>) -> u64 {
    time.map_or(0, |time| time.as_millisecond().cast_unsigned())
}

fn latest_of_each_type(rows: &[Message]) -> Vec<Message> {
    let mut seen = HashSet::new();
    let latest = rows.iter().rev().filter(|row| {
        seen.insert((&row.sender, row.payload.as_ref().map(|payload| payload.type_name())))
    });
    Vec::from_iter(latest.cloned()).into_iter().rev().collect()
}
