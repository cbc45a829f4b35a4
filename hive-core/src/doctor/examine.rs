//! The walk over a root, and the checks that every folder and file gets.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Finding, FindingKind, repair::Fix};
use crate::{
    Error, ErrorKind, Hive, Result, TaskList, Team,
    format::mend,
    store::{Document, Loaded, LockState, Operation, Store, turn_for},
    team::Home,
};

/// A finding, and how to mend it.
pub(super) struct Case {
    pub(super) finding: Finding,
    pub(super) fix: Option<Fix>,
}

pub(super) struct Examination<'a> {
    pub(super) store: &'a Store,
    cases: Vec<Case>,
}

/// A folder's locks come before its files, since a jammed lock would hold up their repair.
pub(super) fn examine(hive: &Hive) -> Result<Vec<Case>> {
    let mut exam = Examination { store: &hive.store, cases: Vec::new() };
    let (teams_folder, lists_folder) = (hive.root().join("teams"), hive.root().join("tasks"));
    exam.debris(&teams_folder, None)?;
    exam.debris(&lists_folder, None)?;
    for folder in exam.op().folders_in(&teams_folder)? {
        if exam.readable(Home::at(exam.op(), &folder))?.is_some() {
            exam.debris(&teams_folder.join(&folder), None)?;
            exam.debris(&teams_folder.join(&folder).join("inboxes"), None)?;
        }
    }
    let teams: Vec<Team> =
        Home::all(exam.op())?.into_iter().map(|home| Team::new(hive.store.clone(), home)).collect();
    teams.iter().try_for_each(|team| exam.team(team))?;
    for name in hive.task_lists()? {
        let list = TaskList::in_folder(hive.store.clone(), &name);
        exam.debris(list.path(), Some(&list.list_lock()))?;
        exam.list(&list, teams.iter().find(|team| team.home.tasks == list.path()))?;
    }
    Ok(exam.cases)
}

impl<'a> Examination<'a> {
    /// Each file has the whole timeout to settle in.
    pub(super) fn op(&self) -> Operation<'a> {
        self.store.begin()
    }

    /// Reports what a person must decide on.
    pub(super) fn report(
        &mut self,
        kind: FindingKind,
        path: &Path,
        reason: impl Into<String>,
        remedy: &str,
    ) {
        let finding = Finding {
            kind,
            path: path.to_owned(),
            row: None,
            reason: reason.into(),
            remedy: remedy.to_owned(),
            repairable: false,
        };
        self.cases.push(Case { finding, fix: None });
    }

    /// Reports what repair can mend.
    pub(super) fn mendable(
        &mut self,
        kind: FindingKind,
        path: &Path,
        reason: impl Into<String>,
        fix: Fix,
    ) {
        let remedy = format!("Repair {}", fix.description());
        let finding = Finding {
            kind,
            path: path.to_owned(),
            row: None,
            reason: reason.into(),
            remedy,
            repairable: true,
        };
        self.cases.push(Case { finding, fix: Some(fix) });
    }

    /// Says which row the last finding is about.
    pub(super) fn at_row(&mut self, row: usize) {
        if let Some(case) = self.cases.last_mut() {
            case.finding.row = Some(row);
        }
    }

    /// The value, or a report of why there is none.
    pub(super) fn readable<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        self.op().check_cancelled()?;
        match result {
            Err(error) => {
                let path = error.path().unwrap_or(self.store.root());
                if !self
                    .cases
                    .iter()
                    .any(|case| case.finding.path == path && case.finding.reason == error.reason())
                {
                    self.report(FindingKind::DamagedFile, path, error.reason(), error.remedy());
                }
                Ok(None)
            }
            Ok(value) => Ok(Some(value)),
        }
    }

    /// Reads a file, reporting damage or a foreign encoding, which `fix` mends.
    pub(super) fn file<T: Document>(
        &mut self,
        path: &Path,
        fix: &Fix,
    ) -> Result<Option<Arc<Loaded<T>>>> {
        let loaded = self.op().load::<T>(path);
        let is_content = |error: &Error| {
            error.kind() == ErrorKind::Corrupt && path.is_file() && !path.is_symlink()
        };
        match &loaded {
            Err(error) if is_content(error) => {
                self.mendable(FindingKind::DamagedFile, path, error.reason(), fix.clone());
                return Ok(None);
            }
            Ok(loaded) if mend::is_foreign_encoding(loaded.file.bytes()) => {
                let reason = "the file has a BOM or is UTF-16, which the client cannot read";
                self.mendable(FindingKind::ForeignEncoding, path, reason, fix.clone());
            }
            _ => {}
        }
        self.readable(loaded)
    }

    /// Checks a folder's locks and temporary files. Without a `shared_turn`, each file has its own.
    fn debris(&mut self, folder: &Path, shared_turn: Option<&Path>) -> Result<()> {
        let mut names = self.readable(self.op().names_in(folder))?.unwrap_or_default();
        names.sort_unstable();
        for name in names {
            let path = folder.join(&name);
            if name.ends_with(".json.lock") || name == ".lock.lock" {
                let turn =
                    shared_turn.map_or_else(|| turn_for(&path.with_extension("")), PathBuf::from);
                self.lock(&path, turn)?;
            } else if is_temporary(&name)
                && self.readable(self.op().is_abandoned(&path))? == Some(true)
            {
                self.mendable(
                    FindingKind::Leftover,
                    &path,
                    "a writer that died left this behind",
                    Fix::MoveAway,
                );
            }
        }
        Ok(())
    }

    fn lock(&mut self, lock: &Path, turn: PathBuf) -> Result<()> {
        let jammed = "this is not an empty folder, so the client can never take the lock";
        match self.readable(self.op().lock_state(lock))? {
            Some(LockState::Stale) => {
                self.mendable(
                    FindingKind::StaleLock,
                    lock,
                    "the lock's holder is gone",
                    Fix::StaleLock { turn },
                );
            }
            Some(LockState::Jammed { in_use: false }) => {
                self.mendable(FindingKind::JammedLock, lock, jammed, Fix::Jam { turn });
            }
            Some(LockState::Jammed { in_use: true }) => {
                self.report(
                    FindingKind::JammedLock,
                    lock,
                    jammed,
                    "Stop the tool that is using it, then run repair",
                );
            }
            _ => {}
        }
        Ok(())
    }
}

/// Hive's own temporary names, and those that other writers put beside a JSON file.
fn is_temporary(name: &str) -> bool {
    let is_beside_json = name.contains(".json.") && name.contains(".tmp");
    !name.ends_with(".json")
        && (is_beside_json || (name.starts_with('.') && name.ends_with(".tmp")))
}
