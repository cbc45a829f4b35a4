//! What a run of a task list stores: `.run.json`, and its keys in a task's metadata.

use std::path::PathBuf;

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::short_digest;
use crate::{
    error::{Error, Result},
    model::{Task, TaskRun},
};

const VERSION: u64 = 1;

/// The key of a task's [`TaskRun`].
pub(crate) const RUN_KEY: &str = "hiveRun";
/// The key of the id of the task whose agent has created this one.
pub(crate) const CREATOR_KEY: &str = "hiveCreatedBy";

/// The client has no status for a failure, and hides a task with an unknown one. But nobody claims a
/// task that has an owner, and no member can have this name.
pub(crate) const FAILED_OWNER: &str = "hive:failed";

const LONGEST_PLAIN_ID: usize = 24;

/// Where a team's run works. It outlasts a call, so that the next one goes on there.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(crate) struct RunFile {
    /// It tells this run's folders from those of an earlier team of the same name.
    pub(crate) id: String,
    /// The repository's own `.git` folder, or else the folder that is worked on.
    pub(crate) repository: PathBuf,
    pub(crate) branch: Option<String>,
    /// The variable that the run's own commands have in their environment.
    pub(crate) marker: String,
}

pub(crate) fn stored(record: &impl Serialize) -> Result<Value> {
    let value = serde_json::to_value(record);
    let mut value = value.map_err(|it| Error::invalid(it.to_string(), "Use a path in UTF-8"))?;
    value["version"] = VERSION.into();
    Ok(value)
}

pub(crate) fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    let record = match value.get("version").and_then(Value::as_u64) {
        Some(VERSION) => T::deserialize(value).map_err(|error| error.to_string()),
        _ if value.is_null() => Err("it is empty".to_owned()),
        _ => Err(format!("its `version` is not the integer {VERSION}")),
    };
    record.map_err(|cause| unreadable(&cause))
}

pub(crate) fn unreadable(cause: &str) -> Error {
    Error::corrupt(format!("the record of a run cannot be read: {cause:.200}"))
        .with_remedy("Mend it by hand, or use the release of Hive that wrote it")
}

/// The name of a task's agent, which is also in those of its worktree and its branch. Another app can
/// give a task any id.
pub(crate) fn agent_name(id: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_digit() || byte.is_ascii_lowercase();
    match id.len() <= LONGEST_PLAIN_ID && id.bytes().all(is_plain) {
        true => format!("task-{id}"),
        false => format!("task-_{}", short_digest(&[id.as_bytes()])),
    }
}

impl Task {
    /// Fills in the fields that follow from its metadata.
    pub(super) fn with_run(mut self) -> Self {
        // A run lists a record that cannot be read, and leaves its task alone.
        let damage;
        (self.run, damage) = match self.stored_run() {
            Ok(run) => (run.map(Box::new), None),
            Err(error) => (None, Some(format!("The reason is unknown, since {}", error.reason()))),
        };
        if self.is_unfinished() && self.owner.as_deref() == Some(FAILED_OWNER) {
            let reason = self.run.as_ref().and_then(|run| run.reason.clone()).or(damage);
            self.failure = Some(reason.unwrap_or("No reason is recorded".into()));
        }
        self
    }

    pub(crate) fn stored_run(&self) -> Result<Option<TaskRun>> {
        self.metadata.get(RUN_KEY).map(read).transpose()
    }

    pub(crate) fn creator(&self) -> Option<&str> {
        self.metadata.get(CREATOR_KEY)?.as_str()
    }

    /// Its blockers and its creator, whose agent may not have finished describing it.
    pub(crate) fn awaited_ids(&self) -> impl Iterator<Item = &str> {
        let creator = self.creator().filter(|id| self.blocked_by.iter().all(|it| it != id));
        self.blocked_by.iter().map(String::as_str).chain(creator)
    }
}
