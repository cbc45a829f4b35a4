//! The output of a headless client, as far as its supervisor needs it.

use crate::{
    error::{Error, Result},
    format::transcript::row::is_made_up_model,
    json,
    json::Raw,
    limits::Limits,
    model::PermissionRequest,
};

#[derive(Debug, PartialEq)]
pub(crate) enum ClientOutput {
    TurnStarted {
        session: Option<String>,
        mode: Option<String>,
        version: String,
        /// Whether the client says of every line when it takes it.
        names_lines: bool,
    },
    ModeChanged(String),
    /// It has taken the line with that `uuid` for the running turn, or for the next. It echoes no
    /// framed mail that starts a turn, so only a `command_lifecycle` row tells of that.
    Taken(String),
    /// One part of a model's response. Each has the whole input, and the output so far.
    Response {
        id: String,
        tokens: u64,
        /// Its words, if any. `None` if it is a subagent's.
        text: Option<String>,
    },
    SubagentStarted(String),
    /// A subagent or a background command has ended.
    TaskEnded(String),
    /// The subagents that run in the background now. Only some releases tell that.
    Subagents(Vec<String>),
    /// A tool has given its result, so the response that called it is complete.
    ToolsEnded,
    TurnEnded(TurnResult),
    Permission {
        id: String,
        request: PermissionRequest,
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

#[derive(Debug, Default, PartialEq)]
pub(crate) struct ControlAnswer {
    /// It names an account, and no way of paying for it.
    pub(crate) lacks_login: bool,
    /// The names of the agent definitions that it has.
    pub(crate) agent_types: Option<Vec<String>>,
    /// What the session has cost.
    pub(crate) dollars: Option<f64>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct TurnResult {
    pub(crate) ending: TurnEnding,
    /// The turn's last words, or the error.
    pub(crate) text: String,
    /// What the turn's own responses have spent.
    pub(crate) turn_tokens: u64,
    /// The session's totals, with its subagents and side requests. Some releases carry them across
    /// a resume, and some across a clear.
    pub(crate) tokens: u64,
    pub(crate) dollars: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum TurnEnding {
    Completed,
    /// Only the program knows whether it asked for that.
    CutShort,
    Failed,
    OverBudget,
}

impl ClientOutput {
    /// `None` for a row that says nothing to a supervisor, and an error for a line that is no row.
    pub(crate) fn parse(line: &[u8], limits: &Limits) -> Result<Option<Self>> {
        // A tool's input can nest as deeply as a model likes, and its request needs an answer.
        let row = json::parse(line, limits.depth.max(Limits::DEEPEST))?;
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
            },
            ("system", "status") => Self::ModeChanged(text(row, "permissionMode")?),
            ("system", "task_started") => Self::SubagentStarted(subagent_id(row)?),
            ("system", "task_notification") => Self::TaskEnded(text(row, "task_id")?),
            ("system", "background_tasks_changed") => {
                Self::Subagents(row.get("tasks")?.items().filter_map(subagent_id).collect())
            }
            ("user", _) => match row.get("isReplay").and_then(|it| it.as_bool()) {
                Some(true) => Self::Taken(text(row, "uuid")?),
                _ => Self::ToolsEnded,
            },
            ("command_lifecycle", _) if text(row, "state")? == "started" => {
                Self::Taken(text(row, "command_uuid")?)
            }
            ("assistant", _) => {
                // The client words its own errors and commands as responses too.
                let is_models = |it: &Raw<'_>| !it.get("model").is_some_and(is_made_up_model);
                let message = row.get("message").filter(is_models)?;
                let tokens = message.get("usage").map_or(0, |usage| sum(usage, RESPONSE_COUNTERS));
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

    fn request(id: String, request: Raw<'_>) -> Self {
        let kind = text(request, "subtype").unwrap_or_default();
        if kind != "can_use_tool" {
            return Self::OtherRequest { id, kind };
        }
        let field = |key| text(request, key).unwrap_or_default();
        let input = request.get("input").map(Raw::to_object).unwrap_or_default();
        let own_words = input.get("description").and_then(|it| it.as_str()).map(str::to_owned);
        let rules = request.get("permission_suggestions").into_iter().flat_map(|it| it.items());
        let request = PermissionRequest::new(field("tool_name"))
            .tool_use_id(field("tool_use_id"))
            .description(text(request, "description").or(own_words).unwrap_or_default())
            .input(input)
            .permission_suggestions(Vec::from_iter(rules.map(Raw::to_value)));
        Self::Permission { id, request }
    }
}

impl ControlAnswer {
    fn read(answer: Raw<'_>) -> Self {
        let lacks_login = answer.get("account").is_some_and(|account| {
            text(account, "tokenSource").as_deref() == Some("none")
                && text(account, "apiProvider").is_none_or(|provider| provider == "firstParty")
                && ["apiKeySource", "email"].iter().all(|key| text(account, key).is_none())
        });
        // The first line of the summary ends in the amount, as in "Total cost:  $0.0122".
        let summary = text(answer, "text").unwrap_or_default();
        let amount = summary.lines().next().and_then(|line| line.split_once('$'));
        let amount = amount.and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        let names = |list: Raw<'_>| list.items().filter_map(|it| text(it, "name")).collect();
        let agent_types = answer.get("agents").map(names);
        Self { lacks_login, agent_types, dollars: amount.filter(|it: &f64| it.is_finite()) }
    }
}

impl TurnResult {
    fn read(subtype: &str, row: Raw<'_>) -> Self {
        let ending = match subtype {
            "success" if row.get("is_error").and_then(|it| it.as_bool()) != Some(true) => {
                TurnEnding::Completed
            }
            "error_during_execution" => TurnEnding::CutShort,
            "error_max_budget_usd" => TurnEnding::OverBudget,
            _ => TurnEnding::Failed,
        };
        let errors =
            row.get("errors").into_iter().flat_map(|it| it.items()).filter_map(Raw::string);
        let errors = Some(Vec::from_iter(errors).join("\n")).filter(|it| !it.is_empty());
        let models = row.get("modelUsage").into_iter().flat_map(|it| it.entries());
        let dollars = row.get("total_cost_usd").and_then(|it| it.as_number::<f64>());
        Self {
            ending,
            text: text(row, "result").or(errors).unwrap_or_else(|| match ending {
                TurnEnding::Completed => String::new(),
                _ => subtype.to_owned(),
            }),
            turn_tokens: row.get("usage").map_or(0, |usage| sum(usage, RESPONSE_COUNTERS)),
            tokens: models
                .map(|(_, usage)| sum(usage, TOTAL_COUNTERS))
                .fold(0, u64::saturating_add),
            dollars: dollars.filter(|it| it.is_finite()).unwrap_or_default(),
        }
    }
}

const RESPONSE_COUNTERS: [&str; 4] =
    ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
const TOTAL_COUNTERS: [&str; 4] =
    ["inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];

fn subagent_id(task: Raw<'_>) -> Option<String> {
    let is_agent = matches!(&*text(task, "task_type")?, "local_agent" | "local_workflow");
    text(task, "task_id").filter(|_| is_agent)
}

fn sum(usage: Raw<'_>, counters: [&str; 4]) -> u64 {
    counters.iter().filter_map(|key| usage.get(key)?.as_number()).fold(0, u64::saturating_add)
}

fn text(object: Raw<'_>, key: &str) -> Option<String> {
    object.get(key)?.string()
}
