//! How far a sent message has come.

use std::{fmt, time::Duration};

use jiff::Timestamp;

use super::{merge, source::Source};
use crate::{Error, ErrorKind, Payload, Receipt, Result, Team, format::names};

/// How far a message has come. Later states compare greater.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum MessageState {
    /// It is unread in the inbox.
    Queued,
    /// It is marked read, or no longer in the inbox. The model may not have been shown it.
    Taken,
    /// It is in the recipient's transcript.
    Seen,
}

impl MessageState {
    /// The name that Python and Node give it, such as `queued`.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Taken => "taken",
            Self::Seen => "seen",
        }
    }
}

impl fmt::Display for MessageState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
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

impl Team {
    /// How far the message has come.
    ///
    /// # Errors
    ///
    /// `not_found` if the team has ended.
    pub fn message_state(&self, receipt: &Receipt) -> Result<MessageState> {
        self.wait_for_state(receipt, MessageState::Queued, Duration::ZERO)
    }

    /// Waits until the recipient has taken the message, and gives its state, which may be `Seen`.
    ///
    /// # Errors
    ///
    /// `timeout` if it is still queued then, and `not_found` if the team ends.
    pub fn wait_until_taken(&self, receipt: &Receipt, timeout: Duration) -> Result<MessageState> {
        self.wait_for_state(receipt, MessageState::Taken, timeout)
    }

    /// Waits until the message is in the recipient's transcript. That never happens for a member
    /// without one, nor for a control message that the client keeps from its model.
    ///
    /// # Errors
    ///
    /// `timeout`, with the state that it reached, and `not_found` if the team ends.
    pub fn wait_until_seen(&self, receipt: &Receipt, timeout: Duration) -> Result<MessageState> {
        self.wait_for_state(receipt, MessageState::Seen, timeout)
    }

    fn wait_for_state(
        &self,
        receipt: &Receipt,
        wanted: MessageState,
        timeout: Duration,
    ) -> Result<MessageState> {
        names::check("member name", &receipt.recipient)?;
        let inbox = self.home.inbox(&receipt.recipient);
        let wait = self.store.begin_for(timeout);
        let (mut merged, mut state) = (None, MessageState::Queued);
        let reached = wait.wait_for(|op| {
            let known = Source::Team(self).refresh(op, true)?;
            known.reader.check_readable()?;
            // An inbox that cannot be read must not pass for a drained one.
            if let Some(error) = known.mailbag.files.get(&inbox).and_then(|f| f.failure.clone()) {
                return Err(error);
            }
            let revision = Some((known.reader.revision, known.mailbag.revision));
            if merged != revision {
                (merged, state) = (revision, merge::state(&known, receipt));
            }
            Ok(Some(state).filter(|state| *state >= wanted))
        })?;
        reached.ok_or_else(|| {
            let reason = format!("the message is {state} but not {wanted} after {timeout:.1?}");
            let remedy = "Wait again: a busy agent gets its mail when its turn ends";
            Error::new(ErrorKind::Timeout, reason, remedy).at(&inbox)
        })
    }
}
