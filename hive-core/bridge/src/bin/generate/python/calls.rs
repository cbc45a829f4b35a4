//! The table's calls as Python's methods and functions.

use hive_bridge::{
    FUNCTIONS, Language,
    table::{Adapter, Call, Class, Kind, Param, Passed, Type},
};
use hive_core::reflect::Shape;

use super::{TYPE_IMPORTS, class_docstring, docstring, records, types};
use crate::{
    join,
    model::{Model, closer_of, constructor_of, item_of},
};

pub(super) fn file(model: &Model) -> String {
    let records = records::names(model).join(", ");
    let classes = join(&model.classes, "\n", |it| class(model, it));
    let functions = FUNCTIONS.calls.iter().filter(|call| is_function(call));
    let functions = join(functions, "\n", |call| function(model, call));
    format!(
        r#""""The classes whose methods are calls into the core.

A `timeout` is in seconds. For a call that waits for something to happen, the default is for ever.
For any other, it bounds the waits for locks, and the default is the `Hive`'s.
"""

from __future__ import annotations

from .._handle import EventSource, Handle, Polled, decoded, editor, module, predicate
{TYPE_IMPORTS}    from .records import {records}

{classes}
{functions}"#
    )
}

/// Whether it is one of the package's own functions.
pub(super) fn is_function(call: &Call) -> bool {
    call.kind != Kind::Constructor && call.method.is_none() && !call.is_private
}

fn class(model: &Model, class: &Class) -> String {
    let is_polled = class.calls.iter().any(|call| call.kind == Kind::Poll);
    let base = match (class.base, item_of(class)) {
        (Some(base), _) => base.name,
        (_, Some(item)) => &format!("EventSource[{:?}]", types::result(item)),
        _ if is_polled => "Polled",
        _ => "Handle",
    };
    let name = class.name;
    let mut text = format!("class {name}({base}):\n{}", class_docstring(model, class.docs));
    if let Some(call) = constructor_of(class) {
        let (head, arguments) = (head(model, "__init__", call, "None"), arguments(&call.offered()));
        let opened = format!("opened: {name} = module._get({:?}, {arguments})", call.name);
        text += &format!("\n{head}        {opened}\n        self._native = opened._native\n");
    }
    text += &join(class.public_calls(), "", |call| method(model, class, call));
    if let Some(closer) = closer_of(class) {
        text += &format!(
            "
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.{}()
",
            closer.name
        );
    }
    if let Some(identity) = class.identity {
        text += &format!(
            "
    def __eq__(self, other: object) -> bool:
        return isinstance(other, {name}) and self.{identity} == other.{identity}

    def __hash__(self) -> int:
        return hash(self.{identity})
"
        );
    }
    if let Some(repr) = class.python_repr {
        text += &format!("\n    def __repr__(self) -> str:\n        return f\"{repr}\"\n");
    }
    text
}

fn method(model: &Model, class: &Class, call: &Call) -> String {
    let mut result = types::result(call.returns);
    // In its class, a method named `list` hides the type.
    if class.find("list").is_some() {
        result = result.replace("list[", "builtins.list[");
    }
    let body = match call.kind {
        Kind::Poll => "self._fill(timeout)\n        return self._drain()".into(),
        _ if call.follows_items => invocation("self", call, "") + " and not self._holds_items()",
        _ => invocation("self", call, &arguments(&params(call))),
    };
    format!("\n{}        {body}\n", head(model, call.name, call, &result))
}

/// A function of the module, or a method of a record that calls one.
pub(super) fn function(model: &Model, call: &Call) -> String {
    let (mut params, result) = (call.offered(), types::result(call.returns));
    let Some((record, name)) = call.method else {
        let (docs, body) = (docs(model, call, 1), invocation("module", call, &arguments(&params)));
        return format!(
            "def {}({}) -> {result}:\n{docs}    {body}\n",
            call.name,
            signature(&params)
        );
    };
    let is_on_self = params.first().is_some_and(|first| types::result(first.of) == record);
    let (decorator, own, given) = match is_on_self {
        true => ("", "self, ", format!("{}=self, ", params.remove(0).name)),
        false => ("    @staticmethod\n", "", String::new()),
    };
    let head = format!("{decorator}    def {name}({own}{}) -> {result}:", signature(&params));
    let body = invocation("module", call, &(given + &arguments(&params)));
    format!("\n{head}\n{}        {body}\n", docs(model, call, 2))
}

/// A method's decorator, signature and docstring.
pub(super) fn head(model: &Model, name: &str, call: &Call, result: &str) -> String {
    let decorator = if is_property(call) { "    @property\n" } else { "" };
    let (signature, docs) = (signature(&params(call)), docs(model, call, 2));
    let signature = format!("self, {signature}");
    format!("{decorator}    def {name}({}) -> {result}:\n{docs}", signature.trim_end_matches(", "))
}

pub(super) fn is_property(call: &Call) -> bool {
    matches!(call.kind, Kind::Property | Kind::Parent | Kind::Getter)
}

/// A method's parameters, with its `timeout`.
pub(super) fn params(call: &Call) -> Vec<Param> {
    let passed = match call.kind {
        Kind::Io | Kind::Wait => Some(Passed::Named),
        Kind::Poll => Some(Passed::Next),
        _ => None,
    };
    let timeout = passed.map(|passed| Param::new("timeout", Type::Value(Shape::Duration), passed));
    call.offered().into_iter().chain(timeout).collect()
}

fn signature(params: &[Param]) -> String {
    let (by_position, by_name): (Vec<_>, Vec<_>) =
        params.iter().partition(|param| matches!(param.passed, Passed::First | Passed::Next));
    let star = (!by_name.is_empty()).then(|| "*".to_owned());
    let written = |params: Vec<&Param>| Vec::from_iter(params.into_iter().map(types::parameter));
    [written(by_position), Vec::from_iter(star), written(by_name)].concat().join(", ")
}

fn docs(model: &Model, call: &Call, depth: usize) -> String {
    let described = call.offered().into_iter().filter(|param| !param.docs.is_empty());
    let describe =
        |param: Param| format!("{}: {}", param.name, model.describe(Language::Python, &param));
    let paragraphs = model.paragraphs(Language::Python, call.docs);
    docstring(depth, &paragraphs, &Vec::from_iter(described.map(describe)))
}

/// The caller's function, if there is one, and then the rest by name.
fn arguments(params: &[Param]) -> String {
    let mut params = params.to_vec();
    params.sort_by_key(|param| !matches!(param.adapter, Some(Adapter::Filter | Adapter::Edit)));
    join(params, ", ", |Param { name, adapter, .. }| match adapter {
        Some(Adapter::Filter) => format!("predicate({name})"),
        Some(Adapter::Edit) => format!("editor({name})"),
        Some(Adapter::Bytes) => format!("{name}=decoded({name})"),
        Some(Adapter::UsedPrices) => format!("{name}=used_prices(self.models, {name})"),
        None => format!("{name}={name}"),
    })
}

fn invocation(target: &str, call: &Call, arguments: &str) -> String {
    let gives = if matches!(call.returns, Type::Value(Shape::Nothing)) { "" } else { "return " };
    let how = match (matches!(call.kind, Kind::Io | Kind::Wait), call.is_adapted) {
        (true, true) => "_call_adapted",
        (true, false) => "_call",
        (false, true) => "_get_adapted",
        (false, false) => "_get",
    };
    let arguments = format!("{:?}, {arguments}", call.name);
    format!("{gives}{target}.{how}({})", arguments.trim_end_matches(", "))
}
