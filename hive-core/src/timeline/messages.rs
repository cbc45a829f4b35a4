//! Giving each of the ledger's messages one entry, never before an earlier one between the same two names.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::log::EntryLog;
use crate::{
    format::{
        journal::{JoinedTrace, JournalLine, SourceKey, TraceKind},
        names,
    },
    model::{EntryKind, MessageState, Payload, TimelineMessage},
    team::mail::ledger::{KnownMessage, Ledger, Traces},
};

/// Where a message goes among those between the same two names: a time, then a count. One that only
/// its frame shows has those of the one shown before it, and then a count of its own.
type Rank = (Timestamp, usize, usize);

/// Messages are given by their numbers in the ledger.
#[derive(Default)]
pub(super) struct Messages {
    pub(super) ledger: Ledger,
    all: HashMap<usize, TrackedMessage>,
    /// The messages that the journal had, by the `seq` of their entries.
    restored: HashMap<u64, usize>,
    pairs: HashMap<(String, String), Pair>,
    ranks_given: usize,
    /// The requests for permission, by their ids.
    requests: HashMap<String, usize>,
}

#[derive(Default)]
struct TrackedMessage {
    pair: (String, String),
    rank: Option<Rank>,
    /// The id of the request for permission that it answers.
    answers: Option<String>,
    /// The `seq` of its entry, and the last state that an entry has given it.
    entry: Option<(u64, MessageState)>,
    is_shown: bool,
    /// Its traces, until it has an entry for the journal to tie them to.
    traces: Vec<(SourceKey, TraceKind)>,
}

/// The messages from one sender to one recipient.
#[derive(Default)]
struct Pair {
    without_entry: BTreeMap<Rank, usize>,
    last_shown: Option<Rank>,
}

impl Messages {
    pub(super) fn restore(&mut self, JournalLine { entry, source, .. }: &JournalLine) {
        match &entry.kind {
            EntryKind::Message { message } => {
                let number = self.ledger.restore(message, entry.timestamp);
                self.restored.insert(entry.seq, number);
                self.track(number).entry = Some((entry.seq, message.state));
            }
            EntryKind::MessageStateChanged { message_seq, state, .. } => {
                if let Some(&number) = self.restored.get(message_seq) {
                    self.track(number).entry = Some((*message_seq, *state));
                }
            }
            _ => {}
        }
        for trace in &source.traces {
            if let Some(number) = self.restored.get(&trace.message) {
                self.ledger.restore_trace(*number, trace);
            }
        }
    }

    pub(super) fn get(&self, number: usize) -> Option<&KnownMessage> {
        self.ledger.table.get(number)
    }

    pub(super) fn has_entry(&self, number: usize) -> bool {
        self.all.get(&number).is_some_and(|tracked| tracked.entry.is_some())
    }

    /// Whether the entries so far say that it is queued.
    pub(super) fn is_queued(&self, number: usize) -> bool {
        matches!(self.all.get(&number).and_then(|it| it.entry), Some((_, MessageState::Queued)))
    }

    /// The request for permission that the message answers, if that has no entry yet.
    pub(super) fn missing_request(&self, answer: usize) -> Option<usize> {
        let answer = self.all.get(&answer)?;
        let request = *self.requests.get(answer.answers.as_ref()?)?;
        (self.all.get(&request)?.pair != answer.pair && !self.has_entry(request)).then_some(request)
    }

    /// Notes a trace that the ledger has found, and gives its message its place.
    pub(super) fn note_trace(
        &mut self,
        number: usize,
        trace: (SourceKey, TraceKind),
        time: Timestamp,
        log: &mut EntryLog,
    ) {
        let has_rank = self.track(number).rank.is_some();
        match trace.1 {
            TraceKind::Frame if self.get(number).is_some_and(|it| !it.traces.is_certain()) => {}
            TraceKind::Frame => self.note_shown(number),
            // An agent's calls are in order, even where only some of their rows were read.
            kind if kind == TraceKind::Call || !has_rank => {
                self.rank(number, |count| (time, count, 0))
            }
            _ => {}
        }
        self.track(number).traces.push(trace);
        self.tie_traces(number, log);
    }

    /// Adds the message's entry, after those of the earlier ones between its two names. An answer
    /// follows its request.
    pub(super) fn add(&mut self, number: usize, log: &mut EntryLog) {
        while let Some(next) = self.next_until(number) {
            let request = self.missing_request(next);
            while let Some(earlier) = request.and_then(|request| self.next_until(request)) {
                self.add_one(earlier, log);
            }
            self.add_one(next, log);
        }
    }

    /// Notes that its recipient's transcript has shown it.
    pub(super) fn add_shown(&mut self, number: usize, time: Timestamp, log: &mut EntryLog) {
        if self.track(number).rank.is_none() {
            self.note_shown(number);
        }
        self.track(number).is_shown = true;
        self.add_state(number, time, log);
    }

    /// Adds an entry if the message has come further than the entries say.
    pub(super) fn add_state(&mut self, number: usize, time: Timestamp, log: &mut EntryLog) {
        self.add(number, log);
        let state = self.state(number);
        if let Some((message_seq, known)) = self.track(number).entry
            && known < state
            && let Some(KnownMessage { id, recipient, .. }) = self.get(number)
        {
            let message_id = id.clone();
            let changed = EntryKind::MessageStateChanged { message_seq, message_id, state };
            log.add(time, Some(recipient), changed);
            self.track(number).entry = Some((message_seq, state));
        }
    }

    /// The ledger's word, but without a frame whose step has yet to come.
    fn state(&self, number: usize) -> MessageState {
        let traces = self.get(number).map(|message| message.traces).unwrap_or_default();
        let is_shown = self.all.get(&number).is_some_and(|tracked| tracked.is_shown);
        Traces { frame: traces.frame.filter(|_| is_shown), ..traces }.state()
    }

    /// Takes the first message without an entry between the two names of that one, until it has its own.
    fn next_until(&mut self, number: usize) -> Option<usize> {
        let tracked = self.all.get(&number).filter(|tracked| tracked.entry.is_none())?;
        self.pairs.get_mut(&tracked.pair)?.without_entry.pop_first().map(|(_, next)| next)
    }

    fn add_one(&mut self, number: usize, log: &mut EntryLog) {
        let Some(known) = self.get(number).cloned() else { return };
        let KnownMessage { id, sender, recipient, text, summary, color, route, extra, .. } = known;
        let (state, payload) =
            (Traces { frame: None, ..known.traces }.state(), Payload::parse(&text));
        let tracked = self.track(number);
        tracked.entry = Some((log.last_seq() + 1, state));
        let time = known.timestamp.or(tracked.rank.map(|(time, ..)| time)).unwrap_or_default();
        self.tie_traces(number, log);
        let member = sender.clone();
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
        log.add(time, Some(&member), EntryKind::Message { message });
    }

    /// Mail is shown in order. So a message that only its frame shows was sent after the last one that
    /// was shown, and before any that is still to be.
    fn note_shown(&mut self, number: usize) {
        let pair = self.track(number).pair.clone();
        let last_shown = self.pairs.get(&pair).and_then(|pair| pair.last_shown);
        if self.track(number).rank.is_none() {
            let sent = match self.get(number).and_then(|message| Payload::parse(&message.text)) {
                Some(Payload::IdleNotification(notice)) => notice.timestamp,
                _ => None,
            };
            match last_shown.filter(|last| Some(last.0) >= sent) {
                // A row that is still to be shown can have the same time as that one.
                Some((time, count, _)) => self.rank(number, |own| (time, count, own)),
                None => self.rank(number, |count| (sent.unwrap_or(Timestamp::MIN), count, 0)),
            }
        }
        self.pairs.entry(pair).or_default().last_shown = last_shown.max(self.track(number).rank);
    }

    /// `rank` is given a count that is higher than any before.
    fn rank(&mut self, number: usize, rank: impl FnOnce(usize) -> Rank) {
        let Some(tracked) = self.all.get_mut(&number).filter(|it| it.entry.is_none()) else {
            return;
        };
        let waiting = &mut self.pairs.entry(tracked.pair.clone()).or_default().without_entry;
        self.ranks_given += 1;
        let rank = rank(self.ranks_given);
        if let Some(earlier) = tracked.rank.replace(rank) {
            waiting.remove(&earlier);
        }
        waiting.insert(rank, number);
    }

    fn track(&mut self, number: usize) -> &mut TrackedMessage {
        self.all.entry(number).or_insert_with(|| {
            let Some(message) = self.ledger.table.get(number) else {
                return TrackedMessage::default();
            };
            let (pair, mut answers) =
                ((message.sender.clone(), names::path_name(&message.recipient)), None);
            match Payload::parse(&message.text) {
                Some(Payload::PermissionRequest(it)) => {
                    _ = self.requests.insert(it.request_id, number)
                }
                Some(Payload::PermissionResponse(it)) => answers = Some(it.request_id),
                _ => {}
            }
            TrackedMessage { pair, answers, ..TrackedMessage::default() }
        })
    }

    /// Has the journal's next line say which traces are this message's, if that has its entry.
    fn tie_traces(&mut self, number: usize, log: &mut EntryLog) {
        let has_own_id = self.get(number).is_some_and(|message| message.traces.has_own_id);
        let tracked = self.track(number);
        let Some((message, _)) = tracked.entry else { return };
        for (key, kind) in std::mem::take(&mut tracked.traces) {
            log.source.traces.push(JoinedTrace { key, kind, has_own_id, message });
        }
    }
}
