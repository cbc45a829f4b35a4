//! Changing a task, and the other side of its dependencies.

use std::collections::HashSet;

use super::{LoadedTask, TaskList, existing, graph::Graph};
use crate::{
    Error, Result, Task, TaskStatus, TaskUpdate,
    format::{mark::id_order, names, task::TaskFile},
    store::{Operation, Plan},
};

impl TaskList {
    /// Changes a task, and gives the result. A task that has been deleted is never brought back.
    ///
    /// # Errors
    ///
    /// `conflict` if [`TaskUpdate::if_revision`] does not hold. `invalid_input`, naming it, for a
    /// cycle. `not_found` if the task, or one that it should now block or wait for, does not exist.
    pub fn update(&self, id: &str, update: TaskUpdate) -> Result<Task> {
        self.update_if(self.store.begin(), id, &update, |_, _| Ok(()))
    }

    /// Marks a task completed. It keeps its owner.
    pub fn complete(&self, id: &str) -> Result<Task> {
        self.update(id, TaskUpdate::new().status(TaskStatus::Completed))
    }

    /// Updates a task if `allowed` agrees with the very state that the update is committed on.
    pub(crate) fn update_if(
        &self,
        op: Operation<'_>,
        id: &str,
        update: &TaskUpdate,
        allowed: impl Fn(&mut Plan<'_>, &Task) -> Result<()>,
    ) -> Result<Task> {
        let path = self.file(id)?;
        update.check(op.limits())?;
        self.write(op, |plan| {
            let neighbours = Neighbours::load(self, plan, Some(id), update)?;
            let loaded = plan.load::<TaskFile>(&path)?;
            let task = &existing(&loaded)?.task;
            if update.if_revision.as_ref().is_some_and(|revision| *revision != task.revision) {
                let reason = format!("task {id} has changed since it was read");
                return Err(Error::conflict(reason, "Read it again, and decide anew").at(&path));
            }
            allowed(plan, task).map_err(|error| error.at(&path))?;
            if !(update.blocked_by.add.is_empty() && update.blocks.add.is_empty()) {
                Graph::of(&self.board(plan.op())?)
                    .check(id, update)
                    .map_err(|error| error.at(&path))?;
            }
            // `blockedBy` is the side that holds work back, so a crash must find it written first.
            let waiters: HashSet<&String> = update.blocks.add.iter().collect();
            let is_waiter = |other: &String| waiters.contains(other);
            neighbours.put(plan, id, update, is_waiter)?;
            let task = put_update(plan, &loaded, update)?;
            neighbours.put(plan, id, update, |other| !is_waiter(other))?;
            Ok(task)
        })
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

/// The tasks at the other end of the edges that an update adds or removes.
pub(super) struct Neighbours(Vec<(String, LoadedTask)>);

impl Neighbours {
    /// Locks them and the task `own`, all in id order, and reads them.
    pub(super) fn load(
        list: &TaskList,
        plan: &mut Plan<'_>,
        own: Option<&str>,
        update: &TaskUpdate,
    ) -> Result<Self> {
        let added: HashSet<&str> =
            update.blocked_by.add.iter().chain(&update.blocks.add).map(String::as_str).collect();
        let removed =
            update.blocked_by.remove.iter().chain(&update.blocks.remove).map(String::as_str);
        let mut ids: Vec<&str> = removed
            .filter(|id| names::is_literal(id))
            .chain(own)
            .chain(added.iter().copied())
            .collect();
        ids.sort_unstable_by_key(|id| id_order(id));
        ids.dedup();

        let mut neighbours = Vec::new();
        for id in ids {
            let path = list.file(id)?;
            plan.lock(&path);
            if Some(id) == own {
                continue;
            }
            if added.contains(&id) {
                let loaded = plan.load(&path)?;
                existing(&loaded)?;
                neighbours.push((id.to_owned(), loaded));
            } else if let Some(loaded) = Error::unless_interrupted(plan.load::<TaskFile>(&path))? {
                // An edge to a task that is gone or damaged can still be removed on this side.
                neighbours.extend(loaded.content.is_some().then(|| (id.to_owned(), loaded)));
            }
        }
        Ok(Self(neighbours))
    }

    /// Stages the mirror image of task `id`'s edge changes in the chosen neighbours.
    pub(super) fn put(
        &self,
        plan: &mut Plan<'_>,
        id: &str,
        update: &TaskUpdate,
        chosen: impl Fn(&String) -> bool,
    ) -> Result<()> {
        let (blocked_by, blocks) = (&update.blocked_by, &update.blocks);
        let sets = [&blocked_by.add, &blocked_by.remove, &blocks.add, &blocks.remove]
            .map(HashSet::<&String>::from_iter);
        for (other, loaded) in self.0.iter().filter(|(other, _)| chosen(other)) {
            let [new_blocker, old_blocker, new_waiter, old_waiter] =
                sets.each_ref().map(|ids| ids.contains(other).then_some(id));
            let mirrored = TaskUpdate::new()
                .add_blocks(new_blocker)
                .remove_blocks(old_blocker)
                .add_blocked_by(new_waiter)
                .remove_blocked_by(old_waiter);
            put_update(plan, loaded, &mirrored)?;
        }
        Ok(())
    }
}
