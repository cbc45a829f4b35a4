//! The transcripts of one team or one session, and what has been taken in of them so far.

use std::{
    fmt,
    sync::{Arc, MutexGuard},
};

use jiff::Timestamp;

use super::{
    history::Feed, index::Index, reader::Place, reader::Reader, token_counts::TokenCounts,
    whole_root::RootTranscripts,
};
use crate::{
    error::{Error, Result},
    format::{names, registry::ClientProcess, releases},
    model::{LEAD, TeamConfig},
    session_links::SessionMembers,
    store::{Operation, fork::ForkSafeMutex},
    team_files::TeamFiles,
};

/// Clones share what has been taken in, so that a later call works only on what is new.
#[derive(Clone)]
pub(crate) struct TranscriptSource {
    pub(crate) root: RootTranscripts,
    subject: Subject,
    state: Arc<ForkSafeMutex<TranscriptState>>,
}

#[derive(Clone, Debug)]
enum Subject {
    Team(Arc<TeamFiles>),
    Session(String),
}

#[derive(Default)]
pub(super) struct TranscriptState {
    pub(super) reader: Reader,
    pub(super) counts: TokenCounts,
    pub(super) feed: Feed,
}

/// What decides which transcripts are read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TranscriptScope {
    pub(super) session: Option<String>,
    /// `None` for a session, whose own transcript tells its teams.
    pub(super) team: Option<String>,
    pub(crate) created_at: Option<Timestamp>,
    /// The same, but only if the config states it.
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

    pub(crate) fn of_team(name: &str, config: Option<&TeamConfig>) -> Self {
        let team = Some(name.to_owned());
        let Some(config) = config else {
            return Self { team, lead: LEAD.to_owned(), ..Self::default() };
        };
        let joined = config.members.iter().filter_map(|member| member.joined_at);
        Self {
            team,
            session: config.lead_session_id.clone().filter(|id| names::is_literal(id)),
            created_at: config.created_at.or(joined.min()),
            stated_creation: config.created_at,
            process: ClientProcess::of_lead(config),
            lead: config.lead().map_or(LEAD, |lead| &lead.name).to_owned(),
            roster: config.members.iter().map(|member| member.name.clone()).collect(),
            agent_sessions: SessionMembers::new(),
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
    pub(crate) fn of_team(root: &RootTranscripts, team: &Arc<TeamFiles>) -> Self {
        Self { root: root.clone(), subject: Subject::Team(Arc::clone(team)), state: Arc::default() }
    }

    pub(crate) fn of_session(root: &RootTranscripts, id: &str) -> Self {
        Self { root: root.clone(), subject: Subject::Session(id.to_owned()), state: Arc::default() }
    }

    pub(super) fn index(&self) -> &Index {
        self.root.index()
    }

    pub(crate) fn team(&self) -> Option<&TeamFiles> {
        match &self.subject {
            Subject::Team(team) => Some(team),
            Subject::Session(_) => None,
        }
    }

    /// Whether that session is the lead's or a teammate's.
    pub(crate) fn includes(&self, op: Operation<'_>, id: &str) -> Result<bool> {
        let reader = &self.refresh(op)?.reader;
        Ok(reader.files.iter().any(|file| file.place != Place::Outside && file.session.id == id))
    }

    /// Reads what is new.
    pub(super) fn refresh(&self, op: Operation<'_>) -> Result<MutexGuard<'_, TranscriptState>> {
        let scope = self.scope(op)?;
        let mut known = self.lock(op)?;
        known.reader.refresh(op, self.index(), scope)?;
        Ok(known)
    }

    pub(super) fn scope(&self, op: Operation<'_>) -> Result<TranscriptScope> {
        Ok(match &self.subject {
            Subject::Session(id) => TranscriptScope::of_session(id),
            Subject::Team(team) => TranscriptScope::of_team(&team.name, team.load(op)?.config()),
        })
    }

    pub(super) fn lock(&self, op: Operation<'_>) -> Result<MutexGuard<'_, TranscriptState>> {
        op.lock(&self.state)?.ok_or_else(|| {
            Error::still_busy("another call is still reading the transcripts").at(op.root())
        })
    }
}

impl fmt::Debug for TranscriptSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.subject.fmt(f)
    }
}
