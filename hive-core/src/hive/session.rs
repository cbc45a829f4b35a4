//! A lead's session, whose transcripts outlast its team's folder.

use std::collections::BTreeMap;

use crate::{
    error::{ErrorKind, Result},
    format::names,
    model::{HistoryEntry, HistoryQuery, Listing, TimelineOptions, Transcript, Usage, UsageReport},
    session::{Index, TranscriptSource, background::BackgroundTracker},
    store::Store,
    team::mail::History,
    timeline::{Timeline, TimelineSubject},
};

/// A session and its teammates, as the transcripts alone tell them.
///
/// It goes on through each clear that followed it. A fork is a session of its own.
#[derive(Clone, Debug)]
pub struct Session {
    store: Store,
    id: String,
    transcripts: TranscriptSource,
    history: History,
}

impl Session {
    pub(super) fn open(store: &Store, index: &Index, id: &str) -> Result<Self> {
        names::check("session id", id)?;
        let op = store.begin();
        // A client has its record before it has written its first row.
        if let Err(error) = index.check_has_session(op, id)
            && (error.kind() != ErrorKind::NotFound || !index.is_running(op, id)?)
        {
            return Err(error);
        }
        let transcripts = TranscriptSource::of_session(index, id);
        let history = History::new(&transcripts, None);
        Ok(Self { store: store.clone(), id: id.to_owned(), transcripts, history })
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
        self.history.entries(self.store.begin(), &query)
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

    /// As [`Team::timeline`](crate::Team::timeline), without what only the team's files held. It
    /// goes on until it is closed.
    pub fn timeline(&self) -> Result<Timeline> {
        self.timeline_with(TimelineOptions::new())
    }

    /// As [`Team::timeline_with`](crate::Team::timeline_with).
    pub fn timeline_with(&self, options: TimelineOptions) -> Result<Timeline> {
        let subject = TimelineSubject::Session(self.id().to_owned());
        Timeline::start(&self.store, &self.transcripts.index, Some(subject), &options)
    }
}
