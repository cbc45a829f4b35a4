//! Locks, settled reads and atomic replacement. Nothing here knows what a message or a task is.

pub(crate) mod append;
pub(crate) mod backwards;
mod cache;
#[cfg(feature = "processes")]
pub(crate) mod child;
mod client_lock;
mod contention;
mod folder;
pub(crate) mod fork;
mod load;
mod load_each;
mod lock_report;
mod operation;
pub(crate) mod own_files;
mod owner;
pub(crate) mod parallel;
mod plan;
pub(crate) mod process;
mod queue;
pub(crate) mod real_path;
mod returned;
mod snapshot;
pub(crate) mod socket;
mod staged;
mod stale_locks;
mod sync;
mod sys;
pub(crate) mod tail;
mod wait;
mod write;
mod writer_lock;

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

pub(crate) use self::{
    contention::may_sleep,
    folder::{FolderIdentity, Version},
    load::{Document, Earlier, Loaded},
    operation::Operation,
    plan::Plan,
    returned::ReturnedItems,
    snapshot::FileSnapshot,
    stale_locks::LockState,
    wait::timed_out,
    write::Write,
    writer_lock::{WriterLock, writer_lock_for},
};
use crate::{cancel::CancelToken, limits::Limits, model::Options};

/// A root folder, with the settings and the cache that all its handles share.
#[derive(Clone)]
pub(crate) struct Store {
    root: Arc<Path>,
    cache: Arc<cache::Cache>,
    pub(crate) options: Options,
    pub(crate) cancel: Option<CancelToken>,
}

impl Store {
    pub(crate) fn new(root: PathBuf, options: Options) -> Self {
        Self { root: root.into(), cache: Arc::default(), options, cancel: None }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// For work that outlives the call which started it, and so has neither its timeout nor its token.
    pub(crate) fn detached(&self) -> Self {
        let options = Options { timeout: None, ..self.options.clone() };
        Self { options, cancel: None, ..self.clone() }
    }

    /// For messages whose size is not the caller's choice. They need only fit an inbox, beside the
    /// read mail that stays there.
    pub(crate) fn without_message_limit(&self) -> Self {
        let mut store = self.clone();
        let limits = &mut store.options.limits;
        limits.message_bytes = limits.file_bytes - limits.file_bytes / 4;
        store
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.options.limits
    }

    /// Starts the clock of one call.
    pub(crate) fn begin(&self) -> Operation<'_> {
        self.begin_or(Options::DEFAULT_TIMEOUT)
    }

    /// [`begin`](Self::begin), for a call with another default timeout.
    pub(crate) fn begin_or(&self, default: Duration) -> Operation<'_> {
        match self.options.timeout {
            Some(timeout) => self.begin_for(timeout),
            None => self.begin_for(default).by_default(),
        }
    }

    pub(crate) fn begin_for(&self, timeout: Duration) -> Operation<'_> {
        Operation::new(self, timeout)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.fmt(f)
    }
}
