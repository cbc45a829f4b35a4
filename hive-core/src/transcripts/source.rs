//! The transcripts of one team or one session, and what has been read of them so far.

use std::{
    fmt,
    sync::{Arc, MutexGuard},
};

use jiff::Timestamp;

use super::{inbox_archive::InboxArchive, merge::Feed, reader::Reader};
use crate::{
    error::{Error, Result},
    format::names,
    model::LEAD,
    store::{Operation, fork::ForkSafeMutex},
    team_files::TeamFiles,
};

/// Clones share what has been read, so that a later call reads only what is new.
#[derive(Clone)]
pub(crate) struct TranscriptSource {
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
    pub(super) inbox_archive: InboxArchive,
    /// The merged history, and the revisions of the reader and the archive that it came from.
    pub(super) feed: Option<((u64, u64), Feed)>,
}

/// What decides which transcripts are read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct TranscriptScope {
    pub(super) session: Option<String>,
    /// `None` for a session, whose own transcript tells its teams.
    pub(super) team: Option<String>,
    pub(super) created_at: Option<Timestamp>,
    pub(super) lead: String,
    pub(super) roster: Vec<String>,
}

impl TranscriptSource {
    pub(crate) fn of_team(team: &Arc<TeamFiles>) -> Self {
        Self { subject: Subject::Team(Arc::clone(team)), state: Arc::default() }
    }

    pub(super) fn of_session(id: &str) -> Self {
        Self { subject: Subject::Session(id.to_owned()), state: Arc::default() }
    }

    /// The same transcripts, with nothing read yet.
    pub(super) fn restarted(&self) -> Self {
        Self { subject: self.subject.clone(), state: Arc::default() }
    }

    /// Reads what is new. Texts are kept only from the first call that wants the mail.
    pub(super) fn refresh(
        &self,
        op: Operation<'_>,
        with_mail: bool,
    ) -> Result<MutexGuard<'_, TranscriptState>> {
        let scope = self.scope(op)?;
        let mut known = self.lock(op)?;
        if with_mail {
            known.reader.keep_mail();
        }
        known.reader.refresh(op, &scope, &mut |_, _| {})?;
        // Read the inboxes after the transcripts. Then a row that is still unread cannot be one
        // that a transcript has already shown.
        if let (true, Subject::Team(team)) = (with_mail, &self.subject) {
            known.inbox_archive.refresh(op, team, &scope)?;
        }
        Ok(known)
    }

    pub(super) fn scope(&self, op: Operation<'_>) -> Result<TranscriptScope> {
        let mut scope = TranscriptScope { lead: LEAD.to_owned(), ..TranscriptScope::default() };
        match &self.subject {
            Subject::Session(id) => scope.session = Some(id.clone()),
            Subject::Team(team) => {
                scope.team = Some(team.name.clone());
                if let Some(config) = team.load(op)?.config() {
                    scope.session =
                        config.lead_session_id.clone().filter(|id| names::is_literal(id));
                    let joined = config.members.iter().filter_map(|member| member.joined_at);
                    scope.created_at = config.created_at.or(joined.min());
                    scope.lead = config.lead().map_or(scope.lead, |lead| lead.name.clone());
                    scope.roster =
                        config.members.iter().map(|member| member.name.clone()).collect();
                }
            }
        }
        Ok(scope)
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
