//! Who is working, who is idle and who has shut down.

use std::time::Duration;

use jiff::Timestamp;

use super::reflect::*;
use crate::error::{Error, Result};

record! {
    /// One member's state, with its evidence.
    ///
    /// A sign that is dated over 2 s in the future does not count. The registry does not say whose
    /// dialog is open, so that is taken to be for the last call that has no result. An interrupt
    /// before the model has answered shows only 2 s after the lead's whole process is idle.
    #[derive(Eq, Hash)]
    pub struct Presence {
        /// The member.
        pub name: String,
        /// What it is doing.
        pub state: PresenceState,
        /// The sign that this rests on.
        pub evidence: Evidence,
        /// The time of that sign.
        pub since: Option<Timestamp>,
        /// Why it is in that state. `None` after a turn that ended well, and after a silence.
        pub reason: Option<PresenceReason> = default,
        /// What ended its turn or its process, or the tool or the answer that it waits for.
        pub detail: Option<String> = default,
    }
}

words! {
    /// Why a member is in its state.
    pub enum PresenceReason {
        /// It is active, in a turn.
        Working = "working",
        /// It is active, and a tool call waits for someone's permission.
        WaitingForPermission = "waiting_for_permission",
        /// It is active, and waits for its user to answer something else.
        WaitingForInput = "waiting_for_input",
        /// It is idle, since an error, a hook or a limit ended its turn.
        Failed = "failed",
        /// It is idle, since its user or its client's exit cut its turn short.
        Interrupted = "interrupted",
        /// It is terminated, since its process has ended.
        Exited = "exited",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

words! {
    /// What a member is doing, as far as the files show.
    pub enum PresenceState {
        /// Heard from lately, and its turn has not ended since.
        Active = "active",
        /// Its turn has ended, or it has not been heard from lately.
        Idle = "idle",
        /// It approved a shutdown or exited, and has neither written nor rejoined since.
        Terminated = "terminated",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

words! {
    /// The sign that a member's state rests on.
    pub enum Evidence {
        /// Only the roster: nothing has been heard since it joined.
        Roster = "roster",
        /// A message from it.
        Message = "message",
        /// A row of its transcript.
        Transcript = "transcript",
        /// Its `idle_notification`.
        IdleNotification = "idle_notification",
        /// Its `shutdown_approved`.
        ShutdownApproved = "shutdown_approved",
        /// The status that the lead's process keeps in the registry of running sessions.
        Registry = "registry",
        /// The lead's process, which is gone, or the process of an agent that Hive runs.
        Process = "process",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

builder! {
    /// How presence is judged.
    #[derive(Copy, Default)]
    pub struct PresenceOptions {
        /// How lately a member must have been heard from to be active. The default is 5 minutes.
        active_within: Option<Duration>,
        /// The time to judge by, in place of the clock's.
        now: Option<Timestamp>,
    }
}
