//! One transcript, read once for all who follow it.

use std::{
    cmp::Reverse,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use super::{facts::Facts, records::Records, summary::FileSummary};
use crate::{
    error::{Error, Result},
    format::transcript::{line, meta::Meta, row::Row},
    model::{FileProblems, Problem},
    store::{
        Operation,
        fork::ForkSafeMutex,
        parallel,
        tail::{FileDates, Growth, Tail},
    },
};

/// A last line that lacks its newline for this long is read if it is whole, and else is a problem.
pub(crate) const UNFINISHED_LINE: Duration = Duration::from_secs(5);

/// One thread reads this much in less time than it takes to start others.
const BYTES_WORTH_THREADS: u64 = 1 << 20;

/// How much of a file is wanted.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Depth {
    /// As far as its [`Head`](super::facts::Head) goes.
    Head,
    /// Every row, but no mail and no background tasks.
    ///
    /// No texts are kept, so the first reader that wants everything has the file read once more.
    /// Most tool results and attachments are not parsed, so a tear in one may go unlisted.
    Counts,
    Everything,
}

pub(crate) struct TranscriptFile {
    path: PathBuf,
    pub(crate) meta: OnceLock<Meta>,
    state: ForkSafeMutex<ReadState>,
}

struct ReadState {
    tail: Tail,
    summary: FileSummary,
    records: Vec<Arc<Records>>,
    skipped: FileProblems,
    failure: Option<Error>,
    is_cut_off: bool,
    /// Someone has wanted everything, so from then on nothing is left out.
    keeps_texts: bool,
    revision: u64,
    restarts: u64,
}

/// One follower's copy of what is known of a file. Another thread's read does not change it.
#[derive(Default)]
pub(crate) struct FileView {
    pub(crate) facts: Arc<Facts>,
    records: Vec<Arc<Records>>,
    /// `None` if there is no such file.
    pub(crate) dates: Option<FileDates>,
    /// The failure is among them.
    pub(crate) problems: Vec<Problem>,
    pub(crate) failure: Option<Error>,
    has_meta: bool,
    revision: u64,
    restarts: u64,
}

impl FileView {
    /// Whether something is at the path, readable or not.
    pub(crate) fn is_there(&self) -> bool {
        self.dates.is_some() || self.failure.is_some()
    }

    /// The records that a follower has not taken in, whose count it keeps in `taken`.
    pub(crate) fn records_after(&self, taken: &mut usize) -> &[Arc<Records>] {
        self.records.get(std::mem::replace(taken, self.records.len())..).unwrap_or_default()
    }
}

impl TranscriptFile {
    pub(super) fn new(path: PathBuf) -> Self {
        let state = ForkSafeMutex::new(ReadState::new(path.clone()));
        Self { path, meta: OnceLock::new(), state }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The id in the name of a file of an agent that runs inside another's process.
    pub(crate) fn agent_id(&self) -> Option<&str> {
        self.path.file_stem()?.to_str()?.strip_prefix("agent-")
    }

    /// Reads what is new in those files, on all cores if that is much.
    pub(crate) fn read_all<'a>(
        op: Operation<'_>,
        files: impl Iterator<Item = (&'a Self, Depth)>,
    ) -> Result<()> {
        let mut due = Vec::new();
        for (file, depth) in files {
            due.extend(
                op.wait_for_lock(&file.state)?.want(depth).map(|bytes| (bytes, file, depth)),
            );
        }
        due.sort_by_key(|(bytes, ..)| Reverse(*bytes));
        let others = due.iter().skip(1).fold(0_u64, |sum, (bytes, ..)| sum.saturating_add(*bytes));
        parallel::try_map(&due, others > BYTES_WORTH_THREADS, |(_, file, depth)| {
            file.read(op, *depth)
        })
        .map(drop)
    }

    /// A failure that concerns this file alone is kept as its problem, and tried again next time.
    pub(super) fn read(&self, op: Operation<'_>, depth: Depth) -> Result<()> {
        op.wait_for_lock(&self.state)?.read(op, depth)
    }

    /// Brings the view up to date. `Rewritten` means that its earlier records no longer hold.
    pub(crate) fn update(&self, op: Operation<'_>, view: &mut FileView) -> Result<Growth> {
        let state = &mut *op.wait_for_lock(&self.state)?;
        state.check_last_line(op)?;
        let has_meta = self.meta.get().is_some();
        if view.revision == state.revision && view.has_meta == has_meta {
            return Ok(Growth::Unchanged);
        }
        let is_rewritten = view.restarts != state.restarts && view.revision != 0;
        let mut records = if is_rewritten { Vec::new() } else { std::mem::take(&mut view.records) };
        records.extend_from_slice(&state.records[records.len()..]);
        let cut_off = state.is_cut_off.then(|| {
            let error = Error::corrupt("the last line is no whole row, and has no newline");
            error.with_remedy("Check that the file was copied to its end").at(&self.path)
        });
        let mut problems = state.skipped.to_vec();
        problems
            .extend(cut_off.iter().chain(&state.failure).map(|error| Problem::new(error, None)));
        *view = FileView {
            facts: Arc::clone(&state.summary.facts),
            records,
            dates: state.tail.dates(),
            problems,
            failure: state.failure.clone(),
            has_meta,
            revision: state.revision,
            restarts: state.restarts,
        };
        Ok(if is_rewritten { Growth::Rewritten } else { Growth::Grown })
    }
}

impl ReadState {
    fn new(path: PathBuf) -> Self {
        let (summary, records, skipped, failure) = Default::default();
        let tail = Tail::new(path);
        Self {
            tail,
            summary,
            records,
            skipped,
            failure,
            is_cut_off: false,
            keeps_texts: false,
            revision: 0,
            restarts: 0,
        }
    }

    /// Notes how much is wanted, and gives about how many bytes that leaves to read, if any.
    fn want(&mut self, depth: Depth) -> Option<u64> {
        self.keeps_texts |= depth == Depth::Everything;
        if self.keeps_texts && self.summary.skips_texts {
            return Some(self.tail.offset());
        }
        // The read reports the failure.
        self.tail.unread().unwrap_or(Some(0)).or(self.failure.as_ref().map(|_| 0))
    }

    fn read(&mut self, op: Operation<'_>, depth: Depth) -> Result<()> {
        if self.keeps_texts && self.summary.skips_texts {
            self.restart();
        }
        let mut growth = self.read_on(op, depth);
        // A file that is rewritten over and over is left for the next call.
        for _ in 0..3 {
            if growth == Ok(Growth::Rewritten) {
                self.restart();
                growth = self.read_on(op, depth);
            }
        }
        match growth {
            Ok(Growth::Rewritten) => self.restart(),
            Ok(Growth::Unchanged) => {}
            _ => self.revision += 1,
        }
        // What was read before a failure is kept, since the next read goes on after it.
        self.keep_records();
        let failure = Error::set_aside(growth.map(drop))?;
        self.revision += u64::from(self.failure != failure);
        self.failure = failure;
        Ok(())
    }

    fn read_on(&mut self, op: Operation<'_>, depth: Depth) -> Result<Growth> {
        let Self { tail, summary, skipped, keeps_texts, .. } = self;
        let path = tail.path().to_owned();
        let is_enough =
            |summary: &FileSummary| depth == Depth::Head && summary.facts.head.is_complete;
        tail.read(op, |line, offset| {
            summary.skips_texts |= depth == Depth::Counts && !*keeps_texts;
            if line.as_ref().is_ok_and(|line| summary.passes_over(line)) {
                return ControlFlow::Continue(());
            }
            let mut is_unclear = false;
            let take = |row: &Row<'_>| {
                is_unclear |= row.usage().is_some_and(|usage| usage.is_unclear);
                summary.take(row);
            };
            let lost = line.map_or_else(Some, |line| line::for_each_row(line, offset, take));
            let unclear = is_unclear.then(|| {
                let reason = format!("the row at byte {offset} has a token count that is no count");
                Error::corrupt(reason).with_remedy("Check the gateway or the tool that wrote it")
            });
            lost.into_iter().chain(unclear).for_each(|error| skipped.add(None, || error.at(&path)));
            if is_enough(summary) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    fn check_last_line(&mut self, op: Operation<'_>) -> Result<()> {
        let is_quiet =
            |dates: FileDates| dates.modified.elapsed().is_ok_and(|age| age > UNFINISHED_LINE);
        let is_due = self.tail.has_unfinished_line() && self.tail.dates().is_some_and(is_quiet);
        if is_due == self.is_cut_off {
            return Ok(());
        }
        if is_due {
            let take = |line: &[u8]| Row::parse(line).map(|row| self.summary.take(&row)).is_some();
            // If it cannot be read now, it is listed like any other such line.
            Error::set_aside(self.tail.read_unfinished(op.limits().file_bytes, take))?;
            self.keep_records();
        }
        self.is_cut_off = is_due && self.tail.has_unfinished_line();
        self.revision += 1;
        Ok(())
    }

    fn keep_records(&mut self) {
        let mut records = std::mem::take(&mut self.summary.records);
        records.responses.shrink_to_fit();
        self.records.extend((!records.is_empty()).then(|| Arc::new(records)));
    }

    fn restart(&mut self) {
        *self = Self {
            keeps_texts: self.keeps_texts,
            revision: self.revision + 1,
            restarts: self.restarts + 1,
            ..Self::new(self.tail.path().to_owned())
        };
    }
}
