//! The core's `format` layer, built from its own source so that its private parsers can be fuzzed.

#![allow(dead_code, unused_imports, unused_macros, reason = "the rest of the core is left out")]
#![allow(clippy::wrong_self_convention, reason = "in the core, these are exported builders")]

#[macro_use]
#[path = "../../hive-core/src/macros.rs"]
mod macros;

#[path = "../../hive-core/src/cancel.rs"]
mod cancel;
pub mod checks;
#[path = "../../hive-core/src/error.rs"]
mod error;
#[path = "../../hive-core/src/format/mod.rs"]
mod format;
#[path = "../../hive-core/src/json/mod.rs"]
mod json;
#[path = "../../hive-core/src/limits.rs"]
mod limits;
#[path = "../../hive-core/src/model/mod.rs"]
mod model;
