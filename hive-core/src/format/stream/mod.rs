//! The lines that a headless client reads and writes.

pub(crate) mod input;
pub(crate) mod output;
