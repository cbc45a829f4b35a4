//! The lines that a headless client reads and writes.

pub(crate) mod control;
pub(crate) mod health;
pub(crate) mod input;
pub(crate) mod output;
pub(crate) mod result;
