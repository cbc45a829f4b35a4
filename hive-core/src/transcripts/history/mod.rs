//! Who told whom what, and how far each message has come.
//!
//! The `feed` takes in each new trace of a message, from the transcripts and the `mail_files`. The
//! rules of `joining` decide which message a trace belongs to, and the `table` keeps the messages.

mod feed;
mod joining;
mod mail_files;
mod receipts;
pub(crate) mod table;
pub(super) mod traces;

use std::{fmt, sync::MutexGuard};

pub(super) use self::feed::Feed;
use self::table::{KnownMessage, millisecond};
use super::source::{TranscriptSource, TranscriptState};
use crate::{
    error::{Error, Result},
    model::{HistoryEntry, HistoryQuery, Listing, Payload},
    store::Operation,
};

impl HistoryQuery {
    fn admits(&self, message: &KnownMessage) -> bool {
        let is = |wanted: &Option<String>, name: &str| wanted.as_ref().is_none_or(|w| w == name);
        is(&self.sender, &message.sender)
            && is(&self.recipient, &message.recipient)
            && (is(&self.member, &message.sender) || is(&self.member, &message.recipient))
            && message.timestamp >= self.since
            && self.until.is_none_or(|until| message.timestamp.is_some_and(|time| time < until))
            && (self.prose_only != Some(true) || Payload::parse(&message.text).is_none())
            && (self.contains.as_ref())
                .is_none_or(|words| message.text.to_lowercase().contains(&words.to_lowercase()))
    }
}

/// A time, and a count among the entries of that millisecond. Unlike an index, it keeps its
/// meaning when older entries appear or go.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
struct Cursor(u64, u64);

impl Cursor {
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

fn entry((cursor, message): (Cursor, &KnownMessage)) -> HistoryEntry {
    HistoryEntry {
        id: message.id.clone(),
        sender: message.sender.clone(),
        recipient: message.recipient.clone(),
        text: message.text.clone(),
        summary: message.summary.clone(),
        color: message.color.clone(),
        timestamp: message.timestamp,
        payload: Payload::parse(&message.text),
        state: message.traces.state(),
        cursor: cursor.to_string(),
        route: message.route,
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
        let known = self.refresh_mail(op)?;
        let problems = known.reader.problems().into_iter().chain(known.feed.problems()).collect();

        // No entry is placed before its own time.
        let after = after.unwrap_or(Cursor(0, 0)).max(Cursor(millisecond(query.since), 0));
        let between = known.feed.table.between(after, before.unwrap_or(Cursor(u64::MAX, u64::MAX)));
        let admitted = between.filter(|(_, message)| query.admits(message));
        let limit = query.limit.unwrap_or(usize::MAX);
        let entries = match query.last {
            Some(count) => {
                let newest: Vec<_> = admitted.rev().take(count).collect();
                newest.into_iter().rev().take(limit).map(entry).collect()
            }
            None => admitted.take(limit).map(entry).collect(),
        };
        Ok(Listing { entries, problems })
    }

    fn refresh_mail(&self, op: Operation<'_>) -> Result<MutexGuard<'_, TranscriptState>> {
        let mut known = self.refresh(op)?;
        let TranscriptState { reader, feed, .. } = &mut *known;
        feed.refresh(op, reader, self.team())?;
        Ok(known)
    }
}
