//! Types as Python's annotations.

use hive_bridge::table::{Param, Passed, Type};
use hive_core::reflect::Shape;

use crate::{model::required, quoted};

pub(super) fn result(of: Type) -> String {
    match of {
        Type::Value(shape) => value(shape),
        Type::Handle { class, is_optional: false } => class.into(),
        Type::Handle { class, is_optional: true } => format!("{class} | None"),
        Type::Written { python, .. } => python.into(),
    }
}

fn value(shape: Shape) -> String {
    let name = match shape {
        Shape::Nothing => "None",
        Shape::Bool => "bool",
        Shape::Count => "int",
        Shape::Number | Shape::Duration => "float",
        Shape::Text => "str",
        Shape::Path => "Path",
        Shape::Time => "datetime",
        Shape::Json => "Any",
        Shape::Object => "dict[str, Any]",
        Shape::Error => "HiveError",
        Shape::Optional(inner) => &format!("{} | None", value(*inner)),
        Shape::List(item) => &format!("list[{}]", value(*item)),
        Shape::Listing(item) => &format!("Listing[{}]", value(*item)),
        Shape::Map(item) => &format!("dict[str, {}]", value(*item)),
        Shape::Words(set) if set.is_open => "str",
        Shape::Words(set) => &literal(set.words),
        Shape::Record(record) => record.name,
        Shape::Union(union) => union.name,
    };
    name.to_owned()
}

pub(super) fn literal(words: &[&str]) -> String {
    format!("Literal[{}]", quoted(words, ", "))
}

/// A parameter as it stands in a signature.
pub(super) fn parameter(param: &Param) -> String {
    let of = if let Type::Value(shape) = param.of {
        argument(required(shape))
    } else {
        result(param.of)
    };
    let rest = match param.passed {
        Passed::First => "",
        Passed::Next | Passed::Named => " | None = None",
        Passed::Nullable => " | EllipsisType | None = ...",
    };
    format!("{}: {of}{rest}", param.name)
}

/// An argument may be of a wider type than a result is, but Hive writes only the words it knows.
fn argument(shape: Shape) -> String {
    match shape {
        Shape::Path => "str | PathLike[str]".into(),
        Shape::Object => "Mapping[str, object]".into(),
        Shape::List(item) => format!("Iterable[{}]", argument(*item)),
        Shape::Map(item) => format!("Mapping[str, {}]", argument(*item)),
        Shape::Words(set) => literal(set.words),
        other => value(other),
    }
}

/// What a field holds when it is left out.
pub(super) fn empty(shape: Shape) -> String {
    let written = match shape {
        Shape::Text => "\"\"",
        Shape::Bool => "False",
        Shape::Count | Shape::Number => "0",
        Shape::List(_) => "[]",
        Shape::Object | Shape::Map(_) => "{}",
        // Such a set has its default first.
        Shape::Words(set) => &quoted(&set.words[..1], ""),
        _ => "None",
    };
    written.to_owned()
}
