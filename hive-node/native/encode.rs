//! Results as JSON text: the core's own serde form, with the names in its advice in camelCase.

use std::{io, mem};

use hive_bridge::{Failure, Language, View, Viewable, spell_names};
use napi::bindgen_prelude::Latin1String;
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Value, json, ser::Formatter};

/// Parsing this much holds up the event loop for under a millisecond.
const PART_BYTES: usize = 128 << 10;

/// JSON in ASCII, which JavaScript takes in and parses twice as fast as any with another letter.
pub(crate) type Text = Latin1String;

/// A listing is the pair of its entries and its problems.
pub(crate) fn value(view: &View<'_>) -> serde_json::Result<Text> {
    text(&NodeView(view))
}

pub(crate) fn text(value: &impl Serialize) -> serde_json::Result<Text> {
    let mut bytes = Vec::with_capacity(256);
    write(&mut bytes, value)?;
    finish(bytes)
}

/// Takes the items out of a result's main list, and gives them as arrays, so that JavaScript can
/// parse one while the next is written. The last is returned, and the others go to `send`.
pub(crate) fn parts(view: &mut View<'_>, send: impl Fn(Text)) -> serde_json::Result<Option<Text>> {
    let items = match view {
        View::List(items) | View::Listing { entries: items, .. } => items,
        View::Record(shape, values) if shape.tag.is_none() => match values.first_mut() {
            Some(View::List(items)) => items,
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    let mut part = vec![b'['];
    for item in mem::take(items) {
        if part.len() >= PART_BYTES {
            part.push(b']');
            send(finish(mem::replace(&mut part, Vec::with_capacity(2 * PART_BYTES)))?);
            part.push(b'[');
        } else if part.len() > 1 {
            part.push(b',');
        }
        write(&mut part, &NodeView(&item))?;
    }
    part.push(b']');
    finish(part).map(Some)
}

fn write(bytes: &mut Vec<u8>, value: &impl Serialize) -> serde_json::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(bytes, AsciiOnly))
}

fn finish(bytes: Vec<u8>) -> serde_json::Result<Text> {
    String::from_utf8(bytes).map(Text::from).map_err(serde::ser::Error::custom)
}

struct AsciiOnly;

impl Formatter for AsciiOnly {
    fn write_string_fragment<W>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()>
    where
        W: ?Sized + io::Write,
    {
        if fragment.is_ascii() {
            return writer.write_all(fragment.as_bytes());
        }
        let mut written = 0;
        for (at, letter) in fragment.char_indices().filter(|(_, letter)| !letter.is_ascii()) {
            writer.write_all(&fragment.as_bytes()[written..at])?;
            for unit in letter.encode_utf16(&mut [0; 2]) {
                let digit = |shift: u16| b"0123456789abcdef"[usize::from(*unit >> shift & 15)];
                writer.write_all(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)])?;
            }
            written = at + letter.len_utf8();
        }
        writer.write_all(&fragment.as_bytes()[written..])
    }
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
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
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
