//! Taking one task through its stages, on a thread of its own: `prepare` its worktree, have its agent
//! `work`, and `merge` the change.
//!
//! Each stage is stored in the task before it starts, and can be done again from its start. So after a
//! kill the next call only has to read the task. Only while it is `working` does the worktree hold
//! anything that is not committed, and nothing resets it then.

mod jobs;
mod merge;
mod prepare;
mod setback;
mod work;

use std::{
    sync::mpsc::Sender,
    thread,
    time::{Duration, Instant},
};

use super::{RETRIES, TaskRunner, git::Worktree, schedule::Standing, scheduler::WorkerEvent};
use crate::{
    agent::TICK,
    error::{Error, ErrorKind, Result},
    format::task_run::{self, FAILED_OWNER, RUN_KEY, agent_name},
    model::{Problem, Task, TaskRun, TaskStage, TaskStatus, TaskUpdate},
    team::tasks::release,
};

/// How often a task's file and its agent's status are looked at.
const LOOK_INTERVAL: Duration = Duration::from_millis(200);

/// Why a task is not completed.
enum Halt {
    /// It has failed for good, for that reason.
    Failed(String),
    /// It has been deleted, or given to another worker.
    Lost(Error),
    /// The whole run ends, and the task can go on later.
    Paused(Error),
}

impl Halt {
    /// For an error that is this task's own, and would end every later call too.
    fn failed_by(what: &str, error: Error) -> Self {
        match error.kind() {
            ErrorKind::Cancelled => Self::Paused(error),
            _ => Self::Failed(format!("{what}: {}", error.reason())),
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Paused(error)
    }
}

pub(super) struct TaskWorker<'a> {
    runner: &'a TaskRunner,
    events: &'a Sender<WorkerEvent>,
    /// As it was last written.
    task: Task,
    run: TaskRun,
    /// Its agent's, and its worktree's.
    name: String,
    worktree: Option<Worktree<'a>>,
    /// Whether an earlier call was in the present stage.
    is_resumed: bool,
    saved_at: Instant,
}

impl<'a> TaskWorker<'a> {
    pub(super) fn run(runner: &'a TaskRunner, id: &str, events: &'a Sender<WorkerEvent>) {
        let end_with = |end| drop(events.send(WorkerEvent::Ended(id.into(), end)));
        // The last worker of a task that is retried at once can still be tidying.
        let Some(_only_worker) = runner.reserve(id) else { return end_with(Self::pass()) };
        let mut worker = match Self::claim(runner, id, events) {
            Ok(Some(worker)) => worker,
            Err(error) if !is_refusal(&error) => return end_with(Err(error)),
            _ => return end_with(Self::pass()),
        };
        let end = worker.advance().or_else(|halt| worker.halt(halt));
        let is_over = end.is_ok();
        end_with(end);
        if is_over {
            runner
                .tidy(&worker.name, worker.run.commit.is_some())
                .iter()
                .for_each(|it| worker.report(it));
        }
    }

    /// Leaves a task that is not as the schedule has it, which may offer it again at once.
    fn pass() -> Result<()> {
        thread::sleep(TICK);
        Ok(())
    }

    fn claim(
        runner: &'a TaskRunner,
        id: &str,
        events: &'a Sender<WorkerEvent>,
    ) -> Result<Option<Self>> {
        let (op, name) = (runner.store.begin(), agent_name(id));
        let (task, worktree) = (runner.tasks.get(id)?, runner.place.worktree(&name));
        if Standing::of(&task) > Standing::Free {
            return Ok(None);
        }
        let has_worktree = worktree.as_ref().map_or(Ok(false), |it| op.exists(&it.path))?;
        let run = resumed(task.run.as_deref().cloned().unwrap_or_default(), has_worktree);
        let (is_resumed, saved_at) = (run.stage != TaskStage::Preparing, Instant::now());
        let mut worker = Self { runner, events, task, run, name, worktree, is_resumed, saved_at };
        let claim = worker.with_record(worker.hold())?.if_revision(&worker.task.revision);
        let tasks = &runner.tasks;
        let claimed =
            tasks.update_if(op, id, &claim, |plan, task| tasks.check_unblocked(plan, task))?;
        worker.note_forged_completion(&worker.task);
        worker.note(claimed);
        Ok(Some(worker))
    }

    fn advance(&mut self) -> Result<(), Halt> {
        loop {
            self.runner.store.begin().check_cancelled()?;
            self.run.stage = match self.run.stage {
                TaskStage::Preparing => self.prepare()?,
                TaskStage::Checking => self.merge()?,
                _ => self.work()?,
            };
            (self.is_resumed, self.run.waiting_until) = (false, None);
            if self.run.stage == TaskStage::Completed {
                (self.run.reason, self.run.branch) = (None, None);
                return self.write(self.hold().status(TaskStatus::Completed));
            }
            self.write(self.hold())?;
        }
    }

    /// Gives the task back to its agent for that reason, if it has an attempt left.
    fn try_again(&mut self, reason: String) -> Result<TaskStage, Halt> {
        if self.run.attempts > self.runner.options.retries.unwrap_or(RETRIES) {
            return Err(Halt::Failed(reason));
        }
        self.run.reason = Some(reason);
        Ok(TaskStage::Preparing)
    }

    /// An error means that the run ends.
    fn halt(&mut self, halt: Halt) -> Result<()> {
        match halt {
            Halt::Failed(reason) => self.fail(reason).or_else(|halt| self.halt(halt)),
            Halt::Lost(error) => {
                self.report(&error);
                Ok(())
            }
            Halt::Paused(error) => {
                // Its last write has failed. The next call finds the stage before, and goes on.
                if matches!(self.run.stage, TaskStage::Completed | TaskStage::Failed) {
                    return Err(error);
                }
                // If this fails too, the task is as after a kill.
                drop(self.write(release()));
                Err(error)
            }
        }
    }

    fn fail(&mut self, reason: String) -> Result<(), Halt> {
        if let Some(branch) = &self.runner.place.branch {
            // A worktree that cannot be committed is listed when it is not removed.
            if matches!(self.run.stage, TaskStage::Working | TaskStage::Waiting) {
                drop(self.commit());
            }
            if let Some(commit) = &self.run.commit {
                self.run.branch = Some(branch.keep(&self.name, commit)?);
            }
        }
        (self.run.stage, self.run.reason) = (TaskStage::Failed, Some(reason));
        self.run.waiting_until = None;
        self.write(release().owner(FAILED_OWNER))
    }

    /// Notes its agent's change as a commit, if there is one.
    fn commit(&mut self) -> Result<()> {
        let Some((branch, worktree)) =
            self.runner.place.branch.as_ref().zip(self.worktree.as_ref())
        else {
            return Ok(());
        };
        let (head, is_new) = worktree.commit(self.runner.store.begin(), &self.commit_message())?;
        self.run.commit = (is_new || !branch.has(&head)?).then_some(head);
        Ok(())
    }

    fn commit_message(&self) -> String {
        super::prompt::commit_message(self.runner.lead.team().name(), &self.task)
    }

    fn hold(&self) -> TaskUpdate {
        TaskUpdate::new().owner(&self.name).status(TaskStatus::InProgress)
    }

    /// Takes the task again if something has completed or released it.
    fn keep_hold(&mut self) -> Result<(), Halt> {
        match self.runner.tasks.get(&self.task.id) {
            Ok(task) if task.revision == self.task.revision => Ok(()),
            _ => self.write(self.hold()),
        }
    }

    /// Makes that change and stores the record, even once the run has been stopped.
    fn write(&mut self, update: TaskUpdate) -> Result<(), Halt> {
        let (update, store) = (self.with_record(update)?, self.runner.store.detached());
        let (id, mut before) = (self.task.id.clone(), None);
        let written = self.runner.tasks.update_if(store.begin(), &id, &update, |_, task| {
            before = Some(task.clone());
            let change = match task.owner.as_ref().filter(|owner| **owner != self.name) {
                _ if task.is_deleted() => "it has been deleted".to_owned(),
                Some(other) => format!("it now belongs to {other}"),
                None => return Ok(()),
            };
            Err(Error::conflict(change, "Leave it"))
        });
        match written {
            Ok(task) => {
                before.inspect(|before| self.note_forged_completion(before));
                self.note(task);
                Ok(())
            }
            Err(error) if is_refusal(&error) => {
                let reason = format!("task {id} was given up, since {}", error.reason());
                Err(Halt::Lost(Error::conflict(reason, "Nothing needs doing if that was meant")))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn with_record(&mut self, update: TaskUpdate) -> Result<TaskUpdate> {
        let millis = u64::try_from(self.saved_at.elapsed().as_millis()).unwrap_or_default();
        self.saved_at += Duration::from_millis(millis);
        self.run.duration_ms = self.run.duration_ms.saturating_add(millis);
        Ok(update.metadata(RUN_KEY, task_run::stored(&self.run)?))
    }

    fn note(&mut self, task: Task) {
        self.tell(WorkerEvent::Changed(task.clone().into()));
        self.task = task;
    }

    fn note_forged_completion(&self, before: &Task) {
        if before.status == TaskStatus::Completed {
            let reason = format!("task {} was marked completed before it had passed", before.id);
            self.report(&Error::conflict(reason, "That was undone. To skip a task, delete it"));
        }
    }

    fn report(&self, error: &Error) {
        let error = error.clone().at(&self.runner.tasks.file_of(&self.task.id));
        self.tell(WorkerEvent::Problem(Problem::new(&error, None)));
    }

    /// The scheduler listens until its last worker has ended.
    fn tell(&self, event: WorkerEvent) {
        drop(self.events.send(event));
    }
}

/// The record with which a stored one goes on.
fn resumed(run: TaskRun, has_worktree: bool) -> TaskRun {
    match run.stage {
        // It has been retried or opened again. A worktree is left only if it has uncommitted work.
        TaskStage::Failed | TaskStage::Completed => {
            let stage = if has_worktree { TaskStage::Working } else { TaskStage::Preparing };
            let TaskRun { branch, reason, conflicts, .. } = run;
            TaskRun {
                stage,
                attempts: has_worktree.into(),
                branch,
                reason,
                conflicts,
                ..TaskRun::default()
            }
        }
        // A later call does not wait for a limit's reset, since it may have another key.
        TaskStage::Waiting => TaskRun { stage: TaskStage::Working, waiting_until: None, ..run },
        _ => run,
    }
}

/// Whether a task is no longer there for the run to change.
fn is_refusal(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Conflict | ErrorKind::NotFound)
}
