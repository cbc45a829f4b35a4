//! The rows of a transcript or of a headless client's stream, and the tags inside them.
//!
//! Rows form a tree through `parentUuid`, which also runs through attachments, notes of progress
//! and system rows. `releases` has what differs between releases.
//!
//! - A resume follows the last `last-prompt` row's `leafUuid` to its latest descendant, or with
//!   `explicit` stops there. Without a known leaf, it takes the last row. This was inferred by
//!   editing files and resuming them.
//! - `/rewind` writes nothing. The next prompt's parent is the kept row, and the abandoned rows
//!   stay. `--resume-session-at` branches in the same way.
//! - Parallel calls fork the tree. Each result's parent is its own call, and the chain goes on from
//!   the last result. So a walk along the parents drops results, and even calls.
//! - A `compact_boundary` row has no parent, but a `logicalParentUuid`, and an `isCompactSummary`
//!   row follows.
//! - A fork's copies keep their `uuid`, `message.id` and `session_id`.
//!
//! A turn can end in these ways too.
//!
//! - An API error ends it with a `<synthetic>` response that has `isApiErrorMessage`, and a
//!   teammate then reports `idleReason: "failed"`.
//! - A resumed client closes one that was left unfinished with a `<synthetic>` response that is no
//!   error.
//! - Escape before the model's first word leaves no row, but the registry's record turns idle.
//! - A process that exits after approving a shutdown does not write its last response.
//!
//! Other things are recorded as follows.
//!
//! - `/rename` appends a `custom-title` row, which forks inherit. The client's own title is an
//!   `ai-title` row.
//! - A tool that the API runs is a `server_tool_use` block, and its result is a block of the same
//!   response.
//! - A large result is kept in `<session>/tool-results/`, and its row has the path and a preview.
//! - The patch in an edit's result has spaces in place of leading tabs, so Hive makes its diffs
//!   from the call's arguments.
//! - An editor puts its context before a prompt, in tags that start with `ide_`.
//! - Mail from another session, or to `main`, has `origin: {kind: "peer", from, name, body}`, with
//!   `msg_id` for the first. It is a `user` row, or in mid-turn a `queued_command` attachment that
//!   is dated at its arrival. A line to a headless lead in mid-turn is an attachment too.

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
