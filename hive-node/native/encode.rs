//! Results as JSON text: the core's own serde form, with the names in its advice in camelCase.

use std::collections::VecDeque;

use hive_bridge::{Failure, Language, View, Viewable, spell_names};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{Value, json};

/// Parsing this much holds up the event loop for a few milliseconds.
const PART_BYTES: usize = 512 << 10;

/// A listing is the pair of its entries and its problems.
pub(crate) fn value(view: &View<'_>) -> serde_json::Result<String> {
    serde_json::to_string(&NodeView(view))
}

/// Takes the entries out of a listing, as arrays that JavaScript parses one by one.
pub(crate) fn parts(view: &mut View<'_>) -> serde_json::Result<VecDeque<String>> {
    let View::Listing { entries, .. } = view else { return Ok(VecDeque::new()) };
    let (mut parts, mut part) = (VecDeque::new(), Vec::new());
    let mut entries = std::mem::take(entries).into_iter().peekable();
    while let Some(entry) = entries.next() {
        part.push(if part.is_empty() { b'[' } else { b',' });
        serde_json::to_writer(&mut part, &NodeView(&entry))?;
        if part.len() >= PART_BYTES || entries.peek().is_none() {
            part.push(b']');
            parts.push_back(
                String::from_utf8(std::mem::take(&mut part)).map_err(serde::ser::Error::custom)?,
            );
        }
    }
    Ok(parts)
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
