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
        let file = |id: &str| list.file_of(id);
        for id in board.ids() {
            let fix = Fix::Task(list.clone());
            let loaded = self.file::<TaskFile>(&file(id), &fix)?;
            if let Some(task) = loaded.as_ref().and_then(|loaded| loaded.content.as_ref()) {
                self.visibility(&file(id), task, fix);
            }
        }
        self.mark(list)?;
        let everyone = team.map_or(Ok(None), |team| team.everyone(self.op()));
        let everyone = self.readable(everyone)?.flatten();
        let all_edges = board.tasks().flat_map(edges_of).collect();
        for task in board.tasks().filter(|task| !task.is_deleted()) {
            self.edges(list, &board, &all_edges, task);
            let owner = task.owner.as_ref().filter(|_| task.is_open_work());
            if let (Some(owner), Some(team)) = (owner, team)
                && is_unknown_owner(everyone.as_deref(), owner)
            {
                let reason = format!("its owner, {owner}, is not in the team");
                self.repairable(
                    FindingKind::OrphanedTask,
                    &file(&task.id),
                    reason,
                    Fix::Release(team.clone()),
                );
            }
        }
        for cycle in Graph::of(&board).cycles(board.ids()) {
            let reason = format!("these tasks each wait for the next: {}", cycle.join(" -> "));
            self.report(
                FindingKind::DependencyCycle,
                &file(cycle[0]),
                reason,
                "Remove one of those dependencies",
            );
        }
        Ok(())
    }

    fn visibility(&mut self, path: &Path, file: &TaskFile, fix: Fix) {
        if salvage::is_misspelt(file) {
            let reason =
                "the client hides a task that lacks a key, or has a `null` or a numeric id";
            self.repairable(FindingKind::HiddenTask, path, reason, fix);
        }
        if let TaskStatus::Other(status) = &file.task.status
            && !file.task.is_deleted()
        {
            let reason = format!("the client hides a task whose status is {status:?}");
            self.report(
                FindingKind::HiddenTask,
                path,
                reason,
                "Give it one of the client's statuses, or delete it",
            );
        } else if high_water_mark::id_number(&file.task.id).is_none() {
            let reason = "recent clients can hide a task whose id is not a number";
            self.report(
                FindingKind::HiddenTask,
                path,
                reason,
                "Create it anew, if agents are to see it",
            );
        }
    }

    fn mark(&mut self, list: &TaskList) -> Result<()> {
        let (path, fix) = (list.mark_file(), Fix::HighWaterMark(list.clone()));
        let Some(loaded) =
            self.file::<HighWaterMark>(&path, &fix)?.filter(|loaded| loaded.file.exists())
        else {
            return Ok(());
        };
        let is_number = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
        if !encoding::decode(loaded.file.bytes()).is_ok_and(|text| is_number(text.trim_ascii())) {
            self.repairable(
                FindingKind::DamagedFile,
                &path,
                "the mark is not a number, so ids can be used twice",
                fix,
            );
        }
        Ok(())
    }

    fn edges(
        &mut self,
        list: &TaskList,
        board: &TaskBoard,
        all: &HashSet<StoredEdge<'_>>,
        task: &Task,
    ) {
        let mut seen = HashSet::new();
        for (_, other, waits) in edges_of(task).filter(|edge| seen.insert(*edge)) {
            let edge = Edge { from: task.id.clone(), to: other.clone(), waits };
            let said =
                format!("task {} {} {other}", task.id, if waits { "waits for" } else { "blocks" });
            if !board.has(other) {
                let (reason, fix) =
                    (format!("{said}, which does not exist"), Fix::Unlink(list.clone(), edge));
                self.repairable(
                    FindingKind::DanglingDependency,
                    &list.file_of(&task.id),
                    reason,
                    fix,
                );
            } else if board.task(other).is_some_and(|partner| {
                !partner.is_deleted() && !all.contains(&(other, &task.id, !waits))
            }) {
                let (reason, fix) = (
                    format!("{said}, but {other} does not say so"),
                    Fix::Mirror(list.clone(), edge),
                );
                self.repairable(FindingKind::OneSidedDependency, &list.file_of(other), reason, fix);
            }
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
        let update = TaskUpdate::new();
        if self.waits { update.add_blocked_by([&self.to]) } else { update.add_blocks([&self.to]) }
    }

    pub(super) fn removal(&self) -> TaskUpdate {
        let update = TaskUpdate::new();
        if self.waits {
            update.remove_blocked_by([&self.to])
        } else {
            update.remove_blocks([&self.to])
        }
    }
}
