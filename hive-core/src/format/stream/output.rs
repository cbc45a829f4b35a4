//! The output of a headless client, as far as Hive needs it.

use jiff::Timestamp;

use super::{
    control::{ControlAnswer, permission_request},
    health::{MissingPart, RetryNotice, missing_parts},
    result::TurnResult,
};
use crate::{
    error::{Error, Result},
    json::{self, Raw},
    limits::Limits,
    model::PermissionRequest,
};

/// Each try costs a pass over the line.
const MOST_STRAY_BRACES: usize = 4;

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
    },
    ModeChanged(String),
    /// It has taken the line with that `uuid` for the running turn, or for the next. It echoes no
    /// framed mail that starts a turn, so only a `command_lifecycle` row tells of that.
    Taken(String),
    /// A part of the conversation, which the decoder of transcripts reads too.
    Row(Vec<u8>),
    Retrying(RetryNotice),
    /// When the rate limit is reset, or `None` if the account is within it.
    RateLimit(Option<Timestamp>),
    SubagentStarted(String),
    /// A subagent or a background command has ended.
    TaskEnded(String),
    /// The subagents that run in the background now. Only some releases tell that.
    Subagents(Vec<String>),
    TurnEnded(TurnResult),
    Permission {
        id: String,
        request: Box<PermissionRequest>,
    },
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
            },
            ("system", "api_retry") => Self::Retrying(RetryNotice::read(row)),
            ("rate_limit_event", _) => {
                let limit = row.get("rate_limit_info")?;
                // An account that pays for extra use goes on past its limit.
                let is_held =
                    limit.string_at("status")? == "rejected" && !limit.is_true_at("isUsingOverage");
                Self::RateLimit(limit.seconds_at("resetsAt").filter(|_| is_held))
            }
            // The events that carry text are many, and nothing needs them.
            ("stream_event", _) if row.get("event")?.string_at("type")?.starts_with("message_") => {
                Self::Row(row.bytes().to_vec())
            }
            ("system", "status") => Self::ModeChanged(text("permissionMode")?),
            ("system", "task_started") => Self::SubagentStarted(subagent_id(row)?),
            ("system", "task_notification") => Self::TaskEnded(text("task_id")?),
            ("system", "background_tasks_changed") => {
                Self::Subagents(row.get("tasks")?.items().filter_map(subagent_id).collect())
            }
            ("user", _) if row.is_true_at("isReplay") => Self::Taken(text("uuid")?),
            ("command_lifecycle", _) if text("state")? == "started" => {
                Self::Taken(text("command_uuid")?)
            }
            ("assistant" | "user", _) => Self::Row(row.bytes().to_vec()),
            ("result", subtype) => Self::TurnEnded(TurnResult::read(subtype, row)),
            ("control_request", _) => {
                let (id, request) = (text("request_id")?, row.get("request")?);
                match request.string_at("subtype").unwrap_or_default() {
                    kind if kind != "can_use_tool" => Self::OtherRequest { id, kind },
                    _ => Self::Permission { id, request: permission_request(request).into() },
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

fn subagent_id(task: Raw<'_>) -> Option<String> {
    let is_agent = matches!(&*task.string_at("task_type")?, "local_agent" | "local_workflow");
    task.string_at("task_id").filter(|_| is_agent)
}
