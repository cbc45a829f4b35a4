//! Typed, race-safe access to the files through which Claude Code's Agent Teams coordinate.
//!
//! ```
//! use hive_core::{Draft, Hive};
//!
//! # let root = tempfile::tempdir()?;
//! let hive = Hive::open(&root)?; // `Hive::discover()` finds the user's own
//! let team = hive.create_team("review")?;
//! team.add_member("bob")?;
//!
//! team.send("bob", Draft::new("Leave auth.ts alone").summary("auth.ts"))?;
//! assert_eq!(team.inbox("bob")?.unread()?[0].text, "Leave auth.ts alone");
//!
//! team.tasks().create("Review the parser")?;
//! let task = team.tasks().claim_next("bob")?.expect("one task is ready");
//! team.tasks().complete(&task.id)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Calls are synchronous, and handles are `Clone + Send + Sync`. Every wait has a deadline
//! (`with_timeout`) and can be cancelled (`with_cancel`). Any call can fail as `io`, `corrupt`,
//! `too_large`, `timeout` or `cancelled`, and any write as `lock_timeout`: the "Errors" sections
//! name only the rest.
//!
//! The file format is unofficial, and this project is not Anthropic's.

#![forbid(unsafe_code)]
#![deny(missing_docs)]
#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

#[macro_use]
mod macros;

mod clock;
mod doctor;
mod documents;
mod error;
mod format;
mod hive;
mod hook;
mod inbox;
mod listing;
mod options;
mod presence;
mod store;
mod story;
mod taking_part;
mod tasks;
mod team;
mod waiting;
mod watch;

pub use jiff::Timestamp;
pub use serde_json::Value;

#[cfg(unix)]
pub use crate::store::fork::Fork;
pub use crate::{
    doctor::{Finding, FindingKind, Repair, RepairOptions, RepairReport},
    error::{Error, ErrorKind, Result},
    format::{
        config::{TeamConfig, TeamOptions},
        draft::{Draft, Receipt},
        hook::{Hook, HookEvent, HookOutcome, HookResponse, OnCrash},
        json::Object,
        member::{Member, MemberOptions},
        message::Message,
        payload::{
            IdleNotification, Payload, PermissionRequest, PermissionResponse, PlanApprovalRequest,
            PlanApprovalResponse, ShutdownApproved, ShutdownRejected, ShutdownRequest,
            TaskAssignment, TeammateTerminated, UnknownPayload,
        },
        stream::user_line,
        task::{Task, TaskStatus},
        task_edit::{NewTask, TaskUpdate},
    },
    hive::Hive,
    hook::{GateResult, run_hook, run_hook_with},
    inbox::Inbox,
    listing::{Listing, Problem},
    options::{CancelToken, Durability, Limits, Options},
    presence::{Evidence, Presence, PresenceOptions, PresenceState},
    story::*,
    taking_part::{
        Batch, Launch, LaunchOptions, Lead, Participant, Relay, ShutdownAnswer, Teammate, Wake,
    },
    tasks::TaskList,
    team::{Delivery, Team},
    watch::{Event, Snapshot, TeamSnapshot, WatchOptions, Watcher},
};
