//! One task list as last seen, and its changes since.

use super::look::{
    ItemChange::{Added, Changed, Removed},
    Look, diff,
};
use crate::{
    format::high_water_mark::id_order,
    model::{Event, Problem, Task},
    team::tasks::TaskList,
};

pub(super) struct ListView {
    pub(super) list: TaskList,
    pub(super) tasks: Vec<Task>,
    pub(super) problems: Vec<Problem>,
}

impl ListView {
    pub(super) fn new(list: TaskList) -> Self {
        Self { list, tasks: Vec::new(), problems: Vec::new() }
    }

    /// True if it needs another look soon.
    pub(super) fn look(&mut self, look: &mut Look<'_>, team: Option<&str>) -> bool {
        if let Some(board) = look.read(self.list.board(look.op)) {
            // A task that has become unreadable is a problem, not a removal.
            let is_damaged = |task: &&Task| board.has(&task.id) && board.task(&task.id).is_none();
            let readable = board.tasks().filter(|task| !task.is_internal());
            let mut tasks = Vec::from_iter(readable.cloned());
            tasks.extend(self.tasks.iter().filter(is_damaged).cloned());
            tasks.sort_by(|a, b| id_order(&a.id).cmp(&id_order(&b.id)));
            for change in diff(&self.tasks, &tasks, |task| &task.id) {
                let (team, task_list) = (team.map(str::to_owned), self.list.name().to_owned());
                look.events.push(match change {
                    Added(task) => Event::TaskAdded { team, task_list, task },
                    Removed(task) => Event::TaskRemoved { team, task_list, task },
                    Changed(before, task) => Event::TaskChanged { team, task_list, task, before },
                });
            }
            self.tasks = tasks;
            look.problems.extend(board.problems());
        }
        look.finish_place(&mut self.problems, team)
    }
}
