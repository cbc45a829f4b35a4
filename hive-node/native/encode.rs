//! Results as JSON text: the core's own serde form, with the names in its advice in camelCase.

use std::mem;

use hive_bridge::{Failure, Language, View, Viewable, spell_names};
use napi::bindgen_prelude::{Either, Latin1String, Utf16String};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Result, Value, json};

/// Parsing this much holds up the event loop for under a millisecond.
const PART_BYTES: usize = 64 << 10;

/// Text in one of JavaScript's own encodings. Decoding UTF-8 would take it as long as parsing.
pub(crate) type Text = Either<Latin1String, Utf16String>;

pub(crate) fn text(text: impl AsRef<str> + Into<String>) -> Text {
    if text.as_ref().is_ascii() {
        return Either::A(text.into().into());
    }
    let mut units = vec![0; text.as_ref().len()];
    let length = encoding_rs::mem::convert_str_to_utf16(text.as_ref(), &mut units);
    units.truncate(length);
    Either::B(units.into())
}

/// A listing is the pair of its entries and its problems.
pub(crate) fn value(view: &View<'_>) -> Result<Text> {
    serde_json::to_string(&NodeView(view)).map(text)
}

/// Takes the items out of a result's main list, and gives them as arrays, so that JavaScript can
/// parse one while the next is written. The last is returned, and the others go to `send`.
pub(crate) fn parts(
    view: &mut View<'_>,
    encoded: &[String],
    send: impl Fn(Text),
) -> Result<Option<Text>> {
    let items = match view {
        View::List(items) | View::Listing { entries: items, .. } => items,
        View::Record(shape, values) if shape.tag.is_none() => match values.first_mut() {
            Some(View::List(items)) => items,
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    let mut part = Vec::new();
    let begin_item = |part: &mut Vec<u8>| {
        if part.len() >= PART_BYTES {
            send(finish(mem::replace(part, Vec::with_capacity(2 * PART_BYTES)))?);
        }
        part.push(if part.is_empty() { b'[' } else { b',' });
        Result::Ok(())
    };
    for item in encoded {
        begin_item(&mut part)?;
        part.extend_from_slice(item.as_bytes());
    }
    for item in mem::take(items) {
        begin_item(&mut part)?;
        serde_json::to_writer(&mut part, &NodeView(&item))?;
    }
    (!part.is_empty()).then(|| finish(part)).transpose()
}

fn finish(mut part: Vec<u8>) -> Result<Text> {
    part.push(b']');
    String::from_utf8(part).map(text).map_err(serde::ser::Error::custom)
}

pub(crate) fn failure(failure: Failure) -> Value {
    let Failure { code, message, remedy, path, written, candidates, result, .. } = failure;
    let message = match message.rsplit_once(&*remedy) {
        Some((before, after)) => [before, &spell_names(Language::Node, &remedy), after].concat(),
        None => message,
    };
    let path = path.as_ref().map(|path| path.to_string_lossy());
    let mut plain = json!({"code": code, "message": message, "path": path, "written": written});
    if !candidates.is_empty() {
        plain["candidates"] = candidates.into();
    }
    if let Some(result) = result {
        plain["result"] = json!(NodeView(&(*result).as_view()));
    }
    plain
}

struct NodeView<'a>(&'a View<'a>);

impl Serialize for NodeView<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match self.0 {
            View::Error(error) => failure((*error).clone().into()).serialize(serializer),
            View::List(items) => serializer.collect_seq(items.iter().map(NodeView)),
            View::Listing { entries, problems } => [entries, problems]
                .map(|items| Vec::from_iter(items.iter().map(NodeView)))
                .serialize(serializer),
            View::Map(entries) => {
                serializer.collect_map(entries.iter().map(|(key, value)| (key, NodeView(value))))
            }
            View::Record(shape, values) => {
                let mut record = serializer.serialize_map(None)?;
                if let Some((key, word)) = shape.tag {
                    record.serialize_entry(key, word)?;
                }
                for (field, value) in shape.fields.iter().zip(values) {
                    match (field.name, value) {
                        ("remedy", View::Text(remedy)) => record
                            .serialize_entry(field.key, &spell_names(Language::Node, remedy))?,
                        _ => record.serialize_entry(field.key, &NodeView(value))?,
                    }
                }
                record.end()
            }
            plain => plain.serialize(serializer),
        }
    }
}
