//! New tasks, and changes to tasks.

use std::collections::HashSet;

use super::{
    names,
    task::{TaskFile, read_id},
};
use crate::{
    error::{Error, Result},
    json,
    json::Editor,
    limits::Limits,
    model::{TaskStatus, TaskUpdate},
};

/// The keys for which the client hides a task if they are `null`.
const OPTIONAL_KEYS: [&str; 3] = ["activeForm", "owner", "metadata"];

impl TaskUpdate {
    /// The file of a new task that has had these changes.
    pub(crate) fn new_file(&self, id: &str) -> Vec<u8> {
        let mut text = Editor::object(0);
        text.set("id", id);
        text.set("subject", "");
        text.set("description", "");
        text.set_some("activeForm", self.active_form.as_deref());
        text.set("status", TaskStatus::Pending.as_str());
        normalise(&mut text, id);
        self.apply(&mut text);
        text.finish()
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
        for (added, removed) in [
            (&self.add_blocked_by, &self.remove_blocked_by),
            (&self.add_blocks, &self.remove_blocks),
        ] {
            added.iter().try_for_each(|id| names::check_task_id(id))?;
            let removed: HashSet<&String> = removed.iter().collect();
            if let Some(id) = added.iter().find(|id| removed.contains(id)) {
                let reason = format!("task {id} is both added and removed");
                return Err(Error::invalid(reason, "Choose one"));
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
        edit_ids(text, "blocks", &self.add_blocks, &self.remove_blocks);
        edit_ids(text, "blockedBy", &self.add_blocked_by, &self.remove_blocked_by);
        text.edit("metadata", b"{}", |metadata| metadata.merge(&self.metadata));
    }
}

fn edit_ids(text: &mut Editor, key: &str, added: &[String], removed: &[String]) {
    text.edit(key, b"[]", |ids| {
        let removed: HashSet<&String> = removed.iter().collect();
        ids.retain(|_, id| read_id(id).is_none_or(|id| !removed.contains(&id)));
        let mut present: HashSet<String> = ids.raw().items().filter_map(read_id).collect();
        let added = added.iter().filter(|id| present.insert((*id).clone()));
        ids.push_all(added.map(|id| json::pretty(&id.as_str().into(), 0)));
    });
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
    if !text.raw().has_string_at("description") {
        text.set("description", "");
    }
    for key in ["blocks", "blockedBy"] {
        let ids = Vec::from_iter(text.raw().items_at(key).filter_map(read_id));
        text.set(key, ids);
    }
    for key in OPTIONAL_KEYS {
        if text.raw().get(key).is_some_and(|value| value.is_null()) {
            text.remove(key);
        }
    }
}
