//! Every session of a root, each read by itself, and only once it has something new.
//!
//! A look costs only as much as the sessions that have changed or are in a turn. A scan also checks the
//! length and the time of each transcript.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    ffi::OsStr,
    path::{Path, PathBuf},
    slice,
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;

use super::{
    browse::FolderFilter,
    file::{Depth, TranscriptFile},
    index::Index,
    links,
    reader::Reader,
    session_files::SessionFiles,
    source::TranscriptScope,
    steps::Steps,
};
use crate::{
    clock,
    error::{Error, Result},
    format::{fingerprint, journal::Lengths, releases},
    layout::{PROJECTS, TRANSCRIPT_EXTENSION},
    model::Problem,
    store::{Operation, parallel},
};

/// For this long after it was last written, a session's subagents are watched, and one whose writer is
/// unknown is looked at again.
const RECENT: Duration = Duration::from_secs(120);

/// Sessions are given by their transcripts' paths, without the extension.
#[derive(Default)]
pub(crate) struct RootSessions {
    sessions: HashMap<PathBuf, RootSession>,
    /// The sessions that a silence, a sign from their process or a subagent could still add to.
    active: BTreeSet<PathBuf>,
    /// The sessions that have to be read. A look that fails leaves them here.
    due: BTreeSet<PathBuf>,
    /// Each session that has been read, by its id.
    by_id: HashMap<String, PathBuf>,
}

struct RootSession {
    files: Arc<SessionFiles>,
    /// `None` while it has only what it had when the timeline started.
    reader: Option<Box<Reader>>,
    /// The fingerprint of its files' versions at the last scan.
    versions: u64,
}

/// The length of each of the root's transcripts.
pub(crate) fn transcript_lengths(op: Operation<'_>, index: &Index) -> Result<Lengths> {
    let mut lengths = Lengths::new();
    for files in index.sessions_in(op, &FolderFilter::new(None)?, &mut Vec::new())? {
        for file in transcripts_of(op, &files)?.0 {
            let name = file.path().strip_prefix(op.root()).ok().and_then(Path::to_str);
            // What cannot be checked now is given from its start once it can.
            let length = op.file_size(file.path()).or_else(|it| it.into_problem().map(|_| None))?;
            lengths.extend(name.map(str::to_owned).zip(length));
        }
    }
    Ok(lengths)
}

fn transcripts_of(
    op: Operation<'_>,
    files: &SessionFiles,
) -> Result<(Vec<Arc<TranscriptFile>>, Vec<Error>)> {
    let (mut all, failures) = files.nested(op, true)?;
    all.push(Arc::clone(&files.main));
    Ok((all, failures))
}

fn key_of(files: &SessionFiles) -> PathBuf {
    files.main.path().with_file_name(&files.id)
}

impl RootSessions {
    /// The folders in which its recent sessions' subagents are, or would appear.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.active.iter().filter_map(|key| self.reader_at(key)).flat_map(Reader::folders)
    }

    pub(crate) fn reader(&self, id: &str) -> Option<&Reader> {
        self.reader_at(self.by_id.get(id)?)
    }

    /// The id of the session that a file belongs to.
    pub(crate) fn session_of(&self, root: &Path, path: &Path) -> Option<&str> {
        Some(&self.sessions.get(&key_of_path(root, path)?)?.files.id)
    }

    /// The name of the task list that the session's calls change.
    pub(crate) fn task_list(&self, id: &str) -> String {
        let main = self.reader(id).and_then(|reader| reader.files.first());
        let facts = main.map(|file| &*file.view.facts);
        let first_session = facts.and_then(|facts| facts.head.first_session.as_deref());
        let named = facts.and_then(|facts| facts.teams.last().cloned());
        named.unwrap_or_else(|| releases::implicit_team(first_session.unwrap_or(id)))
    }

    /// Has the session of that file read next. False if it is not known yet.
    pub(crate) fn note_change(&mut self, root: &Path, path: &Path) -> bool {
        let key = key_of_path(root, path).filter(|key| self.sessions.contains_key(key));
        key.map(|key| self.due.insert(key)).is_some()
    }

    /// Finds the sessions that are new, changed or gone. `past` has the lengths that need no reading.
    pub(crate) fn scan(
        &mut self,
        op: Operation<'_>,
        index: &Index,
        past: &mut HashMap<PathBuf, u64>,
        problems: &mut Vec<Problem>,
    ) -> Result<()> {
        let all = index.sessions_in(op, &FolderFilter::new(None)?, problems)?;
        self.follow_moves(op.root(), &all, past);
        let running = index.running(op, |_| true)?;
        let is_first = self.sessions.is_empty() && all.len() > parallel::FILES_WORTH_THREADS;
        let found = parallel::try_map(&all, is_first, |files| {
            let (transcripts, failures) = transcripts_of(op, files)?;
            let (mut versions, mut is_new) = (fingerprint(failures.len()), !failures.is_empty());
            for path in transcripts.iter().map(|file| file.path()) {
                let version = op.version(path).or_else(|it| it.into_problem().map(|_| None))?;
                versions = fingerprint((versions, version));
                is_new |= version.is_some_and(|it| Some(&it.len()) != past.get(path));
            }
            Ok((versions, is_new))
        })?;
        let mut earlier = std::mem::take(&mut self.sessions);
        for (files, (versions, is_new)) in all.into_iter().zip(found) {
            let key = key_of(&files);
            let known = earlier.remove(&key).filter(|known| Arc::ptr_eq(&known.files, &files));
            let (reader, known_versions) =
                known.map(|it| (it.reader, it.versions)).unwrap_or_default();
            let is_due = match reader {
                Some(_) => versions != known_versions,
                // The end of its running turn may leave no row.
                None => is_new || running.contains_key(&files.id),
            };
            if is_due {
                self.due.insert(key.clone());
            }
            self.sessions.insert(key, RootSession { files, reader, versions });
        }
        self.by_id.retain(|_, key| self.sessions.contains_key(key));
        Ok(())
    }

    /// A session that has moved to another project folder keeps its past.
    fn follow_moves(
        &self,
        root: &Path,
        all: &[Arc<SessionFiles>],
        past: &mut HashMap<PathBuf, u64>,
    ) {
        let new = all.iter().filter(|files| {
            !past.contains_key(files.main.path()) && !self.sessions.contains_key(&key_of(files))
        });
        let new: HashMap<_, _> =
            new.map(|files| (OsStr::new(&files.id), files.main.path())).collect();
        if new.is_empty() {
            return;
        }
        let present: HashSet<_> = all.iter().map(|files| files.main.path()).collect();
        let moved = Vec::from_iter(past.iter().filter_map(|(path, length)| {
            let key = key_of_path(root, path)?;
            let main = new.get(key.file_name()?)?;
            let is_gone = !present.contains(&*key.with_file_name(main.file_name()?));
            let inner = path.strip_prefix(key.parent()?).ok()?;
            is_gone.then(|| (main.with_file_name(inner), *length))
        }));
        past.extend(moved);
    }

    /// Reads the sessions that are due, and gives `steps` what is new. It returns the time at which a
    /// silence will next end a turn.
    pub(crate) fn read(
        &mut self,
        op: Operation<'_>,
        (index, steps): (&Index, &mut Steps),
        problems: &mut Vec<Problem>,
        now: Timestamp,
    ) -> Result<Option<Timestamp>> {
        self.due.retain(|key| self.sessions.contains_key(key));
        self.start_readers(op, index, &steps.past, now)?;
        for key in &self.due {
            if let Some(RootSession { files, reader: Some(reader), .. }) =
                self.sessions.get_mut(key)
            {
                reader.refresh_alone(op, files, now)?;
            }
        }
        let mut keys = Vec::from_iter(self.active.union(&self.due).cloned());
        // Of two sessions with the same rows, the original must be read first.
        keys.sort_by_cached_key(|key| {
            let main = self.reader_at(key)?.files.first()?;
            Some((main.view.facts.head.started, main.precedence()))
        });
        let running = if keys.is_empty() { HashMap::new() } else { index.running(op, |_| true)? };
        let mut next_due = None::<Timestamp>;
        for key in keys {
            let Some(RootSession { files, reader: Some(reader), .. }) = self.sessions.get_mut(&key)
            else {
                self.active.remove(&key);
                continue;
            };
            let agent = running.get(&files.id).and_then(|it| it.agent.as_ref());
            let due = reader.settle(op, index, (agent.map_or(&[], slice::from_ref), false), now)?;
            next_due = next_due.into_iter().chain(due).min();
            steps.follow(reader, None, false, now);
            problems
                .extend(reader.problems().into_iter().filter(|problem| steps.is_settled(problem)));
            let is_active = reader.files.iter().any(|file| {
                let is_recent =
                    file.view.modified().is_some_and(|it| clock::between(it, now) < RECENT);
                file.view.is_unsettled
                    || (is_recent && (!file.has_writer() || running.contains_key(&files.id)))
            });
            self.due.remove(&key);
            if is_active {
                self.active.insert(key);
            } else {
                self.active.remove(&key);
            }
        }
        Ok(next_due)
    }

    /// Gives each session that is due a reader, and reads their files on all cores.
    fn start_readers(
        &mut self,
        op: Operation<'_>,
        index: &Index,
        past: &HashMap<PathBuf, u64>,
        now: Timestamp,
    ) -> Result<()> {
        let unread = |key: &PathBuf| self.sessions.get(key).filter(|it| it.reader.is_none());
        let mut new = BTreeMap::new();
        for (key, session) in self.due.iter().filter_map(|key| Some((key, unread(key)?))) {
            new.insert(key.clone(), Arc::clone(&session.files));
            // The rows that a new fork has copied are no news.
            if !past.is_empty() && !past.contains_key(session.files.main.path()) {
                let originals =
                    index.originals(op, &session.files)?.into_iter().map(|it| (key_of(&it), it));
                new.extend(originals.filter(|(key, _)| unread(key).is_some()));
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        let mut transcripts = Vec::new();
        for files in new.values() {
            transcripts.extend(transcripts_of(op, files)?.0);
        }
        TranscriptFile::read_all(
            op,
            transcripts.iter().map(|file| (&**file, Depth::Everything)),
            now,
        )?;
        let members: HashMap<_, _> = links::all(op)?.into_iter().collect();
        for (key, files) in new {
            let mut scope = TranscriptScope::of_session(&files.id);
            if let Some((_, member)) = members.get(&files.id) {
                scope.lead.clone_from(member);
            }
            if let Some(session) = self.sessions.get_mut(&key) {
                session.reader = Some(Box::new(Reader { scope, ..Reader::default() }));
            }
            self.by_id.insert(files.id.clone(), key.clone());
            self.due.insert(key);
        }
        Ok(())
    }

    fn reader_at(&self, key: &Path) -> Option<&Reader> {
        self.sessions.get(key)?.reader.as_deref()
    }
}

/// The key of the session whose transcript or folder that is, or whose folder it is in.
fn key_of_path(root: &Path, path: &Path) -> Option<PathBuf> {
    let projects = root.join(PROJECTS);
    let mut names = path.strip_prefix(&projects).ok()?.iter();
    let (project, name) = (names.next()?, names.next()?.to_str()?);
    Some(projects.join(project).join(name.strip_suffix(TRANSCRIPT_EXTENSION).unwrap_or(name)))
}
