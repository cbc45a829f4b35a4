//! Spawning and resuming.

use std::{mem, time::Duration};

use super::{SpawnedMember, TeamAgents, supervisor::Supervisor};
use crate::{
    agent::{Agent, Runner},
    error::{Error, Result},
    format::agents::{AgentRecord, AgentSettings},
    model::{
        AgentFunctions, AgentState, Member, ResumeOptions, SpawnOptions, TeamConfig, Variables,
    },
    session::links,
    store::{Operation, child::end_marked},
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
        (record, options): (AgentRecord, SpawnOptions),
        join: impl FnOnce() -> Result<()>,
    ) -> Result<Agent> {
        self.forget_departed(config)?;
        if self.is_first_spawn() {
            links::tidy(op);
        }
        let given = (options.env.unwrap_or_default(), options.functions);
        let agent = self.handle(op, record.clone())?;
        let start = || {
            let _transition = agent.slot.begin_transition(op)?;
            let config = agent.files.live_config(op)?.unwrap_or_default();
            let patience =
                if config.member(&member.name).is_some() { LOCK_PROBE } else { LONGEST_STOP };
            agent.locked(op, Some(&config), patience, || {
                agent.start(op, &config, member, record, given, join)
            })
        };
        if let Err(error) = start() {
            return self.forget(&agent).and(Err(error));
        }
        Ok(agent.into_agent())
    }
}

impl SpawnedMember {
    /// The caller holds the transition.
    pub(super) fn resume_in(&self, op: Operation<'_>, options: &ResumeOptions) -> Result<()> {
        let known = self.slot.with(|state| (state.env.clone(), state.functions.clone()))?;
        self.start_again(op, options, |record| record.prepare_resume(options, known))
    }

    /// Resumes it with those options in place of all that it was spawned with. If its transcript is
    /// gone, it starts without its context.
    pub(crate) fn restart(&self, op: Operation<'_>, options: &SpawnOptions) -> Result<()> {
        let _transition = self.slot.begin_transition(op)?;
        let start = |has_transcript: bool| {
            self.start_again(op, &ResumeOptions::new(), |record| {
                let earlier = mem::replace(&mut record.settings, AgentSettings::new(options)?);
                // Its plan may have been approved.
                if options.plan_mode_required {
                    record.settings.permission_mode = earlier.permission_mode;
                }
                record.has_context &= has_transcript;
                record.renew_empty_session();
                Ok((options.env.clone().unwrap_or_default(), options.functions.clone()))
            })
        };
        Error::unless_not_found(start(true))?.map_or_else(|| start(false), Ok)
    }

    /// A running one only gets the options.
    fn start_again(
        &self,
        op: Operation<'_>,
        options: &ResumeOptions,
        prepare: impl FnOnce(&mut AgentRecord) -> Result<(Variables, AgentFunctions)>,
    ) -> Result<()> {
        let (config, member) = self.membership(op)?;
        if self.slot.resume_running(op, options)? {
            return Ok(());
        }
        self.locked(op, Some(&config), LOCK_PROBE, || {
            let mut record = self.adopt(op)?;
            let given = prepare(&mut record)?;
            record.marker.as_deref().map_or(Ok(()), end_marked)?;
            self.start(op, &config, &member, record, given, || Ok(()))
        })
    }

    fn start(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        member: &Member,
        mut record: AgentRecord,
        given: (Variables, AgentFunctions),
        join: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let invocation = self.invocation(op, config, member, &record, &given)?;
        let before =
            self.slot.with(|state| mem::replace(&mut state.record.state, AgentState::Starting))?;
        let team_allowance = |record: &_| self.team_allowance(op, record).map(Some);
        let ready = record.start_client(op, &self.transcripts, &invocation, team_allowance);
        // The record and the roster are written only once the client has answered, so that a client
        // which cannot start leaves nothing to undo.
        let started = ready.and_then(|client| {
            self.files.save_agent(self.store.begin(), &record)?;
            let detached = self.with_store(&self.store.detached());
            if let Err(error) = join() {
                // Otherwise a later run would take it for an agent that has died with this one.
                let unused = AgentRecord { state: AgentState::Stopped, pid: None, ..record };
                if let Err(failure) = self.files.save_agent(detached.store.begin(), &unused) {
                    self.report(&failure);
                }
                return Err(error);
            }
            self.slot
                .with(|it| (it.env, it.functions) = (Some(given.0.clone()), given.1.clone()))?;
            let owner = detached.clone();
            let launcher = Box::new(move |op: Operation<'_>, record: &AgentRecord| {
                let (config, member) = owner.membership(op)?;
                owner.invocation(op, &config, &member, record, &given)
            });
            let runner =
                Runner::new(op, &self.slot, &self.files.folder, client, &invocation, launcher);
            Supervisor::start(detached, config, runner, record)
        });
        if started.is_err() {
            self.slot.with(|state| state.record.state = before)?;
        }
        started
    }
}
