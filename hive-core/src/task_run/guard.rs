//! What a task's agent may do to the list: add tasks and order them, but finish only those it has added.

use serde_json::Value;

use crate::{
    format::task_run::{CREATOR_KEY, RUN_KEY},
    json::Object,
    model::ToolGuard,
    team::tasks::TaskList,
};

pub(super) struct TaskGuard {
    pub(super) tasks: TaskList,
    /// The agent's own task.
    pub(super) id: String,
}

impl ToolGuard for TaskGuard {
    fn tools(&self) -> &'static str {
        "TaskCreate|TaskUpdate"
    }

    fn judge(&self, tool: &str, mut input: Object) -> Result<Option<Object>, String> {
        let mut metadata =
            input.get("metadata").and_then(Value::as_object).cloned().unwrap_or_default();
        if [RUN_KEY, CREATOR_KEY].iter().any(|key| metadata.contains_key(*key)) {
            return Err(format!("Only the run may set `{RUN_KEY}` and `{CREATOR_KEY}`"));
        }
        if tool != "TaskCreate" {
            return self.judge_update(&input).map(|()| None);
        }
        // The new task then waits for this one, and so starts with all its blockers and this change.
        metadata.insert(CREATOR_KEY.into(), self.id.as_str().into());
        input.insert("metadata".into(), metadata.into());
        Ok(Some(input))
    }
}

impl TaskGuard {
    fn judge_update(&self, input: &Object) -> Result<(), String> {
        let id = input.get("taskId").and_then(Value::as_str).unwrap_or_default();
        let ids = |key| input.get(key).and_then(Value::as_array).into_iter().flatten();
        let is_own = id == self.id;
        if (is_own && ids("addBlockedBy").count() > 0) || ids("addBlocks").any(|it| *it == self.id)
        {
            return Err("Your own task is running, and cannot wait for another".into());
        }
        let status = input.get("status").filter(|it| !(is_own && *it == "in_progress"));
        if status.is_none() && !input.contains_key("owner") {
            return Ok(());
        }
        match self.tasks.get(id).map_err(|error| error.reason().to_owned())? {
            task if task.creator() == Some(&self.id) && task.run.is_none() => Ok(()),
            _ if is_own => {
                Err("The run completes your task once it has passed. End your turn".into())
            }
            _ => {
                Err("You may set the status and the owner only of tasks that you have created"
                    .into())
            }
        }
    }
}
