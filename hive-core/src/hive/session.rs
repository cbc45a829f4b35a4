//! A lead's session, whose transcripts outlast its team's folder.

use std::collections::BTreeMap;

use crate::{
    error::{ErrorKind, Result},
    format::names,
    model::{
        Content, ContextUsage, ConversationQuery, FileChange, HistoryEntry, HistoryQuery, Listing,
        TimelineOptions, Transcript, Turn, Usage, UsageReport,
    },
    session::{Browser, Index, TranscriptSource, background::BackgroundTracker},
    store::Store,
    team::mail::History,
    timeline::{Timeline, TimelineSubject},
};

/// A session and its teammates, as the transcripts alone tell them.
///
/// Its history, usage and timeline go on through each clear that followed it. Its conversation and
/// changes end there. A fork is a session of its own.
///
/// A clear that follows a `/resume` or a `/branch` also counts for the session that its process
/// started with.
#[derive(Clone, Debug)]
pub struct Session {
    store: Store,
    id: String,
    transcripts: TranscriptSource,
    history: History,
    browser: Browser,
}

impl Session {
    pub(super) fn open(store: &Store, index: &Index, id: &str) -> Result<Self> {
        names::check("session id", id)?;
        let op = store.begin();
        // A client has its record before it has written its first row.
        if let Err(error) = index.check_has_session(op, id)
            && (error.kind() != ErrorKind::NotFound || index.running(op, |it| it == id)?.is_empty())
        {
            return Err(error);
        }
        let transcripts = TranscriptSource::of_session(index, id);
        let history = History::new(&transcripts, None);
        let browser = Browser::new(index, id);
        Ok(Self { store: store.clone(), id: id.to_owned(), transcripts, history, browser })
    }

    wait_controls!(store);

    /// The session's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The turns of its live branch, oldest first and across compactions. The last ones cost the same
    /// however long it is, and a later call on this handle reads only what it adds.
    ///
    /// A cursor into a turn that a rewind has left behind leads to that turn's branch.
    ///
    /// ```
    /// use hive_core::{ConversationQuery, ItemKind};
    ///
    /// # let root = tempfile::tempdir()?;
    /// # std::fs::create_dir_all(root.path().join("projects/p"))?;
    /// # std::fs::write(root.path().join("projects/p/519030c5.jsonl"), r#"{"type":"user","message":{"content":"Fix the race condition"}}"#)?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// let session = hive.session("519030c5")?;
    /// let page = session.conversation(ConversationQuery::new().last(20))?;
    /// for item in page.iter().flat_map(|turn| &turn.items) {
    ///     if let ItemKind::Text { text, .. } = &item.kind {
    ///         println!("{text}");
    ///     }
    /// }
    /// let earlier = ConversationQuery::new().last(20).before(&page[0].cursor);
    /// assert!(session.conversation(earlier)?.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `invalid_input` for a cursor that is not of this transcript, and `not_found` for a subagent that
    /// it never had. One whose rows are nowhere has no turns, and a problem.
    pub fn conversation(&self, query: impl Into<ConversationQuery>) -> Result<Listing<Turn>> {
        self.browser.conversation(self.store.begin(), &query.into())
    }

    /// The whole of the result, the image or any other item with that cursor.
    ///
    /// # Errors
    ///
    /// `invalid_input` for a cursor that is not of this transcript. If the client kept a result in a
    /// file of its own, `not_found` if that is gone, and `corrupt` if it would be outside the root.
    pub fn content(&self, cursor: &str) -> Result<Content> {
        self.browser.content(self.store.begin(), cursor)
    }

    /// How full its context is. `window` is the size of its model's, in tokens.
    pub fn context(&self, window: impl Into<Option<u64>>) -> Result<ContextUsage> {
        self.browser.context(self.store.begin(), window.into())
    }

    /// The files that its tools and its subagents' have written or edited, by path. They include the
    /// edits of turns that a rewind has left behind. What a command changes is not recorded.
    /// If an edit takes a file past `max_file_bytes`, its diff is not exact.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # std::fs::create_dir_all(root.path().join("projects/p"))?;
    /// # std::fs::write(root.path().join("projects/p/519030c5.jsonl"), r#"{"type":"user","message":{"content":"Fix the race condition"}}"#)?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// for change in &hive.session("519030c5")?.changes()? {
    ///     print!("{}", change.diff);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn changes(&self) -> Result<Listing<FileChange>> {
        self.browser.changes(self.store.begin())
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
