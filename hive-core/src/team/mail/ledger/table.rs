//! The messages that a handle knows, indexed so that no lookup depends on how many there are.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    iter,
    ops::Bound,
};

use jiff::Timestamp;

use super::message::{KnownMessage, Traces};
use crate::team::files::{KEPT_BYTES, KEPT_MESSAGES};

/// How many messages with one id are looked at, on each side of a time. Senders reuse ids.
const NEIGHBOURS: usize = 16;

/// A time, and a count among the entries of that millisecond. Unlike an index, it keeps its
/// meaning when older entries appear or go.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct HistoryCursor(pub(crate) u64, pub(crate) u64);

/// A message's time and its number.
pub(crate) type Position = (Option<Timestamp>, usize);

#[derive(Default)]
pub(crate) struct MessageTable {
    messages: HashMap<usize, Indexed>,
    next_number: usize,
    /// By content, then by traces, so that a search passes over no message that cannot fit.
    by_content: BTreeSet<(u64, Traces, Position)>,
    by_id: BTreeSet<(u64, Position)>,
    /// The entries of each millisecond, in order.
    order: BTreeMap<u64, Vec<Position>>,
    /// The messages that no file holds any more, and the size of their texts.
    only_here: (BTreeSet<usize>, usize),
    /// The message whose row followed this one's in their inbox, among those of their sender.
    pub(super) next_row: HashMap<usize, usize>,
    pub(crate) forgotten: usize,
}

struct Indexed {
    message: KnownMessage,
    content: u64,
}

impl MessageTable {
    pub(crate) fn get(&self, number: usize) -> Option<&KnownMessage> {
        Some(&self.messages.get(&number)?.message)
    }

    pub(crate) fn len(&self) -> usize {
        self.messages.len()
    }

    pub(super) fn content_of(&self, number: usize) -> Option<u64> {
        Some(self.messages.get(&number)?.content)
    }

    /// A number for a new message. Messages with the same time are in the order of their numbers.
    pub(crate) fn new_number(&mut self) -> usize {
        self.next_number += 1;
        self.next_number
    }

    pub(crate) fn insert(&mut self, number: usize, message: KnownMessage, content: u64) {
        self.by_id.insert((message.id_key(), (message.timestamp, number)));
        if message.traces.is_certain() {
            let place = (message.place(), number);
            let entries = self.order.entry(millisecond(place.0)).or_default();
            entries.insert(entries.partition_point(|other| *other < place), place);
        }
        self.index(number, Indexed { message, content });
    }

    pub(crate) fn remove(&mut self, number: usize) -> Option<KnownMessage> {
        let message = self.unindex(number)?.message;
        self.by_id.remove(&(message.id_key(), (message.timestamp, number)));
        let place = (message.place(), number);
        if let Some(entries) = self.order.get_mut(&millisecond(place.0)) {
            if let Ok(at) = entries.binary_search(&place) {
                entries.remove(at);
            }
            if entries.is_empty() {
                self.order.remove(&millisecond(place.0));
            }
        }
        Some(message)
    }

    /// The change must leave its id and its times as they are.
    pub(crate) fn change(&mut self, number: usize, change: impl FnOnce(&mut KnownMessage)) {
        if let Some(mut indexed) = self.unindex(number) {
            change(&mut indexed.message);
            self.index(number, indexed);
        }
    }

    /// Drops what the transcripts have told, so that they can be taken in again.
    pub(crate) fn forget_transcripts(&mut self) {
        for number in Vec::from_iter(self.messages.keys().copied()) {
            self.change(number, |it| it.traces = Traces { call: false, frame: None, ..it.traces });
            if self.get(number).is_some_and(|message| !message.traces.is_sent()) {
                self.remove(number);
            }
        }
    }

    /// Forgets the oldest of the messages that no file holds, until the rest are within the limits.
    pub(crate) fn trim(&mut self) {
        while self.only_here.0.len() > KEPT_MESSAGES || self.only_here.1 > KEPT_BYTES {
            let Some(oldest) = self.only_here.0.first() else { return };
            self.next_row.remove(oldest);
            self.remove(*oldest);
            self.forgotten += 1;
        }
    }

    /// For each set of traces that fits, the messages with that content on both sides of a time:
    /// the last one before it, and the first one from it on.
    pub(crate) fn around(
        &self,
        content: u64,
        time: Option<Timestamp>,
        fits: impl Fn(Traces) -> bool,
    ) -> impl Iterator<Item = [Option<Position>; 2]> {
        let last = (Some(Timestamp::MAX), usize::MAX);
        let from = move |start| {
            let (found, traces, _) = self.by_content.range((start, Bound::Unbounded)).next()?;
            Some(*traces).filter(|_| *found == content)
        };
        let first = from(Bound::Included((content, Traces::default(), (None, 0))));
        let all =
            iter::successors(first, move |traces| from(Bound::Excluded((content, *traces, last))));
        all.filter(move |traces| fits(*traces)).map(move |traces| {
            let at = |position| (content, traces, position);
            let before = self.by_content.range(at((None, 0))..at((time, 0))).next_back();
            let after = self.by_content.range(at((time, 0))..=at(last)).next();
            [before, after].map(|found| found.map(|(_, _, position)| *position))
        })
    }

    /// The message with the id of this one that fits, and is nearest to it in time.
    pub(crate) fn with_id_of(
        &self,
        message: &KnownMessage,
        fits: impl Fn(&KnownMessage) -> bool,
    ) -> Option<usize> {
        let (key, time) = (message.id_key(), message.timestamp);
        let before = self.by_id.range((key, (None, 0))..(key, (time, 0))).rev().take(NEIGHBOURS);
        let after = self.by_id.range((key, (time, 0))..).take_while(|(found, _)| *found == key);
        let near = after.take(NEIGHBOURS).chain(before).map(|(_, position)| *position);
        let gap = |other: Option<Timestamp>| Some(other?.duration_since(time?).abs());
        let fitting = near.filter(|(_, number)| self.get(*number).is_some_and(&fits));
        fitting.min_by_key(|(other, _)| gap(*other)).map(|(_, number)| number)
    }

    /// The entries after one cursor and before another.
    pub(crate) fn between(
        &self,
        after: HistoryCursor,
        before: HistoryCursor,
    ) -> impl DoubleEndedIterator<Item = (HistoryCursor, &KnownMessage)> {
        self.order.range(after.0..=before.0.max(after.0)).flat_map(move |(&millis, entries)| {
            let counted = move |cursor: HistoryCursor, less: u64| match millis.cmp(&cursor.0) {
                std::cmp::Ordering::Less => entries.len(),
                std::cmp::Ordering::Equal => {
                    cursor.1.saturating_sub(less).min(entries.len() as u64) as usize
                }
                std::cmp::Ordering::Greater => 0,
            };
            (counted(after, 0)..counted(before, 1)).filter_map(move |at| {
                Some((HistoryCursor(millis, at as u64 + 1), self.get(entries[at].1)?))
            })
        })
    }

    fn index(&mut self, number: usize, indexed: Indexed) {
        let Indexed { message, content } = &indexed;
        self.by_content.insert((*content, message.traces, (message.timestamp, number)));
        if !message.traces.is_in_a_file() {
            self.only_here.0.insert(number);
            self.only_here.1 += message.text.len();
        }
        self.messages.insert(number, indexed);
    }

    fn unindex(&mut self, number: usize) -> Option<Indexed> {
        let indexed = self.messages.remove(&number)?;
        let Indexed { message, content } = &indexed;
        self.by_content.remove(&(*content, message.traces, (message.timestamp, number)));
        if self.only_here.0.remove(&number) {
            self.only_here.1 -= message.text.len();
        }
        Some(indexed)
    }
}

pub(crate) fn millisecond(time: Option<Timestamp>) -> u64 {
    time.and_then(|time| time.as_millisecond().try_into().ok()).unwrap_or(0)
}
