//! What a hook is given, and what it answers.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{
    encoding,
    json::{self, Object},
};
use crate::{Error, Limits, Result};

/// Why a hook was run.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum HookEvent {
    /// A teammate is about to go idle. Its input has `teammate_name`.
    TeammateIdle,
    /// A task has just been created. Its input has `task_id` and `task_subject`.
    TaskCreated,
    /// A task is about to be completed, or its owner to end a turn. Its input is as above.
    TaskCompleted,
    /// Any other event.
    Other(String),
}

impl HookEvent {
    /// The client's name for it.
    pub fn as_str(&self) -> &str {
        match self {
            Self::TeammateIdle => "TeammateIdle",
            Self::TaskCreated => "TaskCreated",
            Self::TaskCompleted => "TaskCompleted",
            Self::Other(name) => name,
        }
    }
}

impl From<&str> for HookEvent {
    fn from(name: &str) -> Self {
        let known = [Self::TeammateIdle, Self::TaskCreated, Self::TaskCompleted];
        known
            .into_iter()
            .find(|known| known.as_str() == name)
            .unwrap_or_else(|| Self::Other(name.to_owned()))
    }
}

/// A hook's input.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hook {
    /// Why it was run.
    pub event: HookEvent,
    /// The session that ran it.
    pub session_id: Option<String>,
    /// That session's transcript.
    pub transcript_path: Option<PathBuf>,
    /// That session's working directory.
    pub cwd: Option<PathBuf>,
    /// The teammate concerned. A lead's own events may name none.
    pub teammate_name: Option<String>,
    /// The team, where the client names it. [`team`](Self::team) finds it either way.
    pub team_name: Option<String>,
    /// The task's id.
    pub task_id: Option<String>,
    /// The task's subject.
    pub task_subject: Option<String>,
    /// The task's description.
    pub task_description: Option<String>,
    /// The whole input.
    pub input: Object,
}

impl Hook {
    /// Reads what the client wrote to a hook's standard input.
    ///
    /// # Errors
    ///
    /// `invalid_input` unless it is a JSON object with the keys of its event.
    pub fn parse(input: impl AsRef<[u8]>) -> Result<Self> {
        let invalid = |fault: &str| {
            Error::invalid(
                format!("this is not a hook's input: {fault}"),
                "Run it as a Claude Code hook, or pipe such JSON to it",
            )
        };
        let input = encoding::decode(input.as_ref())
            .and_then(|text| Ok(json::parse(&text, Limits::new().depth)?.to_object()))
            .map_err(|error| invalid(error.reason()))?;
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

/// A gate's verdict.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum HookOutcome {
    /// Let it happen.
    Allow,
    /// Undo the creation, refuse the completion or the tool call, or keep the teammate working, and
    /// tell the model why.
    Block(String),
    /// Let the teammate's turn end, for this reason. A task event or a tool call is blocked.
    Stop(String),
}

/// What a hook's process must print and exit with.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct HookResponse {
    /// The exit code.
    pub exit_code: u8,
    /// All that may go to standard output.
    pub stdout: String,
    /// What goes to standard error.
    pub stderr: String,
}

impl HookResponse {
    fn exiting(exit_code: u8, feedback: &str) -> Self {
        Self { exit_code, stderr: format!("{feedback}\n"), ..Self::default() }
    }

    fn printing(verdict: &Value) -> Self {
        Self { stdout: json::compact(verdict) + "\n", ..Self::default() }
    }
}

const BLOCKING_EXIT: u8 = 2;
const PERMISSION_REQUEST: &str = "PermissionRequest";
const PRE_TOOL_USE: &str = "PreToolUse";

impl HookOutcome {
    /// How the client must be told, in answer to that event.
    pub fn response(&self, event: &HookEvent) -> HookResponse {
        match self {
            Self::Allow => HookResponse::default(),
            // The exit code does nothing here: the user would still be asked.
            Self::Block(feedback) if event.as_str() == PERMISSION_REQUEST => {
                HookResponse::printing(&refusal(event, feedback, false))
            }
            Self::Block(feedback) => HookResponse::exiting(BLOCKING_EXIT, feedback),
            // Stopping alone would let the task or the tool call through.
            Self::Stop(reason) => {
                let mut verdict = refusal(event, reason, true);
                verdict["continue"] = false.into();
                verdict["stopReason"] = reason.as_str().into();
                HookResponse::printing(&verdict)
            }
        }
    }
}

/// The keys that refuse the action which the event announces. None if it announces no action.
fn refusal(event: &HookEvent, reason: &str, ends_turn: bool) -> Value {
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

/// What becomes of the action when the gate itself fails.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum OnCrash {
    /// It is blocked. Left to itself, the client would let it through.
    #[default]
    Block,
    /// It goes ahead.
    Allow,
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
