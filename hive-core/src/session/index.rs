//! What has been read of a root's transcripts, whoever asked for it.
//!
//! It keeps about a hundred bytes for each row, and the mail and the background work of the files that
//! a team or a session has read. It keeps them until those files are deleted.

use std::{
    collections::BTreeMap,
    fmt,
    path::PathBuf,
    sync::{Arc, MutexGuard, OnceLock},
    time::Instant,
};

use jiff::Timestamp;

use super::{
    discovery::Discovery, known_session::Link, reader::Reader, registry,
    session_files::SessionFiles,
};
use crate::{
    error::{Error, ErrorKind, Result},
    format::registry::SessionRecord,
    layout::PROJECTS,
    model::{Listing, Usage},
    store::{
        Operation,
        fork::{ForkSafeMutex, Origin},
    },
};

/// One for each `Hive`. Its teams, sessions and watchers share it.
#[derive(Clone, Default)]
pub(crate) struct Index(Arc<SharedIndex>);

#[derive(Default)]
struct SharedIndex {
    discovery: ForkSafeMutex<Discovery>,
    registry: ForkSafeMutex<Option<(Instant, Arc<Listing<SessionRecord>>)>>,
    all: ForkSafeMutex<Reader>,
    /// The usage by session, and the revision of `all` that it was summed at.
    usage: ForkSafeMutex<(u64, BTreeMap<String, Usage>)>,
    origin: Origin,
    /// A forked child starts afresh, since a thread of its parent's may have held any of the locks.
    in_child: OnceLock<Index>,
}

impl Index {
    fn shared(&self) -> &SharedIndex {
        let SharedIndex { origin, in_child, .. } = &*self.0;
        if origin.is_here() { &self.0 } else { in_child.get_or_init(Self::default).shared() }
    }

    pub(super) fn discovery(&self, op: Operation<'_>) -> Result<MutexGuard<'_, Discovery>> {
        op.wait_for_lock(&self.shared().discovery)
    }

    /// The registry, read once for a call however many teams that call looks at.
    pub(crate) fn registry(&self, op: Operation<'_>) -> Result<Arc<Listing<SessionRecord>>> {
        let known = op.wait_for_lock(&self.shared().registry)?.clone();
        if let Some((_, records)) = known.filter(|(read_at, _)| op.includes(*read_at)) {
            return Ok(records);
        }
        let (read_at, records) = (Instant::now(), Arc::new(registry::records(op)?));
        *op.wait_for_lock(&self.shared().registry)? = Some((read_at, Arc::clone(&records)));
        Ok(records)
    }

    pub(super) fn read_all(&self, op: Operation<'_>) -> Result<MutexGuard<'_, Reader>> {
        let mut all = op.wait_for_lock(&self.shared().all)?;
        all.refresh_all(op, self)?;
        Ok(all)
    }

    /// Fails as `not_found` unless the session, or one that it went on in, has a transcript.
    pub(crate) fn check_has_session(&self, op: Operation<'_>, id: &str) -> Result<()> {
        let discovery = &mut *self.discovery(op)?;
        discovery.find(op, id)?;
        if discovery.sessions.has_transcript(id) {
            return Ok(());
        }
        // A session that was cleared before its first prompt has only the transcripts that follow.
        discovery.sessions.examine_since(op, Timestamp::MIN)?;
        if discovery.sessions.linked(Link::FirstSession(id.into())).any(|it| it.has_transcript()) {
            return Ok(());
        }
        if let Some((error, _)) = discovery.failures(Timestamp::MAX).pop() {
            return Err(error);
        }
        let reason = format!("the session {id:?} has no transcript");
        let remedy = "Check the id and the root. The client writes it after the first prompt";
        Err(Error::new(ErrorKind::NotFound, reason, remedy).at(&op.root().join(PROJECTS)))
    }

    /// The folder that the session started in, if its transcript says.
    pub(crate) fn folder_of(&self, op: Operation<'_>, id: &str) -> Result<Option<PathBuf>> {
        let discovery = &mut *self.discovery(op)?;
        discovery.find(op, id)?;
        discovery.sessions.examine_id(op, id)?;
        Ok(discovery.sessions.with_id(id).find_map(|it| it.head()?.cwd.clone()))
    }

    /// If that session is a fork, those whose rows it has copied.
    pub(super) fn originals(
        &self,
        op: Operation<'_>,
        fork: &SessionFiles,
    ) -> Result<Vec<Arc<SessionFiles>>> {
        let discovery = &mut *self.discovery(op)?;
        discovery.refresh(op, &[&fork.id])?;
        let known = &mut discovery.sessions;
        known.examine_id(op, &fork.id)?;
        // A fork's first rows have their old times, and its parent was written after those.
        let started = known.with_id(&fork.id).filter_map(|it| it.head()?.started).min();
        known.examine_since(op, started.unwrap_or(Timestamp::MAX))?;
        let originals = known.with_id(&fork.id).flat_map(|it| known.originals(it));
        Ok(originals.map(|session| Arc::clone(&session.files)).collect())
    }

    pub(crate) fn usage_by_session(&self, op: Operation<'_>) -> Result<BTreeMap<String, Usage>> {
        let mut reader = self.read_all(op)?;
        let mut usage = op.wait_for_lock(&self.shared().usage)?;
        if usage.0 != reader.revision {
            *usage = (reader.revision, reader.usage_by_session());
        }
        Ok(usage.1.clone())
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").finish_non_exhaustive()
    }
}
