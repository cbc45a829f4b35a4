//! Having a task's agent do one attempt, through crashes, silences and rate limits.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{Halt, TaskWorker};
use crate::{
    agent::{Agent, TICK},
    clock,
    error::{Error, ErrorKind, Result},
    format::{inbox::ANSWERED, names},
    model::{
        AgentState, ApiFailure, EntryKind, ExitReason, Message, Payload, RunResult, SpawnOptions,
        TaskStage,
    },
    task_run::{
        RESTARTS, SILENCE_TIMEOUT,
        calls::call,
        check_agent_options,
        guard::TaskGuard,
        prompt::{AFTER_MAIL, Briefing},
        scheduler::WorkerEvent,
    },
};

/// How often the task's file and the agent's status are looked at during a job.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

/// The waits after a failure of the API that names no time. Each is twice the last.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// Why an agent is to be started again.
enum Setback {
    /// With the time of its reset, if that is known.
    RateLimit(Option<Timestamp>),
    Unavailable(String),
    Crash(String),
}

impl TaskWorker<'_> {
    pub(super) fn work(&mut self) -> Result<TaskStage, Halt> {
        let op = self.runner.store.begin();
        if let Some(worktree) = self.worktree.as_ref().filter(|_| self.is_resumed)
            && !worktree.exists(op)?
        {
            return self.without_worktree();
        }
        let (options, mut backoff) = (self.agent_options()?, FIRST_WAIT);
        loop {
            self.wait_if_due()?;
            let Some(setback) = self.run_agent(&options)? else { break };
            let mut later = || {
                let wait = std::mem::replace(&mut backoff, FIRST_WAIT);
                backoff = (wait * 2).min(LONGEST_WAIT);
                clock::after(clock::now(), wait)
            };
            let (until, cause) = match setback {
                Setback::RateLimit(reset) => {
                    (Some(reset.filter(|it| *it > clock::now()).unwrap_or_else(later)), None)
                }
                Setback::Unavailable(cause) => (Some(later()), Some(cause)),
                Setback::Crash(cause) => (None, Some(cause)),
            };
            if let Some(cause) = cause {
                if self.run.restarts >= self.runner.options.restarts.unwrap_or(RESTARTS) {
                    return Err(Halt::Failed(cause));
                }
                self.run.restarts += 1;
                self.report(&Error::conflict(
                    format!("{} is resumed, since {cause}", self.name),
                    "",
                ));
            }
            self.is_resumed = true;
            self.note_wait(until)?;
        }
        self.commit()
            .map_err(|error| Halt::Failed(format!("Its work cannot be committed: {error}")))?;
        Ok(TaskStage::Checking)
    }

    /// Something has removed it, so the attempt starts again from what was committed.
    fn without_worktree(&mut self) -> Result<TaskStage, Halt> {
        let path = self.worktree.as_ref().map(|it| it.path.clone()).unwrap_or_default();
        if self.runner.store.begin().exists(&path)? {
            return Err(Halt::Failed(format!(
                "Git no longer knows its worktree, {}",
                path.display()
            )));
        }
        let reason = format!("the worktree of {} is gone, with what was not committed", self.name);
        self.report(
            &Error::new(ErrorKind::NotFound, reason, "Its agent does that again").at(&path),
        );
        self.run.attempts = self.run.attempts.saturating_sub(1);
        Ok(TaskStage::Preparing)
    }

    fn agent_options(&self) -> Result<SpawnOptions> {
        let (runner, parts) = (self.runner, &self.runner.options.parts);
        let mut options = parts.agents.clone();
        // It is the run's own folder unless that is given too.
        options.cwd.take_if(|_| runner.options.cwd.is_none());
        if let Some(choose) = &parts.options_for {
            let chosen =
                call(runner.store.begin_for(Duration::MAX), choose, (self.task.clone(), options))?;
            options = chosen.map_err(|words| {
                let reason = format!("`options_for` has failed for task {}: {words}", self.task.id);
                Error::invalid(reason, "Mend the function, and repeat the call")
            })?;
            check_agent_options(&options)?;
        }
        options.cwd = Some(runner.place.folder_in(&self.name, &options.cwd.unwrap_or_default())?);
        options.silence_timeout.get_or_insert(SILENCE_TIMEOUT);
        let tasks = runner.patient_lead.team().tasks();
        options.functions.guard = Some(Arc::new(TaskGuard { tasks, id: self.task.id.clone() }));
        Ok(options.args([format!("--add-dir={}", runner.place.scratchpad.display())]))
    }

    /// Starts the agent, and stops it whatever comes of its job, so that nothing changes its folder
    /// afterwards.
    fn run_agent(&mut self, options: &SpawnOptions) -> Result<Option<Setback>, Halt> {
        let (lead, started) = (&self.runner.lead, clock::now());
        let agent = match lead
            .spawn_for_task(&self.name, SpawnOptions { prompt: None, ..options.clone() })
        {
            Err(error) if error.kind() == ErrorKind::Timeout => {
                return Ok(Some(Setback::Crash(error.reason().to_owned())));
            }
            started => started?,
        };
        let end = self.run_jobs(&agent, options);
        let exit = agent.status().exit.filter(|_| agent.state().has_ended());
        let stopped = self.runner.patient_lead.agent(&self.name).and_then(|agent| agent.stop());
        let status = agent.status();
        (self.run.tokens, self.run.dollars) = (status.tokens, status.dollars);
        self.run.session_id = Some(status.session_id);
        for problem in agent.problems() {
            self.tell(WorkerEvent::Problem(problem));
        }
        let error = match end? {
            Ok(()) => return stopped.map(|_| None).map_err(Halt::from),
            Err(error) => error,
        };
        let cause = error.reason().to_owned();
        let reset = status.rate_limited_until.filter(|until| *until > started);
        let ends_run = |error: Error, remedy| Err(Halt::Paused(error.with_remedy(remedy)));
        match (exit.map(|exit| exit.reason), error.result().and_then(|it| it.api_failure)) {
            _ if error.kind() == ErrorKind::Cancelled => Err(error.into()),
            (Some(ExitReason::Budget), _) => {
                ends_run(error, "Raise that budget, and repeat the call")
            }
            (_, Some(ApiFailure::Account)) => {
                ends_run(error, "Mend the account, and repeat the call")
            }
            (Some(ExitReason::Stopped), _) => ends_run(error, "Repeat the call to go on"),
            (Some(_), _) => Ok(Some(Setback::Crash(cause))),
            (_, Some(ApiFailure::RateLimit)) => Ok(Some(Setback::RateLimit(reset))),
            (_, Some(ApiFailure::Unavailable)) => Ok(Some(Setback::Unavailable(cause))),
            // A client that waits for a limit's reset is silent.
            _ if error.kind() == ErrorKind::Timeout && reset.is_some() => {
                Ok(Some(Setback::RateLimit(reset)))
            }
            _ if error.kind() == ErrorKind::Timeout => Ok(Some(Setback::Crash(cause))),
            _ if error.kind() == ErrorKind::JobFailed => Err(Halt::Failed(cause)),
            _ => Err(error.into()),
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
                let what = if has_plan {
                    "its lead did not answer its plan"
                } else {
                    "it did not finish with its mail"
                };
                let kind = if has_plan { ErrorKind::JobFailed } else { ErrorKind::Timeout };
                return Err(Error::new(kind, format!("{what} in {:?}", wait.timeout()), ""));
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

    fn note_wait(&mut self, until: Option<Timestamp>) -> Result<(), Halt> {
        self.run.waiting_until = until;
        self.run.stage = if until.is_some() { TaskStage::Waiting } else { TaskStage::Working };
        self.write(self.hold())
    }

    /// It goes by the time of day, which also passes while the machine sleeps.
    fn wait_if_due(&mut self) -> Result<(), Halt> {
        let Some(until) = self.run.waiting_until else { return Ok(()) };
        while clock::now() < until {
            let length = clock::between(clock::now(), until).min(LOOK_INTERVAL);
            self.runner.store.begin_for(length).pause(length)?;
            self.keep_hold()?;
        }
        self.note_wait(None)
    }
}
