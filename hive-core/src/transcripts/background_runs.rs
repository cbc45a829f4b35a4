//! The runs of background tasks, put together from news that comes late, twice or out of order.

use std::collections::HashMap;

use crate::{
    format::transcript::{
        row::Row,
        task_event::{Decoder, RunUpdate},
    },
    model::{BackgroundKind, BackgroundTask},
};

#[derive(Default)]
pub(super) struct BackgroundRuns {
    pub(super) decoder: Decoder,
    runs: Vec<Run>,
    /// Each task's runs, oldest first.
    by_id: HashMap<String, Vec<usize>>,
    unreported: Vec<usize>,
}

struct Run {
    task: BackgroundTask,
    /// The notification that told of its end.
    notice: Option<u128>,
}

impl BackgroundRuns {
    pub(super) fn take(&mut self, row: &Row<'_>, line: &[u8]) {
        self.decoder.events(row, line).into_iter().for_each(|event| self.apply(event));
    }

    /// The task's latest run.
    pub(super) fn task(&self, id: &str) -> Option<&BackgroundTask> {
        Some(&self.runs[*self.by_id.get(id)?.last()?].task)
    }

    pub(super) fn tasks(&self) -> Vec<BackgroundTask> {
        let mut latest: Vec<usize> =
            self.by_id.values().filter_map(|r| r.last().copied()).collect();
        latest.sort_unstable();
        latest.into_iter().map(|index| self.runs[index].task.clone()).collect()
    }

    pub(super) fn take_ended(&mut self) -> Vec<BackgroundTask> {
        self.unreported.drain(..).map(|index| self.runs[index].task.clone()).collect()
    }

    fn apply(&mut self, event: RunUpdate) {
        let index = self.run_of(&event).unwrap_or_else(|| self.start(&event.task.id));
        let Run { task, notice } = &mut self.runs[index];
        let (news, was_over) = (event.task, task.state.is_terminal());
        macro_rules! keep {
            (first: $($first:ident),*; latest: $($latest:ident),*) => {
                $(task.$first = task.$first.take().or(news.$first);)*
                let is_stale = was_over && event.state.is_none();
                $(if !is_stale { task.$latest = news.$latest.or(task.$latest.take()); })*
            };
        }
        keep!(
            first: run_id, tool_use_id, description, started_at, ended_at, output_file;
            latest: progress_tokens, tool_uses, duration_ms, activity, summary, result
        );
        if let Some(kind) = event.kind {
            task.kind = kind;
        }
        if let Some(state) = event.state {
            if state.is_terminal() {
                *notice = notice.or(event.notice);
                self.unreported.extend((!was_over).then_some(index));
            }
            if !was_over {
                task.state = state;
            }
        }
    }

    /// `None` if the event is the first of a run.
    fn run_of(&self, event: &RunUpdate) -> Option<usize> {
        let news = &event.task;
        let runs = self.by_id.get(&news.id)?;
        let find =
            |fits: &dyn Fn(&Run) -> bool| runs.iter().copied().rfind(|i| fits(&self.runs[*i]));
        let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
        let known =
            find(&|run| news.run_id.is_some() && run.task.run_id == news.run_id).or_else(|| {
                let is_copy = |run: &Run| event.notice.is_some() && run.notice == event.notice;
                find(&|run| is_copy(run) && !differ(&run.task.run_id, &news.run_id))
            });
        // Without run ids, a resumed task shows in a new tool call or in a different notification.
        let fits = |run: &Run| {
            let is_second_end = run.notice.is_some() && event.notice.is_some();
            !differ(&run.task.run_id, &news.run_id) && !is_second_end
        };
        let same_call =
            |run: &Run| news.tool_use_id.is_some() && run.task.tool_use_id == news.tool_use_id;
        known.or_else(|| find(&|run| fits(run) && same_call(run))).or_else(|| {
            runs.last().copied().filter(|index| {
                let run = &self.runs[*index];
                let is_new_call = differ(&run.task.tool_use_id, &news.tool_use_id);
                fits(run) && !(run.task.state.is_terminal() && is_new_call)
            })
        })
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
        self.by_id.entry(id.to_owned()).or_default().push(self.runs.len());
        self.runs.push(Run { task, notice: None });
        self.runs.len() - 1
    }
}
