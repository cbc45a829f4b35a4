//! The runs of background tasks, put together from events that come late, twice or out of order.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    path::PathBuf,
};

use jiff::Timestamp;

use crate::{
    clock,
    format::{
        fingerprint,
        transcript::task_event::{RunUpdate, TaskEvent},
    },
    model::{BackgroundKind, BackgroundState, BackgroundTask},
    session::reader::{Reader, RecordCursor},
};

/// How many ended tool calls are kept for a run that is named only afterwards.
const KEPT_CALLS: usize = 1024;

#[derive(Default)]
pub(crate) struct BackgroundRuns {
    /// The folder of the output files that were last named.
    pub(crate) output_folder: Option<PathBuf>,
    runs: Vec<Run>,
    /// Each task's runs, oldest first.
    by_id: HashMap<String, Vec<usize>>,
    /// These two are by the fingerprint of the call's id.
    by_call: HashMap<u64, usize>,
    ended_calls: VecDeque<(u64, Timestamp, Option<Box<str>>)>,
    /// The runs that each session of a stream last listed.
    listed: HashMap<Option<String>, BTreeSet<usize>>,
    /// The runs of the lead's process that have not ended.
    in_lead: BTreeSet<usize>,
    unreported: Vec<usize>,
    reported_starts: usize,
    cursor: RecordCursor,
}

#[derive(Default)]
struct Run {
    task: BackgroundTask,
    /// How many runs its task had before it.
    number: u64,
    /// The notification that told of its end.
    notice: Option<u128>,
    outlives_call: bool,
    /// Hive has concluded that it ended, so the client's own word may still correct how.
    is_presumed: bool,
}

impl Run {
    fn numbered(&self) -> (u64, BackgroundTask) {
        (self.number, self.task.clone())
    }
}

impl BackgroundRuns {
    /// Takes in the events that the reader has found since the last call, by their times, since a
    /// run can end in another file than it started in.
    pub(super) fn follow(&mut self, reader: &Reader) {
        self.cursor.restart_if_due(reader);
        let mut events = Vec::new();
        for (number, file) in reader.own_files() {
            let records = self.cursor.take(number, file);
            for (millis, event) in records.iter().flat_map(|it| &it.background) {
                events.push((*millis, event, reader.is_in_lead(file)));
            }
        }
        events.sort_by_key(|(millis, ..)| *millis);
        for (millis, event, is_leads) in events {
            self.take(event, clock::from_millisecond(millis), is_leads);
        }
    }

    pub(crate) fn take(&mut self, event: &TaskEvent, time: Timestamp, is_leads: bool) {
        match event.clone() {
            TaskEvent::Update(update) => {
                if let Some(folder) = update.task.output_file.as_ref().and_then(|it| it.parent()) {
                    self.output_folder = Some(folder.to_owned());
                }
                let index = self.apply(*update);
                if is_leads && !self.runs[index].task.has_ended() {
                    self.in_lead.insert(index);
                }
                if let Some(call) = self.runs[index].task.tool_use_id.as_deref().map(fingerprint) {
                    self.by_call.insert(call, index);
                    let at = self.ended_calls.iter().rposition(|(ended, ..)| *ended == call);
                    if let Some((_, time, error)) = at.and_then(|at| self.ended_calls.remove(at)) {
                        self.end_call(index, time, error);
                    }
                }
            }
            TaskEvent::CallEnded { call, error } => match self.by_call.get(&call) {
                Some(index) => self.end_call(*index, time, error),
                None => {
                    self.ended_calls.truncate(KEPT_CALLS);
                    self.ended_calls.push_front((call, time, error));
                }
            },
            TaskEvent::Running(listing) => {
                let (session, ids) = *listing;
                let running = BTreeSet::from_iter(ids.iter().filter_map(|id| self.latest_run(id)));
                let before = self.listed.insert(session, running.clone()).unwrap_or_default();
                for &index in before.difference(&running) {
                    if self.runs[index].task.state != BackgroundState::Paused {
                        let why = "the client stopped listing it, and told of no end";
                        self.presume(index, BackgroundState::Killed, None, Some(why));
                    }
                }
            }
            TaskEvent::OutputFolder(folder) => self.output_folder = Some(folder),
        }
    }

    pub(crate) fn waits_on_lead(&self) -> bool {
        !self.in_lead.is_empty()
    }

    /// Ends the runs of a lead whose process is gone.
    pub(crate) fn lose_lead(&mut self) {
        for index in std::mem::take(&mut self.in_lead) {
            if self.runs[index].task.kind != BackgroundKind::RemoteAgent {
                let why = "its client exited, and told of no end";
                self.presume(index, BackgroundState::Killed, None, Some(why));
            }
        }
    }

    /// The task's latest run.
    pub(crate) fn task(&self, id: &str) -> Option<&BackgroundTask> {
        Some(&self.runs[self.latest_run(id)?].task)
    }

    pub(crate) fn tasks(&self) -> Vec<BackgroundTask> {
        let latest = BTreeSet::from_iter(self.by_id.values().filter_map(|runs| runs.last()));
        latest.into_iter().map(|index| self.runs[*index].task.clone()).collect()
    }

    /// The runs that have ended since the last call, each with how many its task had before it.
    pub(crate) fn take_ended(&mut self) -> impl Iterator<Item = (u64, BackgroundTask)> {
        self.unreported.drain(..).map(|index| self.runs[index].numbered())
    }

    /// The same for the runs that have started.
    pub(crate) fn take_started(&mut self) -> impl Iterator<Item = (u64, BackgroundTask)> {
        let known = std::mem::replace(&mut self.reported_starts, self.runs.len());
        self.runs[known..].iter().map(Run::numbered)
    }

    fn latest_run(&self, id: &str) -> Option<usize> {
        self.by_id.get(id)?.last().copied()
    }

    fn end_call(&mut self, index: usize, time: Timestamp, error: Option<Box<str>>) {
        if !self.runs[index].outlives_call {
            let state =
                if error.is_some() { BackgroundState::Failed } else { BackgroundState::Completed };
            self.presume(index, state, Some(time), error.as_deref());
        }
    }

    /// Ends a run whose end the client has not told.
    fn presume(
        &mut self,
        index: usize,
        state: BackgroundState,
        time: Option<Timestamp>,
        error: Option<&str>,
    ) {
        let Run { task, is_presumed, .. } = &mut self.runs[index];
        if !task.has_ended() {
            (task.state, task.ended_at, task.error) = (state, time, error.map(Into::into));
            *is_presumed = true;
            self.in_lead.remove(&index);
            self.unreported.push(index);
        }
    }

    /// Gives the run that the event is about.
    fn apply(&mut self, event: RunUpdate) -> usize {
        let index = self.run_of(&event).unwrap_or_else(|| self.start(&event.task.id));
        let Run { task, notice, outlives_call, is_presumed, .. } = &mut self.runs[index];
        *outlives_call |= event.outlives_call;
        let corrects = event.state.as_ref().is_some_and(BackgroundState::is_terminal)
            && std::mem::take(is_presumed);
        if corrects && event.state.as_ref() != Some(&task.state) {
            task.error = None;
        }
        let (update, was_over) = (event.task, task.state.is_terminal());
        macro_rules! keep {
            (first: $($first:ident),*; latest: $($latest:ident),*) => {
                $(task.$first = task.$first.take().or(update.$first);)*
                let is_stale = was_over && event.state.is_none();
                $(if !is_stale { task.$latest = update.$latest.or(task.$latest.take()); })*
            };
        }
        keep!(
            first: run_id, tool_use_id, description, started_at, ended_at, output_file;
            latest: progress_tokens, tool_uses, duration_ms, activity, summary, result, error
        );
        if let Some(kind) = event.kind {
            task.kind = kind;
        }
        if let Some(state) = event.state {
            if state.is_terminal() {
                *notice = notice.or(event.notice);
                self.in_lead.remove(&index);
                if !was_over {
                    self.unreported.push(index);
                }
            }
            if !was_over || corrects {
                task.state = state;
            }
        }
        if task.state == BackgroundState::Failed && task.error.is_none() {
            task.error.clone_from(&task.summary);
        }
        index
    }

    /// `None` if the event is the first of a run.
    fn run_of(&self, event: &RunUpdate) -> Option<usize> {
        let update = &event.task;
        let runs = self.by_id.get(&update.id)?;
        let find = |fits: &dyn Fn(&Run) -> bool| runs.iter().rfind(|it| fits(&self.runs[**it]));
        let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
        let is_other = |run: &Run| differ(&run.task.run_id, &update.run_id);
        let has_id = |run: &Run| update.run_id.is_some() && run.task.run_id == update.run_id;
        let has_notice = |run: &Run| event.notice.is_some() && run.notice == event.notice;
        let has_call =
            |run: &Run| update.tool_use_id.is_some() && run.task.tool_use_id == update.tool_use_id;
        // Without run ids, a resumed task shows in a new tool call or in a different notification.
        let fits = |run: &Run| {
            let can_resume = run.task.kind != BackgroundKind::LocalBash;
            let is_second_end = can_resume && run.notice.is_some() && event.notice.is_some();
            !is_other(run) && !is_second_end
        };
        let last = &self.runs[*runs.last()?];
        let is_resumed =
            last.task.state.is_terminal() && differ(&last.task.tool_use_id, &update.tool_use_id);
        find(&has_id)
            .or_else(|| find(&|run| has_notice(run) && !is_other(run)))
            .or_else(|| find(&|run| has_call(run) && fits(run)))
            .or(runs.last().filter(|_| fits(last) && !is_resumed))
            .copied()
    }

    fn start(&mut self, id: &str) -> usize {
        let earlier = self.task(id);
        let task = BackgroundTask {
            id: id.to_owned(),
            kind: earlier.map_or_else(|| BackgroundKind::of_id(id), |task| task.kind.clone()),
            description: earlier.and_then(|task| task.description.clone()),
            output_file: earlier.and_then(|task| task.output_file.clone()),
            ..BackgroundTask::default()
        };
        let runs = self.by_id.entry(id.to_owned()).or_default();
        self.runs.push(Run { task, number: runs.len() as u64, ..Run::default() });
        runs.push(self.runs.len() - 1);
        self.runs.len() - 1
    }
}
