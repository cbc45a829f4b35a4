//! A lead's session, whose transcripts outlast its team's folder.

use std::sync::Arc;

use super::{
    BackgroundTracker, HistoryEntry, HistoryQuery, Memory, Transcript, UsageReport, history,
    source::Source, tracker::Followed, transcripts,
};
use crate::{Error, ErrorKind, Hive, Listing, Result, format::names, store::Store};

/// A session and its teammates, as the transcripts alone tell them.
#[derive(Clone, Debug)]
pub struct Session {
    store: Store,
    id: String,
    pub(super) memory: Arc<Memory>,
}

impl Hive {
    /// Opens a session by its id, whether or not it has or still has a team.
    ///
    /// # Errors
    ///
    /// `not_found` if it has no transcript, and `invalid_input` if the id could not name a file.
    pub fn session(&self, id: &str) -> Result<Session> {
        names::check("session id", id)?;
        let op = self.store.begin();
        let projects = self.root().join("projects");
        let mut denied = None;
        for folder in op.names_in(&projects)?.iter().filter(|_| names::is_literal(id)) {
            let transcript = projects.join(folder).join(format!("{id}.jsonl"));
            match op.exists(&transcript) {
                Ok(true) => {
                    let (store, id) = (self.store.clone(), id.to_owned());
                    return Ok(Session { store, id, memory: Arc::default() });
                }
                Err(error) if error.is_about_one_file() => denied = Some(error),
                other => drop(other?),
            }
        }
        let reason = format!("the session {id:?} has no transcript");
        let remedy = "Check the id and the root. The client writes it after the first prompt";
        Err(denied.unwrap_or_else(|| Error::new(ErrorKind::NotFound, reason, remedy).at(&projects)))
    }
}

impl Session {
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
        history::read(Source::Session(self), self.store.begin(), &query)
    }

    /// As [`Team::usage`](crate::Team::usage).
    pub fn usage(&self) -> Result<std::collections::BTreeMap<String, super::Usage>> {
        UsageReport::of_members(Source::Session(self), self.store.begin())
    }

    /// As [`Team::usage_report`](crate::Team::usage_report).
    pub fn usage_report(&self) -> Result<UsageReport> {
        UsageReport::read(Source::Session(self), self.store.begin())
    }

    /// As [`Team::transcripts`](crate::Team::transcripts).
    pub fn transcripts(&self) -> Result<Listing<Transcript>> {
        transcripts::list(Source::Session(self), self.store.begin())
    }

    /// As [`Team::background_tracker`](crate::Team::background_tracker).
    pub fn background_tracker(&self) -> BackgroundTracker {
        BackgroundTracker::new(&self.store, Some(Followed::Session(self.clone())))
    }
}
