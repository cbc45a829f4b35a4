//! The lines that a headless client reads and writes.

pub(crate) mod control;
pub(crate) mod guard;
pub(crate) mod health;
#[cfg(feature = "processes")]
pub(crate) mod image;
pub(crate) mod input;
pub(crate) mod output;
pub(crate) mod result;
pub(crate) mod schema;
pub(crate) mod server;
