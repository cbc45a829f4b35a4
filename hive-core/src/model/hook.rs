//! What a hook is given, and what it answers.

use std::path::PathBuf;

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
        /// The whole input.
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
    /// Any other event.
    Other;
}

/// A gate's verdict.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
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

flat_record! {
    /// A gate's verdict. To block is to refuse the task event or the tool call, or to keep the
    /// teammate working, and to tell the model the reason. To stop is to let the teammate's turn
    /// end, and blocks a task event or a tool call.
    HookOutcome {
        /// Whether to allow, block or stop.
        kind: String,
        /// Why, unless it allows.
        reason: Option<String> = default,
    }
    cases { "allow" [], "block" [reason], "stop" [reason], }
    view |outcome| match outcome {
        Self::Allow => [View::Text("allow"), View::Null],
        Self::Block(reason) => [View::Text("block"), reason.view()],
        Self::Stop(reason) => [View::Text("stop"), reason.view()],
    };
    read |kind, reason| match (&*kind, reason) {
        ("allow", _) => Ok(Self::Allow),
        ("block", Some(reason)) => Ok(Self::Block(reason)),
        ("stop", Some(reason)) => Ok(Self::Stop(reason)),
        _ => Err("an outcome is to allow, or to block or stop with a reason"),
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
