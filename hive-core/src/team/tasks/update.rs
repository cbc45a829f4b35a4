//! Changing a task.

use super::{TaskList, edges::Neighbour, existing, graph::Graph};
use crate::{
    error::{Error, Result},
    format::task::TaskFile,
    model::{Task, TaskStatus, TaskUpdate},
    store::{Operation, Plan},
    team::tasks::board::LoadedTask,
};

impl TaskList {
    /// Changes a task, and gives the result. A task that has been deleted is never brought back.
    ///
    /// ```
    /// use hive_core::{ErrorKind, TaskUpdate};
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let tasks = hive_core::Hive::open(&root)?.task_list("chores")?;
    /// let task = tasks.create("Design")?;
    /// let change = TaskUpdate::new().metadata("priority", 1).if_revision(&task.revision);
    /// assert_eq!(tasks.update(&task.id, change.clone())?.metadata["priority"], 1);
    /// assert_eq!(tasks.update(&task.id, change).unwrap_err().kind(), ErrorKind::Conflict);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `conflict` if [`TaskUpdate::if_revision`] does not hold. `invalid_input`, naming it, for a
    /// cycle. `not_found` if the task, or one that it should now block or wait for, does not exist.
    pub fn update(&self, id: &str, update: TaskUpdate) -> Result<Task> {
        self.update_if(self.store.begin(), id, &update, |_, _| Ok(()))
    }

    /// Marks a task completed. It keeps its owner.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let tasks = hive_core::Hive::open(&root)?.task_list("chores")?;
    /// let task = tasks.create("Design")?;
    /// assert_eq!(tasks.complete(&task.id)?.status, hive_core::TaskStatus::Completed);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn complete(&self, id: &str) -> Result<Task> {
        self.update(id, TaskUpdate::new().status(TaskStatus::Completed))
    }

    /// Updates a task if `allowed` agrees with the very state that the update is committed on.
    pub(crate) fn update_if(
        &self,
        op: Operation<'_>,
        id: &str,
        update: &TaskUpdate,
        mut allowed: impl FnMut(&mut Plan<'_>, &Task) -> Result<()>,
    ) -> Result<Task> {
        let path = self.file(id)?;
        update.check(op.limits())?;
        let neighbours = Neighbour::named_by(update, Some(id));
        let task = self.write(op, |plan| {
            let few = self.load_neighbours(plan, Some(id), &neighbours)?;
            let loaded = plan.load::<TaskFile>(&path)?;
            let task = &existing(&loaded)?.task;
            if update.if_revision.as_ref().is_some_and(|revision| *revision != task.revision) {
                let reason = format!("task {id} has changed since it was read");
                return Err(Error::conflict(reason, "Read it again, and decide anew").at(&path));
            }
            allowed(plan, task).map_err(|error| error.at(&path))?;
            let revived = (task.is_deleted() && update.status.is_some()).then_some(id);
            let adds_edges = !(update.add_blocked_by.is_empty() && update.add_blocks.is_empty());
            if adds_edges || revived.is_some() {
                let board = self.whole_board(plan)?;
                let checked = Graph::reviving(&board, revived).check(id, update);
                checked.map_err(|error| error.at(&path))?;
            }
            // `blockedBy` is the side that holds work back, so a crash must find it written first.
            let (waiters, others): (Vec<_>, Vec<_>) =
                few.iter().partition(|(neighbour, _)| neighbour.is_new_waiter());
            waiters.iter().try_for_each(|(waiter, loaded)| waiter.put(plan, loaded, id))?;
            let task = put_update(plan, &loaded, update)?;
            others.iter().try_for_each(|(other, loaded)| other.put(plan, loaded, id))?;
            Ok(task)
        })?;
        self.finish_neighbours(op, id, &neighbours).map(|()| task)
    }
}

/// Stages an update of a task that the plan has locked and assumed, and gives the result.
pub(super) fn put_update(
    plan: &mut Plan<'_>,
    loaded: &LoadedTask,
    update: &TaskUpdate,
) -> Result<Task> {
    let file = existing(loaded)?;
    let Some(text) = file.updated(update) else { return Ok(file.task.clone()) };
    plan.put(&loaded.file, &[&text])?;
    Ok(TaskFile::parse(&file.task.id, &text, plan.op().limits())?.task)
}
