//! One session as discovery knows it: when it was written, and what its first rows link it to.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::Arc,
    time::{Duration, SystemTime},
};

use jiff::Timestamp;

use super::{
    conversation::facts::{Facts, Head},
    file::{Depth, FileView},
    session_files::SessionFiles,
};
use crate::{
    clock,
    error::{Error, Result},
    store::{Operation, Version, tail::Listed},
};

/// A file's time can lag the clock, by up to 2 s on some filesystems.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

/// A key by which sessions are found.
#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) enum Link {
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

pub(crate) struct KnownSession {
    pub(crate) files: Arc<SessionFiles>,
    pub(crate) folder: Arc<str>,
    /// When its transcript or its `subagents` last changed.
    pub(super) modified: SystemTime,
    version: Option<Version>,
    /// `None` unless it has a folder of its own.
    subagents: Option<Listed>,
    pub(super) examined: Examined,
}

/// What the first rows and the meta files of a session have told.
#[derive(Default)]
pub(super) struct Examined {
    facts: Option<Arc<Facts>>,
    created: Option<SystemTime>,
    pub(super) links: Vec<Link>,
    pub(super) failure: Option<Error>,
}

impl KnownSession {
    pub(super) fn new(folder: &Arc<str>, path: &Path, id: &str) -> Self {
        Self {
            files: Arc::new(SessionFiles::new(path, id)),
            folder: Arc::clone(folder),
            modified: SystemTime::UNIX_EPOCH,
            version: None,
            subagents: None,
            examined: Examined::default(),
        }
    }

    pub(super) fn note_own_folder(&mut self) {
        self.subagents.get_or_insert_default();
    }

    /// Whether it is new, or has had no answer yet, so that its links are still to come.
    pub(super) fn is_undecided(&self) -> bool {
        self.modified == SystemTime::UNIX_EPOCH || self.head().is_some_and(|head| !head.is_complete)
    }

    /// Brings `modified` up to date, and says whether it needs examining again.
    pub(super) fn has_changed(&mut self, op: Operation<'_>) -> Result<bool> {
        let version = op.version(self.files.main.path())?;
        let agents = self.subagents.as_mut().map(|it| it.has_changed(&self.files.subagents));
        let times =
            [version.map(Version::modified), self.subagents.as_ref().and_then(Listed::modified)];
        self.modified = times.into_iter().flatten().max().unwrap_or(SystemTime::UNIX_EPOCH);
        // Examining it lists a failure to look at its agents.
        Ok(std::mem::replace(&mut self.version, version) != version
            || agents.is_some_and(|it| it != Ok(false)))
    }

    pub(crate) fn head(&self) -> Option<&Head> {
        Some(&self.examined.facts.as_ref()?.head)
    }

    /// The id that its process started with.
    pub(crate) fn first_session(&self) -> &str {
        self.head().and_then(|head| head.first_session.as_deref()).unwrap_or(&self.files.id)
    }

    /// The teams that it is [linked](Link::Team) to.
    pub(crate) fn teams(&self) -> impl Iterator<Item = &str> {
        self.examined.links.iter().filter_map(|link| match link {
            Link::Team(team) => Some(&**team),
            _ => None,
        })
    }

    /// Why its links may be missing.
    pub(crate) fn failure(&self) -> Option<&Error> {
        self.examined.failure.as_ref()
    }

    pub(crate) fn has_transcript(&self) -> bool {
        self.version.is_some()
    }

    pub(crate) fn is_written_since(&self, time: Timestamp) -> bool {
        self.modified >= earliest_file_time(time)
    }

    pub(crate) fn precedence(&self) -> Precedence<'_> {
        Precedence::of(&self.files.id, self.head(), self.examined.created, self.files.main.path())
    }
}

/// Of two files with the same rows, the one that sorts first is the original.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Precedence<'a>(bool, bool, Option<SystemTime>, &'a Path);

impl<'a> Precedence<'a> {
    pub(crate) fn of(
        session: &str,
        head: Option<&Head>,
        created: Option<SystemTime>,
        path: &'a Path,
    ) -> Self {
        let named = head.into_iter().flat_map(|head| [&head.session, &head.first_session]);
        let starts_elsewhere = named.flatten().any(|id| id != session);
        Self(head.is_some_and(|head| head.is_fork), starts_elsewhere, created, path)
    }
}

impl Examined {
    pub(super) fn of(op: Operation<'_>, session: &KnownSession) -> Result<Self> {
        let (files, mut view) = (&session.files, FileView::default());
        files.main.read(op, Depth::Head, clock::now())?;
        files.main.update(op, &mut view, clock::now())?;
        let nested = session
            .subagents
            .as_ref()
            .map(|_| files.nested(op, false))
            .transpose()?
            .unwrap_or_default();
        let head = &view.facts.head;
        let links = if files.main.agent_id().is_some() {
            Vec::from_iter(head.session.clone().map(Link::HelperOf))
        } else {
            let metas = nested.files.iter().filter_map(|file| file.meta.get());
            let teams: BTreeSet<_> = metas.flat_map(|meta| &meta.team).chain(&head.team).collect();
            let first_session = head.first_session.clone().filter(|id| *id != files.id);
            let others =
                [first_session.map(Link::FirstSession), head.first_row.map(Link::FirstRow)];
            teams.into_iter().cloned().map(Link::Team).chain(others.into_iter().flatten()).collect()
        };
        Ok(Self {
            links,
            created: view.dates.and_then(|dates| dates.created),
            failure: view.failure.or(nested.failures.into_iter().next()),
            facts: Some(view.facts),
        })
    }
}

/// The earliest time that a file can show if it was written at that one.
pub(super) fn earliest_file_time(time: Timestamp) -> SystemTime {
    let since_epoch = Duration::try_from(time.as_duration()).unwrap_or_default();
    SystemTime::UNIX_EPOCH + since_epoch.saturating_sub(CLOCK_SLACK)
}
