//! What one row, or one tool's result, says about a background task.

use std::path::PathBuf;

use super::{notification, row::Kind, row::Row};
use crate::{
    format::digest,
    json,
    json::{Raw, time},
    model::{BackgroundKind, BackgroundState, BackgroundTask, TaskNotification},
};

#[derive(Clone, Debug)]
pub(crate) enum TaskEvent {
    Update(Box<RunUpdate>),
    /// A tool call has returned, and left nothing running. The client also makes a task of a slow
    /// call in the foreground, and nothing else tells of that one's end.
    CallEnded {
        /// The fingerprint of its id.
        call: u64,
        error: Option<Box<str>>,
    },
    /// These are all the tasks that run now, in that session of a stream.
    Running(Box<(Option<String>, Vec<String>)>),
    /// The client keeps its output files here.
    OutputFolder(PathBuf),
}

/// What a row says about one task.
#[derive(Clone, Debug, Default)]
pub(crate) struct RunUpdate {
    /// Its own `kind` and `state` are unused, since a row may give neither. See the fields below.
    pub(crate) task: BackgroundTask,
    pub(crate) kind: Option<BackgroundKind>,
    pub(crate) state: Option<BackgroundState>,
    /// For a notification, a digest that its copies share and other notifications do not.
    pub(crate) notice: Option<u128>,
    /// It goes on after its tool call has returned.
    pub(crate) outlives_call: bool,
    /// It is a notification in the client's queue, which can be ahead of the turn's own rows.
    pub(crate) is_queued: bool,
}

impl RunUpdate {
    /// With the row's time, where it has none of its own.
    pub(super) fn dated(mut self, row: &Row<'_>) -> TaskEvent {
        let is_end = self.state.as_ref().is_some_and(BackgroundState::is_terminal);
        let slot = if is_end { &mut self.task.ended_at } else { &mut self.task.started_at };
        *slot = slot.or_else(|| row.time());
        TaskEvent::Update(Box::new(self))
    }
}

/// What a row says outside of any tool's result.
pub(super) fn of_row(row: &Row<'_>) -> Vec<TaskEvent> {
    let (mut updates, mut running) = (notifications(row), None);
    match row.kind {
        Kind::System if row.is_system("background_tasks_changed") => {
            if let Some(tasks) = row.object().get("tasks") {
                let listed = tasks.items().filter_map(described);
                updates.extend(listed.map(|update| RunUpdate { outlives_call: true, ..update }));
                let ids = updates.iter().map(|update| update.task.id.clone()).collect();
                let session = row.first_session.and_then(Raw::string);
                running = Some(TaskEvent::Running((session, ids).into()));
            }
        }
        Kind::System => updates.extend(system(row)),
        Kind::Attachment => updates.extend(row.attachment("task_status").and_then(described)),
        Kind::Queue => {
            for update in &mut updates {
                update.is_queued = true;
            }
            // See "queued start" in `releases`.
            for text in row.delivered("task_id") {
                updates.extend(json::parse(text.as_bytes(), usize::MAX).ok().and_then(described));
            }
        }
        _ => {}
    }
    updates.into_iter().map(|update| update.dated(row)).chain(running).collect()
}

fn system(row: &Row<'_>) -> Option<RunUpdate> {
    let subtypes = ["task_started", "task_updated", "task_progress", "task_notification"];
    subtypes.into_iter().find(|subtype| row.is_system(subtype))?;
    let mut update = described(row.object())?;
    if row.is_system("task_progress") {
        update.task.activity = update.task.description.take();
    }
    if row.object().is_true_at("summary_is_report") {
        update.task.result = update.task.summary.clone();
    }
    Some(update)
}

/// Reads an object that has a task's id, in the spelling of a stream, a tool or an attachment.
pub(super) fn described(object: Raw<'_>) -> Option<RunUpdate> {
    let changes = object.get("patch").unwrap_or(object);
    let text = |keys: &[&str]| keys.iter().find_map(|key| object.text_at(key));
    let counter = |key| object.get("usage").unwrap_or(object).number_at(key);
    let task = BackgroundTask {
        id: text(&["task_id", "taskId", "shell_id", "shellId"])?,
        run_id: object.text_at("run_id"),
        tool_use_id: object.text_at("tool_use_id"),
        description: changes.text_at("description"),
        started_at: changes.get("start_time").and_then(time::read),
        ended_at: changes.get("end_time").and_then(time::read),
        progress_tokens: counter("total_tokens"),
        tool_uses: counter("tool_uses"),
        duration_ms: counter("duration_ms").or_else(|| object.number_at("duration_ms")),
        output_file: text(&["output_file", "outputFilePath"]).map(PathBuf::from),
        summary: object.text_at("summary"),
        result: object.text_at("result"),
        error: changes.text_at("error").or_else(|| object.text_at("reason")),
        ..BackgroundTask::default()
    };
    let kind = text(&["task_type", "taskType"]).as_deref().map(BackgroundKind::from);
    Some(RunUpdate {
        task,
        outlives_call: changes.is_true_at("is_backgrounded")
            || kind == Some(BackgroundKind::InProcessTeammate),
        kind,
        state: changes.text_at("status").as_deref().map(Into::into),
        ..RunUpdate::default()
    })
}

fn notifications(row: &Row<'_>) -> Vec<RunUpdate> {
    const STARTS: [&str; 3] =
        [notification::OPEN, "[SYSTEM NOTIFICATION", "<system-reminder>\n[SYSTEM NOTIFICATION"];
    let mut texts = row.delivered(notification::OPEN);
    if texts.is_empty() {
        return Vec::new();
    }
    let origin = row.origin("task-notification");
    if origin.is_none() {
        texts.retain(|text| STARTS.iter().any(|start| text.trim_start().starts_with(start)));
    }
    let notices = texts.iter().flat_map(|text| TaskNotification::parse(text));
    let mut updates: Vec<_> = notices.map(notified).collect();
    if let Some(first) = updates.first_mut() {
        first.task.run_id = row.run_id();
        first.task.error = origin.and_then(|origin| origin.get("failure")?.text_at("message"));
    }
    updates
}

fn notified(notice: TaskNotification) -> RunUpdate {
    let mark = digest(&[notice.to_text().as_bytes()]);
    let task = BackgroundTask {
        id: notice.task_id,
        tool_use_id: notice.tool_use_id,
        progress_tokens: notice.progress_tokens,
        tool_uses: notice.tool_uses,
        duration_ms: notice.duration_ms,
        output_file: notice.output_file,
        summary: Some(notice.summary).filter(|summary| !summary.is_empty()),
        result: notice.result,
        ..BackgroundTask::default()
    };
    RunUpdate { task, state: Some(notice.state), notice: Some(mark), ..RunUpdate::default() }
}
