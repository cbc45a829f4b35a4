//! The rows of a transcript or of a headless client's stream, and the tags inside them.

pub(crate) mod direct;
pub(crate) mod edit;
pub(crate) mod frame;
pub(crate) mod glance;
pub(crate) mod item;
pub(crate) mod line;
pub(crate) mod markup;
pub(crate) mod meta;
pub(crate) mod notification;
pub(crate) mod phrase;
pub(crate) mod prompt;
pub(crate) mod row;
pub(crate) mod send;
pub(crate) mod spend;
pub(crate) mod task_call;
pub(crate) mod task_event;
pub(crate) mod tool;
