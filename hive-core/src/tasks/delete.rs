//! Removing tasks, without ever freeing their ids.

use super::{Board, TaskList, existing, update::put_update};
use crate::{
    Result, Task, TaskUpdate,
    format::mark::{self, Mark},
    store::Plan,
};

/// Clearing commits this many tasks at a time, so that the client never waits long for the list.
const BATCH: usize = 32;

impl TaskList {
    /// Deletes a task and the dependencies on it, and gives it as it last was.
    ///
    /// # Errors
    ///
    /// `not_found` if there is no such task. `corrupt` for a damaged one, until it is repaired.
    pub fn delete(&self, id: &str) -> Result<Task> {
        let path = self.file(id)?;
        self.write(self.store.begin(), |plan| {
            let task = existing(&*plan.load(&path)?)?.task.clone();
            let board = self.board(plan.op())?;
            self.put_removal(plan, &board, &[&task])?;
            Ok(task)
        })
    }

    /// Deletes every task that is there now, bookkeeping included, and says how many.
    ///
    /// Damaged files stay for repair. Ids go on from where they were.
    pub fn clear(&self) -> Result<usize> {
        let op = self.store.begin();
        let ids: Vec<String> = self.board(op)?.tasks().map(|task| task.id.clone()).collect();
        let mut removed = 0;
        // From the top, so that the mark is raised once and waiters go before their blockers.
        for batch in ids.rchunks(BATCH) {
            let written = self.write(op, |plan| {
                let board = self.board_of(plan.op(), batch.to_vec())?;
                let tasks: Vec<&Task> = board.tasks().collect();
                self.put_removal(plan, &board, &tasks)?;
                Ok(tasks.len())
            });
            removed +=
                written.map_err(|error| if removed > 0 { error.after_write() } else { error })?;
        }
        Ok(removed)
    }

    /// Raises the mark, removes the tasks, then takes their ids out of the board's other tasks.
    fn put_removal(&self, plan: &mut Plan<'_>, board: &Board, doomed: &[&Task]) -> Result<()> {
        let ids: Vec<&String> = doomed.iter().map(|task| &task.id).collect();
        let refers =
            |task: &Task| task.blocks.iter().chain(&task.blocked_by).any(|id| ids.contains(&id));
        let touched = board.tasks().filter(|task| ids.contains(&&task.id) || refers(task));
        let touched: Vec<_> = touched
            .filter_map(|task| Some((ids.contains(&&task.id), board.loaded(&task.id)?)))
            .collect();

        plan.lock(&self.list_lock());
        for (_, loaded) in &touched {
            plan.lock(loaded.file.path());
            plan.assume(&loaded.file);
        }
        self.put_mark(plan, ids.iter().filter_map(|id| mark::id_number(id)).max().unwrap_or(0))?;
        for (_, loaded) in touched.iter().filter(|(is_doomed, _)| *is_doomed) {
            plan.remove(loaded.file.path());
        }
        let unlink = TaskUpdate::new()
            .remove_blocks(ids.iter().copied())
            .remove_blocked_by(ids.iter().copied());
        for (_, loaded) in touched.iter().filter(|(is_doomed, _)| !is_doomed) {
            put_update(plan, loaded, &unlink)?;
        }
        Ok(())
    }

    /// Stages the mark's rise to `id`, unless it is that high already.
    fn put_mark(&self, plan: &mut Plan<'_>, id: u64) -> Result<()> {
        let mark = plan.load::<Mark>(&self.mark_file())?;
        if mark.content.unwrap_or_default().0 < id {
            plan.put(&mark.file, &[id.to_string()])?;
        }
        Ok(())
    }
}
