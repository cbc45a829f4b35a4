//! The starts and the ends of background work.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use jiff::Timestamp;

use crate::{
    format::{journal::SourceKey, transcript::task_event::TaskEvent},
    model::{BackgroundKind, EntryKind},
    session::{
        Writer,
        background::BackgroundRuns,
        steps::{Step, StepContent},
    },
};

type Events = Vec<(Arc<TaskEvent>, Arc<Writer>)>;

#[derive(Default)]
pub(super) struct BackgroundEntries {
    pub(super) runs: BackgroundRuns,
    /// The lead's process is gone, and its background work with it.
    pub(super) has_lost_lead: bool,
    /// The ends that wait for their task's start, by its id (see "early end" in `releases`).
    early_ends: BTreeMap<String, Events>,
    starters: HashMap<String, Arc<Writer>>,
}

impl BackgroundEntries {
    /// The starts and the ends that this event makes known.
    pub(super) fn take(
        &mut self,
        event: Arc<TaskEvent>,
        writer: Arc<Writer>,
        time: Timestamp,
    ) -> Vec<Step> {
        let mut events = vec![(Arc::clone(&event), writer)];
        if let TaskEvent::Update(update) = &*event {
            if update.is_queued && self.runs.task(&update.task.id).is_none() {
                self.early_ends.entry(update.task.id.clone()).or_default().append(&mut events);
            } else {
                events.extend(self.early_ends.remove(&update.task.id).unwrap_or_default());
            }
        }
        self.apply(events, time)
    }

    /// The ends that no further row will explain. `is_last` says that none will follow at all.
    pub(super) fn settle(&mut self, is_last: bool, time: Timestamp) -> Vec<Step> {
        let early_ends =
            if is_last { std::mem::take(&mut self.early_ends) } else { BTreeMap::new() };
        let mut steps = self.apply(early_ends.into_values().flatten().collect(), time);
        if std::mem::take(&mut self.has_lost_lead) {
            self.runs.lose_lead();
            self.add_steps(&Arc::default(), time, &mut steps);
        }
        steps
    }

    fn apply(&mut self, events: Events, time: Timestamp) -> Vec<Step> {
        let mut steps = Vec::new();
        for (event, writer) in events {
            self.runs.take(&event, time, writer.is_in_lead);
            self.add_steps(&writer, time, &mut steps);
        }
        steps
    }

    fn add_steps(&mut self, writer: &Arc<Writer>, time: Timestamp, steps: &mut Vec<Step>) {
        let mut runs = Vec::from_iter(self.runs.take_started().map(|run| ("started", run)));
        runs.extend(self.runs.take_ended().map(|run| ("ended", run)));
        // One release also lists its teammates as background tasks.
        runs.retain(|(_, (_, task))| task.kind != BackgroundKind::InProcessTeammate);
        for (part, (number, task)) in runs {
            let keys = vec![SourceKey::of(&[b"background", task.id.as_bytes()]).part(part, number)];
            let starter = self.starters.entry(task.id.clone()).or_default();
            let content = StepContent::Entry(if part == "started" {
                *starter = Arc::clone(writer);
                EntryKind::BackgroundStarted { task }
            } else {
                EntryKind::BackgroundEnded { task }
            });
            steps.push(Step {
                keys,
                time,
                order: time,
                writer: Arc::clone(starter),
                content,
                is_past: false,
            });
        }
    }
}
