//! Messages, on their way out and as they are read.

use jiff::Timestamp;

use super::{
    payload::{Payload, control_type},
    reflect::*,
    team::USER,
};
use crate::{
    error::{Error, Result},
    json::Object,
};

record! {
    /// A message in an inbox.
    #[derive(Default, Eq, Hash)]
    pub struct Message {
        /// The row's `messageId`, else its `msg_id`, else an id derived from its sender, time and text.
        pub id: String,
        /// Who sent it.
        pub sender: String,
        /// Prose, or a payload's JSON. A lone surrogate reads as U+FFFD.
        pub text: String,
        /// A few words that the client shows as a preview.
        pub summary: Option<String>,
        /// When it was sent. Clocks can go backwards: the order in the inbox is the true order. A
        /// time without a zone is left out, and listed as a problem.
        pub timestamp: Option<Timestamp>,
        /// The sender's colour.
        pub color: Option<String>,
        /// Whether the recipient has taken it.
        pub read: bool,
        /// The typed form of the text, if that is a JSON object with a `type`.
        pub payload: Option<Payload>,
        /// The row's other keys.
        pub extra: Object,
    }
    computed {
        /// Whether the client would act on it, rather than show it to a model as prose.
        is_control: bool,
    }
}

impl Message {
    /// Whether the client would act on it, rather than show it to a model as prose.
    pub fn is_control(&self) -> bool {
        control_type(&self.text).is_some()
    }

    /// Whether, in the inbox of a headless lead of that name, it is for the program and not the model.
    pub(crate) fn is_for_program_of(&self, lead: &str) -> bool {
        match &self.payload {
            Some(Payload::IdleNotification(_)) => self.sender == lead,
            Some(payload) => matches!(
                payload,
                Payload::PermissionRequest(_)
                    | Payload::PlanApprovalRequest(_)
                    | Payload::TeammateTerminated(_)
            ),
            None => false,
        }
    }

    /// What tells it from other mail. An id alone does not, since senders use ids again.
    pub(crate) fn key(&self) -> Key<&str> {
        [&self.id, &self.sender, &self.text]
    }

    pub(crate) fn owned_key(&self) -> Key<String> {
        self.key().map(str::to_owned)
    }

    /// The client's rows have no id, or have `msgV` beside it. Hive's and desktop apps' differ.
    pub(crate) fn may_be_from_client(&self) -> bool {
        !self.has_stored_id() || self.extra.contains_key("msgV")
    }

    /// Its other keys, without those that a client gives every row.
    pub(crate) fn own_extra(&self) -> Object {
        let mut extra = self.extra.clone();
        extra.retain(|key, value| key != "msgV" && (key != "type" || value != "message"));
        extra
    }

    pub(crate) fn has_stored_id(&self) -> bool {
        !self.id.starts_with(DERIVED_ID)
    }
}

/// A message's id, sender and text.
pub(crate) type Key<T> = [T; 3];

/// What the id of a row without one starts with.
pub(crate) const DERIVED_ID: &str = "inbox-";

builder! {
    /// A message to send. A string or a [`Payload`] converts into one, sent by `user`.
    ///
    /// ```
    /// use hive_core::{Draft, ShutdownRequest};
    ///
    /// let prose = Draft::new("Leave auth.ts alone").sender("reviewer").summary("auth.ts");
    /// let typed = Draft::payload(ShutdownRequest::new().reason("done")).sender("team-lead");
    /// ```
    pub struct Draft {
        /// Who it is from. Any name will do, but agents can only answer members. The default is `user`.
        sender: Option<String>,
        /// A few words for the client to show as a preview.
        summary: Option<String>,
        /// A colour other than the one that the roster gives the sender.
        color: Option<String>,
        /// An id of the caller's. Until a client or `prune` removes the first message, sending it again
        /// does nothing, and another message under that id is `conflict`.
        id: Option<String>,
        /// Keys of the caller's for the row.
        extra: Object,
        /// Whether to deliver even to a name that is not in the roster. Those in an app's
        /// `members.meta.json` count as members here, and so does anyone with an inbox in a team
        /// without a config.
        allow_unknown: bool,
    }
    with {
        body: Body,
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Prose(String),
    Typed(Box<Payload>),
}

impl Draft {
    /// Prose. Text that the client would obey as a control message is refused on sending.
    pub fn new(text: impl Into<String>) -> Self {
        Self::with(Body::Prose(text.into()))
    }

    /// A control message. Its sender, time and request id are filled in where they are empty.
    pub fn payload(payload: impl Into<Payload>) -> Self {
        Self::with(Body::Typed(Box::new(payload.into())))
    }

    /// The payload, unless it is prose.
    pub(crate) fn typed(&self) -> Option<&Payload> {
        if let Body::Typed(payload) = &self.body { Some(payload) } else { None }
    }

    pub(crate) fn sender_name(&self) -> &str {
        self.sender.as_deref().unwrap_or(USER)
    }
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

record! {
    /// Proof that a message is in the inbox.
    #[derive(Eq, Hash)]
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
        /// Whether this message was there already, so that nothing was written.
        pub duplicate: bool,
    }
}

/// How a broadcast went for one recipient.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub struct Delivery {
    /// The member.
    pub recipient: String,
    /// Its receipt, or why it got no message.
    pub result: Result<Receipt>,
}

flat_record! {
    /// How a broadcast went for one recipient: it has a receipt or an error.
    Delivery {
        /// The member.
        recipient: String,
        /// Its receipt.
        receipt: Option<Receipt>,
        /// Why it got no message.
        error: Option<Error>,
    }
    cases { [recipient, receipt], [recipient, error], }
    view |delivery| match &delivery.result {
        Ok(receipt) => [delivery.recipient.view(), receipt.view(), View::Null],
        Err(error) => [delivery.recipient.view(), View::Null, error.view()],
    };
    read |recipient, receipt, error| match (receipt, error) {
        (Some(receipt), None) => Ok(Self { recipient, result: Ok(receipt) }),
        (None, Some(error)) => Ok(Self { recipient, result: Err(error) }),
        _ => Err("a delivery has either a receipt or an error"),
    };
}

words! {
    /// How far a message has come. Later states compare greater.
    #[derive(Ord, PartialOrd)]
    pub enum MessageState {
        /// It is unread in the inbox.
        Queued = "queued",
        /// It is marked read, or no longer in the inbox. The model may not have been shown it.
        Taken = "taken",
        /// It is in the recipient's transcript.
        Seen = "seen",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: &Self);
}
