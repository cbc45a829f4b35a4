//! The values of teammates, leads and relays.

use std::collections::BTreeMap;

use super::{
    mail::Message,
    reflect::*,
    task::Task,
    team::{Member, MemberOptions},
};
use crate::error::Result;

/// Why [`Teammate::wait`](crate::Teammate::wait) ended.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a box would get in the way of matching")]
pub enum Wake {
    /// There is unread mail. It is given again until it is acknowledged.
    Mail(Vec<Message>),
    /// This task could be claimed. It has not been, and another member may get it first.
    Task(Task),
    /// The member is no longer in the roster.
    Removed,
    /// The team has ended.
    TeamEnded,
}

flat_record! {
    /// Why `Teammate::wait` ended.
    Wake {
        /// What happened.
        kind: String,
        /// The unread mail. It is given again until it is acknowledged.
        messages: Vec<Message>,
        /// A task that could be claimed. Another member may get it first.
        task: Option<Task>,
    }
    cases { "mail" [messages], "task" [task], "removed" [], "team_ended" [], }
    view |wake| match wake {
        Self::Mail(messages) => [View::Text("mail"), messages.view(), View::Null],
        Self::Task(task) => [View::Text("task"), View::List(Vec::new()), task.view()],
        Self::Removed => [View::Text("removed"), View::List(Vec::new()), View::Null],
        Self::TeamEnded => [View::Text("team_ended"), View::List(Vec::new()), View::Null],
    };
    read |kind, messages, task| match (&*kind, task) {
        ("mail", _) => Ok(Self::Mail(messages)),
        ("task", Some(task)) => Ok(Self::Task(task)),
        ("removed", _) => Ok(Self::Removed),
        ("team_ended", _) => Ok(Self::TeamEnded),
        _ => Err("a wake is `mail`, `task` with its task, `removed` or `team_ended`"),
    };
}

record! {
    /// A member's answer to a shutdown request.
    #[derive(Eq, Hash)]
    pub struct ShutdownAnswer {
        /// Whether it agreed, now or earlier, was stopped, or left without a word.
        pub approved: bool,
        /// Why it did not.
        pub reason: Option<String>,
    }
}

record! {
    /// Some of the lead's unread mail. It has up to 32 messages.
    #[derive(Default, Eq, Hash)]
    pub struct Batch {
        /// The stream-json line that gives `messages` to the model, if there are any. No text can
        /// close or forge the tag that frames it, or attach a file: an `@` that could has a backslash.
        pub line: Option<String>,
        /// The prose.
        pub messages: Vec<Message>,
        /// The control messages, which are for the caller and not for the model.
        pub control: Vec<Message>,
    }
}

record! {
    /// A registered member, and how to start its process. The client needs a terminal to run in.
    #[derive(Eq, Hash)]
    pub struct Launch {
        /// Its entry in the roster.
        pub member: Member,
        /// The program and its arguments.
        pub command: Vec<String>,
        /// The variables to add to its environment. They name the team's task list, which an
        /// inherited variable would otherwise change, and a root other than the default, where the
        /// client then looks for its login.
        pub env: BTreeMap<String, String>,
    }
}

builder! {
    /// How to start a real teammate.
    #[derive(Default)]
    pub struct LaunchOptions {
        /// The client's permission mode, such as `acceptEdits`. The default is `default`, whatever
        /// the user's settings say.
        permission_mode: Option<String>,
        /// The client's program. The default is `claude`.
        program: Option<String>,
    }
    with {
        member: MemberOptions,
    }
}

impl LaunchOptions {
    /// With nothing set.
    pub fn new() -> Self {
        Self::with(MemberOptions::new())
    }

    /// Its agent type, colour, model, plan mode and folder. A prompt becomes its first message.
    pub fn member(self, member: impl Into<MemberOptions>) -> Self {
        Self { member: member.into(), ..self }
    }
}

builder! {
    /// What counts as the answer to a question.
    #[derive(Copy, Default)]
    pub struct AskOptions {
        /// Whether the final text of the turn that took the question counts too, as it does when a
        /// model answers without sending a message. The default is true. A turn that fails is then an
        /// error at once. A slow `Stop` hook's first run in a terminal can make the text come too early.
        accept_final_text: Option<bool>,
    }
}
