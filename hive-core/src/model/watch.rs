//! What a watcher gives: a snapshot, and changes to it.

use std::{collections::BTreeMap, time::Duration};

use super::{
    listing::Problem, live_session::LiveSession, mail::Message, presence::Presence, reflect::*,
    task::Task, team::Member,
};
use crate::error::{Error, Result};

record! {
    /// Everything that a watcher has seen.
    #[derive(Default, Eq, Hash)]
    pub struct Snapshot {
        /// The teams, by name.
        pub teams: BTreeMap<String, TeamSnapshot>,
        /// The task lists that belong to none of those teams, by name.
        pub task_lists: BTreeMap<String, Vec<Task>>,
        /// What cannot be read at present. A damaged file shows as it was when last readable.
        pub problems: Vec<Problem>,
        /// The running sessions, if it was asked to follow them.
        pub live_sessions: Vec<LiveSession> = default,
    }
}

record! {
    /// One team, as a watcher has seen it.
    #[derive(Default, Eq, Hash)]
    pub struct TeamSnapshot {
        /// The roster.
        pub members: Vec<Member>,
        /// Each member's presence.
        pub presence: Vec<Presence>,
        /// The messages, by the name of their inbox.
        pub inboxes: BTreeMap<String, Vec<Message>>,
        /// The tasks, without the client's bookkeeping.
        pub tasks: Vec<Task>,
    }
}

/// Declares the events, each with its `kind`, and `as` another name in Python and Node.
macro_rules! events {
    ($(
        $(#[doc = $doc:literal])*
        $kind:literal => $name:ident $(as $alias:ident)? { $($field:ident: $type:ty),* }
    )*) => {
        /// One change. `team` is the team's name, `inbox` the recipient's, `task_list` the list's,
        /// and `before` what the value beside it has replaced.
        #[derive(Clone, Debug, Eq, Hash, PartialEq, serde::Deserialize)]
        #[serde(tag = "kind", rename_all_fields = "camelCase")]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "the fields mean the same in every case")]
        #[allow(clippy::large_enum_variant, reason = "boxes would get in the way of matching")]
        pub enum Event {
            $($(#[doc = $doc])* #[serde(rename = $kind)] #[non_exhaustive] $name { $($field: $type),* },)*
        }

        impl Event {
            /// Its name in `snake_case`, such as `message_added`.
            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => $kind,)*
                }
            }
        }

        #[allow(non_upper_case_globals, reason = "each has the name of its case")]
        mod shapes {
            use super::*;

            $(pub(super) const $name: &RecordShape = &RecordShape {
                name: first!($(stringify!($alias),)? stringify!($name)),
                docs: &[$($doc),*],
                tag: Some(("kind", $kind)),
                fields: &[$(field!(stringify!($field), [], $type)),*],
                cases: &[],
            };)*
        }

        reflect!(Event: Shape::Union(&UnionShape {
            name: "Event",
            docs: &[" One change. In each, `before` is what the value beside it has replaced."],
            cases: &[$(shapes::$name),*],
        }), |event| match event {
            $(Self::$name { $($field),* } => View::Record(shapes::$name, vec![$($field.view()),*]),)*
        });
    };
}

events! {
    /// A team appeared. Its members and mail follow as events of their own.
    "team_added" => TeamAdded { team: String }
    /// A team ended. Its members and mail go with it, without events of their own.
    "team_removed" => TeamRemoved { team: String }
    /// A member joined. It counts as idle until it is heard from.
    "member_added" => MemberAdded { team: String, member: Member }
    /// A member's entry changed.
    "member_changed" => MemberChanged { team: String, member: Member, before: Member }
    /// A member left the roster.
    "member_removed" => MemberRemoved { team: String, member: Member }
    /// A message arrived. It may have been read already.
    "message_added" => MessageAdded { team: String, inbox: String, message: Message }
    /// A message was marked read.
    "message_read" => MessageRead { team: String, inbox: String, message: Message }
    /// A message left the file: the client took it or, if it was read, it was pruned.
    "message_taken" => MessageTaken { team: String, inbox: String, message: Message }
    /// A task was created.
    "task_added" => TaskAdded { team: Option<String>, task_list: String, task: Task }
    /// A task changed.
    "task_changed" => TaskChanged { team: Option<String>, task_list: String, task: Task, before: Task }
    /// A task was deleted.
    "task_removed" => TaskRemoved { team: Option<String>, task_list: String, task: Task }
    /// A member became active, idle or terminated.
    "presence_changed" => PresenceChanged { team: String, presence: Presence, before: Presence }
    /// A session started. This and the next two come only with the option `live_sessions`.
    "session_started" => SessionStarted { team: Option<String>, session: LiveSession }
    /// A running session got another status, name, id, folder or team, or became reachable.
    "session_changed" => SessionChanged { team: Option<String>, session: LiveSession, before: LiveSession }
    /// A session exited or was killed. A kill changes no file, so it shows only at the next regular
    /// look.
    "session_ended" => SessionEnded { team: Option<String>, session: LiveSession }
    /// Something can no longer be read. It is reported once, and watching goes on.
    "problem" => Problem as ProblemFound { team: Option<String>, problem: Problem }
}

builder! {
    /// How a watcher looks.
    ///
    /// Even with notifications, it looks at everything every 1 to 30 s, depending on what that
    /// costs. That regular look is what notices transcripts and silence, for presence.
    #[derive(Copy, Default)]
    pub struct WatchOptions {
        /// Whether to poll even where the system has notifications, as network folders need.
        polling: Option<bool>,
        /// The time between looks when polling. The default is 100 ms.
        poll_interval: Option<Duration>,
        /// How lately a member must have been heard from to be active. The default is 5 minutes.
        active_within: Option<Duration>,
        /// Whether to report running sessions too: all of them for a root, and the lead's for a team.
        live_sessions: bool,
    }
}

impl WatchOptions {
    /// For what has no sessions to report.
    pub(crate) fn refuse_live_sessions(self, what: &str) -> Result<()> {
        let reason = format!("{what} cannot report running sessions");
        let refusal =
            || Error::invalid(reason, "Give `live_sessions` to a root's or a team's watcher");
        if self.live_sessions { Err(refusal()) } else { Ok(()) }
    }
}
