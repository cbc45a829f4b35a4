//! The thread that serves one running client.
//!
//! It does what a teammate in a terminal does by itself. `inbox` passes on its mail and `output`
//! takes what it writes. `turns` follows its turns, `health` its failures and `budgets` its spend.
//! `notices` writes to the lead, and `ending` cleans up.

mod budgets;
mod ending;
mod health;
mod inbox;
mod lines;
mod notices;
mod output;
mod turns;

use std::{
    collections::VecDeque,
    sync::mpsc::Sender,
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;

pub(crate) use self::inbox::Route;
use self::{
    ending::Ending, inbox::InboxLook, lines::SentLines, notices::OpenPermission, turns::RunningTurn,
};
use super::{
    Agent,
    client::{Client, Input, TICK},
    notices::RETRY_INTERVAL,
    spend::{RecordedTokens, SpendCounter},
};
use crate::{
    clock,
    error::{Error, Result},
    format::{
        agents::{AgentRecord, LeadNotice},
        stream::input::{Author, Control},
    },
    model::{AgentState, LEAD, TeamConfig},
    store::{Operation, child::BacklogShare},
};

/// How long one step waits for a lock. It is tried again, after any interrupt has been passed on.
const STEP_TIMEOUT: Duration = Duration::from_millis(250);

/// How often a busy client's descendants are noted, on a system where they carry no stamp.
const DESCENDANTS_INTERVAL: Duration = Duration::from_secs(2);

/// A client that floods its output must not keep its mail and its budget from being looked at.
const INPUTS_PER_TICK: usize = 10_000;

/// A client that is ready for its first turn.
pub(super) struct StartedClient {
    pub(super) client: Client,
    /// What it has said that its session starts with.
    pub(super) cost: Option<f64>,
    pub(super) recorded: RecordedTokens,
    /// Its caller has not limited its tools, so it is a fault if it cannot send mail.
    pub(super) expects_mail_tool: bool,
}

pub(super) struct Supervisor {
    agent: Agent,
    lead: String,
    client: Client,
    /// Its record as the file has it. The slot has the present one.
    saved: AgentRecord,
    started: Timestamp,
    version: String,
    expects_mail_tool: bool,
    tells_cost: bool,
    /// `None` if it is due now.
    spend_checked_at: Option<Instant>,
    descendants_noted_at: Instant,
    recorded: RecordedTokens,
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
    /// They count against the client's backlog, so a client is not read while too many wait.
    notices: VecDeque<(LeadNotice, BacklogShare)>,
    /// When its last tool call ended. What it has sent until then answers no later question.
    tools_ended_at: Option<Timestamp>,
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
        StartedClient { client, cost, recorded, expects_mail_tool }: StartedClient,
        mut record: AgentRecord,
    ) -> Result<()> {
        let (slot, inputs) = (&agent.slot, client.sender.clone());
        let saved = record.clone();
        // An earlier run can have left notices, and requests that nobody waits for.
        let notices = record.notices.drain(..).chain([LeadNotice::Withdrawal]);
        let notices = notices.map(|notice| (notice, client.backlog.add(0))).collect();
        client.process.write(Control::McpStatus.line());
        let mut supervisor = Self {
            agent: Agent { store: agent.store.detached(), ..agent.clone() },
            lead: config.lead().map_or(LEAD, |lead| &lead.name).to_owned(),
            client,
            saved,
            started: record.since,
            version: String::new(),
            expects_mail_tool,
            tells_cost: cost.is_some(),
            spend_checked_at: Some(Instant::now()),
            descendants_noted_at: Instant::now(),
            recorded,
            spend: SpendCounter::new(&record, cost.unwrap_or_default()),
            turn: None,
            next_openers: Vec::new(),
            is_old_stream: true,
            subagents: Vec::new(),
            lines: SentLines::default(),
            last_look: None,
            permissions: Vec::new(),
            notices,
            tools_ended_at: None,
            interrupters: Vec::new(),
            answered_interrupters: Vec::new(),
            is_asked_to_shut_down: false,
            failed_at: None,
            ending: None,
        };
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
            if self.client.process.has_exited() {
                self.end_as(Ending::Exited);
            }
        }
        let agent = self.agent.clone();
        self.finish();
        agent.wait_after_end();
    }

    fn take_inputs(&mut self, mut patience: Duration) {
        for _ in 0..INPUTS_PER_TICK {
            match self.client.next(std::mem::take(&mut patience)) {
                Some(Input::Output(output, time)) => self.take_output(output, time),
                Some(Input::Unreadable(error)) => self.agent.report(&error),
                Some(Input::Stop(reply)) => self.ending = Some(Ending::Asked(reply)),
                // Their callers learn from the dropped sender that it is not running.
                Some(_) if self.ending.is_some() => {}
                Some(Input::Interrupt(reply)) => self.interrupt(reply),
                Some(Input::Say(text, reply)) => drop(reply.send(self.say(&text))),
                None => break,
            }
        }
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
        self.client.process.is_behind() || self.client.backlog.is_full() || self.lines.is_full()
    }

    fn note_descendants(&mut self, _: Operation<'_>) -> Result<()> {
        let is_due = self.descendants_noted_at.elapsed() > DESCENDANTS_INTERVAL;
        if cfg!(target_os = "linux") || !is_due || self.state() == AgentState::Idle {
            return Ok(());
        }
        self.descendants_noted_at = Instant::now();
        self.client.process.note_descendants()
    }

    /// Everything that is due beside the client's output.
    fn attend(&mut self) {
        self.step(Self::refresh_spend);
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
