//! One headless client's process. It knows sessions, and nothing of teams.
//!
//! A `command` says how it is started, with its `environment`, its folder's `trust` and its
//! `instructions`. The `connection` is its process and its control requests, and `limits` checks
//! that it will keep to the tools it was given. The `client` follows its turns and its `spend`.

mod client;
mod command;
mod connection;
mod environment;
mod instructions;
mod limits;
mod spend;
#[cfg(feature = "testing")]
mod stand_in;
mod start;
mod trust;

#[cfg(feature = "testing")]
pub(crate) use self::stand_in::{ClientStdout, set_stand_in};
pub(crate) use self::{
    client::{Client, ClientEvent, EndedTurn},
    command::{ClientSetup, Invocation},
    connection::{Caller, TICK},
    instructions::INSTRUCTIONS_FILE,
    spend::{Allowance, RecordedTokens},
};
