//! A lead's session, whose transcripts outlast its team's folder.

use std::collections::BTreeMap;

use super::{source::TranscriptSource, tracker::BackgroundTracker};
use crate::{
    error::{Error, ErrorKind, Result},
    format::names,
    layout::PROJECTS,
    model::{HistoryEntry, HistoryQuery, Listing, Transcript, Usage, UsageReport},
    store::Store,
};

/// A session and its teammates, as the transcripts alone tell them.
#[derive(Clone, Debug)]
pub struct Session {
    store: Store,
    id: String,
    transcripts: TranscriptSource,
}

impl Session {
    pub(crate) fn open(store: &Store, id: &str) -> Result<Self> {
        names::check("session id", id)?;
        let op = store.begin();
        let projects = store.root().join(PROJECTS);
        let mut denied = None;
        for folder in op.names_in(&projects)?.iter().filter(|_| names::is_literal(id)) {
            let transcript = projects.join(folder).join(format!("{id}.jsonl"));
            match op.exists(&transcript) {
                Ok(true) => {
                    let transcripts = TranscriptSource::of_session(id);
                    return Ok(Self { store: store.clone(), id: id.to_owned(), transcripts });
                }
                Err(error) if error.is_about_one_file() => denied = Some(error),
                other => drop(other?),
            }
        }
        let reason = format!("the session {id:?} has no transcript");
        let remedy = "Check the id and the root. The client writes it after the first prompt";
        Err(denied.unwrap_or_else(|| Error::new(ErrorKind::NotFound, reason, remedy).at(&projects)))
    }

    wait_controls!(store);

    /// The session's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// As [`Team::history`](crate::Team::history), without what only the inboxes held.
    pub fn history(&self) -> Result<Listing<HistoryEntry>> {
        self.history_with(HistoryQuery::new())
    }

    /// As [`Team::history_with`](crate::Team::history_with).
    pub fn history_with(&self, query: HistoryQuery) -> Result<Listing<HistoryEntry>> {
        self.transcripts.history(self.store.begin(), &query)
    }

    /// As [`Team::usage`](crate::Team::usage).
    pub fn usage(&self) -> Result<BTreeMap<String, Usage>> {
        self.transcripts.usage(self.store.begin())
    }

    /// As [`Team::usage_report`](crate::Team::usage_report).
    pub fn usage_report(&self) -> Result<UsageReport> {
        self.transcripts.usage_report(self.store.begin())
    }

    /// As [`Team::transcripts`](crate::Team::transcripts).
    pub fn transcripts(&self) -> Result<Listing<Transcript>> {
        self.transcripts.list(self.store.begin())
    }

    /// As [`Team::background_tracker`](crate::Team::background_tracker).
    pub fn background_tracker(&self) -> BackgroundTracker {
        BackgroundTracker::new(&self.store, Some(&self.transcripts))
    }
}
