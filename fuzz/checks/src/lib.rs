//! What must hold for any input. The fuzzers and the seeded test run these same checks.
//!
//! A check that needs files calls `hive_core`. The core's private parsers and its fold are also built
//! here from their own source, so that a check can call them directly.

// The unit tests in the core's source belong to the core.
#![cfg(not(test))]
#![allow(dead_code, unused_imports, unused_macros, reason = "the rest of the core is left out")]
#![allow(clippy::wrong_self_convention, reason = "in the core, these are exported builders")]

#[macro_use]
#[path = "../../../hive-core/src/macros.rs"]
mod macros;

pub mod checks;
mod inputs;

#[path = "../../../hive-core/src/cancel.rs"]
mod cancel;
#[path = "../../../hive-core/src/clock.rs"]
mod clock;
#[path = "../../../hive-core/src/error.rs"]
mod error;
#[path = "../../../hive-core/src/format/mod.rs"]
mod format;
#[path = "../../../hive-core/src/json/mod.rs"]
mod json;
#[path = "../../../hive-core/src/limits.rs"]
mod limits;
#[path = "../../../hive-core/src/model/mod.rs"]
mod model;
#[path = "../../../hive-core/src/session"]
mod session {
    pub(crate) mod conversation;
}
