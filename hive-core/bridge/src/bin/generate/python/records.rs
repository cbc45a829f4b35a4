//! The model's values as Python's records.

use hive_bridge::{
    FUNCTIONS, Language, draft_fields,
    table::{Param, Passed, Type},
};
use hive_core::reflect::{RecordShape, Shape, UnionShape};

use super::{TYPE_IMPORTS, calls, class_docstring, class_names, docstring, types};
use crate::{join, model::Model, quoted};

pub(super) fn names(model: &Model) -> Vec<&'static str> {
    let cases = model.unions.values().flat_map(|union| union.cases).map(|case| case.name);
    model.records.keys().chain(model.unions.keys()).copied().chain(cases).chain(["Draft"]).collect()
}

pub(super) fn file(model: &Model) -> String {
    let handles = join(class_names(model), ", ", Into::into);
    let records = join(model.records.values(), "\n", |it| record(model, it, "Record", ""));
    let unions = join(model.unions.values(), "\n", |it| union(model, it));
    let draft = fields(model, draft_fields(), &[]);
    format!(
        r#""""The values. Each is a snapshot of what a file held."""

from __future__ import annotations

from .._handle import decoded, module, used_prices
from .._record import Record
{TYPE_IMPORTS}    from .handles import {handles}

{records}
{unions}
class Draft(Record):
    """One message of `Team.send_many`, with the options that `Team.send` takes."""

{draft}"#
    )
}

/// A union with methods is the base class of its cases. Any other is an alias.
fn union(model: &Model, union: &UnionShape) -> String {
    let (name, methods) = (union.name, methods_of(model, union.name));
    let cases = join(union.cases, "\n", |case| {
        let (key, word) = case.tag.unwrap_or_default();
        match methods.is_empty() {
            true => record(
                model,
                case,
                "Record",
                &format!("    {key}: ClassVar[Literal[{word:?}]] = {word:?}\n"),
            ),
            false => record(model, case, name, &format!("    {key} = {word:?}\n")),
        }
    });
    if methods.is_empty() {
        let docs = docstring(0, &model.paragraphs(Language::Python, union.docs), &[]);
        return format!(
            "{cases}\n{name} = {}\n{docs}",
            join(union.cases, " | ", |it| it.name.into())
        );
    }
    let (key, _) = union.cases.first().and_then(|case| case.tag).unwrap_or_default();
    let docs = class_docstring(model, union.docs);
    format!("class {name}(Record):\n{docs}\n    {key}: ClassVar[str]\n{methods}\n{cases}")
}

fn record(model: &Model, record: &RecordShape, base: &str, tag: &str) -> String {
    let mut kinds: Vec<&str> = record.cases.iter().filter_map(|case| case.kind).collect();
    kinds.dedup();
    let fields = fields(model, record.fields.iter().map(Param::of_field).collect(), &kinds);
    let (docs, methods) = (class_docstring(model, record.docs), methods_of(model, record.name));
    // As with a dataclass, only keywords can give a required field that follows an optional one.
    let is_positional = record.fields.is_sorted_by_key(|field| field.has_default);
    let keywords = if is_positional { "" } else { ", kw_only=True" };
    format!("class {}({base}{keywords}):\n{docs}\n{tag}{fields}{methods}", record.name)
}

fn fields(model: &Model, fields: Vec<Param>, kinds: &[&str]) -> String {
    join(fields, "", |field| {
        let is_kind = field.name == "kind" && !kinds.is_empty();
        let of = if is_kind { types::literal(kinds) } else { types::result(field.of) };
        let default = match field.of {
            Type::Value(shape) if field.passed != Passed::First => {
                format!(" = {}", types::empty(shape))
            }
            _ => String::new(),
        };
        let mut docs = model.describe(Language::Python, &field);
        if let Type::Value(Shape::Words(set)) = field.of
            && set.is_open
        {
            docs +=
                &format!(" It is {}, or a word that Hive does not know.", quoted(set.words, ", "));
        }
        format!("    {}: {of}{default}\n{}", field.name, docstring(1, &[docs], &[]))
    })
}

fn methods_of(model: &Model, record: &str) -> String {
    let own = FUNCTIONS.calls.iter().filter(|call| call.method.is_some_and(|(of, _)| of == record));
    join(own, "", |call| calls::function(model, call))
}
