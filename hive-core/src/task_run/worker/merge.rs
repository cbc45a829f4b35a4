//! Combining a task's change with the branch's tip, checking that, and moving the branch to it.
//!
//! The check runs in a worktree of its own with only what is committed, so that it says the same as it
//! would in a fresh clone.

use std::sync::PoisonError;

use super::{Halt, TaskWorker};
use crate::{
    error::{Result, list_or_none},
    model::TaskStage,
    task_run::{
        git::{RunBranch, Worktree},
        place::CHECK_WORKTREE,
    },
};

impl TaskWorker<'_> {
    pub(super) fn merge(&mut self) -> Result<TaskStage, Halt> {
        let (runner, place) = (self.runner, &self.runner.place);
        let merging = place.merging.lock().unwrap_or_else(PoisonError::into_inner);
        let objection = match place.branch.as_ref().zip(place.worktree(CHECK_WORKTREE)) {
            Some((branch, worktree)) => self.land(branch, &worktree)?,
            None => runner.run_check(&place.cwd, &self.task)?,
        };
        drop(merging);
        match objection {
            Some(reason) => self.try_again(reason),
            None => {
                self.run.conflicts.clear();
                Ok(TaskStage::Completed)
            }
        }
    }

    /// Gives the reason if its change is not accepted.
    fn land(
        &mut self,
        branch: &RunBranch,
        worktree: &Worktree<'_>,
    ) -> Result<Option<String>, Halt> {
        if let Some(commit) = &self.run.commit {
            if self.is_resumed && branch.has(commit)? {
                return Ok(None);
            }
            let marked = branch.unresolved(commit, &self.run.conflicts)?;
            if !marked.is_empty() {
                return Ok(Some(format!("Conflict markers are left in: {}", list_or_none(marked))));
            }
        }
        loop {
            self.runner.store.begin().check_cancelled()?;
            let tip = branch.tip()?;
            let combined = match &self.run.commit {
                None => tip.clone(),
                Some(commit) if branch.is_first_parent(&tip, commit)? => commit.clone(),
                Some(commit) => {
                    self.check_out_cleanly(worktree, &tip)?;
                    let cannot =
                        |error| Halt::Failed(format!("Its change cannot be merged: {error}"));
                    let conflicts = worktree.merge(commit).map_err(cannot)?;
                    if !conflicts.is_empty() {
                        let files = list_or_none(conflicts);
                        return Ok(Some(format!(
                            "The change conflicts with the branch in: {files}"
                        )));
                    }
                    worktree.commit(self.runner.store.begin(), &self.commit_message())?.0
                }
            };
            if let Some(reason) = self.check(worktree, &combined)? {
                return Ok(Some(reason));
            }
            if self.run.commit.is_none() {
                return Ok(None);
            }
            // It is stored first, so that after a kill the branch itself says whether it has landed.
            match self.run.commit.replace(combined.clone()).as_ref() == Some(&combined) {
                true => self.keep_hold()?,
                false => self.write(self.hold())?,
            }
            // The user can have checked out the branch during the check.
            let has_check = self.runner.options.parts.check.is_some();
            if (!has_check || branch.tip()? == tip) && branch.advance(&tip, &combined)? {
                return Ok(None);
            }
        }
    }

    fn check(&self, worktree: &Worktree<'_>, commit: &str) -> Result<Option<String>> {
        let (runner, place) = (self.runner, &self.runner.place);
        if runner.options.parts.check.is_none() {
            return Ok(None);
        }
        self.check_out_cleanly(worktree, commit)?;
        let folder = place.folder_in(CHECK_WORKTREE, &place.cwd)?;
        match runner.run_setup(&folder, &self.task)? {
            None => runner.run_check(&folder, &self.task),
            failure => Ok(failure),
        }
    }

    fn check_out_cleanly(&self, worktree: &Worktree<'_>, commit: &str) -> Result<()> {
        worktree.check_out(self.runner.store.begin(), commit)?;
        worktree.clean(true)
    }
}
