//! The other side of a task's dependencies, which is stored in its neighbours' files.

use std::collections::{BTreeMap, HashSet};

use super::{STEP, TaskList, existing, update::put_update};
use crate::{
    error::{Error, Result},
    format::{high_water_mark::id_order, names, task::TaskFile},
    model::{Task, TaskUpdate},
    store::{Operation, Plan},
    team::tasks::board::LoadedTask,
};

/// A task at the other end of edges that change. For each edge, whether it is added or removed.
#[derive(Clone, Copy)]
pub(super) struct Neighbour<'a> {
    pub(super) id: &'a str,
    as_blocker: Option<bool>,
    as_waiter: Option<bool>,
}

impl<'a> Neighbour<'a> {
    /// Those that an update of the task `own` names, in id order.
    pub(super) fn named_by(update: &'a TaskUpdate, own: Option<&str>) -> Vec<Self> {
        let mut found = BTreeMap::new();
        let changes = [
            (&update.add_blocked_by, true, true),
            (&update.remove_blocked_by, true, false),
            (&update.add_blocks, false, true),
            (&update.remove_blocks, false, false),
        ];
        for (ids, is_blocker, is_added) in changes {
            for id in ids {
                let new = Self { id, as_blocker: None, as_waiter: None };
                let it = found.entry(id_order(id)).or_insert(new);
                *(if is_blocker { &mut it.as_blocker } else { &mut it.as_waiter }) = Some(is_added);
            }
        }
        found.into_values().filter(|it| names::is_literal(it.id) && Some(it.id) != own).collect()
    }

    /// One that is to lose every edge to a deleted task.
    pub(super) fn of_deleted(id: &'a str) -> Self {
        Self { id, as_blocker: Some(false), as_waiter: Some(false) }
    }

    /// Whether it is to be held back from now on.
    pub(super) fn is_new_waiter(&self) -> bool {
        self.as_waiter == Some(true)
    }

    /// Stages its side of the changes to its edges with the task `own`.
    pub(super) fn put(&self, plan: &mut Plan<'_>, loaded: &LoadedTask, own: &str) -> Result<()> {
        let own_if = |change: Option<bool>, is_added| (change == Some(is_added)).then_some(own);
        let mirrored = TaskUpdate::new()
            .add_blocks(own_if(self.as_blocker, true))
            .remove_blocks(own_if(self.as_blocker, false))
            .add_blocked_by(own_if(self.as_waiter, true))
            .remove_blocked_by(own_if(self.as_waiter, false));
        put_update(plan, loaded, &mirrored).map(drop)
    }

    fn gains_an_edge(&self) -> bool {
        self.as_blocker == Some(true) || self.is_new_waiter()
    }
}

/// The neighbours that one commit changes, as it read them.
pub(super) type Neighbours<'a> = Vec<(Neighbour<'a>, LoadedTask)>;

/// A task's two lists of ids, for looking up.
#[derive(Default)]
struct Edges {
    revision: Option<String>,
    blockers: HashSet<String>,
    waiters: HashSet<String>,
}

impl Edges {
    /// Takes the task as it is now, which is `None` if it is gone.
    fn follow(&mut self, task: Option<&Task>) {
        if self.revision.as_ref() != task.map(|task| &task.revision) {
            *self = task.map_or_else(Self::default, |task| Self {
                revision: Some(task.revision.clone()),
                blockers: task.blocked_by.iter().cloned().collect(),
                waiters: task.blocks.iter().cloned().collect(),
            });
        }
    }

    /// The neighbour without the changes that another writer has undone since.
    fn without_undone<'a>(&self, it: Neighbour<'a>) -> Neighbour<'a> {
        Neighbour {
            as_blocker: it.as_blocker.filter(|added| *added == self.blockers.contains(it.id)),
            as_waiter: it.as_waiter.filter(|added| *added == self.waiters.contains(it.id)),
            id: it.id,
        }
    }
}

impl TaskList {
    /// Readies the commit that changes the task `own`, and gives the neighbours that go into it:
    /// all of them, or none if there are too many. Each that gains an edge must exist.
    pub(super) fn load_neighbours<'a>(
        &self,
        plan: &mut Plan<'_>,
        own: Option<&str>,
        all: &[Neighbour<'a>],
    ) -> Result<Neighbours<'a>> {
        let few = if is_wide(all) { &[] } else { all };
        let mut ids: Vec<&str> = few.iter().map(|it| it.id).chain(own).collect();
        ids.sort_unstable_by_key(|id| id_order(id));
        for id in ids {
            plan.lock(&self.file_of(id));
        }
        if is_wide(all) {
            plan.mark_slow();
        }

        let mut found = Vec::new();
        for neighbour in all {
            let loaded = plan.op().load::<TaskFile>(&self.file_of(neighbour.id));
            let loaded = if neighbour.gains_an_edge() {
                let loaded = loaded?;
                existing(&loaded)?;
                Some(loaded)
            } else {
                // An edge to a task that is gone or damaged can still be removed on this side.
                Error::unless_damaged(loaded)?
            };
            if let Some(loaded) = loaded.filter(|_| !is_wide(all)) {
                plan.assume(&loaded.file);
                if loaded.content.is_some() {
                    found.push((*neighbour, loaded));
                }
            }
        }
        Ok(found)
    }

    /// Changes the neighbours that were too many for the commit of the task `own`, a few at a time.
    ///
    /// That task's file already has the whole change. So other writers' checks for cycles see all
    /// of it, and repair can finish what it adds.
    pub(super) fn finish_neighbours(
        &self,
        mut op: Operation<'_>,
        own: &str,
        all: &[Neighbour<'_>],
    ) -> Result<()> {
        // `blockedBy` is the side that holds work back, so it is written first.
        let (waiters, others): (Vec<Neighbour<'_>>, Vec<_>) =
            all.iter().filter(|_| is_wide(all)).partition(|it| it.is_new_waiter());
        let mut edges = Edges::default();
        let finished = waiters.chunks(STEP).chain(others.chunks(STEP)).try_for_each(|step| {
            op = op.next_step()?;
            self.write(op, |plan| {
                for neighbour in step {
                    plan.lock(&self.file_of(neighbour.id));
                }
                let task = plan.load::<TaskFile>(&self.file_of(own))?;
                edges.follow(task.content.as_ref().map(|file| &file.task));
                for neighbour in step {
                    let loaded = Error::unless_damaged(plan.load(&self.file_of(neighbour.id)))?;
                    if let Some(loaded) = loaded.filter(|loaded| loaded.content.is_some()) {
                        edges.without_undone(*neighbour).put(plan, &loaded, own)?;
                    }
                }
                Ok(())
            })
        });
        finished.map_err(|error| {
            let remedy = format!(
                "The change to task {own} stands, but not all of its neighbours have their side of it. \
                 Repeat an update, since repair would put removed dependencies back. After creating \
                 or deleting a task, run Hive's repair"
            );
            error.at(&self.folder).after_write().with_remedy(remedy)
        })
    }
}

fn is_wide(neighbours: &[Neighbour<'_>]) -> bool {
    neighbours.len() > STEP
}
