//! The members that Hive runs, as any process can see them.

use jiff::Timestamp;

use super::Team;
use crate::{
    error::{Error, Result},
    model::{AgentStatus, TeamConfig},
    store::Operation,
    team_files::KnownAgent,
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
        Ok(self.files.agents_among(op, members)?.iter().map(|it| it.record.status()).collect())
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
