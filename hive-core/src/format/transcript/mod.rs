//! The rows of a transcript or of a headless client's stream, and the tags inside them.

pub(crate) mod direct;
pub(crate) mod frame;
pub(crate) mod glance;
pub(crate) mod item;
pub(crate) mod line;
mod markup;
pub(crate) mod meta;
pub(crate) mod notification;
mod prompt;
pub(crate) mod row;
pub(crate) mod send;
pub(crate) mod spend;
pub(crate) mod task_call;
pub(crate) mod task_event;
pub(crate) mod tool;

use crate::json::Raw;

/// The string under a key, unless it is empty.
pub(crate) fn text_at(object: Raw<'_>, key: &str) -> Option<String> {
    object.get(key)?.string().filter(|text| !text.is_empty())
}
