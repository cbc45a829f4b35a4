//! What a peer sends and receives, and what becomes of it.

use jiff::Timestamp;

use super::{live_session::LiveSession, reflect::*, secret::Secret};
use crate::error::{Error, Result};

builder! {
    /// How a peer presents itself.
    #[derive(Copy, Default)]
    pub struct PeerOptions {
        /// Whether agents can find it by its name. Otherwise they can only answer it.
        listed: bool,
    }
}

builder! {
    /// How a peer sends.
    #[derive(Default)]
    pub struct PeerSendOptions {
        /// The recipient's messaging token, to present to it. Hive never looks for one itself.
        token: Option<Secret>,
    }
}

/// Whom a peer writes to. A [`LiveSession`] converts into one, and so does a string: a running
/// session's name or id, a listed peer's name, or an address that starts with `uds:`.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct Destination(pub(crate) DestinationKind);

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(crate) enum DestinationKind {
    Named(String),
    Session(LiveSession),
}

impl From<LiveSession> for Destination {
    fn from(session: LiveSession) -> Self {
        Self(DestinationKind::Session(session))
    }
}

impl From<&LiveSession> for Destination {
    fn from(session: &LiveSession) -> Self {
        session.clone().into()
    }
}

impl From<String> for Destination {
    fn from(name: String) -> Self {
        Self(DestinationKind::Named(name))
    }
}

impl From<&String> for Destination {
    fn from(name: &String) -> Self {
        name.clone().into()
    }
}

impl From<&str> for Destination {
    fn from(name: &str) -> Self {
        name.to_owned().into()
    }
}

record! {
    /// A message to a peer.
    #[derive(Default, Eq, Hash)]
    pub struct PeerMessage {
        /// The id that its sender gave it, or else a new one.
        pub id: String,
        /// The name that its sender claims. Any of the user's programs can claim any name.
        pub sender: String,
        /// What it says.
        pub text: String,
        /// When it arrived.
        pub timestamp: Timestamp,
        /// The address at which its sender takes replies.
        pub reply_to: Option<String>,
        /// Whether it is no message, but the final text of the turn that took a question.
        pub is_final_text: bool,
    }
}

record! {
    /// A message that a peer has written to a socket. That is no proof of its delivery: ask the
    /// peer for its state.
    #[derive(Eq, Hash)]
    pub struct PeerReceipt {
        /// The message's id.
        pub id: String,
        /// The recipient's name, or else its id or its address.
        pub recipient: String,
        /// The text as sent.
        pub text: String,
        /// When it was sent.
        pub timestamp: Timestamp,
    }
}

words! {
    /// What has become of a message that a peer sent.
    pub enum PeerMessageState {
        /// It is written, and there is no word of it yet. It may still take any other state.
        Queued = "queued",
        /// The recipient keeps it from its model until its user approves it.
        Held = "held",
        /// It is in the recipient's transcript or, if that is a peer, has been received.
        Seen = "seen",
        /// The recipient discarded it, or ended first.
        Dropped = "dropped",
        /// The recipient's settings refuse messages, or its user declined this one.
        Refused = "refused",
        /// It was held, and never approved.
        Expired = "expired",
    }
    /// The word for it, in `snake_case`.
    pub fn as_str(self: Self);
}

impl PeerMessageState {
    pub(crate) fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Held)
    }
}

words! {
    /// Why a message was dropped.
    pub open enum DropReason {
        /// It had the same text as the message before it.
        Duplicate = "duplicate",
        /// Too many came too quickly.
        RateLimited = "rate_limited" | "rate-limited",
        /// Too many were waiting to be read.
        QueueFull = "queue_full" | "queue-full",
        /// It was over the limit of the peer that it was for.
        TooLarge = "too_large" | "too-large",
        /// The recipient ended, and nothing shows that it had seen the message.
        SessionEnded = "session_ended",
    }
    /// A reason that Hive does not know.
    Other;
}
