//! The rows by which the client, or a hook, keeps a turn from starting or from ending.

use memchr::memmem;

use super::{
    row::{Row, unquoted},
    text_at,
};

/// The subtype of the row that follows the hooks at a turn's end. A session without any has none.
const STOP_HOOKS: &str = "stop_hook_summary";

const BLOCKED: &str = "UserPromptSubmit operation blocked by hook";

/// How the client's notes to a model start, after a response without words and after a stop hook.
const NOTES: [&[u8]; 2] = [b"[Your previous response", b"Stop hook feedback:"];

/// Whether the row has the model go on with a turn that had seemed to end.
pub(crate) fn asks_to_go_on(row: &Row<'_>) -> bool {
    let is_note = |text: &[u8]| NOTES.iter().any(|start| text.starts_with(start));
    (row.is_meta && row.text().map(unquoted).is_some_and(is_note))
        || is_from_stop_hook(row, "hook_additional_context")
}

/// Whether it only records a hook's output, before the row that says whether the turn goes on.
pub(crate) fn is_hook_output(row: &Row<'_>) -> bool {
    is_from_stop_hook(row, "hook_success")
}

pub(crate) fn follows_stop_hooks(row: &Row<'_>) -> bool {
    row.is_system(STOP_HOOKS)
}

/// Whether the session has stop hooks, by those bytes of its transcript. `None` if no turn ends there.
pub(crate) fn has_stop_hooks(rows: &[u8]) -> Option<bool> {
    let holds = |key, value| memmem::find(rows, format!("\"{key}\":\"{value}\"").as_bytes());
    let ends_turn = || holds("stop_reason", "end_turn").map(|_| false);
    holds("subtype", STOP_HOOKS).map(|_| true).or_else(ends_turn)
}

/// Whether it says that a hook has kept a prompt or a message from the model. It does not say which.
pub(crate) fn blocks_a_prompt(row: &Row<'_>) -> bool {
    let kind = || text_at(row.object().get("promptHookNotice")?, "kind");
    // See "unmarked block" in `releases`.
    let says_so = || text_at(row.object(), "content").is_some_and(|it| it.starts_with(BLOCKED));
    row.is_system("informational") && kind().map_or_else(says_so, |kind| kind == "blocked")
}

fn is_from_stop_hook(row: &Row<'_>, attachment: &str) -> bool {
    let event = row.attachment(attachment).and_then(|it| text_at(it, "hookEvent"));
    event.as_deref() == Some("Stop")
}
