//! Who told whom what.

use std::fmt;

use jiff::Timestamp;

use super::{merge, source::TranscriptSource};
use crate::{
    error::{Error, Result},
    model::{HistoryEntry, HistoryQuery, Listing},
    store::Operation,
};

impl HistoryQuery {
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

impl TranscriptSource {
    pub(crate) fn history(
        &self,
        op: Operation<'_>,
        query: &HistoryQuery,
    ) -> Result<Listing<HistoryEntry>> {
        let after = query.after.as_deref().map(Cursor::parse).transpose()?;
        let before = query.before.as_deref().map(Cursor::parse).transpose()?;
        let known = &mut *self.refresh(op, true)?;
        let mut problems = known.reader.problems();
        problems.extend(known.inbox_archive.problems());

        let revision = (known.reader.revision, known.inbox_archive.revision);
        let current = known.feed.take().filter(|(merged, _)| *merged == revision);
        let current = current.unwrap_or_else(|| (revision, merge::feed(known)));
        let (_, feed) = known.feed.insert(current);

        let feed = &feed[feed.partition_point(|(cursor, _)| Some(*cursor) <= after)..];
        let feed =
            &feed[..feed.partition_point(|(cursor, _)| before.is_none_or(|end| *cursor < end))];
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
}
