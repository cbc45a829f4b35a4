//! The lines that a headless client reads and writes.

pub(crate) mod control;
pub(crate) mod health;
pub(crate) mod input;
pub(crate) mod output;
pub(crate) mod result;

use jiff::Timestamp;

use crate::json::Raw;

fn flag(object: Raw<'_>, key: &str) -> Option<bool> {
    object.get(key)?.as_bool()
}

/// A time that is given in seconds since 1970.
fn seconds(object: Raw<'_>, key: &str) -> Option<Timestamp> {
    Timestamp::from_second(object.get(key)?.as_number()?).ok()
}

fn text(object: Raw<'_>, key: &str) -> Option<String> {
    object.get(key)?.string()
}
