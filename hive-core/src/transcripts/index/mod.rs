//! What has been read of a root's transcripts, whoever asked for it.
//!
//! `discovery` lists the sessions, and `session_files` the files of each. A `file` is read on from
//! where the last read stopped, and `summary` turns its rows into `facts` and `records`.
//! Nothing here depends on a team.
//!
//! The index keeps a few hundred bytes for each response, and the mail and the background tasks of
//! the files that a team or a session has read. It keeps them until those files are deleted.

pub(super) mod discovery;
pub(super) mod facts;
pub(super) mod file;
pub(super) mod known_session;
pub(super) mod records;
pub(super) mod responses;
pub(super) mod session_files;
pub(super) mod summary;
pub(super) mod turns;

use std::{
    sync::{Arc, MutexGuard},
    time::Instant,
};

use self::discovery::Discovery;
use crate::{
    error::Result,
    format::registry::SessionRecord,
    model::Listing,
    registry,
    store::{Operation, fork::ForkSafeMutex},
};

#[derive(Default)]
pub(super) struct Index {
    discovery: ForkSafeMutex<Discovery>,
    registry: ForkSafeMutex<Option<(Instant, Arc<Listing<SessionRecord>>)>>,
}

impl Index {
    pub(super) fn discovery(&self, op: Operation<'_>) -> Result<MutexGuard<'_, Discovery>> {
        op.wait_for_lock(&self.discovery)
    }

    /// The registry, read once for a call however many teams that call looks at.
    pub(super) fn registry(&self, op: Operation<'_>) -> Result<Arc<Listing<SessionRecord>>> {
        let known = op.wait_for_lock(&self.registry)?.clone();
        if let Some((_, records)) = known.filter(|(read_at, _)| op.includes(*read_at)) {
            return Ok(records);
        }
        let (read_at, records) = (Instant::now(), Arc::new(registry::records(op)?));
        *op.wait_for_lock(&self.registry)? = Some((read_at, Arc::clone(&records)));
        Ok(records)
    }
}
