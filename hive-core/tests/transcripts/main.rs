//! History, receipts, usage and background work, from recorded and from made-up transcripts.

mod background;
mod browse;
mod cost;
mod discovery;
mod history;
mod late_calls;
mod lineage;
mod live_sessions;
mod notifications;
#[cfg(all(unix, feature = "sockets"))]
mod peers;
mod presence;
mod reading;
mod receipts;
mod releases;
mod support;
mod timeline;
mod usage;
mod whole_root;
