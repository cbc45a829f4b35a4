//! Spawning and resuming.

use std::{
    mem,
    path::{self, Path, PathBuf},
    time::Duration,
};

use super::{Agent, TeamAgents, launch::own_allowance, locks::patient, supervisor::Supervisor};
use crate::{
    agent::{Allowance, Client},
    clock,
    error::{Error, ErrorKind, Result, list_or_none},
    format::{
        agents::{AgentRecord, AgentSettings},
        launch::DEFAULT_PROGRAM,
        releases::NO_CONVERSATION,
    },
    layout::PROJECTS,
    model::{AgentState, Budget, Member, ResumeOptions, SpawnOptions, TeamConfig, Variables},
    session::links,
    store::{
        Operation,
        child::{ChildProcess, end_marked},
    },
};

/// How long an agent that has been removed from the roster can still hold its name.
const LONGEST_STOP: Duration = Duration::from_secs(10);

/// A program that only asks whether a lock is held has it for far less.
const LOCK_PROBE: Duration = Duration::from_millis(250);

impl TeamAgents {
    /// Starts a client as that member. `join` adds it to the roster, once the client is ready.
    pub(crate) fn spawn(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        member: &Member,
        options: SpawnOptions,
        join: impl FnOnce() -> Result<()>,
    ) -> Result<Agent> {
        Budget::check_dollars(options.dollar_budget)?;
        self.forget_departed(config)?;
        if self.is_first_spawn() {
            links::tidy(op);
        }
        let env = options.env.unwrap_or_default();
        let settings = AgentSettings {
            program: locate(options.program.as_deref().unwrap_or(DEFAULT_PROGRAM.as_ref()))?,
            args: options.args.into_iter().map(|arg| arg.0).collect(),
            env_names: Vec::new(),
            permission_mode: options.permission_mode,
            token_budget: options.token_budget,
            dollar_budget: options.dollar_budget,
            resume_on_mail: options.resume_on_mail,
            trust_folder: options.trust_folder,
        };
        let id = member.agent_record_id().unwrap_or_default();
        let record = AgentRecord {
            name: member.name.clone(),
            id: id.to_owned(),
            session: id.to_owned(),
            settings,
            state: AgentState::Starting,
            ..AgentRecord::default()
        };
        let agent = self.handle(op, record.clone())?;
        let start = || {
            let _transition = agent.begin_transition(op)?;
            let config = agent.files.live_config(op)?.unwrap_or_default();
            let patience =
                if config.member(&member.name).is_some() { LOCK_PROBE } else { LONGEST_STOP };
            agent.locked(op, Some(&config), patience, || {
                agent.start(op, &config, member, record, env, join)
            })
        };
        if let Err(error) = start() {
            return self.forget(&agent).and(Err(error));
        }
        Ok(agent)
    }
}

impl Agent {
    /// Starts a stopped or crashed agent again, with its context, and returns when it is ready. It
    /// takes the mail that has waited, and is otherwise idle. A running one is left as it is.
    ///
    /// # Errors
    ///
    /// As for [`Lead::spawn`](crate::Lead::spawn). Also `conflict` if another program runs it or a
    /// budget is spent, `not_found` if it has left the team or its transcript is gone, and
    /// `invalid_input` if a later run of the program has not given it its variables.
    pub fn resume(&self) -> Result<()> {
        self.resume_with(ResumeOptions::new())
    }

    /// [`resume`](Self::resume), with other variables or budgets. A running agent gets the budgets at
    /// once, and the rest at its next start.
    pub fn resume_with(&self, options: ResumeOptions) -> Result<()> {
        let op = self.store.begin();
        let _transition = self.begin_transition(op)?;
        self.resume_in(op, options)
    }

    /// The caller holds the transition.
    pub(super) fn resume_in(&self, op: Operation<'_>, options: ResumeOptions) -> Result<()> {
        Budget::check_dollars(options.dollar_budget)?;
        let (config, member) = self.membership(op)?;
        let apply_options = |settings: &mut AgentSettings| {
            settings.trust_folder = options.trust_folder.unwrap_or(settings.trust_folder);
            settings.token_budget = options.token_budget.or(settings.token_budget);
            settings.dollar_budget = options.dollar_budget.or(settings.dollar_budget);
        };
        let is_running = self.wait_unless_running(op)?;
        let known_env = self.slot.with(|state| {
            if is_running {
                apply_options(&mut state.record.settings);
                state.env = options.env.clone().or(state.env.take());
            }
            state.env.clone()
        })?;
        if is_running {
            return Ok(());
        }
        self.locked(op, Some(&config), LOCK_PROBE, || {
            let mut record = self.adopt(op)?;
            apply_options(&mut record.settings);
            let env = options.env.clone().or(known_env);
            let env = env.map_or_else(|| no_variables(&record), Ok)?;
            if !record.has_context {
                record.session = uuid::Uuid::new_v4().to_string();
            }
            record.marker.as_deref().map_or(Ok(()), end_marked)?;
            self.start(op, &config, &member, record, env, || Ok(()))
        })
    }

    /// Says whether it runs, after waiting for a supervisor that is on its way out.
    fn wait_unless_running(&self, op: Operation<'_>) -> Result<bool> {
        let look = |_| {
            self.slot.with(|state| match &state.inputs {
                Some(_) if state.is_ending => None,
                inputs => Some(inputs.is_some()),
            })
        };
        op.wait_for(look)?.ok_or_else(|| self.too_slow("finish stopping"))
    }

    fn start(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        member: &Member,
        mut record: AgentRecord,
        env: Variables,
        join: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let recorded = self.recorded_tokens(op, &mut record)?;
        let allowances = [own_allowance(&record), self.team_allowance(op, &record)?];
        if let Some(overrun) = allowances.iter().find_map(Allowance::overrun) {
            let reason = format!("{} cannot start, since {overrun}", self.name());
            return Err(Error::conflict(reason, "Raise that budget"));
        }
        let dollars_left = allowances.iter().filter_map(Allowance::dollars_left).reduce(f64::min);
        let invocation = self.invocation(op, config, member, &record, &env)?;
        let marker = ChildProcess::new_marker();
        let before =
            self.slot.with(|state| mem::replace(&mut state.record.state, AgentState::Starting))?;
        let spent = (recorded, record.dollars);
        let ready = Client::start(patient(op), &invocation, &marker, spent, dollars_left);
        // The record and the roster are written only once the client has answered, so that a client
        // which cannot start leaves nothing to undo.
        let ready = ready.map_err(|error| self.explain_failed_start(op, error, &record));
        let started = ready.and_then(|client| {
            record.settings.env_names = env.0.keys().cloned().collect();
            (record.state, record.since) = (AgentState::Idle, clock::now());
            record.pid = Some(client.connection.process.pid().into());
            record.marker = Some(marker);
            self.files.save_agent(self.store.begin(), &record)?;
            if let Err(error) = join() {
                // Otherwise a later run would take it for an agent that has died with this one.
                let unused = AgentRecord { state: AgentState::Stopped, pid: None, ..record };
                let store = self.store.detached();
                if let Err(failure) = self.files.save_agent(store.begin(), &unused) {
                    self.report(&failure);
                }
                return Err(error);
            }
            self.slot.with(|state| state.env = Some(env))?;
            for problem in &invocation.problems {
                self.report(problem);
            }
            Supervisor::start(self, config, client, record)
        });
        if started.is_err() {
            self.slot.with(|state| state.record.state = before)?;
        }
        started
    }

    /// A client that cannot resume its session says only that it has found no conversation.
    fn explain_failed_start(&self, op: Operation<'_>, error: Error, record: &AgentRecord) -> Error {
        let is_gone = || {
            let session = self.transcripts.check_has_session(op, &record.session);
            session.is_err_and(|error| error.kind() == ErrorKind::NotFound)
        };
        let has_failed_resume = record.has_context && error.kind() == ErrorKind::Conflict;
        if !has_failed_resume || !(error.reason().contains(NO_CONVERSATION) || is_gone()) {
            return error;
        }
        let reason = format!(
            "{} cannot be resumed, since the transcript of its session {} is gone or empty ({})",
            self.name(),
            record.session,
            error.reason()
        );
        let remedy = "Put the transcript back, or remove the member and spawn a new agent";
        Error::new(ErrorKind::NotFound, reason, remedy).at(&self.store.root().join(PROJECTS))
    }
}

/// A bare name is looked up on the `PATH`. A path must not depend on the folder of a later run.
fn locate(program: &Path) -> Result<PathBuf> {
    match program.components().count() {
        0 => Err(Error::invalid("the program's name is empty", "Name it, or leave it out")),
        1 => Ok(program.to_owned()),
        _ => path::absolute(program).map_err(|error| Error::io("find it", program, error)),
    }
}

/// Without its variables, an agent could use another account or server, and nobody would know.
fn no_variables(record: &AgentRecord) -> Result<Variables> {
    let names = &record.settings.env_names;
    if names.is_empty() {
        return Ok(Variables::default());
    }
    let reason = format!(
        "Hive has not stored the values of {}'s variables: {}",
        record.name,
        list_or_none(names)
    );
    Err(Error::invalid(reason, "Give them again as `env`"))
}
