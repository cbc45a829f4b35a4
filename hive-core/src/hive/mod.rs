//! The root folder, and the way to everything in it.

#[cfg(feature = "processes")]
mod agents;
mod session;

use std::{
    collections::BTreeMap,
    env,
    path::{self, Path, PathBuf},
};

pub use self::session::Session;
use crate::{
    doctor,
    error::{Error, ErrorKind, Result},
    format::{launch::ROOT_VARIABLE, names},
    layout::TASKS,
    model::{
        Finding, Listing, LiveSession, Options, Prices, RepairOptions, RepairReport, SearchHit,
        SearchQuery, SessionInfo, SessionQuery, TeamOptions, TimelineEntry, TimelineOptions,
        TimelineReport, TranscriptRows, Usage, UsageGroup, UsageQuery, WatchOptions,
    },
    session::{Index, background::BackgroundTracker, read_rows},
    store::Store,
    team::{
        Team,
        files::TeamFiles,
        live_sessions,
        lookup::{self, TeamSearch},
        tasks::TaskList,
    },
    timeline::{self, Timeline, TimelineSubject},
    watch::{WatchScope, Watcher},
};
#[cfg(feature = "sockets")]
use crate::{model::PeerOptions, peer::Peer};

/// A Claude Code root folder, usually `~/.claude`.
///
/// Opening and reading take no lock and write nothing, except to restore a config that the client has
/// emptied or torn. Keep it: its teams, sessions and watchers share what is read of the transcripts.
#[derive(Clone, Debug)]
pub struct Hive {
    store: Store,
    transcripts: Index,
}

impl Hive {
    /// Opens the root at that path, which need not exist yet.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// let hive = hive_core::Hive::open(&root)?;
    /// assert!(hive.teams()?.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `invalid_input` if the path is empty, or something other than a folder is there.
    pub fn open(root: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(root, Options::new())
    }

    /// [`open`](Self::open), with options.
    pub fn open_with(root: impl AsRef<Path>, options: Options) -> Result<Self> {
        let remedy = "Give the folder that holds `teams` and `tasks`";
        let root = path::absolute(root.as_ref()).map_err(|error| {
            Error::invalid(format!("the root is not a usable path: {error}"), remedy)
        })?;
        if root.exists() && !root.is_dir() {
            return Err(Error::invalid("the root is not a folder", remedy).at(&root));
        }
        Ok(Self { store: Store::new(root, options), transcripts: Index::default() })
    }

    /// Opens the user's own root: `CLAUDE_CONFIG_DIR`, else `~/.claude`.
    ///
    /// # Errors
    ///
    /// `not_found` if there is neither that variable nor a home folder.
    pub fn discover() -> Result<Self> {
        Self::discover_with(Options::new())
    }

    /// [`discover`](Self::discover), with options.
    pub fn discover_with(options: Options) -> Result<Self> {
        let configured = env::var_os(ROOT_VARIABLE).filter(|root| !root.is_empty());
        let root = configured.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".claude")));
        let remedy = "Set CLAUDE_CONFIG_DIR, or give the root's path";
        let no_home = || Error::new(ErrorKind::NotFound, "there is no home folder", remedy);
        Self::open_with(root.ok_or_else(no_home)?, options)
    }

    wait_controls!(store);

    /// The root's absolute path.
    pub fn root(&self) -> &Path {
        self.store.root()
    }

    /// The names of the teams, sorted. One that is split over two folders is named once.
    pub fn teams(&self) -> Result<Vec<String>> {
        Ok(TeamFiles::all(self.store.begin())?.into_iter().map(|team| team.name.clone()).collect())
    }

    /// Opens a team by its name, or by the name of one of its folders.
    ///
    /// ```
    /// use hive_core::ErrorKind;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// # hive.create_team("review")?;
    /// assert_eq!(hive.team("review")?.name(), "review");
    /// assert_eq!(hive.team("reveiw").unwrap_err().kind(), ErrorKind::NotFound);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found`, listing the teams, if there is no such team.
    pub fn team(&self, name: &str) -> Result<Team> {
        names::check("team name", name)?;
        let op = self.store.begin();
        match TeamFiles::find(op, name)? {
            Some(files) => Team::open(op, self.store.clone(), &self.transcripts, files),
            None => Err(lookup::no_team(op, &format!("is named {name:?}"))),
        }
    }

    /// Creates a team whose only member is `team-lead`.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// let team = hive.create_team("review")?;
    /// assert_eq!(team.members()?[0].name, "team-lead");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `already_exists` if the name, or one that maps to the same folder, is taken, or if a task
    /// list of that name has tasks.
    /// `invalid_input` unless it is made of lower-case letters, digits and `-`.
    pub fn create_team(&self, name: &str) -> Result<Team> {
        self.create_team_with(name, TeamOptions::new())
    }

    /// [`create_team`](Self::create_team), with details.
    pub fn create_team_with(&self, name: &str, options: TeamOptions) -> Result<Team> {
        Team::create(&self.store, &self.transcripts, name, &options)
    }

    /// The team with a member working in that folder, or else in the nearest folder above it. A
    /// team whose lead has exited is given only if there is no other.
    ///
    /// ```
    /// use hive_core::TeamOptions;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// let project = root.path().join("project");
    /// hive.create_team_with("review", TeamOptions::new().cwd(&project))?;
    /// assert_eq!(hive.team_for_directory(project.join("src"))?.name(), "review");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if there is none, and `ambiguous`, with the [candidates](Error::candidates), if
    /// there are several.
    pub fn team_for_directory(&self, directory: impl AsRef<Path>) -> Result<Team> {
        TeamSearch::new(&self.store, &self.transcripts)?.by_directory(directory.as_ref())
    }

    /// The team that this session leads or works in, under any id that a clear has given it.
    ///
    /// # Errors
    ///
    /// As for [`team_for_directory`](Self::team_for_directory).
    pub fn team_for_session(&self, session_id: &str) -> Result<Team> {
        self.team_for_process(session_id, None)
    }

    /// The names of the task lists, sorted: those of teams, of lone sessions and any others.
    pub fn task_lists(&self) -> Result<Vec<String>> {
        self.store.begin().folders_in(&self.root().join(TASKS))
    }

    /// A task list by name. If it does not exist, it is empty, and its first task creates it.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// hive.task_list("chores")?.create("Sweep")?;
    /// assert_eq!(hive.task_lists()?, ["chores"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn task_list(&self, name: &str) -> Result<TaskList> {
        TaskList::named(self.store.clone(), name)
    }

    /// Opens a session by its id, whether or not it has or still has a team. For a team whose
    /// folder is gone, give its oldest lead's session.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// # std::fs::create_dir_all(root.path().join("projects/p"))?;
    /// # std::fs::write(root.path().join("projects/p/519030c5.jsonl"), "")?;
    /// let session = hive.session("519030c5")?;
    /// println!("{} tokens out", session.usage_report()?.total.output_tokens);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if it has no transcript, and `invalid_input` if the id could not name a file.
    pub fn session(&self, id: &str) -> Result<Session> {
        Session::open(&self.store, &self.transcripts, id)
    }

    /// The sessions of the past and the present, each with its title and its team. The one that was
    /// written last comes first.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// # std::fs::create_dir_all(root.path().join("projects/p"))?;
    /// # std::fs::write(root.path().join("projects/p/519030c5.jsonl"), "{\"type\":\"user\",\"teamName\":\"review\"}\n")?;
    /// let sessions = hive.sessions()?;
    /// let lead = sessions.iter().rfind(|it| it.team.as_deref() == Some("review")).expect("it ran");
    /// println!("{} messages", hive.session(&lead.id)?.history()?.len());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn sessions(&self) -> Result<Listing<SessionInfo>> {
        self.sessions_with(SessionQuery::new())
    }

    /// [`sessions`](Self::sessions), a page at a time or of one folder.
    pub fn sessions_with(&self, query: SessionQuery) -> Result<Listing<SessionInfo>> {
        self.transcripts.sessions(self.store.begin(), &query, live_sessions::present_leads)
    }

    /// Where the sessions and their subagents have that phrase, newest first and in any case. It keeps
    /// no index, and reads on all cores.
    ///
    /// ```
    /// use hive_core::{ConversationQuery, SearchQuery};
    ///
    /// # let root = tempfile::tempdir()?;
    /// # std::fs::create_dir_all(root.path().join("projects/p"))?;
    /// # std::fs::write(root.path().join("projects/p/519030c5.jsonl"), r#"{"type":"user","message":{"content":"Fix the race condition"}}"#)?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// let hits = hive.search(SearchQuery::new("race condition").limit(20))?;
    /// let from_there = ConversationQuery::new().at(&hits[0].cursor).limit(5);
    /// assert_eq!(hive.session(&hits[0].session_id)?.conversation(from_there)?.len(), 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `invalid_input` if the phrase is empty.
    pub fn search(&self, query: impl Into<SearchQuery>) -> Result<Listing<SearchHit>> {
        self.transcripts.search(self.store.begin(), &query.into())
    }

    /// What the root has spent, in groups that add up to all of it.
    ///
    /// ```
    /// use hive_core::UsageKey::{Day, Model};
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// for group in &hive.usage([Day, Model])? {
    ///     println!("{:?} {:?} {}", group.day, group.model, group.total_tokens);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `invalid_input` for an unknown time zone.
    pub fn usage(&self, query: impl Into<UsageQuery>) -> Result<Listing<UsageGroup>> {
        self.transcripts.usage_groups(self.store.begin(), &query.into())
    }

    /// The sessions that are running now, newest first.
    ///
    /// A record that is damaged, or whose process is on another machine or in another container, is
    /// among the problems. Peers are no sessions, and the oldest releases keep no record.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// for session in &hive.live_sessions()? {
    ///     println!("{:?} is {:?} in {:?}", session.name, session.status, session.cwd);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn live_sessions(&self) -> Result<Listing<LiveSession>> {
        live_sessions::list(self.store.begin())
    }

    /// The running session with that name or id.
    ///
    /// # Errors
    ///
    /// `not_found`, listing the running ones, if there is none, and `ambiguous`, with their ids as
    /// the [candidates](Error::candidates), if there are several.
    pub fn live_session(&self, name: &str) -> Result<LiveSession> {
        live_sessions::named(self.store.begin(), name)
    }

    /// The running session that works in that folder, or else in the nearest folder above it.
    ///
    /// # Errors
    ///
    /// As for [`live_session`](Self::live_session).
    pub fn live_session_for_directory(&self, directory: impl AsRef<Path>) -> Result<LiveSession> {
        live_sessions::in_directory(self.store.begin(), directory.as_ref())
    }

    /// Gives this program an address under that name, from which it messages running sessions.
    ///
    /// # Errors
    ///
    /// `invalid_input` unless the name has up to 64 letters, digits, spaces, `.`, `_` and `-`.
    /// `unsupported` on Windows.
    #[cfg(feature = "sockets")]
    pub fn peer(&self, name: &str) -> Result<Peer> {
        self.peer_with(name, PeerOptions::new())
    }

    /// [`peer`](Self::peer), with options.
    ///
    /// # Errors
    ///
    /// Also `already_exists` for a second listed peer of one process, since the client knows a
    /// process by one name.
    #[cfg(feature = "sockets")]
    pub fn peer_with(&self, name: &str, options: PeerOptions) -> Result<Peer> {
        Peer::open(&self.store, name, options)
    }

    /// What each session has spent, with the agents inside its process, by id. It reads on all
    /// cores, and a later call reads only what is new.
    ///
    /// Each response counts for one id, so the entries add up to the root's spend. A folder that
    /// cannot be listed is an entry too, under its name, with only its problem.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// let output: u64 = hive.usage_by_session()?.values().map(|usage| usage.output_tokens).sum();
    /// # assert_eq!(output, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn usage_by_session(&self) -> Result<BTreeMap<String, Usage>> {
        self.transcripts.usage_by_session(self.store.begin())
    }

    /// Reads a few megabytes of a transcript's rows, from 0 or from an earlier `next_offset`.
    ///
    /// An unfinished last line is left for the next call, a torn line is among the problems, and
    /// a missing file is empty.
    pub fn read_transcript(&self, path: impl AsRef<Path>, offset: u64) -> Result<TranscriptRows> {
        let (rows, rest) = read_rows(self.store.begin(), path.as_ref(), offset)?;
        Ok(TranscriptRows { rows, ..rest })
    }

    /// The same, with the rows apart and as JSON text, for a language that parses that itself.
    #[cfg(feature = "bindings")]
    #[doc(hidden)]
    pub fn read_transcript_as_text(
        &self,
        path: &Path,
        offset: u64,
    ) -> Result<(Vec<String>, TranscriptRows)> {
        read_rows(self.store.begin(), path, offset)
    }

    /// A tracker that knows only what it is [fed](BackgroundTracker::feed).
    pub fn background_tracker(&self) -> BackgroundTracker {
        BackgroundTracker::new(&self.store, None)
    }

    /// Watches every team and task list. The root need not exist yet.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// # use std::time::Duration;
    /// let watcher = hive.watch()?;
    /// hive.create_team("review")?;
    /// assert_eq!(watcher.poll(Duration::from_secs(60))?[0].kind(), "team_added");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn watch(&self) -> Result<Watcher> {
        self.watch_with(WatchOptions::new())
    }

    /// [`watch`](Self::watch), with options.
    pub fn watch_with(&self, options: WatchOptions) -> Result<Watcher> {
        Watcher::start(&self.store, &self.transcripts, WatchScope::Root, options)
    }

    /// What every session of the root has done so far, and then what they do, until it is closed.
    /// It has what the transcripts tell, and each entry names its session.
    ///
    /// ```
    /// use hive_core::TimelineOptions;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let (hive, path) = (hive_core::Hive::open(&root)?, root.path().join("feed.jsonl"));
    /// let timeline = hive.timeline(TimelineOptions::new().journal(path).from_now(true))?;
    /// for entry in timeline.poll(std::time::Duration::ZERO)? {
    ///     println!("{} {:?} {}", entry.seq, entry.session_id, entry.kind);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Team::timeline_with`].
    pub fn timeline(&self, options: impl Into<TimelineOptions>) -> Result<Timeline> {
        let subject = Some(TimelineSubject::Root(None));
        Timeline::start(&self.store, &self.transcripts, subject, &options.into())
    }

    /// The timeline of a journal, from the entry that follows `after`, or from the first for 0. It
    /// then catches up and goes on, whether or not the team still exists.
    ///
    /// Under a root that has none of its team's files, it is only replayed, with a warning in the
    /// log. Its entries then stop without `team_ended`.
    ///
    /// ```
    /// use hive_core::TimelineOptions;
    /// use std::time::Duration;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let (hive, path) = (hive_core::Hive::open(&root)?, root.path().join("review.jsonl"));
    /// # let team = hive.create_team("review")?;
    /// let entries = team.timeline_with(TimelineOptions::new().journal(&path))?.poll(Duration::ZERO)?;
    /// let last = entries.last().map_or(0, |entry| entry.seq);
    /// team.delete()?;
    ///
    /// let rest = hive.resume_timeline(&path, last)?.poll(Duration::ZERO)?;
    /// assert_eq!(rest[0].kind.as_str(), "team_ended");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if there is no such file, `conflict` if it has a writer, `corrupt` if it is
    /// damaged or a newer Hive's, and `invalid_input` if it ends before `after`. It is left as it is.
    pub fn resume_timeline(&self, path: impl AsRef<Path>, after: u64) -> Result<Timeline> {
        self.resume_timeline_with(path, after, WatchOptions::new())
    }

    /// [`resume_timeline`](Self::resume_timeline), with options.
    pub fn resume_timeline_with(
        &self,
        path: impl AsRef<Path>,
        after: u64,
        options: WatchOptions,
    ) -> Result<Timeline> {
        options.refuse_live_sessions("a timeline")?;
        let WatchOptions { polling, poll_interval, active_within, .. } = options;
        let (journal, after) = (Some(path.as_ref().to_owned()), Some(after));
        let options = TimelineOptions {
            journal,
            after,
            from_now: None,
            polling,
            poll_interval,
            active_within,
        };
        Timeline::start(&self.store, &self.transcripts, None, &options)
    }

    /// The entries of a journal that follow `after`. It only reads, so the journal can have a writer.
    ///
    /// # Errors
    ///
    /// As for [`resume_timeline`](Self::resume_timeline), but never `conflict`.
    pub fn read_journal(&self, path: impl AsRef<Path>, after: u64) -> Result<Vec<TimelineEntry>> {
        timeline::read_journal(self.store.begin(), path.as_ref(), after)
    }

    /// The [report](Timeline::report) of a journal, which is read as by
    /// [`read_journal`](Self::read_journal).
    pub fn journal_report(&self, path: impl AsRef<Path>) -> Result<TimelineReport> {
        timeline::report_from_journal(self.store.begin(), path.as_ref(), None)
    }

    /// [`journal_report`](Self::journal_report), with what it cost at those prices.
    pub fn journal_report_with(
        &self,
        path: impl AsRef<Path>,
        prices: &Prices,
    ) -> Result<TimelineReport> {
        timeline::report_from_journal(self.store.begin(), path.as_ref(), Some(prices))
    }

    /// Everything that is damaged, that the client would drop or hide, or that nobody will come
    /// back for. It changes nothing.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// # let inbox = hive.create_team("review")?.inbox("team-lead")?;
    /// std::fs::write(inbox.path(), "[oops")?;
    /// assert_eq!(hive.doctor()?[0].kind, hive_core::FindingKind::DamagedFile);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn doctor(&self) -> Result<Vec<Finding>> {
        doctor::findings(&self.store)
    }

    /// Mends the [repairable](Finding::repairable) findings, under the locks.
    ///
    /// Whatever it changes or moves is kept first, under `hive-backups` in the root. It never
    /// deletes a team or a live lock. One repair that fails does not stop the others.
    ///
    /// Of a damaged file, it keeps every message, key or member that is still whole. A row without
    /// a text or a sender survives only in the backup, which only the owner can read.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// # let inbox = hive.create_team("review")?.inbox("team-lead")?;
    /// std::fs::write(inbox.path(), "[oops")?;
    /// let report = hive.repair()?;
    /// assert!(report.repairs[0].backup.is_some() && report.remaining.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn repair(&self) -> Result<RepairReport> {
        self.repair_with(RepairOptions::new())
    }

    /// [`repair`](Self::repair), with options.
    pub fn repair_with(&self, options: RepairOptions) -> Result<RepairReport> {
        doctor::repair(&self.store, options)
    }

    /// [`team_for_session`](Self::team_for_session), for a session that runs in that process.
    pub(crate) fn team_for_process(&self, session_id: &str, pid: Option<u64>) -> Result<Team> {
        TeamSearch::new(&self.store, &self.transcripts)?.by_session(session_id, pid)
    }
}
