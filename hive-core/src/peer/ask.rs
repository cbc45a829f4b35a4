//! Asking a session, and waiting for its reply or for the end of its turn.

use std::{slice, sync::Arc, time::Duration};

use super::{
    Peer,
    recipient::{Recipient, RecipientKind},
    send::{PeerDraft, SendPurpose},
};
use crate::{
    clock,
    error::{Error, ErrorKind, Result},
    format::socket::address_of,
    model::{Destination, PeerMessage, PeerMessageState, PeerSendOptions, TurnOutcome},
    session::steps::final_text_of,
    store::{Operation, timed_out},
};

impl Peer {
    /// Sends a question, and gives the reply, or else the final text of the turn that took it.
    ///
    /// A message names no question, so the reply is the first that the recipient sends after it has
    /// seen this one. For the same reason, asks to one recipient run one at a time, and after one
    /// that gave up, the next waits for the end of the turn that took it. Other messages are left for
    /// [`receive`](Self::receive), as is a reply that comes too late.
    ///
    /// A `Stop` hook can carry a turn on. So while the session stays busy without a further row, a
    /// text is taken as final only after 2 s, or after 30 s if no earlier turn was found.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let hive = hive_core::Hive::open(&root)?;
    /// # use std::time::Duration;
    /// # #[cfg(unix)] {
    /// # let (me, other) = (hive.peer("ci")?, hive.peer("editor")?);
    /// # let session = other.address().to_owned();
    /// # let editor = std::thread::spawn(move || other.reply(&other.receive(Duration::MAX)?[0], "Yes"));
    /// let answer = me.ask(&session, "Is it safe?", Duration::from_secs(60))?;
    /// assert_eq!(answer.text, "Yes");
    /// # editor.join().unwrap()?;
    /// # }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`send`](Self::send) and [`wait_until_seen`](Self::wait_until_seen). Also `conflict`
    /// if the turn fails, is interrupted or ends without a word, and `not_found` if the recipient
    /// ends without an answer. `unsupported` in place of `timeout` if there is a text, but the release
    /// does not tell whether its `Stop` hooks have accepted that. [`written`](crate::Error::written)
    /// says whether it has the question, or may still get it.
    pub fn ask(
        &self,
        to: impl Into<Destination>,
        text: &str,
        timeout: Duration,
    ) -> Result<PeerMessage> {
        self.ask_with(to, text, timeout, PeerSendOptions::new())
    }

    /// [`ask`](Self::ask), with options.
    pub fn ask_with(
        &self,
        to: impl Into<Destination>,
        text: &str,
        timeout: Duration,
        options: PeerSendOptions,
    ) -> Result<PeerMessage> {
        let wait = self.store.begin_for(timeout);
        let recipient = self.recipient(wait.one_look(), &to.into())?;
        let asking = self.endpoint().wait(wait, true, |op| {
            let asking = self.endpoint().without_reading(|_| recipient.asking.try_lock())?;
            let is_free = asking.is_some() && self.settle_last_question(op, &recipient)?;
            Ok(asking.filter(|_| is_free))
        })?;
        let _asking = asking.ok_or_else(|| {
            timed_out(format!("an earlier question to {:?} is still unanswered", recipient.label))
                .with_remedy("Ask again once the turn that took it has ended")
        })?;
        let question = PeerDraft { text, options, purpose: SendPurpose::Question };
        let answer = self.exchange(wait, &recipient, question);
        if answer.is_ok() || recipient.kind != RecipientKind::Session {
            recipient.following.lock()?.question = None;
        }
        // If the peer has been closed, nothing is reserved any more.
        let _ = self.endpoint().without_reading(|open| {
            open.mailbox.release(&recipient.socket);
            open.wake();
        });
        if let Ok(reply @ PeerMessage { is_final_text: false, .. }) = &answer {
            self.put_back_if_abandoned(wait, slice::from_ref(reply), &[]);
        }
        answer
    }

    /// Forgets a question whose ask gave up, once no reply to it can come any more. Until then it
    /// gives false, since that reply would pass for the answer to the next.
    fn settle_last_question(&self, op: Operation<'_>, to: &Recipient) -> Result<bool> {
        let last = op.wait_for_lock(&to.following)?.question.as_ref().map(|it| it.id.clone());
        let Some(id) = last else { return Ok(true) };
        let has_ended = self.look_at(op, to, &id)?;
        let sent = Error::unless_not_found(self.known(&id))?;
        let mut following = op.wait_for_lock(&to.following)?;
        let is_open = sent.is_some_and(|sent| match sent.state {
            PeerMessageState::Queued => !following.keeps_no_transcript(sent.queued_at),
            _ => sent.check_may_arrive().is_ok(),
        });
        following.question.take_if(|it| has_ended || !is_open || it.turn.end.is_some());
        Ok(following.question.is_none())
    }

    fn exchange(
        &self,
        wait: Operation<'_>,
        to: &Arc<Recipient>,
        question: PeerDraft<'_>,
    ) -> Result<PeerMessage> {
        let id = self.send_in(wait, to, question)?.id;
        let mut may_arrive = true;
        let answer = self.endpoint().wait(wait, true, |op| {
            let has_ended = self.look_at(op, to, &id)?;
            if let Some(answer) = self.take_answer(op, to, &id, has_ended)? {
                return Ok(Some(answer));
            }
            self.known(&id)?.check_may_arrive().inspect_err(|_| may_arrive = false)?;
            if has_ended { Err(to.ended()) } else { Ok(None) }
        });
        let no_answer = || {
            let hides_end = to.following.lock()?.hides_end;
            Err(if hides_end { hidden_end(to) } else { self.known(&id)?.still_unanswered() })
        };
        let answer = answer.and_then(|answer| answer.map_or_else(no_answer, Ok));
        answer.map_err(|error| if may_arrive { error.after_send() } else { error })
    }

    /// The transcript has been read before the socket, so a reply comes before its turn's end.
    fn take_answer(
        &self,
        op: Operation<'_>,
        to: &Recipient,
        id: &str,
        has_ended: bool,
    ) -> Result<Option<PeerMessage>> {
        let following = op.wait_for_lock(&to.following)?;
        let Some(question) = &following.question else { return Ok(None) };
        let turn_end = question.turn.end.clone();
        let has_ended_in_turn =
            has_ended && turn_end.as_ref().is_none_or(|end| end.outcome == TurnOutcome::CutOff);
        let reply = self.endpoint().with(|open| {
            if open.mailbox.release_ids(&to.socket, &question.earlier_sends) {
                open.wake();
            }
            let is_seen = open.outbox.get(id).is_ok_and(|it| it.state == PeerMessageState::Seen);
            open.mailbox.take_answer(&to.socket, |reply| match to.kind {
                RecipientKind::Session if following.is_silent() => {
                    has_ended || following.keeps_no_transcript(reply.timestamp)
                }
                RecipientKind::Session if has_ended_in_turn => is_seen,
                RecipientKind::Session => is_seen && question.is_from_its_turn(reply),
                RecipientKind::Peer => is_seen,
                RecipientKind::Unrecorded => true,
            })
        })?;
        self.endpoint().tell(reply.as_slice(), PeerMessageState::Seen, None);
        // A session that has ended in the turn has no final text, and the caller reports its end.
        let Some(end) = turn_end.filter(|_| reply.is_none() && !has_ended_in_turn) else {
            return Ok(reply);
        };
        Ok(Some(PeerMessage {
            id: format!("turn-{id}"),
            sender: to.label.clone(),
            text: final_text_of(&format!("{:?}", to.label), end.outcome, end.text, end.error)?,
            timestamp: clock::now(),
            reply_to: Some(address_of(&to.socket)),
            is_final_text: true,
        }))
    }
}

fn hidden_end(to: &Recipient) -> Error {
    let reason = format!(
        "{:?} has sent no reply, and its release does not tell whether a stop hook has let its turn end",
        to.label
    );
    let remedy = "Restart it with a newer client, or ask it to reply with SendMessage";
    Error::new(ErrorKind::Unsupported, reason, remedy).at(&to.socket)
}
