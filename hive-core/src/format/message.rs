//! One row of an inbox.

use super::short_digest;
use crate::{
    json::{Object, Raw, time},
    model::{DERIVED_ID, Key, Message, Payload},
};

/// The keys of a row that Hive understands, not yet decoded.
#[derive(Default)]
pub(crate) struct Fields<'a> {
    pub(crate) from: Option<Raw<'a>>,
    pub(crate) text: Option<Raw<'a>>,
    pub(crate) timestamp: Option<Raw<'a>>,
    summary: Option<Raw<'a>>,
    color: Option<Raw<'a>>,
    pub(crate) read: Option<Raw<'a>>,
    message_id: Option<Raw<'a>>,
    msg_id: Option<Raw<'a>>,
}

pub(crate) type Slot<'a> = for<'f> fn(&'f mut Fields<'a>) -> &'f mut Option<Raw<'a>>;

impl<'a> Fields<'a> {
    pub(crate) fn of(row: Raw<'a>) -> Self {
        let mut fields = Self::default();
        for (key, value) in row.entries() {
            fields.take(key, value);
        }
        fields
    }

    /// False for a key that Hive does not know.
    pub(crate) fn take(&mut self, key: Raw<'a>, value: Raw<'a>) -> bool {
        Self::slot(key).map(|slot| *slot(self) = Some(value)).is_some()
    }

    /// Where the value of that key goes.
    pub(crate) fn slot(key: Raw<'_>) -> Option<Slot<'a>> {
        Some(match &*key.name() {
            b"from" => |fields| &mut fields.from,
            b"text" => |fields| &mut fields.text,
            b"timestamp" => |fields| &mut fields.timestamp,
            b"summary" => |fields| &mut fields.summary,
            b"color" => |fields| &mut fields.color,
            b"read" => |fields| &mut fields.read,
            b"messageId" => |fields| &mut fields.message_id,
            b"msg_id" => |fields| &mut fields.msg_id,
            _ => return None,
        })
    }

    /// The key without which this is not a message.
    pub(crate) fn missing_key(&self) -> Option<&'static str> {
        let lacks = |value: Option<Raw<'_>>| !value.is_some_and(|value| value.is_string());
        if lacks(self.text) { Some("text") } else { lacks(self.from).then_some("from") }
    }

    pub(crate) fn is_read(&self) -> bool {
        self.read.and_then(|read| read.as_bool()) == Some(true)
    }

    pub(crate) fn stored_id(&self) -> Option<Raw<'a>> {
        let usable = |id: &Raw<'_>| id.is_string() && id.bytes() != b"\"\"";
        self.message_id.filter(usable).or(self.msg_id.filter(usable))
    }

    /// As [`Message::key`].
    pub(crate) fn key(&self) -> Key<String> {
        let text = |value: Option<Raw<'_>>| value.and_then(Raw::string).unwrap_or_default();
        [self.id(), text(self.from), text(self.text)]
    }

    pub(crate) fn id(&self) -> String {
        if let Some(id) = self.stored_id().and_then(Raw::string) {
            return id;
        }
        let spelled =
            |value: Raw<'a>| value.as_str().unwrap_or(String::from_utf8_lossy(value.bytes()));
        let parts =
            [self.from, self.timestamp, self.text].map(|it| it.map(spelled).unwrap_or_default());
        format!("{DERIVED_ID}{}", short_digest(&parts.each_ref().map(|part| part.as_bytes())))
    }
}

/// Decodes a row, and gives its fields too. `None` if it is not a message.
pub(crate) fn decode(row: Raw<'_>) -> Option<(Message, Fields<'_>)> {
    let (mut fields, mut extra) = (Fields::default(), Object::new());
    for (key, value) in row.entries() {
        if !fields.take(key, value) {
            value.add_to(&mut extra, key);
        }
    }
    let text = fields.text?.string()?;
    let message = Message {
        id: fields.id(),
        sender: fields.from?.string()?,
        summary: fields.summary.and_then(Raw::string),
        timestamp: fields.timestamp.and_then(time::read),
        color: fields.color.and_then(Raw::string),
        read: fields.is_read(),
        payload: Payload::parse(&text),
        text,
        extra,
    };
    Some((message, fields))
}
