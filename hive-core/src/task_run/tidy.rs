//! Removing a task's agent and its worktree once the run is done with them, and losing nothing of theirs.

use std::collections::HashSet;

use super::{TaskRunner, place::CHECK_WORKTREE, schedule::Standing};
use crate::{
    error::{Error, Result},
    format::task_run::agent_name,
    model::AgentState,
    store::Operation,
};

const LEFTOVERS: &str = "Keep what was left in a task's worktree\n";

impl TaskRunner {
    /// Removes what an earlier call has left of tasks that have since been finished, deleted or taken
    /// by another worker. Gives the problems.
    pub(super) fn tidy_after_earlier_calls(&self, op: Operation<'_>) -> Result<Vec<Error>> {
        let board = self.lead.team().tasks().board(op)?;
        let goes_on = |id: &&str| {
            board
                .task(id)
                .is_none_or(|it| it.stored_run().is_err() || Standing::of(it) == Standing::Begun)
        };
        let needed: HashSet<String> = board.ids().filter(goes_on).map(agent_name).collect();
        let agents = self.lead.task_agents(op)?.into_iter().map(|member| member.name);
        let mut names: HashSet<String> = agents.chain(self.place.worktrees(op)?).collect();
        names.retain(|name| !needed.contains(name) && name != CHECK_WORKTREE);
        Ok(names.iter().flat_map(|name| self.tidy(name, None)).collect())
    }

    /// `kept` is the branch that is known to have its work. Gives the problems.
    pub(super) fn tidy(&self, name: &str, kept: Option<&str>) -> Vec<Error> {
        let store = self.store.detached();
        let steps = [
            self.remove_agent(store.begin(), name),
            self.remove_worktree(store.begin(), name, kept),
        ];
        steps.into_iter().filter_map(Result::err).collect()
    }

    fn remove_agent(&self, op: Operation<'_>, name: &str) -> Result<()> {
        let (lead, team) = (&self.patient_lead, self.patient_lead.team());
        if lead.task_agents(op)?.iter().all(|member| member.name != name) {
            return Ok(());
        }
        let agent = lead.agent(name)?;
        if agent.state() != AgentState::Stopped {
            agent.stop()?;
        }
        team.remove_from_roster(op, name)?;
        let inbox = team.inbox(name)?;
        match inbox.unread_in(op)?.len() {
            0 => Ok(()),
            count => {
                let reason = format!("{name} has left with unread messages: {count}");
                Err(Error::conflict(reason, "Make a task of them if they matter").at(inbox.path()))
            }
        }
    }

    fn remove_worktree(&self, op: Operation<'_>, name: &str, kept: Option<&str>) -> Result<()> {
        let Some((branch, worktree)) = self.place.branch.as_ref().zip(self.place.worktree(name))
        else {
            return Ok(());
        };
        if !op.exists(&worktree.path)? {
            return worktree.remove(op);
        }
        let stays = |error: Error| {
            let reason = format!("the worktree of {name} is kept, since {}", error.reason());
            Error::new(error.kind(), reason, "Save what you need, and remove it").at(&worktree.path)
        };
        let (head, _) = worktree.commit(op, LEFTOVERS).map_err(stays)?;
        let other = (!branch.has(&head)?).then(|| branch.keep(name, &head)).transpose()?;
        if let Some(nested) = worktree.nested_work(op).map_err(stays)? {
            let reason = format!("no commit can hold the repository {}", nested.display());
            return Err(stays(Error::conflict(reason, "")));
        }
        worktree.remove(op)?;
        match other.filter(|other| Some(&**other) != kept) {
            Some(other) => {
                let reason = format!("work of {name} that was not merged is on the branch {other}");
                Err(Error::conflict(reason, "Merge or delete it").at(&branch.repository().top))
            }
            None => Ok(()),
        }
    }
}
