//! Running a task list: its options, each task's record, and the report.

use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    agent::SpawnOptions,
    functions::{StartCall, on_threads},
    listing::Problem,
    reflect::*,
    task::Task,
    timeline::TimelineEntry,
    usage::Dollars,
};
use crate::{
    cancel::CancelToken,
    error::{Error, Result},
};

words! {
    /// How far a run has brought a task. If the run has ended early, the next one goes on from there.
    #[derive(Default)]
    pub enum TaskStage {
        /// Its worktree is being made ready, for the first attempt or for another.
        #[default]
        Preparing = "preparing",
        /// Its agent is at work.
        Working = "working",
        /// Its agent waits out a rate limit, or a failure of the API.
        Waiting = "waiting",
        /// Its change is committed, and is being combined with the branch and checked.
        Checking = "checking",
        /// Its change has passed, and is on the branch.
        Completed = "completed",
        /// It has failed for good.
        Failed = "failed",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

record! {
    /// What `run_tasks` has done with a task, since that was first run or last retried.
    #[derive(Default, Eq, Hash)]
    pub struct TaskRun {
        /// How far it has come.
        pub stage: TaskStage,
        /// How often its agent was given it: once, and again after each failed check or conflict.
        pub attempts: u64,
        /// How often its agent was resumed after a crash, a silence or a failure of the API.
        pub restarts: u64,
        /// Its agent's last words.
        pub result: Option<String>,
        /// The value that its agent's schema asked for. It is null without a schema.
        pub value: Value,
        /// What last went wrong, such as the check's output. It is cleared once the task is completed.
        pub reason: Option<String>,
        /// When the wait ends, while it is `waiting`.
        pub waiting_until: Option<Timestamp>,
        /// The commit that has its change, if it has made one. Once it is completed, that is on the
        /// run's branch.
        pub commit: Option<String>,
        /// The branch that keeps its work, if it has failed.
        pub branch: Option<String>,
        /// The files in which its agent has been given conflicts to resolve.
        pub conflicts: Vec<String>,
        /// The tools that its agent was refused.
        pub denied_tools: Vec<String>,
        /// Its agent's session.
        pub session_id: Option<String>,
        /// How long it was worked on, in milliseconds, with its checks and its waits.
        pub duration_ms: u64,
        /// The tokens that its agent has spent: input, cached or not, and output.
        pub tokens: u64,
        /// What its agent has spent, by the client's own estimate.
        pub dollars: Dollars,
    }
}

record! {
    /// A task list after `run_tasks`. Each task's `run` has its result, attempts, commit, time and cost.
    #[derive(Default, Eq, Hash)]
    pub struct RunReport {
        /// The team's name.
        pub team: String,
        /// The branch that has the completed tasks' changes, unless the folder is in no repository.
        pub branch: Option<String>,
        /// The tasks that are done, by this call, an earlier one or another worker.
        pub completed: Vec<Task>,
        /// The tasks that have failed for good. Each one's `failure` says why.
        pub failed: Vec<Task>,
        /// The tasks that still wait for another.
        pub blocked: Vec<Task>,
        /// The other unfinished tasks, such as those that another worker has.
        pub remaining: Vec<Task>,
        /// The folder that the agents have shared for their notes. It is kept unless it is empty.
        pub scratchpad: PathBuf,
        /// The tokens that all those tasks' agents have spent.
        pub tokens: u64,
        /// What they have spent, by the client's own estimate.
        pub dollars: Dollars,
        /// What went wrong beside the tasks in this call, such as a worktree that had to be kept.
        pub problems: Vec<Problem>,
    }
}

builder! {
    /// How to run a task list.
    #[derive(Default)]
    pub struct RunTasksOptions {
        /// The folder to work on, usually in a git repository. The default is the lead's.
        cwd: Option<PathBuf>,
        /// The name of the branch to make for the run. The default is `hive/TEAM`, with a number if
        /// that is taken.
        branch: Option<String>,
        /// How many tasks run at once, up to 256. The default is 3 in a repository, and 1 outside.
        parallel: Option<usize>,
        /// A program and its arguments, which make a worktree ready for an agent or for the check. What
        /// it writes there is not committed.
        setup: Vec<String>,
        /// How long the check may take, and how long `setup` may. The default is 30 minutes.
        check_timeout: Option<Duration>,
        /// How often a failed check or a conflict goes back to a task's agent. The default is 2.
        retries: Option<u64>,
        /// How often a task's agent is resumed after a crash, a silence or a failure of the API. The
        /// default is 3.
        restarts: Option<u64>,
        /// How long the run waits, with nothing to do, for a blocker that another worker has. The
        /// default is an hour.
        blocker_timeout: Option<Duration>,
    }
    with {
        parts: RunParts,
    }
}

/// What a check or a choice of options gives, or any error.
pub type RunFunctionResult<T> = Result<T, Box<dyn std::error::Error>>;

/// The options that are no plain values.
#[derive(Clone, Default)]
pub(crate) struct RunParts {
    pub(crate) agents: SpawnOptions,
    pub(crate) options_for: Option<StartCall<(Task, SpawnOptions), SpawnOptions>>,
    pub(crate) check: Option<Check>,
    pub(crate) on_entry: Option<StartCall<TimelineEntry, ()>>,
    pub(crate) timeout: Option<Duration>,
}

/// What is wrong with a check function itself, whatever the task's change is like.
type CheckFault = Option<String>;

#[derive(Clone)]
pub(crate) enum Check {
    Command(Vec<String>),
    Function(StartCall<(PathBuf, Task), CheckFault>),
}

impl RunTasksOptions {
    /// With nothing set.
    pub fn new() -> Self {
        Self::with(RunParts::default())
    }

    /// How each task's agent is started. Its `prompt` is added to each task, and its `cwd` is a folder
    /// within the run's. A budget is each agent's own. The default `silence_timeout` is 20 minutes.
    pub fn agents(mut self, options: SpawnOptions) -> Self {
        self.parts.agents = options;
        self
    }

    /// A function that is given a task and those options, and gives the options for that task.
    pub fn options_for(
        self,
        choose: impl Fn(&Task, SpawnOptions) -> RunFunctionResult<SpawnOptions> + Send + Sync + 'static,
    ) -> Self {
        self.options_for_started_by(on_threads(move |(task, options), _| choose(&task, options)))
    }

    /// A program and its arguments, which must succeed on a task's change before that is merged.
    /// The agent is told the first 4 KiB and the last 12 KiB of a failure's output.
    pub fn check(mut self, command: impl IntoIterator<Item: Into<String>>) -> Self {
        self.parts.check = Some(Check::Command(command.into_iter().map(Into::into).collect()));
        self
    }

    /// A function in place of that program, which is given the folder to check. The agent is told its
    /// error. The token is cancelled once its time is up.
    pub fn check_by(
        self,
        check: impl Fn(&Path, &Task, &CancelToken) -> RunFunctionResult<()> + Send + Sync + 'static,
    ) -> Self {
        let check = move |(folder, task): (PathBuf, Task), cancel: &_| {
            check(&folder, &task, cancel).map(|()| None)
        };
        self.check_started_by(on_threads(check))
    }

    /// A function that is given the run's progress, one entry at a time: each change of a task, what
    /// the agents do, and each problem.
    pub fn on_entry(self, show: impl Fn(&TimelineEntry) + Send + Sync + 'static) -> Self {
        self.on_entry_started_by(on_threads(move |entry, _| {
            show(&entry);
            Ok(())
        }))
    }

    /// How long the whole run may take. The default is for ever.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.parts.timeout = Some(timeout);
        self
    }

    #[doc(hidden)]
    pub fn options_for_started_by(
        mut self,
        start: StartCall<(Task, SpawnOptions), SpawnOptions>,
    ) -> Self {
        self.parts.options_for = Some(start);
        self
    }

    #[doc(hidden)]
    pub fn check_started_by(mut self, start: StartCall<(PathBuf, Task), CheckFault>) -> Self {
        self.parts.check = Some(Check::Function(start));
        self
    }

    #[doc(hidden)]
    pub fn on_entry_started_by(mut self, start: StartCall<TimelineEntry, ()>) -> Self {
        self.parts.on_entry = Some(start);
        self
    }
}

impl From<()> for RunTasksOptions {
    fn from((): ()) -> Self {
        Self::new()
    }
}

impl fmt::Debug for RunParts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunParts").field("agents", &self.agents).finish_non_exhaustive()
    }
}
