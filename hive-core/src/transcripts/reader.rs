//! Following all the transcripts of one team or session.

use std::{
    collections::HashSet,
    ops::ControlFlow,
    path::{Path, PathBuf},
    time::Instant,
};

use super::{
    attribution,
    attribution::Owner,
    discovery::{Discovery, Reach},
    file_summary::{CrossFileIndex, FileSummary},
    source::TranscriptScope,
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::transcript::{meta::Meta, row::Row},
    layout::PROJECTS,
    logging,
    model::{FileProblems, Problem},
    store::{
        Operation, tail,
        tail::{Growth, Listed, Tail},
    },
};

const LARGEST_META: usize = 1 << 20;

/// Is shown each row that is read, and its line.
pub(super) type Listener<'a> = &'a mut dyn FnMut(&Row<'_>, &[u8]);

#[derive(Default)]
pub(super) struct Reader {
    pub(super) scope: TranscriptScope,
    pub(super) files: Vec<TranscriptFile>,
    pub(super) index: CrossFileIndex,
    /// Rises whenever anything above changes.
    pub(super) revision: u64,
    attributed: u64,
    discovery: Discovery,
    reach: Option<Reach>,
    paths: HashSet<PathBuf>,
    subagent_folders: Vec<(PathBuf, Listed)>,
    listing_failure: Option<Error>,
}

pub(super) struct TranscriptFile {
    pub(super) place: Place,
    pub(super) meta: Option<Meta>,
    pub(super) summary: FileSummary,
    pub(super) owner: Owner,
    tail: Tail,
    skipped: FileProblems,
    failure: Option<Error>,
    /// Its meta file may have appeared since it was last looked for.
    is_meta_due: bool,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Place {
    /// The session that was asked for by id.
    Lead,
    /// The session of a teammate in a process of its own.
    Teammate,
    /// Under a session's `subagents`.
    Nested,
}

impl Reader {
    pub(super) fn keep_mail(&mut self) {
        if !self.index.with_mail {
            self.index.with_mail = true;
            self.forget();
        }
    }

    pub(super) fn refresh(
        &mut self,
        op: Operation<'_>,
        scope: &TranscriptScope,
        listener: Listener<'_>,
    ) -> Result<()> {
        if *scope != self.scope {
            if scope.session != self.scope.session {
                self.reach = None;
            }
            self.scope = scope.clone();
            self.discovery.check_all_next();
            self.revision += 1;
        }
        let started = Instant::now();
        // When a file has been rewritten, everything is read again from the start. A file that is
        // rewritten over and over is left for the next call.
        for _ in 0..4 {
            if self.follow(op, listener)? {
                break;
            }
        }
        logging::scan(&op.root().join(PROJECTS), self.files.len(), started.elapsed());
        if self.attributed != self.revision {
            attribution::assign(&mut self.files, &self.index, &self.scope);
            self.attributed = self.revision;
        }
        Ok(())
    }

    /// The files that belong to this team or session, with their numbers.
    pub(super) fn own_files(&self) -> impl Iterator<Item = (usize, &TranscriptFile)> {
        self.files.iter().enumerate().filter(|(_, file)| file.owner != Owner::OtherTeam)
    }

    /// What could not be read or attributed.
    pub(super) fn problems(&self) -> Vec<Problem> {
        let mut problems =
            Vec::from_iter(self.listing_failure.iter().map(|it| Problem::new(it, None)));
        problems.extend(self.discovery.problems());
        for (_, file) in self.own_files() {
            problems.extend(file.skipped.to_vec());
            problems.extend(file.failure.iter().map(|error| Problem::new(error, None)));
            if file.owner == Owner::Unknown && file.summary.started.is_some() {
                let reason = "nothing says which teammate this transcript belongs to";
                let remedy = "Look again after that teammate has sent a message";
                let error = Error::new(ErrorKind::Ambiguous, reason, remedy).at(file.path());
                problems.push(Problem::new(&error, None));
            }
        }
        problems
    }

    /// Fails if one of its files may not be read, for a result that cannot list problems.
    pub(super) fn check_readable(&self) -> Result<()> {
        let own = self.own_files().flat_map(|(_, file)| &file.failure).chain(&self.listing_failure);
        let mut failures = own.chain(self.discovery.failures());
        failures.find(|error| !error.is_damage()).map_or(Ok(()), |error| Err(error.clone()))
    }

    /// False if it must be done again.
    fn follow(&mut self, op: Operation<'_>, listener: Listener<'_>) -> Result<bool> {
        let reach = self.wanted_reach();
        if self.reach != Some(reach) {
            // Widening the search from one session to its teammates keeps what has been read. Any
            // other change starts again.
            if self.reach != Some(Reach::Nowhere) {
                self.forget();
            }
            self.discovery = Discovery::default();
            self.reach = Some(reach);
        }
        self.listing_failure =
            match self.discovery.refresh(op, self.scope.session.as_deref(), reach) {
                Err(error) if !error.is_about_one_file() => return Err(error),
                other => other.err(),
            };
        self.discovery.leads.clone().into_iter().for_each(|path| self.add(path, Place::Lead));
        if !self.read_files(op, 0, listener)? {
            return Ok(false);
        }
        let known = self.files.len();
        self.add_teammates();
        let known = if self.add_nested(op)? { 0 } else { known };
        let is_whole = self.read_files(op, known, listener)?;
        Ok(is_whole && (reach != Reach::Nowhere || self.wanted_reach() == reach))
    }

    fn wanted_reach(&self) -> Reach {
        match (&self.scope.team, self.reach) {
            (Some(_), _) => self.scope.created_at.map_or(Reach::Everywhere, Reach::Since),
            (None, Some(Reach::Since(time))) => Reach::Since(time),
            (None, _) => {
                let started = self.leads().filter_map(|summary| summary.started).min();
                started.map_or(Reach::Nowhere, Reach::Since)
            }
        }
    }

    fn leads(&self) -> impl Iterator<Item = &FileSummary> {
        self.files.iter().filter(|file| file.place == Place::Lead).map(|file| &file.summary)
    }

    fn add_teammates(&mut self) {
        let session = self.scope.session.as_deref().unwrap_or_default();
        let new = self.discovery.teammates.iter().filter(|head| match &self.scope.team {
            Some(team) => head.team == *team,
            None if head.team.strip_prefix("session-") == session.get(..8).or(Some("")) => true,
            // Team names are reused, so a teammate counts only if it started while the lead's
            // session ran.
            None => self.leads().any(|lead| {
                lead.teams.contains(&head.team)
                    && (lead.started..=lead.last_activity).contains(&head.started)
            }),
        });
        let new = new.filter(|head| !self.paths.contains(&head.path));
        let mut paths: Vec<PathBuf> = new.map(|head| head.path.clone()).collect();
        paths.sort();
        paths.into_iter().for_each(|path| self.add(path, Place::Teammate));
    }

    /// Whether a folder has changed, so that earlier files may have a meta file now.
    fn add_nested(&mut self, op: Operation<'_>) -> Result<bool> {
        let (mut paths, mut outcome) = (Vec::new(), Ok(()));
        for (folder, listed) in &mut self.subagent_folders {
            let names = listed.change(folder).and_then(|change| match change {
                Some(_) => op.names_in(folder),
                None => Ok(Vec::new()),
            });
            match names {
                Ok(mut names) => {
                    names.retain(|name| name.starts_with("agent-") && name.ends_with(".jsonl"));
                    paths.extend(names.iter().map(|name| folder.join(name)));
                }
                Err(error) => {
                    *listed = Listed::default();
                    if error.is_about_one_file() {
                        self.listing_failure = Some(error);
                    } else {
                        outcome = Err(error);
                    }
                }
            }
        }
        let has_changed = !paths.is_empty();
        self.files.iter_mut().for_each(|file| file.is_meta_due |= has_changed);
        paths.sort();
        paths.into_iter().for_each(|path| self.add(path, Place::Nested));
        outcome.map(|()| has_changed)
    }

    fn add(&mut self, path: PathBuf, place: Place) {
        if !self.paths.insert(path.clone()) {
            return;
        }
        if place != Place::Nested {
            let folder = path.with_extension("").join("subagents");
            self.subagent_folders.push((folder, Listed::default()));
        }
        self.revision += 1;
        self.files.push(TranscriptFile {
            place,
            meta: None,
            summary: FileSummary::default(),
            owner: Owner::Unknown,
            tail: Tail::new(path),
            skipped: FileProblems::default(),
            failure: None,
            is_meta_due: false,
        });
    }

    /// False if a file was rewritten, and everything has been forgotten.
    fn read_files(
        &mut self,
        op: Operation<'_>,
        first: usize,
        listener: Listener<'_>,
    ) -> Result<bool> {
        for (number, file) in self.files.iter_mut().enumerate().skip(first) {
            let growth = file.tail.read(op, |line| {
                self.revision += 1;
                match line.map(|line| (Row::parse(line), line)) {
                    Ok((Some(row), line)) => {
                        file.summary.take(&row, number, &mut self.index, &self.scope);
                        listener(&row, line);
                    }
                    Err(error) => file.skipped.add(None, || error),
                    _ => {}
                }
                ControlFlow::Continue(())
            });
            let has_new_meta = match growth {
                Ok(Growth::Rewritten) => {
                    self.forget();
                    return Ok(false);
                }
                growth => growth.and_then(|growth| file.read_meta(growth)),
            };
            self.revision += u64::from(matches!(has_new_meta, Ok(true)));
            file.failure = match has_new_meta {
                Err(error) if !error.is_about_one_file() => return Err(error),
                other => other.err(),
            };
        }
        Ok(true)
    }

    fn forget(&mut self) {
        let with_mail = self.index.with_mail;
        self.index = CrossFileIndex::default();
        self.index.with_mail = with_mail;
        self.discovery = Discovery::default();
        self.files.clear();
        self.paths.clear();
        self.subagent_folders.clear();
        self.revision += 1;
    }
}

impl TranscriptFile {
    pub(super) fn path(&self) -> &Path {
        self.tail.path()
    }

    /// Whether it has one now, and had none before.
    fn read_meta(&mut self, growth: Growth) -> Result<bool> {
        self.is_meta_due |= growth == Growth::Grown;
        if !self.is_meta_due || self.meta.is_some() || self.place != Place::Nested {
            return Ok(false);
        }
        let text = tail::read_from(&self.path().with_extension("meta.json"), 0, LARGEST_META)?;
        (self.meta, self.is_meta_due) = (Meta::parse(&text), false);
        Ok(self.meta.is_some())
    }
}
