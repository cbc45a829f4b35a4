//! Which changes must wait, so that no entry gets ahead of an earlier one that is still unwritten.
//!
//! - A client writes the team's files at once, and its transcript a moment later.
//! - A busy client empties its inbox, and shows that mail only after its turn. If it may have taken a
//!   row that was never read here, later rows wait until that mail has been shown.

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use jiff::Timestamp;

use super::{Change, Changes, Follower};
use crate::{
    clock::{after, apart, between},
    format::releases::TRANSCRIPT_DELAY,
    model::{Payload, TeamConfig},
    session::steps::{Step, StepContent},
    team::mail::ledger::{KnownMessage, ReplacedInbox, Stored},
};

/// How far a file's time can trail the clock.
pub(super) const CLOCK_TICK: Duration = Duration::from_millis(10);

/// An inbox that nobody has attended to for this long may have been filled and emptied meanwhile.
const UNATTENDED: Duration = Duration::from_millis(500);

/// How long an idle client takes to show the mail that it has taken, with time to spare.
const SHOWING: Duration = Duration::from_secs(1);

/// A client that has left a row in its inbox for this long is not taking any.
const TAKING: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Holds {
    /// When the inboxes were last read or watched. `None` before a new timeline's first look.
    pub(super) attended_at: Option<Timestamp>,
    /// The members that have been seen to run a client. One's last rows can follow its removal.
    clients: HashSet<String>,
    /// For each recipient, a time by which it may have taken a row that was never read.
    gaps: HashMap<String, Timestamp>,
}

impl Holds {
    pub(super) fn note_clients(&mut self, config: Option<&TeamConfig>, lead: &str) {
        for member in config.iter().flat_map(|config| &config.members) {
            if member.backend_type.is_some() || member.is_active.is_some() {
                self.clients.insert(member.name.clone());
            }
            if member.is_in_process() {
                self.clients.insert(lead.to_owned());
            }
        }
    }

    /// Another row may have come and gone if nobody was looking, if new rows have replaced the old
    /// ones, or if the inbox was empty and is empty again.
    pub(super) fn note_replaced(&mut self, inbox: ReplacedInbox) {
        let time = inbox.first_new.unwrap_or(inbox.written);
        let was_unattended = self.attended_at.is_some_and(|it| between(it, time) > UNATTENDED);
        if was_unattended || inbox.had_rows == inbox.first_new.is_some() {
            self.gaps.insert(inbox.recipient, time);
        }
    }
}

impl Follower {
    /// Takes what must wait out of those changes, which are in order.
    pub(super) fn take_held(&mut self, changes: &mut Changes, now: Timestamp) -> Changes {
        let mut gaps = std::mem::take(&mut self.holds.gaps);
        gaps.retain(|recipient, gap| self.may_hide_mail(recipient, *gap, now));
        self.holds.gaps = gaps;

        let mut waiting = HashSet::new();
        let must_wait = |(time, change): &mut (Timestamp, Change)| {
            let Change::Sent(number, read_at) = *change else { return false };
            let must_wait = self.must_wait(number, [*time, read_at], now);
            if must_wait {
                waiting.insert(number);
            }
            must_wait
        };
        let mut held = Vec::from_iter(changes.extract_if(.., must_wait));
        // These two hold up all that came after them.
        let blocking = changes.iter().position(|(time, change)| match change {
            Change::TaskFile(_) => self.may_hide_calls(*time, now),
            Change::Step(step) => self.is_ahead_of_its_call(step, now),
            _ => false,
        });
        let rest = changes.split_off(blocking.unwrap_or(changes.len()));
        // A program can answer a request while that still waits for its sender's transcript.
        let answers_held =
            |it| self.messages.missing_request(it).is_some_and(|it| waiting.contains(&it));
        let is_early = |(time, change): &mut (Timestamp, Change)| match *change {
            Change::Sent(number, _) => answers_held(number),
            Change::Taken(number) => {
                let message = self.messages.get(number);
                answers_held(number)
                    || message.is_some_and(|it| self.is_behind(&it.recipient, *time, now))
            }
            _ => false,
        };
        held.extend(changes.extract_if(.., is_early).chain(rest));
        held
    }

    /// Whether the member's client may have yet to write some of what it did before that time.
    pub(super) fn is_behind(&self, member: &str, time: Timestamp, now: Timestamp) -> bool {
        apart(time, now) < TRANSCRIPT_DELAY
            && self.has_client(member)
            && self.written_until(member) < Some(time)
    }

    /// How long the tasks' files that are held now can still wait, if there are any.
    pub(crate) fn task_wait(&self, now: Timestamp) -> Option<Duration> {
        let (time, _) = self.pending.iter().rfind(|(_, it)| matches!(it, Change::TaskFile(_)))?;
        Some((TRANSCRIPT_DELAY + CLOCK_TICK).saturating_sub(between(*time, now)))
    }

    /// Whether a message's row waits for its sender's transcript, or for mail that its recipient hides.
    fn must_wait(&self, number: usize, [sent, read_at]: [Timestamp; 2], now: Timestamp) -> bool {
        let is_in_inbox = |it: &&KnownMessage| it.traces.inbox.is_some() && !it.traces.receipt;
        let Some(message) = self.messages.get(number).filter(is_in_inbox) else { return false };
        let age = between(sent, now).max(apart(read_at, now));
        if self.messages.has_entry(number) {
            return false;
        }
        if message.may_be_from_client {
            let written = self.written_until(&message.sender);
            if written.is_some() || self.has_client(&message.sender) {
                return written < Some(sent) && age <= TRANSCRIPT_DELAY;
            }
        }
        // Someone waits for a request or an answer, and no later frame would show it.
        let is_urgent =
            || Payload::parse(&message.text).is_some_and(|it| it.request_id().is_some());
        let is_left = message.traces.inbox == Some(Stored::Unread) && age > TAKING;
        self.holds.gaps.contains_key(&message.recipient) && !is_left && !is_urgent()
    }

    /// Whether the recipient may still have to show mail that it took by the time of that gap.
    fn may_hide_mail(&self, recipient: &str, gap: Timestamp, now: Timestamp) -> bool {
        let Some(facts) = self.reader.latest_of(recipient) else { return false };
        let is_running = match recipient == self.scope.lead {
            true => self.lead.is_alive == Some(true),
            // Only a client in a process of its own keeps that flag.
            false => {
                self.roster.members.iter().any(|it| it.name == recipient && it.is_active.is_some())
            }
        };
        let may_be_busy = facts.turns.is_open()
            || between(facts.written_until.unwrap_or(gap).max(gap), now) < SHOWING;
        is_running && facts.drains_while_busy && facts.mail_shown_at < Some(gap) && may_be_busy
    }

    /// Whether a task's file of that time can be the sum of calls that no transcript has yet.
    /// Any client can write to any task, whoever owns it.
    fn may_hide_calls(&self, time: Timestamp, now: Timestamp) -> bool {
        let mut clients = self.holds.clients.iter().chain([&self.scope.lead]);
        clients.any(|member| self.is_behind(member, after(time, CLOCK_TICK), now))
    }

    /// Whether it shows a message whose sender's transcript has yet to record the call.
    fn is_ahead_of_its_call(&self, step: &Step, now: Timestamp) -> bool {
        let StepContent::Mail(record) = &step.content else { return false };
        let key = record.row.part("shown", record.number);
        let Some(number) = self.messages.ledger.message_of(key) else { return false };
        let Some(message) = self.messages.get(number) else { return false };
        let is_behind = |sent| self.is_behind(&message.sender, sent, now);
        !self.messages.has_entry(number)
            && !message.traces.call
            && message.timestamp.is_some_and(is_behind)
    }

    fn written_until(&self, member: &str) -> Option<Timestamp> {
        self.reader.latest_of(member)?.written_until
    }

    fn has_client(&self, name: &str) -> bool {
        let is_alive = self.lead.is_alive.filter(|_| name == self.scope.lead);
        is_alive.unwrap_or_else(|| self.holds.clients.contains(name))
    }
}
