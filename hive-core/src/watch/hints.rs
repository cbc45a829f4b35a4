//! The system's file notifications. They only say where to look: what changed is found by looking.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Component, Path, PathBuf},
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::{
    layout::{INBOXES, TASKS, TEAMS},
    logging,
    store::{FolderIdentity, Operation, fork::Origin},
};

/// Past this many, the places are forgotten and everything is looked at.
const MOST_PLACES: usize = 4096;

/// Linux watches each folder by itself, since notify's recursion misses files in fresh folders.
/// The others recurse natively, and on Windows a watched folder could not be renamed.
const EACH_FOLDER: bool = cfg!(target_os = "linux");

/// Where something may have changed.
#[derive(Default)]
pub(super) struct Dirty {
    pub(super) everything: bool,
    /// Folders in `teams`, and in `tasks`.
    pub(super) teams: BTreeSet<String>,
    pub(super) lists: BTreeSet<String>,
    /// Folders that came or went, so that their watches may be dead.
    replaced: BTreeSet<PathBuf>,
}

impl Dirty {
    pub(super) fn everything() -> Self {
        Self { everything: true, ..Self::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.everything && self.teams.is_empty() && self.lists.is_empty()
    }

    pub(super) fn add(&mut self, other: Self) {
        self.everything |= other.everything;
        self.teams.extend(other.teams);
        self.lists.extend(other.lists);
    }

    fn overflow(&mut self, root: &Path) {
        *self = Self { replaced: BTreeSet::from([root.to_owned()]), ..Self::everything() };
    }

    fn mark(&mut self, root: &Path, path: &Path) {
        let Ok(relative) = path.strip_prefix(root) else { return self.everything = true };
        let parts: Vec<&str> =
            relative.components().filter_map(|part| Component::as_os_str(part).to_str()).collect();
        let (places, name, rest) = match parts[..] {
            [] | [TEAMS | TASKS] => return self.overflow(root),
            [TEAMS, name, ref rest @ ..] => (&mut self.teams, name, rest),
            [TASKS, name, ref rest @ ..] => (&mut self.lists, name, rest),
            _ => return,
        };
        let is_folder = matches!(rest, [] | [INBOXES]);
        if name.starts_with('.')
            || !(is_folder || rest.last().is_some_and(|file| file.ends_with(".json")))
        {
            return;
        }
        places.insert(name.to_owned());
        if is_folder {
            self.replaced.insert(path.to_owned());
        }
        if self.teams.len() + self.lists.len() > MOST_PLACES {
            self.overflow(root);
        }
    }
}

/// Where notify's thread leaves its hints for the consumer's.
#[derive(Default)]
pub(super) struct HintQueue {
    dirty: Mutex<Dirty>,
    arrived: Condvar,
}

impl HintQueue {
    /// Returns early if there is a hint.
    pub(super) fn wait(&self, length: Duration) {
        drop(self.arrived.wait_timeout_while(self.dirty(), length, |dirty| dirty.is_empty()));
    }

    fn dirty(&self) -> MutexGuard<'_, Dirty> {
        self.dirty.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, root: &Path, event: notify::Result<notify::Event>) {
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

/// The watches. Without any, the watcher polls.
pub(super) struct Hints {
    queue: Arc<HintQueue>,
    system: Option<RecommendedWatcher>,
    watched: BTreeMap<PathBuf, FolderIdentity>,
    origin: Origin,
}

impl Drop for Hints {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Hints {
    pub(super) fn new(root: &Path, queue: &Arc<HintQueue>, polling: bool) -> Self {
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

    pub(super) fn is_polling(&self) -> bool {
        self.system.is_none()
    }

    /// Whether changes under the root would be heard of.
    pub(super) fn covers(&self, root: &Path) -> bool {
        self.watched.contains_key(root)
    }

    pub(super) fn stop(&mut self) {
        let system = self.system.take();
        if !self.origin.is_here() {
            // Stopping it would talk to a thread that only the parent process has.
            std::mem::forget(system);
        }
        self.watched.clear();
    }

    pub(super) fn take(&mut self) -> Dirty {
        let mut dirty = std::mem::take(&mut *self.queue.dirty());
        for folder in std::mem::take(&mut dirty.replaced) {
            self.forget(&folder);
        }
        dirty
    }

    /// Watches a folder if it exists. Call it before looking inside, so that nothing slips between.
    pub(super) fn watch(&mut self, op: Operation<'_>, folder: &Path) {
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
    pub(super) fn forget(&mut self, folder: &Path) {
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
    use super::*;

    #[test]
    fn an_overflow_of_the_system_or_of_our_own_means_looking_at_everything() {
        let (root, queue) = (Path::new("/root"), HintQueue::default());
        queue.push(
            root,
            Ok(notify::Event::new(notify::EventKind::Other).set_flag(notify::event::Flag::Rescan)),
        );
        assert!(std::mem::take(&mut *queue.dirty()).everything);

        let mut dirty = Dirty::default();
        (0..3 * MOST_PLACES).for_each(|team| dirty.mark(root, &root.join(format!("teams/{team}"))));
        assert!(dirty.everything && dirty.teams.len() <= MOST_PLACES);
    }
}
