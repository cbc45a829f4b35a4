//! A staged change: the locks it needs, what it assumes, and the renames that make it.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    client_lock,
    client_lock::ClientLock,
    contention::retry_if_contended,
    load::{Document, Loaded},
    operation::Operation,
    snapshot::FileSnapshot,
    staged,
    staged::Staged,
    sync, sys,
};
use crate::error::{Error, ErrorKind, Result};

/// Collects one attempt at a change. No target is touched until [`Operation::write`] commits it.
pub(crate) struct Plan<'a> {
    op: Operation<'a>,
    sync: bool,
    /// A dry run only finds out whether there is anything to write.
    is_dry_run: bool,
    pub(super) is_slow: bool,
    pub(super) folders: Vec<PathBuf>,
    pub(super) locks: Vec<PathBuf>,
    named_locks: HashSet<PathBuf>,
    assumptions: Vec<Arc<FileSnapshot>>,
    steps: Vec<PlanStep>,
    /// How many of the steps are done, in a commit that contention has interrupted.
    applied: usize,
}

struct PlanStep {
    action: Action,
    target: PathBuf,
    staged: Staged,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Create,
    Replace,
    /// Whether or not a file is there.
    Overwrite,
    Remove,
}

impl<'a> Plan<'a> {
    pub(super) fn new(op: Operation<'a>, sync: bool, is_dry_run: bool) -> Self {
        let (folders, locks, named_locks, assumptions, steps) = Default::default();
        Self {
            op: op.staging(),
            sync,
            is_dry_run,
            is_slow: false,
            folders,
            locks,
            named_locks,
            assumptions,
            steps,
            applied: 0,
        }
    }

    /// For reads that the change does not depend on.
    pub(crate) fn op(&self) -> Operation<'a> {
        self.op
    }

    /// Says that staging reads many files, so that it is never repeated under the client's lock.
    pub(crate) fn mark_slow(&mut self) {
        self.is_slow = true;
    }

    /// Has this folder made first. Name parents before their children.
    pub(crate) fn need_folder(&mut self, folder: &Path) {
        self.folders.push(folder.to_owned());
    }

    /// Commits under the client's lock on `file`. Locks are tried in the order given.
    pub(crate) fn lock(&mut self, file: &Path) {
        let lock = client_lock::path_for(file);
        if self.named_locks.insert(lock.clone()) {
            self.locks.push(lock);
        }
    }

    /// Commits only if the file is still as it was read. Checks run in the order given.
    pub(crate) fn assume(&mut self, file: &Arc<FileSnapshot>) {
        self.assumptions.push(Arc::clone(file));
    }

    /// Reads a file that the change depends on.
    pub(crate) fn load<T: Document>(&mut self, path: &Path) -> Result<Arc<Loaded<T>>> {
        let loaded = self.op.load(path)?;
        self.assume(&loaded.file);
        Ok(loaded)
    }

    /// Stages the file's new content, given in pieces so that kept bytes need no copy.
    pub(crate) fn put(&mut self, file: &FileSnapshot, pieces: &[impl AsRef<[u8]>]) -> Result<()> {
        if file.exists() && matches!(pieces, [whole] if whole.as_ref() == file.bytes()) {
            return Ok(());
        }
        let len: usize = pieces.iter().map(|piece| piece.as_ref().len()).sum();
        self.op.limits().check_file_size(len).map_err(|error| error.at(file.path()))?;
        let action = if file.exists() { Action::Replace } else { Action::Create };
        self.stage(action, file.path(), pieces, file)
    }

    /// Stages a copy of `original` that only Hive writes, with the same mode and owner.
    pub(crate) fn put_copy(
        &mut self,
        path: &Path,
        text: &[u8],
        original: &FileSnapshot,
    ) -> Result<()> {
        self.stage(Action::Overwrite, path, &[text], original)
    }

    fn stage(
        &mut self,
        action: Action,
        target: &Path,
        pieces: &[impl AsRef<[u8]>],
        model: &FileSnapshot,
    ) -> Result<()> {
        let staged = Staged::beside(target);
        if !self.is_dry_run {
            staged::write_file(staged.path(), pieces, model.metadata(), self.sync)
                .map_err(|error| Error::io("write its new content", target, error))?;
        }
        self.steps.push(PlanStep { action, target: target.to_owned(), staged });
        Ok(())
    }

    /// Removes a file or a whole folder, by renaming it aside and freeing it after the commit.
    pub(crate) fn remove(&mut self, path: &Path) {
        self.steps.push(PlanStep {
            action: Action::Remove,
            target: path.to_owned(),
            staged: Staged::beside(path),
        });
    }

    pub(super) fn changes_nothing(&self) -> bool {
        self.steps.is_empty()
    }

    /// Whether the change takes `path` away, alone or with a folder above it.
    pub(super) fn removes(&self, path: &Path) -> bool {
        self.removals().any(|step| path.starts_with(&step.target))
    }

    fn removals(&self) -> impl Iterator<Item = &PlanStep> {
        self.steps.iter().filter(|step| step.action == Action::Remove)
    }

    pub(super) fn has_written(&self) -> bool {
        self.applied > 0
    }

    /// Whether a step that is done has changed `path`, or taken it away with a folder above it.
    fn has_changed(&self, path: &Path) -> bool {
        self.steps[..self.applied].iter().any(|step| path.starts_with(&step.target))
    }

    /// The locks that the rest of the commit needs. A folder that is removed takes its own along.
    pub(super) fn locks_left(&self) -> Vec<PathBuf> {
        self.locks.iter().filter(|lock| !self.has_changed(lock)).cloned().collect()
    }

    fn may_commit(&self, held: &[ClientLock]) -> Result<bool> {
        for file in self.assumptions.iter().filter(|file| !self.has_changed(file.path())) {
            if !file.is_current()? {
                return Ok(false);
            }
        }
        for lock in held {
            if !lock.is_still_held()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Checks and renames. False means that something changed first, and nothing was written.
    ///
    /// After an error, another call checks again and goes on from the step that failed.
    pub(super) fn commit(&mut self, held: &[ClientLock]) -> Result<bool> {
        let Some(next) = self.steps.get(self.applied) else { return Ok(true) };
        if !self.may_commit(held)? {
            return if self.has_written() { Err(next.obstructed()) } else { Ok(false) };
        }
        if !self.has_written() {
            if !next.apply()? {
                return Ok(false);
            }
            self.applied = 1;
        }
        while let Some(step) = self.steps.get(self.applied) {
            if let Some(lost) = held.iter().find(|lock| !lock.is_young()) {
                let reason = "this writer was held up until its lock went stale";
                let remedy = "Run Hive's doctor to see what is left to do";
                return Err(Error::new(ErrorKind::LockTimeout, reason, remedy).at(lost.path()));
            }
            step.apply_late()?;
            self.applied += 1;
        }
        Ok(true)
    }

    /// The slow part of a commit, for after the locks are released.
    pub(super) fn finish(self) -> Result<()> {
        let mut folders: Vec<&Path> =
            self.steps.iter().filter_map(|step| step.target.parent()).collect();
        folders.dedup();
        for folder in folders.into_iter().filter(|_| self.sync) {
            sync::folder(folder)
                .map_err(|e| Error::io("sync the folder", folder, e).after_write())?;
        }
        // Whoever deletes something must learn that its content is still on the disk.
        for aside in self.removals().map(|step| &step.staged) {
            aside.discard().map_err(|error| {
                Error::io("free what was deleted", aside.path(), error)
                    .with_remedy("The deletion stands. Remove this leftover by hand")
                    .after_write()
            })?;
        }
        Ok(())
    }
}

impl PlanStep {
    /// Applies a step after the first, when it is too late to stage again.
    fn apply_late(&self) -> Result<()> {
        // A target that the client has just deleted needs nothing more.
        if self.apply()? || matches!(self.action, Action::Remove | Action::Overwrite) {
            return Ok(());
        }
        if self.action == Action::Replace && sys::found_at(&self.target)?.is_none() {
            return Ok(());
        }
        Err(self.obstructed())
    }

    fn obstructed(&self) -> Error {
        let reason = "another program got in the way of this part of the change";
        Error::conflict(reason, "Read it again, and repeat the change").at(&self.target)
    }

    /// False if the target appeared or vanished since it was checked.
    fn apply(&self) -> Result<bool> {
        let (staged, target) = (self.staged.path(), self.target.as_path());
        let (verb, result) = match self.action {
            Action::Create => ("create the file", sys::publish_new(staged, target)),
            Action::Replace => ("replace the file", sys::replace_existing(staged, target)),
            Action::Overwrite => {
                ("write the file", retry_if_contended(|| fs::rename(staged, target)))
            }
            Action::Remove => ("remove it", retry_if_contended(|| fs::rename(target, staged))),
        };
        match result {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(error) if sys::is_absent(&error) => Ok(false),
            Err(error) => Err(Error::io(verb, target, error)),
        }
    }
}
