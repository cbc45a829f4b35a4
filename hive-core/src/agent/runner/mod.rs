//! What the thread of every agent does, with or without a team: it keeps the record up to date, runs
//! the `jobs`, passes on callers' `queries`, holds the client to its limits, and sees to its `ending`.

mod ending;
mod jobs;
mod queries;
mod running;

use std::{
    collections::{HashMap, VecDeque},
    path::{Path, PathBuf},
    sync::{Arc, mpsc::Sender},
    time::{Duration, Instant},
};

use jiff::Timestamp;

use self::running::RunningJob;
pub(crate) use self::{ending::Ending, queries::Query};
use super::{
    client::{Client, ClientEvent},
    command::Invocation,
    connection::Caller,
    job::QueuedJob,
    slot::AgentSlot,
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        agents::AgentRecord,
        releases::TRANSCRIPT_DELAY,
        stream::{
            control::ControlAnswer, health::RetryNotice, input::Author, schema::ResultSchema,
        },
    },
    model::{AgentRetry, AgentState, Problem, Task, TurnOutcome},
    store::{Operation, Store},
};

/// How often a busy client's descendants are noted, on a system where they carry no stamp.
const DESCENDANTS_INTERVAL: Duration = Duration::from_secs(2);

/// A client that floods its output must not keep its mail and its budget from being looked at.
const INPUTS_PER_TICK: usize = 10_000;

/// How long a turn that must end gets to do so, before its client is killed.
const LONGEST_FORCED_END: Duration = Duration::from_secs(5);

/// What a handle asks of the runner, with the way to answer it.
pub(crate) enum Call {
    Job(QueuedJob),
    Ask(Query, Sender<Result<ControlAnswer>>),
    Interrupt(Sender<bool>),
    Say(String, Sender<Result<()>>),
    Stop(Sender<Result<Vec<Task>>>),
}

/// Gives the command for a further start of the agent with that record.
type Launcher = Box<dyn Fn(Operation<'_>, &AgentRecord) -> Result<Invocation> + Send>;

/// The owner's side of an agent's thread.
pub(crate) trait AgentDriver {
    fn runner(&mut self) -> &mut Runner;

    /// Takes an event that the runner has left to its owner, or that concerns them both.
    fn take_event(&mut self, event: ClientEvent);

    fn take_inputs(&mut self, mut patience: Duration) {
        let mut events = Vec::new();
        for _ in 0..INPUTS_PER_TICK {
            if !self.runner().client.next_events(std::mem::take(&mut patience), &mut events) {
                break;
            }
            for event in events.drain(..) {
                if let Some(event) = self.runner().take_event(event) {
                    self.take_event(event);
                }
            }
        }
    }

    /// An interrupt comes first, so that the transcript says what became of the running command.
    fn end_process(&mut self) -> Result<()> {
        let started = Instant::now();
        if self.runner().begin_end() {
            while self.runner().is_turn_ending(started) {
                self.take_inputs(super::TICK);
            }
        }
        let ended = self.runner().client.end();
        self.take_inputs(Duration::ZERO);
        ended
    }
}

pub(crate) struct Runner {
    pub(crate) client: Client,
    pub(crate) ending: Option<Ending>,
    pub(super) slot: Arc<AgentSlot>,
    pub(super) store: Store,
    /// The folder that its problems name, unless they have a path of their own.
    place: PathBuf,
    launcher: Launcher,
    /// The agent's own. A job can have another.
    schema: Option<ResultSchema>,
    silence_timeout: Option<Duration>,
    job: Option<RunningJob>,
    waiting_jobs: VecDeque<QueuedJob>,
    was_last_turn_a_job: bool,
    /// Since when those have waited behind a request to its owner.
    blocked_since: Option<Instant>,
    /// By the ids of their control requests.
    queries: HashMap<u64, (Query, Sender<Result<ControlAnswer>>)>,
    /// Those who wait for the turn to end, and those whose answer waits for the owner's next writes.
    interrupters: Vec<Sender<bool>>,
    answered_interrupters: Vec<Sender<bool>>,
    /// Since when its turn must end, and why.
    forced_end: Option<(Instant, String)>,
    /// When the session got its first line, which is in the transcript a moment later.
    first_line_at: Option<Instant>,
    has_made_context: bool,
    descendants_noted_at: Instant,
}

impl Runner {
    /// For a client that was started with that invocation.
    pub(crate) fn new(
        op: Operation<'_>,
        slot: &Arc<AgentSlot>,
        place: &Path,
        client: Client,
        invocation: &Invocation,
        launcher: Launcher,
    ) -> Self {
        let mut runner = Self {
            client,
            ending: None,
            slot: Arc::clone(slot),
            store: op.store().detached(),
            place: place.to_owned(),
            launcher,
            schema: invocation.schema.clone(),
            silence_timeout: invocation.silence_timeout,
            job: None,
            waiting_jobs: VecDeque::new(),
            was_last_turn_a_job: false,
            blocked_since: None,
            queries: HashMap::new(),
            interrupters: Vec::new(),
            answered_interrupters: Vec::new(),
            forced_end: None,
            first_line_at: None,
            has_made_context: false,
            descendants_noted_at: Instant::now(),
        };
        for problem in &invocation.problems {
            runner.report(problem);
        }
        runner
    }

    pub(crate) fn caller(&self) -> Caller {
        self.client.connection.caller.clone()
    }

    pub(crate) fn is_at_work(&self) -> bool {
        self.client.is_at_work() || self.job.as_ref().is_some_and(|job| !job.has_ended())
    }

    /// Brings the record in the slot up to date. `is_waiting` says that a request waits for its owner.
    pub(crate) fn update_record(&mut self, is_waiting: bool) {
        let state = match (is_waiting, self.is_at_work()) {
            (true, _) => AgentState::Waiting,
            (false, true) => AgentState::Working,
            (false, false) => AgentState::Idle,
        };
        self.has_made_context |=
            self.first_line_at.is_some_and(|it| it.elapsed() >= TRANSCRIPT_DELAY);
        self.slot.update(|slot| {
            let record = &mut slot.record;
            record.set_state(state, clock::now());
            (record.tokens, record.dollars) =
                (self.client.spend.tokens(), self.client.spend.dollars);
            if self.has_made_context {
                (record.has_context, record.fork_of) = (true, None);
            }
        });
    }

    /// `is_shared` says that its cost can count against another budget than its own.
    pub(crate) fn refresh_spend(&mut self, op: Operation<'_>, is_shared: bool) -> Result<()> {
        let is_limited = || self.slot.update(|it| it.record.settings.dollar_budget.is_some());
        self.client.refresh_spend(op, is_shared || is_limited())
    }

    /// Ends it if the record shows its own budget as spent. False while no budget is to be checked.
    pub(crate) fn check_budget(&mut self) -> bool {
        if self.client.is_finishing(clock::now()) {
            return false;
        }
        let overrun = self.slot.update(|slot| slot.record.allowance().overrun());
        overrun.map(|overrun| self.end_as(Ending::Budget(overrun))).is_none()
    }

    pub(crate) fn note_descendants(&mut self) -> Result<()> {
        let is_due = self.descendants_noted_at.elapsed() > DESCENDANTS_INTERVAL;
        if cfg!(target_os = "linux") || !is_due || !self.is_at_work() {
            return Ok(());
        }
        self.descendants_noted_at = Instant::now();
        self.client.connection.process.note_descendants()
    }

    /// All that is due once the owner has checked the budgets and written what it has to.
    pub(crate) fn attend(&mut self, is_waiting: bool) {
        self.client.check_gate_timeouts();
        self.check_silence(is_waiting);
        if self.ending.is_none() {
            self.attend_to_jobs(is_waiting);
        }
        if !is_waiting && !self.is_at_work() {
            self.forced_end = None;
            self.answered_interrupters.append(&mut self.interrupters);
        }
        for reply in self.answered_interrupters.drain(..) {
            let _ = reply.send(true);
        }
        if let Some((_, cause)) = self.forced_end.take_if(|it| it.0.elapsed() > LONGEST_FORCED_END)
        {
            self.end_as(Ending::Stuck(cause));
        }
        if self.client.connection.process.has_exited() {
            self.end_as(Ending::Exited);
        }
    }

    pub(crate) fn interrupt(&mut self, reply: Sender<bool>) {
        // The turn that the caller means can be that of a job which has only just come.
        self.start_next_job();
        if self.is_at_work() {
            self.interrupters.push(reply);
            self.client.interrupt();
        } else {
            let _ = reply.send(false);
        }
    }

    /// Writes the user's own words, and gives the line's `uuid`.
    pub(crate) fn say(&mut self, text: &str) -> Result<String> {
        if self.client.is_behind() {
            return Err(self.behind());
        }
        self.start_next_job();
        if self.job.is_some() {
            let reason =
                format!("{} is in a job, whose result would be about these words", self.slot.name);
            return Err(Error::conflict(reason, "Wait for the job, or `interrupt` it"));
        }
        self.restore_schema()?;
        let uuid = self.client.write_turn(text, Author::User);
        self.slot.update(|slot| {
            if slot.record.state == AgentState::Idle {
                slot.record.set_state(AgentState::Working, clock::now());
            }
        });
        Ok(uuid)
    }

    pub(crate) fn behind(&self) -> Error {
        let reason = format!("{} has too much input that it has yet to take", self.slot.name);
        Error::conflict(reason, "Wait for its turn to end, and say it again")
    }

    /// Lists a failure that no call could return.
    pub(crate) fn report(&mut self, error: &Error) {
        let problem = Problem::new(&error.clone().at(&self.place), None);
        if let Some(job) = &mut self.job {
            job.add_problem(&problem);
        }
        self.slot.add_problem(problem);
    }

    /// Gives back an event that its owner needs too.
    fn take_event(&mut self, mut event: ClientEvent) -> Option<ClientEvent> {
        match event {
            ClientEvent::Call(Call::Stop(reply)) => {
                (self.ending, self.client.is_stopping) = (Some(Ending::Asked(reply)), true);
            }
            // Their callers learn from what is dropped here that it is not running.
            ClientEvent::Call(_) if self.ending.is_some() => {}
            ClientEvent::Call(Call::Job(job)) => self.waiting_jobs.push_back(job),
            ClientEvent::Call(Call::Ask(query, reply)) => self.ask(query, reply),
            ClientEvent::Answer(id, answer) => self.take_answer(id, answer),
            ClientEvent::Problem(error) => self.report(&error),
            ClientEvent::TurnStarted { new_session } => self.start_turn(new_session),
            ClientEvent::CannotDeliver => self.refuse_schema(),
            ClientEvent::ModeChanged(mode) => self.note_mode(mode),
            ClientEvent::Responded => self
                .slot
                .update(|it| (it.record.retry, it.record.rate_limited_until) = (None, None)),
            ClientEvent::Retrying(notice, at) => self.note_retry(notice, at),
            ClientEvent::RateLimit(until) => {
                self.slot.update(|it| it.record.rate_limited_until = until)
            }
            ClientEvent::Entry(entry) => self.job.as_mut()?.add_entry(*entry),
            ClientEvent::Text(pieces, time) => self.job.as_mut()?.add_text(pieces, time),
            ClientEvent::Denied(denial) => self.job.as_mut()?.add_denial(denial),
            // A job's caller is blocked in its call, so it could not answer.
            ClientEvent::Permission(id, request)
                if self.job.as_ref().is_some_and(RunningJob::is_in_turn) =>
            {
                self.client.deny_unasked(&id, *request);
            }
            ClientEvent::Taken { ref uuid, .. } => {
                self.first_line_at.get_or_insert_with(Instant::now);
                let is_job = self.job.as_mut().is_some_and(|job| job.take_line(uuid));
                return (!is_job).then_some(event);
            }
            ClientEvent::TurnEnded(ref mut turn) => {
                self.has_made_context |= self.first_line_at.is_some();
                self.slot.update(|slot| slot.record.retry = None);
                turn.is_job = self.job.as_mut().is_some_and(|it| it.end_turn(turn, &self.client));
                self.was_last_turn_a_job = turn.is_job;
                if turn.is_job || self.job.is_none() {
                    self.forced_end = None;
                }
                if turn.is_over_budget {
                    self.update_record(false);
                    self.check_budget();
                }
                // A resumed client closes the background work of its last run in a turn without a line.
                if turn.is_job || turn.is_answered || turn.outcome != TurnOutcome::Completed {
                    self.answered_interrupters.append(&mut self.interrupters);
                }
                return Some(event);
            }
            ClientEvent::Call(_)
            | ClientEvent::Permission(..)
            | ClientEvent::PermissionWithdrawn(_) => {
                return Some(event);
            }
        }
        None
    }

    fn start_turn(&mut self, new_session: Option<String>) {
        if new_session.is_some() {
            (self.has_made_context, self.first_line_at) = (false, None);
        }
        self.slot.update(|slot| {
            let record = &mut slot.record;
            record.since = clock::now();
            if let Some(session) = new_session {
                (record.session, record.has_context, record.inherited_tokens) = (session, false, 0);
            }
        });
        if !self.interrupters.is_empty() || self.forced_end.is_some() {
            self.client.interrupt();
        }
    }

    /// Interrupts the turn, and has the client killed if that does not end it.
    fn force_end(&mut self, cause: &str) {
        self.forced_end.get_or_insert_with(|| (Instant::now(), cause.to_owned()));
        self.client.interrupt();
    }

    fn check_silence(&mut self, is_waiting: bool) {
        let Some(limit) = self.silence_timeout.filter(|_| self.forced_end.is_none()) else {
            return;
        };
        if self.client.silence(is_waiting) > limit {
            let reason = format!("{} was silent for {limit:?}", self.slot.name);
            self.client.fail_turn(reason.clone());
            self.force_end(&reason);
            if let Some(job) = self.job.as_mut().filter(|job| !job.has_ended()) {
                let remedy = "Try again, or raise `silence_timeout`";
                job.abort.get_or_insert(Error::new(ErrorKind::Timeout, reason, remedy));
            }
        }
    }

    fn note_mode(&self, mode: String) {
        self.slot.update(|slot| slot.record.settings.permission_mode = Some(mode));
    }

    fn note_retry(&self, notice: RetryNotice, now: Timestamp) {
        let next_at = clock::after(now, notice.delay);
        let until = notice.resets_at.or(notice.is_for_rate_limit().then_some(next_at));
        let RetryNotice { attempt, max_retries, error, status, .. } = notice;
        self.slot.update(|slot| {
            slot.record.retry = Some(AgentRetry { attempt, max_retries, error, status, next_at });
            slot.record.rate_limited_until = slot.record.rate_limited_until.max(until);
        });
    }
}
