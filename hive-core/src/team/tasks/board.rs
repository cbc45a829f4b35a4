//! The tasks of a list as one read found them.
//!
//! A read lists the folder and then opens each file, so it can miss a task that was added before
//! another was taken or finished. An answer that no task is left therefore needs a second read.

use std::{path::Path, sync::Arc};

use crate::{
    error::Result,
    format::{high_water_mark::id_order, task::TaskFile},
    layout::{TASK_EXTENSION, task_id_of},
    model::{Problem, Task, TaskStatus},
    store::{Loaded, Operation},
};

pub(crate) type LoadedTask = Arc<Loaded<TaskFile>>;

/// Each task file's id, with its content or the reason that it has none.
#[derive(Clone, Default)]
pub(crate) struct TaskBoard(Vec<BoardEntry>);

#[derive(Clone)]
struct BoardEntry {
    number: u64,
    id: String,
    loaded: Result<LoadedTask>,
}

impl BoardEntry {
    fn task(&self) -> Option<&Task> {
        Some(&self.loaded.as_ref().ok()?.content.as_ref()?.task)
    }
}

impl TaskBoard {
    /// Reads every task in a list's folder.
    pub(crate) fn read(op: Operation<'_>, folder: &Path) -> Result<Self> {
        let mut board = Self::default();
        let is_task = |file: &str| task_id_of(file).is_some();
        op.load_each(folder, is_task, |mut file, loaded| {
            file.truncate(file.len() - TASK_EXTENSION.len());
            board.add(file, loaded)
        })?;
        Ok(board.sorted())
    }

    /// Takes the result of reading one file, unless the file was gone.
    pub(crate) fn add(&mut self, id: String, loaded: Result<LoadedTask>) -> Result<()> {
        match loaded {
            Err(error) if !error.is_about_one_file() => return Err(error),
            Ok(loaded) if loaded.content.is_none() => {}
            loaded => self.0.push(BoardEntry { number: id_order(&id).0, id, loaded }),
        }
        Ok(())
    }

    pub(crate) fn sorted(mut self) -> Self {
        self.0.sort_unstable_by(|a, b| (a.number, &a.id).cmp(&(b.number, &b.id)));
        self
    }

    /// Fails if a task's file is unreadable for a reason other than damage, such as its
    /// permissions. A listing can show that as a problem, but any other answer would be a guess.
    pub(crate) fn check_readable(&self) -> Result<&Self> {
        let mut errors = self.0.iter().filter_map(|entry| entry.loaded.as_ref().err());
        errors.find(|error| !error.is_damage()).map_or(Ok(self), |error| Err(error.clone()))
    }

    /// Whether both have the same files, and the same revision of each task.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        let (mine, theirs) = (self.tasks(), other.tasks());
        self.ids().eq(other.ids()) && mine.map(|it| &it.revision).eq(theirs.map(|it| &it.revision))
    }

    /// The readable tasks, in numeric order.
    pub(crate) fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.0.iter().filter_map(BoardEntry::task)
    }

    /// The id of every task file, readable or not.
    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|entry| entry.id.as_str())
    }

    /// The ids of the work that is unfinished, or cannot be read.
    pub(crate) fn open_ids(&self) -> impl Iterator<Item = &String> {
        let is_open = |entry: &&BoardEntry| entry.task().is_none_or(Task::is_open_work);
        self.0.iter().filter(is_open).map(|entry| &entry.id)
    }

    pub(crate) fn problems(&self) -> impl Iterator<Item = Problem> {
        self.0.iter().filter_map(|entry| Some(Problem::new(entry.loaded.as_ref().err()?, None)))
    }

    pub(crate) fn task(&self, id: &str) -> Option<&Task> {
        self.entry(id)?.task()
    }

    /// Whether there is a file for that id, readable or not.
    pub(crate) fn has(&self, id: &str) -> bool {
        self.entry(id).is_some()
    }

    pub(crate) fn loaded(&self, id: &str) -> Option<&LoadedTask> {
        self.entry(id)?.loaded.as_ref().ok()
    }

    /// A blocker that is gone or marked deleted does not block. One that cannot be read does.
    pub(crate) fn open_blockers<'a>(&self, task: &'a Task) -> impl Iterator<Item = &'a str> {
        let is_open = |entry: &BoardEntry| entry.task().is_none_or(Task::holds_back);
        task.awaited_ids().filter(move |id| self.entry(id).is_some_and(is_open))
    }

    pub(crate) fn is_blocked(&self, task: &Task) -> bool {
        self.open_blockers(task).next().is_some()
    }

    pub(crate) fn is_ready(&self, task: &Task) -> bool {
        let is_open = task.status == TaskStatus::Pending && task.failure.is_none();
        is_open && !task.is_internal() && !self.is_blocked(task)
    }

    /// What `owner` could claim now, lowest id first.
    pub(crate) fn claimable_by<'a>(&'a self, owner: &'a str) -> impl Iterator<Item = &'a Task> {
        self.tasks().filter(move |task| {
            task.owner.as_ref().is_none_or(|has| has == owner) && self.is_ready(task)
        })
    }

    fn entry(&self, id: &str) -> Option<&BoardEntry> {
        let order = id_order(id);
        self.0.get(self.0.binary_search_by(|entry| (entry.number, &*entry.id).cmp(&order)).ok()?)
    }
}
