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
//! Every value is `Serialize` and `Deserialize`, in the shape that the Node package gives it. Hive
//! logs through the `log` crate, under targets that start with `hive_core`.
//!
//! A time is serialised to the millisecond, and what is not Unicode in a path becomes U+FFFD.
//! Values are also `Eq` and `Hash`, except for prices, and statuses and other words are `Display`
//! and `FromStr`. A serialised error's advice keeps Rust's spelling of options.
//!
//! An open peer has one thread, and a running agent has four.
//!
//! The file format is unofficial, and this project is not Anthropic's.

#![forbid(unsafe_code)]
#![deny(missing_docs)]
#![cfg_attr(not(test), warn(clippy::unwrap_used, clippy::expect_used, clippy::panic))]
#![cfg_attr(
    not(all(feature = "run-tasks", feature = "sockets")),
    allow(dead_code, unused_imports, reason = "only an agent, a run or a peer uses it")
)]

#[macro_use]
mod macros;

// From the bottom up. A module imports only from the groups above its own.
mod error;

mod cancel;
mod clock;
mod limits;
mod logging;

mod json;

mod model;

mod format;
mod store;

mod layout;

mod session;

#[cfg(feature = "processes")]
mod agent;
#[cfg(feature = "sockets")]
mod peer;

mod team;

mod doctor;
#[cfg(feature = "run-tasks")]
mod task_run;
mod watch;

mod timeline;

mod hive;

mod hook;
#[cfg(feature = "testing")]
mod testing;

pub use jiff::Timestamp;
pub use serde_json::Value;

#[cfg(feature = "processes")]
pub use crate::agent::{Agent, JobStream};
#[cfg(feature = "sockets")]
pub use crate::peer::Peer;
#[cfg(unix)]
pub use crate::store::fork::Fork;
#[cfg(feature = "testing")]
pub use crate::testing::{FakeAgent, ScratchRoot};
pub use crate::{
    cancel::{CancelGuard, CancelToken},
    error::{Error, ErrorKind, Result},
    format::stream::input::user_line,
    hive::{Hive, Session},
    hook::{run_hook, run_hook_with},
    json::Object,
    limits::Limits,
    model::*,
    session::background::BackgroundTracker,
    team::{Lead, Participant, Relay, Team, Teammate, mail::Inbox, tasks::TaskList},
    timeline::Timeline,
    watch::Watcher,
};
