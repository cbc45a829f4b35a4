//! The thread that serves one running client.
//!
//! It does what a teammate in a terminal does by itself. `inbox` passes on its mail, `turns` follows
//! its output, `notices` writes to the lead, `budgets` watches its spend, and `ending` cleans up.

mod budgets;
mod ending;
mod inbox;
mod lines;
mod notices;
mod turns;

use std::{
    collections::VecDeque,
    sync::mpsc::Sender,
    thread,
    time::{Duration, Instant},
};

pub(crate) use self::inbox::Route;
use self::{
    ending::Ending,
    inbox::InboxLook,
    lines::SentLines,
    notices::{LeadNotice, OpenPermission},
    turns::RunningTurn,
};
use super::{
    Agent,
    client::{Client, Input, TICK},
    spend::SpendCounter,
};
use crate::{
    clock,
    error::{Error, Result},
    format::{agents::AgentRecord, stream::input::Author},
    model::{AgentState, LEAD, Options, TeamConfig},
    store::Operation,
    transcripts::TranscriptSource,
};

/// How long one step waits for a lock. It is tried again, after any interrupt has been passed on.
const STEP_TIMEOUT: Duration = Duration::from_millis(250);

/// The pause after a write has failed for another reason.
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

/// A client that floods its output must not keep its mail and its budget from being looked at.
const INPUTS_PER_TICK: usize = 10_000;

pub(super) struct Supervisor {
    agent: Agent,
    lead: String,
    client: Client,
    /// Its record as the file has it. The slot has the present one.
    saved: AgentRecord,
    started: jiff::Timestamp,
    version: String,
    /// Its agent definition, until the client has said whether its release applies that.
    unchecked_definition: Option<String>,
    tells_cost: bool,
    /// `None` if it is due now.
    spend_checked_at: Option<Instant>,
    transcripts: Option<(String, TranscriptSource)>,
    spend: SpendCounter,
    turn: Option<RunningTurn>,
    /// The lines that have been taken for a turn which has yet to start.
    next_openers: Vec<String>,
    /// See "unnamed opener" and "held result" in `releases`.
    is_old_stream: bool,
    subagents: Vec<String>,
    lines: SentLines,
    last_look: Option<InboxLook>,
    permissions: Vec<OpenPermission>,
    notices: VecDeque<LeadNotice>,
    /// Those who wait for the turn to end, and those whose answer waits for the next writes.
    interrupters: Vec<Sender<bool>>,
    answered_interrupters: Vec<Sender<bool>>,
    is_asked_to_shut_down: bool,
    failed_at: Option<Instant>,
    ending: Option<Ending>,
}

impl Supervisor {
    /// `cost` is what the client has said that its session starts with.
    pub(super) fn start(
        agent: &Agent,
        config: &TeamConfig,
        client: Client,
        record: AgentRecord,
        cost: Option<f64>,
        definition: Option<String>,
    ) -> Result<()> {
        let (slot, inputs) = (&agent.slot, client.sender.clone());
        let mut own = agent.with_timeout(Options::DEFAULT_TIMEOUT);
        own.store.cancel = None;
        // A request holds a tool's whole input, and a notice a turn's whole result.
        own.store.options.limits.message_bytes = own.store.limits().file_bytes;
        let mut supervisor = Self {
            agent: own,
            lead: config.lead().map_or(LEAD, |lead| &lead.name).to_owned(),
            client,
            saved: record.clone(),
            started: record.since,
            version: String::new(),
            unchecked_definition: definition,
            tells_cost: cost.is_some(),
            spend_checked_at: Some(Instant::now()),
            transcripts: None,
            spend: SpendCounter::new(&record, cost.unwrap_or_default()),
            turn: None,
            next_openers: Vec::new(),
            is_old_stream: true,
            subagents: Vec::new(),
            lines: SentLines::default(),
            last_look: None,
            permissions: Vec::new(),
            // An earlier run can have left requests that nobody waits for.
            notices: VecDeque::from([LeadNotice::Withdrawal]),
            interrupters: Vec::new(),
            answered_interrupters: Vec::new(),
            is_asked_to_shut_down: false,
            failed_at: None,
            ending: None,
        };
        slot.with(|state| {
            (state.record, state.inputs, state.mail_waiter) = (record, Some(inputs), None);
            (state.is_ending, state.is_released) = (false, false);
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
            if self.client.process.has_exited() {
                self.end_as(Ending::Exited);
            }
        }
        let agent = self.agent.clone();
        self.finish();
        agent.wait_for_mail();
    }

    fn take_inputs(&mut self, mut patience: Duration) {
        for _ in 0..INPUTS_PER_TICK {
            match self.client.next(std::mem::take(&mut patience)) {
                Some(Input::Output(output)) => self.take_output(output),
                Some(Input::Unreadable(error)) => self.agent.report(&error),
                Some(Input::Stop(reply)) => self.ending = Some(Ending::Asked(reply)),
                // Their callers learn from the dropped sender that it is not running.
                Some(_) if self.ending.is_some() => {}
                Some(Input::Interrupt(reply)) => self.interrupt(reply),
                Some(Input::Say(text, reply)) => {
                    self.write_turn(&text, Author::User, Vec::new());
                    self.update_record();
                    let _ = reply.send(());
                }
                None => break,
            }
        }
    }

    /// Everything that is due beside the client's output.
    fn attend(&mut self) {
        self.step(Self::refresh_spend);
        self.step(Self::check_budgets);
        if self.ending.is_none() {
            self.step(Self::look_at_inbox);
        }
        if self.failed_at.is_none_or(|time| time.elapsed() > RETRY_INTERVAL) {
            // In this order, whoever sees that it is idle finds its notice, and its mail read.
            let steps = [Self::send_notices, Self::mark_taken_mail, Self::save_record];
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

    /// Brings the record in the slot up to date, and gives it.
    fn update_record(&self) -> AgentRecord {
        self.agent.slot.update(|slot| {
            slot.record.set_state(self.state(), clock::now());
            (slot.record.tokens, slot.record.dollars) = (self.spend.tokens(), self.spend.dollars);
            slot.record.has_context |= self.lines.has_made_context;
            slot.record.clone()
        })
    }

    fn save_record(&mut self, op: Operation<'_>) -> Result<()> {
        let record = self.update_record();
        let is_told = self.notices.is_empty() || record.state != AgentState::Idle;
        if record != self.saved && is_told {
            self.agent.files.save_agent(op, &record)?;
            self.saved = record;
        }
        Ok(())
    }
}
