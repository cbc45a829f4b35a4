//! A task file, as read.

use std::fmt;

use serde_json::Value;

use super::{
    encoding,
    json::{self, Editor, Object, Raw},
    short_digest,
};
use crate::{Error, Limits, Result};

const KEYS: [&str; 9] = [
    "id",
    "subject",
    "description",
    "activeForm",
    "status",
    "owner",
    "blocks",
    "blockedBy",
    "metadata",
];

/// How far a task has come.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum TaskStatus {
    /// Not started.
    #[default]
    Pending,
    /// Being worked on.
    InProgress,
    /// Done.
    Completed,
    /// A status that the client does not have. Hive keeps it, but never claims or writes it.
    Other(String),
}

impl TaskStatus {
    /// As it is spelled in the file.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Pending => "pending",
            Self::InProgress => "in_progress",
            Self::Completed => "completed",
            Self::Other(status) => status,
        }
    }
}

impl From<&str> for TaskStatus {
    fn from(status: &str) -> Self {
        let known = [Self::Pending, Self::InProgress, Self::Completed];
        known
            .into_iter()
            .find(|known| known.as_str() == status)
            .unwrap_or_else(|| Self::Other(status.to_owned()))
    }
}

impl fmt::Display for TaskStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// A task on a task list.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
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
}

/// A task as read, ready to be edited.
#[derive(Clone)]
pub(crate) struct TaskFile {
    pub(crate) task: Task,
    pub(super) text: Editor,
}

impl TaskFile {
    pub(crate) fn parse(id: &str, bytes: &[u8], limits: &Limits) -> Result<Self> {
        let text = encoding::decode(bytes)?;
        // As in JavaScript, only the last of two equal keys counts.
        let (mut known, mut extra) = ([None; KEYS.len()], Object::new());
        for (key, value) in json::parse_entries(&text, limits)? {
            let name = key.name();
            match KEYS.iter().position(|known| known.as_bytes() == &*name) {
                Some(place) => {
                    known[place] = Some((KEYS[place], value)).filter(|_| !value.is_null())
                }
                None => value.add_to(&mut extra, key),
            }
        }
        let [_, subject, description, active_form, status, owner, blocks, blocked_by, metadata] =
            known;
        let string = |entry| typed(entry, "a string", Raw::string);
        let ids = |entry| typed(entry, "an array of ids", read_ids);
        let missing = |key| Error::corrupt(format!("the task has no `{key}`"));
        let task = Task {
            id: id.to_owned(),
            subject: string(subject)?.ok_or_else(|| missing("subject"))?,
            description: string(description)?.unwrap_or_default(),
            active_form: string(active_form)?,
            status: string(status)?.ok_or_else(|| missing("status"))?.as_str().into(),
            owner: string(owner)?.filter(|owner| !owner.is_empty()),
            blocks: ids(blocks)?.unwrap_or_default(),
            blocked_by: ids(blocked_by)?.unwrap_or_default(),
            metadata: typed(metadata, "an object", |value| {
                value.is_object().then(|| value.to_object())
            })?
            .unwrap_or_default(),
            extra,
            revision: short_digest(&[&text]),
        };
        Ok(Self { task, text: Editor::new(&text, 0) })
    }
}

fn typed<'a, T>(
    entry: Option<(&str, Raw<'a>)>,
    kind: &str,
    read: fn(Raw<'a>) -> Option<T>,
) -> Result<Option<T>> {
    let wrong = |key| Error::corrupt(format!("the task's {key:?} is not {kind}"));
    entry.map(|(key, value)| read(value).ok_or_else(|| wrong(key))).transpose()
}

fn read_ids(value: Raw<'_>) -> Option<Vec<String>> {
    value.is_array().then(|| value.items().map(read_id).collect())?
}

pub(super) fn read_id(id: Raw<'_>) -> Option<String> {
    id.string().or_else(|| id.as_number::<u64>().map(|number| number.to_string()))
}
