//! The traces outside the transcripts: the inboxes with their archives, the log of sent mail, and the
//! handle's own sends.

use std::{
    collections::{BTreeSet, HashMap},
    mem::take,
    sync::Arc,
};

use jiff::Timestamp;

use super::{KnownMessage, Ledger, LedgerChange, ReplacedInbox, Stored};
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

/// The parts of an inbox's archive that have not been read before, with their numbers.
type NewParts = Vec<(u64, Result<LoadedInbox>)>;

/// The files as one look has read them.
#[derive(Default)]
pub(crate) struct LoadedMail {
    /// The sends that are kept of the new ones, and how many there have been in all.
    own_sends: Option<(Vec<Arc<OwnSend>>, usize)>,
    files: Vec<(Option<String>, Result<LoadedInbox>, NewParts)>,
}

#[derive(Default)]
pub(super) struct MailFile {
    /// The messages that a journal has tied to this inbox, until it has been read.
    pub(super) restored: Vec<usize>,
    view: InboxView,
    /// The message of each of its rows.
    numbers: Vec<usize>,
    latest: Option<Timestamp>,
    written: Timestamp,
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
        let (own_sends, mut files) = (Some(team.own_sends.after(self.own_sends)?), Vec::new());
        let mut names = BTreeSet::from_iter(team.inbox_names(op)?);
        names.extend(self.files.keys().flatten().cloned());
        let keep_failure = |read: Result<LoadedInbox>| match read {
            Err(error) if !error.is_about_one_file() => Err(error),
            read => Ok(read),
        };
        for name in names {
            let loaded = keep_failure(op.load(&team.inboxes.join(format!("{name}.json"))))?;
            let (known, mut parts) = (self.files.get(&Some(name.clone())), Vec::new());
            if loaded.as_ref().is_ok_and(|it| known.is_none_or(|file| !file.view.is_from(it))) {
                let last_part = known.map_or(0, |file| file.last_part);
                for number in team.archive_parts(op, &name, last_part)? {
                    parts.push((number, keep_failure(team.load_archive_part(op, &name, number))?));
                }
            }
            files.push((Some(name), loaded, parts));
        }
        files.push((None, keep_failure(op.load(&team.sent_messages()))?, Vec::new()));
        Ok(LoadedMail { own_sends, files })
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
            let recipient = name.as_deref().map(|name| scope.owner_of_inbox(name));
            let place = |loaded: &LoadedInbox, latest| {
                let (written, copies) = (loaded.file.modified().unwrap_or(now), HashMap::new());
                RowPlace { recipient, lead: &scope.lead, written, latest, copies }
            };
            for (number, part) in parts {
                file.archive_problems.extend(match part {
                    Ok(part) => self.take_archived(&part, place(&part, None)),
                    Err(error) => vec![Problem::new(&error, None)],
                });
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
            let parts = [&receipt.recipient, &receipt.id, &receipt.text].map(String::as_bytes);
            let key = SourceKey::of(&parts).part("receipt", millis(Some(receipt.timestamp)));
            if !self.traces.contains_key(&key) {
                let (summary, color, extra) = (summary.clone(), color.clone(), extra.clone());
                let sent =
                    KnownMessage { summary, color, extra, ..KnownMessage::of_receipt(receipt) };
                let number = self.table.add_sending(Some(number), sent, None);
                self.note(number, (key, TraceKind::Receipt), receipt.timestamp);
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
            let (number, _) = self.add_row(row, Stored::Archived, &mut place, |_| true);
            self.set_row(number, Stored::Archived, &place);
        }
        problems
    }

    fn take_rows(&mut self, file: &mut MailFile, loaded: &LoadedInbox, mut place: RowPlace<'_>) {
        let (before, pairs) = file.view.update(loaded);
        let (old, restored) = (take(&mut file.numbers), take(&mut file.restored));
        let (mut has_kept_rows, mut first_new, mut last_of_sender) = (false, None, HashMap::new());
        for (earlier, present) in pairs {
            let Some(row) = present.map(|at| &file.view.rows[at]) else {
                self.set_row(old[earlier.unwrap_or_default()], Stored::Gone, &place);
                continue;
            };
            let stored = if row.read { Stored::Read } else { Stored::Unread };
            // A row can be in the archive too, and an editor can take a file away and put it back.
            let may_be_back = row.timestamp.is_some() || !restored.is_empty();
            let is_it = |was| was == Stored::Archived || (was == Stored::Gone && may_be_back);
            let (number, new_at) = match earlier {
                Some(at) => (old[at], None),
                None => self.add_row(row, stored, &mut place, is_it),
            };
            has_kept_rows |= new_at.is_none();
            first_new = first_new.or(new_at);
            if earlier.is_none_or(|at| before[at].read != row.read) {
                self.set_row(number, stored, &place);
            }
            if let (Some(last), None) = (last_of_sender.insert(&row.sender, number), earlier) {
                self.table.next_row.insert(last, number);
            }
            file.numbers.push(number);
        }
        file.latest = place.latest;
        for number in &restored {
            if self.row_of(*number, &place) == Some(Stored::Gone) {
                self.changes.push(LedgerChange::Taken(*number, place.written));
            }
        }
        // A file that has only just been written is read again, although it may be unchanged.
        let is_newer = std::mem::replace(&mut file.written, place.written) != place.written;
        let is_replaced =
            !has_kept_rows && loaded.file.exists() && (is_newer || first_new.is_some());
        if let Some(name) = place.recipient.filter(|_| is_replaced) {
            let (recipient, had_rows) = (name.to_owned(), old.len() + restored.len() > 0);
            let inbox = ReplacedInbox { recipient, written: place.written, had_rows, first_new };
            self.changes.push(LedgerChange::Replaced(inbox));
        }
    }

    /// Gives the row's message, and the row's time if it is new. `is_it` says whether a known row
    /// just like it is this one, by what has become of that. Journals store these keys, so what goes
    /// into them must never change.
    fn add_row(
        &mut self,
        row: &Message,
        stored: Stored,
        place: &mut RowPlace<'_>,
        is_it: impl Fn(Stored) -> bool,
    ) -> (usize, Option<Timestamp>) {
        let parts = [place.recipient.unwrap_or_default(), &row.id, &row.sender, &row.text];
        let alike = SourceKey::of(&parts.map(str::as_bytes)).part("row", millis(row.timestamp));
        place.latest = place.recipient.and(place.latest.max(row.timestamp));
        let key = loop {
            let copies = place.copies.entry(alike).or_default();
            let key = alike.part("copy", *copies);
            *copies += 1;
            match self.message_of(key) {
                Some(number) if self.row_of(number, place).is_none_or(&is_it) => {
                    return (number, None);
                }
                Some(_) => {}
                None => break key,
            }
        };
        let mut message = KnownMessage::of_row(row, stored, place.recipient, place.lead);
        message.not_before = place.latest;
        let time = message.place().unwrap_or(place.written);
        let number = self.table.add_sending(None, message, None);
        let kind = if place.recipient.is_some() { TraceKind::Inbox } else { TraceKind::Log };
        self.note(number, (key, kind), time);
        (number, Some(time))
    }

    /// What has become of the message's row in that file.
    fn row_of(&self, number: usize, place: &RowPlace<'_>) -> Option<Stored> {
        let traces = self.table.get(number)?.traces;
        if place.recipient.is_some() { traces.inbox } else { traces.log }
    }

    fn set_row(&mut self, number: usize, stored: Stored, place: &RowPlace<'_>) {
        let (was, in_inbox) = (self.row_of(number, place), place.recipient.is_some());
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
