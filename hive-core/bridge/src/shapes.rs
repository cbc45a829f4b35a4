//! Checking an argument against its shape, with errors in the caller's own terms.

use std::time::Duration;

use hive_core::{
    Object, Timestamp, Value,
    reflect::{RecordShape, Shape, UnionShape},
};
use serde_json::json;

use crate::{args::Args, failure::Failure, language::Language};

enum Wrong {
    Type(Value),
    Range(Value),
    /// A field inside it is wrong, and has its own message.
    Field(Failure),
}

impl Args {
    /// Takes an argument, and gives it in the form that serde reads. One that is left out is null.
    pub(crate) fn checked(&mut self, name: &'static str, shape: Shape) -> Result<Value, Failure> {
        let value = self.unchecked(name).unwrap_or_default();
        self.convert(shape, value).map_err(|wrong| {
            let expected = expected(shape);
            let not = |value: Value| format!("{expected}, not {:.40}", value.to_string());
            let (rule, wrong_type) = match wrong {
                Wrong::Type(Value::Null) if !matches!(shape, Shape::Optional(_)) => {
                    (format!("given, as {expected}"), true)
                }
                Wrong::Type(value) => (not(value), true),
                Wrong::Range(value) => (not(value), false),
                Wrong::Field(failure) => return failure,
            };
            Failure { wrong_type, ..self.invalid(name, &rule) }
        })
    }

    fn convert(&self, shape: Shape, value: Value) -> Result<Value, Wrong> {
        let is_in_range = match (shape, &value) {
            (Shape::Optional(_), Value::Null) | (Shape::Json, _) => true,
            (Shape::Text | Shape::Path, Value::String(_)) => true,
            (Shape::Bool, Value::Bool(_)) | (Shape::Object, Value::Object(_)) => true,
            (Shape::Count, Value::Number(number)) => number.is_u64(),
            (Shape::Number, Value::Number(number)) => number.as_f64() >= Some(0.0),
            (Shape::Time, Value::String(text)) => text.parse::<Timestamp>().is_ok(),
            (Shape::Words(set), Value::String(word)) => set.is_open || set.words.contains(&&**word),
            _ => return self.convert_parts(shape, value),
        };
        if is_in_range { Ok(value) } else { Err(Wrong::Range(value)) }
    }

    fn convert_parts(&self, shape: Shape, value: Value) -> Result<Value, Wrong> {
        match (shape, value) {
            (Shape::Optional(inner), value) => self.convert(*inner, value),
            (Shape::Duration, value) => {
                let per_second = if self.language == Language::Node { 1000.0 } else { 1.0 };
                let count = self.convert(Shape::Number, value)?.as_f64().unwrap_or_default();
                Ok(json!(Duration::try_from_secs_f64(count / per_second).unwrap_or(Duration::MAX)))
            }
            (Shape::List(item), Value::Array(items)) => {
                items.into_iter().map(|value| self.convert(*item, value)).collect()
            }
            (Shape::Map(item), Value::Object(entries)) => {
                entries.into_iter().map(|(key, it)| Ok((key, self.convert(*item, it)?))).collect()
            }
            (Shape::Record(record), Value::Object(fields)) => self
                .within(fields, |args| args.fields(record))
                .map(Value::from)
                .map_err(Wrong::Field),
            (Shape::Union(union), Value::Object(fields)) => {
                self.within(fields, |args| args.case(union)).map(Value::from).map_err(Wrong::Field)
            }
            (_, other) => Err(Wrong::Type(other)),
        }
    }

    fn fields(&mut self, record: &'static RecordShape) -> Result<Object, Failure> {
        let mut fields = Object::new();
        for field in record.fields {
            let shape = if field.has_default { Shape::Optional(&field.shape) } else { field.shape };
            let value = self.checked(field.name, shape)?;
            if !value.is_null() || matches!(shape, Shape::Json) {
                fields.insert(field.key.to_owned(), value);
            }
        }
        Ok(fields)
    }

    fn case(&mut self, union: &'static UnionShape) -> Result<Object, Failure> {
        let (keys, words): (Vec<_>, Vec<_>) = union.cases.iter().filter_map(|it| it.tag).unzip();
        let key = keys.first().copied().unwrap_or_default();
        let word: String = self.value(key)?;
        let Some(case) = union.cases.iter().find(|case| case.tag == Some((key, &word))) else {
            return Err(self.invalid(key, &format!("one of {}", words.join(", "))));
        };
        let mut fields = self.fields(case)?;
        fields.insert(key.into(), word.into());
        Ok(fields)
    }
}

fn expected(shape: Shape) -> String {
    let words = match shape {
        Shape::Optional(inner) => return expected(*inner),
        Shape::List(item) | Shape::Listing(item) => {
            &format!("a list, each item {}", expected(*item))
        }
        Shape::Map(item) => &format!("an object, each value {}", expected(*item)),
        Shape::Words(set) if !set.is_open => &format!("one of {}", set.words.join(", ")),
        Shape::Text | Shape::Words(_) => "a string",
        Shape::Path => "a path",
        Shape::Bool => "a boolean",
        Shape::Count => "a whole number, 0 or more",
        Shape::Number | Shape::Duration => "a number, 0 or more",
        Shape::Time => "a time with a time zone",
        Shape::Object | Shape::Record(_) | Shape::Union(_) | Shape::Error => "an object",
        Shape::Json | Shape::Nothing => "JSON",
    };
    words.to_owned()
}
