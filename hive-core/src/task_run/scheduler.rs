//! The one owner of a run's schedule. It reads the list, starts a worker for each ready task, and hears
//! what becomes of them.

use std::{
    collections::{HashMap, HashSet},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc::{self, Sender},
    thread::{self, Scope},
    time::{Duration, Instant},
};

use super::{
    BLOCKER_TIMEOUT, TaskRunner,
    progress::RunProgress,
    schedule::{Schedule, Standing},
    worker::TaskWorker,
};
use crate::{
    agent::TICK,
    error::{Error, ErrorKind, Result},
    format::high_water_mark::id_order,
    model::{Problem, RunReport, Task, TaskStatus, TimelineEntry},
    store::Operation,
    team::tasks::board::TaskBoard,
};

/// Reading the list for others' changes takes at most this share of the time, so that a task costs no
/// more on a long list.
const READING_SHARE: u32 = 100;
const RAREST_READING: Duration = Duration::from_secs(2);

/// What a worker tells the scheduler.
pub(super) enum WorkerEvent {
    /// It has written that task.
    Changed(Box<Task>),
    Entry(Box<TimelineEntry>),
    Problem(Problem),
    /// It has let go of the task with that id. An error ends the whole run.
    Ended(String, Result<()>),
}

pub(super) struct Scheduler<'scope, 'env> {
    runner: &'env TaskRunner,
    scope: &'scope Scope<'scope, 'env>,
    schedule: Schedule,
    progress: RunProgress<'scope>,
    /// Each task as it was last seen. `None` if it cannot be read.
    tasks: HashMap<String, Option<Task>>,
    /// A client deletes the tasks once all are completed, and the report must still have them.
    completed_and_gone: Vec<Task>,
    next_reading: Instant,
    /// Since when the list has not changed.
    quiet_since: Instant,
}

impl<'scope, 'env> Scheduler<'scope, 'env> {
    pub(super) fn new(
        runner: &'env TaskRunner,
        scope: &'scope Scope<'scope, 'env>,
        progress: RunProgress<'scope>,
    ) -> Self {
        Self {
            runner,
            scope,
            schedule: Schedule::new(runner.parallel()),
            progress,
            tasks: HashMap::new(),
            completed_and_gone: Vec::new(),
            next_reading: Instant::now(),
            quiet_since: Instant::now(),
        }
    }

    /// `call` has the caller's deadline and token. No worker is left when it returns.
    pub(super) fn run(mut self, call: Operation<'_>) -> Result<RunReport> {
        let (sender, events) = mpsc::channel();
        let mut end = Ok(false);
        while end == Ok(false) {
            end = self.step(call, &sender);
            let first = (end == Ok(false)).then(|| events.recv_timeout(TICK).ok()).flatten();
            for event in first.into_iter().chain(events.try_iter()) {
                let taken = self.take_event(event);
                end = end.and_then(|is_over| taken.map(|()| is_over));
            }
        }
        self.runner.stop.cancel();
        drop(sender);
        for event in events {
            match self.take_event(event) {
                Err(error) if end.is_ok() => end = Err(error),
                _ => {}
            }
        }
        let store = self.runner.store.detached();
        if let Err(error) = self.runner.place.close(store.begin()) {
            self.progress.add_problem(Problem::new(&error, None));
        }
        let report = self.report();
        end.map(|_| report)
    }

    /// Starts what is ready, and says whether the run is over.
    fn step(&mut self, call: Operation<'_>, events: &Sender<WorkerEvent>) -> Result<bool> {
        call.check_cancelled()?;
        if call.remaining().is_zero() {
            let reason = "the tasks were not finished in time";
            return Err(Error::new(ErrorKind::Timeout, reason, "Repeat the call to go on"));
        }
        let is_fresh = Instant::now() >= self.next_reading;
        if is_fresh {
            self.read_list()?;
        }
        self.start_ready_tasks(events)?;
        if self.schedule.has_workers() {
            return Ok(false);
        }
        // The run ends only on the list as it is now.
        if !is_fresh && !self.schedule.waits_for_others() {
            self.next_reading = Instant::now();
            return self.step(call, events);
        }
        let limit = self.runner.options.blocker_timeout.unwrap_or(BLOCKER_TIMEOUT);
        if is_fresh && self.quiet_since.elapsed() >= limit && self.schedule.waits_for_others() {
            let reason =
                format!("the blockers that other workers have were not finished in {limit:?}");
            let error = Error::new(ErrorKind::Timeout, reason, "Repeat the call once they are");
            self.progress.add_problem(Problem::new(&error.at(self.runner.tasks.path()), None));
            return Ok(true);
        }
        Ok(is_fresh && !self.schedule.waits_for_others())
    }

    fn start_ready_tasks(&mut self, events: &Sender<WorkerEvent>) -> Result<()> {
        while let Some(id) = self.schedule.start_next() {
            let (runner, events) = (self.runner, events.clone());
            let thread = thread::Builder::new().name("hive-task".into());
            let started = thread.spawn_scoped(self.scope, move || {
                // Otherwise the run would wait for it for ever.
                if catch_unwind(AssertUnwindSafe(|| TaskWorker::run(runner, &id, &events))).is_err()
                {
                    let error =
                        Error::new(ErrorKind::Io, "a task's thread has panicked", "Report it");
                    drop(events.send(WorkerEvent::Ended(id, Err(error))));
                }
            });
            started.map_err(|error| Error::io("start a thread", runner.tasks.path(), error))?;
        }
        Ok(())
    }

    fn take_event(&mut self, event: WorkerEvent) -> Result<()> {
        match event {
            WorkerEvent::Changed(task) => self.note(&task.id, Some(Some(&task))),
            WorkerEvent::Entry(entry) => self.progress.add(*entry),
            WorkerEvent::Problem(problem) => self.progress.add_problem(problem),
            WorkerEvent::Ended(id, end) => {
                self.schedule.end(&id);
                let store = self.runner.store.detached();
                let board = self.runner.tasks.board_of(store.begin(), &[&id]);
                if let Ok(board) = &board {
                    self.see(&id, board);
                }
                // The list is not as the schedule has it.
                if end.is_ok() && self.standing_of(&id).is_some_and(|it| it <= Standing::Free) {
                    self.next_reading = Instant::now();
                }
                return end.and(board.map(drop));
            }
        }
        Ok(())
    }

    fn read_list(&mut self) -> Result<()> {
        let (op, started) = (self.runner.store.begin().polling(), Instant::now());
        let board = self.runner.tasks.board(op)?;
        // Checked afterwards, so that a deleted team is an error and not a finished list.
        self.runner.lead.config(op)?;
        let gone = Vec::from_iter(self.tasks.keys().filter(|id| !board.has(id)).cloned());
        for id in board.ids().chain(gone.iter().map(String::as_str)) {
            let known = self.tasks.get(id).map(|task| task.as_ref().map(|task| &task.revision));
            let now = board.has(id).then(|| board.task(id).map(|task| &task.revision));
            if known != now && !self.schedule.is_running(id) {
                self.see(id, &board);
            }
        }
        board.problems().for_each(|problem| self.progress.add_problem(problem));
        self.next_reading =
            Instant::now() + (started.elapsed() * READING_SHARE).min(RAREST_READING);
        Ok(())
    }

    fn see(&mut self, id: &str, board: &TaskBoard) {
        let task = board.task(id);
        if let Some(Err(error)) = task.filter(|it| it.is_unfinished()).map(Task::stored_run) {
            self.progress
                .add_problem(Problem::new(&error.at(&self.runner.tasks.file_of(id)), None));
        }
        self.note(id, board.has(id).then_some(task));
        let blockers: HashSet<String> =
            task.into_iter().flat_map(Task::awaited_ids).map(str::to_owned).collect();
        self.schedule.see(id, self.standing_of(id).map(|standing| (standing, blockers)));
    }

    /// `now` is `None` if the file is gone, and holds `None` if it cannot be read.
    fn note(&mut self, id: &str, now: Option<Option<&Task>>) {
        let before = match now {
            Some(task) => self.tasks.insert(id.to_owned(), task.cloned()),
            None => self.tasks.remove(id),
        };
        let before = before.flatten();
        if now != Some(None) && before.as_ref() != now.flatten() {
            self.progress.add_change(before.as_ref(), now.flatten());
        }
        let is_done = |task: &Task| task.status == TaskStatus::Completed && now.is_none();
        self.completed_and_gone.extend(before.filter(is_done));
        self.quiet_since = Instant::now();
    }

    fn standing_of(&self, id: &str) -> Option<Standing> {
        Some(self.tasks.get(id)?.as_ref().map_or(Standing::Stuck, Standing::of))
    }

    fn report(self) -> RunReport {
        let mut tasks =
            Vec::from_iter(self.tasks.into_values().flatten().chain(self.completed_and_gone));
        tasks.retain(|task| !task.is_internal() && !task.is_deleted());
        tasks.sort_by(|a, b| id_order(&a.id).cmp(&id_order(&b.id)));
        let mut report = RunReport {
            team: self.runner.lead.team().name().to_owned(),
            branch: self.runner.place.branch.as_ref().map(|branch| branch.name.clone()),
            scratchpad: self.runner.place.scratchpad.clone(),
            problems: self.progress.finish(),
            ..RunReport::default()
        };
        for task in tasks {
            if let Some(run) = &task.run {
                report.tokens = report.tokens.saturating_add(run.tokens);
                report.dollars.0 += run.dollars.0;
            }
            match Standing::of(&task) {
                Standing::Done => report.completed.push(task),
                _ if task.failure.is_some() => report.failed.push(task),
                _ if self.schedule.is_blocked(&task.id) => report.blocked.push(task),
                _ => report.remaining.push(task),
            }
        }
        report
    }
}
