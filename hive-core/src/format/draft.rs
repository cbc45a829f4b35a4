//! A message about to be sent, and the row that it becomes.

use jiff::Timestamp;

use crate::{
    error::{Error, ErrorKind, Result},
    json,
    json::{Editor, time},
    limits::Limits,
    model::{Body, Draft, Payload, Receipt, control_type},
};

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

impl Draft {
    /// Checks the draft and spells its row.
    pub(crate) fn encode(
        &self,
        details: SendDetails<'_>,
        limits: &Limits,
    ) -> Result<(Vec<u8>, Receipt)> {
        if let Body::Prose(text) = &self.body {
            // The row is longer still, and making it would copy the text several times.
            check_size(text.len(), limits)?;
        }
        self.check(limits)?;
        let SendDetails { team, recipient, id, now, request_number, roster_color } = details;
        let sender = self.sender_name();
        let (text, request_id) = match &self.body {
            Body::Prose(text) => (text.clone(), None),
            Body::Typed(payload) => {
                let filled = payload.clone().filled(sender, recipient, team, now, request_number);
                (filled.to_text_within(limits)?, filled.request_id().map(str::to_owned))
            }
        };
        let mut row = Editor::object(1);
        row.set("from", sender);
        row.set("text", &*text);
        row.set_some("summary", self.summary.as_deref());
        row.set("timestamp", time::spell(now));
        row.set_some("color", self.color.as_deref().or(roster_color));
        row.set("messageId", &*id);
        row.set("msg_id", &*id);
        row.merge(&self.extra);
        row.set("read", false);
        let row = row.finish();
        check_size(row.len(), limits)?;
        let (recipient, sender) = (recipient.to_owned(), sender.to_owned());
        let receipt =
            Receipt { id, recipient, sender, text, timestamp: now, request_id, duplicate: false };
        Ok((row, receipt))
    }

    /// Whether that message is this one: the same sender, and the same text but for what a send
    /// fills in.
    pub(crate) fn was_sent_as(&self, sent: &Receipt) -> bool {
        let is_same = match &self.body {
            Body::Prose(text) => *text == sent.text,
            Body::Typed(payload) => {
                Payload::parse(&sent.text).is_some_and(|it| payload.fills_to(&it))
            }
        };
        is_same && self.sender_name() == sent.sender
    }

    /// Whether a request id will be made when it is sent.
    pub(crate) fn needs_request_id(&self) -> bool {
        self.typed().is_some_and(|payload| payload.request_id() == Some(""))
    }

    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        if self.sender_name().trim().is_empty() || self.id.as_deref() == Some("") {
            let reason = "the sender or the id is empty";
            return Err(Error::invalid(reason, "Give one, or leave it out"));
        }
        if let Some(key) = RESERVED_KEYS.iter().find(|key| self.extra.contains_key(**key)) {
            let reason = format!("the extra key `{key}` is reserved");
            return Err(Error::invalid(reason, "Choose another key"));
        }
        if let Body::Prose(text) = &self.body
            && let Some(control) = control_type(text)
        {
            return Err(Error::invalid(
                format!("the client would obey this text as a `{control}` control message"),
                "To mean that, send a typed payload (`Draft::payload` in Rust). To quote it, put some words before it",
            ));
        }
        json::check_depth(self.extra.values(), 2, limits)
    }
}

fn check_size(size: usize, limits: &Limits) -> Result<()> {
    if size <= limits.message_bytes {
        return Ok(());
    }
    let reason = format!("{size} bytes is over the message limit of {}", limits.message_bytes);
    let remedy = "Put the text in a file and send its path, or raise `max_message_bytes`";
    Err(Error::new(ErrorKind::TooLarge, reason, remedy))
}

/// What sending adds to a draft.
pub(crate) struct SendDetails<'a> {
    pub(crate) team: &'a str,
    pub(crate) recipient: &'a str,
    pub(crate) id: String,
    pub(crate) now: Timestamp,
    /// The number for a new request id, if not the time itself.
    pub(crate) request_number: Option<i64>,
    pub(crate) roster_color: Option<&'a str>,
}

impl Receipt {
    /// Rebuilds a receipt that was stored, or passed to another process.
    pub fn new(
        id: impl Into<String>,
        recipient: impl Into<String>,
        sender: impl Into<String>,
        text: impl Into<String>,
        timestamp: Timestamp,
    ) -> Self {
        let (id, recipient, sender, text) =
            (id.into(), recipient.into(), sender.into(), text.into());
        let request_id = Payload::parse(&text).and_then(|p| p.request_id().map(str::to_owned));
        Self { id, recipient, sender, text, timestamp, request_id, duplicate: false }
    }
}
