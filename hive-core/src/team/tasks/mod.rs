//! A task list: one file for each task, and the high-water mark that keeps ids from being reused.

pub(crate) mod board;
mod claim;
mod create;
mod delete;
mod edges;
mod graph;
mod update;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use self::{
    claim::{check_completable, check_not_failed, release},
    graph::Graph,
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::{mermaid, names, task::TaskFile},
    layout::{HIGH_WATER_MARK, LIST_LOCK, TASK_EXTENSION, TASKS},
    model::{Listing, Task},
    store::{Loaded, Operation, Plan, Store, Write},
    team::{files::TeamFiles, tasks::board::TaskBoard},
};

/// The most tasks that one commit changes, so that the client never waits long for a lock.
const STEP: usize = 16;

/// The most tasks that are read or checked while one of the client's locks is held.
const MOST_READ_UNDER_LOCK: usize = 128;

/// A task list, shared with the agents that work on it.
///
/// ```
/// use hive_core::{Hive, NewTask};
///
/// # let root = tempfile::tempdir()?;
/// let tasks = Hive::open(&root)?.task_list("chores")?;
/// let design = tasks.create("Design")?;
/// tasks.create(NewTask::new("Build").blocked_by([&design.id]))?;
///
/// while let Some(task) = tasks.claim_next("bob")? {
///     tasks.complete(&task.id)?;
/// }
/// # assert!(tasks.list()?.iter().all(|task| task.owner.as_deref() == Some("bob")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TaskList {
    pub(crate) store: Store,
    folder: PathBuf,
    /// The team that it was reached through. Writes end when that team does.
    team: Option<Arc<TeamFiles>>,
}

impl TaskList {
    pub(crate) fn named(store: Store, name: &str) -> Result<Self> {
        names::check("task list name", name)?;
        Ok(Self::in_folder(store, &names::path_name(name)))
    }

    /// The list in that folder of `tasks`.
    pub(crate) fn in_folder(store: Store, folder: &str) -> Self {
        Self { folder: store.root().join(TASKS).join(folder), store, team: None }
    }

    pub(crate) fn of_team(store: Store, team: &Arc<TeamFiles>) -> Self {
        Self { store, folder: team.tasks.clone(), team: Some(Arc::clone(team)) }
    }

    wait_controls!(store);

    /// The name of its folder.
    pub fn name(&self) -> &str {
        self.folder.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// One task.
    ///
    /// # Errors
    ///
    /// `not_found` if there is no such task, and `corrupt` if its file is damaged.
    pub fn get(&self, id: &str) -> Result<Task> {
        let op = self.store.begin();
        op.check_inside_root(&self.folder)?;
        Ok(existing(&*op.load(&self.file(id)?)?)?.task.clone())
    }

    /// The tasks in numeric order, without the client's bookkeeping.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let tasks = hive_core::Hive::open(&root)?.task_list("chores")?;
    /// # tasks.create("Design")?;
    /// let listed = tasks.list()?;
    /// assert_eq!(format!("#{} is {}", listed[0].id, listed[0].status), "#1 is pending");
    /// // Every value is `Serialize`, in the shape that the Node package gives.
    /// assert!(serde_json::to_string(&listed)?.contains(r#""blockedBy":[]"#));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn list(&self) -> Result<Listing<Task>> {
        self.select(|_, task| !task.is_internal())
    }

    /// [`list`](Self::list), with the client's bookkeeping tasks too.
    pub fn list_all(&self) -> Result<Listing<Task>> {
        self.select(|_, _| true)
    }

    /// The pending tasks whose blockers are all finished, owned or not, unless they have failed.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let tasks = hive_core::Hive::open(&root)?.task_list("chores")?;
    /// let design = tasks.create("Design")?;
    /// tasks.create(hive_core::NewTask::new("Build").blocked_by([&design.id]))?;
    /// tasks.complete(&design.id)?;
    /// assert_eq!(tasks.ready()?[0].subject, "Build");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn ready(&self) -> Result<Listing<Task>> {
        self.select(TaskBoard::is_ready)
    }

    /// The unfinished tasks that still wait for another. A blocker that cannot be read still blocks.
    pub fn blocked(&self) -> Result<Listing<Task>> {
        self.select(|board, task| task.is_open_work() && board.is_blocked(task))
    }

    /// The dependency graph as a Mermaid flowchart.
    pub fn to_mermaid(&self) -> Result<String> {
        let board = self.board(self.store.begin())?;
        let tasks = board.check_readable()?.tasks().filter(|task| !task.is_internal());
        Ok(mermaid::flowchart(&Vec::from_iter(tasks), |id| board.has(id)))
    }

    fn select(&self, wanted: impl Fn(&TaskBoard, &Task) -> bool) -> Result<Listing<Task>> {
        let board = self.board(self.store.begin())?;
        let entries = board.tasks().filter(|task| wanted(&board, task)).cloned().collect();
        Ok(Listing { entries, problems: board.problems().collect() })
    }

    /// Reads every task.
    pub(crate) fn board(&self, op: Operation<'_>) -> Result<TaskBoard> {
        TaskBoard::read(op, &self.folder)
    }

    /// Reads every task for a change that depends on them all.
    pub(crate) fn whole_board(&self, plan: &mut Plan<'_>) -> Result<TaskBoard> {
        let board = self.board(plan.op())?;
        board.check_readable()?;
        if board.ids().count() > MOST_READ_UNDER_LOCK {
            plan.mark_slow();
        }
        Ok(board)
    }

    /// Fails as `not_found` if the list's team has ended, for a change that may have nothing to write.
    fn check_team(&self, op: Operation<'_>) -> Result<()> {
        self.team.as_ref().map_or(Ok(()), |team| team.load(op).map(drop))
    }

    /// Reads those tasks.
    pub(crate) fn board_of(&self, op: Operation<'_>, ids: &[&str]) -> Result<TaskBoard> {
        let mut board = TaskBoard::default();
        for id in ids {
            board.add(id.to_string(), op.load(&self.file_of(id)))?;
        }
        Ok(board.sorted())
    }

    fn file(&self, id: &str) -> Result<PathBuf> {
        names::check_task_id(id)?;
        Ok(self.file_of(id))
    }

    /// The file of an id that has been checked, or that came from the folder itself.
    pub(crate) fn file_of(&self, id: &str) -> PathBuf {
        self.folder.join([id, TASK_EXTENSION].concat())
    }

    pub(crate) fn list_lock(&self) -> PathBuf {
        self.folder.join(LIST_LOCK)
    }

    pub(crate) fn mark_file(&self) -> PathBuf {
        self.folder.join(HIGH_WATER_MARK)
    }

    /// Runs one write of this list, for as long as its team lasts.
    fn write<T>(
        &self,
        op: Operation<'_>,
        mut stage: impl FnMut(&mut Plan<'_>) -> Result<T>,
    ) -> Result<T> {
        let stage = |plan: &mut Plan<'_>| {
            plan.need_folder(&op.root().join(TASKS));
            plan.need_folder(&self.folder);
            if let Some(team) = &self.team {
                team.assume_alive(plan)?;
            }
            stage(plan)
        };
        let writer_lock = self.list_lock();
        let written = match &self.team {
            Some(team) => team.write(op, Write::synced(&writer_lock), stage),
            None => op.write(Write::synced(&writer_lock), stage),
        };
        written.map_err(|error| error.at(&self.folder))
    }
}

fn existing(loaded: &Loaded<TaskFile>) -> Result<&TaskFile> {
    loaded.content.as_ref().ok_or_else(|| {
        let id = loaded.file.path().file_stem().unwrap_or_default().to_string_lossy();
        let remedy = "Check the id. A lead deletes the tasks soon after all of them are completed";
        Error::new(ErrorKind::NotFound, format!("there is no task {id}"), remedy)
            .at(loaded.file.path())
    })
}
