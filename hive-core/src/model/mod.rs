//! The public values, each declared here and nowhere else. Nothing here does I/O.
//!
//! The records of Python and TypeScript are generated from these, docs included.
//!
//! Values have public fields, since they are snapshots, and fields can be matched and moved.
//! `#[non_exhaustive]` lets them grow, and each value that the client may extend has a case for the
//! rest. Handles and options keep their fields private.

#[macro_use]
mod declare;

mod agent;
mod background;
mod conversation;
mod cost;
mod doctor;
mod errors;
mod functions;
mod hook;
mod job;
mod listing;
mod live_session;
mod mail;
mod options;
mod payload;
mod peer;
mod presence;
#[cfg(feature = "bindings")]
#[doc(hidden)]
pub mod reflect;
#[cfg(not(feature = "bindings"))]
pub(crate) mod reflect;
mod report;
mod roles;
mod search;
mod secret;
mod sessions;
mod task;
mod task_run;
mod team;
#[cfg(feature = "testing")]
mod testing;
mod timeline;
mod transcripts;
mod usage;
mod usage_groups;
mod watch;

pub(crate) use self::secret::Variables;
#[cfg(feature = "testing")]
pub use self::testing::*;
pub use self::{
    agent::*, background::*, conversation::*, cost::*, doctor::*, functions::*, hook::*, job::*,
    listing::*, live_session::*, mail::*, options::*, payload::*, peer::*, presence::*, report::*,
    roles::*, search::*, sessions::*, task::*, task_run::*, team::*, timeline::*, transcripts::*,
    usage::*, usage_groups::*, watch::*,
};
