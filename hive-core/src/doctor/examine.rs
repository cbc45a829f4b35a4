//! The walk over a root, and the findings that it gathers.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::repair::Fix;
use crate::{
    error::{Error, ErrorKind, Result},
    format::salvage,
    layout::{INBOXES, TASKS, TEAMS},
    model::{Finding, FindingKind, Problem},
    session::links,
    store::{Document, Loaded, Operation, Store},
    team::{files::TeamFiles, tasks::TaskList},
};

/// A finding, and how to mend it.
pub(super) struct Case {
    pub(super) finding: Finding,
    pub(super) fix: Option<Fix>,
}

impl Case {
    fn new(kind: FindingKind, path: &Path, reason: &str, remedy: &str, fix: Option<Fix>) -> Self {
        let (path, reason, remedy) = (path.to_owned(), reason.to_owned(), remedy.to_owned());
        let finding = Finding { kind, path, row: None, reason, remedy, repairable: fix.is_some() };
        Self { finding, fix }
    }
}

/// Past this many findings of one kind in one file, the rest are only counted.
const MOST_PER_FILE: usize = 10_000;

pub(super) struct Examination<'a> {
    op: Operation<'a>,
    cases: Vec<Case>,
    counts: HashMap<(PathBuf, FindingKind), usize>,
}

pub(crate) fn findings(store: &Store) -> Result<Vec<Finding>> {
    Ok(examine(store)?.into_iter().map(|case| case.finding).collect())
}

/// A folder's locks come before its files, since a jammed lock would hold up their repair.
pub(super) fn examine(store: &Store) -> Result<Vec<Case>> {
    let op = store.begin().read_only();
    let mut exam = Examination { op, cases: Vec::new(), counts: HashMap::new() };
    let (teams_folder, lists_folder) = (store.root().join(TEAMS), store.root().join(TASKS));
    exam.folder(&teams_folder, None)?;
    exam.folder(&lists_folder, None)?;
    for folder in exam.op().folders_in(&teams_folder)? {
        if exam.readable(TeamFiles::at(exam.op(), &folder))?.flatten().is_some() {
            exam.folder(&teams_folder.join(&folder), None)?;
            exam.folder(&teams_folder.join(&folder).join(INBOXES), None)?;
        }
    }
    let teams: Vec<_> = TeamFiles::all(exam.op())?.into_iter().map(Arc::new).collect();
    for team in &teams {
        exam.team(team)?;
    }
    for name in exam.op().folders_in(&lists_folder)? {
        let list = TaskList::in_folder(store.clone(), &name);
        exam.folder(list.path(), Some(&list.list_lock()))?;
        exam.list(&list, teams.iter().find(|team| team.tasks == list.path()))?;
    }
    exam.peers()?;
    for link in exam.readable(links::unused(exam.op()))?.unwrap_or_default() {
        let reason = "this names the member of a session that has no transcript";
        exam.repairable(FindingKind::Leftover, &link, reason, Fix::UnusedLink);
    }
    Ok(exam.finish())
}

impl<'a> Examination<'a> {
    pub(super) fn op(&self) -> Operation<'a> {
        self.op.renewed()
    }

    /// Reports what a person must decide on.
    pub(super) fn report(&mut self, kind: FindingKind, path: &Path, reason: &str, remedy: &str) {
        self.add(Case::new(kind, path, reason, remedy, None));
    }

    /// Reports what repair can mend.
    pub(super) fn repairable(&mut self, kind: FindingKind, path: &Path, reason: &str, fix: Fix) {
        let remedy = format!("Repair {}", fix.description());
        self.add(Case::new(kind, path, reason, &remedy, Some(fix)));
    }

    /// Gives that row number to whatever `report` reports.
    pub(super) fn at_row(&mut self, row: Option<usize>, report: impl FnOnce(&mut Self)) {
        let before = self.cases.len();
        report(self);
        for case in &mut self.cases[before..] {
            case.finding.row = row;
        }
    }

    fn add(&mut self, case: Case) {
        let count = self.counts.entry((case.finding.path.clone(), case.finding.kind)).or_default();
        *count += 1;
        if *count <= MOST_PER_FILE {
            self.cases.push(case);
        }
    }

    fn finish(mut self) -> Vec<Case> {
        let mut over = Vec::from_iter(self.counts.iter().filter(|(_, all)| **all > MOST_PER_FILE));
        over.sort_by_key(|((path, kind), _)| (path, kind.as_str()));
        for ((path, kind), all) in over {
            let unlisted = all - MOST_PER_FILE;
            let reason = format!("the file has {unlisted} more of these, which are not listed");
            let remedy = "Deal with the listed ones, then run the doctor again";
            self.cases.push(Case::new(*kind, path, &reason, remedy, None));
        }
        self.cases
    }

    /// The value, or a report of why there is none. A failure of the machine is no finding.
    pub(super) fn readable<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        // A team can end while it is examined.
        Error::unless_not_found(result).or_else(|error| {
            let Problem { path, reason, remedy, .. } = error.into_problem()?;
            if !self.counts.contains_key(&(path.clone(), FindingKind::DamagedFile)) {
                self.report(FindingKind::DamagedFile, &path, &reason, &remedy);
            }
            Ok(None)
        })
    }

    /// Reads a file, reporting damage or a foreign encoding, which `fix` mends.
    pub(super) fn file<T: Document>(
        &mut self,
        path: &Path,
        fix: &Fix,
    ) -> Result<Option<Arc<Loaded<T>>>> {
        let loaded = self.op().load::<T>(path);
        match &loaded {
            Err(error)
                if error.kind() == ErrorKind::Corrupt && self.op().file_size(path)?.is_some() =>
            {
                self.repairable(FindingKind::DamagedFile, path, error.reason(), fix.clone());
                return Ok(None);
            }
            Ok(loaded) if salvage::is_foreign_encoding(loaded.file.bytes()) => {
                let reason = "the file has a BOM or is UTF-16, which the client cannot read";
                self.repairable(FindingKind::ForeignEncoding, path, reason, fix.clone());
            }
            _ => {}
        }
        self.readable(loaded)
    }
}
