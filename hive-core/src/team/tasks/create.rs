//! Allocating ids.

use std::sync::Arc;

use super::{TaskList, edges::Neighbour, graph::Graph};
use crate::{
    error::{Error, Result},
    format::{high_water_mark, high_water_mark::HighWaterMark, names, task::TaskFile},
    layout::{TASKS, task_id_of},
    model::{NewTask, Task},
    store::{FileSnapshot, Plan},
};

/// JavaScript counts no further exactly.
const HIGHEST_ID: u64 = (1 << 53) - 1;

impl TaskList {
    /// Creates a task under the next id that neither Hive nor the client has ever used.
    ///
    /// ```
    /// use hive_core::NewTask;
    ///
    /// # let root = tempfile::tempdir()?;
    /// # let tasks = hive_core::Hive::open(&root)?.task_list("chores")?;
    /// let design = tasks.create("Design")?;
    /// let build = tasks.create(NewTask::new("Build").blocked_by([&design.id]))?;
    /// assert_eq!(tasks.get(&design.id)?.blocks, [build.id]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if a task that it should block or wait for does not exist, and `invalid_input`
    /// if those would make a cycle.
    pub fn create(&self, task: impl Into<NewTask>) -> Result<Task> {
        let (op, new) = (self.store.begin(), task.into().into_changes());
        new.check(op.limits())?;
        let neighbours = Neighbour::named_by(&new, None);
        let task = self.write(op, |plan| {
            self.check_spelling(plan)?;
            plan.lock(&self.list_lock());
            let few = self.load_neighbours(plan, None, &neighbours)?;
            // A cycle through a new task needs an edge in each direction.
            let may_cycle = !(new.add_blocks.is_empty() || new.add_blocked_by.is_empty());
            let board = may_cycle.then(|| self.whole_board(plan)).transpose()?;
            let graph = board.as_ref().map(Graph::of);
            // Choose the id after the slow reads, to leave the client less time to take it too.
            let file = self.allocate(plan)?;
            let id = file.path().file_stem().unwrap_or_default().to_string_lossy();
            graph.map_or(Ok(()), |graph| graph.check(&id, &new))?;
            let text = new.new_file(&id);
            plan.put(&file, &[&text])?;
            few.iter().try_for_each(|(neighbour, loaded)| neighbour.put(plan, loaded, &id))?;
            Ok(TaskFile::parse(&id, &text, op.limits())?.task)
        })?;
        self.finish_neighbours(op, &task.id, &neighbours).map(|()| task)
    }

    /// The absent file of the next id.
    fn allocate(&self, plan: &mut Plan<'_>) -> Result<Arc<FileSnapshot>> {
        // A deletion raises the high-water mark before it removes the file. Reading in the opposite
        // order, files first, cannot miss an id.
        let mut highest_file = None;
        plan.op().for_each_name(&self.folder, |file| {
            highest_file = highest_file.max(task_id_of(&file).and_then(high_water_mark::id_number));
        })?;
        let mark = plan.op().load::<HighWaterMark>(&self.mark_file())?;
        let highest = highest_file.unwrap_or(0).max(mark.content.unwrap_or_default().0);
        if highest >= HIGHEST_ID {
            let remedy = "Lower `.highwatermark`, or remove the task with that id";
            return Err(
                Error::corrupt(format!("no id is left above {highest}")).with_remedy(remedy)
            );
        }
        let file = Arc::new(FileSnapshot::absent(&self.file(&(highest + 1).to_string())?));
        plan.assume(&file);
        plan.assume(&mark.file);
        Ok(file)
    }

    /// Refuses a new list that would be another one on a filesystem that ignores case.
    fn check_spelling(&self, plan: &Plan<'_>) -> Result<()> {
        if self.team.is_some() || plan.op().exists(&self.folder)? {
            return Ok(());
        }
        let lists = plan.op().folders_in(&plan.op().root().join(TASKS))?;
        let name = self.name();
        match lists.iter().find(|other| *other != name && names::collide(other, name)) {
            Some(other) => Err(names::collision("task list", name, other)),
            None => Ok(()),
        }
    }
}
