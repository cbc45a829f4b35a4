//! The checks of a task list.

use std::{collections::HashSet, path::Path, sync::Arc};

use super::{examine::Examination, repair::Fix};
use crate::{
    error::Result,
    format::{
        encoding,
        high_water_mark::{self, HighWaterMark},
        salvage,
        task::TaskFile,
    },
    model::{FindingKind, Task, TaskStatus, TaskUpdate},
    team::{
        files::{TeamFiles, is_unknown_owner},
        tasks::{Graph, TaskList, board::TaskBoard},
    },
};

impl Examination<'_> {
    pub(super) fn list(&mut self, list: &TaskList, team: Option<&Arc<TeamFiles>>) -> Result<()> {
        let Some(board) = self.readable(list.board(self.op()))? else { return Ok(()) };
        self.readable(board.check_readable())?;
        for id in board.ids() {
            self.task_file(&list.file_of(id), Fix::Task(list.clone()))?;
        }
        self.mark(list)?;
        let everyone = team.map_or(Ok(None), |team| team.everyone(self.op()));
        let everyone = self.readable(everyone)?.flatten();
        let all_edges = board.tasks().flat_map(edges_of).collect();
        for task in board.tasks().filter(|task| !task.is_deleted()) {
            let mut seen = HashSet::new();
            for edge in edges_of(task).filter(|edge| seen.insert(*edge)) {
                self.edge(list, &board, &all_edges, edge);
            }
            if let (Some(owner), Some(team)) = (task.holder(), team)
                && is_unknown_owner(everyone.as_deref(), owner)
            {
                let reason = format!("its owner, {owner}, is not in the team");
                let fix = Fix::Release(team.clone());
                self.repairable(FindingKind::OrphanedTask, &list.file_of(&task.id), &reason, fix);
            }
        }
        for cycle in Graph::of(&board).cycles(board.ids()) {
            let reason = format!("these tasks each wait for the next: {}", cycle.join(" -> "));
            let remedy = "Remove one of those dependencies";
            self.report(FindingKind::DependencyCycle, &list.file_of(cycle[0]), &reason, remedy);
        }
        Ok(())
    }

    /// Checks that the file can be read, and that the client would show its task.
    fn task_file(&mut self, path: &Path, fix: Fix) -> Result<()> {
        let Some(loaded) = self.file::<TaskFile>(path, &fix)? else { return Ok(()) };
        let Some(file) = &loaded.content else { return Ok(()) };
        if salvage::is_misspelt(file) {
            let reason =
                "the client hides a task that lacks a key, or has a `null` or a numeric id";
            self.repairable(FindingKind::HiddenTask, path, reason, fix);
        }
        if let TaskStatus::Other(status) = &file.task.status
            && !file.task.is_deleted()
        {
            let reason = format!("the client hides a task whose status is {status:?}");
            let remedy = "Give it one of the client's statuses, or delete it";
            self.report(FindingKind::HiddenTask, path, &reason, remedy);
        } else if high_water_mark::id_number(&file.task.id).is_none() {
            let reason = "recent clients can hide a task whose id is not a number";
            let remedy = "Create it anew, if agents are to see it";
            self.report(FindingKind::HiddenTask, path, reason, remedy);
        }
        Ok(())
    }

    fn mark(&mut self, list: &TaskList) -> Result<()> {
        let (path, fix) = (list.mark_file(), Fix::HighWaterMark(list.clone()));
        let Some(mark) = self.file::<HighWaterMark>(&path, &fix)? else { return Ok(()) };
        let is_number = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
        let text = encoding::decode(mark.file.bytes());
        if mark.file.exists() && !text.is_ok_and(|text| is_number(text.trim_ascii())) {
            let reason = "the mark is not a number, so ids can be used twice";
            self.repairable(FindingKind::DamagedFile, &path, reason, fix);
        }
        Ok(())
    }

    /// Checks that the task at the other end exists, and has its side of the edge.
    fn edge(
        &mut self,
        list: &TaskList,
        board: &TaskBoard,
        all: &HashSet<StoredEdge<'_>>,
        (from, to, waits): StoredEdge<'_>,
    ) {
        let edge = Edge { from: from.clone(), to: to.clone(), waits };
        let said = format!("task {from} {} {to}", if waits { "waits for" } else { "blocks" });
        let is_live = board.task(to).is_some_and(|task| !task.is_deleted());
        if !board.has(to) {
            let reason = format!("{said}, which does not exist");
            let fix = Fix::Unlink(list.clone(), edge);
            self.repairable(FindingKind::DanglingDependency, &list.file_of(from), &reason, fix);
        } else if is_live && !all.contains(&(to, from, !waits)) {
            let reason = format!("{said}, but {to} does not say so");
            let fix = Fix::Mirror(list.clone(), edge);
            self.repairable(FindingKind::OneSidedDependency, &list.file_of(to), &reason, fix);
        }
    }
}

/// An [`Edge`], borrowed from its task.
type StoredEdge<'a> = (&'a String, &'a String, bool);

fn edges_of(task: &Task) -> impl Iterator<Item = StoredEdge<'_>> {
    let blockers = task.blocked_by.iter().map(|other| (&task.id, other, true));
    blockers.chain(task.blocks.iter().map(|other| (&task.id, other, false)))
}

/// A dependency as the task `from` has it: it waits for the task `to`, or else blocks it.
#[derive(Clone)]
pub(super) struct Edge {
    pub(super) from: String,
    pub(super) to: String,
    waits: bool,
}

impl Edge {
    pub(super) fn mirrored(&self) -> Self {
        Self { from: self.to.clone(), to: self.from.clone(), waits: !self.waits }
    }

    pub(super) fn is_in(&self, task: &Task) -> bool {
        (if self.waits { &task.blocked_by } else { &task.blocks }).contains(&self.to)
    }

    pub(super) fn addition(&self) -> TaskUpdate {
        let (update, ids) = (TaskUpdate::new(), [&self.to]);
        if self.waits { update.add_blocked_by(ids) } else { update.add_blocks(ids) }
    }

    pub(super) fn removal(&self) -> TaskUpdate {
        let (update, ids) = (TaskUpdate::new(), [&self.to]);
        if self.waits { update.remove_blocked_by(ids) } else { update.remove_blocks(ids) }
    }
}
