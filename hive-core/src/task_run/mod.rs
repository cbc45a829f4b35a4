//! Running a team's task list to its end.
//!
//! The `scheduler` alone owns the `schedule`, and starts a `worker` for each ready task. That has an
//! agent do the task, with a `prompt` and a `guard`, in a worktree of the run's `place`. It then uses
//! `git` and the caller's `calls` to merge and check the change, and `tidy` removes what is left. The
//! caller hears of the `progress`.
//!
//! A run's state is in the tasks. A claim and its record are then one write, as are a completion
//! and its result, and every timeline shows the progress. The schedule follows from the tasks, and
//! stores nothing.

mod calls;
mod git;
mod guard;
mod place;
mod progress;
mod prompt;
mod schedule;
mod scheduler;
mod tidy;
mod worker;

use std::{
    collections::HashSet,
    sync::{Mutex, PoisonError},
    thread,
    time::Duration,
};

use self::{place::RunPlace, progress::RunProgress, scheduler::Scheduler};
use crate::{
    cancel::CancelToken,
    error::{Error, Result},
    limits::MOST_PARALLEL,
    model::{Check, Problem, RunReport, RunTasksOptions, SpawnOptions},
    store::Store,
    team::{Lead, take_lock_or, tasks::TaskList},
};

const PARALLEL: usize = 3;
const RETRIES: u64 = 2;
const RESTARTS: u64 = 3;
const CHECK_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const BLOCKER_TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// Twice as long as the client lets a command run.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// A run that has just been killed keeps its lock until the system has cleared it away.
const DYING_RUN: Duration = Duration::from_millis(250);

/// What one call's threads share.
struct TaskRunner {
    options: RunTasksOptions,
    place: RunPlace,
    /// Ends the waits of `store`, `lead` and `tasks`, and with them the workers.
    stop: CancelToken,
    store: Store,
    lead: Lead,
    tasks: TaskList,
    /// For what must be done even then.
    patient_lead: Lead,
    /// The ids of the tasks that have a worker.
    reserved: Mutex<HashSet<String>>,
}

impl Lead {
    /// Runs the team's task list to its end, with a fresh agent for each task.
    ///
    /// In a git repository each task has a worktree, and its change lands on the run's own branch
    /// once it passes the check together with that. The user's checkout is never touched. However a
    /// call ends, the same call goes on from there.
    ///
    /// What `setup` writes is not committed, unless git tracks it or would, and the agent has
    /// changed it. An agent may set the status or the owner only of the tasks that it has created.
    /// The agents' options `name` and `resume_on_mail` are refused.
    ///
    /// ```no_run
    /// use hive_core::{RunTasksOptions, SpawnOptions};
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let lead = hive_core::Hive::open(&root)?.create_team("review")?.as_lead()?;
    /// let agents = SpawnOptions::new().program("/opt/claude").permission_mode("acceptEdits");
    /// let options = RunTasksOptions::new().cwd("/src/parser").check(["cargo", "test"]);
    /// println!("{}", lead.run_tasks(options.agents(agents))?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A task that fails is in the report, and is no error. `conflict` if the team's tasks are being
    /// run already, or the run's branch is checked out. `job_failed` if the key is refused, a budget
    /// is passed or an agent is stopped. Those of [`spawn`](Self::spawn) if an agent cannot start.
    pub fn run_tasks(&self, options: impl Into<RunTasksOptions>) -> Result<RunReport> {
        let (options, team) = (options.into(), self.team());
        check_options(&options)?;
        let (op, call) = (
            team.store.begin(),
            team.store.begin_for(options.parts.timeout.unwrap_or(Duration::MAX)),
        );
        let config = self.config(op)?;
        let busy = Error::conflict("the team's tasks are being run already", "Wait for that run");
        let _lock =
            take_lock_or(op.restarted(DYING_RUN), &team.files.run_lock(), busy.at(team.path()))?;
        // What a killed run's agents have spent must count before another starts.
        let unannounced = self.announce_ended_agents(op, &config)?;

        let stop = CancelToken::new();
        let (place, mut problems) = RunPlace::open(op, team, &options, &stop)?;
        let patient_lead = self.with_timeout(None).with_cancel(&CancelToken::new());
        let lead = patient_lead.with_cancel(&stop);
        let (store, tasks) = (lead.team().store.clone(), lead.team().tasks());
        let reserved = Mutex::default();
        let runner =
            TaskRunner { options, place, stop, store, lead, tasks, patient_lead, reserved };
        problems.extend(runner.tidy_after_earlier_calls(team.store.begin())?);

        let report = thread::scope(|scope| {
            let on_entry = runner.options.parts.on_entry.as_ref();
            let mut progress = RunProgress::start(scope, call, on_entry)?;
            for problem in problems.iter().map(|it| Problem::new(it, None)).chain(unannounced) {
                progress.add_problem(problem);
            }
            Scheduler::new(&runner, scope, progress).run(call)
        });
        report.map_err(Error::after_run)
    }
}

/// A task's only worker has this.
struct TaskReservation<'a>(&'a TaskRunner, &'a str);

impl Drop for TaskReservation<'_> {
    fn drop(&mut self) {
        self.0.reserved.lock().unwrap_or_else(PoisonError::into_inner).remove(self.1);
    }
}

impl TaskRunner {
    fn reserve<'a>(&'a self, id: &'a str) -> Option<TaskReservation<'a>> {
        let is_free =
            self.reserved.lock().unwrap_or_else(PoisonError::into_inner).insert(id.into());
        is_free.then(|| TaskReservation(self, id))
    }

    fn parallel(&self) -> usize {
        self.options.parallel.unwrap_or(if self.place.branch.is_some() { PARALLEL } else { 1 })
    }
}

fn check_options(options: &RunTasksOptions) -> Result<()> {
    if options.parallel.is_some_and(|count| !(1..=MOST_PARALLEL).contains(&count)) {
        return Err(Error::invalid(
            "`parallel` is out of range",
            format!("Give 1 to {MOST_PARALLEL}"),
        ));
    }
    if matches!(&options.parts.check, Some(Check::Command(words)) if words.is_empty()) {
        return Err(Error::invalid("the `check` is empty", "Give a program, or leave it out"));
    }
    check_agent_options(&options.parts.agents)
}

fn check_agent_options(options: &SpawnOptions) -> Result<()> {
    if options.name.is_some() || options.resume_on_mail {
        let reason = "a run names and resumes its agents itself";
        return Err(Error::invalid(reason, "Leave out `name` and `resume_on_mail`"));
    }
    Ok(())
}
