//! Dependencies as a graph: finding cycles, and drawing it.

use std::{
    collections::{HashMap, HashSet, VecDeque, hash_map::Entry},
    fmt::Write,
};

use super::Board;
use crate::{Error, Result, TaskStatus, TaskUpdate};

/// For each task, the tasks that it waits for. An edge counts if either side has it.
pub(crate) struct Graph<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Graph<'a> {
    pub(crate) fn of(board: &'a Board) -> Self {
        let mut graph = Self(HashMap::new());
        for task in board.tasks() {
            let blockers = task.blocked_by.iter().filter(|id| board.has(id));
            blockers.for_each(|blocker| graph.link(&task.id, blocker));
            let waiters = task.blocks.iter().filter(|id| board.has(id));
            waiters.for_each(|waiter| graph.link(waiter, &task.id));
        }
        graph
    }

    /// Refuses an update of task `id` if an edge that it adds would close a cycle.
    pub(super) fn check(mut self, id: &'a str, update: &'a TaskUpdate) -> Result<()> {
        let set = |ids: &'a [String]| ids.iter().map(String::as_str).collect::<HashSet<_>>();
        self.unlink(id, &set(&update.blocked_by.remove));
        set(&update.blocks.remove).iter().for_each(|waiter| self.unlink(waiter, &[id].into()));
        update.blocked_by.add.iter().for_each(|blocker| self.link(id, blocker));

        // Every new edge touches `id`, so one search for each direction covers them all.
        let (blockers, waiters) = (&update.blocked_by.add, set(&update.blocks.add));
        let cycle = (self.search(blockers.iter().map(String::as_str), |other| other == id))
            .or_else(|| self.search([id], |other| waiters.contains(other)));
        let Some(cycle) = cycle else { return Ok(()) };
        let reason = format!(
            "that would make a cycle, each task waiting for the next: {} -> {}",
            cycle.last().unwrap_or(&id),
            cycle.join(" -> ")
        );
        Err(Error::invalid(reason, "Remove one of those dependencies first"))
    }

    /// Cycles that share no task, each ending with the id that it starts with.
    pub(crate) fn cycles(&self, ids: impl Iterator<Item = &'a str>) -> Vec<Vec<&'a str>> {
        let (mut cycles, mut visited) = (Vec::new(), HashSet::new());
        for start in ids {
            // A depth-first walk. `open` has the place in `trail` of each task not yet in a cycle.
            let mut trail =
                Vec::from_iter(visited.insert(start).then(|| (start, self.blockers(start).iter())));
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
        self.0.get(id).map_or(&[], Vec::as_slice)
    }

    fn link(&mut self, waiter: &'a str, blocker: &'a str) {
        self.0.entry(waiter).or_default().push(blocker);
    }

    fn unlink(&mut self, waiter: &str, removed: &HashSet<&str>) {
        if let Some(blockers) = self.0.get_mut(waiter) {
            blockers.retain(|other| !removed.contains(other));
        }
    }
}

/// Arrows run from a blocker to the task that waits for it.
pub(super) fn mermaid(board: &Board) -> String {
    let tasks: Vec<_> = board.tasks().filter(|task| !task.is_internal()).collect();
    let mut chart = String::from("flowchart TD\n");
    for task in &tasks {
        let owner = task.owner.as_ref().map(|owner| format!(" ({owner})")).unwrap_or_default();
        let label = escape(&format!("{}: {}{owner}", task.id, task.subject));
        let class =
            if let TaskStatus::Other(_) = task.status { "other" } else { task.status.as_str() };
        let _ = writeln!(chart, "    {}[\"{label}\"]:::{class}", node(&task.id));
    }
    for task in &tasks {
        for blocker in task.blocked_by.iter().filter(|id| board.has(id)) {
            let _ = writeln!(chart, "    {} --> {}", node(blocker), node(&task.id));
        }
    }
    chart + "    classDef in_progress stroke-width:3px\n    classDef completed stroke-dasharray:4\n"
}

fn node(id: &str) -> String {
    let spell = |c: char| {
        if c.is_ascii_alphanumeric() { c.to_string() } else { format!("_{:x}_", u32::from(c)) }
    };
    format!("t{}", id.chars().map(spell).collect::<String>())
}

fn escape(label: &str) -> String {
    let spell = |c: char| match c {
        '"' | '#' | '&' | '<' | '>' | '`' | '%' => format!("#{};", u32::from(c)),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    label.chars().map(spell).collect()
}
