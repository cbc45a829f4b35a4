//! What an agent's handles share with the thread that runs it.

use std::{
    collections::{HashMap, VecDeque},
    sync::{
        MutexGuard,
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread::ThreadId,
    time::Duration,
};

use jiff::Timestamp;

use super::{connection::Caller, runner::Call};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{agents::AgentRecord, releases::LONGEST_START},
    logging,
    model::{AgentFunctions, Budget, Key, Problem, ResumeOptions, Variables},
    store::{
        Operation, WriterLock,
        fork::{ForkSafeMutex, Origin},
    },
};

pub(super) const MOST_PROBLEMS: usize = 100;

/// How often a wait for the runner looks at the cancel token.
const CANCEL_CHECK: Duration = Duration::from_millis(10);

pub(crate) struct AgentSlot {
    pub(crate) name: String,
    /// The id of its record.
    pub(crate) id: String,
    /// Held for the whole of a start or a stop. A runner never takes it.
    pub(crate) transition: ForkSafeMutex<()>,
    state: ForkSafeMutex<SlotState>,
    pub(super) origin: Origin,
}

#[derive(Default)]
pub(crate) struct SlotState {
    pub(crate) record: AgentRecord,
    /// `None` until this program has been given them.
    pub(crate) env: Option<Variables>,
    pub(crate) functions: AgentFunctions,
    /// The queue of its runner, while it has one.
    pub(crate) inputs: Option<Caller>,
    /// That runner has started to end its process.
    pub(crate) is_ending: bool,
    pub(crate) problems: VecDeque<Problem>,

    // The rest is a member's alone. It is here because it changes together with the above.
    /// Its lead has been closed, so no mail is to resume it.
    pub(crate) is_released: bool,
    /// The thread that waits for mail to resume it.
    pub(crate) mail_waiter: Option<ThreadId>,
    /// Mail that is not to resume it, or not again.
    pub(crate) old_mail: HashMap<Key<String>, Option<Timestamp>>,
    /// Its process has ended, and its record or a notice is still to be written.
    pub(crate) is_unsettled: bool,
    /// Held while it has a runner, waits for mail or is unsettled, so that no other program runs it.
    pub(crate) locks: Vec<WriterLock>,
}

impl AgentSlot {
    pub(crate) fn new(record: AgentRecord) -> Self {
        Self {
            name: record.name.clone(),
            id: record.id.clone(),
            transition: ForkSafeMutex::default(),
            state: ForkSafeMutex::new(SlotState { record, ..SlotState::default() }),
            origin: Origin::here(),
        }
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut SlotState) -> T) -> Result<T> {
        self.origin.check("agent")?;
        Ok(work(&mut *self.state.lock()?))
    }

    /// [`with`](Self::with), for Hive's own threads, which no fork copies, and for getters, which in a
    /// forked child show the state at the fork.
    pub(crate) fn update<T: Default>(&self, work: impl FnOnce(&mut SlotState) -> T) -> T {
        self.state.lock().map(|mut state| work(&mut state)).unwrap_or_default()
    }

    pub(crate) fn add_problem(&self, problem: Problem) {
        let is_new = self.update(|state| {
            if state.problems.contains(&problem) {
                return false;
            }
            state.problems.push_back(problem.clone());
            state.problems.drain(..state.problems.len().saturating_sub(MOST_PROBLEMS));
            true
        });
        if is_new {
            logging::agent_problem(&self.name, &problem.reason);
        }
    }

    pub(crate) fn begin_transition(&self, op: Operation<'_>) -> Result<MutexGuard<'_, ()>> {
        let guard = patient(op).lock(&self.transition)?;
        guard.ok_or_else(|| self.too_slow("finish starting or stopping"))
    }

    /// Gives the options to an agent that runs, and says whether it does. It first waits for a runner
    /// that is on its way out.
    pub(crate) fn resume_running(
        &self,
        op: Operation<'_>,
        options: &ResumeOptions,
    ) -> Result<bool> {
        Budget::check_dollars(options.dollar_budget)?;
        let look = |_| {
            self.with(|state| match &state.inputs {
                Some(_) if state.is_ending => None,
                Some(_) if state.record.settings.work.lacks(&options.functions) => {
                    let reason =
                        format!("{} is running without that gate or those tools", self.name);
                    Some(Err(Error::conflict(reason, "`stop` it first")))
                }
                Some(_) => {
                    state.record.settings.apply(options);
                    state.env = options.env.clone().or(state.env.take());
                    state.functions = state.functions.updated(&options.functions);
                    Some(Ok(true))
                }
                None => Some(Ok(false)),
            })
        };
        op.wait_for(look)?.ok_or_else(|| self.too_slow("finish stopping"))?
    }

    /// False if it has no runner.
    pub(super) fn send(&self, call: Call) -> Result<bool> {
        Ok(self.with(|state| state.inputs.clone())?.is_some_and(|inputs| inputs.send(call)))
    }

    /// Has the runner do something. `None` if there is none, or it has ended instead.
    pub(crate) fn request<T>(
        &self,
        op: Operation<'_>,
        call: impl FnOnce(Sender<T>) -> Call,
        what: &str,
    ) -> Result<Option<T>> {
        op.check_cancelled()?;
        let (reply, replies) = mpsc::channel();
        if !self.send(call(reply))? {
            return Ok(None);
        }
        loop {
            match replies.recv_timeout(CANCEL_CHECK) {
                Ok(value) => return Ok(Some(value)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(_) if op.remaining().is_zero() => return Err(self.too_slow(what)),
                Err(_) => op.check_cancelled()?,
            }
        }
    }

    fn too_slow(&self, what: &str) -> Error {
        let reason = format!("{} did not {what} in time", self.name);
        Error::new(ErrorKind::Timeout, reason, "Try again with a longer timeout, or stop it")
    }
}

pub(super) fn not_running(name: &str) -> Error {
    Error::conflict(format!("{name} is not running"), "Resume it first")
}

/// The clock of a call that starts a client, or waits for one to start.
pub(crate) fn patient(op: Operation<'_>) -> Operation<'_> {
    if op.store().options.timeout.is_some() { op } else { op.store().begin_or(LONGEST_START) }
}
