//! A lead's session, whose transcripts outlast its team's folder.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{
    index::{
        discovery::Discovery,
        known_session::{KnownSession, Link},
    },
    source::TranscriptSource,
    tracker::BackgroundTracker,
    whole_root::RootTranscripts,
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::names,
    layout::PROJECTS,
    model::{HistoryEntry, HistoryQuery, Listing, Transcript, Usage, UsageReport},
    store::Store,
};

/// A session and its teammates, as the transcripts alone tell them.
///
/// It goes on through each clear that followed it. A fork is a session of its own.
#[derive(Clone, Debug)]
pub struct Session {
    pub(crate) store: Store,
    id: String,
    pub(crate) transcripts: TranscriptSource,
}

impl Session {
    pub(crate) fn open(store: &Store, root: &RootTranscripts, id: &str) -> Result<Self> {
        names::check("session id", id)?;
        let op = store.begin();
        let discovery = &mut *root.index().discovery(op)?;
        let has = |discovery: &Discovery, link: fn(String) -> Link| {
            discovery.linked(&link(id.to_owned())).any(KnownSession::has_transcript)
        };
        discovery.refresh(op, &[id])?;
        if !has(discovery, Link::Id) {
            discovery.sweep(op)?;
        }
        // A session that was cleared before its first prompt has only the transcripts that follow.
        if !has(discovery, Link::Id) {
            discovery.examine_since(op, Timestamp::MIN)?;
        }
        if has(discovery, Link::Id) || has(discovery, Link::FirstSession) {
            let transcripts = TranscriptSource::of_session(root, id);
            return Ok(Self { store: store.clone(), id: id.to_owned(), transcripts });
        }
        let reason = format!("the session {id:?} has no transcript");
        let remedy = "Check the id and the root. The client writes it after the first prompt";
        let missing =
            || Error::new(ErrorKind::NotFound, reason, remedy).at(&store.root().join(PROJECTS));
        Err(discovery.failures(Timestamp::MAX).pop().map_or_else(missing, |(error, _)| error))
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
