//! The input of a headless client.

use std::time::Duration;

use serde_json::{Value, json};

use super::{guard::GUARD_CALLBACK, server::SERVER};
use crate::{
    format::hook::{GATED_EVENTS, PRE_TOOL_USE},
    json::{Object, compact},
    model::PermissionResponse,
};

/// In seconds. A timer of JavaScript's that is set for longer fires at once.
const LONGEST_TIMER: u64 = i32::MAX as u64 / 1000;

/// One turn for a client that runs with `--input-format stream-json`, with its final newline.
///
/// The client takes it as typed by its user: `@path` attaches that file, without asking. So give it
/// only the user's own words, and pass anyone else's through a [`Relay`](crate::Relay).
///
/// ```
/// let line = hive_core::user_line("Go on");
/// assert!(line.starts_with(r#"{"type":"user","#) && line.ends_with("}\n"));
/// ```
pub fn user_line(text: &str) -> String {
    turn_line(text, Author::User, None)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Author {
    User,
    /// Recent clients expand nothing in such a turn. Older ones ignore its key, so the text must
    /// also have its mentions escaped.
    Program,
}

/// The client's output names the line by its `uuid`. It passes over a line whose `uuid` it has had.
pub(crate) fn turn_line(text: &str, author: Author, uuid: Option<&str>) -> String {
    let text = spelled(&text.into());
    let message = format!(r#"{{"role":"user","content":[{{"type":"text","text":{text}}}]}}"#);
    let composed = if author == Author::Program { r#","client_composed":true"# } else { "" };
    let uuid = uuid.map(|uuid| format!(r#","uuid":"{uuid}""#)).unwrap_or_default();
    format!(r#"{{"type":"user","message":{message}{composed}{uuid}}}"#) + "\n"
}

/// A job's line. It waits for a turn of its own, and nothing in it is expanded.
pub(crate) fn job_line(prompt: &str, mut blocks: Vec<Value>, uuid: &str) -> String {
    blocks.push(json!({ "type": "text", "text": prompt }));
    let mut line = json!({ "type": "user", "message": { "role": "user" }, "uuid": uuid });
    line["message"]["content"] = blocks.into();
    (line["client_composed"], line["priority"]) = (true.into(), "later".into());
    spelled(&line) + "\n"
}

/// What a client is told as it starts, beside its command line.
#[derive(Default)]
pub(crate) struct Introduction {
    pub(crate) system_prompt: Option<String>,
    pub(crate) append_system_prompt: Option<String>,
    pub(crate) has_tools: bool,
    /// How long the client is to wait for the gate, if there is one.
    pub(crate) gate_patience: Option<Duration>,
    pub(crate) guarded_tools: Option<&'static str>,
}

impl Introduction {
    fn add_to(&self, request: &mut Value) {
        let prompts = [
            ("systemPrompt", &self.system_prompt),
            ("appendSystemPrompt", &self.append_system_prompt),
        ];
        for (key, prompt) in prompts {
            if let Some(prompt) = prompt {
                request[key] = prompt.as_str().into();
                // Otherwise a resumed session would keep the prompt that it started with.
                request["systemPromptSnapshot"] = false.into();
            }
        }
        if self.has_tools {
            request["sdkMcpServers"] = json!([SERVER]);
        }
        if let Some(patience) = self.gate_patience {
            let seconds = patience.as_secs().min(LONGEST_TIMER);
            for event in GATED_EVENTS {
                request["hooks"][event] = json!([{ "hookCallbackIds": ["gate"], "timeout": seconds, "onFailure": "block" }]);
            }
        }
        if let Some(tools) = self.guarded_tools {
            let guard = json!({ "matcher": tools, "hookCallbackIds": [GUARD_CALLBACK], "onFailure": "block" });
            let hooks = &mut request["hooks"][PRE_TOOL_USE];
            *hooks = hooks.as_array().into_iter().flatten().cloned().chain([guard]).collect();
        }
    }
}

/// What a program asks of the client.
#[derive(Clone, Copy)]
pub(crate) enum Control<'a> {
    /// It is answered once the client is ready.
    Initialize(&'a Introduction),
    /// Ends the command and the turn, and on recent releases the background subagents. The client
    /// goes on with any line that waits.
    Interrupt,
    /// The same, and recent releases also drop the lines that wait.
    InterruptAll,
    StopTask(&'a str),
    /// The cost so far, rounded, in a text.
    SessionCost,
    SetMode(&'a str),
    SetModel(&'a str),
    ContextUsage,
    /// Its answer says whether the client runs any hooks at all.
    Hooks,
    /// Its release, for a client that has not named that already.
    Version,
    /// Adds to the settings of its `--settings`, and outranks those.
    AddSettings(&'a Value),
    McpStatus,
}

impl Control<'_> {
    pub(crate) fn subtype(self) -> &'static str {
        match self {
            Self::Initialize(_) => "initialize",
            Self::Interrupt | Self::InterruptAll => "interrupt",
            Self::StopTask(_) => "stop_task",
            Self::SessionCost => "get_session_cost",
            Self::SetMode(_) => "set_permission_mode",
            Self::SetModel(_) => "set_model",
            Self::ContextUsage => "get_context_usage",
            Self::Hooks => "get_hooks_listing",
            Self::Version => "get_binary_version",
            Self::AddSettings(_) => "apply_flag_settings",
            Self::McpStatus => "mcp_status",
        }
    }

    /// The client's answer will have that id.
    pub(crate) fn line(self, id: u64) -> String {
        let mut request = json!({ "subtype": self.subtype() });
        match self {
            Self::Initialize(introduction) => introduction.add_to(&mut request),
            Self::SetModel(model) => request["model"] = model.into(),
            // In more detail, it would have the API count each part.
            Self::ContextUsage => request["detail"] = "summary".into(),
            Self::InterruptAll => request["cancel_queued"] = true.into(),
            Self::StopTask(id) => request["task_id"] = id.into(),
            Self::SetMode(mode) => request["mode"] = mode.into(),
            Self::AddSettings(settings) => request["settings"] = settings.clone(),
            _ => {}
        }
        let id = id.to_string();
        spelled(&json!({ "type": "control_request", "request_id": id, "request": request })) + "\n"
    }
}

/// The answer to the client's request of that id, in which it wanted to run a tool with `input`.
pub(crate) fn permission_line(id: &str, input: &Object, answer: &PermissionResponse) -> String {
    let response = if answer.allowed {
        let input = answer.updated_input.as_ref().filter(|it| !it.is_empty()).unwrap_or(input);
        let rules = &answer.permission_updates;
        json!({ "behavior": "allow", "updatedInput": input, "updatedPermissions": rules })
    } else {
        let reason = answer.error.as_deref().filter(|reason| !reason.is_empty());
        json!({ "behavior": "deny", "message": reason.unwrap_or("The lead refused") })
    };
    response_line(id, response)
}

/// The answer to the client's request of that id.
pub(crate) fn response_line(id: &str, response: Value) -> String {
    let mut answer = json!({ "subtype": "success", "request_id": id });
    answer["response"] = response;
    answer_line(answer)
}

/// The answer to a request that Hive cannot serve.
pub(crate) fn refusal_line(id: &str, reason: &str) -> String {
    answer_line(json!({ "subtype": "error", "request_id": id, "error": reason }))
}

fn answer_line(answer: Value) -> String {
    let mut line = json!({ "type": "control_response" });
    line["response"] = answer;
    spelled(&line) + "\n"
}

/// Some line readers also split at these two, which JSON leaves as they are.
fn spelled(value: &Value) -> String {
    compact(value).replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}
