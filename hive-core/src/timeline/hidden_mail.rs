//! When a new row of an inbox can be told of, without getting ahead of something earlier.
//!
//! - An agent's row is in the inbox a moment before its transcript has what it did until then.
//! - A busy client empties its inbox, and shows that mail only after its turn. If it may have taken a
//!   row that was never read here, later rows wait until that mail has been shown.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::messages::{Label, Messages};
use crate::{
    clock,
    format::releases::TRANSCRIPT_DELAY,
    model::Message,
    transcripts::{Progress, Stored, TranscriptSteps},
};

/// An inbox that nobody has attended to for this long may have been filled and emptied meanwhile.
const UNATTENDED: Duration = Duration::from_millis(500);

/// How long an idle client takes to show the mail that it has taken, with time to spare.
const SHOWING: Duration = Duration::from_secs(1);

/// A client that has left a row in its inbox for this long is not taking any.
const TAKING: Duration = Duration::from_secs(3);

/// A message whose send has been read, and that may not have been told of yet.
pub(super) struct Arrival {
    label: Label,
    sent: Timestamp,
    read_at: Instant,
    waits_for: Awaited,
}

enum Awaited {
    Nothing,
    /// That sender's transcript. If it has none, the same as below for the second name.
    Sender(String, Option<String>),
    /// The mail that this recipient may be hiding.
    Recipient(String),
}

impl Arrival {
    pub(super) fn at_once(label: Label, sent: Timestamp) -> Self {
        Self { label, sent, read_at: Instant::now(), waits_for: Awaited::Nothing }
    }

    pub(super) fn of_row(row: &Message, recipient: Option<&str>, sent: Timestamp) -> Self {
        // Someone is waiting for a request or an answer, and no later frame tells of it.
        let is_urgent = row.payload.as_ref().is_some_and(|payload| payload.request_id().is_some());
        let waits_for = match recipient {
            Some(recipient) if row.may_be_from_client() => Awaited::Sender(
                row.sender.clone(),
                Some(recipient.to_owned()).filter(|_| !is_urgent),
            ),
            Some(recipient) if !is_urgent => Awaited::Recipient(recipient.to_owned()),
            _ => Awaited::Nothing,
        };
        Self { waits_for, ..Self::at_once(0, sent) }
    }

    pub(super) fn labelled(self, label: Label) -> Self {
        Self { label, ..self }
    }
}

/// An inbox that has changed, and has none of the rows that it had.
pub(super) struct InboxChange {
    pub(super) recipient: String,
    pub(super) written: Timestamp,
    pub(super) has_lost_rows: bool,
    /// When the first of its new rows was sent.
    pub(super) first_new: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct Arrivals {
    /// When the inboxes were last read or watched. `None` before a new timeline's first look.
    pub(super) attended_at: Option<Timestamp>,
    waiting: Vec<Arrival>,
    /// For each recipient, a time by which it may have taken a row that was never read.
    gaps: HashMap<String, Timestamp>,
}

impl Arrivals {
    pub(super) fn add(&mut self, arrivals: Vec<Arrival>, changes: Vec<InboxChange>) {
        self.waiting.extend(arrivals);
        for InboxChange { recipient, written, has_lost_rows, first_new } in changes {
            let is_unattended =
                |until| self.attended_at.is_some_and(|it| clock::between(it, until) > UNATTENDED);
            let is_gap = match first_new {
                Some(sent) => has_lost_rows || is_unattended(sent),
                None => !has_lost_rows || is_unattended(written),
            };
            if is_gap {
                self.gaps.insert(recipient, first_new.unwrap_or(written));
            }
        }
    }

    pub(super) fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(super) fn holds(&self, label: Label) -> bool {
        self.waiting.iter().any(|arrival| arrival.label == label)
    }

    pub(super) fn take_all(&mut self) -> Vec<(Timestamp, Label)> {
        self.waiting.drain(..).map(|arrival| (arrival.sent, arrival.label)).collect()
    }

    /// The messages that can be told of now. `is_running` says whether a member has a live client
    /// in a process of its own, and `has_client` whether it has any.
    pub(super) fn take_ready(
        &mut self,
        messages: &Messages,
        steps: &TranscriptSteps,
        is_running: impl Fn(&str) -> bool,
        has_client: impl Fn(&str) -> bool,
    ) -> Vec<(Timestamp, Label)> {
        let now = clock::now();
        self.gaps.retain(|recipient, gap| {
            steps.progress(recipient).is_some_and(|it| may_hide_mail(it, *gap, now))
                && is_running(recipient)
        });
        let is_ready = |arrival: &mut Arrival| {
            let age = clock::between(arrival.sent, now).max(arrival.read_at.elapsed());
            let traces = messages.traces(arrival.label);
            let is_left = traces.inbox == Some(Stored::Unread) && age > TAKING;
            let is_clear = |recipient: &String| !self.gaps.contains_key(recipient) || is_left;
            messages.is_told(arrival.label)
                || match &arrival.waits_for {
                    Awaited::Nothing => true,
                    Awaited::Recipient(recipient) => is_clear(recipient),
                    Awaited::Sender(sender, recipient) => match steps.progress(sender) {
                        Some(progress) => progress.latest >= arrival.sent || age > TRANSCRIPT_DELAY,
                        None if has_client(sender) => age > TRANSCRIPT_DELAY,
                        None => recipient.as_ref().is_none_or(is_clear),
                    },
                }
        };
        self.waiting.extract_if(.., is_ready).map(|it| (it.sent, it.label)).collect()
    }
}

fn may_hide_mail(recipient: &Progress, gap: Timestamp, now: Timestamp) -> bool {
    let may_be_busy =
        recipient.is_in_turn || clock::between(gap.max(recipient.latest), now) < SHOWING;
    recipient.drains_while_busy && recipient.turn_started < Some(gap) && may_be_busy
}
