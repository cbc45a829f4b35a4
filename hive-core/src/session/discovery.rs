//! Which sessions there are, and what links each to a team or to another session.
//!
//! Hive cannot compute the name of a session's project folder, so it looks in all of them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    path::Path,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use jiff::Timestamp;

use super::known_session::{Examined, KnownSession, Link, earliest_file_time};
use crate::{
    error::{Error, Result},
    layout::{PROJECTS, TRANSCRIPT_EXTENSION},
    store::{Operation, parallel, tail::Listed},
};

/// A root with up to this many project folders and sessions is swept on every call.
const SMALL_ROOT: usize = 64;

/// A larger one is swept this often, or more rarely if that would take over its share of a core.
const SWEEP: Duration = Duration::from_secs(1);
const SWEEP_PER_COST: u32 = 200;

#[derive(Default)]
pub(crate) struct Discovery {
    projects: Listed,
    projects_failure: Option<Error>,
    folders: BTreeMap<Arc<str>, ProjectFolder>,
    sessions: BTreeMap<usize, KnownSession>,
    next_number: usize,
    links: HashMap<Link, BTreeSet<usize>>,
    /// The sessions whose links may be out of date, by when they were last written.
    unexamined: BTreeSet<(SystemTime, usize)>,
    /// When the last sweep started, and how long it took.
    swept: Option<(Instant, Duration)>,
    /// The folders that are new, or that could not be listed.
    unlisted: BTreeSet<Arc<str>>,
}

#[derive(Default)]
struct ProjectFolder {
    listed: Listed,
    checked: Option<Instant>,
    sessions: HashMap<String, usize>,
    /// Why it could not be listed at the last look.
    failure: Option<Error>,
}

impl Discovery {
    /// Looks for new and changed sessions: everywhere if that is due, and else beside those.
    pub(crate) fn refresh(&mut self, op: Operation<'_>, ids: &[&str]) -> Result<()> {
        let is_small = self.folders.len() + self.sessions.len() <= SMALL_ROOT;
        let is_due =
            |(at, cost): (Instant, Duration)| at.elapsed() > SWEEP.max(cost * SWEEP_PER_COST);
        if is_small || self.swept.is_none_or(is_due) {
            return self.sweep(op);
        }
        let mut due = self.list_projects(op)?;
        for id in ids {
            due.extend(self.linked(&Link::Id((*id).to_owned())).map(|it| Arc::clone(&it.folder)));
        }
        due.into_iter().try_for_each(|name| self.check_folder(op, &name, false))
    }

    /// Checks every folder and session, unless this call has done so.
    pub(crate) fn sweep(&mut self, op: Operation<'_>) -> Result<()> {
        if self.swept.is_some_and(|(at, _)| op.includes(at)) {
            return Ok(());
        }
        let started = Instant::now();
        self.list_projects(op)?;
        for name in Vec::from_iter(self.folders.keys().cloned()) {
            self.check_folder(op, &name, true)?;
        }
        self.swept = Some((started, started.elapsed()));
        Ok(())
    }

    /// Finds the links of the sessions that were written since then.
    pub(crate) fn examine_since(&mut self, op: Operation<'_>, time: Timestamp) -> Result<()> {
        let due = self.unexamined.range((earliest_file_time(time), 0)..);
        self.examine(op, due.map(|(_, number)| *number).collect())
    }

    /// Finds the links of the sessions with that id.
    pub(crate) fn examine_id(&mut self, op: Operation<'_>, id: &str) -> Result<()> {
        let numbers = self.links.get(&Link::Id(id.to_owned())).into_iter().flatten().copied();
        let is_due =
            |number: &usize| self.unexamined.contains(&(self.sessions[number].modified, *number));
        self.examine(op, numbers.filter(is_due).collect())
    }

    pub(crate) fn linked(&self, link: &Link) -> impl Iterator<Item = &KnownSession> + use<'_> {
        self.links.get(link).into_iter().flatten().map(|number| &self.sessions[number])
    }

    pub(crate) fn sessions(&self) -> impl Iterator<Item = &KnownSession> {
        self.sessions.values()
    }

    /// What could not be looked into, and whether it may hide a session that was written since
    /// then. Another user's old folder does not.
    pub(crate) fn failures(&self, since: Timestamp) -> Vec<(Error, bool)> {
        let since = earliest_file_time(since);
        let folders = self.unlisted.iter().map(|name| &self.folders[name]).filter_map(|it| {
            Some((it.failure.clone()?, it.listed.modified().is_none_or(|time| time >= since)))
        });
        let sessions =
            self.unexamined.range((since, 0)..).map(|(_, number)| &self.sessions[number]);
        let certain = sessions.filter_map(KnownSession::failure).chain(&self.projects_failure);
        folders.chain(certain.map(|error| (error.clone(), true))).collect()
    }

    /// Gives the folders that have not been listed yet.
    fn list_projects(&mut self, op: Operation<'_>) -> Result<BTreeSet<Arc<str>>> {
        let (path, mut names) = (op.root().join(PROJECTS), None);
        let listing = self.projects.has_changed(&path).and_then(|has_changed| {
            names = has_changed.then(|| op.names_in(&path)).transpose()?;
            Ok(())
        });
        self.projects_failure = Error::set_aside(listing.inspect_err(|_| self.projects.retry()))?;
        let Some(names) = names else { return Ok(self.unlisted.clone()) };
        let names: HashSet<Arc<str>> = names.into_iter().map(Into::into).collect();
        self.unlisted.retain(|name| names.contains(name));
        let gone: Vec<_> = self.folders.extract_if(.., |name, _| !names.contains(name)).collect();
        for number in gone.into_iter().flat_map(|(_, it)| it.sessions.into_values()) {
            self.remove(number);
        }
        for name in names {
            self.folders.entry(name).or_insert_with_key(|name| {
                self.unlisted.insert(Arc::clone(name));
                ProjectFolder::default()
            });
        }
        Ok(self.unlisted.clone())
    }

    /// Without `is_thorough`, it checks only the sessions that are new or have had no answer yet.
    fn check_folder(
        &mut self,
        op: Operation<'_>,
        name: &Arc<str>,
        is_thorough: bool,
    ) -> Result<()> {
        let Some(mut folder) = self.folders.remove(name) else { return Ok(()) };
        let mut outcome = Ok(());
        if is_thorough || !folder.checked.is_some_and(|at| op.includes(at)) {
            let started = Instant::now();
            outcome = self.list_folder(op, name, &mut folder).and_then(|()| {
                folder.sessions.values().try_for_each(|it| self.check_session(op, *it, is_thorough))
            });
            folder.checked = outcome.is_ok().then_some(started);
            folder.failure = outcome.clone().err().filter(Error::is_about_one_file);
            if outcome.is_ok() {
                self.unlisted.remove(name);
            } else {
                folder.listed.retry();
                self.unlisted.insert(Arc::clone(name));
            }
        }
        self.folders.insert(Arc::clone(name), folder);
        Error::set_aside(outcome).map(drop)
    }

    fn list_folder(
        &mut self,
        op: Operation<'_>,
        name: &Arc<str>,
        folder: &mut ProjectFolder,
    ) -> Result<()> {
        op.check_cancelled()?;
        let path = op.root().join(PROJECTS).join(&**name);
        if !folder.listed.has_changed(&path)? {
            return Ok(());
        }
        let (folders, files) = op.folders_and_files_in(&path)?;
        // For each id, whether it has a folder.
        let mut found: HashMap<&str, bool> = HashMap::new();
        found.extend(
            files.iter().filter_map(|it| Some((it.strip_suffix(TRANSCRIPT_EXTENSION)?, false))),
        );
        found.extend(
            folders.iter().map(|it| (it.strip_suffix(TRANSCRIPT_EXTENSION).unwrap_or(it), true)),
        );
        for (_, number) in folder.sessions.extract_if(|id, _| !found.contains_key(&**id)) {
            self.remove(number);
        }
        for (id, has_folder) in found {
            let number =
                *folder.sessions.entry(id.to_owned()).or_insert_with(|| self.add(name, &path, id));
            if let Some(session) = self.sessions.get_mut(&number).filter(|_| has_folder) {
                session.note_own_folder();
            }
        }
        Ok(())
    }

    fn check_session(&mut self, op: Operation<'_>, number: usize, is_thorough: bool) -> Result<()> {
        let Some(session) = self.sessions.get_mut(&number) else { return Ok(()) };
        let earlier = session.modified;
        if (is_thorough || session.is_undecided()) && session.has_changed(op)? {
            self.unexamined.remove(&(earlier, number));
            self.unexamined.insert((session.modified, number));
        }
        Ok(())
    }

    fn add(&mut self, folder: &Arc<str>, path: &Path, id: &str) -> usize {
        self.next_number += 1;
        self.sessions.insert(self.next_number, KnownSession::new(folder, path, id));
        self.links.entry(Link::Id(id.to_owned())).or_default().insert(self.next_number);
        self.next_number
    }

    fn remove(&mut self, number: usize) {
        let Some(session) = self.sessions.remove(&number) else { return };
        self.unexamined.remove(&(session.modified, number));
        self.unlink(
            number,
            session.examined.links.into_iter().chain([Link::Id(session.files.id.clone())]),
        );
    }

    fn unlink(&mut self, number: usize, links: impl Iterator<Item = Link>) {
        for link in links {
            let numbers = self.links.get_mut(&link);
            if numbers.is_some_and(|numbers| numbers.remove(&number) && numbers.is_empty()) {
                self.links.remove(&link);
            }
        }
    }

    fn examine(&mut self, op: Operation<'_>, numbers: Vec<usize>) -> Result<()> {
        let is_many = numbers.len() > parallel::FILES_WORTH_THREADS;
        let found =
            parallel::try_map(&numbers, is_many, |it| Examined::of(op, &self.sessions[it]))?;
        for (number, examined) in numbers.into_iter().zip(found) {
            let Some(session) = self.sessions.get_mut(&number) else { continue };
            if examined.failure.is_none() {
                self.unexamined.remove(&(session.modified, number));
            }
            let links = examined.links.clone();
            let earlier = std::mem::replace(&mut session.examined, examined);
            self.unlink(number, earlier.links.into_iter());
            for link in links {
                self.links.entry(link).or_default().insert(number);
            }
        }
        Ok(())
    }
}
