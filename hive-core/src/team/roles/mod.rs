//! Being in a team: as a teammate, as its lead, or as the relay to a headless lead.

mod answer;
mod ask;
mod launch;
mod lead;
mod participant;
mod relay;
#[cfg(feature = "processes")]
mod spawn;
mod teammate;

pub use self::{lead::Lead, participant::Participant, relay::Relay, teammate::Teammate};
