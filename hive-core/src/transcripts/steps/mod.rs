//! Everything that the agents of a team or a session did, as steps in order.
//!
//! The index keeps no texts of turns or tools, so each `file` is read again here. The `decoder`
//! turns its `ordered_rows` into steps, with the help of `turn_ends` and `spend`, and the `queue`
//! holds them.

mod decoder;
mod file;
mod ordered_rows;
mod queue;
mod session_tail;
mod spend;
mod turn_ends;

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;

pub(crate) use self::{
    decoder::Progress,
    queue::{News, Step},
    session_tail::SessionTail,
};
use self::{decoder::Writer, file::StepFile, queue::StepQueue};
use super::{
    activity::{LeadStatus, TeamActivity},
    attribution::Owner,
    reader::{FollowedFile, Place, Reader},
    source::TranscriptScope,
    whole_root::RootTranscripts,
};
use crate::{
    error::{ErrorKind, Result},
    format::journal::SourceKey,
    model::{ModelUsage, Problem},
    store::Operation,
};

/// A file whose writer is unknown is left unread until it has been quiet for this long, since a
/// later row can still tell.
const UNKNOWN_WRITER: Duration = Duration::from_secs(60);

pub(crate) struct TranscriptSteps {
    root: RootTranscripts,
    reader: Reader,
    /// Whose files to read, if not everyone's.
    only: Option<String>,
    files: Vec<StepFile>,
    numbers: HashMap<PathBuf, usize>,
    /// The files that will give a step without another row, once enough time has passed.
    waiting: BTreeSet<usize>,
    /// How many records of each file of another session have been taken in.
    outside: HashMap<PathBuf, usize>,
    progress: HashMap<String, Progress>,
    queue: StepQueue,
}

impl TranscriptSteps {
    pub(crate) fn new(root: &RootTranscripts) -> Self {
        let (reader, only, files, numbers, waiting, outside, progress, queue) = Default::default();
        Self { root: root.clone(), reader, only, files, numbers, waiting, outside, progress, queue }
    }

    /// One member's steps, from about the present end of its files.
    pub(crate) fn from_now(
        op: Operation<'_>,
        root: &RootTranscripts,
        scope: TranscriptScope,
        member: &str,
    ) -> Result<Self> {
        let mut steps = Self { only: Some(member.to_owned()), ..Self::new(root) };
        for number in steps.find_files(op, scope, false)? {
            steps.files[number].skip_to_end(op)?;
        }
        Ok(steps)
    }

    /// Has the step with that key left out, since an earlier reader has had it.
    pub(crate) fn pass_over(&mut self, key: SourceKey) {
        self.queue.claim(key);
    }

    /// Has that much of the response with that key left out, for the same reason.
    pub(crate) fn pass_over_spend(&mut self, key: SourceKey, usage: ModelUsage) {
        self.queue.spend.restore(key, usage);
    }

    /// Has that session followed, since an earlier reader found it in the lead's record.
    pub(crate) fn add_lead_session(&mut self, id: String) {
        self.reader.recorded_ids.insert(id);
    }

    pub(crate) fn recorded_sessions(&self) -> &BTreeSet<String> {
        &self.reader.recorded_ids
    }

    /// Finds the files, and reads what is new in all of them. `is_last` says that no row will follow.
    pub(crate) fn read_all(
        &mut self,
        op: Operation<'_>,
        scope: TranscriptScope,
        is_last: bool,
    ) -> Result<()> {
        // Asked first, so that the rows which it wrote before its exit are among those read.
        let has_exited = self.queue.waits_on_lead()
            && LeadStatus::has_exited(op, self.root.index(), &self.reader)?;
        for number in self.find_files(op, scope, is_last)? {
            self.read(op, number)?;
        }
        self.queue.has_lost_lead |= has_exited;
        Ok(())
    }

    /// Reads what is new in that file. False if it is not one that is being followed.
    pub(crate) fn read_file(&mut self, op: Operation<'_>, path: &Path) -> Result<bool> {
        let Some(&number) = self.numbers.get(path) else { return Ok(false) };
        self.read(op, number).map(|()| true)
    }

    /// Notes that the member was between two turns at that time.
    pub(crate) fn note_idle(&mut self, member: &str, time: Timestamp) {
        self.queue.note_idle(member, time);
    }

    /// The new steps, oldest first.
    pub(crate) fn take(&mut self, is_last: bool) -> Vec<Step> {
        for number in Vec::from_iter(self.waiting.iter().copied()) {
            self.files[number].settle(&mut self.queue, is_last);
            self.note_progress(number);
        }
        self.queue.take(is_last)
    }

    /// Whether a later [`take`](Self::take) can give a step without a new row.
    pub(crate) fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// `None` for a member without a transcript.
    pub(crate) fn progress(&self, member: &str) -> Option<&Progress> {
        self.progress.get(member)
    }

    /// The time of the last row of any member.
    pub(crate) fn latest(&self) -> Option<Timestamp> {
        self.progress.values().map(|progress| progress.latest).max()
    }

    pub(super) fn check_readable(&self) -> Result<()> {
        self.reader.check_readable()
    }

    pub(super) fn follows_any_file(&self) -> bool {
        !self.files.is_empty()
    }

    pub(crate) fn has_files(&self) -> bool {
        self.reader.own_files().any(|(_, file)| file.view.is_there())
    }

    /// When a lead first deleted its team by a tool call, after that time.
    pub(crate) fn team_deleted_after(&self, time: Option<Timestamp>) -> Option<Timestamp> {
        self.queue.team_deletions.iter().copied().filter(|it| Some(*it) >= time).min()
    }

    /// As of the last [`read_all`](Self::read_all), as are the two calls below.
    pub(crate) fn activity(&self, op: Operation<'_>) -> Result<TeamActivity> {
        TeamActivity::of(op, self.root.index(), &self.reader)
    }

    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems = self.reader.problems();
        problems
            .retain(|it| it.kind != ErrorKind::Ambiguous || self.numbers.contains_key(&it.path));
        problems
    }

    /// The folders in which its files are, or in which further ones would appear.
    pub(crate) fn folders(&self) -> BTreeSet<&Path> {
        let files = self.reader.files.iter().filter(|file| file.place != Place::Outside);
        let of_file = files.flat_map(|file| {
            let subagents = Some(&*file.session.subagents).filter(|_| file.is_main());
            [file.file.path().parent(), subagents.and_then(Path::parent), subagents]
        });
        of_file.flatten().collect()
    }

    /// Gives the numbers of the files to read, in the order in which they became known.
    fn find_files(
        &mut self,
        op: Operation<'_>,
        scope: TranscriptScope,
        is_last: bool,
    ) -> Result<Vec<usize>> {
        self.reader.refresh(op, self.root.index(), scope)?;
        let (reader, mut numbers, mut new) = (&self.reader, Vec::new(), Vec::new());
        for file in &reader.files {
            let path = file.file.path();
            if file.place == Place::Outside {
                let records = file.view.records_after(self.outside.entry(path.into()).or_default());
                let responses = records.iter().flat_map(|it| &it.responses);
                responses.for_each(|response| self.queue.spend.pass_over(response));
            } else if let Some(&number) = self.numbers.get(path) {
                self.files[number].writer = Arc::new(Writer::of(file, reader));
                numbers.push(number);
            } else if self.is_wanted(file, is_last) {
                new.push(file);
            }
        }
        // Of two files with the same rows, the original must be read first.
        new.sort_by_key(|file| (file.view.facts.head.started, file.precedence()));
        for file in new {
            numbers.push(self.files.len());
            self.numbers.insert(file.file.path().to_owned(), self.files.len());
            self.files.push(StepFile::new(file.file.path(), Writer::of(file, reader)));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn is_wanted(&self, file: &FollowedFile, is_last: bool) -> bool {
        let Some(dates) = file.view.dates else { return false };
        match (&file.owner, &self.only) {
            (owner, Some(member)) => owner.name() == Some(member),
            (Owner::Outside, None) => false,
            (Owner::Unknown, None) => {
                is_last || dates.modified.elapsed().is_ok_and(|age| age > UNKNOWN_WRITER)
            }
            _ => true,
        }
    }

    fn read(&mut self, op: Operation<'_>, number: usize) -> Result<()> {
        let outcome = self.files[number].read(op, &mut self.queue);
        self.note_progress(number);
        // What is wrong with the file is left for the index to list.
        outcome.map(drop)
    }

    fn note_progress(&mut self, number: usize) {
        let file = &self.files[number];
        match file.is_waiting() {
            true => self.waiting.insert(number),
            false => self.waiting.remove(&number),
        };
        if let Some((member, new)) = file.writer.member.as_ref().zip(file.progress())
            && self.progress.get(member).is_none_or(|known| known.latest <= new.latest)
        {
            self.progress.insert(member.clone(), new);
        }
    }
}
