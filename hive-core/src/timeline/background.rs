//! The starts and the ends of background work, as steps.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use jiff::Timestamp;

use crate::{
    format::{journal::SourceKey, transcript::task_event::TaskEvent},
    model::{BackgroundKind, EntryKind},
    session::{
        Reader, Writer,
        background::BackgroundRuns,
        steps::{Step, StepContent, StepLoader},
    },
};

#[derive(Default)]
pub(super) struct BackgroundEntries {
    /// The lead's process is gone, and its background work with it.
    pub(super) has_lost_lead: bool,
    runs: BackgroundRuns,
    /// The ends that wait for their task's start, by its id (see "early end" in `releases`).
    early_ends: BTreeMap<String, Vec<(TaskEvent, Arc<Writer>)>>,
    starters: HashMap<String, Arc<Writer>>,
    steps: Vec<Step>,
}

impl BackgroundEntries {
    pub(super) fn waits_on_lead(&self) -> bool {
        self.runs.waits_on_lead()
    }

    /// The steps that are new to the loader. `is_last` says that no row will follow.
    pub(super) fn take(
        &mut self,
        reader: &Reader,
        loader: &mut StepLoader,
        is_last: bool,
        now: Timestamp,
    ) -> Vec<Step> {
        for (time, event, file) in self.runs.new_events(reader) {
            let (mut ends, writer) = (Vec::new(), Arc::new(reader.writer_of(file)));
            if let TaskEvent::Update(update) = event {
                if update.is_queued && self.runs.task(&update.task.id).is_none() {
                    self.early_ends
                        .entry(update.task.id.clone())
                        .or_default()
                        .push((event.clone(), writer));
                    continue;
                }
                ends = self.early_ends.remove(&update.task.id).unwrap_or_default();
            }
            for (event, writer) in [(event.clone(), writer)].into_iter().chain(ends) {
                self.runs.take(event, time, reader.is_in_lead(file));
                self.add_steps(&writer, time);
            }
        }
        if is_last {
            let time = reader
                .own_files()
                .filter_map(|(_, it)| it.view.facts.written_until)
                .max()
                .unwrap_or(now);
            for (event, writer) in std::mem::take(&mut self.early_ends).into_values().flatten() {
                self.runs.take(event, time, false);
                self.add_steps(&writer, time);
            }
        }
        if std::mem::take(&mut self.has_lost_lead) {
            self.runs.lose_lead();
            self.add_steps(&Arc::default(), now);
        }
        self.steps.drain(..).filter(|step| loader.claim(step.keys[0])).collect()
    }

    fn add_steps(&mut self, writer: &Arc<Writer>, time: Timestamp) {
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
            self.steps.push(Step { keys, time, order: time, writer: Arc::clone(starter), content });
        }
    }
}
