//! The lead's calls that run agents.

use std::sync::Arc;

use super::{lead::Lead, participant::Participant};
use crate::{
    agent::Agent,
    clock,
    error::{Error, ErrorKind, Result},
    format::{
        agents::{AGENT_KEY, AgentRecord},
        launch::PLAN_MODE,
        names,
    },
    model::{Budget, Member, MemberOptions, Problem, SpawnOptions, TeamConfig, TeamOptions},
    session::registry,
    store::Operation,
    team::spawned::{SpawnedMember, TeamAgents},
};

impl Participant {
    /// Delivers to a lead the notices that an earlier run of the program has left, such as that an
    /// agent died with that run. A failure is given as a problem, for `receive` to list.
    pub(crate) fn announce_ended_agents(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
    ) -> Result<Option<Problem>> {
        if !config.is_led_by(self.name()) {
            return Ok(None);
        }
        let announced = self.team.files.load_agents(op).and_then(|file| match file.records() {
            [] => Ok(()),
            records => self.agents(op)?.announce(op, records),
        });
        match announced {
            // The next look tries again.
            Err(error) if error.is_busy() => Ok(None),
            Err(error) if error.kind() == ErrorKind::Cancelled => Err(error),
            // The mail that is there must not wait for this.
            other => Ok(other.err().map(|error| Problem::new(&error, None))),
        }
    }

    fn agents(&self, op: Operation<'_>) -> Result<Arc<TeamAgents>> {
        TeamAgents::of(op, &self.team.files, &self.team.transcripts.index)
    }
}

impl Lead {
    /// Starts a real client with no terminal as a new member, and returns when it is ready.
    ///
    /// Under the lead's own name, it starts a headless lead. Its model then gets the lead's mail,
    /// and [`receive`](crate::Participant::receive) gives only what a program has to act on.
    ///
    /// A name that is taken is `already_exists`: resume an agent of an earlier run instead. Once a
    /// headless lead is stopped, the program gets all the mail again. A teammate that its model
    /// shuts down stays in the roster until you remove it.
    ///
    /// A message that a `UserPromptSubmit` hook blocks is marked read, fails its turn and is listed
    /// in the agent's problems. The messages that came with it are delivered. An interrupt or an
    /// exit withdraws a request for permission, and an answer is then `conflict`. A turn that fails
    /// leaves the agent its tasks.
    ///
    /// ```no_run
    /// use hive_core::{Payload, SpawnOptions};
    /// use std::time::Duration;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// let lead = team.as_lead()?;
    /// let options = SpawnOptions::new().program("/opt/claude").prompt("Review the parser");
    /// let bob = lead.spawn("bob", options.dollar_budget(2.0))?;
    /// for message in &lead.receive(Duration::MAX)? {
    ///     if let Some(Payload::IdleNotification(idle)) = &message.payload {
    ///         println!("{} is {}: {:?}", bob.name(), bob.state(), idle.result);
    ///     }
    /// }
    /// lead.close()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`Hive::spawn`](crate::Hive::spawn). Nobody is added after any of them.
    pub fn spawn(&self, name: &str, mut options: SpawnOptions) -> Result<Agent> {
        let (team, op) = (&self.team, self.team.store.begin());
        let config = self.config(op)?;
        settle_options(name, &mut options)?;
        let record = AgentRecord::new(op, &team.transcripts.index, name, &mut options)?;
        let (mut details, session) = (member_details(&options, &record.id), record.session.clone());
        let is_lead = name == self.name();
        let member = if is_lead {
            self.as_headless(op, &config, &details)?
        } else {
            self.check_new_agent(op, &config, name, &details)?;
            details.cwd.get_or_insert_with(|| config.cwd().into_owned().into());
            details = details.colored_among(&config.members);
            details.preview(name, team.name(), clock::now())
        };
        let prompt = self.checked_prompt(op, &config, name, options.prompt.take())?;

        let join = || {
            if is_lead {
                team.update_member(name, details)?;
                team.update_config(TeamOptions::new().lead_session_id(&session))?;
            } else {
                team.add_member_with(name, details)?;
            }
            prompt.map(|prompt| self.send(name, prompt)).transpose().map_err(Error::after_write)?;
            Ok(())
        };
        self.agents(op)?.spawn(op, &config, &member, (record, options), join)
    }

    /// Starts a task's agent: the one that a run has spawned under that name, or else a new one.
    pub(crate) fn spawn_for_task(&self, name: &str, mut options: SpawnOptions) -> Result<Agent> {
        let (team, op) = (&self.team, self.team.store.begin());
        let Some(member) = self.task_agents(op)?.into_iter().find(|it| it.name == name) else {
            return self.spawn(name, options).map_err(|error| match error.kind() {
                ErrorKind::AlreadyExists => {
                    error.with_remedy("A task's agent needs that name. Remove the member")
                }
                _ => error,
            });
        };
        settle_options(name, &mut options)?;
        let id = member.agent_record_id().unwrap_or_default();
        team.update_member(name, member_details(&options, id))?;
        let agent = self.agents(op)?.find(op, &member)?;
        agent.restart(op, &options).map(|()| agent.into_agent())
    }

    /// The members that a run has spawned for its tasks.
    pub(crate) fn task_agents(&self, op: Operation<'_>) -> Result<Vec<Member>> {
        let (config, file) = (self.config(op)?, self.team.files.load_agents(op)?);
        let is_for_task =
            |it: &&Member| file.record_of(it).is_some_and(|it| it.settings.is_for_task);
        Ok(config.members.iter().filter(is_for_task).cloned().collect())
    }

    /// The handle of a member that was spawned, in this run of the program or an earlier one.
    ///
    /// # Errors
    ///
    /// `not_found` if there is no such member, or Hive has not spawned it.
    pub fn agent(&self, name: &str) -> Result<Agent> {
        let (files, op) = (&self.team.files, self.team.store.begin());
        let member = files.find_member(&*self.config(op)?, name)?;
        self.agents(op)?.find(op, &member).map(SpawnedMember::into_agent)
    }

    /// Limits what the team's agents spend together, those who have left included. Once it is
    /// spent, each agent is stopped, and none starts.
    ///
    /// It replaces the earlier budget, and is stored with the team. [`Team::spend`](crate::Team::spend)
    /// gives it, with what has been spent.
    pub fn set_budget(&self, budget: Budget) -> Result<()> {
        Budget::check_dollars(budget.dollars)?;
        self.team.files.save_budget(self.team.store.begin(), budget)
    }

    /// [Stops](Agent::stop) every agent of this team that this program runs, through whichever
    /// handle. No mail resumes them, and another process can receive the lead's mail. The handle can
    /// still be used.
    pub fn close(&self) -> Result<()> {
        let op = self.team.store.begin();
        self.agents(op)?.close(op).and(self.stop_receiving())
    }

    /// Stops that member, if it is an agent that this program runs.
    pub(super) fn release_agent(&self, name: &str) -> Result<()> {
        let op = self.team.store.begin();
        let agents = self.agents(op)?.all(op)?;
        agents.iter().filter(|agent| agent.name() == name).try_for_each(SpawnedMember::release)
    }

    fn check_new_agent(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        name: &str,
        details: &MemberOptions,
    ) -> Result<()> {
        if config.member(name).is_some_and(|member| member.agent_record_id().is_some()) {
            let remedy = "Get it from `agent` and `resume` it, or remove the member first";
            let error = names::collision("member", name, name);
            return Err(error.with_remedy(remedy).at(&self.team.files.config));
        }
        self.team.check_new_member(op, name, details)
    }

    /// The lead's entry as it will be.
    fn as_headless(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        details: &MemberOptions,
    ) -> Result<Member> {
        let lead = self.team.files.find_member(config, self.name())?;
        let is_running = match self.team.files.agent(op, &lead)? {
            Some(agent) => agent.is_supervised,
            None => registry::is_lead_alive(op, config)? == Some(true),
        };
        if is_running {
            let error = Error::conflict("the team's lead is running already", "Stop it first");
            return Err(error.at(&self.team.files.config));
        }
        let given = details.preview(self.name(), self.team.name(), clock::now());
        let (model, cwd) = (given.model.clone().or(lead.model), given.cwd.clone().or(lead.cwd));
        Ok(Member { model, cwd, ..given })
    }
}

fn settle_options(name: &str, options: &mut SpawnOptions) -> Result<()> {
    if options.name.as_ref().is_some_and(|other| other != name) {
        return Err(Error::invalid("the options give it another name", "Leave out their `name`"));
    }
    // Either of the client's two flags alone would let the agent act without an approval.
    let plans = options.plan_mode_required || options.permission_mode.as_deref() == Some(PLAN_MODE);
    if plans && options.permission_mode.get_or_insert_with(|| PLAN_MODE.into()) != PLAN_MODE {
        let reason = "an agent that needs a plan approved starts in plan mode";
        return Err(Error::invalid(reason, "Give the mode to `approve_plan` instead"));
    }
    options.plan_mode_required = plans;
    Ok(())
}

/// What goes in the roster, for the agent whose record has that id.
fn member_details(options: &SpawnOptions, id: &str) -> MemberOptions {
    let details = MemberOptions {
        agent_type: options.agent_type.clone(),
        model: options.model.clone(),
        prompt: options.prompt.clone(),
        plan_mode_required: Some(options.plan_mode_required),
        cwd: options.cwd.clone(),
        ..MemberOptions::new()
    };
    details.extra(AGENT_KEY, id)
}
