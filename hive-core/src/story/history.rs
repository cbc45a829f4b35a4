//! Who told whom what.

use std::fmt;

use jiff::Timestamp;

use super::{MessageState, merge, source::Source};
use crate::{Error, Listing, Payload, Result, Team, store::Operation};

/// One message to one recipient.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// The message's id, or one derived from the transcript if nothing records that.
    pub id: String,
    /// Who sent it.
    pub sender: String,
    /// Who it was for.
    pub recipient: String,
    /// Prose, or a payload's JSON.
    pub text: String,
    /// A few words that the client shows as a preview.
    pub summary: Option<String>,
    /// The sender's colour.
    pub color: Option<String>,
    /// When it was sent or, if only the recipient's transcript has it, when it was shown.
    pub timestamp: Option<Timestamp>,
    /// The typed form of the text, if that is a JSON object with a `type`.
    pub payload: Option<Payload>,
    /// How far it has come.
    pub state: MessageState,
    /// Its place, for [`HistoryQuery::after`] and [`HistoryQuery::before`].
    pub cursor: String,
}

/// Which part of a history to give. An entry must meet every condition.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HistoryQuery {
    sender: Option<String>,
    recipient: Option<String>,
    member: Option<String>,
    contains: Option<String>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    prose_only: Option<bool>,
    after: Option<String>,
    before: Option<String>,
    limit: Option<usize>,
    last: Option<usize>,
}

impl HistoryQuery {
    /// All of it.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Only what this name sent.
        sender: String,
        /// Only what was for this name.
        recipient: String,
        /// Only what this name sent or was sent.
        member: String,
        /// Only texts that hold this, in any case.
        contains: String,
        /// Only from this time on.
        since: Timestamp,
        /// Only before this time.
        until: Timestamp,
        /// Whether to leave out payloads, such as idle notifications.
        prose_only: bool,
        /// Only what follows the entry with this cursor.
        after: String,
        /// Only what precedes the entry with this cursor.
        before: String,
    }

    /// At most this many, from the oldest.
    pub fn limit(self, count: usize) -> Self {
        Self { limit: Some(count), ..self }
    }

    /// At most this many, from the newest. They are still given oldest first.
    pub fn last(self, count: usize) -> Self {
        Self { last: Some(count), ..self }
    }

    fn admits(&self, entry: &HistoryEntry) -> bool {
        let is = |wanted: &Option<String>, name: &str| wanted.as_ref().is_none_or(|w| w == name);
        is(&self.sender, &entry.sender)
            && is(&self.recipient, &entry.recipient)
            && (is(&self.member, &entry.sender) || is(&self.member, &entry.recipient))
            && entry.timestamp >= self.since
            && self.until.is_none_or(|until| entry.timestamp.is_some_and(|time| time < until))
            && (self.prose_only != Some(true) || entry.payload.is_none())
            && (self.contains.as_ref())
                .is_none_or(|words| entry.text.to_lowercase().contains(&words.to_lowercase()))
    }
}

/// A time, and a count among the entries of that millisecond. Unlike an index, it keeps its
/// meaning when older entries appear or go.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Cursor(u64, u64);

impl Cursor {
    pub(super) fn next(self, time: Option<Timestamp>) -> Self {
        let millis = time.and_then(|time| time.as_millisecond().try_into().ok()).unwrap_or(0);
        Self(millis, if millis == self.0 { self.1 + 1 } else { 1 })
    }

    fn parse(text: &str) -> Result<Self> {
        let parts = text.split_once('-');
        parts
            .and_then(|(time, count)| Some(Self(time.parse().ok()?, count.parse().ok()?)))
            .ok_or_else(|| {
                Error::invalid("that is not a history's cursor", "Give the `cursor` of an entry")
            })
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0, self.1)
    }
}

impl Team {
    /// Every message between the members, oldest first, from the inboxes and the transcripts.
    ///
    /// A later call on this handle or a clone reads only what is new.
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended: use [`Hive::session`](crate::Hive::session) then.
    pub fn history(&self) -> Result<Listing<HistoryEntry>> {
        self.history_with(HistoryQuery::new())
    }

    /// A part of the [`history`](Self::history).
    ///
    /// # Errors
    ///
    /// Also `invalid_input` for a cursor that no entry could have.
    pub fn history_with(&self, query: HistoryQuery) -> Result<Listing<HistoryEntry>> {
        read(Source::Team(self), self.store.begin(), &query)
    }
}

pub(super) fn read(
    source: Source<'_>,
    op: Operation<'_>,
    query: &HistoryQuery,
) -> Result<Listing<HistoryEntry>> {
    let after = query.after.as_deref().map(Cursor::parse).transpose()?;
    let before = query.before.as_deref().map(Cursor::parse).transpose()?;
    let known = &mut *source.refresh(op, true)?;
    let mut problems = known.reader.problems();
    problems.extend(known.mailbag.problems());

    let revision = (known.reader.revision, known.mailbag.revision);
    let current = known.feed.take().filter(|(merged, _)| *merged == revision);
    let current = current.unwrap_or_else(|| (revision, merge::feed(known)));
    let (_, feed) = known.feed.insert(current);

    let feed = &feed[feed.partition_point(|(cursor, _)| Some(*cursor) <= after)..];
    let feed = &feed[..feed.partition_point(|(cursor, _)| before.is_none_or(|end| *cursor < end))];
    let admitted = feed.iter().map(|(_, entry)| entry).filter(|entry| query.admits(entry));
    let limit = query.limit.unwrap_or(usize::MAX);
    let entries = match query.last {
        Some(count) => {
            let newest: Vec<_> = admitted.rev().take(count).collect();
            newest.into_iter().rev().take(limit).cloned().collect()
        }
        None => admitted.take(limit).cloned().collect(),
    };
    Ok(Listing { entries, problems })
}
