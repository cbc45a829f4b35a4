//! What the Python and Node packages share: `hive-core` as a table of named calls.
//!
//! A call takes its arguments as JSON, checks them, and gives back a value or a new [`Handle`].
//! Each package only turns those into its own values, and waits in its own way. The packages'
//! classes and records are generated from the same table. No rule of the protocol lives here, and
//! nothing here is a public API.
//!
//! With one table, the packages cannot drift apart. A call that may wait or lock runs on a thread
//! of its own. In blocking Python, that keeps signal handlers from running while a lock is held. In
//! asyncio and Node, it keeps waits off the loop.

#![forbid(unsafe_code)]

#[macro_use]
mod macros;

mod args;
mod calls;
mod edit;
mod failure;
mod function;
mod handle;
mod jobs;
mod language;
mod logging;
mod options;
mod own_text;
pub mod pool;
mod reply;
mod returned;
mod shapes;
pub mod table;
mod task_run;

/// The Rust snippets of the README and the guides. `test_snippets.py` gathers them, and runs each
/// with a scratch home. Without it this does not compile, so none can reach the real home.
#[cfg(doctest)]
#[doc = include_str!(env!("HIVE_SNIPPETS"))]
mod snippets {}

#[cfg(unix)]
pub use hive_core::Fork;
pub use hive_core::{
    CancelToken, Options, Respond,
    reflect::{RecordShape, View},
};

pub use crate::{
    args::{Callback, Request},
    calls::{FUNCTIONS, classes, module, spell_names},
    failure::Failure,
    handle::Handle,
    jobs::{Host, HostCall},
    language::Language,
    logging::forward_log,
    options::draft_fields,
    reply::{Reply, Viewable},
};
