//! Removing a task's agent and its worktree once the run is done with them, and losing nothing of theirs.

use std::collections::HashSet;

use super::{TaskRunner, git::Worktree, schedule::Standing};
use crate::{
    error::{Error, Result, list_or_none},
    format::task_run::agent_name,
    model::AgentState,
    store::{Operation, own_files::move_aside},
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
        let mut names: HashSet<String> = agents.chain(self.place.worktree_names(op)?).collect();
        names.retain(|name| !needed.contains(name));
        Ok(names.iter().flat_map(|name| self.tidy(name, true)).collect())
    }

    /// Gives the problems.
    pub(super) fn tidy(&self, name: &str, has_change: bool) -> Vec<Error> {
        let (store, mut problems) = (self.store.detached(), Vec::new());
        let steps = [
            self.remove_agent(store.begin(), name),
            self.remove_worktree(store.begin(), name, has_change, &mut problems),
        ];
        problems.extend(steps.into_iter().filter_map(Result::err));
        problems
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
        // Each later member would cost more if every task left its files in the team's folder.
        op.remove_writer_lock(&team.files.agent_lock(name))?;
        let inbox = team.inbox(name)?;
        match inbox.unread_in(op)?.len() {
            0 => inbox.remove_if_unused(op),
            count => {
                let reason = format!("{name} has left with unread messages: {count}");
                Err(Error::conflict(reason, "Make a task of them if they matter").at(inbox.path()))
            }
        }
    }

    fn remove_worktree(
        &self,
        op: Operation<'_>,
        name: &str,
        has_change: bool,
        problems: &mut Vec<Error>,
    ) -> Result<()> {
        let Some((branch, worktree)) = self.place.branch.as_ref().zip(self.place.worktree(name))
        else {
            return Ok(());
        };
        let mut save = || {
            worktree.commit(op, LEFTOVERS)?;
            while let Some(commit) = worktree.commit_on_no_branch()? {
                let kept = branch.keep(name, &commit)?;
                let reason = format!("work of {name} that was not merged is on the branch {kept}");
                problems.push(
                    Error::conflict(reason, "Merge or delete it").at(&branch.repository().top),
                );
            }
            if let Some(folder) = worktree.nested_work(op)? {
                return Err(Error::conflict(
                    format!("no commit can hold the work in {folder}"),
                    "Save it",
                ));
            }
            if !has_change {
                problems.extend(self.move_ignored_files(op, name, &worktree)?);
            }
            Ok(())
        };
        if op.exists(&worktree.path)? {
            save().map_err(|error| {
                let reason = format!("the worktree of {name} is kept, since {}", error.reason());
                Error::new(error.kind(), reason, "Save what you need, and remove it")
                    .at(&worktree.path)
            })?;
        }
        worktree.remove(op)
    }

    /// For a task that has no other change, and so may have been meant to make these.
    fn move_ignored_files(
        &self,
        op: Operation<'_>,
        name: &str,
        worktree: &Worktree<'_>,
    ) -> Result<Option<Error>> {
        let (files, folder) = (worktree.new_ignored_files(op)?, self.place.scratchpad.join(name));
        for file in &files {
            op.make_private_folders(&folder.join(file))?;
            move_aside(&worktree.path.join(file), &folder.join(file))?;
        }
        let reason =
            format!("{name} has made only files that git ignores: {:.500}", list_or_none(&files));
        Ok((!files.is_empty())
            .then(|| Error::conflict(reason, "They have been moved here").at(&folder)))
    }
}
