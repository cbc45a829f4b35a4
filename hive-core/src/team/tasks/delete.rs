//! Removing tasks, without ever freeing their ids.

use super::{STEP, TaskList, edges::Neighbour, existing, graph::Graph};
use crate::{
    error::Result,
    format::{high_water_mark, high_water_mark::HighWaterMark},
    model::Task,
    store::Plan,
};

impl TaskList {
    /// Deletes a task and the dependencies on it, and gives it as it last was.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let tasks = hive_core::Hive::open(&root)?.task_list("chores")?;
    /// tasks.delete(&tasks.create("Design")?.id)?;
    /// assert_eq!(tasks.create("Build")?.id, "2");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if there is no such task. `corrupt` for a damaged one, until it is repaired.
    pub fn delete(&self, id: &str) -> Result<Task> {
        let (op, path) = (self.store.begin(), self.file(id)?);
        let refers = |task: &&Task| task.blocks.iter().chain(&task.blocked_by).any(|it| it == id);
        let (task, referrers) = self.write(op, |plan| {
            let task = existing(&*plan.load(&path)?)?.task.clone();
            let board = self.whole_board(plan)?;
            let referrers = board.tasks().filter(|task| task.id != id).filter(refers);
            let referrers: Vec<String> = referrers.map(|task| task.id.clone()).collect();

            plan.lock(&self.list_lock());
            let few = self.load_neighbours(plan, Some(id), &unlinking(&referrers))?;
            self.put_mark(plan, high_water_mark::id_number(id).unwrap_or(0))?;
            plan.remove(&path);
            few.iter().try_for_each(|(neighbour, loaded)| neighbour.put(plan, loaded, id))?;
            Ok((task, referrers))
        })?;
        self.finish_neighbours(op, id, &unlinking(&referrers)).map(|()| task)
    }

    /// Deletes every task that is there now, bookkeeping included, and says how many.
    ///
    /// Damaged files stay for repair. Ids go on from where they were.
    pub fn clear(&self) -> Result<usize> {
        let mut op = self.store.begin();
        self.check_team(op)?;
        let board = self.board(op)?;
        let ids = || board.tasks().map(|task| task.id.as_str());
        let highest = ids().filter_map(high_water_mark::id_number).max().unwrap_or(0);
        // Waiters go before their blockers, so that none is ever free to be claimed.
        let mut order = Graph::of(board.check_readable()?).blockers_first(ids());
        order.reverse();

        let mut removed = 0;
        let cleared = order.chunks(STEP).enumerate().try_for_each(|(number, step)| -> Result<()> {
            if number > 0 {
                op = op.next_step()?;
            }
            removed += self.write(op, |plan| self.put_removals(plan, step, highest))?;
            Ok(())
        });
        cleared.map_err(|error| error.at(&self.folder).after_write_if(removed > 0))?;
        Ok(removed)
    }

    /// Raises the high-water mark, then removes the readable tasks in order. Gives their number.
    fn put_removals(&self, plan: &mut Plan<'_>, ids: &[&str], highest: u64) -> Result<usize> {
        let board = self.board_of(plan.op(), ids)?;
        board.check_readable()?;
        let present: Vec<_> = ids.iter().filter_map(|id| board.loaded(id)).collect();
        plan.lock(&self.list_lock());
        for task in board.tasks() {
            plan.lock(&self.file_of(&task.id));
        }
        for loaded in &present {
            plan.assume(&loaded.file);
        }
        if !present.is_empty() {
            self.put_mark(plan, highest)?;
        }
        for loaded in &present {
            plan.remove(loaded.file.path());
        }
        Ok(present.len())
    }

    /// Stages `id` as the high-water mark, unless the mark is that high already.
    fn put_mark(&self, plan: &mut Plan<'_>, id: u64) -> Result<()> {
        let mark = plan.load::<HighWaterMark>(&self.mark_file())?;
        if mark.content.unwrap_or_default().0 < id {
            plan.put(&mark.file, &[id.to_string()])?;
        }
        Ok(())
    }
}

fn unlinking(ids: &[String]) -> Vec<Neighbour<'_>> {
    ids.iter().map(|id| Neighbour::of_deleted(id)).collect()
}
