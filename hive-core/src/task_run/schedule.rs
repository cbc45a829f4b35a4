//! Which task starts next, and when a run is over. It does no I/O and reads no clock, and each change
//! costs only as much as the task has edges.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{
    format::{high_water_mark::id_order, task_run::agent_name},
    model::{Task, TaskStage, TaskStatus},
};

/// What a task is to a run.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Standing {
    /// An earlier call has started it. These go first.
    Begun,
    Free,
    /// Another worker has it.
    Elsewhere,
    /// It has failed, or cannot be read.
    Stuck,
    Done,
}

impl Standing {
    pub(super) fn of(task: &Task) -> Self {
        let is_owner = |id: &str| task.owner.as_ref().is_some_and(|it| *it == agent_name(id));
        let is_unchecked = task.run.as_ref().is_some_and(|run| run.stage != TaskStage::Completed);
        match task.status {
            _ if task.is_internal() && task.holds_back() => Self::Elsewhere,
            _ if task.is_internal() || task.is_deleted() => Self::Done,
            // Its agent has found a way to complete it, which does not count.
            TaskStatus::Completed if is_unchecked && is_owner(&task.id) => Self::Begun,
            TaskStatus::Completed => Self::Done,
            TaskStatus::Other(_) => Self::Stuck,
            _ if task.failure.is_some() || task.stored_run().is_err() => Self::Stuck,
            _ if is_owner(&task.id) => Self::Begun,
            // An agent has noted it for itself, and has left it undone.
            _ if task.creator().is_some_and(is_owner) => Self::Free,
            TaskStatus::Pending if task.owner.is_none() && task.run.is_some() => Self::Begun,
            TaskStatus::Pending if task.owner.is_none() => Self::Free,
            _ => Self::Elsewhere,
        }
    }
}

struct ScheduledTask {
    standing: Standing,
    blockers: HashSet<String>,
    open_blockers: usize,
}

#[derive(Default)]
pub(super) struct Schedule {
    parallel: usize,
    tasks: HashMap<String, ScheduledTask>,
    /// For each id, the tasks that wait for it, even while there is no such task.
    waiters: HashMap<String, HashSet<String>>,
    ready: BTreeSet<(Standing, u64, String)>,
    running: HashSet<String>,
}

impl Schedule {
    pub(super) fn new(parallel: usize) -> Self {
        Self { parallel, ..Self::default() }
    }

    /// Takes a task as its file has it now, or `None` if that is gone. While it runs, only its worker
    /// knows whether it is done, so this is ignored.
    pub(super) fn see(&mut self, id: &str, seen: Option<(Standing, HashSet<String>)>) {
        if self.running.contains(id) {
            return;
        }
        let held_back = self.holds_back(id);
        self.mark_ready(id, false);
        for blocker in self.tasks.remove(id).into_iter().flat_map(|old| old.blockers) {
            self.waiters.get_mut(&blocker).map(|waiters| waiters.remove(id));
        }
        let holds_back = seen.as_ref().is_some_and(|(standing, _)| *standing != Standing::Done);
        if holds_back != held_back {
            for waiter in self.waiters.get(id).cloned().unwrap_or_default() {
                if let Some(ScheduledTask { open_blockers, .. }) = self.tasks.get_mut(&waiter) {
                    *open_blockers =
                        if holds_back { *open_blockers + 1 } else { *open_blockers - 1 };
                }
                self.mark_ready(&waiter, true);
            }
        }
        let Some((standing, blockers)) = seen else { return };
        let is_open = |it: &&String| if *it == id { holds_back } else { self.holds_back(it) };
        let open_blockers = blockers.iter().filter(is_open).count();
        for blocker in &blockers {
            self.waiters.entry(blocker.clone()).or_default().insert(id.to_owned());
        }
        self.tasks.insert(id.to_owned(), ScheduledTask { standing, blockers, open_blockers });
        self.mark_ready(id, true);
    }

    /// The task to start now, if there is one and there is room. It counts as running from here on.
    pub(super) fn start_next(&mut self) -> Option<String> {
        let (.., id) = (self.running.len() < self.parallel).then(|| self.ready.pop_first())??;
        self.running.insert(id.clone());
        Some(id)
    }

    /// Its worker has let go of it. [`see`](Self::see) it next.
    pub(super) fn end(&mut self, id: &str) {
        self.running.remove(id);
    }

    pub(super) fn is_running(&self, id: &str) -> bool {
        self.running.contains(id)
    }

    pub(super) fn has_workers(&self) -> bool {
        !self.running.is_empty()
    }

    pub(super) fn is_blocked(&self, id: &str) -> bool {
        self.tasks.get(id).is_some_and(|task| task.open_blockers > 0)
    }

    /// Whether a task would become ready if the other workers finished all that they can.
    pub(super) fn waits_for_others(&self) -> bool {
        let is_elsewhere = |task: &ScheduledTask| task.standing == Standing::Elsewhere;
        let unblocked =
            self.tasks.iter().filter(|(_, it)| is_elsewhere(it) && it.open_blockers == 0);
        let (mut finished, mut met) = (Vec::from_iter(unblocked.map(|(id, _)| id)), HashMap::new());
        while let Some(id) = finished.pop() {
            for waiter in self.waiters.get(id).into_iter().flatten() {
                let met = met.entry(waiter).and_modify(|count| *count += 1).or_insert(1);
                match self.tasks.get(waiter).filter(|task| task.open_blockers == *met) {
                    Some(task) if task.standing <= Standing::Free => return true,
                    Some(task) if is_elsewhere(task) => finished.push(waiter),
                    _ => {}
                }
            }
        }
        false
    }

    fn holds_back(&self, id: &str) -> bool {
        self.tasks.get(id).is_some_and(|task| task.standing != Standing::Done)
    }

    /// Puts it among the ready tasks if it `may_be` there and is ready, and otherwise takes it out.
    fn mark_ready(&mut self, id: &str, may_be: bool) {
        let Some(task) = self.tasks.get(id) else { return };
        let place = (task.standing, id_order(id).0, id.to_owned());
        let is_ready = task.standing <= Standing::Free && task.open_blockers == 0;
        match may_be && is_ready && !self.running.contains(id) {
            true => self.ready.insert(place),
            false => self.ready.remove(&place),
        };
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::{Standing::*, *};

    type Seen = Option<(Standing, HashSet<String>)>;

    fn schedule(tasks: &[(Standing, &[usize])]) -> Schedule {
        let mut schedule = Schedule::new(9);
        for (id, (standing, blockers)) in tasks.iter().enumerate() {
            let blockers = blockers.iter().map(usize::to_string).collect();
            schedule.see(&id.to_string(), Some((*standing, blockers)));
        }
        schedule
    }

    #[test]
    fn it_waits_for_others_only_if_they_could_make_a_task_ready() {
        type Tasks = &'static [(Standing, &'static [usize])];
        let cases: [(Tasks, bool); 6] = [
            (&[(Elsewhere, &[])], false),
            (&[(Elsewhere, &[]), (Free, &[0])], true),
            (&[(Elsewhere, &[]), (Elsewhere, &[0]), (Begun, &[0, 1])], true),
            (&[(Elsewhere, &[]), (Stuck, &[]), (Free, &[0, 1])], false),
            (&[(Stuck, &[]), (Elsewhere, &[0]), (Free, &[1])], false),
            (&[(Elsewhere, &[]), (Free, &[0, 2]), (Free, &[1])], false),
        ];
        for (tasks, waits) in cases {
            assert_eq!(schedule(tasks).waits_for_others(), waits, "{tasks:?}");
        }
    }

    fn seen() -> impl Strategy<Value = Seen> {
        let standing = prop::sample::select(vec![Begun, Free, Free, Elsewhere, Stuck, Done, Done]);
        prop::option::weighted(0.9, (standing, prop::collection::hash_set("[0-7]", 0..3)))
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn it_starts_what_a_search_of_all_tasks_would(
            steps in prop::collection::vec(("[0-7]", seen(), any::<bool>()), 0..60),
        ) {
            let (mut schedule, mut running) = (Schedule::new(3), HashSet::new());
            let mut tasks: BTreeMap<String, Seen> = BTreeMap::new();
            for (id, seen, ends) in steps {
                if ends && running.remove(&id) {
                    schedule.end(&id);
                }
                schedule.see(&id, seen.clone());
                if !running.contains(&id) {
                    tasks.insert(id, seen);
                }
                let is_open = |id| matches!(tasks.get(id), Some(Some((it, _))) if *it != Done);
                let ready = tasks.iter().filter_map(|(id, seen)| {
                    let (standing, blockers) = seen.as_ref()?;
                    let is_ready = *standing <= Free && !blockers.iter().any(is_open);
                    (is_ready && !running.contains(id) && running.len() < 3).then_some((standing, id))
                });
                let next = ready.min().map(|(_, id)| id.clone());
                prop_assert_eq!(&schedule.start_next(), &next);
                running.extend(next);
            }
        }
    }
}
