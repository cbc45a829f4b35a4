//! The system's file notifications. They only say where to look: what changed is found by looking.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::{
    logging,
    store::{FolderIdentity, Operation, fork::Origin},
};

/// How soon a wait notices cancelling or closing.
const SLICE: Duration = Duration::from_millis(40);

/// The time between looks at everything, even with notifications, which can be lost and do not
/// cover the passing of time. It grows with the cost of a look.
const RESCAN: std::ops::Range<Duration> = Duration::from_secs(1)..Duration::from_secs(30);
const RESCAN_PER_COST: u32 = 400;

/// Linux watches each folder by itself, since notify's recursion misses files in fresh folders.
/// The others recurse natively, and on Windows a watched folder could not be renamed.
const EACH_FOLDER: bool = cfg!(target_os = "linux");

/// The time between looks without notifications, from the caller's option.
pub(crate) fn poll_interval(option: Option<Duration>) -> Duration {
    option.unwrap_or(Duration::from_millis(100)).max(Duration::from_millis(5))
}

/// What the notifications have said since they were last taken.
pub(crate) trait Hinted: Default + Send + 'static {
    fn mark(&mut self, root: &Path, path: &Path);

    /// Some notifications were lost.
    fn overflow(&mut self, root: &Path);

    fn is_empty(&self) -> bool;

    /// Takes the folders that came or went, so that their watches may be dead.
    fn take_replaced(&mut self) -> BTreeSet<PathBuf>;
}

/// Where notify's thread leaves its hints for the consumer's.
#[derive(Default)]
pub(crate) struct HintQueue<T> {
    dirty: Mutex<T>,
    arrived: Condvar,
}

impl<T: Hinted> HintQueue<T> {
    /// Returns early if there is a hint, and in any case soon enough to check a cancel token.
    pub(crate) fn wait(&self, length: Duration) {
        let length = length.min(SLICE);
        drop(self.arrived.wait_timeout_while(self.dirty(), length, |dirty| dirty.is_empty()));
    }

    pub(super) fn dirty(&self) -> MutexGuard<'_, T> {
        self.dirty.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn push(&self, root: &Path, event: notify::Result<notify::Event>) {
        let mut dirty = self.dirty();
        match event {
            Ok(event) if !event.need_rescan() => {
                event.paths.iter().for_each(|path| dirty.mark(root, path))
            }
            _ => dirty.overflow(root),
        }
        if !dirty.is_empty() {
            self.arrived.notify_all();
        }
    }
}

/// The watches. Without any, their owner polls.
pub(crate) struct Hints<T: Hinted> {
    queue: Arc<HintQueue<T>>,
    system: Option<RecommendedWatcher>,
    watched: BTreeMap<PathBuf, FolderIdentity>,
    origin: Origin,
}

impl<T: Hinted> Drop for Hints<T> {
    fn drop(&mut self) {
        self.stop();
    }
}

impl<T: Hinted> Hints<T> {
    pub(crate) fn new(root: &Path, queue: &Arc<HintQueue<T>>, polling: bool) -> Self {
        let (watched, listener) = (root.to_owned(), Arc::clone(queue));
        // With the default mask, our own reads would be reported back to us for ever.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let start = || {
            let system = RecommendedWatcher::new(move |it| listener.push(&watched, it), config);
            system.inspect_err(|error| logging::polling_fallback(root, error)).ok()
        };
        Self {
            queue: Arc::clone(queue),
            system: (!polling).then(start).flatten(),
            watched: BTreeMap::new(),
            origin: Origin::here(),
        }
    }

    pub(crate) fn is_polling(&self) -> bool {
        self.system.is_none()
    }

    pub(crate) fn is_watching(&self, folder: &Path) -> bool {
        self.watched.contains_key(folder)
    }

    /// The time between two looks at everything, if one takes as long as `cost`.
    pub(crate) fn scan_interval(&self, root: &Path, cost: Duration, polled: Duration) -> Duration {
        match self.is_watching(root) {
            true => (cost * RESCAN_PER_COST).clamp(RESCAN.start, RESCAN.end),
            false => polled,
        }
    }

    pub(crate) fn stop(&mut self) {
        let system = self.system.take();
        if !self.origin.is_here() {
            // Stopping it would talk to a thread that only the parent process has.
            std::mem::forget(system);
        }
        self.watched.clear();
    }

    pub(crate) fn take(&mut self) -> T {
        let mut dirty = std::mem::take(&mut *self.queue.dirty());
        for folder in dirty.take_replaced() {
            self.forget(&folder);
        }
        dirty
    }

    /// Watches a folder if it exists. Call it before looking inside, so that nothing slips between.
    pub(crate) fn watch(&mut self, op: Operation<'_>, folder: &Path) {
        let is_top = folder.parent() == Some(op.root());
        if self.is_polling() || !(EACH_FOLDER || is_top || folder == op.root()) {
            return;
        }
        let identity = op.folder_identity(folder).ok().flatten();
        if identity.as_ref() == self.watched.get(folder) {
            return;
        }
        self.forget(folder);
        let (Some(identity), Some(system)) = (identity, &mut self.system) else { return };
        let mode = if is_top && !EACH_FOLDER {
            RecursiveMode::Recursive
        } else {
            RecursiveMode::NonRecursive
        };
        match system.watch(folder, mode) {
            Ok(()) => drop(self.watched.insert(folder.to_owned(), identity)),
            Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                logging::polling_fallback(op.root(), "the system has no watches left");
                self.stop();
            }
            // It has just gone, or cannot be read. The regular rescan tries again.
            Err(_) => {}
        }
    }

    /// Drops the watches on a folder and below it.
    pub(crate) fn forget(&mut self, folder: &Path) {
        let below = self.watched.range(folder.to_owned()..).map(|(path, _)| path);
        for path in below.take_while(|path| path.starts_with(folder)).cloned().collect::<Vec<_>>() {
            self.watched.remove(&path);
            if let Some(system) = &mut self.system {
                let _ = system.unwatch(&path);
            }
        }
    }
}
