//! Changes of tasks. Their files have the last word, and the agents' tool calls show what happened
//! between two looks, or before the client deleted the list.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;

use super::log::EntryLog;
use crate::{
    clock,
    format::{high_water_mark::id_order, journal::SourceKey, transcript::tool::TaskCall},
    model::{EntryKind, Task, TimelineEntry},
    team::tasks::board::TaskBoard,
};

#[derive(Default)]
pub(super) struct TaskChanges {
    /// The tasks as the entries so far describe them.
    known: HashMap<String, Task>,
    /// For each id, the time of its file when that was last taken in. Earlier calls are part of that.
    as_of: HashMap<String, Timestamp>,
    /// The revision of each file that has been taken in.
    revisions: HashMap<String, String>,
    board: TaskBoard,
    /// Whether that board has been read since the last check.
    is_board_new: bool,
    /// The tasks that may differ from their files: a call has changed them, or the file is gone.
    unchecked: BTreeSet<String>,
}

impl TaskChanges {
    /// Only a team's timeline `reads_files`. In any other, a removal was a call's.
    pub(super) fn restore(&mut self, entry: &TimelineEntry, reads_files: bool) {
        let (task, is_there) = match &entry.kind {
            EntryKind::TaskAdded { task } | EntryKind::TaskChanged { task, .. } => (task, true),
            EntryKind::TaskRemoved { task } => (task, false),
            _ => return,
        };
        if reads_files && (!task.revision.is_empty() || !is_there) {
            self.as_of.insert(task.id.clone(), entry.timestamp);
        }
        self.set(&task.id, is_there.then(|| task.clone()));
    }

    /// Takes the list as it is now, and gives each task whose file has changed, with the file's time.
    pub(super) fn take_board(
        &mut self,
        board: TaskBoard,
        now: Timestamp,
    ) -> Vec<(Timestamp, Task)> {
        let mut changed = Vec::new();
        for task in board.tasks().filter(|task| !task.is_internal()) {
            if self.revisions.get(&task.id) != Some(&task.revision) {
                self.revisions.insert(task.id.clone(), task.revision.clone());
                changed.push((written_at(&board, &task.id, now), task.clone()));
            }
        }
        self.revisions.retain(|id, _| board.has(id));
        self.unchecked.extend(self.known.keys().filter(|id| !board.has(id)).cloned());
        self.board = board;
        self.is_board_new = true;
        changed
    }

    pub(super) fn take_file(&mut self, time: Timestamp, task: Task, log: &mut EntryLog) {
        self.as_of.insert(task.id.clone(), time);
        self.change(&task.id.clone(), Some(task), time, log);
    }

    /// Whether the file is what a call has just made of the task, or what one of `calls` will. Each
    /// comes with its caller, and with whether it returned late enough to have written the file.
    pub(super) fn leave_to_calls<'a>(
        &mut self,
        file: &Task,
        mut calls: impl Iterator<Item = (&'a TaskCall, Option<&'a str>, bool)>,
    ) -> bool {
        let mut task = self.known.get(&file.id).cloned();
        let is_known = task.as_ref().is_some_and(|task| is_same(task, file));
        if is_known && self.unchecked.contains(&file.id) {
            return true;
        }
        let is_left = calls.any(|(call, caller, may_have_written)| {
            let before = task.take().filter(|_| !call.is_creation);
            task = call.apply(before.unwrap_or_default(), caller);
            may_have_written && task.as_ref().is_some_and(|task| is_same(task, file))
        });
        if is_left {
            self.unchecked.insert(file.id.clone());
        }
        is_left
    }

    pub(super) fn take_call(
        &mut self,
        call: &TaskCall,
        key: SourceKey,
        caller: Option<&str>,
        [called, returned]: [Timestamp; 2],
        log: &mut EntryLog,
    ) {
        let in_file = self.board.task(&call.id);
        let is_taken_in =
            self.as_of.get(&call.id).is_some_and(|it| call.is_creation || *it >= called);
        if is_taken_in || in_file.is_some_and(Task::is_internal) {
            return log.source.keys.push(key);
        }
        let before = match (call.is_creation, self.known.get(&call.id), in_file) {
            (false, Some(known), _) => known.clone(),
            // Something else made it. It began as any task does, pending and unowned.
            (false, None, Some(task)) => {
                Task { status: Default::default(), owner: None, ..task.clone() }
            }
            _ => Task::default(),
        };
        // Only the file has a revision.
        let after = (call.apply(before, caller))
            .map(|task| in_file.filter(|it| is_same(it, &task)).cloned().unwrap_or(task));
        if call.is_creation && self.known.contains_key(&call.id) {
            // A session can have several lists, one after another, that use the same ids.
            log.source.keys.push(replacement_key(key));
            self.change(&call.id, None, returned, log);
        }
        log.source.keys.push(key);
        self.change(&call.id, after, returned, log);
        self.unchecked.insert(call.id.clone());
    }

    /// Drops a task whose removal the journal has already.
    pub(super) fn forget(&mut self, id: &str) {
        self.set(id, None);
    }

    /// Corrects the unchecked tasks by their files. A team's end deletes its list, and that gives no
    /// entry for the removal of each task.
    pub(super) fn check(&mut self, has_ended: bool, log: &mut EntryLog, now: Timestamp) {
        if !std::mem::take(&mut self.is_board_new) {
            return;
        }
        let mut ids = Vec::from_iter(std::mem::take(&mut self.unchecked));
        ids.sort_by(|a, b| id_order(a).cmp(&id_order(b)));
        for id in ids {
            if let Some(task) = self.board.task(&id).filter(|task| !task.is_internal()) {
                if !self.known.get(&id).is_some_and(|known| is_same(known, task)) {
                    self.take_file(written_at(&self.board, &id, now), task.clone(), log);
                }
            } else if !self.board.has(&id) && !has_ended {
                self.as_of.insert(id.clone(), now);
                self.change(&id, None, now, log);
            }
        }
    }

    fn change(&mut self, id: &str, now: Option<Task>, time: Timestamp, log: &mut EntryLog) {
        let before = self.set(id, now.clone());
        if before.as_ref().zip(now.as_ref()).is_some_and(|(before, now)| is_same(before, now)) {
            // Only what an entry says is kept, since a resumed timeline would know no more.
            self.set(id, before);
        } else if let Some((owner, kind)) = EntryKind::of_task(before, now) {
            log.add(time, owner.as_deref(), kind);
        }
    }

    /// Gives what was there before.
    fn set(&mut self, id: &str, task: Option<Task>) -> Option<Task> {
        match task {
            Some(task) => self.known.insert(id.to_owned(), task),
            None => self.known.remove(id),
        }
    }
}

/// The key for the removal of the task whose id that creation has reused.
pub(super) fn replacement_key(creation: SourceKey) -> SourceKey {
    creation.part("replaced", 0)
}

/// Apart from their revisions.
fn is_same(one: &Task, other: &Task) -> bool {
    Task { revision: other.revision.clone(), ..one.clone() } == *other
}

fn written_at(board: &TaskBoard, id: &str, now: Timestamp) -> Timestamp {
    let time = board.loaded(id).and_then(|loaded| loaded.file.modified());
    time.map_or(now, clock::to_millisecond)
}
