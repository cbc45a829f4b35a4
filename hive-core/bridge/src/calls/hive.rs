//! The calls of `Hive`.

use std::{collections::BTreeMap, path::PathBuf};

use hive_core::{
    Agent, BackgroundTracker, Finding, Hive, Job, Listing, LiveSession, Peer, PeerOptions, Prices,
    RepairOptions, RepairReport, RunResult, SearchHit, SearchQuery, Session, SessionInfo,
    SessionQuery, TaskList, Team, TeamOptions, Timeline, TimelineEntry, TimelineOptions,
    TimelineReport, Usage, UsageGroup, UsageQuery, WatchOptions, Watcher,
};

use super::{TYPED_AGENT, TYPED_RESULT};
use crate::{
    args::{Deadline, Next},
    jobs::Solo,
    language::Language,
    own_text::Rows,
};

calls! {
    /// A Claude Code root folder. Opening and reading write nothing, except to restore a config
    /// that the client has emptied or torn.
    HIVE = Hive(hive: &Hive) [identity: Some("root"), python_repr: Some("Hive({str(self.root)!r})")] {
        /// The root's absolute path.
        Property root() -> PathBuf => hive.root().into(),
        /// Starts a real client, runs one job as `Agent.run` does, and leaves no process behind. The job
        /// lasts until its subagents have ended, and its result is that of the last turn.
        Wait run(job: Job, options: Solo<false>, timeout: Deadline) -> RunResult
            [is_adapted: true, generic: TYPED_RESULT] => hive.run(job.timeout(timeout.0), options.0)?,
        /// Starts a real client in no team, for several jobs, and returns when it is ready. It fails as
        /// `unsupported` if the release could not keep to an option.
        Io spawn(options: Solo<true>) -> Agent [is_adapted: true, generic: TYPED_AGENT]
            => hive.spawn(options.0)?,
        /// The names of the teams, sorted.
        Io teams() -> Vec<String> [is_brief: true] => hive.teams()?,
        /// Opens a team by its name, or by the name of one of its folders.
        Io team(name: String) -> Team [is_brief: true] => hive.team(&name)?,
        /// Creates a team whose only member is `team-lead`. Use lower-case letters, digits and `-`.
        Io create_team(name: String, options: TeamOptions) -> Team
            => hive.create_team_with(&name, options)?,
        /// The team that works in that folder, or the nearest above it. A team whose lead has
        /// exited comes last. It fails as `ambiguous`, with the `candidates`, if several fit.
        Io team_for_directory(directory: PathBuf) -> Team => hive.team_for_directory(directory)?,
        /// The team that this session leads or works in, under any id that a clear has given it.
        Io team_for_session(session_id: String) -> Team => hive.team_for_session(&session_id)?,
        /// The names of the task lists, sorted.
        Io task_lists() -> Vec<String> [is_brief: true] => hive.task_lists()?,
        /// A task list by name. If it does not exist, it is empty, and its first task creates it.
        Now task_list(name: String) -> TaskList => hive.task_list(&name)?,
        /// Watches every team and task list. The root need not exist yet.
        Io watch(options: WatchOptions) -> Watcher => hive.watch_with(options)?,
        /// Opens a session by its id, whether or not it has or still has a team. For a team whose
        /// folder is gone, give its oldest lead's session.
        Io session(id: String) -> Session => hive.session(&id)?,
        /// The sessions of the past and the present, each with its title and its team. The one that
        /// was written last comes first.
        Io sessions(query: SessionQuery) -> Listing<SessionInfo> => hive.sessions_with(query)?,
        /// Where the sessions and their subagents have that phrase, newest first and in any case. It
        /// is plain text of up to 1,000 characters.
        Io search(query: SearchQuery) -> Listing<SearchHit> => hive.search(query)?,
        /// What the root has spent, in groups that add up to all of it.
        Io usage(query: UsageQuery) -> Listing<UsageGroup> => hive.usage(query)?,
        /// What every session of the root has done so far, and then what they do, until it is
        /// closed. It has what the transcripts tell, and each entry names its session.
        Io timeline(options: TimelineOptions) -> Timeline => hive.timeline(options)?,
        /// The sessions that are running now, newest first. A record that is damaged, or is from
        /// another machine or container, is among the problems.
        Io live_sessions() -> Listing<LiveSession> => hive.live_sessions()?,
        /// The running session with that name or id. It fails as `ambiguous` if several fit.
        Io live_session(name: String) -> LiveSession => hive.live_session(&name)?,
        /// The running session that works in that folder, or the nearest above it.
        Io live_session_for_directory(directory: PathBuf) -> LiveSession
            => hive.live_session_for_directory(directory)?,
        /// Gives this program an address under that name, from which it messages running sessions.
        /// It fails as `unsupported` on Windows.
        Io peer(name: String, options: PeerOptions) -> Peer => hive.peer_with(&name, options)?,
        /// What each session has spent, by id. Each response counts for one id, so the entries add
        /// up. A folder that cannot be listed is an entry too, with only its problem.
        Io usage_by_session() -> BTreeMap<String, Usage> => hive.usage_by_session()?,
        /// A few megabytes of a transcript's rows, from 0 or from an earlier `next_offset`.
        Io read_transcript(path: PathBuf, offset: Next<u64>, language: Language) -> Rows
            [is_brief: true] => Rows::read(hive, &path, offset.0.unwrap_or(0), language)?,
        /// A tracker that knows only what it is fed.
        Now background_tracker() -> BackgroundTracker => hive.background_tracker(),
        /// The timeline of a journal, from the entry that follows `after`. It then catches up and
        /// goes on, whether or not the team still exists.
        ///
        /// Under a root that has none of its team's files, it is only replayed, with a warning in
        /// the log. Its entries then stop without `team_ended`.
        ///
        /// It fails as `not_found` if there is no such file, as `conflict` if it has a writer, as
        /// `corrupt` if it is damaged or a newer Hive's, and as `invalid_input` if it ends before
        /// `after`.
        Io resume_timeline(path: PathBuf, after: Next<u64>, options: WatchOptions) -> Timeline
            [hides: &["live_sessions"]] => hive.resume_timeline_with(path, after.0.unwrap_or(0), options)?,
        /// The entries of a journal that follow `after`. It only reads, so the journal can have a
        /// writer.
        Io read_journal(path: PathBuf, after: Next<u64>) -> Vec<TimelineEntry>
            => hive.read_journal(path, after.0.unwrap_or(0))?,
        /// The report of a journal, with its cost if `prices` are given. It only reads.
        Io journal_report(path: PathBuf, prices: Next<Prices>) -> TimelineReport => match prices.0 {
            Some(prices) => hive.journal_report_with(path, &prices)?,
            None => hive.journal_report(path)?,
        },
        /// Everything that is damaged, or that the client would drop or hide. It changes nothing.
        Io doctor() -> Vec<Finding> => hive.doctor()?,
        /// Mends the repairable findings, keeping copies under `hive-backups` in the root.
        Io repair(options: RepairOptions) -> RepairReport => hive.repair_with(options)?,
    }
}
