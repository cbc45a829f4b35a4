//! Who owns a task: claiming, assigning and releasing.

use std::{collections::BTreeSet, sync::Arc};

use super::{MOST_READ_UNDER_LOCK, TaskList, update::put_update};
use crate::{
    error::{Error, ErrorKind, Result, list_or_none},
    format::{derived_uuid, names},
    model::{Draft, Task, TaskAssignment, TaskStatus, TaskUpdate},
    store::{Operation, Plan, Store},
    team::{files::TeamFiles, mail::Inbox, tasks::board::TaskBoard},
};

/// How often a claim that has found nothing starts again, if the list changes under each read.
const MOST_RESTARTS: usize = 4;

impl TaskList {
    /// Makes `owner` the task's owner and sets it in progress, in one commit.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let tasks = hive_core::Hive::open(&root)?.task_list("chores")?;
    /// let task = tasks.create("Design")?;
    /// tasks.claim(&task.id, "bob")?;
    /// assert_eq!(tasks.claim(&task.id, "eve").unwrap_err().kind(), hive_core::ErrorKind::Conflict);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `conflict` if it is another's, finished, failed, blocked, or the client's bookkeeping.
    pub fn claim(&self, id: &str, owner: &str) -> Result<Task> {
        let op = self.store.begin();
        let (mut was_pending, mut earlier_owner) = (false, None);
        let claimed = self.update_if(op, id, &claim_for(owner)?, |plan, task| {
            was_pending = task.status == TaskStatus::Pending;
            earlier_owner = task.owner.clone();
            check_open(task)?;
            check_owner(task, owner)?;
            self.check_unblocked(plan, task)
        })?;
        if was_pending {
            self.release_if_abandoned(op, &claimed, earlier_owner.as_deref());
        }
        Ok(claimed)
    }

    /// Fails as `conflict` if it is blocked, and otherwise makes the commit depend on its blockers.
    pub(crate) fn check_unblocked(&self, plan: &mut Plan<'_>, task: &Task) -> Result<()> {
        let board = self.blockers_of(plan.op(), task)?;
        if board.check_readable()?.is_blocked(task) {
            let blockers = list_or_none(board.open_blockers(task));
            let reason = format!("task {} still waits for {blockers}", task.id);
            return Err(Error::conflict(reason, "Finish those first, or claim another task"));
        }
        assume_blockers(plan, &board, task);
        Ok(())
    }

    /// Claims the lowest task that is pending, unblocked, and unowned or already `owner`'s.
    ///
    /// However many processes ask at once, each task goes to one of them.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let tasks = hive_core::Hive::open(&root)?.task_list("chores")?;
    /// # tasks.create("Design")?;
    /// while let Some(task) = tasks.claim_next("bob")? {
    ///     tasks.complete(&task.id)?;
    /// }
    /// assert!(tasks.ready()?.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn claim_next(&self, owner: &str) -> Result<Option<Task>> {
        self.claim_chosen(owner, None)
    }

    /// [`claim_next`](Self::claim_next), among the tasks that `filter` accepts.
    ///
    /// The filter runs while no lock is held.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let tasks = hive_core::Hive::open(&root)?.task_list("chores")?;
    /// tasks.create("Design")?;
    /// tasks.create("Lint the parser")?;
    /// let mine = tasks.claim_next_where("linter", |task| task.subject.starts_with("Lint"))?;
    /// assert_eq!(mine.unwrap().id, "2");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn claim_next_where(
        &self,
        owner: &str,
        mut filter: impl FnMut(&Task) -> bool,
    ) -> Result<Option<Task>> {
        self.claim_chosen(owner, Some(&mut filter))
    }

    /// Makes a member the task's owner, and sends it the `task_assignment` message from `sender`.
    ///
    /// Repeating the call sends no second message while the first is still in the inbox.
    ///
    /// ```
    /// # let root = tempfile::tempdir()?;
    /// # let team = hive_core::Hive::open(&root)?.create_team("review")?;
    /// # team.add_member("bob")?;
    /// let task = team.tasks().create("Design")?;
    /// team.tasks().assign(&task.id, "bob", "team-lead")?;
    /// assert!(team.inbox("bob")?.unread()?[0].is_control());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// `not_found` if `owner` is not a member, or the list has no team. `conflict` if the task is
    /// finished.
    pub fn assign(&self, id: &str, owner: &str, sender: &str) -> Result<Task> {
        let op = self.store.begin();
        let team = self.own_team(op)?;
        let inbox = Inbox::named(&self.store, &team, owner)?;
        let notice = |task: &Task| {
            let assignment = TaskAssignment::new(id, &task.subject).description(&task.description);
            Draft::payload(assignment).sender(sender)
        };
        let message_id = |task: &Task| {
            derived_uuid(&[self.name(), id, &task.revision, sender].map(str::as_bytes))
        };
        let mut changes_hands = false;
        let task = self.update_if(op, id, &TaskUpdate::new().owner(owner), |plan, task| {
            changes_hands = task.owner.as_deref() != Some(owner);
            let config = team.assume_alive(plan)?;
            inbox.check_recipient(plan.op(), config.config(), false)?;
            check_open(task)?;
            inbox.check_room(plan.op(), config.config(), &notice(task).id(message_id(task)))
        })?;

        let draft = notice(&task);
        let sent = match inbox.deliver(op, draft.clone().id(message_id(&task))) {
            // A task that returns to an earlier owner can have its old revision, and so the old
            // message id. The owner must still be told.
            Ok(receipt) if receipt.duplicate && changes_hands => inbox.deliver(op, draft),
            sent => sent,
        };
        let remedy = "The owner is set but has not been told. Assign it again";
        sent.map(|_| task).map_err(|error| error.after_write().with_remedy(remedy))
    }

    /// Makes a task pending and unowned again.
    ///
    /// # Errors
    ///
    /// `conflict` if it is finished.
    pub fn release(&self, id: &str) -> Result<Task> {
        self.update_if(self.store.begin(), id, &release(), |_, task| check_open(task))
    }

    /// Makes a task that has [failed](Task::failure) pending and unowned again. The next run starts
    /// from its branch.
    ///
    /// # Errors
    ///
    /// `conflict` if it has not failed.
    pub fn retry(&self, id: &str) -> Result<Task> {
        self.update_if(self.store.begin(), id, &release(), |_, task| match task.failure {
            Some(_) => Ok(()),
            None => Err(Error::conflict(format!("task {id} has not failed"), "Check the id")),
        })
    }

    /// Releases every unfinished task of one owner, and gives them.
    pub fn release_all(&self, owner: &str) -> Result<Vec<Task>> {
        self.release_owned(self.store.begin(), &|_, other| Ok(other == owner))
    }

    pub(crate) fn release_owned(
        &self,
        mut op: Operation<'_>,
        is_owner: &dyn Fn(Operation<'_>, &str) -> Result<bool>,
    ) -> Result<Vec<Task>> {
        let is_held = |op: Operation<'_>, task: &Task| {
            task.holder().map_or(Ok(false), |owner| is_owner(op, owner))
        };
        let no_longer = || Error::conflict("the task has changed hands", "Leave it");
        let board = self.board(op)?;
        // Check the team after reading, so that a deleted team is an error and not an empty list.
        self.check_team(op)?;
        let mut freed = Vec::new();
        let released = board.check_readable()?.tasks().try_for_each(|task| {
            if !is_held(op, task)? {
                return Ok(());
            }
            if !freed.is_empty() {
                op = op.next_step()?;
            }
            let still_held = |plan: &mut Plan<'_>, now: &Task| {
                is_held(plan.op(), now)?.then_some(()).ok_or_else(no_longer)
            };
            match self.update_if(op, &task.id, &release(), still_held) {
                Ok(task) => freed.push(task),
                Err(error) if matches!(error.kind(), ErrorKind::Conflict | ErrorKind::NotFound) => {
                }
                Err(error) => return Err(error),
            }
            Ok(())
        });
        released.map_err(|error| error.at(&self.folder).after_write_if(!freed.is_empty()))?;
        Ok(freed)
    }

    pub(crate) fn is_held_by(&self, op: Operation<'_>, id: &str, owner: &str) -> Result<bool> {
        if !names::is_literal(id) {
            return Ok(false);
        }
        let board = self.board_of(op, &[id])?;
        let is_held = |task: &Task| task.holder() == Some(owner);
        Ok(board.check_readable()?.task(id).is_some_and(is_held))
    }

    /// Reads the whole list before it takes the writer lock, so that a long list does not hold up
    /// other writers.
    fn claim_chosen(
        &self,
        owner: &str,
        mut filter: Option<&mut dyn FnMut(&Task) -> bool>,
    ) -> Result<Option<Task>> {
        let (mut op, claim) = (self.store.begin(), claim_for(owner)?);
        let (mut is_overdue, mut restarts) = (false, 0);
        loop {
            // Claims in this process go one at a time, or each would try the same tasks first.
            let mut place;
            (op, place) = op.queue_for(&self.folder)?;
            let board = self.board(op)?;
            let mut chosen: Vec<&Task> = board.claimable_by(owner).collect();
            if let Some(filter) = &mut filter {
                // The caller's code may be slow, or may claim a task itself.
                if let Some(place) = place.take() {
                    place.leave(&Ok(()));
                }
                chosen.retain(|task| filter(task));
            }
            if is_overdue && !chosen.is_empty() {
                let reason = "the tasks changed every time that one had been chosen";
                return Err(Error::conflict(reason, "Try again").at(&self.folder));
            }
            let claimed = self.write(op, |plan| {
                self.stage_first_claim(plan, owner, &claim, &chosen, filter.is_some())
            });
            if let Some(place) = place {
                place.leave(&claimed);
            }
            if let Some(task) = claimed? {
                let earlier = board.task(&task.id).and_then(|it| it.owner.as_deref());
                self.release_if_abandoned(op, &task, earlier);
                return Ok(Some(task));
            }
            if chosen.is_empty() {
                board.check_readable()?;
                let is_last = is_overdue || restarts == MOST_RESTARTS;
                if is_last || self.board(op)?.check_readable()?.is_same_as(&board) {
                    return Ok(None);
                }
                restarts += 1;
            }
            is_overdue = op.remaining().is_zero();
        }
    }

    /// Undoes the claim if its caller is cancelled before it has the task, which nobody would work on.
    fn release_if_abandoned(&self, op: Operation<'_>, task: &Task, earlier_owner: Option<&str>) {
        op.if_abandoned(|| {
            let (id, folder, team) = (task.id.clone(), self.folder.clone(), self.team.clone());
            let undo = release().owner(earlier_owner.unwrap_or_default());
            let undo = undo.if_revision(&task.revision);
            move |store: &Store| {
                Self { store: store.clone(), folder, team }.update(&id, undo).map(drop)
            }
        });
    }

    /// Claims the first of `chosen` that still can be. A filter's choice holds only for the
    /// revision that the filter saw.
    fn stage_first_claim(
        &self,
        plan: &mut Plan<'_>,
        owner: &str,
        claim: &TaskUpdate,
        chosen: &[&Task],
        was_filtered: bool,
    ) -> Result<Option<Task>> {
        for (passed_over, earlier) in chosen.iter().enumerate() {
            if passed_over > MOST_READ_UNDER_LOCK {
                plan.mark_slow();
            }
            let alone = self.board_of(plan.op(), &[&earlier.id])?;
            let is_as_chosen = |now: &&Task| !was_filtered || now.revision == earlier.revision;
            let now = alone.claimable_by(owner).find(is_as_chosen);
            let Some((task, loaded)) = now.zip(alone.loaded(&earlier.id)) else { continue };
            let blockers = self.blockers_of(plan.op(), task)?;
            if !blockers.is_blocked(task) {
                plan.lock(loaded.file.path());
                assume_blockers(plan, &blockers, task);
                plan.assume(&loaded.file);
                return put_update(plan, loaded, claim).map(Some);
            }
        }
        Ok(None)
    }

    fn blockers_of(&self, op: Operation<'_>, task: &Task) -> Result<TaskBoard> {
        let ids = distinct_blockers(task).filter(|id| names::is_literal(id));
        self.board_of(op, &Vec::from_iter(ids))
    }

    fn own_team(&self, op: Operation<'_>) -> Result<Arc<TeamFiles>> {
        let files = match &self.team {
            Some(files) => Some(Arc::clone(files)),
            None => TeamFiles::at(op, self.name())?.map(Arc::new),
        };
        files.ok_or_else(|| {
            let reason = "the task list has no team, so there is no inbox to tell";
            Error::new(ErrorKind::NotFound, reason, "Set the owner with `update`").at(&self.folder)
        })
    }
}

fn claim_for(owner: &str) -> Result<TaskUpdate> {
    if owner.trim().is_empty() {
        let remedy = "Give the name of the member that claims";
        return Err(Error::invalid("the owner is empty", remedy));
    }
    Ok(TaskUpdate::new().owner(owner).status(TaskStatus::InProgress))
}

pub(crate) fn release() -> TaskUpdate {
    TaskUpdate::new().owner("").status(TaskStatus::Pending)
}

/// A file can repeat an id, and each mention must not cost another read.
fn distinct_blockers(task: &Task) -> impl Iterator<Item = &str> {
    BTreeSet::from_iter(task.awaited_ids()).into_iter()
}

/// Makes the commit depend on the blockers. Past a limit, checking them all again would keep the
/// client's lock for too long.
fn assume_blockers(plan: &mut Plan<'_>, board: &TaskBoard, task: &Task) {
    let blockers = distinct_blockers(task).filter_map(|id| board.loaded(id));
    for blocker in blockers.take(MOST_READ_UNDER_LOCK) {
        plan.assume(&blocker.file);
    }
    if task.blocked_by.len() > MOST_READ_UNDER_LOCK {
        plan.mark_slow();
    }
}

fn check_open(task: &Task) -> Result<()> {
    let state = match &task.status {
        _ if task.is_internal() => "the client's bookkeeping",
        _ if task.is_unfinished() => return Ok(()),
        status => status.as_str(),
    };
    Err(Error::conflict(format!("task {} is {state}", task.id), "Choose a task that is still open"))
}

/// Refuses a task that is not for `owner` to complete. Completing one twice does no harm.
pub(crate) fn check_completable(task: &Task, owner: &str) -> Result<()> {
    if task.is_internal() || task.is_deleted() {
        check_open(task)?;
    }
    check_owner(task, owner)
}

pub(crate) fn check_not_failed(task: &Task) -> Result<()> {
    if task.failure.is_some() {
        return Err(Error::conflict(format!("task {} has failed", task.id), "`retry` it first"));
    }
    Ok(())
}

fn check_owner(task: &Task, owner: &str) -> Result<()> {
    check_not_failed(task)?;
    let Some(other) = task.owner.as_ref().filter(|other| *other != owner) else { return Ok(()) };
    Err(Error::conflict(format!("task {} belongs to {other}", task.id), "Choose another task"))
}
