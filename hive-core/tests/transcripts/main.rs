//! History, receipts, usage and background work, from recorded and from made-up transcripts.

mod background;
mod discovery;
mod history;
mod notifications;
mod reading;
mod receipts;
mod releases;
mod support;
mod usage;
