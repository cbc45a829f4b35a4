//! Which process receives a member's mail.
//!
//! A process locks one file under the root, and each member that it receives for has a file that names
//! that one. So its death frees them all at once, and any number of members cost one open file.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use uuid::Uuid;

use super::TeamFiles;
use crate::{
    error::{Error, Result},
    layout::{RECEIVING, documents::Unparsed},
    logging,
    store::{Operation, Store, Write, WriterLock, fork::Origin, writer_lock_for},
};

/// This process's sign of life under one root.
pub(crate) struct ProcessLock {
    id: Uuid,
    store: Store,
    pub(crate) origin: Origin,
    _lock: WriterLock,
}

/// This process's entry as a member's receiver, which is removed when it is dropped.
pub(crate) struct ReceiverEntry {
    process: Arc<ProcessLock>,
    path: PathBuf,
    /// The process's id and then one of its own, since a later team's entry has the same path.
    text: String,
}

impl ProcessLock {
    /// It also removes the files of those that have died.
    pub(crate) fn take(op: Operation<'_>) -> Result<Self> {
        let (folder, id) = (op.root().join(RECEIVING), Uuid::new_v4());
        op.make_folder(&folder)?;
        for path in op.names_in(&folder)?.into_iter().map(|name| folder.join(name)) {
            // Another user's, or one that is in use, is left.
            if let Ok(_dead) = op.without_waiting().take_writer_lock(&path) {
                op.remove_file(&path)?;
            }
        }
        let _lock = op.take_writer_lock(&lock_path(op, id))?;
        Ok(Self { id, store: op.store().detached(), origin: Origin::here(), _lock })
    }
}

impl Drop for ProcessLock {
    fn drop(&mut self) {
        let op = self.store.begin();
        if self.origin.is_here() {
            // If it fails, the next process removes it.
            let _ = op.remove_file(&lock_path(op, self.id));
        }
    }
}

impl TeamFiles {
    /// Whether a live process receives that member's mail.
    pub(crate) fn has_receiver(&self, op: Operation<'_>, member: &str) -> Result<bool> {
        let entry = op.load::<Unparsed>(&self.receiver(member))?;
        process_in(entry.file.bytes()).map_or(Ok(false), |id| is_alive(op, id))
    }

    /// `None` if another live process has that member.
    pub(crate) fn enter_receiver(
        &self,
        op: Operation<'_>,
        member: &str,
        process: &Arc<ProcessLock>,
    ) -> Result<Option<ReceiverEntry>> {
        let (path, text) = (self.receiver(member), format!("{} {}", process.id, Uuid::new_v4()));
        let is_entered = self.write(op, Write::unsynced(&entries_lock(&path)), |plan| {
            self.assume_alive(plan)?;
            let entry = plan.load::<Unparsed>(&path)?;
            match process_in(entry.file.bytes()) {
                Some(other) if other != process.id && is_alive(plan.op(), other)? => Ok(false),
                _ => {
                    plan.need_folder(path.parent().unwrap_or(&path));
                    plan.put(&entry.file, &[&text]).map(|()| true)
                }
            }
        })?;
        Ok(is_entered.then(|| ReceiverEntry { process: Arc::clone(process), path, text }))
    }
}

impl ReceiverEntry {
    pub(crate) fn is_in_place(&self, op: Operation<'_>) -> Result<bool> {
        Ok(op.load::<Unparsed>(&self.path)?.file.bytes() == self.text.as_bytes())
    }

    fn remove(&self, op: Operation<'_>) -> Result<()> {
        if self.is_in_place(op)? {
            let _others_wait = op.take_writer_lock(&entries_lock(&self.path))?;
            if self.is_in_place(op)? {
                op.remove_file(&self.path)?;
            }
        }
        Ok(())
    }
}

impl Drop for ReceiverEntry {
    fn drop(&mut self) {
        if self.process.origin.is_here()
            && let Err(error) = Error::unless_not_found(self.remove(self.process.store.begin()))
        {
            logging::name_not_freed(&self.path, error.kind());
        }
    }
}

fn lock_path(op: Operation<'_>, process: Uuid) -> PathBuf {
    op.root().join(RECEIVING).join(format!("{process}.lock"))
}

/// One for all the entries of a team.
fn entries_lock(entry: &Path) -> PathBuf {
    writer_lock_for(entry.parent().unwrap_or(entry))
}

fn is_alive(op: Operation<'_>, process: Uuid) -> Result<bool> {
    op.is_writer_lock_held(&lock_path(op, process))
}

fn process_in(entry: &[u8]) -> Option<Uuid> {
    Uuid::try_parse_ascii(entry.split(|byte| *byte == b' ').next()?).ok()
}
