//! The entries: numbered, written to the journal, and only then given out.

use jiff::Timestamp;

use super::{journal::Journal, permissions::Permissions, report::Totals};
use crate::{
    clock,
    error::Result,
    format::journal::{JournalLine, Sources},
    model::{EntryKind, TimelineEntry},
    store::Operation,
};

#[derive(Default)]
pub(super) struct EntryLog {
    pub(super) journal: Option<Journal>,
    pub(super) totals: Totals,
    /// What has been read since the last entry, which the next line of the journal records. It is
    /// safe to lose in a kill, since it has given no entry of its own.
    pub(super) source: Sources,
    /// The session that the next entries are of.
    pub(super) session: Option<String>,
    permissions: Permissions,
    last_seq: u64,
    uncommitted: Vec<JournalLine>,
    /// In the journal, or about to be, and not yet given out.
    entries: Vec<TimelineEntry>,
}

impl EntryLog {
    pub(super) fn last_seq(&self) -> u64 {
        self.last_seq
    }

    /// Adds an entry about a member or about nobody.
    pub(super) fn add(&mut self, time: Timestamp, member: Option<&str>, kind: EntryKind) {
        self.add_by(time, member.map(str::to_owned), None, kind);
    }

    pub(super) fn add_by(
        &mut self,
        time: Timestamp,
        member: Option<String>,
        subagent: Option<String>,
        kind: EntryKind,
    ) {
        let (seq, timestamp) = (self.last_seq + 1, clock::to_millisecond(time));
        let entry = TimelineEntry {
            seq,
            timestamp,
            member,
            subagent,
            session_id: self.session.clone(),
            kind,
        };
        if !self.permissions.is_repeated_by(&entry) {
            self.count(&entry);
            self.uncommitted.push(JournalLine::new(entry, std::mem::take(&mut self.source)));
            self.add_implied();
        }
    }

    /// If the last entry was a message about a permission, adds the entry for that permission.
    pub(super) fn add_implied(&mut self) {
        if let Some((time, member, kind)) = self.permissions.implied.take() {
            self.add(time, Some(&member), kind);
        }
    }

    /// After a failure, the next commit writes the same lines.
    pub(super) fn commit(&mut self, op: Operation<'_>) -> Result<()> {
        if let Some(journal) = &mut self.journal {
            let mut lines = Vec::new();
            for line in &self.uncommitted {
                line.append_to(&mut lines)?;
            }
            journal.unwritten.append(&mut lines);
        }
        self.entries.extend(std::mem::take(&mut self.uncommitted).into_iter().map(|it| it.entry));
        self.journal.as_mut().map_or(Ok(()), |journal| journal.write(op))
    }

    pub(super) fn has_new_entries(&self) -> bool {
        !self.uncommitted.is_empty()
    }

    /// Whether there are entries that have not been given out.
    pub(super) fn has_entries(&self) -> bool {
        !self.entries.is_empty() || self.journal.as_ref().is_some_and(Journal::is_replaying)
    }

    /// The next of those. Call it only after a commit that succeeded.
    pub(super) fn take_entries(&mut self) -> Result<Vec<TimelineEntry>> {
        let Some(journal) = self.journal.as_mut().filter(|journal| journal.is_replaying()) else {
            return Ok(std::mem::take(&mut self.entries));
        };
        let mut entries = journal.replay()?;
        if !journal.is_replaying() {
            entries.append(&mut self.entries);
        }
        Ok(entries)
    }

    /// Takes in an entry, which is new or from the journal.
    pub(super) fn count(&mut self, entry: &TimelineEntry) {
        self.last_seq = entry.seq;
        self.totals.add(entry);
        self.permissions.note(entry);
    }
}
