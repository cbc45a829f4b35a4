//! One transcript, read and folded once for all who follow it.

use std::{
    cmp::Reverse,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use jiff::Timestamp;

use super::{
    browse::summary::KnownSummary,
    conversation::{Conversation, Detail, facts::Facts, records::Records, turns::TurnSigns},
};
use crate::{
    clock,
    error::{Error, Result},
    format::transcript::{item, line, meta::Meta, row::Row},
    layout::AGENT_PREFIX,
    model::{FileProblems, Problem},
    store::{
        Operation,
        fork::ForkSafeMutex,
        parallel,
        tail::{FileDates, Growth, Tail, UNFINISHED_LINE, read_from},
    },
};

/// One thread reads this much in less time than it takes to start others.
const BYTES_WORTH_THREADS: u64 = 1 << 20;

/// How much of a skipped file's end is searched for a sign of stop hooks.
const LAST_TURNS: u64 = 256 << 10;

/// How much of a file is wanted.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Depth {
    /// As far as its [`Head`](super::conversation::facts::Head) goes.
    Head,
    /// Its usage. The first reader that wants everything then has the file read once more.
    Counts,
    Everything,
}

pub(crate) struct TranscriptFile {
    path: PathBuf,
    pub(super) meta: OnceLock<Meta>,
    pub(super) summary: ForkSafeMutex<KnownSummary>,
    state: ForkSafeMutex<ReadState>,
}

struct ReadState {
    tail: Tail,
    conversation: Conversation,
    /// What its followers get copies of.
    view: FileView,
    skipped: FileProblems,
    /// Someone has wanted everything, so from then on nothing is left out.
    is_wanted_whole: bool,
    /// It has long ended in a line that is no whole row.
    is_cut_off: bool,
    /// When a read last found it longer.
    grew_at: Timestamp,
}

/// One follower's copy of what is known of a file. Another thread's read does not change it.
#[derive(Default)]
pub(crate) struct FileView {
    pub(crate) facts: Arc<Facts>,
    pub(super) records: Vec<Arc<Records>>,
    /// `None` if there is no such file.
    pub(crate) dates: Option<FileDates>,
    /// These include `failure`.
    pub(super) problems: Vec<Problem>,
    pub(super) failure: Option<Error>,
    /// A silence or a sign from its process could still add a step.
    pub(super) is_unsettled: bool,
    /// Rises when the file is rewritten, so that its earlier records are void.
    pub(super) restarts: u64,
    has_meta: bool,
    /// Rises with each change.
    revision: u64,
}

impl FileView {
    /// Whether something is at the path, readable or not.
    pub(crate) fn is_there(&self) -> bool {
        self.dates.is_some() || self.failure.is_some()
    }

    pub(super) fn length(&self) -> u64 {
        self.dates.map_or(0, |dates| dates.length)
    }

    pub(crate) fn modified(&self) -> Option<Timestamp> {
        self.dates?.modified.try_into().ok()
    }
}

impl TranscriptFile {
    pub(super) fn new(path: PathBuf) -> Self {
        let state = ForkSafeMutex::new(ReadState::new(Tail::new(path.clone()), Detail::Everything));
        Self { path, meta: OnceLock::new(), summary: ForkSafeMutex::default(), state }
    }

    /// The file of a session with a socket, from its start or from its present end. If it ends in
    /// the middle of a row, it is read from its start after all.
    pub(super) fn of_live_session(
        op: Operation<'_>,
        path: PathBuf,
        from_end: bool,
    ) -> Result<Self> {
        let length = if from_end { op.file_size(&path)?.unwrap_or(0) } else { 0 };
        let mut state = ReadState::new(Tail::resume(path.clone(), length), Detail::InOrder);
        let start = length.saturating_sub(LAST_TURNS);
        let last_rows = read_from(&path, start, (length - start) as usize)?;
        state.conversation.facts.turns.has_stop_hooks = item::has_stop_hooks(&last_rows);
        Ok(Self { state: ForkSafeMutex::new(state), ..Self::new(path) })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The id in the name of a file of an agent that runs inside another's process.
    pub(super) fn agent_id(&self) -> Option<&str> {
        self.path.file_stem()?.to_str()?.strip_prefix(AGENT_PREFIX)
    }

    /// Of two files with the same rows, the one that sorts first is the original.
    pub(super) fn precedence(&self, view: &FileView, session: &str) -> impl Ord + use<'_> {
        let head = &view.facts.head;
        let starts_elsewhere =
            head.session.iter().chain(&head.first_session).any(|id| id != session);
        let created = view.dates.and_then(|dates| dates.created);
        (self.agent_id().is_some(), head.is_fork, starts_elsewhere, created, &self.path)
    }

    /// How many bytes have been read or skipped.
    pub(super) fn offset(&self) -> Result<u64> {
        Ok(self.state.lock()?.tail.offset())
    }

    /// Reads what is new in those files, on all cores if that is much.
    pub(super) fn read_all<'a>(
        op: Operation<'_>,
        files: impl Iterator<Item = (&'a Self, Depth)>,
        now: Timestamp,
    ) -> Result<()> {
        let mut due = Vec::new();
        for (file, depth) in files {
            if let Some(bytes) = op.wait_for_lock(&file.state)?.want(depth) {
                due.push((bytes, file, depth));
            }
        }
        due.sort_by_key(|(bytes, ..)| Reverse(*bytes));
        let others = due.iter().skip(1).fold(0_u64, |sum, (bytes, ..)| sum.saturating_add(*bytes));
        let read = |(_, file, depth): &(u64, &Self, Depth)| file.read(op, *depth, now);
        parallel::try_map(&due, others > BYTES_WORTH_THREADS, read).map(drop)
    }

    /// A failure that concerns this file alone is kept as its problem, and tried again next time.
    pub(super) fn read(&self, op: Operation<'_>, depth: Depth, now: Timestamp) -> Result<()> {
        op.wait_for_lock(&self.state)?.read(op, depth, now)
    }

    /// Ends its turn if those signs show that it is over, and gives the time at which to try again.
    /// It reads first, so that it has every row that was written before the signs were taken.
    pub(super) fn settle(
        &self,
        op: Operation<'_>,
        signs: TurnSigns,
        now: Timestamp,
    ) -> Result<Option<Timestamp>> {
        let state = &mut *op.wait_for_lock(&self.state)?;
        state.read(op, Depth::Everything, now)?;
        let Some(modified) = state.view.modified().filter(|_| state.view.failure.is_none()) else {
            return Ok(None);
        };
        // Another read can have found the last rows after `now` was taken.
        let quiet_since = modified.min(state.grew_at).min(now);
        let due = state.conversation.settle(&TurnSigns { modified, quiet_since, ..signs }, now);
        if !state.conversation.records.is_empty() || !state.conversation.is_unsettled() {
            state.publish();
        }
        Ok(due)
    }

    /// Brings the view up to date. `Rewritten` means that its earlier records no longer hold.
    pub(super) fn update(
        &self,
        op: Operation<'_>,
        view: &mut FileView,
        now: Timestamp,
    ) -> Result<Growth> {
        let state = &mut *op.wait_for_lock(&self.state)?;
        state.check_last_line(op, now)?;
        let (known, has_meta) = (&state.view, self.meta.get().is_some());
        if view.revision == known.revision && view.has_meta == has_meta {
            return Ok(Growth::Unchanged);
        }
        let is_rewritten = view.restarts != known.restarts && view.revision != 0;
        let mut records = if is_rewritten { Vec::new() } else { std::mem::take(&mut view.records) };
        records.extend_from_slice(&known.records[records.len()..]);
        let mut problems = state.skipped.to_vec();
        if state.is_cut_off {
            problems.push(cut_off(&self.path));
        }
        let (facts, failure) = (Arc::clone(&known.facts), known.failure.clone());
        problems.extend(failure.iter().map(|error| Problem::new(error, None)));
        *view = FileView { facts, records, problems, failure, has_meta, ..*known };
        Ok(if is_rewritten { Growth::Rewritten } else { Growth::Grown })
    }
}

pub(super) fn cut_off(path: &Path) -> Problem {
    let error = Error::corrupt("the last line is no whole row, and has no newline");
    Problem::new(&error.with_remedy("Check that the file was copied to its end").at(path), None)
}

fn check_counts(row: &Row<'_>, offset: u64, path: &Path, problems: &mut FileProblems) {
    if row.usage().is_some_and(|usage| usage.is_unclear) {
        let reason = format!("the row at byte {offset} has a token count that is no count");
        let remedy = "Check the gateway or the tool that wrote it";
        problems.add(None, || Error::corrupt(reason).with_remedy(remedy).at(path));
    }
}

impl ReadState {
    fn new(tail: Tail, detail: Detail) -> Self {
        let name = tail.path().file_name().unwrap_or_default().to_string_lossy();
        let conversation = Conversation::new(&name, detail);
        let (view, skipped, is_wanted_whole, is_cut_off, grew_at) = Default::default();
        Self { tail, conversation, view, skipped, is_wanted_whole, is_cut_off, grew_at }
    }

    /// Notes how much is wanted, and gives about how many bytes that leaves to read, if any.
    fn want(&mut self, depth: Depth) -> Option<u64> {
        self.is_wanted_whole |= depth == Depth::Everything;
        if self.is_wanted_whole && self.conversation.detail == Detail::Counts {
            return Some(self.tail.offset());
        }
        // A failure, now or last time, calls for a read, which reports or clears it.
        self.tail.unread().unwrap_or(Some(0)).or(self.view.failure.as_ref().map(|_| 0))
    }

    fn read(&mut self, op: Operation<'_>, depth: Depth, now: Timestamp) -> Result<()> {
        if self.is_wanted_whole && self.conversation.detail == Detail::Counts {
            self.restart();
        }
        let mut growth = Ok(Growth::Rewritten);
        // A file that is rewritten over and over is left for the next call.
        for _ in 0..4 {
            growth = self.read_on(op, depth, now);
            if growth != Ok(Growth::Rewritten) {
                break;
            }
            self.restart();
        }
        if growth == Ok(Growth::Grown) {
            self.grew_at = now;
        }
        // What was read before a failure is kept, since the next read goes on after it.
        if growth != Ok(Growth::Unchanged) || self.view.failure.is_some() {
            self.publish();
        }
        self.view.failure = Error::set_aside(growth.map(drop))?;
        Ok(())
    }

    fn read_on(&mut self, op: Operation<'_>, depth: Depth, now: Timestamp) -> Result<Growth> {
        let Self { tail, conversation, skipped, is_wanted_whole, .. } = self;
        let path = tail.path().to_owned();
        tail.read(op, |line, offset| {
            if depth != Depth::Everything && !*is_wanted_whole {
                conversation.detail = Detail::Counts;
            }
            if line.as_ref().is_ok_and(|line| conversation.passes_over(line)) {
                return ControlFlow::Continue(());
            }
            let take = |row: &Row<'_>, offset| {
                check_counts(row, offset, &path, skipped);
                conversation.take(row, offset, now);
            };
            let lost = line.map_or_else(Some, |line| line::for_each_row(line, offset, take));
            if let Some(lost) = lost {
                skipped.add(None, || lost.at(&path));
            }
            let is_enough = depth == Depth::Head && conversation.facts.head.is_complete;
            if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    fn check_last_line(&mut self, op: Operation<'_>, now: Timestamp) -> Result<()> {
        let is_quiet = |modified| clock::between(modified, now) > UNFINISHED_LINE;
        let is_due = self.tail.has_unfinished_line() && self.view.modified().is_some_and(is_quiet);
        if is_due == self.is_cut_off {
            return Ok(());
        }
        if is_due {
            let (offset, path) = (self.tail.offset(), self.tail.path().to_owned());
            let take = |line: &[u8]| {
                let Some(row) = Row::parse(line) else { return false };
                check_counts(&row, offset, &path, &mut self.skipped);
                self.conversation.take(&row, offset, now);
                true
            };
            // If it cannot be read now, it is listed like any other such line.
            Error::set_aside(self.tail.read_unfinished(op.limits().file_bytes, take))?;
        }
        self.is_cut_off = is_due && self.tail.has_unfinished_line();
        self.publish();
        Ok(())
    }

    /// Makes what the conversation has taken in known to the followers.
    fn publish(&mut self) {
        let mut records = std::mem::take(&mut self.conversation.records);
        if !records.is_empty() {
            records.responses.shrink_to_fit();
            records.steps.shrink_to_fit();
            self.view.records.push(Arc::new(records));
        }
        self.view.facts = Arc::clone(&self.conversation.facts.0);
        self.view.dates = self.tail.dates();
        self.view.is_unsettled = self.conversation.is_unsettled();
        self.view.revision += 1;
    }

    /// Forgets what has been read, and lets the followers know that it is void.
    fn restart(&mut self) {
        let detail = Some(self.conversation.detail).filter(|it| *it != Detail::Counts);
        let mut fresh = Self::new(Tail::new(self.tail.path().into()), detail.unwrap_or_default());
        fresh.view.revision = self.view.revision + 1;
        fresh.view.restarts = self.view.restarts + 1;
        fresh.is_wanted_whole = self.is_wanted_whole;
        *self = fresh;
    }
}
