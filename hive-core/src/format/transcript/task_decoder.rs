//! Turning the rows of a stream or a transcript into news of background tasks.

use std::{collections::HashMap, path::PathBuf};

use super::{
    notification::inner,
    row,
    row::{Block, Row},
    send, task_event,
    task_event::{RunUpdate, TaskEvent, described},
    text_at,
};
use crate::{
    json,
    json::Raw,
    model::{BackgroundKind, BackgroundState, BackgroundTask},
};

/// A tool's result means little without its call, so those are kept.
#[derive(Debug, Default)]
pub(crate) struct Decoder {
    calls: HashMap<Vec<u8>, ToolCall>,
}

#[derive(Debug)]
struct ToolCall {
    effect: Effect,
    subject: Option<String>,
    in_background: bool,
    /// The task that it asks about or stops.
    task: Option<String>,
}

/// What a tool can do to a task.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    Starts,
    Resumes,
    Inspects,
    Stops,
}

/// A tool's result. A subagent's transcript has only the text that its model was told.
struct ToolResult<'a> {
    details: Option<Raw<'a>>,
    text: &'a str,
}

impl Decoder {
    pub(crate) fn events(&mut self, row: &Row<'_>) -> Vec<TaskEvent> {
        let (mut updates, mut events) = (task_event::of_row(row), Vec::new());
        for block in &row.blocks {
            match block {
                Block::Call { id, tool, input } => self.call(*id, tool, *input),
                Block::Result { id, content, failed } => {
                    let Some(call) = self.calls.remove(id.bytes()) else { continue };
                    let text = row::first_text(*content).unwrap_or_default();
                    let result =
                        ToolResult { details: row.tool_result.filter(Raw::is_object), text: &text };
                    match call.outcome(&result, id.string(), *failed) {
                        Some(update) => updates.push(update),
                        None if call.effect == Effect::Starts => {
                            events.extend(result.teammates_output().map(TaskEvent::OutputFolder));
                            let error = row::first_line(&text).filter(|_| *failed);
                            let call = id.string().filter(|_| *failed || !call.in_background);
                            events.extend(call.map(|call| TaskEvent::CallEnded {
                                call,
                                time: row.time(),
                                error,
                            }));
                        }
                        None => {}
                    }
                }
                Block::Text(_) => {}
            }
        }
        if let Some(running) = task_event::running(row) {
            let ids = running.iter().map(|update| update.task.id.clone()).collect();
            events
                .push(TaskEvent::Running { session: row.first_session.and_then(Raw::string), ids });
            updates.extend(running);
        }
        let dated = updates.into_iter().map(|mut update| {
            let (task, state) = (&mut update.task, &update.state);
            let is_end = state.as_ref().is_some_and(BackgroundState::is_terminal);
            let slot = if is_end { &mut task.ended_at } else { &mut task.started_at };
            *slot = slot.or_else(|| row.time());
            TaskEvent::Update(Box::new(update))
        });
        dated.chain(events).collect()
    }

    fn call(&mut self, id: Raw<'_>, tool: &str, input: Raw<'_>) {
        let effect = match tool {
            "Bash" | "PowerShell" | "Agent" | "Task" | "Monitor" | "Workflow" => Effect::Starts,
            send::TOOL => Effect::Resumes,
            "TaskOutput" | "BashOutput" => Effect::Inspects,
            "TaskStop" | "KillShell" => Effect::Stops,
            _ => return,
        };
        let named =
            || ["task_id", "shell_id", "bash_id"].iter().find_map(|key| text_at(input, key));
        let call = ToolCall {
            effect,
            subject: row::subject(input),
            in_background: matches!(tool, "Monitor" | "Workflow")
                || task_event::is_true(input, "run_in_background"),
            task: matches!(effect, Effect::Inspects | Effect::Stops).then(named).flatten(),
        };
        self.calls.insert(id.bytes().to_owned(), call);
    }
}

impl ToolCall {
    fn outcome(
        &self,
        result: &ToolResult<'_>,
        id: Option<String>,
        failed: bool,
    ) -> Option<RunUpdate> {
        let about = |id, state| RunUpdate {
            task: BackgroundTask { id, ..BackgroundTask::default() },
            state,
            ..RunUpdate::default()
        };
        let mut update = match (self.effect, failed) {
            (Effect::Starts, false) => result.launch()?,
            (Effect::Resumes, false) => about(text_at(result.object()?, "resumedAgentId")?, None),
            (Effect::Inspects, false) => {
                let reported = result.details.map(|details| details.get("task").unwrap_or(details));
                let in_text =
                    || Some(about(self.task.clone()?, Some(inner(result.text, "status")?.into())));
                return reported.and_then(described).or_else(in_text);
            }
            (Effect::Stops, false) => {
                let stopped = result.object().and_then(described);
                let stopped = stopped.or_else(|| Some(about(self.task.clone()?, None)))?;
                return Some(RunUpdate { state: Some(BackgroundState::Killed), ..stopped });
            }
            // The refusal tells how the task had ended already.
            (Effect::Stops, true) => {
                let (status, _) =
                    result.text.split_once(" is not running (status: ")?.1.split_once(')')?;
                return Some(about(self.task.clone()?, Some(status.into())));
            }
            (_, true) => return None,
        };
        (update.task.tool_use_id, update.outlives_call) = (id, true);
        if self.effect == Effect::Starts {
            update.task.description = self.subject.clone().or(update.task.description);
        }
        Some(update)
    }
}

impl ToolResult<'_> {
    /// The details, or the text if that is their JSON.
    fn object(&self) -> Option<Raw<'_>> {
        self.details.or_else(|| json::parse(self.text.as_bytes(), usize::MAX).ok())
    }

    /// The task that the call has left running.
    fn launch(&self) -> Option<RunUpdate> {
        let (mut id, mut kind, mut task) = (None, None, BackgroundTask::default());
        let (mut agent, mut status) = (None, None);
        for (key, value) in self.details.iter().flat_map(Raw::entries) {
            match &*key.name() {
                b"backgroundTaskId" => {
                    (id, kind) = (value.string(), Some(BackgroundKind::LocalBash))
                }
                b"taskId" => id = value.string(),
                b"taskType" => kind = value.as_str().as_deref().map(Into::into),
                b"agentId" => agent = value.string(),
                b"status" => status = value.string(),
                b"summary" => task.description = value.string(),
                b"backgroundOutputPath" | b"outputFile" => {
                    task.output_file = value.string().map(PathBuf::from)
                }
                _ => {}
            }
        }
        if id.is_none() && status.as_deref() == Some("async_launched") {
            (id, kind) = (agent, Some(BackgroundKind::LocalAgent));
        }
        task.id = id.filter(|id| !id.is_empty()).or_else(|| self.id_in_text())?;
        task.output_file = task.output_file.or_else(|| {
            let markers = ["Output is being written to: ", "output_file: "];
            let rest = markers.iter().find_map(|marker| self.text.split_once(marker))?.1;
            Some(format!("{}.output", rest.split_once(".output")?.0).into())
        });
        Some(RunUpdate { task, kind, ..RunUpdate::default() })
    }

    /// Only a text that starts with the client's own words counts, since the rest are a command's.
    fn id_in_text(&self) -> Option<String> {
        const PHRASES: [(&str, &str); 6] = [
            ("Command running in background", "ID: "),
            ("Command was manually backgrounded", "ID: "),
            ("Command did not complete within", "ID: "),
            ("Async agent launched", "agentId: "),
            ("Monitor started", "(task "),
            ("Workflow launched", "Task ID: "),
        ];
        let is_used =
            |(start, _): &&(&str, &str)| self.details.is_none() && self.text.starts_with(start);
        let (_, rest) = self.text.split_once(PHRASES.iter().find(is_used)?.1)?;
        let id = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').next();
        id.filter(|id| !id.is_empty()).map(str::to_owned)
    }

    /// A teammate is no background task, but its output file shows where the others' are.
    fn teammates_output(&self) -> Option<PathBuf> {
        let details = self.details.filter(|_| self.text.starts_with("Spawned"))?;
        Some(PathBuf::from(text_at(details, "outputFile")?).parent()?.to_owned())
    }
}
