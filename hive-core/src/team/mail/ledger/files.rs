//! The traces outside the transcripts: the inboxes with their archives, the log of sent mail, and the
//! handle's own sends.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;

use super::{KnownMessage, Ledger, LedgerChange, Stored};
use crate::{
    error::{Error, Result},
    format::{
        inbox::InboxIndex,
        journal::{SourceKey, TraceKind},
    },
    model::{Message, Problem},
    session::TranscriptScope,
    store::{Loaded, Operation},
    team::{
        files::{OwnSend, TeamFiles},
        mail::changes::InboxView,
    },
};

type LoadedInbox = Arc<Loaded<InboxIndex>>;

/// The files as one look has read them.
#[derive(Default)]
pub(crate) struct LoadedMail {
    /// The sends that are kept of the new ones, and how many there have been in all.
    own_sends: Option<(Vec<Arc<OwnSend>>, usize)>,
    /// Each with the new parts of its archive, which have numbers.
    files: Vec<(Option<String>, Result<LoadedInbox>, Vec<(u64, Result<LoadedInbox>)>)>,
}

#[derive(Default)]
pub(super) struct MailFile {
    /// The messages that a journal has tied to this inbox, until it has been read.
    pub(super) restored: Vec<usize>,
    view: InboxView,
    /// The message of each of its rows.
    numbers: Vec<usize>,
    latest: Option<Timestamp>,
    /// Why the rows may be out of date.
    failure: Option<Error>,
    last_part: u64,
    archive_problems: Vec<Problem>,
}

/// Where a row is, and how many like it have come before it there.
struct RowPlace<'a> {
    /// `None` for the log.
    recipient: Option<&'a str>,
    lead: &'a str,
    written: Timestamp,
    latest: Option<Timestamp>,
    copies: HashMap<SourceKey, u64>,
}

impl LoadedMail {
    /// Leaves out the files that a team's end has removed, or all if they are a later team's.
    pub(crate) fn after_end(&mut self, has_successor: bool) {
        self.files.retain(|(_, loaded, _)| {
            !has_successor && loaded.as_ref().is_ok_and(|it| it.file.exists())
        });
    }
}

impl Ledger {
    /// What is wrong with one file is kept as its problem.
    pub(crate) fn load(&self, op: Operation<'_>, team: &TeamFiles) -> Result<LoadedMail> {
        let mut mail = LoadedMail {
            own_sends: Some(team.own_sends.after(self.own_sends)?),
            files: Vec::new(),
        };
        let mut names =
            Vec::from_iter(self.files.keys().flatten().cloned().chain(team.inbox_names(op)?));
        names.sort_unstable();
        names.dedup();
        let keep_failure = |read: Result<LoadedInbox>| match read {
            Err(error) if !error.is_about_one_file() => Err(error),
            read => Ok(read),
        };
        for name in names.into_iter().map(Some).chain([None]) {
            let path = name
                .as_ref()
                .map_or_else(|| team.sent_messages(), |it| team.inboxes.join(format!("{it}.json")));
            let (loaded, known, mut parts) =
                (keep_failure(op.load(&path))?, self.files.get(&name), Vec::new());
            if let (Some(name), Ok(loaded)) = (&name, &loaded)
                && known.is_none_or(|file| !file.view.is_from(loaded))
            {
                for number in
                    team.archive_parts(op, name, known.map_or(0, |file| file.last_part))?
                {
                    parts.push((number, keep_failure(team.load_archive_part(op, name, number))?));
                }
            }
            mail.files.push((name, loaded, parts));
        }
        Ok(mail)
    }

    /// The rows of each inbox.
    pub(crate) fn inboxes(&self) -> impl Iterator<Item = &[Message]> {
        self.files.iter().filter(|(name, _)| name.is_some()).map(|(_, file)| &file.view.rows[..])
    }

    /// The messages that have a row in the inbox with that file name.
    pub(crate) fn in_inbox(&self, inbox: String) -> impl Iterator<Item = &KnownMessage> {
        let numbers = self.files.get(&Some(inbox)).into_iter().flat_map(|file| &file.numbers);
        numbers.filter_map(|number| self.table.get(*number))
    }

    /// Why the inbox with that file name could not be read.
    pub(crate) fn failure_of(&self, inbox: String) -> Option<&Error> {
        self.files.get(&Some(inbox))?.failure.as_ref()
    }

    pub(crate) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.files.values().flat_map(|file| {
            let failure = file.failure.iter().map(|error| Problem::new(error, None));
            failure.chain(file.view.problems.iter().chain(&file.archive_problems).cloned())
        })
    }

    pub(super) fn take_files(&mut self, mail: LoadedMail, scope: &TranscriptScope, now: Timestamp) {
        let (sends, count) = mail.own_sends.unwrap_or((Vec::new(), self.own_sends));
        let known = self.table.len();
        // The client takes the oldest, so a taken send goes before the rows of its millisecond.
        let numbers = Vec::from_iter(sends.iter().map(|_| self.table.new_number()));
        for (name, loaded, parts) in mail.files {
            let mut file = self.files.remove(&name).unwrap_or_default();
            let (recipient, lead) =
                (name.as_deref().map(|name| scope.owner_of_inbox(name)), &*scope.lead);
            let place = |loaded: &LoadedInbox, latest| {
                let written = loaded.file.modified().unwrap_or(now);
                RowPlace { recipient, lead, written, latest, copies: HashMap::new() }
            };
            for (number, part) in parts {
                match part {
                    Ok(part) => {
                        file.archive_problems.extend(self.take_archived(&part, place(&part, None)))
                    }
                    Err(error) => file.archive_problems.push(Problem::new(&error, None)),
                }
                file.last_part = number;
            }
            file.failure = loaded.as_ref().err().cloned();
            if let Some(loaded) = loaded.ok().filter(|loaded| !file.view.is_from(loaded)) {
                let place = place(&loaded, file.latest);
                self.take_rows(&mut file, &loaded, place);
            }
            self.files.insert(name, file);
        }
        for (send, number) in sends.iter().zip(numbers) {
            let OwnSend { receipt, summary, color, extra, .. } = &**send;
            let parts =
                [&receipt.recipient, &receipt.id, &receipt.text].map(|part| part.as_bytes());
            let key = SourceKey::of(&parts).part("receipt", millis(Some(receipt.timestamp)));
            let (summary, color, extra) = (summary.clone(), color.clone(), extra.clone());
            let message =
                KnownMessage { summary, color, extra, ..KnownMessage::of_receipt(receipt) };
            if !self.traces.contains_key(&key) {
                self.add_sending(number, (key, TraceKind::Receipt), message, None, now);
            }
        }
        // The sends that are no longer kept are missing, unless their rows were still there.
        let new = count - std::mem::replace(&mut self.own_sends, count);
        if new > sends.len() {
            self.table.forgotten += (known + new).saturating_sub(self.table.len());
        }
    }

    fn take_archived(&mut self, part: &LoadedInbox, mut place: RowPlace<'_>) -> Vec<Problem> {
        let (rows, problems) = part.rows().list(part.file.path(), true).into_parts();
        for row in &rows {
            // A row has the same key in either file, so one that was in the inbox is not new.
            let number = self.add_row(row, Stored::Archived, &mut place, |_| true);
            self.set_row(number, Stored::Archived, &place);
        }
        problems
    }

    fn take_rows(&mut self, file: &mut MailFile, loaded: &LoadedInbox, mut place: RowPlace<'_>) {
        let ((before, pairs), restored) =
            (file.view.update(loaded), std::mem::take(&mut file.restored));
        let (old, first_change) = (std::mem::take(&mut file.numbers), self.changes.len());
        let (mut has_kept_rows, mut last_of_sender) = (false, HashMap::new());
        for (earlier, present) in pairs {
            let Some(row) = present.map(|at| &file.view.rows[at]) else {
                self.set_row(old[earlier.unwrap_or_default()], Stored::Gone, &place);
                continue;
            };
            let (stored, known) =
                (if row.read { Stored::Read } else { Stored::Unread }, self.changes.len());
            // A row can be in the archive too, and an editor can take a file away and put it back.
            let may_be_back = row.timestamp.is_some() || !restored.is_empty();
            let is_it = |was| was == Stored::Archived || (was == Stored::Gone && may_be_back);
            let number =
                earlier.map_or_else(|| self.add_row(row, stored, &mut place, is_it), |at| old[at]);
            has_kept_rows |= known == self.changes.len();
            if earlier.is_none_or(|at| before[at].read != row.read) {
                self.set_row(number, stored, &place);
            }
            if let Some(last) =
                last_of_sender.insert(&row.sender, number).filter(|_| earlier.is_none())
            {
                self.table.next_row.insert(last, number);
            }
            file.numbers.push(number);
        }
        file.latest = place.latest;
        for number in &restored {
            if self.table.get(*number).is_some_and(|it| it.traces.inbox == Some(Stored::Gone)) {
                self.changes.push(LedgerChange::Taken(*number, place.written));
            }
        }
        if let Some(recipient) = place.recipient.filter(|_| !has_kept_rows && loaded.file.exists())
        {
            let first_new = self.changes[first_change..].iter().find_map(|change| match change {
                LedgerChange::Traced { time, .. } => Some(*time),
                _ => None,
            });
            let (recipient, had_rows) = (recipient.to_owned(), old.len() + restored.len() > 0);
            self.changes.push(LedgerChange::Replaced {
                recipient,
                written: place.written,
                had_rows,
                first_new,
            });
        }
    }

    /// Gives the row's message. `is_it` says whether a known row just like it is this one, by what
    /// has become of that. Journals store these keys, so what goes into them must never change.
    fn add_row(
        &mut self,
        row: &Message,
        stored: Stored,
        place: &mut RowPlace<'_>,
        is_it: impl Fn(Stored) -> bool,
    ) -> usize {
        let in_inbox = place.recipient.is_some();
        let parts = [place.recipient.unwrap_or_default(), &row.id, &row.sender, &row.text];
        let alike = SourceKey::of(&parts.map(str::as_bytes)).part("row", millis(row.timestamp));
        place.latest = place.latest.max(row.timestamp).filter(|_| in_inbox);
        let copies = place.copies.entry(alike).or_default();
        let key = loop {
            let key = alike.part("copy", *copies);
            *copies += 1;
            let Some(number) = self.message_of(key) else { break key };
            let was = self.table.get(number).and_then(|it| *it.traces.clone().row_mut(in_inbox));
            if was.is_none_or(&is_it) {
                return number;
            }
        };
        let message = KnownMessage::of_row(row, stored, place.recipient, place.lead);
        let (number, kind) =
            (self.table.new_number(), if in_inbox { TraceKind::Inbox } else { TraceKind::Log });
        self.add_sending(
            number,
            (key, kind),
            KnownMessage { not_before: place.latest, ..message },
            None,
            place.written,
        )
    }

    fn set_row(&mut self, number: usize, stored: Stored, place: &RowPlace<'_>) {
        let in_inbox = place.recipient.is_some();
        let was = self.table.get(number).and_then(|it| *it.traces.clone().row_mut(in_inbox));
        if was != Some(stored) && was != Some(Stored::Archived) {
            self.table.change(number, |message| *message.traces.row_mut(in_inbox) = Some(stored));
            if in_inbox && stored != Stored::Unread {
                self.changes.push(LedgerChange::Taken(number, place.written));
            }
        }
    }
}

fn millis(time: Option<Timestamp>) -> u64 {
    time.map_or(0, |time| time.as_millisecond().cast_unsigned())
}
