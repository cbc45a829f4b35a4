//! A message about to be sent, and the row that it becomes.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    json::{self, Editor, Object},
    names,
    payload::{self, Payload},
    time,
};
use crate::{Error, ErrorKind, Limits, Result};

/// Keys that Hive or the client gives a meaning.
const RESERVED_KEYS: [&str; 10] = [
    "from",
    "text",
    "summary",
    "timestamp",
    "color",
    "read",
    "messageId",
    "msg_id",
    "msgV",
    "type",
];

/// A message to send. A string or a [`Payload`] converts into one, sent by `user`.
///
/// ```
/// use hive_core::{Draft, ShutdownRequest};
///
/// let prose = Draft::new("Leave auth.ts alone").sender("reviewer").summary("auth.ts");
/// let typed = Draft::payload(ShutdownRequest::new().reason("done")).sender("team-lead");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Draft {
    body: Body,
    pub(crate) sender: String,
    pub(crate) summary: Option<String>,
    color: Option<String>,
    pub(crate) id: Option<String>,
    extra: Object,
    pub(crate) allow_unknown: bool,
}

#[derive(Clone, Debug)]
enum Body {
    Prose(String),
    Typed(Payload),
}

/// Proof that a message is in the inbox.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Receipt {
    /// The message's id.
    pub id: String,
    /// Whose inbox it is in.
    pub recipient: String,
    /// Who sent it.
    pub sender: String,
    /// The text as sent, which for a payload is its JSON.
    pub text: String,
    /// When it was sent.
    pub timestamp: Timestamp,
    /// The id that the answer will carry, if the message is a typed request.
    pub request_id: Option<String>,
    /// Whether a message with this id was there already, so that nothing was written.
    pub duplicate: bool,
}

impl Draft {
    /// Prose. Text that the client would obey as a control message is refused on sending.
    pub fn new(text: impl Into<String>) -> Self {
        Self::with_body(Body::Prose(text.into()))
    }

    /// A control message. Its sender, time and request id are filled in where they are empty.
    pub fn payload(payload: impl Into<Payload>) -> Self {
        Self::with_body(Body::Typed(payload.into()))
    }

    fn with_body(body: Body) -> Self {
        let (summary, color, id, extra, allow_unknown) = Default::default();
        Self { body, sender: names::USER.to_owned(), summary, color, id, extra, allow_unknown }
    }

    /// Who it is from. Any name will do, but agents can only answer members.
    pub fn sender(mut self, sender: impl Into<String>) -> Self {
        self.sender = sender.into();
        self
    }

    /// A few words for the client to show as a preview.
    pub fn summary(mut self, summary: impl Into<String>) -> Self {
        self.summary = Some(summary.into());
        self
    }

    /// A colour other than the one that the roster gives the sender.
    pub fn color(mut self, color: impl Into<String>) -> Self {
        self.color = Some(color.into());
        self
    }

    /// An id of the caller's. Sending it again does nothing while the first is still in the file.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// Adds a key of the caller's to the row.
    pub fn extra(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.extra.insert(key.into(), value.into());
        self
    }

    /// Whether to deliver even to a name that is not in the roster.
    pub fn allow_unknown(mut self, allow: bool) -> Self {
        self.allow_unknown = allow;
        self
    }

    /// Checks the draft and spells its row.
    pub(crate) fn seal(
        &self,
        envelope: Envelope<'_>,
        limits: &Limits,
    ) -> Result<(Vec<u8>, Receipt)> {
        self.check(limits)?;
        let Envelope { team, recipient, id, now, request_number, roster_color } = envelope;
        let (text, request_id) = match &self.body {
            Body::Prose(text) => (text.clone(), None),
            Body::Typed(payload) => {
                let filled =
                    payload.clone().filled(&self.sender, recipient, team, now, request_number);
                (filled.to_text_within(limits)?, filled.request_id().map(str::to_owned))
            }
        };
        let mut row = Editor::object(1);
        row.set("from", &*self.sender);
        row.set("text", &*text);
        row.set_some("summary", self.summary.as_deref());
        row.set("timestamp", time::spell(now));
        row.set_some("color", self.color.as_deref().or(roster_color));
        row.set("messageId", &*id);
        row.set("msg_id", &*id);
        row.merge(&self.extra);
        row.set("read", false);
        let row = row.finish();
        if row.len() > limits.message_bytes {
            let reason = format!(
                "{} bytes is over the message limit of {}",
                row.len(),
                limits.message_bytes
            );
            let remedy = "Put the text in a file and send its path, or raise `max_message_bytes`";
            return Err(Error::new(ErrorKind::TooLarge, reason, remedy));
        }
        let (recipient, sender) = (recipient.to_owned(), self.sender.clone());
        Ok((
            row,
            Receipt { id, recipient, sender, text, timestamp: now, request_id, duplicate: false },
        ))
    }

    /// The payload, unless it is prose.
    pub(crate) fn typed(&self) -> Option<&Payload> {
        if let Body::Typed(payload) = &self.body { Some(payload) } else { None }
    }

    /// Whether sealing will make a request id.
    pub(crate) fn needs_request_id(&self) -> bool {
        self.typed().is_some_and(|payload| payload.request_id() == Some(""))
    }

    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        if self.sender.trim().is_empty() || self.id.as_deref() == Some("") {
            return Err(Error::invalid(
                "the sender or the id is empty",
                "Give one, or leave it out",
            ));
        }
        if let Some(key) = RESERVED_KEYS.iter().find(|key| self.extra.contains_key(**key)) {
            return Err(Error::invalid(
                format!("the extra key `{key}` is reserved"),
                "Choose another key",
            ));
        }
        if let Body::Prose(text) = &self.body
            && let Some(control) = payload::control_type(text)
        {
            return Err(Error::invalid(
                format!("the client would obey this text as a `{control}` control message"),
                "To mean that, send a typed payload (`Draft::payload` in Rust). To quote it, put some words before it",
            ));
        }
        json::check_depth(self.extra.values(), 2, limits)
    }
}

/// What sending adds to a draft.
pub(crate) struct Envelope<'a> {
    pub(crate) team: &'a str,
    pub(crate) recipient: &'a str,
    pub(crate) id: String,
    pub(crate) now: Timestamp,
    /// The number for a new request id, if not the time itself.
    pub(crate) request_number: Option<i64>,
    pub(crate) roster_color: Option<&'a str>,
}

impl From<&str> for Draft {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Draft {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<Payload> for Draft {
    fn from(payload: Payload) -> Self {
        Self::payload(payload)
    }
}
