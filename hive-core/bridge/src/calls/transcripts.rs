//! The calls of `Session` and `BackgroundTracker`.

use std::{collections::BTreeMap, path::PathBuf};

use hive_core::{
    BackgroundOutput, BackgroundTask, BackgroundTracker, Content, ContextUsage, ConversationQuery,
    FileChange, HistoryEntry, HistoryQuery, Listing, Session, Team, Timeline, TimelineOptions,
    Transcript, Turn, Usage, UsageReport,
};

use crate::args::{ClientText, Deadline, Next};

/// The core has no trait for these calls, so the table is made once for each type.
macro_rules! recorded {
    ($($table:ident: $type:ty),*) => {$(calls! {
        /// The calls that a team and a session share. A later call reads only what is new.
        $table = Recorded(source: &$type) [is_abstract: true] {
            /// Who told whom what, oldest first.
            Io history(query: HistoryQuery) -> Listing<HistoryEntry> => source.history_with(query)?,
            /// What each member has spent, by name.
            Io usage() -> BTreeMap<String, Usage> => source.usage()?,
            /// The members' usage, with the subagents' and the total.
            Io usage_report() -> UsageReport => source.usage_report()?,
            /// The transcripts of the lead, the teammates and their subagents.
            Io transcripts() -> Listing<Transcript> => source.transcripts()?,
            /// What has happened so far, and then what happens, as entries with a rising `seq`.
            Io timeline(options: TimelineOptions) -> Timeline [hides: &["from_now"]]
                => source.timeline_with(options)?,
            /// A tracker that follows the transcripts from their start.
            Now background_tracker() -> BackgroundTracker => source.background_tracker(),
        }
    })*};
}

recorded!(RECORDED_TEAM: Team, RECORDED_SESSION: Session);

calls! {
    /// A session and its teammates, as the transcripts alone tell them.
    SESSION = Session(session: &Session) extends RECORDED_SESSION
    [python_repr: Some("<Session {self.id}>")] {
        /// The session's id.
        Property id() -> String => session.id().into(),
        /// The turns of its live branch, oldest first and across compactions. The last ones cost the
        /// same however long it is, and a later call on this handle reads only what it adds.
        ///
        /// A cursor into a turn that a rewind has left behind leads to that turn's branch.
        Io conversation(query: ConversationQuery) -> Listing<Turn> => session.conversation(query)?,
        /// The whole of the result, the image or any other item with that cursor. If the client kept a
        /// result in a file of its own, it fails as `not_found` if that is gone, and as `corrupt` if it
        /// would be outside the root.
        Io content(cursor: String) -> Content => session.content(&cursor)?,
        /// How full its context is. `window` is the size of its model's, in tokens.
        Io context(window: Next<u64>) -> ContextUsage => session.context(window.0)?,
        /// The files that its tools and its subagents' have written or edited, by path. They include
        /// the edits of turns that a rewind has left behind. What a command changes is not recorded.
        Io changes() -> Listing<FileChange> => session.changes()?,
    }
}

calls! {
    /// Follows background tasks through transcripts, through lines that it is fed, or both.
    BACKGROUND_TRACKER = BackgroundTracker(tracker: &BackgroundTracker) {
        /// Takes whole lines of a headless client's output or of a transcript.
        Now feed(lines: ClientText) -> () => tracker.feed(&lines.0),
        /// Each task's latest run.
        Io tasks() -> Vec<BackgroundTask> => tracker.tasks()?,
        /// One task's latest run.
        Io get(id: String) -> BackgroundTask => tracker.get(&id)?,
        /// The runs that have ended since the last poll, each once, waiting for the first.
        Poll poll(timeout: Deadline) -> Vec<BackgroundTask> => tracker.poll(timeout.0)?,
        /// Waits for a task to end. It need not have started.
        Wait wait(id: String, timeout: Deadline) -> BackgroundTask => tracker.wait(&id, timeout.0)?,
        /// A task's output, from 0 or from an earlier `next_offset`.
        Io output(id: String, offset: Next<u64>) -> BackgroundOutput
            => tracker.output(&id, offset.0.unwrap_or(0))?,
        /// The session's scratchpad folder, if it has one and an output file has shown where.
        Io scratchpad() -> Option<PathBuf> => tracker.scratchpad()?,
    }
}
