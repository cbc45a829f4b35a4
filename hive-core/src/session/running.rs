//! Which sessions a client has open now, by the registry and by the records of Hive's own agents.

use std::collections::HashMap;

use super::{conversation::turns::ProcessSign, index::Index, registry};
use crate::{
    error::{Error, Result},
    format::{
        agents::{AgentRecord, AgentsFile},
        registry::{ClientProcess, SessionRecord},
    },
    layout::{AGENTS, TEAMS},
    model::AgentState,
    store::Operation,
};

/// It has one of these, or both.
#[derive(Default)]
pub(crate) struct RunningSession {
    pub(crate) record: Option<SessionRecord>,
    pub(crate) agent: Option<AgentRecord>,
}

impl Index {
    /// The running sessions whose ids are wanted.
    pub(crate) fn running(
        &self,
        op: Operation<'_>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<HashMap<String, RunningSession>> {
        let mut all = HashMap::<String, RunningSession>::new();
        let records = self.registry(op)?;
        let mut records = Vec::from_iter(records.iter().filter(|it| is_wanted(&it.session_id)));
        records.sort_by_key(|record| record.process.ran_at);
        for record in records {
            if registry::is_alive(Some(&record.process))? != Some(false) {
                all.entry(record.session_id.clone()).or_default().record = Some(record.clone());
            }
        }
        // What is wrong with a team's files is reported by that team's calls, and by the doctor.
        let (teams, mut names) = (op.root().join(TEAMS), Vec::new());
        Error::set_aside(op.folders_in(&teams).map(|found| names = found))?;
        for team in names {
            let file = match op.load::<AgentsFile>(&teams.join(team).join(AGENTS)) {
                Err(error) if error.is_about_one_file() => continue,
                file => file?,
            };
            for agent in file.content.iter().flat_map(|file| &file.agents) {
                let Some(pid) = agent.pid.filter(|_| is_wanted(&agent.session)) else { continue };
                let process =
                    ClientProcess { pid, ran_at: Some(agent.since), ..ClientProcess::default() };
                if !agent.state.has_ended() && registry::is_alive(Some(&process))? != Some(false) {
                    all.entry(agent.session.clone()).or_default().agent = Some(agent.clone());
                }
            }
        }
        Ok(all)
    }
}

impl RunningSession {
    pub(super) fn sign(&self) -> ProcessSign {
        let listed = self.record.as_ref().map_or(ProcessSign::Running, ProcessSign::of_record);
        match self.agent.as_ref().filter(|_| listed == ProcessSign::Running) {
            Some(AgentRecord { state: AgentState::Idle, since, .. }) => {
                ProcessSign::Idle { since: *since, started: None }
            }
            Some(_) => ProcessSign::Busy,
            None => listed,
        }
    }
}
