//! Dependencies as a graph: finding cycles, and an order.

use std::collections::{HashMap, HashSet, VecDeque, hash_map::Entry};

use crate::{
    error::{Error, Result},
    model::{Task, TaskUpdate},
    team::tasks::board::TaskBoard,
};

/// For each task, the tasks that it waits for. An edge counts if either side has it.
pub(crate) struct Graph<'a> {
    blockers: HashMap<&'a str, Vec<&'a str>>,
    revived: Option<&'a str>,
}

impl<'a> Graph<'a> {
    pub(crate) fn of(board: &'a TaskBoard) -> Self {
        Self::reviving(board, None)
    }

    /// Tasks that are marked deleted have no edges, except one that is about to be `revived`.
    pub(super) fn reviving(board: &'a TaskBoard, revived: Option<&'a str>) -> Self {
        let mut graph = Self { blockers: HashMap::new(), revived };
        let is_gone = |task: &Task| task.is_deleted() && revived != Some(&task.id);
        let counts = |id: &str| board.has(id) && !board.task(id).is_some_and(is_gone);
        for task in board.tasks().filter(|task| !is_gone(task)) {
            for blocker in task.blocked_by.iter().filter(|id| counts(id)) {
                graph.link(&task.id, blocker);
            }
            for waiter in task.blocks.iter().filter(|id| counts(id)) {
                graph.link(waiter, &task.id);
            }
        }
        graph
    }

    /// Refuses an update of task `id` if an edge that it adds would close a cycle.
    pub(super) fn check(mut self, id: &'a str, update: &'a TaskUpdate) -> Result<()> {
        let set = |ids: &'a [String]| ids.iter().map(String::as_str).collect::<HashSet<_>>();
        self.unlink(id, &set(&update.remove_blocked_by));
        set(&update.remove_blocks).iter().for_each(|waiter| self.unlink(waiter, &[id].into()));
        update.add_blocked_by.iter().for_each(|blocker| self.link(id, blocker));

        // Every new edge touches `id`, so one search for each direction covers them all.
        let (blockers, waiters) = (&update.add_blocked_by, set(&update.add_blocks));
        let revived = self.revived.iter().flat_map(|id| self.blockers(id)).copied();
        let blockers = blockers.iter().map(String::as_str).chain(revived);
        let cycle = (self.search(blockers, |other| other == id))
            .or_else(|| self.search([id], |other| waiters.contains(other)));
        let Some(cycle) = cycle else { return Ok(()) };
        let chain = format!("{} -> {}", cycle.last().unwrap_or(&id), cycle.join(" -> "));
        let reason = format!("that would make a cycle, each task waiting for the next: {chain}");
        Err(Error::invalid(reason, "Remove one of those dependencies first"))
    }

    /// Cycles that share no task, each ending with the id that it starts with.
    pub(crate) fn cycles(&self, ids: impl Iterator<Item = &'a str>) -> Vec<Vec<&'a str>> {
        let (mut cycles, mut visited) = (Vec::new(), HashSet::new());
        for start in ids {
            if !visited.insert(start) {
                continue;
            }
            // A depth-first walk. `open` has the place in `trail` of each task not yet in a cycle.
            let mut trail = vec![(start, self.blockers(start).iter())];
            let mut open = HashMap::from([(start, 0)]);
            while let Some((id, blockers)) = trail.last_mut() {
                let Some(&next) = blockers.next() else {
                    open.remove(id);
                    trail.pop();
                    continue;
                };
                if let Some(&place) = open.get(next) {
                    let cycle: Vec<&str> =
                        trail.drain(place..).map(|(id, _)| id).chain([next]).collect();
                    cycle.iter().for_each(|id| _ = open.remove(id));
                    cycles.push(cycle);
                } else if visited.insert(next) {
                    open.insert(next, trail.len());
                    trail.push((next, self.blockers(next).iter()));
                }
            }
        }
        cycles
    }

    /// Those tasks and their blockers, each after all that it waits for, unless they form a cycle.
    pub(super) fn blockers_first(&self, ids: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let (mut order, mut visited) = (Vec::new(), HashSet::new());
        for start in ids {
            if !visited.insert(start) {
                continue;
            }
            let mut trail = vec![(start, self.blockers(start).iter())];
            while let Some((_, blockers)) = trail.last_mut() {
                match blockers.find(|id| visited.insert(id)) {
                    Some(&next) => trail.push((next, self.blockers(next).iter())),
                    None => order.extend(trail.pop().map(|(id, _)| id)),
                }
            }
        }
        order
    }

    /// The shortest chain of waiting from one of the starts to a goal, both included.
    fn search(
        &self,
        starts: impl IntoIterator<Item = &'a str>,
        is_goal: impl Fn(&str) -> bool,
    ) -> Option<Vec<&'a str>> {
        let mut queue = VecDeque::from_iter(starts);
        let mut came_from: HashMap<_, _> = queue.iter().map(|id| (*id, None)).collect();
        while let Some(id) = queue.pop_front() {
            if is_goal(id) {
                let mut path: Vec<&str> =
                    std::iter::successors(Some(id), |id| *came_from.get(id)?).collect();
                path.reverse();
                return Some(path);
            }
            for blocker in self.blockers(id) {
                if let Entry::Vacant(unseen) = came_from.entry(blocker) {
                    unseen.insert(Some(id));
                    queue.push_back(blocker);
                }
            }
        }
        None
    }

    fn blockers(&self, id: &str) -> &[&'a str] {
        self.blockers.get(id).map_or(&[], Vec::as_slice)
    }

    fn link(&mut self, waiter: &'a str, blocker: &'a str) {
        self.blockers.entry(waiter).or_default().push(blocker);
    }

    fn unlink(&mut self, waiter: &str, removed: &HashSet<&str>) {
        if let Some(blockers) = self.blockers.get_mut(waiter) {
            blockers.retain(|other| !removed.contains(other));
        }
    }
}
