//! Being in a team: as a teammate, as its lead, or as the relay to a headless lead.
//!
//! Each of those holds a `Team`, and a `Team` makes them, so a module outside `team` would make a
//! cycle.

mod answer;
mod ask;
mod exchange;
mod launch;
mod lead;
mod participant;
mod receiver;
mod relay;
mod shutdown;
#[cfg(feature = "processes")]
mod spawn;
mod teammate;
mod turn_watch;
mod verdicts;
mod waits;

pub use self::{lead::Lead, participant::Participant, relay::Relay, teammate::Teammate};
