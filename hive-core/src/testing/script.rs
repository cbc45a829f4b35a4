//! What a fake agent's handles share with the thread that runs it.

use std::{
    collections::{HashSet, VecDeque},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    thread,
    time::Duration,
};

use serde_json::Value;

use super::{
    closed,
    host::{FakeHost, FakeIdentity},
    run::FakeRun,
};
use crate::{
    error::{Error, Result},
    logging,
    model::{FakeCallOptions, FakeSpend, Problem},
    store::{Operation, Store, timed_out},
};

/// A run that is on its way out has ended well within this.
const LONGEST_EXIT: Duration = Duration::from_secs(1);

/// What one response does.
#[derive(Clone)]
pub(super) enum FakeAction {
    Say(String),
    Deliver(Value),
    Think(String),
    Compact(String),
    Rename(String),
    /// It takes effect as the next turn starts.
    Rewind,
    Call(String, FakeCallOptions),
    /// These two become calls once the sender, or the request, is known.
    Reply(String),
    AnswerShutdown(Value),
    /// With the HTTP status.
    Fail(String, u64),
    Write(PathBuf, String),
    Halt,
    RateLimit(Duration),
    Crash(String),
}

pub(super) struct FakeScript {
    pub(super) name: String,
    pub(super) store: Store,
    state: Mutex<ScriptState>,
}

#[derive(Default)]
pub(super) struct ScriptState {
    pub(super) responses: VecDeque<(FakeAction, FakeSpend)>,
    pub(super) spend: FakeSpend,
    pub(super) heard: Vec<String>,
    pub(super) problems: Vec<Problem>,
    pub(super) is_asked_to_exit: bool,
    /// The sessions whose latest turn has not ended.
    pub(super) mid_turn: HashSet<String>,
    pub(super) usual_response: Option<(FakeAction, FakeSpend)>,
    is_running: bool,
    is_closed: bool,
}

impl FakeScript {
    pub(super) fn new(name: &str, store: &Store) -> Arc<Self> {
        Arc::new(Self { name: name.to_owned(), store: store.clone(), state: Mutex::default() })
    }

    pub(super) fn update<T>(&self, work: impl FnOnce(&mut ScriptState) -> T) -> T {
        work(&mut self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn next_response(&self) -> Option<(FakeAction, FakeSpend)> {
        self.update(|state| state.responses.pop_front().or_else(|| state.usual_response.clone()))
    }

    /// Takes the next action if it is a rewind.
    pub(super) fn take_rewind(&self) -> bool {
        self.update(|state| {
            let is_next = matches!(state.responses.front(), Some((FakeAction::Rewind, _)));
            is_next && state.responses.pop_front().is_some()
        })
    }

    pub(super) fn report(&self, error: Error) {
        logging::agent_problem(&self.name, &error);
        self.update(|state| state.problems.push(Problem::new(&error.at(self.store.root()), None)));
    }

    /// Plays it on a new thread, in the host that `open` gives.
    pub(super) fn start<H: FakeHost + 'static>(
        self: &Arc<Self>,
        op: Operation<'_>,
        open: impl FnOnce() -> Result<(H, FakeIdentity)>,
    ) -> Result<()> {
        let claim = |state: &mut ScriptState| match state {
            ScriptState { is_closed: true, .. } => Err(closed()),
            ScriptState { is_running: true, .. } => Ok(None),
            _ => {
                (state.is_running, state.is_asked_to_exit) = (true, false);
                Ok(Some(RunningFake(Arc::clone(self))))
            }
        };
        let running = op.restarted(LONGEST_EXIT).wait_for(|_| self.update(claim))?;
        let running = running.ok_or_else(|| {
            let reason = format!("the fake agent {:?} is running already", self.name);
            Error::conflict(reason, "Have it `quit` first, or use another name")
        })?;
        let (host, identity) = open()?;
        let run = FakeRun::new(Arc::clone(self), Box::new(host), identity);
        let thread = thread::Builder::new().name("hive-fake".into()).spawn(move || {
            run.play();
            drop(running);
        });
        thread.map(drop).map_err(|error| Error::io("start a thread", op.root(), error))
    }

    pub(super) fn stop(&self, op: Operation<'_>) -> Result<()> {
        self.update(|state| state.is_asked_to_exit = true);
        let stopped = op.wait_for(|_| Ok(self.update(|state| !state.is_running).then_some(())))?;
        stopped.ok_or_else(|| timed_out(format!("the fake agent {:?} did not exit", self.name)))
    }

    /// Stops it for good.
    pub(super) fn close(&self, op: Operation<'_>) -> Result<()> {
        self.update(|state| state.is_closed = true);
        self.stop(op)
    }
}

/// The script counts as running for as long as this lasts.
struct RunningFake(Arc<FakeScript>);

impl Drop for RunningFake {
    fn drop(&mut self) {
        self.0.update(|state| state.is_running = false);
    }
}
