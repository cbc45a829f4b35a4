//! Who told whom what, and how far each message has come, as a handle's ledger has it.

use std::{
    collections::HashSet,
    fmt,
    sync::{Arc, MutexGuard},
};

use super::ledger::{HistoryCursor, KnownMessage, Ledger, Stored, millisecond};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::names,
    model::{HistoryEntry, HistoryQuery, Listing, MessageState, Payload, Problem, Receipt},
    session::{Reader, TranscriptSource},
    store::{Operation, fork::ForkSafeMutex},
    team::files::{KEPT_BYTES, KEPT_MESSAGES, TeamFiles},
};

/// Clones share the ledger, so that a later call works only on what is new.
#[derive(Clone)]
pub(crate) struct History {
    transcripts: TranscriptSource,
    /// `None` for a session, which has only its transcripts.
    team: Option<Arc<TeamFiles>>,
    ledger: Arc<ForkSafeMutex<Ledger>>,
}

impl History {
    pub(crate) fn new(transcripts: &TranscriptSource, team: Option<&Arc<TeamFiles>>) -> Self {
        Self { transcripts: transcripts.clone(), team: team.cloned(), ledger: Arc::default() }
    }

    pub(crate) fn entries(
        &self,
        op: Operation<'_>,
        query: &HistoryQuery,
    ) -> Result<Listing<HistoryEntry>> {
        let after = query.after.as_deref().map(parse_cursor).transpose()?;
        let before = query.before.as_deref().map(parse_cursor).transpose()?;
        let (reader, ledger) = self.refresh(op)?;
        let mut problems = Vec::from_iter(reader.problems().into_iter().chain(ledger.problems()));
        if let Some(team) = self.team.as_ref().filter(|_| ledger.table.forgotten > 0) {
            let reason = format!(
                "{} messages that no inbox holds are forgotten: a handle keeps {KEPT_MESSAGES}, or {} MiB",
                ledger.table.forgotten,
                KEPT_BYTES >> 20
            );
            let error = Error::new(ErrorKind::TooLarge, reason, "Store the entries that must last");
            problems.push(Problem::new(&error.at(&team.inboxes), None));
        }

        // No entry is placed before its own time.
        let after =
            after.unwrap_or(HistoryCursor(0, 0)).max(HistoryCursor(millisecond(query.since), 0));
        let between =
            ledger.table.between(after, before.unwrap_or(HistoryCursor(u64::MAX, u64::MAX)));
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

    /// How far the messages of those receipts have come.
    pub(crate) fn states_of(
        &self,
        op: Operation<'_>,
        receipts: &[Receipt],
    ) -> Result<Vec<MessageState>> {
        let (reader, ledger) = self.refresh(op)?;
        reader.check_readable()?;
        // An inbox that cannot be read must not pass for a drained one.
        let state =
            |receipt: &Receipt| match ledger.failure_of(names::path_name(&receipt.recipient)) {
                Some(error) => Err(error.clone()),
                None => Ok(ledger.table.state_of(&KnownMessage::of_receipt(receipt))),
            };
        receipts.iter().map(state).collect()
    }

    /// The ids of the messages that are unread in that inbox, although a frame has shown them.
    pub(crate) fn shown_but_unread(
        &self,
        op: Operation<'_>,
        recipient: &str,
    ) -> Result<HashSet<String>> {
        let (_reader, ledger) = self.refresh(op)?;
        let shown =
            ledger.in_inbox(names::path_name(recipient)).filter(|it| it.traces.frame.is_some());
        Ok(shown
            .filter(|it| it.traces.inbox == Some(Stored::Unread))
            .map(|it| it.id.clone())
            .collect())
    }

    fn refresh(
        &self,
        op: Operation<'_>,
    ) -> Result<(MutexGuard<'_, Reader>, MutexGuard<'_, Ledger>)> {
        let now = clock::now();
        let (reader, mut ledger) = (self.transcripts.refresh(op, now)?, self.ledger.lock()?);
        let mail = self.team.as_ref().map(|team| ledger.load(op, team)).transpose()?;
        ledger.update(&reader, mail.unwrap_or_default(), now);
        ledger.changes = Vec::new();
        ledger.trim();
        Ok((reader, ledger))
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").finish_non_exhaustive()
    }
}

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

fn parse_cursor(text: &str) -> Result<HistoryCursor> {
    let parse =
        |(time, count): (&str, &str)| Some(HistoryCursor(time.parse().ok()?, count.parse().ok()?));
    let invalid =
        || Error::invalid("that is not a history's cursor", "Give the `cursor` of an entry");
    text.split_once('-').and_then(parse).ok_or_else(invalid)
}

fn entry((cursor, message): (HistoryCursor, &KnownMessage)) -> HistoryEntry {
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
        cursor: format!("{}-{}", cursor.0, cursor.1),
        route: message.route,
    }
}
