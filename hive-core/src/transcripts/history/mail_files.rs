//! A team's inboxes and its log of sent messages, and how their rows change.

use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use jiff::Timestamp;

use super::table::{KnownMessage, MessageTable, Stored};
use crate::{
    error::{Error, Result},
    format::inbox::InboxIndex,
    model::{Message, MessageState, Problem},
    store::{Loaded, Operation},
    team_files::TeamFiles,
    transcripts::{fingerprint, source::TranscriptScope},
};

#[derive(Default)]
pub(super) struct MailFiles {
    inboxes: BTreeMap<PathBuf, MailFile>,
    log: MailFile,
}

#[derive(Default)]
struct MailFile {
    /// `None` for the log, whose rows name their own.
    recipient: Option<String>,
    rows: Vec<KnownRow>,
    /// The latest time of a row so far. The file's order is the true one, even where its times go
    /// backwards.
    latest: Option<Timestamp>,
    /// Why the rows may be out of date.
    failure: Option<Error>,
    problems: Vec<Problem>,
    /// Weak, so that the store can still reuse the buffer.
    loaded: Weak<Loaded<InboxIndex>>,
    archive: KnownArchive,
}

/// The read mail that has been moved out of an inbox.
#[derive(Default)]
struct KnownArchive {
    last_part: u64,
    /// A row is in both files for a moment, or for good if its writer was killed.
    rows: HashSet<u64>,
    problems: Vec<Problem>,
}

#[derive(Clone, Copy)]
struct KnownRow {
    key: u64,
    message: usize,
    stored: Stored,
}

impl MailFiles {
    pub(super) fn refresh(
        &mut self,
        op: Operation<'_>,
        team: &TeamFiles,
        scope: &TranscriptScope,
        table: &mut MessageTable,
    ) -> Result<()> {
        for stem in team.inbox_names(op)? {
            let file = self.inboxes.entry(team.inboxes.join(format!("{stem}.json"))).or_default();
            file.recipient = Some(scope.owner_of_inbox(&stem).to_owned());
        }
        for (path, file) in self.inboxes.iter_mut().chain([(&team.sent_messages(), &mut self.log)])
        {
            let read = op.load::<InboxIndex>(path).and_then(|loaded| {
                if file.loaded.as_ptr() != Arc::as_ptr(&loaded) {
                    file.read_archive(op, team, &scope.lead, table)?;
                    file.take(path, &loaded, &scope.lead, table);
                }
                Ok(())
            });
            file.failure = Error::set_aside(read)?;
        }
        Ok(())
    }

    pub(super) fn failure_of(&self, inbox: &Path) -> Option<&Error> {
        self.inboxes.get(inbox)?.failure.as_ref()
    }

    pub(super) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.inboxes.values().chain([&self.log]).flat_map(|file| {
            let failure = file.failure.iter().map(|error| Problem::new(error, None));
            failure.chain(file.problems.iter().chain(&file.archive.problems).cloned())
        })
    }
}

impl MailFile {
    fn read_archive(
        &mut self,
        op: Operation<'_>,
        team: &TeamFiles,
        lead: &str,
        table: &mut MessageTable,
    ) -> Result<()> {
        let Some(recipient) = self.recipient.clone() else { return Ok(()) };
        for number in team.archive_parts(op, &recipient, self.archive.last_part)? {
            let path = team.archive_part(&recipient, number);
            match team.load_archive_part(op, &recipient, number) {
                Ok(part) => {
                    let (messages, problems) = part.rows().list(&path, true).into_parts();
                    self.archive.problems.extend(problems);
                    self.take_archived(messages, lead, table);
                }
                Err(error) => self.archive.problems.push(error.into_problem()?),
            }
            self.archive.last_part = number;
        }
        Ok(())
    }

    /// A row that was known from the inbox stays the same message, and no longer counts as there.
    fn take_archived(&mut self, mut messages: Vec<Message>, lead: &str, table: &mut MessageTable) {
        messages.retain(|message| !self.archive.rows.contains(&dated_key(message)));
        self.archive.rows.extend(messages.iter().map(dated_key));
        let mut known: HashMap<u64, VecDeque<KnownRow>> = HashMap::new();
        for row in &self.rows {
            known.entry(row.key).or_default().push_back(*row);
        }
        // A row that has stayed in the inbox can be older than these.
        let (latest, mut moved) = (self.latest.take(), HashSet::new());
        for message in messages {
            match known.get_mut(&fingerprint(message.key())).and_then(VecDeque::pop_front) {
                Some(row) => {
                    self.update(row, Stored::Read, table);
                    moved.insert(row.message);
                }
                None => _ = table.add_sending(self.trace(message, Stored::Read, lead), None),
            }
        }
        self.rows.retain(|row| !moved.contains(&row.message));
        self.latest = latest;
    }

    fn take(
        &mut self,
        path: &Path,
        loaded: &Arc<Loaded<InboxIndex>>,
        lead: &str,
        table: &mut MessageTable,
    ) {
        self.loaded = Arc::downgrade(loaded);
        let (mut messages, problems) = loaded.rows().list(path, true).into_parts();
        self.problems = problems;
        if !self.archive.rows.is_empty() {
            messages.retain(|message| !self.archive.rows.contains(&dated_key(message)));
        }

        let unread = self.rows.iter().filter(|row| row.stored == Stored::Unread);
        let were_unread: Vec<usize> = unread.map(|row| row.message).collect();
        let keys: Vec<u64> = messages.iter().map(|message| fingerprint(message.key())).collect();
        // For each key, the known rows that have it, and how many of the file's have.
        let mut alike: HashMap<u64, (Vec<KnownRow>, usize)> = HashMap::new();
        keys.iter().for_each(|key| alike.entry(*key).or_default().1 += 1);
        self.rows.drain(..).for_each(|row| alike.entry(row.key).or_default().0.push(row));
        for (known, count) in alike.values_mut() {
            // The client takes the oldest.
            let gone = known.drain(..known.len().saturating_sub(*count));
            gone.for_each(|row| self.update(row, Stored::Gone, table));
            known.reverse();
        }
        for (message, key) in messages.into_iter().zip(keys) {
            let stored = Stored::of(&message);
            let message = match alike.get_mut(&key).and_then(|(known, _)| known.pop()) {
                Some(row) => {
                    self.update(row, stored, table);
                    row.message
                }
                None => table.add_sending(self.trace(message, stored, lead), None),
            };
            self.rows.push(KnownRow { key, message, stored });
        }
        // The client can show a row before it removes it, so the frame may have been read already.
        for message in were_unread {
            if table.get(message).is_some_and(|it| it.traces.state() == MessageState::Taken) {
                table.find_frame(message);
            }
        }
    }

    fn update(&self, row: KnownRow, stored: Stored, table: &mut MessageTable) {
        if row.stored != stored {
            let in_inbox = self.recipient.is_some();
            table.change(row.message, |message| *message.traces.row_mut(in_inbox) = Some(stored));
        }
    }

    fn trace(&mut self, message: Message, stored: Stored, lead: &str) -> KnownMessage {
        self.latest = self.latest.max(message.timestamp).filter(|_| self.recipient.is_some());
        let trace = KnownMessage::of_row(message, stored, self.recipient.as_deref(), lead);
        KnownMessage { not_before: self.latest, ..trace }
    }
}

fn dated_key(message: &Message) -> u64 {
    fingerprint((message.key(), message.timestamp))
}
