//! Bringing a reader up to date: choosing its files, and reading what is new in them.

use std::{path::Path, sync::Arc, time::Instant};

use jiff::Timestamp;

use super::{
    attribution::Owner,
    file::{Depth, FileView, TranscriptFile},
    index::Index,
    lineage::{self, Lineage},
    links,
    reader::{FollowedFile, Place, Reader},
    registry,
    session_files::SessionFiles,
    source::TranscriptScope,
};
use crate::{
    clock,
    error::Result,
    layout::PROJECTS,
    logging,
    store::{Operation, parallel, tail::Growth},
};

/// Files that are rewritten over and over are left for the next call.
const MOST_RESTARTS: u64 = 8;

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
        let record = scope.process.as_ref().map(|it| registry::record_of(op, it));
        self.lead_record = record.transpose()?.flatten();
        self.recorded_ids.extend(self.lead_record.iter().map(|record| record.session_id.clone()));
        self.discover(op, index, scope)?;
        let last_restart = self.restarts + MOST_RESTARTS;
        // Each round reads the sessions that the last one led to.
        for round in 0.. {
            let lineage = lineage::find(op, index, self)?;
            if round > 0 && self.follows(&lineage) {
                break;
            }
            let revision = self.revision;
            self.follow(op, lineage, Depth::Everything, now)?;
            if revision == self.revision || self.restarts >= last_restart {
                break;
            }
        }
        // What a view has taken in under a file's earlier owner is void.
        if self.attribution.assign(&mut self.files, &self.scope, self.revision) {
            self.restart();
        }
        logging::scan(&op.root().join(PROJECTS), self.files.len(), started.elapsed());
        Ok(())
    }

    /// Follows every session of the root, and attributes none of their files.
    pub(super) fn refresh_all(&mut self, op: Operation<'_>, index: &Index) -> Result<()> {
        let (started, now) = (Instant::now(), clock::now());
        self.only_counts = true;
        self.follow(op, lineage::all(op, index)?, Depth::Counts, now)?;
        logging::scan(&op.root().join(PROJECTS), self.files.len(), started.elapsed());
        Ok(())
    }

    /// Follows that session and the agents inside it, but none that it leads to.
    pub(super) fn refresh_alone(
        &mut self,
        op: Operation<'_>,
        files: &Arc<SessionFiles>,
        now: Timestamp,
    ) -> Result<()> {
        let place = if files.main.agent_id().is_some() { Place::Nested } else { Place::Lead };
        let lineage = Lineage { sessions: vec![(Arc::clone(files), place)], failures: Vec::new() };
        self.follow(op, lineage, Depth::Everything, now)?;
        if self.attribution.assign(&mut self.files, &self.scope, self.revision) {
            self.restart();
        }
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
        match file.file.update(op, &mut file.view, now)? {
            Growth::Unchanged => {}
            Growth::Grown => self.revision += 1,
            Growth::Rewritten => self.restart(),
        }
        Ok(())
    }

    /// Has every view take in the files from their starts again.
    fn restart(&mut self) {
        self.revision += 1;
        self.restarts += 1;
        self.attribution = Default::default();
        self.counts = Default::default();
    }

    /// Looks for new and changed sessions where that scope's could be, and adopts the scope.
    fn discover(&mut self, op: Operation<'_>, index: &Index, scope: TranscriptScope) -> Result<()> {
        let mut discovery = index.discovery(op)?;
        let is_new_scope = scope != self.scope;
        // A new member, like a lead that has not been found, could be in any folder.
        let is_unknown = |id: &String| discovery.sessions.with_id(id).next().is_none();
        if is_new_scope && (self.revision > 0 || scope.session.as_ref().is_none_or(is_unknown)) {
            discovery.sweep(op)?;
        }
        let mains = self.files.iter().filter(|file| file.place != Place::Nested);
        let named = scope.session.iter().chain(scope.agent_sessions.keys());
        let ids = mains.map(|file| &file.session.id).chain(named);
        discovery.refresh(op, &Vec::from_iter(ids.map(String::as_str)))?;
        self.revision += u64::from(is_new_scope);
        self.scope = scope;
        Ok(())
    }

    fn follows(&self, Lineage { sessions, .. }: &Lineage) -> bool {
        let mains = self.files.iter().filter(|file| file.is_main()).count();
        mains == sessions.len() && sessions.iter().all(|(it, place)| self.has(&it.main, *place))
    }

    fn has(&self, file: &Arc<TranscriptFile>, place: Place) -> bool {
        self.followed(file).is_some_and(|it| it.place == place)
    }

    /// Follows those sessions and no others, and reads what is new in them.
    fn follow(
        &mut self,
        op: Operation<'_>,
        lineage: Lineage,
        nested_depth: Depth,
        now: Timestamp,
    ) -> Result<()> {
        let Lineage { sessions, mut failures } = lineage;
        let is_many = sessions.len() > parallel::FILES_WORTH_THREADS;
        let nested = parallel::try_map(&sessions, is_many, |(session, place)| match place {
            Place::Lead | Place::Teammate => session.nested(op, true),
            Place::Nested | Place::Outside => Ok(Default::default()),
        })?;
        let mut wanted = Vec::new();
        for ((session, place), (files, errors)) in sessions.iter().zip(nested) {
            wanted.push((Arc::clone(&session.main), session, *place));
            wanted.extend(files.into_iter().map(|file| (file, session, Place::Nested)));
            for failure in errors.into_iter().map(|error| (error, true)) {
                if !failures.contains(&failure) {
                    failures.push(failure);
                }
            }
        }
        let kept = wanted.iter().filter(|(file, _, place)| self.has(file, *place));
        if kept.count() < self.files.len() {
            self.files.clear();
            self.numbers.clear();
            self.restart();
        }
        for (file, session, place) in wanted {
            self.numbers.entry(Arc::as_ptr(&file).addr()).or_insert_with(|| {
                let (session, view) = (Arc::clone(session), FileView::default());
                self.files.push(FollowedFile { file, session, place, view, owner: Owner::Unknown });
                self.revision += 1;
                self.files.len() - 1
            });
        }

        let depth_in = |place| match place {
            // Its mail tells whose it is.
            Place::Nested => nested_depth,
            Place::Lead | Place::Teammate if !self.only_counts => Depth::Everything,
            _ => Depth::Counts,
        };
        let files = self.files.iter().map(|it| (&*it.file, depth_in(it.place)));
        TranscriptFile::read_all(op, files, now)?;
        for number in 0..self.files.len() {
            self.update_view(op, number, now)?;
        }
        // A file's own failure is listed with it.
        failures.retain(|(error, _)| self.file_failures().all(|own| own != error));
        self.revision += u64::from(failures != self.failures);
        self.failures = failures;
        Ok(())
    }
}
