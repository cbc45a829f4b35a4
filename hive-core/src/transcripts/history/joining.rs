//! Which message a trace belongs to.
//!
//! A message has at most one trace of each kind, so two traces of one kind are two messages.
//! Frames carry no id, and older sends none either: those are paired by content, order and time.

use jiff::{SignedDuration, Timestamp};

use super::table::{KnownMessage, MessageTable, Position, Stored, Traces, millisecond};
use crate::{
    model::{MessageRoute, MessageState},
    transcripts::index::records::Shown,
};

/// How far apart the times in two records of one send can be, such as an inbox row and a tool call.
const NEAR: SignedDuration = SignedDuration::from_secs(5);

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

    /// Whether a message with these could be the one in that frame. A row that the client has yet
    /// to remove may be a later message with the same text, so its pairing waits for the removal.
    fn awaits(self, frame: Self) -> bool {
        let is_waiting = frame.frame == Some(Shown::Drained) && self.inbox == Some(Stored::Unread);
        self.frame.is_none() && !is_waiting && !(self.has_own_id && frame.has_own_id)
    }
}

impl MessageTable {
    /// Adds a row, a call or a receipt, and gives its message. A call lasts `until` its result.
    pub(crate) fn add_sending(&mut self, new: KnownMessage, until: Option<Timestamp>) -> usize {
        let number = self.new_number();
        self.add_numbered(number, new, until)
    }

    /// The same, with the number that the message gets if it is not known yet.
    pub(super) fn add_numbered(
        &mut self,
        new_number: usize,
        new: KnownMessage,
        until: Option<Timestamp>,
    ) -> usize {
        let content = new.content_key();
        let may_lack_id = new.traces.call || new.traces.log.is_some() || !new.traces.has_own_id;
        let nearest = || may_lack_id.then(|| self.nearest(&new, content, until)).flatten();
        let Some(number) = self.same_id(&new).or_else(nearest) else {
            self.insert(new_number, new, content);
            self.find_frame(new_number);
            return new_number;
        };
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
        });
        number
    }

    /// Adds frames, oldest first. Each confirms the oldest message that was sent before it.
    pub(super) fn add_frames(&mut self, frames: Vec<KnownMessage>) {
        let mut unpaired = Vec::new();
        for frame in frames {
            let content = frame.content_key();
            match self.sent_before(&frame, content, frame.traces) {
                Some(number) => self.confirm(number, frame),
                None => unpaired.push((frame, content)),
            }
        }
        for (frame, content) in unpaired {
            match self.marked_read(&frame, content) {
                Some(number) => self.confirm(number, frame),
                None => {
                    let number = self.new_number();
                    self.insert(number, frame, content);
                }
            }
        }
    }

    /// Has a frame confirm its message, and gives that, for a caller that cannot correct itself
    /// later. With `may_precede_removal`, that can be a row which is still unread.
    pub(crate) fn pair_frame(
        &mut self,
        frame: &KnownMessage,
        may_precede_removal: bool,
    ) -> Option<usize> {
        let content = frame.content_key();
        let unread = || {
            let as_undrained = Traces { frame: Some(Shown::Framed), ..frame.traces };
            self.sent_before(frame, content, as_undrained).filter(|_| may_precede_removal)
        };
        let taken = self.sent_before(frame, content, frame.traces);
        let number = taken.or_else(|| self.marked_read(frame, content)).or_else(unread)?;
        self.confirm(number, frame.clone());
        Some(number)
    }

    /// A message like that one which has been shown, and whose row is still in its inbox.
    pub(crate) fn shown_row_like(&self, message: &KnownMessage) -> Option<usize> {
        let fits = |traces: Traces| {
            traces.inbox.is_some_and(|row| row != Stored::Gone) && traces.frame.is_some()
        };
        Some(self.oldest(message.content_key(), fits)?.1)
    }

    /// Pairs a message with a frame that was read before the message was known, or was taken.
    pub(crate) fn find_frame(&mut self, number: usize) {
        let Some((message, content)) = self.get(number).zip(self.content_of(number)) else {
            return;
        };
        let frame = self.unpaired_frame(message, content).and_then(|frame| self.remove(frame));
        frame.into_iter().for_each(|frame| self.confirm(number, frame));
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

    /// The message with the frame's id, or else the oldest one before it that awaits such a frame.
    fn sent_before(&self, frame: &KnownMessage, content: u64, kind: Traces) -> Option<usize> {
        let by_id = || self.with_id_of(frame, |known| known.traces.frame.is_none());
        let is_earlier =
            |(time, _): &Position| frame.timestamp.is_none() || *time <= frame.timestamp;
        let oldest = || self.oldest(content, |traces| traces.awaits(kind)).filter(is_earlier);
        frame.traces.has_own_id.then(by_id).flatten().or_else(|| Some(oldest()?.1))
    }

    /// A row that is marked read has been taken, even if its sender's clock says "not yet".
    fn marked_read(&self, frame: &KnownMessage, content: u64) -> Option<usize> {
        let is_marked =
            |traces: Traces| traces.awaits(frame.traces) && traces.inbox == Some(Stored::Read);
        Some(self.oldest(content, is_marked)?.1)
    }

    fn confirm(&mut self, number: usize, frame: KnownMessage) {
        self.change(number, |message| {
            message.label = message.label.or(frame.label);
            message.traces.frame = frame.traces.frame;
            // Its sender knew only the session's name or address.
            if message.route == MessageRoute::Session {
                message.recipient = frame.recipient;
            }
        });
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
