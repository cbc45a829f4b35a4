//! What this program knows of its agents. Every handle of a team shares it, so that dropping one
//! leaves no process that nothing could stop.

use std::{
    collections::{HashMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::ThreadId,
};

use jiff::Timestamp;

use super::{Agent, supervisor::Call};
use crate::{
    agent::Caller,
    error::{Error, ErrorKind, Result, list_or_none},
    format::{agents::AgentRecord, names},
    logging,
    model::{AgentState, Key, Member, Problem, TeamConfig, Variables},
    session::Index,
    store::{
        Operation, WriterLock,
        fork::{ForkSafeMutex, Origin},
    },
    team::files::TeamFiles,
};

const MOST_PROBLEMS: usize = 100;

static TEAMS: ForkSafeMutex<Vec<Arc<TeamAgents>>> = ForkSafeMutex::new(Vec::new());

pub(crate) struct TeamAgents {
    pub(super) files: Arc<TeamFiles>,
    transcripts: Index,
    origin: Origin,
    has_spawned: AtomicBool,
    slots: ForkSafeMutex<Vec<Arc<AgentSlot>>>,
}

pub(super) struct AgentSlot {
    pub(super) name: String,
    /// The id of its record.
    pub(super) id: String,
    /// Held for the whole of a start or a stop. A supervisor never takes it.
    pub(super) transition: ForkSafeMutex<()>,
    state: ForkSafeMutex<SlotState>,
    origin: Origin,
}

#[derive(Default)]
pub(super) struct SlotState {
    pub(super) record: AgentRecord,
    /// `None` until this program has been given them.
    pub(super) env: Option<Variables>,
    /// The queue of its supervisor, while it has one.
    pub(super) inputs: Option<Caller<Call>>,
    /// That supervisor has started to end its process.
    pub(super) is_ending: bool,
    /// Its lead has been closed, so no mail is to resume it.
    pub(super) is_released: bool,
    /// The thread that waits for mail to resume it.
    pub(super) mail_waiter: Option<ThreadId>,
    /// Mail that is not to resume it, or not again.
    pub(super) old_mail: HashMap<Key<String>, Option<Timestamp>>,
    /// Its process has ended, and its record or a notice is still to be written.
    pub(super) is_unsettled: bool,
    /// Held while it has a supervisor, waits for mail or is unsettled, so that no other program runs it.
    pub(super) locks: Vec<WriterLock>,
    pub(super) problems: VecDeque<Problem>,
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

impl AgentSlot {
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut SlotState) -> T) -> Result<T> {
        self.origin.check("agent")?;
        Ok(work(&mut *self.state.lock()?))
    }

    /// Whether this program holds the agent's lock, and so is in charge of it.
    pub(super) fn is_locked_here(&self) -> Result<bool> {
        self.with(|state| !state.locks.is_empty())
    }

    /// [`with`](Self::with), for Hive's own threads, which no fork copies, and for getters, which in a
    /// forked child show the state at the fork.
    pub(super) fn update<T: Default>(&self, work: impl FnOnce(&mut SlotState) -> T) -> T {
        self.state.lock().map(|mut state| work(&mut state)).unwrap_or_default()
    }

    pub(super) fn add_problem(&self, problem: Problem) {
        let is_new = self.update(|state| {
            if state.problems.contains(&problem) {
                return false;
            }
            state.problems.push_back(problem.clone());
            state.problems.drain(..state.problems.len().saturating_sub(MOST_PROBLEMS));
            true
        });
        if is_new {
            logging::agent_problem(&self.name, &problem.reason);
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
    pub(crate) fn find(&self, op: Operation<'_>, member: &Member) -> Result<Agent> {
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
            && !agent.slot.is_locked_here()?
            && let Some(known) = self.files.agent(op, member)?
        {
            agent.slot.with(|state| state.record = known.record)?;
        }
        Ok(agent)
    }

    /// The handles of all the agents that this program has had to do with.
    pub(crate) fn all(&self, op: Operation<'_>) -> Result<Vec<Agent>> {
        Ok(self.slots.lock()?.iter().map(|slot| self.agent(op, slot)).collect())
    }

    pub(super) fn handle(&self, op: Operation<'_>, record: AgentRecord) -> Result<Agent> {
        let mut slots = self.slots.lock()?;
        if let Some(slot) = slots.iter().find(|slot| slot.id == record.id) {
            return Ok(self.agent(op, slot));
        }
        let is_starting = |state: &mut SlotState| state.record.state == AgentState::Starting;
        if slots.iter().any(|slot| slot.name == record.name && slot.update(is_starting)) {
            return Err(names::collision("member", &record.name, &record.name));
        }
        let slot = Arc::new(AgentSlot {
            name: record.name.clone(),
            id: record.id.clone(),
            transition: ForkSafeMutex::default(),
            state: ForkSafeMutex::new(SlotState { record, ..SlotState::default() }),
            origin: Origin::here(),
        });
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

    pub(super) fn forget(&self, agent: &Agent) -> Result<()> {
        self.slots.lock()?.retain(|slot| slot.id != agent.slot.id);
        Ok(())
    }

    fn agent(&self, op: Operation<'_>, slot: &Arc<AgentSlot>) -> Agent {
        let (files, transcripts) = (Arc::clone(&self.files), self.transcripts.clone());
        Agent { store: op.store().clone(), files, transcripts, slot: Arc::clone(slot) }
    }

    fn is_in_use(&self) -> bool {
        let is_locked = |slot: &Arc<AgentSlot>| slot.update(|state| !state.locks.is_empty());
        self.slots.lock().is_ok_and(|slots| slots.iter().any(is_locked))
    }
}
