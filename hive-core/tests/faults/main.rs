//! Real writers that fail, die, freeze and race, by `strace` and by signals.
//!
//! The product has no hooks for this. To cover another kind of write, add a line to `kinds.rs`,
//! and for a read, to `reads.rs`.

#![cfg(target_os = "linux")]

mod contended;
mod files;
mod frozen;
mod kills;
mod kinds;
mod logged;
mod no_watches;
mod polls;
mod races;
mod reads;
mod slow_scan;
mod sweep;
mod syncing;
mod writer;
