//! Sending a question or a request, and waiting for its answer.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;

use super::{participant::Participant, receiver::ReservedMail};
use crate::{
    error::{Error, ErrorKind, Result},
    model::{Draft, Key, Message, Receipt, TeamConfig},
    store::{Operation, timed_out},
    team::mail::Inbox,
};

/// How long a request waits for a lock before it lists the inbox again. Mail that comes while it
/// waits is older than the request, and must not be taken for the answer.
const SENDING: Duration = Duration::from_millis(50);

/// A request that has been sent.
pub(super) struct Exchange<'a> {
    me: &'a Participant,
    pub(super) receipt: Receipt,
    pub(super) reservation: Arc<ReservedMail>,
    mail: LaterMail,
}

/// The mail that comes to an inbox after some moment, even if it is acknowledged and archived at once.
pub(super) struct LaterMail {
    inbox: Inbox,
    earlier: HashMap<Key<String>, Option<Timestamp>>,
    last_part: u64,
    archived: Vec<Message>,
}

impl LaterMail {
    pub(super) fn from_now(op: Operation<'_>, inbox: Inbox) -> Result<Self> {
        let present = inbox.messages_in(op)?;
        let earlier = present.iter().map(|it| (it.owned_key(), it.timestamp)).collect();
        Ok(Self { earlier, last_part: inbox.last_archive_part(op)?, inbox, archived: Vec::new() })
    }

    /// A request that is sent again under its id can have been answered already.
    pub(super) fn reach_back_to(&mut self, request: &Receipt) {
        if request.duplicate {
            self.earlier.retain(|_, time| *time < Some(request.timestamp));
        }
    }

    /// All of it so far, oldest first.
    pub(super) fn read(&mut self, op: Operation<'_>) -> Result<Vec<Message>> {
        let present = self.inbox.messages_in(op)?;
        self.archived.extend(self.inbox.archived_after(op, &mut self.last_part)?);
        let mut seen = HashSet::new();
        let mut is_new = |key: Key<String>| !self.earlier.contains_key(&key) && seen.insert(key);
        let all = self.archived.iter().cloned().chain(present);
        Ok(all.filter(|message| is_new(message.owned_key())).collect())
    }
}

impl Participant {
    /// Sends a request. Until the exchange is dropped, `receive` leaves it the recipient's messages
    /// that `could_answer`.
    pub(super) fn send_request(
        &self,
        wait: Operation<'_>,
        to: &str,
        request: Draft,
        could_answer: fn(&Message) -> bool,
    ) -> Result<Exchange<'_>> {
        self.start_receiving(wait.one_look(), &*self.config(wait.one_look())?)?;
        let receiver = self.receiver(wait.one_look())?;
        let sending = wait.restarted(wait.remaining());
        loop {
            let mut mail = LaterMail::from_now(wait.one_look(), self.inbox())?;
            let reservation =
                receiver.reserve(to, could_answer, mail.earlier.keys().cloned().collect())?;
            let op = self.team.store.begin_for(SENDING.min(sending.remaining()));
            match self.send_in(op, to, request.clone()) {
                Err(error) if error.is_busy() && sending.pause(Duration::from_millis(1))? => {}
                Err(error) => return Err(error),
                Ok(receipt) => {
                    mail.reach_back_to(&receipt);
                    return Ok(Exchange { me: self, receipt, reservation, mail });
                }
            }
        }
    }
}

impl Exchange<'_> {
    /// The messages since the request that could answer it.
    pub(super) fn candidates(&mut self, op: Operation<'_>) -> Result<Vec<Message>> {
        let mut mail = self.mail.read(op)?;
        mail.retain(|message| self.reservation.covers(message));
        Ok(mail)
    }

    /// The first candidate that `is_answer`. The ones before it are left to `receive`.
    pub(super) fn first(
        &mut self,
        op: Operation<'_>,
        is_answer: impl Fn(&Message, &Receipt) -> bool,
    ) -> Result<Option<Message>> {
        for message in self.candidates(op)? {
            if is_answer(&message, &self.receipt) {
                return Ok(Some(message));
            }
            self.reservation.release(&message)?;
        }
        Ok(None)
    }

    /// Looks until `find` gives the answer, for as long as `may_come` agrees, and marks that read.
    pub(super) fn wait(
        mut self,
        wait: Operation<'_>,
        may_come: impl Fn(&TeamConfig) -> Result<()>,
        mut find: impl FnMut(Operation<'_>, &mut Self) -> Result<Option<Message>>,
    ) -> Result<Message> {
        let (me, inbox, to) = (self.me, self.me.inbox(), self.receipt.recipient.clone());
        let answer = wait.wait_on(&[&me.team.files.config, inbox.path()], |op| {
            // The roster is read first, so that an answer sent before its sender left is not missed.
            let may_come = me.config(op).and_then(|it| me.check_membership(&it).and(may_come(&it)));
            match find(op, &mut self)? {
                Some(answer) => Ok(Some(answer)),
                None => may_come.map(|()| None),
            }
        });
        let no_answer = || {
            let error = timed_out(format!("{to} did not answer in time")).at(inbox.path());
            me.team.explain_timeout(error, &to)
        };
        let mut answer =
            answer.and_then(|answer| answer.ok_or_else(no_answer)).map_err(Error::after_send)?;
        if !answer.read {
            match self.take(&answer) {
                Err(error) if error.kind() == ErrorKind::Cancelled => {
                    return Err(error.after_send());
                }
                // Should marking fail, the answer is still worth having. It says that it is unread.
                taken => answer.read = taken.is_ok(),
            }
        }
        Ok(answer)
    }

    /// Marks a message read that the caller is about to get.
    pub(super) fn take(&self, message: &Message) -> Result<()> {
        let (inbox, op) = (self.me.inbox(), self.me.team.store.begin());
        // This comes first, so that the message stays where it can be marked unread again.
        inbox.archive_if_due(op);
        if inbox.mark_delivered(op, &[message])? > 0 {
            inbox.unmark_if_abandoned(op, message);
        }
        Ok(())
    }
}
