//! The public handle of a job that has been started.

use std::{
    fmt, mem,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use super::{
    handle::Agent,
    job::{JobProgress, ProgressState},
};
use crate::{
    error::Result,
    model::{RunResult, TimelineEntry},
    store::{Operation, ReturnedItems, Store, timed_out},
};

/// A poll that follows another closely lets entries gather for this long, since waking costs more
/// than they do.
const GATHERING: Duration = Duration::from_millis(15);

/// What happens in one job: its prompt, each piece of text as it is written, the whole texts, the tool
/// calls, the permissions, the spend and the end of its turn, as a timeline's entries.
///
/// Iterate it, and then take its [`result`](Self::result). If the job fails, the last item is that
/// error. Dropping or closing it early interrupts the job, and so does cancelling a wait on it.
///
/// ```no_run
/// use hive_core::EntryKind;
///
/// # let root = tempfile::tempdir()?;
/// # let hive = hive_core::Hive::open(&root)?;
/// # let agent = hive.spawn(hive_core::SpawnOptions::new().program("/opt/claude"))?;
/// for entry in agent.stream("Plan it")? {
///     if let EntryKind::TextDelta { text, .. } = entry?.kind {
///         print!("{text}");
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct JobStream {
    store: Store,
    shared: Arc<SharedStream>,
}

struct SharedStream {
    /// An agent without a team would stop with its last handle.
    agent: Agent,
    progress: Arc<JobProgress>,
    is_closed: AtomicBool,
    /// Whether an iteration has given the job's end.
    is_over: AtomicBool,
    /// What an iteration has polled, and has yet to give.
    polled: ReturnedItems<TimelineEntry>,
    polled_at: Mutex<Option<Instant>>,
}

impl JobStream {
    pub(super) fn new(agent: &Agent, progress: Arc<JobProgress>) -> Self {
        let (is_closed, is_over, polled, polled_at) = Default::default();
        let shared =
            SharedStream { agent: agent.clone(), progress, is_closed, is_over, polled, polled_at };
        // The agent's timeout is for locks, and no limit to a job.
        Self { store: agent.store.clone(), shared: Arc::new(shared) }.with_timeout(None)
    }

    wait_controls!(store);

    /// The entries since the last poll, waiting up to `timeout` for the first. It is empty at the
    /// deadline, and at once after the last entry of a job that has succeeded.
    ///
    /// # Errors
    ///
    /// After the last entry of a job that has failed, the error that [`Agent::run`] would give.
    pub fn poll(&self, timeout: Duration) -> Result<Vec<TimelineEntry>> {
        self.shared.agent.slot.origin.check("job")?;
        if let Some(left) = self.shared.polled.take()? {
            return Ok(left);
        }
        let op = self.store.begin_for(timeout);
        let since = self.polled_at().map_or(GATHERING, |time| time.elapsed());
        let gathering = op.restarted(GATHERING.saturating_sub(since).min(timeout));
        self.wait(gathering, false, |state| state.end.as_ref().map(drop))?;
        let found = self.wait(op, true, |state| match state.entries.is_empty() {
            true => state.end.clone().map(|end| end.map(|_| Vec::new())),
            false => Some(Ok(mem::take(&mut state.entries))),
        })?;
        *self.polled_at() = Some(Instant::now());
        found.unwrap_or(Ok(Vec::new()))
    }

    /// Waits for the job to end, and gives what [`Agent::run`] would. If this handle has a timeout,
    /// it fails as `timeout` after that, and the job goes on.
    pub fn result(&self) -> Result<RunResult> {
        self.shared.agent.slot.origin.check("job")?;
        let op = self.store.begin_for(self.store.options.timeout.unwrap_or(Duration::MAX));
        let end = self.wait(op, false, |state| state.end.clone())?;
        end.unwrap_or_else(|| Err(timed_out("the job has not ended yet".into())))
    }

    /// Whether it has been closed.
    pub fn is_closed(&self) -> bool {
        self.shared.is_closed.load(Ordering::Relaxed)
    }

    /// Ends an iteration, and interrupts the job unless that has ended. It does not wait.
    pub fn close(&self) {
        self.shared.is_closed.store(true, Ordering::Relaxed);
        self.shared.progress.cancel();
    }

    /// Whether the job has ended, and no entry is left to poll.
    pub(crate) fn is_drained(&self) -> bool {
        let state = self.shared.progress.state();
        state.end.is_some() && state.entries.is_empty()
    }

    fn polled_at(&self) -> MutexGuard<'_, Option<Instant>> {
        self.shared.polled_at.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` at the deadline. If it is cancelled, it waits for the job to end, and fails with what that
    /// had come to.
    fn wait<T>(
        &self,
        op: Operation<'_>,
        wants_entries: bool,
        find: impl Fn(&mut ProgressState) -> Option<T>,
    ) -> Result<Option<T>> {
        let (progress, me) = (&self.shared.progress, thread::current());
        loop {
            let mut state = progress.state();
            state.waiters.retain(|(thread, _)| thread.id() != me.id());
            let (found, remaining) = (find(&mut state), op.remaining());
            if found.is_some() || remaining.is_zero() {
                return Ok(found);
            }
            state.waiters.push((me.clone(), wants_entries));
            drop(state);
            if op.park(remaining).is_err() {
                progress.cancel();
                // A job that has just succeeded gives its result after all.
                Self { store: self.store.detached(), ..self.clone() }.result()?;
            }
        }
    }
}

impl Iterator for JobStream {
    type Item = Result<TimelineEntry>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_closed() || self.shared.is_over.load(Ordering::Relaxed) {
            return None;
        }
        let next = self.shared.polled.next(|| self.poll(Duration::MAX)).transpose();
        self.shared.is_over.fetch_or(!matches!(next, Some(Ok(_))), Ordering::Relaxed);
        next
    }
}

impl Drop for SharedStream {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

impl fmt::Debug for JobStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JobStream").field(&self.shared.agent.name()).finish()
    }
}
