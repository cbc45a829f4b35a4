//! The adapter that makes a headless client a member of a team.
//!
//! `start` has `launch` make a client ready, and hands it to a `supervisor` on a thread of its own.
//! The program keeps its `slot`. Its `notices` reach the lead even after its end.
//!
//! An agent reports only through files: the lead's inbox and its own record. So `receive`, presence
//! and the timeline need no second path, in this process or another.
//!
//! Dropping a lead stops no agent, since in Python and Node the garbage collector would choose the
//! moment. Agents belong to the process, and every handle of their team reaches them.

mod launch;
mod locks;
mod mail_wait;
mod notices;
mod slot;
mod start;
mod stop;
mod supervisor;

use std::sync::Arc;

pub(crate) use self::slot::TeamAgents;
#[cfg(feature = "testing")]
pub(crate) use self::supervisor::Route;
use crate::{
    agent::{Agent, AgentOwner, AgentSlot},
    error::{Error, ErrorKind, Result},
    format::config::ConfigFile,
    model::{Member, MemberOptions, Problem, ResumeOptions, Task, TeamConfig},
    session::Index,
    store::{Operation, Store},
    team::{files::TeamFiles, mail::Inbox},
};

/// The owner of an agent that is a member.
#[derive(Clone)]
pub(crate) struct SpawnedMember {
    store: Store,
    files: Arc<TeamFiles>,
    transcripts: Index,
    slot: Arc<AgentSlot>,
}

impl AgentOwner for SpawnedMember {
    fn stop(&self, op: Operation<'_>) -> Result<Vec<Task>> {
        self.with_store(op.store()).stop_in(op)
    }

    fn resume(&self, op: Operation<'_>, options: &ResumeOptions) -> Result<()> {
        self.with_store(op.store()).resume_in(op, options)
    }

    fn store_model(&self, op: Operation<'_>, model: &str) -> Result<()> {
        let changes = MemberOptions::new().model(model);
        let edit = |file: &ConfigFile| Ok(file.with_member_updated(self.name(), &changes));
        self.files.edit_config(op, edit).map(drop)
    }

    fn check_not_elsewhere(&self, op: Operation<'_>) -> Result<()> {
        if !self.is_locked_here()? && op.is_writer_lock_held(&self.files.agent_lock(self.name()))? {
            return Err(self.run_elsewhere());
        }
        Ok(())
    }
}

impl SpawnedMember {
    pub(crate) fn into_agent(self) -> Agent {
        Agent::new(&self.store.clone(), &Arc::clone(&self.slot), Arc::new(self))
    }

    pub(crate) fn name(&self) -> &str {
        &self.slot.name
    }

    fn with_store(&self, store: &Store) -> Self {
        Self { store: store.clone(), ..self.clone() }
    }

    /// Whether this program holds the agent's lock, and so is in charge of it.
    fn is_locked_here(&self) -> Result<bool> {
        self.slot.with(|state| !state.locks.is_empty())
    }

    fn run_elsewhere(&self) -> Error {
        let reason = format!("another program is running {}", self.name());
        Error::conflict(reason, "Stop it there, or end that program").at(&self.files.folder)
    }

    /// The config, and its entry there. `not_found` once it has left, even if its name is back.
    fn membership(&self, op: Operation<'_>) -> Result<(Arc<TeamConfig>, Member)> {
        let config = self.files.live_config(op)?.unwrap_or_default();
        let member = config.member(self.name());
        let Some(member) = member.filter(|it| it.agent_record_id() == Some(&self.slot.id)) else {
            let reason = format!("{} has left the team", self.name());
            let error = Error::new(ErrorKind::NotFound, reason, "Spawn a new agent");
            return Err(error.at(&self.files.config));
        };
        Ok((Arc::clone(&config), member.clone()))
    }

    fn inbox_of(&self, member: &str) -> Inbox {
        Inbox::new(&self.store, &self.files, member)
    }

    /// Lists a failure that no call could return.
    fn report(&self, error: &Error) {
        self.slot.add_problem(Problem::new(&error.clone().at(&self.files.folder), None));
    }
}
