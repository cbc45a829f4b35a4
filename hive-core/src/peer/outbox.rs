//! What has become of the messages that a peer has sent.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};

use jiff::Timestamp;

use super::recipient::{Recipient, RecipientKind};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::{releases, socket::Notice},
    model::{
        DropReason, PeerMessageState,
        PeerMessageState::{Dropped, Expired, Held, Queued, Refused, Seen},
    },
};

/// The state of an older message is forgotten.
const MOST_KEPT: usize = 100_000;

#[derive(Default)]
pub(super) struct Outbox {
    messages: HashMap<String, Outgoing>,
    oldest_first: VecDeque<String>,
}

#[derive(Clone)]
pub(super) struct Outgoing {
    pub(super) recipient: Arc<Recipient>,
    pub(super) state: PeerMessageState,
    pub(super) drop_reason: Option<DropReason>,
    /// When it was sent, or released after a hold.
    pub(super) queued_at: Timestamp,
}

impl Outbox {
    pub(super) fn add(&mut self, id: &str, recipient: &Arc<Recipient>) {
        let (recipient, state) = (Arc::clone(recipient), Queued);
        let sent = Outgoing { recipient, state, drop_reason: None, queued_at: clock::now() };
        self.messages.insert(id.to_owned(), sent);
        self.oldest_first.push_back(id.to_owned());
        if self.oldest_first.len() > MOST_KEPT
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.forget(&oldest);
        }
    }

    pub(super) fn forget(&mut self, id: &str) {
        self.messages.remove(id);
    }

    pub(super) fn get(&self, id: &str) -> Result<Outgoing> {
        self.messages.get(id).cloned().ok_or_else(|| {
            let reason =
                format!("the message is not among the last {MOST_KEPT} that this peer sent");
            Error::new(ErrorKind::NotFound, reason, "Ask the peer that sent it")
        })
    }

    /// Whether a message to that recipient may still be seen.
    pub(super) fn awaits(&self, recipient: &Arc<Recipient>) -> bool {
        self.messages
            .values()
            .any(|it| Arc::ptr_eq(&it.recipient, recipient) && !it.state.is_final())
    }

    /// A notice cannot change a final state. Only a peer's can say that a message was seen, or that
    /// it has been put back since.
    pub(super) fn apply(&mut self, Notice { ids, state, drop_reason }: Notice) {
        for id in ids {
            let Some(sent) = self.messages.get_mut(&id) else { continue };
            let is_believed = match (sent.state, state) {
                (_, Seen) | (Seen, Queued) => sent.recipient.kind == RecipientKind::Peer,
                _ => !sent.state.is_final(),
            };
            if is_believed {
                (sent.state, sent.drop_reason) = (state, drop_reason.clone());
                sent.queued_at = clock::now();
            }
        }
    }

    pub(super) fn mark_seen(&mut self, ids: &[String]) {
        for id in ids {
            let Some(sent) = self.messages.get_mut(id) else { continue };
            (sent.state, sent.drop_reason) = (Seen, None);
        }
    }

    /// Refuses the message if it has been in the queue since before that time.
    pub(super) fn mark_blocked(&mut self, id: &str, until: Timestamp) {
        let sent = self.messages.get_mut(id);
        if let Some(sent) = sent.filter(|it| it.state == Queued && it.queued_at <= until) {
            sent.state = Refused;
        }
    }
}

impl Outgoing {
    /// Fails if the message can no longer arrive.
    pub(super) fn check_may_arrive(&self) -> Result<()> {
        use DropReason::{Duplicate, Other, QueueFull, RateLimited, SessionEnded, TooLarge};
        let to_user = "That is its user's decision, so ask them";
        let later = "Send it again later";
        let reword = || format!("Reword it, or wait {:?}", releases::REPEAT_WINDOW);
        let unknown = |word| format!("its reason is {:.40}", format!("{word:?}"));
        let (cause, remedy) = match (self.state, &self.drop_reason) {
            (Queued | Held | Seen, _) => return Ok(()),
            (Refused, _) => ("its settings, a hook or its user do not accept it", to_user),
            (Expired, _) => ("it was held, and never approved", to_user),
            (Dropped, Some(Duplicate)) => ("it is a duplicate of the one before", &*reword()),
            (Dropped, Some(RateLimited)) => ("the sender is rate-limited", later),
            (Dropped, Some(QueueFull)) => ("its queue is full", later),
            (Dropped, Some(TooLarge)) => ("it is too large", "Send a file's path instead"),
            (Dropped, Some(Other(word))) => (&*unknown(word), later),
            (Dropped, Some(SessionEnded) | None) => {
                ("it has ended", "Send it to a running session")
            }
        };
        Err(self.error(ErrorKind::Conflict, &format!(": {cause}"), remedy))
    }

    /// The error of a wait that reached its deadline.
    pub(super) fn still_unseen(&self) -> Error {
        self.timed_out("was not seen", "Wait again")
    }

    /// The error of an ask that reached its deadline.
    pub(super) fn still_unanswered(&self) -> Error {
        self.timed_out("was not answered", "Call `receive` for a late reply")
    }

    fn timed_out(&self, for_what: &str, advice: &str) -> Error {
        use RecipientKind::{Peer, Session, Unrecorded};
        let remedy = match (self.state, self.recipient.kind) {
            (Held, _) => "Its user must approve it, or set `crossSessionInbound` to `accept`",
            (Seen, _) => advice,
            (_, Unrecorded) => "Without a record of the recipient, only bad news can come",
            (_, Peer) => &format!("{advice}: it has not received the message yet"),
            (_, Session) => {
                &format!("{advice}: a session reads it after its running tool call or open dialog")
            }
        };
        self.error(ErrorKind::Timeout, &format!(", and {for_what} in time"), remedy)
    }

    fn error(&self, kind: ErrorKind, detail: &str, remedy: &str) -> Error {
        let reason = format!("the message to {:?} is {}{detail}", self.recipient.label, self.state);
        Error::new(kind, reason, remedy.to_owned()).at(&self.recipient.socket)
    }
}
