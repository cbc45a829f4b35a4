//! The thread that serves one running client.
//!
//! It does what a teammate in a terminal does by itself. `inbox` passes on its mail, and `lines`
//! keeps that until it is safe. `turns` and `notices` tell the lead, and `ending` cleans up.

mod ending;
mod inbox;
mod lines;
mod notices;
mod turns;

use std::{
    collections::{HashSet, VecDeque},
    sync::mpsc::Sender,
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;

pub(crate) use self::inbox::Route;
use self::{
    ending::Ending, inbox::InboxLook, lines::SentLines, notices::OpenPermission, turns::TurnMail,
};
use super::{Agent, launch::own_allowance, notices::RETRY_INTERVAL};
use crate::{
    agent::{Client, ClientEvent, TICK},
    clock,
    error::{Error, Result},
    format::{
        agents::{AgentRecord, LeadNotice},
        stream::{health::RetryNotice, input::Author},
    },
    model::{AgentRetry, AgentState, LEAD, Task, TeamConfig},
    store::{Operation, child::BacklogShare},
};

/// How long one step waits for a lock. It is tried again, after any interrupt has been passed on.
const STEP_TIMEOUT: Duration = Duration::from_millis(250);

/// How often a busy client's descendants are noted, on a system where they carry no stamp.
const DESCENDANTS_INTERVAL: Duration = Duration::from_secs(2);

/// A client that floods its output must not keep its mail and its budget from being looked at.
const INPUTS_PER_TICK: usize = 10_000;

/// What a handle asks of the supervisor, with the way to answer it.
pub(super) enum Call {
    Interrupt(Sender<bool>),
    Say(String, Sender<Result<()>>),
    Stop(Sender<Result<Vec<Task>>>),
}

pub(super) struct Supervisor {
    agent: Agent,
    lead: String,
    client: Client<Call>,
    /// Its record as the file has it. The slot has the present one.
    saved: AgentRecord,
    started: Timestamp,
    descendants_noted_at: Instant,
    turn: TurnMail,
    lines: SentLines,
    /// The ids of unread mail that an earlier run has shown it already.
    repeats: HashSet<String>,
    last_look: Option<InboxLook>,
    permissions: Vec<OpenPermission>,
    /// They count against the client's backlog, so a client is not read while too many wait.
    notices: VecDeque<(LeadNotice, BacklogShare)>,
    /// Those who wait for the turn to end, and those whose answer waits for the next writes.
    interrupters: Vec<Sender<bool>>,
    answered_interrupters: Vec<Sender<bool>>,
    is_asked_to_shut_down: bool,
    failed_at: Option<Instant>,
    ending: Option<Ending>,
}

impl Supervisor {
    pub(super) fn start(
        agent: &Agent,
        config: &TeamConfig,
        client: Client<Call>,
        mut record: AgentRecord,
    ) -> Result<()> {
        let (slot, inputs) = (&agent.slot, client.connection.caller.clone());
        let saved = record.clone();
        // An earlier run can have left notices, and requests that nobody waits for.
        let notices = record.notices.drain(..).chain([LeadNotice::Withdrawal]);
        let notices = notices.map(|notice| (notice, client.connection.backlog.add(0))).collect();
        let mut supervisor = Self {
            agent: Agent { store: agent.store.detached(), ..agent.clone() },
            lead: config.lead().map_or(LEAD, |lead| &lead.name).to_owned(),
            client,
            saved,
            started: record.since,
            descendants_noted_at: Instant::now(),
            turn: TurnMail::default(),
            lines: SentLines::default(),
            repeats: HashSet::new(),
            last_look: None,
            permissions: Vec::new(),
            notices,
            interrupters: Vec::new(),
            answered_interrupters: Vec::new(),
            is_asked_to_shut_down: false,
            failed_at: None,
            ending: None,
        };
        supervisor.patient_step(Self::find_repeats);
        slot.with(|state| {
            (state.record, state.inputs, state.mail_waiter) = (record, Some(inputs), None);
            (state.is_ending, state.is_released, state.is_unsettled) = (false, false, false);
        })?;
        // So the caller finds an agent that has mail at work.
        supervisor.attend();
        let thread = thread::Builder::new().name("hive-agent".into()).spawn(|| supervisor.run());
        thread.map(drop).map_err(|error| {
            slot.update(|state| state.inputs = None);
            Error::io("start a thread", &agent.files.folder, error).after_write()
        })
    }

    fn run(mut self) {
        while self.ending.is_none() {
            self.take_inputs(TICK);
            self.attend();
            if self.client.connection.process.has_exited() {
                self.end_as(Ending::Exited);
            }
        }
        let agent = self.agent.clone();
        self.finish();
        agent.wait_after_end();
    }

    fn take_inputs(&mut self, mut patience: Duration) {
        for _ in 0..INPUTS_PER_TICK {
            let Some(events) = self.client.next_events(std::mem::take(&mut patience)) else {
                break;
            };
            for event in events {
                self.take_event(event);
            }
        }
    }

    fn take_event(&mut self, event: ClientEvent<Call>) {
        let slot = &self.agent.slot;
        match event {
            ClientEvent::Call(Call::Stop(reply)) => {
                (self.ending, self.client.is_stopping) = (Some(Ending::Asked(reply)), true);
            }
            // Their callers learn from the dropped sender that it is not running.
            ClientEvent::Call(_) if self.ending.is_some() => {}
            ClientEvent::Call(Call::Interrupt(reply)) => self.interrupt(reply),
            ClientEvent::Call(Call::Say(text, reply)) => drop(reply.send(self.say(&text))),
            ClientEvent::Problem(error) => self.agent.report(&error),
            ClientEvent::TurnStarted { new_session } => self.start_turn(new_session),
            ClientEvent::ModeChanged(mode) => {
                slot.update(|it| it.record.settings.permission_mode = Some(mode))
            }
            ClientEvent::Taken { uuid, is_mid_turn } => self.take_line(&uuid, is_mid_turn),
            ClientEvent::Responded => {
                slot.update(|it| (it.record.retry, it.record.rate_limited_until) = (None, None))
            }
            ClientEvent::Retrying(notice, at) => self.note_retry(notice, at),
            ClientEvent::RateLimit(until) => slot.update(|it| it.record.rate_limited_until = until),
            ClientEvent::Permission(id, request) => self.ask_permission(id, *request),
            ClientEvent::PermissionWithdrawn(id) => self.withdraw_permissions(Some(&id)),
            ClientEvent::TurnEnded(turn) => self.end_turn(turn),
        }
    }

    fn note_retry(&self, notice: RetryNotice, now: Timestamp) {
        let next_at = clock::after(now, notice.delay);
        let until = notice.resets_at.or(notice.is_for_rate_limit().then_some(next_at));
        let RetryNotice { attempt, max_retries, error, status, .. } = notice;
        self.agent.slot.update(|slot| {
            slot.record.retry = Some(AgentRetry { attempt, max_retries, error, status, next_at });
            slot.record.rate_limited_until = slot.record.rate_limited_until.max(until);
        });
    }

    fn check_budgets(&mut self, op: Operation<'_>) -> Result<()> {
        if self.client.is_finishing(clock::now()) {
            return Ok(());
        }
        let record = self.update_record();
        // Its own comes first, so that it holds even while the team's file is damaged.
        let overrun = match own_allowance(&record).overrun() {
            None => self.agent.team_allowance(op, &record)?.overrun(),
            own => own,
        };
        if let Some(overrun) = overrun {
            self.end_as(Ending::Budget(overrun));
        }
        Ok(())
    }

    fn say(&mut self, text: &str) -> Result<()> {
        if self.is_behind() {
            let reason =
                format!("{} has too much input that it has yet to take", self.agent.name());
            return Err(Error::conflict(reason, "Wait for its turn to end, and say it again"));
        }
        self.write_turn(text, Author::User, Vec::new());
        self.update_record();
        Ok(())
    }

    /// Whether it must get no further turns for now, since it or its lead is not keeping up.
    fn is_behind(&self) -> bool {
        let connection = &self.client.connection;
        connection.process.is_behind() || connection.backlog.is_full() || self.lines.is_full()
    }

    fn note_descendants(&mut self, _: Operation<'_>) -> Result<()> {
        let is_due = self.descendants_noted_at.elapsed() > DESCENDANTS_INTERVAL;
        if cfg!(target_os = "linux") || !is_due || self.state() == AgentState::Idle {
            return Ok(());
        }
        self.descendants_noted_at = Instant::now();
        self.client.connection.process.note_descendants()
    }

    /// Everything that is due beside the client's output.
    fn attend(&mut self) {
        self.step(|it, op| it.client.refresh_spend(op, clock::now()));
        self.step(Self::check_budgets);
        self.step(Self::note_descendants);
        if self.ending.is_none() {
            self.step(Self::look_at_inbox);
        }
        if self.failed_at.is_none_or(|time| time.elapsed() > RETRY_INTERVAL) {
            // In this order, whoever sees that it is idle finds its notice, and its mail read.
            let steps = [
                Self::mark_shown_questions,
                Self::send_notices,
                Self::mark_taken_mail,
                Self::save_record,
            ];
            let has_failed = steps.map(|step| self.step(step)).contains(&false);
            self.failed_at = has_failed.then(Instant::now);
        }
        if self.state() == AgentState::Idle {
            self.answered_interrupters.append(&mut self.interrupters);
        }
        for reply in self.answered_interrupters.drain(..) {
            let _ = reply.send(true);
        }
    }

    /// Runs a step that is tried again until it works. False if it failed, other than on a lock.
    fn step(&mut self, step: fn(&mut Self, Operation<'_>) -> Result<()>) -> bool {
        let store = self.agent.store.clone();
        let op = store.begin_for(STEP_TIMEOUT).polling();
        let failure = step(self, op).err().filter(|it| !it.is_busy());
        failure.inspect(|error| self.agent.report(error)).is_none()
    }

    /// A step that gets no other try, and so waits for its locks as a caller's would.
    fn patient_step(&mut self, step: fn(&mut Self, Operation<'_>) -> Result<()>) {
        let store = self.agent.store.clone();
        if let Err(error) = Error::unless_not_found(step(self, store.begin())) {
            self.agent.report(&error);
        }
    }

    /// Brings the record in the slot up to date, and gives it.
    fn update_record(&self) -> AgentRecord {
        self.agent.slot.update(|slot| {
            slot.record.set_state(self.state(), clock::now());
            (slot.record.tokens, slot.record.dollars) =
                (self.client.spend.tokens(), self.client.spend.dollars);
            slot.record.has_context |= self.lines.has_made_context;
            slot.record.clone()
        })
    }

    fn save_record(&mut self, op: Operation<'_>) -> Result<()> {
        let mut record = self.update_record();
        record.notices = self.lasting_notices();
        if !self.notices.is_empty() && record.state == AgentState::Idle {
            // It counts as idle only once the lead has been told.
            (record.state, record.since) = (self.saved.state, self.saved.since);
        }
        if record != self.saved {
            self.agent.files.save_agent(op, &record)?;
            self.saved = record;
        }
        Ok(())
    }
}
