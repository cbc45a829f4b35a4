//! The calls of `TaskList`.

use std::path::PathBuf;

use hive_core::{Listing, NewTask, Task, TaskList, TaskUpdate, WatchOptions, Watcher};

use super::{OWN_PATH, PLACE_REPR};
use crate::function::Filter;

calls! {
    /// A task list, shared with the agents that work on it.
    TASK_LIST = TaskList(tasks: &TaskList) [identity: Some("path"), python_repr: PLACE_REPR] {
        /// The name of its folder.
        Property name() -> String => tasks.name().into(),
        /// Its folder.
        Property path() -> PathBuf => tasks.path().into(),
        /// Creates a task under the next id that neither Hive nor the client has ever used.
        Io create(task: NewTask) -> Task [lane: OWN_PATH] => tasks.create(task)?,
        /// One task.
        Io get(id: String) -> Task [is_brief: true] => tasks.get(&id)?,
        /// The tasks in numeric order, without the client's bookkeeping.
        Io list() -> Listing<Task> => tasks.list()?,
        /// The tasks in numeric order, with the client's bookkeeping.
        Io list_all() -> Listing<Task> => tasks.list_all()?,
        /// The pending tasks whose blockers are all finished, owned or not, unless they have failed.
        Io ready() -> Listing<Task> => tasks.ready()?,
        /// The unfinished tasks that still wait for another.
        Io blocked() -> Listing<Task> => tasks.blocked()?,
        /// The dependency graph as a Mermaid flowchart.
        Io to_mermaid() -> String => tasks.to_mermaid()?,
        /// Changes a task, and gives the result. An `owner` of `None` makes it unowned. A deleted
        /// task is never brought back.
        Io update(id: String, changes: TaskUpdate) -> Task [lane: OWN_PATH]
            => tasks.update(&id, changes)?,
        /// Makes a member the task's owner, and sends it the `task_assignment` message from
        /// `sender`, or else from `user`.
        Io assign(id: String, owner: String, sender: Option<String>) -> Task
            => tasks.assign(&id, &owner, sender.as_deref().unwrap_or("user"))?,
        /// Owns a task and sets it in progress. It fails as `conflict` if the task is taken,
        /// finished or blocked.
        Io claim(id: String, owner: String) -> Task [lane: OWN_PATH] => tasks.claim(&id, &owner)?,
        /// Claims the lowest task that is pending, unblocked, and unowned or already `owner`'s.
        Io claim_next(owner: String, filter: Filter) -> Option<Task> [lane: OWN_PATH]
            => filter.either(|| tasks.claim_next(&owner), |it| tasks.claim_next_where(&owner, it))?,
        /// Makes a task pending and unowned again.
        Io release(id: String) -> Task [lane: OWN_PATH] => tasks.release(&id)?,
        /// Makes a task that has failed in `run_tasks` pending and unowned again. The next run starts
        /// from its branch. It fails as `conflict` if the task has not failed.
        Io retry(id: String) -> Task [lane: OWN_PATH] => tasks.retry(&id)?,
        /// Releases every unfinished task of one owner, and gives them.
        Io release_all(owner: String) -> Vec<Task> [lane: OWN_PATH] => tasks.release_all(&owner)?,
        /// Marks a task completed.
        Io complete(id: String) -> Task [lane: OWN_PATH] => tasks.complete(&id)?,
        /// Deletes a task and the dependencies on it, and gives it as it last was.
        Io delete(id: String) -> Task [lane: OWN_PATH] => tasks.delete(&id)?,
        /// Deletes every readable task, and says how many. Ids go on from where they were.
        Io clear() -> usize [lane: OWN_PATH] => tasks.clear()?,
        /// Watches this list alone.
        Io watch(options: WatchOptions) -> Watcher [hides: &["live_sessions"]]
            => tasks.watch_with(options)?,
    }
}
