//! What the rows of a stream or a transcript say about background tasks.

use std::{collections::HashMap, path::PathBuf};

use super::{
    notification, row,
    row::{Block, Kind, Row},
    send, text_at,
};
use crate::{
    format::digest,
    json,
    json::{Raw, time},
    model::{BackgroundKind, BackgroundState, BackgroundTask, TaskNotification},
};

/// News of one task.
#[derive(Debug, Default)]
pub(crate) struct RunUpdate {
    /// What the row tells. Its `kind` and `state` mean nothing: the fields below have them.
    pub(crate) task: BackgroundTask,
    pub(crate) kind: Option<BackgroundKind>,
    pub(crate) state: Option<BackgroundState>,
    /// For a notification, a digest that its copies share and other notifications do not.
    pub(crate) notice: Option<u128>,
}

/// Turns rows into events. A tool's result means little without its call, so those are kept.
#[derive(Debug, Default)]
pub(crate) struct Decoder {
    calls: HashMap<Vec<u8>, ToolCall>,
    /// The folder of the output files that were last named.
    pub(crate) output_folder: Option<PathBuf>,
}

#[derive(Debug)]
struct ToolCall {
    subject: Option<String>,
    stops: bool,
    in_background: bool,
}

impl Decoder {
    /// `line` is the text of `row`.
    pub(crate) fn events(&mut self, row: &Row<'_>, line: &[u8]) -> Vec<RunUpdate> {
        let mut events = Vec::new();
        for block in &row.blocks {
            match block {
                Block::Call { id, tool, input } => self.call(*id, tool, *input),
                Block::Result { id, content, failed } => {
                    let call = self.calls.remove(id.bytes()).filter(|_| !failed);
                    events.extend(call.and_then(|call| self.result(call, *id, row, *content)));
                }
                Block::Text(_) => {}
            }
        }
        let notices = row.delivered(notification::OPEN);
        for text in notices.iter().filter(|text| text.trim_start().starts_with(notification::OPEN))
        {
            events.extend(TaskNotification::parse(text).into_iter().map(|n| notified(n, row)));
        }
        match row.kind {
            Kind::System => events.extend(object(line).map(system).unwrap_or_default()),
            // See "queued start" in `releases`.
            Kind::Queue => events.extend(
                row.delivered("task_id")
                    .iter()
                    .filter_map(|text| described(object(text.as_bytes())?)),
            ),
            _ => {}
        }
        for RunUpdate { task, state, .. } in &mut events {
            let is_end = state.as_ref().is_some_and(BackgroundState::is_terminal);
            let slot = if is_end { &mut task.ended_at } else { &mut task.started_at };
            *slot = slot.or_else(|| row.time());
            self.note_output(task.output_file.clone());
        }
        events
    }

    fn call(&mut self, id: Raw<'_>, tool: &str, input: Raw<'_>) {
        let stops = matches!(tool, "TaskStop" | "KillShell");
        if stops || matches!(tool, "Bash" | "PowerShell" | "Agent" | "Task" | send::TOOL) {
            let in_background = input.get("run_in_background").and_then(|flag| flag.as_bool());
            let in_background = in_background == Some(true);
            let call = ToolCall { subject: row::subject(input), stops, in_background };
            self.calls.insert(id.bytes().to_owned(), call);
        }
    }

    fn result(
        &mut self,
        call: ToolCall,
        call_id: Raw<'_>,
        row: &Row<'_>,
        content: Option<Raw<'_>>,
    ) -> Option<RunUpdate> {
        if call.stops {
            let stopped = described(row.tool_result?)?;
            return Some(RunUpdate { state: Some(BackgroundState::Killed), ..stopped });
        }
        let detail = |key| text_at(row.tool_result?, key);
        if let Some(id) = detail("resumedAgentId") {
            let task = BackgroundTask { id, tool_use_id: call_id.string(), ..Default::default() };
            return Some(RunUpdate { task, ..RunUpdate::default() });
        }
        let text = row::first_text(content).unwrap_or_default();
        let file = detail("backgroundOutputPath").or_else(|| detail("outputFile")).or_else(|| {
            let rest = text.split_once("Output is being written to: ")?.1;
            Some(format!("{}.output", rest.split_once(".output")?.0))
        });
        let id_in_text = || {
            let rest = text.strip_prefix("Command running in background with ID: ");
            Some(rest.filter(|_| call.in_background)?.split_once('.')?.0.to_owned())
        };
        let (id, kind) = match detail("status").as_deref() {
            Some("async_launched") => (detail("agentId")?, BackgroundKind::LocalAgent),
            Some("teammate_spawned") => {
                self.note_output(file.map(PathBuf::from));
                return None;
            }
            _ => (detail("backgroundTaskId").or_else(id_in_text)?, BackgroundKind::LocalBash),
        };
        let task = BackgroundTask {
            id,
            description: call.subject,
            tool_use_id: call_id.string(),
            output_file: file.map(PathBuf::from),
            ..BackgroundTask::default()
        };
        Some(RunUpdate { task, kind: Some(kind), ..RunUpdate::default() })
    }

    fn note_output(&mut self, file: Option<PathBuf>) {
        if let Some(folder) = file.as_ref().and_then(|file| file.parent()) {
            self.output_folder = Some(folder.to_owned());
        }
    }
}

fn object(text: &[u8]) -> Option<Raw<'_>> {
    json::parse(text, usize::MAX).ok()
}

fn system(row: Raw<'_>) -> Vec<RunUpdate> {
    let subtype = text_at(row, "subtype").unwrap_or_default();
    if subtype == "background_tasks_changed" {
        return row.get("tasks").iter().flat_map(Raw::items).filter_map(described).collect();
    }
    let Some(mut event) = described(row) else { return Vec::new() };
    match &*subtype {
        "task_progress" => event.task.activity = event.task.description.take(),
        "task_notification"
            if row.get("summary_is_report").and_then(|f| f.as_bool()) == Some(true) =>
        {
            event.task.result = event.task.summary.clone();
        }
        "task_started" | "task_updated" | "task_notification" => {}
        _ => return Vec::new(),
    }
    vec![event]
}

/// Reads an object that has a `task_id`.
fn described(object: Raw<'_>) -> Option<RunUpdate> {
    let changes = object.get("patch").unwrap_or(object);
    let counter = |key| object.get("usage").unwrap_or(object).get(key)?.as_number();
    let task = BackgroundTask {
        id: text_at(object, "task_id")?,
        run_id: text_at(object, "run_id"),
        tool_use_id: text_at(object, "tool_use_id"),
        description: text_at(changes, "description"),
        started_at: changes.get("start_time").and_then(time::read),
        ended_at: changes.get("end_time").and_then(time::read),
        progress_tokens: counter("total_tokens"),
        tool_uses: counter("tool_uses"),
        duration_ms: counter("duration_ms"),
        output_file: text_at(object, "output_file").map(PathBuf::from),
        summary: text_at(object, "summary"),
        ..BackgroundTask::default()
    };
    Some(RunUpdate {
        task,
        kind: text_at(object, "task_type").as_deref().map(Into::into),
        state: text_at(changes, "status").as_deref().map(Into::into),
        notice: None,
    })
}

fn notified(notice: TaskNotification, row: &Row<'_>) -> RunUpdate {
    let mark = digest(&[notice.to_text().as_bytes()]);
    let task = BackgroundTask {
        id: notice.task_id,
        run_id: row.run_id(),
        tool_use_id: notice.tool_use_id,
        progress_tokens: notice.progress_tokens,
        tool_uses: notice.tool_uses,
        duration_ms: notice.duration_ms,
        output_file: notice.output_file,
        summary: Some(notice.summary).filter(|summary| !summary.is_empty()),
        result: notice.result,
        ..BackgroundTask::default()
    };
    RunUpdate { task, kind: None, state: Some(notice.state), notice: Some(mark) }
}
