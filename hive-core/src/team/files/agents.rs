//! Reading and writing the records of the agents that Hive runs.

use std::sync::Arc;

use jiff::Timestamp;

use super::TeamFiles;
use crate::{
    error::Result,
    format::{
        agents::{AgentRecord, AgentsFile},
        releases::LONGEST_START,
    },
    model::{AgentExit, AgentState, Budget, ExitReason, Member, Message, TeamSpend},
    session::links,
    store::{Loaded, Operation, Write, writer_lock_for},
};

/// A member's record, and whether a program stands behind it.
#[derive(Clone)]
pub(crate) struct KnownAgent {
    pub(crate) record: AgentRecord,
    /// Some program runs it, or will resume it when mail comes.
    pub(crate) is_supervised: bool,
}

impl KnownAgent {
    /// Whether that mail may still start it again. Each message does so once.
    pub(crate) fn may_be_resumed(&self, unread: &[Message], now: Timestamp) -> bool {
        let record = &self.record;
        let times = unread.iter().map(|message| message.timestamp.unwrap_or(record.since));
        let newest = times.max().filter(|time| Some(*time) > record.old_mail_until);
        // A control message, which resumes nothing, must not keep a wait going for ever.
        let is_starting = |time: Timestamp| {
            now.duration_since(time.max(record.since)).unsigned_abs() < LONGEST_START
        };
        self.is_supervised && record.settings.resume_on_mail && newest.is_some_and(is_starting)
    }

    /// Whether it has nothing more to do, with that mail unread.
    pub(crate) fn is_at_rest(&self, unread: &[Message]) -> bool {
        let AgentRecord { state, since, old_mail_until, .. } = self.record;
        let resumes_it = |message: &Message| {
            self.is_supervised
                && message.timestamp >= Some(since)
                && message.timestamp > old_mail_until
        };
        match state {
            AgentState::Idle => unread.is_empty(),
            _ => state.has_ended() && !unread.iter().any(resumes_it),
        }
    }
}

impl Loaded<AgentsFile> {
    pub(crate) fn records(&self) -> &[AgentRecord] {
        self.content.as_ref().map_or(&[], |file| &file.agents)
    }

    /// As [`AgentsFile::spend_with`].
    pub(crate) fn spend_with(&self, newer: Option<&AgentRecord>) -> TeamSpend {
        self.content.as_ref().unwrap_or(&AgentsFile::default()).spend_with(newer)
    }

    pub(crate) fn record_of(&self, member: &Member) -> Option<&AgentRecord> {
        self.records().iter().find(|record| Some(&*record.id) == member.agent_record_id())
    }
}

impl TeamFiles {
    pub(crate) fn load_agents(&self, op: Operation<'_>) -> Result<Arc<Loaded<AgentsFile>>> {
        op.load(&self.agents())
    }

    /// `None` unless Hive has spawned that member.
    pub(crate) fn agent(&self, op: Operation<'_>, member: &Member) -> Result<Option<KnownAgent>> {
        if member.agent_record_id().is_none() {
            return Ok(None);
        }
        loop {
            let before = self.load_agents(op)?;
            let Some(record) = before.record_of(member) else { return Ok(None) };
            if op.is_writer_lock_held(&self.agent_lock(&member.name))? {
                return Ok(Some(KnownAgent { record: record.clone(), is_supervised: true }));
            }
            // Its program may have recorded its end, and then let go of the lock, meanwhile.
            if self.load_agents(op)?.record_of(member) == Some(record) {
                let record = record.clone().without_program();
                return Ok(Some(KnownAgent { record, is_supervised: false }));
            }
        }
    }

    /// The records of those of the members that Hive has spawned.
    pub(crate) fn agent_records(
        &self,
        op: Operation<'_>,
        members: &[Member],
    ) -> Result<Vec<AgentRecord>> {
        let agents = members.iter().filter_map(|member| self.agent(op, member).transpose());
        agents.map(|agent| Ok(agent?.record)).collect()
    }

    pub(crate) fn save_agent(&self, op: Operation<'_>, record: &AgentRecord) -> Result<()> {
        self.edit_agents(op, |file, roster| file.put(record, roster))?;
        links::add(op, (&self.name, self.created_at()), &record.name, &record.session)
    }

    pub(crate) fn save_budget(&self, op: Operation<'_>, budget: Budget) -> Result<()> {
        self.edit_agents(op, |file, _| file.set_budget(budget))
    }

    fn edit_agents(
        &self,
        op: Operation<'_>,
        edit: impl Fn(&mut AgentsFile, &[Member]),
    ) -> Result<()> {
        let path = self.agents();
        let written = self.write(op, Write::synced(&writer_lock_for(&path)), |plan| {
            plan.lock(&path);
            let config = self.assume_alive(plan)?;
            let loaded = plan.load::<AgentsFile>(&path)?;
            let mut file = loaded.content.clone().unwrap_or_default();
            edit(&mut file, config.config().map_or(&[], |config| &config.members));
            plan.put(&loaded.file, &[file.into_text()?])
        });
        written.map_err(|error| error.at(&path))
    }
}

impl AgentRecord {
    /// What the record means once no program holds the agent's lock.
    pub(crate) fn without_program(mut self) -> Self {
        if !self.state.has_ended() {
            let message = format!("{} ended with the program that ran it", self.name);
            self.end(AgentExit::new(ExitReason::Orphaned, message), self.since);
        }
        self
    }
}
