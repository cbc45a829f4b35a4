//! Types as TypeScript writes them.

use hive_bridge::{
    Language,
    table::{Param, Passed, Type},
};
use hive_core::reflect::{RecordShape, Shape};

use crate::{model::required, quoted};

/// The one open set of words whose type has only the known ones, since options take it.
pub(super) const KNOWN_ONLY: &str = "TaskStatus";

/// The records that callers write out under their own names, so that a default may be left out.
pub(super) const WRITTEN_BY_CALLERS: [&str; 2] = ["Price", "LongInputPrice"];

/// A type's name in the package.
pub(super) fn name(rust: &str) -> &str {
    match rust {
        "ErrorKind" => "ErrorCode",
        // The DOM has an `Event`.
        "Event" => "WatchEvent",
        // `hooks.ts` adds the methods.
        "Hook" => "HookFields",
        same => same,
    }
}

pub(super) fn result(of: Type) -> String {
    match of {
        Type::Value(shape) => value(shape),
        Type::Handle { class, .. } => class.into(),
        Type::Written { typescript, .. } => typescript.into(),
    }
}

pub(super) fn value(shape: Shape) -> String {
    let written = match shape {
        Shape::Nothing => "void",
        Shape::Bool => "boolean",
        Shape::Count | Shape::Number | Shape::Duration => "number",
        Shape::Text | Shape::Path => "string",
        Shape::Time => "Timestamp",
        Shape::Json => "Json",
        Shape::Object => "JsonObject",
        Shape::Error => "Failure",
        Shape::Optional(inner) => &format!("{} | null", value(*inner)),
        Shape::List(item) => &format!("({})[]", value(*item)),
        Shape::Listing(item) => &format!("Listing<{}>", value(*item)),
        Shape::Map(item) => &format!("Record<string, {}>", value(*item)),
        Shape::Words(set) if set.name == KNOWN_ONLY => &format!("OpenSet<{KNOWN_ONLY}>"),
        Shape::Words(set) => name(set.name),
        Shape::Record(record) => name(record.name),
        Shape::Union(union) => name(union.name),
    };
    written.to_owned()
}

/// A parameter as it stands in a signature or an interface.
pub(super) fn parameter(param: &Param) -> String {
    let of = if let Type::Value(shape) = param.of {
        argument(required(shape))
    } else {
        result(param.of)
    };
    let name = Language::Node.spell(param.name);
    match param.passed {
        Passed::First => format!("{name}: {of}"),
        Passed::Next | Passed::Named => format!("{name}?: {of}"),
        Passed::Nullable => format!("{name}?: {of} | null"),
    }
}

pub(super) fn argument(shape: Shape) -> String {
    match shape {
        Shape::Path => "PathLike".into(),
        Shape::Time => "Date | Timestamp".into(),
        Shape::List(item) => format!("readonly ({0})[] | ReadonlySet<{0}>", argument(*item)),
        Shape::Words(set) => name(set.name).into(),
        Shape::Union(union) => format!("{}Input", union.name),
        Shape::Record(record) if has_defaults(record) && record.cases.is_empty() => {
            let needed =
                record.fields.iter().filter(|field| !field.has_default).map(|field| field.key);
            let keys: Vec<&str> =
                record.tag.map(|(key, _)| key).into_iter().chain(needed).collect();
            format!("Needing<{}, {}>", record.name, quoted(&keys, " | "))
        }
        other => value(other),
    }
}

pub(super) fn has_defaults(record: &RecordShape) -> bool {
    record.fields.iter().any(|field| field.has_default)
        && !WRITTEN_BY_CALLERS.contains(&record.name)
}
