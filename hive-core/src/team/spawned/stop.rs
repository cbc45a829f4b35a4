//! Stopping, as a caller asks for it.

use std::{thread, time::Duration};

use super::{SpawnedMember, TeamAgents};
use crate::{
    agent::Call,
    clock,
    error::{Error, Result},
    model::{AgentState, Member, Task},
    store::{Operation, child::end_marked},
    team::tasks::TaskList,
};

impl SpawnedMember {
    /// Stops it, if this program has it, such that mail does not resume it.
    pub(crate) fn release(&self) -> Result<()> {
        let op = self.store.begin();
        let _transition = self.slot.begin_transition(op)?;
        let is_here = self.slot.with(|state| {
            (state.mail_waiter, state.is_released) = (None, true);
            !state.locks.is_empty()
        })?;
        let stopped = if is_here { self.stop_in(op).map(drop) } else { Ok(()) };
        self.slot.with(|state| state.unlock_if_unused()).and(stopped)
    }

    /// The caller holds the transition.
    pub(super) fn stop_in(&self, op: Operation<'_>) -> Result<Vec<Task>> {
        if let Some(freed) = self.slot.request(op, Call::Stop, "stop")? {
            return freed;
        }
        let Some((config, member)) = Error::unless_not_found(self.membership(op))? else {
            return Ok(Vec::new());
        };
        self.locked(op, Some(&config), Duration::from_secs(1), || {
            let mut record = self.adopt(op)?;
            record.marker.as_deref().map_or(Ok(()), end_marked)?;
            let freed = self.free_tasks(op, &member)?;
            self.ignore_waiting_mail(op).map_err(Error::after_write)?;
            if record.state != AgentState::Stopped {
                record.set_state(AgentState::Stopped, clock::now());
                self.slot.with(|state| state.record = record)?;
                self.settle(op).map_err(Error::after_write)?;
            }
            Ok(freed)
        })
    }

    pub(super) fn free_tasks(&self, op: Operation<'_>, member: &Member) -> Result<Vec<Task>> {
        if self.slot.with(|state| state.record.settings.is_for_task)? {
            return Ok(Vec::new());
        }
        let tasks = TaskList::of_team(self.store.clone(), &self.files);
        tasks.release_owned(op, &|_, owner| Ok(member.answers_to(owner)))
    }
}

impl TeamAgents {
    /// Releases them all at once. One failure does not keep the others running.
    pub(crate) fn close(&self, op: Operation<'_>) -> Result<()> {
        let agents = self.all(op)?;
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for agent in &agents {
                threads.push(thread::Builder::new().spawn_scoped(scope, || agent.release()));
            }
            // One whose thread did not start or finish is released on this one.
            let results = agents.iter().zip(threads).map(|(agent, thread)| {
                thread.ok().and_then(|it| it.join().ok()).unwrap_or_else(|| agent.release())
            });
            results.fold(Ok(()), Result::and)
        })
    }
}
