//! The output of a headless client, as far as its supervisor needs it.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    format::transcript::{row::is_made_up_model, send},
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

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ResponseTokens {
    /// Cached or not.
    pub(crate) input: u64,
    pub(crate) output: u64,
}

#[derive(Debug, PartialEq)]
pub(crate) struct RetryNotice {
    pub(crate) attempt: u64,
    pub(crate) max_retries: u64,
    pub(crate) error: String,
    pub(crate) status: Option<u64>,
    pub(crate) delay: Duration,
    /// When the account's limit is reset, if it waits for that.
    pub(crate) resets_at: Option<Timestamp>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum MissingPart {
    Server {
        name: String,
        status: String,
    },
    Plugin {
        name: String,
        cause: String,
    },
    /// The tool with which a member sends mail.
    MailTool,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct ControlAnswer {
    pub(crate) version: Option<String>,
    /// The MCP servers that have failed.
    pub(crate) missing: Vec<MissingPart>,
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

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TurnEnding {
    Completed,
    /// Only the program knows whether it asked for that.
    CutShort,
    Failed,
    /// The client calls it a success, but a hook or a limit has ended it, as that word says.
    Halted(String),
    OverBudget,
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
        let field = |key| text(request, key).unwrap_or_default();
        let input = request.get("input").map(Raw::to_object).unwrap_or_default();
        let own_words = input.get("description").and_then(|it| it.as_str()).map(str::to_owned);
        let rules = request.get("permission_suggestions").into_iter().flat_map(|it| it.items());
        let call = PermissionRequest::new(field("tool_name"))
            .tool_use_id(field("tool_use_id"))
            .description(text(request, "description").or(own_words).unwrap_or_default())
            .input(input)
            .permission_suggestions(Vec::from_iter(rules.map(Raw::to_value)));
        let (reason, kind) =
            (text(request, "decision_reason"), text(request, "decision_reason_type"));
        // A check inside a compound command shows only in `classifier_approvable`, and the oldest
        // releases do not say what kind of reason they give.
        let is_flagged = request.get("classifier_approvable").is_some_and(|it| !it.is_null())
            || kind
                .as_deref()
                .map_or(reason.is_some(), |kind| matches!(kind, "safetyCheck" | "classifier"));
        let request = PermissionRequest {
            safety_warning: is_flagged.then(|| {
                reason.clone().unwrap_or("The client's safety check has flagged it".into())
            }),
            decision_reason: reason,
            decision_reason_type: kind,
            blocked_path: text(request, "blocked_path"),
            matched_ask_rule: request
                .get("matched_ask_rule")
                .filter(|it| it.is_object())
                .map(Raw::to_object),
            requires_user_interaction: flag(request, "requires_user_interaction"),
            suppress_always_allow_rule: flag(request, "suppress_always_allow_rule"),
            ..call
        };
        Self::Permission { id, request: request.into() }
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
        Self {
            version: text(answer, "claude_code_version").or_else(|| text(answer, "version")),
            missing: failed_servers(answer.get("mcpServers")).collect(),
            lacks_login,
            agent_types,
            dollars: amount.filter(|it: &f64| it.is_finite()),
        }
    }
}

impl TurnResult {
    fn read(subtype: &str, row: Raw<'_>) -> Self {
        let ending = match subtype {
            "success" if flag(row, "is_error") != Some(true) => {
                let halt = text(row, "terminal_reason").filter(|reason| reason != "completed");
                let limit = text(row, "stop_reason").filter(|it| CUT_RESPONSES.contains(&&**it));
                halt.or(limit).map_or(TurnEnding::Completed, TurnEnding::Halted)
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
        let value = || {
            Some(json::compact(
                &row.get("structured_output").filter(|it| !it.is_null())?.to_value(),
            ))
        };
        let words = text(row, "result").filter(|it| !it.is_empty()).or_else(value).or(errors);
        Self {
            ending,
            text: words.unwrap_or_else(|| {
                if subtype == "success" { String::new() } else { subtype.to_owned() }
            }),
            turn_tokens: ResponseTokens::of(row).total(),
            tokens: models
                .map(|(_, usage)| sum(usage, &TOTAL_COUNTERS))
                .fold(0, u64::saturating_add),
            dollars: dollars.filter(|it| it.is_finite()).unwrap_or_default(),
        }
    }
}

impl ResponseTokens {
    pub(crate) fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// From that object's `usage`.
    fn of(object: Raw<'_>) -> Self {
        let Some(usage) = object.get("usage") else { return Self::default() };
        Self { input: sum(usage, &INPUT_COUNTERS), output: sum(usage, &["output_tokens"]) }
    }
}

impl RetryNotice {
    fn read(row: Raw<'_>) -> Self {
        let count = |key| row.get(key)?.as_number();
        let delay = row.get("retry_delay_ms").and_then(|it| it.as_number::<f64>());
        Self {
            attempt: count("attempt").unwrap_or(1),
            max_retries: count("max_retries").unwrap_or_default(),
            error: text(row, "error").unwrap_or("unknown".into()),
            status: count("error_status"),
            delay: Duration::try_from_secs_f64(delay.unwrap_or_default() / 1000.0)
                .unwrap_or_default(),
            resets_at: row.get("usage_limit").and_then(|limit| seconds(limit, "resets_at")),
        }
    }

    pub(crate) fn is_for_credentials(&self) -> bool {
        self.status == Some(401) || self.error == "authentication_failed"
    }

    pub(crate) fn is_for_rate_limit(&self) -> bool {
        self.status == Some(429) || self.error == "rate_limit"
    }
}

fn missing_parts(init: Raw<'_>) -> Vec<MissingPart> {
    let mut missing = Vec::from_iter(failed_servers(init.get("mcp_servers")));
    for error in init.get("plugin_errors").into_iter().flat_map(|it| it.items()) {
        let [name, cause] = ["plugin", "message"].map(|key| text(error, key).unwrap_or_default());
        missing.push(MissingPart::Plugin { name, cause });
    }
    let is_mail_tool = |tool: Raw<'_>| tool.as_str().as_deref() == Some(send::TOOL);
    if init.get("tools").is_some_and(|tools| !tools.items().any(is_mail_tool)) {
        missing.push(MissingPart::MailTool);
    }
    missing
}

fn failed_servers(list: Option<Raw<'_>>) -> impl Iterator<Item = MissingPart> {
    list.into_iter().flat_map(|it| it.items()).filter_map(|server| {
        let status =
            text(server, "status").filter(|it| matches!(&**it, "failed" | "needs-auth"))?;
        Some(MissingPart::Server { name: text(server, "name")?, status })
    })
}

/// Each try costs a pass over the line.
const MOST_STRAY_BRACES: usize = 4;

/// The stop reasons of a response that did not end as its model meant it to.
const CUT_RESPONSES: [&str; 3] = ["max_tokens", "model_context_window_exceeded", "refusal"];

const INPUT_COUNTERS: [&str; 3] =
    ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
const TOTAL_COUNTERS: [&str; 4] =
    ["inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"];

fn subagent_id(task: Raw<'_>) -> Option<String> {
    let is_agent = matches!(&*text(task, "task_type")?, "local_agent" | "local_workflow");
    text(task, "task_id").filter(|_| is_agent)
}

fn sum(usage: Raw<'_>, counters: &[&str]) -> u64 {
    counters.iter().filter_map(|key| usage.get(key)?.as_number()).fold(0, u64::saturating_add)
}

fn flag(object: Raw<'_>, key: &str) -> Option<bool> {
    object.get(key)?.as_bool()
}

/// A time that is given in seconds since 1970.
fn seconds(object: Raw<'_>, key: &str) -> Option<Timestamp> {
    Timestamp::from_second(object.get(key)?.as_number()?).ok()
}

fn text(object: Raw<'_>, key: &str) -> Option<String> {
    object.get(key)?.string()
}
