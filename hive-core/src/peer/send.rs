//! Sending a message, and learning what becomes of it.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use super::{
    Peer, new_id,
    outbox::Outgoing,
    question::Question,
    recipient::{Recipient, RecipientKind},
};
use crate::{
    clock,
    error::{Error, Result},
    format::socket::{Notice, message_lines},
    model::{Destination, DropReason, PeerMessage, PeerMessageState, PeerReceipt, PeerSendOptions},
    session::SessionTail,
    store::{Operation, socket},
};

/// A message that is about to be sent.
pub(super) struct PeerDraft<'a> {
    pub(super) text: &'a str,
    pub(super) options: PeerSendOptions,
    pub(super) purpose: SendPurpose<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SendPurpose<'a> {
    Note,
    Question,
    /// To the message with that id.
    Reply(&'a str),
}

impl Peer {
    /// Writes a message to a session or to another peer. The receipt is no proof that it arrives:
    /// use [`wait_until_seen`](Self::wait_until_seen) for that.
    ///
    /// The client drops bursts, so after about 30 messages a send waits two seconds for its turn.
    ///
    /// # Errors
    ///
    /// `not_found` if the recipient is not running, `ambiguous` if several have that name, and
    /// `unsupported` if it has no socket. `timeout` if its turn would come after a timeout that was
    /// set. After any error, nothing has been sent.
    pub fn send(&self, to: impl Into<Destination>, text: &str) -> Result<PeerReceipt> {
        self.send_with(to, text, PeerSendOptions::new())
    }

    /// [`send`](Self::send), with options.
    pub fn send_with(
        &self,
        to: impl Into<Destination>,
        text: &str,
        options: PeerSendOptions,
    ) -> Result<PeerReceipt> {
        self.send_draft(&to.into(), PeerDraft { text, options, purpose: SendPurpose::Note })
    }

    /// Sends to the address that a message came from.
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send), and `invalid_input` if the message gives no address.
    pub fn reply(&self, message: &PeerMessage, text: &str) -> Result<PeerReceipt> {
        let no_address = || Error::invalid("the message has no reply address", "Use `send`");
        let to = message.reply_to.as_ref().ok_or_else(no_address)?;
        let (options, purpose) = (PeerSendOptions::new(), SendPurpose::Reply(&message.id));
        self.send_draft(&to.into(), PeerDraft { text, options, purpose })
    }

    /// What has become of a message, as far as is known now.
    ///
    /// The client reports the first of several drops at once, and the others up to 5 s later. A
    /// message that a hook has blocked is `refused` once the session has been idle for 2 s, and a
    /// headless session loses those that it took together with it. At an address that no record
    /// names, no message is ever `seen`.
    ///
    /// ```
    /// use hive_core::{DropReason, PeerMessageState};
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// # #[cfg(unix)] {
    /// let (me, other) = (hive.peer("ci")?, hive.peer("editor")?);
    /// let receipt = me.send(other.address(), "The build is red")?;
    /// assert_eq!(me.message_state(&receipt)?, PeerMessageState::Queued);
    /// other.close()?;
    /// assert_eq!(me.message_state(&receipt)?, PeerMessageState::Dropped);
    /// assert_eq!(me.drop_reason(&receipt)?, Some(DropReason::SessionEnded));
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` for another peer's receipt.
    pub fn message_state(&self, receipt: &PeerReceipt) -> Result<PeerMessageState> {
        Ok(self.outgoing(self.store.begin().one_look(), &receipt.id)?.0.state)
    }

    /// Why a message was dropped. `None` in any other state.
    pub fn drop_reason(&self, receipt: &PeerReceipt) -> Result<Option<DropReason>> {
        Ok(self.outgoing(self.store.begin().one_look(), &receipt.id)?.0.drop_reason)
    }

    /// Waits until the recipient has seen the message. It waits on while the message is held.
    ///
    /// # Errors
    ///
    /// `conflict`, with the cause, as soon as the message is dropped, refused or expired. `timeout`,
    /// with its state, at the deadline. `not_found` if a recipient without a record has ended.
    pub fn wait_until_seen(
        &self,
        receipt: &PeerReceipt,
        timeout: Duration,
    ) -> Result<PeerMessageState> {
        let wait = self.store.begin_for(timeout);
        let seen = self.endpoint().wait(wait, true, |op| {
            let (sent, has_ended) = self.outgoing(op, &receipt.id)?;
            sent.check_may_arrive()?;
            match sent.state {
                PeerMessageState::Seen => Ok(Some(sent.state)),
                _ if has_ended => Err(sent.recipient.ended()),
                _ => Ok(None),
            }
        })?;
        seen.map_or_else(|| Err(self.known(&receipt.id)?.still_unseen()), Ok)
    }

    /// Gives the same value for as long as a recipient runs, so that its pace and transcript are kept.
    pub(super) fn recipient(&self, op: Operation<'_>, to: &Destination) -> Result<Arc<Recipient>> {
        self.endpoint().check_open()?;
        let found = Arc::new(Recipient::find(op, to)?);
        if found.socket == self.endpoint().socket {
            return Err(Error::invalid("a peer cannot write to itself", "Name another recipient"));
        }
        let mut recipients = self.shared.recipients.lock()?;
        let known = recipients.get(&found.socket).and_then(Weak::upgrade);
        if let Some(known) = known.filter(|known| known.process == found.process) {
            return Ok(known);
        }
        recipients.retain(|_, known| known.strong_count() > 0);
        recipients.insert(found.socket.clone(), Arc::downgrade(&found));
        Ok(found)
    }

    fn send_draft(&self, to: &Destination, draft: PeerDraft<'_>) -> Result<PeerReceipt> {
        let op = self.store.begin();
        self.send_in(op, &self.recipient(op.one_look(), to)?, draft)
    }

    pub(super) fn send_in(
        &self,
        op: Operation<'_>,
        recipient: &Arc<Recipient>,
        PeerDraft { text, options, purpose }: PeerDraft<'_>,
    ) -> Result<PeerReceipt> {
        let (endpoint, id) = (self.endpoint(), new_id());
        socket::check_own(&recipient.socket)?;
        let address = endpoint.address_for(op, &recipient.socket)?;
        let answers = match (purpose, recipient.kind) {
            (SendPurpose::Reply(id), RecipientKind::Peer) => Some(id),
            _ => None,
        };
        let token = options.token.as_ref().map(|it| &*it.0);
        let lines = message_lines([&id, self.name(), &address], text, token, answers, op.limits())?;
        let delay = self.store.begin_for(recipient.reserve_send(op)?);
        // This sleeps through the delay, unless the peer is closed or the call cancelled.
        let slept = endpoint.wait(delay, false, |_| endpoint.check_open().map(|()| None::<()>));
        if let Err(error) = slept {
            return recipient.release_send().and(Err(error));
        }

        let op = op.one_look();
        self.track(op, recipient, &id, purpose == SendPurpose::Question)?;
        let timestamp = clock::now();
        if let Err(error) = socket::write_to(op, &recipient.socket, &lines) {
            return endpoint.without_reading(|open| open.outbox.forget(&id)).and(Err(error));
        }
        Ok(PeerReceipt { id, recipient: recipient.label.clone(), text: text.to_owned(), timestamp })
    }

    /// Starts to track a message before it is written, since news of it can come before the write returns.
    fn track(&self, op: Operation<'_>, to: &Arc<Recipient>, id: &str, asks: bool) -> Result<()> {
        let mut following = op.wait_for_lock(&to.following)?;
        let is_followed = || self.endpoint().without_reading(|open| open.outbox.awaits(to));
        if to.kind == RecipientKind::Session && following.question.is_none() && !is_followed()? {
            let record = to.record(op)?.ok_or_else(|| to.ended())?;
            following.tail = Some(SessionTail::from_now(op, &record.session_id)?);
        }
        if asks {
            following.question = Some(Question::new(id));
        }
        self.endpoint().with(|open| {
            open.outbox.add(id, to);
            if asks {
                open.mailbox.reserve(&to.socket, id);
            }
        })
    }

    /// The message's state after a look at its recipient, and whether that look found it ended.
    fn outgoing(&self, op: Operation<'_>, id: &str) -> Result<(Outgoing, bool)> {
        op.check_cancelled()?;
        let sent = self.known(id)?;
        let has_ended = !sent.state.is_final() && self.look_at(op, &sent.recipient, id)?;
        Ok((self.known(id)?, has_ended))
    }

    pub(super) fn known(&self, id: &str) -> Result<Outgoing> {
        self.endpoint().with(|open| open.outbox.get(id))?
    }

    /// Takes in what the recipient has been shown, and says whether it has ended. If the message `id`
    /// is still unseen, it is refused once a hook has blocked it, and dropped once the recipient ends.
    pub(super) fn look_at(&self, op: Operation<'_>, to: &Recipient, id: &str) -> Result<bool> {
        // Asked first, so that all that it wrote before its end is among what is read.
        let (now, has_ended) = (clock::now(), to.has_ended()?);
        let mut following = op.wait_for_lock(&to.following)?;
        let record = to.record(op)?;
        let shown = following.read(op, record.as_ref(), has_ended, now)?;
        self.endpoint().without_reading(|open| open.outbox.mark_seen(&shown))?;
        if let Some(until) = record.and_then(|record| following.blocked_until(&record)) {
            self.endpoint().with(|open| open.outbox.mark_blocked(id, until))?;
        }
        if has_ended && to.kind != RecipientKind::Unrecorded {
            let (state, drop_reason) = (PeerMessageState::Dropped, Some(DropReason::SessionEnded));
            let notice = Notice { ids: vec![id.to_owned()], state, drop_reason };
            self.endpoint().with(|open| open.outbox.apply(notice))?;
        }
        Ok(has_ended)
    }
}
