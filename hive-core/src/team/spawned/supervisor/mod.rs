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
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;

pub(crate) use self::inbox::Route;
use self::{inbox::InboxLook, lines::SentLines, notices::OpenPermission, turns::TurnMail};
use super::{SpawnedMember, notices::RETRY_INTERVAL};
use crate::{
    agent::{AgentDriver, Call, ClientEvent, Ending, Runner, TICK},
    error::{Error, Result},
    format::agents::{AgentRecord, LeadNotice},
    model::{AgentState, LEAD, TeamConfig},
    store::{Operation, child::BacklogShare},
};

/// How long one step waits for a lock. It is tried again, after any interrupt has been passed on.
const STEP_TIMEOUT: Duration = Duration::from_millis(250);

pub(super) struct Supervisor {
    agent: SpawnedMember,
    lead: String,
    runner: Runner,
    /// Its record as the file has it. The slot has the present one.
    saved: AgentRecord,
    started: Timestamp,
    turn: TurnMail,
    lines: SentLines,
    /// The ids of unread mail that an earlier run has shown it already.
    repeats: HashSet<String>,
    last_look: Option<InboxLook>,
    permissions: Vec<OpenPermission>,
    /// They count against the client's backlog, so a client is not read while too many wait.
    notices: VecDeque<(LeadNotice, BacklogShare)>,
    is_asked_to_shut_down: bool,
    failed_at: Option<Instant>,
}

impl AgentDriver for Supervisor {
    fn runner(&mut self) -> &mut Runner {
        &mut self.runner
    }

    fn take_event(&mut self, event: ClientEvent) {
        match event {
            ClientEvent::Call(Call::Interrupt(reply)) => self.interrupt(reply),
            ClientEvent::Call(Call::Say(text, reply)) => drop(reply.send(self.say(&text))),
            ClientEvent::Taken { uuid, is_mid_turn } => self.take_line(&uuid, is_mid_turn),
            ClientEvent::Permission(id, request) => self.ask_permission(id, *request),
            ClientEvent::PermissionWithdrawn(id) => self.withdraw_permissions(Some(&id)),
            ClientEvent::TurnEnded(turn) => self.end_turn(*turn),
            _ => {}
        }
    }
}

impl Supervisor {
    pub(super) fn start(
        agent: SpawnedMember,
        config: &TeamConfig,
        runner: Runner,
        mut record: AgentRecord,
    ) -> Result<()> {
        let (slot, inputs) = (&agent.slot, runner.caller());
        let saved = record.clone();
        // An earlier run can have left notices, and requests that nobody waits for.
        let notices = record.notices.drain(..).chain([LeadNotice::Withdrawal]);
        let notices =
            notices.map(|notice| (notice, runner.client.connection.backlog.add(0))).collect();
        let mut supervisor = Self {
            agent: agent.clone(),
            lead: config.lead().map_or(LEAD, |lead| &lead.name).to_owned(),
            runner,
            saved,
            started: record.since,
            turn: TurnMail::default(),
            lines: SentLines::default(),
            repeats: HashSet::new(),
            last_look: None,
            permissions: Vec::new(),
            notices,
            is_asked_to_shut_down: false,
            failed_at: None,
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
        while self.runner.ending.is_none() {
            self.take_inputs(TICK);
            self.attend();
        }
        let agent = self.agent.clone();
        self.finish();
        agent.wait_after_end();
    }

    fn check_budgets(&mut self, op: Operation<'_>) -> Result<()> {
        let record = self.update_record();
        // Its own comes first, so that it holds even while the team's file is damaged.
        if self.runner.check_budget()
            && let Some(overrun) = self.agent.team_allowance(op, &record)?.overrun()
        {
            self.runner.end_as(Ending::Budget(overrun));
        }
        Ok(())
    }

    fn say(&mut self, text: &str) -> Result<()> {
        if self.lines.is_full() {
            return Err(self.runner.behind());
        }
        self.lines.add(self.runner.say(text)?, text, Vec::new());
        Ok(())
    }

    /// Whether a request waits for the lead's answer.
    fn is_waiting(&self) -> bool {
        !self.permissions.is_empty()
    }

    /// Everything that is due beside the client's output.
    fn attend(&mut self) {
        self.step(|it, op| it.runner.refresh_spend(op, true));
        self.step(Self::check_budgets);
        self.step(|it, _| it.runner.note_descendants());
        if self.runner.ending.is_none() {
            self.step(Self::look_at_inbox);
        }
        if self.failed_at.is_none_or(|time| time.elapsed() > RETRY_INTERVAL) {
            // In this order, whoever sees that it is idle finds its notice, and its mail read.
            let steps = [
                Self::save_waiting,
                Self::mark_shown_questions,
                Self::send_notices,
                Self::mark_taken_mail,
                Self::save_record,
            ];
            let has_failed = steps.map(|step| self.step(step)).contains(&false);
            self.failed_at = has_failed.then(Instant::now);
        }
        self.runner.attend(self.is_waiting());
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
    fn update_record(&mut self) -> AgentRecord {
        self.runner.update_record(self.is_waiting());
        self.agent.slot.update(|slot| slot.record.clone())
    }

    /// Saves the start or the end of a wait at once. So whoever sees a request arrive, or its answer
    /// marked read, finds a record that agrees.
    fn save_waiting(&mut self, op: Operation<'_>) -> Result<()> {
        let was_waiting = self.saved.state == AgentState::Waiting;
        let has_changed = self.is_waiting() != was_waiting && self.runner.is_at_work();
        if has_changed { self.save_record(op) } else { Ok(()) }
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
