//! The system's file notifications. They only say where to look: what changed is found by looking.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::{
        Arc, Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::{
    logging,
    store::{FolderIdentity, Operation, fork::Origin},
};

/// How soon a wait notices cancelling or closing.
const SLICE: Duration = Duration::from_millis(40);

/// Past this many, the paths are forgotten and everything is looked at.
const MOST_PATHS: usize = 4096;

/// Linux watches each folder by itself, since notify's recursion misses files in fresh folders.
/// The others recurse natively, and on Windows a watched folder could not be renamed.
const EACH_FOLDER: bool = cfg!(target_os = "linux");

/// Where something may have changed since the notifications were last taken.
#[derive(Default)]
pub(crate) struct ChangedPaths {
    /// Notifications were lost, or there were too many.
    pub(crate) everything: bool,
    pub(crate) paths: BTreeSet<PathBuf>,
}

/// Where notify's thread leaves the changed paths for the thread that polls.
#[derive(Default)]
pub(crate) struct NotificationQueue {
    changed: Mutex<ChangedPaths>,
    arrived: Condvar,
    /// Whether notify's thread is running. It is here to be read without waiting for a look to end.
    is_fed: AtomicBool,
}

impl NotificationQueue {
    pub(super) fn is_polling(&self) -> bool {
        !self.is_fed.load(Ordering::Relaxed)
    }

    /// Returns early if a path changes, and in any case soon enough to check a cancel token.
    pub(super) fn wait(&self, length: Duration) {
        let length = length.min(SLICE);
        let is_empty = |it: &mut ChangedPaths| !it.everything && it.paths.is_empty();
        drop(self.arrived.wait_timeout_while(self.changed(), length, is_empty));
    }

    fn changed(&self) -> MutexGuard<'_, ChangedPaths> {
        self.changed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn push(&self, event: notify::Result<notify::Event>) {
        let is_lost = event.as_ref().map_or(true, notify::Event::need_rescan);
        let mut paths = event.map(|event| event.paths).unwrap_or_default();
        paths.retain(|path| !path.extension().is_some_and(|it| it == "lock" || it == "tmp"));
        if is_lost || !paths.is_empty() {
            let mut changed = self.changed();
            changed.paths.extend(paths);
            if is_lost || changed.paths.len() > MOST_PATHS {
                *changed = ChangedPaths { everything: true, paths: BTreeSet::new() };
            }
            self.arrived.notify_all();
        }
    }
}

/// The watches. Without any, their owner polls.
pub(crate) struct Notifications {
    pub(crate) queue: Arc<NotificationQueue>,
    system: Option<RecommendedWatcher>,
    watched: BTreeMap<PathBuf, FolderIdentity>,
    origin: Origin,
}

impl Drop for Notifications {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Notifications {
    pub(crate) fn new(root: &Path, polling: Option<bool>) -> Self {
        let queue = Arc::<NotificationQueue>::default();
        let mut system = None;
        if polling != Some(true) {
            let listener = Arc::clone(&queue);
            // With the default mask, our own reads would be reported back to us for ever.
            let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
            let started = RecommendedWatcher::new(move |it| listener.push(it), config);
            system = started.inspect_err(|error| logging::polling_fallback(root, error)).ok();
        }
        queue.is_fed.store(system.is_some(), Ordering::Relaxed);
        Self { queue, system, watched: BTreeMap::new(), origin: Origin::here() }
    }

    pub(crate) fn is_watching(&self, folder: &Path) -> bool {
        self.watched.contains_key(folder)
    }

    pub(crate) fn stop(&mut self) {
        let system = self.system.take();
        if !self.origin.is_here() {
            // Stopping it would talk to a thread that only the parent process has.
            std::mem::forget(system);
        }
        self.watched.clear();
        self.queue.is_fed.store(false, Ordering::Relaxed);
    }

    /// Empties the queue. The watches of a folder that has come or gone may be dead, so it drops them.
    pub(crate) fn take(&mut self, root: &Path) -> ChangedPaths {
        let changed = std::mem::take(&mut *self.queue.changed());
        for path in &changed.paths {
            self.forget(path);
        }
        if changed.everything {
            self.forget(root);
        }
        changed
    }

    /// Watches a folder if it exists. Call it before looking inside, so that nothing slips between.
    pub(crate) fn watch(&mut self, op: Operation<'_>, folder: &Path) {
        let is_top = folder.parent() == Some(op.root());
        if self.system.is_none() || !(EACH_FOLDER || is_top || folder == op.root()) {
            return;
        }
        let identity = op.folder_identity(folder).ok().flatten();
        if identity.as_ref() == self.watched.get(folder) {
            return;
        }
        self.forget(folder);
        let (Some(identity), Some(system)) = (identity, &mut self.system) else { return };
        let recurses = is_top && !EACH_FOLDER;
        let mode = if recurses { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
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

#[cfg(test)]
mod tests {
    use notify::{Event, EventKind, event::Flag};

    use super::*;

    #[test]
    fn an_overflow_of_the_system_or_of_our_own_means_looking_at_everything() {
        let queue = NotificationQueue::default();
        queue.push(Ok(Event::new(EventKind::Other).set_flag(Flag::Rescan)));
        assert!(std::mem::take(&mut *queue.changed()).everything);

        for team in 0..3 * MOST_PATHS {
            queue.push(Ok(Event::new(EventKind::Any).add_path(format!("teams/{team}").into())));
        }
        let changed = queue.changed();
        assert!(changed.everything && changed.paths.len() <= MOST_PATHS);
    }
}
