//! The hook through which an agent's owner judges its calls of some tools.

use serde_json::{Value, json};

use crate::{
    format::hook::{PRE_TOOL_USE, approval, refusal},
    json::Object,
    model::HookEvent,
};

/// It tells those requests from the gate's.
pub(crate) const GUARD_CALLBACK: &str = "guard";

/// Lets the call run, with that input if one is given, or refuses it for that reason.
pub(crate) fn guard_answer(verdict: Result<Option<Object>, String>) -> Value {
    let event = HookEvent::Other(PRE_TOOL_USE.into());
    match verdict {
        Ok(None) => json!({}),
        // Older releases take a new input only with an allowance. A rule or the gate can still refuse.
        Ok(Some(input)) => approval(&event, Some(input.into())).unwrap_or_default(),
        Err(reason) => refusal(&event, &reason, false),
    }
}
