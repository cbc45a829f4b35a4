//! Making one feed of the places where a message leaves a trace.
//!
//! A message has at most one trace of each kind, so two traces of one kind are two messages.
//! Frames carry no id, and older sends none either: those are paired by content, order and time.

use std::collections::{BTreeSet, HashMap, VecDeque};

use jiff::{SignedDuration, Timestamp};

use super::{
    file_summary::{Seen, Sent},
    fingerprint,
    history::Cursor,
    inbox_archive::MailFile,
    source::TranscriptState,
};
use crate::{
    format::{names, releases, transcript::frame},
    model::{HistoryEntry, Message, MessageState, Payload, Receipt},
};

/// How far apart the times in two records of one send can be, such as an inbox row and a tool call.
const NEAR: SignedDuration = SignedDuration::from_secs(5);

pub(super) type Feed = Vec<(Cursor, HistoryEntry)>;

#[derive(Clone, Copy, Eq, PartialEq)]
enum Trace {
    Inbox = 1,
    Log = 2,
    Call = 4,
    Receipt = 8,
}

struct Item {
    entry: HistoryEntry,
    traces: u8,
    /// Whether `entry.id` was written by the sender, and not derived.
    has_own_id: bool,
    /// It is in an inbox, marked read.
    is_marked: bool,
    /// Where it goes in the feed.
    position: Option<Timestamp>,
}

#[derive(Default)]
struct Merger {
    items: Vec<Item>,
    /// The items with one sender, recipient and content, by time.
    groups: HashMap<u64, BTreeSet<(Option<Timestamp>, usize)>>,
    ids: HashMap<u64, Vec<usize>>,
    /// The one recipient whose mail is wanted, as its inbox is named.
    only: Option<String>,
}

pub(super) fn feed(known: &TranscriptState) -> Feed {
    let mut merger = Merger::default();
    merger.add_sendings(known);
    merger.add_frames(known);
    merger.items.sort_by_key(|item| item.position);
    let mut cursor = Cursor::default();
    let entries = merger.items.into_iter().map(|item| {
        cursor = cursor.next(item.position);
        (cursor, HistoryEntry { cursor: cursor.to_string(), ..item.entry })
    });
    entries.collect()
}

pub(super) fn state(known: &TranscriptState, receipt: &Receipt) -> MessageState {
    let mut merger =
        Merger { only: Some(names::path_name(&receipt.recipient)), ..Merger::default() };
    merger.add_sendings(known);
    let entry = entry(&receipt.id, &receipt.sender, &receipt.recipient, &receipt.text);
    let item = Item::new(HistoryEntry { timestamp: Some(receipt.timestamp), ..entry }, true);
    let index = merger.add(item, Trace::Receipt, None);
    merger.add_frames(known);
    merger.items[index].entry.state
}

impl Merger {
    fn wants(&self, recipient: &str) -> bool {
        self.only.as_ref().is_none_or(|only| *only == names::path_name(recipient))
    }

    /// Add the most exact sources first, since an item keeps the details of the first record that
    /// mentions it.
    fn add_sendings(&mut self, known: &TranscriptState) {
        let files = || known.inbox_archive.files.values();
        let (inboxes, log): (Vec<_>, Vec<_>) = files().partition(|file| file.recipient.is_some());
        let lead = &known.reader.scope.lead;
        inboxes.into_iter().chain(log).for_each(|file| self.add_rows(file, lead));
        for (_, file) in known.reader.own_files() {
            for sent in &file.summary.sent {
                if let Some(sender) = sent.outcome.sender.as_deref().or(file.owner.name()) {
                    self.add_call(sent, sender, lead);
                }
            }
        }
    }

    fn add_rows(&mut self, file: &MailFile, lead: &str) {
        let trace = if file.recipient.is_some() { Trace::Inbox } else { Trace::Log };
        let mut position = None;
        for kept in &file.rows {
            let message = &kept.message;
            let named = || message.extra.get("to")?.as_str();
            let recipient = file.recipient.as_deref().or_else(named).unwrap_or(lead);
            if !self.wants(recipient) {
                continue;
            }
            let mut item = Item::of_row(message, recipient);
            if trace == Trace::Inbox {
                // An inbox's order is the true one, even where its times go backwards.
                position = position.max(message.timestamp);
                item.position = position;
                item.is_marked = kept.in_file && message.read;
                if kept.in_file && !message.read {
                    item.entry.state = MessageState::Queued;
                }
            }
            self.add(item, trace, None);
        }
    }

    fn add_call(&mut self, sent: &Sent, sender: &str, lead: &str) {
        let Sent { call, outcome, .. } = sent;
        let mut recipients: Vec<&str> = outcome.recipients.iter().map(String::as_str).collect();
        if call.answers_shutdown() {
            recipients = vec![lead];
        } else if recipients.is_empty() && call.is_typed() {
            recipients.extend(call.to.as_deref());
        }
        let is_broadcast = recipients.len() > 1;
        recipients.retain(|recipient| self.wants(recipient));
        for recipient in recipients {
            let id = match &outcome.id {
                Some(id) => id.clone(),
                None if is_broadcast => format!("{}-{recipient}", sent.id),
                None => sent.id.clone(),
            };
            let text = call.text(outcome, sender, sent.called.unwrap_or_default());
            let entry = HistoryEntry {
                summary: call.summary.clone(),
                color: outcome.color.clone(),
                timestamp: sent.called,
                ..entry(&id, sender, recipient, &text)
            };
            self.add(Item::new(entry, outcome.id.is_some()), Trace::Call, sent.returned);
        }
    }

    /// Gives the number of the item that the trace made or joined.
    fn add(&mut self, mut item: Item, trace: Trace, until: Option<Timestamp>) -> usize {
        let entry = &item.entry;
        let same_id = self.ids.entry(fingerprint((names::path_name(&entry.recipient), &entry.id)));
        let (same_id, group) = (same_id.or_default(), self.groups.entry(key(entry)).or_default());
        let is_free = |index: &usize| self.items[*index].traces & trace as u8 == 0;
        let nearest = || {
            let time = entry.timestamp.filter(|_| trace != Trace::Inbox)?;
            let end = until.unwrap_or(time).max(time);
            let window = (time.checked_sub(NEAR).ok(), 0)..(Some(end.checked_add(NEAR).ok()?), 0);
            let candidates = group.range(window).filter(|(_, index)| {
                is_free(index) && !(item.has_own_id && self.items[*index].has_own_id)
            });
            let gap = |other: Timestamp| other.duration_since(other.clamp(time, end)).abs();
            candidates.min_by_key(|(other, _)| other.map(gap)).map(|(_, index)| *index)
        };
        // Senders reuse ids, so the texts must match too. A text that was rebuilt from a tool call
        // is exempt, since it may be inexact.
        let is_same = |index: &usize| {
            let known = &self.items[*index];
            trace == Trace::Call
                || known.traces == Trace::Call as u8
                || known.entry.text == entry.text
        };
        let mut same_message = same_id.iter().copied().filter(is_same);
        let by_id = same_message.find(|index| trace != Trace::Inbox && is_free(index));
        if let Some(index) = by_id.or_else(nearest) {
            let known = &mut self.items[index];
            known.traces |= trace as u8;
            known.entry.summary = known.entry.summary.take().or(item.entry.summary);
            return index;
        }
        let index = self.items.len();
        same_id.push(index);
        group.insert((item.entry.timestamp, index));
        item.traces = trace as u8;
        self.items.push(item);
        index
    }

    fn add_frames(&mut self, known: &TranscriptState) {
        let mut frames: Vec<(&str, &Seen)> = Vec::new();
        for (_, file) in known.reader.own_files() {
            if let Some(name) = file.owner.name().filter(|name| self.wants(name)) {
                frames.extend(file.summary.seen.iter().map(|seen| (name, seen)));
            }
        }
        frames.sort_by_key(|(_, seen)| seen.time);
        let mut unseen: HashMap<u64, VecDeque<usize>> = HashMap::new();
        for (key, group) in self.groups.drain() {
            unseen.insert(key, group.into_iter().map(|(_, index)| index).collect());
        }
        let mut unpaired = Vec::new();
        for (recipient, seen) in frames {
            let entry = HistoryEntry {
                summary: seen.frame.summary.clone(),
                color: seen.frame.color.clone(),
                timestamp: seen.time,
                state: MessageState::Seen,
                ..entry(&seen.id, &seen.frame.sender, recipient, &seen.frame.text)
            };
            let fits = |item: &Item| {
                let is_waiting = seen.drained && item.entry.state == MessageState::Queued;
                !is_waiting && (seen.time.is_none() || item.entry.timestamp <= seen.time)
            };
            if !self.pair(unseen.get_mut(&key(&entry)), fits) {
                unpaired.push((entry, seen.bare));
            }
        }
        // A row that is marked read has been taken, even if its sender's clock says "not yet".
        for (entry, bare) in unpaired {
            if !self.pair(unseen.get_mut(&key(&entry)), |item| item.is_marked) && !bare {
                self.items.push(Item::new(entry, false));
            }
        }
    }

    /// Marks the oldest item that fits as seen.
    fn pair(&mut self, unseen: Option<&mut VecDeque<usize>>, fits: impl Fn(&Item) -> bool) -> bool {
        let index = unseen.and_then(|unseen| {
            unseen.remove(unseen.iter().position(|index| fits(&self.items[*index]))?)
        });
        index.map(|index| self.items[index].entry.state = MessageState::Seen).is_some()
    }
}

impl Item {
    fn new(entry: HistoryEntry, has_own_id: bool) -> Self {
        let time = entry.timestamp;
        Self { entry, traces: 0, has_own_id, is_marked: false, position: time }
    }

    fn of_row(message: &Message, recipient: &str) -> Self {
        let entry = HistoryEntry {
            summary: message.summary.clone(),
            color: message.color.clone(),
            timestamp: message.timestamp,
            ..entry(&message.id, &message.sender, recipient, &message.text)
        };
        Self::new(entry, message.has_stored_id())
    }
}

fn entry(id: &str, sender: &str, recipient: &str, text: &str) -> HistoryEntry {
    HistoryEntry {
        id: id.to_owned(),
        sender: sender.to_owned(),
        recipient: recipient.to_owned(),
        text: text.to_owned(),
        summary: None,
        color: None,
        timestamp: None,
        payload: Payload::parse(text),
        state: MessageState::Taken,
        cursor: String::new(),
    }
}

/// What all traces of one message share. The client rewrites a payload before it shows it.
fn key(entry: &HistoryEntry) -> u64 {
    let content = match &entry.payload {
        Some(Payload::IdleNotification(idle)) => fingerprint(("idle", idle.timestamp)),
        Some(Payload::TaskAssignment(task)) => fingerprint((&task.task_id, task.timestamp)),
        Some(Payload::PlanApprovalResponse(_)) => fingerprint(releases::PLAN_VERDICTS),
        None if releases::PLAN_VERDICTS.iter().any(|verdict| entry.text.starts_with(verdict)) => {
            fingerprint(releases::PLAN_VERDICTS)
        }
        Some(Payload::Unknown(_)) | None => fingerprint(frame::canonical(&entry.text)),
        Some(payload) => fingerprint((
            payload.type_name(),
            payload.request_id().filter(|id| releases::shows_request_id(id)),
        )),
    };
    fingerprint((&entry.sender, names::path_name(&entry.recipient), content))
}
