//! What a hook is given, and what it answers.

use std::{collections::BTreeMap, path::PathBuf};

use super::reflect::*;
use crate::{
    error::{Error, Result},
    json::Object,
};

record! {
    /// A hook's input.
    #[derive(Eq, Hash)]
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
        /// The whole input. For a tool call or a request for permission, it has `tool_name` and
        /// `tool_input`.
        pub input: Object,
    }
}

words! {
    /// Why a hook was run.
    pub open enum HookEvent {
        /// A teammate is about to go idle. Its input has `teammate_name`.
        TeammateIdle = "TeammateIdle",
        /// A task has just been created. Its input has `task_id` and `task_subject`.
        TaskCreated = "TaskCreated",
        /// A task is about to be completed, or its owner to end a turn. Its input is as above.
        TaskCompleted = "TaskCompleted",
    }
    /// Any other event, such as `PreToolUse`, `PermissionRequest` or `Stop`. Match on `as_str()`.
    Other;
}

/// A gate's verdict.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum HookOutcome {
    /// Raise no objection. If the client would ask its user for permission, it still does.
    Allow,
    /// Give the user's permission, with an answer to each question if the call asks any. At an event
    /// that asks for nothing, it allows.
    Approve(BTreeMap<String, String>),
    /// Undo the creation, refuse the completion or the tool call, or keep the teammate working, and
    /// tell the model why.
    Block(String),
    /// Let the teammate's turn end, for this reason. A task event or a tool call is blocked.
    Stop(String),
}

impl HookOutcome {
    pub(crate) fn text_bytes(&self) -> usize {
        match self {
            Self::Allow => 0,
            Self::Approve(answers) => answers.iter().map(|(key, it)| key.len() + it.len()).sum(),
            Self::Block(reason) | Self::Stop(reason) => reason.len(),
        }
    }

    /// Gives the user's permission, so that no dialog stays up.
    pub fn approve() -> Self {
        Self::Approve(BTreeMap::new())
    }

    /// Approves, with that answer to one of the call's questions. It is an option's label, or any text.
    #[must_use]
    pub fn answer(self, question: impl Into<String>, answer: impl Into<String>) -> Self {
        let mut answers = if let Self::Approve(earlier) = self { earlier } else { BTreeMap::new() };
        answers.insert(question.into(), answer.into());
        Self::Approve(answers)
    }
}

flat_record! {
    /// A gate's verdict. To allow is to raise no objection, and to approve is to give the user's
    /// permission. To block is to refuse the task event or the tool call, or to keep the
    /// teammate working, and to tell the model the reason. To stop is to let the teammate's turn
    /// end, and blocks a task event or a tool call.
    HookOutcome {
        /// Whether to allow, approve, block or stop.
        kind: String,
        /// Why it blocks or stops.
        reason: Option<String> = default,
        /// In an approval, the answer to each of the call's questions.
        answers: Option<BTreeMap<String, String>> = default,
    }
    cases { "allow" [], "approve" [], "approve" [answers], "block" [reason], "stop" [reason], }
    view |outcome| match outcome {
        Self::Allow => [View::Text("allow"), View::Null, View::Null],
        Self::Approve(answers) if answers.is_empty() => [View::Text("approve"), View::Null, View::Null],
        Self::Approve(answers) => [View::Text("approve"), View::Null, answers.view()],
        Self::Block(reason) => [View::Text("block"), reason.view(), View::Null],
        Self::Stop(reason) => [View::Text("stop"), reason.view(), View::Null],
    };
    read |kind, reason, answers| match (&*kind, reason) {
        ("allow", _) => Ok(Self::Allow),
        ("approve", _) => Ok(Self::Approve(answers.unwrap_or_default())),
        ("block", Some(reason)) => Ok(Self::Block(reason)),
        ("stop", Some(reason)) => Ok(Self::Stop(reason)),
        _ => Err("an outcome is to allow or approve, or to block or stop with a reason"),
    };
}

record! {
    /// What a hook's process must print and exit with.
    #[derive(Default, Eq, Hash)]
    pub struct HookResponse {
        /// The exit code.
        pub exit_code: u8,
        /// All that may go to standard output.
        pub stdout: String,
        /// What goes to standard error.
        pub stderr: String,
    }
}

words! {
    /// What becomes of the action when the gate itself fails.
    #[derive(Default)]
    pub enum OnCrash {
        /// It is blocked. Left to itself, the client would let it through.
        #[default]
        Block = "block",
        /// It goes ahead.
        Allow = "allow",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}
