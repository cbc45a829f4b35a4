//! Reading sessions as a person does: their summaries, conversations and changes, and searching them.
//!
//! These need a transcript's end far more often than the whole of it, so they `scan` it backwards. They
//! use the decoder and the rules for turns that the fold uses. An `outline` has the last rows without their
//! texts, its `tree` says which lead to one of them, and a `branch` divides those into turns. A `page`
//! picks some, and only then is each `turn` read for its texts.

mod branch;
mod changes;
mod content;
mod outline;
mod page;
mod scan;
mod search;
mod stretch;
pub(super) mod summary;
mod tree;
mod turn;

use std::{
    cmp::Reverse,
    collections::HashMap,
    fmt,
    path::{self, Path, PathBuf},
    sync::Arc,
};

use jiff::Timestamp;

use self::outline::Outline;
pub(super) use self::tree::rewound_to;
use super::{file::TranscriptFile, index::Index, known_session::Link, session_files::SessionFiles};
use crate::{
    error::{Error, Result},
    format::{cursor::Cursor, transcript::line},
    model::Problem,
    store::{Operation, fork::ForkSafeMutex, parallel, real_path, tail::LinesByOffset},
};

/// One session's conversations. Clones share the outlines, so that a later page reads only what it adds.
#[derive(Clone)]
pub(crate) struct Browser {
    index: Index,
    id: String,
    outlines: Arc<ForkSafeMutex<Outlines>>,
}

/// The session's own, and those of its subagents by their ids.
type Outlines = HashMap<Option<String>, (Source, Outline)>;

/// Where one conversation's rows are.
#[derive(Clone, Default, PartialEq)]
struct Source {
    path: PathBuf,
    subagent: Option<String>,
    /// The subagent has no file, and this one has copies of its rows in notes of progress.
    is_copied: bool,
}

/// A session's files, and the time of its last row.
pub(super) struct DatedSession {
    pub(super) files: Arc<SessionFiles>,
    pub(super) latest: Timestamp,
}

/// A folder as its caller has named it, and its real path. Without one, it admits any.
pub(super) struct FolderFilter(Option<[PathBuf; 2]>);

impl Browser {
    pub(crate) fn new(index: &Index, id: &str) -> Self {
        Self { index: index.clone(), id: id.to_owned(), outlines: Arc::default() }
    }

    /// `None` until the client has written its transcript. A session that was resumed in another
    /// folder has one in each. The later stands for it, unless the cursor is of the other.
    fn files(
        &self,
        op: Operation<'_>,
        cursor: Option<&Cursor>,
    ) -> Result<Option<Arc<SessionFiles>>> {
        let mut found = {
            let discovery = &mut *self.index.discovery(op)?;
            discovery.find(op, &self.id)?;
            let sessions = discovery.sessions.with_id(&self.id).filter(|it| it.has_transcript());
            Vec::from_iter(sessions.map(|session| Arc::clone(&session.files)))
        };
        if found.len() <= 1 {
            return Ok(found.pop());
        }
        let dated = DatedSession::newest_first(op, found.clone(), &mut Vec::new())?;
        found.sort_by_key(|files| {
            // A transcript that has no time comes last.
            dated.iter().position(|it| Arc::ptr_eq(&it.files, files)).unwrap_or(dated.len())
        });
        if let Some(cursor) = cursor {
            for files in &found {
                let source = self.source(op, files, cursor.subagent.as_deref())?;
                if has_place(&mut LinesByOffset::open(op, &source.path)?, cursor)? {
                    return Ok(Some(Arc::clone(files)));
                }
            }
        }
        Ok(found.into_iter().next())
    }

    /// The files of the agents that have run in the session's process.
    fn subagent_files(
        &self,
        op: Operation<'_>,
        files: &SessionFiles,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<Arc<TranscriptFile>>> {
        let (mut found, failures) = files.nested(op, true)?;
        problems.extend(failures.iter().map(|error| Problem::new(error, None)));
        let known = &mut self.index.discovery(op)?.sessions;
        known.examine_helpers(op)?;
        found.extend(
            known.linked(Link::HelperOf(self.id.clone())).map(|it| Arc::clone(&it.files.main)),
        );
        Ok(found)
    }

    fn source(
        &self,
        op: Operation<'_>,
        files: &SessionFiles,
        subagent: Option<&str>,
    ) -> Result<Source> {
        let mut own_file = None;
        if let Some(id) = subagent {
            let mut all = self.subagent_files(op, files, &mut Vec::new())?.into_iter();
            // A fork has the calls that started its parent's subagents, but not their files.
            own_file = all.find(|file| file.agent_id() == Some(id));
            if own_file.is_none() {
                own_file = self.file_in_parents(op, files, id)?;
            }
        }
        let is_copied = subagent.is_some() && own_file.is_none();
        let path = own_file.as_ref().unwrap_or(&files.main).path().to_owned();
        Ok(Source { path, subagent: subagent.map(str::to_owned), is_copied })
    }

    fn file_in_parents(
        &self,
        op: Operation<'_>,
        files: &SessionFiles,
        subagent: &str,
    ) -> Result<Option<Arc<TranscriptFile>>> {
        for parent in self.index.originals(op, files)? {
            let mut nested = parent.nested(op, true)?.0.into_iter();
            if let Some(file) = nested.find(|file| file.agent_id() == Some(subagent)) {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }
}

fn has_place(lines: &mut LinesByOffset<'_>, cursor: &Cursor) -> Result<bool> {
    Ok(line::first_row(&lines.read(cursor.offset)?).is_some_and(|row| cursor.is_of(&row)))
}

impl fmt::Debug for Browser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Browser").finish_non_exhaustive()
    }
}

impl Index {
    /// The sessions that started in that folder, and the subagents that are kept beside them.
    pub(super) fn sessions_in(
        &self,
        op: Operation<'_>,
        folder: &FolderFilter,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<Arc<SessionFiles>>> {
        let discovery = &mut *self.discovery(op)?;
        discovery.sweep(op)?;
        if folder.0.is_some() {
            discovery.sessions.examine_since(op, Timestamp::MIN)?;
        }
        let failures =
            discovery.failures(if folder.0.is_some() { Timestamp::MIN } else { Timestamp::MAX });
        problems.extend(failures.iter().map(|(error, _)| Problem::new(error, None)));
        let all = discovery.sessions.by_number.values();
        let wanted = all.filter(|it| folder.admits(it.head().and_then(|head| head.cwd.as_deref())));
        Ok(wanted.map(|session| Arc::clone(&session.files)).collect())
    }
}

impl DatedSession {
    /// Those of the sessions that have a transcript.
    pub(super) fn newest_first(
        op: Operation<'_>,
        sessions: Vec<Arc<SessionFiles>>,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<Self>> {
        let is_many = sessions.len() > parallel::FILES_WORTH_THREADS;
        let times = parallel::try_map(&sessions, is_many, |files| files.main.latest(op))?;
        let mut dated = Vec::new();
        for (files, (latest, failure)) in sessions.into_iter().zip(times) {
            problems.extend(failure);
            if let Some(latest) = latest {
                dated.push(Self { files, latest });
            }
        }
        dated.sort_by_key(|session| Reverse(session.latest));
        Ok(dated)
    }
}

impl FolderFilter {
    pub(super) fn new(folder: Option<&Path>) -> Result<Self> {
        let Some(folder) = folder else { return Ok(Self(None)) };
        let real = real_path::of_directory(folder)?;
        let named =
            path::absolute(folder).map_err(|error| Error::io("resolve it", folder, error))?;
        Ok(Self(Some([named, real])))
    }

    pub(super) fn admits(&self, cwd: Option<&Path>) -> bool {
        let Some(spellings) = &self.0 else { return true };
        cwd.is_some_and(|cwd| spellings.iter().any(|folder| cwd.starts_with(folder)))
    }
}
