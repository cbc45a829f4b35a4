//! One run of a task's agent, from its start to its stop.

use super::{Halt, LOOK_INTERVAL, TaskWorker, setback::Setback};
use crate::{
    agent::{Agent, TICK},
    clock,
    error::{Error, ErrorKind, Result},
    format::{inbox::ANSWERED, names},
    model::{AgentState, EntryKind, Message, Payload, RunResult, SpawnOptions},
    task_run::{
        prompt::{AFTER_MAIL, Briefing},
        scheduler::WorkerEvent,
    },
};

impl TaskWorker<'_> {
    /// Starts the agent, and stops it whatever comes of its job, so that nothing changes its folder
    /// afterwards.
    pub(super) fn run_agent(&mut self, options: &SpawnOptions) -> Result<Option<Setback>, Halt> {
        let (lead, started) = (&self.runner.lead, clock::now());
        let unprompted = SpawnOptions { prompt: None, ..options.clone() };
        let agent = match lead.spawn_for_task(&self.name, unprompted) {
            Ok(agent) => agent,
            Err(error) => return Setback::of_start(error).map(Some),
        };
        let end = self.run_jobs(&agent, options);
        let exit = agent.exit().filter(|_| agent.state().has_ended()).map(|exit| exit.reason);
        let stopped = self.runner.patient_lead.agent(&self.name).and_then(|agent| agent.stop());
        let status = agent.status();
        (self.run.tokens, self.run.dollars) = (status.tokens, status.dollars);
        self.run.session_id = Some(status.session_id);
        for problem in agent.problems() {
            self.tell(WorkerEvent::Problem(problem));
        }
        let reset = status.rate_limited_until.filter(|until| *until > started);
        match end? {
            Ok(()) => stopped.map(|_| None).map_err(Halt::from),
            Err(error) => Setback::of(error, exit, reset).map(Some),
        }
    }

    /// The inner error is the agent's.
    fn run_jobs(&mut self, agent: &Agent, options: &SpawnOptions) -> Result<Result<()>, Halt> {
        let mut prompt = self.briefing(options)?;
        loop {
            let end = self.run_job(agent, prompt)?;
            if let Some(result) = end.as_ref().map_or_else(Error::result, Some) {
                self.note_result(result);
            }
            match end.and_then(|_| self.wait_for_mail_turns(agent, options)) {
                Ok(true) => prompt = AFTER_MAIL.to_owned(),
                other => return Ok(other.map(drop)),
            }
        }
    }

    fn run_job(&mut self, agent: &Agent, prompt: String) -> Result<Result<RunResult>, Halt> {
        let job = match agent.start_task(prompt, self.runner.options.parts.on_entry.is_some()) {
            Ok(job) => job,
            Err(error) => return Ok(Err(error)),
        };
        while !job.is_drained() {
            // Its failure is in its result too.
            for entry in job.poll(LOOK_INTERVAL).unwrap_or_default() {
                if !matches!(entry.kind, EntryKind::TextDelta { .. } | EntryKind::Problem { .. }) {
                    self.tell(WorkerEvent::Entry(entry.into()));
                }
            }
            // The client waits out most rate limits by itself.
            match agent.status().rate_limited_until.filter(|until| *until > clock::now()) {
                until if until == self.run.waiting_until => self.keep_hold()?,
                until => self.note_wait(until)?,
            }
        }
        Ok(job.result())
    }

    /// Mail waits for a job, and so does the verdict on a plan. Says whether there was any, once the
    /// agent has acted on it.
    fn wait_for_mail_turns(&self, agent: &Agent, options: &SpawnOptions) -> Result<bool> {
        let (team, store) = (self.runner.lead.team(), &self.runner.store);
        let (inbox, leads_inbox) = (team.inbox(&self.name)?, team.inbox(self.runner.lead.name())?);
        let is_open_plan = |message: &Message| {
            matches!(message.payload, Some(Payload::PlanApprovalRequest(_)))
                && message.sender == self.name
                && !message.extra.contains_key(ANSWERED)
        };
        let may_plan = options.plan_mode_required || options.permission_mode.is_some();
        let (wait, mut had_mail) =
            (store.begin_for(options.silence_timeout.unwrap_or_default()), false);
        loop {
            // Read in this order, since each of them leads to the next.
            let has_plan =
                may_plan && leads_inbox.messages_in(store.begin())?.iter().any(is_open_plan);
            let has_mail = has_plan || !inbox.unread_in(store.begin())?.is_empty();
            let state = agent.state();
            had_mail |= has_mail;
            if state.has_ended() || (state == AgentState::Idle && !has_mail) {
                return Ok(had_mail);
            }
            if !wait.pause(TICK)? {
                let (kind, what) = match has_plan {
                    true => (ErrorKind::JobFailed, "its lead did not answer its plan"),
                    false => (ErrorKind::Timeout, "it did not finish with its mail"),
                };
                let reason = format!("{what} in {:?}", wait.timeout());
                return Err(Error::new(kind, reason, "Answer its requests while the tasks run"));
            }
        }
    }

    fn briefing(&self, options: &SpawnOptions) -> Result<String> {
        let (runner, mut blockers) = (self.runner, Vec::new());
        for id in self.task.awaited_ids().filter(|id| names::is_literal(id)) {
            blockers.extend(Error::unless_not_found(runner.tasks.get(id))?);
        }
        let briefing = Briefing {
            task: &self.task,
            run: &self.run,
            blockers: &blockers,
            instructions: options.prompt.as_deref(),
            list: runner.tasks.path(),
            scratchpad: &runner.place.scratchpad,
            has_worktree: self.worktree.is_some(),
            is_resumed: self.is_resumed,
        };
        Ok(briefing.text())
    }

    fn note_result(&mut self, result: &RunResult) {
        (self.run.result, self.run.value) = (Some(result.text.clone()), result.value.clone());
        self.run.denied_tools.extend(result.denials.iter().map(|denial| denial.tool.clone()));
        self.run.denied_tools.sort();
        self.run.denied_tools.dedup();
    }
}
