//! A JSON Schema for a job's result, in the form that the client takes.
//!
//! The client knows draft 7, refuses keywords of other drafts, and wants an object at the top.

use serde_json::{Value, json};

use crate::{
    error::{Error, ErrorKind, Result},
    json::{self, Object},
    limits::{Limits, MOST_SCHEMA_BYTES},
};

/// The tool with which the model gives its value.
pub(crate) const DELIVERY_TOOL: &str = "StructuredOutput";

pub(crate) const SCHEMA_FLAG: &str = "--json-schema";

/// The key under which a value that is not an object is asked for.
const WRAPPER_KEY: &str = "value";
const WRAPPER_MARK: &str = "The result, under the key value";

/// The keywords that hold a schema or a list of schemas, and those that hold schemas by name.
const SCHEMAS: [&str; 12] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "propertyNames",
    "then",
];
const NAMED_SCHEMAS: [&str; 5] =
    ["$defs", "definitions", "dependencies", "patternProperties", "properties"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ResultSchema {
    pub(crate) text: String,
    is_wrapped: bool,
}

impl ResultSchema {
    pub(crate) fn new(schema: &Value, limits: &Limits) -> Result<Self> {
        json::check_depth([schema], 0, limits)?;
        let Value::Object(mut schema) = schema.clone() else {
            return Err(Error::invalid("the schema is not an object", "Give a JSON Schema"));
        };
        // Without that, any value that is no object would fit.
        if schema.contains_key("properties") {
            schema.entry("type").or_insert("object".into());
        }
        // The API takes no choice among schemas at the top of a tool's input.
        let is_wrapped = schema.get("type").is_none_or(|kind| kind != "object")
            || ["allOf", "anyOf", "oneOf"].iter().any(|key| schema.contains_key(*key));
        schema.remove("$id");
        to_draft_7(&mut schema, is_wrapped);
        let text = json::compact(&match is_wrapped {
            true => json!({
                "type": "object",
                "properties": { WRAPPER_KEY: schema },
                "required": [WRAPPER_KEY],
                "title": WRAPPER_MARK,
            }),
            false => schema.into(),
        });
        if text.len() > MOST_SCHEMA_BYTES {
            let reason =
                format!("the schema has {} bytes, of at most {MOST_SCHEMA_BYTES}", text.len());
            return Err(Error::new(ErrorKind::TooLarge, reason, "Ask for a simpler value"));
        }
        Ok(Self { text, is_wrapped })
    }

    /// The value that was asked for, in what the model has delivered.
    pub(crate) fn value_in(&self, mut delivered: Value) -> Option<Value> {
        match self.is_wrapped {
            true => delivered.as_object_mut()?.remove(WRAPPER_KEY),
            false => Some(delivered),
        }
    }
}

/// What a model delivers for that value, under a schema with that text.
#[cfg(feature = "testing")]
pub(crate) fn delivery_of(value: Value, schema: &str) -> Object {
    match value {
        Value::Object(object) if !schema.contains(WRAPPER_MARK) => object,
        other => Object::from_iter([(WRAPPER_KEY.to_owned(), other)]),
    }
}

/// It leaves out only notes, so what fits the schema stays the same.
fn to_draft_7(schema: &mut Object, is_wrapped: bool) {
    schema
        .retain(|key, _| !matches!(&**key, "$schema" | "discriminator") && !key.starts_with("x-"));
    if let Some(first) = schema.remove("prefixItems")
        && let Some(rest) = schema.insert("items".into(), first)
    {
        schema.insert("additionalItems".into(), rest);
    }
    if let Some(Value::String(target)) = schema.get_mut("$ref").filter(|_| is_wrapped)
        && (target == "#" || target.starts_with("#/"))
    {
        target.insert_str(1, &format!("/properties/{WRAPPER_KEY}"));
    }
    for (key, value) in schema {
        let inner = match value {
            Value::Object(named) if NAMED_SCHEMAS.contains(&&**key) => named.values_mut().collect(),
            _ if !SCHEMAS.contains(&&**key) => continue,
            Value::Array(list) => list.iter_mut().collect(),
            one => vec![one],
        };
        for schema in inner.into_iter().filter_map(Value::as_object_mut) {
            to_draft_7(schema, is_wrapped);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converted(schema: Value) -> Value {
        serde_json::from_str(&ResultSchema::new(&schema, &Limits::new()).unwrap().text).unwrap()
    }

    #[test]
    fn keywords_are_converted_and_names_and_data_that_look_like_them_are_not() {
        let pair = json!({"prefixItems": [{"x-note": 1}], "items": false, "default": {"x-a": 1}});
        let properties = json!({"discriminator": pair, "x-id": {"$ref": "#/$defs/a"}});
        let schema = json!({"$schema": "2020-12", "type": "object", "properties": properties});
        let pair = json!({"items": [{}], "additionalItems": false, "default": {"x-a": 1}});
        let properties = json!({"discriminator": pair, "x-id": {"$ref": "#/$defs/a"}});
        assert_eq!(converted(schema), json!({"type": "object", "properties": properties}));
    }

    #[test]
    fn a_value_that_is_no_object_is_wrapped_with_its_references() {
        let list = json!({"type": "array", "items": {"$ref": "#"}});
        let inner = json!({"type": "array", "items": {"$ref": "#/properties/value"}});
        assert_eq!(converted(list.clone())["properties"]["value"], inner);
        let schema = ResultSchema::new(&list, &Limits::new()).unwrap();
        assert_eq!(schema.value_in(json!({"value": null})), Some(Value::Null));
        assert_eq!(schema.value_in(json!({})), None);
    }
}
