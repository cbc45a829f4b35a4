//! The asyncio face of each class.

use hive_bridge::table::{Call, Class, Kind};

use super::{TYPE_IMPORTS, calls, class_names, records, types};
use crate::{
    join,
    model::{Model, closer_of, constructor_of, item_of, made_by},
};

pub(super) fn package(model: &Model) -> String {
    let faces = join(class_names(model), ", ", |name| format!("Async{name}"));
    let all = join(class_names(model), ", ", |name| format!("\"Async{name}\""));
    format!(
        r#""""The same calls for asyncio. Cancelling one ends its wait.

A function that a call takes is a plain one, and runs off the loop. An agent's tool or gate can also
be async, and then runs on the loop that has started the agent.
"""

from ._generated import {faces}

__all__ = [{all}]
"#
    )
}

pub(super) fn file(model: &Model) -> String {
    let mut classes = model.classes.clone();
    // A class's body names the faces that its calls give, so those come first.
    classes.sort_by_key(|class| depth(model, class));
    let faces = join(classes, "\n", |it| class(model, it));
    let (handles, records) =
        (join(class_names(model), ", ", Into::into), records::names(model).join(", "));
    format!(
        r#""""The asyncio face of each class."""

from __future__ import annotations

from .._generated.handles import {handles}
from ._threads import AsyncEventSource, Face, awaitable, entering, fill, opening
{TYPE_IMPORTS}    from .._generated.records import {records}

{faces}"#
    )
}

/// The length of the longest chain of bases and awaited handles that starts at this class.
fn depth(model: &Model, class: &Class) -> usize {
    let awaited = class.calls.iter().filter(|call| call.kind == Kind::Io);
    let made = awaited.filter_map(|call| model.class(made_by(call)?));
    made.chain(class.base).map(|other| 1 + depth(model, other)).max().unwrap_or(0)
}

fn class(model: &Model, class: &Class) -> String {
    let name = class.name;
    let base = match (class.base, item_of(class)) {
        (Some(base), _) => format!("Async{}", base.name),
        (_, Some(item)) => format!("AsyncEventSource[{:?}]", types::result(item)),
        _ => "Face".into(),
    };
    let mut text = format!(
        "class Async{name}({base}):\n    \"\"\"`{name}`, for asyncio.\"\"\"\n\n    sync: {name}\n"
    );
    if let Some(call) = constructor_of(class) {
        let head = calls::head(model, "__init__", call, "None");
        text += &format!("\n{head}        self.sync = {name}({})\n", forwarded(call));
    }
    text += &join(class.public_calls(), "", |call| method(model, class, call));
    if let Some(closer) = closer_of(class) {
        text += &format!(
            "
    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        {}self.{}()
",
            if closer.kind == Kind::Io { "await " } else { "" },
            closer.name
        );
    }
    text
}

fn method(model: &Model, class: &Class, call: &Call) -> String {
    let (name, made) = (call.name, made_by(call).and_then(|made| model.class(made)));
    let result = made.map_or(types::result(call.returns), |made| format!("Async{}", made.name));
    let head = calls::head(model, name, call, &result);
    let blocking = format!("{}.{name}", class.name);
    match (call.kind, made) {
        (Kind::Io | Kind::Wait, None) => format!("    {name} = awaitable({blocking})\n"),
        (Kind::Io | Kind::Wait, Some(made)) => {
            let how = if closer_of(made).is_some() { "entering" } else { "opening" };
            format!("    {name} = {how}({blocking}, {result})\n")
        }
        (Kind::Poll, _) => format!(
            "\n    async {}        await fill(lambda: self.sync._fill(timeout))\n        return self.sync._drain()\n",
            head.trim_start()
        ),
        _ => {
            let arguments = if calls::is_property(call) {
                String::new()
            } else {
                format!("({})", forwarded(call))
            };
            let value = format!("self.sync.{name}{arguments}");
            let value = if made.is_some() { format!("{result}({value})") } else { value };
            format!("\n{head}        {}{value}\n", if result == "None" { "" } else { "return " })
        }
    }
}

fn forwarded(call: &Call) -> String {
    join(calls::params(call), ", ", |param| format!("{0}={0}", param.name))
}
