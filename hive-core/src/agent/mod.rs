//! One headless client's process, and the jobs that it is given. It knows nothing of a team's files.
//!
//! A `command` says how it is started, with its `environment`, its folder's `trust` and its
//! `instructions`. The `connection` is its process and its control requests, and `limits` checks
//! that it will keep to the tools it was given. The `client` follows its turns and its `spend`, and
//! a `runner` gives it each `job`, on a thread that shares a `slot` with the public `handle`. Its
//! owner starts that thread: `solo` does for an agent without a team.

mod client;
mod command;
mod connection;
mod environment;
mod handle;
mod instructions;
mod job;
mod limits;
mod record;
mod runner;
mod slot;
pub(crate) mod solo;
mod spend;
#[cfg(feature = "testing")]
mod stand_in;
mod stream;
mod trust;
#[cfg(feature = "schemars")]
pub(crate) mod typed;

#[cfg(feature = "run-tasks")]
pub(crate) use self::connection::KilledAtStart;
#[cfg(feature = "testing")]
pub(crate) use self::stand_in::{ClientStdout, set_stand_in};
pub(crate) use self::{
    client::{ClientEvent, EndedTurn},
    command::{ClientSetup, Invocation},
    connection::TICK,
    handle::AgentOwner,
    instructions::INSTRUCTIONS_FILE,
    runner::{AgentDriver, Call, Ending, Runner},
    slot::{AgentSlot, SlotState, patient},
    spend::Allowance,
};
pub use self::{handle::Agent, stream::JobStream};
