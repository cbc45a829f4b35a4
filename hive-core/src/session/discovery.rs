//! Finding the sessions in the project folders, and noticing which have changed.
//!
//! Hive cannot compute the name of a session's project folder, so it looks in all of them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;

use super::known_session::{KnownSessions, earliest_file_time};
use crate::{
    error::{Error, Result},
    layout::{PROJECTS, TRANSCRIPT_EXTENSION},
    store::{Operation, tail::Listed},
};

/// A root with up to this many project folders and sessions is swept on every call.
const SMALL_ROOT: usize = 64;

/// A larger one is swept this often, or more rarely if that would take over its share of a core.
const SWEEP: Duration = Duration::from_secs(1);
const SWEEP_PER_COST: u32 = 200;

#[derive(Default)]
pub(super) struct Discovery {
    pub(super) sessions: KnownSessions,
    projects: Listed,
    projects_failure: Option<Error>,
    folders: BTreeMap<Arc<str>, ProjectFolder>,
    /// The folders that are new, and those that could not be listed, with the reason.
    unlisted: BTreeMap<Arc<str>, Option<Error>>,
    /// When the last sweep started, and how long it took.
    swept: Option<(Instant, Duration)>,
}

#[derive(Default)]
struct ProjectFolder {
    listed: Listed,
    checked: Option<Instant>,
    /// Its sessions' numbers, by their ids.
    numbers: HashMap<String, usize>,
}

impl Discovery {
    /// Looks for new and changed sessions: everywhere if that is due, and else beside those.
    pub(super) fn refresh(&mut self, op: Operation<'_>, ids: &[&str]) -> Result<()> {
        let is_small = self.folders.len() + self.sessions.by_number.len() <= SMALL_ROOT;
        let pause = |cost| SWEEP.max(cost * SWEEP_PER_COST);
        if is_small || self.swept.is_none_or(|(at, cost)| at.elapsed() > pause(cost)) {
            return self.sweep(op);
        }
        self.projects_failure = self.check_projects(op)?;
        let mut due = BTreeSet::from_iter(self.unlisted.keys().cloned());
        due.extend(ids.iter().flat_map(|id| self.sessions.with_id(id)).map(|it| it.folder.clone()));
        due.into_iter().try_for_each(|name| self.check_folder(op, &name, false))
    }

    /// Looks for the session with that id, everywhere unless it is known to have a transcript.
    pub(super) fn find(&mut self, op: Operation<'_>, id: &str) -> Result<()> {
        if self.swept.is_some() {
            self.refresh(op, &[id])?;
        } else {
            self.check_folders_with(op, id)?;
        }
        if self.sessions.has_transcript(id) { Ok(()) } else { self.sweep(op) }
    }

    /// Spares a program that wants only one session a look at all the others.
    fn check_folders_with(&mut self, op: Operation<'_>, id: &str) -> Result<()> {
        self.projects_failure = self.check_projects(op)?;
        let file = format!("{id}{TRANSCRIPT_EXTENSION}");
        let due = self.folders.iter().filter(|(name, folder)| {
            let path = op.root().join(PROJECTS).join(&***name).join(&file);
            folder.numbers.contains_key(id) || op.exists(&path) != Ok(false)
        });
        let due = Vec::from_iter(due.map(|(name, _)| Arc::clone(name)));
        due.iter().try_for_each(|name| self.check_folder(op, name, false))
    }

    /// Checks every folder and session, unless this call has done so.
    pub(super) fn sweep(&mut self, op: Operation<'_>) -> Result<()> {
        if self.swept.is_some_and(|(at, _)| op.includes(at)) {
            return Ok(());
        }
        let started = Instant::now();
        self.projects_failure = self.check_projects(op)?;
        for name in Vec::from_iter(self.folders.keys().cloned()) {
            self.check_folder(op, &name, true)?;
        }
        self.swept = Some((started, started.elapsed()));
        Ok(())
    }

    /// What could not be looked into, and whether it may hide a session that was written since
    /// then. Another user's old folder does not.
    pub(super) fn failures(&self, since: Timestamp) -> Vec<(Error, bool)> {
        let folders = self.unlisted.iter().filter_map(|(name, failure)| {
            let modified = self.folders[name].listed.modified();
            Some((failure.clone()?, modified.is_none_or(|it| it >= earliest_file_time(since))))
        });
        let certain = self.sessions.failures(since).chain(&self.projects_failure);
        folders.chain(certain.map(|error| (error.clone(), true))).collect()
    }

    /// Notes the folders that have come and gone, or gives the reason why it cannot.
    fn check_projects(&mut self, op: Operation<'_>) -> Result<Option<Error>> {
        let path = op.root().join(PROJECTS);
        let names = match self.projects.has_changed(&path) {
            Ok(false) => return Ok(None),
            has_changed => has_changed.and_then(|_| op.names_in(&path)),
        };
        let Ok(names) = names else {
            self.projects.retry();
            return Error::set_aside(names.map(drop));
        };
        let names: HashSet<Arc<str>> = names.into_iter().map(Into::into).collect();
        for (name, folder) in self.folders.extract_if(.., |name, _| !names.contains(name)) {
            self.unlisted.remove(&name);
            for number in folder.numbers.into_values() {
                self.sessions.remove(number);
            }
        }
        for name in names {
            if !self.folders.contains_key(&name) {
                self.folders.insert(Arc::clone(&name), ProjectFolder::default());
                self.unlisted.insert(name, None);
            }
        }
        Ok(None)
    }

    fn check_folder(&mut self, op: Operation<'_>, name: &Arc<str>, is_sweep: bool) -> Result<()> {
        let Some(folder) = self.folders.get_mut(name) else { return Ok(()) };
        if !is_sweep && folder.checked.is_some_and(|at| op.includes(at)) {
            return Ok(());
        }
        let (started, sessions) = (Instant::now(), &mut self.sessions);
        let outcome = folder
            .list(op, name, sessions)
            .and_then(|()| sessions.check(op, folder.numbers.values().copied(), is_sweep));
        folder.checked = outcome.is_ok().then_some(started);
        if let Err(error) = outcome.clone() {
            folder.listed.retry();
            self.unlisted.insert(Arc::clone(name), error.is_about_one_file().then_some(error));
        } else {
            self.unlisted.remove(name);
        }
        Error::set_aside(outcome).map(drop)
    }
}

impl ProjectFolder {
    /// Adds its new sessions to `all`, and removes those that are gone.
    fn list(&mut self, op: Operation<'_>, name: &Arc<str>, all: &mut KnownSessions) -> Result<()> {
        op.check_cancelled()?;
        let path = op.root().join(PROJECTS).join(&**name);
        if !self.listed.has_changed(&path)? {
            return Ok(());
        }
        let (folders, files) = op.folders_and_files_in(&path)?;
        let of_files = files.iter().filter_map(|it| it.strip_suffix(TRANSCRIPT_EXTENSION));
        // For each id, whether it has a folder.
        let mut found: HashMap<&str, bool> = of_files.map(|id| (id, false)).collect();
        for folder in &folders {
            found.insert(folder.strip_suffix(TRANSCRIPT_EXTENSION).unwrap_or(folder), true);
        }
        for (_, number) in self.numbers.extract_if(|id, _| !found.contains_key(&**id)) {
            all.remove(number);
        }
        for (id, has_folder) in found {
            let add = || all.add(name, &path, id);
            let number = self.numbers.entry(id.to_owned()).or_insert_with(add);
            if has_folder && let Some(session) = all.by_number.get_mut(number) {
                session.subagents.get_or_insert_default();
            }
        }
        Ok(())
    }
}
