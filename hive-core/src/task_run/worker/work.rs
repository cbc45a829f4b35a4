//! Having a task's agent do one attempt, through crashes, silences and rate limits.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{Halt, LOOK_INTERVAL, TaskWorker, setback::Setback};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    model::{SpawnOptions, TaskStage},
    task_run::{RESTARTS, SILENCE_TIMEOUT, calls::call, check_agent_options, guard::TaskGuard},
};

/// The waits after a failure of the API that names no time. Each is twice the last.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// An agent in a worktree is denied these, unless `allow` names them. All worktrees share one stash.
const RISKY_COMMANDS: [&str; 2] = ["Bash(git push", "Bash(git stash"];

impl TaskWorker<'_> {
    pub(super) fn work(&mut self) -> Result<TaskStage, Halt> {
        let op = self.runner.store.begin();
        if let Some(worktree) = self.worktree.as_ref().filter(|_| self.is_resumed)
            && !worktree.exists(op)?
        {
            return self.without_worktree();
        }
        let (options, mut backoff) = (self.agent_options()?, FIRST_WAIT);
        while let Some(setback) = self.run_agent(&options)? {
            let (now, later) = (clock::now(), clock::after(clock::now(), backoff));
            let until = match setback {
                Setback::RateLimit(reset) => Some(reset.filter(|it| *it > now).unwrap_or(later)),
                Setback::Unavailable(cause) => self.count_restart(&cause).map(|()| Some(later))?,
                Setback::Crash(cause) => self.count_restart(&cause).map(|()| None)?,
                Setback::FailedStart(cause) => {
                    self.count_restart(&cause).map_err(|_| cause)?;
                    Some(later)
                }
            };
            (self.is_resumed, backoff) = (true, (backoff * 2).min(LONGEST_WAIT));
            self.note_wait(until)?;
            until.map_or(Ok(()), |until| self.wait(until))?;
        }
        self.take_change()
    }

    fn count_restart(&mut self, cause: &Error) -> Result<(), Halt> {
        if self.run.restarts >= self.runner.options.restarts.unwrap_or(RESTARTS) {
            return Err(Halt::Failed(cause.reason().to_owned()));
        }
        self.run.restarts += 1;
        let reason = format!("{} was resumed, since {}", self.name, cause.reason());
        self.report(&Error::new(cause.kind(), reason, "Look at its session if that recurs"));
        Ok(())
    }

    fn take_change(&mut self) -> Result<TaskStage, Halt> {
        let cannot = |error| Halt::failed_by("Its work cannot be committed", error);
        self.commit().map_err(cannot)?;
        let nested = self.worktree.as_ref().map(|it| it.nested_work(self.runner.store.begin()));
        match nested.transpose().map_err(cannot)?.flatten() {
            Some(folder) => self.try_again(format!(
                "Work in a submodule or another nested repository cannot be merged: {folder}"
            )),
            None => Ok(TaskStage::Checking),
        }
    }

    /// Something has removed it, so the attempt starts again from what was committed.
    fn without_worktree(&mut self) -> Result<TaskStage, Halt> {
        let path = self.worktree.as_ref().map(|it| it.path.clone()).unwrap_or_default();
        if self.runner.store.begin().exists(&path)? {
            return Err(Halt::Failed(format!(
                "Git no longer knows its worktree, {}",
                path.display()
            )));
        }
        let reason = format!("the worktree of {} is gone, with what was not committed", self.name);
        self.report(
            &Error::new(ErrorKind::NotFound, reason, "Its agent does that again").at(&path),
        );
        self.run.attempts = self.run.attempts.saturating_sub(1);
        Ok(TaskStage::Preparing)
    }

    fn agent_options(&self) -> Result<SpawnOptions, Halt> {
        let (runner, parts) = (self.runner, &self.runner.options.parts);
        let mut options = parts.agents.clone();
        // It is the run's own folder unless that is given too.
        options.cwd.take_if(|_| runner.options.cwd.is_none());
        if let Some(choose) = &parts.options_for {
            let chosen =
                call(runner.store.begin_for(Duration::MAX), choose, (self.task.clone(), options))?;
            options = chosen.map_err(|words| {
                let reason = format!("`options_for` has failed for task {}: {words}", self.task.id);
                Error::invalid(reason, "Mend the function, and repeat the call")
            })?;
            check_agent_options(&options)?;
        }
        let folder = runner.place.folder_in(&self.name, &options.cwd.unwrap_or_default())?;
        if !folder.is_dir() {
            return Err(Halt::Failed(format!("Its folder does not exist: {}", folder.display())));
        }
        options.cwd = Some(folder);
        for start in RISKY_COMMANDS.iter().filter(|_| self.worktree.is_some()) {
            if !options.allow.iter().any(|rule| rule.starts_with(start)) {
                options.deny.push(format!("{start}:*)"));
            }
        }
        options.silence_timeout.get_or_insert(SILENCE_TIMEOUT);
        let tasks = runner.patient_lead.team().tasks();
        options.functions.guard = Some(Arc::new(TaskGuard { tasks, id: self.task.id.clone() }));
        Ok(options.args([format!("--add-dir={}", runner.place.scratchpad.display())]))
    }

    pub(super) fn note_wait(&mut self, until: Option<Timestamp>) -> Result<(), Halt> {
        self.run.waiting_until = until;
        self.run.stage = if until.is_some() { TaskStage::Waiting } else { TaskStage::Working };
        self.write(self.hold())
    }

    /// It goes by the time of day, which also passes while the machine sleeps.
    fn wait(&mut self, until: Timestamp) -> Result<(), Halt> {
        while clock::now() < until {
            let length = clock::between(clock::now(), until).min(LOOK_INTERVAL);
            self.runner.store.begin_for(length).pause(length)?;
            self.keep_hold()?;
        }
        self.note_wait(None)
    }
}
