//! Making a task's folder ready for an attempt.

use super::{Halt, TaskWorker};
use crate::{
    error::{Error, Result},
    model::TaskStage,
    task_run::git::{RunBranch, Worktree},
};

impl TaskWorker<'_> {
    pub(super) fn prepare(&mut self) -> Result<TaskStage, Halt> {
        let (runner, place) = (self.runner, &self.runner.place);
        let folder = place.folder_in(&self.name, &place.cwd)?;
        let failure = match place.branch.as_ref().zip(place.worktree(&self.name)) {
            Some((branch, worktree)) => {
                self.check_out(branch, &worktree)?;
                match runner.options.setup.is_empty() {
                    true => None,
                    false => worktree
                        .set_up(runner.store.begin(), || runner.run_setup(&folder, &self.task))?,
                }
            }
            None => runner.run_setup(&folder, &self.task)?,
        };
        match failure {
            Some(failure) if self.run.commit.is_none() && self.run.attempts == 0 => {
                return Err(Halt::Failed(failure));
            }
            // The agent's own change can be the cause, so it gets the chance to mend that.
            Some(failure) if self.run.reason.as_ref() != Some(&failure) => {
                self.run.reason = Some(
                    self.run.reason.take().map_or_else(String::new, |it| it + "\n") + &failure,
                );
            }
            _ => {}
        }
        self.run.attempts = self.run.attempts.saturating_add(1);
        Ok(TaskStage::Working)
    }

    /// Gives it the branch's tip, merged into the work so far.
    fn check_out(&mut self, branch: &RunBranch, worktree: &Worktree<'_>) -> Result<(), Halt> {
        let (op, tip) = (self.runner.store.begin(), branch.tip()?);
        // The user may have added to the branch of a failed task, or have deleted it.
        if let Some(kept) = self.run.branch.as_ref().filter(|_| self.run.commit.is_none()) {
            self.run.commit = branch.find(kept)?.map(|(commit, _)| commit);
        }
        let is_old = worktree.exists(op)?;
        worktree.check_out(op, self.run.commit.as_ref().unwrap_or(&tip))?;
        // What a set-up command or a cut-off merge has left would pass for the agent's work.
        if is_old {
            worktree.clean(false)?;
        }
        if let Some(commit) = &self.run.commit {
            let merged = worktree.merge(&tip);
            let mut conflicts =
                merged.map_err(|error| Halt::failed_by("Its work cannot be merged", error))?;
            let marked = worktree.with_markers(&conflicts)?;
            for file in conflicts.iter().filter(|file| !marked.contains(file)) {
                let reason = format!(
                    "the conflict in {file} has no markers, so what {} leaves there lands",
                    self.name
                );
                self.report(&Error::conflict(reason, "Look at that file on the branch"));
            }
            conflicts.extend(branch.with_markers(commit, &self.run.conflicts)?);
            conflicts.sort();
            conflicts.dedup();
            self.run.conflicts = conflicts;
        }
        Ok(())
    }
}
