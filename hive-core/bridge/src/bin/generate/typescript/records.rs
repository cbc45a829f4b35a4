//! The model's values as TypeScript's types.

use hive_bridge::table::Param;
use hive_core::reflect::{FieldShape, FlatCase, RecordShape, Shape, UnionShape, WordsShape};

use super::{docs, member, types};
use crate::{
    join,
    model::{Model, required},
    quoted,
};

pub(super) fn file(model: &Model) -> String {
    let parts = [
        "// Results are plain objects that survive `structuredClone`. What a file lacks is `null`.\n".into(),
        join(model.words.values(), "\n", |it| words(model, it)),
        join(model.records.values(), "\n", |it| record(model, it)),
        join(model.unions.values(), "\n", |it| union(model, it)),
    ];
    parts.join("\n")
}

fn words(model: &Model, set: &WordsShape) -> String {
    let known = quoted(set.words, " | ");
    let of = match set.name {
        // A panic is no error of the core's, but the package reports one as an error.
        "ErrorKind" => format!("{known} | \"internal\""),
        name if set.is_open && name != types::KNOWN_ONLY => format!("OpenSet<{known}>"),
        _ => known,
    };
    format!("{}export type {} = {of};\n", docs(model, set.docs), types::name(set.name))
}

fn record(model: &Model, record: &RecordShape) -> String {
    let (docs, name) = (docs(model, record.docs), types::name(record.name));
    if !record.cases.is_empty() {
        let cases = join(record.cases, " | ", |case| flat_case(model, record, case));
        return format!("{docs}export type {name} = {cases};\n");
    }
    let tag = record.tag.map(|(key, word)| format!("{key}: {word:?};\n")).unwrap_or_default();
    let is_optional =
        |it: &FieldShape| it.has_default && types::WRITTEN_BY_CALLERS.contains(&record.name);
    let fields = join(record.fields, "", |it| field(model, it, it.shape, is_optional(it)));
    format!("{docs}export interface {name} {{\n{tag}{fields}}}\n")
}

fn field(model: &Model, field: &FieldShape, shape: Shape, is_optional: bool) -> String {
    let mark = if is_optional { "?" } else { "" };
    member(model, &Param::of_field(field), format!("{}{mark}: {}", field.key, types::value(shape)))
}

fn flat_case(model: &Model, record: &RecordShape, case: &FlatCase) -> String {
    let fields = join(record.fields, "", |it| match (case.kind, it.shape) {
        (Some(kind), _) if it.name == "kind" => format!("kind: {kind:?};\n"),
        _ if case.fields.contains(&it.name) => field(model, it, required(it.shape), false),
        _ if it.has_default => String::new(),
        (_, Shape::List(_)) => format!("{}: [];\n", it.key),
        _ => format!("{}: null;\n", it.key),
    });
    format!("{{\n{fields}}}")
}

fn union(model: &Model, union: &UnionShape) -> String {
    let (cases, name) =
        (join(union.cases, "\n", |case| record(model, case)), types::name(union.name));
    let any = join(union.cases, " | ", |case| case.name.into());
    let mut text = format!("{cases}\n{}export type {name} = {any};\n", docs(model, union.docs));
    if union.cases.iter().any(|case| types::has_defaults(case)) {
        let any = join(union.cases, " | ", |case| types::argument(Shape::Record(case)));
        text +=
            &format!("\n/** A `{name}` as an argument, in which most fields may be left out. */\n");
        text += &format!("export type {name}Input = {any};\n");
    }
    text
}
