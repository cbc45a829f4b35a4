//! Following background commands and agents to their end.

mod runs;

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, MutexGuard},
    time::Duration,
};

pub(crate) use self::runs::BackgroundRuns;
use super::{
    conversation::{Conversation, Detail},
    reader::Reader,
    source::TranscriptSource,
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::transcript::line,
    model::{BackgroundOutput, BackgroundTask},
    store::{Operation, ReturnedItems, Store, fork::ForkSafeMutex, tail},
};

/// The most output that one call gives.
const OUTPUT_BYTES: usize = 1 << 20;

/// Follows background tasks through transcripts, through lines that it is fed, or both.
///
/// Clones share what is known, so one thread can feed while another waits.
///
/// If a client is killed and the registry does not show it, its tasks never end.
#[derive(Clone)]
pub struct BackgroundTracker {
    store: Store,
    source: Option<TranscriptSource>,
    state: Arc<ForkSafeMutex<TrackerState>>,
    returned: ReturnedItems<BackgroundTask>,
}

#[derive(Default)]
struct TrackerState {
    runs: BackgroundRuns,
    /// The lines that it has been fed.
    fed: Option<Conversation>,
}

impl BackgroundTracker {
    pub(crate) fn new(store: &Store, source: Option<&TranscriptSource>) -> Self {
        let (state, returned) = Default::default();
        Self { store: store.clone(), source: source.cloned(), state, returned }
    }

    wait_controls!(store);

    /// Takes whole lines of a headless client's output or of a transcript, and ignores any other.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// let tracker = hive.background_tracker();
    /// tracker.feed(r#"{"type":"system","subtype":"task_started","task_id":"b1","description":"Build"}"#);
    /// assert!(!tracker.get("b1")?.has_ended());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn feed(&self, lines: &str) {
        // This fails only in a forked child, where every call that reads the runs then says why.
        let Ok(mut state) = self.state.lock() else { return };
        let TrackerState { runs, fed, .. } = &mut *state;
        let fed = fed.get_or_insert_with(|| Conversation::new("", Detail::InOrder));
        for text in lines.lines() {
            line::for_each_row(text.as_bytes(), 0, |row, _| fed.take(row, 0, clock::now()));
        }
        for (millis, event) in std::mem::take(&mut fed.records).background {
            runs.take(&event, clock::from_millisecond(millis), false);
        }
    }

    /// Each task's latest run, in the order that they became known.
    pub fn tasks(&self) -> Result<Vec<BackgroundTask>> {
        Ok(self.refreshed(self.store.begin())?.runs.tasks())
    }

    /// One task's latest run.
    ///
    /// # Errors
    ///
    /// `not_found` if no line has mentioned it.
    pub fn get(&self, id: &str) -> Result<BackgroundTask> {
        self.refreshed(self.store.begin())?.runs.task(id).cloned().ok_or_else(|| {
            let reason = format!("no background task has the id {id:?}");
            Error::new(ErrorKind::NotFound, reason, "Check the id, or wait for the task to start")
        })
    }

    /// The runs that have ended since the last poll, each exactly once. It waits that long for
    /// the first, and then gives none.
    pub fn poll(&self, timeout: Duration) -> Result<Vec<BackgroundTask>> {
        let ended = |runs: &mut BackgroundRuns| {
            let ended = Vec::from_iter(runs.take_ended().map(|(_, task)| task));
            (!ended.is_empty()).then_some(ended)
        };
        let runs = match self.returned.take()? {
            Some(runs) => runs,
            None => self.wait_for(timeout, ended)?.unwrap_or_default(),
        };
        Ok(self.returned.hand_out(self.store.begin(), runs))
    }

    /// Waits for the task to end. It need not have started, and [`poll`](Self::poll) still reports it.
    ///
    /// # Errors
    ///
    /// `timeout` if it has not ended by then.
    pub fn wait(&self, id: &str, timeout: Duration) -> Result<BackgroundTask> {
        let ended = |runs: &mut BackgroundRuns| {
            runs.task(id).filter(|task| task.state.is_terminal()).cloned()
        };
        if let Some(task) = self.wait_for(timeout, ended)? {
            return Ok(task);
        }
        let state = self.state.lock()?.runs.task(id).map(|task| task.state.to_string());
        let state = state.as_deref().unwrap_or("unknown");
        let reason = format!("the background task {id:?} is still {state} after {timeout:.1?}");
        Err(Error::new(ErrorKind::Timeout, reason, "Check the id, or wait again"))
    }

    /// The task's output, from 0 or from an earlier `next_offset`. An agent's is its transcript.
    /// A file that is not there yet, or no longer, is empty.
    ///
    /// # Errors
    ///
    /// `not_found` if no line has mentioned the task.
    pub fn output(&self, id: &str, offset: u64) -> Result<BackgroundOutput> {
        // The state is read first: only then does an ended task mean that no more will come.
        let task = self.get(id)?;
        let read = task.output_file.map(|path| tail::read_from(&path, offset, OUTPUT_BYTES));
        let mut bytes = read.transpose()?.unwrap_or_default();
        let finished = task.state.is_terminal() && bytes.len() < OUTPUT_BYTES;
        if !finished {
            bytes.truncate(bytes.len() - unfinished_character(&bytes));
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(BackgroundOutput { text, next_offset: offset + bytes.len() as u64, finished })
    }

    /// The session's scratchpad folder, if it has one and an output file has shown where.
    pub fn scratchpad(&self) -> Result<Option<PathBuf>> {
        let outputs = self.refreshed(self.store.begin())?.runs.output_folder.clone();
        let Some(outputs) = outputs.filter(|folder| folder.ends_with("tasks")) else {
            return Ok(None);
        };
        let folder = outputs.with_file_name("scratchpad");
        Ok(self.store.begin().folder_identity(&folder)?.map(|_| folder))
    }

    fn wait_for<T>(
        &self,
        timeout: Duration,
        look: impl Fn(&mut BackgroundRuns) -> Option<T>,
    ) -> Result<Option<T>> {
        self.store.begin_for(timeout).wait_for(|op| Ok(look(&mut self.refreshed(op)?.runs)))
    }

    fn refreshed(&self, op: Operation<'_>) -> Result<MutexGuard<'_, TrackerState>> {
        let Some(source) = &self.source else { return self.state.lock() };
        let reader = &mut *source.lock(op)?;
        let scope = match (source.find_scope)(op) {
            // A lead removes its team as it exits, and its last rows can still end a task.
            Err(error) if error.kind() == ErrorKind::NotFound && reader.scope.team.is_some() => {
                reader.scope.clone()
            }
            scope => scope?,
        };
        // The state is not locked while files are read, so that `feed` never waits long.
        let read = |reader: &mut Reader| -> Result<_> {
            reader.refresh(op, &source.index, scope.clone(), clock::now())?;
            reader.check_readable()?;
            let mut state = self.state.lock()?;
            state.runs.follow(reader);
            Ok(state)
        };
        let waits_on_lead = read(reader)?.runs.waits_on_lead();
        if waits_on_lead && reader.has_lead_exited(op, &source.index)? {
            // It may have written its last rows since the first read.
            read(reader)?.runs.lose_lead();
        }
        self.state.lock()
    }
}

impl fmt::Debug for BackgroundTracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BackgroundTracker").finish_non_exhaustive()
    }
}

/// How many of the last bytes start a character whose rest has not been written.
fn unfinished_character(bytes: &[u8]) -> usize {
    let is_start = |count: &usize| {
        let error = std::str::from_utf8(&bytes[bytes.len() - count..]).err();
        error.is_some_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(is_start).unwrap_or(0)
}
