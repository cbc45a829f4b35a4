//! A run's entries and problems, on their way to the caller.

use std::{
    collections::HashSet,
    sync::mpsc::{self, SyncSender},
    thread::{self, Scope, ScopedJoinHandle},
};

use super::calls::call;
use crate::{
    clock,
    error::{Error, Result},
    model::{EntryKind, Problem, StartCall, Task, TimelineEntry},
    store::Operation,
};

/// Past this many, the run waits for its caller's function.
const MOST_WAITING_ENTRIES: usize = 10_000;

pub(super) struct RunProgress<'scope> {
    /// The queue of the thread that calls the caller's function, and that thread.
    listener: Option<(SyncSender<TimelineEntry>, ScopedJoinHandle<'scope, Option<Error>>)>,
    last_seq: u64,
    problems: Vec<Problem>,
    told: HashSet<Problem>,
}

impl<'scope> RunProgress<'scope> {
    /// `wait` has the run's deadline and its caller's token.
    pub(super) fn start(
        scope: &'scope Scope<'scope, '_>,
        wait: Operation<'scope>,
        on_entry: Option<&'scope StartCall<TimelineEntry, ()>>,
    ) -> Result<Self> {
        let start = |on_entry| {
            let (queue, entries) = mpsc::sync_channel(MOST_WAITING_ENTRIES);
            let show_all = move || {
                let mut first_failure = None;
                for entry in entries {
                    first_failure = first_failure.or(call(wait, on_entry, entry).ok()?.err());
                    if wait.remaining().is_zero() {
                        break;
                    }
                }
                let reason = format!("`on_entry` has failed: {}", first_failure?);
                Some(Error::invalid(reason, "Mend the function").at(wait.root()))
            };
            let thread =
                thread::Builder::new().name("hive-entries".into()).spawn_scoped(scope, show_all);
            Ok((queue, thread.map_err(|error| Error::io("start a thread", wait.root(), error))?))
        };
        let (listener, problems, told) =
            (on_entry.map(start).transpose()?, Vec::new(), HashSet::new());
        Ok(Self { listener, last_seq: 0, problems, told })
    }

    pub(super) fn add(&mut self, entry: TimelineEntry) {
        self.last_seq += 1;
        if let Some((queue, _)) = &self.listener {
            // It fails only once the call is cancelled or out of time.
            drop(queue.send(TimelineEntry { seq: self.last_seq, ..entry }));
        }
    }

    pub(super) fn add_change(&mut self, before: Option<&Task>, now: Option<&Task>) {
        if self.listener.is_some()
            && now.or(before).is_some_and(|task| !task.is_internal())
            && let Some((member, kind)) = EntryKind::of_task(before.cloned(), now.cloned())
        {
            self.add_own(member, kind);
        }
    }

    /// Each is told once.
    pub(super) fn add_problem(&mut self, problem: Problem) {
        if self.told.insert(problem.clone()) {
            self.problems.push(problem.clone());
            self.add_own(None, EntryKind::Problem { problem });
        }
    }

    /// Waits until the caller's function has had every entry, and gives the problems.
    pub(super) fn finish(mut self) -> Vec<Problem> {
        let thread = self.listener.take().map(|(_, thread)| thread);
        let failure = thread.and_then(|thread| thread.join().ok().flatten());
        self.problems.extend(failure.map(|error| Problem::new(&error, None)));
        self.problems
    }

    fn add_own(&mut self, member: Option<String>, kind: EntryKind) {
        let timestamp = clock::now();
        self.add(TimelineEntry {
            seq: 0,
            timestamp,
            member,
            subagent: None,
            session_id: None,
            kind,
        });
    }
}
