//! `update_json` with a function of the host's, which can change its argument or return a value.

use std::mem::discriminant;

use hive_core::{Team, Value};

use crate::{
    args::{Args, Argument},
    failure::Failure,
    function::Function,
    table::{Adapter, Param, Passed, Type},
};

/// The host answers with what its function `returned`, and its `argument` if that may have changed.
pub(crate) struct Edit(Function);

impl Argument for Edit {
    fn params(name: &'static str) -> Vec<Param> {
        let of = Type::Written {
            python: "Callable[[Any], object]",
            typescript: "(value: T | null) => T | void | Promise<T | void>",
        };
        vec![Param { adapter: Some(Adapter::Edit), ..Param::new(name, of, Passed::First) }]
    }

    fn take(args: &mut Args, _: &'static str) -> Result<Self, Failure> {
        Ok(Self(Function::of(args)))
    }
}

impl Edit {
    pub(crate) fn update_json(&self, team: &Team, name: &str) -> Result<Value, Failure> {
        let mut refusal = None;
        // If the function raises or is refused, the value stays as it is and nothing is written.
        let content = self.0.unless_failed(team.update_json(name, |value| {
            let Some(mut answer) = self.0.call(value.clone()) else { return };
            let changed =
                answer.get_mut("argument").map(Value::take).filter(|after| after != value);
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
}

/// Whether it is only what an expression such as `board.pop("a")` or `list.push(1)` happens to give.
fn is_stray(returned: &Value, before: &Value, after: &Value) -> bool {
    let has_moved = || occurrences(before, returned) != occurrences(after, returned);
    discriminant(returned) != discriminant(after)
        || (returned != after && (has_moved() || is_cut_out(returned, before, after)))
}

fn occurrences(whole: &Value, part: &Value) -> usize {
    let within = |inner: &Value| if inner == part { 1 } else { occurrences(inner, part) };
    match whole {
        Value::Array(items) => items.iter().map(within).sum(),
        Value::Object(entries) => entries.values().map(within).sum(),
        _ => 0,
    }
}

/// Whether it is the run of items that an array has lost, as JavaScript's `splice` gives.
fn is_cut_out(returned: &Value, before: &Value, after: &Value) -> bool {
    let (Value::Array(cut), Value::Array(before), Value::Array(after)) = (returned, before, after)
    else {
        return false;
    };
    let unchanged = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    before[unchanged..].starts_with(cut)
}

fn stray(team: &Team, name: &str) -> Failure {
    let path = team.path().join(name);
    let message = format!(
        "{}: the function changed its argument, and also returned what it added or removed, or \
         a value of another kind. Change it and return nothing, or return the whole new content.",
        path.display()
    );
    Failure { path: Some(path), ..Failure::invalid(message) }
}
