//! The output of a headless client, as far as its supervisor needs it.

use jiff::Timestamp;

use super::{
    control::{ControlAnswer, permission_request},
    flag,
    health::{MissingPart, RetryNotice, missing_parts},
    result::{ResponseTokens, TurnResult},
    seconds, text,
};
use crate::{
    error::{Error, Result},
    format::transcript::row::is_made_up_model,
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
    /// Its own model has begun a response. It tells of no start or end of a subagent's.
    ResponseStarted {
        id: String,
        tokens: ResponseTokens,
    },
    /// One part of a model's response. Each has the whole input, but hardly any of the output.
    Response {
        id: String,
        tokens: ResponseTokens,
        /// Its words, if any. `None` if it is a subagent's.
        text: Option<String>,
    },
    ResponseEnded {
        tokens: ResponseTokens,
        stop_reason: Option<String>,
    },
    Retrying(RetryNotice),
    /// When the rate limit is reset, or `None` if the account is within it.
    RateLimit(Option<Timestamp>),
    SubagentStarted(String),
    /// A subagent or a background command has ended.
    TaskEnded(String),
    /// The subagents that run in the background now. Only some releases tell that.
    Subagents(Vec<String>),
    /// A tool has given its result, at that time if the release says so.
    ToolsEnded(Option<Timestamp>),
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
    /// `None` for a row that says nothing to a supervisor, and an error for a line that is no row.
    pub(crate) fn parse(line: &[u8], limits: &Limits) -> Result<Option<Self>> {
        // A tool's input can nest as deeply as a model likes, and its request needs an answer.
        let parse = |text| json::parse(text, limits.depth.max(Limits::DEEPEST));
        // Stray output without a newline, such as a wrapper's, ends up before the next row.
        let mut starts = memchr::memmem::find_iter(line, b"{\"").take(MOST_STRAY_BRACES);
        let row = parse(line)
            .or_else(|error| starts.find_map(|at| parse(&line[at..]).ok()).ok_or(error))?;
        let kind = text(row, "type").ok_or_else(|| Error::corrupt("the line has no type"))?;
        Ok(Self::read(&kind, row))
    }

    fn read(kind: &str, row: Raw<'_>) -> Option<Self> {
        Some(match (kind, &*text(row, "subtype").unwrap_or_default()) {
            ("system", "init") => Self::TurnStarted {
                session: text(row, "session_id"),
                mode: text(row, "permissionMode"),
                version: text(row, "claude_code_version").unwrap_or_default(),
                names_lines: (row.get("capabilities").into_iter().flat_map(|it| it.items()))
                    .any(|it| it.as_str().as_deref() == Some("msg_lifecycle_v1")),
                missing: missing_parts(row),
            },
            ("system", "api_retry") => Self::Retrying(RetryNotice::read(row)),
            ("rate_limit_event", _) => {
                let limit = row.get("rate_limit_info")?;
                // An account that pays for extra use goes on past its limit.
                let is_held = text(limit, "status")? == "rejected"
                    && flag(limit, "isUsingOverage") != Some(true);
                Self::RateLimit(seconds(limit, "resetsAt").filter(|_| is_held))
            }
            ("stream_event", _) if text(row, "parent_tool_use_id").is_none() => {
                Self::event(row.get("event")?)?
            }
            ("system", "status") => Self::ModeChanged(text(row, "permissionMode")?),
            ("system", "task_started") => Self::SubagentStarted(subagent_id(row)?),
            ("system", "task_notification") => Self::TaskEnded(text(row, "task_id")?),
            ("system", "background_tasks_changed") => {
                Self::Subagents(row.get("tasks")?.items().filter_map(subagent_id).collect())
            }
            ("user", _) => match flag(row, "isReplay") {
                Some(true) => Self::Taken(text(row, "uuid")?),
                _ => Self::ToolsEnded(text(row, "timestamp").and_then(|it| json::time::parse(&it))),
            },
            ("command_lifecycle", _) if text(row, "state")? == "started" => {
                Self::Taken(text(row, "command_uuid")?)
            }
            ("assistant", _) => {
                // The client words its own errors and commands as responses too.
                let is_models = |it: &Raw<'_>| !it.get("model").is_some_and(is_made_up_model);
                let message = row.get("message").filter(is_models)?;
                let tokens = ResponseTokens::of(message);
                let blocks = message.get("content").into_iter().flat_map(|it| it.items());
                let is_own = text(row, "parent_tool_use_id").is_none();
                let words = is_own.then(|| blocks.filter_map(|it| text(it, "text")).collect());
                Self::Response { id: text(message, "id").unwrap_or_default(), tokens, text: words }
            }
            ("result", subtype) => Self::TurnEnded(TurnResult::read(subtype, row)),
            ("control_request", _) => Self::request(text(row, "request_id")?, row.get("request")?),
            ("control_cancel_request", _) => Self::Withdrawn(text(row, "request_id")?),
            ("control_response", _) => {
                let response = row.get("response")?;
                let answer = match text(response, "error") {
                    Some(error) => Err(error),
                    None => {
                        Ok(response.get("response").map(ControlAnswer::read).unwrap_or_default())
                    }
                };
                Self::Answer { id: text(response, "request_id")?, answer }
            }
            _ => return None,
        })
    }

    fn event(event: Raw<'_>) -> Option<Self> {
        match &*text(event, "type")? {
            "message_start" => {
                let message = event.get("message")?;
                let id = text(message, "id").unwrap_or_default();
                Some(Self::ResponseStarted { id, tokens: ResponseTokens::of(message) })
            }
            "message_delta" => Some(Self::ResponseEnded {
                tokens: ResponseTokens::of(event),
                stop_reason: event.get("delta").and_then(|delta| text(delta, "stop_reason")),
            }),
            _ => None,
        }
    }

    fn request(id: String, request: Raw<'_>) -> Self {
        let kind = text(request, "subtype").unwrap_or_default();
        if kind != "can_use_tool" {
            return Self::OtherRequest { id, kind };
        }
        Self::Permission { id, request: permission_request(request).into() }
    }
}

fn subagent_id(task: Raw<'_>) -> Option<String> {
    let is_agent = matches!(&*text(task, "task_type")?, "local_agent" | "local_workflow");
    text(task, "task_id").filter(|_| is_agent)
}
