//! JSON as the client writes it, read and edited without losing a byte.
//!
//! `serde_json` fails a whole document on one lone surrogate, respells numbers and sorts keys,
//! and it cannot resume in the middle of an array. So values stay spans of the original text.
//!
//! The features of `serde_json` that would keep numbers and keys would change every crate in a
//! user's build.

mod deserialize;
mod edit;
mod raw;
mod scan;
pub(crate) mod time;
mod write;

use serde_json::{Map, Value};

pub(crate) use self::{
    edit::{Editor, without},
    raw::Raw,
    scan::{ScanError, Scanner},
    write::{compact, pretty, pretty_like, well_formed},
};
use crate::{
    error::{Error, ErrorKind, Result},
    limits::Limits,
};

/// A JSON object, as used for extra keys and metadata.
pub type Object = Map<String, Value>;

/// Checks a whole document.
pub(crate) fn parse(text: &[u8], max_depth: usize) -> Result<Raw<'_>> {
    let mut scanner = Scanner::new(text, max_depth);
    let value = scanner.value().and_then(|value| scanner.end().map(|()| value));
    value.map_err(|error| error.explain(text))
}

/// Checks and decodes a whole document.
pub(crate) fn decode(text: &[u8], max_depth: usize) -> Result<Value> {
    let mut scanner = Scanner::new(text, max_depth);
    match raw::decode(&mut scanner, max_depth) {
        Some(value) if scanner.end().is_ok() => Ok(value),
        // Only the scanner can say what is wrong.
        _ => parse(text, max_depth).map(Raw::to_value),
    }
}

/// Checks a whole document that must be an object, and gives its keys and values in order.
pub(crate) fn parse_entries<'a>(
    text: &'a [u8],
    limits: &Limits,
) -> Result<Vec<(Raw<'a>, Raw<'a>)>> {
    let (mut scanner, mut entries) = (Scanner::new(text, limits.depth), Vec::new());
    let value = scanner.value_with(|key, value| entries.push((key, value)));
    match value
        .and_then(|value| scanner.end().map(|()| value))
        .map_err(|error| error.explain(text))?
    {
        object if object.is_object() => Ok(entries),
        _ => Err(Error::corrupt("the file is not a JSON object")),
    }
}

/// Refuses values that, `level` containers deep, would make a file that Hive could not read.
pub(crate) fn check_depth<'a>(
    values: impl IntoIterator<Item = &'a Value>,
    level: usize,
    limits: &Limits,
) -> Result<()> {
    fn fits(value: &Value, room: usize) -> bool {
        match value {
            Value::Array(items) => room > 0 && items.iter().all(|item| fits(item, room - 1)),
            Value::Object(object) => room > 0 && object.values().all(|item| fits(item, room - 1)),
            _ => true,
        }
    }
    if values.into_iter().all(|value| fits(value, limits.depth.saturating_sub(level))) {
        return Ok(());
    }
    let reason = format!("the value would nest the file more than {} deep", limits.depth);
    Err(Error::new(ErrorKind::TooLarge, reason, "Flatten it, or raise `max_depth`"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn decoding_accepts_just_what_scanning_does(
            text in r#"(\[|\]|\{"a":|\{|\}|,|,"a":|1|null|"b"| ){1,9}"#,
            max_depth in 0..4_usize,
        ) {
            let scanned = parse(text.as_bytes(), max_depth).map(Raw::to_value);
            prop_assert_eq!(decode(text.as_bytes(), max_depth).ok(), scanned.ok());
        }
    }
}
