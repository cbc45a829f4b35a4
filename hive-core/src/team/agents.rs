//! The members that Hive runs, as any process can see them.

use jiff::Timestamp;

use super::Team;
use crate::{
    clock,
    error::{Error, Result},
    model::{AgentState, AgentStatus, TeamConfig, TeamSpend},
    store::Operation,
    team::files::KnownAgent,
};

impl Team {
    /// The members that a lead has spawned, running or not, in roster order.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// for agent in team.agents()? {
    ///     println!("{} is {}, and has spent ${:.2}", agent.name, agent.state, agent.dollars.0);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn agents(&self) -> Result<Vec<AgentStatus>> {
        let op = self.store.begin();
        let members = &self.files.live_config(op)?.unwrap_or_default().members;
        Ok(self.files.agent_records(op, members)?.iter().map(|it| it.status()).collect())
    }

    /// What all the agents that a lead has spawned here have spent, those who have left included,
    /// with the team's budget.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// assert_eq!(team.spend()?.tokens, 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn spend(&self) -> Result<TeamSpend> {
        let op = self.store.begin();
        let file = self.files.load_agents(op)?;
        // Checked afterwards, so that a deleted team is an error and not one that has spent nothing.
        self.files.load(op)?;
        Ok(file.spend_with(None))
    }

    /// `None` unless Hive has spawned that member.
    pub(super) fn known_agent(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        name: &str,
    ) -> Result<Option<KnownAgent>> {
        config.member(name).map_or(Ok(None), |member| self.files.agent(op, member))
    }

    /// `None` unless that member is an agent whose process has ended unasked.
    pub(super) fn crash_of(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        name: &str,
    ) -> Result<Option<KnownAgent>> {
        Ok(self.known_agent(op, config, name)?.filter(|it| it.record.state == AgentState::Crashed))
    }

    /// Fails if that member has crashed, unless mail is about to resume it.
    pub(super) fn check_not_crashed(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        name: &str,
    ) -> Result<()> {
        let Some(agent) = self.crash_of(op, config, name)? else { return Ok(()) };
        if agent.may_be_resumed(&self.inbox(name)?.unread_in(op)?, clock::now()) {
            return Ok(());
        }
        let reason = agent.record.exit.map_or(format!("{name} has crashed"), |it| it.message);
        Err(Error::conflict(reason, "Resume it, or `stop` it"))
    }

    /// Fails if that member is an agent that cannot answer what it was asked then.
    pub(super) fn check_may_answer(
        &self,
        op: Operation<'_>,
        config: &TeamConfig,
        name: &str,
        asked: Timestamp,
    ) -> Result<()> {
        match self.known_agent(op, config, name)? {
            Some(KnownAgent { record, is_supervised })
                if record.state.has_ended() && (!is_supervised || record.since > asked) =>
            {
                let reason = record.exit.map_or(format!("{name} is not running"), |it| it.message);
                Err(Error::conflict(reason, "Resume it, and ask again"))
            }
            _ => Ok(()),
        }
    }
}
