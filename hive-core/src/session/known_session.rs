//! The sessions that discovery has found: when each was written, and what its first rows link it to.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use jiff::Timestamp;

use super::{
    conversation::facts::Head,
    file::{Depth, FileView},
    session_files::SessionFiles,
};
use crate::{
    clock,
    error::{Error, Result},
    layout::AGENT_PREFIX,
    store::{Operation, Version, parallel, tail::Listed},
};

/// A file's time can lag the clock, by up to 2 s on some filesystems.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

/// A key by which sessions are found.
#[derive(Clone, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Link {
    Id(String),
    /// Its process started with that other id, as after a clear.
    FirstSession(String),
    /// Its first turn, or the meta file of a teammate in its process, names that team.
    Team(String),
    /// Its first turn has that id, as does that of each fork of it.
    FirstRow(u64),
    /// It is a subagent of that session, from a release that kept those beside the sessions.
    HelperOf(String),
}

/// Each session has a number, since one id can be in several project folders.
#[derive(Default)]
pub(super) struct KnownSessions {
    pub(super) by_number: BTreeMap<usize, KnownSession>,
    last_number: usize,
    links: BTreeSet<(Link, usize)>,
    /// The sessions whose links may be out of date, by when they were last written.
    unexamined: BTreeSet<(SystemTime, usize)>,
}

pub(super) struct KnownSession {
    pub(super) files: Arc<SessionFiles>,
    pub(super) folder: Arc<str>,
    /// `None` unless it has a folder of its own.
    pub(super) subagents: Option<Listed>,
    /// When its transcript or its `subagents` last changed.
    modified: SystemTime,
    version: Option<Version>,
    /// What its first rows told when it was last examined.
    view: Option<FileView>,
    /// All but its id.
    links: Vec<Link>,
}

impl KnownSessions {
    pub(super) fn linked(&self, link: Link) -> impl Iterator<Item = &KnownSession> {
        self.numbers(link).map(|number| &self.by_number[&number])
    }

    pub(super) fn with_id(&self, id: &str) -> impl Iterator<Item = &KnownSession> + use<'_> {
        self.linked(Link::Id(id.to_owned()))
    }

    pub(super) fn has_transcript(&self, id: &str) -> bool {
        self.with_id(id).any(KnownSession::has_transcript)
    }

    /// The sessions whose rows that one may have copied.
    pub(super) fn originals(&self, of: &KnownSession) -> impl Iterator<Item = &KnownSession> {
        let first_row = of.head().and_then(|head| head.first_row);
        let alike = first_row.into_iter().flat_map(|row| self.linked(Link::FirstRow(row)));
        alike.filter(|other| other.precedence() < of.precedence())
    }

    pub(super) fn is_fork(&self, session: &KnownSession) -> bool {
        session.head().is_some_and(|head| head.is_fork) || self.originals(session).next().is_some()
    }

    /// Why links may be missing for sessions that were written since then.
    pub(super) fn failures(&self, since: Timestamp) -> impl Iterator<Item = &Error> {
        self.unexamined_since(since).filter_map(|number| self.by_number[&number].failure())
    }

    pub(super) fn add(&mut self, folder: &Arc<str>, path: &Path, id: &str) -> usize {
        let session = KnownSession {
            files: Arc::new(SessionFiles::new(path, id)),
            folder: Arc::clone(folder),
            subagents: None,
            modified: SystemTime::UNIX_EPOCH,
            version: None,
            view: None,
            links: Vec::new(),
        };
        self.last_number += 1;
        self.by_number.insert(self.last_number, session);
        self.links.insert((Link::Id(id.to_owned()), self.last_number));
        self.last_number
    }

    pub(super) fn remove(&mut self, number: usize) {
        let Some(session) = self.by_number.remove(&number) else { return };
        self.unexamined.remove(&(session.modified, number));
        for link in session.links.into_iter().chain([Link::Id(session.files.id.clone())]) {
            self.links.remove(&(link, number));
        }
    }

    /// Notes which of those need examining again. Between sweeps, it checks only a session that
    /// is new or has had no answer yet, since the links of those are still to come.
    pub(super) fn check(
        &mut self,
        op: Operation<'_>,
        numbers: impl Iterator<Item = usize>,
        is_sweep: bool,
    ) -> Result<()> {
        let is_new = |session: &KnownSession| session.modified == SystemTime::UNIX_EPOCH;
        let is_unanswered = |it: &KnownSession| it.head().is_some_and(|head| !head.is_complete);
        let known = numbers.filter_map(|number| Some((number, self.by_number.get(&number)?)));
        let due =
            Vec::from_iter(known.filter(|(_, it)| is_sweep || is_new(it) || is_unanswered(it)));
        // Only for a first look is anyone waiting.
        let is_many =
            due.iter().filter(|(_, it)| is_new(it)).count() > parallel::FILES_WORTH_THREADS;
        let versions = parallel::try_map(&due, is_many, |(number, session)| {
            Ok((*number, op.version(session.files.main.path())?))
        })?;
        for (number, version) in versions {
            let Some(session) = self.by_number.get_mut(&number) else { continue };
            let earlier = session.modified;
            if session.has_changed(version) {
                self.unexamined.remove(&(earlier, number));
                self.unexamined.insert((session.modified, number));
            }
        }
        Ok(())
    }

    /// Finds the links of the sessions that were written since then.
    pub(super) fn examine_since(&mut self, op: Operation<'_>, time: Timestamp) -> Result<()> {
        self.examine(op, self.unexamined_since(time).collect())
    }

    /// Finds the links of the sessions with that id.
    pub(super) fn examine_id(&mut self, op: Operation<'_>, id: &str) -> Result<()> {
        self.examine_ids(op, [id])
    }

    pub(super) fn examine_ids<'a>(
        &mut self,
        op: Operation<'_>,
        ids: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let is_due = |it: &usize| self.unexamined.contains(&(self.by_number[it].modified, *it));
        let numbers = ids.into_iter().flat_map(|id| self.numbers(Link::Id(id.to_owned())));
        self.examine(op, numbers.filter(is_due).collect())
    }

    /// Finds whose the subagents are that some releases keep beside the sessions.
    pub(super) fn examine_helpers(&mut self, op: Operation<'_>) -> Result<()> {
        let unexamined = self.unexamined.iter().map(|(_, number)| *number);
        let helpers = unexamined.filter(|it| self.by_number[it].files.id.starts_with(AGENT_PREFIX));
        self.examine(op, helpers.collect())
    }

    fn examine(&mut self, op: Operation<'_>, numbers: Vec<usize>) -> Result<()> {
        let is_many = numbers.len() > parallel::FILES_WORTH_THREADS;
        let now = clock::now();
        let found = parallel::try_map(&numbers, is_many, |it| self.by_number[it].examine(op, now))?;
        for (number, (view, links)) in numbers.into_iter().zip(found) {
            let Some(session) = self.by_number.get_mut(&number) else { continue };
            if view.failure.is_none() {
                self.unexamined.remove(&(session.modified, number));
            }
            session.view = Some(view);
            for link in std::mem::replace(&mut session.links, links) {
                self.links.remove(&(link, number));
            }
            self.links.extend(session.links.iter().map(|link| (link.clone(), number)));
        }
        Ok(())
    }

    fn numbers(&self, link: Link) -> impl Iterator<Item = usize> {
        self.links.range((link.clone(), 0)..=(link, usize::MAX)).map(|(_, number)| *number)
    }

    fn unexamined_since(&self, time: Timestamp) -> impl Iterator<Item = usize> {
        self.unexamined.range((earliest_file_time(time), 0)..).map(|(_, number)| *number)
    }
}

impl KnownSession {
    /// `None` until it has been examined.
    pub(super) fn head(&self) -> Option<&Head> {
        Some(&self.view.as_ref()?.facts.head)
    }

    /// When its transcript was made, once it has been examined. Not every filesystem keeps that.
    pub(super) fn created(&self) -> Option<Timestamp> {
        self.view.as_ref()?.dates?.created?.try_into().ok()
    }

    /// The id that its process started with.
    pub(super) fn first_session(&self) -> &str {
        self.head().and_then(|head| head.first_session.as_deref()).unwrap_or(&self.files.id)
    }

    /// The teams that it is [linked](Link::Team) to.
    pub(super) fn teams(&self) -> impl Iterator<Item = &String> {
        self.links.iter().filter_map(|it| if let Link::Team(team) = it { Some(team) } else { None })
    }

    /// Why its links may be missing.
    pub(super) fn failure(&self) -> Option<&Error> {
        self.view.as_ref()?.failure.as_ref()
    }

    pub(super) fn has_transcript(&self) -> bool {
        self.version.is_some()
    }

    pub(super) fn is_written_since(&self, time: Timestamp) -> bool {
        self.modified >= earliest_file_time(time)
    }

    fn precedence(&self) -> Option<impl Ord> {
        Some(self.files.main.precedence(self.view.as_ref()?, &self.files.id))
    }

    /// Brings `modified` up to date, and says whether it needs examining again.
    fn has_changed(&mut self, version: Option<Version>) -> bool {
        let mut has_changed = std::mem::replace(&mut self.version, version) != version;
        let mut modified = version.map(Version::modified);
        if let Some(subagents) = &mut self.subagents {
            // A failure counts as a change, so that examining the session lists it.
            has_changed |= subagents.has_changed(&self.files.subagents) != Ok(false);
            modified = modified.max(subagents.modified());
        }
        self.modified = modified.unwrap_or(SystemTime::UNIX_EPOCH);
        has_changed
    }

    /// Reads its first rows and its teammates' meta files, and gives the links in them.
    fn examine(&self, op: Operation<'_>, now: Timestamp) -> Result<(FileView, Vec<Link>)> {
        let (main, mut view) = (&self.files.main, FileView::default());
        main.read(op, Depth::Head, now)?;
        main.update(op, &mut view, now)?;
        // The view is kept for long, and must not hold on to the records of a rewritten file.
        view.records = Vec::new();
        let head = &view.facts.head;
        let mut teams = BTreeSet::from_iter(head.team.clone());
        if self.subagents.is_some() {
            let (files, failures) = self.files.nested(op, false)?;
            teams.extend(files.iter().filter_map(|file| file.meta.get()?.team.clone()));
            view.failure = view.failure.or(failures.into_iter().next());
        }
        let mut links = Vec::new();
        if main.agent_id().is_some() {
            links.extend(head.session.clone().map(Link::HelperOf));
        } else {
            let first_session = head.first_session.clone().filter(|id| *id != self.files.id);
            links.extend(teams.into_iter().map(Link::Team));
            links.extend(first_session.map(Link::FirstSession));
            links.extend(head.first_row.map(Link::FirstRow));
        }
        Ok((view, links))
    }
}

/// The earliest time that a file can show if it was written at that one.
pub(super) fn earliest_file_time(time: Timestamp) -> SystemTime {
    let since_epoch = Duration::try_from(time.as_duration()).unwrap_or_default();
    SystemTime::UNIX_EPOCH + since_epoch.saturating_sub(CLOCK_SLACK)
}
