//! The output of a headless client, as far as Hive needs it.

use jiff::Timestamp;

use super::{
    control::{ControlAnswer, denial, permission_request},
    guard::GUARD_CALLBACK,
    health::{MissingPart, RetryNotice, missing_parts},
    result::TurnResult,
    server::{ServerMessage, ServerRequest},
};
use crate::{
    error::{Error, Result},
    format::transcript::row::texts_of,
    json::{self, Object, Raw},
    limits::Limits,
    model::{Denial, PermissionRequest},
};

/// Each try costs a pass over the line.
const MOST_STRAY_BRACES: usize = 4;

/// How the text starts that the client gives its model in place of an image that it cannot read.
const LOST_IMAGE: &str = "[Image could not be processed";

#[derive(Debug, PartialEq)]
pub(crate) enum ClientOutput {
    TurnStarted {
        session: Option<String>,
        mode: Option<String>,
        version: String,
        /// Whether the client says of every line when it takes it.
        names_lines: bool,
        /// What it has had to start without.
        missing: Vec<MissingPart>,
        tools: Option<Vec<String>>,
    },
    ModeChanged(String),
    /// It has taken the line with that `uuid` for the running turn, or for the next. It echoes no
    /// framed mail that starts a turn, so only a `command_lifecycle` row tells of that.
    Taken(String),
    /// The same, but its model has got those words in place of one of the line's images.
    TakenWithoutImage(String, String),
    /// The next pieces of the model's text.
    TextDeltas(Vec<String>),
    /// The model is writing something else, such as its thinking.
    Writing,
    /// A part of the conversation, which the decoder of transcripts reads too.
    Row(Vec<u8>),
    Retrying(RetryNotice),
    /// When the rate limit is reset, or `None` if the account is within it.
    RateLimit(Option<Timestamp>),
    /// A subagent, or else a command, has started with that id.
    TaskStarted {
        id: String,
        is_agent: bool,
    },
    /// A subagent or a background command has ended.
    TaskEnded(String),
    /// What runs in the background now. Only some releases tell that.
    Tasks {
        subagents: Vec<String>,
        all: Vec<String>,
    },
    TurnEnded(TurnResult),
    Permission {
        id: String,
        request: Box<PermissionRequest>,
        subagent: Option<String>,
    },
    /// A rule has refused a call.
    Denied(Denial),
    /// It asks the gate or the guard, with a hook's input.
    Hook {
        id: String,
        input: Object,
        is_for_guard: bool,
    },
    Server(ServerRequest, ServerMessage),
    /// It no longer wants the answer to its request of that id.
    Withdrawn(String),
    OtherRequest {
        id: String,
        kind: String,
    },
    /// Its answer to the program's request of that id, or its words for a failure.
    Answer {
        id: String,
        answer: Result<ControlAnswer, String>,
    },
}

impl ClientOutput {
    /// `None` for a row that Hive has no use for, and an error for a line that is no row.
    pub(crate) fn parse(line: &[u8], limits: &Limits) -> Result<Option<Self>> {
        if let Some(text) = usual_text_delta(line) {
            return Ok(Some(Self::TextDeltas(vec![text])));
        }
        // A tool's input can nest as deeply as a model likes, and its request needs an answer.
        let parse = |text| json::parse(text, limits.depth.max(Limits::DEEPEST));
        // Stray output without a newline, such as a wrapper's, ends up before the next row.
        let mut starts = memchr::memmem::find_iter(line, b"{\"").take(MOST_STRAY_BRACES);
        let row = parse(line)
            .or_else(|error| starts.find_map(|at| parse(&line[at..]).ok()).ok_or(error))?;
        let kind = row.string_at("type").ok_or_else(|| Error::corrupt("the line has no type"))?;
        Ok(Self::read(&kind, row))
    }

    fn read(kind: &str, row: Raw<'_>) -> Option<Self> {
        let capabilities = || row.items_at("capabilities").filter_map(Raw::string);
        let text = |key| row.string_at(key);
        Some(match (kind, &*text("subtype").unwrap_or_default()) {
            ("system", "init") => Self::TurnStarted {
                session: text("session_id"),
                mode: text("permissionMode"),
                version: text("claude_code_version").unwrap_or_default(),
                names_lines: capabilities().any(|name| name == "msg_lifecycle_v1"),
                missing: missing_parts(row),
                tools: row.get("tools").map(|it| it.items().filter_map(Raw::string).collect()),
            },
            ("system", "api_retry") => Self::Retrying(RetryNotice::read(row)),
            ("rate_limit_event", _) => {
                let limit = row.get("rate_limit_info")?;
                // An account that pays for extra use goes on past its limit.
                let is_held =
                    limit.string_at("status")? == "rejected" && !limit.is_true_at("isUsingOverage");
                Self::RateLimit(limit.seconds_at("resetsAt").filter(|_| is_held))
            }
            ("stream_event", _) => {
                let event = row.get("event")?;
                match event.get("delta").filter(|delta| delta.has("type", "text_delta")) {
                    Some(delta) => Self::TextDeltas(vec![delta.string_at("text")?]),
                    None if event.string_at("type")?.starts_with("message_") => {
                        Self::Row(row.bytes().to_vec())
                    }
                    None => Self::Writing,
                }
            }
            ("system", "permission_denied") => Self::Denied(denial(row)),
            ("system", "status") => Self::ModeChanged(text("permissionMode")?),
            ("system", "task_started") => {
                Self::TaskStarted { id: text("task_id")?, is_agent: is_agent(&row) }
            }
            ("system", "task_notification") => Self::TaskEnded(text("task_id")?),
            ("system", "background_tasks_changed") => {
                let (tasks, id) = (row.get("tasks")?, |task: Raw<'_>| task.string_at("task_id"));
                let subagents = tasks.items().filter(is_agent).filter_map(id).collect();
                Self::Tasks { subagents, all: tasks.items().filter_map(id).collect() }
            }
            ("user", _) if row.is_true_at("isReplay") => match lost_image(row) {
                Some(words) => Self::TakenWithoutImage(text("uuid")?, words),
                None => Self::Taken(text("uuid")?),
            },
            ("command_lifecycle", _) if text("state")? == "started" => {
                Self::Taken(text("command_uuid")?)
            }
            ("assistant" | "user", _) => Self::Row(row.bytes().to_vec()),
            ("result", subtype) => Self::TurnEnded(TurnResult::read(subtype, row)),
            ("control_request", _) => {
                // The client waits for an answer even to a request that Hive cannot read.
                let id = text("request_id")?;
                let Some(request) = row.get("request") else {
                    return Some(Self::OtherRequest { id, kind: String::new() });
                };
                let kind = request.string_at("subtype").unwrap_or_default();
                match &*kind {
                    "can_use_tool" => {
                        let subagent = request.string_at("agent_id");
                        Self::Permission {
                            id,
                            request: permission_request(request).into(),
                            subagent,
                        }
                    }
                    "hook_callback" => {
                        let input = request.get("input").map(Raw::to_object).unwrap_or_default();
                        Self::Hook {
                            id,
                            input,
                            is_for_guard: request.has("callback_id", GUARD_CALLBACK),
                        }
                    }
                    "mcp_message" => {
                        let (request, message) = ServerMessage::read(id, request);
                        Self::Server(request, message)
                    }
                    _ => Self::OtherRequest { id, kind },
                }
            }
            ("control_cancel_request", _) => Self::Withdrawn(text("request_id")?),
            ("control_response", _) => {
                let response = row.get("response")?;
                let body = || response.get("response").map(ControlAnswer::read).unwrap_or_default();
                let answer = response.string_at("error").map_or_else(|| Ok(body()), Err);
                Self::Answer { id: response.string_at("request_id")?, answer }
            }
            _ => return None,
        })
    }
}

/// Most lines of a long answer are these, so the client's usual spelling is read without a search.
fn usual_text_delta(line: &[u8]) -> Option<String> {
    let start = br#"{"type":"stream_event","event":{"type":"content_block_delta","index":"#;
    let rest = line.strip_prefix(start)?;
    let rest = &rest[rest.iter().position(|byte| !byte.is_ascii_digit())?..];
    Raw::leading(rest.strip_prefix(br#","delta":{"type":"text_delta","text":"#)?)?.string()
}

fn is_agent(task: &Raw<'_>) -> bool {
    task.has("task_type", "local_agent") || task.has("task_type", "local_workflow")
}

/// The last text of a prompt is its own, so only those before it can stand for an image.
fn lost_image(echo: Raw<'_>) -> Option<String> {
    let texts = Vec::from_iter(texts_of(echo.get("message")?.get("content")?));
    let mut others = texts.split_last()?.1.iter().filter_map(|text| text.string());
    others.find(|text| text.starts_with(LOST_IMAGE))
}
