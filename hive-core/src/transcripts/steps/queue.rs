//! The steps that have been read, each once however many files repeat it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{decoder::Writer, spend::SpendChanges};
use crate::{
    clock,
    format::{
        journal::SourceKey,
        transcript::{task_event::TaskEvent, tool::TaskCall},
    },
    model::{BackgroundKind, BackgroundTask, EntryKind},
    transcripts::{
        background_runs::BackgroundRuns, history::table::KnownMessage, index::responses::Response,
    },
};

pub(crate) struct Step {
    pub(crate) key: SourceKey,
    pub(crate) at: StepPlace,
    pub(crate) news: News,
}

/// When a step happened, and in whose transcript.
#[derive(Clone)]
pub(crate) struct StepPlace {
    pub(crate) time: Timestamp,
    /// The latest time in its file so far. A file's order holds, even where its times go backwards.
    pub(crate) order: Timestamp,
    pub(crate) writer: Arc<Writer>,
}

#[allow(clippy::large_enum_variant, reason = "most steps are entries")]
pub(crate) enum News {
    Entry(EntryKind),
    /// A call sent that message, and has now returned.
    Sent(KnownMessage),
    Shown(KnownMessage),
    /// A call that was made at that time changed a task.
    Task(TaskCall, Timestamp),
}

/// News of a background task.
pub(super) struct RunEvent {
    pub(super) at: StepPlace,
    pub(super) event: TaskEvent,
    /// It is from a row of the client's queue, which can be ahead of the turn's own rows.
    pub(super) is_queued: bool,
}

#[derive(Default)]
pub(super) struct StepQueue {
    pub(super) team_deletions: Vec<Timestamp>,
    /// The lead's process is gone, and its background work with it.
    pub(super) has_lost_lead: bool,
    /// When a hook last kept a prompt or a message from its model.
    pub(super) prompt_blocked_at: Option<Timestamp>,
    pub(super) spend: SpendChanges,
    steps: Vec<Step>,
    claimed: HashSet<SourceKey>,
    /// The latest time at which each member is known to have been between two turns.
    idle_at: HashMap<String, Timestamp>,
    run_events: Vec<RunEvent>,
    /// The ends that wait for their task's start, by its id (see "early end" in `releases`).
    early_ends: BTreeMap<String, Vec<RunEvent>>,
    runs: BackgroundRuns,
    starters: HashMap<String, Arc<Writer>>,
}

impl StepQueue {
    /// False if that key has had its step.
    pub(super) fn claim(&mut self, key: SourceKey) -> bool {
        self.claimed.insert(key)
    }

    pub(super) fn add(&mut self, key: SourceKey, at: &StepPlace, news: impl FnOnce() -> News) {
        if self.claim(key) {
            self.steps.push(Step { key, at: at.clone(), news: news() });
        }
    }

    /// Adds what the row tells of its response beyond what has been told.
    pub(super) fn add_spend(&mut self, row: SourceKey, at: &StepPlace, response: &Response) {
        let step = |(key, spend)| Step { key, at: at.clone(), news: News::Entry(spend) };
        self.steps.extend(self.spend.take(row, response).map(step));
    }

    pub(super) fn add_run_event(&mut self, event: RunEvent) {
        self.run_events.push(event);
    }

    pub(super) fn waits_on_lead(&self) -> bool {
        self.runs.waits_on_lead()
    }

    pub(super) fn note_idle(&mut self, member: &str, time: Timestamp) {
        let latest = self.idle_at.entry(member.to_owned()).or_insert(time);
        *latest = time.max(*latest);
    }

    pub(super) fn idle_at(&self, member: &str) -> Option<Timestamp> {
        self.idle_at.get(member).copied()
    }

    pub(super) fn take(&mut self, is_last: bool) -> Vec<Step> {
        // By their times, since a run can end in another file than it started in.
        let mut events = std::mem::take(&mut self.run_events);
        events.sort_by_key(|it| it.at.order);
        events.into_iter().for_each(|it| self.take_or_hold(it));
        if is_last {
            let ends = std::mem::take(&mut self.early_ends).into_values().flatten();
            ends.for_each(|end| self.take_run_event(end));
        }
        if std::mem::take(&mut self.has_lost_lead) {
            self.runs.lose_lead();
            self.add_ended_runs(clock::now(), clock::now());
        }
        let mut steps = std::mem::take(&mut self.steps);
        steps.sort_by_key(|step| step.at.order);
        steps
    }

    fn take_or_hold(&mut self, run: RunEvent) {
        let TaskEvent::Update(update) = &run.event else { return self.take_run_event(run) };
        let (id, order) = (update.task.id.clone(), run.at.order);
        if run.is_queued && update.notice.is_some() && self.runs.task(&id).is_none() {
            return self.early_ends.entry(id).or_default().push(run);
        }
        self.take_run_event(run);
        for mut end in self.early_ends.remove(&id).unwrap_or_default() {
            end.at.order = end.at.order.max(order);
            self.take_run_event(end);
        }
    }

    fn take_run_event(&mut self, RunEvent { at, event, .. }: RunEvent) {
        self.runs.take(event, at.writer.is_in_lead);
        for (number, task) in self.runs.take_started_runs().into_iter().filter(is_work) {
            self.starters.insert(task.id.clone(), Arc::clone(&at.writer));
            let key = run_key(&task).part("started", number);
            self.add(key, &at, || News::Entry(EntryKind::BackgroundStarted { task }));
        }
        self.add_ended_runs(at.time, at.order);
    }

    fn add_ended_runs(&mut self, time: Timestamp, order: Timestamp) {
        for (number, task) in self.runs.take_ended_runs().into_iter().filter(is_work) {
            let writer = self.starters.get(&task.id).cloned().unwrap_or_default();
            let (key, at) =
                (run_key(&task).part("ended", number), StepPlace { time, order, writer });
            self.add(key, &at, || News::Entry(EntryKind::BackgroundEnded { task }));
        }
    }
}

/// One release also lists its teammates as background tasks.
fn is_work((_, task): &(u64, BackgroundTask)) -> bool {
    task.kind != BackgroundKind::InProcessTeammate
}

fn run_key(task: &BackgroundTask) -> SourceKey {
    SourceKey::of(&[b"background", task.id.as_bytes()])
}
