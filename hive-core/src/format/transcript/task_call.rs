//! What a tool call and its result say about background work.

use std::path::PathBuf;

use super::{
    item::{ResultBlock, ToolCall},
    markup::inner,
    row::{self, Row},
    send,
    task_event::{RunUpdate, TaskEvent, described},
};
use crate::{
    format::fingerprint,
    json,
    json::Raw,
    model::{BackgroundKind, BackgroundState, BackgroundTask},
};

/// A call that can start, resume, inspect or stop background work.
pub(crate) struct BackgroundCall {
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
struct Returned<'a> {
    id: Raw<'a>,
    failed: bool,
    details: Option<Raw<'a>>,
    text: &'a str,
}

impl BackgroundCall {
    pub(crate) fn start(ToolCall { tool, input, .. }: &ToolCall<'_>) -> Option<Self> {
        let effect = match &**tool {
            "Bash" | "PowerShell" | "Agent" | "Task" | "Monitor" | "Workflow" => Effect::Starts,
            send::TOOL => Effect::Resumes,
            "TaskOutput" | "BashOutput" => Effect::Inspects,
            "TaskStop" | "KillShell" => Effect::Stops,
            _ => return None,
        };
        let named = || ["task_id", "shell_id", "bash_id"].iter().find_map(|key| input.text_at(key));
        Some(Self {
            effect,
            subject: row::subject(*input),
            in_background: matches!(&**tool, "Monitor" | "Workflow")
                || input.is_true_at("run_in_background"),
            task: matches!(effect, Effect::Inspects | Effect::Stops).then(named).flatten(),
        })
    }

    pub(crate) fn finish(&self, row: &Row<'_>, result: ResultBlock<'_>) -> Option<TaskEvent> {
        let text = row::first_text(result.content).unwrap_or_default();
        let details = row.tool_result.filter(Raw::is_object);
        let returned = Returned { id: result.id, failed: result.failed, details, text: &text };
        if let Some(update) = self.outcome(&returned) {
            return Some(update.dated(row));
        }
        if let Some(folder) = returned.teammates_output() {
            return Some(TaskEvent::OutputFolder(folder));
        }
        if self.effect != Effect::Starts || (self.in_background && !result.failed) {
            return None;
        }
        let error = if result.failed { row::first_line(&text).map(Into::into) } else { None };
        Some(TaskEvent::CallEnded { call: fingerprint(&*result.id.as_str()?), error })
    }

    fn outcome(&self, result: &Returned<'_>) -> Option<RunUpdate> {
        let mut update = match (self.effect, result.failed) {
            (Effect::Starts, false) => result.launch()?,
            (Effect::Resumes, false) => about(result.object()?.text_at("resumedAgentId")?, None),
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
        update.task.tool_use_id = result.id.string();
        update.outlives_call = true;
        if self.effect == Effect::Starts {
            update.task.description = self.subject.clone().or(update.task.description);
        }
        Some(update)
    }
}

/// An update that tells no more of the task than its id, and maybe its state.
fn about(id: String, state: Option<BackgroundState>) -> RunUpdate {
    let task = BackgroundTask { id, ..BackgroundTask::default() };
    RunUpdate { task, state, ..RunUpdate::default() }
}

impl Returned<'_> {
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
        Some(PathBuf::from(details.text_at("outputFile")?).parent()?.to_owned())
    }
}
