//! Which message a trace belongs to.
//!
//! A message has at most one trace of each kind, so two traces of one kind are two messages.
//! Frames carry no id, and older sends none either: those are paired by content, order and time.

use jiff::{SignedDuration, Timestamp};

use super::{
    message::{KnownMessage, Stored, Traces},
    table::{MessageTable, Position, millisecond},
};
use crate::{
    format::{fingerprint, journal::SourceKey, transcript::direct::Shown},
    model::{MessageRoute, MessageState},
};

/// How many of the frames after one are looked at, to check that it is the row that it looks like.
const LOOKAHEAD: usize = 64;

/// How far apart the times in two records of one send can be, such as an inbox row and a tool call.
const NEAR: SignedDuration = SignedDuration::from_secs(5);

/// A frame that the ledger has yet to take in, with its [`content_key`](KnownMessage::content_key).
pub(super) struct NewFrame {
    pub(super) key: SourceKey,
    pub(super) order: Option<Timestamp>,
    pub(super) content: u64,
    pub(super) message: KnownMessage,
}

impl Traces {
    /// Whether a message with these could have left the other, which is one trace of a send.
    fn lacks(self, other: Self) -> bool {
        let both = |has: fn(Self) -> bool| has(self) && has(other);
        self.is_sent()
            && !(both(|it| it.inbox.is_some())
                || both(|it| it.log.is_some())
                || both(|it| it.call)
                || both(|it| it.receipt))
    }

    /// Whether a message with these could be the one in that frame.
    fn awaits(self, frame: Self) -> bool {
        let is_still_queued =
            frame.frame == Some(Shown::AfterRemoval) && self.inbox == Some(Stored::Unread);
        self.frame.is_none() && !is_still_queued && !(self.has_own_id && frame.has_own_id)
    }
}

impl MessageTable {
    /// Adds a row, a call or a receipt, and gives its message. A new one gets the number that has been
    /// `reserved` for it, if any. A call lasts `until` its result.
    pub(super) fn add_sending(
        &mut self,
        reserved: Option<usize>,
        mut new: KnownMessage,
        until: Option<Timestamp>,
    ) -> usize {
        let content = new.content_key();
        let may_lack_id = new.traces.call || new.traces.log.is_some() || !new.traces.has_own_id;
        let nearest = || may_lack_id.then(|| self.nearest(&new, content, until)).flatten();
        if let Some(number) = self.same_id(&new).or_else(nearest) {
            self.change(number, |known| {
                let (old, more) = (known.traces, new.traces);
                known.traces = Traces {
                    inbox: old.inbox.or(more.inbox),
                    log: old.log.or(more.log),
                    call: old.call || more.call,
                    receipt: old.receipt || more.receipt,
                    ..old
                };
                known.summary = known.summary.take().or(new.summary);
                if known.extra.is_empty() {
                    known.extra = new.extra;
                }
            });
            return number;
        }
        // Its frame may have been read first. The sender's own words then replace the frame's.
        let shown = self.unpaired_frame(&new, content);
        if let Some(frame) = shown.and_then(|number| self.remove(number)) {
            new.take_frame(&frame);
        }
        let number = shown.or(reserved).unwrap_or_else(|| self.new_number());
        self.insert(number, new, content);
        number
    }

    /// Adds a frame, and gives its message. The `later` ones are in the order that they were shown.
    pub(super) fn add_frame(&mut self, new: &NewFrame, later: &[NewFrame]) -> usize {
        let (frame, content) = (&new.message, new.content);
        let last_shown = |fits: fn(Traces) -> bool| {
            let is_shown = |traces: Traces| traces.frame.is_some() && fits(traces);
            let shown = self.around(content, Some(Timestamp::MAX), is_shown);
            Some(shown.filter_map(|[last, _]| last).max()?.1)
        };
        if let Some(known) = frame.is_repeat.then(|| last_shown(|_| true)).flatten() {
            return known;
        }
        let awaited = self.shown_by(frame, content);
        if let Some(number) = awaited.filter(|it| !self.is_contradicted(*it, frame, later)) {
            self.change(number, |message| message.take_frame(frame));
            return number;
        }
        // See "shown twice" in `releases`. Such a client leaves the row, so there is no other.
        if matches!(frame.traces.frame, Some(Shown::Framed | Shown::Bare))
            && let Some(known) = last_shown(|it| it.inbox.is_some_and(|row| row != Stored::Gone))
        {
            return known;
        }
        let number = self.new_number();
        self.insert(number, frame.clone(), content);
        number
    }

    /// How far the message of a receipt has come, which this handle need not have sent or read.
    pub(crate) fn state_of(&self, receipt: &KnownMessage) -> MessageState {
        let content = receipt.content_key();
        // An earlier message with that id and text says nothing about this one.
        let is_same = |known: &KnownMessage| {
            has_text_of(known, receipt) && is_near(known.timestamp, receipt.timestamp, None)
        };
        let known =
            self.with_id_of(receipt, is_same).or_else(|| self.nearest(receipt, content, None));
        if let Some(known) = known.and_then(|number| self.get(number)) {
            return known.traces.state();
        }
        // Mail is shown in order, so the frame that confirms a later one like it could be its own.
        let is_shown = |traces: Traces| traces.frame.is_some();
        let is_seen =
            self.around(content, receipt.timestamp, is_shown).any(|[_, after]| after.is_some());
        if is_seen { MessageState::Seen } else { MessageState::Taken }
    }

    fn same_id(&self, new: &KnownMessage) -> Option<usize> {
        let may_join = |known: &KnownMessage| {
            if known.traces.receipt || new.traces.receipt {
                // A receipt has its row's very time.
                millisecond(known.timestamp) == millisecond(new.timestamp)
            } else {
                // A row is new whatever its id, unless another trace of it has only just been read.
                new.traces.inbox.is_none() || is_near(known.timestamp, new.timestamp, None)
            }
        };
        self.with_id_of(new, |known| {
            known.traces.lacks(new.traces) && has_text_of(known, new) && may_join(known)
        })
    }

    fn nearest(&self, new: &KnownMessage, content: u64, until: Option<Timestamp>) -> Option<usize> {
        let time = new.timestamp?;
        let end = until.unwrap_or(time).max(time);
        let fits = |traces: Traces| {
            // A row is read after its call only if its inbox could not be read in time.
            let may_precede = new.traces.inbox.is_none() || (traces.call && !traces.has_own_id);
            traces.lacks(new.traces) && !(traces.has_own_id && new.traces.has_own_id) && may_precede
        };
        let near = self.around(content, Some(time), fits).flatten().flatten();
        let near = near.filter(|(other, _)| is_near(*other, Some(time), Some(end)));
        let gap = |other: Timestamp| other.duration_since(other.clamp(time, end)).abs();
        near.min_by_key(|(other, number)| (other.map(gap), *other, *number))
            .map(|(_, number)| number)
    }

    fn oldest(&self, content: u64, fits: impl Fn(Traces) -> bool) -> Option<Position> {
        self.around(content, None, fits).filter_map(|[_, first]| first).min()
    }

    fn unpaired_frame(&self, message: &KnownMessage, content: u64) -> Option<usize> {
        let by_id =
            self.with_id_of(message, |known| !known.traces.is_sent() && known.traces.has_own_id);
        let fits = |frame: Traces| !frame.is_sent() && message.traces.awaits(frame);
        let first_after =
            || self.around(content, message.timestamp, fits).filter_map(|[_, after]| after).min();
        by_id.or_else(|| Some(first_after()?.1))
    }

    /// The message with the frame's id, or else the oldest one that awaits such a frame.
    fn shown_by(&self, frame: &KnownMessage, content: u64) -> Option<usize> {
        let is_unshown = |known: &KnownMessage| known.traces.frame.is_none();
        if frame.traces.has_own_id
            && let Some(number) = self.with_id_of(frame, is_unshown)
        {
            return Some(number);
        }
        let oldest = |fits: fn(Option<Stored>) -> bool| {
            self.oldest(content, |it| it.awaits(frame.traces) && fits(it.inbox))
        };
        let is_earlier =
            |(time, _): &Position| frame.timestamp.is_none() || *time <= frame.timestamp;
        // A row that is marked read has been taken, even if its sender's clock says "not yet".
        let marked = || oldest(|row| matches!(row, Some(Stored::Read | Stored::Archived)));
        Some(oldest(|_| true).filter(is_earlier).or_else(marked)?.1)
    }

    /// Whether the later frames show that this one is not that message, but earlier mail with the
    /// same text whose row nobody read. Such mail cannot lie between two rows that were neighbours.
    fn is_contradicted(&self, mut number: usize, frame: &KnownMessage, later: &[NewFrame]) -> bool {
        let names = |it: &KnownMessage| fingerprint((&it.sender, &it.recipient));
        let alike = later.iter().take(LOOKAHEAD).filter(|it| names(&it.message) == names(frame));
        for NewFrame { content, .. } in alike {
            let Some(&row) = self.next_row.get(&number) else { return false };
            if self.content_of(row) != Some(*content) {
                return !frame.traces.has_own_id
                    && self.oldest(*content, |it| it.is_sent() && it.frame.is_none()).is_none();
            }
            number = row;
        }
        false
    }
}

impl KnownMessage {
    fn take_frame(&mut self, frame: &Self) {
        self.traces.frame = frame.traces.frame;
        // Its sender knew only the session's name or address.
        if self.route == MessageRoute::Session {
            self.recipient.clone_from(&frame.recipient);
        }
    }
}

/// Senders reuse ids, so the texts must match too. A text that was rebuilt from a tool call is
/// exempt, since it may be inexact.
fn has_text_of(known: &KnownMessage, new: &KnownMessage) -> bool {
    let Traces { inbox, log, call, receipt, .. } = known.traces;
    new.traces.call || (call && inbox.or(log).is_none() && !receipt) || known.text == new.text
}

fn is_near(time: Option<Timestamp>, start: Option<Timestamp>, end: Option<Timestamp>) -> bool {
    time.zip(start).is_some_and(|(time, start)| {
        time.duration_since(time.clamp(start, end.unwrap_or(start))).abs() <= NEAR
    })
}
