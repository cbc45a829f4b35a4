//! Tasks, new tasks and changes to tasks.

use serde_json::Value;

use super::{reflect::*, task_run::TaskRun};
use crate::{error::Result, json::Object};

record! {
    /// A task on a task list.
    #[derive(Default, Eq, Hash)]
    pub struct Task {
        /// Its id, which is also its file's name: a decimal number, unless another app made it.
        pub id: String,
        /// What to do, in a line.
        pub subject: String,
        /// What to do, in full.
        pub description: String,
        /// What the client shows while it is in progress, such as "Running tests".
        pub active_form: Option<String>,
        /// How far it has come.
        pub status: TaskStatus,
        /// Who has it.
        pub owner: Option<String>,
        /// The tasks that wait for it.
        pub blocks: Vec<String>,
        /// The tasks that it waits for, finished ones included.
        pub blocked_by: Vec<String>,
        /// The only place for an app's own data that the client keeps.
        pub metadata: Object,
        /// Other top-level keys. Hive keeps them, but the client drops them on its next update.
        pub extra: Object,
        /// Changes whenever the file's content does.
        pub revision: String,
        /// Why it has failed for good in `run_tasks`. Nobody claims it until it is retried.
        pub failure: Option<String> = default,
        /// What `run_tasks` has done with it.
        pub run: Option<Box<TaskRun>> = default,
    }
    computed {
        /// Whether it is the client's own bookkeeping, which is not work for anyone.
        is_internal: bool,
    }
}

impl Task {
    /// Whether it is the client's own bookkeeping, which is not work for anyone.
    pub fn is_internal(&self) -> bool {
        self.metadata.get("_internal") == Some(&Value::Bool(true))
    }

    /// Whether it is pending or in progress.
    pub(crate) fn is_unfinished(&self) -> bool {
        matches!(self.status, TaskStatus::Pending | TaskStatus::InProgress)
    }

    /// Whether an app has marked it `deleted`, in place of removing its file.
    pub(crate) fn is_deleted(&self) -> bool {
        self.status.as_str() == "deleted"
    }

    /// Whether the tasks that wait for it must go on waiting.
    pub(crate) fn holds_back(&self) -> bool {
        self.status != TaskStatus::Completed && !self.is_deleted()
    }

    /// Whether it is unfinished, and not the client's bookkeeping.
    pub(crate) fn is_open_work(&self) -> bool {
        self.is_unfinished() && !self.is_internal()
    }

    /// Who is to do it. The owner of a failed task is only a mark.
    pub(crate) fn holder(&self) -> Option<&str> {
        self.owner.as_deref().filter(|_| self.is_open_work() && self.failure.is_none())
    }
}

words! {
    /// How far a task has come.
    #[derive(Default)]
    pub open enum TaskStatus {
        /// Not started.
        #[default]
        Pending = "pending",
        /// Being worked on.
        InProgress = "in_progress",
        /// Done.
        Completed = "completed",
    }
    /// A status that the client does not have. Hive keeps it, but never claims or writes it.
    Other;
}

builder! {
    /// A task to create. A string converts into one with that subject.
    ///
    /// ```
    /// let task = hive_core::NewTask::new("Build").description("Compile it").blocked_by(["1"]);
    /// ```
    pub struct NewTask {
        /// What to do, in full.
        description: Option<String>,
        /// What the client shows while it is in progress, such as "Running tests".
        active_form: Option<String>,
        /// Who has it from the start. No message is sent.
        owner: Option<String>,
        /// Tasks that it must wait for.
        blocked_by: Vec<String>,
        /// Tasks that must wait for it.
        blocks: Vec<String>,
        /// An app's own data.
        metadata: Object,
    }
    with {
        subject: String,
    }
}

impl NewTask {
    /// A pending task with that subject.
    pub fn new(subject: impl Into<String>) -> Self {
        Self::with(subject.into())
    }

    /// The changes that turn an empty task into this one.
    pub(crate) fn into_changes(self) -> TaskUpdate {
        let Self { subject, description, active_form, owner, blocked_by, blocks, metadata } = self;
        let changes = TaskUpdate { description, active_form, owner, metadata, ..TaskUpdate::new() };
        changes.subject(subject).add_blocked_by(blocked_by).add_blocks(blocks)
    }
}

impl From<&str> for NewTask {
    fn from(subject: &str) -> Self {
        Self::new(subject)
    }
}

impl From<String> for NewTask {
    fn from(subject: String) -> Self {
        Self::new(subject)
    }
}

builder! {
    /// Changes to a task. What is not named stays as it is.
    #[derive(Default)]
    pub struct TaskUpdate {
        /// What to do, in a line.
        subject: Option<String>,
        /// What to do, in full.
        description: Option<String>,
        /// What the client shows while it is in progress. An empty one removes it.
        active_form: Option<String>,
        /// How far it has come.
        status: Option<TaskStatus>,
        /// Who has it. An empty name makes it unowned. No message is sent.
        owner: Option<String>,
        /// Fails as `conflict` unless the task still has this [`revision`](crate::Task::revision).
        if_revision: Option<String>,
        /// Makes it wait for these tasks.
        add_blocked_by: Vec<String>,
        /// Stops it waiting for these tasks.
        remove_blocked_by: Vec<String>,
        /// Makes these tasks wait for it.
        add_blocks: Vec<String>,
        /// Stops these tasks waiting for it.
        remove_blocks: Vec<String>,
        /// Keys to set in its metadata. A key that is set to null is removed.
        metadata: Object,
    }
}
