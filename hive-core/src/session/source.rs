//! The transcripts of one team or one session, and what has been read of them so far.

use std::{
    fmt,
    sync::{Arc, MutexGuard},
    time::Duration,
};

use jiff::Timestamp;

use super::{
    index::Index,
    links::SessionMembers,
    reader::{Place, Reader},
};
use crate::{
    clock,
    error::{Error, Result},
    format::{names, registry::ClientProcess, releases},
    model::{LEAD, TeamConfig},
    store::{Operation, fork::ForkSafeMutex},
};

/// A clock that is set back by more than this is not made up for.
const LARGEST_STEP: Duration = Duration::from_secs(3600);

type FindScope = dyn Fn(Operation<'_>) -> Result<TranscriptScope> + Send + Sync;

/// Clones share what has been read, so that a later call works only on what is new.
#[derive(Clone)]
pub(crate) struct TranscriptSource {
    pub(crate) index: Index,
    pub(crate) find_scope: Arc<FindScope>,
    reader: Arc<ForkSafeMutex<Reader>>,
}

/// What decides which transcripts are read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TranscriptScope {
    pub(super) session: Option<String>,
    /// `None` for a session, whose own transcript tells its teams.
    pub(super) team: Option<String>,
    pub(crate) created_at: Option<Timestamp>,
    /// The same, but only as the config states it.
    pub(super) stated_creation: Option<Timestamp>,
    pub(super) process: Option<ClientProcess>,
    pub(crate) lead: String,
    pub(super) roster: Vec<String>,
    /// The sessions that Hive has run. The reader fills these in.
    pub(super) agent_sessions: SessionMembers,
}

impl TranscriptScope {
    pub(crate) fn of_session(id: &str) -> Self {
        Self { session: Some(id.to_owned()), lead: LEAD.to_owned(), ..Self::default() }
    }

    /// `written` is the time of the config's file.
    pub(crate) fn of_team(
        name: &str,
        config: Option<&TeamConfig>,
        written: Option<Timestamp>,
    ) -> Self {
        let team = Some(name.to_owned());
        let Some(config) = config else {
            return Self { team, lead: LEAD.to_owned(), ..Self::default() };
        };
        let joined = config.members.iter().filter_map(|member| member.joined_at);
        let mut scope = Self {
            team,
            session: config.lead_session_id.clone().filter(|id| names::is_literal(id)),
            created_at: config.created_at.or(joined.clone().min()),
            stated_creation: config.created_at,
            process: ClientProcess::of_lead(config),
            lead: config.lead().map_or(LEAD, |lead| &lead.name).to_owned(),
            roster: config.members.iter().map(|member| member.name.clone()).collect(),
            agent_sessions: SessionMembers::new(),
        };
        for time in joined.chain(written) {
            scope.note_existed_at(time);
        }
        scope
    }

    /// If the clock was set back after the team was made, its files have earlier times than it has.
    pub(super) fn note_existed_at(&mut self, time: Timestamp) {
        if let Some(created) = &mut self.created_at
            && clock::is_future(*created, time)
            && clock::between(time, *created) < LARGEST_STEP
        {
            *created = time;
        }
    }

    /// The member whose inbox has that file name, or else the name itself.
    pub(crate) fn owner_of_inbox<'a>(&'a self, stem: &'a str) -> &'a str {
        self.roster.iter().find(|name| names::path_name(name) == stem).map_or(stem, |name| name)
    }

    /// Whether it is a team that a recent client has named after its lead's session.
    pub(super) fn is_implicit_team(&self) -> bool {
        self.team.is_some() && self.team == self.session.as_deref().map(releases::implicit_team)
    }
}

impl TranscriptSource {
    pub(crate) fn new(
        index: &Index,
        find_scope: impl Fn(Operation<'_>) -> Result<TranscriptScope> + Send + Sync + 'static,
    ) -> Self {
        Self { index: index.clone(), find_scope: Arc::new(find_scope), reader: Arc::default() }
    }

    pub(crate) fn of_session(index: &Index, id: &str) -> Self {
        let scope = TranscriptScope::of_session(id);
        Self::new(index, move |_| Ok(scope.clone()))
    }

    /// Whether that session is the lead's or a teammate's.
    pub(crate) fn includes(&self, op: Operation<'_>, id: &str) -> Result<bool> {
        let reader = self.refresh(op, clock::now())?;
        Ok(reader.files.iter().any(|file| file.place != Place::Outside && file.session.id == id))
    }

    /// Reads what is new.
    pub(crate) fn refresh(
        &self,
        op: Operation<'_>,
        now: Timestamp,
    ) -> Result<MutexGuard<'_, Reader>> {
        self.read(op, false, now)
    }

    pub(super) fn read(
        &self,
        op: Operation<'_>,
        only_counts: bool,
        now: Timestamp,
    ) -> Result<MutexGuard<'_, Reader>> {
        let scope = (self.find_scope)(op)?;
        let mut reader = self.lock(op)?;
        reader.only_counts = only_counts;
        let outcome = reader.refresh(op, &self.index, scope, now);
        reader.only_counts = false;
        outcome.map(|()| reader)
    }

    pub(super) fn lock(&self, op: Operation<'_>) -> Result<MutexGuard<'_, Reader>> {
        op.lock(&self.reader)?.ok_or_else(|| {
            Error::still_busy("another call is still reading the transcripts").at(op.root())
        })
    }
}

impl fmt::Debug for TranscriptSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TranscriptSource").finish_non_exhaustive()
    }
}
