//! Following all the transcripts of one team, of one session, or of the whole root.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::Arc,
    time::Instant,
};

use jiff::Timestamp;

use super::{
    attribution::{Attribution, Owner},
    conversation::{
        facts::{Facts, TeamTag},
        records::Records,
    },
    file::{Depth, FileView, TranscriptFile},
    index::Index,
    known_session::{Link, Precedence},
    lineage::{self, Lineage},
    links, registry,
    session_files::{NestedFiles, SessionFiles},
    source::TranscriptScope,
    token_counts::TokenCounts,
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::registry::SessionRecord,
    layout::PROJECTS,
    logging,
    model::Problem,
    store::{Operation, parallel, tail::Growth},
};

/// Files that are rewritten over and over are left for the next call.
const MOST_RESTARTS: u64 = 8;

#[derive(Default)]
pub(crate) struct Reader {
    pub(crate) scope: TranscriptScope,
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
    numbers: HashMap<usize, usize>,
    /// What could not be looked into, and whether it is likely to hide one of its files.
    failures: Vec<(Error, bool)>,
    attribution: Attribution,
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
    pub(crate) fn refresh(
        &mut self,
        op: Operation<'_>,
        index: &Index,
        mut scope: TranscriptScope,
        now: Timestamp,
    ) -> Result<()> {
        let started = Instant::now();
        if let Some(team) = &scope.team {
            scope.agent_sessions = links::of_team(op, team, scope.stated_creation)?;
        }
        for time in [now].into_iter().chain(self.scope.created_at) {
            scope.note_existed_at(time);
        }
        self.lead_record =
            scope.process.as_ref().map(|it| registry::record_of(op, it)).transpose()?.flatten();
        self.recorded_ids.extend(self.lead_record.iter().map(|record| record.session_id.clone()));
        let is_new_scope = scope != self.scope;
        {
            let discovery = &mut *index.discovery(op)?;
            // A new member, like a lead that has not been found, could be in any folder.
            let is_unknown = |id: &String| discovery.linked(&Link::Id(id.clone())).next().is_none();
            if is_new_scope && (self.revision > 0 || scope.session.as_ref().is_none_or(is_unknown))
            {
                discovery.sweep(op)?;
            }
            let known = self
                .files
                .iter()
                .filter(|file| file.place != Place::Nested)
                .map(|file| &file.session.id);
            let ids = known.chain(&scope.session).chain(scope.agent_sessions.keys());
            discovery.refresh(op, &Vec::from_iter(ids.map(|id| &**id)))?;
        }
        self.revision += u64::from(is_new_scope);
        self.scope = scope;
        let last_restart = self.restarts + MOST_RESTARTS;
        // Each round reads the sessions that the last one led to.
        for round in 0.. {
            let mut discovery = index.discovery(op)?;
            let lineage = lineage::find(op, &mut discovery, self)?;
            let failures = discovery.failures(lineage.since);
            drop(discovery);
            if round > 0 && self.follows(&lineage) {
                break;
            }
            let revision = self.revision;
            self.follow(op, &lineage.sessions, failures, Depth::Everything, now)?;
            if revision == self.revision || self.restarts >= last_restart {
                break;
            }
        }
        // What a view has taken in under a file's earlier owner is void.
        let has_new_owner =
            self.attribution.assign(&mut self.files, &self.scope, self.revision, self.restarts);
        self.restarts += u64::from(has_new_owner);
        logging::scan(&op.root().join(PROJECTS), self.files.len(), started.elapsed());
        Ok(())
    }

    /// Follows every session of the root, and attributes none of their files.
    pub(super) fn refresh_all(
        &mut self,
        op: Operation<'_>,
        index: &Index,
        now: Timestamp,
    ) -> Result<()> {
        let (started, mut discovery) = (Instant::now(), index.discovery(op)?);
        discovery.sweep(op)?;
        let sessions: Vec<_> =
            discovery.sessions().map(|it| (Arc::clone(&it.files), Place::Lead)).collect();
        let failures = discovery.failures(Timestamp::MAX);
        drop(discovery);
        self.follow(op, &sessions, failures, Depth::Counts, now)?;
        logging::scan(&op.root().join(PROJECTS), self.files.len(), started.elapsed());
        Ok(())
    }

    /// Reads what is new in that file alone. False unless it is one whose writer is known.
    pub(crate) fn read_file(
        &mut self,
        op: Operation<'_>,
        path: &Path,
        now: Timestamp,
    ) -> Result<bool> {
        let is_it = |file: &FollowedFile| file.has_writer() && file.file.path() == path;
        let Some(number) = self.files.iter().position(is_it) else { return Ok(false) };
        self.files[number].file.read(op, Depth::Everything, now)?;
        self.update_view(op, number, now).map(|()| true)
    }

    pub(super) fn update_view(
        &mut self,
        op: Operation<'_>,
        number: usize,
        now: Timestamp,
    ) -> Result<()> {
        let file = &mut self.files[number];
        let growth = file.file.update(op, &mut file.view, now)?;
        self.revision += u64::from(growth != Growth::Unchanged);
        self.restarts += u64::from(growth == Growth::Rewritten);
        Ok(())
    }

    /// The folders in which its files are, or in which further ones would appear.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        let files = self.files.iter().filter(|file| file.place != Place::Outside);
        files
            .flat_map(|file| {
                let subagents = Some(&*file.session.subagents).filter(|_| file.is_main());
                [file.file.path().parent(), subagents.and_then(Path::parent), subagents]
            })
            .flatten()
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
        Writer {
            subagent: member.is_none().then(|| id.to_owned()),
            member,
            is_main: file.place != Place::Nested,
            host: self
                .main_of(&file.session)
                .and_then(FollowedFile::member)
                .unwrap_or(&lead)
                .to_owned(),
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

    /// The session's own transcript, if it is followed.
    pub(super) fn main_of(&self, session: &SessionFiles) -> Option<&FollowedFile> {
        Some(&self.files[*self.numbers.get(&address(&session.main))?])
    }

    pub(super) fn facts_of(&self, session: &SessionFiles) -> Option<&Facts> {
        Some(&self.main_of(session)?.view.facts)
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
        let likely =
            self.failures.iter().filter(|(_, is_likely)| *is_likely).map(|(error, _)| error);
        let mut failures = self.own_files().flat_map(|(_, file)| &file.view.failure).chain(likely);
        failures.find(|error| !error.is_damage()).map_or(Ok(()), |error| Err(error.clone()))
    }

    fn follows(&self, Lineage { sessions, .. }: &Lineage) -> bool {
        let mains = self.files.iter().filter(|file| file.is_main()).count();
        let is_followed = |(session, place): &(Arc<SessionFiles>, Place)| {
            self.main_of(session).is_some_and(|main| main.place == *place)
        };
        mains == sessions.len() && sessions.iter().all(is_followed)
    }

    /// Follows those sessions and no others, and reads what is new in them.
    fn follow(
        &mut self,
        op: Operation<'_>,
        sessions: &[(Arc<SessionFiles>, Place)],
        mut failures: Vec<(Error, bool)>,
        depth: Depth,
        now: Timestamp,
    ) -> Result<()> {
        let is_many = sessions.len() > parallel::FILES_WORTH_THREADS;
        let nested = parallel::try_map(sessions, is_many, |(session, place)| match place {
            Place::Lead | Place::Teammate => session.nested(op, true),
            Place::Nested | Place::Outside => Ok(NestedFiles::default()),
        })?;
        let mut wanted = Vec::new();
        for ((session, place), nested) in sessions.iter().zip(nested) {
            wanted.push((Arc::clone(&session.main), session, *place));
            wanted.extend(nested.files.into_iter().map(|file| (file, session, Place::Nested)));
            for failure in nested.failures.into_iter().map(|error| (error, true)) {
                if !failures.contains(&failure) {
                    failures.push(failure);
                }
            }
        }
        let number = |file| self.numbers.get(&address(file));
        let kept = wanted.iter().filter(|(file, _, place)| {
            number(file).is_some_and(|at| self.files[*at].place == *place)
        });
        if kept.count() < self.files.len() {
            (self.files, self.numbers) = Default::default();
            (self.revision, self.restarts) = (self.revision + 1, self.restarts + 1);
        }
        for (file, session, place) in wanted {
            self.numbers.entry(address(&file)).or_insert_with(|| {
                let (session, view) = (Arc::clone(session), FileView::default());
                self.files.push(FollowedFile { file, session, place, view, owner: Owner::Unknown });
                self.revision += 1;
                self.files.len() - 1
            });
        }

        let depth_of =
            |file: &FollowedFile| if file.place == Place::Outside { Depth::Counts } else { depth };
        TranscriptFile::read_all(op, self.files.iter().map(|it| (&*it.file, depth_of(it))), now)?;
        for number in 0..self.files.len() {
            self.update_view(op, number, now)?;
        }
        // A file's own failure is listed with it.
        failures.retain(|(error, _)| {
            self.own_files().all(|(_, it)| it.view.failure.as_ref() != Some(error))
        });
        self.revision += u64::from(failures != self.failures);
        self.failures = failures;
        Ok(())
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
        let is_beside_session = self.is_main() && self.file.agent_id().is_some();
        self.view
            .facts
            .head
            .session
            .as_deref()
            .filter(|_| is_beside_session)
            .unwrap_or(&self.session.id)
    }

    /// Of two files with the same rows, the one that sorts first is the original.
    pub(super) fn precedence(&self) -> (bool, Precedence<'_>) {
        let (head, created) =
            (&self.view.facts.head, self.view.dates.and_then(|dates| dates.created));
        let own = Precedence::of(&self.session.id, Some(head), created, self.file.path());
        (self.file.agent_id().is_some(), own)
    }
}

fn address(file: &Arc<TranscriptFile>) -> usize {
    Arc::as_ptr(file).addr()
}
