//! New tasks, and changes to tasks.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    json::{self, Editor, Object},
    names,
    task::{TaskFile, TaskStatus, read_id},
};
use crate::{Error, Limits, Result};

/// The keys for which the client hides a task if they are `null`.
const OPTIONAL_KEYS: [&str; 3] = ["activeForm", "owner", "metadata"];

/// A task to create. A string converts into one with that subject.
///
/// ```
/// let task = hive_core::NewTask::new("Build").description("Compile it").blocked_by(["1"]);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct NewTask(pub(crate) TaskUpdate);

impl NewTask {
    /// A pending task with that subject.
    pub fn new(subject: impl Into<String>) -> Self {
        Self(TaskUpdate::new().subject(subject))
    }

    /// What to do, in full.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self(self.0.description(description))
    }

    /// What the client shows while it is in progress.
    pub fn active_form(self, active_form: impl Into<String>) -> Self {
        Self(self.0.active_form(active_form))
    }

    /// Who has it from the start. No message is sent.
    pub fn owner(self, owner: impl Into<String>) -> Self {
        Self(self.0.owner(owner))
    }

    /// Tasks that it must wait for.
    pub fn blocked_by(self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        Self(self.0.add_blocked_by(ids))
    }

    /// Tasks that must wait for it.
    pub fn blocks(self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        Self(self.0.add_blocks(ids))
    }

    /// Adds a key to its metadata.
    pub fn metadata(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        Self(self.0.metadata(key, value))
    }

    pub(crate) fn file(&self, id: &str) -> Vec<u8> {
        let mut text = Editor::object(0);
        text.set("id", id);
        text.set("subject", "");
        text.set("description", "");
        text.set_some("activeForm", self.0.active_form.as_deref());
        text.set("status", TaskStatus::Pending.as_str());
        normalise(&mut text, id);
        self.0.apply(&mut text);
        text.finish()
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

/// Changes to a task. What is not named stays as it is.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TaskUpdate {
    subject: Option<String>,
    description: Option<String>,
    active_form: Option<String>,
    pub(crate) status: Option<TaskStatus>,
    owner: Option<String>,
    metadata: Object,
    pub(crate) blocked_by: EdgeChanges,
    pub(crate) blocks: EdgeChanges,
    pub(crate) if_revision: Option<String>,
}

/// Changes to one of a task's two lists of ids.
#[derive(Clone, Debug, Default)]
pub(crate) struct EdgeChanges {
    pub(crate) add: Vec<String>,
    pub(crate) remove: Vec<String>,
}

impl TaskUpdate {
    /// No changes.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// What to do, in a line.
        subject: String,
        /// What to do, in full.
        description: String,
        /// What the client shows while it is in progress. An empty one removes it.
        active_form: String,
        /// How far it has come.
        status: TaskStatus,
        /// Who has it. An empty name makes it unowned. No message is sent.
        owner: String,
        /// Fails as `conflict` unless the task still has this [`revision`](crate::Task::revision).
        if_revision: String,
    }

    /// Sets a key of its metadata. `null` removes one.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Makes it wait for these tasks.
    pub fn add_blocked_by(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        self.blocked_by.add.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Stops it waiting for these tasks.
    pub fn remove_blocked_by(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        self.blocked_by.remove.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Makes these tasks wait for it.
    pub fn add_blocks(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        self.blocks.add.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Stops these tasks waiting for it.
    pub fn remove_blocks(mut self, ids: impl IntoIterator<Item: Into<String>>) -> Self {
        self.blocks.remove.extend(ids.into_iter().map(Into::into));
        self
    }

    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        if self.subject.as_ref().is_some_and(|subject| subject.trim().is_empty()) {
            return Err(Error::invalid("the subject is empty", "Say in a line what is to be done"));
        }
        if let Some(TaskStatus::Other(status)) = &self.status {
            return Err(Error::invalid(
                format!("the client would hide a task whose status is {status:?}"),
                "Use `pending`, `in_progress` or `completed`, or delete the task",
            ));
        }
        for edges in [&self.blocked_by, &self.blocks] {
            edges.add.iter().try_for_each(|id| names::check_task_id(id))?;
            let removed: HashSet<&String> = edges.remove.iter().collect();
            if let Some(id) = edges.add.iter().find(|id| removed.contains(id)) {
                return Err(Error::invalid(
                    format!("task {id} is both added and removed"),
                    "Choose one",
                ));
            }
        }
        json::check_depth(self.metadata.values(), 2, limits)
    }

    fn apply(&self, text: &mut Editor) {
        text.set_some("subject", self.subject.as_deref());
        text.set_some("description", self.description.as_deref());
        text.set_some("status", self.status.as_ref().map(TaskStatus::as_str));
        for (key, value) in [("activeForm", &self.active_form), ("owner", &self.owner)] {
            match value.as_deref() {
                Some("") => text.remove(key),
                other => text.set_some(key, other),
            }
        }
        self.blocks.apply(text, "blocks");
        self.blocked_by.apply(text, "blockedBy");
        text.edit("metadata", b"{}", |metadata| metadata.merge(&self.metadata));
    }
}

impl EdgeChanges {
    fn apply(&self, text: &mut Editor, key: &str) {
        text.edit(key, b"[]", |ids| {
            let removed: HashSet<&String> = self.remove.iter().collect();
            ids.retain(|_, id| read_id(id).is_none_or(|id| !removed.contains(&id)));
            let mut present: HashSet<String> = ids.raw().items().filter_map(read_id).collect();
            let added = self.add.iter().filter(|id| present.insert((*id).clone()));
            ids.push_all(added.map(|id| json::pretty(&id.as_str().into(), 0)));
        });
    }
}

impl TaskFile {
    /// The file after the update. `None` if that changes nothing.
    pub(crate) fn updated(&self, update: &TaskUpdate) -> Option<Vec<u8>> {
        let mut text = self.text.clone();
        update.apply(&mut text);
        (text.raw().bytes() != self.text.raw().bytes()).then(|| {
            normalise(&mut text, &self.task.id);
            text.finish()
        })
    }
}

/// Mends what would make the client hide the task.
pub(super) fn normalise(text: &mut Editor, id: &str) {
    text.set("id", id);
    if !text.raw().get("description").is_some_and(|description| description.is_string()) {
        text.set("description", "");
    }
    for key in ["blocks", "blockedBy"] {
        let ids =
            text.raw().get(key).map(|ids| ids.items().filter_map(read_id).collect::<Vec<_>>());
        text.set(key, ids.unwrap_or_default());
    }
    for key in OPTIONAL_KEYS {
        if text.raw().get(key).is_some_and(|value| value.is_null()) {
            text.remove(key);
        }
    }
}
