//! What the Python and Node packages share: `hive-core` as a table of named calls.
//!
//! A call takes its arguments as JSON, checks them, and gives back [`Data`] or a new [`Handle`].
//! Each package only turns those into its own values, and waits in its own way. No rule of the
//! protocol lives here, and nothing here is a public API.

#![forbid(unsafe_code)]

#[macro_use]
mod macros;

mod args;
mod calls;
mod data;
mod edit;
mod failure;
mod handle;
mod options;
mod payloads;
mod records;
mod returned;

/// The Rust snippets of the README and the guides. `test_snippets.py` gathers them, and runs each
/// with a scratch home. Without it this does not compile, so none can reach the real home.
#[cfg(doctest)]
#[doc = include_str!(env!("HIVE_SNIPPETS"))]
mod snippets {}

pub use hive_core::CancelToken;
#[cfg(unix)]
pub use hive_core::Fork;

pub use crate::{
    args::{Callback, Language, Request},
    data::Data,
    failure::Failure,
    handle::Handle,
};
