//! Everything that the agents of some files did, as steps in the order of their times.
//!
//! A conversation keeps only each step's position. So a long backlog is given in batches, and the
//! `loader` reads the rows of one batch again for their texts.

mod loader;

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap, VecDeque},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;

pub(crate) use self::loader::StepLoader;
use super::{
    attribution::Owner,
    conversation::{
        facts::Facts,
        records::{MailRecord, MailTrace, Records, StepPosition},
    },
    file::{FileView, TranscriptFile},
    reader::{Place, Reader, RecordCursor, Writer},
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        journal::SourceKey,
        transcript::{direct::ShownMail, task_event::TaskEvent, tool::TaskCall},
    },
    model::{EntryKind, Problem, TurnOutcome},
    store::{Operation, tail::LinesByOffset},
};

/// About how many bytes of rows one batch has. A row counts for at most the second size, since a
/// step's texts are cut.
const BATCH_BYTES: u64 = 2 << 20;
const LONGEST_ROW: u64 = 64 << 10;

/// A file whose writer is unknown is left until it has been quiet for this long, since a later row
/// can still tell.
const UNKNOWN_WRITER: Duration = Duration::from_secs(60);

pub(crate) struct Step {
    /// What a journal knows it by.
    pub(crate) keys: Vec<SourceKey>,
    pub(crate) time: Timestamp,
    /// The latest time in its file so far. A file's order holds, even where its times go backwards.
    pub(crate) order: Timestamp,
    pub(crate) writer: Arc<Writer>,
    pub(crate) content: StepContent,
    /// It gives no entry, and only tells what later steps build on.
    pub(crate) is_past: bool,
}

#[allow(clippy::large_enum_variant, reason = "most steps are entries")]
pub(crate) enum StepContent {
    Entry(EntryKind),
    Mail(Arc<MailRecord>),
    Background(Arc<TaskEvent>),
    /// A call that was made at that time has changed a task.
    Task(TaskCall, Timestamp),
}

#[derive(Default)]
pub(crate) struct Steps {
    pub(crate) loader: StepLoader,
    /// For a timeline that started from some moment on, how long each file was then.
    pub(crate) past: HashMap<PathBuf, u64>,
    cursors: Vec<StepCursor>,
    /// Each cursor's number, by the address of its file.
    numbers: HashMap<usize, usize>,
    /// For the sessions that its files have copied rows from.
    outside: RecordCursor,
}

/// How far one file's steps have been given.
struct StepCursor {
    file: Arc<TranscriptFile>,
    writer: Arc<Writer>,
    restarts: u64,
    /// How many of the file's records it has had, those that have steps left, and how many steps
    /// of the first of these have been given.
    known: usize,
    left: VecDeque<Arc<Records>>,
    given: usize,
    /// The latest time so far, in milliseconds.
    order: i64,
    /// The offset of the last row that another file has had before.
    last_copy: Option<u64>,
    /// The rows before that offset are past, and so are their steps that were known at the first look.
    /// A turn's end can be found later, and has its last row's offset.
    past_bytes: u64,
    past_steps: usize,
}

impl Steps {
    /// Takes in the steps that the reader has found, of one member or of everyone.
    pub(crate) fn follow(
        &mut self,
        reader: &Reader,
        member: Option<&str>,
        is_last: bool,
        now: Timestamp,
    ) {
        self.outside.restart_if_due(reader);
        let mut files = Vec::new();
        for (number, file) in reader.files.iter().enumerate() {
            let is_quiet =
                clock::between(file.view.modified().unwrap_or(now), now) > UNKNOWN_WRITER;
            let is_due =
                file.has_writer() || (file.owner == Owner::Unknown && (is_last || is_quiet));
            let is_wanted = member.is_none() || file.member() == member;
            if file.place == Place::Outside {
                let records = self.outside.take(number, file);
                for response in records.iter().flat_map(|it| &it.responses) {
                    self.loader.tally.add(response.key, response.tokens);
                }
            } else if is_wanted && is_due && self.has_more(&file.file, &file.view) {
                files.push(file);
            }
        }
        // Of two files with the same rows, the original must be read first. Of a teammate's files,
        // which copy each other, the longest is, since a shorter one may still be being written.
        files.sort_by_key(|file| {
            let Facts { head, written_until, .. } = &*file.view.facts;
            let length = (file.place == Place::Nested).then_some(Reverse(written_until));
            (head.started, length, file.precedence())
        });
        for file in files {
            self.follow_file(&file.file, &file.view, reader.writer_of(file));
        }
    }

    pub(super) fn follow_file(&mut self, file: &Arc<TranscriptFile>, view: &FileView, by: Writer) {
        let (file, writer, restarts) = (Arc::clone(file), Arc::new(by), view.restarts);
        let number = *self.numbers.entry(Arc::as_ptr(&file).addr()).or_insert(self.cursors.len());
        let (known, left, given, order, last_copy, past_bytes, past_steps) = Default::default();
        let mut new = StepCursor {
            file,
            writer,
            restarts,
            known,
            left,
            given,
            order,
            last_copy,
            past_bytes,
            past_steps,
        };
        match self.cursors.get_mut(number) {
            Some(cursor) if cursor.restarts == restarts => cursor.writer = new.writer,
            Some(cursor) => *cursor = new,
            None => {
                // A file that has become shorter has been rewritten, and all of it may be new.
                let past =
                    self.past.get(new.file.path()).filter(|length| **length <= view.length());
                new.past_bytes = past.copied().unwrap_or(0);
                new.past_steps = view.records.iter().map(|records| records.steps.len()).sum();
                self.cursors.push(new);
            }
        }
        let cursor = &mut self.cursors[number];
        let records = view.records.iter().skip(cursor.known).filter(|it| !it.steps.is_empty());
        cursor.left.extend(records.cloned());
        cursor.known = view.records.len();
    }

    /// False for a problem that only says of a file that it has yet to follow, that its writer is unknown.
    pub(crate) fn is_settled(&self, problem: &Problem) -> bool {
        problem.kind != ErrorKind::Ambiguous
            || self.cursors.iter().any(|it| it.file.path() == problem.path)
    }

    /// Passes over all that it has taken in so far.
    pub(crate) fn skip_backlog(&mut self) {
        for cursor in &mut self.cursors {
            (cursor.left, cursor.given) = Default::default();
        }
    }

    /// The next batch, oldest first, and the time at which the rest begin if there are more.
    /// After a failure, the next call gives what this one had loaded.
    pub(crate) fn take(&mut self, op: Operation<'_>) -> Result<(Vec<Step>, Option<Timestamp>)> {
        let (counts, mut rest) = self.next_batch();
        for (cursor, count) in self.cursors.iter_mut().zip(counts).filter(|(_, count)| *count > 0) {
            // The reader lists a file that cannot be read. A later look tries it again.
            if Error::set_aside(cursor.load(op, count, &mut self.loader))?.is_some() {
                rest = None;
            }
        }
        let mut steps = std::mem::take(&mut self.loader.steps);
        steps.sort_by_key(|step| step.order);
        Ok((steps, rest))
    }

    pub(crate) fn take_all(&mut self, op: Operation<'_>) -> Result<Vec<Step>> {
        loop {
            let (steps, rest) = self.take(op)?;
            if rest.is_none() {
                return Ok(steps);
            }
            self.loader.steps = steps;
        }
    }

    fn has_more(&self, file: &Arc<TranscriptFile>, view: &FileView) -> bool {
        let cursor = self.numbers.get(&Arc::as_ptr(file).addr()).map(|at| &self.cursors[*at]);
        // The steps of a file that is gone are kept, so that their loss is reported.
        view.is_there()
            && cursor
                .is_none_or(|it| (it.restarts, it.known) != (view.restarts, view.records.len()))
    }

    /// How many steps of each file the next batch has, and the time of the first step after it.
    fn next_batch(&self) -> (Vec<usize>, Option<Timestamp>) {
        let mut positions = Vec::from_iter(self.cursors.iter().map(StepCursor::positions));
        let (mut counts, mut next, mut bytes) = (vec![0; positions.len()], BinaryHeap::new(), 0);
        for (number, cursor) in self.cursors.iter().enumerate() {
            if let Some(step) = positions[number].next() {
                next.push(Reverse((cursor.order.max(step.millis), number, step.offset)));
            }
        }
        while let Some(Reverse((order, number, offset))) = next.pop() {
            if bytes >= BATCH_BYTES {
                return (counts, Some(clock::from_millisecond(order)));
            }
            counts[number] += 1;
            if let Some(step) = positions[number].next() {
                bytes += step.offset.saturating_sub(offset).min(LONGEST_ROW);
                next.push(Reverse((order.max(step.millis), number, step.offset)));
            }
        }
        (counts, None)
    }
}

impl StepCursor {
    fn positions(&self) -> impl Iterator<Item = &StepPosition> {
        let first = self.left.front().map_or(&[][..], |records| &records.steps[self.given..]);
        first.iter().chain(self.left.iter().skip(1).flat_map(|records| &records.steps))
    }

    fn load(&mut self, op: Operation<'_>, count: usize, loader: &mut StepLoader) -> Result<()> {
        let file = Arc::clone(&self.file);
        let mut lines = LinesByOffset::open(op, file.path())?;
        for _ in 0..count {
            let Some(records) = self.left.front().cloned() else { break };
            let position = &records.steps[self.given];
            self.order = self.order.max(position.millis);
            loader.load(op, position, self, &mut lines)?;
            self.past_steps = self.past_steps.saturating_sub(1);
            self.given += 1;
            if self.given == records.steps.len() {
                self.left.pop_front();
                self.given = 0;
            }
        }
        Ok(())
    }
}

impl From<EntryKind> for StepContent {
    fn from(entry: EntryKind) -> Self {
        Self::Entry(entry)
    }
}

impl Step {
    /// The message that it shows to its model, if it is such a step.
    pub(crate) fn shown(&self) -> Option<&ShownMail> {
        let StepContent::Mail(record) = &self.content else { return None };
        if let MailTrace::Shown(mail) = &record.trace { Some(mail) } else { None }
    }
}

/// The text with which a turn answered a question, or why it has none.
pub(crate) fn final_text_of(
    member: &str,
    outcome: TurnOutcome,
    text: String,
    error: Option<String>,
) -> Result<String> {
    let how = match outcome {
        TurnOutcome::Completed if !text.trim().is_empty() => return Ok(text),
        TurnOutcome::Completed => "ended without a word".to_owned(),
        TurnOutcome::Interrupted => "was interrupted".to_owned(),
        TurnOutcome::CutOff => "was cut off".to_owned(),
        TurnOutcome::Failed | TurnOutcome::Halted => {
            format!("failed: {}", error.unwrap_or_default().trim_end_matches('.'))
        }
    };
    // A session drops an exact repeat.
    let remedy = "Ask again, in other words";
    Err(Error::conflict(format!("the turn in which {member} had the question {how}"), remedy))
}
