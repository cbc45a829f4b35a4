//! The transcripts of one team, of one session, or of the whole root, as of the last `refresh`.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    attribution::{Attribution, Owner},
    conversation::{
        facts::{Facts, TeamTag},
        records::Records,
    },
    file::{FileView, TranscriptFile},
    session_files::SessionFiles,
    source::TranscriptScope,
    token_counts::TokenCounts,
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::registry::SessionRecord,
    model::Problem,
};

#[derive(Default)]
pub(crate) struct Reader {
    pub(crate) scope: TranscriptScope,
    /// The present call wants only usage, so most of a session's own rows need no parsing.
    pub(super) only_counts: bool,
    /// A file keeps its number until the next restart.
    pub(crate) files: Vec<FollowedFile>,
    /// Rises whenever anything here changes.
    pub(super) revision: u64,
    /// Rises when a file is rewritten or no longer belongs, so that what was taken in is void.
    pub(super) restarts: u64,
    /// The record of the process that the team's config names.
    pub(super) lead_record: Option<SessionRecord>,
    /// The sessions that this record has named.
    pub(crate) recorded_ids: BTreeSet<String>,
    /// Each file's number, by its address.
    pub(super) numbers: HashMap<usize, usize>,
    /// What could not be looked into, and whether it is likely to hide one of its files.
    pub(super) failures: Vec<(Error, bool)>,
    pub(super) attribution: Attribution,
    pub(super) counts: TokenCounts,
    /// The latest time at which each member has said that it is idle.
    pub(super) idle_notices: HashMap<String, Timestamp>,
}

/// How far a view has taken in a reader's records.
#[derive(Default)]
pub(crate) struct RecordCursor {
    restarts: u64,
    taken: Vec<usize>,
}

/// Whose transcript a file is, and the names that its sends leave out.
#[derive(Default)]
pub(crate) struct Writer {
    /// The session that it is, or runs inside.
    pub(crate) session: Option<String>,
    pub(crate) member: Option<String>,
    /// Its id, unless it is a member.
    pub(crate) subagent: Option<String>,
    /// It has a process of its own, and so can have a user.
    pub(crate) is_main: bool,
    /// The agent whose process it runs in.
    pub(crate) host: String,
    pub(crate) is_in_lead: bool,
    pub(crate) lead: String,
    pub(super) team: TeamTag,
}

pub(crate) struct FollowedFile {
    pub(crate) file: Arc<TranscriptFile>,
    pub(super) session: Arc<SessionFiles>,
    pub(crate) place: Place,
    pub(crate) view: FileView,
    pub(super) owner: Owner,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Place {
    /// The session that was asked for, or one that its process went on in.
    Lead,
    /// The session of a teammate in a process of its own.
    Teammate,
    /// An agent inside one of those processes.
    Nested,
    /// Someone else's session, which is read to tell which rows are copies or whether it is ours.
    Outside,
}

impl Reader {
    /// The folders in which its files are, or in which further ones would appear.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        let files = self.files.iter().filter(|file| file.place != Place::Outside);
        let folders = files.flat_map(|file| {
            let subagents = file.is_main().then_some(&*file.session.subagents);
            [file.file.path().parent(), subagents.and_then(Path::parent), subagents]
        });
        folders.flatten()
    }

    /// That member's latest file, by the rows that have become steps.
    pub(crate) fn latest_of(&self, member: &str) -> Option<&Facts> {
        let own = self.files.iter().filter(|file| file.member() == Some(member));
        let all = own.map(|file| &*file.view.facts).filter(|facts| facts.written_until.is_some());
        all.max_by_key(|facts| facts.written_until)
    }

    pub(crate) fn writer_of(&self, file: &FollowedFile) -> Writer {
        let (member, lead) = (file.member().map(str::to_owned), self.scope.lead.clone());
        let id = file.file.agent_id().unwrap_or(&file.session.id);
        let host = self.main_of(&file.session).and_then(FollowedFile::member);
        Writer {
            session: Some(file.session_id().to_owned()),
            subagent: member.is_none().then(|| id.to_owned()),
            member,
            is_main: file.place != Place::Nested,
            host: host.unwrap_or(&lead).to_owned(),
            is_in_lead: self.is_in_lead(file),
            lead,
            team: self.team_tag(),
        }
    }

    /// Whether that file's agent runs in the lead's process.
    pub(super) fn is_in_lead(&self, file: &FollowedFile) -> bool {
        self.main_of(&file.session).is_some_and(|main| main.place == Place::Lead)
    }

    /// The ids that are known to be the lead's without reading anything.
    pub(super) fn lead_ids(&self) -> impl Iterator<Item = &str> {
        self.scope.session.iter().chain(&self.recorded_ids).map(|id| &**id)
    }

    pub(crate) fn team_tag(&self) -> TeamTag {
        TeamTag::of(self.scope.team.as_deref())
    }

    pub(super) fn followed(&self, file: &Arc<TranscriptFile>) -> Option<&FollowedFile> {
        Some(&self.files[*self.numbers.get(&Arc::as_ptr(file).addr())?])
    }

    /// The session's own transcript, if it is followed.
    pub(super) fn main_of(&self, session: &SessionFiles) -> Option<&FollowedFile> {
        self.followed(&session.main)
    }

    /// The files that belong to this team or session, with their numbers.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = (usize, &FollowedFile)> {
        self.files.iter().enumerate().filter(|(_, file)| file.owner != Owner::Outside)
    }

    /// What could not be looked into, and so may hide files.
    pub(super) fn search_problems(&self) -> impl Iterator<Item = Problem> {
        self.failures.iter().map(|(error, _)| Problem::new(error, None))
    }

    /// What could not be read or attributed.
    pub(crate) fn problems(&self) -> Vec<Problem> {
        let mut problems = Vec::from_iter(self.search_problems());
        for (_, file) in self.own_files() {
            problems.extend(file.view.problems.iter().cloned());
            if file.owner == Owner::Unknown && file.view.facts.started(self.team_tag()).is_some() {
                let reason = "nothing says which teammate this transcript belongs to";
                let remedy = "Look again after that teammate has sent a message";
                let error = Error::new(ErrorKind::Ambiguous, reason, remedy).at(file.file.path());
                problems.push(Problem::new(&error, None));
            }
        }
        problems
    }

    /// Fails if one of its files may not be read, for a result that cannot list problems.
    pub(crate) fn check_readable(&self) -> Result<()> {
        let likely = self.failures.iter().filter(|(_, is_likely)| *is_likely);
        let mut failures = self.file_failures().chain(likely.map(|(error, _)| error));
        failures.find(|error| !error.is_damage()).map_or(Ok(()), |error| Err(error.clone()))
    }

    pub(super) fn file_failures(&self) -> impl Iterator<Item = &Error> {
        self.own_files().flat_map(|(_, file)| &file.view.failure)
    }
}

impl RecordCursor {
    /// Whether a file has been rewritten or dropped, so that all is to be taken in again.
    pub(crate) fn restart_if_due(&mut self, reader: &Reader) -> bool {
        let is_due = self.restarts != reader.restarts;
        if is_due {
            *self = Self { restarts: reader.restarts, taken: Vec::new() };
        }
        is_due
    }

    /// The records of the file with that number which have not been taken yet.
    pub(crate) fn take<'a>(&mut self, number: usize, file: &'a FollowedFile) -> &'a [Arc<Records>] {
        self.taken.resize(self.taken.len().max(number + 1), 0);
        let taken = std::mem::replace(&mut self.taken[number], file.view.records.len());
        file.view.records.get(taken..).unwrap_or_default()
    }
}

impl FollowedFile {
    pub(crate) fn member(&self) -> Option<&str> {
        if let Owner::Member(name) = &self.owner { Some(name) } else { None }
    }

    /// Whether it is known to be a member's or a subagent's.
    pub(crate) fn has_writer(&self) -> bool {
        matches!(self.owner, Owner::Member(_) | Owner::Subagent)
    }

    pub(super) fn is_main(&self) -> bool {
        Arc::ptr_eq(&self.file, &self.session.main)
    }

    /// The session that it is, or runs inside.
    pub(super) fn session_id(&self) -> &str {
        // Some releases keep a subagent's file beside the sessions. Only its rows say whose it is.
        match &self.view.facts.head.session {
            Some(id) if self.is_main() && self.file.agent_id().is_some() => id,
            _ => &self.session.id,
        }
    }

    pub(super) fn precedence(&self) -> impl Ord {
        self.file.precedence(&self.view, &self.session.id)
    }
}
