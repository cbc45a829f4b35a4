//! Telling of each message once, whichever of its traces comes first.
//!
//! Traces are joined by the history's rules as soon as they are read. A message is told of later, in
//! its place among the other entries, and never before an earlier one between the same two names.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::log::EntryLog;
use crate::{
    format::{
        journal::{JoinedTrace, JournalLine, SourceKey, TraceKind},
        names,
    },
    json::Object,
    model::{EntryKind, MessageState, Payload, TimelineMessage},
    transcripts::{KnownMessage, MessageTable, Shown, Stored, Traces},
};

/// A message's place in [`Messages`]. It is also its `label` in the table.
pub(super) type Label = usize;

/// Where a message goes among those between the same two names: a time, then a count. One that only
/// its frame tells of has those of the one shown before it, and then a count of its own.
type Rank = (Timestamp, usize, usize);

#[derive(Default)]
pub(super) struct Messages {
    table: MessageTable,
    all: Vec<TrackedMessage>,
    by_trace: HashMap<SourceKey, Label>,
    by_seq: HashMap<u64, Label>,
    pairs: HashMap<(String, String), Pair>,
    ranks_given: usize,
    /// The requests for permission, by their ids.
    requests: HashMap<String, Label>,
}

struct TrackedMessage {
    number: usize,
    pair: (String, String),
    rank: Rank,
    extra: Object,
    /// The id of the request for permission that it answers.
    answers: Option<String>,
    /// The `seq` of its entry, and the last state that was told.
    told: Option<(u64, MessageState)>,
    /// Its traces, until it has an entry for the journal to tie them to.
    untied: Vec<(SourceKey, TraceKind, bool)>,
}

/// The messages from one sender to one recipient.
#[derive(Default)]
struct Pair {
    untold: BTreeMap<Rank, Label>,
    /// The rank of the last one that was shown.
    last_shown: Option<Rank>,
}

/// A trace of a send.
pub(super) struct Sending {
    pub(super) key: SourceKey,
    pub(super) kind: TraceKind,
    pub(super) message: KnownMessage,
    pub(super) extra: Object,
    /// When the trace was written. For a call, that is when it returned.
    pub(super) written: Timestamp,
}

/// Where a frame was shown.
#[derive(Clone, Copy)]
pub(super) struct FramePlace {
    /// To an agent in a process of its own, which can show a row before it removes it.
    pub(super) is_main: bool,
    /// Every row that no client has removed has been read.
    pub(super) has_inboxes: bool,
    /// The team's rows are gone for good, so a bare turn is the only trace of mail from `user`.
    pub(super) has_ended: bool,
}

impl Messages {
    /// Gives the messages that the line has tied to a row of an inbox, each with its recipient.
    pub(super) fn restore(&mut self, line: &JournalLine) -> Vec<(Label, String)> {
        match &line.entry.kind {
            EntryKind::Message { message } => self.restore_message(line, message),
            EntryKind::MessageStateChanged { message_seq, state, .. } => {
                let label = self.by_seq.get(message_seq);
                label.into_iter().for_each(|it| self.all[*it].told = Some((*message_seq, *state)));
            }
            _ => {}
        }
        let mut in_inboxes = Vec::new();
        for trace in &line.source.traces {
            let Some(&label) = self.by_seq.get(&trace.message) else { continue };
            self.by_trace.insert(trace.key, label);
            self.table.change(self.all[label].number, |KnownMessage { traces, .. }| {
                traces.has_own_id |= trace.has_own_id;
                // The first look at the files tells what has become of the rows.
                match trace.kind {
                    TraceKind::Inbox => traces.inbox = Some(Stored::Gone),
                    TraceKind::Log => traces.log = Some(Stored::Gone),
                    TraceKind::Call => traces.call = true,
                    TraceKind::Receipt => traces.receipt = true,
                    TraceKind::Frame => traces.frame = Some(Shown::Framed),
                }
            });
            let recipient = || (label, self.all[label].pair.1.clone());
            in_inboxes.extend((trace.kind == TraceKind::Inbox).then(recipient));
        }
        in_inboxes
    }

    fn restore_message(&mut self, line: &JournalLine, told: &TimelineMessage) {
        let TimelineMessage { id, sender, recipient, text, route, .. } = told.clone();
        let timestamp = Some(line.entry.timestamp);
        let message =
            KnownMessage { id, sender, recipient, text, route, timestamp, ..Default::default() };
        let label = self.insert(message);
        self.all[label].told = Some((line.entry.seq, told.state));
        self.by_seq.insert(line.entry.seq, label);
    }

    /// The message of a trace that has been joined before.
    pub(super) fn known(&self, key: SourceKey) -> Option<Label> {
        self.by_trace.get(&key).copied()
    }

    pub(super) fn join_sending(&mut self, sending: Sending, log: &mut EntryLog) -> Label {
        let Sending { key, kind, message, extra, written } = sending;
        if let Some(label) = self.known(key) {
            return label;
        }
        let time = message.timestamp.max(message.not_before).unwrap_or(written);
        let number =
            self.table.add_sending(message, Some(written).filter(|_| kind == TraceKind::Call));
        let known = self.table.get(number).and_then(|message| message.label);
        let label = known.unwrap_or_else(|| self.track(number));
        // The table numbers a message anew when its send is found after its frame.
        self.all[label].number = number;
        if self.all[label].extra.is_empty() && !self.is_told(label) {
            self.all[label].extra = extra;
        }
        // An agent's calls are in order, even where only some of their rows were read.
        if known.is_none() || kind == TraceKind::Call {
            self.rank(label, time);
        }
        self.tie(label, key, kind, log);
        label
    }

    /// Gives the frame's message, unless it is a bare turn which may be the client's own.
    pub(super) fn join_frame(
        &mut self,
        key: SourceKey,
        frame: &KnownMessage,
        shown_in: FramePlace,
        log: &mut EntryLog,
    ) -> Option<Label> {
        let label = match self.known(key) {
            Some(label) => label,
            None => {
                let label = self.message_of(frame, shown_in)?;
                self.tie(label, key, TraceKind::Frame, log);
                label
            }
        };
        let TrackedMessage { pair, rank, .. } = &self.all[label];
        let last_shown = &mut self.pairs.entry(pair.clone()).or_default().last_shown;
        *last_shown = Some(*rank).max(*last_shown);
        Some(label)
    }

    fn message_of(&mut self, frame: &KnownMessage, shown_in: FramePlace) -> Option<Label> {
        let FramePlace { is_main, has_inboxes, has_ended } = shown_in;
        let (shown, paired) = (frame.traces.frame, self.table.pair_frame(frame, is_main));
        // See "shown twice" in `releases`.
        let may_repeat = has_inboxes && shown != Some(Shown::Drained);
        match paired.or_else(|| self.table.shown_row_like(frame).filter(|_| may_repeat)) {
            Some(number) => self.table.get(number)?.label,
            None if shown == Some(Shown::Bare) && !has_ended => None,
            None => Some(self.add_shown(frame.clone())),
        }
    }

    /// Notes what has become of the message's row, and says whether that is news of its being taken.
    pub(super) fn set_row(&mut self, label: Label, stored: Stored) -> bool {
        let TrackedMessage { number, told, .. } = self.all[label];
        if self.traces(label).inbox != Some(stored) {
            self.table.change(number, |message| message.traces.inbox = Some(stored));
        }
        stored != Stored::Unread && told.is_some_and(|(_, state)| state == MessageState::Queued)
    }

    pub(super) fn is_told(&self, label: Label) -> bool {
        self.all[label].told.is_some()
    }

    pub(super) fn recipient(&self, label: Label) -> &str {
        self.table.get(self.all[label].number).map_or("", |message| &message.recipient)
    }

    pub(super) fn sent_at(&self, label: Label) -> Option<Timestamp> {
        self.table.get(self.all[label].number)?.timestamp
    }

    pub(super) fn traces(&self, label: Label) -> Traces {
        self.table.get(self.all[label].number).map(|message| message.traces).unwrap_or_default()
    }

    /// The request for permission that the message answers, if that has no entry yet.
    pub(super) fn untold_request(&self, answer: Label) -> Option<Label> {
        let request = *self.requests.get(self.all[answer].answers.as_ref()?)?;
        let is_anothers = self.all[request].pair != self.all[answer].pair;
        (is_anothers && !self.is_told(request)).then_some(request)
    }

    /// Tells of the message, and first of the earlier ones between its two names. An answer follows
    /// its request.
    pub(super) fn tell(&mut self, label: Label, log: &mut EntryLog) {
        while let Some(next) = self.next_until(label) {
            let request = self.untold_request(next);
            while let Some(earlier) = request.and_then(|request| self.next_until(request)) {
                self.tell_one(earlier, log);
            }
            self.tell_one(next, log);
        }
    }

    /// Takes the first untold message between the two names of that one, until it has been told.
    fn next_until(&mut self, label: Label) -> Option<Label> {
        let tracked = Some(&self.all[label]).filter(|tracked| tracked.told.is_none())?;
        self.pairs.get_mut(&tracked.pair)?.untold.pop_first().map(|(_, next)| next)
    }

    pub(super) fn tell_state(
        &mut self,
        label: Label,
        state: MessageState,
        time: Timestamp,
        log: &mut EntryLog,
    ) {
        self.tell(label, log);
        let tracked = &mut self.all[label];
        if let Some((message_seq, _)) = tracked.told.filter(|(_, told)| *told < state)
            && let Some(message) = self.table.get(tracked.number)
        {
            tracked.told = Some((message_seq, state));
            let changed = EntryKind::MessageStateChanged {
                message_seq,
                message_id: message.id.clone(),
                state,
            };
            log.add(time, Some(&message.recipient), changed);
        }
    }

    fn tell_one(&mut self, label: Label, log: &mut EntryLog) {
        let tracked = &mut self.all[label];
        let Some(known) = self.table.get(tracked.number).cloned() else { return };
        let KnownMessage { id, sender, recipient, text, summary, color, route, .. } = known;
        let state = Traces { frame: None, ..known.traces }.state();
        let (payload, extra) = (Payload::parse(&text), std::mem::take(&mut tracked.extra));
        let message = TimelineMessage {
            id,
            sender,
            recipient,
            text,
            summary,
            color,
            payload,
            route,
            state,
            extra,
        };
        let seq = log.last_seq() + 1;
        tracked.told = Some((seq, state));
        let tied = |(key, kind, has_own_id)| JoinedTrace { key, kind, has_own_id, message: seq };
        log.source.traces.extend(std::mem::take(&mut tracked.untied).into_iter().map(tied));
        let (time, sender) = (known.timestamp.unwrap_or(tracked.rank.0), message.sender.clone());
        log.add(time, Some(&sender), EntryKind::Message { message });
    }

    /// Adds a message that only its frame tells of. Mail is shown in order, so it was sent after the
    /// last one that was shown, and before any that is still to be.
    fn add_shown(&mut self, frame: KnownMessage) -> Label {
        let sent = Payload::parse(&frame.text).and_then(|payload| match payload {
            Payload::IdleNotification(notice) => notice.timestamp,
            _ => None,
        });
        let label = self.insert(frame);
        let last_shown = self.pairs.get(&self.all[label].pair).and_then(|pair| pair.last_shown);
        match last_shown.filter(|last| Some(last.0) >= sent) {
            // A row that is still to be shown can have the same time as that one.
            Some((time, count, _)) => self.place(label, |own| (time, count, own)),
            None => self.rank(label, sent.unwrap_or(Timestamp::MIN)),
        }
        label
    }

    fn insert(&mut self, message: KnownMessage) -> Label {
        let content = message.content_key();
        let number = self.table.new_number();
        self.table.insert(number, message, content);
        self.track(number)
    }

    fn track(&mut self, number: usize) -> Label {
        let (label, mut pair, mut answers) = (self.all.len(), Default::default(), None);
        self.table.change(number, |message| {
            message.label = Some(label);
            pair = (message.sender.clone(), names::path_name(&message.recipient));
            match Payload::parse(&message.text) {
                Some(Payload::PermissionRequest(it)) => {
                    _ = self.requests.insert(it.request_id, label)
                }
                Some(Payload::PermissionResponse(it)) => answers = Some(it.request_id),
                _ => {}
            }
        });
        let (rank, extra, untied) = ((Timestamp::MIN, 0, 0), Object::new(), Vec::new());
        self.all.push(TrackedMessage { number, pair, rank, extra, answers, told: None, untied });
        label
    }

    fn rank(&mut self, label: Label, time: Timestamp) {
        self.place(label, |count| (time, count, 0));
    }

    /// `rank` is given a count that is higher than any before.
    fn place(&mut self, label: Label, rank: impl FnOnce(usize) -> Rank) {
        let tracked = &mut self.all[label];
        if tracked.told.is_none() {
            let untold = &mut self.pairs.entry(tracked.pair.clone()).or_default().untold;
            untold.remove(&tracked.rank);
            self.ranks_given += 1;
            tracked.rank = rank(self.ranks_given);
            untold.insert(tracked.rank, label);
        }
    }

    fn tie(&mut self, label: Label, key: SourceKey, kind: TraceKind, log: &mut EntryLog) {
        self.by_trace.insert(key, label);
        let has_own_id = self.traces(label).has_own_id;
        match self.all[label].told {
            Some((message, _)) => {
                log.source.traces.push(JoinedTrace { key, kind, has_own_id, message })
            }
            None => self.all[label].untied.push((key, kind, has_own_id)),
        }
    }
}
