//! What a tool call and its result tell: their texts, and what the call did.

use std::{path::PathBuf, sync::LazyLock};

use memchr::memmem::Finder;
use serde_json::Value;

use super::{
    item::{ResultBlock, ToolCall},
    row::{Row, subject, texts_of},
};
use crate::{
    format::releases,
    json,
    json::{Object, Raw},
    limits::Limits,
    model::{EntryKind, Image, Task, TaskStatus},
};

/// The most that is kept of one text in an input or a result, and of a whole input.
const TEXT_BYTES: usize = 16 << 10;
const INPUT_BYTES: usize = 64 << 10;
const INPUT_DEPTH: usize = 32;

/// The tool with which a lead of an older release ends its team.
pub(crate) const DELETE_TEAM: &str = "TeamDelete";

/// The tool with which a model puts questions to its user.
pub(crate) const ASK_USER: &str = "AskUserQuestion";

/// Whether that tool runs a subagent or starts a teammate.
pub(crate) fn starts_agent(tool: &str) -> bool {
    matches!(tool, "Agent" | "Task")
}

/// A call's arguments. `None` if they are nested too deeply.
pub(crate) fn whole_input(input: Raw<'_>) -> Option<Object> {
    Some(json::parse(input.bytes(), Limits::DEEPEST).ok()?.to_object())
}

/// A call's arguments, and whether they were cut.
pub(crate) fn read_input(input: Raw<'_>) -> (Object, bool) {
    whole_input(input).map_or((Object::new(), true), cut_input)
}

pub(crate) fn cut_input(mut input: Object) -> (Object, bool) {
    let mut cutter = Cutter { room: INPUT_BYTES, has_cut: false };
    cutter.object(&mut input, 1);
    (input, cutter.has_cut)
}

/// A call as an entry of a timeline.
pub(crate) fn started_entry(call: &ToolCall<'_>) -> EntryKind {
    let tool_use_id = call.id.string().unwrap_or_default();
    let (tool, subject) = (call.tool.to_string(), subject(call.input));
    let (input, is_cut) = read_input(call.input);
    EntryKind::ToolStarted { tool_use_id, tool, subject, input, is_cut }
}

/// Whether the call of that result, which is in that row, has failed or was refused.
pub(crate) fn is_error(result: ResultBlock<'_>, row: &Row<'_>) -> bool {
    result.failed || !has_succeeded(row.tool_result)
}

/// The text that the model was told, and whether it was cut.
pub(crate) fn read_result(result: ResultBlock<'_>) -> (String, bool) {
    cut_text(whole_result(result))
}

/// The start of a long text, and whether it was cut.
pub(crate) fn cut_text(mut text: String) -> (String, bool) {
    let mut cutter = Cutter { room: TEXT_BYTES, has_cut: false };
    cutter.text(&mut text);
    (text, cutter.has_cut)
}

/// The text that the model was told.
pub(crate) fn whole_result(result: ResultBlock<'_>) -> String {
    let texts = result.content.into_iter().flat_map(texts_of).filter_map(|text| text.as_str());
    let mut text = Vec::from_iter(texts).join("\n");
    // Each of the server's tools has a result of its own shape.
    if let Some(content) = result.content.filter(|_| result.is_server && text.is_empty()) {
        let as_json = || String::from_utf8_lossy(content.bytes()).into_owned();
        text = content.text_at("text").unwrap_or_else(as_json);
    }
    text
}

/// If the client kept a large result in a file and told the model only that, the path that it gave.
pub(crate) fn side_file(told: &str) -> Option<&str> {
    let is_too_large = told.starts_with("<persisted-output>")
        || told.starts_with("Error: result (") && told.contains("exceeds maximum allowed tokens");
    let (_, rest) =
        told.lines().take(2).filter(|_| is_too_large).find_map(|it| it.split_once(" saved to"))?;
    Some(rest.trim_start_matches([':', ' ']).trim_end_matches('.'))
}

pub(crate) fn image(block: Raw<'_>) -> Image {
    let source = block.get("source");
    let text = |key| source?.text_at(key);
    let data = text("data").filter(|_| source.is_some_and(|it| it.has("type", "base64")));
    Image { media_type: text("media_type"), data, url: text("url") }
}

struct Cutter {
    room: usize,
    has_cut: bool,
}

impl Cutter {
    fn text(&mut self, text: &mut String) {
        let end = text.floor_char_boundary(self.room.min(TEXT_BYTES));
        self.has_cut |= end < text.len();
        self.room -= end;
        text.truncate(end);
        text.shrink_to_fit();
    }

    fn object(&mut self, object: &mut Object, depth: usize) {
        object.retain(|key, value| self.keeps(key.len(), value, depth));
    }

    fn keeps(&mut self, key_bytes: usize, value: &mut Value, depth: usize) -> bool {
        // A number, or the punctuation around any other value.
        const OVERHEAD: usize = 8;
        let room = self.room.checked_sub(key_bytes + OVERHEAD);
        let Some(room) = room.filter(|_| depth < INPUT_DEPTH) else {
            self.has_cut = true;
            return false;
        };
        self.room = room;
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.retain_mut(|item| self.keeps(0, item, depth + 1)),
            Value::Object(object) => self.object(object, depth + 1),
            _ => {}
        }
        true
    }
}

/// The file that the call changes, if it succeeds.
pub(crate) fn changed_file(tool: &str, input: Raw<'_>) -> Option<PathBuf> {
    let key = match tool {
        "Write" | "Edit" | "MultiEdit" => "file_path",
        "NotebookEdit" => "notebook_path",
        _ => return None,
    };
    input.text_at(key).map(PathBuf::from)
}

/// Whether the call of a result's row was allowed, if the row says that someone was asked.
/// A decision's `source` is `config`, `user_temporary`, `user_permanent` or `user_reject`.
pub(crate) fn permission_answer(row: &Row<'_>) -> Option<bool> {
    match row.permission {
        Some(decision) => {
            let is_by_user = decision.text_at("source")?.starts_with("user");
            // A rule in the user's settings has such a source too.
            let was_asked = is_by_user && !decision.has("reasonType", "rule");
            was_asked.then_some(decision.text_at("decision")? == "accept")
        }
        // An interrupt marks a running call as it does a refused one.
        None if releases::hides_interrupted_calls(&row.version()) => None,
        None if row.ending.is_some_and(|it| it.bytes() == b"\"stopped_during_run\"") => None,
        None => (row.denial?.as_str()? == "user-rejected").then_some(false),
    }
}

/// Whether a result that is no error says that the tool did what it was asked to.
pub(crate) fn has_succeeded(details: Option<Raw<'_>>) -> bool {
    // Most details are long and have no such key, and a search is much quicker than a scan.
    static KEY: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(r#""success""#));
    details.filter(|it| KEY.find(it.bytes()).is_some()).and_then(|it| it.bool_at("success"))
        != Some(false)
}

/// What a call of a task tool did.
pub(crate) struct TaskCall {
    pub(crate) id: String,
    pub(crate) is_creation: bool,
    input: Object,
    /// The client made the caller the owner, unasked.
    has_claimed: bool,
}

impl TaskCall {
    /// The call, before its result is known.
    pub(crate) fn start(tool: &str, input: Raw<'_>) -> Option<Self> {
        let is_creation = tool == "TaskCreate";
        if !is_creation && tool != "TaskUpdate" {
            return None;
        }
        Some(Self {
            id: input.text_at("taskId").unwrap_or_default(),
            is_creation,
            input: json::parse(input.bytes(), Limits::new().depth).ok()?.to_object(),
            has_claimed: false,
        })
    }

    /// `None` if nothing changed. Some transcripts have only the `text` that the model saw.
    pub(crate) fn finish(self, details: Option<Raw<'_>>, text: &str) -> Option<Self> {
        if self.is_creation {
            let in_text =
                || Some(text.strip_prefix("Task #")?.split_once(" created")?.0.to_owned());
            let id = details.and_then(|it| it.get("task")?.text_at("id")).or_else(in_text)?;
            return Some(Self { id, ..self });
        }
        let changed_owner = match details.and_then(|details| details.get("updatedFields")) {
            Some(fields) => fields.items().filter_map(Raw::string).any(|field| field == "owner"),
            None => {
                let line = text.lines().next()?.strip_prefix("Updated task #")?;
                line.split_once(' ')?.1.split(", ").any(|field| field == "owner")
            }
        };
        let has_claimed = changed_owner && !self.input.contains_key("owner");
        (has_succeeded(details) && !self.id.is_empty()).then_some(Self { has_claimed, ..self })
    }

    /// The task after the call, which has no revision. `None` if the call deleted it.
    pub(crate) fn apply(&self, before: Task, caller: Option<&str>) -> Option<Task> {
        let text = |key| self.input.get(key).and_then(Value::as_str);
        let mut task = Task { id: self.id.clone(), revision: String::new(), ..before };
        task.subject = text("subject").map_or(task.subject, str::to_owned);
        task.description = text("description").map_or(task.description, str::to_owned);
        task.active_form = text("activeForm").map(str::to_owned).or(task.active_form);
        task.status = text("status").map_or(task.status, TaskStatus::from);
        if let Some(owner) = text("owner").or(caller.filter(|_| self.has_claimed)) {
            task.owner = Some(owner.to_owned()).filter(|owner| !owner.is_empty());
        }
        let links = [("addBlocks", &mut task.blocks), ("addBlockedBy", &mut task.blocked_by)];
        for (key, ids) in links {
            let added = self.input.get(key).and_then(Value::as_array).into_iter().flatten();
            for id in added.filter_map(Value::as_str).map(str::to_owned) {
                if !ids.contains(&id) {
                    ids.push(id);
                }
            }
        }
        let metadata = self.input.get("metadata").and_then(Value::as_object);
        for (key, value) in metadata.into_iter().flatten() {
            match value {
                Value::Null => task.metadata.remove(key),
                _ => task.metadata.insert(key.clone(), value.clone()),
            };
        }
        Some(task).filter(|task| !task.is_deleted())
    }
}
