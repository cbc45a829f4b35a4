//! The hook through which an agent's owner judges its calls of some tools.

use serde_json::{Value, json};

use crate::{format::hook::PRE_TOOL_USE, json::Object};

/// It tells those requests from the gate's.
pub(crate) const GUARD_CALLBACK: &str = "guard";

/// Lets the call run, with that input if one is given, or refuses it for that reason.
pub(crate) fn guard_answer(verdict: Result<Option<Object>, String>) -> Value {
    let mut answer = match verdict {
        Ok(None) => return json!({}),
        // Older releases take a new input only with an allowance. A rule or the gate can still refuse.
        Ok(Some(input)) => json!({ "permissionDecision": "allow", "updatedInput": input }),
        Err(reason) => json!({ "permissionDecision": "deny", "permissionDecisionReason": reason }),
    };
    answer["hookEventName"] = PRE_TOOL_USE.into();
    json!({ "hookSpecificOutput": answer })
}
