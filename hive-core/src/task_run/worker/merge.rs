//! Combining a task's change with the branch's tip, checking that, and moving the branch to it.
//!
//! The check runs in a worktree of its own with only what is committed, so that it says the same as it
//! would in a fresh clone.
//!
//! In the agent's worktree, the check's own output would also pass for the agent's work.

use std::sync::PoisonError;

use super::{Halt, TaskWorker};
use crate::{
    error::{Error, Result, list_or_none},
    model::TaskStage,
    task_run::{
        git::{RunBranch, Worktree},
        place::MergeState,
    },
};

impl TaskWorker<'_> {
    pub(super) fn merge(&mut self) -> Result<TaskStage, Halt> {
        let (runner, place) = (self.runner, &self.runner.place);
        let mut state = place.merging.lock().unwrap_or_else(PoisonError::into_inner);
        let objection = match &place.branch {
            Some(branch) => self.land(branch, &mut state)?,
            None => runner.run_check(&place.cwd, &self.task, &mut state)?,
        };
        match objection {
            Some(reason) => self.try_again(reason),
            None => {
                self.run.conflicts.clear();
                Ok(TaskStage::Completed)
            }
        }
    }

    /// Gives the reason if its change is not accepted.
    fn land(&mut self, branch: &RunBranch, state: &mut MergeState) -> Result<Option<String>, Halt> {
        if let Some(commit) = &self.run.commit {
            if self.is_resumed && branch.has(commit)? {
                return Ok(None);
            }
            let marked = branch.with_markers(commit, &self.run.conflicts)?;
            if !marked.is_empty() {
                return Ok(Some(format!("Conflict markers are left in: {}", list_or_none(marked))));
            }
        }
        loop {
            self.runner.store.begin().check_cancelled()?;
            self.note_tip(branch, state)?;
            let (tip, worktree) =
                (state.tip.clone(), self.runner.place.check_worktree(branch, state));
            let combined = match self.combine(branch, &worktree, &tip)? {
                Ok(combined) => combined,
                Err(files) => {
                    return Ok(Some(format!("The change conflicts with the branch in: {files}")));
                }
            };
            let objection = self.check(&worktree, &combined, state)?;
            if objection.is_some() || self.run.commit.is_none() {
                return Ok(objection);
            }
            if self.run.commit.as_ref() == Some(&combined) {
                self.keep_hold()?;
            } else {
                // It is stored first, so that after a kill the branch itself says whether it has landed.
                self.run.commit = Some(combined.clone());
                self.write(self.hold())?;
            }
            if branch.advance(&tip, &combined)? {
                state.tip = combined;
                return Ok(None);
            }
        }
    }

    fn note_tip(&self, branch: &RunBranch, state: &mut MergeState) -> Result<()> {
        let tip = branch.tip()?;
        if tip != state.tip {
            let reason = format!("something else has moved {} to {tip:.8}, unchecked", branch.name);
            self.report(
                &Error::conflict(reason, "Look at that commit").at(&branch.repository().top),
            );
        }
        state.tip = tip;
        Ok(())
    }

    /// The commit with both its change and that tip, or else the files in which they conflict.
    fn combine(
        &self,
        branch: &RunBranch,
        worktree: &Worktree<'_>,
        tip: &str,
    ) -> Result<Result<String, String>, Halt> {
        let Some(commit) = &self.run.commit else { return Ok(Ok(tip.to_owned())) };
        if branch.is_first_parent(tip, commit)? {
            return Ok(Ok(commit.clone()));
        }
        self.check_out_cleanly(worktree, tip)?;
        let merged = worktree.merge(commit);
        let conflicts =
            merged.map_err(|error| Halt::failed_by("Its change cannot be merged", error))?;
        if !conflicts.is_empty() {
            return Ok(Err(list_or_none(conflicts)));
        }
        Ok(Ok(worktree.commit(self.runner.store.begin(), &self.commit_message())?.0))
    }

    fn check(
        &self,
        worktree: &Worktree<'_>,
        commit: &str,
        state: &mut MergeState,
    ) -> Result<Option<String>> {
        let (runner, place) = (self.runner, &self.runner.place);
        if runner.options.parts.check.is_none() {
            return Ok(None);
        }
        self.check_out_cleanly(worktree, commit)?;
        let folder = place.folder_in(&state.worktree_name(), &place.cwd)?;
        match runner.run_setup(&folder, &self.task)? {
            None => runner.run_check(&folder, &self.task, state),
            failure => Ok(failure),
        }
    }

    fn check_out_cleanly(&self, worktree: &Worktree<'_>, commit: &str) -> Result<()> {
        worktree.check_out(self.runner.store.begin(), commit)?;
        worktree.clean(true)
    }
}
