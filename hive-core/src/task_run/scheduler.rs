//! The one owner of a run's schedule. It reads the list, starts a worker for each ready task, and hears
//! what becomes of them.

use std::{
    collections::{HashMap, HashSet},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc::{self, Receiver, Sender},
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
    /// Each task as it was last read.
    tasks: HashMap<String, Task>,
    /// The ids of the files that cannot be read now.
    unreadable: HashSet<String>,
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
            unreadable: HashSet::new(),
            completed_and_gone: Vec::new(),
            next_reading: Instant::now(),
            quiet_since: Instant::now(),
        }
    }

    /// `call` has the caller's deadline and token. No worker is left when it returns.
    pub(super) fn run(mut self, call: Operation<'_>) -> Result<RunReport> {
        let (sender, events) = mpsc::channel();
        let end = self.run_until_over(call, &sender, &events);
        if end.is_err() {
            self.runner.stop.cancel();
        }
        drop(sender);
        // The first error is the cause of the others.
        let end = events.into_iter().map(|event| self.take_event(event)).fold(end, Result::and);
        if let Err(error) = self.runner.place.close(self.runner.store.detached().begin()) {
            self.progress.add_problem(Problem::new(&error, None));
        }
        let report = self.report();
        end.map(|()| report)
    }

    fn run_until_over(
        &mut self,
        call: Operation<'_>,
        sender: &Sender<WorkerEvent>,
        events: &Receiver<WorkerEvent>,
    ) -> Result<()> {
        loop {
            call.check_cancelled()?;
            if call.remaining().is_zero() {
                let reason = "the tasks were not finished in time";
                return Err(Error::new(ErrorKind::Timeout, reason, "Repeat the call to go on"));
            }
            let is_unchanged = Instant::now() >= self.next_reading && !self.read_list()?;
            self.start_ready_tasks(sender)?;
            if !self.schedule.has_workers() && !self.waits_for_others() {
                if is_unchanged {
                    return Ok(());
                }
                // The run ends only on a read that finds nothing new, since one with news can miss some.
                self.next_reading = Instant::now();
                continue;
            }
            for event in events.recv_timeout(TICK).into_iter().chain(events.try_iter()) {
                self.take_event(event)?;
            }
        }
    }

    fn waits_for_others(&mut self) -> bool {
        let limit = self.runner.options.blocker_timeout.unwrap_or(BLOCKER_TIMEOUT);
        let (waits, is_late) =
            (self.schedule.waits_for_others(), self.quiet_since.elapsed() >= limit);
        if waits && is_late {
            let reason =
                format!("the blockers that other workers have were not finished in {limit:?}");
            let error = Error::new(ErrorKind::Timeout, reason, "Repeat the call once they are");
            self.progress.add_problem(Problem::new(&error.at(self.runner.tasks.path()), None));
        }
        waits && !is_late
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
            WorkerEvent::Changed(task) => self.note(*task),
            WorkerEvent::Entry(entry) => self.progress.add(*entry),
            WorkerEvent::Problem(problem) => self.progress.add_problem(problem),
            WorkerEvent::Ended(id, end) => {
                self.schedule.end(&id);
                let store = self.runner.store.detached();
                let board = self.runner.tasks.board_of(store.begin(), &[&id]);
                let board = board.inspect(|board| self.see(&id, board));
                // Its worker has passed it over, so the list is not as the schedule has it.
                if self.tasks.get(&id).is_some_and(|task| Standing::of(task) <= Standing::Free) {
                    self.next_reading = Instant::now();
                }
                return end.and(board.map(drop));
            }
        }
        Ok(())
    }

    /// Says whether anything has changed.
    fn read_list(&mut self) -> Result<bool> {
        let (op, started) = (self.runner.store.begin().polling(), Instant::now());
        let board = self.runner.tasks.board(op)?;
        // Checked afterwards, so that a deleted team is an error and not a finished list.
        self.runner.lead.config(op)?;
        let known = self.tasks.keys().chain(&self.unreadable);
        let gone = Vec::from_iter(known.filter(|id| !board.has(id)).cloned());
        let mut has_changed = false;
        for id in board.ids().chain(gone.iter().map(String::as_str)) {
            let is_as_seen = match (board.task(id), self.unreadable.contains(id)) {
                (Some(task), false) => {
                    self.tasks.get(id).is_some_and(|it| it.revision == task.revision)
                }
                (None, true) => board.has(id),
                _ => false,
            };
            if !is_as_seen && !self.schedule.is_running(id) {
                self.see(id, &board);
                has_changed = true;
            }
        }
        board.problems().for_each(|problem| self.progress.add_problem(problem));
        self.next_reading =
            Instant::now() + (started.elapsed() * READING_SHARE).min(RAREST_READING);
        Ok(has_changed)
    }

    fn see(&mut self, id: &str, board: &TaskBoard) {
        let task = board.task(id);
        if let Some(Err(error)) = task.filter(|it| it.is_unfinished()).map(Task::stored_run) {
            self.progress
                .add_problem(Problem::new(&error.at(&self.runner.tasks.file_of(id)), None));
        }
        match task {
            Some(task) => self.note(task.clone()),
            None if board.has(id) => drop(self.unreadable.insert(id.to_owned())),
            None => self.note_removal(id),
        }
        let standing = task.map(Standing::of).or(board.has(id).then_some(Standing::Stuck));
        let blockers = task.into_iter().flat_map(Task::awaited_ids).map(str::to_owned).collect();
        self.schedule.see(id, standing.map(|standing| (standing, blockers)));
        self.quiet_since = Instant::now();
    }

    fn note(&mut self, task: Task) {
        self.unreadable.remove(&task.id);
        let before = self.tasks.get(&task.id);
        if before != Some(&task) {
            self.progress.add_change(before, Some(&task));
        }
        self.tasks.insert(task.id.clone(), task);
    }

    fn note_removal(&mut self, id: &str) {
        self.unreadable.remove(id);
        let before = self.tasks.remove(id);
        self.progress.add_change(before.as_ref(), None);
        self.completed_and_gone.extend(before.filter(|task| task.status == TaskStatus::Completed));
    }

    fn report(self) -> RunReport {
        let mut tasks = Vec::from_iter(self.tasks.into_values().chain(self.completed_and_gone));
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
