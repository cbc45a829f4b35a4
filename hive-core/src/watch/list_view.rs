//! One task list as last seen, and its changes since.

use super::diff::{Observed, pair};
use crate::{
    format::high_water_mark::id_order,
    model::{Event, Problem, Task},
    store::Operation,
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

    pub(super) fn look(&mut self, op: Operation<'_>, team: Option<&str>, found: &mut Observed) {
        if let Some(board) = found.read(self.list.board(op)) {
            // A task that has become unreadable is a problem, not a removal.
            let damaged = self
                .tasks
                .iter()
                .filter(|task| board.has(&task.id) && board.task(&task.id).is_none());
            let mut now: Vec<Task> =
                board.tasks().filter(|task| !task.is_internal()).chain(damaged).cloned().collect();
            now.sort_by(|a, b| id_order(&a.id).cmp(&id_order(&b.id)));
            for change in pair(&self.tasks, &now, |task| &task.id) {
                if change.0 == change.1 {
                    continue;
                }
                let (team, task_list) = (team.map(str::to_owned), self.list.name().to_owned());
                found.events.extend(match (change.0.cloned(), change.1.cloned()) {
                    (Some(before), Some(task)) => {
                        Some(Event::TaskChanged { team, task_list, task, before })
                    }
                    (Some(task), None) => Some(Event::TaskRemoved { team, task_list, task }),
                    (None, task) => task.map(|task| Event::TaskAdded { team, task_list, task }),
                });
            }
            self.tasks = now;
            found.problems.extend(board.problems());
        }
        found.report_problems(&mut self.problems, team);
    }
}
