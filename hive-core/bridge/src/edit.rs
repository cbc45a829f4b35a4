//! `update_json` with a function of the host's, which can change its argument or return a value.

use std::mem::discriminant;

use hive_core::{Team, Value};

use crate::{Failure, args::Function};

/// The host answers with what its function `returned`, and its `argument` if that may have changed.
pub(crate) fn update_json(team: &Team, name: &str, edit: &Function) -> Result<Value, Failure> {
    let mut refusal = None;
    // If the function raises or is refused, the value stays as it is and nothing is written.
    let content = edit.vouch(team.update_json(name, |value| {
        let Ok(mut answer) = edit.call(value.clone()) else { return };
        let changed = answer.get_mut("argument").map(Value::take).filter(|after| after != value);
        match (answer["returned"].take(), changed) {
            (Value::Null, None) => {}
            (Value::Null, Some(after)) => *value = after,
            (returned, Some(after)) if is_stray(&returned, value, &after) => {
                refusal = Some(stray(team, name));
            }
            (returned, _) => *value = returned,
        }
    }))?;
    refusal.map_or(Ok(content), Err)
}

/// Whether it is only what an expression such as `board.pop("a")` or `list.push(1)` happens to give.
fn is_stray(returned: &Value, before: &Value, after: &Value) -> bool {
    let is_a_part = || returned != after && (holds(before, returned) || holds(after, returned));
    discriminant(returned) != discriminant(after) || is_a_part()
}

fn holds(whole: &Value, part: &Value) -> bool {
    let is_or_holds = |inner: &Value| inner == part || holds(inner, part);
    match whole {
        Value::Array(items) => items.iter().any(is_or_holds),
        Value::Object(entries) => entries.values().any(is_or_holds),
        _ => false,
    }
}

fn stray(team: &Team, name: &str) -> Failure {
    let path = team.path().join(name);
    let message = format!(
        "{}: the function changed its argument, and also returned a part of it or a value of \
         another kind. Change it and return nothing, or return the whole new content.",
        path.display()
    );
    Failure { path: Some(path), ..Failure::invalid(message) }
}
