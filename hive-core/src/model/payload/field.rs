//! How the fields of payloads stand in JSON.

use jiff::Timestamp;
use serde_json::Value;

use crate::json::{Object, time};

pub(crate) type PayloadEntries<'a> = Vec<(&'a str, Value)>;

pub(super) trait Field: Sized {
    /// Whether a payload means the same without this field, should it be unreadable.
    const DISPENSABLE: bool = false;

    /// `None` for a value of another type.
    fn read(value: Value) -> Option<Self>;
    fn write(&self) -> Value;
}

/// Takes a key out. The outer `None` is a wrong type, and the inner one an absent key.
pub(super) fn take<T: Field>(fields: &mut Object, key: &str) -> Option<Option<T>> {
    match fields.remove(key) {
        None | Some(Value::Null) => Some(None),
        Some(value) if T::DISPENSABLE => Some(T::read(value.clone()).or_else(|| {
            fields.insert(key.to_owned(), value);
            None
        })),
        Some(value) => T::read(value).map(Some),
    }
}

macro_rules! fields_that_are_values {
    ($($type:ty => $variant:ident),*) => {$(
        impl Field for $type {
            fn read(value: Value) -> Option<Self> {
                if let Value::$variant(inner) = value { Some(inner) } else { None }
            }

            fn write(&self) -> Value {
                Value::$variant(self.to_owned())
            }
        }
    )*};
}

fields_that_are_values!(String => String, bool => Bool, Object => Object, Vec<Value> => Array);

impl Field for Timestamp {
    const DISPENSABLE: bool = true;

    fn read(value: Value) -> Option<Self> {
        value.as_str().map_or_else(|| time::parse(&value.to_string()), time::parse)
    }

    fn write(&self) -> Value {
        time::spell(*self).into()
    }
}

/// A permission response's nested keys, laid flat so that it reads like the other payloads.
pub(super) fn flatten_permission(fields: &mut Object) -> Option<()> {
    let allowed = match fields.remove("subtype")?.as_str()? {
        "success" => true,
        "error" => false,
        _ => return None,
    };
    fields.insert("allowed".into(), allowed.into());
    let mut response: Object = take(fields, "response")?.unwrap_or_default();
    for key in ["updated_input", "permission_updates"] {
        fields.extend(response.remove_entry(key));
    }
    if !response.is_empty() {
        fields.insert("response".into(), response.into());
    }
    Some(())
}

/// The reverse of [`flatten_permission`].
pub(super) fn nest_permission(entries: PayloadEntries<'_>, allowed: bool) -> PayloadEntries<'_> {
    let (mut nested, mut response) = (PayloadEntries::new(), Object::new());
    for (key, value) in entries {
        match (key, value) {
            ("allowed", _) => {
                nested.push(("subtype", if allowed { "success" } else { "error" }.into()))
            }
            ("response", Value::Object(unknown)) => response.extend(unknown),
            (key @ ("updated_input" | "permission_updates"), value) => {
                _ = response.insert(key.into(), value)
            }
            other => nested.push(other),
        }
    }
    if allowed {
        nested.push(("response", response.into()));
    } else if nested.iter().all(|(key, _)| *key != "error") {
        nested.push(("error", "Permission denied".into()));
    }
    nested
}
