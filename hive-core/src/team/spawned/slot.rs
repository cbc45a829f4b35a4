//! What this program knows of its agents. Every handle of a team shares it, so that dropping one
//! leaves no process that nothing could stop.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::SpawnedMember;
use crate::{
    agent::{AgentSlot, SlotState},
    error::{Error, ErrorKind, Result, list_or_none},
    format::{agents::AgentRecord, names},
    model::{AgentState, Member, TeamConfig},
    session::Index,
    store::{
        Operation,
        fork::{ForkSafeMutex, Origin},
    },
    team::files::TeamFiles,
};

static TEAMS: ForkSafeMutex<Vec<Arc<TeamAgents>>> = ForkSafeMutex::new(Vec::new());

pub(crate) struct TeamAgents {
    pub(super) files: Arc<TeamFiles>,
    transcripts: Index,
    origin: Origin,
    has_spawned: AtomicBool,
    slots: ForkSafeMutex<Vec<Arc<AgentSlot>>>,
}

impl SlotState {
    /// Lets other processes know which mail is not to resume it.
    pub(super) fn note_old_mail(&mut self) {
        self.record.old_mail_until = self.old_mail.values().flatten().max().copied();
    }

    pub(super) fn unlock_if_unused(&mut self) {
        if self.inputs.is_none() && self.mail_waiter.is_none() && !self.is_unsettled {
            self.locks.clear();
        }
    }
}

impl TeamAgents {
    pub(crate) fn of(
        op: Operation<'_>,
        files: &Arc<TeamFiles>,
        transcripts: &Index,
    ) -> Result<Arc<Self>> {
        let mut teams = TEAMS.lock()?;
        teams.retain(|team| team.origin.is_here());
        let is_same = |team: &&Arc<Self>| {
            team.files.folder == files.folder && team.files.created_at() == files.created_at()
        };
        if let Some(team) = teams.iter().find(is_same) {
            return Ok(Arc::clone(team));
        }
        teams.retain(|team| team.is_in_use() || op.exists(&team.files.folder) != Ok(false));
        let (origin, has_spawned, slots) = Default::default();
        let (files, transcripts) = (Arc::clone(files), transcripts.clone());
        let team = Arc::new(Self { files, transcripts, origin, has_spawned, slots });
        teams.push(Arc::clone(&team));
        Ok(team)
    }

    /// The handle of a member that Hive has spawned, in this program or another.
    pub(crate) fn find(&self, op: Operation<'_>, member: &Member) -> Result<SpawnedMember> {
        let Some(known) = self.files.agent(op, member)? else {
            let members = &self.files.live_config(op)?.unwrap_or_default().members;
            let spawned = members.iter().filter(|it| it.agent_record_id().is_some());
            let names = list_or_none(spawned.map(|it| &it.name));
            let reason =
                format!("Hive has no record of spawning {} (agents: {names})", member.name);
            let remedy =
                "Check the name. A member that was added in another way has no process here";
            return Err(Error::new(ErrorKind::NotFound, reason, remedy).at(&self.files.agents()));
        };
        let agent = self.handle(op, known.record.clone())?;
        // While this program has it, or is about to, the record in memory is the newer.
        if let Some(_transition) = agent.slot.transition.try_lock()
            && !agent.is_locked_here()?
            && let Some(known) = self.files.agent(op, member)?
        {
            agent.slot.with(|state| state.record = known.record)?;
        }
        Ok(agent)
    }

    /// The handles of all the agents that this program has had to do with.
    pub(crate) fn all(&self, op: Operation<'_>) -> Result<Vec<SpawnedMember>> {
        Ok(self.slots.lock()?.iter().map(|slot| self.agent(op, slot)).collect())
    }

    pub(super) fn handle(&self, op: Operation<'_>, record: AgentRecord) -> Result<SpawnedMember> {
        let mut slots = self.slots.lock()?;
        if let Some(slot) = slots.iter().find(|slot| slot.id == record.id) {
            return Ok(self.agent(op, slot));
        }
        let is_starting = |state: &mut SlotState| state.record.state == AgentState::Starting;
        if slots.iter().any(|slot| slot.name == record.name && slot.update(is_starting)) {
            return Err(names::collision("member", &record.name, &record.name));
        }
        let slot = Arc::new(AgentSlot::new(record));
        slots.push(Arc::clone(&slot));
        Ok(self.agent(op, &slot))
    }

    /// Forgets those that have left the team. Their handles keep working.
    pub(super) fn forget_departed(&self, config: &TeamConfig) -> Result<()> {
        let is_member = |slot: &AgentSlot| {
            config.members.iter().any(|it| it.agent_record_id() == Some(&slot.id))
        };
        let is_over = |state: &mut SlotState| {
            // Its thread goes on with its notices, which must not keep the name from a new agent.
            if state.is_unsettled && state.inputs.is_none() {
                state.locks.clear();
            }
            state.locks.is_empty() && state.record.state.has_ended()
        };
        self.slots.lock()?.retain(|slot| is_member(slot) || !slot.update(is_over));
        Ok(())
    }

    /// True once: at this program's first spawn in the team.
    pub(super) fn is_first_spawn(&self) -> bool {
        !self.has_spawned.swap(true, Ordering::Relaxed)
    }

    /// Whether this program holds the lock of the agent with that record.
    pub(super) fn has_locked(&self, id: &str) -> Result<bool> {
        let slots = self.slots.lock()?;
        Ok(slots.iter().any(|slot| slot.id == id && slot.update(|state| !state.locks.is_empty())))
    }

    pub(super) fn forget(&self, agent: &SpawnedMember) -> Result<()> {
        self.slots.lock()?.retain(|slot| slot.id != agent.slot.id);
        Ok(())
    }

    fn agent(&self, op: Operation<'_>, slot: &Arc<AgentSlot>) -> SpawnedMember {
        let (files, transcripts) = (Arc::clone(&self.files), self.transcripts.clone());
        SpawnedMember { store: op.store().clone(), files, transcripts, slot: Arc::clone(slot) }
    }

    fn is_in_use(&self) -> bool {
        let is_locked = |slot: &Arc<AgentSlot>| slot.update(|state| !state.locks.is_empty());
        self.slots.lock().is_ok_and(|slots| slots.iter().any(is_locked))
    }
}
