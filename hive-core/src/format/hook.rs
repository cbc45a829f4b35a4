//! What a hook is given, and what it answers.
//!
//! It reads one JSON object, with `hook_event_name`, `session_id`, `transcript_path`, `cwd` and the
//! event's own keys. `TeammateIdle` has `teammate_name`, and a task event has `task_id`,
//! `task_subject` and perhaps `task_description` and `teammate_name`. Both can have `team_name`,
//! which is reported to be deprecated, and which a recent lead's own events lack. No variable names
//! the root, the team or the task list, but `transcript_path` lies under `<root>/projects/`, and a
//! lead's `session_id` is its team's `leadSessionId` until a clear.
//!
//! Exit code 2 blocks, with stderr as the feedback, and so does
//! `{"decision":"block","reason":"…"}`. Exit code 1 allows, so a hook that crashes lets the action
//! through. Blocking `TeammateIdle` starts another turn, blocking `TaskCreated` deletes the task,
//! and blocking `TaskCompleted` leaves its status. That event also fires when a teammate ends a
//! turn while it owns a task in progress, and blocking it then starts another turn.
//!
//! `PermissionRequest` ignores exit code 2. Its dialog shows while the hook runs, the first answer
//! wins, and the hook is not told of the user's. A question or a plan stays up unless the approval
//! has `updatedInput`, with `answers` for a question. `{"continue":false}` refuses no tool call.
//!
//! No one answer stops every kind of event on every release:
//!
//! | The hook | `TeammateIdle` | A task event from a tool call |
//! |---|---|---|
//! | prints `continue: false` | goes idle, and mail still wakes it | is allowed |
//! | prints that and exits 2 | goes idle | is blocked, but the oldest releases allow it |
//! | prints that and `decision: "block"` | goes idle, but the oldest keep it working | is blocked |

use std::{collections::BTreeMap, path::PathBuf, str::FromStr};

use serde_json::{Value, json};

use super::{encoding, transcript::tool};
use crate::{
    error::{Error, ErrorKind, Result},
    json::{self, Object},
    limits::{Limits, MOST_HOOK_BYTES},
    model::{Hook, HookEvent, HookOutcome, HookResponse, OnCrash},
};

impl Hook {
    /// The longest input that [`parse`](Self::parse) accepts.
    pub const MAX_INPUT_BYTES: usize = MOST_HOOK_BYTES;

    /// Reads what the client wrote to a hook's standard input.
    ///
    /// # Errors
    ///
    /// `invalid_input` unless it is a JSON object with the keys of its event, and `too_large` past
    /// [`MAX_INPUT_BYTES`](Self::MAX_INPUT_BYTES).
    pub fn parse(input: impl AsRef<[u8]>) -> Result<Self> {
        if input.as_ref().len() > MOST_HOOK_BYTES {
            let reason = format!("a hook's input is over the limit of {MOST_HOOK_BYTES} bytes");
            return Err(Error::new(ErrorKind::TooLarge, reason, "Check what is piped to the hook"));
        }
        let input = encoding::decode(input.as_ref())
            .and_then(|text| json::decode(&text, Limits::new().depth))
            .map_err(|error| invalid(error.reason()))?;
        let Value::Object(input) = input else { return Err(invalid("it is not a JSON object")) };
        Self::from_input(input)
    }

    pub(crate) fn from_input(input: Object) -> Result<Self> {
        let text = |key: &str| match input.get(key)? {
            Value::Number(number) => Some(number.to_string()),
            other => other.as_str().map(str::to_owned),
        };
        let name = text("hook_event_name").ok_or_else(|| invalid("it has no `hook_event_name`"))?;
        let event = HookEvent::from(&*name);
        let needed: &[&str] = match event {
            HookEvent::TeammateIdle => &["teammate_name"],
            HookEvent::TaskCreated | HookEvent::TaskCompleted => &["task_id", "task_subject"],
            HookEvent::Other(_) => &[],
        };
        if let Some(key) = needed.iter().find(|key| text(key).is_none()) {
            return Err(invalid(&format!("it has no `{key}`")));
        }
        Ok(Self {
            event,
            session_id: text("session_id"),
            transcript_path: text("transcript_path").map(PathBuf::from),
            cwd: text("cwd").map(PathBuf::from),
            teammate_name: text("teammate_name"),
            team_name: text("team_name"),
            task_id: text("task_id"),
            task_subject: text("task_subject"),
            task_description: text("task_description"),
            input,
        })
    }
}

fn invalid(fault: &str) -> Error {
    Error::invalid(
        format!("this is not a hook's input: {fault}"),
        "Run it as a Claude Code hook, or pipe such JSON to it",
    )
}

impl HookResponse {
    fn exiting(exit_code: u8, feedback: &str) -> Self {
        Self { exit_code, stderr: format!("{feedback}\n"), ..Self::default() }
    }

    fn of_approval(event: &HookEvent, input: Option<Value>) -> Self {
        approval(event, input).as_ref().map(Self::printing).unwrap_or_default()
    }

    fn printing(verdict: &Value) -> Self {
        Self { stdout: json::compact(verdict) + "\n", ..Self::default() }
    }
}

const BLOCKING_EXIT: u8 = 2;
pub(crate) const PERMISSION_REQUEST: &str = "PermissionRequest";
pub(crate) const PRE_TOOL_USE: &str = "PreToolUse";
pub(crate) const STOP: &str = "Stop";

/// The events at which a client calls back the gate of its program. Its requests for permission come
/// by another way.
pub(crate) const GATED_EVENTS: [&str; 4] = [PRE_TOOL_USE, STOP, "TaskCreated", "TaskCompleted"];

/// The client shows the user such a hook's error, and goes on as if there were no hook.
const FAILING_EXIT: u8 = 1;

impl Hook {
    /// How the client must be told of that verdict on this input.
    ///
    /// An approval that leaves one of the call's questions unanswered is a failure of the hook, which
    /// leaves the dialog to the user.
    pub fn response(&self, outcome: &HookOutcome) -> HookResponse {
        let HookOutcome::Approve(answers) = outcome else { return outcome.response(&self.event) };
        match self.approved_input(answers) {
            Ok(input) => HookResponse::of_approval(&self.event, input),
            Err(fault) => HookResponse::exiting(FAILING_EXIT, &fault),
        }
    }

    /// The same verdict as the answer to a callback, or what is wrong with it.
    pub(crate) fn callback_answer(&self, outcome: &HookOutcome) -> Result<Value, String> {
        Ok(match outcome {
            HookOutcome::Allow => json!({}),
            HookOutcome::Approve(answers) => {
                approval(&self.event, self.approved_input(answers)?).unwrap_or(json!({}))
            }
            HookOutcome::Block(reason) if asks_permission(&self.event) => {
                refusal(&self.event, reason, false)
            }
            HookOutcome::Block(reason) => json!({"decision": "block", "reason": reason}),
            HookOutcome::Stop(reason) => halt(&self.event, reason),
        })
    }

    /// A question and a plan stay up unless their input comes back.
    pub(crate) fn approved_input(
        &self,
        answers: &BTreeMap<String, String>,
    ) -> Result<Option<Value>, String> {
        let mut input = self.input.get("tool_input").filter(|it| it.is_object()).cloned();
        let is_question = self.input.get("tool_name").is_some_and(|name| name == tool::ASK_USER);
        if let Some(input) = input.as_mut().filter(|_| is_question && asks_permission(&self.event))
        {
            let questions = input["questions"].as_array().into_iter().flatten();
            let mut questions = questions.filter_map(|it| it["question"].as_str());
            if let Some(open) = questions.find(|it| !answers.contains_key(*it)) {
                return Err(format!("The hook's approval has no answer to the question {open:?}"));
            }
            input["answers"] = json!(answers);
        }
        Ok(input)
    }
}

impl HookOutcome {
    /// How the client must be told, in answer to that event. To approve a question or a plan, use
    /// the hook's own [`response`](Hook::response), which has the call's input.
    pub fn response(&self, event: &HookEvent) -> HookResponse {
        match self {
            Self::Allow => HookResponse::default(),
            Self::Approve(answers) if answers.is_empty() => HookResponse::of_approval(event, None),
            Self::Approve(_) => {
                HookResponse::exiting(FAILING_EXIT, "Answers need the hook's own `response`")
            }
            // This event ignores the exit code, so without an explicit denial the user would still
            // be asked.
            Self::Block(feedback) if event.as_str() == PERMISSION_REQUEST => {
                HookResponse::printing(&refusal(event, feedback, false))
            }
            Self::Block(feedback) => HookResponse::exiting(BLOCKING_EXIT, feedback),
            Self::Stop(reason) => HookResponse::printing(&halt(event, reason)),
        }
    }
}

/// Asking the client to stop does not refuse the task or the tool call, so this refuses that too.
fn halt(event: &HookEvent, reason: &str) -> Value {
    let mut verdict = refusal(event, reason, true);
    verdict["continue"] = false.into();
    verdict["stopReason"] = reason.into();
    verdict
}

fn asks_permission(event: &HookEvent) -> bool {
    [PERMISSION_REQUEST, PRE_TOOL_USE].contains(&event.as_str())
}

/// `None` at an event that asks for nothing.
pub(super) fn approval(event: &HookEvent, input: Option<Value>) -> Option<Value> {
    let mut given = Object::from_iter(input.map(|input| ("updatedInput".to_owned(), input)));
    let mut output = match event.as_str() {
        PERMISSION_REQUEST => {
            given.insert("behavior".into(), "allow".into());
            json!({"decision": given})
        }
        PRE_TOOL_USE => {
            given.insert("permissionDecision".into(), "allow".into());
            given.into()
        }
        _ => return None,
    };
    output["hookEventName"] = event.as_str().into();
    Some(json!({"hookSpecificOutput": output}))
}

/// The keys that refuse the action which the event announces. None if it announces no action.
pub(super) fn refusal(event: &HookEvent, reason: &str, ends_turn: bool) -> Value {
    match event {
        HookEvent::TaskCreated | HookEvent::TaskCompleted => {
            json!({"decision": "block", "reason": reason})
        }
        HookEvent::Other(name) if name == PERMISSION_REQUEST => json!({"hookSpecificOutput": {
            "hookEventName": name,
            "decision": {"behavior": "deny", "message": reason, "interrupt": ends_turn},
        }}),
        HookEvent::Other(name) if name == PRE_TOOL_USE => json!({"hookSpecificOutput": {
            "hookEventName": name,
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        }}),
        _ => json!({}),
    }
}

impl OnCrash {
    /// How the client must be told of that failure, when the event is not known.
    pub fn response(self, failure: &str) -> HookResponse {
        self.response_to(&HookEvent::Other(String::new()), failure)
    }

    /// How the client must be told of that failure, in answer to that event.
    pub fn response_to(self, event: &HookEvent, failure: &str) -> HookResponse {
        let feedback = format!("The hook itself failed: {failure}");
        match self {
            Self::Block => HookOutcome::Block(feedback).response(event),
            Self::Allow => HookResponse::exiting(0, &feedback),
        }
    }
}

/// As [`parse`](Hook::parse).
impl FromStr for Hook {
    type Err = Error;

    fn from_str(input: &str) -> Result<Self> {
        Self::parse(input)
    }
}
